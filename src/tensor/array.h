/* A typed, shaped, row-major block of memory: what files and checkpoints hold. */
#ifndef LATHE_TENSOR_ARRAY_H
#define LATHE_TENSOR_ARRAY_H

#include <stddef.h>
#include <stdint.h>

enum { LATHE_MAX_RANK = 6 };

typedef enum {
    LATHE_F32,
    LATHE_F64,
    LATHE_I64,
    LATHE_I32,
    LATHE_U8,
    LATHE_F16, /* storage only, as is BF16 */
    LATHE_BF16,
    LATHE_DTYPE_COUNT,
} lathe_dtype;

/* It does not own `data`. */
typedef struct {
    lathe_dtype dtype;
    int rank;
    int64_t shape[LATHE_MAX_RANK];
    void *data;
} lathe_array;

size_t lathe_dtype_size(lathe_dtype dtype);
const char *lathe_dtype_name(lathe_dtype dtype); /* as safetensors spells it: "F32" */

lathe_array lathe_vector(lathe_dtype dtype, void *data, int64_t count);
int64_t lathe_array_count(const lathe_array *array);
size_t lathe_array_bytes(const lathe_array *array);

#endif
