/* Inside the array reader: one array from the bytes of an NPY or an IDX file. */
#ifndef LATHE_IO_NPY_H
#define LATHE_IO_NPY_H

#include "io/arrays.h"

bool lathe_is_npy(const char *bytes, size_t size);
bool lathe_is_idx(const char *bytes, size_t size);
/* Fills all of `stored` but its name. What it holds after a failure must still be freed. */
bool lathe_npy_parse(lathe_stored_array *stored, const char *bytes, size_t size,
                     lathe_error *error);
bool lathe_idx_parse(lathe_stored_array *stored, const char *bytes, size_t size,
                     lathe_error *error);

/* An unsigned integer of `size` bytes, at most 8. */
static inline uint64_t lathe_load_integer(const char *at, size_t size, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | (unsigned char)at[big_endian ? i : size - 1 - i];
    return value;
}

#endif
