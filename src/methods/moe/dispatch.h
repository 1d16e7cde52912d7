/* A layer of experts that really dispatches: an expert computes only the tokens that it gets. */
#ifndef LATHE_METHODS_MOE_DISPATCH_H
#define LATHE_METHODS_MOE_DISPATCH_H

#include "nn/layers.h"

typedef struct {
    lathe_layer in, out; /* out(gelu(in(x))) */
} lathe_moe_mlp;

typedef struct {
    bool by_expert; /* experts choose tokens, rather than tokens experts */
    int top_k;
    double capacity; /* of token choice; 0 is unlimited */
    int64_t tokens;  /* of one image */
} lathe_moe_routing;

/* The pairs of a token and an expert, sorted by expert. They last as long as the scope. */
typedef struct {
    int64_t *starts; /* [experts + 1] */
    int64_t *tokens; /* [starts[experts]] */
    int64_t *last;   /* [tokens], under token choice: each token's k-th expert, accepted or not */
} lathe_moe_pairs;

/* From probabilities [count, experts]. Ties go to the lower index. */
bool lathe_moe_route(lathe_context *context, const lathe_moe_routing *routing, const float *p,
                     int64_t count, int experts, lathe_moe_pairs *pairs);

/* What the experts of a layer were given. Each list may be NULL. */
typedef struct {
    double *usage, *gate; /* [experts], added to: tokens, and their gate values */
    int64_t *best;    /* [tokens], set: the expert of the highest gate that computed it, or -1 */
    double *products; /* one number, added to: the multiplications done */
} lathe_moe_tally;

typedef struct {
    lathe_tensor *router;         /* [all experts, dim] */
    const lathe_moe_mlp *experts; /* [all experts] */
    int first, count;             /* the group that is routed within */
    const bool *kept;             /* [all experts]; NULL keeps all */
    bool drop; /* a removed expert leaves the router; otherwise it is chosen, and gives 0 */
    lathe_moe_routing routing;
    lathe_rng *noise; /* in training; else NULL */
    lathe_moe_tally tally;
} lathe_moe_mixture;

/* The sum of p expert(x) over the chosen pairs, for x [tokens, dim]. In training under token
 * choice it adds the two balancing losses to `*balance`. */
lathe_tensor *lathe_moe_mix(lathe_context *context, const lathe_moe_mixture *mixture,
                            lathe_tensor *x, lathe_tensor **balance);

#endif
