#include "nn/choices.h"

#include "nn/lm_parts.h"
#include "tensor/op.h"

#include <math.h>

/* Choices are scored together while their padded tokens number no more than this. */
enum { TOKENS_AT_ONCE = 512 };

/* Sets the log-likelihood of each of `count` choices, which are padded to `length` tokens. */
static void likelihoods(lathe_context *context, const lathe_lm *lm,
                        const lathe_scored_choice *choices, int64_t count, int64_t length,
                        double *sums) {
    int32_t *tokens = lathe_scratch(context, count * length, sizeof *tokens);
    bool *supervised = lathe_scratch(context, count * length, sizeof *supervised);
    double *each = lathe_scratch(context, count * length, sizeof *each);
    if (!each)
        return;
    for (int64_t i = 0; i < count; i++)
        for (int64_t t = 0; t < length; t++) {
            bool real = t < (int64_t)choices[i].tokens.count;
            tokens[i * length + t] = real ? choices[i].tokens.ids[t] : 0;
            supervised[i * length + t] = real && t >= choices[i].prompt;
        }
    lathe_lm_batch batch = {tokens, count, length, .supervised = supervised};
    lathe_lm_head_losses(context, lm, lathe_lm_last_hidden(context, lm, &batch), &batch, each);
    for (int64_t i = 0; i < count && lathe_ok(context); i++) {
        sums[i] = 0;
        for (int64_t t = choices[i].prompt; t < (int64_t)choices[i].tokens.count; t++)
            sums[i] -= *each++;
    }
}

/* False if no choice has a likelihood, as in a model whose weights are not finite. */
static bool picks_answer(const lathe_choice_question *question, const double *sums,
                         bool by_character) {
    size_t best = question->count;
    double most = -INFINITY;
    for (size_t i = 0; i < question->count; i++) {
        double value = sums[i] / (by_character ? (double)question->choices[i].characters : 1);
        if (value > most) {
            most = value;
            best = i;
        }
    }
    return best == question->answer;
}

bool lathe_question_score(lathe_context *context, const lathe_lm *lm,
                          const lathe_choice_question *question, lathe_choice_score *score) {
    int64_t count = (int64_t)question->count, length = 1;
    for (int64_t i = 0; i < count; i++)
        if ((int64_t)question->choices[i].tokens.count > length)
            length = (int64_t)question->choices[i].tokens.count;
    int64_t at_once = length < TOKENS_AT_ONCE ? TOKENS_AT_ONCE / length : 1;
    bool before = lathe_no_grad(context, true);
    lathe_arena_mark whole = lathe_scope_open(context);
    double *sums = lathe_scratch(context, count, sizeof *sums);
    for (int64_t first = 0; first < count && lathe_ok(context); first += at_once) {
        lathe_arena_mark scope = lathe_scope_open(context);
        likelihoods(context, lm, question->choices + first,
                    count - first < at_once ? count - first : at_once, length, sums + first);
        lathe_scope_close(context, scope);
    }
    if (lathe_ok(context)) {
        score->questions++;
        score->right += picks_answer(question, sums, false);
        score->right_norm += picks_answer(question, sums, true);
        score->accuracy = score->right / score->questions;
        score->accuracy_norm = score->right_norm / score->questions;
    }
    lathe_scope_close(context, whole);
    lathe_no_grad(context, before);
    return lathe_ok(context);
}

lathe_choice_score lathe_questions_score(lathe_context *context, const lathe_lm *lm,
                                         const lathe_questions *questions) {
    lathe_choice_score score = {0};
    for (size_t i = 0; lathe_ok(context) && i < questions->count; i++)
        lathe_question_score(context, lm, &questions->items[i], &score);
    return score;
}
