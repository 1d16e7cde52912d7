#include "methods/purify/plain_vit.h"

#include "tensor/image.h"
#include "tensor/op.h"

#include <math.h>

static lathe_tensor *mapped(lathe_context *context, const lathe_affine *map, lathe_tensor *x) {
    return lathe_op_linear(context, x, map->weight, map->bias);
}

/* A LayerNorm is a group norm of one group, in which each token is an image. */
static lathe_tensor *normed(lathe_context *context, const lathe_vit *vit, const lathe_affine *norm,
                            lathe_tensor *x) {
    lathe_tensor *rows = lathe_op_reshape(context, x, LATHE_SHAPE(-1, vit->design.width));
    rows = lathe_op_group_norm(context, rows, norm->weight, norm->bias, 1, vit->design.epsilon);
    return lathe_op_reshape(context, rows, x->rank, x->shape);
}

static lathe_tensor *attended(lathe_context *context, const lathe_vit *vit,
                              const lathe_vit_layer *layer, lathe_tensor *x) {
    const lathe_affine *maps[] = {&layer->q, &layer->k, &layer->v};
    int64_t size = vit->design.width / vit->design.heads;
    lathe_tensor *heads[3];
    for (int i = 0; i < 3; i++) {
        lathe_tensor *y =
            lathe_op_reshape(context, mapped(context, maps[i], x),
                             LATHE_SHAPE(x->shape[0], x->shape[1], vit->design.heads, size));
        heads[i] = lathe_op_transpose(context, y, 1, 2);
    }
    lathe_tensor *scores = lathe_op_matmul_transposed(
        context, lathe_op_scale(context, heads[0], 1 / sqrt((double)size)), heads[1], false, true);
    lathe_tensor *y = lathe_op_matmul(context, lathe_op_softmax(context, scores, -1), heads[2]);
    y = lathe_op_reshape(context, lathe_op_transpose(context, y, 1, 2), x->rank, x->shape);
    return mapped(context, &layer->o, y);
}

/* The embedding is affine: a convolution, plus what a blank image gets. */
static lathe_tensor *embedded(lathe_context *context, const lathe_vit *vit, lathe_tensor *x) {
    lathe_tensor *blank = lathe_tensor_full(
        context, LATHE_F32, LATHE_SHAPE(1, x->shape[1], x->shape[2], x->shape[3]), 0);
    lathe_tensor *y = lathe_op_conv(context, x, vit->patches.weight, NULL, vit->design.patch, 0);
    y = lathe_op_reshape(context, y, LATHE_SHAPE(x->shape[0], vit->design.width, -1));
    y = lathe_op_pad(context, lathe_op_transpose(context, y, 1, 2), 1, 1, 0);
    return lathe_op_add(context, y, lathe_vit_embed(context, vit, blank));
}

/* x/2 (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))) */
static lathe_tensor *tanh_gelu(lathe_context *context, lathe_tensor *x) {
    lathe_tensor *factor =
        lathe_op_shift(context, lathe_op_scale(context, lathe_op_square(context, x), 0.044715), 1);
    lathe_tensor *inner =
        lathe_op_scale(context, lathe_op_mul(context, x, factor), 2 * sqrt(2 / M_PI));
    return lathe_op_mul(context, x, lathe_op_sigmoid(context, inner));
}

lathe_tensor *lathe_purify_plain_vit(lathe_context *context, const lathe_vit *vit,
                                     lathe_tensor *x) {
    x = embedded(context, vit, x);
    for (int64_t i = 0; i < vit->design.depth; i++) {
        const lathe_vit_layer *layer = &vit->layers[i];
        x = lathe_op_add(context, x,
                         attended(context, vit, layer, normed(context, vit, &layer->norm1, x)));
        lathe_tensor *y = mapped(context, &layer->up, normed(context, vit, &layer->norm2, x));
        y = vit->design.tanh_gelu ? tanh_gelu(context, y) : lathe_op_gelu(context, y);
        x = lathe_op_add(context, x, mapped(context, &layer->down, y));
    }
    x = lathe_op_reshape(context, lathe_op_slice(context, x, 1, 0, 1),
                         LATHE_SHAPE(-1, vit->design.width));
    return mapped(context, &vit->head, normed(context, vit, &vit->norm, x));
}
