/* Model folders and PEFT adapters. */
#include "nn/lm_parts.h"

#include "tensor/op.h"

/* GPT-2's checkpoints always hold biases, so a new model without them is saved with zeros. */
static char *absent_bias(const lathe_lm_weight *weight) {
    if (!weight->transposed || weight->bias)
        return NULL;
    return lathe_format("%.*sbias", (int)(strlen(weight->name) - strlen("weight")), weight->name);
}

static void declare_new(const lathe_lm *lm, lathe_model_writer *writer) {
    for (size_t i = 0; i < lm->weight_count; i++) {
        const lathe_lm_weight *weight = lm->weights[i];
        lathe_model_writer_declare(writer, weight->name, weight->stored);
        char *bias = absent_bias(weight);
        if (bias)
            lathe_model_writer_declare(writer, bias, lathe_vector(LATHE_F32, NULL, weight->out));
        free(bias);
    }
    lathe_json *config = lathe_lm_design_config(&lm->design);
    lathe_model_writer_json(writer, "config.json", config);
    lathe_json_free(config);
}

static void write_weight(lathe_context *context, const lathe_lm *lm, const lathe_lm_weight *weight,
                         const char *name, lathe_model_writer *writer) {
    if (!weight->parameter && !weight->lora_a) {
        if (weight->replacement)
            lathe_model_writer_bytes(writer, name, weight->replacement);
        return;
    }
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *values = lathe_lm_read(context, lm, weight);
    if (weight->transposed)
        values = lathe_op_transpose(context, values, 0, 1);
    if (lathe_ok(context))
        lathe_model_writer_floats(writer, name, values->data);
    char *bias = absent_bias(weight);
    values = lathe_tensor_full(context, LATHE_F32, 1, &weight->out, 0);
    if (bias && lathe_ok(context))
        lathe_model_writer_floats(writer, bias, values->data);
    free(bias);
    lathe_scope_close(context, scope);
}

bool lathe_lm_write(lathe_context *context, const lathe_lm *lm, lathe_model_writer *writer) {
    if (!lathe_ok(context))
        return false;
    if (!lm->folder)
        declare_new(lm, writer);
    for (size_t i = 0; i < lm->weight_count && lathe_ok(context); i++)
        write_weight(context, lm, lm->weights[i], lm->weights[i]->name, writer);
    if (lm->design.tied && lm->folder && lathe_state_find(&lm->folder->tensors, "lm_head.weight"))
        write_weight(context, lm, lm->head, "lm_head.weight", writer);
    return lathe_ok(context);
}

bool lathe_lm_save(lathe_context *context, const lathe_lm *lm, const char *folder) {
    if (!lathe_ok(context))
        return false;
    lathe_model_writer *writer = lathe_model_writer_open(folder, lm->folder);
    if (lathe_lm_write(context, lm, writer))
        return lathe_model_writer_commit(writer, &context->error);
    lathe_model_writer_discard(writer);
    return false;
}

static lathe_json *adapter_config(const lathe_lm *lm, const char *base) {
    const lathe_lm_weight *first = lm->layers[0].matrices[0];
    double rank = (double)first->lora_a->shape[0];
    lathe_json *config = lathe_json_object();
    lathe_json_set_text(config, "peft_type", "LORA");
    lathe_json_set_text(config, "task_type", "CAUSAL_LM");
    lathe_json_set_text(config, "base_model_name_or_path", base);
    lathe_json_set_number(config, "r", rank);
    lathe_json_set_number(config, "lora_alpha", (float)(lm->lora_scale * rank));
    lathe_json_set_number(config, "lora_dropout", 0);
    lathe_json_set_text(config, "bias", "none");
    lathe_json_set_bool(config, "fan_in_fan_out", first->transposed);
    lathe_json_set_bool(config, "inference_mode", true);
    lathe_json *targets = lathe_json_set(config, "target_modules", lathe_json_array());
    for (int i = 0; i < lm->matrices; i++)
        lathe_json_push(targets, lathe_json_string(lm->layers[0].matrices[i]->role));
    return config;
}

bool lathe_lm_save_adapter(lathe_context *context, const lathe_lm *lm, const char *folder,
                           const char *base) {
    if (!lathe_ok(context))
        return false;
    if (!lm->layers[0].matrices[0]->lora_a)
        return lathe_fail(&context->error, LATHE_FAILED, "the model has no LoRA to save");
    /* PEFT names the modules of the whole model, which a checkpoint may have shortened. */
    const char *whole = lm->design.family == LATHE_LM_GPT2 ? "transformer." : "model.";
    lathe_state named = {0};
    for (size_t i = 0; i < lm->parameters.count; i++) {
        const lathe_named_array *item = &lm->parameters.state.items[i];
        char *name = lathe_format("base_model.model.%s%s",
                                  lathe_starts_with(item->name, whole) ? "" : whole, item->name);
        lathe_state_add(&named, name, item->array);
        free(name);
    }
    lathe_model_writer *writer = lathe_model_writer_open(folder, NULL);
    lathe_model_writer_state(writer, "adapter_model.safetensors", &named);
    lathe_state_free(&named);
    lathe_json *config = adapter_config(lm, base);
    lathe_model_writer_json(writer, "adapter_config.json", config);
    lathe_json_free(config);
    return lathe_model_writer_commit(writer, &context->error);
}
