#include "methods/tripod/conv_net.h"

#include "nn/fused.h"
#include "nn/image_layers.h"
#include "tensor/ops.h"

enum { MOST_STAGES = 4, UNITS = 4, LEAST_MAP = 4, STYLE_WIDENING = 8 };

/* Two residual blocks, each of two units: a convolution, an instance norm and GELU, in the
 * tanh form that is JAX's default. */
typedef struct {
    lathe_conv_layer conv[UNITS], resize;
    /* The encoder's scales and shifts; in the decoder, linear maps from the style to them. */
    lathe_layer norm[UNITS];
} stage;

struct lathe_tripod_conv {
    int stages, height, width;
    lathe_conv_layer stem, pixels;
    stage down[MOST_STAGES], up[MOST_STAGES];
    lathe_mlp head, style;
    lathe_tensor *map; /* [1, channels, height, width] what the decoder grows */
};

typedef struct {
    lathe_context *context;
    lathe_parameters *parameters;
    lathe_rng *rng;
} builder;

static lathe_conv_layer conv_new(const builder *b, const char *name, lathe_conv_design design) {
    return lathe_conv_layer_new(b->context, b->parameters, name, LATHE_F32, design, b->rng);
}

/* With `style` 0 it is the encoder's. A 2x2 convolution of stride 2 is space-to-depth and a 1x1
 * convolution in one. */
static stage stage_new(const builder *b, int index, int64_t channels, int64_t style) {
    const char *side = style ? "decoder" : "encoder";
    char name[64];
    stage made;
    for (int i = 0; i < UNITS; i++) {
        snprintf(name, sizeof name, "%s.stage%d.conv%d", side, index, i);
        made.conv[i] = conv_new(b, name, (lathe_conv_design){channels, channels, 3, 1, 1, true});
        snprintf(name, sizeof name, "%s.stage%d.norm%d", side, index, i);
        made.norm[i] =
            style ? lathe_linear_new(b->context, b->parameters, name, LATHE_F32, style,
                                     2 * channels, b->rng)
                  : lathe_layer_norm_new(b->context, b->parameters, name, LATHE_F32, channels);
    }
    snprintf(name, sizeof name, "%s.stage%d.resize", side, index);
    made.resize = conv_new(b, name,
                           style ? (lathe_conv_design){2 * channels, channels, 3, 1, 1, false}
                                 : (lathe_conv_design){channels, 2 * channels, 2, 2, 0, false});
    return made;
}

static int64_t map_side(const lathe_tripod_conv *net, int side) {
    return ((side - 1) >> net->stages) + 1;
}

lathe_tripod_conv *lathe_tripod_conv_new(lathe_context *context, lathe_parameters *parameters,
                                         const lathe_tripod_design *design, lathe_rng *rng,
                                         lathe_tensor **pixel_bias) {
    const builder b = {context, parameters, rng};
    lathe_tripod_conv *net = LATHE_NEW(lathe_tripod_conv);
    *net = (lathe_tripod_conv){.stages = 1, .height = design->height, .width = design->width};
    int side = net->height < net->width ? net->height : net->width;
    while (net->stages < MOST_STAGES && side >> (net->stages + 1) >= LEAST_MAP)
        net->stages++;
    int64_t first = design->hidden, last = first << net->stages, style = STYLE_WIDENING * first;
    net->stem =
        conv_new(&b, "encoder.stem", (lathe_conv_design){design->channels, first, 3, 1, 1, false});
    for (int i = 0; i < net->stages; i++)
        net->down[i] = stage_new(&b, i, first << i, 0);
    lathe_mlp_design head = {LATHE_F32, LATHE_SHAPE(last, style, design->latents), .dropout = 0};
    lathe_mlp_design styling = {LATHE_F32, LATHE_SHAPE(design->latents, style, style, style),
                                .dropout = 0};
    net->head = lathe_mlp_new(context, parameters, "encoder.head", &head, rng);
    net->style = lathe_mlp_new(context, parameters, "decoder.style", &styling, rng);
    lathe_tensor *map = lathe_tensor_normal(
        context, LATHE_F32,
        LATHE_SHAPE(1, last, map_side(net, net->height), map_side(net, net->width)), rng, 1);
    net->map = lathe_parameters_add(context, parameters, "decoder", "map", map);
    for (int i = 0; i < net->stages; i++)
        net->up[i] = stage_new(&b, i, last >> (i + 1), style);
    net->pixels = conv_new(&b, "decoder.pixels",
                           (lathe_conv_design){first, design->channels, 1, 1, 0, false});
    *pixel_bias = net->pixels.bias;
    return net;
}

static lathe_tensor *dense(lathe_context *context, const lathe_mlp *mlp, lathe_tensor *x) {
    for (int i = 0; i < mlp->depth; i++)
        x = lathe_linear_forward(context, &mlp->linear[i], i ? lathe_gelu(context, x, false) : x);
    return x;
}

/* Each image has scales and shifts of its own: that is the instance norm of one image which has all
 * the batch's channels. */
static lathe_tensor *styled_norm(lathe_context *context, const lathe_layer *layer, lathe_tensor *x,
                                 lathe_tensor *style) {
    int64_t channels = x->shape[1], planes = x->shape[0] * channels;
    lathe_tensor *both = lathe_linear_forward(context, layer, style);
    lathe_tensor *scale = lathe_op_shift(context, lathe_op_slice(context, both, 1, 0, channels), 1);
    lathe_tensor *shift = lathe_op_slice(context, both, 1, channels, 2 * channels);
    lathe_tensor *y = lathe_op_group_norm(
        context, lathe_op_reshape(context, x, LATHE_SHAPE(1, planes, -1)),
        lathe_op_reshape(context, scale, 1, &planes), lathe_op_reshape(context, shift, 1, &planes),
        planes, LATHE_NORM_EPSILON);
    return lathe_op_reshape(context, y, x->rank, x->shape);
}

static lathe_tensor *blocks(lathe_context *context, const stage *at, lathe_tensor *x,
                            lathe_tensor *style) {
    lathe_tensor *y = x;
    for (int i = 0; i < UNITS; i++) {
        y = lathe_conv_layer_forward(context, &at->conv[i], y);
        y = style ? styled_norm(context, &at->norm[i], y, style)
                  : lathe_group_norm_forward(context, &at->norm[i], y, y->shape[1]);
        y = lathe_gelu(context, y, false);
        if (i % 2)
            x = y = lathe_op_add(context, x, y);
    }
    return x;
}

lathe_tensor *lathe_tripod_conv_encode(lathe_context *context, const lathe_tripod_conv *net,
                                       lathe_tensor *x) {
    x = lathe_op_pad(context, x, 2, 0, (map_side(net, net->height) << net->stages) - net->height);
    x = lathe_op_pad(context, x, 3, 0, (map_side(net, net->width) << net->stages) - net->width);
    x = lathe_conv_layer_forward(context, &net->stem, x);
    for (const stage *at = net->down; at < net->down + net->stages; at++)
        x = lathe_conv_layer_forward(context, &at->resize, blocks(context, at, x, NULL));
    x = lathe_op_reshape(context, x, LATHE_SHAPE(x->shape[0], x->shape[1], -1));
    return dense(context, &net->head, lathe_op_mean(context, x, 2, false));
}

/* The style, then the outputs of so many stages. The map is widened once for the whole batch. */
static lathe_tripod_layers grow(lathe_context *context, const lathe_tripod_conv *net,
                                lathe_tensor *z, int stages) {
    lathe_tensor *style = dense(context, &net->style, z), *x = net->map;
    lathe_tripod_layers layers = {1, {style}};
    for (const stage *at = net->up; at < net->up + stages; at++) {
        x = lathe_conv_layer_forward(context, &at->resize, lathe_op_upsample(context, x, 2));
        x = lathe_op_broadcast(context, x,
                               LATHE_SHAPE(z->shape[0], x->shape[1], x->shape[2], x->shape[3]));
        layers.items[layers.count++] = x = blocks(context, at, x, style);
    }
    return layers;
}

lathe_tripod_layers lathe_tripod_conv_hidden(lathe_context *context, const lathe_tripod_conv *net,
                                             lathe_tensor *z) {
    return grow(context, net, z, net->stages - 1);
}

lathe_tensor *lathe_tripod_conv_decode(lathe_context *context, const lathe_tripod_conv *net,
                                       lathe_tensor *z) {
    lathe_tensor *x = grow(context, net, z, net->stages).items[net->stages];
    x = lathe_conv_layer_forward(context, &net->pixels, x);
    return lathe_op_slice(context, lathe_op_slice(context, x, 2, 0, net->height), 3, 0, net->width);
}
