/* A tokenizer's normalizer and pre_tokenizer, as one list of plain steps. A step either rewrites a
 * piece of text or splits it, and hands what results to the next. */
#ifndef LATHE_NN_TOKENIZER_STEPS_H
#define LATHE_NN_TOKENIZER_STEPS_H

#include "io/json.h"
#include "nn/tokenizer/characters.h"

enum { LATHE_MOST_TEXT_STEPS = 64 };

typedef enum {
    LATHE_TEXT_ADDED, /* takes added tokens out; `option` picks those that match normalised text */
    LATHE_TEXT_SPLIT, /* at `pattern`; `option` is a lathe_split_behaviour */
    LATHE_TEXT_REPLACE, /* `pattern` by `text` */
    LATHE_TEXT_PREPEND, /* `text`; `option` is a lathe_prepend_rule */
    LATHE_TEXT_UNICODE, /* `option` holds utf8proc's flags */
    LATHE_TEXT_STRIP,   /* white space; `option` is 1 for the left, 2 for the right, or both */
    LATHE_TEXT_LOWERCASE,
    LATHE_TEXT_STRIP_ACCENTS,
    LATHE_TEXT_SPELL_BYTES,
} lathe_text_action;

typedef enum {
    LATHE_MATCH_REMOVED,
    LATHE_MATCH_ISOLATED,
    LATHE_MATCH_WITH_PREVIOUS,
    LATHE_MATCH_WITH_NEXT,
    LATHE_MATCH_CONTIGUOUS,
} lathe_split_behaviour;

typedef enum {
    LATHE_PREPEND_ALWAYS,
    LATHE_PREPEND_IF_ABSENT,
    LATHE_PREPEND_IF_ABSENT_AT_START, /* of the whole text */
} lathe_prepend_rule;

typedef struct {
    lathe_text_action action;
    int option;
    bool invert; /* a split takes what lies between matches for the matches */
    lathe_pattern *pattern;
    char *text;
} lathe_text_step;

/* Starts as {0}. The normalizer is items[1] to items[normalizers]. */
typedef struct {
    lathe_text_step *items;
    size_t count, normalizers;
} lathe_text_steps;

/* From the root of a tokenizer.json. Free the steps also after a failure. */
bool lathe_text_steps_read(lathe_text_steps *steps, const lathe_json *file, lathe_error *error);
void lathe_text_steps_free(lathe_text_steps *steps);
/* Whether a Metaspace pre_tokenizer or decoder puts its mark before the text. */
bool lathe_metaspace_prepends(const lathe_json *metaspace);

/* Applies a step that does not split. `*text` then lies in its old place or in `scratch`.
 * `*at_start` says whether it starts where the whole text does. */
bool lathe_text_rewrite(const lathe_text_step *step, lathe_matcher *matcher, lathe_span *text,
                        bool *at_start, lathe_buffer *scratch, lathe_error *error);

#endif
