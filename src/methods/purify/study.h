/* What the four tasks share: their images, and a classifier and a denoiser that are loaded or
 * trained. Everything is read and checked before anything is trained. */
#ifndef LATHE_METHODS_PURIFY_STUDY_H
#define LATHE_METHODS_PURIFY_STUDY_H

#include "learn/image_set.h"
#include "methods/purify/pgd.h"
#include "run/run.h"

/* Some of a set's images. */
typedef struct {
    const lathe_image_set *set;
    int64_t *rows, count;
    int64_t *labels; /* [count] the classifier's classes, -1 where unknown; or NULL */
} lathe_purify_images;

typedef struct {
    const char *key; /* that names the images to work on: "test" or "input" */
    bool classifier, denoiser;
    bool labelled_training; /* even with a model of the user's */
    int64_t limit;          /* 0 for all */
} lathe_purify_needs;

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_purify_needs needs;
    lathe_image_set data, own; /* from `data`, and from the needs' key */
    lathe_purify_images train, test;
    lathe_purify_classifier classifier;
    lathe_purify_denoiser denoiser;
    bool trains_classifier, trains_denoiser;
} lathe_purify_study;

/* Reads and checks. End with lathe_purify_study_free whatever the outcome. */
bool lathe_purify_study_open(lathe_purify_study *study, lathe_run *run, lathe_purify_needs needs);
void lathe_purify_study_free(lathe_purify_study *study);

/* study_images.c: the part of opening that reads `data` and the needs' key. */
bool lathe_purify_read_images(lathe_purify_study *study);
bool lathe_purify_match_labels(lathe_purify_study *study, lathe_purify_images *images,
                               const char *key);

/* Those at these I64 places, or at first, first + 1, ... */
lathe_tensor *lathe_purify_images_at(lathe_context *context, const lathe_purify_images *images,
                                     const lathe_tensor *places);
lathe_tensor *lathe_purify_images_from(lathe_context *context, const lathe_purify_images *images,
                                       int64_t first, int64_t count);
/* All the labels, as I64; NULL if there are none. */
lathe_tensor *lathe_purify_labels(lathe_context *context, const lathe_purify_images *images);

/* need.c: refuses a study whose training or whose batches would not fit in memory. */
bool lathe_purify_study_fits(lathe_purify_study *study);

/* training.c. */

enum { LATHE_PURIFY_CLASSIFIER_BATCH = 64 };

/* Trains and saves whatever was not loaded. `later` is the steps that the task will take after it.
 * False if the run has failed or is stopping. */
bool lathe_purify_train_missing(lathe_purify_study *study, int64_t later);
/* Fine-tunes a copy of the classifier on PGD examples. */
bool lathe_purify_harden(lathe_purify_study *study, lathe_purify_classifier *hardened);

/* The keys' present values. */
lathe_purifier lathe_purify_purifier(const lathe_purify_study *study);
lathe_purify_ball lathe_purify_ball_of(const lathe_config *config);

/* For a loop that starts again when a live key is edited. `seen` holds the keys as they were, and
 * the loop keeps it. Says whether any of the comma-separated `keys` is no longer so. */
bool lathe_purify_edited(const lathe_config *config, const lathe_json *seen, const char *keys);
/* Brings `seen` up to date. */
void lathe_purify_note_keys(const lathe_config *config, lathe_json **seen);

#define LATHE_PURIFY_GUIDANCE_KEYS "guidance,temperature,loss_type"
#define LATHE_PURIFY_LIVE_KEYS "eps,t_star,reverse_steps," LATHE_PURIFY_GUIDANCE_KEYS

#endif
