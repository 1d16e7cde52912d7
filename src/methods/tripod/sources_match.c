/* Which row of a table belongs to which picture. */
#include "methods/tripod/sources.h"

#include "io/dictionary.h"

#include <inttypes.h>

/* Without what Windows and `find` put in, and cut to its last `parts` unless that is 0. */
static char *plain_path(const char *path, int parts) {
    char *plain = lathe_copy(path);
    for (char *slash = plain; (slash = strchr(slash, '\\'));)
        *slash = '/';
    const char *first = plain + (lathe_starts_with(plain, "./") ? 2 : 0);
    const char *start = first + strlen(first);
    while (start > first && (start[-1] != '/' || --parts))
        start--;
    lathe_replace(&plain, start);
    return plain;
}

static int most_parts(const lathe_strings *files) {
    int most = 1;
    for (size_t i = 0; i < files->count; i++) {
        int parts = 1;
        for (const char *at = files->items[i]; *at; at++)
            parts += *at == '/' || *at == '\\';
        most = parts > most ? parts : most;
    }
    return most;
}

/* Sets the row of each file that has none yet, by its path or else by its last `parts`. Such an
 * ending counts only if one row and one file have it. */
static void match_names(const lathe_table *table, const lathe_column *column,
                        const lathe_strings *files, int parts, int64_t *rows, lathe_error *error) {
    enum { SEVERAL = -1 };
    lathe_dictionary names = {0};
    int64_t *row_of = lathe_alloc((size_t)table->rows, sizeof *row_of);
    int64_t *uses = lathe_alloc((size_t)table->rows, sizeof *uses);
    for (int64_t i = 0; i < table->rows; i++) {
        char *name = plain_path(lathe_column_text(column, i, &(lathe_label){0}), parts);
        int64_t known = (int64_t)names.words.count, word = lathe_dictionary_add(&names, name);
        row_of[word] = word < known ? SEVERAL : i;
        if (word < known && !parts)
            lathe_table_refuse(table, column, i, error, "'%.200s' has two rows", name);
        free(name);
    }
    for (size_t turn = 0; turn < 2 * files->count; turn++) { /* count the uses, then assign */
        size_t i = turn % files->count;
        char *name = plain_path(files->items[i], parts);
        int64_t word = lathe_dictionary_find(&names, name);
        if (word >= 0 && turn < files->count)
            uses[word]++;
        else if (word >= 0 && rows[i] < 0 && uses[word] == 1)
            rows[i] = row_of[word];
        free(name);
    }
    lathe_dictionary_free(&names);
    free(row_of);
    free(uses);
}

lathe_rows lathe_tripod_match_rows(const lathe_table *table, const lathe_tripod_matching *matching,
                                   lathe_strings *notes, lathe_error *error) {
    lathe_rows rows = lathe_rows_range(0, matching->count);
    const lathe_column *column = lathe_table_column(table, "file", NULL);
    if (!column || !matching->files->count) {
        if (table->rows != matching->count)
            lathe_refuse(error, "%s has %" PRId64 " rows, but there are %" PRId64 " %s",
                         table->path, table->rows, matching->count, matching->what);
        else if (matching->files->count)
            lathe_strings_take(notes, lathe_format("sources: there is no `file` column, so rows "
                                                   "are taken in order, starting with %s",
                                                   matching->files->items[0]));
        return rows;
    }
    for (int64_t i = 0; i < rows.count; i++)
        rows.items[i] = -1;
    match_names(table, column, matching->files, 0, rows.items, error);
    for (int parts = most_parts(matching->files); parts > 0; parts--)
        match_names(table, column, matching->files, parts, rows.items, error);
    for (int64_t i = 0; i < rows.count && !error->code; i++)
        if (rows.items[i] < 0)
            lathe_refuse(error, "none of the rows of %s has the file '%.200s'", table->path,
                         matching->files->items[i]);
    return rows;
}
