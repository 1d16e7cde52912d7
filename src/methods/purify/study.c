#include "methods/purify/study.h"

#include "methods/purify/tasks.h"
#include "run/download.h"
#include "tensor/ops.h"

#include <inttypes.h>
#include <math.h>

static bool load_models(lathe_purify_study *study) {
    lathe_context *context = study->context;
    if (study->needs.classifier && !study->trains_classifier) {
        char *folder = lathe_model_folder(study->run, "model", LATHE_HUB_MODEL);
        bool ok = folder && (lathe_purify_classifier_load(context, &study->classifier, folder) ||
                             lathe_error_at(&context->error, "model"));
        free(folder);
        if (!ok)
            return false;
        if (study->classifier.raw_pixels)
            lathe_warn(study->run, "model: it has no " LATHE_PREPROCESSOR_FILE
                                   ", so it gets pixels from 0 to 1 as they are");
    }
    if (!study->needs.denoiser || study->trains_denoiser)
        return true;
    if (!lathe_purify_denoiser_load(context, &study->denoiser,
                                    lathe_config_text(study->config, "diffusion")))
        return lathe_error_at(&context->error, "diffusion");
    return lathe_purify_check_times(study->config, study->denoiser.design.t_max, &context->error);
}

static bool check_channels(const lathe_purify_study *study, const lathe_image_set *set,
                           const char *key, const char *other, int64_t channels) {
    return !set->count || set->channels == channels ||
           lathe_refuse(&study->context->error, "%s: its images have %d channel%s, but %s %" PRId64,
                        key, set->channels, set->channels == 1 ? "" : "s", other, channels);
}

static bool check_shapes(const lathe_purify_study *study) {
    const lathe_image_set *set = study->test.set;
    const char *key = set == &study->own ? study->needs.key : "data";
    if (study->classifier.folder && !check_channels(study, set, key, "the model takes",
                                                    study->classifier.preprocess.fit.channels))
        return false;
    if (study->data.count && study->data.channels != set->channels &&
        !lathe_json_get(study->config->given, "data"))
        return lathe_refuse(&study->context->error,
                            "data: is needed (training images like those of %s, which have %d "
                            "channels), or else a model and a diffusion from purify.train",
                            key, set->channels);
    if (!check_channels(study, &study->data, "data", "those to work on have", set->channels))
        return false;
    const lathe_purify_design *design = &study->denoiser.design;
    if (!design->shape[0])
        return true;
    if (!check_channels(study, set, key, "the diffusion takes", design->shape[0]))
        return false;
    if (set->height == design->shape[1] && set->width == design->shape[2])
        return true;
    char *misfit = lathe_format("%s: its images are %dx%d, but the diffusion was fitted to %" PRId64
                                "x%" PRId64 "; image_size resizes them",
                                key, set->width, set->height, design->shape[2], design->shape[1]);
    if (design->gaussian)
        lathe_refuse(&study->context->error, "%s", misfit);
    else
        lathe_warn(study->run, "%s", misfit);
    free(misfit);
    return !design->gaussian;
}

/* Each channel's mean and deviation, over images that are spread through the training set. */
static lathe_preprocess measure_pixels(const lathe_purify_study *study) {
    enum { SAMPLE = 512 };
    lathe_context *context = study->context;
    const lathe_image_set *set = study->train.set;
    lathe_preprocess steps = {
        .fit = {.width = set->width, .height = set->height, .channels = set->channels}};
    int64_t count = study->train.count < SAMPLE ? study->train.count : SAMPLE;
    double sums[3] = {0}, squares[3] = {0};
    for (int64_t i = 0; i < count; i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *x =
            lathe_purify_images_from(context, &study->train, i * study->train.count / count, 1);
        x = lathe_op_reshape(context, x, LATHE_SHAPE(set->channels, -1));
        lathe_tensor *mean = lathe_op_mean(context, x, 1, false);
        lathe_tensor *square = lathe_op_mean(context, lathe_op_square(context, x), 1, false);
        for (int c = 0; c < set->channels; c++) {
            sums[c] += lathe_tensor_at(mean, c) / (double)count;
            squares[c] += lathe_tensor_at(square, c) / (double)count;
        }
        lathe_scope_close(context, scope);
    }
    for (int c = 0; c < 3; c++) {
        steps.mean[c] = sums[c];
        steps.deviation[c] = sqrt(fmax(squares[c] - sums[c] * sums[c], 1e-4));
    }
    return steps;
}

static bool make_models(lathe_purify_study *study) {
    const lathe_config *config = study->config;
    const lathe_image_set *data = &study->data;
    if (study->trains_classifier) {
        if (data->classes.count < 2)
            return lathe_refuse(&study->context->error,
                                "data: a classifier needs two classes or more");
        lathe_preprocess steps = measure_pixels(study);
        lathe_rng rng = lathe_random(study->run, "classifier");
        if (!lathe_purify_classifier_make(study->context, &study->classifier,
                                          lathe_config_text(config, "arch"), &data->classes, &steps,
                                          &rng))
            return false;
    }
    if (!study->trains_denoiser)
        return true;
    lathe_purify_design design = {lathe_config_is(config, "denoiser", "gaussian"),
                                  {data->channels, data->height, data->width},
                                  lathe_config_int(config, "width"),
                                  lathe_config_int(config, "depth"),
                                  lathe_config_number(config, "t_max")};
    lathe_rng rng = lathe_random(study->run, "denoiser");
    return lathe_purify_denoiser_make(study->context, &study->denoiser, design, LATHE_F32, &rng);
}

bool lathe_purify_study_open(lathe_purify_study *study, lathe_run *run, lathe_purify_needs needs) {
    const lathe_config *config = lathe_run_config(run);
    *study = (lathe_purify_study){
        run,
        lathe_run_context(run),
        config,
        needs,
        .trains_classifier = needs.classifier && !lathe_config_has(config, "model"),
        .trains_denoiser = needs.denoiser && !lathe_config_has(config, "diffusion")};
    if (!load_models(study) || !lathe_purify_read_images(study) || !check_shapes(study) ||
        !make_models(study))
        return false;
    if (study->data.count && !lathe_json_get(config->given, "data") &&
        lathe_config_has_own_input(config))
        lathe_warn(run,
                   "data was not given, so %s stands in for it; name your own images if they are "
                   "of another kind",
                   lathe_config_text(config, "data"));
    bool learns_labels = study->trains_classifier || needs.labelled_training;
    return !needs.classifier ||
           ((!learns_labels || lathe_purify_match_labels(study, &study->train, "data")) &&
            lathe_purify_match_labels(study, &study->test, study->own.count ? needs.key : "data"));
}

void lathe_purify_study_free(lathe_purify_study *study) {
    free(study->train.rows);
    free(study->train.labels);
    free(study->test.rows);
    free(study->test.labels);
    lathe_image_set_free(&study->data);
    lathe_image_set_free(&study->own);
    lathe_purify_classifier_free(&study->classifier);
    lathe_purify_denoiser_free(&study->denoiser);
}

lathe_purifier lathe_purify_purifier(const lathe_purify_study *study) {
    const lathe_config *config = study->config;
    return (lathe_purifier){
        .denoiser = &study->denoiser,
        .classifier = &study->classifier,
        .t_star = lathe_config_number(config, "t_star"),
        .steps = lathe_config_int(config, "reverse_steps"),
        .guide_from = lathe_config_int(config, "guide_from"),
        .ode = lathe_config_is(config, "sampler", "ode"),
        .online_head = lathe_config_is(config, "head", "online"),
        .guidance = lathe_config_number(config, "guidance"),
        .contrast = {lathe_config_is(config, "loss_type", "hard"),
                     lathe_config_number(config, "temperature"),
                     lathe_config_number(config, "beta"), lathe_config_number(config, "tau_plus")},
    };
}

lathe_purify_ball lathe_purify_ball_of(const lathe_config *config) {
    double eps = lathe_config_number(config, "eps");
    return (lathe_purify_ball){lathe_config_is(config, "norm", "l2"), eps,
                               lathe_json_get_number(config->values, "step_size", eps / 4)};
}

bool lathe_purify_edited(const lathe_config *config, const lathe_json *seen, const char *keys) {
    LATHE_JSON_EACH (before, seen)
        if (lathe_listed(keys, before->key) &&
            !lathe_json_equal(before, lathe_json_get(config->values, before->key)))
            return true;
    return false;
}

void lathe_purify_note_keys(const lathe_config *config, lathe_json **seen) {
    lathe_json_replace(seen, lathe_json_object());
    LATHE_JSON_EACH (value, config->values)
        if (lathe_listed(LATHE_PURIFY_LIVE_KEYS, value->key))
            lathe_json_set(*seen, value->key, lathe_json_copy(value));
}
