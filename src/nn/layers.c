#include "nn/layers.h"

#include "base/text.h"
#include "tensor/op.h"

#include <math.h>

lathe_layer lathe_linear_new(lathe_context *context, lathe_parameters *parameters, const char *name,
                             lathe_dtype dtype, int64_t in, int64_t out, lathe_rng *rng) {
    if (in < 1 || out < 1)
        lathe_misuse(context, "linear", "the widths %s must be at least 1",
                     lathe_shape_describe(LATHE_SHAPE(in, out)).text);
    lathe_arena_mark scope = lathe_scope_open(context);
    double bound = 1 / sqrt((double)in);
    lathe_tensor *weight =
        lathe_tensor_uniform(context, dtype, LATHE_SHAPE(out, in), rng, -bound, bound);
    lathe_tensor *bias = lathe_tensor_uniform(context, dtype, LATHE_SHAPE(out), rng, -bound, bound);
    weight = lathe_parameters_add(context, parameters, name, "weight", weight);
    bias = lathe_parameters_add(context, parameters, name, "bias", bias);
    lathe_scope_close(context, scope);
    return (lathe_layer){weight, bias};
}

lathe_tensor *lathe_linear_forward(lathe_context *context, const lathe_layer *layer,
                                   lathe_tensor *x) {
    return lathe_op_linear(context, x, layer->weight, layer->bias);
}

lathe_layer lathe_layer_norm_new(lathe_context *context, lathe_parameters *parameters,
                                 const char *name, lathe_dtype dtype, int64_t width) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *weight = lathe_tensor_full(context, dtype, 1, &width, 1);
    lathe_tensor *bias = lathe_tensor_full(context, dtype, 1, &width, 0);
    weight = lathe_parameters_add(context, parameters, name, "weight", weight);
    bias = lathe_parameters_add(context, parameters, name, "bias", bias);
    lathe_scope_close(context, scope);
    return (lathe_layer){weight, bias};
}

lathe_tensor *lathe_layer_norm_forward(lathe_context *context, const lathe_layer *layer,
                                       lathe_tensor *x) {
    if (!lathe_check_floats(context, "layer_norm", x, layer->weight))
        return lathe_poison();
    if (x->rank < 1 || x->shape[x->rank - 1] != layer->weight->count)
        return lathe_misuse(context, "layer_norm", "the input %s does not fit the weight %s",
                            lathe_tensor_describe(x).text,
                            lathe_tensor_describe(layer->weight).text);
    lathe_tensor *centred = lathe_op_sub(context, x, lathe_op_mean(context, x, -1, true));
    lathe_tensor *variance = lathe_op_mean(context, lathe_op_square(context, centred), -1, true);
    lathe_tensor *deviation = lathe_op_sqrt(context, lathe_op_shift(context, variance, 1e-5));
    lathe_tensor *standard = lathe_op_div(context, centred, deviation);
    return lathe_op_add(context, lathe_op_mul(context, standard, layer->weight), layer->bias);
}

static bool check_rate(lathe_context *context, double rate) {
    return (rate >= 0 && rate < 1) ||
           lathe_refuse(&context->error, "dropout must be at least 0 and below 1, not %g", rate);
}

lathe_tensor *lathe_dropout(lathe_context *context, lathe_tensor *x, double rate, lathe_rng *rng) {
    if (!lathe_check_floats(context, "dropout", x, NULL) || !check_rate(context, rate))
        return lathe_poison();
    if (!rng || rate == 0)
        return x;
    lathe_tensor *mask = lathe_tensor_empty(context, x->dtype, x->rank, x->shape);
    for (int64_t i = 0; i < mask->count; i++)
        lathe_tensor_set(mask, i, lathe_rng_uniform(rng) < rate ? 0 : 1 / (1 - rate));
    return lathe_op_mul(context, x, mask);
}

static void choose_activation(lathe_context *context, lathe_mlp *mlp, const char *name) {
    static lathe_tensor *(*const functions[])(lathe_context *, lathe_tensor *) = {
        lathe_op_relu,     lathe_op_tanh, lathe_op_sigmoid,
        lathe_op_softplus, lathe_op_gelu, lathe_op_silu};
    lathe_strings names = lathe_split(LATHE_ACTIVATIONS, ',');
    long found = name ? lathe_strings_find(&names, name) : 0;
    if (found < 0)
        lathe_refuse_unknown(&context->error, "activation", name, &names);
    else
        mlp->activation = functions[found];
    lathe_strings_free(&names);
}

static char *module_name(const char *prefix, int position) {
    return prefix && *prefix ? lathe_format("%s.%d", prefix, position)
                             : lathe_format("%d", position);
}

lathe_mlp lathe_mlp_new(lathe_context *context, lathe_parameters *parameters, const char *name,
                        const lathe_mlp_design *design, lathe_rng *rng) {
    lathe_mlp mlp = {.depth = design->width_count - 1, .dropout = design->dropout};
    if (mlp.depth < 1 || mlp.depth > LATHE_MLP_MOST_LAYERS)
        lathe_misuse(context, "mlp", "needs 2 to %d widths, not %d", LATHE_MLP_MOST_LAYERS + 1,
                     design->width_count);
    check_rate(context, design->dropout);
    choose_activation(context, &mlp, design->activation);
    int modules_each = 2 + design->layer_norm + (design->dropout > 0);
    for (int i = 0; i < mlp.depth && lathe_ok(context); i++) {
        char *linear = module_name(name, i * modules_each),
             *norm = module_name(name, i * modules_each + 1);
        int64_t out = design->widths[i + 1];
        mlp.linear[i] = lathe_linear_new(context, parameters, linear, design->dtype,
                                         design->widths[i], out, rng);
        if (design->layer_norm && i < mlp.depth - 1)
            mlp.norm[i] = lathe_layer_norm_new(context, parameters, norm, design->dtype, out);
        free(linear);
        free(norm);
    }
    return lathe_ok(context) ? mlp : (lathe_mlp){0};
}

lathe_tensor *lathe_mlp_forward(lathe_context *context, const lathe_mlp *mlp, lathe_tensor *x,
                                lathe_rng *rng) {
    if (mlp->depth < 1)
        return lathe_misuse(context, "mlp", "it has no layers");
    for (int i = 0; i < mlp->depth - 1; i++) {
        x = lathe_linear_forward(context, &mlp->linear[i], x);
        if (mlp->norm[i].weight)
            x = lathe_layer_norm_forward(context, &mlp->norm[i], x);
        x = lathe_dropout(context, mlp->activation(context, x), mlp->dropout, rng);
    }
    return lathe_linear_forward(context, &mlp->linear[mlp->depth - 1], x);
}
