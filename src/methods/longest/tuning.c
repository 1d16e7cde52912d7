#include "methods/longest/tuning.h"

#include "tensor/kernels.h"

static const double WEIGHT_DECAY = 0.1;

lathe_optimizer *lathe_longest_optimizer(lathe_context *context, const lathe_lm *lm) {
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAMW, 0);
    settings.beta2 = 0.95;
    settings.clip_norm = 1;
    return lathe_optimizer_new(context, &lm->parameters, settings);
}

static lathe_lm_batch window_of(const lathe_longest_example *example) {
    return (lathe_lm_batch){example->tokens.ids, 1, (int64_t)example->tokens.count,
                            .supervised = example->supervised};
}

/* Adds the gradient of the batch's loss to `sums`. */
static double accumulate(lathe_context *context, const lathe_lm *lm, lathe_longest_batch *batch,
                         lathe_tensor *const *sums) {
    double targets = 0, loss = 0;
    for (int64_t i = 0; i < batch->count; i++)
        targets += (double)batch->examples->items[batch->rows[i]].targets;
    for (int64_t i = 0; i < batch->count && lathe_ok(context); i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_lm_batch window = window_of(&batch->examples->items[batch->rows[i]]);
        double bound = batch->neftune / sqrt((double)window.length * (double)lm->design.width);
        lathe_rng rng = lathe_rng_split(&batch->rng, (uint64_t)i);
        if (bound > 0)
            window.noise = lathe_tensor_uniform(context, LATHE_F32,
                                                LATHE_SHAPE(1, window.length, lm->design.width),
                                                &rng, -bound, bound);
        loss += lathe_lm_accumulate(context, lm, &window, 1 / targets, sums);
        lathe_scope_close(context, scope);
    }
    return loss / targets;
}

/* Norms and biases do not decay. */
static void decay(const lathe_parameters *parameters, double lr) {
    for (size_t i = 0; i < parameters->count; i++) {
        lathe_tensor *weights = parameters->items[i];
        if (weights->rank >= 2)
            lathe_kernels_of(weights->dtype)
                ->scale(weights->count, 1 - lr * WEIGHT_DECAY, weights->data, weights->data);
    }
}

double lathe_longest_tune(lathe_context *context, const lathe_lm *lm, lathe_optimizer *optimizer,
                          lathe_longest_batch *batch) {
    const lathe_parameters *parameters = &lm->parameters;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor **sums = lathe_alloc(parameters->count, sizeof *sums);
    for (size_t i = 0; i < parameters->count; i++)
        sums[i] = lathe_tensor_full(context, LATHE_F32, parameters->items[i]->rank,
                                    parameters->items[i]->shape, 0);
    double loss = accumulate(context, lm, batch, sums);
    if (lathe_ok(context) && isfinite(loss)) {
        optimizer->settings.lr = batch->lr;
        decay(parameters, batch->lr);
        lathe_optimizer_step(context, optimizer, sums);
    }
    free(sums);
    lathe_scope_close(context, scope);
    return loss;
}

double lathe_longest_loss(lathe_context *context, const lathe_lm *lm,
                          const lathe_longest_examples *examples, size_t count) {
    double targets = 0, loss = 0;
    for (size_t i = 0; i < count && i < examples->count && lathe_ok(context); i++) {
        lathe_lm_batch window = window_of(&examples->items[i]);
        targets += (double)examples->items[i].targets;
        loss += (double)examples->items[i].targets * lathe_lm_mean_loss(context, lm, &window);
    }
    return targets > 0 ? loss / targets : NAN;
}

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
