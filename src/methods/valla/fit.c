/* valla.fit: a posterior for one network, saved, with its predictions and their scores. */
#include "methods/valla/posterior_file.h"
#include "methods/valla/tasks.h"
#include "run/out_folder.h"

#include <math.h>

static void report(lathe_valla_study *study, double ms_per_step) {
    lathe_run *run = study->run;
    lathe_valla_posterior_save(study->context, &study->posterior, &study->problem.model,
                               lathe_artifact(run, "posterior", "posterior.safetensors"));
    lathe_valla_scores scores = lathe_valla_report_posterior(study);
    lathe_valla_belief plain = lathe_valla_map(study->context, NULL, &study->problem);
    lathe_valla_prediction prediction;
    lathe_valla_scores map = lathe_valla_assess(study, &plain, &prediction);
    if (!lathe_ok(study->context))
        return;
    lathe_result(run, "nll_map", map.nll);
    lathe_result(run, "ms_per_step", ms_per_step);
    lathe_valla_warn_of_fit(study, scores.nll, map.nll,
                            exp(lathe_tensor_at(study->posterior.log_noise_var, 0)));
    lathe_view *view = lathe_valla_calibration_view(study);
    lathe_valla_add_calibration(view, "valla", &scores);
    lathe_valla_add_calibration(view, "map", &map);
    lathe_show(run, "calibration", view);
    lathe_valla_draw_overlays(study);
    lathe_artifact_view(run, "plot", "plot.png", "uncertainty");
}

static void fit(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "posterior.safetensors", lathe_run_error(run)))
        return;
    lathe_valla_study study = lathe_valla_study_new(run);
    double ms_per_step, seconds;
    study.draws_overlays = true;
    if (lathe_valla_study_open(&study) && lathe_valla_train(&study, &ms_per_step, &seconds))
        report(&study, ms_per_step);
    lathe_valla_study_free(&study);
}

static lathe_json *settings_to_predict(const lathe_config *config, const lathe_json *results,
                                       const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "posterior", lathe_json_get_text(artifacts, "posterior", NULL));
    lathe_json_set_text(
        settings, "weights",
        lathe_json_get_text(artifacts, "weights", lathe_config_text(config, "weights")));
    lathe_json_set_text(settings, "data", lathe_config_text(config, "test"));
    return settings;
}

static lathe_json *settings_to_compare(const lathe_config *config, const lathe_json *results,
                                       const lathe_json *artifacts) {
    (void)results;
    (void)artifacts;
    return lathe_json_copy(config->given);
}

const lathe_task lathe_valla_fit_task = {
    .name = "valla.fit",
    .summary = "fit error bars to a network, and save them",
    .params =
        (const lathe_param *const[]){lathe_valla_fitting_params, lathe_valla_common_params, NULL},
    .views = (const lathe_view_spec[]){LATHE_VALLA_UNCERTAINTY_VIEW(.overview = true,
                                                                    .nudge = "overlay"),
                                       {"calibration", .title = "Calibration"},
                                       LATHE_VALLA_TRAINING_VIEWS,
                                       {0}},
    .headline = "nll",
    .timings = "ms_per_step",
    .prepare = lathe_valla_prepare,
    .run = fit,
    .handoffs = (const lathe_handoff[]){{"valla.predict", "predict new rows", settings_to_predict},
                                        {"valla.compare", "try cheaper ways", settings_to_compare},
                                        {0}},
};
