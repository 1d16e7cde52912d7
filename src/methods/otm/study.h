/* What otm.learn and otm.compare share: one table, the edges that it may not have, and the graphs
 * that OTM and its baselines find in it. train.c runs the stages, watch.c shows the main fit as it
 * goes, and report.c turns the outcomes into results and files. */
#ifndef LATHE_METHODS_OTM_STUDY_H
#define LATHE_METHODS_OTM_STUDY_H

#include "methods/otm/acyclic.h"
#include "methods/otm/data.h"
#include "methods/otm/learner.h"
#include "run/throttle.h"

#define LATHE_OTM_BASELINES "mean_impute,iterative,forest,sinkhorn,listwise,missdag,complete"

/* What one method made of one table. The weights are kept whole, so that the threshold and the
 * forbidden edges that stand at the end apply to every method alike. */
typedef struct {
    double *weights; /* d x d; NULL if the method was skipped, or stopped before its end */
    double rmse;
    const bool *truth; /* of its table; may be NULL */
} lathe_otm_outcome;

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_otm_data *data;

    bool *in_file, *forbidden; /* d x d: by the `forbid` file, and with the live keys applied */
    bool *blocked;             /* also the diagonal, and the edges of constant columns */
    char *forbid_edges, *allow_edges; /* the keys as `forbidden` has them */

    /* The main fit. They are NULL in a study that only repeats it on another table. */
    double *weights, *filled; /* d x d as trained; rows x d */
    double h;
    bool forming;
    int64_t stride; /* every so many rows are watched */
    double *watched, *watched_filled, *graph;
    lathe_throttle snapshots;
} lathe_otm_study;

/* train.c */

/* Reads the forbidden edges. Close it whatever the outcome. */
bool lathe_otm_study_open(lathe_otm_study *study, lathe_run *run, lathe_otm_data *data);
void lathe_otm_study_close(lathe_otm_study *study);
/* Brings the masks up to the live keys. True if they had changed. */
bool lathe_otm_follow_edits(lathe_otm_study *study);
/* The d x d DAG that weights come to, under the forbidden edges and a threshold. */
void lathe_otm_graph_of(const lathe_otm_study *study, const double *weights, double threshold,
                        double *graph);

/* The stage `otm`, which sets the study's `weights`, `filled` and `h`, also if it is stopped. */
void lathe_otm_train_main(lathe_otm_study *study);
/* A stage that runs "otm", "bootstrap" or a baseline. `turn` counts from 0, and names the stage. */
lathe_otm_outcome lathe_otm_train(lathe_otm_study *study, const char *method, int64_t turn);
/* About how many steps that takes; 0 if it cannot be known. */
int64_t lathe_otm_steps_of(const lathe_otm_study *study, const char *method);

/* watch.c */

bool lathe_otm_watch_start(lathe_otm_study *study);
/* Logs the series and refreshes the views, as often as they are worth it. */
void lathe_otm_watch(lathe_otm_study *study, lathe_otm_learner *learner, int64_t step);
/* The main fit's graph, with every edge that a lower threshold could bring in. */
lathe_view *lathe_otm_graph_view(lathe_otm_study *study);
/* Shows the graph, and writes the snapshot from which the other views are computed. */
void lathe_otm_show_all(lathe_otm_study *study);

/* report.c */

void lathe_otm_report_data(const lathe_otm_study *study);
/* The main fit's files and results. Refits, if there are any, give each edge a frequency. */
void lathe_otm_report_graph(lathe_otm_study *study, const lathe_otm_outcome *refits, int64_t count);
/* `outcomes` is repeats x methods, and the first method is "otm". */
void lathe_otm_report_scores(lathe_otm_study *study, const lathe_strings *methods,
                             const lathe_otm_outcome *outcomes, int64_t repeats);

#endif
