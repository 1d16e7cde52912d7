/* The labelled images of one stage of the vision study, split into training and test rows. */
#ifndef LATHE_METHODS_MOE_IMAGES_H
#define LATHE_METHODS_MOE_IMAGES_H

#include "learn/image_set.h"
#include "methods/moe/network.h"

typedef struct {
    const char *key, *source;
    const char *classes;       /* labels to use, with commas; NULL is all */
    int size, channels;        /* 0 channels: the source's own */
    int64_t limit, test_limit; /* a test limit of 0 is 1000 of the source's own test rows */
    const lathe_image_set
        *loaded; /* the same source, if it is read already; it must outlive this */
} lathe_moe_source;

/* Starts as {0}. Free it whatever the outcome. */
typedef struct {
    const lathe_image_set *set;
    lathe_image_set own;
    lathe_strings classes;
    int64_t *labels;       /* for each row of the set: its place in `classes`, or -1 */
    int64_t *train, *test; /* rows of the set */
    int64_t train_count, test_count;
    lathe_tensor *test_pixels; /* NULL if they are too many to hold */
} lathe_moe_images;

bool lathe_moe_images_load(lathe_context *context, lathe_moe_images *images,
                           const lathe_moe_source *source);
void lathe_moe_images_free(lathe_moe_images *images);
/* `count` of the `total` rows, evenly spaced, to the front of `to`, which may be `rows`. */
void lathe_moe_spread(const int64_t *rows, int64_t total, int64_t count, int64_t *to);

/* A pass without training over test rows, or over other `rows`. */
typedef struct {
    lathe_moe_pruning pruning;
    lathe_moe_tally tally; /* without `best` */
    int64_t batch;         /* the training's; it matters only to experts with a capacity */
    const int64_t *rows;   /* NULL: the test rows */
    int64_t count;         /* 0: all of the test rows */
    int64_t *predicted;    /* [count]; may be NULL, and then so is the next */
    double *probability;
} lathe_moe_exam;

/* The share that is right, by the members' mean probabilities. */
double lathe_moe_accuracy(lathe_context *context, const lathe_moe_network *network,
                          const lathe_moe_images *images, const lathe_moe_exam *exam);

#endif
