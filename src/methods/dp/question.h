/* What the calculator is asked: a planned training, with one of its numbers perhaps unknown. */
#ifndef LATHE_METHODS_DP_QUESTION_H
#define LATHE_METHODS_DP_QUESTION_H

#include "methods/dp/solve.h"
#include "run/config.h"

/* A copy may be changed freely to ask "what if"; only the original is freed. */
typedef struct {
    double n, q, sigma, delta;
    double epochs, steps; /* the one that is held fixed; the other is NaN */
    double target;        /* epsilon, or NaN */
    bool shuffle;
    /* Phases in their order, or none. `sigma` is then their least, and scales them all; `q` is
     * their mean; `steps` cuts them short or draws out the last. */
    lathe_dp_course schedule;
} lathe_dp_question;

/* The field that the config solves for holds a placeholder. Free it whatever the outcome. */
bool lathe_dp_question_read(lathe_dp_question *question, const lathe_config *config,
                            lathe_error *error);
void lathe_dp_question_free(lathe_dp_question *question);
/* Sets "sigma", "batch", "epochs", "steps" or "delta". */
void lathe_dp_question_set(lathe_dp_question *question, const char *field, double value);
/* Fills in the field that the config solves for. */
bool lathe_dp_question_solve(lathe_dp_question *question, const lathe_config *config,
                             const atomic_bool *cancel, lathe_error *error);

double lathe_dp_question_steps(const lathe_dp_question *question);
double lathe_dp_question_epochs(const lathe_dp_question *question);
double lathe_dp_question_batch(const lathe_dp_question *question);
/* The phases as they are trained, in order. The caller frees them. */
lathe_dp_course lathe_dp_question_trained(const lathe_dp_question *question);
/* As they are accounted: shuffling counts as one unsampled step for each epoch that is begun. */
lathe_dp_course lathe_dp_question_accounted(const lathe_dp_question *question);
/* The meter's own delta is not used. */
double lathe_dp_question_epsilon(const lathe_dp_question *question, lathe_dp_meter meter);
lathe_dp_paper lathe_dp_question_paper(const lathe_dp_question *question);

#endif
