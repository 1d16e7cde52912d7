/* From conversations to tokens. Each segment is tokenised on its own, so that no token straddles
 * the edge of what is supervised. */
#ifndef LATHE_LONGEST_TEMPLATE_H
#define LATHE_LONGEST_TEMPLATE_H

#include "methods/longest/record.h"
#include "nn/lm.h"

typedef struct {
    const lathe_tokenizer *tokenizer;
    bool chatml;
    int32_t bos, eos, turn_end; /* -1 for none; the last is <|im_end|> */
} lathe_longest_template;

/* `name` is auto, plain or chatml. */
bool lathe_longest_template_make(lathe_longest_template *format, const char *name, bool bos,
                                 const lathe_tokenizer *tokenizer, const lathe_lm_design *design,
                                 lathe_error *error);
/* The same as a chat template, which is how transformers and the servers read it. Free it. */
char *lathe_longest_template_jinja(const lathe_longest_template *format);

typedef struct {
    lathe_tokens tokens;
    bool *supervised;
    int64_t targets; /* supervised tokens */
} lathe_longest_example;

/* Starts as {0}. */
typedef struct {
    lathe_longest_example *items;
    size_t count;
    int64_t targets;
    int64_t dropped; /* records with nothing supervised in their first `seq_len` tokens */
    int64_t cut;     /* examples that lost their last end token */
} lathe_longest_examples;

bool lathe_longest_add_example(lathe_longest_examples *examples,
                               const lathe_longest_template *format,
                               const lathe_longest_record *record, int64_t seq_len,
                               lathe_error *error);
void lathe_longest_examples_free(lathe_longest_examples *examples);

/* How many turns come before the assistant's first. */
size_t lathe_longest_opening(const lathe_longest_record *record);

typedef struct {
    int64_t prompts; /* that filled the context, and lost their start */
    int64_t answers; /* that ran out of tokens or of context before their end token */
} lathe_longest_cuts;

/* The model's greedy answer to those turns, with `suffix` (or NULL) after the last; NULL on
 * failure. It adds to `cuts`. */
char *lathe_longest_answer(lathe_context *context, const lathe_lm *lm,
                           const lathe_longest_template *format, const lathe_longest_record *record,
                           const char *suffix, lathe_lm_generation generation,
                           lathe_longest_cuts *cuts);

#endif
