/* A model's folder; docs/methods/protogate.md has the format. */
#include "methods/protogate/model.h"

#include "io/dictionary.h"
#include "io/safetensors.h"

#include <inttypes.h>
#include <math.h>

enum { FORMAT = 1 };
static const char WEIGHTS[] = "weights.safetensors", DESCRIPTION[] = "protogate.json";

static lathe_json *describe(const lathe_protogate_model *model) {
    const lathe_protogate_samples *train = &model->train;
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", FORMAT);
    lathe_json_set_number(json, "k", (double)model->k);
    lathe_json_set_text(json, "head", model->head.parameters.count ? "mlp" : "prototype");
    lathe_json_set_text(json, "target", train->target);
    lathe_json_set(json, "classes", lathe_json_strings(&train->classes));
    lathe_json_set(json, "features", lathe_json_strings(&train->features));
    lathe_json_set(json, "train_ids", lathe_json_strings(&train->ids));
    lathe_json *labels = lathe_json_set(json, "train_labels", lathe_json_array());
    for (int64_t i = 0; i < train->count; i++)
        lathe_json_push(labels, lathe_json_string(train->classes.items[train->labels[i]]));
    return json;
}

static bool save_weights(const lathe_protogate_model *model, const char *path, lathe_error *error) {
    const lathe_protogate_network *net = &model->network;
    int64_t width = net->width, hidden = net->hidden, count = model->train.count;
    float *w1 =
        lathe_alloc_data((size_t)(2 * hidden + count), (size_t)width * sizeof(float), error);
    if (!w1)
        return false;
    float *w2 = w1 + hidden * width, *x = w2 + hidden * width;
    for (int64_t f = 0; f < width; f++) {
        for (int64_t h = 0; h < hidden; h++) {
            w1[h * width + f] = net->w1[f * net->stride + h];
            w2[f * hidden + h] = net->w2[f * net->stride + h];
        }
        for (int64_t at = f; at < count * width; at += width) /* a gap is stored as the mean */
            x[at] =
                isnan(model->train.values[at]) ? model->mean[f] : (float)model->train.values[at];
    }
    lathe_state state = {0};
    lathe_state_add(&state, "w1", (lathe_array){LATHE_F32, 2, {hidden, width}, w1});
    lathe_state_add(&state, "b1", lathe_vector(LATHE_F32, net->b1, hidden));
    lathe_state_add(&state, "w2", (lathe_array){LATHE_F32, 2, {width, hidden}, w2});
    lathe_state_add(&state, "b2", lathe_vector(LATHE_F32, net->b2, width));
    lathe_state_add(&state, "mean", lathe_vector(LATHE_F32, model->mean, width));
    lathe_state_add(&state, "std", lathe_vector(LATHE_F32, model->deviation, width));
    lathe_state_add(&state, "x_train", (lathe_array){LATHE_F32, 2, {count, width}, x});
    const lathe_state *head = &model->head.parameters.state;
    for (size_t i = 0; i < head->count; i++)
        lathe_state_add(&state, head->items[i].name, head->items[i].array);
    bool ok = lathe_safetensors_save(path, &state, NULL, error);
    lathe_state_free(&state);
    free(w1);
    return ok;
}

bool lathe_protogate_model_save(const lathe_protogate_model *model, const char *folder,
                                lathe_error *error) {
    char *weights = lathe_path_join(folder, WEIGHTS), *path = lathe_path_join(folder, DESCRIPTION);
    lathe_json *description = describe(model);
    bool ok = lathe_folder_make(folder, error) && save_weights(model, weights, error) &&
              lathe_json_save(description, path, LATHE_WRITE_DURABLE, error);
    lathe_json_free(description);
    free(weights);
    free(path);
    return ok;
}

static bool read_names(const lathe_json *json, const char *key, lathe_strings *names,
                       lathe_error *error) {
    const lathe_json *list = lathe_json_get(json, key);
    bool ok = lathe_json_is(list, LATHE_JSON_ARRAY) && list->count;
    LATHE_JSON_EACH (name, list) {
        ok = ok && (name->kind == LATHE_JSON_STRING || name->kind == LATHE_JSON_NUMBER);
        lathe_strings_take(names, lathe_json_plain(name, 0));
    }
    return ok || lathe_refuse(error, "'%s' must be a list of names", key);
}

static bool check_distinct(const lathe_strings *features, lathe_error *error) {
    lathe_dictionary seen = {0};
    for (size_t i = 0; i < features->count && !error->code; i++)
        if (lathe_dictionary_add(&seen, features->items[i]) < (int64_t)i)
            lathe_refuse(error, "'features' has '%.100s' twice", features->items[i]);
    lathe_dictionary_free(&seen);
    return !error->code;
}

static bool read_labels(lathe_protogate_samples *train, const lathe_json *json,
                        lathe_error *error) {
    lathe_strings labels = {0};
    bool ok =
        read_names(json, "train_labels", &labels, error) &&
        (labels.count == train->ids.count ||
         lathe_refuse(error, "there are %zu 'train_labels' for %zu 'train_ids'", labels.count,
                      train->ids.count)) &&
        (!lathe_json_get(json, "classes") || read_names(json, "classes", &train->classes, error));
    for (size_t i = 0; ok && i < labels.count; i++)
        train->labels[i] = lathe_protogate_class_of(train, labels.items[i]);
    lathe_strings_free(&labels);
    return ok;
}

static bool read_description(lathe_protogate_model *model, const lathe_json *json,
                             lathe_error *error) {
    lathe_protogate_samples *train = &model->train;
    if (lathe_json_get(json, "format") && lathe_json_get_number(json, "format", 0) != FORMAT)
        return lathe_refuse(error, "it has a format that this version cannot read");
    if (!lathe_listed("prototype,mlp", lathe_json_get_text(json, "head", "prototype")))
        return lathe_refuse(error, "'head' must be prototype or mlp");
    double k = lathe_json_get_number(json, "k", NAN);
    if (!(k >= 1 && k <= LATHE_PROTOGATE_MOST_K && k == floor(k)))
        return lathe_refuse(error, "'k' must be a whole number from 1 to %d",
                            LATHE_PROTOGATE_MOST_K);
    model->k = (int64_t)k;
    train->target = lathe_copy(lathe_json_get_text(json, "target", NULL));
    return read_names(json, "features", &train->features, error) &&
           check_distinct(&train->features, error) &&
           read_names(json, "train_ids", &train->ids, error) &&
           lathe_protogate_samples_allocate(train, error) && read_labels(train, json, error);
}

/* An aligned copy in the context's arena of an array that must have this shape, or NULL. Only
 * x_train may have gaps. */
static const float *read_array(lathe_context *context, const lathe_state *state, const char *name,
                               int rank, const int64_t *shape) {
    const lathe_array *array = lathe_state_find(state, name);
    if (!array || array->dtype != LATHE_F32 || array->rank != rank ||
        memcmp(array->shape, shape, (size_t)rank * sizeof *shape) != 0) {
        lathe_refuse(&context->error, "'%s' must be there as float32 %s, to fit %s", name,
                     lathe_shape_describe(rank, shape).text, DESCRIPTION);
        return NULL;
    }
    const lathe_tensor *tensor = lathe_tensor_view(context, *array);
    const float *values = tensor->data;
    for (int64_t i = 0; i < tensor->count; i++)
        if (isinf(values[i]) || (isnan(values[i]) && !lathe_same(name, "x_train")))
            lathe_refuse(&context->error, "'%s' has a value that is not finite", name);
    return lathe_ok(context) ? values : NULL;
}

static bool read_weights(lathe_context *context, lathe_protogate_model *model,
                         const lathe_state *state) {
    const lathe_array *first = lathe_state_find(state, "b1");
    int64_t hidden = first && first->rank == 1 && first->shape[0] ? first->shape[0] : 1;
    int64_t width = model->train.width, count = model->train.count;
    const float *b1 = read_array(context, state, "b1", LATHE_SHAPE(hidden));
    const float *w1 = read_array(context, state, "w1", LATHE_SHAPE(hidden, width));
    const float *w2 = read_array(context, state, "w2", LATHE_SHAPE(width, hidden));
    const float *b2 = read_array(context, state, "b2", LATHE_SHAPE(width));
    const float *mean = read_array(context, state, "mean", LATHE_SHAPE(width));
    const float *deviation = read_array(context, state, "std", LATHE_SHAPE(width));
    const float *x = read_array(context, state, "x_train", LATHE_SHAPE(count, width));
    if (!b1 || !w1 || !w2 || !b2 || !mean || !deviation || !x)
        return false;
    for (int64_t i = 0; i < count * width; i++)
        model->train.values[i] = x[i];
    if (!lathe_protogate_model_make(model, hidden, &context->error))
        return false;
    lathe_protogate_network *net = &model->network;
    memcpy(net->b1, b1, (size_t)hidden * sizeof(float));
    for (int64_t f = 0; f < width; f++) {
        for (int64_t h = 0; h < hidden; h++) {
            net->w1[f * net->stride + h] = w1[h * width + f];
            net->w2[f * net->stride + h] = w2[f * hidden + h];
        }
        net->b2[f] = b2[f];
        model->mean[f] = mean[f];
        model->deviation[f] = deviation[f] != 0 ? deviation[f] : 1;
    }
    /* The stored scaling replaces the one that was fitted just now. */
    return lathe_protogate_standardise(model, &model->train, &model->prototypes, &model->arena,
                                       &context->error);
}

static bool read_head(lathe_context *context, lathe_protogate_model *model,
                      const lathe_state *state) {
    lathe_rng unused = lathe_rng_seeded(0, "head");
    return lathe_protogate_classifier_make(context, &model->head, model->train.width,
                                           (int64_t)model->train.classes.count, &unused) &&
           lathe_parameters_load(context, &model->head.parameters, state);
}

static bool load_weights(lathe_context *context, lathe_protogate_model *model, const char *path,
                         bool has_head) {
    lathe_safetensors file;
    if (!lathe_safetensors_open(&file, path, &context->error))
        return false;
    lathe_arena_mark scope = lathe_scope_open(context);
    bool ok = read_weights(context, model, &file.state) &&
              (!has_head || read_head(context, model, &file.state));
    lathe_scope_close(context, scope);
    lathe_safetensors_close(&file);
    return ok || lathe_error_at(&context->error, "%s", path);
}

bool lathe_protogate_model_load(lathe_context *context, lathe_protogate_model *model,
                                const char *folder) {
    lathe_error *error = &context->error;
    char *weights = lathe_path_join(folder, WEIGHTS), *path = lathe_path_join(folder, DESCRIPTION);
    *model = (lathe_protogate_model){0};
    lathe_json *json = NULL;
    if (lathe_path_exists(path) && lathe_path_exists(weights))
        json = lathe_json_load(path, error);
    else
        lathe_refuse(error, "%s is not a folder with %s and %s, as protogate.fit leaves one",
                     folder, DESCRIPTION, WEIGHTS);
    bool has_head = lathe_same(lathe_json_get_text(json, "head", NULL), "mlp");
    bool ok = json && (read_description(model, json, error) || lathe_error_at(error, "%s", path)) &&
              load_weights(context, model, weights, has_head);
    if (ok)
        lathe_protogate_model_refresh(model);
    lathe_json_free(json);
    free(weights);
    free(path);
    return ok || lathe_error_at(error, "model");
}
