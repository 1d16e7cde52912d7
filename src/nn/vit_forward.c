#include "nn/vit.h"

#include "nn/fused.h"
#include "tensor/op.h"
#include "tensor/stored_product.h"

#include <math.h>

static void affine_backward(lathe_context *context, const lathe_backward *at) {
    lathe_array matrix = lathe_tensor_array(at->inputs[1]);
    if (at->wanted[0])
        at->gradients[0] = lathe_stored_linear(context, at->gradient, &matrix, true);
    if (at->wanted[1])
        at->gradients[1] = lathe_weight_gradient(context, at->inputs[0], at->gradient);
    at->gradients[2] = at->wanted[2] ? at->gradient : NULL;
}

lathe_tensor *lathe_affine_apply(lathe_context *context, const lathe_affine *map, lathe_tensor *x) {
    static const lathe_op op = {"affine", affine_backward, .first_order = true};
    if (!map->bias)
        return lathe_trained_linear(context, x, map->weight);
    if (!lathe_check_f32(context, op.name, x, 1) ||
        !lathe_check_f32(context, op.name, map->weight, 2) ||
        !lathe_check_f32(context, op.name, map->bias, 1))
        return lathe_poison();
    int64_t out = map->weight->shape[0], in = map->weight->shape[1], shape[LATHE_MAX_RANK];
    if (!in || x->shape[x->rank - 1] != in || map->bias->count != out)
        return lathe_misuse(context, op.name, "the input %s does not fit the weight %s",
                            lathe_tensor_describe(x).text, lathe_tensor_describe(map->weight).text);
    memcpy(shape, x->shape, sizeof shape);
    shape[x->rank - 1] = out;
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, x->rank, shape);
    if (lathe_ok(context))
        lathe_stored_gemm(&(lathe_stored_product){
            x->count / in, out, in, x->data, map->weight->data, y->data, in, in, out, LATHE_F32,
            .transpose_b = true, .cancel = context->cancel, .bias = map->bias->data});
    return lathe_record_op(context, &op, y, LATHE_TENSORS(x, map->weight, map->bias), NULL, 0);
}

/* torch's bicubic interpolation as a matrix [to, from]: a = -0.75, half-pixel centres, clamped
 * edges and no widening. It is not Pillow's. */
static lathe_tensor *cubic_matrix(lathe_context *context, int64_t from, int64_t to) {
    const double a = -0.75;
    lathe_tensor *matrix = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(to, from), 0);
    for (int64_t i = 0; i < to && lathe_ok(context); i++) {
        double centre = ((double)i + 0.5) * (double)from / (double)to - 0.5;
        for (int64_t j = (int64_t)floor(centre) - 1, stop = j + 4; j < stop; j++) {
            double d = fabs(centre - (double)j);
            ((float *)matrix->data)[i * from + (j < 0      ? 0
                                                : j < from ? j
                                                           : from - 1)] +=
                (float)(d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1
                               : (((d - 5) * d + 8) * d - 4) * a);
        }
    }
    return matrix;
}

static lathe_tensor *positions_for(lathe_context *context, const lathe_vit *vit, int64_t rows,
                                   int64_t columns) {
    int64_t grid = vit->design.grid, width = vit->design.width;
    if (rows == grid && columns == grid)
        return vit->positions;
    lathe_tensor *all = lathe_op_reshape(context, vit->positions, LATHE_SHAPE(-1, width));
    lathe_tensor *table = lathe_op_slice(context, all, 0, 1, 1 + grid * grid);
    table = lathe_op_matmul(context, cubic_matrix(context, grid, rows),
                            lathe_op_reshape(context, table, LATHE_SHAPE(grid, -1)));
    table = lathe_op_matmul(context, cubic_matrix(context, grid, columns),
                            lathe_op_reshape(context, table, LATHE_SHAPE(rows, grid, width)));
    return lathe_op_concat(context,
                           LATHE_TENSORS(lathe_op_slice(context, all, 0, 0, 1),
                                         lathe_op_reshape(context, table, LATHE_SHAPE(-1, width))),
                           0);
}

/* In F64: a flat patch under an edge filter is a long sum that cancels, and in F32 its rounding
 * would be the largest error in the whole model. */
static lathe_tensor *project(lathe_context *context, const lathe_vit *vit, lathe_tensor *patches) {
    lathe_tensor *weight =
        lathe_op_reshape(context, vit->patches.weight, LATHE_SHAPE(vit->design.width, -1));
    lathe_tensor *bias =
        vit->patches.bias ? lathe_op_cast(context, vit->patches.bias, LATHE_F64) : NULL;
    lathe_tensor *wide = lathe_op_linear(context, lathe_op_cast(context, patches, LATHE_F64),
                                         lathe_op_cast(context, weight, LATHE_F64), bias);
    return lathe_op_cast(context, wide, LATHE_F32);
}

lathe_tensor *lathe_vit_embed(lathe_context *context, const lathe_vit *vit, lathe_tensor *images) {
    const lathe_vit_design *d = &vit->design;
    if (!lathe_check_f32(context, "vit", images, 4))
        return lathe_poison();
    int64_t count = images->shape[0], p = d->patch;
    int64_t rows = images->shape[2] / p, columns = images->shape[3] / p;
    if (images->shape[1] != d->channels || !rows || !columns)
        return lathe_misuse(context, "vit", "%s does not fit %d channels and patches of %d",
                            lathe_tensor_describe(images).text, (int)d->channels, (int)p);
    lathe_tensor *x = lathe_op_slice(context, images, 2, 0, rows * p);
    x = lathe_op_slice(context, x, 3, 0, columns * p);
    x = lathe_op_reshape(context, x, LATHE_SHAPE(count, d->channels, rows, p, columns, p));
    x = lathe_op_permute(context, x, LATHE_SHAPE(0, 2, 4, 1, 3, 5));
    x = project(context, vit, lathe_op_reshape(context, x, LATHE_SHAPE(count, rows * columns, -1)));
    lathe_tensor *cls = lathe_op_broadcast(context, vit->cls, LATHE_SHAPE(count, 1, d->width));
    return lathe_op_add(context, lathe_op_concat(context, LATHE_TENSORS(cls, x), 1),
                        positions_for(context, vit, rows, columns));
}

static lathe_tensor *add_branch(lathe_context *context, lathe_tensor *x, lathe_tensor *branch,
                                lathe_tensor *scale) {
    return lathe_op_add(context, x, scale ? lathe_op_mul(context, branch, scale) : branch);
}

static lathe_tensor *block(lathe_context *context, const lathe_vit_design *d,
                           const lathe_vit_layer *layer, lathe_tensor *x) {
    lathe_tensor *h =
        lathe_layer_norm(context, x, layer->norm1.weight, layer->norm1.bias, d->epsilon);
    lathe_tensor *q = lathe_affine_apply(context, &layer->q, h);
    /* The keys' bias adds one number to all of a query's scores, so it changes only rounding. */
    lathe_tensor *k = lathe_trained_linear(context, h, layer->k.weight);
    h = lathe_attention(context, q, k, lathe_affine_apply(context, &layer->v, h), (int)d->heads,
                        false);
    x = add_branch(context, x, lathe_affine_apply(context, &layer->o, h), layer->scale1);
    h = lathe_layer_norm(context, x, layer->norm2.weight, layer->norm2.bias, d->epsilon);
    h = lathe_affine_apply(context, &layer->up, h);
    h = d->swiglu ? lathe_swiglu(context, lathe_op_slice(context, h, -1, 0, d->hidden),
                                 lathe_op_slice(context, h, -1, d->hidden, 2 * d->hidden))
                  : lathe_gelu(context, h, !d->tanh_gelu);
    return add_branch(context, x, lathe_affine_apply(context, &layer->down, h), layer->scale2);
}

static bool records(const lathe_context *context, const lathe_vit *vit, const lathe_tensor *x,
                    int64_t first, int64_t stop) {
    size_t end = stop < vit->design.depth ? vit->layers[stop].first : vit->parameters.count;
    bool tracked = x->tracked;
    for (size_t i = vit->layers[first].first; i < end; i++)
        tracked |= vit->parameters.items[i]->tracked;
    return tracked && !context->no_grad;
}

lathe_tensor *lathe_vit_blocks(lathe_context *context, const lathe_vit *vit, lathe_tensor *tokens,
                               int64_t first, int64_t stop) {
    enum { ROWS = 516 }; /* tokens at a time, so that a block's temporaries stay in the cache */
    if (!lathe_check_f32(context, "vit", tokens, 3))
        return lathe_poison();
    if (first >= stop || records(context, vit, tokens, first, stop)) {
        for (int64_t i = first; i < stop; i++)
            tokens = block(context, &vit->design, &vit->layers[i], tokens);
        return tokens;
    }
    lathe_tensor *out = lathe_tensor_empty(context, LATHE_F32, 3, tokens->shape);
    lathe_tensor_assign(context, out, tokens);
    int64_t count = tokens->shape[0], group = ROWS / tokens->shape[1] ? ROWS / tokens->shape[1] : 1;
    for (int64_t at = 0; at < count; at += group)
        for (int64_t i = first; i < stop; i++) {
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_tensor *part =
                lathe_op_slice(context, out, 0, at, at + group < count ? at + group : count);
            lathe_tensor_assign(context, part, block(context, &vit->design, &vit->layers[i], part));
            lathe_scope_close(context, scope);
        }
    return lathe_ok(context) ? out : lathe_poison();
}

lathe_tensor *lathe_vit_norm(lathe_context *context, const lathe_vit *vit, lathe_tensor *tokens) {
    return lathe_layer_norm(context, tokens, vit->norm.weight, vit->norm.bias, vit->design.epsilon);
}

lathe_tensor *lathe_vit_forward(lathe_context *context, const lathe_vit *vit,
                                lathe_tensor *images) {
    lathe_tensor *tokens = lathe_vit_embed(context, vit, images);
    return lathe_vit_norm(context, vit,
                          lathe_vit_blocks(context, vit, tokens, 0, vit->design.depth));
}

lathe_tensor *lathe_vit_logits(lathe_context *context, const lathe_vit *vit, lathe_tensor *tokens) {
    if (!vit->design.labels)
        return lathe_misuse(context, "vit", "the model has no classification head");
    lathe_tensor *x = lathe_op_reshape(context, lathe_op_slice(context, tokens, 1, 0, 1),
                                       LATHE_SHAPE(-1, vit->design.width));
    if (vit->design.dinov2) { /* its head also reads the mean patch */
        lathe_tensor *patches = lathe_op_slice(context, tokens, 1, 1, tokens->shape[1]);
        x = lathe_op_concat(context, LATHE_TENSORS(x, lathe_op_mean(context, patches, 1, false)),
                            1);
    }
    return lathe_affine_apply(context, &vit->head, x);
}
