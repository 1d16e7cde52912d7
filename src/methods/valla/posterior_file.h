/* A posterior as a safetensors file; docs/methods/valla.md has the format. */
#ifndef LATHE_VALLA_POSTERIOR_FILE_H
#define LATHE_VALLA_POSTERIOR_FILE_H

#include "methods/valla/posterior.h"

#define LATHE_VALLA_LIKELIHOODS "gaussian,softmax,bernoulli"

bool lathe_valla_posterior_save(lathe_context *context, const lathe_valla_posterior *posterior,
                                const lathe_valla_model *model, const char *path);

/* What a file says beside the posterior. The statistics are temporaries. */
typedef struct {
    lathe_json *metadata; /* the caller's to free */
    lathe_scaling scaling;
    int64_t inputs, outputs; /* the lengths of the statistics */
    bool has_noise;
} lathe_valla_saved;

bool lathe_valla_posterior_load(lathe_context *context, const char *path,
                                lathe_valla_posterior *posterior, lathe_valla_saved *saved);
/* Refuses a network that the posterior was not fitted to, as far as the file can tell. */
bool lathe_valla_posterior_fits(lathe_context *context, const lathe_valla_posterior *posterior,
                                const lathe_valla_saved *saved, const lathe_network *network);

#endif
