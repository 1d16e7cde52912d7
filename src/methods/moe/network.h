/* The vision model: V-MoE in small, and E3 when it has several members. */
#ifndef LATHE_METHODS_MOE_NETWORK_H
#define LATHE_METHODS_MOE_NETWORK_H

#include "methods/moe/dispatch.h"
#include "methods/moe/rule.h"

typedef struct {
    int image_size, patch, channels, classes;
    int dim, heads, hidden, depth, moe_every, moe_last;
    lathe_moe_shape shape; /* its groups are the members */
    lathe_moe_routing routing;
} lathe_moe_design;

/* From the design's keys (tasks.h) among `values`, each within its own range. Leaves `channels` and
 * `classes` at 0. */
bool lathe_moe_design_read(lathe_moe_design *design, const lathe_json *values, lathe_error *error);

typedef struct {
    lathe_layer norm1, query, key, value, project, norm2;
    lathe_tensor *router; /* NULL in a dense block, whose one MLP is experts[0] */
    lathe_moe_mlp *experts;
} lathe_moe_block;

/* Starts as {0}. */
typedef struct {
    lathe_moe_design design;
    lathe_parameters parameters;
    lathe_layer embed, norm, head;
    lathe_tensor *positions;
    lathe_moe_block *blocks;
} lathe_moe_network;

/* The head starts at zero. Free it whatever the outcome. */
bool lathe_moe_network_make(lathe_context *context, lathe_moe_network *network,
                            const lathe_moe_design *design, lathe_rng rng);
void lathe_moe_network_free(lathe_moe_network *network);
/* Copies the values of a network of the same design; with `head` false, its classes may differ. */
void lathe_moe_network_copy(lathe_moe_network *to, const lathe_moe_network *from, bool head);
/* The block that holds the nth layer of experts. */
const lathe_moe_block *lathe_moe_network_layer(const lathe_moe_network *network, int layer);

typedef struct {
    const bool *kept; /* [layers, experts]; NULL keeps all */
    bool drop;
} lathe_moe_pruning;

typedef struct {
    lathe_moe_pruning pruning;
    lathe_rng *noise;      /* in training; else NULL */
    lathe_moe_tally tally; /* each list has a row for each layer; `best` is the first member's */
    lathe_tensor *balance; /* a result: the extra loss */
} lathe_moe_pass;

/* Logits [members * count, classes], one member after another, for images [count, 1 or the
 * design's channels, size, size] from 0 to 1. */
lathe_tensor *lathe_moe_forward(lathe_context *context, const lathe_moe_network *network,
                                lathe_tensor *images, lathe_moe_pass *pass);

/* Sets every score that needs neither data nor chance. */
void lathe_moe_network_score(const lathe_moe_network *before, const lathe_moe_network *after,
                             lathe_moe_scores *scores);
int64_t lathe_moe_removed_parameters(const lathe_moe_design *design, lathe_moe_pruning pruning);

/* Files. `about` is an object that holds the design's keys, and whatever else is to be recorded.
 * Removed experts are left out, and under `drop` so are their router rows. */
bool lathe_moe_network_save(lathe_context *context, const lathe_moe_network *network,
                            lathe_moe_pruning pruning, const lathe_json *about, const char *path);
/* Of an unpruned model. Returns its `about`, or NULL. */
lathe_json *lathe_moe_network_load(lathe_context *context, lathe_moe_network *network,
                                   const char *path);

#endif
