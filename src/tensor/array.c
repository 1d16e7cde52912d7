#include "tensor/array.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [LATHE_F32] = {"F32", 4},   [LATHE_F64] = {"F64", 8}, [LATHE_I64] = {"I64", 8},
    [LATHE_I32] = {"I32", 4},   [LATHE_U8] = {"U8", 1},   [LATHE_F16] = {"F16", 2},
    [LATHE_BF16] = {"BF16", 2},
};
_Static_assert(sizeof dtypes / sizeof *dtypes == LATHE_DTYPE_COUNT, "a row for each dtype");

size_t lathe_dtype_size(lathe_dtype dtype) {
    return dtypes[dtype].size;
}

const char *lathe_dtype_name(lathe_dtype dtype) {
    return dtypes[dtype].name;
}

lathe_array lathe_vector(lathe_dtype dtype, void *data, int64_t count) {
    return (lathe_array){.dtype = dtype, .rank = 1, .shape = {count}, .data = data};
}

int64_t lathe_array_count(const lathe_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

size_t lathe_array_bytes(const lathe_array *array) {
    return (size_t)lathe_array_count(array) * lathe_dtype_size(array->dtype);
}
