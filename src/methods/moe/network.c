#include "methods/moe/network.h"

#include "nn/fused.h"
#include "tensor/op.h"

#include <math.h>

static int count_of(const lathe_json *values, const char *key) {
    return (int)lathe_json_get_int(values, key, 0);
}

bool lathe_moe_design_read(lathe_moe_design *design, const lathe_json *values, lathe_error *error) {
    lathe_moe_design d = {
        .image_size = count_of(values, "image_size"),
        .patch = count_of(values, "patch"),
        .dim = count_of(values, "dim"),
        .heads = count_of(values, "heads"),
        .hidden = count_of(values, "hidden"),
        .depth = count_of(values, "depth"),
        .moe_every = count_of(values, "moe_every"),
        .moe_last = count_of(values, "moe_last"),
        .shape = {0, count_of(values, "experts"), count_of(values, "members")},
        .routing = {lathe_same(lathe_json_get_text(values, "routing", NULL), "expert"),
                    count_of(values, "top_k"), lathe_json_get_number(values, "capacity", 0)}};
    if (!d.image_size || !d.patch || !d.dim || !d.heads || !d.hidden || !d.depth || !d.moe_every ||
        !d.shape.experts || !d.shape.groups || !d.routing.top_k)
        return lathe_refuse(error, "image_size, patch, dim, heads, hidden, depth, moe_every, "
                                   "experts, members and top_k each need a value");
    if (d.image_size % d.patch)
        return lathe_refuse(error, "patch: %d does not divide image_size=%d", d.patch,
                            d.image_size);
    if (d.dim % d.heads)
        return lathe_refuse(error, "heads: %d does not divide dim=%d", d.heads, d.dim);
    if (d.moe_every > d.depth)
        return lathe_refuse(error, "moe_every: with depth=%d no block would have experts", d.depth);
    if (d.shape.experts % d.shape.groups)
        return lathe_refuse(error, "members: %d does not divide experts=%d", d.shape.groups,
                            d.shape.experts);
    if (d.routing.top_k > d.shape.experts / d.shape.groups)
        return lathe_refuse(error, "top_k: is %d, but a token has only %d experts to choose from",
                            d.routing.top_k, d.shape.experts / d.shape.groups);
    d.shape.layers = d.depth / d.moe_every;
    if (d.moe_last && d.moe_last < d.shape.layers)
        d.shape.layers = d.moe_last;
    d.routing.tokens = (int64_t)(d.image_size / d.patch) * (d.image_size / d.patch);
    *design = d;
    return true;
}

/* Which layer of experts a block holds, or -1. */
static int layer_in(const lathe_moe_design *design, int block) {
    int skipped = design->depth / design->moe_every - design->shape.layers;
    int layer = (block + 1) / design->moe_every - 1 - skipped;
    return (block + 1) % design->moe_every || layer < 0 ? -1 : layer;
}

const lathe_moe_block *lathe_moe_network_layer(const lathe_moe_network *network, int layer) {
    int block = 0;
    while (layer_in(&network->design, block) != layer)
        block++;
    return &network->blocks[block];
}

typedef struct {
    lathe_context *context;
    lathe_parameters *parameters;
    lathe_rng rng;
    char prefix[64];
} builder;

/* Drawn from N(0, deviation^2). With no rows it is a vector of zeros. */
static lathe_tensor *add_normal(builder *b, const char *name, const char *part, int64_t rows,
                                int64_t columns, double deviation) {
    lathe_arena_mark scope = lathe_scope_open(b->context);
    char *full = lathe_format("%s%s%s", b->prefix, name, part);
    lathe_tensor *values = rows
                               ? lathe_tensor_normal(b->context, LATHE_F32,
                                                     LATHE_SHAPE(rows, columns), &b->rng, deviation)
                               : lathe_tensor_full(b->context, LATHE_F32, 1, &columns, 0);
    values = lathe_parameters_add(b->context, b->parameters, NULL, full, values);
    free(full);
    lathe_scope_close(b->context, scope);
    return values;
}

static lathe_layer add_linear(builder *b, const char *name, int64_t in, int64_t out, double gain) {
    lathe_tensor *weight = add_normal(b, name, ".weight", out, in, gain / sqrt((double)in));
    return (lathe_layer){weight, add_normal(b, name, ".bias", 0, out, 0)};
}

static lathe_layer add_norm(builder *b, const char *name, int64_t dim) {
    char *full = lathe_format("%s%s", b->prefix, name);
    lathe_layer layer = lathe_layer_norm_new(b->context, b->parameters, full, LATHE_F32, dim);
    free(full);
    return layer;
}

static void add_block(builder *b, const lathe_moe_design *d, int index, lathe_moe_block *block) {
    snprintf(b->prefix, sizeof b->prefix, "blocks.%d.", index);
    block->norm1 = add_norm(b, "norm1", d->dim);
    block->query = add_linear(b, "attention.query", d->dim, d->dim, 1);
    block->key = add_linear(b, "attention.key", d->dim, d->dim, 1);
    block->value = add_linear(b, "attention.value", d->dim, d->dim, 1);
    block->project = add_linear(b, "attention.output", d->dim, d->dim, 1);
    block->norm2 = add_norm(b, "norm2", d->dim);
    bool sparse = layer_in(d, index) >= 0;
    int count = sparse ? d->shape.experts : 1;
    if (sparse)
        block->router = add_normal(b, "moe.gate", ".weight", count, d->dim, 1 / sqrt(d->dim));
    block->experts = lathe_alloc((size_t)count, sizeof *block->experts);
    for (int expert = 0; expert < count; expert++) {
        if (sparse)
            snprintf(b->prefix, sizeof b->prefix, "blocks.%d.moe.experts.%d.", index, expert);
        else
            snprintf(b->prefix, sizeof b->prefix, "blocks.%d.mlp.", index);
        block->experts[expert].in = add_linear(b, "fc1", d->dim, d->hidden, 1);
        block->experts[expert].out = add_linear(b, "fc2", d->hidden, d->dim, 1);
    }
}

bool lathe_moe_network_make(lathe_context *context, lathe_moe_network *network,
                            const lathe_moe_design *design, lathe_rng rng) {
    *network = (lathe_moe_network){
        *design, .blocks = lathe_alloc((size_t)design->depth, sizeof *network->blocks)};
    builder b = {context, &network->parameters, .rng = rng};
    int64_t pixels = (int64_t)design->channels * design->patch * design->patch;
    network->embed = add_linear(&b, "embed", pixels, design->dim, 1);
    network->positions = add_normal(&b, "positions", "", design->routing.tokens, design->dim, 0.02);
    for (int block = 0; block < design->depth; block++)
        add_block(&b, design, block, &network->blocks[block]);
    *b.prefix = 0;
    network->norm = add_norm(&b, "norm", design->dim);
    network->head = add_linear(&b, "head", design->dim, design->classes, 0);
    return lathe_ok(context);
}

void lathe_moe_network_free(lathe_moe_network *network) {
    for (int block = 0; network->blocks && block < network->design.depth; block++)
        free(network->blocks[block].experts);
    free(network->blocks);
    lathe_parameters_free(&network->parameters);
    *network = (lathe_moe_network){0};
}

void lathe_moe_network_copy(lathe_moe_network *to, const lathe_moe_network *from, bool head) {
    const lathe_named_array *sources = from->parameters.state.items;
    for (size_t i = 0; i + (head ? 0 : 2) < to->parameters.count;
         i++) /* the head is the last two */
        memcpy(to->parameters.items[i]->data, sources[i].array.data,
               lathe_array_bytes(&sources[i].array));
}

/* [count, tokens, channels * patch^2], from -1 to 1. Grey is repeated for a colour model. */
static lathe_tensor *patches_of(lathe_context *context, const lathe_moe_design *design,
                                const lathe_tensor *images) {
    int64_t size = design->image_size, patch = design->patch, across = size / patch;
    int64_t count = images->shape[0], planes = images->shape[1];
    lathe_tensor *patches = lathe_tensor_empty(
        context, LATHE_F32, LATHE_SHAPE(count, across * across, design->channels * patch * patch));
    float *out = patches->data;
    for (int64_t at = 0; patches->count && at < count * across * across; at++) {
        int64_t image = at / across / across, top = at / across % across, left = at % across;
        for (int64_t channel = 0; channel < design->channels; channel++) {
            const float *in = (float *)images->data + (top * size + left) * patch +
                              (image * planes + channel % planes) * size * size;
            for (int64_t y = 0; y < patch; y++)
                for (int64_t x = 0; x < patch; x++)
                    *out++ = 2 * in[y * size + x] - 1;
        }
    }
    return patches;
}

static lathe_tensor *normed(lathe_context *context, const lathe_layer *norm, lathe_tensor *x) {
    return lathe_layer_norm(context, x, norm->weight, norm->bias, 1e-5);
}

static lathe_tensor *mapped(lathe_context *context, const lathe_layer *layer, lathe_tensor *x,
                            lathe_moe_pass *pass) {
    if (pass->tally.products)
        *pass->tally.products += (double)(x->count * layer->bias->count);
    return lathe_linear_forward(context, layer, x);
}

static lathe_tensor *attend(lathe_context *context, const lathe_moe_design *design,
                            const lathe_moe_block *block, lathe_tensor *x, lathe_moe_pass *pass) {
    if (pass->tally.products)
        *pass->tally.products += 2 * (double)(x->count * design->routing.tokens);
    lathe_tensor *q = mapped(context, &block->query, x, pass);
    lathe_tensor *k = mapped(context, &block->key, x, pass);
    lathe_tensor *v = mapped(context, &block->value, x, pass);
    return mapped(context, &block->project, lathe_attention(context, q, k, v, design->heads, false),
                  pass);
}

/* Member m's copy of the batch is routed within the m-th group of experts. */
static lathe_tensor *mix_members(lathe_context *context, const lathe_moe_network *network,
                                 int layer, lathe_tensor *x, lathe_moe_pass *pass) {
    const lathe_moe_design *design = &network->design;
    const lathe_moe_block *block = lathe_moe_network_layer(network, layer);
    int members = design->shape.groups, each = design->shape.experts / members;
    int64_t tokens = x->count / design->dim / members, row = (int64_t)layer * design->shape.experts;
    const lathe_moe_tally *tally = &pass->tally;
    lathe_moe_mixture mixture = {
        block->router,
        block->experts,
        .count = each,
        .kept = pass->pruning.kept ? pass->pruning.kept + row : NULL,
        .drop = pass->pruning.drop,
        .routing = design->routing,
        .noise = pass->noise,
        .tally = {tally->usage ? tally->usage + row : NULL, tally->gate ? tally->gate + row : NULL,
                  tally->best ? tally->best + layer * tokens : NULL, tally->products}};
    lathe_tensor **parts = lathe_scratch(context, members, sizeof *parts);
    if (!parts)
        return lathe_poison();
    lathe_tensor *flat = lathe_op_reshape(context, x, LATHE_SHAPE(-1, design->dim));
    for (int m = 0; m < members; m++, mixture.first += each, mixture.tally.best = NULL) {
        lathe_tensor *own = lathe_op_slice(context, flat, 0, m * tokens, (m + 1) * tokens);
        parts[m] = lathe_moe_mix(context, &mixture, own, &pass->balance);
    }
    lathe_tensor *all = members > 1 ? lathe_op_concat(context, members, parts, 0) : parts[0];
    return lathe_op_reshape(context, all, x->rank, x->shape);
}

static lathe_tensor *repeated(lathe_context *context, lathe_tensor *x, int times) {
    if (times == 1)
        return x;
    lathe_tensor *copies =
        lathe_op_broadcast(context, x, LATHE_SHAPE(times, x->shape[0], x->shape[1], x->shape[2]));
    return lathe_op_reshape(context, copies, LATHE_SHAPE(-1, x->shape[1], x->shape[2]));
}

lathe_tensor *lathe_moe_forward(lathe_context *context, const lathe_moe_network *network,
                                lathe_tensor *images, lathe_moe_pass *pass) {
    const lathe_moe_design *design = &network->design;
    pass->balance = lathe_tensor_scalar(context, LATHE_F32, 0);
    if (!lathe_check_f32(context, "moe", images, 4))
        return lathe_poison();
    lathe_tensor *x = mapped(context, &network->embed, patches_of(context, design, images), pass);
    x = lathe_op_add(context, x, network->positions);
    for (int index = 0; index < design->depth && lathe_ok(context); index++) {
        const lathe_moe_block *block = &network->blocks[index];
        int layer = layer_in(design, index);
        x = lathe_op_add(context, x,
                         attend(context, design, block, normed(context, &block->norm1, x), pass));
        if (layer == 0)
            x = repeated(context, x, design->shape.groups);
        lathe_tensor *y = normed(context, &block->norm2, x);
        if (layer >= 0) {
            y = mix_members(context, network, layer, y, pass);
        } else {
            y = lathe_gelu(context, mapped(context, &block->experts->in, y, pass), true);
            y = mapped(context, &block->experts->out, y, pass);
        }
        x = lathe_op_add(context, x, y);
    }
    pass->balance = lathe_op_scale(context, pass->balance, 1.0 / design->shape.groups);
    lathe_tensor *pooled = lathe_op_mean(context, normed(context, &network->norm, x), 1, false);
    return mapped(context, &network->head, pooled, pass);
}

static double layer_change(const lathe_layer *a, const lathe_layer *b) {
    return lathe_moe_squares(a->weight->data, b->weight->data, a->weight->count) +
           lathe_moe_squares(a->bias->data, b->bias->data, a->bias->count);
}

void lathe_moe_network_score(const lathe_moe_network *before, const lathe_moe_network *after,
                             lathe_moe_scores *scores) {
    int64_t dim = after->design.dim;
    size_t place = 0;
    for (int layer = 0; layer < scores->shape.layers; layer++) {
        const lathe_moe_block *a = lathe_moe_network_layer(before, layer);
        const lathe_moe_block *b = lathe_moe_network_layer(after, layer);
        for (int e = 0; e < scores->shape.experts; e++, place++) {
            lathe_moe_score_router(scores, place, (float *)a->router->data + e * dim,
                                   (float *)b->router->data + e * dim, dim);
            lathe_moe_scores_of(scores, LATHE_MOE_WEIGHT_CHANGE)[place] =
                sqrt(layer_change(&a->experts[e].in, &b->experts[e].in) +
                     layer_change(&a->experts[e].out, &b->experts[e].out));
        }
    }
}

int64_t lathe_moe_removed_parameters(const lathe_moe_design *design, lathe_moe_pruning pruning) {
    size_t all = lathe_moe_size(design->shape);
    int64_t dim = design->dim, expert = 2 * dim * design->hidden + design->hidden + dim;
    return ((int64_t)all - lathe_moe_count_kept(pruning.kept, all)) *
           (expert + (pruning.drop ? dim : 0));
}
