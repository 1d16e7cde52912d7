/* Every op of ops.h and image.h by name, behind one way of calling: its tensors, then its numbers.
 * A language binding or a test can so serve all ops with one function. */
#ifndef LATHE_TENSOR_CATALOG_H
#define LATHE_TENSOR_CATALOG_H

#include "tensor/tensor.h"

typedef struct {
    const char *name;  /* what follows lathe_op_ */
    const char *usage; /* "x, axis?, keep?": `?` may be left out, and `...` is a list */
    int least_tensors, most_tensors, least_numbers, most_numbers;
} lathe_op_entry;

const lathe_op_entry *lathe_catalog_at(size_t index);       /* NULL past the last */
const lathe_op_entry *lathe_catalog_find(const char *name); /* or NULL */

/* A flag is 0 or 1, and a dtype its lathe_dtype. Where the axis is left out, reductions take all
 * axes, the softmaxes the last, transpose the last two, and concat and index_select the first. */
lathe_tensor *lathe_catalog_call(lathe_context *context, const lathe_op_entry *entry,
                                 int tensor_count, lathe_tensor *const *tensors, int number_count,
                                 const double *numbers);

#endif
