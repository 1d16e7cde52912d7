/* Writing images [count, channels, height, width] for the user. */
#ifndef LATHE_METHODS_PURIFY_OUTPUT_H
#define LATHE_METHODS_PURIFY_OUTPUT_H

#include "base/text.h"
#include "io/npy_writer.h"
#include "tensor/tensor.h"

/* An NPZ of float32 `images`, NHW if grey and else NHWC, and `labels` unless they are NULL. */
bool lathe_purify_save_arrays(lathe_context *context, lathe_tensor *images,
                              const lathe_tensor *labels, const char *path);
/* The same in pieces, for `count` images of `shape` [channels, height, width]. */
lathe_npy_writer *lathe_purify_arrays_open(lathe_context *context, const char *path, int64_t count,
                                           const int64_t shape[3]);
void lathe_purify_arrays_add(lathe_context *context, lathe_npy_writer *writer,
                             lathe_tensor *images);
bool lathe_purify_arrays_close(lathe_context *context, lathe_npy_writer *writer,
                               const lathe_tensor *labels);
/* One image, in the format that the path's ending names. */
bool lathe_purify_save_picture(const lathe_tensor *images, int64_t index, const char *path,
                               lathe_error *error);

#endif
