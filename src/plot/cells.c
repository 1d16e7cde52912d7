/* The grid of cells, and text in it. */
#include "plot/cells.h"

#include "base/escape.h"
#include "base/marks.h"
#include "draw/wrap.h"

#include <math.h>
#include <utf8proc.h>

static const lathe_cell blank = {' ', LATHE_INK_PLAIN, 0};

int lathe_ink_colour(int ink, int colours) {
    /* Mid-tones, so that each stands out from both white and black. The series follow the hues of
     * Okabe and Ito, and the ramp runs from indigo through teal to gold, lighter at each step. */
    // clang-format off
    static const short rich[LATHE_INK_COUNT] = {
        -1, 244, 32, 35, 172, 160,
        32, 166, 36, 169, 136, 98, 74, 102,
        61, 62, 63, 32, 33, 69, 36, 37, 72, 73, 107, 142, 143, 178, 179, 214,
    };
    static const short basic[LATHE_INK_COUNT] = {
        -1, -1, 6, 2, 3, 1,
        6, 3, 5, 2, 4, 1, -1, 6,
        5, 5, 5, 4, 4, 4, 6, 6, 6, 6, 2, 2, 2, 3, 3, 3,
    };
    // clang-format on
    if (ink < 0 || ink >= LATHE_INK_COUNT || colours < 8)
        return -1;
    if (colours >= 256)
        return rich[ink];
    return basic[ink];
}

lathe_cells lathe_cells_new(int width, int height, lathe_glyphs glyphs, bool colour) {
    lathe_cells cells = {
        width > 0 ? width : 0, height > 0 ? height : 0, NULL, glyphs, colour, colour};
    size_t count = (size_t)cells.width * (size_t)cells.height;
    cells.cells = lathe_alloc(count, sizeof *cells.cells);
    for (size_t i = 0; i < count; i++)
        cells.cells[i] = blank;
    return cells;
}

void lathe_cells_free(lathe_cells *cells) {
    free(cells->cells);
    cells->cells = NULL;
    cells->width = cells->height = 0;
}

/* Blanks the other half of a wide glyph that covers cell x. */
static void release(lathe_cell *row, int x, int width) {
    if (x > 0 && row[x].glyph == 0)
        row[x - 1].glyph = ' ';
    if (x + 1 < width && row[x + 1].glyph == 0)
        row[x + 1].glyph = ' ';
}

void lathe_cells_put(lathe_cells *cells, int x, int y, lathe_cell cell) {
    if (x < 0 || y < 0 || x >= cells->width || y >= cells->height)
        return;
    lathe_cell *row = cells->cells + (size_t)y * (size_t)cells->width;
    bool wide = lathe_glyph_width(cell.glyph) == 2;
    if (cell.glyph == 0 && x > 0 && lathe_glyph_width(row[x - 1].glyph) == 2) {
        row[x] = cell; /* the second half, as when one grid is copied into another */
        return;
    }
    if (cell.glyph == 0 || (wide && x + 1 == cells->width)) {
        cell.glyph = ' ';
        wide = false;
    }
    release(row, x, cells->width);
    row[x] = cell;
    if (wide) {
        if (x + 2 < cells->width && row[x + 2].glyph == 0)
            row[x + 2].glyph = ' ';
        row[x + 1] = (lathe_cell){0, cell.ink, cell.attributes};
    }
}

void lathe_cells_fill(lathe_cells *cells, lathe_box box, lathe_cell cell) {
    for (int y = box.y > 0 ? box.y : 0; y < cells->height && y - box.y < box.height; y++)
        for (int x = box.x > 0 ? box.x : 0; x < cells->width && x - box.x < box.width; x++)
            lathe_cells_put(cells, x, y, cell);
}

/* A cell holds one code point, so accents are joined to their letters where Unicode can. */
static char *composed(char *text) {
    const char *at = text;
    while (*at && !(*at & 0x80))
        at++;
    char *joined = *at && lathe_marks_are_few(text, strlen(text))
                       ? (char *)utf8proc_NFC((const utf8proc_uint8_t *)text)
                       : NULL;
    if (!joined)
        return text;
    free(text);
    return joined;
}

/* The text as the grid will hold it. */
static char *shown(const lathe_cells *cells, const char *text) {
    char *printable = composed(lathe_printable(text ? text : ""));
    if (cells->glyphs != LATHE_GLYPHS_ASCII)
        return printable;
    lathe_buffer buffer = {0};
    for (const char *at = printable; *at;) {
        int32_t c = lathe_utf8_next(&at);
        if (c < 0x80)
            lathe_buffer_char(&buffer, (char)c);
        else
            lathe_buffer_format(&buffer, c > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)c);
    }
    free(printable);
    return lathe_buffer_take(&buffer);
}

int lathe_cells_measure(const lathe_cells *cells, const char *text) {
    char *safe = shown(cells, text);
    int width = lathe_text_width(safe);
    free(safe);
    return width;
}

int lathe_cells_text(lathe_cells *cells, int x, int y, int width, const char *text, int ink,
                     int attributes) {
    if (width <= 0)
        return 0;
    char *safe = shown(cells, text);
    bool cut = lathe_text_width(safe) > width;
    lathe_cell cell = {0, ink, (uint8_t)attributes};
    int used = 0;
    for (const char *at = safe; *at;) {
        cell.glyph = lathe_utf8_next(&at);
        int needed = lathe_glyph_width(cell.glyph);
        if (used + needed > width - cut)
            break;
        if (needed)
            lathe_cells_put(cells, x + used, y, cell);
        used += needed;
    }
    if (cut) {
        cell.glyph = cells->glyphs == LATHE_GLYPHS_ASCII ? '~' : 0x2026;
        lathe_cells_put(cells, x + used++, y, cell);
    }
    free(safe);
    return used;
}

static double glyph_cells(const void *cells, const char *glyph) {
    return *glyph >= ' ' && *glyph <= '~' ? 1 : lathe_cells_measure(cells, glyph);
}

lathe_strings lathe_cells_wrap(const lathe_cells *cells, const char *text, int width) {
    return lathe_wrap(text, width, glyph_cells, cells);
}

/* Of the values that share a cell, the one farthest from their mean: a spike survives. */
static double most_telling(const double *values, size_t count) {
    double mean = 0, chosen = values[0];
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return NAN;
        mean += values[i] / (double)count;
    }
    for (size_t i = 1; i < count; i++)
        if (fabs(values[i] - mean) >= fabs(chosen - mean))
            chosen = values[i];
    return chosen;
}

void lathe_cells_sparkline(lathe_cells *cells, int x, int y, int width, const double *values,
                           size_t count, int ink) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i])) {
            low = fmin(low, values[i] / 2); /* halved, so that their distance is finite */
            high = fmax(high, values[i] / 2);
        }
    size_t used = width <= 0 ? 0 : count < (size_t)width ? count : (size_t)width;
    for (size_t i = 0; i < used; i++) {
        size_t first = i * count / used;
        double value = most_telling(values + first, (i + 1) * count / used - first);
        double share = high > low ? (value / 2 - low) / (high - low) : 0.5;
        lathe_cell cell = {'!', LATHE_INK_BAD, 0};
        if (isfinite(value) && cells->glyphs == LATHE_GLYPHS_ASCII)
            cell = (lathe_cell){"_.-=#"[lround(share * 4)], (uint8_t)ink, 0};
        else if (isfinite(value))
            cell = (lathe_cell){0x2581 + (int)lround(share * 7), (uint8_t)ink, 0};
        lathe_cells_put(cells, x + (int)i, y, cell);
    }
}

char *lathe_cells_dump(const lathe_cells *cells) {
    lathe_buffer out = {0};
    for (int y = 0; y < cells->height; y++) {
        const lathe_cell *row = cells->cells + (size_t)y * (size_t)cells->width;
        int end = cells->width;
        while (end > 0 && row[end - 1].glyph == ' ')
            end--;
        for (int x = 0; x < end; x++)
            if (row[x].glyph)
                lathe_utf8_add(&out, row[x].glyph);
        lathe_buffer_char(&out, '\n');
    }
    return lathe_buffer_take(&out);
}
