#include "methods/purify/weights.h"

#include "tensor/half.h"

#include <math.h>

bool lathe_purify_read_weights(lathe_context *context, const lathe_model_files *files,
                               lathe_parameters *parameters) {
    for (size_t i = 0; i < parameters->count && lathe_ok(context); i++) {
        lathe_tensor *to = parameters->items[i];
        const char *name = parameters->state.items[i].name;
        const lathe_array *stored =
            lathe_model_folder_need(files, name, to->rank, to->shape, &context->error);
        if (!stored)
            return false;
        float *values = to->data;
        lathe_floats_load(stored->dtype, to->count, stored->data, values);
        lathe_model_folder_release(files, stored);
        for (int64_t at = 0; at < to->count; at++)
            if (!isfinite(values[at]))
                return lathe_refuse(&context->error, "%s holds numbers that are not finite", name);
    }
    return lathe_ok(context);
}

void lathe_purify_write_weights(lathe_model_writer *writer, const lathe_parameters *parameters,
                                const lathe_parameters *buffers) {
    size_t count = parameters->count + (buffers ? buffers->count : 0);
    for (int writing = 0; writing < 2; writing++)
        for (size_t i = 0; i < count; i++) {
            const lathe_named_array *item = buffers && i >= parameters->count
                                                ? &buffers->state.items[i - parameters->count]
                                                : &parameters->state.items[i];
            if (writing)
                lathe_model_writer_bytes(writer, item->name, item->array.data);
            else
                lathe_model_writer_declare(writer, item->name, item->array);
        }
}
