/* Batches of images that wait on disk, so that neither memory nor checkpoints grow with them.
 * A checkpoint keeps only their sums. By those a resumed run knows which batches the file still
 * has, and a fork, whose folder has no file, that it must make them again. */
#ifndef LATHE_METHODS_PURIFY_SPOOL_H
#define LATHE_METHODS_PURIFY_SPOOL_H

#include "tensor/tensor.h"

typedef struct {
    char *path;
    int file;
    int64_t stride;     /* the bytes of a whole batch */
    lathe_tensor *sums; /* I64 [batches], a temporary for the caller to keep */
} lathe_purify_spool;

/* Close it whatever the outcome. */
lathe_purify_spool lathe_purify_spool_open(lathe_context *context, const char *folder,
                                           int64_t batches, int64_t stride);
void lathe_purify_spool_close(lathe_purify_spool *spool, bool keep_file);

void lathe_purify_spool_put(lathe_context *context, const lathe_purify_spool *spool, int64_t index,
                            const lathe_tensor *batch);
/* Fills `batch`. False unless the file has what was last put there. */
bool lathe_purify_spool_get(const lathe_purify_spool *spool, int64_t index, lathe_tensor *batch);

#endif
