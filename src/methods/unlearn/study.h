/* What the stages of a run share. A run trains or loads the original model, and then goes round:
 * baselines, a Newton step for each request, the noise, and relearning. A request that is filed
 * meanwhile, or an edit of damping or scale, starts another round. Nothing is published before the
 * last. */
#ifndef LATHE_UNLEARN_STUDY_H
#define LATHE_UNLEARN_STUDY_H

#include "base/hash.h"
#include "methods/unlearn/audit.h"
#include "methods/unlearn/bound.h"
#include "methods/unlearn/lists.h"
#include "methods/unlearn/vault.h"
#include "nn/network_data.h"
#include "run/run.h"

typedef enum {
    LATHE_UNLEARN_ORIGINAL,
    LATHE_UNLEARN_RELEASED,
    LATHE_UNLEARN_RETRAIN,
    LATHE_UNLEARN_FINETUNE,
    LATHE_UNLEARN_NEGGRAD,
    LATHE_UNLEARN_MODELS,
} lathe_unlearn_role;

extern const char *const lathe_unlearn_role_names[LATHE_UNLEARN_MODELS];

typedef struct {
    lathe_network network;
    bool present, audited;
    double measures[LATHE_UNLEARN_MEASURES];
} lathe_unlearn_model;

/* What one request measured. All doubles, so that a stage can keep it. */
typedef struct {
    lathe_unlearn_constants constants;
    double batch_top, scale, grad_norm_before, grad_norm_after, solver_residual, bound;
} lathe_unlearn_figures;

typedef struct {
    lathe_unlearn_figures figures;
    double *estimate; /* w' after it, without noise */
} lathe_unlearn_request;

enum { LATHE_UNLEARN_TRIED_SIGMAS = 33 };

/* The accuracy under more and more noise. */
typedef struct {
    double sigmas[LATHE_UNLEARN_TRIED_SIGMAS], accuracies[LATHE_UNLEARN_TRIED_SIGMAS];
    double audited; /* the sigma that the released model's measures are for, or NaN */
} lathe_unlearn_noise;

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_network_data data;
    lathe_unlearn_roll roll;
    int64_t size;        /* parameters */
    lathe_network blank; /* at the start of training */
    lathe_unlearn_model models[LATHE_UNLEARN_MODELS];
    double *original, *start; /* w, and where this run's first request starts */

    /* For each training row, the request that deleted it: from 1, -1 for an earlier run's, or 0. */
    int64_t *deleted_by;
    lathe_unlearn_request *requests;
    size_t request_count;
    /* Every stage keeps it: `filed`, the requests that wait, and each role's seconds. */
    lathe_json *memo;
    int round;
    double damping, scale; /* the keys that this round's steps are for */
    lathe_unlearn_noise noise;

    lathe_unlearn_rows all, sets[LATHE_UNLEARN_SETS];
    lathe_unlearn_answers before[LATHE_UNLEARN_SETS]; /* the original's */

    lathe_unlearn_vault vault;
    const lathe_json *past; /* the state that this run continues; NULL without one */
} lathe_unlearn_study;

/* study.c */

/* Loads the data and the network. `weights` stands in for that key, unless it is NULL. */
bool lathe_unlearn_load(lathe_unlearn_study *study, const char *weights);
void lathe_unlearn_study_free(lathe_unlearn_study *study);
lathe_digest
lathe_unlearn_rows_digest(const lathe_unlearn_study *study); /* as the network sees them */
lathe_unlearn_objective lathe_unlearn_objective_of(lathe_unlearn_study *study,
                                                   lathe_unlearn_role role);
/* Opens a secret stage, which is named apart from those of earlier rounds. */
void lathe_unlearn_stage(lathe_unlearn_study *study, const char *name, size_t request);
/* lathe_step, which also takes in a filed request. */
bool lathe_unlearn_step(lathe_unlearn_study *study, int64_t steps, int64_t *step);
void lathe_unlearn_count_time(lathe_unlearn_study *study, lathe_unlearn_role role, double began);
/* The audit, but for relearning. */
void lathe_unlearn_examine(lathe_unlearn_study *study, lathe_unlearn_role role);
/* Whether an edit or a filed request calls for another round. */
bool lathe_unlearn_is_outdated(const lathe_unlearn_study *study);

/* relearn.c */

/* Completes the audit of an examined model, in a stage of its own. */
void lathe_unlearn_relearn(lathe_unlearn_study *study, lathe_unlearn_role role);
/* The same where no stage can be opened, so it cannot be paused. */
void lathe_unlearn_relearn_at_once(lathe_unlearn_study *study, lathe_unlearn_role role);

/* requests.c */

bool lathe_unlearn_read_keys(lathe_unlearn_study *study); /* files the requests that keys name */
void lathe_unlearn_file(lathe_unlearn_study *study, const char *text); /* "3,17", or "class:7" */
/* Makes requests of what is filed, and splits the rows anew. False if that deleted nothing. */
bool lathe_unlearn_admit(lathe_unlearn_study *study);
/* A temporary: the rows that requests `first` to `last` deleted, or with `retained` the others. */
lathe_unlearn_rows lathe_unlearn_select(lathe_unlearn_study *study, int64_t first, int64_t last,
                                        bool retained);
lathe_json *lathe_unlearn_row_numbers(const lathe_unlearn_study *study, int64_t first,
                                      int64_t last);

/* training.c */

int64_t lathe_unlearn_training_steps(const lathe_unlearn_study *study, int64_t rows);
void lathe_unlearn_train_original(lathe_unlearn_study *study);
void lathe_unlearn_baselines(lathe_unlearn_study *study);

/* newton.c */

bool lathe_unlearn_keys_moved(const lathe_unlearn_study *study);     /* since the round began */
double lathe_unlearn_newton_bytes(const lathe_unlearn_study *study); /* that a request needs */
void lathe_unlearn_newton(lathe_unlearn_study *study, size_t request);

/* release.c */

/* The largest bound among earlier runs' requests and this run's first `count`. */
double lathe_unlearn_worst_bound(const lathe_unlearn_study *study, size_t count);
void lathe_unlearn_try_noise(lathe_unlearn_study *study);
/* After that: gives the released model the noise that the keys now ask for, and examines it, unless
 * that is done. Returns sigma. */
double lathe_unlearn_follow_sigma(lathe_unlearn_study *study);
/* Writes weights, certificates and the audit into a folder. Returns what the state records of a
 * run: {run, requests, files, results, warnings}. */
lathe_json *lathe_unlearn_release(lathe_unlearn_study *study, const char *folder);

/* report.c */

/* For the release after the run's first `count` requests; `precision` is as for a certificate. */
lathe_json *lathe_unlearn_certify(lathe_unlearn_study *study, size_t count, double sigma,
                                  double precision);
lathe_json *lathe_unlearn_results(lathe_unlearn_study *study, const lathe_json *certificate);
lathe_json *lathe_unlearn_warnings(const lathe_unlearn_study *study, const lathe_json *certificate);
double lathe_unlearn_gap(lathe_unlearn_study *study, lathe_unlearn_role role, const double *w);

/* history.c */

/* Opens `state`, if it is set, and loads the study on what it holds. False also if this run's
 * requests are already in it, and only their files remain to be fetched. */
bool lathe_unlearn_begin(lathe_unlearn_study *study);
void lathe_unlearn_publish(lathe_unlearn_study *study);

/* tabs.c and views.c */

extern const lathe_view_spec lathe_unlearn_views[], lathe_unlearn_training_views[];

void lathe_unlearn_show_forgetting(lathe_unlearn_study *study);
void lathe_unlearn_show_models(lathe_unlearn_study *study); /* that, and all else of the audit */
void lathe_unlearn_show_rows(lathe_unlearn_study *study);
void lathe_unlearn_show_noise(lathe_unlearn_study *study, const double *sigmas,
                              const double *accuracies, int64_t count, double sigma);
lathe_view *lathe_unlearn_audit_table(const lathe_unlearn_study *study);
lathe_view *lathe_unlearn_certificate_view(const lathe_json *certificate);

#endif
