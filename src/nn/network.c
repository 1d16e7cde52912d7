/* A network's tensors, and the pass through its modules. */
#include "nn/network_parts.h"

#include "base/room.h"
#include "nn/image_layers.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

static lathe_tensor *keep(lathe_context *context, lathe_network *network, int index,
                          const char *name, lathe_tensor *value, bool trained) {
    if (!value || !lathe_ok(context))
        return NULL;
    char *full = lathe_format("%d.%s", index, name);
    lathe_tensor *kept =
        trained ? lathe_parameters_add(context, &network->parameters, NULL, full, value)
                : lathe_parameters_hold(context, &network->fixed, NULL, full, value);
    lathe_state_add(&network->state, full, lathe_tensor_array(kept));
    free(full);
    return kept;
}

/* `module` points at the values to copy, and then at the copies. */
static void keep_module(lathe_context *context, lathe_network *network, int index) {
    lathe_module *module = &network->modules[index];
    module->trained = module->out && index >= network->frozen;
    module->offset = lathe_parameters_size(&network->parameters);
    module->weight = keep(context, network, index, "weight", module->weight, module->trained);
    module->bias = keep(context, network, index, "bias", module->bias, module->trained);
    module->mean = keep(context, network, index, "running_mean", module->mean, false);
    module->variance = keep(context, network, index, "running_var", module->variance, false);
    if (module->kind == LATHE_MODULE_BATCHNORM)
        keep(context, network, index, "num_batches_tracked",
             lathe_tensor_scalar(context, LATHE_I64, 0), false);
}

static lathe_tensor *norm_value(lathe_context *context, const lathe_network *network, int index,
                                const char *name, double initial) {
    const int64_t *channels = &network->modules[index].input.channels;
    return network->loaded ? lathe_stored_tensor(context, network, index, name, 1, channels, false)
                           : lathe_tensor_full(context, network->dtype, 1, channels, initial);
}

static void find_values(lathe_context *context, lathe_network *network, int index, lathe_rng *rng) {
    lathe_module *module = &network->modules[index];
    if (module->kind == LATHE_MODULE_BATCHNORM) {
        module->weight = norm_value(context, network, index, "weight", 1);
        module->bias = norm_value(context, network, index, "bias", 0);
        module->mean = norm_value(context, network, index, "running_mean", 0);
        module->variance = norm_value(context, network, index, "running_var", 1);
    }
    if (!module->out)
        return;
    int rank = module->kernel ? 4 : 2;
    int64_t shape[] = {module->out, module->input.channels, module->kernel, module->kernel};
    if (network->loaded) {
        module->weight = lathe_stored_tensor(context, network, index, "weight", rank, shape, false);
        module->bias = lathe_stored_tensor(context, network, index, "bias", 1, shape, true);
        return;
    }
    double bound = 1 / sqrt((double)shape[1]) / (module->kernel ? (double)module->kernel : 1);
    module->weight = lathe_tensor_uniform(context, network->dtype, rank, shape, rng, -bound, bound);
    module->bias = lathe_tensor_uniform(context, network->dtype, 1, shape, rng, -bound, bound);
}

bool lathe_network_build(lathe_context *context, lathe_network *network, lathe_extent row,
                         lathe_rng *rng) {
    if (!lathe_ok(context) || !lathe_arch_fit(network, row, &context->error))
        return false;
    if (!network->loaded && !rng)
        return lathe_refuse(&context->error, "weights: name the network's safetensors file");
    double weights = 0;
    for (const lathe_module *m = network->modules; m < network->modules + network->count; m++)
        weights += (double)m->out * (double)m->input.channels *
                   (m->kernel ? (double)(m->kernel * m->kernel) : 1);
    lathe_room_claim(weights * (double)lathe_dtype_size(network->dtype), &context->error);
    for (int i = 0; i < network->count && lathe_ok(context); i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        find_values(context, network, i, rng);
        keep_module(context, network, i);
        lathe_scope_close(context, scope);
    }
    return lathe_ok(context) && (!network->loaded || lathe_stored_finish(network, &context->error));
}

static double *copy_values(const double *values, int64_t count) {
    return values ? lathe_duplicate(values, (size_t)count, sizeof *values) : NULL;
}

void lathe_network_set_statistics(lathe_network *network, const lathe_scaling *from) {
    lathe_scaling old = network->scaling;
    network->scaling = (lathe_scaling){old.x_scale, copy_values(from->x_mean, network->inputs),
                                       copy_values(from->x_std, network->inputs),
                                       copy_values(from->y_mean, network->outputs),
                                       copy_values(from->y_std, network->outputs)};
    free(old.x_mean);
    free(old.x_std);
    free(old.y_mean);
    free(old.y_std);
}

bool lathe_network_copy(lathe_context *context, lathe_network *copy, const lathe_network *network) {
    *copy = *network;
    copy->arch = lathe_copy(network->arch);
    copy->modules = lathe_duplicate(network->modules, (size_t)network->count, sizeof(lathe_module));
    copy->metadata = lathe_json_copy(network->metadata);
    copy->parameters = copy->fixed = (lathe_parameters){0};
    copy->state = (lathe_state){0};
    copy->file = (lathe_safetensors){0};
    copy->scaling = (lathe_scaling){.x_scale = network->scaling.x_scale};
    lathe_network_set_statistics(copy, &network->scaling);
    lathe_arena_mark scope = lathe_scope_open(context);
    for (int i = 0; i < copy->count; i++)
        keep_module(context, copy, i);
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

void lathe_network_free(lathe_network *network) {
    free(network->arch);
    free(network->modules);
    lathe_network_set_statistics(network, &(lathe_scaling){0});
    lathe_json_free(network->metadata);
    lathe_parameters_free(&network->parameters);
    lathe_parameters_free(&network->fixed);
    lathe_state_free(&network->state);
    if (network->file.mapping)
        lathe_safetensors_close(&network->file);
    *network = (lathe_network){0};
}

int64_t lathe_module_size(const lathe_module *module) {
    return (module->weight ? module->weight->count : 0) + (module->bias ? module->bias->count : 0);
}

static lathe_tensor *shaped(lathe_context *context, lathe_tensor *x, lathe_extent extent) {
    int64_t shape[] = {x->shape[0], extent.channels, extent.height, extent.width};
    return lathe_op_reshape(context, x, extent.height ? 4 : 2, shape);
}

static lathe_tensor *part_like(lathe_context *context, lathe_tensor *flat, int64_t offset,
                               const lathe_tensor *like) {
    lathe_tensor *part = lathe_op_slice(context, flat, 0, offset, offset + like->count);
    return lathe_op_reshape(context, part, like->rank, like->shape);
}

/* A module's weight and bias in this pass. */
static lathe_layer layer_of(lathe_context *context, const lathe_module *module,
                            const lathe_network_pass *pass) {
    lathe_tensor *weight = module->weight, *bias = module->bias;
    if (pass->flat && module->trained) {
        bias = bias ? part_like(context, pass->flat, module->offset + weight->count, bias) : NULL;
        weight = part_like(context, pass->flat, module->offset, weight);
    }
    return (lathe_layer){weight, bias};
}

static lathe_tensor *apply(lathe_context *context, const lathe_network *network, int index,
                           lathe_tensor *x, const lathe_network_pass *pass) {
    const lathe_module *module = &network->modules[index];
    lathe_layer layer = layer_of(context, module, pass);
    lathe_tensor *weight = layer.weight, *bias = layer.bias;
    switch (module->kind) {
    case LATHE_MODULE_LINEAR:
        return lathe_op_linear(context, x, weight, bias);
    case LATHE_MODULE_CONV:
        return lathe_op_conv(context, x, weight, bias, module->stride, module->pad);
    case LATHE_MODULE_BATCHNORM:
        /* One value a channel has no variance, as in a last batch of one row. */
        return lathe_batch_norm_forward(
            context, &(lathe_batch_norm){weight, bias, module->mean, module->variance}, x,
            pass->rng && !network->loaded && index >= network->frozen &&
                x->count > module->input.channels);
    case LATHE_MODULE_MAXPOOL:
        return lathe_op_max_pool(context, x, module->kernel);
    case LATHE_MODULE_AVGPOOL:
        return lathe_op_avg_pool(context, x, module->kernel);
    case LATHE_MODULE_FLATTEN:
        return shaped(context, x, module->output);
    case LATHE_MODULE_ACTIVATION:
        return module->activation(context, x);
    default:
        return lathe_dropout(context, x, module->rate, index < network->frozen ? NULL : pass->rng);
    }
}

/* Pooling first gives the same values and gradients, and leaves the relu less to do. */
static bool is_relu_then_max(const lathe_network *network, int index) {
    return index + 1 < network->count && network->modules[index].activation == lathe_op_relu &&
           network->modules[index + 1].kind == LATHE_MODULE_MAXPOOL;
}

lathe_tensor *lathe_network_forward(lathe_context *context, const lathe_network *network,
                                    lathe_tensor *x, const lathe_network_pass *pass) {
    static const lathe_network_pass plain;
    pass = pass ? pass : &plain;
    if (!lathe_check_floats(context, "network", x, pass->flat))
        x = lathe_poison();
    else if (x->rank < 2 || x->count != x->shape[0] * network->inputs)
        x = lathe_misuse(context, "network", "it takes rows of %" PRId64 " numbers, not %s",
                         network->inputs, lathe_tensor_describe(x).text);
    else if (pass->flat &&
             !lathe_has_shape(pass->flat, LATHE_SHAPE(lathe_parameters_size(&network->parameters))))
        x = lathe_misuse(context, "network", "%s is not a vector of its parameters",
                         lathe_tensor_describe(pass->flat).text);
    x = shaped(context, x, network->input);
    for (int i = 0; i < network->count; i++) {
        const lathe_module *module = &network->modules[i];
        if (!pass->trace && module->kind == LATHE_MODULE_CONV && is_relu_then_max(network, i + 1)) {
            lathe_layer layer = layer_of(context, module, pass);
            x = lathe_op_relu(context, lathe_op_conv_max_pool(context, x, layer.weight, layer.bias,
                                                              module->stride, module->pad,
                                                              module[2].kernel));
            i += 2;
            continue;
        }
        if (!pass->trace && is_relu_then_max(network, i)) {
            x = lathe_op_relu(context, apply(context, network, ++i, x, pass));
            continue;
        }
        lathe_tensor *output = lathe_ok(context) ? apply(context, network, i, x, pass) : x;
        if (pass->trace)
            pass->trace[i] = (lathe_module_trace){x, output};
        x = output;
    }
    return shaped(context, x, (lathe_extent){.channels = network->outputs});
}

static int64_t positions(const lathe_module *module) {
    return lathe_extent_size(module->output) / module->output.channels;
}

/* [rows, out, positions] */
static lathe_tensor *delta_columns(lathe_context *context, const lathe_module *module,
                                   lathe_tensor *delta) {
    return lathe_op_reshape(context, delta,
                            LATHE_SHAPE(delta->shape[0], module->out, positions(module)));
}

lathe_tensor *lathe_module_patches(lathe_context *context, const lathe_module *module,
                                   lathe_tensor *input) {
    if (!module->kernel)
        return lathe_op_reshape(context, input,
                                LATHE_SHAPE(input->shape[0], 1, module->input.channels));
    return lathe_op_transpose(
        context, lathe_op_unfold(context, input, module->kernel, module->stride, module->pad), 1,
        2);
}

lathe_tensor *lathe_module_deltas(lathe_context *context, const lathe_module *module,
                                  lathe_tensor *delta) {
    if (!module->kernel)
        return lathe_op_reshape(context, delta, LATHE_SHAPE(delta->shape[0], 1, module->out));
    return lathe_op_transpose(context, delta_columns(context, module, delta), 1, 2);
}

lathe_tensor *lathe_module_gradients(lathe_context *context, const lathe_module *module,
                                     lathe_tensor *input, lathe_tensor *delta) {
    lathe_tensor *columns = delta_columns(context, module, delta);
    lathe_tensor *weights =
        module->kernel
            ? lathe_op_conv_weights_each(context, input, delta, module->kernel, module->stride,
                                         module->pad)
            : lathe_op_mul(context, columns, lathe_module_patches(context, module, input));
    weights =
        lathe_op_reshape(context, weights, LATHE_SHAPE(input->shape[0], module->weight->count));
    if (!module->bias)
        return weights;
    return lathe_op_concat(context,
                           LATHE_TENSORS(weights, lathe_op_sum(context, columns, 2, false)), 1);
}
