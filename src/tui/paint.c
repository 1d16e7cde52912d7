#include "tui/paint.h"

#include "base/escape.h"

bool lathe_box_holds(lathe_box box, int x, int y) {
    return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
}

lathe_box lathe_box_cut_top(lathe_box *box, int rows) {
    lathe_box cut = {box->x, box->y, box->width, lathe_clamp(rows, 0, box->height)};
    box->y += cut.height;
    box->height -= cut.height;
    return cut;
}

lathe_box lathe_box_cut_bottom(lathe_box *box, int rows) {
    rows = lathe_clamp(rows, 0, box->height);
    box->height -= rows;
    return (lathe_box){box->x, box->y + box->height, box->width, rows};
}

lathe_box lathe_box_split_left(lathe_box *box, int width) {
    lathe_box cut = {box->x, box->y, lathe_clamp(width, 1, box->width), box->height};
    box->x += cut.width - 1;
    box->width -= cut.width - 1;
    return cut;
}

lathe_box lathe_box_split_top(lathe_box *box, int height) {
    lathe_box cut = lathe_box_cut_top(box, height - 1);
    cut.height++;
    return cut;
}

lathe_pen lathe_pen_at(lathe_cells *cells, lathe_box box, int row) {
    bool inside = row >= 0 && row < box.height;
    return (lathe_pen){cells, box.x, box.y + row, box.x + (inside ? box.width : 0)};
}

static void write_text(lathe_pen *pen, int style, const char *text) {
    if (pen->x < pen->end)
        pen->x += lathe_cells_text(pen->cells, pen->x, pen->y, pen->end - pen->x, text,
                                   style & 0xff, style >> 8);
}

void lathe_pen_write(lathe_pen *pen, int style, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    write_text(pen, style, text);
    free(text);
}

void lathe_pen_right(lathe_pen *pen, int style, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    int start = pen->end - lathe_cells_measure(pen->cells, text);
    if (start >= pen->x) {
        write_text(&(lathe_pen){pen->cells, start, pen->y, pen->end}, style, text);
        pen->end = start;
    }
    free(text);
}

void lathe_pen_name(lathe_pen *pen, int style, const char *name) {
    int room = pen->end - pen->x;
    const char *end = name;
    if (lathe_cells_measure(pen->cells, name) > room) {
        while (*end && lathe_cells_measure(pen->cells, end) > room / 2)
            lathe_utf8_next(&end);
        lathe_pen start = {pen->cells, pen->x, pen->y,
                           pen->end - lathe_cells_measure(pen->cells, end)};
        write_text(&start, style, name);
        pen->x = start.x;
    }
    write_text(pen, style, end);
}

void lathe_pen_column(lathe_pen *pen, int width, int style, const char *text) {
    int end = lathe_least(pen->x + lathe_most(width, 0), pen->end);
    write_text(&(lathe_pen){pen->cells, pen->x, pen->y, end}, style, text ? text : "");
    pen->x = end;
}

void lathe_pen_bar(lathe_pen *pen, int width, double part, int ink) {
    for (int i = 0; i < width; i++)
        if (i + 0.5 < part * width)
            write_text(pen, ink, lathe_paint_glyph(pen->cells, "█", "#"));
        else
            write_text(pen, LATHE_INK_FAINT, lathe_paint_glyph(pen->cells, "░", "."));
}

const char *lathe_paint_glyph(const lathe_cells *cells, const char *unicode, const char *ascii) {
    return cells->glyphs == LATHE_GLYPHS_ASCII ? ascii : unicode;
}

void lathe_paint_clear(lathe_cells *cells, lathe_box box) {
    lathe_cells_fill(cells, box, (lathe_cell){.glyph = ' '});
}

static lathe_cell *cell_at(lathe_cells *cells, int x, int y) {
    bool inside = lathe_box_holds((lathe_box){0, 0, cells->width, cells->height}, x, y);
    return inside ? &cells->cells[y * cells->width + x] : NULL;
}

void lathe_paint_select(lathe_cells *cells, lathe_box box, int row) {
    for (int x = box.x; row >= 0 && row < box.height && x < box.x + box.width; x++) {
        lathe_cell *cell = cell_at(cells, x, box.y + row);
        if (cell)
            *cell = (lathe_cell){cell->glyph, LATHE_INK_PLAIN,
                                 (cell->attributes & LATHE_BOLD) | LATHE_REVERSE};
    }
}

void lathe_paint_text(lathe_cells *cells, lathe_box *box, int style, const char *text) {
    if (!text || box->width < 1 || box->height < 1)
        return;
    lathe_strings lines = lathe_cells_wrap(cells, text, box->width);
    for (size_t i = 0; i < lines.count && box->height > 0; i++) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(box, 1), 0);
        bool cut = box->height == 0 && i + 1 < lines.count;
        lathe_pen_write(&pen, style, "%s%s", lines.items[i],
                        cut ? lathe_paint_glyph(cells, "…", "...") : "");
    }
    lathe_strings_free(&lines);
}

int lathe_paint_text_height(const lathe_cells *cells, const char *text, int width) {
    if (!text || width < 1)
        return 0;
    lathe_strings lines = lathe_cells_wrap(cells, text, width);
    int height = (int)lines.count;
    lathe_strings_free(&lines);
    return height;
}

enum { NORTH = 1, SOUTH = 2, WEST = 4, EAST = 8 };

/* Adds arms to the piece of frame that is there. */
static void join(lathe_cells *cells, int x, int y, int arms) {
    static const int32_t unicode[16] = {0, 0,      0,      0x2502, 0,      0x2518, 0x2510, 0x2524,
                                        0, 0x2514, 0x250c, 0x251c, 0x2500, 0x2534, 0x252c, 0x253c};
    const lathe_cell *there = cell_at(cells, x, y);
    if (!there)
        return;
    int32_t glyph;
    if (cells->glyphs == LATHE_GLYPHS_ASCII) {
        glyph = arms == (NORTH | SOUTH) ? '|' : arms == (WEST | EAST) ? '-' : '+';
        glyph = there->glyph == ' ' || there->glyph == glyph ? glyph : '+';
    } else {
        for (int shape = 0; there->glyph && shape < 16; shape++)
            arms |= unicode[shape] == there->glyph ? shape : 0;
        glyph = unicode[arms];
    }
    if (there->glyph == ' ' || there->ink == LATHE_INK_FAINT) /* a scroll mark stays */
        lathe_cells_put(cells, x, y, (lathe_cell){glyph, LATHE_INK_FAINT, 0});
}

lathe_box lathe_paint_frame(lathe_cells *cells, lathe_box box, const char *title, bool focused) {
    if (box.width < 2 || box.height < 2)
        return (lathe_box){box.x, box.y, 0, 0};
    int right = box.x + box.width - 1, bottom = box.y + box.height - 1;
    for (int x = box.x + 1; x < right; x++) {
        join(cells, x, box.y, WEST | EAST);
        join(cells, x, bottom, WEST | EAST);
    }
    for (int y = box.y + 1; y < bottom; y++) {
        join(cells, box.x, y, NORTH | SOUTH);
        join(cells, right, y, NORTH | SOUTH);
    }
    join(cells, box.x, box.y, SOUTH | EAST);
    join(cells, right, box.y, SOUTH | WEST);
    join(cells, box.x, bottom, NORTH | EAST);
    join(cells, right, bottom, NORTH | WEST);
    lathe_pen pen = {cells, box.x + 2, box.y, right - 1};
    if (title && focused)
        lathe_pen_write(&pen, LATHE_INK_ACCENT | LATHE_STRONG, "[%s]", title);
    else if (title)
        lathe_pen_write(&pen, LATHE_INK_PLAIN, " %s ", title);
    return (lathe_box){box.x + 2, box.y + 1, lathe_most(box.width - 4, 0), box.height - 2};
}

void lathe_paint_scroll(lathe_cells *cells, lathe_box inside, int at, int count, int *top) {
    *top = lathe_clamp(lathe_clamp(*top, at - inside.height + 1, at), 0, count - inside.height);
    bool ascii = cells->glyphs == LATHE_GLYPHS_ASCII;
    int x = inside.x + inside.width + 1;
    if (inside.height > 0 && *top > 0)
        lathe_cells_put(cells, x, inside.y, (lathe_cell){ascii ? '^' : 0x2191, 0, 0});
    if (inside.height > 0 && *top + inside.height < count)
        lathe_cells_put(cells, x, inside.y + inside.height - 1,
                        (lathe_cell){ascii ? 'v' : 0x2193, 0, 0});
}

void lathe_listing_line(lathe_json *listing, const char *label, int style, const char *format,
                        ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    lathe_json *row = lathe_json_push(listing, lathe_json_array());
    lathe_json_push(row, lathe_json_string(label));
    lathe_json_push(row, lathe_json_string(text));
    lathe_json_push(row, lathe_json_number(style));
    free(text);
}

int lathe_paint_listing(lathe_cells *cells, lathe_box box, const lathe_json *listing, int top) {
    int indent = 0, line = 0;
    LATHE_JSON_EACH (row, listing) {
        const char *label = lathe_json_to_text(lathe_json_at(row, 0), NULL);
        indent = lathe_most(indent, label ? lathe_cells_measure(cells, label) + 2 : 0);
    }
    indent = lathe_least(indent, box.width * 3 / 5);
    LATHE_JSON_EACH (row, listing) {
        const char *label = lathe_json_to_text(lathe_json_at(row, 0), NULL);
        int start = label ? indent : 0, style = (int)lathe_json_to_number(lathe_json_at(row, 2), 0);
        lathe_strings lines = lathe_cells_wrap(cells, lathe_json_to_text(lathe_json_at(row, 1), ""),
                                               lathe_most(box.width - start, 1));
        for (size_t i = 0; i == 0 || i < lines.count; i++) {
            lathe_pen pen = lathe_pen_at(cells, box, line++ - top);
            lathe_pen_column(&pen, start - 1, LATHE_INK_FAINT, i == 0 ? label : NULL);
            pen.x = box.x + start;
            write_text(&pen, style, i < lines.count ? lines.items[i] : "");
        }
        lathe_strings_free(&lines);
    }
    return line;
}
