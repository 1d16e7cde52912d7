#include "methods/dp/classifier.h"

#include "io/metadata.h"
#include "methods/dp/network.h"

#include <math.h>

void lathe_dp_classifier_save(lathe_run *run, const lathe_dp_model *model,
                              const lathe_encoding *encoding, const lathe_dp_promise *promise) {
    lathe_json *json = lathe_encoding_to_json(encoding), *metadata = lathe_json_object();
    lathe_json_set_text(metadata, "format", "1");
    lathe_json_set_text(metadata, "task", "dp.train");
    lathe_json_set_text(metadata, "activation", model->net ? NULL : "tanh");
    lathe_json_set_text(metadata, "epsilon", lathe_format_exact(promise->epsilon).text);
    lathe_json_set_text(metadata, "delta", lathe_format_exact(promise->delta).text);
    lathe_json_set_text(metadata, "secure", promise->secure ? "true" : "false");
    lathe_json_set_text(metadata, "generated", promise->generated ? "true" : NULL);
    lathe_json_set_text(metadata, "classes_from_rows", promise->classes_from_rows ? "true" : NULL);
    lathe_json_set_text(metadata, "rare_class", promise->rare_class ? "true" : NULL);
    lathe_metadata_put(metadata, "encoding", lathe_json_copy(json));
    lathe_json_set_text(metadata, "statement", promise->statement);
    lathe_state state = model->net ? (lathe_state){0} : lathe_dp_model_state(model);
    const char *path = lathe_artifact(run, "model", "model.safetensors");
    if (model->net ? lathe_dp_network_save(model, path, metadata, lathe_run_error(run))
                   : lathe_safetensors_save(path, &state, metadata, lathe_run_error(run)))
        lathe_json_save(json, lathe_artifact(run, "encoding", "encoding.json"), LATHE_WRITE_DURABLE,
                        lathe_run_error(run));
    lathe_state_free(&state);
    lathe_json_free(metadata);
    lathe_json_free(json);
}

char *lathe_dp_release_obstacle(const lathe_encoding *encoding, const lathe_dp_promise *promise) {
    const char *taken = lathe_encoding_from_data(encoding)     ? "the scaling of numbers"
                        : lathe_encoding_quotes_rows(encoding) ? "the categories"
                        : promise->rare_class ? "the classes, one of which very few records have"
                                              : NULL;
    lathe_buffer text = {0};
    if (!promise->secure)
        lathe_buffer_add(&text, "its run was seeded, and the seed gives away the noise; train "
                                "again with secure=true");
    else if (!promise->statement)
        lathe_buffer_add(&text, "it has no privacy statement; train it again");
    if (taken)
        lathe_buffer_format(&text,
                            "%sits encoding was taken from the data (%s), which epsilon does not "
                            "cover; train again with schema=FILE, a table with the header "
                            "column,values and rows such as age,18..100 and outcome,yes|no",
                            text.length ? ". Also, " : "", taken);
    return text.data;
}

static bool read_metadata(lathe_dp_classifier *classifier, const lathe_json *metadata,
                          lathe_error *error) {
    const char *text = lathe_json_get_text(metadata, "encoding", NULL);
    if (!text || !lathe_same(lathe_json_get_text(metadata, "task", NULL), "dp.train"))
        return lathe_refuse(error, "this is no model from dp.train");
    if (!lathe_same(lathe_json_get_text(metadata, "format", NULL), "1"))
        return lathe_refuse(error, "this model is from a newer Lathe");
    classifier->promise = (lathe_dp_promise){
        .epsilon = lathe_strtod(lathe_json_get_text(metadata, "epsilon", "inf"), NULL),
        .delta = lathe_strtod(lathe_json_get_text(metadata, "delta", "1"), NULL),
        .secure = lathe_same(lathe_json_get_text(metadata, "secure", NULL), "true"),
        .generated = lathe_json_get(metadata, "generated"),
        .classes_from_rows = lathe_json_get(metadata, "classes_from_rows"),
        .rare_class = lathe_json_get(metadata, "rare_class"),
        .statement = lathe_copy(lathe_json_get_text(metadata, "statement", NULL))};
    lathe_json *json = lathe_json_parse(text, strlen(text), error);
    bool ok = json && lathe_encoding_from_json(&classifier->encoding, json, error);
    lathe_json_free(json);
    return ok;
}

static const lathe_array *layer_weights(const lathe_state *stored, int64_t layer) {
    char *name = lathe_format("layers.%d.weight", (int)layer);
    const lathe_array *weights = lathe_state_find(stored, name);
    free(name);
    return weights;
}

static bool read_weights(lathe_dp_classifier *classifier, const lathe_state *stored,
                         lathe_error *error) {
    int64_t *widths = lathe_alloc(stored->count + 1, sizeof *widths), depth = 0;
    widths[0] = lathe_encoding_width(&classifier->encoding);
    bool fits = widths[0] > 0;
    for (const lathe_array *layer; fits && (layer = layer_weights(stored, depth));) {
        fits = layer->rank == 2 && layer->shape[0] > 0 && layer->shape[1] == widths[depth];
        widths[++depth] = layer->shape[0];
    }
    fits = fits && depth && widths[depth] == (int64_t)classifier->encoding.classes.count &&
           lathe_dp_model_make(&classifier->model, widths, depth, error);
    free(widths);
    lathe_state state = fits ? lathe_dp_model_state(&classifier->model) : (lathe_state){0};
    for (size_t i = 0; fits && i < state.count; i++) {
        const lathe_array *from = lathe_state_find(stored, state.items[i].name);
        size_t bytes = lathe_array_bytes(&state.items[i].array);
        fits = from && from->dtype == LATHE_F32 && lathe_array_bytes(from) == bytes;
        if (fits)
            memcpy(state.items[i].array.data, from->data, bytes);
    }
    lathe_state_free(&state);
    return fits || lathe_refuse(error, "its layers do not fit each other or its encoding");
}

static bool read_network(lathe_dp_classifier *classifier, const char *path,
                         lathe_context *context) {
    lathe_dp_model *model = &classifier->model;
    lathe_json *keys = lathe_json_object();
    lathe_json_set_text(keys, "weights", path);
    lathe_extent row = {.channels = lathe_encoding_width(&classifier->encoding)};
    bool ok = lathe_dp_network_read(model, context, keys) && lathe_dp_network_build(model, row);
    lathe_json_free(keys);
    return ok && ((model->net->network.scaling.x_scale > 0 &&
                   model->classes == (int64_t)classifier->encoding.classes.count) ||
                  lathe_refuse(&context->error, "its network does not fit its encoding"));
}

static char *find_file(const char *path) {
    if (!lathe_is_folder(path))
        return lathe_copy(path);
    char *of_run = lathe_path_join(path, "artifacts/model.safetensors");
    if (lathe_path_exists(of_run))
        return of_run;
    free(of_run);
    return lathe_path_join(path, "model.safetensors");
}

bool lathe_dp_classifier_load(lathe_dp_classifier *classifier, const char *path,
                              lathe_context *context) {
    lathe_error *error = &context->error;
    char *found = find_file(path);
    lathe_safetensors file;
    bool ok =
        (lathe_path_exists(found) ||
         lathe_refuse(error, "%s holds no model; name a finished dp.train, or a release", path)) &&
        lathe_safetensors_open(&file, found, error);
    if (ok) {
        ok = (read_metadata(classifier, file.metadata, error) &&
              (lathe_json_get(file.metadata, "arch")
                   ? read_network(classifier, found, context)
                   : read_weights(classifier, &file.state, error))) ||
             lathe_error_at(error, "%s", found);
        lathe_safetensors_close(&file);
    }
    free(found);
    return ok || lathe_error_at(error, "model");
}

void lathe_dp_classifier_free(lathe_dp_classifier *classifier) {
    lathe_dp_model_free(&classifier->model);
    lathe_encoding_free(&classifier->encoding);
    free(classifier->promise.statement);
}
