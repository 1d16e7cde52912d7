/* Where a checkpoint keeps its routers and experts, found from the tensors' names alone:
 *
 *     P.gate.weight, P.router.classifier.weight      a router [experts, width]
 *     P.experts.J.*, P.experts.expert_J.*            expert J's own tensors
 *     P.experts.gate_up_proj, P.experts.down_proj    all experts', on axis 0 */
#ifndef LATHE_METHODS_MOE_LAYOUT_H
#define LATHE_METHODS_MOE_LAYOUT_H

#include "io/model_folder.h"
#include "methods/moe/rule.h"

#define LATHE_MOE_RECORD "lathe-moe.json"

typedef enum {
    LATHE_MOE_OTHER,
    LATHE_MOE_ROUTER, /* these three have a row for each expert */
    LATHE_MOE_ROUTER_BIAS,
    LATHE_MOE_FUSED,
    LATHE_MOE_EXPERT,
} lathe_moe_role;

typedef struct {
    const char *name;
    const lathe_array *array;
    lathe_moe_role role;
    int layer;
    int expert;                  /* of an expert's own tensor, */
    size_t number_at, suffix_at; /* and where that number lies in its name */
} lathe_moe_part;

/* Starts as {0}. It points into the folder, which must outlive it. */
typedef struct {
    const lathe_model_files *folder;
    lathe_strings modules; /* each layer's P, in natural order */
    lathe_moe_shape shape;
    lathe_moe_part *parts; /* one for each of the folder's tensors */
    size_t count;
} lathe_moe_layout;

bool lathe_moe_layout_find(lathe_moe_layout *layout, const lathe_model_files *folder,
                           lathe_error *error);
void lathe_moe_layout_free(lathe_moe_layout *layout);
/* The name that an expert's own tensor has in another expert. The caller frees it. */
char *lathe_moe_part_name(const lathe_moe_part *part, int expert);
/* One expert's share of a tensor with a row for each, as a vector. */
lathe_array lathe_moe_row_of(const lathe_array *array, int expert);

/* Whether a member of a config is the number of experts, whose key differs between families. */
bool lathe_moe_states_count(const lathe_json *entry);
/* The part of a config that describes the experts: its `text_config`, if the count is there. */
lathe_json *lathe_moe_expert_config(const lathe_json *config);

/* What follows reads whole checkpoints, a piece at a time. */

/* Called between tensors with the share that is done; false cancels. The function may be NULL. */
typedef struct {
    bool (*report)(void *context, double done);
    void *context;
} lathe_moe_progress;

bool lathe_moe_go_on(lathe_moe_progress progress, double done, lathe_error *error);

/* measure.c. Sets the routers' scores, and `*moved` unless the routers differ only by their dtypes'
 * rounding. */
bool lathe_moe_measure_routers(const lathe_moe_layout *layout, const lathe_model_files *base,
                               lathe_moe_scores *scores, bool *moved, lathe_error *error);
/* For each expert, the sum of squares of its own tensors, less those of `base` unless that is NULL.
 * Without a base its router row counts too. */
bool lathe_moe_measure_experts(const lathe_moe_layout *layout, const lathe_model_files *base,
                               lathe_moe_progress progress, double *squares, lathe_error *error);

/* rewrite.c */
typedef struct {
    const bool *kept;
    bool drop; /* the survivors are renumbered; otherwise the removed are filled with zeros */
} lathe_moe_surgery;

/* Refuses what no stock loader could run. */
bool lathe_moe_check_surgery(const lathe_moe_layout *layout, lathe_moe_surgery surgery,
                             lathe_error *error);
/* The elements that would be stored; with NULL `kept`, those that are. */
double lathe_moe_elements(const lathe_moe_layout *layout, lathe_moe_surgery surgery);
/* `record` goes into the file LATHE_MOE_RECORD. */
bool lathe_moe_rewrite(const lathe_moe_layout *layout, lathe_moe_surgery surgery,
                       const lathe_json *record, const char *path, lathe_moe_progress progress,
                       lathe_error *error);

/* generate.c: a tiny Mixtral with random weights, and the same after a random "fine-tuning". */
bool lathe_moe_generate(const char *base, const char *tuned, lathe_rng rng, lathe_error *error);

#endif
