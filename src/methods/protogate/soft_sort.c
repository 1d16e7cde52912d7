#include "methods/protogate/soft_sort.h"

#include "methods/protogate/kernels.h"
#include "tensor/kernels.h"

double lathe_protogate_sort_loss(const lathe_protogate_sort *sort, const float *r, int64_t label,
                                 float *slope) {
    const lathe_protogate_kernels *kernels = lathe_protogate_kernels_in_use();
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t n = sort->count, k = sort->k < n ? sort->k : n;
    float *p = sort->work, *spread = p + k * n, *same = spread + n;
    float sharpness = (float)(1 / sort->tau);
    kernels->spread(n, r, spread);
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j < n; j++)
            p[i * n + j] = ((float)(n - 1 - 2 * i) * r[j] - spread[j]) * sharpness;
    f32->softmax(k, n, p, p, NULL);
    for (int64_t j = 0; j < n; j++)
        same[j] = (float)(sort->labels[j] == label);
    if (slope) {
        f32->fill(n, 0, slope);
        f32->fill(n, 0, spread); /* from here on, the gradient at the spread */
    }
    double loss = 0;
    for (int64_t i = 0; i < k; i++, p += n) {
        float hit = (float)f32->dot(n, p, same);
        loss += hit > 1 ? 0 : 1 - hit;
        for (int64_t j = 0; slope && j < n; j++) {
            /* Most of P is next to nothing, and would make slow, subnormal gradients. */
            float at_logit = p[j] < 1e-12F ? 0 : p[j] * (hit - same[j]) * sharpness;
            slope[j] += (float)(n - 1 - 2 * i) * at_logit;
            spread[j] -= at_logit;
        }
    }
    if (slope) {
        kernels->spread_backward(n, r, spread, same);
        f32->axpy(n, 1, same, slope);
    }
    return loss;
}
