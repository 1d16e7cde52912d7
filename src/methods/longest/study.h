/* A fine-tuning run: one model on the chosen records, and perhaps another on a baseline's. */
#ifndef LATHE_LONGEST_STUDY_H
#define LATHE_LONGEST_STUDY_H

#include "methods/longest/tuning.h"
#include "nn/lm_source.h"
#include "run/run.h"

typedef struct {
    const char *name;   /* "longest", "all", a file's */
    const char *suffix; /* of its results and series: "" or "_baseline" */
    lathe_longest_examples examples;
    lathe_lm *lm;
    int64_t steps; /* taken */
} lathe_longest_arm;

typedef struct {
    lathe_run *run;
    lathe_lm_source source;
    lathe_longest_template format;
    int64_t seq_len;
    double usual_lr;
    lathe_longest_arm arms[2];
    int arm_count;
    lathe_longest_examples test;
    lathe_longest_record sampled; /* whose prompt is answered at every epoch */
    lathe_json *samples;
} lathe_longest_study;

enum { LATHE_LONGEST_CURVE_RECORDS = 32 }; /* of the test set, for the loss at every epoch */

/* Holds out the test records, selects each arm's and tokenises them. */
bool lathe_longest_gather(lathe_longest_study *study);

/* Adds each arm's present answer to the samples. */
void lathe_longest_sample(lathe_longest_study *study, int64_t epoch);
void lathe_longest_show_samples(const lathe_longest_study *study);
/* Trains the arms side by side, so that an edit reaches both at the same point of their epochs. */
void lathe_longest_train(lathe_longest_study *study);

#endif
