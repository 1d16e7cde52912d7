/* A planner's settings, turned into a goal and solved. */
#ifndef LATHE_METHODS_SCALE_QUESTION_H
#define LATHE_METHODS_SCALE_QUESTION_H

#include "methods/scale/optimum.h"
#include "run/task.h"

/* The key of each lathe_scale_target. A model is `params` with `tokens`. */
extern const char *const lathe_scale_target_keys[LATHE_SCALE_TARGET_KINDS];

typedef struct {
    const char *gpu, *dtype; /* the config's */
    double price, peak;      /* dollars an hour; FLOP/s, NaN if the GPU lacks the dtype */
} lathe_scale_machine;

/* Starts as {0}; end with lathe_scale_question_free, also after a failure. */
typedef struct {
    lathe_scale_evidence evidence;
    lathe_strings notes; /* from reading the user's runs */
    bool edited;         /* keys have replaced some of the law's coefficients */
    bool in_dollars;
    lathe_scale_machine train, infer;
    double served;                   /* lifetime inference tokens */
    double request_tokens;           /* input and output */
    double train_price, infer_price; /* of a useful FLOP; NaN if a peak is unknown */
    lathe_scale_goal goal;
    lathe_scale_plan plan;
} lathe_scale_question;

/* `dir` may be NULL, or the folder of a run whose saved law is to be used. */
bool lathe_scale_question_solve(lathe_scale_question *question, const lathe_config *config,
                                const char *dir, const atomic_bool *cancel, lathe_error *error);
void lathe_scale_question_free(lathe_scale_question *question);

typedef struct {
    double train_flops, infer_flops, train_dollars, infer_dollars;
} lathe_scale_bill;

lathe_scale_bill lathe_scale_bill_for(const lathe_scale_question *question,
                                      lathe_scale_model model);
/* A total in the objective's unit: "$1.43M", "6.34e23 FLOPs". The caller frees it. */
char *lathe_scale_total_text(const lathe_scale_question *question, double total);
/* What the user should know before acting on the plan. */
void lathe_scale_add_warnings(lathe_strings *warnings, const lathe_scale_question *question,
                              const lathe_scale_spread *spread);

extern const lathe_view_spec lathe_scale_plan_views[];
/* Both models' sizes, FLOPs and dollars as a table of text. */
lathe_view *lathe_scale_comparison(const lathe_scale_question *question);
/* Markdown. The caller frees it. */
char *lathe_scale_report(const lathe_scale_question *question, const lathe_config *config);

#endif
