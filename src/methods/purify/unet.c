#include "methods/purify/unet.h"

#include "tensor/op.h"

#include <math.h>
#include <stdio.h>

enum { WAVES = 16 }; /* a sine and a cosine of the time for each */

static lathe_conv_design three_by_three(int64_t in, int64_t out, int64_t stride) {
    return (lathe_conv_design){in, out, .kernel = 3, .stride = stride, .pad = 1};
}

void lathe_purify_unet_make(lathe_context *context, lathe_purify_unet *net,
                            lathe_parameters *parameters, lathe_dtype dtype, int64_t channels,
                            int64_t width, int64_t depth, lathe_rng *rng) {
    static const char *const places[] = {"descent", "bottom", "ascent"};
    net->depth = depth;
    net->time = lathe_linear_new(context, parameters, "time", dtype, 2L * WAVES, 2 * width, rng);
    net->enter = lathe_conv_layer_new(context, parameters, "enter", dtype,
                                      three_by_three(4 * channels, width, 1), rng);
    net->down = lathe_conv_layer_new(context, parameters, "down", dtype,
                                     three_by_three(width, 2 * width, 2), rng);
    net->up =
        lathe_conv_layer_new(context, parameters, "up", dtype,
                             (lathe_conv_design){2 * width, width, .kernel = 1, .stride = 1}, rng);
    net->leave = lathe_conv_layer_new(context, parameters, "leave", dtype,
                                      three_by_three(width, 4 * channels, 1), rng);
    for (int place = 0; place < 3; place++)
        for (int i = 0; i < depth; i++) {
            lathe_purify_unet_block *block = &net->blocks[place][i];
            int64_t size = place == 1 ? 2 * width : width;
            lathe_conv_design conv = three_by_three(size, size, 1);
            char name[48];
            snprintf(name, sizeof name, "%s.%d.first", places[place], i);
            block->first = lathe_conv_layer_new(context, parameters, name, dtype, conv, rng);
            snprintf(name, sizeof name, "%s.%d.time", places[place], i);
            block->time = lathe_linear_new(context, parameters, name, dtype, 2 * width, size, rng);
            snprintf(name, sizeof name, "%s.%d.second", places[place], i);
            block->second = lathe_conv_layer_new(context, parameters, name, dtype, conv, rng);
        }
}

/* [times, 2 WAVES], at frequencies from 1000 down to about 1. */
static lathe_tensor *waves_of(lathe_context *context, lathe_tensor *t, lathe_dtype dtype) {
    lathe_tensor *waves = lathe_tensor_empty(context, dtype, LATHE_SHAPE(t->count, 2L * WAVES));
    for (int64_t i = 0; i < waves->count / 2; i++) {
        double angle = lathe_tensor_at(t, i / WAVES) * pow(1000, 1 - (double)(i % WAVES) / WAVES);
        lathe_tensor_set(waves, 2 * i, sin(angle));
        lathe_tensor_set(waves, 2 * i + 1, cos(angle));
    }
    return waves;
}

static lathe_tensor *through_blocks(lathe_context *context, const lathe_purify_unet *net, int place,
                                    lathe_tensor *x, lathe_tensor *time) {
    for (int64_t i = 0; i < net->depth; i++) {
        const lathe_purify_unet_block *block = &net->blocks[place][i];
        lathe_tensor *shift = lathe_linear_forward(context, &block->time, time);
        lathe_tensor *y = lathe_op_silu(context, x);
        if (shift->shape[0] == 1) { /* one time for all: it joins the bias */
            shift = lathe_op_reshape(context, shift, LATHE_SHAPE(-1));
            y = lathe_op_conv(context, y, block->first.weight,
                              lathe_op_add(context, block->first.bias, shift), 1, 1);
        } else {
            shift = lathe_op_reshape(context, shift, LATHE_SHAPE(shift->shape[0], -1, 1, 1));
            y = lathe_op_add(context, lathe_conv_layer_forward(context, &block->first, y), shift);
        }
        y = lathe_conv_layer_forward(context, &block->second, lathe_op_silu(context, y));
        x = lathe_op_add(context, x, y);
    }
    return x;
}

lathe_tensor *lathe_purify_unet_forward(lathe_context *context, const lathe_purify_unet *net,
                                        lathe_tensor *u, lathe_tensor *t) {
    if (!lathe_ok(context))
        return lathe_poison();
    int64_t count = u->shape[0], channels = u->shape[1], height = u->shape[2], width = u->shape[3];
    int64_t rows = (height + 3) / 4 * 2, columns = (width + 3) / 4 * 2;
    lathe_tensor *time = lathe_op_silu(
        context, lathe_linear_forward(context, &net->time, waves_of(context, t, u->dtype)));

    lathe_tensor *x = 2 * rows > height ? lathe_op_pad(context, u, 2, 0, 2 * rows - height) : u;
    x = 2 * columns > width ? lathe_op_pad(context, x, 3, 0, 2 * columns - width) : x;
    x = lathe_op_reshape(context, x, LATHE_SHAPE(count * channels, rows, 2, columns, 2));
    x = lathe_op_permute(context, x, LATHE_SHAPE(0, 2, 4, 1, 3));
    x = lathe_op_reshape(context, x, LATHE_SHAPE(count, 4 * channels, rows, columns));

    lathe_tensor *skip =
        through_blocks(context, net, 0, lathe_conv_layer_forward(context, &net->enter, x), time);
    x = through_blocks(context, net, 1, lathe_conv_layer_forward(context, &net->down, skip), time);
    x = lathe_op_upsample(context, lathe_conv_layer_forward(context, &net->up, x), 2);
    x = through_blocks(context, net, 2, lathe_op_add(context, x, skip), time);
    x = lathe_conv_layer_forward(context, &net->leave, lathe_op_silu(context, x));

    x = lathe_op_reshape(context, x, LATHE_SHAPE(count * channels, 2, 2, rows, columns));
    x = lathe_op_permute(context, x, LATHE_SHAPE(0, 3, 1, 4, 2));
    x = lathe_op_reshape(context, x, LATHE_SHAPE(count, channels, 2 * rows, 2 * columns));
    x = 2 * rows > height ? lathe_op_slice(context, x, 2, 0, height) : x;
    return 2 * columns > width ? lathe_op_slice(context, x, 3, 0, width) : x;
}
