/* Convolution and its two adjoints. The gradients of each are the other two. */
#include "tensor/conv.h"
#include "tensor/image.h"
#include "tensor/op.h"

#include <inttypes.h>

enum { LONGEST = 1 << 20, NARROW = 32 * 32 /* channels times outputs */ };

static bool is_filled(const lathe_tensor *x) {
    return x->rank == 4 && x->shape[1] && x->shape[2] && x->shape[3];
}

static bool check_pair(lathe_context *context, const char *name, const lathe_tensor *a,
                       const lathe_tensor *b) {
    if (!lathe_check_tensor(context, name, b) || !lathe_check_floats(context, name, a, b))
        return false;
    if (!is_filled(a) || !is_filled(b))
        lathe_misuse(context, name, "needs [count, channels, height, width], not %s",
                     lathe_tensor_describe(is_filled(a) ? b : a).text);
    return !context->error.code;
}

static bool fit_axis(const lathe_conv *conv, lathe_conv_axis *axis) {
    if (axis->in < 1 || axis->in > LONGEST || axis->kernel < 1 ||
        axis->kernel > axis->in + 2 * conv->pad)
        return false;
    axis->out = (axis->in + 2 * conv->pad - axis->kernel) / conv->stride + 1;
    return true;
}

/* Fills in the size of y. */
static bool complete(lathe_context *context, const char *name, lathe_conv *conv) {
    if (conv->stride < 1 || conv->stride > LONGEST || conv->pad < 0 || conv->pad > LONGEST)
        lathe_misuse(context, name, "cannot have stride %" PRId64 " and padding %" PRId64,
                     conv->stride, conv->pad);
    else if (!conv->outputs || !fit_axis(conv, &conv->rows) || !fit_axis(conv, &conv->columns))
        lathe_misuse(context, name, "kernels %s do not fit images %s with padding %" PRId64,
                     lathe_shape_describe(
                         LATHE_SHAPE(conv->outputs, conv->rows.kernel, conv->columns.kernel))
                         .text,
                     lathe_shape_describe(LATHE_SHAPE(conv->rows.in, conv->columns.in)).text,
                     conv->pad);
    return !context->error.code;
}

#define X_SHAPE(c) LATHE_SHAPE((c).images, (c).channels, (c).rows.in, (c).columns.in)
#define Y_SHAPE(c) LATHE_SHAPE((c).images, (c).outputs, (c).rows.out, (c).columns.out)
#define WEIGHT_SHAPE(c) LATHE_SHAPE((c).outputs, (c).channels, (c).rows.kernel, (c).columns.kernel)

static bool check_shape(lathe_context *context, const char *name, const char *what,
                        const lathe_tensor *x, int rank, const int64_t *shape) {
    if (!lathe_has_shape(x, rank, shape))
        lathe_misuse(context, name, "%s must be %s, not %s", what,
                     lathe_shape_describe(rank, shape).text, lathe_tensor_describe(x).text);
    return !context->error.code;
}

static lathe_conv of_images(const lathe_tensor *x, int64_t outputs, int64_t height, int64_t width,
                            int64_t stride, int64_t pad) {
    return (lathe_conv){x->dtype,
                        x->shape[0],
                        x->shape[1],
                        outputs,
                        stride,
                        pad,
                        .rows = {x->shape[2], height, 0},
                        .columns = {x->shape[3], width, 0}};
}

static lathe_tensor *to_x(lathe_context *context, const lathe_conv *c, lathe_tensor *y,
                          lathe_tensor *weight) {
    return lathe_op_conv_transposed(context, y, weight, c->stride, c->pad, c->rows.in,
                                    c->columns.in);
}

static lathe_tensor *to_y(lathe_context *context, const lathe_conv *c, lathe_tensor *x,
                          lathe_tensor *weight) {
    return lathe_op_conv(context, x, weight, NULL, c->stride, c->pad);
}

static lathe_tensor *to_weight(lathe_context *context, const lathe_conv *c, lathe_tensor *x,
                               lathe_tensor *y) {
    return lathe_op_conv_weights(context, x, y, c->stride, c->pad, c->rows.kernel,
                                 c->columns.kernel);
}

/* [images, outputs, positions] */
static lathe_tensor *flat_images(lathe_context *context, const lathe_conv *c, lathe_tensor *y) {
    return lathe_op_reshape(context, y,
                            LATHE_SHAPE(c->images, c->outputs, c->rows.out * c->columns.out));
}

static void conv_backward(lathe_context *context, const lathe_backward *at) {
    if (at->wanted[0])
        at->gradients[0] = to_x(context, at->saved, at->gradient, at->inputs[1]);
    if (at->wanted[1])
        at->gradients[1] = to_weight(context, at->saved, at->inputs[0], at->gradient);
    if (at->count == 3 && at->wanted[2])
        at->gradients[2] =
            lathe_op_sum(context, flat_images(context, at->saved, at->gradient), 2, false);
}

static bool describe(lathe_context *context, const lathe_tensor *x, const lathe_tensor *weight,
                     const lathe_tensor *bias, int64_t stride, int64_t pad, lathe_conv *conv) {
    const char *name = "conv";
    if (!check_pair(context, name, x, weight) || !lathe_check_floats(context, name, x, bias))
        return false;
    *conv = of_images(x, weight->shape[0], weight->shape[2], weight->shape[3], stride, pad);
    return complete(context, name, conv) &&
           check_shape(context, name, "the weight", weight, WEIGHT_SHAPE(*conv)) &&
           (!bias || check_shape(context, name, "the bias", bias, 1, &conv->outputs));
}

static lathe_tensor *convolve(lathe_context *context, const lathe_op *op, const lathe_conv *conv,
                              lathe_tensor *x, lathe_tensor *weight, lathe_tensor *bias,
                              lathe_tensor *y) {
    if (y->count)
        lathe_conv_forward(context, conv, x->data, weight->data, bias ? bias->data : NULL, y->data);
    return lathe_record_op(context, op, y, bias ? 3 : 2, (lathe_tensor *[]){x, weight, bias}, conv,
                           sizeof *conv);
}

lathe_tensor *lathe_op_conv(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                            lathe_tensor *bias, int64_t stride, int64_t pad) {
    static const lathe_op op = {.name = "conv", .backward = conv_backward};
    lathe_conv conv;
    if (!describe(context, x, weight, bias, stride, pad, &conv))
        return lathe_poison();
    return convolve(context, &op, &conv, x, weight, bias,
                    lathe_tensor_empty(context, x->dtype, Y_SHAPE(conv)));
}

static void pooled_backward(lathe_context *context, const lathe_backward *at) {
    const lathe_conv *c = at->saved;
    if (!context->no_grad) {
        lathe_backward plain = *at;
        plain.gradient = lathe_conv_unpool(context, c, at->gradient);
        conv_backward(context, &plain);
        return;
    }
    if (at->wanted[0] &&
        (at->gradients[0] = lathe_tensor_empty(context, c->dtype, X_SHAPE(*c)))->count)
        lathe_conv_to_inputs(context, c, at->gradient->data, at->inputs[1]->data,
                             at->gradients[0]->data);
    if (at->wanted[1] &&
        (at->gradients[1] = lathe_tensor_empty(context, c->dtype, WEIGHT_SHAPE(*c)))->count)
        lathe_conv_to_weights(context, c, false, at->inputs[0]->data, at->gradient->data,
                              at->gradients[1]->data);
    if (at->count == 3 && at->wanted[2])
        at->gradients[2] = lathe_op_sum(
            context,
            lathe_op_reshape(context, at->gradient, LATHE_SHAPE(c->images, c->outputs, -1)), 2,
            false);
}

lathe_tensor *lathe_op_conv_max_pool(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                                     lathe_tensor *bias, int64_t stride, int64_t pad,
                                     int64_t kernel) {
    static const lathe_op op = {.name = "conv_max_pool", .backward = pooled_backward};
    lathe_conv c;
    if (!describe(context, x, weight, bias, stride, pad, &c))
        return lathe_poison();
    if (kernel != 2 || !c.images || c.rows.out < 2 || c.columns.out < 2 ||
        c.channels * c.outputs > NARROW)
        return lathe_op_max_pool(context, lathe_op_conv(context, x, weight, bias, stride, pad),
                                 kernel);
    const int64_t shape[] = {c.images, c.outputs, c.rows.out / 2, c.columns.out / 2};
    c.choices = lathe_tensor_empty(context, x->dtype, 4, shape)->data;
    return convolve(context, &op, &c, x, weight, bias,
                    lathe_tensor_empty(context, x->dtype, 4, shape));
}

static void transposed_backward(lathe_context *context, const lathe_backward *at) {
    if (at->wanted[0])
        at->gradients[0] = to_y(context, at->saved, at->gradient, at->inputs[1]);
    if (at->wanted[1])
        at->gradients[1] = to_weight(context, at->saved, at->gradient, at->inputs[0]);
}

lathe_tensor *lathe_op_conv_transposed(lathe_context *context, lathe_tensor *y,
                                       lathe_tensor *weight, int64_t stride, int64_t pad,
                                       int64_t height, int64_t width) {
    static const lathe_op op = {.name = "conv_transposed", .backward = transposed_backward};
    if (!check_pair(context, op.name, y, weight))
        return lathe_poison();
    lathe_tensor like = {y->dtype, .shape = {y->shape[0], weight->shape[1], height, width}};
    lathe_conv conv =
        of_images(&like, weight->shape[0], weight->shape[2], weight->shape[3], stride, pad);
    if (!complete(context, op.name, &conv) || !check_shape(context, op.name, "y", y, Y_SHAPE(conv)))
        return lathe_poison();
    lathe_tensor *x = lathe_tensor_empty(context, y->dtype, X_SHAPE(conv));
    if (x->count)
        lathe_conv_to_inputs(context, &conv, y->data, weight->data, x->data);
    return lathe_record_op(context, &op, x, LATHE_TENSORS(y, weight), &conv, sizeof conv);
}

static void weights_backward(lathe_context *context, const lathe_backward *at) {
    if (at->wanted[0])
        at->gradients[0] = to_x(context, at->saved, at->inputs[1], at->gradient);
    if (at->wanted[1])
        at->gradients[1] = to_y(context, at->saved, at->inputs[0], at->gradient);
}

lathe_tensor *lathe_op_conv_weights(lathe_context *context, lathe_tensor *x, lathe_tensor *y,
                                    int64_t stride, int64_t pad, int64_t height, int64_t width) {
    static const lathe_op op = {.name = "conv_weights", .backward = weights_backward};
    if (!check_pair(context, op.name, x, y))
        return lathe_poison();
    lathe_conv conv = of_images(x, y->shape[1], height, width, stride, pad);
    if (!complete(context, op.name, &conv) || !check_shape(context, op.name, "y", y, Y_SHAPE(conv)))
        return lathe_poison();
    lathe_tensor *weight = lathe_tensor_empty(context, x->dtype, WEIGHT_SHAPE(conv));
    if (weight->count)
        lathe_conv_to_weights(context, &conv, false, x->data, y->data, weight->data);
    return lathe_record_op(context, &op, weight, LATHE_TENSORS(x, y), &conv, sizeof conv);
}

lathe_tensor *lathe_op_conv_weights_each(lathe_context *context, lathe_tensor *x, lathe_tensor *y,
                                         int64_t kernel, int64_t stride, int64_t pad) {
    const char *name = "conv_weights_each";
    if (!check_pair(context, name, x, y))
        return lathe_poison();
    lathe_conv conv = of_images(x, y->shape[1], kernel, kernel, stride, pad);
    if (!complete(context, name, &conv) || !check_shape(context, name, "y", y, Y_SHAPE(conv)))
        return lathe_poison();
    const int64_t shape[] = {conv.images, conv.outputs, conv.channels, kernel, kernel};
    if ((x->tracked || y->tracked) && !context->no_grad) {
        lathe_tensor *products = lathe_op_matmul_transposed(
            context, flat_images(context, &conv, y),
            lathe_op_unfold(context, x, kernel, stride, pad), false, true);
        return lathe_op_reshape(context, products, 5, shape);
    }
    lathe_tensor *weights = lathe_tensor_empty(context, x->dtype, 5, shape);
    if (weights->count)
        lathe_conv_to_weights(context, &conv, true, x->data, y->data, weights->data);
    return lathe_ok(context) ? weights : lathe_poison();
}

lathe_tensor *lathe_op_unfold(lathe_context *context, lathe_tensor *x, int64_t kernel,
                              int64_t stride, int64_t pad) {
    if (!check_pair(context, "unfold", x, x))
        return lathe_poison();
    lathe_conv c = of_images(x, 1, kernel, kernel, stride, pad);
    if (!complete(context, "unfold", &c))
        return lathe_poison();
    int64_t height = c.rows.in + 2 * pad, width = c.columns.in + 2 * pad;
    lathe_tensor *places = lathe_tensor_empty(
        context, LATHE_I64, LATHE_SHAPE(kernel * kernel, c.rows.out, c.columns.out));
    if (!lathe_ok(context))
        return lathe_poison();
    int64_t *place = places->data;
    for (int64_t tap = 0; tap < kernel * kernel; tap++)
        for (int64_t row = 0; row < c.rows.out; row++)
            for (int64_t column = 0; column < c.columns.out; column++)
                *place++ = (row * stride + tap / kernel) * width + column * stride + tap % kernel;
    x = lathe_op_pad(context, lathe_op_pad(context, x, 2, pad, pad), 3, pad, pad);
    x = lathe_op_reshape(context, x, LATHE_SHAPE(c.images, c.channels, height * width));
    x = lathe_op_index_select(context, x, lathe_op_reshape(context, places, 1, &places->count), 2);
    if (!lathe_ok(context))
        return lathe_poison();
    return lathe_op_reshape(
        context, x,
        LATHE_SHAPE(c.images, c.channels * kernel * kernel, c.rows.out * c.columns.out));
}
