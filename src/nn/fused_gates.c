/* SwiGLU and GELU. Each is x gate(x), worked out by the vector kernels in runs that stay in the
 * first-level cache. */
#include "nn/fused.h"

#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

enum { RUN = 1024 };

/* Writes gate(x), and unless `slope` is NULL its derivative. */
typedef void gate_function(int64_t count, const float *x, float *gate, float *slope);

static void sigmoid_gate(int64_t count, const float *x, float *gate, float *slope) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    f32->sigmoid(count, x, gate);
    if (slope) {
        f32->fill(count, 1, slope);
        f32->sigmoid_backward(count, gate, slope, slope);
    }
}

/* out = a out + b */
static void affine(int64_t count, double a, float b, float *out) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    f32->scale(count, a, out, out);
    f32->add(count, out, 1, &b, 0, out);
}

/* (1 + tanh(u)) / 2 = sigmoid(2u), with u = sqrt(2 / pi) (x + 0.044715 x^3). */
static void tanh_gate(int64_t count, const float *x, float *gate, float *slope) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    const double linear = 2 * M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715 * linear;
    f32->square(count, x, gate);
    affine(count, cubic, (float)linear, gate);
    f32->mul(count, gate, 1, x, 1, gate);
    f32->sigmoid(count, gate, gate);
    if (slope) {
        f32->square(count, x, slope);
        affine(count, 3 * cubic, (float)linear, slope);
        f32->sigmoid_backward(count, gate, slope, slope);
    }
}

/* The normal distribution function. Its tail beyond |x| is exp(-x^2 / 2) times a polynomial in
 * t = 1 / (1 + |x| / 4), fitted by least squares on [0, 8] to within 1e-8. The textbook one of five
 * terms errs by 8e-8, always the same way, and a ViT's wide layers add that up. */
static void normal_gate(int64_t count, const float *x, float *gate, float *slope) {
    static const float terms[] = {0.0138179529f, -0.168764338f,  0.524355829f, -0.504680693f,
                                  0.464300543f,  -0.0586654432f, 0.133001268f, 0.0966348723f};
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    float t[RUN], *density = slope ? slope : t;
    f32->abs(count, x, t);
    affine(count, 0.25, 1, t);
    f32->div(count, &(float){1}, 0, t, 1, t);
    f32->scale(count, terms[0], t, gate);
    for (size_t i = 1; i < LATHE_COUNT(terms); i++) {
        f32->add(count, gate, 1, &terms[i], 0, gate);
        f32->mul(count, gate, 1, t, 1, gate);
    }
    f32->square(count, x, density);
    f32->scale(count, -0.5, density, density);
    f32->exp(count, density, density);
    f32->mul(count, gate, 1, density, 1, gate);
    if (slope)
        f32->scale(count, M_2_SQRTPI * M_SQRT1_2 / 2, density, slope);
    /* The tail itself for x < 0, else 1 less it: s + (1 - 2 s) tail, where s is 1 for x >= 0. */
    f32->less_equal(count, &(float){0}, 0, x, 1, t);
    float sign[RUN];
    f32->fill(count, 1, sign);
    f32->axpy(count, -2, t, sign);
    f32->mul(count, gate, 1, sign, 1, gate);
    f32->add(count, gate, 1, t, 1, gate);
}

/* y = x gate(x) up, where `up` may be NULL. */
typedef struct {
    gate_function *gate;
    const float *x, *up, *in_y;
    float *y, *in_x, *in_up;
} gating;

static void gate_range(void *given, int64_t first, int64_t count) {
    const gating *job = given;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    for (int64_t at = first; at < first + count; at += RUN) {
        int64_t n = first + count - at < RUN ? first + count - at : RUN;
        float *y = job->y + at;
        job->gate(n, job->x + at, y, NULL);
        f32->mul(n, y, 1, job->x + at, 1, y);
        if (job->up)
            f32->mul(n, y, 1, job->up + at, 1, y);
    }
}

static void gate_range_back(void *given, int64_t first, int64_t count) {
    const gating *job = given;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    for (int64_t at = first; at < first + count; at += RUN) {
        int64_t n = first + count - at < RUN ? first + count - at : RUN;
        float gate[RUN], *in_x = job->in_x + at;
        job->gate(n, job->x + at, gate, in_x);
        f32->mul(n, in_x, 1, job->x + at, 1, in_x);
        f32->add(n, in_x, 1, gate, 1, in_x);
        f32->mul(n, in_x, 1, job->in_y + at, 1, in_x);
        if (job->up) {
            f32->mul(n, in_x, 1, job->up + at, 1, in_x);
            f32->mul(n, gate, 1, job->x + at, 1, gate);
            f32->mul(n, gate, 1, job->in_y + at, 1, job->in_up + at);
        }
    }
}

static void gate_backward(lathe_context *context, const lathe_backward *at) {
    gating job = *(const gating *)at->saved;
    const lathe_tensor *x = at->inputs[0];
    for (int i = 0; i < at->count; i++)
        at->gradients[i] = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    job.in_y = at->gradient->data;
    job.in_x = at->gradients[0]->data;
    job.in_up = job.up ? at->gradients[1]->data : NULL;
    lathe_in_ranges(context, x->count, 1, gate_range_back, &job);
}

static lathe_tensor *gated(lathe_context *context, const lathe_op *op, gate_function *gate,
                           lathe_tensor *x, lathe_tensor *up) {
    if (!lathe_check_f32(context, op->name, x, 0))
        return lathe_poison();
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    gating job = {gate, x->data, up ? up->data : NULL, .y = y->data};
    lathe_in_ranges(context, x->count, 1, gate_range, &job);
    return lathe_record_op(context, op, y, up ? 2 : 1, (lathe_tensor *[]){x, up}, &job, sizeof job);
}

lathe_tensor *lathe_swiglu(lathe_context *context, lathe_tensor *gate, lathe_tensor *up) {
    static const lathe_op op = {"swiglu", gate_backward, .first_order = true};
    if (!lathe_check_alike(context, op.name, gate, up))
        return lathe_poison();
    return gated(context, &op, sigmoid_gate, gate, up);
}

lathe_tensor *lathe_gelu(lathe_context *context, lathe_tensor *x, bool exact) {
    static const lathe_op op = {"fused gelu", gate_backward, .first_order = true};
    return gated(context, &op, exact ? normal_gate : tanh_gate, x, NULL);
}
