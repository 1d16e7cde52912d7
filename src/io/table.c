#include "io/table_layout.h"

#include "base/marks.h"
#include "base/pool.h"
#include "io/table_cell.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>
#include <utf8proc.h>

enum { HUGE_PAGE = 1 << 21 };

char *lathe_name_key(const char *name) {
    char *key = lathe_marks_are_few(name, strlen(name))
                    ? (char *)utf8proc_NFKC_Casefold((const uint8_t *)name)
                    : NULL;
    key = key ? key : lathe_copy(name);
    char *out = key, before = '0';
    for (const char *at = key; *at; at++) {
        /* In -1, 1.5 and A- the mark carries meaning. */
        bool numeric = isdigit((unsigned char)before) && isdigit((unsigned char)at[1]);
        bool joins = strchr("_-.", *at) && !numeric && !(*at == '-' && !at[1]);
        before = *at;
        if (!joins && !isspace((unsigned char)*at))
            *out++ = *at;
    }
    *out = '\0';
    return key;
}

void lathe_column_rename(lathe_column *column, const char *name) {
    lathe_replace(&column->name, name);
    free(column->key);
    column->key = lathe_name_key(column->name);
}

bool lathe_is_index_name(const lathe_column *column) {
    return lathe_starts_with(column->name, "Unnamed: 0") || lathe_same(column->name, "...1") ||
           lathe_same(column->key, "rownames");
}

void lathe_column_free(lathe_column *column) {
    free(column->name);
    free(column->key);
    free(column->unit);
    free(column->repeats);
    free(column->problem);
    free(column->note);
}

static void touch_page(void *pages, int64_t index) {
    ((char *)pages)[index * HUGE_PAGE] = 0;
}

/* Faulting a large table in by small pages costs half as much as parsing it. Each huge page is
 * touched by one thread, since two that meet on it would both clear one. */
static void take_huge_pages(void *block, size_t size) {
#ifdef MADV_HUGEPAGE
    size_t lead = -(uintptr_t)block % HUGE_PAGE,
           count = size > lead ? (size - lead) / HUGE_PAGE : 0;
    if (count > 1 && madvise((char *)block + lead, count * HUGE_PAGE, MADV_HUGEPAGE) == 0)
        lathe_parallel((int64_t)count, touch_page, (char *)block + lead);
#endif
}

bool lathe_table_allocate(lathe_table *table, int64_t width, lathe_error *error) {
    size_t rows = (size_t)table->rows;
    double *numbers = lathe_arena_alloc(&table->arena, rows, (size_t)width * sizeof(double), error);
    table->columns = numbers ? lathe_alloc_data((size_t)width, sizeof(lathe_column), error) : NULL;
    if (!table->columns) {
        lathe_error_at(error, "%s", table->path);
        return false;
    }
    take_huge_pages(numbers, rows * (size_t)width * sizeof(double));
    table->width = width;
    for (int64_t i = 0; i < width; i++) {
        char *name = lathe_format("column%" PRId64, i + 1);
        table->columns[i] = (lathe_column){
            .name = name, .key = lathe_copy(name), .numbers = numbers + i * table->rows};
    }
    return true;
}

lathe_table *lathe_table_new(const char *path, int64_t rows, int64_t width, lathe_error *error) {
    lathe_table *table = LATHE_NEW(lathe_table);
    *table = (lathe_table){.path = lathe_copy(path),
                           .rows = rows,
                           .encoding = "UTF-8",
                           .delimiter = ',',
                           .decimal = '.'};
    if (!lathe_table_allocate(table, width, error)) {
        lathe_table_free(table);
        return NULL;
    }
    for (int64_t i = 0; i < width; i++)
        memset(table->columns[i].numbers, 0, (size_t)rows * sizeof(double));
    return table;
}

void lathe_table_free(lathe_table *table) {
    if (!table)
        return;
    for (int64_t i = 0; table->columns && i < table->width; i++)
        lathe_column_free(&table->columns[i]);
    free(table->columns);
    free(table->path);
    lathe_strings_free(&table->notes);
    lathe_arena_free(&table->arena);
    free(table);
}

static void refuse_name(const lathe_table *table, const char *name, lathe_error *error) {
    lathe_strings names = {0};
    for (int64_t i = 0; i < table->width; i++)
        lathe_strings_add(&names, table->columns[i].name);
    lathe_error cause = {0};
    lathe_refuse_unknown(&cause, "column", name, &names);
    lathe_refuse(error, "%s: %s", table->path, cause.message);
    lathe_strings_free(&names);
}

const lathe_column *lathe_table_column(const lathe_table *table, const char *name,
                                       lathe_error *error) {
    const lathe_column *end = table->columns + table->width, *found = NULL, *rival = NULL;
    /* Names are unique, and a wide table's are mostly asked for in order: so the search goes on
     * from where the last one ended. */
    static _Thread_local int64_t last;
    for (int64_t i = 0, at = last; i < table->width; i++, at++) {
        at = at < table->width ? at : 0;
        if (strcmp(table->columns[at].name, name) == 0)
            return &table->columns[last = at];
    }
    char *key = lathe_name_key(name);
    for (const lathe_column *column = table->columns; column < end && !rival; column++)
        if (*key && strcmp(column->key, key) == 0)
            *(found ? &rival : &found) = column;
    free(key);
    if (rival)
        lathe_refuse(error, "%s: '%.200s' could be column '%.200s' or '%.200s'; spell it exactly",
                     table->path, name, found->name, rival->name);
    else if (!found && error)
        refuse_name(table, name, error);
    return rival ? NULL : found;
}

bool lathe_table_refuse(const lathe_table *table, const lathe_column *column, int64_t row,
                        lathe_error *error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *detail = lathe_vformat(format, args);
    va_end(args);
    lathe_refuse(error, "%s, %s %" PRId64 ", column '%.100s': %s", table->path,
                 table->lines ? "line" : "row", table->lines ? table->lines[row] : row,
                 column->name, detail);
    free(detail);
    return false;
}

static bool holds_numbers(const lathe_table *table, const lathe_column *column, bool gaps,
                          lathe_error *error) {
    if (column->problem)
        return lathe_refuse(error, "%s", column->problem);
    bool text = column->kind == LATHE_COLUMN_TEXT;
    for (int64_t row = 0; (text || (!gaps && column->missing)) && row < table->rows; row++) {
        if (!text && isnan(column->numbers[row]))
            return lathe_table_refuse(table, column, row, error,
                                      "the value is missing; fill it in or remove the row");
        if (text && lathe_cell_read(column->cells[row]).kind == LATHE_CELL_WORD)
            return lathe_table_refuse(table, column, row, error,
                                      "'%.60s' is text, and a number is needed here",
                                      column->cells[row]);
    }
    return !text ||
           lathe_refuse(error, "%s: column '%.100s' holds no numbers", table->path, column->name);
}

const double *lathe_table_numbers(const lathe_table *table, const lathe_column *column, bool gaps,
                                  lathe_error *error) {
    return holds_numbers(table, column, gaps, error) ? column->numbers : NULL;
}

const char *lathe_column_label(const lathe_column *column, int64_t row, lathe_label *scratch) {
    double value = column->numbers[row];
    if (isnan(value))
        return "";
    /* Past 15 digits, different identifiers can be the same double. */
    if (column->cells && (column->kind == LATHE_COLUMN_TEXT || fabs(value) >= 1e15))
        return column->cells[row];
    *scratch = lathe_format_exact(value == 0 ? 0 : value);
    return scratch->text;
}

const char *lathe_column_text(const lathe_column *column, int64_t row, lathe_label *scratch) {
    return column->cells ? column->cells[row] : lathe_column_label(column, row, scratch);
}

const char *lathe_column_kind_name(lathe_column_kind kind) {
    return kind == LATHE_COLUMN_NUMBER ? "number" : kind == LATHE_COLUMN_TEXT ? "text" : "empty";
}

const char *lathe_delimiter_name(char delimiter) {
    static const char delimiters[] = ",;\t| ";
    static const char *const names[] = {"comma", "semicolon", "tab", "pipe", "spaces", "none"};
    const char *found = strchr(delimiters, delimiter);
    return found ? names[found - delimiters] : "other";
}
