/* What the tasks show and write. */
#ifndef LATHE_METHODS_TRIPOD_VIEWS_H
#define LATHE_METHODS_TRIPOD_VIEWS_H

#include "methods/tripod/study.h"

/* z0, z1, ... */
lathe_strings lathe_tripod_latent_names(int64_t count);

/* The views `nmi`, `importance` and `activity`, as far as the scores have them. */
void lathe_tripod_show_scores(lathe_tripod_study *study, const lathe_strings *latents,
                              const lathe_tripod_scores *scores);
/* Those, `reconstructions`, and the snapshot for traversals, if the task has such views. */
void lathe_tripod_show_model(lathe_tripod_study *study, const lathe_tripod_codes *codes,
                             const lathe_tripod_scores *scores);
/* Finishes the scores, and emits them as results, views, nmi.csv and importance.csv. */
void lathe_tripod_report_scores(lathe_tripod_study *study, const lathe_tripod_sample *sample,
                                const lathe_strings *latents, lathe_tripod_scores *scores);
/* latents.csv, and the pictures of the traversals and the reconstructions. */
void lathe_tripod_report_codes(lathe_tripod_study *study, const lathe_tripod_codes *codes);
/* Warns if the model says little more than the mean image, whose PSNR is `floor`. */
void lathe_tripod_check_fit(lathe_run *run, const char *name, double psnr, double floor,
                            int64_t active);

/* Traversals are computed when someone looks, from a snapshot in the run's folder. */
void lathe_tripod_save_snapshot(lathe_tripod_study *study, const lathe_tripod_codes *codes,
                                const lathe_tripod_scores *scores);
lathe_view *lathe_tripod_traversals(const lathe_inspection *request, lathe_error *error);
lathe_view *lathe_tripod_moved(const lathe_inspection *request, lathe_error *error);
extern const lathe_view_action lathe_tripod_traversal_actions[];

/* Reads "z3:0.5,z0:-1", which may be NULL, into `values` [latents]; the others become NaN. */
bool lathe_tripod_read_edits(const char *key, const char *text, int64_t latents, double *values,
                             lathe_error *error);

/* Codes [count, latents] with those values put in. */
lathe_tensor *lathe_tripod_edit(lathe_context *context, lathe_tensor *z, const double *edits);

#define LATHE_TRIPOD_TRAVERSAL_VIEWS                                                               \
    {"traversals",                                                                                 \
     "Each active latent swept over its levels",                                                   \
     .compute = lathe_tripod_traversals,                                                           \
     .detail = "moved",                                                                            \
     .actions = lathe_tripod_traversal_actions,                                                    \
     .nudge = "image"},                                                                            \
    {                                                                                              \
        "moved", "One latent moved", .compute = lathe_tripod_moved, .nudge = "image"               \
    }

#endif
