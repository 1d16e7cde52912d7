/* Calibration, and what is shown while VaLLA trains. */
#include "methods/valla/study.h"

#include "base/clock.h"

#include <math.h>

enum { MOST_WATCHED_ROWS = 300, SMALL_PROBLEM = 1000 };

lathe_view *lathe_valla_calibration_view(const lathe_valla_study *study) {
    bool classes = study->data.classifies;
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, classes ? "Reliability" : "Coverage");
    lathe_view_label(view, classes ? "confidence" : "central interval",
                     classes ? "share right" : "share inside");
    lathe_replace(&view->caption, study->scored->y
                                      ? "Below the diagonal is too sure; above it, too cautious."
                                      : "These rows have no targets to check against.");
    view->x.min = view->y.min = 0;
    view->x.max = view->y.max = 1;
    return view;
}

void lathe_valla_add_calibration(lathe_view *view, const char *method,
                                 const lathe_valla_scores *scores) {
    if (!view->series_count) {
        lathe_series *diagonal = lathe_view_add_series(view, "ideal", LATHE_STYLE_DASHED);
        diagonal->colour = LATHE_GREY;
        lathe_series_extend(diagonal, (double[]){0, 1}, (double[]){0, 1}, 2);
    }
    if (isnan(scores->nll))
        return;
    lathe_series *series = lathe_view_add_series(view, method, LATHE_STYLE_LINE);
    series->colour = (int)view->series_count - 1;
    for (int bin = 0; bin < LATHE_VALLA_BINS; bin++)
        if (!isnan(scores->promised[bin]))
            lathe_series_add(series, scores->promised[bin], scores->observed[bin]);
}

void lathe_valla_draw_overlays(lathe_valla_study *study) {
    lathe_valla_problem problem = study->problem;
    if (!study->draws_overlays || study->network.inputs > 2 ||
        problem.train.x->shape[0] > SMALL_PROBLEM)
        return;
    problem.tune = false;
    problem.prior_std = exp(lathe_tensor_at(study->posterior.log_prior_std, 0));
    problem.noise_var = exp(lathe_tensor_at(study->posterior.log_noise_var, 0));
    problem.z = lathe_tensor_detach(study->context, study->posterior.z);
    lathe_strings list = lathe_split(LATHE_VALLA_BASELINES, ',');
    for (size_t i = 0; i < list.count && lathe_ok(study->context); i++) {
        const char *name = list.items[i];
        lathe_valla_baseline *baseline = lathe_valla_baseline_named(name);
        if (lathe_same(name, "sampled") || !lathe_valla_baseline_suits(name, &problem, NULL))
            continue;
        lathe_arena_mark scope = lathe_scope_open(study->context);
        lathe_plain_loop plain = {0};
        lathe_loop loop = lathe_loop_plain(&plain);
        lathe_valla_belief belief = baseline(study->context, &loop, &problem);
        lathe_valla_draw(study, name, lathe_valla_probe(study, &belief), false, NULL);
        lathe_scope_close(study->context, scope);
        /* A picture that cannot be had is no reason to lose the run. */
        if (study->context->error.code != LATHE_CANCELLED)
            study->context->error = (lathe_error){0};
    }
    lathe_strings_free(&list);
}

static void show_calibration(lathe_valla_study *study, const lathe_valla_belief *belief) {
    lathe_rng rng = lathe_rng_seeded(0, "watched");
    lathe_valla_rows rows =
        lathe_valla_batch(study->context, (lathe_valla_rows){study->scored->x, study->scored->y},
                          MOST_WATCHED_ROWS, &rng);
    lathe_valla_prediction prediction;
    if (!lathe_valla_predict(study->context, belief, rows.x, NULL, &prediction))
        return;
    lathe_valla_scores scores = lathe_valla_score(&prediction, rows.y, NULL);
    lathe_view *view = lathe_valla_calibration_view(study);
    lathe_valla_add_calibration(view, "valla", &scores);
    lathe_show(study->run, "calibration", view);
}

void lathe_valla_show_frame(lathe_valla_study *study) {
    study->frames.began = lathe_clock();
    if (!lathe_ok(study->context))
        return;
    lathe_arena_mark scope = lathe_scope_open(study->context);
    lathe_valla_belief belief =
        lathe_valla_believe(study->context, &study->problem.model, &study->posterior, NULL);
    lathe_valla_draw(study, "valla", lathe_valla_probe(study, &belief), true, study->posterior.z);
    show_calibration(study, &belief);
    lathe_scope_close(study->context, scope);
    if (study->context->error.code != LATHE_CANCELLED)
        study->context->error = (lathe_error){0}; /* the next step meets the same trouble */
    lathe_throttle_wait(&study->frames, 0.1, INFINITY);
    study->overlays.began = lathe_clock();
    if (study->overlays.began < study->overlays.due)
        return;
    lathe_valla_draw_overlays(study);
    lathe_throttle_wait(&study->overlays, 0.05, INFINITY);
}
