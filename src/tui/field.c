#include "tui/field.h"

#include "base/escape.h"

const char *lathe_field_value(const lathe_field *field) {
    return lathe_buffer_text(&field->text);
}

void lathe_field_set(lathe_field *field, const char *text) {
    lathe_buffer_truncate(&field->text, 0);
    lathe_buffer_add(&field->text, text ? text : "");
    field->caret = field->text.length;
    field->selected = false;
}

void lathe_field_free(lathe_field *field) {
    lathe_buffer_free(&field->text);
    free(field->killed);
    *field = (lathe_field){0};
}

static bool continues(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static size_t before(const char *text, size_t at) {
    while (at > 0 && continues(text[--at])) {
    }
    return at;
}

static size_t after(const char *text, size_t at) {
    while (text[at] && continues(text[++at])) {
    }
    return at;
}

static size_t word_start(const char *text, size_t at) {
    while (at > 0 && strchr(" /,", text[at - 1]))
        at--;
    while (at > 0 && !strchr(" /,", text[at - 1]))
        at--;
    return at;
}

static void splice(lathe_field *field, size_t from, size_t to, const char *insert) {
    const char *text = lathe_field_value(field);
    char *joined = lathe_format("%.*s%s%s", (int)from, text, insert, text + to);
    lathe_field_set(field, joined);
    field->caret = from + strlen(insert);
    free(joined);
}

static void kill_text(lathe_field *field, size_t from, size_t to) {
    free(field->killed);
    field->killed = lathe_copy_bytes(lathe_field_value(field) + from, to - from);
    splice(field, from, to, "");
}

static void insert(lathe_field *field, const lathe_press *key) {
    lathe_buffer typed = {0};
    if (key->code == LATHE_KEY_PASTE)
        lathe_buffer_add(&typed, key->text);
    else
        lathe_utf8_add(&typed, key->code);
    while (typed.length && strchr("\r\n", typed.data[typed.length - 1]))
        lathe_buffer_truncate(&typed, typed.length - 1);
    for (size_t i = 0; i < typed.length; i++)
        if (strchr("\r\n\t", typed.data[i]))
            typed.data[i] = ' ';
    splice(field, field->selected ? 0 : field->caret, field->caret, lathe_buffer_text(&typed));
    lathe_buffer_free(&typed);
}

bool lathe_field_key(lathe_field *field, const lathe_press *key) {
    const char *text = lathe_field_value(field);
    size_t caret = field->caret;
    int32_t code = key->code;
    if (lathe_key_is_text(code) || code == LATHE_KEY_PASTE)
        insert(field, key);
    else if (code == LATHE_KEY_LEFT || code == LATHE_CONTROL('b'))
        field->caret = before(text, caret);
    else if (code == LATHE_KEY_RIGHT || code == LATHE_CONTROL('f'))
        field->caret = after(text, caret);
    else if (code == LATHE_KEY_HOME || code == LATHE_CONTROL('a'))
        field->caret = 0;
    else if (code == LATHE_KEY_END || code == LATHE_CONTROL('e'))
        field->caret = field->text.length;
    else if (code == LATHE_KEY_BACKSPACE)
        splice(field, before(text, caret), caret, "");
    else if (code == LATHE_KEY_DELETE || code == LATHE_CONTROL('d'))
        splice(field, field->selected ? 0 : caret, after(text, caret), "");
    else if (code == LATHE_CONTROL('u') || code == LATHE_CONTROL('w'))
        kill_text(field, code == LATHE_CONTROL('u') ? 0 : word_start(text, caret), caret);
    else if (code == LATHE_CONTROL('k'))
        kill_text(field, caret, field->text.length);
    else if (code == LATHE_CONTROL('y'))
        splice(field, caret, caret, field->killed ? field->killed : "");
    else
        return false;
    field->selected = false;
    return true;
}

int lathe_field_draw(const lathe_field *field, lathe_pen pen) {
    const char *text = lathe_field_value(field);
    size_t first = field->caret;
    int used = 0;
    while (first > 0) {
        char *glyph = lathe_copy_bytes(text + before(text, first), first - before(text, first));
        int width = lathe_cells_measure(pen.cells, glyph);
        free(glyph);
        if (used + width >= pen.end - pen.x)
            break;
        used += width;
        first = before(text, first);
    }
    int caret = pen.x + used;
    lathe_cells_fill(pen.cells, (lathe_box){pen.x, pen.y, pen.end - pen.x, 1},
                     (lathe_cell){' ', LATHE_INK_PLAIN, LATHE_UNDERLINE});
    lathe_pen_write(&pen, field->selected ? LATHE_PICKED : LATHE_UNDERLINE << 8, "%s",
                    text + first);
    return caret;
}

/* Breaks the text wherever a row is full, and draws the rows from `top` on. Returns the caret's
 * row, with its column in `*x`. */
static int flow(const lathe_field *field, lathe_cells *cells, lathe_box box, int top, int *x) {
    const char *text = lathe_field_value(field);
    int row = 0, column = 0, caret_row = 0;
    for (size_t at = 0, end;; at = end) {
        end = after(text, at);
        char *glyph = lathe_copy_bytes(text + at, end - at);
        int width = lathe_cells_measure(cells, glyph);
        if (column + lathe_most(width, 1) > box.width) {
            row++;
            column = 0;
        }
        if (at == field->caret) {
            caret_row = row;
            *x = box.x + column;
        }
        if (row >= top && row < top + box.height)
            lathe_cells_text(cells, box.x + column, box.y + row - top, width, glyph,
                             LATHE_INK_PLAIN, field->selected ? LATHE_REVERSE : LATHE_UNDERLINE);
        column += width;
        free(glyph);
        if (end == at)
            return caret_row;
    }
}

void lathe_field_draw_rows(const lathe_field *field, lathe_cells *cells, lathe_box box, int *x,
                           int *y) {
    int row = flow(field, cells, (lathe_box){.width = box.width}, 0, x);
    int top = lathe_most(row - box.height + 1, 0);
    lathe_cells_fill(cells, box, (lathe_cell){' ', LATHE_INK_PLAIN, LATHE_UNDERLINE});
    *y = box.y + flow(field, cells, box, top, x) - top;
}

size_t lathe_common_prefix(const lathe_json *items) {
    const char *first = lathe_json_to_text(lathe_json_at(items, 0), "");
    size_t length = strlen(first);
    LATHE_JSON_EACH (item, items)
        while (length > 0 && strncmp(first, lathe_json_to_text(item, ""), length) != 0)
            length = before(first, length);
    return length;
}
