/* Writes NumPy's NPY files, and NPZ archives of them, in pieces. Declare an array, add its elements
 * in row-major order, unchecked, and commit: the file is replaced whole or not at all. */
#ifndef LATHE_IO_NPY_WRITER_H
#define LATHE_IO_NPY_WRITER_H

#include "base/files.h"
#include "tensor/array.h"

typedef struct lathe_npy_writer lathe_npy_writer;

/* A path that ends in ".npz" makes a compressed archive, and any other a file of one array. The
 * other functions accept the NULL of a failure. */
lathe_npy_writer *lathe_npy_open(const char *path, lathe_error *error);
/* Starts the next array. `form.data` is not read, and BF16 is refused. Only an archive uses `name`.
 * With `truth`, U8 elements of 0 and 1 are stored as booleans. */
void lathe_npy_declare(lathe_npy_writer *writer, const char *name, lathe_array form, bool truth);
void lathe_npy_add(lathe_npy_writer *writer, const void *elements, size_t count);
/* Both of those, for an array that is in memory. */
void lathe_npy_put(lathe_npy_writer *writer, const char *name, lathe_array array);
/* Each of these frees the writer. */
bool lathe_npy_commit(lathe_npy_writer *writer, lathe_error *error);
void lathe_npy_discard(lathe_npy_writer *writer);

bool lathe_npy_save(const char *path, lathe_array array, lathe_error *error);

#endif
