/* What a tokenizer is made of. */
#ifndef LATHE_NN_TOKENIZER_PARTS_H
#define LATHE_NN_TOKENIZER_PARTS_H

#include "nn/tokenizer/bpe.h"
#include "nn/tokenizer/steps.h"

#include <pthread.h>

typedef struct {
    char *content;
    lathe_buffer sought; /* the content, normalised if the token is */
    int32_t id;
    bool special, normalized, single_word, left_strip, right_strip;
} lathe_added_token;

typedef struct {
    bool spaced;            /* there is no decoder: a space goes between tokens */
    bool bytes;             /* each character spells a byte */
    bool fallback;          /* <0x41> is a byte */
    char *mark;             /* stands for a space; may be NULL */
    bool unmark_first;      /* the first token's marks stand for nothing */
    int64_t leading_spaces; /* taken off the text */
} lathe_token_decoder;

typedef struct lathe_encoder lathe_encoder; /* one thread's scratch */

typedef struct {
    pthread_mutex_t lock;
    lathe_encoder *idle; /* a list */
} lathe_encoders;

struct lathe_tokenizer {
    lathe_bpe bpe;
    lathe_text_steps steps;
    lathe_token_decoder decoder;
    int32_t size;
    lathe_added_token *added; /* sorted by `normalized`, then by `sought` */
    size_t added_count;
    size_t added_from[2 * 256 + 1]; /* where those of each `normalized` and first byte start */
    int32_t *added_at;              /* by id: a position in `added` plus one, or 0 */
    lathe_encoders *encoders;
};

bool lathe_token_decoder_read(lathe_token_decoder *decoder, const lathe_json *part,
                              lathe_error *error);
void lathe_encoders_free(lathe_encoders *encoders);

#endif
