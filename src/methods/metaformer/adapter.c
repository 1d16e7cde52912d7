#include "methods/metaformer/adapter.h"

#include "base/number.h"
#include "io/safetensors.h"
#include "tensor/half.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

static const char BACKBONE[] = "backbone.";

typedef struct {
    lathe_context *context;
    lathe_metaformer_adapter *adapter;
    int64_t width;
    lathe_rng *rng;
    char prefix[32];
} builder;

static lathe_affine add_pair(builder *b, const char *name, const char *part, lathe_tensor *weight) {
    char *scope = lathe_format("%s.%s%s", b->prefix, name, part);
    lathe_parameters *all = &b->adapter->parameters;
    lathe_affine pair = {lathe_parameters_add(b->context, all, scope, "weight", weight), NULL};
    pair.bias = lathe_parameters_add(b->context, all, scope, "bias",
                                     lathe_tensor_full(b->context, LATHE_F32, 1, &b->width, 0));
    free(scope);
    return pair;
}

static lathe_metaformer_maps add_maps(builder *b, const char *name) {
    static const char *const parts[] = {".q", ".k", ".v"};
    const int64_t shape[] = {b->width, b->width};
    double bound = 1 / sqrt((double)b->width);
    lathe_affine maps[3];
    for (int i = 0; i < 3; i++)
        maps[i] =
            add_pair(b, name, parts[i],
                     lathe_tensor_uniform(b->context, LATHE_F32, 2, shape, b->rng, -bound, bound));
    /* gather feeds fuse, so it may start at random: fuse alone holds the change back. */
    lathe_tensor *o =
        lathe_same(name, "gather")
            ? lathe_tensor_uniform(b->context, LATHE_F32, 2, shape, b->rng, -bound, bound)
            : lathe_tensor_full(b->context, LATHE_F32, 2, shape, 0);
    return (lathe_metaformer_maps){maps[0], maps[1], maps[2], add_pair(b, name, ".o", o)};
}

static void add_layer(builder *b, int64_t block, int64_t label_rows, int64_t pool) {
    lathe_context *context = b->context;
    lathe_metaformer_adapter *adapter = b->adapter;
    lathe_metaformer_layer *layer = LATHE_PUSH(adapter->layers, adapter->count);
    lathe_arena_mark scope = lathe_scope_open(context);
    snprintf(b->prefix, sizeof b->prefix, "layers.%" PRId64, block);
    layer->block = block;
    if (adapter->count == 1 || label_rows < adapter->label_rows)
        adapter->label_rows = label_rows;
    layer->label = lathe_parameters_add(
        context, &adapter->parameters, b->prefix, "label",
        lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(label_rows, b->width), b->rng, 1));
    layer->probe = lathe_parameters_add(
        context, &adapter->parameters, b->prefix, "probe",
        lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(1, b->width), b->rng, 0.02));
    lathe_tensor *ones = lathe_tensor_full(context, LATHE_F32, 1, &b->width, 1);
    layer->msa_norm = add_pair(b, "msa_norm", "", ones);
    layer->pta_norm = add_pair(b, "pta_norm", "", ones);
    layer->msa = add_maps(b, "msa");
    layer->gather = add_maps(b, "gather");
    layer->fuse = add_maps(b, "fuse");
    layer->pool = lathe_parameters_hold(
        context, &adapter->pools, b->prefix, "pool",
        lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(pool ? pool : 1, b->width), 0));
    layer->entries =
        lathe_parameters_hold(context, &adapter->pools, b->prefix, "entries",
                              lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(1), 0));
    lathe_scope_close(context, scope);
}

bool lathe_metaformer_adapter_new(lathe_context *context, lathe_metaformer_adapter *adapter,
                                  const lathe_vit *vit, const int64_t *blocks, size_t count,
                                  int64_t label_rows, int64_t pool, lathe_rng *rng) {
    *adapter = (lathe_metaformer_adapter){0};
    builder b = {context, adapter, vit->design.width, rng, ""};
    for (size_t i = 0; i < count; i++)
        add_layer(&b, blocks[i], label_rows, pool);
    return lathe_ok(context);
}

static bool fill(lathe_tensor *to, const lathe_array *from, const char *name, lathe_error *error) {
    if (!from)
        return lathe_refuse(error, "it has no tensor %s", name);
    if (!lathe_stores_floats(from->dtype) || !lathe_has_shape(to, from->rank, from->shape))
        return lathe_refuse(
            error, "%s is %s%s, and this model needs %s", name, lathe_dtype_name(from->dtype),
            lathe_shape_describe(from->rank, from->shape).text, lathe_tensor_describe(to).text);
    lathe_floats_load(from->dtype, to->count, from->data, to->data);
    return isfinite(lathe_kernels_of(LATHE_F32)->sum(to->count, to->data)) ||
           lathe_refuse(error, "%s has numbers that are not finite", name);
}

static const lathe_array *find_part(const lathe_state *file, int64_t block, const char *part) {
    char name[64];
    snprintf(name, sizeof name, "layers.%" PRId64 ".%s", block, part);
    return lathe_state_find(file, name);
}

static bool load_layer(builder *b, const lathe_state *file, int64_t block, int64_t room) {
    lathe_error *error = &b->context->error;
    const lathe_array *label = find_part(file, block, "label"),
                      *pool = find_part(file, block, "pool");
    if (label->rank != 2 || label->shape[1] != b->width)
        return lathe_refuse(error,
                            "it is for a model of width %" PRId64 ", and this model's is %" PRId64,
                            label->rank ? label->shape[label->rank - 1] : 0, b->width);
    int64_t entries = pool && pool->rank == 2 && lathe_array_count(pool) ? pool->shape[0] : 0;
    add_layer(b, block, label->shape[0], entries > room ? entries : room);
    if (!lathe_ok(b->context) || !pool || !lathe_array_count(pool))
        return lathe_ok(b->context);
    lathe_metaformer_layer *layer = &b->adapter->layers[b->adapter->count - 1];
    lathe_tensor_set(layer->entries, 0, (double)entries);
    return fill(lathe_op_slice(b->context, layer->pool, 0, 0, entries), pool, "a pool", error);
}

/* A checkpoint with a head has a prefix on its names, and one without has none. */
static const char *unprefixed(const char *name) {
    return lathe_starts_with(name, "vit.") || lathe_starts_with(name, "dinov2.")
               ? strchr(name, '.') + 1
               : name;
}

static bool load_tuned(lathe_metaformer_adapter *adapter, lathe_vit *vit,
                       const lathe_named_array *item, lathe_error *error) {
    const char *name = unprefixed(item->name + strlen(BACKBONE));
    for (size_t i = 0; i < vit->parameters.count; i++)
        if (lathe_same(unprefixed(vit->parameters.state.items[i].name), name)) {
            adapter->tuned[i] = true;
            return fill(vit->parameters.items[i], &item->array, item->name, error);
        }
    return lathe_refuse(error, "it was tuned on another model: this one has no %.200s", name);
}

static bool load(lathe_context *context, lathe_metaformer_adapter *adapter, lathe_vit *vit,
                 const lathe_safetensors *file, int64_t pool) {
    lathe_error *error = &context->error;
    if (lathe_strtod(lathe_json_get_text(file->metadata, "format", "1"), NULL) > 1) /* or "pt" */
        return lathe_refuse(error, "it is from a later version of Lathe");
    lathe_rng rng = lathe_rng_seeded(0, "overwritten");
    builder b = {context, adapter, vit->design.width, &rng, ""};
    for (int64_t block = 0; block < vit->design.depth; block++)
        if (find_part(&file->state, block, "label") && !load_layer(&b, &file->state, block, pool))
            return false;
    const lathe_state *own = &adapter->parameters.state;
    for (size_t i = 0; i < own->count; i++)
        if (!fill(adapter->parameters.items[i], lathe_state_find(&file->state, own->items[i].name),
                  own->items[i].name, error))
            return false;
    adapter->tuned = lathe_alloc(vit->parameters.count, sizeof *adapter->tuned);
    for (size_t i = 0; i < file->state.count && !error->code; i++) {
        const char *name = file->state.items[i].name;
        if (lathe_starts_with(name, BACKBONE))
            load_tuned(adapter, vit, &file->state.items[i], error);
        else if (lathe_starts_with(name, "layers.") && !lathe_state_find(own, name) &&
                 !lathe_state_find(&adapter->pools.state, name))
            lathe_refuse(error, "%.200s has no place in this model of %" PRId64 " blocks", name,
                         vit->design.depth);
    }
    return !error->code && (adapter->count || lathe_refuse(error, "it is no MetaFormer adapter"));
}

bool lathe_metaformer_adapter_load(lathe_context *context, lathe_metaformer_adapter *adapter,
                                   lathe_vit *vit, const char *path, int64_t pool) {
    *adapter = (lathe_metaformer_adapter){0};
    lathe_safetensors file;
    if (!lathe_safetensors_open(&file, path, &context->error))
        return false;
    bool ok =
        load(context, adapter, vit, &file, pool) || lathe_error_at(&context->error, "%s", path);
    lathe_safetensors_close(&file);
    return ok;
}

double lathe_metaformer_adapter_setting(const char *path, const char *key) {
    lathe_safetensors file;
    double value;
    if (!path || !lathe_safetensors_open(&file, path, NULL))
        return NAN;
    bool found = lathe_number_parse(lathe_json_get_text(file.metadata, key, ""), &value);
    lathe_safetensors_close(&file);
    return found && value > 0 ? value : NAN;
}

bool lathe_metaformer_adapter_save(const lathe_metaformer_adapter *adapter, const lathe_vit *vit,
                                   const lathe_json *settings, const char *path,
                                   lathe_error *error) {
    lathe_state file = {0};
    const lathe_state *own = &adapter->parameters.state, *backbone = &vit->parameters.state;
    for (size_t i = 0; i < own->count; i++)
        lathe_state_add(&file, own->items[i].name, own->items[i].array);
    for (size_t i = 0; i < adapter->count; i++) {
        lathe_named_array pool = adapter->pools.state.items[2 * i];
        pool.array.shape[0] = lathe_metaformer_pool_entries(&adapter->layers[i]);
        lathe_state_add(&file, pool.name, pool.array);
    }
    for (size_t i = 0; i < backbone->count; i++) {
        char *name = lathe_format("%s%s", BACKBONE, backbone->items[i].name);
        if (vit->parameters.items[i]->tracked || (adapter->tuned && adapter->tuned[i]))
            lathe_state_add(&file, name, backbone->items[i].array);
        free(name);
    }
    lathe_json *metadata = lathe_json_object();
    lathe_json_set_text(metadata, "format", "1");
    lathe_json_merge(metadata, settings);
    bool ok = lathe_safetensors_save(path, &file, metadata, error);
    lathe_json_free(metadata);
    lathe_state_free(&file);
    return ok;
}

void lathe_metaformer_adapter_free(lathe_metaformer_adapter *adapter) {
    lathe_parameters_free(&adapter->parameters);
    lathe_parameters_free(&adapter->pools);
    free(adapter->layers);
    free(adapter->tuned);
    *adapter = (lathe_metaformer_adapter){0};
}

bool lathe_metaformer_untouched_below(const lathe_metaformer_adapter *adapter, const lathe_vit *vit,
                                      int64_t stop) {
    size_t end = stop < vit->design.depth ? vit->layers[stop].first : vit->parameters.count;
    for (size_t i = 0; adapter->tuned && i < end; i++)
        if (adapter->tuned[i])
            return false;
    return true;
}

int64_t lathe_metaformer_pool_entries(const lathe_metaformer_layer *layer) {
    return (int64_t)fmin(fmax(lathe_tensor_at(layer->entries, 0), 0),
                         (double)layer->pool->shape[0]);
}

int64_t lathe_metaformer_largest_pool(const lathe_metaformer_adapter *adapter) {
    int64_t largest = 0;
    for (size_t i = 0; i < adapter->count; i++)
        if (lathe_metaformer_pool_entries(&adapter->layers[i]) > largest)
            largest = lathe_metaformer_pool_entries(&adapter->layers[i]);
    return largest;
}

void lathe_metaformer_pool_add(lathe_metaformer_layer *layer, const float *task, int64_t most) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t width = layer->pool->shape[1], entries = lathe_metaformer_pool_entries(layer);
    float *pool = layer->pool->data, *nearest = NULL;
    double best = -INFINITY;
    for (float *entry = pool; entry < pool + entries * width; entry += width) {
        double lengths = sqrt(f32->sum_squares(width, entry) * f32->sum_squares(width, task));
        double cosine = f32->dot(width, entry, task) / fmax(lengths, 1e-24);
        nearest = cosine > best ? entry : nearest;
        best = fmax(best, cosine);
    }
    if (best < 0.5 && entries < most && entries < layer->pool->shape[0]) {
        memcpy(pool + entries * width, task, (size_t)width * sizeof *task);
        lathe_tensor_set(layer->entries, 0, (double)entries + 1);
    } else if (nearest) {
        f32->axpy(width, 1, task, nearest);
        f32->scale(width, 0.5, nearest, nearest);
    }
}
