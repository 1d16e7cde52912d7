/* A ladder: one small model for each width and token count, each trained from scratch. */
#ifndef LATHE_METHODS_SCALE_LADDER_H
#define LATHE_METHODS_SCALE_LADDER_H

#include "methods/scale/decoder.h"
#include "methods/scale/tasks.h"

enum { LATHE_SCALE_CURVE_POINTS = 32 };

/* Only doubles, so that a run can keep it as one array. */
typedef struct {
    double loss;                            /* on the validation text, after the last step */
    double lr;                              /* the peak that was set then */
    double steps;                           /* taken */
    double sums[LATHE_SCALE_CURVE_POINTS];  /* of the training losses in equal parts of the run */
    double terms[LATHE_SCALE_CURVE_POINTS]; /* in each sum */
    /* The rung that follows, or 0. It is chosen within the stage, so that a fork which edits the
     * grid between two rungs still reaches its checkpoint. */
    double next_width, next_steps;
} lathe_scale_record;

typedef struct {
    int64_t width, steps;
    double params, tokens;
    bool finished;
    lathe_scale_record record;
} lathe_scale_rung;

/* Starts as {run}; end with lathe_scale_ladder_free. */
typedef struct {
    lathe_run *run;
    lathe_scale_text text;
    double bigram_loss;
    int64_t windows;         /* that one pass over the training text takes: whole batches */
    lathe_scale_rung *rungs; /* by width, then tokens: the finished ones, and those still wanted */
    size_t count;
    lathe_scale_decoder best;
    lathe_scale_rung best_rung; /* `finished` is false until there is one */
} lathe_scale_ladder;

/* Reads the text and lists the rungs. Refuses before any training what could not be fitted. */
bool lathe_scale_ladder_open(lathe_scale_ladder *ladder);
void lathe_scale_ladder_free(lathe_scale_ladder *ladder);
/* Lists the rungs again from the live keys, and returns the cheapest that waits; its width is 0 if
 * none does. */
lathe_scale_rung lathe_scale_ladder_next(lathe_scale_ladder *ladder);
/* As a stage of the run. Returns the next rung. `other_steps` are the fits', for progress. */
lathe_scale_rung lathe_scale_ladder_train(lathe_scale_ladder *ladder, lathe_scale_rung rung,
                                          int64_t other_steps);
int64_t lathe_scale_ladder_steps(const lathe_scale_ladder *ladder);
/* The finished rungs, with their lines in the runs table. The caller frees them. */
lathe_scale_runs lathe_scale_ladder_runs(const lathe_scale_ladder *ladder);
bool lathe_scale_rung_repeats(const lathe_scale_ladder *ladder, const lathe_scale_rung *rung);

/* The views curves, rungs and losses. `training` is the rung in hand, or NULL. */
void lathe_scale_ladder_show(const lathe_scale_ladder *ladder, const lathe_scale_rung *training);
/* The finished rungs, as scale.fit reads them. */
bool lathe_scale_ladder_save(const lathe_scale_ladder *ladder, const char *path,
                             lathe_error *error);

#endif
