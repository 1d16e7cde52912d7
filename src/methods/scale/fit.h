/* Fits a law to training runs, by minimising the sum of Huber(ln predicted - ln actual loss).
 *
 * The objective has many false valleys and one long flat true one, so it is descended from many
 * starts, in centred logarithms and until rounding ends the descent. Intervals come from resampling
 * the runs. Starts and draws are numbered, and each depends on the seed and its number alone: they
 * may be taken all at once, or a few at each step of a run, with the same result. */
#ifndef LATHE_METHODS_SCALE_FIT_H
#define LATHE_METHODS_SCALE_FIT_H

#include "methods/scale/law.h"
#include "methods/scale/runs.h"

enum { LATHE_SCALE_FEWEST_RUNS = 6, LATHE_SCALE_GRID = 4500 };

typedef struct {
    int64_t drop_worst;
    double cutoff; /* the most tokens a parameter that are fitted; may be infinite */
    double huber_delta;
    int64_t starts; /* points of the grid: random ones, or all LATHE_SCALE_GRID */
    int64_t bootstrap;
    uint64_t seed;
} lathe_scale_fit_options;

/* The runs sorted, whatever their order in the file: `fitted` ones, `held` out, then dropped.
 * Starts as {0}; end with lathe_scale_problem_free, also after a failure. */
typedef struct {
    lathe_scale_fit_options options;
    lathe_scale_run *runs;
    size_t fitted, held, count;
    const atomic_bool *cancel; /* may be set after making it */
} lathe_scale_problem;

/* Refuses when too few runs are left. */
bool lathe_scale_problem_make(lathe_scale_problem *problem, const lathe_scale_runs *runs,
                              lathe_scale_fit_options options, lathe_error *error);
void lathe_scale_problem_free(lathe_scale_problem *problem);
/* NULL, or why the fitted runs cannot tell the effect of size from that of data. */
const char *lathe_scale_unidentifiable(const lathe_scale_problem *problem);

/* Only doubles, so that a run can keep it as one array. Starts as {0}. */
typedef struct {
    lathe_scale_law law;
    double objective;
    double tried, agreeing; /* starts so far, and those that ended at this optimum */
} lathe_scale_fit;

/* The grid's starts and one more, which is guessed from the runs. */
int64_t lathe_scale_start_count(const lathe_scale_problem *problem);
/* Tries up to `count` more starts, on the thread pool, and keeps the best in `fit`. */
bool lathe_scale_try_starts(const lathe_scale_problem *problem, int64_t count, lathe_scale_fit *fit,
                            lathe_error *error);
/* Fills draws[first .. first + count), each refitted from `law` on resampled runs. */
bool lathe_scale_resample(const lathe_scale_problem *problem, const lathe_scale_law *law,
                          int64_t first, int64_t count, lathe_scale_law *draws, lathe_error *error);
/* Sets all of `evidence` but its law, with room for the draws. Runs that are not identifiable get
 * none: refits would stay beside one arbitrary answer, and look sure of it. */
void lathe_scale_evidence_start(lathe_scale_evidence *evidence, const lathe_scale_problem *problem,
                                const char *name);
/* All of the above in one call. */
bool lathe_scale_fit_all(const lathe_scale_problem *problem, const char *name, lathe_scale_fit *fit,
                         lathe_scale_evidence *evidence, lathe_error *error);

typedef struct {
    double bias, rmse; /* of predicted - actual loss; NaN for no runs */
} lathe_scale_misses;

lathe_scale_misses lathe_scale_score(const lathe_scale_law *law, const lathe_scale_run *runs,
                                     size_t count);

#endif
