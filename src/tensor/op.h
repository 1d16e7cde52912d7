/* How to write an op. Built-in ops and a method's own are made in the same way:
 *
 *     static void cube_backward(lathe_context *context, const lathe_backward *at) {
 *         lathe_tensor *slope = lathe_op_scale(context, lathe_op_square(context, at->inputs[0]),
 * 3); at->gradients[0] = lathe_op_mul(context, at->gradient, slope);
 *     }
 *
 *     lathe_tensor *cube(lathe_context *context, lathe_tensor *x) {
 *         static const lathe_op op = {.name = "cube", .backward = cube_backward};
 *         if (!lathe_check_floats(context, op.name, x, NULL))
 *             return lathe_poison();
 *         lathe_tensor *y = lathe_tensor_empty(context, x->dtype, x->rank, x->shape);
 *         for (int64_t i = 0; i < y->count; i++) ...
 *         return lathe_record_op(context, &op, y, LATHE_TENSORS(x), NULL, 0);
 *     }
 *
 * A backward rule made of ops can be differentiated again. One that works on raw memory must either
 * do so only while context->no_grad is set, or be declared first_order. It may call lathe_grad,
 * which is how an op recomputes instead of storing. */
#ifndef LATHE_TENSOR_OP_H
#define LATHE_TENSOR_OP_H

#include "tensor/grad.h"
#include "tensor/ops.h"

typedef struct {
    lathe_tensor *result, *gradient; /* the gradient has the result's shape and dtype */
    int count;
    lathe_tensor *const *inputs;
    const void *saved;
    const bool *wanted; /* for each input; at least one is */
    /* For the rule to fill where wanted; NULL means zero. Axes along which an input was broadcast
     * may be left in: the engine sums over them. */
    lathe_tensor **gradients;
} lathe_backward;

typedef struct {
    const char *name;
    void (*backward)(lathe_context *context, const lathe_backward *at);
    bool first_order; /* asking for a second derivative through it is an error */
} lathe_op;

struct lathe_node {
    const lathe_op *op;
    const void *saved;
    int count;
    lathe_tensor *inputs[];
};

/* Returns `result`, a new temporary, as made by `op` from the inputs. `op` must outlive it. The
 * list of inputs and `saved_size` bytes at `saved` are copied. */
lathe_tensor *lathe_record_op(lathe_context *context, const lathe_op *op, lathe_tensor *result,
                              int count, lathe_tensor *const *inputs, const void *saved,
                              size_t saved_size);

/* What an op returns when it has nothing to do: x, detached if nothing is being recorded. */
lathe_tensor *lathe_unchanged(lathe_context *context, lathe_tensor *x);

lathe_tensor *lathe_poison(void);
/* Fails the context with "NAME: ..." and returns the poison. */
lathe_tensor *lathe_misuse(lathe_context *context, const char *name, const char *format, ...)
    LATHE_PRINTF(3, 4);

/* These are false once the context has failed, and else fail it if the check does. */
bool lathe_check_tensor(lathe_context *context, const char *name, const lathe_tensor *x);
/* Both are F32, or both F64. `b` may be NULL. */
bool lathe_check_floats(lathe_context *context, const char *name, const lathe_tensor *a,
                        const lathe_tensor *b);
/* The same dtype and shape. */
bool lathe_check_alike(lathe_context *context, const char *name, const lathe_tensor *a,
                       const lathe_tensor *b);
/* Also turns an axis that counts from the end into one that counts from the start. */
bool lathe_check_axis(lathe_context *context, const char *name, const lathe_tensor *x, int *axis);
/* The elements of an integer tensor, once all are known to lie in 0 .. bound-1; else NULL. */
const int64_t *lathe_check_indices(lathe_context *context, const char *name, lathe_tensor *indices,
                                   int64_t bound);

bool lathe_is_float(lathe_dtype dtype);
bool lathe_has_shape(const lathe_tensor *x, int rank, const int64_t *shape);
/* Unset memory that lasts as long as the scope; NULL after a failure. */
void *lathe_scratch(lathe_context *context, int64_t count, size_t size);

/* Calls `work` on ranges that cover 0 .. count-1, on the pool if there are several, and stops early
 * on cancel. `cost` is about how many numbers one item touches; it and `count` fix the ranges. */
void lathe_in_ranges(lathe_context *context, int64_t count, int64_t cost,
                     void (*work)(void *job, int64_t first, int64_t count), void *job);

#endif
