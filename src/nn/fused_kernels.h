/* Inside nn/: the vector kernels of the fused ops. They run on the calling thread. */
#ifndef LATHE_NN_FUSED_KERNELS_H
#define LATHE_NN_FUSED_KERNELS_H

#include <stdint.h>

typedef enum { LATHE_GATE_SIGMOID, LATHE_GATE_TANH, LATHE_GATE_NORMAL } lathe_gate;

/* y = x gate(x) up, where `up` may be NULL. The names with `in_` are gradients. */
typedef struct {
    lathe_gate gate;
    const float *x, *up, *in_y;
    float *y, *in_x, *in_up;
} lathe_gating;

typedef struct {
    /* On a range of a lathe_gating, as lathe_in_ranges asks. */
    void (*gate)(void *job, int64_t first, int64_t count);
    void (*gate_back)(void *job, int64_t first, int64_t count);
    /* x becomes softmax(factor x), for a positive factor. */
    void (*softmax)(int64_t count, float factor, float *x);
    /* The gradient d at those probabilities p becomes that at x: factor p (d - sum(p d)). */
    void (*softmax_back)(int64_t count, float factor, const float *p, float *d);
    /* Returns log(sum(exp(x))), and spoils x. */
    double (*log_sum_exp)(int64_t count, float *x);
    /* x becomes factor exp(x - shift), for a shift that no x exceeds. */
    void (*scaled_exp)(int64_t count, float shift, float factor, float *x);
} lathe_fused_kernels;

const lathe_fused_kernels *lathe_fused_kernels_in_use(void);

#endif
