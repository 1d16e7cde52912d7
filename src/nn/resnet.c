#include "nn/resnet.h"

#include "tensor/op.h"

#include <math.h>

typedef struct {
    lathe_context *context;
    lathe_parameters *parameters, *buffers;
    lathe_dtype dtype;
    lathe_rng *rng;
    bool early_stride; /* a bottleneck strides in its first convolution, not its second */
} builder;

static lathe_resnet_unit unit_new(const builder *with, const char *owner, const char *name,
                                  int64_t in, int64_t out, int64_t kernel, int64_t stride) {
    char *conv = lathe_format("%s.%s.convolution", owner, name);
    char *norm = lathe_format("%s.%s.normalization", owner, name);
    lathe_conv_design design = {in, out, kernel, stride, kernel / 2, .no_bias = true};
    lathe_resnet_unit unit;
    unit.conv =
        lathe_conv_layer_new(with->context, with->parameters, conv, with->dtype, design, with->rng);
    unit.norm = lathe_batch_norm_new(with->context, with->parameters, with->buffers, norm,
                                     with->dtype, out);
    free(conv);
    free(norm);
    return unit;
}

static void add_block(const builder *with, lathe_resnet *net, const char *name, int64_t in,
                      int64_t out, int64_t stride) {
    lathe_resnet_block *block = LATHE_PUSH(net->blocks, net->block_count);
    if (in != out || stride != 1)
        block->shortcut = unit_new(with, name, "shortcut", in, out, 1, stride);
    if (!net->bottleneck) {
        block->units[0] = unit_new(with, name, "layer.0", in, out, 3, stride);
        block->units[1] = unit_new(with, name, "layer.1", out, out, 3, 1);
        return;
    }
    int64_t neck = out / 4, first = with->early_stride ? stride : 1;
    block->units[0] = unit_new(with, name, "layer.0", in, neck, 1, first);
    block->units[1] = unit_new(with, name, "layer.1", neck, neck, 3, stride / first);
    block->units[2] = unit_new(with, name, "layer.2", neck, out, 1, 1);
}

static int64_t size_of(lathe_context *context, const lathe_json *value, const char *key, int most) {
    double size = lathe_json_to_number(value, NAN);
    if (size >= 1 && size <= most && size == floor(size))
        return (int64_t)size;
    lathe_refuse(&context->error, "config.json: %s needs whole numbers from 1 to %d", key, most);
    return 1;
}

static bool read_kinds(lathe_context *context, lathe_resnet *net, const lathe_json *config) {
    const char *layer = lathe_json_get_text(config, "layer_type", "bottleneck");
    const char *activation = lathe_json_get_text(config, "hidden_act", "relu");
    net->bottleneck = lathe_same(layer, "bottleneck");
    if (!net->bottleneck && !lathe_same(layer, "basic"))
        return lathe_refuse(&context->error,
                            "config.json: layer_type is '%s', not basic or bottleneck", layer);
    net->activation = lathe_same(activation, "relu")           ? lathe_op_relu
                      : lathe_same(activation, "gelu")         ? lathe_op_gelu
                      : lathe_listed("silu,swish", activation) ? lathe_op_silu
                                                               : NULL;
    return net->activation ||
           lathe_refuse(&context->error, "config.json: hidden_act is '%s', not relu, gelu or silu",
                        activation);
}

bool lathe_resnet_make(lathe_context *context, lathe_resnet *net, const lathe_json *config,
                       int64_t classes, lathe_parameters *parameters, lathe_parameters *buffers,
                       lathe_dtype dtype, lathe_rng *rng) {
    enum { WIDEST = 16384, DEEPEST = 256, MOST_STAGES = 16 };
    *net = (lathe_resnet){0};
    const lathe_json *widths = lathe_json_get(config, "hidden_sizes");
    const lathe_json *depths = lathe_json_get(config, "depths");
    size_t stages = lathe_json_count(widths);
    if (!stages || stages > MOST_STAGES || stages != lathe_json_count(depths))
        return lathe_refuse(&context->error,
                            "config.json: hidden_sizes and depths must be lists of one length, "
                            "from 1 to %d",
                            MOST_STAGES);
    if (!read_kinds(context, net, config))
        return false;
    builder with = {context, parameters,
                    buffers, dtype,
                    rng,     lathe_json_get_bool(config, "downsample_in_bottleneck", 0)};
    const lathe_json *given = lathe_json_get(config, "num_channels");
    int64_t channels = given ? size_of(context, given, "num_channels", WIDEST) : 3;
    int64_t in =
        size_of(context, lathe_json_get(config, "embedding_size"), "embedding_size", WIDEST);
    net->stem = unit_new(&with, "resnet.embedder", "embedder", channels, in, 7, 2);
    for (size_t stage = 0; stage < stages; stage++) {
        int64_t out = size_of(context, lathe_json_at(widths, stage), "hidden_sizes", WIDEST);
        int64_t depth = size_of(context, lathe_json_at(depths, stage), "depths", DEEPEST);
        bool halves = stage || lathe_json_get_bool(config, "downsample_in_first_stage", false);
        for (int layer = 0; layer < depth && lathe_ok(context); layer++, in = out) {
            char *name = lathe_format("resnet.encoder.stages.%zu.layers.%d", stage, layer);
            add_block(&with, net, name, in, out, halves && !layer ? 2 : 1);
            free(name);
        }
    }
    net->head = lathe_linear_new(context, parameters, "classifier.1", dtype, in, classes, rng);
    return lathe_ok(context);
}

void lathe_resnet_free(lathe_resnet *net) {
    free(net->blocks);
    *net = (lathe_resnet){0};
}

/* With running statistics the norm is a scale and a shift, which go into the convolution where its
 * weights are fewer than its outputs. */
static lathe_tensor *unit_forward(lathe_context *context, const lathe_resnet_unit *unit,
                                  lathe_tensor *x, bool training) {
    const lathe_batch_norm *norm = &unit->norm;
    const lathe_conv_layer *conv = &unit->conv;
    if (training || conv->weight->count > x->count)
        return lathe_batch_norm_forward(context, norm, lathe_conv_layer_forward(context, conv, x),
                                        training);
    lathe_tensor *scale = lathe_op_div(
        context, norm->weight,
        lathe_op_sqrt(context, lathe_op_shift(context, norm->variance, LATHE_NORM_EPSILON)));
    lathe_tensor *bias =
        lathe_op_sub(context, norm->bias, lathe_op_mul(context, norm->mean, scale));
    scale = lathe_op_reshape(context, scale, LATHE_SHAPE(-1, 1, 1, 1));
    return lathe_op_conv(context, x, lathe_op_mul(context, conv->weight, scale), bias, conv->stride,
                         conv->pad);
}

/* The place of the greatest of the 3x3 pixels around one, the first of equals. */
static int64_t greatest_around(const lathe_tensor *x, int64_t plane, int64_t row, int64_t column) {
    int64_t height = x->shape[2], width = x->shape[3], start = plane * height * width, best = -1;
    double greatest = 0;
    for (int64_t r = row ? row - 1 : 0; r <= row + 1 && r < height; r++)
        for (int64_t c = column ? column - 1 : 0; c <= column + 1 && c < width; c++) {
            int64_t at = r * width + c;
            double value = x->dtype == LATHE_F32 ? ((const float *)x->data)[start + at]
                                                 : ((const double *)x->data)[start + at];
            bool better = best < 0 || value > greatest;
            best = better ? at : best;
            greatest = better ? value : greatest;
        }
    return best;
}

/* MaxPool2d(3, stride 2, padding 1), as a gather so that it has every derivative. */
static lathe_tensor *overlapping_pool(lathe_context *context, lathe_tensor *x) {
    if (!lathe_ok(context))
        return lathe_poison();
    int64_t planes = x->shape[0] * x->shape[1];
    int64_t height = (x->shape[2] + 1) / 2, width = (x->shape[3] + 1) / 2;
    lathe_tensor *places =
        lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(planes, height * width));
    int64_t *place = places->data;
    for (int64_t plane = 0; plane < planes && places->count; plane++)
        for (int64_t row = 0; row < height; row++)
            for (int64_t column = 0; column < width; column++)
                *place++ = greatest_around(x, plane, 2 * row, 2 * column);
    lathe_tensor *flat =
        lathe_op_reshape(context, x, LATHE_SHAPE(planes, x->shape[2] * x->shape[3]));
    return lathe_op_reshape(context, lathe_op_gather(context, flat, places, 1),
                            LATHE_SHAPE(x->shape[0], x->shape[1], height, width));
}

lathe_tensor *lathe_global_pool(lathe_context *context, lathe_tensor *x) {
    lathe_tensor *flat = lathe_op_reshape(context, x, LATHE_SHAPE(x->shape[0], x->shape[1], -1));
    return lathe_op_mean(context, flat, 2, false);
}

lathe_tensor *lathe_resnet_forward(lathe_context *context, const lathe_resnet *net, lathe_tensor *x,
                                   bool training) {
    x = net->activation(context, unit_forward(context, &net->stem, x, training));
    x = overlapping_pool(context, x);
    for (const lathe_resnet_block *block = net->blocks; block < net->blocks + net->block_count;
         block++) {
        lathe_tensor *y = unit_forward(context, &block->units[0], x, training);
        for (int i = 1; i < 2 + net->bottleneck; i++) /* ReLU, whatever `hidden_act` says */
            y = unit_forward(context, &block->units[i], lathe_op_relu(context, y), training);
        if (block->shortcut.conv.weight)
            x = unit_forward(context, &block->shortcut, x, training);
        x = net->activation(context, lathe_op_add(context, x, y));
    }
    return lathe_linear_forward(context, &net->head, lathe_global_pool(context, x));
}
