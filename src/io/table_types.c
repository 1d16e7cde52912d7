/* What a column's cells make of it: numbers, text, or numbers with something wrong among them. */
#include "io/table_layout.h"

#include "io/dictionary.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>

enum { FEW_VALUES = 24 }; /* so many different numbers can still be codes for categories */

typedef struct {
    int64_t count[LATHE_CELL_KINDS], first[LATHE_CELL_KINDS]; /* cells, and the first one's row */
    int64_t numbers, percents, first_percent, first_plain;
    bool fractional;
} census;

static lathe_table_cell read_cell(const char *text, const lathe_strings *gaps) {
    return lathe_cell_read(lathe_strings_find(gaps, text) < 0 ? text : "");
}

static census take_census(const lathe_table *table, const lathe_column *column,
                          const lathe_strings *gaps) {
    census found = {.first_plain = -1};
    for (int64_t row = 0; row < table->rows; row++) {
        lathe_table_cell cell = read_cell(column->cells[row], gaps);
        column->numbers[row] = cell.kind == LATHE_CELL_GAP ? NAN : 0;
        if (!found.count[cell.kind]++)
            found.first[cell.kind] = row;
        if (cell.kind < LATHE_CELL_NUMBER)
            continue;
        found.numbers++;
        found.fractional |= cell.with_point != floor(cell.with_point);
        if (cell.percent && !found.percents++)
            found.first_percent = row;
        if (!cell.percent && cell.with_point != 0 && found.first_plain < 0)
            found.first_plain = row;
    }
    return found;
}

LATHE_PRINTF(4, 5)
static void set_problem(const lathe_table *table, lathe_column *column, int64_t row,
                        const char *format, ...) {
    if (column->problem)
        return;
    va_list args;
    va_start(args, format);
    char *detail = lathe_vformat(format, args);
    va_end(args);
    lathe_error error = {0};
    lathe_table_refuse(table, column, row, &error, "'%.60s' %s", column->cells[row], detail);
    column->problem = lathe_copy(error.message);
    free(detail);
}

static bool has_few_values(const lathe_table *table, const lathe_column *column) {
    lathe_dictionary seen = {0};
    for (int64_t row = 0; row < table->rows && seen.words.count <= FEW_VALUES; row++)
        lathe_dictionary_add(&seen, column->cells[row]);
    bool few = seen.words.count <= FEW_VALUES;
    lathe_dictionary_free(&seen);
    return few;
}

/* 2, 3, 4 and "5 or more" are categories; a slip of the hand is rare. */
static bool holds_codes(const lathe_table *table, const lathe_column *column, const census *found) {
    int64_t words = found->count[LATHE_CELL_WORD];
    return !found->fractional && words >= 5 && words * 30 >= found->numbers &&
           has_few_values(table, column);
}

/* What follows the number in "39.1 mm"; NULL if the text is not of that form. */
static const char *unit_of(const char *text) {
    size_t length = strspn(text, "0123456789.,+- ");
    const char *unit = text + length, *digit = strpbrk(unit, "0123456789");
    bool dated = digit && (digit[1] || *unit == '/' || *unit == ':'); /* unlike m2 */
    return *unit && !dated && strcspn(text, "0123456789") < length ? unit : NULL;
}

static void check_for_units(const lathe_table *table, lathe_column *column, const census *found) {
    int64_t first = found->first[LATHE_CELL_WORD], alike = 0;
    const char *unit = unit_of(column->cells[first]);
    for (int64_t row = first; unit && row < table->rows; row++)
        alike += lathe_same(unit_of(column->cells[row]), unit);
    if (2 * alike > table->rows - found->count[LATHE_CELL_GAP] && !has_few_values(table, column))
        set_problem(table, column, first,
                    "is a number with a unit; move '%.20s' to the header, or drop the column",
                    unit);
}

/* The decimal mark for cells such as 1,234: the column's own, else the file's, else the one that
 * goes with the delimiter. 0 if nothing tells. */
static char settle_mark(const lathe_table *table, const census *found, char decimal,
                        const char *example) {
    bool point = found->count[LATHE_CELL_POINT], comma = found->count[LATHE_CELL_COMMA];
    if (point || comma)
        return point && comma ? '\0' : point ? '.' : ',';
    if (decimal)
        return decimal;
    if (strchr(example, ','))
        return table->delimiter == ',' ? '.' : table->delimiter == ';' ? ',' : '\0';
    return table->delimiter == ';' ? '\0' : '.';
}

static char choose_mark(const lathe_table *table, lathe_column *column, const census *found,
                        char decimal) {
    if (!found->count[LATHE_CELL_AMBIGUOUS])
        return '.';
    int64_t row = found->first[LATHE_CELL_AMBIGUOUS];
    const char *example = column->cells[row];
    lathe_table_cell cell = lathe_cell_read(example);
    char mark = settle_mark(table, found, decimal, example);
    bool proven = found->count[LATHE_CELL_POINT] || found->count[LATHE_CELL_COMMA];
    if (!mark)
        set_problem(table, column, row,
                    "can mean %s or %s; save the numbers without thousands marks, and with a "
                    "decimal point and commas between the columns",
                    lathe_format_exact(cell.with_point).text,
                    lathe_format_exact(cell.with_comma).text);
    else if (!proven && (mark == ',' || strchr(example, ',')))
        column->note =
            lathe_format("column '%s': '%s' was read as %s", column->name, example,
                         lathe_format_exact(mark == ',' ? cell.with_comma : cell.with_point).text);
    return mark;
}

static void read_numbers(const lathe_table *table, lathe_column *column, const census *found,
                         char decimal, const lathe_strings *gaps) {
    int64_t words = found->count[LATHE_CELL_WORD];
    if (words)
        set_problem(table, column, found->first[LATHE_CELL_WORD],
                    "is not a number, though %" PRId64 " of the column's %" PRId64
                    " values are; correct it, leave the cell empty, or drop the column",
                    found->numbers, found->numbers + words);
    if (found->percents && found->first_plain >= 0)
        set_problem(table, column, found->first_percent,
                    "is a percentage, and '%.60s' on line %" PRId64 " is not; write them alike",
                    column->cells[found->first_plain], table->lines[found->first_plain]);
    char mark = choose_mark(table, column, found, decimal);
    for (int64_t row = 0; row < table->rows; row++) {
        lathe_table_cell cell = read_cell(column->cells[row], gaps);
        column->numbers[row] = mark == ',' ? cell.with_comma : cell.with_point;
        if (isinf(column->numbers[row]))
            set_problem(table, column, row,
                        "is not finite; correct it, leave the cell empty, or drop the column");
    }
    column->kind = LATHE_COLUMN_NUMBER;
    column->missing += found->count[LATHE_CELL_FILLER];
}

void lathe_column_interpret(const lathe_table *table, lathe_column *column, char decimal,
                            const lathe_strings *gaps) {
    census found = take_census(table, column, gaps);
    int64_t words = found.count[LATHE_CELL_WORD];
    column->missing = found.count[LATHE_CELL_GAP];
    column->kind = column->missing == table->rows ? LATHE_COLUMN_EMPTY : LATHE_COLUMN_TEXT;
    if (found.numbers && found.numbers >= words + (words > 1) &&
        !holds_codes(table, column, &found)) {
        read_numbers(table, column, &found, decimal, gaps);
    } else if (words) {
        check_for_units(table, column, &found);
        if (found.numbers)
            column->note = lathe_format(
                "column '%s' mixes numbers with words such as '%.40s', and was read as categories",
                column->name, column->cells[found.first[LATHE_CELL_WORD]]);
    }
}
