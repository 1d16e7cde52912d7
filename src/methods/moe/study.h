/* The vision study: pre-train, fine-tune, prune and test, and fine-tune again. */
#ifndef LATHE_METHODS_MOE_STUDY_H
#define LATHE_METHODS_MOE_STUDY_H

#include "methods/moe/board.h"
#include "methods/moe/images.h"

/* What the demo fine-tunes on where it has to pre-train on the other digits. */
#define LATHE_MOE_LATER_DIGITS "5,6,7,8,9"

enum { LATHE_MOE_DRAWS = 5 }; /* of random pruning */

typedef enum {
    LATHE_MOE_ACC_PRETRAINED,
    LATHE_MOE_ACC_FINETUNED,
    LATHE_MOE_ACC_PRUNED,
    LATHE_MOE_ACC_RETUNED,
    LATHE_MOE_ACC_RANDOM,
    LATHE_MOE_ACC_REVERSE,
    LATHE_MOE_ACC_USAGE,
    LATHE_MOE_ACC_ROUTER_NORM,
    LATHE_MOE_ACC_COUNT,
} lathe_moe_result;

/* One of the repeats. */
typedef struct {
    int index;
    lathe_moe_network base, tuned, retuned;
    lathe_moe_scores scores;
    bool *kept;
    double accuracy[LATHE_MOE_ACC_COUNT]; /* NaN until it is measured */
    double products, pruned_products;     /* multiplications for the test rows */
} lathe_moe_trial;

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_moe_design design; /* for the classes of `data` */
    lathe_json *about;       /* its keys, as a saved model records them */
    lathe_moe_network given; /* what `base` names, or nothing */
    lathe_json *given_about; /* NULL without `base` */
    lathe_moe_images pre, data;
    lathe_moe_trial *trials;
    int repeats, round; /* rounds of cuts count from 1 */
    lathe_json *cut;    /* the keys that chose the trials' `kept`; NULL before the first cut */
    bool moved;         /* the keys have left that cut, even if they are back */
    double *curve;      /* [scores, experts / members], of the first trial */
} lathe_moe_study;

/* study.c: reads the inputs. Close it whatever the outcome. */
bool lathe_moe_study_open(lathe_moe_study *study, lathe_run *run);
void lathe_moe_study_close(lathe_moe_study *study);
/* "retune1", or "retune2.3" in the second repeat and the third round. `trial` may be NULL. */
void lathe_moe_open_stage(lathe_moe_study *study, const char *name, const lathe_moe_trial *trial);
/* The keys' part of a request for `data`. */
lathe_moe_source lathe_moe_source_of(const lathe_config *config, const lathe_moe_design *design);
lathe_moe_pruning lathe_moe_pruning_of(const lathe_moe_study *study, const lathe_moe_trial *trial);
double lathe_moe_study_test(const lathe_moe_study *study, const lathe_moe_network *network,
                            lathe_moe_pruning pruning, double *products);

/* training.c: each is a stage. */
void lathe_moe_pretrain(lathe_moe_study *study, lathe_moe_trial *trial);
void lathe_moe_finetune(lathe_moe_study *study, lathe_moe_trial *trial);
/* It gives up when a live key moves the cut. */
void lathe_moe_retune(lathe_moe_study *study, lathe_moe_trial *trial);

/* cuts.c: prunes, tests and retunes every trial, and again for as long as the keys move the cut. */
void lathe_moe_try_cuts(lathe_moe_study *study);
bool lathe_moe_cut_moved(lathe_moe_study *study);
lathe_rng lathe_moe_draw(const lathe_moe_study *study, const lathe_moe_trial *trial, int draw);

/* report.c */
void lathe_moe_show_trial(const lathe_moe_study *study, const lathe_moe_trial *trial, bool final);
void lathe_moe_show_patches(const lathe_moe_study *study, const lathe_moe_network *network,
                            const lathe_moe_images *images, lathe_moe_pruning pruning);
void lathe_moe_show_curve(const lathe_moe_study *study);
void lathe_moe_report_accuracies(const lathe_moe_study *study);
void lathe_moe_report(const lathe_moe_study *study);
lathe_view *lathe_moe_vision_experts(const lathe_inspection *request, lathe_error *error);

#endif
