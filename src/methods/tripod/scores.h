/* How well latents line up with the true factors of variation, or sources: InfoMEC (Hsu et al.,
 * 2023) and DCI (Eastwood and Williams, 2018). Arrays here are temporaries of the context. */
#ifndef LATHE_METHODS_TRIPOD_SCORES_H
#define LATHE_METHODS_TRIPOD_SCORES_H

#include "numeric/order.h"
#include "tensor/tensor.h"

typedef struct {
    int64_t rows, latents, sources;
    const double *z;        /* [latents, rows] */
    const int64_t *classes; /* [sources, rows] from 0; numbers may be left out */
    bool discrete;
} lathe_tripod_sample;

typedef struct {
    double *range; /* [latents] between the quartiles */
    bool *active;  /* [latents] */
    int64_t active_count;
    double *nmi, *importance; /* [sources, latents] */
    double infom, infoc, infoe, dci_d, dci_c, dci_i;
} lathe_tripod_scores;

/* Whether no latent has more than 64 values. */
bool lathe_tripod_looks_discrete(lathe_context *context, const lathe_tripod_sample *sample);

/* The active latents and, if there are sources, `nmi`, InfoM and InfoC. The rest is NaN. */
bool lathe_tripod_score(lathe_context *context, const lathe_tripod_sample *sample,
                        lathe_tripod_scores *scores);
/* The slower ones, which fit a classifier for each source. */
bool lathe_tripod_score_infoe(lathe_context *context, const lathe_tripod_sample *sample,
                              lathe_tripod_scores *scores);
bool lathe_tripod_score_dci(lathe_context *context, const lathe_tripod_sample *sample,
                            lathe_rng *rng, lathe_tripod_scores *scores);

/* What they share. Each is NULL after a failure. */

/* Rising, with ties in the order of their rows. */
lathe_ranked *lathe_tripod_sort(lathe_context *context, const double *values, int64_t count);
/* For each row, the rank of its value among the different values, of which there are `*distinct`.
 */
int64_t *lathe_tripod_number_values(lathe_context *context, const double *values, int64_t count,
                                    int64_t *distinct);
/* The size of each class from 0 to the largest, `*count` - 1. */
double *lathe_tripod_class_sizes(lathe_context *context, const int64_t *classes, int64_t rows,
                                 int64_t *count);
double *lathe_tripod_zeros(lathe_context *context, int64_t count);

#endif
