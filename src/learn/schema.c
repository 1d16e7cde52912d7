#include "learn/schema.h"

#include "io/dictionary.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

/* Reading a schema. */

typedef struct {
    const lathe_table *table;
    const lathe_column *name, *values, *low, *high; /* all but the first may be NULL */
} sheet;

static const lathe_column *headed(const lathe_table *table, const char *keys) {
    for (int64_t i = 0; i < table->width; i++)
        if (lathe_listed(keys, table->columns[i].key))
            return &table->columns[i];
    return NULL;
}

static const char *cell_of(const lathe_column *column, int64_t row) {
    return column ? column->cells[row] : "";
}

/* NaN for anything but one finite number with one reading. */
static double read_bound(const lathe_table *table, char *text) {
    lathe_cell cell = lathe_cell_read(lathe_trim(text));
    bool unsure =
        cell.kind == LATHE_CELL_AMBIGUOUS && (strchr(text, ',') || table->delimiter == ';');
    return unsure || !isfinite(cell.with_point) ? NAN : cell.with_point;
}

/* "0..100" or "0 to 100". False if the text is no attempt at a range. */
static bool read_range(const lathe_table *table, const char *text, lathe_range *range) {
    char *low = lathe_copy(text), *dots = strstr(low, ".."), *word = strstr(low, " to ");
    char *high = dots ? dots + strspn(dots, ".") : word ? word + 4 : NULL;
    bool meant = high && !strchr(text, '|');
    if (meant) {
        *(dots ? dots : word) = '\0';
        *range = (lathe_range){read_bound(table, low), read_bound(table, high)};
        meant = dots || !isnan(range->low) || !isnan(range->high);
    }
    free(low);
    return meant;
}

static int64_t rows_named(const sheet *from, const char *name) {
    int64_t count = 0;
    for (int64_t row = 0; row < from->table->rows; row++)
        count += lathe_same(from->name->cells[row], name);
    return count;
}

/* Where a column has several rows each is one category, which may then hold a comma. */
static bool add_categories(lathe_declared *declared, const sheet *from, int64_t row, bool alone,
                           lathe_error *error) {
    const char *text = cell_of(from->values, row);
    const char *mark = alone && !strchr(text, '|') ? strpbrk(text, ";,") : NULL;
    lathe_strings items = lathe_split(text, (char)(mark ? *mark : '|'));
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++) {
        if (lathe_strings_find(&declared->categories, items.items[i]) >= 0)
            ok = lathe_table_refuse(from->table, from->values, row, error,
                                    "the category '%.60s' is listed twice", items.items[i]);
        else if (*items.items[i])
            lathe_strings_add(&declared->categories, items.items[i]);
    }
    lathe_strings_free(&items);
    if (ok && alone && declared->categories.count < 2)
        return lathe_table_refuse(from->table, from->name, row, error,
                                  "'%.60s' needs a range such as 0..100, or at least two "
                                  "categories such as yes|no",
                                  declared->name);
    return ok;
}

static lathe_declared *declare(lathe_schema *schema, const char *name, int64_t line) {
    lathe_declared *declared = lathe_same(name, "*") ? &schema->others : NULL;
    for (size_t i = 0; !declared && i < schema->count; i++)
        if (lathe_same(schema->columns[i].name, name))
            declared = &schema->columns[i];
    if (!declared)
        *(declared = LATHE_PUSH(schema->columns, schema->count)) = (lathe_declared){0};
    if (!declared->name)
        *declared = (lathe_declared){.name = lathe_copy(name), .line = line};
    return declared;
}

static bool read_row(lathe_schema *schema, const sheet *from, int64_t row, lathe_error *error) {
    const lathe_table *table = from->table;
    const char *name = from->name->cells[row], *values = cell_of(from->values, row);
    if (!*name)
        return lathe_table_refuse(table, from->name, row, error, "the column's name is missing");
    lathe_declared *declared = declare(schema, name, table->lines[row]);
    bool alone = rows_named(from, name) == 1;
    bool bounded = *cell_of(from->low, row) || *cell_of(from->high, row);
    if (bounded && (from->low->problem || from->high->problem))
        return lathe_refuse(error, "%s", (from->low->problem ? from->low : from->high)->problem);
    if (bounded && from->low->kind == LATHE_COLUMN_NUMBER && from->high->kind == from->low->kind)
        declared->range = (lathe_range){from->low->numbers[row], from->high->numbers[row]};
    const char *fault = NULL;
    if (!bounded && (!read_range(table, values, &declared->range) ||
                     (!alone && !strstr(values, "..")))) { /* "18 to 24" may be a category */
        if (declared != &schema->others)
            return add_categories(declared, from, row, alone, error);
        fault = "stands for the other columns of numbers, so it needs a range such as 0..1";
    } else if (!alone) {
        fault = "is declared twice";
    } else if (bounded && *values && !lathe_spells_gap(values, strlen(values))) {
        fault = "has both a range and categories; keep one";
    } else if (!(declared->range.low < declared->range.high) ||
               !isnormal(declared->range.high - declared->range.low)) {
        fault = "needs two numbers without thousands marks, the lower first, such as 0..100";
    }
    return !fault || lathe_table_refuse(table, from->name, row, error, "'%.60s' %s", name, fault);
}

bool lathe_schema_read(lathe_schema *schema, const char *path, lathe_error *error) {
    *schema = (lathe_schema){.path = lathe_copy(path)};
    lathe_table *table = lathe_table_read(path, &(lathe_table_options){.keep_text = true}, error);
    if (!table)
        return false;
    sheet from = {table, headed(table, "column,name,columnname,variable,field"),
                  headed(table, "values,categories,range,classes"),
                  headed(table, "low,min,minimum"), headed(table, "high,max,maximum")};
    bool ok = from.name && !from.low == !from.high && (from.values || from.low);
    if (!ok)
        lathe_refuse(error,
                     "%s needs the header column,values and then rows such as age,18..100 and "
                     "smoker,yes|no",
                     path);
    for (int64_t row = 0; ok && row < table->rows; row++)
        ok = read_row(schema, &from, row, error);
    for (size_t i = 0; ok && i < schema->count; i++) {
        const lathe_declared *declared = &schema->columns[i];
        if (!declared->categories.count && !(declared->range.low < declared->range.high))
            ok = lathe_refuse(error, "%s, line %" PRId64 ": '%.60s' has no values", path,
                              declared->line, declared->name);
    }
    lathe_table_free(table);
    return ok;
}

void lathe_schema_free(lathe_schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        free(schema->columns[i].name);
        lathe_strings_free(&schema->columns[i].categories);
    }
    free(schema->columns);
    free(schema->others.name);
    free(schema->path);
    *schema = (lathe_schema){0};
}

/* Reading cells under a schema. */

bool lathe_schema_take_numbers(const lathe_table *table, lathe_column *column, lathe_strings *notes,
                               lathe_error *error) {
    int64_t words = 0, first = 0, gaps = 0;
    for (int64_t row = 0; column->cells && row < table->rows; row++) {
        const char *text = column->cells[row];
        lathe_cell cell = lathe_cell_read(text);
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
