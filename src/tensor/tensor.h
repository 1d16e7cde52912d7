/* Tensors: dense, row-major arrays with NumPy's order of axes, which remember how they were made.
 *
 *     lathe_arena_mark scope = lathe_scope_open(context);
 *     lathe_tensor *miss = lathe_op_sub(context, lathe_op_matmul(context, x, w), y);
 *     lathe_tensor *gradient = lathe_grad_of(context, lathe_op_dot(context, miss, miss), w, false);
 *     lathe_tensor_add_scaled(context, w, -lr, gradient);
 *     lathe_scope_close(context, scope);
 *     if (!lathe_ok(context)) ...
 *
 * Lifetime. A tensor is a temporary, which lives in the context's arena until the innermost open
 * scope closes, unless it comes from lathe_tensor_own or lathe_tensor_parameter. Results point at
 * their inputs and may share their memory, so write only to tensors that you made, and not between
 * using one and taking the gradient of that use. Ops and lathe_grad only read their inputs: threads
 * with a context each may share them.
 *
 * Failure. Nothing here returns NULL or asserts. Misuse, the memory limit and cancelling put an
 * error in the context, and from then on every function returns the poison tensor, which has no
 * elements. So check lathe_ok once a step, and before touching `data`. */
#ifndef LATHE_TENSOR_TENSOR_H
#define LATHE_TENSOR_TENSOR_H

#include "base/random.h"
#include "tensor/array.h"
#include "tensor/context.h"

typedef struct lathe_node lathe_node;

typedef struct {
    lathe_dtype dtype;
    int rank;
    int64_t shape[LATHE_MAX_RANK];
    int64_t count; /* of elements */
    void *data;
    bool tracked; /* it is a parameter or watched, or was computed from one */
    bool owned;
    const lathe_node *node; /* the op that made a tracked result */
} lathe_tensor;

/* Stands for the two arguments `rank, shape`: lathe_tensor_full(context, dtype, LATHE_SHAPE(2, 3),
 * 0). */
#define LATHE_SHAPE(...) (int)LATHE_COUNT(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

/* Scopes nest, and closing one closes those inside it. */
lathe_arena_mark lathe_scope_open(const lathe_context *context);
void lathe_scope_close(lathe_context *context, lathe_arena_mark scope);

/* Temporaries. None is tracked. */

lathe_tensor *lathe_tensor_empty(lathe_context *context, lathe_dtype dtype, int rank,
                                 const int64_t *shape);
lathe_tensor *lathe_tensor_full(lathe_context *context, lathe_dtype dtype, int rank,
                                const int64_t *shape, double value);
lathe_tensor *lathe_tensor_scalar(lathe_context *context, lathe_dtype dtype, double value);
/* Copies and converts as many values as the shape holds. */
lathe_tensor *lathe_tensor_from(lathe_context *context, lathe_dtype dtype, int rank,
                                const int64_t *shape, const double *values);
/* Shares the array's memory, which must outlive it. Misaligned memory, as in some files, is copied.
 */
lathe_tensor *lathe_tensor_view(lathe_context *context, lathe_array array);
lathe_tensor *lathe_tensor_range(lathe_context *context, lathe_dtype dtype,
                                 int64_t count); /* 0, 1, ... */
lathe_tensor *lathe_tensor_normal(lathe_context *context, lathe_dtype dtype, int rank,
                                  const int64_t *shape, lathe_rng *rng, double deviation);
lathe_tensor *lathe_tensor_uniform(lathe_context *context, lathe_dtype dtype, int rank,
                                   const int64_t *shape, lathe_rng *rng, double low, double high);

/* The same memory, cut off from its history: as a constant, or as something to differentiate by. */
lathe_tensor *lathe_tensor_detach(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_tensor_watch(lathe_context *context, lathe_tensor *x);

/* Copies that belong to no scope or context. A parameter is tracked. */
lathe_tensor *lathe_tensor_own(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_tensor_parameter(lathe_context *context, lathe_tensor *x);
void lathe_tensor_free(lathe_tensor *x); /* ignores NULL, temporaries and the poison */

/* Changes in place, which are not recorded: how a value leaves a scope. Shapes and dtypes must
 * match. */
void lathe_tensor_assign(lathe_context *context, lathe_tensor *to, lathe_tensor *from);
void lathe_tensor_add_scaled(lathe_context *context, lathe_tensor *to, double factor,
                             lathe_tensor *from);

/* Reading. */

bool lathe_tensor_is_poison(const lathe_tensor *x);
double lathe_tensor_item(lathe_context *context,
                         lathe_tensor *x); /* its one element, or NaN and an error */
double lathe_tensor_at(const lathe_tensor *x, int64_t place); /* row-major; NaN outside it */
/* False, changing nothing, for a place outside it or a value that an integer dtype cannot hold. */
bool lathe_tensor_set(lathe_tensor *x, int64_t place, double value);
lathe_array lathe_tensor_array(const lathe_tensor *x); /* shares the memory */

typedef struct {
    char text[160];
} lathe_shape_text;

/* For messages: lathe_tensor_describe(x).text is "F32[32, 10]". */
lathe_shape_text lathe_tensor_describe(const lathe_tensor *x);
lathe_shape_text lathe_shape_describe(int rank, const int64_t *shape); /* "[32, 10]" */

#endif
