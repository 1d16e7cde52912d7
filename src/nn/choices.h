/* Zero-shot multiple choice: a model picks the continuation that it finds likeliest.
 *
 * The file is JSON Lines or a JSON array. docs/models.md lists the layouts that are understood. */
#ifndef LATHE_NN_CHOICES_H
#define LATHE_NN_CHOICES_H

#include "nn/lm.h"
#include "nn/tokenizer.h"

typedef struct {
    lathe_tokens tokens; /* the prompt's, then the choice's */
    int64_t prompt;      /* how many are the prompt's: at least 1 */
    int64_t characters;  /* of the choice */
} lathe_scored_choice;

typedef struct {
    lathe_scored_choice *choices;
    size_t count, answer;
} lathe_choice_question;

typedef struct {
    lathe_choice_question *items;
    size_t count;
} lathe_questions;

/* Reads and tokenises, so that a bad file is refused before any long work. A prompt that is too
 * long for the design's context loses its start. */
lathe_questions *lathe_questions_read(const char *path, const lathe_tokenizer *tokenizer,
                                      const lathe_lm_design *design, lathe_error *error);
void lathe_questions_free(lathe_questions *questions);

/* Starts as {0}. Tasks report `accuracy`, and the other as `accuracy_norm`. */
typedef struct {
    double questions, right, right_norm;
    double accuracy;      /* picking by summed log-likelihood; the first wins a tie */
    double accuracy_norm; /* picking by log-likelihood a character */
} lathe_choice_score;

/* Adds one question to `score`: for a loop of steps. */
bool lathe_question_score(lathe_context *context, const lathe_lm *lm,
                          const lathe_choice_question *question, lathe_choice_score *score);
lathe_choice_score lathe_questions_score(lathe_context *context, const lathe_lm *lm,
                                         const lathe_questions *questions);

#endif
