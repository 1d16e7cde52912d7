/* The one ordinary network here: 100 tanh units. It is the `mlp` baseline, the fresh model that
 * measures fidelity, and the predictor under head=mlp. */
#ifndef LATHE_METHODS_PROTOGATE_CLASSIFIER_H
#define LATHE_METHODS_PROTOGATE_CLASSIFIER_H

#include "methods/protogate/step.h"
#include "nn/layers.h"

/* Starts as {0}, with no parameters; end by freeing them. They are named head.0.weight and so on.
 */
typedef struct {
    lathe_parameters parameters;
    lathe_mlp mlp;
} lathe_protogate_classifier;

bool lathe_protogate_classifier_make(lathe_context *context, lathe_protogate_classifier *classifier,
                                     int64_t width, int64_t classes, lathe_rng *rng);
/* A matrix of floats as a tensor that shares its memory. */
lathe_tensor *lathe_protogate_matrix(lathe_context *context, const float *values, int64_t rows,
                                     int64_t columns);
/* The likeliest class of one row. `probability` may be NULL. */
int64_t lathe_protogate_classify(lathe_context *context,
                                 const lathe_protogate_classifier *classifier, const float *row,
                                 int64_t width, double *probability);
/* The mean cross-entropy of rows [count, width]. */
lathe_tensor *lathe_protogate_cross_entropy(lathe_context *context,
                                            const lathe_protogate_classifier *classifier,
                                            lathe_tensor *rows, const int64_t *labels);
/* A step of the gates and the classifier together, with cross-entropy as the prediction loss. */
void lathe_protogate_step_with_head(lathe_context *context, lathe_protogate_stepper *stepper,
                                    lathe_protogate_classifier *head,
                                    const lathe_protogate_settings *settings, lathe_rng *rng);

#endif
