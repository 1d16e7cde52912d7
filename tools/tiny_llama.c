/* Trains the built-in tiny LLaMA and its tokenizer on generated text: tiny_llama FOLDER STEPS. */
#include "nn/grammar.h"
#include "nn/lm.h"
#include "nn/tokenizer.h"
#include "nn/trainer.h"
#include "tensor/ops.h"

#include <math.h>

enum { VOCABULARY = 640, LENGTH = 256, WINDOWS = 4 };
static const char *const specials[] = {"<|endoftext|>", NULL};

typedef struct {
    lathe_lm *lm;
    lathe_tokens tokens;
} lesson;

static lathe_tensor *loss_of(lathe_context *context, lathe_batch *step, void *user) {
    const lesson *given = user;
    int32_t tokens[WINDOWS][LENGTH];
    for (int i = 0; i < WINDOWS; i++)
        memcpy(tokens[i], given->tokens.ids + LENGTH * ((int64_t *)step->rows->data)[i],
               sizeof tokens[i]);
    lathe_lm_batch batch = {tokens[0], .windows = WINDOWS, .length = LENGTH};
    lathe_tensor *loss = lathe_op_scale(context, lathe_lm_loss(context, given->lm, &batch),
                                        1 / (double)lathe_lm_predictions(&batch));
    if ((step->step + 1) % 100 == 0)
        printf("step %d: loss %.3f\n", (int)step->step + 1, lathe_tensor_item(context, loss));
    return loss;
}

static double schedule(const lathe_batch *step, void *user) {
    (void)user;
    return fmin((double)(step->step + 1) / 50, 1 - (double)step->step / (double)step->steps);
}

/* Fresh text for every step, with an end token after every few paragraphs. */
static void write_lesson(const lathe_tokenizer *tokenizer, size_t count, lathe_tokens *tokens,
                         lathe_error *error) {
    lathe_rng rng = lathe_rng_seeded(0, "tiny-llama training text");
    while (tokens->count < count && !error->code) {
        char *text = lathe_grammar_text(&rng, 200 + lathe_rng_below(&rng, 8000));
        lathe_tokenizer_encode(tokenizer, text, strlen(text), tokens, error);
        lathe_tokens_add(tokens, 0);
        free(text);
    }
}

static void train(lathe_context *context, lesson *given, int64_t steps) {
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAMW, 0.006);
    settings.beta2 = 0.95;
    settings.weight_decay = 0.05;
    settings.clip_norm = 1;
    lathe_training training = {lathe_optimizer_new(context, &given->lm->parameters, settings),
                               .rows = steps * WINDOWS,
                               .batch = WINDOWS,
                               .steps = steps,
                               .loss = loss_of,
                               .schedule = schedule,
                               .user = given};
    lathe_plain_loop plain = {.key = lathe_key_from_seed(0)};
    lathe_loop loop = lathe_loop_plain(&plain);
    lathe_train(context, &loop, &training);
    lathe_optimizer_free(training.optimizer);
}

static void save(lathe_context *context, lathe_lm *lm, const char *tokenizer, const char *folder) {
    static const char settings[] = "{\n"
                                   "  \"tokenizer_class\": \"PreTrainedTokenizerFast\",\n"
                                   "  \"bos_token\": \"<|endoftext|>\",\n"
                                   "  \"eos_token\": \"<|endoftext|>\"\n"
                                   "}\n";
    for (size_t i = 0; i < lm->weight_count; i++)
        lm->weights[i]->stored.dtype = LATHE_BF16;
    lathe_model_writer *writer = lathe_model_writer_open(folder, NULL);
    lathe_model_writer_file(writer, "tokenizer.json", tokenizer, strlen(tokenizer));
    lathe_model_writer_file(writer, "tokenizer_config.json", settings, strlen(settings));
    if (lathe_lm_write(context, lm, writer))
        lathe_model_writer_commit(writer, &context->error);
    else
        lathe_model_writer_discard(writer);
}

int main(int count, char **arguments) {
    int64_t steps = count == 3 ? strtol(arguments[2], NULL, 10) : 0;
    if (steps < 1) {
        fprintf(stderr, "usage: tiny_llama FOLDER STEPS\n");
        return 2;
    }
    lathe_context context = {0};
    lathe_error *error = &context.error;
    lathe_rng rng = lathe_rng_seeded(0, "tiny-llama");
    char *sample = lathe_grammar_text(&rng, 1 << 19);
    char *json = lathe_tokenizer_train(sample, strlen(sample), VOCABULARY, specials, error);
    lathe_tokenizer *tokenizer = json ? lathe_tokenizer_parse(json, strlen(json), error) : NULL;
    lathe_lm_design design = {LATHE_LM_LLAMA,    VOCABULARY,    .width = 64, .hidden = 176,
                              .context = LENGTH, .blocks = 3,   .heads = 4,  .kv_heads = 2,
                              .tied = true,      .end_count = 1};
    lesson given = {.lm = lathe_lm_new(&context, &design, 0.04, &rng)};
    write_lesson(tokenizer, (size_t)steps * WINDOWS * LENGTH, &given.tokens, error);
    if (lathe_ok(&context))
        train(&context, &given, steps);
    if (json && lathe_ok(&context))
        save(&context, given.lm, json, arguments[1]);
    if (error->code)
        fprintf(stderr, "tiny_llama: %s\n", error->message);
    lathe_tokens_free(&given.tokens);
    lathe_lm_free(given.lm);
    lathe_tokenizer_free(tokenizer);
    free(json);
    free(sample);
    lathe_context_free(&context);
    return error->code != LATHE_OK;
}
