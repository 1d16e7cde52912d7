/* Ops on each element of one tensor. Each is a way to compute it and a rule for its gradient. */
#include "tensor/half.h"
#include "tensor/kernels.h"
#include "tensor/layout.h"
#include "tensor/op.h"

#include <math.h>

/* The gradient at the input x, from the result y and the gradient g there. */
typedef lathe_tensor *slope_rule(lathe_context *context, lathe_tensor *x, lathe_tensor *y,
                                 lathe_tensor *g);

typedef struct {
    lathe_op op;
    size_t kernel;            /* where lathe_kernels has it, */
    double (*scalar)(double); /* or else what to call for each element */
    slope_rule *slope;
} unary;

#define KERNEL(member) .kernel = offsetof(lathe_kernels, member)

typedef struct {
    const unary *rule;
    const lathe_tensor *x;
    lathe_tensor *y;
} unary_job;

static void unary_range(void *context, int64_t first, int64_t count) {
    const unary_job *job = context;
    if (job->rule->scalar) {
        for (int64_t i = first; i < first + count; i++)
            lathe_tensor_set(job->y, i, job->rule->scalar(lathe_tensor_at(job->x, i)));
        return;
    }
    const char *table = (const char *)lathe_kernels_of(job->x->dtype);
    lathe_unary_kernel *kernel = *(lathe_unary_kernel *const *)(table + job->rule->kernel);
    kernel(count, lathe_element(job->x, first), lathe_element(job->y, first));
}

static void backward(lathe_context *context, const lathe_backward *at) {
    const unary *rule = (const unary *)at->result->node->op;
    at->gradients[0] = rule->slope(context, at->inputs[0], at->result, at->gradient);
}

static lathe_tensor *apply(lathe_context *context, const unary *rule, lathe_tensor *x) {
    if (!lathe_check_floats(context, rule->op.name, x, NULL))
        return lathe_poison();
    unary_job job = {rule, x, lathe_tensor_empty(context, x->dtype, x->rank, x->shape)};
    lathe_in_ranges(context, x->count, rule->scalar ? 16 : 1, unary_range, &job);
    return lathe_record_op(context, &rule->op, job.y, 1, &x, NULL, 0);
}

/* An activation's gradient g s(y), in one pass from its output y. It is linear in g. */
typedef struct {
    lathe_op op;
    size_t kernel;
    double bend[2]; /* s'(y) = bend[0] + bend[1] y */
} fused_slope;

typedef struct {
    lathe_backward_kernel *kernel;
    const lathe_tensor *y, *g;
    lathe_tensor *out;
} fused_job;

static void fused_range(void *context, int64_t first, int64_t count) {
    const fused_job *job = context;
    job->kernel(count, lathe_element(job->y, first), lathe_element(job->g, first),
                lathe_element(job->out, first));
}

static lathe_tensor *fused(lathe_context *context, const fused_slope *rule, lathe_tensor *y,
                           lathe_tensor *g) {
    if (!lathe_check_alike(context, rule->op.name, y, g))
        return lathe_poison();
    const char *table = (const char *)lathe_kernels_of(y->dtype);
    fused_job job = {*(lathe_backward_kernel *const *)(table + rule->kernel), y, g,
                     lathe_tensor_empty(context, y->dtype, y->rank, y->shape)};
    lathe_in_ranges(context, y->count, 1, fused_range, &job);
    return lathe_record_op(context, &rule->op, job.out, LATHE_TENSORS(y, g), NULL, 0);
}

static void fused_backward(lathe_context *context, const lathe_backward *at) {
    const fused_slope *rule = (const fused_slope *)at->result->node->op;
    lathe_tensor *y = at->inputs[0], *g = at->inputs[1];
    if (at->wanted[1])
        at->gradients[1] = fused(context, rule, y, at->gradient);
    if (!at->wanted[0] || rule->bend[1] == 0)
        return;
    lathe_tensor *bend = lathe_op_scale(context, y, rule->bend[1]);
    if (rule->bend[0] != 0)
        bend = lathe_op_shift(context, bend, rule->bend[0]);
    at->gradients[0] = lathe_op_mul(context, bend, lathe_op_mul(context, g, at->gradient));
}

/* SLOPE(name) { ... } defines a slope_rule. Most use only one of x and y. */
#define SLOPE(name)                                                                                \
    static lathe_tensor *name(lathe_context *context, __attribute__((unused)) lathe_tensor *x,     \
                              __attribute__((unused)) lathe_tensor *y, lathe_tensor *g)

SLOPE(neg_slope) {
    return lathe_op_neg(context, g);
}

lathe_tensor *lathe_op_neg(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"neg", backward, false}, KERNEL(neg), .slope = neg_slope};
    return apply(context, &rule, x);
}

SLOPE(abs_slope) {
    return lathe_op_mul(context, g, lathe_op_sign(context, x));
}

lathe_tensor *lathe_op_abs(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"abs", backward, false}, KERNEL(abs), .slope = abs_slope};
    return apply(context, &rule, x);
}

lathe_tensor *lathe_op_sign(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"sign", NULL, false}, KERNEL(sign)};
    return apply(context, &rule, x);
}

SLOPE(square_slope) {
    return lathe_op_mul(context, g, lathe_op_add(context, x, x));
}

lathe_tensor *lathe_op_square(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"square", backward, false}, KERNEL(square), .slope = square_slope};
    return apply(context, &rule, x);
}

SLOPE(sqrt_slope) {
    return lathe_op_div(context, g, lathe_op_add(context, y, y));
}

lathe_tensor *lathe_op_sqrt(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"sqrt", backward, false}, KERNEL(sqrt), .slope = sqrt_slope};
    return apply(context, &rule, x);
}

SLOPE(exp_slope) {
    return lathe_op_mul(context, g, y);
}

lathe_tensor *lathe_op_exp(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"exp", backward, false}, KERNEL(exp), .slope = exp_slope};
    return apply(context, &rule, x);
}

SLOPE(expm1_slope) {
    return lathe_op_mul(context, g, lathe_op_exp(context, x));
}

lathe_tensor *lathe_op_expm1(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"expm1", backward, false}, KERNEL(expm1), .slope = expm1_slope};
    return apply(context, &rule, x);
}

SLOPE(log_slope) {
    return lathe_op_div(context, g, x);
}

lathe_tensor *lathe_op_log(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"log", backward, false}, KERNEL(log), .slope = log_slope};
    return apply(context, &rule, x);
}

SLOPE(log1p_slope) {
    return lathe_op_div(context, g, lathe_op_shift(context, x, 1));
}

lathe_tensor *lathe_op_log1p(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"log1p", backward, false}, KERNEL(log1p), .slope = log1p_slope};
    return apply(context, &rule, x);
}

SLOPE(sin_slope) {
    return lathe_op_mul(context, g, lathe_op_cos(context, x));
}

lathe_tensor *lathe_op_sin(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"sin", backward, false}, .scalar = sin, .slope = sin_slope};
    return apply(context, &rule, x);
}

SLOPE(cos_slope) {
    return lathe_op_neg(context, lathe_op_mul(context, g, lathe_op_sin(context, x)));
}

lathe_tensor *lathe_op_cos(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"cos", backward, false}, .scalar = cos, .slope = cos_slope};
    return apply(context, &rule, x);
}

SLOPE(erf_slope) {
    lathe_tensor *bell = lathe_op_exp(context, lathe_op_neg(context, lathe_op_square(context, x)));
    return lathe_op_mul(context, g, lathe_op_scale(context, bell, M_2_SQRTPI));
}

lathe_tensor *lathe_op_erf(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"erf", backward, false}, KERNEL(erf), .slope = erf_slope};
    return apply(context, &rule, x);
}

SLOPE(tanh_slope) {
    static const fused_slope rule = {
        {"tanh", fused_backward, false}, KERNEL(tanh_backward), .bend = {0, -2}};
    return fused(context, &rule, y, g);
}

lathe_tensor *lathe_op_tanh(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"tanh", backward, false}, KERNEL(tanh), .slope = tanh_slope};
    return apply(context, &rule, x);
}

SLOPE(sigmoid_slope) {
    static const fused_slope rule = {
        {"sigmoid", fused_backward, false}, KERNEL(sigmoid_backward), .bend = {1, -2}};
    return fused(context, &rule, y, g);
}

lathe_tensor *lathe_op_sigmoid(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {
        {"sigmoid", backward, false}, KERNEL(sigmoid), .slope = sigmoid_slope};
    return apply(context, &rule, x);
}

SLOPE(relu_slope) {
    static const fused_slope rule = {
        {"relu", fused_backward, false}, KERNEL(relu_backward), .bend = {0, 0}};
    return fused(context, &rule, y, g);
}

lathe_tensor *lathe_op_relu(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"relu", backward, false}, KERNEL(relu), .slope = relu_slope};
    return apply(context, &rule, x);
}

SLOPE(softplus_slope) {
    return lathe_op_mul(context, g, lathe_op_sigmoid(context, x));
}

lathe_tensor *lathe_op_softplus(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {
        {"softplus", backward, false}, KERNEL(softplus), .slope = softplus_slope};
    return apply(context, &rule, x);
}

lathe_tensor *lathe_op_gelu(lathe_context *context, lathe_tensor *x) {
    if (!lathe_check_floats(context, "gelu", x, NULL))
        return lathe_poison();
    lathe_tensor *twice_cdf =
        lathe_op_shift(context, lathe_op_erf(context, lathe_op_scale(context, x, M_SQRT1_2)), 1);
    return lathe_op_mul(context, lathe_op_scale(context, x, 0.5), twice_cdf);
}

lathe_tensor *lathe_op_silu(lathe_context *context, lathe_tensor *x) {
    if (!lathe_check_floats(context, "silu", x, NULL))
        return lathe_poison();
    return lathe_op_mul(context, x, lathe_op_sigmoid(context, x));
}

static void cast_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = lathe_op_cast(context, at->gradient, at->inputs[0]->dtype);
}

static void cast_floats(void *pair, int64_t first, int64_t count) {
    const lathe_tensor *x = ((lathe_tensor **)pair)[0], *y = ((lathe_tensor **)pair)[1];
    if (x->dtype == LATHE_F32)
        lathe_floats_store(LATHE_F64, count, (float *)x->data + first, (double *)y->data + first);
    else
        lathe_floats_load(LATHE_F64, count, (double *)x->data + first, (float *)y->data + first);
}

lathe_tensor *lathe_op_cast(lathe_context *context, lathe_tensor *x, lathe_dtype dtype) {
    static const lathe_op op = {.name = "cast", .backward = cast_backward};
    if (!lathe_check_tensor(context, op.name, x))
        return lathe_poison();
    if (x->dtype == dtype)
        return lathe_unchanged(context, x);
    lathe_tensor *y = lathe_tensor_empty(context, dtype, x->rank, x->shape);
    bool floats = lathe_is_float(x->dtype) && lathe_is_float(dtype);
    if (floats)
        lathe_in_ranges(context, y->count, 1, cast_floats, (lathe_tensor *[]){x, y});
    for (int64_t i = 0; !floats && i < y->count; i++)
        if (!lathe_tensor_set(y, i, lathe_tensor_at(x, i)))
            return lathe_misuse(context, op.name, "%g does not fit %s", lathe_tensor_at(x, i),
                                lathe_dtype_name(dtype));
    return lathe_record_op(context, &op, y, 1, &x, NULL, 0);
}
