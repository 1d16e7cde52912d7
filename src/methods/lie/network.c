#include "methods/lie/network.h"

#include "methods/lie/group.h"
#include "numeric/vector.h"

#include <math.h>

const char *const lathe_lie_head_names[] = {"equivariant", "invariant", "class"};

/* In the order of lathe_lie_kind. */
static const char *const kind_names = "linear,relu,leaky,bracket,mix,maxpool,meanpool";

static bool parse_item(lathe_lie_layer *layer, char *item, lathe_error *error) {
    char *colon = strchr(item, ':'), *end = NULL;
    if (colon)
        *colon = 0;
    const char *name = lathe_trim(item);
    lathe_strings kinds = lathe_split(kind_names, ',');
    long kind = lathe_strings_find(&kinds, name);
    if (kind < 0)
        lathe_refuse_unknown(error, "layer", name, &kinds);
    lathe_strings_free(&kinds);
    if (kind < 0)
        return false;
    *layer = (lathe_lie_layer){.kind = (lathe_lie_kind)kind,
                               .width = colon ? strtol(colon + 1, &end, 10) : 0};
    if (kind >= LATHE_LIE_MAXPOOL)
        return !colon || lathe_refuse(error, "%s takes no width", name);
    return (end && !*end && layer->width >= 1 && layer->width <= 65536) ||
           lathe_refuse(error, "%s needs a width from 1 to 65536, as in %s:16", name, name);
}

bool lathe_lie_network_parse(lathe_lie_network *network, const char *arch, lathe_error *error) {
    lathe_strings items = lathe_split(arch, ',');
    bool ok = items.count <= LATHE_LIE_MOST_LAYERS ||
              lathe_refuse(error, "takes at most %d layers", LATHE_LIE_MOST_LAYERS);
    for (network->depth = 0; ok && (size_t)network->depth < items.count; network->depth++)
        ok = parse_item(&network->layers[network->depth], items.items[network->depth], error);
    lathe_strings_free(&items);
    return ok || lathe_error_at(error, "arch");
}

lathe_tensor *lathe_lie_weight(lathe_context *context, lathe_parameters *parameters,
                               const char *prefix, const char *name, int64_t out, int64_t in,
                               lathe_rng *rng) {
    double bound = 1 / sqrt((double)in);
    return lathe_parameters_add(
        context, parameters, prefix, name,
        lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(out, in), rng, -bound, bound));
}

void lathe_lie_layer_build(lathe_context *context, lathe_lie_layer *layer,
                           lathe_parameters *parameters, const char *prefix, int64_t channels,
                           lathe_rng *rng) {
    lathe_lie_kind kind = layer->kind;
    int64_t width = layer->width = kind >= LATHE_LIE_MAXPOOL ? channels : layer->width;
    if (kind < LATHE_LIE_MAXPOOL)
        layer->w = lathe_lie_weight(context, parameters, prefix, "w", width, channels, rng);
    if (kind != LATHE_LIE_LINEAR && kind != LATHE_LIE_MEANPOOL)
        layer->u = lathe_lie_weight(context, parameters, prefix, "u", width, width, rng);
    if (kind == LATHE_LIE_BRACKET || kind == LATHE_LIE_MIX)
        layer->v = lathe_lie_weight(context, parameters, prefix, "v", width, width, rng);
}

bool lathe_lie_network_build(lathe_context *context, lathe_lie_network *network,
                             lathe_parameters *parameters, int64_t channels, int64_t outputs,
                             lathe_rng *rng) {
    for (int i = 0; i < network->depth; i++) {
        char prefix[16];
        snprintf(prefix, sizeof prefix, "%d", i);
        lathe_lie_layer_build(context, &network->layers[i], parameters, prefix, channels, rng);
        channels = network->layers[i].width;
    }
    double bound = 1 / sqrt((double)channels);
    network->head_w = lathe_lie_weight(context, parameters, "head", "w", outputs, channels, rng);
    if (network->head != LATHE_LIE_EQUIVARIANT)
        network->head_b = lathe_parameters_add(
            context, parameters, "head", "b",
            lathe_tensor_uniform(context, LATHE_F64, LATHE_SHAPE(outputs), rng, -bound, bound));
    return lathe_ok(context);
}

static lathe_tensor *mix_channels(lathe_context *context, lathe_tensor *weight, lathe_tensor *x) {
    lathe_tensor *flat = lathe_op_reshape(context, x, LATHE_SHAPE(x->shape[0], -1));
    return lathe_op_reshape(context, lathe_op_matmul(context, weight, flat),
                            LATHE_SHAPE(weight->shape[0], x->shape[1], x->shape[2], x->shape[3]));
}

/* U x, where x = W `before`. If W widens, (U W) before is the cheaper way to it. */
static lathe_tensor *direction(lathe_context *context, lathe_tensor *u, lathe_tensor *w,
                               lathe_tensor *before, lathe_tensor *x) {
    return w->shape[1] < w->shape[0] ? mix_channels(context, lathe_op_matmul(context, u, w), before)
                                     : mix_channels(context, u, x);
}

/* [C, k, n, N] as [n, k, C N] */
static lathe_tensor *by_sample(lathe_context *context, lathe_tensor *x) {
    return lathe_op_reshape(context, lathe_op_transpose(context, x, 0, 2),
                            LATHE_SHAPE(x->shape[2], x->shape[1], -1));
}

/* Q x, where Q = mean(u v^T) (-K / max|K|) for each sample. */
static lathe_tensor *mean_mixer(lathe_context *context, const lathe_lie_algebra *algebra,
                                lathe_tensor *u, lathe_tensor *v) {
    double largest = 0;
    for (int64_t t = 0; t < algebra->form.count; t++)
        largest = fmax(largest, fabs(algebra->form.terms[t].value));
    lathe_tensor *sums = lathe_op_matmul_transposed(context, by_sample(context, u),
                                                    by_sample(context, v), false, true);
    return lathe_op_scale(context, lathe_op_matmul(context, sums, algebra->killing),
                          -1 / largest / (double)(u->shape[0] * u->shape[3]));
}

static lathe_tensor *mix_coordinates(lathe_context *context, lathe_tensor *q, lathe_tensor *x) {
    lathe_tensor *mixed =
        lathe_op_reshape(context, lathe_op_matmul(context, q, by_sample(context, x)),
                         LATHE_SHAPE(x->shape[2], x->shape[1], x->shape[0], x->shape[3]));
    return lathe_op_transpose(context, mixed, 0, 2);
}

static lathe_tensor *max_pool(lathe_context *context, const lathe_lie_algebra *algebra,
                              lathe_tensor *u, lathe_tensor *x) {
    lathe_tensor *scores = lathe_lie_apply(context, &algebra->form, x, mix_channels(context, u, x));
    lathe_tensor *best = lathe_op_broadcast(context, lathe_op_argmax(context, scores, 3, true),
                                            LATHE_SHAPE(x->shape[0], x->shape[1], x->shape[2], 1));
    return lathe_op_gather(context, x, best, 3);
}

lathe_tensor *lathe_lie_layer_forward(lathe_context *context, const lathe_lie_algebra *algebra,
                                      const lathe_lie_layer *layer, lathe_tensor *features) {
    if (layer->kind == LATHE_LIE_MEANPOOL)
        return lathe_op_mean(context, features, 3, true);
    if (layer->kind == LATHE_LIE_MAXPOOL)
        return max_pool(context, algebra, layer->u, features);
    lathe_tensor *x = mix_channels(context, layer->w, features);
    if (layer->kind == LATHE_LIE_LINEAR)
        return x;
    lathe_tensor *u = direction(context, layer->u, layer->w, features, x);
    if (layer->v) {
        lathe_tensor *v = direction(context, layer->v, layer->w, features, x);
        return lathe_op_add(context, x,
                            layer->kind == LATHE_LIE_MIX
                                ? mix_coordinates(context, mean_mixer(context, algebra, u, v), x)
                                : lathe_lie_apply(context, &algebra->bracket, u, v));
    }
    lathe_tensor *gate = lathe_op_relu(context, lathe_lie_apply(context, &algebra->form, x, u));
    if (layer->kind == LATHE_LIE_LEAKY)
        gate = lathe_op_scale(context, gate, 0.8);
    return lathe_op_add(context, x, lathe_lie_apply(context, &algebra->scaling, gate, u));
}

/* From layer `first` on. */
static lathe_tensor *finish(lathe_context *context, const lathe_lie_network *network, int first,
                            lathe_tensor *x) {
    const lathe_lie_algebra *algebra = network->algebra;
    int64_t n = x->shape[2];
    for (int i = first; i < network->depth; i++)
        x = lathe_lie_layer_forward(context, algebra, &network->layers[i], x);
    if (x->shape[3] > 1)
        x = lathe_op_mean(context, x, 3, true);
    if (network->head == LATHE_LIE_EQUIVARIANT) {
        x = lathe_op_reshape(context, mix_channels(context, network->head_w, x),
                             LATHE_SHAPE(-1, n));
        return lathe_op_reshape(context, lathe_op_transpose(context, x, 0, 1),
                                LATHE_SHAPE(n, -1, algebra->k));
    }
    x = lathe_op_reshape(context, lathe_lie_apply(context, &algebra->form, x, x),
                         LATHE_SHAPE(-1, n));
    return lathe_op_add(context,
                        lathe_op_matmul_transposed(context, x, network->head_w, true, true),
                        network->head_b);
}

static lathe_tensor *features_of(lathe_context *context, lathe_tensor *samples) {
    return lathe_op_permute(context, samples, LATHE_SHAPE(2, 3, 0, 1));
}

lathe_tensor *lathe_lie_forward(lathe_context *context, const lathe_lie_network *network,
                                lathe_tensor *samples) {
    return finish(context, network, 0, features_of(context, samples));
}

enum { SET_PART = 256, LARGE_SET = 16 * SET_PART };

/* What a part of a set adds to layer `stop`: its Q for a mix, and else its pooled features. The
 * mixes before that one use the whole set's Q, from `mixers`. */
static lathe_tensor *share_of(lathe_context *context, const lathe_lie_network *network,
                              lathe_tensor *const *mixers, int stop, lathe_tensor *part) {
    const lathe_lie_layer *layer = network->layers;
    lathe_tensor *x = features_of(context, part);
    for (int i = 0; i < stop; i++, layer++) {
        x = mixers[i] ? mix_channels(context, layer->w, x)
                      : lathe_lie_layer_forward(context, network->algebra, layer, x);
        if (mixers[i])
            x = lathe_op_add(context, x, mix_coordinates(context, mixers[i], x));
    }
    if (stop == network->depth || layer->kind != LATHE_LIE_MIX)
        return lathe_op_mean(context, x, 3, true);
    lathe_tensor *mixed = mix_channels(context, layer->w, x);
    return mean_mixer(context, network->algebra, direction(context, layer->u, layer->w, x, mixed),
                      direction(context, layer->v, layer->w, x, mixed));
}

/* A large set, such as a scan, goes through in parts: once for each mean over it, so that no
 * layer's features are ever held whole. */
static lathe_tensor *forward_in_parts(lathe_context *context, const lathe_lie_network *network,
                                      lathe_tensor *samples) {
    lathe_tensor *mixers[LATHE_LIE_MOST_LAYERS] = {0};
    int64_t size = samples->shape[1];
    for (int stop = 0;; stop++) {
        lathe_lie_kind kind =
            stop < network->depth ? network->layers[stop].kind : LATHE_LIE_MEANPOOL;
        if (kind == LATHE_LIE_MAXPOOL)
            return lathe_lie_forward(context, network, samples);
        if (kind != LATHE_LIE_MIX && kind != LATHE_LIE_MEANPOOL)
            continue;
        lathe_tensor *mean =
            lathe_op_scale(context,
                           share_of(context, network, mixers, stop,
                                    lathe_op_slice(context, samples, 1, 0, SET_PART)),
                           SET_PART / (double)size);
        for (int64_t first = SET_PART; first < size && lathe_ok(context); first += SET_PART) {
            int64_t end = first + SET_PART < size ? first + SET_PART : size;
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_tensor *part = lathe_op_slice(context, samples, 1, first, end);
            lathe_tensor_add_scaled(context, mean, (double)(end - first) / (double)size,
                                    share_of(context, network, mixers, stop, part));
            lathe_scope_close(context, scope);
        }
        if (kind == LATHE_LIE_MEANPOOL)
            return finish(context, network, stop + 1, mean);
        mixers[stop] = mean;
    }
}

lathe_tensor *lathe_lie_predict(lathe_context *context, const lathe_lie_network *network,
                                lathe_tensor *samples) {
    if (!lathe_ok(context))
        return lathe_poison();
    int64_t n = samples->shape[0], chunk = 256 / samples->shape[1] + 1;
    lathe_tensor *all =
        lathe_tensor_empty(context, LATHE_F64, network->head == LATHE_LIE_EQUIVARIANT ? 3 : 2,
                           (int64_t[]){n, network->head_w->shape[0], network->algebra->k});
    bool before = lathe_no_grad(context, true);
    for (int64_t first = 0; first < n && lathe_ok(context); first += chunk) {
        int64_t end = first + chunk < n ? first + chunk : n;
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor_assign(context, lathe_op_slice(context, all, 0, first, end),
                            (samples->shape[1] > LARGE_SET ? forward_in_parts : lathe_lie_forward)(
                                context, network, lathe_op_slice(context, samples, 0, first, end)));
        lathe_scope_close(context, scope);
    }
    lathe_no_grad(context, before);
    return all;
}

double lathe_lie_equivariance_error(lathe_context *context, const lathe_lie_network *network,
                                    lathe_tensor *samples, lathe_tensor *frames) {
    lathe_tensor *y = lathe_lie_predict(context, network, samples);
    lathe_tensor *miss = lathe_op_sub(
        context, lathe_lie_predict(context, network, lathe_lie_move(context, frames, samples)),
        network->head == LATHE_LIE_EQUIVARIANT ? lathe_lie_move(context, frames, y) : y);
    if (!lathe_ok(context))
        return NAN;
    double size = lathe_norm(miss->count, miss->data);
    return size == 0 ? 0 : size / lathe_norm(y->count, y->data);
}
