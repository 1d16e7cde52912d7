/* The mask inspector: two computed views, and the view-only keys that they read. A task lists
 * lathe_prune_inspector_params among its tables, and LATHE_PRUNE_INSPECTOR_VIEWS among its views.
 *
 * The views read the task's keys `model`, `metric`, `sparsity`, `pattern`, `group` and `against`,
 * and those of the calibration. A task that has no `metric` of its own also lists
 * lathe_prune_inspector_metric; unset, that is the result `formula`. The run's own masks are those
 * of its artefact `model`. Until there is one, or once a key differs, the views are previews. */
#ifndef LATHE_METHODS_PRUNE_INSPECTOR_H
#define LATHE_METHODS_PRUNE_INSPECTOR_H

#include "run/task.h"

extern const lathe_param lathe_prune_inspector_params[]; /* matrix, show, shade, versus */
extern const lathe_param lathe_prune_inspector_metric[];
extern const lathe_task lathe_prune_inspect_task;

lathe_view *lathe_prune_matrices_view(const lathe_inspection *request, lathe_error *error);
lathe_view *lathe_prune_mask_view(const lathe_inspection *request, lathe_error *error);

#define LATHE_PRUNE_PREVIEW_KEYS "metric,sparsity,pattern,group"

// clang-format off
#define LATHE_PRUNE_INSPECTOR_VIEWS(in_overview)                                                   \
    {"matrices", "The whole model", .overview = (in_overview),                                     \
     .compute = lathe_prune_matrices_view, .detail = "mask", .variant = "shade",                   \
     .nudge = "sparsity", .previews = LATHE_PRUNE_PREVIEW_KEYS},                                   \
    {"mask", "Mask", .compute = lathe_prune_mask_view, .variant = "show", .nudge = "sparsity",     \
     .previews = LATHE_PRUNE_PREVIEW_KEYS}
// clang-format on

#endif
