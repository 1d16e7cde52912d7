/* tripod.train: an autoencoder for the user's images, with its codes, traversals and scores. */
#include "methods/tripod/tasks.h"
#include "methods/tripod/views.h"
#include "run/out_folder.h"

static const lathe_param params[] = {
    {"variant", LATHE_CHOICE, "tripod", "the whole method, or one of its ablations",
     LATHE_ESSENTIAL | LATHE_FRESH, .choices = LATHE_TRIPOD_VARIANTS},
    {"steps", LATHE_INTEGER, "2500", "training steps",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG | LATHE_LENGTH, .range = "[1,1e9]", .smoke = "30",
     .paper = "250000"},
    {0},
};

static const lathe_param leg_params[] = {
    {"leg_quant", LATHE_CHOICE, "auto", "quantise the latents; auto follows the variant",
     LATHE_LIVE, .choices = "auto,on,off"},
    {"leg_klm", LATHE_CHOICE, "auto", "penalise multiinformation; auto follows the variant",
     LATHE_LIVE, .choices = "auto,on,off"},
    {"leg_nhp", LATHE_CHOICE, "auto", "penalise mixed derivatives; auto follows the variant",
     LATHE_LIVE, .choices = "auto,on,off"},
    {0},
};

static const lathe_view_spec views[] = {
    LATHE_TRIPOD_TRAVERSAL_VIEWS,
    {"psnr", "Reconstruction", "psnr", "dB", .overview = true},
    {"nmi", "Which latent holds which source", .overview = true},
    {"scores", "Modularity and compactness", .series = "infom,infoc"},
    {"penalties", "Multiinformation and Hessian penalty", .series = "klm,nhp"},
    {"loss", "Loss", "loss,bce", .log_y = true},
    {"reconstructions", .title = "Images, and what their codes decode to"},
    {"activity", .title = "How much each latent varies"},
    {"importance", .title = "What each source's forest relies on"},
    {0},
};

/* A mistake in `hold` would otherwise show only when the pictures are drawn, after training. */
static bool check_hold(const lathe_config *config, const char *text, lathe_error *error) {
    double values[LATHE_TRIPOD_MOST_LATENTS];
    int64_t latents = lathe_config_int(config, "latents");
    return lathe_tripod_read_edits("hold", text, latents ? latents : LATHE_TRIPOD_MOST_LATENTS,
                                   values, error);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_tripod_prepare(config, error) &&
           check_hold(config, lathe_config_text(config, "hold"), error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    return !lathe_same(key, "hold") || check_hold(config, lathe_json_to_text(value, NULL), error);
}

static void report(lathe_tripod_study *study) {
    lathe_run *run = study->run;
    const lathe_config *config = lathe_run_config(run);
    int64_t most = lathe_config_int(config, "score_rows");
    lathe_tripod_codes codes = lathe_tripod_codes_of(study, study->images.count, true);
    lathe_tripod_penalties penalties = lathe_tripod_measure(study, &codes, most);
    double floor = lathe_tripod_mean_image_psnr(study);
    lathe_tripod_scores scores;
    lathe_tripod_sample sample = lathe_tripod_score_codes(study, &codes, most, &scores);
    if (!lathe_ok(study->context))
        return;
    lathe_result(run, "psnr", codes.psnr);
    lathe_result(run, "psnr_mean_image", floor);
    lathe_result(run, "klm", penalties.klm);
    lathe_result(run, "hessian", penalties.hessian);
    lathe_tripod_check_fit(run, lathe_config_text(config, "variant"), codes.psnr, floor,
                           scores.active_count);
    lathe_tripod_show_model(study, &codes, &scores);
    lathe_tripod_report_codes(study, &codes);
    lathe_strings latents = lathe_tripod_latent_names(sample.latents);
    lathe_tripod_report_scores(study, &sample, &latents, &scores);
    lathe_strings_free(&latents);
}

static void train(lathe_run *run) {
    lathe_tripod_study study = lathe_tripod_study_of(run);
    if (lathe_out_spares(lathe_run_config(run), "model", lathe_run_error(run)) &&
        lathe_tripod_read_data(&study) && lathe_tripod_train(&study, lathe_run_config(run)) &&
        lathe_tripod_model_save(&study.model, lathe_artifact(run, "model", "model"),
                                lathe_run_error(run)))
        report(&study);
    lathe_tripod_study_free(&study);
}

static lathe_json *to_encode(const lathe_config *config, const lathe_json *results,
                             const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "model", lathe_json_get_text(artifacts, "model", NULL));
    lathe_json_set_text(settings, "data", lathe_config_text(config, "data"));
    lathe_json_set_text(settings, "set", lathe_config_text(config, "hold"));
    return settings;
}

static lathe_json *to_ablate(const lathe_config *config, const lathe_json *results,
                             const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (value, config->given)
        if (lathe_task_param(&lathe_tripod_ablate_task, value->key, NULL) &&
            !lathe_same(value->key, "out"))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    lathe_json_set_text(settings, "variants", "all");
    return settings;
}

const lathe_task lathe_tripod_train_task = {
    .name = "tripod.train",
    .summary = "learn a few discrete latents that each track one factor of your images",
    .params =
        (const lathe_param *const[]){lathe_tripod_data_params, params, lathe_tripod_training_params,
                                     leg_params, lathe_tripod_looking_params,
                                     lathe_tripod_scoring_params, lathe_tripod_out_params, NULL},
    .views = views,
    .headline = "psnr",
    .higher_is_better = true,
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = train,
    .handoffs = (const lathe_handoff[]){{"tripod.encode", "encode or edit images", to_encode},
                                        {"tripod.ablate", "see which legs matter", to_ablate},
                                        {0}},
};
