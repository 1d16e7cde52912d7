/* Inside the table reader: what one cell means. */
#ifndef LATHE_IO_TABLE_CELL_H
#define LATHE_IO_TABLE_CELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a number such as -12.5e3 with `decimal` as its mark (0 admits only whole numbers),
 * correctly rounded, and returns where it ends. NULL for anything else, and for what a double
 * would not give back as written: 007, or a whole number of over 15 digits. */
const char *lathe_plain_number(const char *at, char decimal, double *value);

typedef struct {
    const char *end; /* of the text */
    char delimiter, decimal;
    int64_t stride; /* from one value to the next */
} lathe_number_run;

/* Reads the `count` fields that remain of a row, for as long as each is a plain number and nothing
 * else. Returns how many it read, and moves `at` to the next field, or after all to the line end.
 */
int64_t lathe_plain_numbers(const lathe_number_run *run, const char **at, double *values,
                            int64_t count);

/* Whether `length` bytes spell a gap in any column: nothing, NA, ?, #DIV/0! and their like. */
bool lathe_spells_gap(const char *text, size_t length);

typedef enum {
    LATHE_CELL_GAP,
    LATHE_CELL_FILLER, /* "-" or "none": a gap among numbers, but a word among words */
    LATHE_CELL_WORD,
    LATHE_CELL_NUMBER,    /* the same whatever the decimal mark: 12 */
    LATHE_CELL_POINT,     /* only with a decimal point: 1.5, or 1,234,567 */
    LATHE_CELL_COMMA,     /* only with a decimal comma: 1,5 */
    LATHE_CELL_AMBIGUOUS, /* one number with each: 1,234 */
    LATHE_CELL_KINDS,
} lathe_cell_kind;

typedef struct {
    lathe_cell_kind kind;
    double with_point, with_comma; /* equal unless AMBIGUOUS; NaN unless a number */
    bool percent;
} lathe_table_cell;

lathe_table_cell lathe_cell_read(const char *text);

static inline bool lathe_cell_is_number(const char *text) {
    return lathe_cell_read(text).kind >= LATHE_CELL_NUMBER;
}

#endif
