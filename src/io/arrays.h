/* Array files: NumPy's NPY and NPZ, and IDX (MNIST's format), each also gzipped.
 *
 * Arrays arrive row-major and in this machine's byte order, widened to a type that holds them:
 * bool and uint8 as U8; int8, int16, uint16 and int32 as I32; other integers as I64; float16 and
 * float32 as F32; float64 as F64. Nothing is unpickled, and no size in a header is believed before
 * the bytes are there. */
#ifndef LATHE_IO_ARRAYS_H
#define LATHE_IO_ARRAYS_H

#include "io/decode.h"
#include "tensor/array.h"

typedef struct {
    char *name;          /* an NPZ member's without ".npy", else the file's without its folder */
    lathe_array array;   /* owns its data */
    lathe_strings texts; /* of an array of strings, whose data are I64 positions in this list */
} lathe_stored_array;

/* Starts as {0}. Reading appends, so several files can be gathered. */
typedef struct {
    lathe_stored_array *items;
    size_t count;
} lathe_arrays;

/* `cancel` may be NULL. */
bool lathe_arrays_read(lathe_arrays *arrays, const char *path, const atomic_bool *cancel,
                       lathe_error *error);
/* Whether what lathe_read_bytes gave starts like an array file, and the arrays in it. */
bool lathe_holds_arrays(const lathe_contents *contents);
bool lathe_arrays_parse(lathe_arrays *arrays, const lathe_contents *contents, const char *path,
                        const atomic_bool *cancel, lathe_error *error);
const lathe_stored_array *lathe_arrays_find(const lathe_arrays *arrays, const char *name);
void lathe_arrays_free(lathe_arrays *arrays);

/* Elements `first` to `first + count - 1` of an array that was read here, as doubles. */
void lathe_array_to_doubles(const lathe_array *array, int64_t first, int64_t count, double *out);

#endif
