/* The forward pass. No support image sees a query, so the support set goes through once, and leaves
 * its keys, values and prototypes; queries then follow in batches of any size.
 *
 * Tokens are [images, L, d], as they are after the model's first `cut` blocks. Under no_grad a
 * session owns what it keeps; otherwise it lives in the open scope, and can be differentiated. */
#ifndef LATHE_METAFORMER_SESSION_H
#define LATHE_METAFORMER_SESSION_H

#include "methods/metaformer/adapter.h"

typedef struct {
    const lathe_vit *vit;
    const lathe_metaformer_adapter *adapter;
    int64_t cut; /* at most the adapter's first block + 1 */
    bool msa, pta;
    double temperature;
} lathe_metaformer_model;

typedef struct {
    int64_t count, classes;
    int64_t *labels;     /* [count], each class at least once */
    int64_t *label_rows; /* [classes] in the label table; NULL means 0, 1, ... */
} lathe_metaformer_support;

/* What the views show, as means over layers and heads. It starts zeroed. */
typedef struct {
    int64_t side;      /* the support images, then the first queries as they were asked */
    double *attention; /* [side, side], over token positions too; NULL if not wanted */
    double *probe;     /* [support images, L] */
} lathe_metaformer_trace;

typedef struct {
    lathe_tensor *keys, *values; /* [L, heads, images, d / heads], or NULL */
} lathe_metaformer_memory;

typedef struct {
    lathe_metaformer_memory seen, waiting; /* the latter of the open chunk */
    lathe_tensor *task;                    /* g, [1, d]; NULL without PTA */
} lathe_metaformer_kept;

/* End with lathe_metaformer_session_close, before its scope closes. */
typedef struct {
    lathe_metaformer_model model;
    lathe_metaformer_trace *trace; /* may be NULL */
    lathe_metaformer_kept *layers;
    int64_t support, images;  /* how many have gone through */
    lathe_tensor *means;      /* [classes, patches d] of the support */
    lathe_tensor *prototypes; /* [classes patches, d], of unit length */
    lathe_tensor *sum, *mass; /* of remembered queries, by their probabilities; or NULL */
} lathe_metaformer_session;

void lathe_metaformer_session_open(lathe_context *context, lathe_metaformer_session *session,
                                   const lathe_metaformer_model *model, lathe_tensor *tokens,
                                   const lathe_metaformer_support *support,
                                   lathe_metaformer_trace *trace);
/* Log probabilities, [queries, classes]. Queries that it is told to `remember` (only under no_grad)
 * are seen by later ones, and move the prototypes, once their chunk has ended. */
lathe_tensor *lathe_metaformer_ask(lathe_context *context, lathe_metaformer_session *session,
                                   lathe_tensor *tokens, bool remember);
void lathe_metaformer_end_chunk(lathe_context *context, lathe_metaformer_session *session);
/* Back to the support set alone. */
void lathe_metaformer_forget(lathe_context *context, lathe_metaformer_session *session);
void lathe_metaformer_session_close(lathe_metaformer_session *session);

/* The baselines' classifier: log softmax of the cosine to each class's mean row, over temperature.
 * Rows may have any shape. */
lathe_tensor *lathe_metaformer_class_means(lathe_context *context, lathe_tensor *rows,
                                           const lathe_metaformer_support *support);
lathe_tensor *lathe_metaformer_nearest_mean(lathe_context *context, lathe_tensor *means,
                                            lathe_tensor *rows, double temperature);
lathe_tensor *lathe_metaformer_unit(lathe_context *context,
                                    lathe_tensor *x); /* along the last axis */

#endif
