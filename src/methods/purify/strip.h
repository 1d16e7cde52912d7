/* The purification strip: a few images on their way from clean to purified, each with the label
 * that the classifier gives it. */
#ifndef LATHE_METHODS_PURIFY_STRIP_H
#define LATHE_METHODS_PURIFY_STRIP_H

#include "methods/purify/study.h"

typedef struct {
    lathe_tensor *clean;  /* may be NULL */
    lathe_tensor *input;  /* a whole batch, as guidance couples its images */
    const char *name;     /* of the input's column */
    lathe_tensor *labels; /* may be NULL */
    lathe_rng noise;
} lathe_purify_strip;

/* Shows the views `strip` and, for a purifier that is guided, `guidance`. */
void lathe_purify_show_strip(const lathe_purify_study *study, const lathe_purifier *purifier,
                             const lathe_purify_strip *strip);

/* While training goes on: what the networks make of the first test images so far, unguided. */
void lathe_purify_show_progress(const lathe_purify_study *study, bool denoise);

#endif
