/* JSON records as a table. They are rewritten as CSV, so that one reader decides what cells mean.
 */
#include "methods/scale/runs.h"

#include "io/dictionary.h"
#include "io/json.h"

typedef struct {
    lathe_json *objects;
    int64_t *lines;
    size_t count;
} records;

static bool add_record(records *all, lathe_json *record, int64_t line, lathe_error *error) {
    lathe_json_push(all->objects, record);
    *LATHE_PUSH(all->lines, all->count) = line;
    return lathe_json_is(record, LATHE_JSON_OBJECT) ||
           lathe_refuse(error, "record %zu is not an object such as {\"params\": 1e9, ...}",
                        all->count);
}

static const char *past_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* A comment, or the fence around pasted Markdown. */
static bool is_remark(const char *line) {
    return *line == '#' || lathe_starts_with(line, "//") || lathe_starts_with(line, "```");
}

static bool read_array(records *all, const lathe_contents *text, lathe_error *error) {
    lathe_json *array = lathe_json_parse(text->bytes, text->size, error);
    bool ok = array;
    LATHE_JSON_EACH (record, array)
        ok = ok && add_record(all, lathe_json_copy(record), (int64_t)all->count + 1, error);
    lathe_json_free(array);
    return ok;
}

static bool read_lines(records *all, const char *at, lathe_error *error) {
    for (int64_t line = 1; *at; line++) {
        size_t length = strcspn(at, "\r\n");
        if (strspn(at, " \t") < length && !is_remark(past_spaces(at))) {
            lathe_error cause = {0};
            lathe_json *record = lathe_json_parse(at, length, &cause);
            const char *column = strstr(cause.message, "column");
            if (!record) /* the parser saw one line, so only its column is right */
                return lathe_refuse(error, "line %lld, %s", (long long)line,
                                    column ? column : cause.message);
            if (!add_record(all, record, line, error))
                return false;
        }
        at += length + lathe_starts_with(at + length, "\r\n") + (at[length] != '\0');
    }
    return true;
}

/* Always quoted, and on one line. */
static void add_cell(lathe_buffer *csv, size_t column, const char *text) {
    lathe_buffer_add(csv, column ? ",\"" : "\"");
    for (; *text; text++)
        lathe_buffer_char(csv, strchr("\"\r\n", *text) ? ' ' : *text);
    lathe_buffer_char(csv, '"');
}

static lathe_table *as_table(const records *all, const char *path,
                             const lathe_table_options *options, lathe_error *error) {
    lathe_dictionary keys = {0};
    lathe_buffer csv = {0};
    LATHE_JSON_EACH (record, all->objects)
        LATHE_JSON_EACH (member, record)
            lathe_dictionary_add(&keys, member->key);
    for (size_t i = 0; i < keys.words.count; i++)
        add_cell(&csv, i, keys.words.items[i]);
    LATHE_JSON_EACH (record, all->objects) {
        lathe_buffer_char(&csv, '\n');
        for (size_t i = 0; i < keys.words.count; i++) {
            const lathe_json *value = lathe_json_get(record, keys.words.items[i]);
            char *text = value ? lathe_json_plain(value, 0) : NULL;
            add_cell(&csv, i, text ? text : "");
            free(text);
        }
    }
    lathe_contents text = {lathe_buffer_text(&csv), csv.length, .encoding = "UTF-8"};
    lathe_table *table = lathe_table_parse(&text, path, options, error);
    for (int64_t row = 0; table && row < table->rows; row++)
        if (all->lines && table->lines[row] >= 2) /* line 1 is the header */
            table->lines[row] = all->lines[table->lines[row] - 2];
    lathe_buffer_free(&csv);
    lathe_dictionary_free(&keys);
    return table;
}

lathe_table *lathe_scale_table_read(const char *path, lathe_error *error) {
    const lathe_table_options options = {.keep_text = true};
    lathe_contents text = {0};
    lathe_table *table = NULL;
    records all = {.objects = lathe_json_array()};
    char *shown = lathe_path_short(path);
    if (lathe_read_text(&text, path, NULL, error)) {
        const char *first = past_spaces(text.bytes);
        while (is_remark(first))
            first = past_spaces(first + strcspn(first, "\r\n"));
        bool array = *first == '[' && *past_spaces(first + 1) == '{';
        if (!array && *first != '{')
            table = lathe_table_parse(&text, shown, &options, error);
        else if (array ? read_array(&all, &text, error) : read_lines(&all, text.bytes, error))
            table = as_table(&all, shown, &options, error);
        else
            lathe_error_at(error, "%s", shown);
    }
    free(shown);
    free(all.lines);
    lathe_json_free(all.objects);
    lathe_contents_free(&text);
    return table;
}
