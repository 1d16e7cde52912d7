#include "methods/levels/sheet.h"

#include "io/table.h"
#include "io/table_cell.h"

#include <inttypes.h>
#include <math.h>

const char *const lathe_levels_field_names[] = {
    "system",     "task",       "domain",           "kind",         "higher_is_better",
    "population", "ecological", "needs_deployment", "contaminated", "percentile",
    "score",      "human_mean", "human_sd",         "unskilled",    "best_human"};

static bool alike(const char *key, const char *name) {
    char *other = lathe_name_key(name);
    bool same = lathe_same(key, other);
    free(other);
    return same;
}

lathe_levels_field lathe_levels_field_named(const char *name) {
    char *key = lathe_name_key(name);
    lathe_levels_field field = 0;
    while (field < LATHE_FIELD_COUNT && !alike(key, lathe_levels_field_names[field]))
        field++;
    free(key);
    return field;
}

char *lathe_levels_list(const lathe_strings *names, size_t most) {
    lathe_buffer text = {0};
    for (size_t i = 0; i < names->count && i < most; i++)
        lathe_buffer_format(&text, "%s%s", i ? ", " : "", names->items[i]);
    if (names->count > most)
        lathe_buffer_format(&text, " and %zu more", names->count - most);
    return lathe_buffer_take(&text);
}

long lathe_levels_find(const lathe_strings *names, const char *name, const char *what,
                       lathe_error *error) {
    long found = lathe_strings_find(names, name), matches = 0;
    if (found >= 0)
        return found;
    char *key = lathe_name_key(name);
    for (size_t i = 0; i < names->count; i++)
        if (alike(key, names->items[i]))
            found = matches++ ? -1 : (long)i;
    free(key);
    if (found >= 0 || !error)
        return found;
    const char *near = lathe_nearest(name, names);
    char *known = lathe_levels_list(names, 12);
    lathe_refuse(error, "unknown %s '%.100s'%s%.100s%s the table has %s", what, name,
                 near ? "; did you mean '" : ";", near ? near : "", near ? "'? In all," : "",
                 known);
    free(known);
    return -1;
}

static lathe_levels_sheet *new_sheet(const char *path) {
    lathe_levels_sheet *sheet = LATHE_NEW(lathe_levels_sheet);
    sheet->path = lathe_copy(path);
    for (int field = 0; field < LATHE_FIELD_COUNT; field++)
        sheet->column_of[field] = -1;
    return sheet;
}

/* Of empty cells. Returns its index. */
static long add_column(lathe_levels_sheet *sheet, const char *name) {
    size_t width = sheet->names.count;
    lathe_strings *cells = LATHE_PUSH(sheet->columns, width);
    for (size_t row = 0; row < sheet->rows; row++)
        lathe_strings_add(cells, "");
    lathe_strings_add(&sheet->names, name);
    lathe_levels_field field = lathe_levels_field_named(name);
    if (field < LATHE_FIELD_COUNT && sheet->column_of[field] < 0)
        sheet->column_of[field] = (long)width - 1;
    return (long)width - 1;
}

static size_t add_empty_row(lathe_levels_sheet *sheet, int64_t line) {
    for (size_t column = 0; column < sheet->names.count; column++)
        lathe_strings_add(&sheet->columns[column], "");
    *LATHE_PUSH(sheet->lines, sheet->rows) = line;
    return sheet->rows - 1;
}

static char **slot(const lathe_levels_sheet *sheet, size_t row, long column) {
    return &sheet->columns[column].items[row];
}

size_t lathe_levels_add_row(lathe_levels_sheet *sheet, const char *system, const char *task) {
    size_t row = add_empty_row(sheet, 0);
    lathe_replace(slot(sheet, row, sheet->column_of[LATHE_FIELD_SYSTEM]), system);
    lathe_replace(slot(sheet, row, sheet->column_of[LATHE_FIELD_TASK]), task);
    return row;
}

static bool is_changed(const lathe_levels_sheet *sheet, size_t row, lathe_levels_field field) {
    for (size_t i = 0; i < sheet->change_count; i++)
        if (sheet->changes[i].row == row && sheet->changes[i].field == field)
            return true;
    return false;
}

void lathe_levels_set_cell(lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                           const char *text) {
    if (!lathe_levels_has(sheet, field))
        add_column(sheet, lathe_levels_field_names[field]);
    char **cell = slot(sheet, row, sheet->column_of[field]);
    if (!lathe_same(*cell, text) && !is_changed(sheet, row, field))
        *LATHE_PUSH(sheet->changes, sheet->change_count) =
            (lathe_levels_change){row, field, lathe_copy(*cell)};
    lathe_replace(cell, text);
}

bool lathe_levels_has(const lathe_levels_sheet *sheet, lathe_levels_field field) {
    return sheet->column_of[field] >= 0;
}

const char *lathe_levels_cell(const lathe_levels_sheet *sheet, size_t row,
                              lathe_levels_field field) {
    const char *text =
        lathe_levels_has(sheet, field) ? *slot(sheet, row, sheet->column_of[field]) : "";
    if (field <= LATHE_FIELD_TASK || !*text)
        return text;
    /* "none" and "unknown" can name a domain or a population, but no number or answer. */
    bool named = field == LATHE_FIELD_DOMAIN || field == LATHE_FIELD_POPULATION;
    lathe_cell_kind kind = lathe_cell_read(text).kind;
    return kind == LATHE_CELL_GAP || (kind == LATHE_CELL_FILLER && (!named || !text[1])) ? ""
                                                                                         : text;
}

bool lathe_levels_refuse(const lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                         lathe_error *error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *detail = lathe_vformat(format, args);
    va_end(args);
    if (!sheet->lines[row] || is_changed(sheet, row, field))
        lathe_refuse(error, "what_if: %.100s.%s: %s",
                     lathe_levels_cell(sheet, row, LATHE_FIELD_TASK),
                     lathe_levels_field_names[field], detail);
    else
        lathe_refuse(error, "%s, line %" PRId64 ", column '%s': %s", sheet->path, sheet->lines[row],
                     lathe_levels_field_names[field], detail);
    free(detail);
    return false;
}

bool lathe_levels_number(const lathe_levels_sheet *sheet, size_t row, lathe_levels_field field,
                         double *value, bool *percent, lathe_error *error) {
    const char *text = lathe_levels_cell(sheet, row, field);
    lathe_table_cell cell = lathe_cell_read(text);
    *value = cell.with_point;
    *percent = cell.percent;
    return !*text || isfinite(*value) ||
           lathe_levels_refuse(sheet, row, field, error,
                               "'%.60s' is not a number; correct it, or leave the cell empty",
                               text);
}

/* Reading. */

/* The mark with which a cell such as 1,234 is read. Scores of different tasks need not be written
 * alike, so the reader's other objections to a column of numbers do not count here. */
static char decimal_mark(const lathe_table *table, const lathe_column *column, int64_t row,
                         lathe_table_cell cell) {
    if (column->kind != LATHE_COLUMN_NUMBER)
        return table->decimal;
    return column->numbers[row] == cell.with_comma ? ',' : '.';
}

static void write_with_point(char *text, char decimal) {
    char *out = text;
    for (const char *at = text; *at; at++)
        if (*at == decimal || (*at != '.' && *at != ','))
            *out++ = *at == decimal ? '.' : *at;
    *out = '\0';
}

static bool take_column(lathe_levels_sheet *sheet, const lathe_table *table,
                        const lathe_column *column, lathe_error *error) {
    lathe_levels_field field = lathe_levels_field_named(column->name);
    bool numeric = field >= LATHE_FIELD_SCORE && field < LATHE_FIELD_COUNT;
    long index = add_column(sheet, column->name);
    for (int64_t row = 0; row < table->rows; row++) {
        lathe_label scratch;
        char **text = slot(sheet, (size_t)row, index);
        lathe_replace(text, lathe_column_text(column, row, &scratch));
        lathe_table_cell cell = lathe_cell_read(numeric ? *text : "");
        if (cell.kind == LATHE_CELL_COMMA)
            write_with_point(*text, ',');
        if (cell.kind != LATHE_CELL_AMBIGUOUS)
            continue;
        if (column->problem && strstr(column->problem, "' can mean "))
            return lathe_refuse(error, "%s", column->problem);
        char mark = decimal_mark(table, column, row, cell);
        write_with_point(*text, mark ? mark : '.');
    }
    if (numeric && column->note && column->kind == LATHE_COLUMN_NUMBER)
        lathe_strings_add(&sheet->notes, column->note);
    return true;
}

static bool read_table(lathe_levels_sheet *sheet, const lathe_contents *text, lathe_error *error) {
    lathe_table *table =
        lathe_table_parse(text, sheet->path, &(lathe_table_options){.keep_text = true}, error);
    bool ok = table != NULL;
    for (size_t i = 0; ok && i < table->notes.count; i++)
        lathe_strings_add(&sheet->notes, table->notes.items[i]);
    for (int64_t row = 0; ok && row < table->rows; row++)
        add_empty_row(sheet, table->lines[row]);
    for (int64_t column = 0; ok && column < table->width; column++)
        ok = take_column(sheet, table, &table->columns[column], error);
    lathe_table_free(table);
    return ok;
}

static bool require(const lathe_levels_sheet *sheet, lathe_levels_field field, lathe_error *error) {
    if (lathe_levels_has(sheet, field))
        return true;
    char *names = lathe_levels_list(&sheet->names, 16);
    lathe_refuse(error, "%s: needs a column named '%s', and has only %s", sheet->path,
                 lathe_levels_field_names[field], names);
    free(names);
    return false;
}

/* A misspelt or repeated column would otherwise lose its evidence without a word. */
static void note_strays(lathe_levels_sheet *sheet) {
    lathe_strings fields = {0};
    for (int field = 0; field < LATHE_FIELD_COUNT; field++)
        lathe_strings_add(&fields, lathe_levels_field_names[field]);
    for (size_t column = 0; column < sheet->names.count; column++) {
        const char *name = sheet->names.items[column], *near = NULL;
        lathe_levels_field field = lathe_levels_field_named(name);
        if (field < LATHE_FIELD_COUNT && sheet->column_of[field] == (long)column)
            continue;
        for (field = 0; field < LATHE_FIELD_COUNT && !near; field++)
            near = strcasestr(name, fields.items[field]) ? fields.items[field] : NULL;
        near = near || lathe_same(name, "source") ? near : lathe_nearest(name, &fields);
        if (near)
            lathe_strings_take(
                &sheet->notes,
                lathe_format("column '%s' is not used; only one named '%s' would be", name, near));
    }
    lathe_strings_free(&fields);
}

lathe_levels_sheet *lathe_levels_sheet_parse(const lathe_contents *text, const char *path,
                                             lathe_levels_field required, lathe_error *error) {
    lathe_levels_sheet *sheet = new_sheet(path);
    if (read_table(sheet, text, error) && require(sheet, required, error) &&
        require(sheet, LATHE_FIELD_TASK, error)) {
        note_strays(sheet);
        return sheet;
    }
    lathe_levels_sheet_free(sheet);
    return NULL;
}

lathe_levels_sheet *lathe_levels_sheet_copy(const lathe_levels_sheet *sheet) {
    lathe_levels_sheet *copy = new_sheet(sheet->path);
    for (size_t column = 0; column < sheet->names.count; column++) {
        add_column(copy, sheet->names.items[column]);
        for (size_t row = 0; row < sheet->rows; row++)
            lathe_strings_add(&copy->columns[column], sheet->columns[column].items[row]);
    }
    for (size_t row = 0; row < sheet->rows; row++)
        *LATHE_PUSH(copy->lines, copy->rows) = sheet->lines[row];
    for (size_t i = 0; i < sheet->change_count; i++) {
        lathe_levels_change change = sheet->changes[i];
        change.before = lathe_copy(change.before);
        *LATHE_PUSH(copy->changes, copy->change_count) = change;
    }
    for (size_t i = 0; i < sheet->notes.count; i++)
        lathe_strings_add(&copy->notes, sheet->notes.items[i]);
    return copy;
}

void lathe_levels_sheet_free(lathe_levels_sheet *sheet) {
    if (!sheet)
        return;
    for (size_t column = 0; column < sheet->names.count; column++)
        lathe_strings_free(&sheet->columns[column]);
    for (size_t i = 0; i < sheet->change_count; i++)
        free(sheet->changes[i].before);
    lathe_strings_free(&sheet->names);
    lathe_strings_free(&sheet->notes);
    free(sheet->changes);
    free(sheet->columns);
    free(sheet->lines);
    free(sheet->path);
    free(sheet);
}
