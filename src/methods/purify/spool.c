#include "methods/purify/spool.h"

#include "base/files.h"
#include "base/hash.h"

#include <fcntl.h>
#include <unistd.h>

lathe_purify_spool lathe_purify_spool_open(lathe_context *context, const char *folder,
                                           int64_t batches, int64_t stride) {
    lathe_purify_spool spool = {lathe_path_join(folder, "purified.part"), .stride = stride,
                                .sums =
                                    lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(batches), 0)};
    spool.file = open(spool.path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (spool.file < 0)
        lathe_fail_errno(&context->error, LATHE_FAILED, "cannot write %s", spool.path);
    return spool;
}

void lathe_purify_spool_close(lathe_purify_spool *spool, bool keep_file) {
    if (spool->file >= 0)
        close(spool->file);
    if (!keep_file)
        unlink(spool->path);
    free(spool->path);
}

static size_t bytes_of(const lathe_tensor *batch) {
    return (size_t)batch->count * sizeof(float);
}

static int64_t sum_of(const lathe_tensor *batch) {
    lathe_digest digest = lathe_hash(batch->data, bytes_of(batch));
    digest.hex[15] = 0;
    return strtoll(digest.hex, NULL, 16);
}

void lathe_purify_spool_put(lathe_context *context, const lathe_purify_spool *spool, int64_t index,
                            const lathe_tensor *batch) {
    if (!lathe_ok(context))
        return;
    ((int64_t *)spool->sums->data)[index] = sum_of(batch);
    if (lseek(spool->file, index * spool->stride, SEEK_SET) < 0 ||
        !lathe_write_all(spool->file, batch->data, bytes_of(batch)))
        lathe_fail_errno(&context->error, LATHE_FAILED, "cannot write %s", spool->path);
}

bool lathe_purify_spool_get(const lathe_purify_spool *spool, int64_t index, lathe_tensor *batch) {
    return pread(spool->file, batch->data, bytes_of(batch), index * spool->stride) ==
               (ssize_t)bytes_of(batch) &&
           sum_of(batch) == ((int64_t *)spool->sums->data)[index];
}
