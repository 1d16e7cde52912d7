/* Inside nn/: what the files of the network loader share. */
#ifndef LATHE_NN_NETWORK_PARTS_H
#define LATHE_NN_NETWORK_PARTS_H

#include "nn/network_data.h"

/* network.c */

/* Copies all but x_scale, in place of the network's own. */
void lathe_network_set_statistics(lathe_network *network, const lathe_scaling *from);

/* network_arch.c */

/* Fills `modules`, `count` and `arch`. */
bool lathe_arch_parse(lathe_network *network, const char *text, lathe_error *error);
bool lathe_extent_parse(lathe_extent *extent, const char *text, lathe_error *error);
lathe_shape_text lathe_extent_text(lathe_extent extent); /* "1x8x8" */
/* Fills every module's extents, and the network's, for rows of this shape. */
bool lathe_arch_fit(lathe_network *network, lathe_extent row, lathe_error *error);

/* network_file.c */

/* The tensor `INDEX.name` of the open weights, in the network's dtype, if it has this shape. With
 * `optional`, NULL if it is absent. */
lathe_tensor *lathe_stored_tensor(lathe_context *context, const lathe_network *network, int index,
                                  const char *name, int rank, const int64_t *shape, bool optional);
/* After the tensors are made: refuses those that are left over, and takes the statistics. */
bool lathe_stored_finish(lathe_network *network, lathe_error *error);

/* network_columns.c */

/* One file, and the parts that its columns play. End with lathe_network_source_free. */
typedef struct {
    const char *key;
    lathe_dataset data;
    const lathe_column **targets;
    size_t target_count;
} lathe_network_source;

typedef enum {
    LATHE_TARGETS_IGNORED,
    LATHE_TARGETS_OPTIONAL,
    LATHE_TARGETS_NEEDED
} lathe_targets_need;

/* Reads a file. The first one decides the network's columns, unless its weights have. */
bool lathe_network_source_read(lathe_context *context, lathe_network_source *source,
                               const lathe_network *network, lathe_network_data *data,
                               const lathe_json *keys, const char *path, lathe_targets_need need);
void lathe_network_source_free(lathe_network_source *source);
/* Inputs as doubles in the network's order, unscaled, with NaN for gaps. */
bool lathe_network_source_inputs(lathe_examples *examples, const lathe_network_source *source,
                                 const lathe_network *network, lathe_network_data *data,
                                 lathe_rows rows, lathe_error *error);

/* network_scaling.c */

/* Measures `rows` as the key `standardize` asks, unless the weights bring their own statistics. */
bool lathe_network_standardise(lathe_network *network, const lathe_network_source *source,
                               lathe_network_data *data, const char *given, lathe_rows rows,
                               lathe_error *error);
/* In place. A gap becomes the mean, or is refused if there is none. */
bool lathe_network_scale_inputs(lathe_examples *raw, const lathe_network_source *source,
                                const lathe_scaling *s, lathe_network_data *data,
                                lathe_error *error);

#endif
