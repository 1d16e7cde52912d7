/* The classifier that is attacked and defended: a ResNet, a WideResNet or a ViT. It takes pixels
 * from 0 to 1, and does its own resizing and standardising. */
#ifndef LATHE_METHODS_PURIFY_CLASSIFIER_H
#define LATHE_METHODS_PURIFY_CLASSIFIER_H

#include "methods/purify/wide.h"
#include "nn/resnet.h"
#include "nn/vit.h"

/* Starts as {0}; end with lathe_purify_classifier_free, also after a failure. */
typedef struct {
    enum { LATHE_PURIFY_RESNET, LATHE_PURIFY_WIDE, LATHE_PURIFY_VIT } kind;
    lathe_json *config; /* its config.json */
    char *folder;       /* that it was loaded from, or NULL */
    lathe_strings classes;
    lathe_preprocess preprocess;
    bool raw_pixels;                      /* its folder does not say how to preprocess */
    lathe_parameters parameters, buffers; /* a ViT holds its own */
    lathe_resnet resnet;
    lathe_purify_wide wide;
    lathe_vit vit;
} lathe_purify_classifier;

/* The config.json of `arch`, which is "resnet" or "wrn-D-K"; NULL if it is neither. */
lathe_json *lathe_purify_architecture(const char *arch, lathe_error *error);

/* With random weights. The channels are those of the preprocessing's fit. */
bool lathe_purify_classifier_make(lathe_context *context, lathe_purify_classifier *classifier,
                                  const char *arch, const lathe_strings *classes,
                                  const lathe_preprocess *preprocess, lathe_rng *rng);
bool lathe_purify_classifier_load(lathe_context *context, lathe_purify_classifier *classifier,
                                  const char *folder);
/* A copy whose weights can be trained. */
bool lathe_purify_classifier_copy(lathe_context *context, lathe_purify_classifier *copy,
                                  const lathe_purify_classifier *classifier);
/* For one that was made here. A ResNet's folder also loads in transformers. */
bool lathe_purify_classifier_save(const lathe_purify_classifier *classifier, const char *folder,
                                  lathe_error *error);
void lathe_purify_classifier_free(lathe_purify_classifier *classifier);

lathe_parameters *lathe_purify_classifier_weights(lathe_purify_classifier *classifier);

typedef enum {
    LATHE_PURIFY_JUDGING,  /* batch norms use their running statistics */
    LATHE_PURIFY_GUIDING,  /* likewise, and the logits have second derivatives */
    LATHE_PURIFY_TRAINING, /* they use the batch's, and move the running ones */
} lathe_purify_use;

lathe_tensor *lathe_purify_logits(lathe_context *context, const lathe_purify_classifier *classifier,
                                  lathe_tensor *x, lathe_purify_use use);

/* The gradient of the summed cross-entropy on x, in `source`, which x was computed from; or in x
 * itself if that is NULL. */
lathe_tensor *lathe_purify_loss_gradient(lathe_context *context,
                                         const lathe_purify_classifier *classifier, lathe_tensor *x,
                                         lathe_tensor *source, lathe_tensor *labels,
                                         lathe_tensor **logits);

/* The class that one row of logits picks, and how many rows pick their label. */
int64_t lathe_purify_pick(const lathe_tensor *logits, int64_t row);
int64_t lathe_purify_count_right(const lathe_tensor *logits, const lathe_tensor *labels);

#endif
