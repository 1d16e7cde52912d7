/* Inside the fit: its objective, and one descent of it.
 *
 * The unknowns are ln A and ln B at the runs' centre, ln E and the two exponents. Even so they lie
 * in a long flat valley, so a descent moves along axes that undo its shape near a given law (by the
 * Gauss-Newton matrix there). That changes the way down, and not where the bottom is. */
#ifndef LATHE_METHODS_SCALE_OBJECTIVE_H
#define LATHE_METHODS_SCALE_OBJECTIVE_H

#include "methods/scale/law.h"
#include "methods/scale/runs.h"

/* Runs in the form that the objective reads. Free `x`, whose block holds all of the arrays. */
typedef struct {
    int64_t count;
    double x_centre, y_centre, delta;
    double *x, *y, *log_loss; /* [count] x and y are ln N and ln D less their centres */
    double axes[LATHE_SCALE_COEFFICIENTS][LATHE_SCALE_COEFFICIENTS]; /* one a row */
} lathe_scale_sample;

lathe_scale_sample lathe_scale_sample_of(const lathe_scale_run *runs, size_t count, double delta);
/* A law in which each term gives a third of the loss at the centre. It suits any scale. */
lathe_scale_law lathe_scale_guess(const lathe_scale_sample *sample);
/* Call before descending. */
void lathe_scale_set_axes(lathe_scale_sample *sample, const lathe_scale_law *near);

typedef enum {
    LATHE_SCALE_ROUGH, /* finds a valley: exp and log in floats, until a step gains under 1e-5 */
    LATHE_SCALE_FINE,  /* finds its bottom: doubles, until a step gains under 1e-14 of the sum */
} lathe_scale_finish;

/* Moves `law` downhill and returns the objective there, or infinity if it led nowhere. `times`
 * says how often each run counts, and NULL means once. Several threads may share a sample. */
double lathe_scale_descend(const lathe_scale_sample *sample, const double *times,
                           lathe_scale_finish finish, lathe_scale_law *law);

#endif
