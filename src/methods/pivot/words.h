/* The words of a round: its prompt, and the labels in a reply. */
#ifndef LATHE_METHODS_PIVOT_WORDS_H
#define LATHE_METHODS_PIVOT_WORDS_H

#include "methods/pivot/search.h"

#define LATHE_PIVOT_SIMULATED "simulated selector, not a model"

/* `pattern` is the user's template, or NULL. The caller frees the result. */
char *lathe_pivot_prompt(const char *pattern, const lathe_pivot_space *space,
                         const lathe_pivot_round *round, const char *instruction);
/* From the last JSON object that has `points`: at most `round->wanted` labels that are on show. */
int lathe_pivot_parse(const char *reply, const lathe_pivot_round *round, int *labels);
/* "1 to 25", or "2, 5, 6". The caller frees it. */
char *lathe_pivot_labels_text(const lathe_pivot_round *round);
/* "instance 2, round 1" */
void lathe_pivot_round_name(const lathe_pivot_round *round, char name[48]);

/* Where `text` first has `word` as a whole word, in any case; or NULL. */
const char *lathe_pivot_mention(const char *text, const char *word);

#endif
