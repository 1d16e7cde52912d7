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

static void put(lathe_model_writer *writer, bool declared, const char *name, lathe_array array) {
    if (declared)
        lathe_model_writer_bytes(writer, name, array.data);
    else
        lathe_model_writer_declare(writer, name, array);
}

static void put_all(lathe_model_writer *writer, bool declared, const lathe_parameters *tensors) {
    for (size_t i = 0; tensors && i < tensors->count; i++) {
        const char *name = tensors->state.items[i].name;
        put(writer, declared, name, tensors->state.items[i].array);
        if (!lathe_ends_with(name, ".running_var"))
            continue;
        /* PyTorch expects this count beside a batch norm's statistics, though it does not use it.
         */
        int64_t none = 0;
        char *count =
            lathe_format("%.*s.num_batches_tracked", (int)(strrchr(name, '.') - name), name);
        put(writer, declared, count, (lathe_array){LATHE_I64, .data = &none});
        free(count);
    }
}

void lathe_purify_write_weights(lathe_model_writer *writer, const lathe_parameters *parameters,
                                const lathe_parameters *buffers) {
    for (int declared = 0; declared < 2; declared++) {
        put_all(writer, declared, parameters);
        put_all(writer, declared, buffers);
    }
}
