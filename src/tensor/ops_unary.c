/* Ops on each element of one tensor. Each is a way to compute it and a rule for its gradient. */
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

/* An activation's gradient in one pass, for when it will not be differentiated again. */
static lathe_tensor *fused(lathe_context *context, lathe_backward_kernel *kernel, lathe_tensor *y,
                           lathe_tensor *g) {
    fused_job job = {kernel, y, g, lathe_tensor_empty(context, y->dtype, y->rank, y->shape)};
    lathe_in_ranges(context, y->count, 1, fused_range, &job);
    return job.out;
}

static lathe_tensor *one_minus(lathe_context *context, lathe_tensor *x) {
    return lathe_op_sub(context, lathe_tensor_scalar(context, x->dtype, 1), x);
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
    static const unary rule = {{"expm1", backward, false}, .scalar = expm1, .slope = expm1_slope};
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
    static const unary rule = {{"log1p", backward, false}, .scalar = log1p, .slope = log1p_slope};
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
    static const unary rule = {{"erf", backward, false}, .scalar = erf, .slope = erf_slope};
    return apply(context, &rule, x);
}

SLOPE(tanh_slope) {
    if (context->no_grad)
        return fused(context, lathe_kernels_of(y->dtype)->tanh_backward, y, g);
    return lathe_op_mul(context, g, one_minus(context, lathe_op_square(context, y)));
}

lathe_tensor *lathe_op_tanh(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"tanh", backward, false}, KERNEL(tanh), .slope = tanh_slope};
    return apply(context, &rule, x);
}

SLOPE(sigmoid_slope) {
    if (context->no_grad)
        return fused(context, lathe_kernels_of(y->dtype)->sigmoid_backward, y, g);
    return lathe_op_mul(context, g, lathe_op_mul(context, y, one_minus(context, y)));
}

lathe_tensor *lathe_op_sigmoid(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {
        {"sigmoid", backward, false}, KERNEL(sigmoid), .slope = sigmoid_slope};
    return apply(context, &rule, x);
}

SLOPE(relu_slope) {
    if (context->no_grad)
        return fused(context, lathe_kernels_of(y->dtype)->relu_backward, y, g);
    return lathe_op_where(context, lathe_op_sign(context, y), g,
                          lathe_tensor_scalar(context, g->dtype, 0));
}

lathe_tensor *lathe_op_relu(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {{"relu", backward, false}, KERNEL(relu), .slope = relu_slope};
    return apply(context, &rule, x);
}

/* log(1 + exp(x)), arranged so that exp cannot overflow. */
static double softplus(double x) {
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

SLOPE(softplus_slope) {
    return lathe_op_mul(context, g, lathe_op_sigmoid(context, x));
}

lathe_tensor *lathe_op_softplus(lathe_context *context, lathe_tensor *x) {
    static const unary rule = {
        {"softplus", backward, false}, .scalar = softplus, .slope = softplus_slope};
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

lathe_tensor *lathe_op_cast(lathe_context *context, lathe_tensor *x, lathe_dtype dtype) {
    static const lathe_op op = {.name = "cast", .backward = cast_backward};
    if (!lathe_check_tensor(context, op.name, x))
        return lathe_poison();
    if (x->dtype == dtype)
        return lathe_unchanged(context, x);
    lathe_tensor *y = lathe_tensor_empty(context, dtype, x->rank, x->shape);
    for (int64_t i = 0; i < y->count; i++)
        if (!lathe_tensor_set(y, i, lathe_tensor_at(x, i)))
            return lathe_misuse(context, op.name, "%g does not fit %s", lathe_tensor_at(x, i),
                                lathe_dtype_name(dtype));
    return lathe_record_op(context, &op, y, 1, &x, NULL, 0);
}
