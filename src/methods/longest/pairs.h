/* The rows of longest.judge: a prompt, two answers, and a review of them in each order. */
#ifndef LATHE_LONGEST_PAIRS_H
#define LATHE_LONGEST_PAIRS_H

#include "methods/longest/record.h"
#include "methods/longest/verdict.h"
#include "run/run.h"

typedef struct {
    const lathe_longest_record *record;
    char *prompt;     /* NULL if the row has none */
    char *answers[2]; /* a and b */
    bool regenerated; /* an answer is not the file's, so neither are the reviews */
} lathe_longest_pair;

/* Starts as {.run = run}. */
typedef struct {
    lathe_run *run;
    lathe_longest_records records;
    lathe_longest_pair *items;
    size_t count, orders;
    char **reviews; /* [count, orders]: a first, then b first; NULL where one is missing */
    /* Of the pairs so far that have all their reviews: the outcome, and which pair it is. */
    lathe_longest_outcome *outcomes;
    size_t *decided, decided_count;
} lathe_longest_pairs;

bool lathe_longest_pairs_read(lathe_longest_pairs *pairs, const char *path);
/* Has model_a and model_b, where given, answer the prompts. False unless all answers are there. */
bool lathe_longest_pairs_answer(lathe_longest_pairs *pairs);
size_t lathe_longest_pairs_missing(const lathe_longest_pairs *pairs); /* reviews */
/* Writes the `judged` artefact, also after a failure, and returns its path. */
const char *lathe_longest_pairs_write(const lathe_longest_pairs *pairs);
void lathe_longest_pairs_free(lathe_longest_pairs *pairs);

const char *lathe_longest_outcome_name(const lathe_longest_outcome *outcome); /* "win", for a */
void lathe_longest_show_verdict(const lathe_longest_pairs *pairs,
                                const lathe_longest_verdict *verdict);
extern const lathe_view_spec lathe_longest_judge_views[];

#endif
