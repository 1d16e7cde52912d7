#include "methods/lie/network.h"
#include "numeric/vector.h"

#include <math.h>

bool lathe_lie_weights_save(lathe_context *context, const char *path, const char *task,
                            const lathe_lie_algebra *algebra, const lathe_parameters *parameters,
                            lathe_json *notes) {
    lathe_state state = {0};
    for (size_t i = 0; i < parameters->count; i++)
        lathe_state_add(&state, parameters->state.items[i].name, parameters->state.items[i].array);
    lathe_state_add(&state, "basis", lathe_tensor_array(algebra->basis));
    lathe_json_set_text(notes, "format", "1");
    lathe_json_set_text(notes, "task", task);
    bool ok = lathe_ok(context) && lathe_safetensors_save(path, &state, notes, &context->error);
    lathe_json_free(notes);
    lathe_state_free(&state);
    return ok;
}

bool lathe_lie_weights_open(lathe_context *context, lathe_safetensors *file, const char *path,
                            const char *task) {
    if (!lathe_safetensors_open(file, path, &context->error))
        return lathe_error_at(&context->error, "weights");
    /* PyTorch's writer puts "pt" under the same key. */
    const char *format = lathe_json_get_text(file->metadata, "format", "1");
    const char *maker = lathe_json_get_text(file->metadata, "task", task);
    if (strtol(format, NULL, 10) > 1)
        return lathe_refuse(&context->error, "weights: %s has format %s, from a later Lathe", path,
                            format);
    return lathe_same(maker, task) ||
           lathe_refuse(&context->error, "weights: %s is for %s, not %s", path, maker, task);
}

bool lathe_lie_weights_load(lathe_context *context, const lathe_safetensors *file,
                            lathe_parameters *parameters) {
    if (!lathe_ok(context))
        return false;
    if (!lathe_parameters_load(context, parameters, &file->state))
        return lathe_error_at(&context->error, "weights");
    for (size_t i = 0; i < file->state.count; i++) {
        const char *name = file->state.items[i].name;
        const lathe_tensor *loaded = lathe_parameters_find(parameters, name);
        if (!loaded && !lathe_same(name, "basis"))
            return lathe_refuse(&context->error,
                                "weights: the tensor %s has no place in this arch and head", name);
        if (loaded && !isfinite(lathe_norm(loaded->count, loaded->data)))
            return lathe_refuse(&context->error, "weights: the tensor %s is not finite", name);
    }
    return true;
}
