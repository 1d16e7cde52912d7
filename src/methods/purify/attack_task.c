/* purify.attack: PGD on a classifier with no defence. */
#include "methods/purify/tasks.h"

#include "methods/purify/output.h"
#include "methods/purify/views.h"

#include <math.h>

static const lathe_param own_params[] = {
    LATHE_PURIFY_MODEL_KEY,
    LATHE_PURIFY_TEST_KEY,
    {"limit", LATHE_INTEGER, "512", "the most test images to use",
     LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG, .range = "[1,1e9]", .unit = "images",
     .smoke = "12"},
    {"attack_steps", LATHE_INTEGER, "20", "PGD steps", LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e5]", .smoke = "3"},
    LATHE_PURIFY_BATCH_KEY,
    {0},
};

static void show(const lathe_purify_trials *trials, bool strip) {
    lathe_show(trials->study->run, "attack", lathe_purify_attack_view(trials));
    if (strip)
        lathe_purify_show_worst(trials);
}

static void report(const lathe_purify_trials *trials) {
    lathe_run *run = trials->study->run;
    const lathe_purify_trial *attacked = &trials->items[0], *clean = &trials->items[1];
    double count = (double)trials->labels->count;
    lathe_result(run, "n_images", count);
    if (!isnan(lathe_purify_accuracy_of(trials, clean).value)) {
        lathe_result(run, "clean_acc", clean->tally.right / count);
        lathe_result(run, "clean_loss", clean->tally.loss / count);
    }
    if (isnan(lathe_purify_accuracy_of(trials, attacked).value))
        return;
    lathe_result(run, "robust_acc", attacked->tally.right / count);
    lathe_result(run, "max_perturbation",
                 lathe_purify_farthest(lathe_purify_ball_of(trials->study->config), trials->clean,
                                       attacked->images));
    lathe_purify_save_arrays(trials->study->context, attacked->images, trials->labels,
                             lathe_artifact(run, "adversarial", "adversarial.npz"));
}

static void attack(lathe_run *run) {
    lathe_purify_needs needs = {"test", .classifier = true,
                                .limit = lathe_config_int(lathe_run_config(run), "limit")};
    lathe_purify_study study;
    lathe_purify_trials trials = {0};
    if (lathe_purify_study_open(&study, run, needs)) {
        lathe_purify_trials_start(&trials, &study);
        lathe_purify_trials_add(&trials, LATHE_PURIFY_NONE, LATHE_PURIFY_CLEAN, NAN);
        if (lathe_purify_train_missing(&study, lathe_purify_steps_left(&trials))) {
            lathe_purify_trials_run(&trials, show);
            if (lathe_ok(study.context))
                report(&trials);
        }
    }
    lathe_purify_trials_free(&trials);
    lathe_purify_study_free(&study);
}

static lathe_json *settings_to_purify(const lathe_config *config, const lathe_json *results,
                                      const lathe_json *artifacts) {
    lathe_json *settings = lathe_purify_hand_over(config, results, artifacts);
    lathe_json_set_text(settings, "input", lathe_json_get_text(artifacts, "adversarial", NULL));
    return settings;
}

const lathe_task lathe_purify_attack_task = {
    .name = "purify.attack",
    .summary = "attack a classifier, and save the images",
    .params = (const lathe_param *const[]){own_params, lathe_purify_attack_params,
                                           lathe_purify_data_params, lathe_purify_classifier_params,
                                           NULL},
    .views =
        (const lathe_view_spec[]){{"strip", .title = "Images", .overview = true},
                                  {"attack", .title = "Attack", .overview = true},
                                  LATHE_PURIFY_PROGRESS_VIEW,
                                  LATHE_PURIFY_TRAINING_VIEW("classifier_loss", .overview = false),
                                  {0}},
    .headline = "robust_acc",
    .higher_is_better = true,
    .prepare = lathe_purify_prepare,
    .allow_edit = lathe_purify_allow_edit,
    .run = attack,
    .handoffs =
        (const lathe_handoff[]){{"purify.apply", "purify these images", settings_to_purify}, {0}},
};
