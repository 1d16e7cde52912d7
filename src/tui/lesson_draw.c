/* A lesson's strip, and the look for a projector. */
#include "tui/lesson.h"

enum { TEXT_ROWS = 3, MOST_ROWS = 7 };

lathe_cells lathe_lesson_cells(const lathe_ui *ui) {
    return lathe_cells_new(80, 24, ui->glyphs, false);
}

lathe_box lathe_lesson_place(const lathe_ui *ui, const lathe_cells *cells, lathe_box *body) {
    if (!lathe_lesson_leads(ui))
        return lathe_box_cut_bottom(body, ui->lesson != NULL);
    const lathe_json *strip = ui->lesson->strip;
    int rows =
        lathe_paint_text_height(cells, lathe_json_get_text(strip, "text", ""), body->width - 4) +
        (lathe_json_get(strip, "choices") != NULL);
    lathe_box box = lathe_box_cut_bottom(
        body, lathe_clamp(rows, TEXT_ROWS, lathe_least(MOST_ROWS, body->height - 10)) + 2);
    body->height++;
    return box;
}

static void draw_choices(const lathe_json *strip, lathe_pen pen) {
    int64_t picked = lathe_json_get_int(strip, "picked", -1);
    int64_t right = lathe_json_get_int(strip, "right", 0), number = 0;
    LATHE_JSON_EACH (choice, lathe_json_get(strip, "choices")) {
        number++;
        int style = number == right    ? LATHE_INK_GOOD | LATHE_STRONG
                    : number == picked ? LATHE_STRONG
                    : picked >= 0      ? LATHE_INK_FAINT
                                       : LATHE_INK_PLAIN;
        if (number == right)
            lathe_pen_write(&pen, style, "%s", lathe_paint_glyph(pen.cells, "✓", "*"));
        else
            lathe_pen_write(&pen, picked < 0 ? LATHE_INK_ACCENT | LATHE_STRONG : style, "%d",
                            (int)number);
        lathe_pen_write(&pen, style, number == picked ? " [%s]  " : " %s    ",
                        lathe_json_to_text(choice, ""));
    }
}

static void draw_control(lathe_pen *pen, const char *key, const char *label) {
    lathe_pen_right(pen, LATHE_INK_PLAIN, " %s ", label);
    lathe_pen_right(pen, LATHE_INK_ACCENT | LATHE_STRONG, " %s", key);
}

static void draw_edge(const lathe_json *strip, lathe_pen pen) {
    int64_t right = lathe_json_get_int(strip, "right", 0);
    bool hit = right && right == lathe_json_get_int(strip, "picked", 0);
    draw_control(&pen, "Esc", "explore");
    draw_control(&pen, ">", lathe_json_get_text(strip, "next", "next"));
    if (lathe_json_get_int(strip, "step", 1) > 1)
        draw_control(&pen, "<", "back");
    if (lathe_json_get(strip, "hint"))
        lathe_pen_write(&pen, (hit ? LATHE_INK_GOOD : LATHE_INK_WARNING) | LATHE_STRONG, " %s ",
                        lathe_json_get_text(strip, "hint", ""));
}

/* The title lies on the line that the strip shares with the screen. What the screen wrote there and
 * the title has cut in half goes altogether. */
static void draw_title(lathe_cells *cells, lathe_box box, const char *title) {
    bool ascii = cells->glyphs == LATHE_GLYPHS_ASCII;
    lathe_cell rule = {ascii ? '-' : 0x2500, LATHE_INK_FAINT, 0};
    lathe_pen pen = {cells, box.x + 2, box.y, box.x + box.width - 2};
    const lathe_cell *row = &cells->cells[(size_t)box.y * (size_t)cells->width];
    lathe_pen_write(&pen, LATHE_INK_ACCENT | LATHE_STRONG | LATHE_PICKED, " %s ", title);
    for (int x = pen.x;
         x < pen.end && (row[x].ink != rule.ink || row[x].glyph == ' ' || row[x].glyph > 0x2580);
         x++)
        lathe_cells_put(cells, x, box.y, rule);
    lathe_cells_put(cells, box.x, box.y, (lathe_cell){ascii ? '+' : 0x251c, LATHE_INK_FAINT, 0});
}

void lathe_lesson_draw(lathe_ui *ui, lathe_cells *cells, lathe_box box) {
    if (!ui->lesson)
        return;
    const lathe_json *strip = ui->lesson->strip;
    char *title =
        !lathe_json_get(strip, "step")
            ? lathe_copy("Lesson")
            : lathe_format("Lesson: %s, %d of %d", lathe_json_get_text(strip, "title", ""),
                           (int)lathe_json_get_int(strip, "step", 0),
                           (int)lathe_json_get_int(strip, "steps", 0));
    lathe_pen pen = lathe_pen_at(cells, box, 0);
    if (ui->lesson->exploring) {
        draw_control(&pen, "T", "return");
        lathe_pen_write(&pen, LATHE_INK_FAINT, " %s", title);
        free(title);
        return;
    }
    lathe_box inside = {box.x + 2, box.y + 1, box.width - 4, box.height - 2};
    draw_title(cells, box, title);
    free(title);
    if (lathe_json_get(strip, "choices"))
        draw_choices(strip, lathe_pen_at(cells, lathe_box_cut_bottom(&inside, 1), 0));
    lathe_paint_text(cells, &inside,
                     lathe_json_get(strip, "failed") ? LATHE_INK_BAD : LATHE_INK_PLAIN,
                     lathe_json_get_text(strip, "text", NULL));
    draw_edge(strip, (lathe_pen){cells, box.x + 2, box.y + box.height - 1, box.x + box.width - 2});
}

void lathe_lesson_present(const lathe_ui *ui, lathe_cells *cells) {
    for (int i = 0; i < cells->width * cells->height; i++) {
        lathe_cell *cell = &cells->cells[i];
        if (cell->glyph == ' ' || cell->ink >= LATHE_INK_RAMP) /* there the shade is the value */
            continue;
        bool text = cell->glyph < 0x2580 ||
                    cell->glyph > 0x28ff; /* a raw line stays behind its smooth one */
        if (cell->ink == LATHE_INK_FAINT && text)
            cell->ink = LATHE_INK_PLAIN;
        if (text || !(cell->attributes & LATHE_DIM))
            cell->attributes = (cell->attributes & ~LATHE_DIM) | LATHE_BOLD;
    }
    lathe_pen pen = {cells, 0, cells->height - 1, cells->width};
    if (*ui->echo.text)
        lathe_pen_right(&pen, LATHE_INK_WARNING | LATHE_STRONG | LATHE_PICKED, " key: %s ",
                        ui->echo.text);
}
