/* Rows for a network: their classes and their split. */
#include "nn/network_parts.h"

#include "io/metadata.h"
#include "learn/categories.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

#define NOTE(data, ...) lathe_strings_take(&(data)->notes, lathe_format(__VA_ARGS__))

static void recall_names(const lathe_network *network, const char *key, lathe_strings *names) {
    lathe_json *list = lathe_metadata_get(network->metadata, key);
    LATHE_JSON_EACH (item, list)
        lathe_strings_add(names, lathe_json_to_text(item, ""));
    lathe_json_free(list);
}

bool lathe_network_saved_encoding(const lathe_network *network, lathe_encoding *encoding,
                                  lathe_error *error) {
    lathe_json *json = lathe_metadata_get(network->metadata, "encoding");
    *encoding = (lathe_encoding){0};
    bool ok = !lathe_json_get(network->metadata, "encoding") ||
              lathe_encoding_from_json(encoding, json, error);
    lathe_json_free(json);
    if (!encoding->classes.count)
        recall_names(network, "classes", &encoding->classes);
    return ok || lathe_error_at(error, "weights");
}

/* Takes what the weights and the keys say of columns and classes. */
static bool recall(lathe_network_data *data, const lathe_network *network, const lathe_json *keys,
                   lathe_predicts predicts, lathe_error *error) {
    data->classifies = predicts == LATHE_PREDICTS_AUTO ? network->outputs != 1
                                                       : predicts == LATHE_PREDICTS_CLASSES;
    const char *target = lathe_json_get_text(keys, "target", NULL);
    if (target && !data->classifies && network->outputs > 1)
        data->targets = lathe_split(target, ',');
    else if (target)
        lathe_strings_add(&data->targets, target);
    else
        recall_names(network, "targets", &data->targets);
    bool ok = lathe_network_saved_encoding(network, &data->encoding, error);
    if (!data->targets.count && data->encoding.target)
        lathe_strings_add(&data->targets, data->encoding.target);
    data->classes = data->encoding.classes;
    data->encoding.classes = (lathe_strings){0};
    lathe_replace(&data->encoding.target, NULL);
    data->encoding.target_kind = LATHE_TARGET_NONE;
    return ok;
}

static void remember(lathe_network *network, const lathe_network_data *data,
                     const lathe_network_source *source) {
    if (data->classifies)
        lathe_metadata_put(network->metadata, "classes", lathe_json_strings(&data->classes));
    if (source->data.array.data)
        return;
    lathe_metadata_put(network->metadata, "encoding", lathe_encoding_to_json(&data->encoding));
    lathe_metadata_put(network->metadata, "targets", lathe_json_strings(&data->targets));
}

static bool counts_outputs(const lathe_strings *labels, size_t outputs) {
    for (size_t i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];
        if (label[strspn(label, "0123456789")] || lathe_strtod(label, NULL) >= (double)outputs)
            return false;
    }
    return true;
}

bool lathe_network_name_classes(const lathe_network *network, const lathe_strings *labels,
                                lathe_strings *classes, lathe_error *error) {
    size_t count = network->outputs > 1 ? (size_t)network->outputs : 2;
    bool numbered = counts_outputs(labels, count);
    if (!numbered && labels->count != count)
        return lathe_refuse(error,
                            "arch: it ends in %" PRId64
                            " output%s, but the target has %zu classes, "
                            "from '%.40s' to '%.40s'",
                            network->outputs, network->outputs == 1 ? "" : "s", labels->count,
                            labels->items[0], labels->items[labels->count - 1]);
    for (size_t i = 0; i < count; i++)
        lathe_strings_take(classes,
                           numbered ? lathe_format("%zu", i) : lathe_copy(labels->items[i]));
    return true;
}

static bool find_classes(lathe_network_data *data, const lathe_network *network,
                         const lathe_network_source *source, lathe_error *error) {
    if (!data->classifies)
        return !source->target_count || source->target_count == (size_t)network->outputs ||
               lathe_refuse(error,
                            "target: arch has %" PRId64
                            " output%s, and the targets need one each; there are %zu",
                            network->outputs, network->outputs == 1 ? "" : "s",
                            source->target_count);
    if (data->classes.count)
        return data->classes.count == (size_t)(network->outputs > 1 ? network->outputs : 2) ||
               lathe_refuse(error, "weights: its classes do not fit the outputs of arch");
    lathe_strings labels = {0};
    if (source->target_count && source->targets[0]->problem)
        return lathe_refuse(error, "target: %s", source->targets[0]->problem);
    if (source->target_count)
        labels = lathe_categories(source->targets[0], source->data.usable, SIZE_MAX);
    bool ok = lathe_network_name_classes(network, &labels, &data->classes, error);
    if (ok && network->loaded && !counts_outputs(&labels, data->classes.count))
        NOTE(data, "the network's outputs are taken to be the classes in sorted order, from '%s'",
             labels.items[0]);
    lathe_strings_free(&labels);
    return ok;
}

/* Those of `rows` that have every target. */
static lathe_rows labelled(const lathe_network_source *source, lathe_rows rows) {
    lathe_rows kept = {lathe_alloc((size_t)rows.count, sizeof(int64_t)), 0};
    for (int64_t i = 0; i < rows.count; i++) {
        bool whole = true;
        for (size_t t = 0; t < source->target_count; t++)
            whole &= !isnan(source->targets[t]->numbers[rows.items[i]]);
        if (whole)
            kept.items[kept.count++] = rows.items[i];
    }
    return kept;
}

static lathe_rows usable_rows(const lathe_network_source *source, lathe_rows rows,
                              lathe_network_data *data) {
    lathe_rows kept = labelled(source, rows);
    if (kept.count < rows.count)
        NOTE(data, "%s: left out %" PRId64 " row%s with no target", source->key,
             rows.count - kept.count, rows.count - kept.count == 1 ? "" : "s");
    return kept;
}

static lathe_tensor *read_labels(lathe_context *context, const lathe_network_source *source,
                                 const lathe_strings *classes, lathe_rows rows) {
    const lathe_column *column = source->targets[0];
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_I64, 1, &rows.count);
    int64_t *codes = y->data;
    if (lathe_ok(context))
        lathe_category_codes(column, rows, classes, codes);
    lathe_label scratch;
    for (int64_t i = 0; i < y->count && !context->error.code; i++)
        if (codes[i] < 0)
            lathe_refuse(&context->error,
                         "%s: row %" PRId64 " has the class '%.60s', which is none of the "
                         "network's %zu",
                         source->key, rows.items[i],
                         lathe_column_label(column, rows.items[i], &scratch), classes->count);
    return y;
}

static lathe_tensor *read_numbers(lathe_context *context, const lathe_network_source *source,
                                  const lathe_network *network, lathe_rows rows) {
    const lathe_scaling *s = &network->scaling;
    int64_t count = network->outputs;
    if (source->target_count != (size_t)count)
        return lathe_misuse(context, source->key, "it needs %" PRId64 " columns of targets", count);
    lathe_tensor *y = lathe_tensor_empty(context, network->dtype, LATHE_SHAPE(rows.count, count));
    for (int64_t t = 0; t < count; t++) {
        const double *values =
            lathe_table_numbers(source->data.table, source->targets[t], true, &context->error);
        for (int64_t i = 0; values && i < rows.count; i++) {
            double value = values[rows.items[i]];
            lathe_tensor_set(y, i * count + t,
                             s->y_mean ? (value - s->y_mean[t]) / s->y_std[t] : value);
        }
    }
    return y;
}

static bool fill_rows(lathe_context *context, lathe_network_rows *out,
                      const lathe_network_source *source, const lathe_network *network,
                      lathe_network_data *data, lathe_rows rows) {
    *out = (lathe_network_rows){
        .count = rows.count,
        .rows =
            rows.count ? lathe_duplicate(rows.items, (size_t)rows.count, sizeof(int64_t)) : NULL};
    lathe_examples raw = {0};
    lathe_arena_mark scope = lathe_scope_open(context);
    if (rows.count && lathe_ok(context) &&
        lathe_network_source_inputs(&raw, source, network, data, rows, &context->error) &&
        lathe_network_scale_inputs(&raw, source, &network->scaling, data, &context->error)) {
        out->x = lathe_tensor_own(
            context, lathe_op_cast(context, lathe_tensor_view(context, raw.x), network->dtype));
        if (source->target_count)
            out->y = lathe_tensor_own(
                context, data->classifies ? read_labels(context, source, &data->classes, rows)
                                          : read_numbers(context, source, network, rows));
    }
    lathe_scope_close(context, scope);
    lathe_examples_free(&raw);
    return lathe_ok(context);
}

/* Reads the network and `data`, and fits them to each other. */
static bool begin(lathe_context *context, lathe_network *network, lathe_network_data *data,
                  lathe_network_source *source, const lathe_json *keys,
                  const lathe_network_options *options, lathe_targets_need need) {
    const lathe_dataset *file = &source->data;
    if (!lathe_network_read(context, network, keys, options->dtype))
        return false;
    LATHE_JSON_EACH (item, options->columns)
        if (lathe_listed("encoding,targets,classes", item->key) &&
            !lathe_json_get(network->metadata, item->key))
            lathe_json_set(network->metadata, item->key, lathe_json_copy(item));
    if (!recall(data, network, keys, options->predicts, &context->error) ||
        !lathe_network_source_read(context, source, network, data, keys,
                                   lathe_json_get_text(keys, "data", ""), need))
        return false;
    data->source_rows = file->table->rows;
    if (!network->scaling.x_scale)
        network->scaling.x_scale = lathe_network_usual_scale(file);
    int64_t width = lathe_encoding_width(&data->encoding);
    if (options->predicts == LATHE_PREDICTS_AUTO && network->outputs > 1 && network->inputs &&
        !file->array.data && width == network->inputs + network->outputs - 1)
        return lathe_refuse(&context->error,
                            "data: it has %" PRId64 " inputs, and arch takes %" PRId64
                            "; if its last %" PRId64 " columns are all targets, give "
                            "likelihood=gaussian, and otherwise `drop` some",
                            width, network->inputs, network->outputs);
    lathe_extent row = lathe_network_row_extent(file, width);
    return lathe_network_build(context, network, row, options->rng) &&
           find_classes(data, network, source, &context->error);
}

double lathe_network_usual_scale(const lathe_dataset *data) {
    return data->array.data && data->array.dtype == LATHE_U8 ? 1.0 / 255 : 1;
}

static bool read_test(lathe_context *context, const lathe_network *network,
                      lathe_network_data *data, const lathe_json *keys, const char *path) {
    lathe_network_source source = {.key = "test"};
    if (lathe_network_source_read(context, &source, network, data, keys, path,
                                  LATHE_TARGETS_NEEDED)) {
        const lathe_dataset *file = &source.data;
        lathe_rows rows =
            usable_rows(&source, file->own_test_set ? file->split.test : file->usable, data);
        fill_rows(context, &data->test, &source, network, data, rows);
        free(rows.items);
    }
    lathe_network_source_free(&source);
    return lathe_ok(context);
}

/* A number for each row of the file, or NULL without the key. */
static int64_t *read_groups(const lathe_table *table, const lathe_json *keys, lathe_error *error) {
    const char *name = lathe_json_get_text(keys, "group_column", NULL);
    const lathe_column *column = name ? lathe_table_column(table, name, error) : NULL;
    if (name && !column)
        lathe_error_at(error, "group_column");
    if (!column)
        return NULL;
    lathe_rows all = lathe_rows_range(0, table->rows);
    int64_t *groups = lathe_alloc((size_t)all.count, sizeof *groups);
    lathe_strings values = lathe_groups(table, column, all, groups);
    for (int64_t i = 0, alone = (int64_t)values.count; i < all.count; i++)
        groups[i] = groups[i] < 0 ? alone++ : groups[i];
    lathe_strings_free(&values);
    free(all.items);
    return groups;
}

static bool divide(lathe_context *context, lathe_network *network, lathe_network_data *data,
                   const lathe_network_source *source, const lathe_json *keys,
                   const lathe_network_options *options) {
    lathe_error *error = &context->error;
    const lathe_dataset *file = &source->data;
    const char *test = lathe_json_get_text(keys, "test", NULL);
    lathe_rows rows =
        usable_rows(source, file->own_test_set ? file->split.train : file->usable, data);
    double fraction = test || options->keep_all || file->own_test_set
                          ? 0
                          : lathe_json_get_number(keys, "test_fraction", 0.2);
    lathe_split_rows split = {0};
    data->groups = read_groups(file->table, keys, error);
    bool ok =
        !error->code &&
        (rows.count || lathe_refuse(error, "data: no row of %s has a target", file->name)) &&
        lathe_split_holdout(&split, rows, data->groups, fraction, options->split_seed, error) &&
        lathe_network_standardise(network, source, data,
                                  lathe_json_get_text(keys, "standardize", NULL), rows, error) &&
        fill_rows(context, &data->train, source, network, data, split.train);
    for (int64_t i = 0; data->groups && i < split.train.count; i++)
        data->groups[i] = data->groups[split.train.items[i]];
    if (file->own_test_set) {
        free(split.test.items);
        split.test = labelled(source, file->split.test);
    }
    ok = ok && (test ? read_test(context, network, data, keys, test)
                     : fill_rows(context, &data->test, source, network, data, split.test));
    lathe_split_free(&split);
    free(rows.items);
    return ok;
}

bool lathe_network_open(lathe_context *context, lathe_network *network, lathe_network_data *data,
                        const lathe_json *keys, const lathe_network_options *options) {
    lathe_network_source source = {.key = "data"};
    bool ok = begin(context, network, data, &source, keys, options, LATHE_TARGETS_NEEDED) &&
              divide(context, network, data, &source, keys, options);
    if (ok)
        remember(network, data, &source);
    lathe_network_source_free(&source);
    return ok;
}

bool lathe_network_open_to_predict(lathe_context *context, lathe_network *network,
                                   lathe_network_data *data, const lathe_json *keys,
                                   const lathe_network_options *options,
                                   const lathe_scaling *scaling, int64_t inputs, int64_t outputs) {
    lathe_network_source source = {.key = "data"};
    lathe_network_options loading = *options;
    loading.rng = NULL;
    bool ok = begin(context, network, data, &source, keys, &loading, LATHE_TARGETS_OPTIONAL);
    if (ok && scaling && (scaling->x_mean || scaling->y_mean)) {
        ok = ((!scaling->x_mean || inputs == network->inputs) &&
              (!scaling->y_mean || outputs == network->outputs)) ||
             lathe_refuse(&context->error, "arch: the saved means and deviations are those of a "
                                           "network with other inputs or outputs");
        lathe_network_set_statistics(network, ok ? scaling : &(lathe_scaling){0});
    }
    lathe_rows all = lathe_rows_range(0, ok ? data->source_rows : 0),
               whole = labelled(&source, all);
    if (whole.count < all.count) {
        NOTE(data, "%" PRId64 " of %" PRId64 " rows have no target, so none is scored",
             all.count - whole.count, all.count);
        source.target_count = 0;
    }
    ok = ok && fill_rows(context, &data->test, &source, network, data, all);
    free(all.items);
    free(whole.items);
    lathe_network_source_free(&source);
    return ok;
}

bool lathe_network_read_inputs(lathe_context *context, const lathe_network *network,
                               lathe_network_data *data, const char *key, const char *path,
                               lathe_network_rows *rows) {
    lathe_network_source source = {.key = key};
    *rows = (lathe_network_rows){0};
    bool ok = lathe_network_source_read(context, &source, network, data, NULL, path,
                                        LATHE_TARGETS_IGNORED) &&
              fill_rows(context, rows, &source, network, data, source.data.usable);
    lathe_network_source_free(&source);
    return ok;
}

void lathe_network_rows_free(lathe_network_rows *rows) {
    lathe_tensor_free(rows->x);
    lathe_tensor_free(rows->y);
    free(rows->rows);
    *rows = (lathe_network_rows){0};
}

void lathe_network_data_free(lathe_network_data *data) {
    lathe_network_rows_free(&data->train);
    lathe_network_rows_free(&data->test);
    free(data->groups);
    lathe_strings_free(&data->classes);
    lathe_strings_free(&data->targets);
    lathe_strings_free(&data->files);
    lathe_strings_free(&data->notes);
    lathe_encoding_free(&data->encoding);
    *data = (lathe_network_data){0};
}
