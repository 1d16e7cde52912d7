/* What the tasks share: a run's images and model, and the steps from one to the other. */
#ifndef LATHE_METHODS_TRIPOD_STUDY_H
#define LATHE_METHODS_TRIPOD_STUDY_H

#include "learn/image_set.h"
#include "methods/tripod/model.h"
#include "methods/tripod/sources.h"
#include "run/run.h"

#define LATHE_TRIPOD_VARIANTS "tripod,no_quant,no_klm,no_nhp,fsq_only,plain,naive"

typedef struct {
    const char *name;
    bool quantise, klm, nhp;
    bool naive; /* each leg as it was before Tripod changed it */
} lathe_tripod_variant;

enum { LATHE_TRIPOD_VARIANT_COUNT = 7 };
extern const lathe_tripod_variant lathe_tripod_variants[LATHE_TRIPOD_VARIANT_COUNT];
const lathe_tripod_variant *lathe_tripod_variant_named(const char *name); /* or NULL */

/* From lathe_tripod_study_of; end with lathe_tripod_study_free. */
typedef struct {
    lathe_run *run;
    lathe_context *context;
    lathe_image_set images;
    lathe_tripod_sources sources; /* for scores alone */
    lathe_tripod_model model;
    const double *edits; /* [latents] what `set` asks for, NaN elsewhere; or NULL */
} lathe_tripod_study;

lathe_tripod_study lathe_tripod_study_of(lathe_run *run);
void lathe_tripod_study_free(lathe_tripod_study *study);

/* Reads `data`, and brings it to the model's size if there is a model. */
bool lathe_tripod_read_images(lathe_tripod_study *study);
/* Reads `sources`, or else those that come with `data`, if any. */
bool lathe_tripod_read_sources(lathe_tripod_study *study, const lathe_tripod_matching *matching);
/* Both, for training. */
bool lathe_tripod_read_data(lathe_tripod_study *study);

/* The key `latents`, or if that is unset twice the sources, as in the paper. */
int64_t lathe_tripod_latent_count(const lathe_tripod_study *study, const lathe_config *config);
/* A new model from the keys of tripod.train in `config`. Models of one seed start from the same
 * weights, and get the same batches, whatever their variant. */
bool lathe_tripod_begin(lathe_tripod_study *study, const lathe_config *config,
                        const lathe_tripod_variant *variant, int64_t seed);
/* The loop of steps, in a stage that the caller has entered and whose state has the weights. */
void lathe_tripod_steps(lathe_tripod_study *study, const lathe_config *config,
                        const lathe_tripod_variant *variant, int64_t seed);
/* Both, in a stage of its own, with the config's variant and seed. */
bool lathe_tripod_train(lathe_tripod_study *study, const lathe_config *config);
/* For a task that was given no input: sprites, and a model that is briefly trained on them. */
bool lathe_tripod_generate(lathe_tripod_study *study);

/* Temporaries. */
typedef struct {
    lathe_rows rows;
    lathe_tensor *c, *z; /* [rows.count, latents] */
    double psnr;         /* NaN unless asked for */
} lathe_tripod_codes;

/* Of at most so many images. */
lathe_tripod_codes lathe_tripod_codes_of(lathe_tripod_study *study, int64_t most, bool psnr);
/* Scores at most `most` of the codes, and returns those. */
lathe_tripod_sample lathe_tripod_score_codes(lathe_tripod_study *study,
                                             const lathe_tripod_codes *codes, int64_t most,
                                             lathe_tripod_scores *scores);
double lathe_tripod_psnr(double mean_squared_error);
/* What a decoder that ignored its latents could reach. */
double lathe_tripod_mean_image_psnr(lathe_tripod_study *study);

typedef struct {
    double klm, hessian;
} lathe_tripod_penalties;

/* Measured in Tripod's way whatever the variant, and with the same draws. */
lathe_tripod_penalties lathe_tripod_measure(lathe_tripod_study *study,
                                            const lathe_tripod_codes *codes, int64_t most);

#endif
