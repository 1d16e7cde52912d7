/* What the tasks share: a network with its rows, and what is made of a belief about it. */
#ifndef LATHE_VALLA_STUDY_H
#define LATHE_VALLA_STUDY_H

#include "base/number.h"
#include "methods/valla/laplace.h"
#include "nn/network_data.h"
#include "run/run.h"
#include "run/throttle.h"

/* Its tensors are temporaries of the task's outermost scope. End with lathe_valla_study_free. */
typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_network network;
    lathe_network_data data;
    lathe_network_rows ood;
    const lathe_network_rows *scored; /* the test rows, or without any the training rows */
    lathe_valla_problem problem;      /* `predict` fills only its model */
    lathe_valla_posterior posterior;
    lathe_tensor *probes; /* the inputs at which the picture of uncertainty is drawn */
    double window[2][2];  /* for one or two inputs, the least and greatest of each among those */
    bool draws_overlays;  /* no baseline has a stage of its own to draw it */
    lathe_throttle frames, overlays;
} lathe_valla_study;

/* study.c */

lathe_valla_study lathe_valla_study_new(lathe_run *run);
void lathe_valla_study_free(lathe_valla_study *study);
/* Reads or generates the rows, and loads or trains the network. False if the run cannot go on. */
bool lathe_valla_study_open(lathe_valla_study *study);
/* The end of that, for a task that opened the network itself: the likelihood, `ood` and warnings.
 */
bool lathe_valla_study_settle(lathe_valla_study *study, const char *likelihood);
lathe_predicts lathe_valla_predicts(const char *likelihood);
/* Where the inducing points start among these rows, in a stage of that name. */
void lathe_valla_start_points(lathe_valla_study *study, const char *stage, lathe_valla_rows rows,
                              lathe_tensor **z, lathe_tensor **z_class);

/* training.c */

/* Fits study->posterior, and sets the milliseconds that a step took. False if there is none. */
bool lathe_valla_train(lathe_valla_study *study, double *ms_per_step, double *seconds);

/* report.c */

/* For lathe_valla_predict: NULL unless link=mc. */
lathe_tensor *lathe_valla_link_noise(lathe_valla_study *study, int64_t draws);
/* Predicts the scored rows, and scores them and `ood`. */
lathe_valla_scores lathe_valla_assess(lathe_valla_study *study, const lathe_valla_belief *belief,
                                      lathe_valla_prediction *prediction);
/* A result for each score that applies; `method` is their suffix, or NULL. */
void lathe_valla_report_scores(lathe_run *run, const lathe_valla_scores *scores,
                               const char *method);
/* All that `fit` and `predict` say of study->posterior. Returns its scores. */
lathe_valla_scores lathe_valla_report_posterior(lathe_valla_study *study);
void lathe_valla_warn_of_fit(const lathe_valla_study *study, double nll, double nll_map,
                             double noise_var);

typedef struct {
    const char *name;
    size_t offset; /* in lathe_valla_scores */
} lathe_valla_metric;
extern const lathe_valla_metric lathe_valla_metrics[]; /* ends with {0} */
double lathe_valla_metric_of(const lathe_valla_scores *scores, const lathe_valla_metric *metric);

/* picture.c: the view `uncertainty`. A run keeps its parts as files, so that any baseline can be
 * laid over it at any time. */

void lathe_valla_lay_probes(lathe_valla_study *study);
/* A number for each probe: the predictive deviation, or the entropy. */
lathe_tensor *lathe_valla_probe(lathe_valla_study *study, const lathe_valla_belief *belief);
/* Draws one method's. The `main` one has the data, and with `z` the inducing points. A NULL
 * method is the network while it trains. */
void lathe_valla_draw(lathe_valla_study *study, const char *method, const lathe_tensor *probed,
                      bool main, const lathe_tensor *z);
lathe_view *lathe_valla_uncertainty_view(const lathe_inspection *request, lathe_error *error);

/* views.c */

lathe_view *lathe_valla_calibration_view(const lathe_valla_study *study);
void lathe_valla_add_calibration(lathe_view *view, const char *method,
                                 const lathe_valla_scores *scores);
/* Shows study->posterior as it is now, unless that would slow the training. */
void lathe_valla_show_frame(lathe_valla_study *study);
/* In `fit` on a small problem: draws baselines at the posterior's own prior_std and noise_var. */
void lathe_valla_draw_overlays(lathe_valla_study *study);

#endif
