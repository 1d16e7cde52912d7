/* Labels an episode's queries a batch at a time, inductively or in chunks that see the earlier
 * ones. Use it under no_grad. */
#ifndef LATHE_METAFORMER_LABELLING_H
#define LATHE_METAFORMER_LABELLING_H

#include "methods/metaformer/episode.h"

typedef struct {
    bool transductive;
    int64_t chunk, shuffles;
    lathe_rng rng; /* for the orders */
} lathe_metaformer_mode;

/* It must stay put. End with lathe_metaformer_labelling_free. */
typedef struct {
    lathe_metaformer_model model;
    const lathe_metaformer_episode *episode;
    lathe_metaformer_tokens *support, *query;
    lathe_metaformer_mode mode;
    bool traced; /* fill `trace` in the first pass */

    /* From lathe_metaformer_labelling_plan: */
    int64_t steps, steps_a_pass, batch;
    float *answers; /* [queries, classes] log probabilities, the most confident so far; or NaN */
    lathe_metaformer_trace trace;
    int64_t *first_order; /* of the queries, as the trace has them */

    lathe_metaformer_session session;
    int64_t *order, next;
} lathe_metaformer_labelling;

bool lathe_metaformer_labelling_plan(lathe_context *context, lathe_metaformer_labelling *labelling);
/* Steps must rise. One that does not follow the last, as on resuming, first repeats what it needs.
 */
void lathe_metaformer_label(lathe_context *context, lathe_metaformer_labelling *labelling,
                            int64_t step);
/* Plans, and takes every step. */
bool lathe_metaformer_label_all(lathe_context *context, lathe_metaformer_labelling *labelling);
void lathe_metaformer_labelling_free(lathe_metaformer_labelling *labelling);

#endif
