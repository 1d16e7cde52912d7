/* The language-model engine, for the cross-check and the benchmark. TOKENS is a file of int32.
 *
 *     lm_sample loss     MODEL TOKENS LENGTH REPEATS     the mean loss, and the least seconds
 *     lm_sample generate MODEL TOKENS MOST LEAST         greedy tokens after them
 *     lm_sample slopes   MODEL TOKENS LENGTH             the norm of each block matrix's gradient
 *     lm_sample lora     MODEL TOKENS LENGTH OUT ADAPTER the loss after two steps, and its folders
 *     lm_sample full     MODEL TOKENS LENGTH OUT         the same, training every weight
 *     lm_sample choices  MODEL FILE -                    questions, and those right by each rule */
#include "base/clock.h"
#include "nn/choices.h"
#include "tensor/ops.h"

#include <math.h>

static void loss(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch,
                 long repeats) {
    double mean = NAN, least = INFINITY;
    while (repeats--) {
        double start = lathe_clock();
        mean = lathe_lm_mean_loss(context, lm, batch);
        least = fmin(least, lathe_clock() - start);
    }
    printf("%.9g %.6g\n", mean, least);
}

static void generate(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch,
                     lathe_lm_generation generation) {
    int32_t *out = lathe_alloc((size_t)generation.max_new_tokens, sizeof *out);
    int64_t made = lathe_lm_generate(context, lm, batch->tokens, batch->windows * batch->length,
                                     &generation, out);
    for (int64_t i = 0; i < made; i++)
        printf("%d\n", out[i]);
    free(out);
}

static void print_norm(lathe_context *context, int block, int matrix, lathe_tensor *gradient,
                       void *lm) {
    printf("%s %.9g\n", ((lathe_lm *)lm)->layers[block].matrices[matrix]->name,
           sqrt(lathe_tensor_item(context, lathe_op_dot(context, gradient, gradient))));
}

/* Two steps of plain gradient descent on the mean loss, at a rate of 0.05. */
static void tune(lathe_context *context, lathe_lm *lm, const lathe_lm_batch *batch) {
    lathe_tensor **items = lm->parameters.items;
    lathe_tensor **sums = lathe_alloc(lm->parameters.count, sizeof *sums);
    for (int step = 0; step < 2; step++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        for (size_t i = 0; i < lm->parameters.count; i++)
            sums[i] = lathe_tensor_full(context, LATHE_F32, items[i]->rank, items[i]->shape, 0);
        lathe_lm_accumulate(context, lm, batch, 1 / (double)lathe_lm_predictions(batch), sums);
        for (size_t i = 0; i < lm->parameters.count; i++)
            lathe_tensor_add_scaled(context, items[i], -0.05, sums[i]);
        lathe_scope_close(context, scope);
    }
    free(sums);
    loss(context, lm, batch, 1);
}

static void choose(lathe_context *context, const lathe_lm *lm, const char *path) {
    lathe_tokenizer *tokenizer = lathe_tokenizer_load(lm->folder->path, &context->error);
    if (!tokenizer)
        return;
    lathe_questions *questions =
        lathe_questions_read(path, tokenizer, &lm->design, &context->error);
    lathe_choice_score score = lathe_questions_score(context, lm, questions);
    printf("%g %g %g\n", score.questions, score.right, score.right_norm);
    lathe_questions_free(questions);
    lathe_tokenizer_free(tokenizer);
}

static void act(lathe_context *context, lathe_lm *lm, const lathe_lm_batch *batch, int count,
                char **words) {
    lathe_rng rng = lathe_rng_seeded(0, "lora");
    long fifth = count > 5 ? strtol(words[5], NULL, 10) : 1;
    if (lathe_same(words[1], "loss")) {
        loss(context, lm, batch, fifth);
    } else if (lathe_same(words[1], "choices")) {
        choose(context, lm, words[3]);
    } else if (lathe_same(words[1], "slopes")) {
        lathe_lm_matrix_gradients(context, lm, batch, &(lathe_lm_tap){print_norm, lm});
    } else if (lathe_same(words[1], "generate")) {
        generate(context, lm, batch,
                 (lathe_lm_generation){strtol(words[4], NULL, 10), .min_new_tokens = fifth});
    } else if (count > 5) {
        if (count > 6 ? lathe_lm_train_lora(context, lm, 4, 8, &rng)
                      : lathe_lm_train_all(context, lm))
            tune(context, lm, batch);
        if (lathe_lm_save(context, lm, words[5]) && count > 6)
            lathe_lm_save_adapter(context, lm, words[6], words[2]);
    }
}

int main(int count, char **words) {
    if (count < 5)
        return 2;
    lathe_context context = {0};
    size_t size = 0;
    char *tokens = lathe_file_read(words[3], &size, &context.error);
    int64_t length = lathe_listed("generate,choices", words[1]) ? 1 : strtol(words[4], NULL, 10);
    lathe_lm_batch batch = {(int32_t *)tokens, (int64_t)size / 4 / length, .length = length};
    lathe_lm *lm = lathe_lm_open(words[2], &context.error);
    if (lathe_ok(&context))
        act(&context, lm, &batch, count, words);
    if (context.error.code)
        fprintf(stderr, "%s\n", context.error.message);
    lathe_lm_free(lm);
    free(tokens);
    lathe_context_free(&context);
    return context.error.code != LATHE_OK;
}
