#include "methods/purify/wide.h"

#include "nn/resnet.h"
#include "tensor/ops.h"

bool lathe_purify_wide_check(lathe_purify_wide_design design, lathe_error *error) {
    if (design.depth >= 10 && design.depth <= 202 && design.depth % 6 == 4 && design.widen >= 1 &&
        design.widen <= 32)
        return true;
    return lathe_refuse(error, "a WideResNet's depth is 10, 16, 22, 28 ... 202, and it is widened "
                               "from 1 to 32 times");
}

bool lathe_purify_wide_make(lathe_context *context, lathe_purify_wide *net,
                            lathe_purify_wide_design design, lathe_parameters *parameters,
                            lathe_parameters *buffers, lathe_dtype dtype, lathe_rng *rng) {
    *net = (lathe_purify_wide){0};
    if (!lathe_purify_wide_check(design, &context->error))
        return false;
    int64_t in = 16, per_group = (design.depth - 4) / 6;
    net->stem = lathe_conv_layer_new(context, parameters, "conv1", dtype,
                                     (lathe_conv_design){design.channels, in, 3, 1, 1, true}, rng);
    for (int i = 0; i < 3 * per_group && lathe_ok(context); i++) {
        int group = i / (int)per_group, layer = i % (int)per_group;
        int64_t out = (16 * design.widen) << group, stride = group && !layer ? 2 : 1;
        lathe_purify_wide_block *block = LATHE_PUSH(net->blocks, net->block_count);
        char name[64];
        for (int half = 0; half < 2; half++) {
            lathe_conv_design conv = {half ? out : in, out, 3, half ? 1 : stride, 1, true};
            snprintf(name, sizeof name, "block%d.layer.%d.bn%d", group + 1, layer, half + 1);
            block->norms[half] =
                lathe_batch_norm_new(context, parameters, buffers, name, dtype, conv.in);
            snprintf(name, sizeof name, "block%d.layer.%d.conv%d", group + 1, layer, half + 1);
            block->convs[half] = lathe_conv_layer_new(context, parameters, name, dtype, conv, rng);
        }
        snprintf(name, sizeof name, "block%d.layer.%d.convShortcut", group + 1, layer);
        if (in != out)
            block->shortcut =
                lathe_conv_layer_new(context, parameters, name, dtype,
                                     (lathe_conv_design){in, out, 1, stride, 0, true}, rng);
        in = out;
    }
    net->norm = lathe_batch_norm_new(context, parameters, buffers, "bn1", dtype, in);
    net->head = lathe_linear_new(context, parameters, "fc", dtype, in, design.classes, rng);
    return lathe_ok(context);
}

static lathe_tensor *activated(lathe_context *context, const lathe_batch_norm *norm,
                               lathe_tensor *x, bool training) {
    return lathe_op_relu(context, lathe_batch_norm_forward(context, norm, x, training));
}

lathe_tensor *lathe_purify_wide_forward(lathe_context *context, const lathe_purify_wide *net,
                                        lathe_tensor *x, bool training) {
    x = lathe_conv_layer_forward(context, &net->stem, x);
    for (size_t i = 0; i < net->block_count; i++) {
        const lathe_purify_wide_block *block = &net->blocks[i];
        lathe_tensor *y = activated(context, &block->norms[0], x, training);
        if (block->shortcut.weight)
            x = lathe_conv_layer_forward(context, &block->shortcut, y);
        y = lathe_conv_layer_forward(context, &block->convs[0], y);
        y = activated(context, &block->norms[1], y, training);
        x = lathe_op_add(context, x, lathe_conv_layer_forward(context, &block->convs[1], y));
    }
    x = lathe_global_pool(context, activated(context, &net->norm, x, training));
    return lathe_linear_forward(context, &net->head, x);
}
