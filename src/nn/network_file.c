/* A network's keys, and its weights as a safetensors file with metadata. */
#include "nn/network_parts.h"

#include "io/metadata.h"
#include "tensor/half.h"
#include "tensor/op.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

/* The length of a name without its last two parts: 7 for "module.0.weight". */
static size_t prefix_length(const char *name) {
    const char *last = strrchr(name, '.');
    const char *before = last ? memrchr(name, '.', (size_t)(last - name)) : NULL;
    return before ? (size_t)(before + 1 - name) : 0;
}

/* torch.compile, DataParallel and a class around the Sequential each put a name before all. */
static void strip_prefix(lathe_state *state) {
    const char *first = state->count ? state->items[0].name : "";
    size_t length = prefix_length(first);
    for (size_t i = 1; i < state->count; i++) {
        const char *name = state->items[i].name;
        while (length && (length > prefix_length(name) || first[length - 1] != '.' ||
                          strncmp(name, first, length) != 0))
            length--;
    }
    for (size_t i = 0; i < state->count; i++) {
        char *name = state->items[i].name;
        memmove(name, name + length, strlen(name + length) + 1);
    }
}

static const lathe_array *find_stored(const lathe_network *network, int index, const char *name) {
    char *full = lathe_format("%d.%s", index, name);
    const lathe_array *array = lathe_state_find(&network->file.state, full);
    free(full);
    return array;
}

static bool open_weights(lathe_network *network, const char *path, lathe_error *error) {
    if (!lathe_safetensors_open(&network->file, path, error))
        return lathe_error_at(error, "weights");
    network->loaded = true;
    strip_prefix(&network->file.state);
    /* The rest, such as a privacy statement, is about these very values and must not outlive them.
     */
    LATHE_JSON_EACH (item, network->file.metadata)
        if (lathe_listed("arch,input_shape,x_scale,standardize,x_mean,x_std,y_mean,y_std,encoding,"
                         "targets,classes",
                         item->key))
            lathe_json_set(network->metadata, item->key, lathe_json_copy(item));
    const char *format = lathe_json_get_text(network->file.metadata, "format", "1");
    return !isdigit((unsigned char)*format) || lathe_same(format, "1") ||
           lathe_refuse(error, "weights: %s is from a newer Lathe", path);
}

static bool refuse_conflict(const char *key, const char *given, const char *stored,
                            lathe_error *error) {
    return lathe_refuse(error,
                        "%s: %.250s conflicts with the weights, which were saved with %.250s", key,
                        given, stored);
}

static bool read_arch(lathe_network *network, const char *given, lathe_error *error) {
    const char *stored = lathe_json_get_text(network->metadata, "arch", NULL);
    if (!given && !stored)
        return lathe_refuse(error, "arch: list the network's modules, such as "
                                   "linear:32,relu,linear:10");
    if (!lathe_arch_parse(network, given ? given : stored, error))
        return false;
    /* Other programs put a name there, such as "mlp", which says nothing against the key. */
    lathe_network saved = {0};
    bool ok = !given || !stored || !lathe_arch_parse(&saved, stored, &(lathe_error){0}) ||
              lathe_same(saved.arch, network->arch) ||
              refuse_conflict("arch", given, stored, error);
    lathe_network_free(&saved);
    return ok;
}

static bool read_shape(lathe_network *network, const char *given, lathe_error *error) {
    const char *stored = lathe_json_get_text(network->metadata, "input_shape", NULL);
    lathe_extent saved = {0};
    if (stored && !lathe_extent_parse(&saved, stored, error))
        return lathe_error_at(error, "weights");
    network->input = saved;
    if (!given)
        return true;
    if (!lathe_extent_parse(&network->input, given, error))
        return false;
    bool same = saved.height ? !memcmp(&saved, &network->input, sizeof saved)
                             : saved.channels == lathe_extent_size(network->input);
    return !stored || same || refuse_conflict("input_shape", given, stored, error);
}

static bool read_scale(lathe_network *network, double given, lathe_error *error) {
    const char *stored = lathe_json_get_text(network->metadata, "x_scale", NULL);
    double *scale = &network->scaling.x_scale;
    *scale = given;
    if (stored && !(lathe_number_parse(stored, scale) && *scale > 0))
        return lathe_refuse(error, "weights: its x_scale, '%.40s', is no positive number", stored);
    return !given || fabs(given - *scale) <= 1e-6 * *scale ||
           refuse_conflict("x_scale", lathe_format_exact(given).text, stored, error);
}

/* What the first linear module's weight says, if the rows reach it as they are. */
static int64_t stored_inputs(const lathe_network *network) {
    for (int i = 0; i < network->count && !network->modules[i].kernel; i++)
        if (network->modules[i].kind == LATHE_MODULE_LINEAR) {
            const lathe_array *weight = find_stored(network, i, "weight");
            return weight && weight->rank == 2 ? weight->shape[1] : 0;
        }
    return 0;
}

bool lathe_network_read(lathe_context *context, lathe_network *network, const lathe_json *keys,
                        lathe_dtype dtype) {
    lathe_error *error = &context->error;
    *network = (lathe_network){.dtype = dtype, .metadata = lathe_json_object()};
    const char *weights = lathe_json_get_text(keys, "weights", NULL);
    if (!lathe_ok(context) || (weights && !open_weights(network, weights, error)) ||
        !read_arch(network, lathe_json_get_text(keys, "arch", NULL), error) ||
        !read_shape(network, lathe_json_get_text(keys, "input_shape", NULL), error) ||
        !read_scale(network, lathe_json_get_number(keys, "x_scale", 0), error))
        return false;
    network->inputs =
        network->input.channels ? lathe_extent_size(network->input) : stored_inputs(network);
    int64_t freeze = lathe_json_get_int(keys, "freeze", 0), last = network->count - 1;
    while (!network->modules[last].out)
        last--;
    if (freeze < 0 || freeze > last)
        return lathe_refuse(error,
                            "freeze: holding %" PRId64 " items of arch fixed leaves nothing to "
                            "train; it may be at most %" PRId64,
                            freeze, last);
    network->frozen = (int)freeze;
    return true;
}

static lathe_tensor *convert(lathe_context *context, const lathe_array *array, lathe_dtype dtype) {
    if (lathe_is_float(array->dtype))
        return lathe_op_cast(context, lathe_tensor_view(context, *array), dtype);
    lathe_tensor *wide = lathe_tensor_empty(context, LATHE_F32, array->rank, array->shape);
    lathe_floats_load(array->dtype, wide->count, array->data, wide->data);
    return lathe_op_cast(context, wide, dtype);
}

lathe_tensor *lathe_stored_tensor(lathe_context *context, const lathe_network *network, int index,
                                  const char *name, int rank, const int64_t *shape, bool optional) {
    const lathe_array *array = find_stored(network, index, name);
    const lathe_module *module = &network->modules[index];
    if (!array && optional)
        return NULL;
    if (!array)
        return lathe_misuse(context, "weights",
                            "there is no tensor '%d.%s', which item %d of arch (%s) needs; items "
                            "count from 0, those without weights too",
                            index, name, index, module->text);
    if (!lathe_stores_floats(array->dtype) || array->rank != rank ||
        memcmp(array->shape, shape, (size_t)rank * sizeof *shape) != 0)
        return lathe_misuse(context, "weights",
                            "tensor '%d.%s' is %s%s, but item %d of arch (%s), whose input is %s, "
                            "needs floats %s",
                            index, name, lathe_dtype_name(array->dtype),
                            lathe_shape_describe(array->rank, array->shape).text, index,
                            module->text, lathe_extent_text(module->input).text,
                            lathe_shape_describe(rank, shape).text);
    lathe_tensor *tensor = convert(context, array, network->dtype);
    double least = lathe_same(name, "running_var") ? 0 : -INFINITY;
    for (int64_t i = 0; i < tensor->count; i++) {
        double value = lathe_tensor_at(tensor, i);
        if (!isfinite(value) || value < least)
            return lathe_misuse(context, "weights", "tensor '%d.%s' holds the value %s", index,
                                name, lathe_format_short(value, 4).text);
    }
    return tensor;
}

static bool read_statistic(const lathe_network *network, const char *key, int64_t count,
                           double **values, lathe_error *error) {
    if (!lathe_json_get(network->metadata, key))
        return true;
    lathe_json *list = lathe_metadata_get(network->metadata, key);
    bool single = lathe_json_is(list, LATHE_JSON_NUMBER);
    bool ok = single || lathe_json_count(list) == (size_t)count;
    *values = lathe_alloc((size_t)count, sizeof(double));
    for (int64_t i = 0; ok && i < count; i++) {
        double value = lathe_json_to_number(single ? list : lathe_json_at(list, (size_t)i), NAN);
        ok = isfinite(value) && (value > 0 || lathe_ends_with(key, "mean"));
        (*values)[i] = value;
    }
    lathe_json_free(list);
    return ok || lathe_refuse(error, "weights: its %s must be a list of %" PRId64 " usable numbers",
                              key, count);
}

bool lathe_stored_finish(lathe_network *network, lathe_error *error) {
    const lathe_state *stored = &network->file.state;
    for (size_t i = 0; i < stored->count; i++)
        if (!lathe_state_find(&network->state, stored->items[i].name))
            return lathe_refuse(error,
                                "weights: tensor '%.200s' belongs to no item of arch (%.300s)",
                                stored->items[i].name, network->arch);
    lathe_safetensors_close(&network->file);
    network->file = (lathe_safetensors){0};
    lathe_scaling *s = &network->scaling;
    return read_statistic(network, "x_mean", network->inputs, &s->x_mean, error) &&
           read_statistic(network, "x_std", network->inputs, &s->x_std, error) &&
           read_statistic(network, "y_mean", network->outputs, &s->y_mean, error) &&
           read_statistic(network, "y_std", network->outputs, &s->y_std, error) &&
           ((!s->x_mean == !s->x_std && !s->y_mean == !s->y_std) ||
            lathe_refuse(error,
                         "weights: its metadata has a mean or a deviation without the other"));
}

static void put_statistic(lathe_json *metadata, const char *key, const double *values,
                          int64_t count) {
    lathe_metadata_put(metadata, key, values ? lathe_json_numbers(values, (size_t)count) : NULL);
}

bool lathe_network_save(const lathe_network *network, const char *path, lathe_error *error) {
    const lathe_scaling *s = &network->scaling;
    lathe_json *metadata = lathe_json_copy(network->metadata);
    lathe_json_set_text(metadata, "format", "1");
    lathe_json_set_text(metadata, "arch", network->arch);
    lathe_json_set_text(metadata, "input_shape", lathe_extent_text(network->input).text);
    lathe_json_set_text(metadata, "x_scale", lathe_format_exact(s->x_scale ? s->x_scale : 1).text);
    lathe_json_set_text(metadata, "standardize", s->y_mean ? "xy" : s->x_mean ? "x" : "none");
    put_statistic(metadata, "x_mean", s->x_mean, network->inputs);
    put_statistic(metadata, "x_std", s->x_std, network->inputs);
    put_statistic(metadata, "y_mean", s->y_mean, network->outputs);
    put_statistic(metadata, "y_std", s->y_std, network->outputs);
    bool ok = lathe_safetensors_save(path, &network->state, metadata, error);
    lathe_json_free(metadata);
    return ok;
}
