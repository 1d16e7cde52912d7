/* purify.train: a denoiser and a classifier for the user's images, saved. */
#include "methods/purify/tasks.h"

#include "methods/purify/study.h"
#include "tensor/ops.h"

#include <math.h>

enum { BATCH = 64 };

static const lathe_param own_params[] = {
    {"what", LATHE_CHOICE, "both", "which to train", LATHE_ESSENTIAL | LATHE_FRESH,
     .choices = "both,diffusion,classifier"},
    LATHE_PURIFY_TEST_KEY,
    {"limit", LATHE_INTEGER, "2000", "the most test images to use", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e9]", .unit = "images", .smoke = "64"},
    {0},
};

static int64_t test_batches(const lathe_purify_study *study) {
    return (study->test.count - 1) / BATCH + 1;
}

static void test(lathe_purify_study *study) {
    lathe_run *run = study->run;
    lathe_context *context = study->context;
    double count = (double)study->test.count, sums[2] = {0}; /* squared error, and right answers */
    double t = fmin(0.1, study->denoiser.design.t_max);
    lathe_stage_open(run, "test");
    lathe_keep(run, "sums", lathe_vector(LATHE_F64, sums, 2));
    if (lathe_stage_enter(run))
        for (int64_t step; lathe_step(run, test_batches(study), &step);) {
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_tensor *x = lathe_purify_images_from(context, &study->test, step * BATCH, BATCH);
            lathe_rng rng = lathe_random(run, "noise");
            if (study->trains_denoiser)
                sums[0] += (double)x->shape[0] *
                           lathe_purify_denoising_error(context, &study->denoiser, x, t, &rng);
            if (study->trains_classifier)
                sums[1] += (double)lathe_purify_count_right(
                    lathe_purify_logits(context, &study->classifier, x, LATHE_PURIFY_JUDGING),
                    lathe_op_slice(context, lathe_purify_labels(context, &study->test), 0,
                                   step * BATCH, step * BATCH + x->shape[0]));
            lathe_scope_close(context, scope);
        }
    lathe_stage_close(run);
    if (lathe_stopping(run) || !lathe_ok(context))
        return;
    lathe_result(run, "n_images", count);
    if (study->trains_denoiser) {
        lathe_result(run, "denoise_mse", sums[0] / count);
        lathe_result(run, "noisy_mse", pow(lathe_purify_sigma(t), 2));
    }
    if (study->trains_classifier)
        lathe_result(run, "clean_acc", sums[1] / count);
}

static void train(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_purify_needs needs = {"test", .classifier = !lathe_config_is(config, "what", "diffusion"),
                                .denoiser = !lathe_config_is(config, "what", "classifier"),
                                .limit = lathe_config_int(config, "limit")};
    lathe_purify_study study;
    if (lathe_purify_study_open(&study, run, needs) &&
        lathe_purify_train_missing(&study, test_batches(&study)))
        test(&study);
    lathe_purify_study_free(&study);
}

static lathe_json *settings_to_evaluate(const lathe_config *config, const lathe_json *results,
                                        const lathe_json *artifacts) {
    lathe_json *settings = lathe_purify_hand_over(config, results, artifacts);
    lathe_json_set_text(settings, "test", lathe_config_text(config, "test"));
    return settings;
}

const lathe_task lathe_purify_train_task = {
    .name = "purify.train",
    .summary = "train a denoiser and a classifier, and save them",
    .params = (const lathe_param *const[]){lathe_purify_data_params, own_params,
                                           lathe_purify_denoiser_params,
                                           lathe_purify_classifier_params, NULL},
    .views = (const lathe_view_spec[]){{"strip", .title = "Purification", .overview = true},
                                       LATHE_PURIFY_TRAINING_VIEW("classifier_loss,denoiser_loss",
                                                                  .overview = true),
                                       {0}},
    .headline = "denoise_mse",
    .prepare = lathe_purify_prepare,
    .run = train,
    .handoffs = (const lathe_handoff[]){{"purify.eval", "attack them", settings_to_evaluate},
                                        {"purify.apply", "purify images", lathe_purify_hand_over},
                                        {0}},
};
