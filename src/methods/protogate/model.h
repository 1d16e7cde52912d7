/* A ProtoGate model: training rows, their scaling, and a gating network. The prototypes are the
 * training rows, each masked by its own gates, and a new row takes the vote of its k nearest.
 *
 * The scaling and the rows are rounded to floats before anything is computed from them, as the
 * model's file rounds them. So saving and loading changes no bit of an answer. */
#ifndef LATHE_METHODS_PROTOGATE_MODEL_H
#define LATHE_METHODS_PROTOGATE_MODEL_H

#include "methods/protogate/classifier.h"
#include "methods/protogate/samples.h"

/* Rows on their way through a model. All three are [count, width]. */
typedef struct {
    int64_t count;
    float *z; /* standardised; a gap is 0 */
    float *gates, *masked;
} lathe_protogate_rows;

/* End with lathe_protogate_model_free, also after a failure. */
typedef struct {
    lathe_protogate_samples train;
    float *mean, *deviation; /* [width] */
    lathe_protogate_network network;
    lathe_protogate_classifier head; /* it predicts in place of the vote if it has parameters */
    int64_t k;
    lathe_protogate_rows prototypes; /* as of the last lathe_protogate_model_refresh */
    lathe_arena arena;
} lathe_protogate_model;

/* For `train`, which is already set: the scaling, and a network of zeros. */
bool lathe_protogate_model_make(lathe_protogate_model *model, int64_t hidden, lathe_error *error);
/* Masks the prototypes again, after the network has changed. */
void lathe_protogate_model_refresh(lathe_protogate_model *model);
void lathe_protogate_model_free(lathe_protogate_model *model);

/* A folder with weights.safetensors and protogate.json. */
bool lathe_protogate_model_save(const lathe_protogate_model *model, const char *folder,
                                lathe_error *error);
bool lathe_protogate_model_load(lathe_context *context, lathe_protogate_model *model,
                                const char *folder);

/* Fills `z`, and makes room for the rest in the arena. */
bool lathe_protogate_standardise(const lathe_protogate_model *model,
                                 const lathe_protogate_samples *samples, lathe_protogate_rows *rows,
                                 lathe_arena *arena, lathe_error *error);
/* Fills `gates` and `masked`. With a sigma above 0, it returns the sum of Phi(u / sigma). */
double lathe_protogate_mask(const lathe_protogate_network *network, lathe_protogate_rows *rows,
                            double sigma);

/* What a model says of some rows. Plain arrays, so that a stage can keep them. */
typedef struct {
    int64_t count, k;
    int64_t *predicted; /* [count] classes */
    double *share;      /* [count] of the votes, or a head's probability */
    int64_t *nearest;   /* [count, k] training rows, nearest first */
    double *distances;  /* [count, k] */
    float *gates;       /* [count, width] */
} lathe_protogate_answers;

/* With room for any k. The arena owns them. */
bool lathe_protogate_answers_make(lathe_protogate_answers *answers, int64_t count, int64_t width,
                                  lathe_arena *arena, lathe_error *error);
/* Masks the rows and answers for them. If they are the model's own prototypes, each is left out of
 * its own vote. */
void lathe_protogate_predict(lathe_context *context, const lathe_protogate_model *model,
                             lathe_protogate_rows *rows, lathe_protogate_answers *answers);

#endif
