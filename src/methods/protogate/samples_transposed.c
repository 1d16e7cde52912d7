/* An expression matrix as it is usually published: the first column names the features, and each
 * other column is a sample. Labels and groups come from a second table, matched by the ids. */
#include "methods/protogate/samples.h"

#include "base/files.h"
#include "io/dictionary.h"
#include "learn/categories.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    lathe_protogate_samples *samples;
    const lathe_protogate_source *source;
    lathe_table *matrix, *sheet; /* `sheet` is the table of labels, or NULL */
    const lathe_column *names;   /* of the matrix: `id` if it has one, else its first column */
    const lathe_column *target;  /* of the sheet */
    lathe_dictionary sheet_ids;  /* in the order of its rows */
    lathe_dictionary sheet_keys; /* the same as lathe_name_key gives them; empty if two collide */
    int64_t *feature_rows;       /* [features] in the matrix */
    int64_t *columns;            /* [samples] in the matrix */
    int64_t *sheet_rows;         /* [samples] */
} reader;

static lathe_table *read_table(reader *r, const char *path, lathe_error *error) {
    lathe_table_options options = {.keep_text = true, .cancel = r->source->cancel};
    lathe_table *table = lathe_table_read(path, &options, error);
    for (size_t i = 0; table && i < table->notes.count; i++)
        lathe_strings_take(&r->samples->notes,
                           lathe_format("%s: %s", lathe_path_name(path), table->notes.items[i]));
    return table;
}

static const lathe_column *sheet_column(const reader *r, const char *key, const char *given,
                                        const char *usual, int64_t place, lathe_error *error) {
    const lathe_column *column = lathe_table_column(r->sheet, given ? given : usual, NULL);
    if (column || (!given && place < r->sheet->width))
        return column ? column : &r->sheet->columns[place];
    lathe_table_column(r->sheet, given ? given : usual, error);
    lathe_error_at(error, "%s", key);
    return NULL;
}

/* A sheet of words alone looks as if its first line were a header, even where that is a sample. */
static bool read_sheet(reader *r, lathe_error *error) {
    const lathe_protogate_source *source = r->source;
    if (!(r->sheet = read_table(r, source->labels, error)))
        return lathe_error_at(error, "labels");
    const lathe_column *ids = sheet_column(r, "id_column", source->id_column, "id", 0, error);
    r->target = sheet_column(r, "target", source->target, "label", 1, error);
    if (!ids || !r->target)
        return false;
    const lathe_column *namesake = lathe_table_column(r->matrix, ids->name, NULL);
    if (namesake && namesake != r->names && r->sheet->header_line)
        return lathe_refuse(error,
                            "labels: %s starts with the sample '%.100s'; put the header "
                            "id,label above it",
                            source->labels, ids->name);
    for (int64_t row = 0; row < r->sheet->rows; row++)
        if (lathe_dictionary_add(&r->sheet_ids, ids->cells[row]) < row)
            return lathe_table_refuse(r->sheet, ids, row, error, "the id '%.100s' comes twice",
                                      ids->cells[row]);
    for (int64_t row = 0; row < r->sheet->rows; row++) {
        char *key = lathe_name_key(ids->cells[row]);
        lathe_dictionary_add(&r->sheet_keys, key);
        free(key);
    }
    if (r->sheet_keys.words.count < r->sheet_ids.words.count) {
        lathe_dictionary_free(&r->sheet_keys);
        r->sheet_keys = (lathe_dictionary){0};
    }
    return true;
}

/* A sample's row in the sheet, or -1. A near spelling counts if no column has the exact one. */
static int64_t find_in_sheet(const reader *r, const lathe_column *sample) {
    int64_t row = lathe_dictionary_find(&r->sheet_ids, sample->name);
    int64_t near = row < 0 ? lathe_dictionary_find(&r->sheet_keys, sample->key) : -1;
    char *const *ids = r->sheet_ids.words.items;
    return near >= 0 && ids && lathe_table_column(r->matrix, ids[near], NULL) == sample ? near
                                                                                        : row;
}

static bool is_dropped(const reader *r, const char *name) {
    return lathe_strings_find(&r->source->drop, name) >= 0;
}

static bool choose_features(reader *r, lathe_error *error) {
    const lathe_column *names = r->names;
    const lathe_protogate_samples *like = r->source->like;
    lathe_dictionary seen = {0}, needed = lathe_dictionary_of(like ? &like->features : &seen.words);
    r->feature_rows = lathe_alloc((size_t)r->matrix->rows, sizeof(int64_t));
    for (int64_t row = 0; row < r->matrix->rows && !error->code; row++) {
        const char *name = names->cells[row];
        int64_t count = (int64_t)seen.words.count;
        if (like ? lathe_dictionary_find(&needed, name) < 0 : is_dropped(r, name))
            continue;
        int64_t place = lathe_dictionary_add(&seen, name);
        if (!*name)
            lathe_table_refuse(r->matrix, names, row, error, "the feature has no name");
        else if (place < count)
            lathe_table_refuse(r->matrix, names, row, error,
                               "the feature '%.100s' is on line %" PRId64 " too; rename one", name,
                               r->matrix->lines[r->feature_rows[place]]);
        r->feature_rows[count] = row;
        lathe_strings_add(&r->samples->features, name);
    }
    lathe_dictionary_free(&seen);
    lathe_dictionary_free(&needed);
    return !error->code && (like || r->samples->features.count ||
                            lathe_refuse(error, "drop: no feature is left to learn from"));
}

/* To train, a sample needs a label. For a model it needs none, and gets the sheet row -1; but a
 * column of text is a remark on the features. */
static bool choose_samples(reader *r, lathe_error *error) {
    lathe_protogate_samples *samples = r->samples;
    lathe_strings unlabelled = {0};
    r->columns = lathe_alloc((size_t)r->matrix->width, sizeof(int64_t));
    r->sheet_rows = lathe_alloc((size_t)r->matrix->width, sizeof(int64_t));
    for (int64_t c = 0; c < r->matrix->width; c++) {
        const lathe_column *column = &r->matrix->columns[c];
        const char *id = column->name;
        int64_t row = find_in_sheet(r, column);
        if (column == r->names || is_dropped(r, id))
            continue;
        bool is_remark = row < 0 && column->kind == LATHE_COLUMN_TEXT && !column->problem;
        bool has_label = r->target && row >= 0 && !isnan(r->target->numbers[row]);
        if (r->source->like ? is_remark : !has_label) {
            lathe_strings_add(&unlabelled, id);
            continue;
        }
        r->columns[samples->ids.count] = c;
        r->sheet_rows[samples->ids.count] = row;
        lathe_strings_add(&samples->ids, id);
    }
    if (!samples->ids.count)
        lathe_refuse(error,
                     "%s: no column is a sample%s; with transpose=true the first column "
                     "names the features, and the header the samples",
                     r->source->data, r->sheet ? " that `labels` lists" : "");
    if (unlabelled.count)
        lathe_strings_take(&samples->notes,
                           lathe_format("%s: left out %zu column%s with no label, such as '%.100s'",
                                        lathe_path_name(r->source->data), unlabelled.count,
                                        unlabelled.count == 1 ? "" : "s", unlabelled.items[0]));
    lathe_strings_free(&unlabelled);
    return !error->code &&
           lathe_protogate_check_header(r->matrix, &samples->ids, &r->source->drop, error);
}

static bool check_dropped(const reader *r, lathe_error *error) {
    for (size_t i = 0; !r->source->like && i < r->source->drop.count; i++) {
        const char *name = r->source->drop.items[i];
        bool found = false;
        for (int64_t c = 0; c < r->matrix->width; c++)
            found = found || lathe_same(r->matrix->columns[c].name, name);
        for (int64_t row = 0; row < r->matrix->rows; row++)
            found = found || lathe_same(r->names->cells[row], name);
        if (!found)
            return lathe_refuse(error, "drop: %s has no feature or sample '%.100s'",
                                r->source->data, name);
    }
    return true;
}

static bool copy_values(reader *r, lathe_error *error) {
    lathe_protogate_samples *samples = r->samples;
    for (int64_t i = 0; i < samples->count; i++) {
        const lathe_column *column = &r->matrix->columns[r->columns[i]];
        if (!lathe_table_numbers(r->matrix, column, true, error))
            return false;
        if (column->note)
            lathe_strings_add(&samples->notes, column->note);
        for (int64_t f = 0; f < samples->width; f++) {
            if (!lathe_protogate_check_cell(r->matrix, column, r->feature_rows[f], error))
                return false;
            samples->values[i * samples->width + f] = column->numbers[r->feature_rows[f]];
        }
    }
    return true;
}

static bool read_groups(reader *r, lathe_error *error) {
    const lathe_column *column =
        sheet_column(r, "group_column", r->source->group_column, NULL, 0, error);
    lathe_dictionary names = {0};
    r->samples->groups = lathe_alloc((size_t)r->samples->count, sizeof(int64_t));
    for (int64_t i = 0; column && i < r->samples->count; i++) {
        const char *group = column->cells[r->sheet_rows[i]];
        if (!*group || (!column->problem && isnan(column->numbers[r->sheet_rows[i]])))
            lathe_table_refuse(r->sheet, column, r->sheet_rows[i], error, "the group is missing");
        r->samples->groups[i] = lathe_dictionary_add(&names, group);
    }
    lathe_dictionary_free(&names);
    return !error->code;
}

static bool copy_labels(reader *r, lathe_error *error) {
    lathe_protogate_samples *samples = r->samples;
    int64_t *rows = lathe_duplicate(r->sheet_rows, (size_t)samples->count, sizeof(int64_t));
    int64_t listed = -1; /* stands in for the samples that the sheet lacks */
    for (int64_t i = 0; i < samples->count; i++)
        listed = rows[i] < 0 ? listed : rows[i];
    for (int64_t i = 0; i < samples->count; i++)
        rows[i] = rows[i] < 0 ? listed : rows[i];
    bool ok = listed < 0 || lathe_protogate_read_labels(samples, r->target, rows, error);
    for (int64_t i = 0; i < samples->count; i++)
        samples->labels[i] = r->sheet_rows[i] < 0 ? -1 : samples->labels[i];
    free(rows);
    if (ok && samples->classes.count < 2)
        return lathe_refuse(error, "labels: the samples have only one class, '%.100s'",
                            samples->classes.items[0]);
    lathe_note_lookalikes(&samples->classes, r->target->name, &samples->notes);
    return ok && (!r->source->group_column || read_groups(r, error));
}

bool lathe_protogate_read_transposed(lathe_protogate_samples *samples,
                                     const lathe_protogate_source *source, lathe_error *error) {
    if (!source->labels && !source->like)
        return lathe_refuse(error, "labels: transpose=true needs a table of id,label");
    reader r = {.samples = samples, .source = source};
    r.matrix = read_table(&r, source->data, error);
    r.names = r.matrix ? lathe_table_column(r.matrix, "id", NULL) : NULL;
    r.names = r.names || !r.matrix ? r.names : r.matrix->columns;
    bool ok = r.matrix && (!source->labels || read_sheet(&r, error)) && check_dropped(&r, error) &&
              choose_samples(&r, error) && choose_features(&r, error) &&
              lathe_protogate_samples_allocate(samples, error) && copy_values(&r, error) &&
              (!r.sheet || copy_labels(&r, error));
    lathe_table_free(r.matrix);
    lathe_table_free(r.sheet);
    lathe_dictionary_free(&r.sheet_ids);
    lathe_dictionary_free(&r.sheet_keys);
    free(r.feature_rows);
    free(r.columns);
    free(r.sheet_rows);
    return ok;
}
