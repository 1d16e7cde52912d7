/* Writes a tuned model as a folder that transformers loads and chats with. */
#include "methods/longest/tuning.h"

static bool widen_tensor(const lathe_lm *lm, const char *name, lathe_model_writer *writer) {
    const lathe_array *stored = lathe_state_find(&lm->folder->tensors, name);
    if (!stored || stored->dtype == LATHE_F32)
        return false;
    lathe_array form = *stored;
    form.dtype = LATHE_F32;
    lathe_model_writer_declare(writer, name, form);
    return true;
}

static void widen_trained(const lathe_lm *lm, lathe_model_writer *writer) {
    bool any = false;
    for (size_t i = 0; i < lm->weight_count; i++)
        if (lm->weights[i]->parameter || lm->weights[i]->lora_a)
            any = widen_tensor(lm, lm->weights[i]->name, writer) || any;
    if (lm->design.tied && lm->head->parameter)
        widen_tensor(lm, "lm_head.weight", writer);
    if (!any)
        return;
    /* transformers casts every tensor to the dtype that the config names, under either key. */
    lathe_json *config = lathe_json_copy(lm->folder->config);
    lathe_json_set_text(config, "torch_dtype", "float32");
    if (lathe_json_get(config, "dtype"))
        lathe_json_set_text(config, "dtype", "float32");
    lathe_model_writer_json(writer, "config.json", config);
    lathe_json_free(config);
}

/* A base model's config does not name <|im_end|>, so it would go on writing past its answer. */
static void add_turn_end(const lathe_lm *lm, int32_t turn_end, lathe_model_writer *writer) {
    static const char NAME[] = "generation_config.json";
    char *path = lathe_path_join(lm->folder->path, NAME);
    lathe_json *settings = lathe_json_load(path, NULL), *ends = lathe_json_array();
    if (!lathe_json_is(settings, LATHE_JSON_OBJECT))
        lathe_json_replace(&settings, lathe_json_object());
    lathe_json_push(ends, lathe_json_number(turn_end));
    for (int i = 0; i < lm->design.end_count; i++)
        if (lm->design.ends[i] != turn_end)
            lathe_json_push(ends, lathe_json_number(lm->design.ends[i]));
    lathe_json_set(settings, "eos_token_id", ends);
    lathe_model_writer_json(writer, NAME, settings);
    lathe_json_free(settings);
    free(path);
}

bool lathe_longest_save(lathe_context *context, const lathe_lm *lm,
                        const lathe_longest_template *format, const char *folder, bool widen) {
    lathe_model_writer *writer = lathe_model_writer_open(folder, lm->folder);
    if (widen && lm->folder)
        widen_trained(lm, writer);
    if (format->turn_end >= 0 && lm->folder)
        add_turn_end(lm, format->turn_end, writer);
    char *jinja = lathe_longest_template_jinja(format);
    lathe_model_writer_file(writer, "chat_template.jinja", jinja, strlen(jinja));
    free(jinja);
    if (lathe_lm_write(context, lm, writer))
        return lathe_model_writer_commit(writer, &context->error);
    lathe_model_writer_discard(writer);
    return false;
}
