/* MetaFormer's own weights: after some blocks of a ViT, Masked Sample Attention (msa) and
 * Patch-grained Task Attention (gather, a pool of task vectors, and fuse). */
#ifndef LATHE_METAFORMER_ADAPTER_H
#define LATHE_METAFORMER_ADAPTER_H

#include "nn/vit.h"

typedef struct {
    lathe_affine q, k, v, o;
} lathe_metaformer_maps;

typedef struct {
    int64_t block;               /* which it follows */
    lathe_tensor *label, *probe; /* [rows, d] and [1, d] */
    lathe_affine msa_norm, pta_norm;
    lathe_metaformer_maps msa, gather, fuse;
    lathe_tensor *pool, *entries; /* [room, d], and I64 [1]: how many rows are in use */
} lathe_metaformer_layer;

/* {0} has no layers, and changes nothing. */
typedef struct {
    lathe_metaformer_layer *layers; /* in the order of their blocks */
    size_t count;
    int64_t label_rows; /* the most classes that it can take */
    lathe_parameters parameters, pools;
    bool *tuned; /* for each of the backbone's parameters, whether the file holds it; or NULL */
} lathe_metaformer_adapter;

/* The o maps start at zero. `blocks` must rise. */
bool lathe_metaformer_adapter_new(lathe_context *context, lathe_metaformer_adapter *adapter,
                                  const lathe_vit *vit, const int64_t *blocks, size_t count,
                                  int64_t label_rows, int64_t pool, lathe_rng *rng);
/* Also puts the file's backbone tensors into `vit`. Pools get room for at least `pool` entries. */
bool lathe_metaformer_adapter_load(lathe_context *context, lathe_metaformer_adapter *adapter,
                                   lathe_vit *vit, const char *path, int64_t pool);
/* With the backbone's tensors that were loaded or are tracked. `settings` is an object of text. */
bool lathe_metaformer_adapter_save(const lathe_metaformer_adapter *adapter, const lathe_vit *vit,
                                   const lathe_json *settings, const char *path,
                                   lathe_error *error);
/* A number among those settings, or NaN. */
double lathe_metaformer_adapter_setting(const char *path, const char *key);
void lathe_metaformer_adapter_free(lathe_metaformer_adapter *adapter);

/* Whether the embeddings and the blocks below `stop` are still the checkpoint's. */
bool lathe_metaformer_untouched_below(const lathe_metaformer_adapter *adapter, const lathe_vit *vit,
                                      int64_t stop);
/* Merges a task vector into the nearest entry, or appends it while there are under `most`. */
void lathe_metaformer_pool_add(lathe_metaformer_layer *layer, const float *task, int64_t most);
int64_t lathe_metaformer_pool_entries(const lathe_metaformer_layer *layer);
int64_t lathe_metaformer_largest_pool(const lathe_metaformer_adapter *adapter);

#endif
