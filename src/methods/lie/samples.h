/* What lie.fit learns from: the user's arrays, or one of the paper's problems. */
#ifndef LATHE_LIE_SAMPLES_H
#define LATHE_LIE_SAMPLES_H

#include "methods/lie/network.h"

typedef struct {
    lathe_tensor *x; /* [n, N, C, k] */
    lathe_tensor *y; /* [n, C', k], [n, j] or class labels [n], all F64; NULL if there is none */
} lathe_lie_samples;

lathe_lie_samples lathe_lie_samples_at(lathe_context *context, lathe_lie_samples all,
                                       lathe_tensor *rows);

typedef struct {
    const char *path, *labels; /* `labels` may be NULL */
    const char *form;          /* coords, matrix or group */
    bool head_known;           /* else reading sets `head` from the targets, if there are any */
    lathe_lie_head head;
} lathe_lie_source;

bool lathe_lie_samples_read(lathe_context *context, const lathe_lie_algebra *algebra,
                            lathe_lie_source *source, lathe_lie_samples *samples);

typedef struct {
    const char *name; /* invariant, equivariant, bch (on so3) or platonic (on sl3) */
    double max_angle;
    bool octant;
} lathe_lie_problem;

lathe_lie_samples lathe_lie_generate(lathe_context *context, const lathe_lie_algebra *algebra,
                                     const lathe_lie_problem *problem, int64_t count,
                                     lathe_rng *rng);
/* For pairs of rotation vectors: the series of log(exp X exp Y) up to an order from 1 to 3, and
 * the mean of |exp X exp Y exp(-Z) - I|. */
lathe_tensor *lathe_lie_bch_series(lathe_context *context, const lathe_lie_algebra *algebra,
                                   lathe_tensor *pairs, int order);
double lathe_lie_bch_error(lathe_context *context, lathe_tensor *pairs, lathe_tensor *z);

#endif
