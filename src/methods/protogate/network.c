#include "methods/protogate/network.h"

#include "base/memory.h"
#include "base/pool.h"
#include "tensor/kernels.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 32, BLOCK_FEATURES = 96 };

bool lathe_protogate_network_make(lathe_protogate_network *network, int64_t width, int64_t hidden,
                                  lathe_arena *arena, lathe_error *error) {
    int64_t stride = lathe_protogate_padded(hidden), matrix = width * stride;
    int64_t size = 2 * matrix + stride + lathe_protogate_padded(width);
    float *all = lathe_protogate_zeros(arena, size, sizeof(float), error);
    if (!all)
        return lathe_error_at(error, "hidden");
    *network =
        (lathe_protogate_network){width, hidden,       stride,           size,
                                  all,   all + matrix, all + 2 * matrix, all + 2 * matrix + stride};
    return true;
}

void lathe_protogate_network_start(lathe_protogate_network *network, lathe_rng *rng) {
    const double deviation = 0.015;
    memset(network->w1, 0, (size_t)network->size * sizeof(float));
    for (float *row = network->w1; row < network->b1; row += network->stride) {
        lathe_fill_normal(rng, LATHE_F32, network->hidden, deviation, row);
        for (int64_t h = 0; h < network->hidden; h++)
            while (fabsf(row[h]) > 2 * deviation)
                row[h] = (float)(deviation * lathe_rng_normal(rng));
    }
}

void lathe_protogate_network_open(lathe_protogate_network *network) {
    lathe_kernels_of(LATHE_F32)->fill(network->width, 20, network->b2);
}

typedef struct {
    const lathe_protogate_network *network;
    int64_t count;
    const float *z;
    float *u;
} application;

static int64_t at_most(int64_t count, int64_t most) {
    return count < most ? count : most;
}

static void apply_to_block(void *context, int64_t block) {
    const application *job = context;
    const lathe_protogate_network *net = job->network;
    const lathe_protogate_kernels *kernels = lathe_protogate_kernels_in_use();
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t rows = at_most(job->count - block * BLOCK_ROWS, BLOCK_ROWS), stride = net->stride;
    const float *z = job->z + block * BLOCK_ROWS * net->width;
    float *u = job->u + block * BLOCK_ROWS * net->width, scores[BLOCK_FEATURES * BLOCK_ROWS];
    float *hidden = lathe_alloc(2 * BLOCK_ROWS * (size_t)stride, sizeof(float));
    float *turned = hidden + BLOCK_ROWS * stride;

    for (int64_t f = 0; f < net->width; f += BLOCK_FEATURES)
        kernels->product(
            &(lathe_protogate_product){rows, stride, at_most(net->width - f, BLOCK_FEATURES), z + f,
                                       net->width, 1, net->w1 + f * stride, hidden, true});
    f32->add_to_rows(rows, stride, net->b1, hidden);
    f32->tanh(rows * stride, hidden, hidden);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t h = 0; h < net->hidden; h++)
            turned[h * BLOCK_ROWS + i] = hidden[i * stride + h];
    for (int64_t f = 0; f < net->width; f += BLOCK_FEATURES) {
        int64_t features = at_most(net->width - f, BLOCK_FEATURES);
        kernels->product(&(lathe_protogate_product){features, BLOCK_ROWS, net->hidden,
                                                    net->w2 + f * stride, stride, 1, turned, scores,
                                                    false});
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < features; j++)
                u[i * net->width + f + j] = scores[j * BLOCK_ROWS + i];
    }
    f32->add_to_rows(rows, net->width, net->b2, u);
    f32->tanh(rows * net->width, u, u);
    free(hidden);
}

void lathe_protogate_network_apply(const lathe_protogate_network *network, int64_t count,
                                   const float *z, float *u) {
    lathe_parallel((count + BLOCK_ROWS - 1) / BLOCK_ROWS, apply_to_block,
                   &(application){network, count, z, u});
}

double lathe_protogate_importance(const lathe_protogate_network *network, int64_t feature) {
    const float *weights = network->w1 + feature * network->stride;
    return sqrt(lathe_kernels_of(LATHE_F32)->sum_squares(network->hidden, weights));
}
