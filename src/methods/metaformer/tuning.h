/* Inside metaformer.tune: its models and data, and its two loops. */
#ifndef LATHE_METAFORMER_TUNING_H
#define LATHE_METAFORMER_TUNING_H

#include "methods/metaformer/tasks.h"

typedef enum {
    LATHE_METAFORMER_PIXELS,
    LATHE_METAFORMER_PROTONET,
    LATHE_METAFORMER_TUNED,
    LATHE_METAFORMER_INDUCTIVE,
    LATHE_METAFORMER_TRANSDUCTIVE,
    LATHE_METAFORMER_ENTRANTS,
} lathe_metaformer_entrant;

extern const char *const lathe_metaformer_entrants[LATHE_METAFORMER_ENTRANTS];

typedef struct {
    lathe_run *run;
    lathe_image_set data, test;
    lathe_metaformer_classes base, novel;
    int64_t train_way, train_shot;

    lathe_vit plain, tuned, vit; /* ProtoNet's, the `tuned` baseline's, and MetaFormer's */
    lathe_metaformer_adapter adapter;
    double saved_temperature; /* of `init`, or NaN */
    /* After the blocks that are fixed and lie before the adapter; and ProtoNet's CLS tokens. */
    lathe_metaformer_tokens base_tokens, novel_tokens, cls;
} lathe_metaformer_tuning;

/* As the keys are now. Without `adapted` it is the `tuned` baseline. */
lathe_metaformer_model lathe_metaformer_model_now(const lathe_metaformer_tuning *tuning,
                                                  bool adapted);
/* An episode of novel classes, as near to `way` and `shot` as they allow. */
lathe_metaformer_episode lathe_metaformer_novel_episode(const lathe_metaformer_tuning *tuning,
                                                        int64_t queries, lathe_rng *rng);
/* Fills the accuracies of ProtoNet and of both modes; with `show`, it also updates the views. */
void lathe_metaformer_compare(lathe_metaformer_tuning *tuning,
                              const lathe_metaformer_episode *episode, const lathe_rng *rng,
                              bool show, double *accuracies);

/* Shows the first test episode, as the model now answers it. A stage does so as it is entered,
 * since a fork does not get the files that these views are kept in. */
void lathe_metaformer_show_episode(lathe_metaformer_tuning *tuning);

void lathe_metaformer_train(lathe_metaformer_tuning *tuning);
void lathe_metaformer_test(lathe_metaformer_tuning *tuning);

#endif
