/* Reading, replacing and training a model's weights. */
#include "nn/lm_parts.h"

#include "tensor/blas.h"
#include "tensor/half.h"
#include "tensor/op.h"

#include <math.h>

/* Below these sizes in bytes, mapping the pages again would cost more than they are worth. */
enum { LARGE_TENSOR = 1 << 20, LARGE_CHECKPOINT = 1 << 30 };

lathe_array lathe_lm_held(const lathe_lm_weight *weight) {
    if (weight->parameter)
        return lathe_tensor_array(weight->parameter);
    lathe_array held = weight->stored;
    if (weight->replacement)
        held.data = weight->replacement;
    return held;
}

lathe_tensor *lathe_lm_vector(lathe_context *context, const lathe_lm_weight *weight) {
    if (weight->parameter)
        return weight->parameter;
    lathe_tensor *vector = lathe_tensor_empty(context, LATHE_F32, 1, &weight->out);
    lathe_lm_read_rows(weight, 0, vector->count, vector->data);
    return vector;
}

void lathe_lm_release(const lathe_lm *lm, int block) {
    size_t size = 0;
    for (size_t i = 0; lm->folder && i < lm->folder->shard_count; i++)
        size += lm->folder->shards[i].file.size;
    for (size_t i = 0; size > LARGE_CHECKPOINT && i < lm->weight_count; i++)
        if (lm->weights[i]->block == block)
            lathe_model_folder_release(lm->folder, &lm->weights[i]->stored);
}

void lathe_lm_read_rows(const lathe_lm_weight *weight, int64_t first, int64_t count, float *out) {
    enum { RUN = 64 };
    lathe_array held = lathe_lm_held(weight);
    int64_t in = weight->in ? weight->in : 1, size = (int64_t)lathe_dtype_size(held.dtype);
    const char *data = held.data;
    if (!weight->transposed || weight->parameter) {
        lathe_floats_load(held.dtype, count * in, data + first * in * size, out);
        return;
    }
    for (int64_t row = 0; row < count; row += RUN)
        for (int64_t column = 0; column < in; column++) {
            float run[RUN];
            int64_t rows = count - row < RUN ? count - row : RUN;
            lathe_floats_load(held.dtype, rows, data + (column * weight->out + first + row) * size,
                              run);
            for (int64_t i = 0; i < rows; i++)
                out[(row + i) * in + column] = run[i];
        }
}

lathe_tensor *lathe_lm_read(lathe_context *context, const lathe_lm *lm,
                            const lathe_lm_weight *weight) {
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_tensor *values = lathe_tensor_empty(context, LATHE_F32, weight->stored.rank,
                                              (int64_t[]){weight->out, weight->in});
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_lm_read_rows(weight, 0, weight->out, values->data);
    if (lathe_array_bytes(&weight->stored) > LARGE_TENSOR)
        lathe_model_folder_release(lm->folder, &weight->stored);
    if (weight->lora_a) {
        int64_t rank = weight->lora_a->shape[0];
        lathe_sgemm(false, false, weight->out, weight->in, rank, (float)lm->lora_scale,
                    weight->lora_b->data, rank, weight->lora_a->data, weight->in, 1, values->data,
                    weight->in);
    }
    return values;
}

bool lathe_lm_replace(lathe_context *context, lathe_lm_weight *weight, lathe_tensor *values) {
    if (!lathe_check_tensor(context, "replace", values))
        return false;
    if (values->dtype != LATHE_F32 ||
        !lathe_has_shape(values, weight->stored.rank, (int64_t[]){weight->out, weight->in}))
        return lathe_refuse(&context->error, "%s cannot be replaced by %s", weight->name,
                            lathe_tensor_describe(values).text);
    if (weight->parameter) {
        lathe_tensor_assign(context, weight->parameter, values);
        return lathe_ok(context);
    }
    if (!weight->replacement)
        weight->replacement =
            lathe_alloc_data(lathe_array_bytes(&weight->stored), 1, &context->error);
    lathe_arena_mark scope = lathe_scope_open(context);
    float *stored =
        weight->transposed ? lathe_scratch(context, values->count, sizeof(float)) : values->data;
    if (!context->error.code) {
        if (weight->transposed)
            lathe_floats_transpose(weight->out, weight->in, values->data, stored);
        lathe_floats_store(weight->stored.dtype, values->count, stored, weight->replacement);
    }
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

void lathe_lm_restore(lathe_lm_weight *weight) {
    free(weight->replacement);
    weight->replacement = NULL;
}

static bool check_untrained(lathe_context *context, const lathe_lm *lm) {
    return lathe_ok(context) &&
           (!lm->parameters.count ||
            lathe_fail(&context->error, LATHE_FAILED, "the model is already being trained"));
}

/* NULL after a failure, so that a weight never points at the poison. */
static lathe_tensor *trained(lathe_context *context, lathe_lm *lm, const char *prefix,
                             const char *name, lathe_tensor *first) {
    lathe_tensor *parameter = lathe_parameters_add(context, &lm->parameters, prefix, name, first);
    return lathe_tensor_is_poison(parameter) ? NULL : parameter;
}

bool lathe_lm_train_all(lathe_context *context, lathe_lm *lm) {
    if (!check_untrained(context, lm) ||
        !lathe_memory_fits(4 * (double)lathe_lm_size(lm), lathe_memory_limit(), &context->error))
        return false;
    for (size_t i = 0; i < lm->weight_count; i++) {
        lathe_lm_weight *weight = lm->weights[i];
        lathe_arena_mark scope = lathe_scope_open(context);
        weight->parameter =
            trained(context, lm, NULL, weight->name, lathe_lm_read(context, lm, weight));
        lathe_scope_close(context, scope);
    }
    return lathe_ok(context);
}

bool lathe_lm_train_lora(lathe_context *context, lathe_lm *lm, int64_t rank, double alpha,
                         lathe_rng *rng) {
    if (!check_untrained(context, lm))
        return false;
    if (rank < 1)
        return lathe_refuse(&context->error, "LoRA's rank must be at least 1");
    lm->lora_scale = alpha / (double)rank;
    for (size_t i = 0; i < lm->weight_count; i++) {
        lathe_lm_weight *weight = lm->weights[i];
        if (!weight->role)
            continue;
        char *module = lathe_copy_bytes(weight->name, strlen(weight->name) - strlen(".weight"));
        double bound = 1 / sqrt((double)weight->in);
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *a = lathe_tensor_uniform(context, LATHE_F32, LATHE_SHAPE(rank, weight->in),
                                               rng, -bound, bound);
        lathe_tensor *b = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(weight->out, rank), 0);
        a = trained(context, lm, module, "lora_A.weight", a);
        weight->lora_b = trained(context, lm, module, "lora_B.weight", b);
        weight->lora_a = weight->lora_b ? a : NULL;
        lathe_scope_close(context, scope);
        free(module);
    }
    return lathe_ok(context);
}
