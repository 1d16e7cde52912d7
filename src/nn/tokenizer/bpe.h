/* The byte-pair model: a vocabulary and ranked merges, which turn one word into ids. */
#ifndef LATHE_NN_TOKENIZER_BPE_H
#define LATHE_NN_TOKENIZER_BPE_H

#include "io/dictionary.h"
#include "io/json.h"
#include "nn/tokenizer.h"
#include "nn/tokenizer/characters.h"

enum { LATHE_MOST_TOKENS = 1 << 24, LATHE_LOW_CHARACTERS = 0x800 };

typedef struct {
    uint64_t pair; /* 0 in a free slot */
    int32_t rank, id;
} lathe_merge;

typedef struct {
    lathe_dictionary spellings;
    int32_t *ids;                          /* by position in `spellings` */
    const char **tokens;                   /* by id; NULL in a gap */
    int32_t size;                          /* of `tokens` */
    int32_t low_ids[LATHE_LOW_CHARACTERS]; /* of single characters; -1, as below, for none */
    int32_t fallback_ids[256], unknown_id; /* of <0x41> and so on, if byte_fallback is set */
    bool unknown_is_missing;               /* unk_token is named, but is not in the vocabulary */
    bool fuse_unknown, ignore_merges;
    lathe_merge *merges; /* a hash table */
    int merge_bits;
    uint16_t (*ends)[2]; /* by id: the classes of a token's first and last characters */
    uint8_t *joined;     /* a bit for each pair of classes that some merge puts side by side */
} lathe_bpe;

/* Reads the "model" of a tokenizer.json into a zeroed `bpe`. Free it also after a failure. */
bool lathe_bpe_read(lathe_bpe *bpe, const lathe_json *model, lathe_error *error);
void lathe_bpe_free(lathe_bpe *bpe);
int32_t lathe_bpe_id(const lathe_bpe *bpe, const char *token); /* or -1 */
/* A token's id as a file gives it, or -1 with an error. */
int32_t lathe_bpe_read_id(const lathe_json *id, const char *token, lathe_error *error);

const lathe_merge *lathe_bpe_merge_of(const lathe_bpe *bpe, int32_t left, int32_t right);
/* False only if no merge can ever join a token that ends as `left` to one that starts as `right`.
 */
bool lathe_bpe_may_join(const lathe_bpe *bpe, int32_t left, int32_t right);

/* One thread's scratch for one model, with a cache of the words that it has met. */
typedef struct lathe_merger lathe_merger;

lathe_merger *lathe_merger_new(const lathe_bpe *bpe);
void lathe_merger_free(lathe_merger *merger);
/* Appends a word's ids. With `as_bytes` each byte counts as its lathe_byte_character. */
bool lathe_merger_encode(lathe_merger *merger, lathe_span word, bool as_bytes, lathe_tokens *out,
                         lathe_error *error);

#endif
