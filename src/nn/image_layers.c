#include "nn/image_layers.h"

#include "tensor/op.h"

#include <math.h>

lathe_conv_layer lathe_conv_layer_new(lathe_context *context, lathe_parameters *parameters,
                                      const char *name, lathe_dtype dtype, lathe_conv_design design,
                                      lathe_rng *rng) {
    const int64_t shape[] = {design.out, design.in, design.kernel, design.kernel};
    if (design.in < 1 || design.out < 1 || design.kernel < 1 || design.stride < 1 || design.pad < 0)
        lathe_misuse(context, "conv",
                     "the lengths %s and the stride must be at least 1, and the padding at least 0",
                     lathe_shape_describe(4, shape).text);
    lathe_conv_layer layer = {.stride = design.stride, .pad = design.pad};
    lathe_arena_mark scope = lathe_scope_open(context);
    double bound = 1 / sqrt((double)design.in) / (double)design.kernel;
    layer.weight =
        lathe_parameters_add(context, parameters, name, "weight",
                             lathe_tensor_uniform(context, dtype, 4, shape, rng, -bound, bound));
    if (!design.no_bias)
        layer.bias = lathe_parameters_add(
            context, parameters, name, "bias",
            lathe_tensor_uniform(context, dtype, 1, shape, rng, -bound, bound));
    lathe_scope_close(context, scope);
    return layer;
}

lathe_tensor *lathe_conv_layer_forward(lathe_context *context, const lathe_conv_layer *layer,
                                       lathe_tensor *x) {
    return lathe_op_conv(context, x, layer->weight, layer->bias, layer->stride, layer->pad);
}

lathe_tensor *lathe_group_norm_forward(lathe_context *context, const lathe_layer *layer,
                                       lathe_tensor *x, int64_t groups) {
    return lathe_op_group_norm(context, x, layer->weight, layer->bias, groups, LATHE_NORM_EPSILON);
}

lathe_batch_norm lathe_batch_norm_new(lathe_context *context, lathe_parameters *parameters,
                                      lathe_parameters *buffers, const char *name,
                                      lathe_dtype dtype, int64_t channels) {
    lathe_layer affine = lathe_layer_norm_new(context, parameters, name, dtype, channels);
    lathe_tensor *mean = lathe_parameters_hold(context, buffers, name, "running_mean", affine.bias);
    return (lathe_batch_norm){
        affine.weight, affine.bias, mean,
        lathe_parameters_hold(context, buffers, name, "running_var", affine.weight)};
}

static lathe_tensor *by_running_statistics(lathe_context *context, const lathe_batch_norm *layer,
                                           lathe_tensor *x) {
    lathe_tensor *deviation =
        lathe_op_sqrt(context, lathe_op_shift(context, layer->variance, LATHE_NORM_EPSILON));
    lathe_tensor *scale = lathe_op_div(context, layer->weight, deviation);
    lathe_tensor *shift =
        lathe_op_sub(context, layer->bias, lathe_op_mul(context, layer->mean, scale));
    const int64_t shape[LATHE_MAX_RANK] = {x->shape[1], 1, 1, 1, 1, 1};
    x = lathe_op_mul(context, x, lathe_op_reshape(context, scale, x->rank - 1, shape));
    return lathe_op_add(context, x, lathe_op_reshape(context, shift, x->rank - 1, shape));
}

static void approach(lathe_tensor *running, int64_t channel, double value) {
    if (isfinite(value))
        lathe_tensor_set(running, channel, 0.9 * lathe_tensor_at(running, channel) + 0.1 * value);
}

lathe_tensor *lathe_batch_norm_forward(lathe_context *context, const lathe_batch_norm *layer,
                                       lathe_tensor *x, bool training) {
    if (!lathe_check_floats(context, "batch_norm", x, layer->weight))
        return lathe_poison();
    int64_t channels = layer->weight->count;
    if (x->rank < 2 || x->shape[1] != channels)
        return lathe_misuse(context, "batch_norm", "the input %s does not fit the weight %s",
                            lathe_tensor_describe(x).text,
                            lathe_tensor_describe(layer->weight).text);
    if (!training)
        return by_running_statistics(context, layer, x);
    if (x->count <= channels)
        return lathe_misuse(context, "batch_norm", "training needs more than one value a channel");
    double size = (double)x->count / (double)channels;
    lathe_tensor *moments;
    x = lathe_op_batch_norm(context, x, layer->weight, layer->bias, LATHE_NORM_EPSILON, &moments);
    for (int64_t c = 0; c < channels && !context->error.code; c++) {
        approach(layer->mean, c, lathe_tensor_at(moments, 2 * c));
        approach(layer->variance, c, lathe_tensor_at(moments, 2 * c + 1) * size / (size - 1));
    }
    return x;
}
