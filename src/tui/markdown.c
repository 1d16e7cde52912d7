#include "tui/markdown.h"

#include <ctype.h>

enum { GAP = 2, MOST_COLUMNS = 24, LEAST_COLUMN = 10 };

typedef struct {
    lathe_cells *cells;
    lathe_box box;
    int top, line; /* the first that shows, and the next to be set */
} page;

/* Without escapes and the marks of bold and code. The caller frees it. */
static char *plain_text(const char *text, size_t length) {
    static const char *const entities[] = {"<&lt;", ">&gt;", "&&amp;"};
    lathe_buffer plain = {0};
    for (const char *at = text, *end = text + length; at < end; at++) {
        char next = *at;
        if (*at == '`' || (*at == '*' && at[1] == '*')) {
            at += *at == '*';
            continue;
        }
        if (*at == '\\' && at + 1 < end && ispunct((unsigned char)at[1]))
            next = *++at;
        else
            for (size_t i = 0; *at == '&' && i < LATHE_COUNT(entities); i++)
                if (lathe_starts_with(at, entities[i] + 1)) {
                    next = entities[i][0];
                    at += strlen(entities[i]) - 2;
                }
        lathe_buffer_char(&plain, next);
    }
    char *spaced = lathe_buffer_take(&plain), *trimmed = lathe_copy(lathe_trim(spaced));
    free(spaced);
    return trimmed;
}

/* Wraps text into a column from the present line on, and returns its height. */
static int set_column(const page *p, int x, int width, int style, const char *text) {
    lathe_strings lines = lathe_cells_wrap(p->cells, text, lathe_most(width, 1));
    int count = (int)lines.count;
    for (int i = 0; i < count; i++) {
        lathe_pen pen = lathe_pen_at(p->cells, p->box, p->line + i - p->top);
        pen.x += x;
        if (pen.x < pen.end)
            lathe_pen_write(&pen, style, "%s", lines.items[i]);
    }
    lathe_strings_free(&lines);
    return lathe_most(count, 1);
}

static void set_paragraph(page *p, int indent, int style, const char *markdown) {
    char *text = plain_text(markdown, strlen(markdown));
    p->line += set_column(p, indent, p->box.width - indent, style, text);
    free(text);
}

static lathe_strings cells_of(const char *line) {
    lathe_strings cells = {0};
    const char *start = line + 1;
    for (const char *at = start; *at && cells.count < MOST_COLUMNS; at++) {
        if (*at == '|') {
            lathe_strings_take(&cells, plain_text(start, (size_t)(at - start)));
            start = at + 1;
        }
        at += *at == '\\' && at[1];
    }
    return cells;
}

/* Narrows the widest columns until all fit; false if they would be too narrow to read. */
static bool fit_columns(const page *p, const lathe_strings *rows, size_t count, int *widths) {
    int columns = (int)rows[0].count, total = GAP * (columns - 1);
    for (int c = 0; c < columns; c++) {
        for (size_t r = 0; r < count; r++)
            if ((size_t)c < rows[r].count)
                widths[c] = lathe_most(widths[c], lathe_cells_measure(p->cells, rows[r].items[c]));
        total += widths[c] = lathe_least(widths[c], p->box.width);
    }
    for (; total > p->box.width; total--) {
        int widest = 0;
        for (int c = 1; c < columns; c++)
            widest = widths[c] > widths[widest] ? c : widest;
        if (widths[widest]-- <= LEAST_COLUMN)
            return false;
    }
    return true;
}

/* A row of a table that is too wide: its first cell, and under it the others with their names. */
static void set_record(page *p, const lathe_strings *names, const lathe_strings *row) {
    lathe_buffer rest = {0};
    for (size_t c = 1; c < row->count && c < names->count; c++)
        if (*row->items[c])
            lathe_buffer_format(&rest, "%s%s: %s", rest.length ? "; " : "", names->items[c],
                                row->items[c]);
    p->line += set_column(p, 0, p->box.width, LATHE_STRONG, row->count ? row->items[0] : "");
    if (rest.length)
        p->line += set_column(p, GAP, p->box.width - GAP, LATHE_INK_PLAIN, rest.data);
    lathe_buffer_free(&rest);
}

static void set_row(page *p, const lathe_strings *row, const int *widths, int style) {
    int height = 1, x = 0;
    for (size_t c = 0; c < row->count; x += widths[c++] + GAP)
        height = lathe_most(height, set_column(p, x, widths[c], style, row->items[c]));
    p->line += height;
}

/* Returns how many lines the table has. */
static size_t set_table(page *p, char *const *lines, size_t most) {
    lathe_strings *rows = NULL;
    size_t count = 0, used = 0;
    for (; used < most && lines[used][0] == '|'; used++)
        if (used != 1) /* the rule under the names */
            *LATHE_PUSH(rows, count) = cells_of(lines[used]);
    int widths[MOST_COLUMNS] = {0};
    bool fits = count && fit_columns(p, rows, count, widths);
    for (size_t r = 0; r < count; r++)
        if (fits)
            set_row(p, &rows[r], widths, r ? LATHE_INK_PLAIN : LATHE_STRONG | LATHE_UNDERLINE << 8);
        else if (r)
            set_record(p, rows, &rows[r]);
    for (size_t r = 0; r < count; r++)
        lathe_strings_free(&rows[r]);
    free(rows);
    return used;
}

static void set_text(page *p, const lathe_strings *lines) {
    bool code = false;
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        size_t hashes = strspn(line, "#");
        if (lathe_starts_with(line, "```")) {
            code = !code;
        } else if (code || lathe_starts_with(line, "    ")) {
            p->line +=
                set_column(p, GAP, p->box.width - GAP, LATHE_INK_PLAIN, line + (code ? 0 : 4));
        } else if (line[0] == '|') {
            i += set_table(p, lines->items + i, lines->count - i) - 1;
        } else if (hashes && line[hashes] == ' ') {
            set_paragraph(p, 0, LATHE_STRONG | (hashes < 3 ? LATHE_INK_ACCENT : 0), line + hashes);
        } else if (lathe_starts_with(line, "- ")) {
            set_column(p, 0, 1, LATHE_INK_FAINT, lathe_paint_glyph(p->cells, "•", "-"));
            set_paragraph(p, GAP, LATHE_INK_PLAIN, line + 2);
        } else {
            set_paragraph(p, 0, LATHE_INK_PLAIN, line);
        }
    }
}

lathe_plot_layout lathe_markdown_draw(lathe_cells *cells, lathe_box box, const char *text,
                                      int *top) {
    lathe_strings lines = {0};
    for (const char *at = text; at && *at;) {
        size_t length = strcspn(at, "\n");
        lathe_strings_take(&lines, lathe_copy_bytes(at, length));
        at += length + (at[length] == '\n');
    }
    page p = {cells, box, *top, 0};
    set_text(&p, &lines);
    *top = lathe_clamp(*top, 0, p.line - box.height);
    if (*top != p.top) { /* the text has become shorter */
        lathe_paint_clear(cells, box);
        p = (page){cells, box, *top, 0};
        set_text(&p, &lines);
    }
    lathe_paint_scroll(cells, box, *top, p.line, top);
    lathe_strings_free(&lines);
    return (lathe_plot_layout){box, .rows = p.line, .rows_shown = lathe_least(p.line, box.height)};
}
