/* JSON objects as the rows of a table: one after another as in JSON Lines, or in one array. The
 * members' names are the columns, and their values are judged like the cells of any other table. */
#include "io/table_layout.h"

#include "io/dictionary.h"
#include "io/json_reader.h"
#include "io/limits.h"

#include <inttypes.h>

typedef struct {
    int64_t row, column;
    size_t offset; /* of its text */
} entry;

typedef struct {
    lathe_json_reader reader;
    lathe_dictionary names;
    lathe_buffer texts, scratch; /* `texts` has every cell, each ending in a NUL */
    entry *entries;
    int64_t *lines, line; /* `line` is that of `counted` */
    size_t entry_count, rows;
    const char *counted;
    bool nested; /* some value is an array or an object */
} records;

/* Moves past white space, comment lines, and the fence around pasted Markdown. */
static const char *past_remarks(const char *at) {
    for (;; at += strcspn(at, "\r\n")) {
        at += strspn(at, " \t\r\n");
        if (*at != '#' && !lathe_starts_with(at, "//") && !lathe_starts_with(at, "```"))
            return at;
    }
}

bool lathe_holds_records(const char *text) {
    const char *at = past_remarks(text);
    if (*at == '[')
        at = past_remarks(at + 1);
    return *at == '{' && at[1 + strspn(at + 1, " \t\r\n")] == '"';
}

static const char *as_cell(records *all, const char *text) {
    return lathe_field_text(&(lathe_table_field){text, text + strlen(text), false}, &all->scratch);
}

/* Past 15 digits, different identifiers can be the same double, so they stay as written. */
static bool is_long_integer(const lathe_json *value) {
    if (value->kind != LATHE_JSON_NUMBER)
        return false;
    size_t length = strspn(value->text, "-0123456789");
    return length > 15 && !value->text[length];
}

static void add_row(records *all, const lathe_json *object) {
    LATHE_JSON_EACH (member, object) {
        int64_t column = lathe_dictionary_add(&all->names, as_cell(all, member->key));
        *LATHE_PUSH(all->entries, all->entry_count) =
            (entry){(int64_t)all->rows, column, all->texts.length};
        bool nested = member->kind == LATHE_JSON_ARRAY || member->kind == LATHE_JSON_OBJECT;
        char *text = nested || is_long_integer(member) ? lathe_json_text(member, false)
                                                       : lathe_json_plain(member, 0);
        lathe_buffer_add(&all->texts, as_cell(all, text));
        lathe_buffer_char(&all->texts, '\0');
        all->nested = all->nested || nested;
        free(text);
    }
    *LATHE_PUSH(all->lines, all->rows) = all->line;
}

/* Moves to the next record and counts the lines on the way; false if there is none. */
static bool find_record(records *all, bool in_array) {
    lathe_json_reader *reader = &all->reader;
    if (in_array && !lathe_json_next(reader, ']'))
        return false;
    reader->at = past_remarks(reader->at);
    for (; all->counted < reader->at; all->counted++)
        all->line += *all->counted == '\n' || (*all->counted == '\r' && all->counted[1] != '\n');
    return in_array || *reader->at;
}

static bool read_records(records *all, lathe_table *table, const lathe_table_options *options,
                         lathe_error *error) {
    lathe_json_reader *reader = &all->reader;
    bool in_array = *reader->at == '[' && lathe_json_enter(reader, '[');
    while (lathe_still_wanted(options->cancel, &reader->error) && find_record(all, in_array)) {
        if (options->preview_rows && (int64_t)all->rows == options->preview_rows)
            return table->partial = true;
        lathe_json *record = lathe_json_read(reader);
        if (lathe_json_is(record, LATHE_JSON_OBJECT))
            add_row(all, record);
        else if (record)
            lathe_refuse(&reader->error, "it is not an object such as {\"name\": value}");
        lathe_json_free(record);
        lathe_check_columns((int64_t)all->names.words.count, &reader->error);
        if (reader->error.code)
            lathe_error_at(&reader->error, "the record that starts on line %" PRId64, all->line);
        if (reader->error.code)
            break;
    }
    if (!reader->error.code && *past_remarks(reader->at))
        lathe_refuse(&reader->error, "more text follows the array of records");
    if (!in_array && all->rows == 1 && all->nested && !table->partial)
        lathe_refuse(&reader->error, "this is one JSON object, not a table; save an object for "
                                     "each row, or save the table as CSV");
    /* A preview's text ends in the middle of a record. */
    bool only_cut = table->partial && all->rows && reader->error.code == LATHE_BAD_INPUT;
    return !reader->error.code || only_cut ||
           lathe_fail(error, reader->error.code, "%s: %s", table->path, reader->error.message);
}

static bool fill_cells(const records *all, lathe_table *table, lathe_error *error) {
    table->rows = (int64_t)all->rows;
    if (!lathe_table_allocate(table, (int64_t)all->names.words.count, error))
        return false;
    size_t count = all->rows * (size_t)table->width;
    char *texts = lathe_arena_alloc(&table->arena, all->texts.length, 1, error);
    const char **cells = lathe_arena_alloc(&table->arena, count, sizeof *cells, error);
    table->lines = lathe_arena_alloc(&table->arena, all->rows, sizeof *table->lines, error);
    if (!texts || !cells || !table->lines || !all->lines)
        return false;
    memcpy(texts, lathe_buffer_text(&all->texts), all->texts.length);
    memcpy(table->lines, all->lines, all->rows * sizeof *table->lines);
    for (size_t i = 0; i < count; i++)
        cells[i] = "";
    for (size_t i = 0; i < all->entry_count; i++)
        cells[all->entries[i].column * table->rows + all->entries[i].row] =
            texts + all->entries[i].offset;
    for (int64_t i = 0; i < table->width; i++)
        table->columns[i].cells = cells + i * table->rows;
    table->header_line = table->lines[0];
    return true;
}

/* A member without a name keeps its column's own, unless another member has that. */
static void name_column(lathe_column *column, const char *name, const lathe_dictionary *taken) {
    if (*name)
        lathe_column_rename(column, name);
    while (!*name && lathe_dictionary_find(taken, column->name) >= 0) {
        char *other = lathe_format("%s_2", column->name);
        lathe_column_rename(column, other);
        free(other);
    }
}

bool lathe_records_read(lathe_table *table, const lathe_contents *text,
                        const lathe_table_options *options, lathe_error *error) {
    records all = {.reader = {text->bytes, past_remarks(text->bytes), text->bytes + text->size,
                              .spells = true},
                   .counted = text->bytes,
                   .line = 1};
    table->decimal = '.';
    bool ok = read_records(&all, table, options, error) && fill_cells(&all, table, error);
    lathe_strings gaps = lathe_split(options->missing, ',');
    for (int64_t i = 0; ok && i < table->width; i++) {
        lathe_column *column = &table->columns[i];
        const char *name = all.names.words.items[i];
        name_column(column, name, &all.names);
        column->is_index = !*name || lathe_is_index_name(column);
        lathe_column_interpret(table, column, table->decimal, &gaps);
    }
    lathe_strings_free(&gaps);
    lathe_buffer_free(&all.reader.key);
    lathe_buffer_free(&all.texts);
    lathe_buffer_free(&all.scratch);
    lathe_dictionary_free(&all.names);
    free(all.entries);
    free(all.lines);
    return ok;
}
