#ifndef LATHE_METAFORMER_VIEWS_H
#define LATHE_METAFORMER_VIEWS_H

#include "methods/metaformer/labelling.h"
#include "run/run.h"
#include "run/view_images.h"

/* An image of the set, shrunk if it is large; NULL if it can no longer be read. */
lathe_picture *lathe_metaformer_thumbnail(lathe_view *view, int row, int column,
                                          const lathe_image_set *set, int64_t image);

/* A row for each class: its support under the probe's attention, then the queries that it got. */
lathe_view *lathe_metaformer_grid(const lathe_metaformer_labelling *labelling);
/* Which image attends to which. */
lathe_view *lathe_metaformer_heatmap(const lathe_metaformer_labelling *labelling);

/* Keeps both in the run's folder under the labelling's mode, so that the view-only key `mode` can
 * choose between them at any time. */
void lathe_metaformer_store_views(lathe_run *run, const lathe_metaformer_labelling *labelling);
lathe_view *lathe_metaformer_stored_view(const lathe_inspection *request, lathe_error *error);

#endif
