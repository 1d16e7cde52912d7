#include "tui/panel.h"

#include <math.h>

enum { NOTE_INDENT = 4, MOST_NOTE_ROWS = 2, MOST_EDITOR_ROWS = 3 };

char *lathe_panel_spell(char *text) {
    static const char units[] = "MBT";
    double number;
    if (!lathe_number_parse(text, &number) || !(number >= 1e6 && number < 1e15))
        return text;
    int unit = (number >= 1e9) + (number >= 1e12);
    double part = number / pow(1000, unit + 2);
    lathe_label digits = lathe_format_short(part, 4);
    if (fabs(lathe_strtod(digits.text, NULL) - part) > 1e-15 * part)
        return text;
    free(text);
    return lathe_format("%s%c", digits.text, units[unit]);
}

static const char *note_under(const lathe_panel *panel, const lathe_panel_row *row) {
    if (panel->typing && row == lathe_panel_row_at(panel))
        return panel->reply;
    return row->param && !panel->terse ? lathe_json_get_text(panel->errors, row->param->name, NULL)
                                       : NULL;
}

/* Names line up within each run of keys. */
static int name_width(const lathe_panel *panel, size_t index) {
    int width = 0;
    while (index > 0 && panel->rows[index - 1].param)
        index--;
    for (; index < panel->count && panel->rows[index].param; index++)
        if (lathe_panel_row_shows(panel, &panel->rows[index]))
            width = lathe_most(width, (int)strlen(panel->rows[index].param->name));
    return width + 1;
}

/* The rows under a key that hold what is typed, once that has outgrown the room beside it. */
static int editor_rows(const lathe_panel *panel, const lathe_panel_row *row,
                       const lathe_cells *cells, int width) {
    if (!panel->typing || row != lathe_panel_row_at(panel) || width <= NOTE_INDENT)
        return 0;
    int length = lathe_cells_measure(cells, lathe_field_value(&panel->field));
    int beside = width - 4 - lathe_least(name_width(panel, (size_t)panel->at), (width - 2) * 3 / 5);
    return length < beside ? 0 : lathe_least(length / (width - 2) + 1, MOST_EDITOR_ROWS);
}

/* Only the focused key's note shows in full, so that an error cannot push the others out. */
static int note_rows(const lathe_panel *panel, const lathe_panel_row *row, const lathe_cells *cells,
                     int width) {
    int rows = lathe_paint_text_height(cells, note_under(panel, row), width - NOTE_INDENT);
    return row == lathe_panel_row_at(panel) ? rows : lathe_least(rows, MOST_NOTE_ROWS);
}

static int row_height(const lathe_panel *panel, const lathe_panel_row *row,
                      const lathe_cells *cells, int width) {
    if (!lathe_panel_row_shows(panel, row))
        return 0;
    return 1 + editor_rows(panel, row, cells, width) + note_rows(panel, row, cells, width);
}

int lathe_panel_height(const lathe_panel *panel, const lathe_cells *cells, int width) {
    int height = 0;
    for (size_t i = 0; i < panel->count; i++)
        height += row_height(panel, &panel->rows[i], cells, width);
    return height;
}

static char *shown_text(const lathe_json *value, int digits) {
    char *text = lathe_json_plain(value, digits);
    return value->kind == LATHE_JSON_NUMBER ? lathe_panel_spell(text) : text;
}

static char *value_text(const lathe_panel *panel, const lathe_param *param, int room, int *style) {
    const lathe_json *value = lathe_json_get(panel->values, param->name);
    const lathe_json *settled = lathe_json_get(panel->settled, param->name);
    bool unknown = lathe_same(param->name, panel->unknown);
    *style = unknown                                   ? LATHE_INK_GOOD | LATHE_STRONG
             : lathe_json_get(panel->own, param->name) ? LATHE_STRONG
                                                       : LATHE_INK_PLAIN;
    if (unknown)
        return settled ? shown_text(settled, 6) : lathe_copy("?");
    if (!value || value->kind == LATHE_JSON_NULL) {
        *style = LATHE_INK_FAINT;
        return settled                         ? shown_text(settled, 4)
               : param->automatic              ? lathe_copy(param->automatic)
               : param->flags & LATHE_REQUIRED ? lathe_copy("needed")
                                               : lathe_copy("-");
    }
    char *text = shown_text(value, 6);
    if (lathe_panel_is_path(param) && (int)strlen(text) > room && *lathe_path_name(text))
        memmove(text, lathe_path_name(text), strlen(lathe_path_name(text)) + 1);
    return text;
}

static bool can_nudge(const lathe_panel *panel, const lathe_param *param) {
    return lathe_json_get(panel->offers, param->name) || param->type == LATHE_NUMBER ||
           param->type == LATHE_INTEGER || param->type == LATHE_BOOLEAN ||
           param->type == LATHE_CHOICE;
}

/* `pen` stands after the key's name. */
static void draw_editor(lathe_screen *screen, lathe_pen pen) {
    const lathe_panel *panel = screen->panel;
    lathe_ui *ui = screen->ui;
    lathe_box box = panel->box;
    int rows = lathe_least(editor_rows(panel, lathe_panel_row_at(panel), pen.cells, box.width),
                           box.y + box.height - pen.y - 1);
    if (rows > 0) {
        lathe_field_draw_rows(&panel->field, pen.cells,
                              (lathe_box){box.x + 2, pen.y + 1, box.width - 2, rows}, &ui->caret_x,
                              &ui->caret_y);
        return;
    }
    pen.x += 2;
    ui->caret_x = lathe_field_draw(&panel->field, pen);
    ui->caret_y = pen.y;
}

static void draw_key(lathe_screen *screen, size_t index, lathe_pen pen, bool focused) {
    const lathe_panel *panel = screen->panel;
    const lathe_param *param = panel->rows[index].param;
    const lathe_cells *cells = pen.cells;
    lathe_pen_column(&pen, lathe_least(name_width(panel, index), (pen.end - pen.x) * 3 / 5),
                     focused ? LATHE_INK_ACCENT | LATHE_STRONG : LATHE_INK_PLAIN, param->name);
    if (panel->typing && (int)index == panel->at) {
        draw_editor(screen, pen);
        return;
    }
    int style, start = pen.x;
    char *value = value_text(panel, param, pen.end - pen.x - 3, &style);
    bool arrows = focused && can_nudge(panel, param);
    lathe_pen_column(&pen, 1, LATHE_INK_ACCENT,
                     arrows ? lathe_paint_glyph(cells, "‹", "<")
                     : lathe_same(param->name, panel->unknown) ? "="
                                                               : "");
    if (focused)
        style = LATHE_PICKED | (style & LATHE_STRONG);
    bool fits = lathe_cells_measure(cells, value) + 2 <= pen.end - pen.x;
    lathe_pen_write(&pen, style, " %s%s", value, fits ? " " : "");
    if (pen.x < pen.end)
        lathe_pen_column(&pen, 1, LATHE_INK_ACCENT,
                         arrows ? lathe_paint_glyph(cells, "›", ">") : "");
    bool unit_fits = param->unit && (int)strlen(param->unit) <= pen.end - pen.x;
    const char *remark =
        lathe_json_get_text(panel->remarks, param->name, unit_fits ? param->unit : NULL);
    if (panel->terse && !focused && remark && lathe_cells_measure(cells, remark) > pen.end - pen.x)
        pen.x--; /* over the arrow's empty place */
    /* A terse panel's screen gives the focused key's remark in full, with its help. */
    if (panel->terse && remark && lathe_cells_measure(cells, remark) > pen.end - pen.x) {
        screen->panel->remark_hidden |= (int)index == panel->at;
        remark = NULL;
    }
    if (remark && pen.end - pen.x > 1) {
        int room = pen.end - lathe_cells_measure(cells, remark);
        pen.x = lathe_clamp(start + (pen.end - start < 26 ? 10 : 12), pen.x + (room > pen.x),
                            lathe_most(room, pen.x));
        pen.x = lathe_least(pen.x, lathe_most(room, start + 4 + lathe_cells_measure(cells, value)));
        lathe_pen_write(&pen, LATHE_INK_FAINT, "%s", remark);
    }
    free(value);
}

static void draw_row(lathe_screen *screen, size_t index, lathe_pen pen) {
    const lathe_panel *panel = screen->panel;
    const lathe_panel_row *row = &panel->rows[index];
    bool focused = (int)index == panel->at && !screen->in_viewer;
    if (pen.x >= pen.end)
        return;
    if (row->kind == LATHE_ROW_HEADING) {
        lathe_pen_write(&pen, LATHE_INK_FAINT, "%s", row->text);
        return;
    }
    bool wrong = panel->terse && row->param && lathe_json_get(panel->errors, row->param->name);
    lathe_pen_column(&pen, 1, LATHE_INK_ACCENT | LATHE_STRONG, focused ? ">" : "");
    lathe_pen_column(&pen, 1, LATHE_INK_BAD | LATHE_STRONG, wrong ? "!" : "");
    if (row->param) {
        draw_key(screen, index, pen, focused);
    } else if (row->kind == LATHE_ROW_BUTTON) {
        lathe_pen_write(&pen, LATHE_STRONG | (focused ? LATHE_PICKED : LATHE_INK_GOOD), "[ %s ]",
                        row->text);
    } else {
        int hidden = 0;
        for (size_t i = 0; i < panel->count; i++)
            hidden += !lathe_panel_row_shows(panel, &panel->rows[i]);
        int style = focused ? LATHE_PICKED : LATHE_INK_FAINT;
        if (panel->unfolded)
            lathe_pen_write(&pen, style, "- fewer settings");
        else
            lathe_pen_write(&pen, style, "+ %d more setting%s", hidden, hidden == 1 ? "" : "s");
    }
}

static void draw_note(const lathe_panel *panel, const lathe_panel_row *row, lathe_cells *cells) {
    const char *note = note_under(panel, row);
    if (!note || panel->box.width <= NOTE_INDENT)
        return;
    bool hint = note == panel->reply && !panel->refused;
    lathe_strings lines = lathe_cells_wrap(cells, note, panel->box.width - NOTE_INDENT);
    size_t rows = (size_t)note_rows(panel, row, cells, panel->box.width);
    int first = row->line + 1 + editor_rows(panel, row, cells, panel->box.width) - panel->top;
    for (size_t i = 0; i < rows && i < lines.count; i++) {
        lathe_pen pen = lathe_pen_at(cells, panel->box, first + (int)i);
        lathe_pen_column(&pen, NOTE_INDENT, LATHE_INK_BAD, hint || i ? "" : "  !");
        lathe_pen_write(&pen, hint ? LATHE_INK_FAINT : LATHE_INK_BAD, "%s%s", lines.items[i],
                        i + 1 == rows && rows < lines.count ? lathe_paint_glyph(cells, "…", "...")
                                                            : "");
    }
    lathe_strings_free(&lines);
}

void lathe_panel_draw(lathe_screen *screen, lathe_cells *cells, lathe_box box) {
    lathe_panel *panel = screen->panel;
    int lines = 0, first = 0, last = 0;
    panel->box = box;
    panel->remark_hidden = false;
    for (size_t i = 0; i < panel->count; i++) {
        int height = row_height(panel, &panel->rows[i], cells, box.width);
        panel->rows[i].line = height ? lines : -1;
        if ((int)i == panel->at) {
            first = lines;
            last = lines + height - 1;
        }
        lines += height;
    }
    /* Keep the row's note in sight, and a heading above the first row. */
    panel->top = first <= 1 ? 0 : panel->top;
    panel->top = lathe_most(panel->top, last - box.height + 1);
    lathe_paint_scroll(cells, box, first, lines, &panel->top);
    for (size_t i = 0; i < panel->count; i++)
        if (panel->rows[i].line >= 0) {
            draw_row(screen, i, lathe_pen_at(cells, box, panel->rows[i].line - panel->top));
            draw_note(panel, &panel->rows[i], cells);
        }
}

void lathe_panel_draw_help(const lathe_panel *panel, lathe_cells *cells, lathe_box *box) {
    const lathe_panel_row *row = lathe_panel_row_at(panel);
    const lathe_param *param = row ? row->param : NULL;
    if (!param)
        return;
    char *help = lathe_format("%s: %s", param->name, param->help ? param->help : "");
    char *accepts = lathe_param_accepts(param);
    lathe_buffer facts = {0};
    if (param->initial || param->automatic)
        lathe_buffer_format(&facts, "default %s; ",
                            param->initial ? param->initial : param->automatic);
    lathe_buffer_add(&facts, accepts);
    if (param->unit)
        lathe_buffer_format(&facts, " (%s)", param->unit);
    lathe_paint_text(cells, box, LATHE_INK_PLAIN, help);
    lathe_paint_text(cells, box, LATHE_INK_FAINT, facts.data);
    lathe_buffer_free(&facts);
    free(accepts);
    free(help);
}
