/* Reads cells under a schema. schema_read.c reads the schema itself. */
#include "learn/schema.h"

#include "io/dictionary.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

void lathe_schema_free(lathe_schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        free(schema->columns[i].name);
        lathe_strings_free(&schema->columns[i].categories);
    }
    free(schema->columns);
    free(schema->others.name);
    free(schema->target);
    free(schema->person);
    free(schema->path);
    *schema = (lathe_schema){0};
}

bool lathe_schema_take_numbers(const lathe_table *table, lathe_column *column, lathe_strings *notes,
                               lathe_error *error) {
    int64_t words = 0, first = 0, gaps = 0;
    for (int64_t row = 0; column->cells && row < table->rows; row++) {
        const char *text = column->cells[row];
        lathe_table_cell cell = lathe_cell_read(text);
        double value =
            strchr(text, ',') && table->delimiter != ',' ? cell.with_comma : cell.with_point;
        if (cell.kind == LATHE_CELL_AMBIGUOUS && column->kind == LATHE_COLUMN_NUMBER &&
            value != column->numbers[row])
            return lathe_table_refuse(table, column, row, error,
                                      "'%.60s' has two readings; save the numbers without "
                                      "thousands marks",
                                      text);
        column->numbers[row] = isfinite(value) ? value : NAN;
        gaps += !isfinite(value);
        if ((cell.kind == LATHE_CELL_WORD || isinf(value)) && !words++)
            first = row;
    }
    if (gaps == table->rows && 2 * words > table->rows)
        return lathe_table_refuse(table, column, first, error,
                                  "the schema gives a range, but the column holds words such as "
                                  "'%.60s'; list its categories instead",
                                  column->cells[first]);
    if (words)
        lathe_strings_take(notes, lathe_format("column '%s' has %" PRId64 " cell%s with no number, "
                                               "such as '%.60s'; they count as missing",
                                               column->name, words, words == 1 ? "" : "s",
                                               column->cells[first]));
    column->kind = LATHE_COLUMN_NUMBER;
    column->missing = column->cells ? gaps : column->missing;
    lathe_replace(&column->problem, NULL);
    return true;
}

static int64_t match(const lathe_strings *categories, const char *text) {
    long exact = lathe_strings_find(categories, text);
    double number = lathe_cell_read(text).with_point;
    bool is_exact_number = fabs(number) < 1e15;
    for (size_t i = 0; exact < 0 && i < categories->count; i++)
        if (strcasecmp(categories->items[i], text) == 0 ||
            (is_exact_number && lathe_cell_read(categories->items[i]).with_point == number))
            return (int64_t)i;
    return exact;
}

void lathe_schema_codes(const lathe_column *column, lathe_rows rows,
                        const lathe_strings *categories, int64_t *codes) {
    lathe_dictionary seen = {0};
    int64_t *matches = lathe_alloc((size_t)rows.count + 1, sizeof *matches);
    for (int64_t i = 0; i < rows.count; i++) {
        lathe_label scratch;
        const char *text = lathe_column_text(column, rows.items[i], &scratch);
        int64_t known = (int64_t)seen.words.count, word = lathe_dictionary_add(&seen, text);
        if (word == known)
            matches[word] = match(categories, text);
        codes[i] = matches[word];
    }
    free(matches);
    lathe_dictionary_free(&seen);
}

bool lathe_schema_check_categories(const lathe_table *table, const lathe_column *column,
                                   const lathe_strings *categories, lathe_error *error) {
    int64_t example = 0;
    lathe_label scratch;
    for (int64_t row = table->rows; row--;) {
        if (match(categories, lathe_column_text(column, row, &scratch)) >= 0)
            return true;
        example = isnan(column->numbers[row]) ? example : row;
    }
    return 2 * column->missing >= table->rows ||
           lathe_refuse(error,
                        "column '%.100s' of %s has values such as '%.60s', and none of the "
                        "schema's categories, such as '%.60s'",
                        column->name, table->path, lathe_column_text(column, example, &scratch),
                        categories->items[0]);
}
