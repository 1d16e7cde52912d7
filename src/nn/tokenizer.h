/* Byte-pair tokenizers, read from a Hugging Face tokenizer.json: byte-level (GPT-2, SmolLM2,
 * Llama 3) and SentencePiece-style (LLaMA-2, Mistral). A feature that is not implemented is refused
 * by name when the file is read; docs/tokenizers.md has the list. Any number of threads may use
 * one tokenizer at once. */
#ifndef LATHE_NN_TOKENIZER_H
#define LATHE_NN_TOKENIZER_H

#include "base/text.h"

typedef struct lathe_tokenizer lathe_tokenizer;

/* A growing list of token ids. Starts as {0}; lowering `count` cuts it. */
typedef struct {
    int32_t *ids;
    size_t count, capacity;
} lathe_tokens;

void lathe_tokens_add(lathe_tokens *tokens, int32_t id);
void lathe_tokens_free(lathe_tokens *tokens);

/* `path` is a tokenizer.json or a folder that holds one; either may start with "builtin:". */
lathe_tokenizer *lathe_tokenizer_load(const char *path, lathe_error *error);
lathe_tokenizer *lathe_tokenizer_parse(const char *json, size_t size, lathe_error *error);
void lathe_tokenizer_free(lathe_tokenizer *tokenizer);

int32_t lathe_tokenizer_size(const lathe_tokenizer *tokenizer); /* the largest id plus one */
/* A token as the file spells it ("<|im_end|>", "Ġthe"): its id or -1, and its spelling or NULL. */
int32_t lathe_tokenizer_id(const lathe_tokenizer *tokenizer, const char *token);
const char *lathe_tokenizer_token(const lathe_tokenizer *tokenizer, int32_t id);
bool lathe_tokenizer_is_special(const lathe_tokenizer *tokenizer, int32_t id);

/* Appends the ids of `size` bytes of text, with no BOS or EOS. Added tokens such as <unk> match
 * literally. Text that is not UTF-8 is refused. */
bool lathe_tokenizer_encode(const lathe_tokenizer *tokenizer, const char *text, size_t size,
                            lathe_tokens *tokens, lathe_error *error);
/* How many ids that gives, or -1. */
int64_t lathe_tokenizer_count(const lathe_tokenizer *tokenizer, const char *text, size_t size,
                              lathe_error *error);

/* The text of `count` ids, for the caller to free. It is UTF-8: NUL and the bytes of an unfinished
 * character become U+FFFD. Ids that have no token are left out. */
char *lathe_tokenizer_decode(const lathe_tokenizer *tokenizer, const int32_t *ids, size_t count,
                             bool skip_special);
/* Appends the bytes that one token stands for in the middle of a text: " the" for "Ġthe". */
void lathe_tokenizer_piece(const lathe_tokenizer *tokenizer, int32_t id, lathe_buffer *out);

/* Learns a byte-level BPE from `text`, and returns its tokenizer.json for the caller to free. Ids
 * go to the `specials` (a list ending in NULL, or NULL), then the 256 bytes, then the merges, of
 * which there are fewer than `vocabulary` allows if no pair occurs twice any more. */
char *lathe_tokenizer_train(const char *text, size_t size, int32_t vocabulary,
                            const char *const *specials, lathe_error *error);

#endif
