/* What the fixed part of a backbone makes of an image set: computed once for each image, when it is
 * first asked for, and kept in memory and then on disk. */
#ifndef LATHE_METAFORMER_TOKENS_H
#define LATHE_METAFORMER_TOKENS_H

#include "learn/image_set.h"
#include "nn/vit.h"

/* Set the first group of fields, and end with lathe_metaformer_tokens_free. */
typedef struct lathe_metaformer_tokens {
    const lathe_vit *vit;
    const lathe_image_set *set;
    int64_t stop;                          /* the blocks that are applied */
    struct lathe_metaformer_tokens *below; /* of the same first blocks, to start from; or NULL */
    bool cls;                              /* only the CLS token, after the final norm */
    double most_bytes;                     /* to keep in memory */
    const char *spill; /* a folder for the rest; with NULL it is computed again */

    float **rows;    /* for each image, or NULL */
    int64_t *places; /* for each image, 1 + its place in the file, or 0 */
    int64_t in_memory, on_disk;
    int file;
} lathe_metaformer_tokens;

/* [count, L, d], or with `cls` [count, 1, d]; never tracked. */
lathe_tensor *lathe_metaformer_tokens_get(lathe_context *context, lathe_metaformer_tokens *tokens,
                                          const int64_t *rows, int64_t count);
void lathe_metaformer_tokens_free(lathe_metaformer_tokens *tokens);

int64_t lathe_metaformer_token_count(const lathe_vit *vit, const lathe_image_set *set); /* L */
/* How many images make a step of reasonable length. */
int64_t lathe_metaformer_batch_size(const lathe_vit *vit, const lathe_image_set *set);

#endif
