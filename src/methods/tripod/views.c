#include "methods/tripod/views.h"

#include "run/reporting.h"
#include "run/view_images.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

enum { RECONSTRUCTIONS = 8 };

lathe_strings lathe_tripod_latent_names(int64_t count) {
    lathe_strings names = {0};
    for (int64_t j = 0; j < count; j++)
        lathe_strings_take(&names, lathe_format("z%" PRId64, j));
    return names;
}

static bool offers(const lathe_tripod_study *study, const char *view) {
    return lathe_task_view(lathe_run_config(study->run)->task, view);
}

/* With `active`, the other latents' names go in brackets and their tiles stay empty. */
static lathe_view *heatmap(const char *title, const char *label, const lathe_strings *sources,
                           const lathe_strings *latents, const double *values, const bool *active) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, title);
    lathe_view_label(view, "latent", "source");
    lathe_replace(&view->value.label, label);
    view->value.min = 0;
    for (size_t i = 0; i < sources->count; i++)
        lathe_strings_add(&view->rows, sources->items[i]);
    for (size_t j = 0; j < latents->count; j++)
        lathe_strings_take(&view->columns,
                           lathe_format(!active || active[j] ? "%s" : "(%s)", latents->items[j]));
    double *grid = lathe_view_grid(view);
    for (size_t i = 0; i < sources->count * latents->count; i++)
        if (!active || active[i % latents->count])
            grid[i] = values[i];
    return view;
}

void lathe_tripod_show_scores(lathe_tripod_study *study, const lathe_strings *latents,
                              const lathe_tripod_scores *scores) {
    const lathe_strings *sources = &study->sources.names;
    if (scores->nmi && offers(study, "nmi")) {
        lathe_view *view = heatmap("Which latent holds which source", "NMI", sources, latents,
                                   scores->nmi, scores->active);
        lathe_replace(&view->caption, "One bright tile in each row and column is ideal. Latents "
                                      "in brackets are inactive.");
        lathe_show(study->run, "nmi", view);
    }
    if (scores->importance && offers(study, "importance"))
        lathe_show(study->run, "importance",
                   heatmap("What each source's forest relies on", "importance", sources, latents,
                           scores->importance, NULL));
    if (!offers(study, "activity"))
        return;
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "How much each latent varies");
    lathe_view_label(view, NULL, "interquartile range");
    for (size_t j = 0; j < latents->count; j++)
        lathe_view_add_bar(view, latents->items[j], scores->range[j],
                           scores->active[j] ? NULL : "inactive");
    lathe_show(study->run, "activity", view);
}

lathe_tensor *lathe_tripod_edit(lathe_context *context, lathe_tensor *z, const double *edits) {
    lathe_tensor *edited = lathe_tensor_empty(context, z->dtype, z->rank, z->shape);
    for (int64_t i = 0; i < edited->count; i++) {
        double edit = edits[i % z->shape[1]];
        lathe_tensor_set(edited, i, isnan(edit) ? lathe_tensor_at(z, i) : edit);
    }
    return edited;
}

static void show_reconstructions(lathe_tripod_study *study, const lathe_tripod_codes *codes) {
    lathe_context *context = study->context;
    const lathe_image_set *set = &study->images;
    lathe_rows rows = lathe_tripod_some_rows(context, codes->rows.count, RECONSTRUCTIONS);
    lathe_tensor *z = lathe_tripod_take_rows(context, codes->z, rows), *shown[3] = {0};
    for (int64_t i = 0; i < rows.count; i++)
        rows.items[i] = codes->rows.items[rows.items[i]];
    shown[0] = lathe_image_set_batch(context, set, rows.items, 0, rows.count);
    shown[1] = lathe_tripod_draw(context, &study->model, z);
    if (study->edits)
        shown[2] =
            lathe_tripod_draw(context, &study->model, lathe_tripod_edit(context, z, study->edits));
    if (!lathe_ok(context))
        return;
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, "Images, and what their codes decode to");
    view->rows = lathe_split(shown[2] ? "image,decoded,edited" : "image,decoded", ',');
    for (int i = 0; i < rows.count; i++) {
        lathe_strings_take(&view->columns, lathe_image_set_name(set, rows.items[i]));
        for (int k = 0; k < 3 && shown[k]; k++)
            lathe_view_add_planes(view, k, i,
                                  (float *)shown[k]->data + i * (shown[k]->count / rows.count),
                                  set->channels, set->height, set->width, 0, 1);
    }
    lathe_show(study->run, "reconstructions", view);
}

void lathe_tripod_show_model(lathe_tripod_study *study, const lathe_tripod_codes *codes,
                             const lathe_tripod_scores *scores) {
    if (!lathe_ok(study->context))
        return;
    lathe_strings latents = lathe_tripod_latent_names(study->model.design.latents);
    lathe_tripod_show_scores(study, &latents, scores);
    lathe_strings_free(&latents);
    if (offers(study, "reconstructions"))
        show_reconstructions(study, codes);
    if (offers(study, "traversals"))
        lathe_tripod_save_snapshot(study, codes, scores);
}

static void write_matrix(lathe_tripod_study *study, const char *name, const lathe_strings *latents,
                         const double *values) {
    const lathe_strings *sources = &study->sources.names;
    lathe_csv csv;
    if (!lathe_report_open(study->run, &csv, name, NULL))
        return;
    lathe_csv_text(&csv, "source");
    for (size_t j = 0; j < latents->count; j++)
        lathe_csv_text(&csv, latents->items[j]);
    lathe_csv_end_row(&csv);
    for (size_t i = 0; i < sources->count; i++) {
        lathe_csv_text(&csv, sources->items[i]);
        for (size_t j = 0; j < latents->count; j++)
            lathe_csv_number(&csv, values[i * latents->count + j]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(study->run, &csv);
}

void lathe_tripod_report_scores(lathe_tripod_study *study, const lathe_tripod_sample *sample,
                                const lathe_strings *latents, lathe_tripod_scores *scores) {
    lathe_run *run = study->run;
    lathe_rng rng = lathe_random(run, "forests");
    lathe_result(run, "n_latents", (double)sample->latents);
    lathe_result(run, "n_active", (double)scores->active_count);
    lathe_result(run, "seed", (double)lathe_config_int(lathe_run_config(run), "seed"));
    if (!sample->sources || !lathe_tripod_score_infoe(study->context, sample, scores) ||
        !lathe_tripod_score_dci(study->context, sample, &rng, scores))
        return;
    lathe_result(run, "infom", scores->infom);
    lathe_result(run, "infoc", scores->infoc);
    lathe_result(run, "infoe", scores->infoe);
    lathe_result(run, "dci_d", scores->dci_d);
    lathe_result(run, "dci_c", scores->dci_c);
    lathe_result(run, "dci_i", scores->dci_i);
    lathe_tripod_show_scores(study, latents, scores);
    write_matrix(study, "nmi", latents, scores->nmi);
    write_matrix(study, "importance", latents, scores->importance);
}

void lathe_tripod_report_codes(lathe_tripod_study *study, const lathe_tripod_codes *codes) {
    const lathe_strings *files = &study->images.names;
    lathe_csv csv;
    if (!lathe_report_open(study->run, &csv, "latents", NULL))
        return;
    int64_t n = study->model.design.latents;
    lathe_strings latents = lathe_tripod_latent_names(n);
    for (int64_t i = -1; i < codes->rows.count; i++) {
        if (files->count)
            lathe_csv_text(&csv, i < 0 ? "file" : files->items[i]);
        for (int64_t j = 0; j < n; j++)
            if (i < 0)
                lathe_csv_text(&csv, latents.items[j]);
            else /* to the digits that a float has */
                lathe_csv_number(&csv, round(lathe_tensor_at(codes->z, i * n + j) * 1e7) / 1e7);
        lathe_csv_end_row(&csv);
    }
    lathe_strings_free(&latents);
    lathe_report_close(study->run, &csv);
    lathe_artifact_view(study->run, "traversals", "traversals.png", "traversals");
    lathe_artifact_view(study->run, "reconstructions", "reconstructions.png", "reconstructions");
}

void lathe_tripod_check_fit(lathe_run *run, const char *name, double psnr, double floor,
                            int64_t active) {
    if (!active || psnr < floor + 3)
        lathe_warn(run,
                   "%s: PSNR is %.1f dB with %" PRId64 " active latents, and the mean image has "
                   "%.1f; train longer, or lower lambda_klm and lambda_nhp",
                   name, psnr, active, floor);
}
