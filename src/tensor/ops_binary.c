/* Ops on each element of several tensors, which are broadcast together. */
#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

#include <math.h>

typedef struct {
    lathe_op op;
    size_t kernel;                    /* where lathe_kernels has it, */
    double (*scalar)(double, double); /* or else what to call for each element */
    bool swapped;                     /* the kernel takes b, then a */
} binary;

#define KERNEL(member) .kernel = offsetof(lathe_kernels, member)

typedef struct {
    const binary *rule;
    const lathe_tensor *a, *b;
    lathe_tensor *y;
    lathe_walk walk;
} binary_job;

static void by_numbers(const binary_job *job, int64_t first, const lathe_walk_run *run) {
    for (int64_t i = 0; i < run->count; i++) {
        double a = lathe_tensor_at(job->a, run->offsets[0] + i * run->steps[0]);
        double b = lathe_tensor_at(job->b, run->offsets[1] + i * run->steps[1]);
        lathe_tensor_set(job->y, first + i, job->rule->scalar(a, b));
    }
}

static void binary_range(void *context, int64_t first, int64_t count) {
    const binary_job *job = context;
    const char *table = (const char *)lathe_kernels_of(job->y->dtype);
    lathe_binary_kernel *kernel = *(lathe_binary_kernel *const *)(table + job->rule->kernel);
    const char *a = job->a->data, *b = job->b->data;
    int64_t size = (int64_t)lathe_dtype_size(job->y->dtype);
    for (int64_t end = first + count; first < end;) {
        lathe_walk_run run = lathe_walk_from(&job->walk, first, end - first);
        for (; run.repeats > 0; lathe_walk_repeat(&run), first += run.count)
            if (job->rule->scalar)
                by_numbers(job, first, &run);
            else
                kernel(run.count, a + size * run.offsets[0], (int)run.steps[0],
                       b + size * run.offsets[1], (int)run.steps[1],
                       (char *)job->y->data + size * first);
    }
}

static bool check_pair(lathe_context *context, const char *name, const lathe_tensor *a,
                       const lathe_tensor *b, lathe_shape *shape) {
    if (!lathe_check_tensor(context, name, b) || !lathe_check_floats(context, name, a, b))
        return false;
    lathe_shape other = lathe_shape_of(b);
    *shape = lathe_shape_of(a);
    if (lathe_shape_widen(shape, &other))
        return true;
    lathe_misuse(context, name, "%s and %s do not broadcast together",
                 lathe_tensor_describe(a).text, lathe_tensor_describe(b).text);
    return false;
}

static lathe_tensor *apply(lathe_context *context, const binary *rule, lathe_tensor *a,
                           lathe_tensor *b) {
    lathe_shape shape;
    if (!check_pair(context, rule->op.name, a, b, &shape))
        return lathe_poison();
    binary_job job = {.rule = rule, .a = rule->swapped ? b : a, .b = rule->swapped ? a : b};
    job.y = lathe_tensor_empty(context, a->dtype, shape.rank, shape.lengths);
    if (job.y->count) {
        lathe_shape first = lathe_shape_of(job.a), second = lathe_shape_of(job.b);
        job.walk = lathe_walk_broadcast(&shape, &first, &second);
        lathe_walk_simplify(&job.walk);
        lathe_in_ranges(context, job.y->count, rule->scalar ? 16 : 1, binary_range, &job);
    }
    return lathe_record_op(context, &rule->op, job.y, LATHE_TENSORS(a, b), NULL, 0);
}

static lathe_tensor *with_number(lathe_context *context, const char *name,
                                 lathe_tensor *(*op)(lathe_context *, lathe_tensor *,
                                                     lathe_tensor *),
                                 lathe_tensor *x, double number) {
    if (!lathe_check_floats(context, name, x, NULL))
        return lathe_poison();
    return op(context, x, lathe_tensor_scalar(context, x->dtype, number));
}

static void add_backward(lathe_context *context, const lathe_backward *at) {
    (void)context;
    at->gradients[0] = at->gradients[1] = at->gradient;
}

lathe_tensor *lathe_op_add(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"add", add_backward, false}, KERNEL(add)};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_shift(lathe_context *context, lathe_tensor *x, double offset) {
    return with_number(context, "shift", lathe_op_add, x, offset);
}

static void sub_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = at->gradient;
    if (at->wanted[1])
        at->gradients[1] = lathe_op_neg(context, at->gradient);
}

lathe_tensor *lathe_op_sub(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"sub", sub_backward, false}, KERNEL(sub)};
    return apply(context, &rule, a, b);
}

static void mul_backward(lathe_context *context, const lathe_backward *at) {
    for (int i = 0; i < 2; i++)
        if (at->wanted[i])
            at->gradients[i] = lathe_op_mul(context, at->gradient, at->inputs[1 - i]);
}

lathe_tensor *lathe_op_mul(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"mul", mul_backward, false}, KERNEL(mul)};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_scale(lathe_context *context, lathe_tensor *x, double factor) {
    return with_number(context, "scale", lathe_op_mul, x, factor);
}

static void div_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = lathe_op_div(context, at->gradient, at->inputs[1]);
    if (at->wanted[1])
        at->gradients[1] =
            lathe_op_neg(context, lathe_op_mul(context, at->gradients[0], at->result));
}

lathe_tensor *lathe_op_div(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"div", div_backward, false}, KERNEL(div)};
    return apply(context, &rule, a, b);
}

/* At a = 0 the slopes b a^(b-1) and a^b log a could be 0 times infinity; there they are 0. */
static void pow_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *a = at->inputs[0], *b = at->inputs[1];
    lathe_tensor *zero = lathe_tensor_scalar(context, a->dtype, 0),
                 *a_is_zero = lathe_op_equal(context, a, zero);
    if (at->wanted[0]) {
        lathe_tensor *both_zero =
            lathe_op_mul(context, a_is_zero, lathe_op_equal(context, b, zero));
        lathe_tensor *lower = lathe_op_pow(
            context, a, lathe_op_add(context, lathe_op_shift(context, b, -1), both_zero));
        at->gradients[0] = lathe_op_mul(context, at->gradient, lathe_op_mul(context, b, lower));
    }
    if (at->wanted[1]) {
        lathe_tensor *logarithm = lathe_op_log(context, lathe_op_add(context, a, a_is_zero));
        at->gradients[1] =
            lathe_op_mul(context, at->gradient, lathe_op_mul(context, at->result, logarithm));
    }
}

lathe_tensor *lathe_op_pow(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"pow", pow_backward, false}, .scalar = pow};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_power(lathe_context *context, lathe_tensor *x, double exponent) {
    if (exponent == 2)
        return lathe_op_square(context, x);
    return with_number(context, "power", lathe_op_pow, x, exponent);
}

static void extreme_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *ways =
        lathe_op_shift(context, lathe_op_equal(context, at->inputs[0], at->inputs[1]), 1);
    lathe_tensor *share = lathe_op_div(context, at->gradient, ways);
    for (int i = 0; i < 2; i++)
        if (at->wanted[i])
            at->gradients[i] =
                lathe_op_mul(context, share, lathe_op_equal(context, at->inputs[i], at->result));
}

lathe_tensor *lathe_op_minimum(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"minimum", extreme_backward, false}, KERNEL(minimum)};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_maximum(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"maximum", extreme_backward, false}, KERNEL(maximum)};
    return apply(context, &rule, a, b);
}

static void clamp_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] =
        lathe_op_mul(context, at->gradient, lathe_op_equal(context, at->inputs[0], at->result));
}

lathe_tensor *lathe_op_clamp(lathe_context *context, lathe_tensor *x, double low, double high) {
    static const lathe_op op = {.name = "clamp", .backward = clamp_backward};
    if (!(low <= high))
        return lathe_misuse(context, op.name, "no number lies from %g to %g", low, high);
    bool before = lathe_no_grad(context, true);
    lathe_tensor *raised = with_number(context, op.name, lathe_op_maximum, x, low);
    lathe_tensor *y = with_number(context, op.name, lathe_op_minimum, raised, high);
    lathe_no_grad(context, before);
    return lathe_record_op(context, &op, y, 1, &x, NULL, 0);
}

lathe_tensor *lathe_op_less(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"less", NULL, false}, KERNEL(less)};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_less_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"less_equal", NULL, false}, KERNEL(less_equal)};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_greater(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"greater", NULL, false}, KERNEL(less), .swapped = true};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_greater_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {
        {"greater_equal", NULL, false}, KERNEL(less_equal), .swapped = true};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"equal", NULL, false}, KERNEL(equal)};
    return apply(context, &rule, a, b);
}

lathe_tensor *lathe_op_not_equal(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    static const binary rule = {{"not_equal", NULL, false}, KERNEL(not_equal)};
    return apply(context, &rule, a, b);
}

static void where_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *zero = lathe_tensor_scalar(context, at->gradient->dtype, 0);
    if (at->wanted[1])
        at->gradients[1] = lathe_op_where(context, at->inputs[0], at->gradient, zero);
    if (at->wanted[2])
        at->gradients[2] = lathe_op_where(context, at->inputs[0], zero, at->gradient);
}

/* The condition is shaped like y, and each choice is too or is one number. */
static void choose(lathe_tensor *const *from, lathe_tensor *y) {
    int steps[] = {from[1]->count > 1, from[2]->count > 1};
    if (from[0]->dtype == y->dtype && y->count) {
        lathe_kernels_of(y->dtype)->where(y->count, from[0]->data, from[1]->data, steps[0],
                                          from[2]->data, steps[1], y->data);
        return;
    }
    for (int64_t i = 0; i < y->count; i++) {
        int choice = lathe_tensor_at(from[0], i) == 0;
        lathe_tensor_set(y, i, lathe_tensor_at(from[1 + choice], i * steps[choice]));
    }
}

lathe_tensor *lathe_op_where(lathe_context *context, lathe_tensor *condition, lathe_tensor *a,
                             lathe_tensor *b) {
    static const lathe_op op = {.name = "where", .backward = where_backward};
    lathe_shape shape;
    if (!lathe_check_tensor(context, op.name, condition) ||
        !check_pair(context, op.name, a, b, &shape))
        return lathe_poison();
    lathe_shape other = lathe_shape_of(condition);
    if (!lathe_shape_widen(&shape, &other))
        return lathe_misuse(context, op.name, "the condition %s does not broadcast with %s",
                            lathe_tensor_describe(condition).text,
                            lathe_shape_describe(shape.rank, shape.lengths).text);
    lathe_tensor *inputs[] = {lathe_tensor_detach(context, condition), a, b}, *wide[3];
    for (int i = 0; i < 3; i++)
        wide[i] = i && inputs[i]->count == 1
                      ? inputs[i]
                      : lathe_op_broadcast(context, inputs[i], shape.rank, shape.lengths);
    lathe_tensor *y = lathe_tensor_empty(context, a->dtype, shape.rank, shape.lengths);
    choose(wide, y);
    return lathe_record_op(context, &op, y, 3, inputs, NULL, 0);
}
