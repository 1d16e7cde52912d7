/* k-means: Lloyd's rounds from the k-means++ start of Arthur and Vassilvitskii (2007). */
#ifndef LATHE_LEARN_KMEANS_H
#define LATHE_LEARN_KMEANS_H

#include "base/random.h"
#include "tensor/context.h"

/* Fills `centres` [k, width] for `points` [count, width], with count >= 1. Where there are fewer
 * distinct points than centres, some centres repeat. False if the context fails. */
bool lathe_kmeans(lathe_context *context, const double *points, int64_t count, int64_t width,
                  int64_t k, lathe_rng *rng, double *centres);

#endif
