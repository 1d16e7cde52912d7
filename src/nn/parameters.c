#include "nn/parameters.h"

#include "base/text.h"
#include "tensor/op.h"

#include <inttypes.h>

static lathe_tensor *add(lathe_context *context, lathe_parameters *parameters, const char *prefix,
                         const char *name, lathe_tensor *initial, bool tracked) {
    char *full = prefix && *prefix ? lathe_format("%s.%s", prefix, name) : lathe_copy(name);
    if (lathe_parameters_find(parameters, full))
        lathe_refuse(&context->error, "two parameters are named '%s'", full);
    lathe_tensor *parameter =
        tracked ? lathe_tensor_parameter(context, initial) : lathe_tensor_own(context, initial);
    if (!lathe_tensor_is_poison(parameter)) {
        *LATHE_PUSH(parameters->items, parameters->count) = parameter;
        lathe_state_add(&parameters->state, full, lathe_tensor_array(parameter));
    }
    free(full);
    return parameter;
}

lathe_tensor *lathe_parameters_add(lathe_context *context, lathe_parameters *parameters,
                                   const char *prefix, const char *name, lathe_tensor *initial) {
    return add(context, parameters, prefix, name, initial, true);
}

lathe_tensor *lathe_parameters_hold(lathe_context *context, lathe_parameters *held,
                                    const char *prefix, const char *name, lathe_tensor *initial) {
    return add(context, held, prefix, name, initial, false);
}

lathe_tensor *lathe_parameters_find(const lathe_parameters *parameters, const char *name) {
    for (size_t i = 0; i < parameters->count; i++)
        if (lathe_same(parameters->state.items[i].name, name))
            return parameters->items[i];
    return NULL;
}

int64_t lathe_parameters_size(const lathe_parameters *parameters) {
    int64_t size = 0;
    for (size_t i = 0; i < parameters->count; i++)
        size += parameters->items[i]->count;
    return size;
}

void lathe_parameters_free(lathe_parameters *parameters) {
    for (size_t i = 0; i < parameters->count; i++)
        lathe_tensor_free(parameters->items[i]);
    free(parameters->items);
    lathe_state_free(&parameters->state);
    *parameters = (lathe_parameters){0};
}

static lathe_tensor *stored_value(lathe_context *context, const lathe_state *from, const char *name,
                                  const lathe_tensor *parameter) {
    const lathe_array *array = lathe_state_find(from, name);
    if (!array)
        return lathe_misuse(context, name, "the weights lack this array");
    if (!lathe_is_float(array->dtype) || !lathe_has_shape(parameter, array->rank, array->shape))
        return lathe_misuse(context, name, "the weights hold %s%s, but the model needs %s",
                            lathe_dtype_name(array->dtype),
                            lathe_shape_describe(array->rank, array->shape).text,
                            lathe_tensor_describe(parameter).text);
    return lathe_op_cast(context, lathe_tensor_view(context, *array), parameter->dtype);
}

bool lathe_parameters_load(lathe_context *context, lathe_parameters *parameters,
                           const lathe_state *from) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor **values = lathe_scratch(context, (int64_t)parameters->count, sizeof *values);
    for (size_t i = 0; values && i < parameters->count; i++)
        values[i] =
            stored_value(context, from, parameters->state.items[i].name, parameters->items[i]);
    for (size_t i = 0; values && i < parameters->count; i++)
        lathe_tensor_assign(context, parameters->items[i], values[i]);
    lathe_scope_close(context, scope);
    return !context->error.code;
}

lathe_tensor **lathe_parameters_grad(lathe_context *context, const lathe_parameters *parameters,
                                     lathe_tensor *loss, bool create_graph) {
    int count = (int)parameters->count;
    lathe_tensor **gradients = lathe_scratch(context, count, sizeof *gradients);
    if (gradients &&
        lathe_grad(context, 1, &loss, count, parameters->items, NULL, create_graph, gradients))
        return gradients;
    return NULL;
}

lathe_tensor *lathe_parameters_flatten(lathe_context *context, const lathe_parameters *parameters,
                                       lathe_tensor *const *tensors) {
    lathe_tensor **parts = lathe_scratch(context, (int64_t)parameters->count, sizeof *parts);
    if (!parts)
        return lathe_poison();
    for (size_t i = 0; i < parameters->count; i++)
        parts[i] = lathe_op_reshape(context, tensors[i], LATHE_SHAPE(parameters->items[i]->count));
    return lathe_op_concat(context, (int)parameters->count, parts, 0);
}

void lathe_parameters_assign(lathe_context *context, lathe_parameters *parameters,
                             lathe_tensor *flat) {
    int64_t size = lathe_parameters_size(parameters), start = 0;
    if (lathe_check_tensor(context, "assign", flat) && !lathe_has_shape(flat, 1, &size))
        lathe_misuse(context, "assign", "%s is not a vector of the model's %" PRId64 " numbers",
                     lathe_tensor_describe(flat).text, size);
    lathe_arena_mark scope = lathe_scope_open(context);
    for (size_t i = 0; i < parameters->count; i++) {
        lathe_tensor *to = parameters->items[i];
        lathe_tensor *part = lathe_op_slice(context, flat, 0, start, start + to->count);
        lathe_tensor_assign(context, to, lathe_op_reshape(context, part, to->rank, to->shape));
        start += to->count;
    }
    lathe_scope_close(context, scope);
}
