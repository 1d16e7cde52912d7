/* What the inspector's views share: the models and masks that a request speaks of. */
#ifndef LATHE_METHODS_PRUNE_INSPECT_SCENE_H
#define LATHE_METHODS_PRUNE_INSPECT_SCENE_H

#include "methods/prune/formula.h"
#include "methods/prune/mask.h"
#include "nn/lm.h"
#include "run/task.h"

/* A mask for every matrix: the zeros of a folder, or else what a formula removes. */
typedef struct {
    char *name;       /* as the user knows it */
    lathe_lm *folder; /* or NULL */
    char *metric;     /* the formula as lathe_formula_read takes it; a folder's may be NULL */
    lathe_formula formula;
    lathe_prune_rule rule;
    lathe_error problem; /* why it gives no mask */
    char *key;           /* equal keys give equal masks */
} lathe_inspect_side;

typedef struct {
    const lathe_inspection *request;
    lathe_lm *dense; /* where only a pruned folder was given, that */
    int count;       /* of matrices */
    char *own;       /* the folder of the run's own masks, or NULL */
    bool has_text;   /* G, X and perplexity can be measured */
    bool tried;      /* a key is not the run's own */
    bool compares;   /* `b` is set */
    lathe_inspect_side a, b;
    char *leaves[2]; /* the folders that hold G and X, or NULL */
} lathe_inspect_scene;

/* Close it whatever the outcome. A side's problem is no failure. */
bool lathe_inspect_open(lathe_inspect_scene *scene, const lathe_inspection *request, bool compares,
                        lathe_error *error);
void lathe_inspect_close(lathe_inspect_scene *scene);
/* The index of a matrix, by its name or as "3.mlp.up_proj" or "3.up_proj"; 0 for NULL, or -1. */
int lathe_inspect_find(const lathe_lm *lm, const char *name, lathe_error *error);

static inline const char *lathe_inspect_leaf(const lathe_inspect_scene *scene,
                                             lathe_formula_op leaf) {
    return scene->leaves[leaf == LATHE_OP_X];
}
/* A leaf that the side's formula uses and that is not measured yet, or else LATHE_OP_W. */
lathe_formula_op lathe_inspect_lacks(const lathe_inspect_scene *scene,
                                     const lathe_inspect_side *side);
/* Whether its masks can be had now. */
bool lathe_inspect_is_ready(const lathe_inspect_scene *scene, const lathe_inspect_side *side);

/* These fill arrays [out, in] for matrix `index`, whose dense weights are `w`. */
bool lathe_inspect_score(lathe_context *context, const lathe_inspect_scene *scene,
                         const lathe_inspect_side *side, int index, const float *w,
                         const float *g /* NULL: read it */, float *scores);
/* `scores` are the side's, or NULL to have them worked out. */
bool lathe_inspect_keep(lathe_context *context, const lathe_inspect_scene *scene,
                        const lathe_inspect_side *side, int index, const float *w,
                        const float *scores, uint8_t *kept);

/* What takes long (inspect_slow.c). */

enum { LATHE_INSPECT_SCORES = 1, LATHE_INSPECT_SHARES = 2 };

/* Sees to what a view `needs`: the leaves for its masks and perhaps a folder's scores, the
 * shares of every matrix, and for keys that are being tried the perplexity. In a hurry it only says
 * in `view` what is awaited. Returns a new object with what is known: `shares` (a list, as
 * lathe_prune_shares gives them), `ppl`, and `problem`; or NULL after a failure. */
lathe_json *lathe_inspect_pursue(lathe_inspect_scene *scene, unsigned needs, lathe_view *view,
                                 lathe_error *error);

#endif
