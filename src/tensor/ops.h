/* The ops. Each returns a temporary (see tensor.h), or its input if there is nothing to do, and
 * can be differentiated to any order.
 *
 * Shapes broadcast as in NumPy. Axes and indices count from 0, and a negative axis from the end.
 * Arithmetic takes F32 or F64, never mixed; ops that only move elements take any dtype; indices are
 * I64, I32 or U8. catalog.h offers the same ops by name. */
#ifndef LATHE_TENSOR_OPS_H
#define LATHE_TENSOR_OPS_H

#include "tensor/tensor.h"

/* Elementwise. abs and relu have slope 0 at 0; sign is a constant; gelu is the exact one, by erf.
 */

lathe_tensor *lathe_op_neg(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_abs(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_sign(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_square(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_sqrt(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_exp(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_expm1(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_log(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_log1p(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_sin(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_cos(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_erf(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_tanh(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_sigmoid(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_relu(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_softplus(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_gelu(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_silu(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_op_scale(lathe_context *context, lathe_tensor *x, double factor);
lathe_tensor *lathe_op_shift(lathe_context *context, lathe_tensor *x, double offset);
lathe_tensor *lathe_op_power(lathe_context *context, lathe_tensor *x, double exponent);
/* The slope is 1 from `low` to `high`, both included. Either may be infinite. */
lathe_tensor *lathe_op_clamp(lathe_context *context, lathe_tensor *x, double low, double high);
/* To an integer it cuts towards 0, and refuses what does not fit. */
lathe_tensor *lathe_op_cast(lathe_context *context, lathe_tensor *x, lathe_dtype dtype);

lathe_tensor *lathe_op_add(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_sub(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_mul(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_div(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_pow(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
/* A tie shares the gradient equally. */
lathe_tensor *lathe_op_minimum(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_maximum(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
/* Constants: 1 or 0, in the dtype of the inputs. */
lathe_tensor *lathe_op_less(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_less_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_greater(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_greater_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
lathe_tensor *lathe_op_not_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
/* a where the condition is not 0, else b. */
lathe_tensor *lathe_op_where(lathe_context *context, lathe_tensor *condition, lathe_tensor *a,
                             lathe_tensor *b);

/* Products. */

/* As NumPy's: axes before the last two are batches, and a vector is a row or a column. */
lathe_tensor *lathe_op_matmul(lathe_context *context, lathe_tensor *a, lathe_tensor *b);
/* First swaps the last two axes of a or b, at no cost. It takes no vectors. */
lathe_tensor *lathe_op_matmul_transposed(lathe_context *context, lathe_tensor *a, lathe_tensor *b,
                                         bool transpose_a, bool transpose_b);
/* x [..., in] times weight [out, in] transposed, plus bias [out], which may be NULL. */
lathe_tensor *lathe_op_linear(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                              lathe_tensor *bias);
/* The sum of a b over all elements; the shapes must match. */
lathe_tensor *lathe_op_dot(lathe_context *context, lathe_tensor *a, lathe_tensor *b);

/* Reductions, along one axis or all. With `keep`, a reduced axis stays, with length 1. */

enum { LATHE_ALL_AXES = INT32_MIN };

lathe_tensor *lathe_op_sum(lathe_context *context, lathe_tensor *x, int axis, bool keep);
lathe_tensor *lathe_op_mean(lathe_context *context, lathe_tensor *x, int axis, bool keep);
lathe_tensor *lathe_op_logsumexp(lathe_context *context, lathe_tensor *x, int axis, bool keep);
/* These pick the first of equals, or the first NaN. Positions are I64. */
lathe_tensor *lathe_op_max(lathe_context *context, lathe_tensor *x, int axis, bool keep);
lathe_tensor *lathe_op_min(lathe_context *context, lathe_tensor *x, int axis, bool keep);
lathe_tensor *lathe_op_argmax(lathe_context *context, lathe_tensor *x, int axis, bool keep);
lathe_tensor *lathe_op_argmin(lathe_context *context, lathe_tensor *x, int axis, bool keep);
/* Undoes a broadcast from this shape by summing. */
lathe_tensor *lathe_op_sum_to(lathe_context *context, lathe_tensor *x, int rank,
                              const int64_t *shape);

lathe_tensor *lathe_op_softmax(lathe_context *context, lathe_tensor *x, int axis);
lathe_tensor *lathe_op_log_softmax(lathe_context *context, lathe_tensor *x, int axis);

/* Shapes. */

/* Shares x's memory. One length may be -1, for whatever fits. */
lathe_tensor *lathe_op_reshape(lathe_context *context, lathe_tensor *x, int rank,
                               const int64_t *shape);
lathe_tensor *lathe_op_broadcast(lathe_context *context, lathe_tensor *x, int rank,
                                 const int64_t *shape);
lathe_tensor *lathe_op_transpose(lathe_context *context, lathe_tensor *x, int axis, int other_axis);
/* Axis i of the result is axis axes[i] of x. */
lathe_tensor *lathe_op_permute(lathe_context *context, lathe_tensor *x, int rank,
                               const int64_t *axes);
/* Positions start .. stop-1 of an axis. Along the first it shares x's memory. */
lathe_tensor *lathe_op_slice(lathe_context *context, lathe_tensor *x, int axis, int64_t start,
                             int64_t stop);
/* Adds zeros at both ends of an axis. */
lathe_tensor *lathe_op_pad(lathe_context *context, lathe_tensor *x, int axis, int64_t before,
                           int64_t after);
lathe_tensor *lathe_op_concat(lathe_context *context, int count, lathe_tensor *const *parts,
                              int axis);

/* Indices. The examples are for axis 0 of a matrix. */

/* result[i][j] = x[indices[i]][j] */
lathe_tensor *lathe_op_index_select(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                                    int axis);
/* result[indices[i]][j] += x[i][j], into zeros whose axis has this length */
lathe_tensor *lathe_op_index_add(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                                 int axis, int64_t length);
/* result[i][j] = x[indices[i][j]][j]; the other axes of the indices are as long as x's */
lathe_tensor *lathe_op_gather(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                              int axis);
/* result[indices[i][j]][j] += x[i][j], into zeros whose axis has this length */
lathe_tensor *lathe_op_scatter_add(lathe_context *context, lathe_tensor *x, lathe_tensor *indices,
                                   int axis, int64_t length);

#endif
