/* purify.eval: clean and attacked accuracy of each defence. */
#include "methods/purify/tasks.h"

#include "base/number.h"
#include "methods/purify/views.h"
#include "run/name_list.h"
#include "run/reporting.h"

#include <math.h>

#define ATTACKS "transfer,bpda,full"
#define DEFENCES "none,unguided,guided,advtrain"

static const lathe_param own_params[] = {
    LATHE_PURIFY_MODEL_KEY,
    LATHE_PURIFY_TEST_KEY,
    {"limit", LATHE_INTEGER, "64", "how many test images to use",
     LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG, .range = "[1,1e9]", .unit = "images", .smoke = "12",
     .paper = "512"},
    {"defences", LATHE_TEXT, "none,unguided,guided",
     "any of none, unguided and guided (purifiers), and advtrain (training on attacks)",
     LATHE_ESSENTIAL | LATHE_FRESH, .paper = DEFENCES},
    {"attacks", LATHE_TEXT, ATTACKS,
     "any of transfer, bpda and full; without full the figures are optimistic",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {"attack_steps", LATHE_INTEGER, "10", "PGD steps of each attack", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e5]", .smoke = "2"},
    {"eot", LATHE_INTEGER, "2", "noise draws that each step's gradient averages",
     LATHE_FRESH | LATHE_LOG, .range = "[1,1e4]", .paper = "20"},
    {"bpda_steps", LATHE_INTEGER, NULL, "PGD steps of bpda alone", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e5]", .automatic = "attack_steps", .yields_to = "attack_steps", .paper = "50"},
    {"bpda_eot", LATHE_INTEGER, NULL, "noise draws of bpda alone", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e4]", .automatic = "eot", .yields_to = "eot", .paper = "15"},
    {"repeats", LATHE_INTEGER, "3", "scorings on fresh noise that an accuracy averages",
     LATHE_FRESH, .range = "[1,1e4]", .smoke = "1"},
    {"t_sweep", LATHE_NUMBERS, NULL, "values of t_star to compare, under the transfer attack",
     LATHE_FRESH, .range = "[0,inf)", .smoke = "0.05,0.2", .demo = "0,0.025,0.05,0.1,0.15,0.2,0.3"},
    {"advtrain_steps", LATHE_INTEGER, "700", "advtrain: its fine-tuning steps, of 64 images",
     LATHE_FRESH | LATHE_LOG, .range = "[1,1e9]", .smoke = "2", .paper = "20000"},
    {"advtrain_lr", LATHE_NUMBER, "0.003", "advtrain: its peak step size; large models want less",
     LATHE_FRESH | LATHE_LOG, .range = "(0,1]", .paper = "0.0003"},
    LATHE_PURIFY_BATCH_KEY,
    {0},
};

/* Checks a list of names, and stores it without spaces. */
static bool settle_list(lathe_config *config, const char *key, const char *what,
                        const char *choices, lathe_error *error) {
    return lathe_name_list_tidy(config, key)
               ? lathe_name_list_check(config, key, what, choices, error)
               : lathe_refuse(error, "%s: needs some of %s", key, choices);
}

/* The last defence listed that purifies, or else `none`. */
static lathe_purify_defence last_purifying(const lathe_config *config) {
    lathe_strings names = lathe_split(lathe_config_text(config, "defences"), ',');
    lathe_purify_defence last = LATHE_PURIFY_NONE;
    for (size_t i = 0; i < names.count; i++)
        if (lathe_listed("unguided,guided", names.items[i]))
            last =
                lathe_same(names.items[i], "guided") ? LATHE_PURIFY_GUIDED : LATHE_PURIFY_UNGUIDED;
    lathe_strings_free(&names);
    return last;
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (!settle_list(config, "defences", "defence", DEFENCES, error) ||
        !settle_list(config, "attacks", "attack", ATTACKS, error))
        return false;
    if (last_purifying(config) == LATHE_PURIFY_NONE &&
        lathe_json_count(lathe_json_get(config->given, "t_sweep")))
        return lathe_refuse(error, "t_sweep: needs unguided or guided among the defences");
    return lathe_purify_prepare(config, error);
}

/* Each time once, in rising order. A preset's own times may lie beyond the U-Net's. */
static void plan_sweep(lathe_purify_trials *trials) {
    for (double last = -1; lathe_purify_purifies(trials->shown);) {
        double next = INFINITY;
        LATHE_JSON_EACH (t, lathe_config_list(trials->study->config, "t_sweep"))
            next = t->number > last ? fmin(next, t->number) : next;
        if (next > trials->study->denoiser.design.t_max)
            return;
        lathe_purify_trials_add(trials, trials->shown, LATHE_PURIFY_CLEAN, next);
        lathe_purify_trials_add(trials, trials->shown, LATHE_PURIFY_TRANSFER, next);
        last = next;
    }
}

/* The cheap trials come first. advtrain always meets both attacks that apply to it. */
static void plan(lathe_purify_trials *trials) {
    const lathe_config *config = trials->study->config;
    trials->shown = last_purifying(config);
    for (lathe_purify_attack attack = 0; attack < LATHE_PURIFY_ATTACKS; attack++) {
        bool asked =
            attack == LATHE_PURIFY_CLEAN ||
            lathe_listed(lathe_config_text(config, "attacks"), lathe_purify_attack_names[attack]);
        if (attack == LATHE_PURIFY_BPDA)
            plan_sweep(trials);
        for (lathe_purify_defence defence = 0; defence < LATHE_PURIFY_DEFENCES; defence++) {
            bool applies = lathe_purify_purifies(defence) ? asked
                           : defence == LATHE_PURIFY_NONE ? attack == LATHE_PURIFY_CLEAN
                                                          : attack != LATHE_PURIFY_BPDA;
            if (applies && lathe_purify_is_reported(config, defence))
                lathe_purify_trials_add(trials, defence, attack, NAN);
        }
    }
}

static void show(const lathe_purify_trials *trials, bool strip) {
    lathe_run *run = trials->study->run;
    lathe_view *sweep = lathe_purify_sweep_view(trials);
    if (sweep)
        lathe_show(run, "sweep", sweep);
    lathe_show(run, "accuracy", lathe_purify_accuracy_view(trials));
    lathe_show(run, "attack", lathe_purify_attack_view(trials));
    if (strip)
        lathe_purify_show_worst(trials);
}

static void add_interval(lathe_csv *csv, lathe_purify_accuracy accuracy) {
    lathe_csv_number(csv, accuracy.value);
    lathe_csv_number(csv, accuracy.low);
    lathe_csv_number(csv, accuracy.high);
}

/* A row of report.csv, and unless `result` is NULL the result RESULT_DEFENCE. */
static void report_trial(const lathe_purify_trials *trials, lathe_csv *csv,
                         const lathe_purify_trial *trial, const char *attack, const char *result) {
    lathe_purify_accuracy accuracy = lathe_purify_accuracy_of(trials, trial);
    if (isnan(accuracy.value))
        return;
    const char *defence = lathe_purify_defence_names[trial->defence];
    lathe_csv_text(csv, defence);
    lathe_csv_text(csv, attack);
    add_interval(csv, accuracy);
    lathe_csv_number(csv, (double)trials->labels->count);
    lathe_csv_number(csv, (double)trials->batch);
    lathe_csv_end_row(csv);
    if (!result)
        return;
    char *name = lathe_format("%s_%s", result, defence);
    lathe_result(trials->study->run, name, accuracy.value);
    free(name);
}

static void report_defences(const lathe_purify_trials *trials) {
    lathe_run *run = trials->study->run;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "report", "defence,attack,accuracy,low,high,n_images,batch"))
        return;
    for (lathe_purify_defence defence = 0; defence < LATHE_PURIFY_DEFENCES; defence++) {
        if (!lathe_purify_is_reported(trials->study->config, defence))
            continue;
        for (lathe_purify_attack attack = 0; attack < LATHE_PURIFY_ATTACKS; attack++) {
            const char *name = lathe_purify_attack_names[attack];
            report_trial(trials, &csv, lathe_purify_trial_of(trials, defence, attack), name,
                         attack == LATHE_PURIFY_CLEAN || lathe_purify_purifies(defence) ? name
                                                                                        : NULL);
        }
        bool all;
        const lathe_purify_trial *worst = lathe_purify_worst(trials, defence, &all);
        report_trial(trials, &csv, all ? worst : NULL, "worst", "robust");
    }
    lathe_report_close(run, &csv);
}

/* One figure that every study has: that of the defence which is nearest to the paper's. */
static void report_headline(const lathe_purify_trials *trials) {
    static const lathe_purify_defence order[] = {LATHE_PURIFY_GUIDED, LATHE_PURIFY_UNGUIDED,
                                                 LATHE_PURIFY_ADVTRAIN, LATHE_PURIFY_NONE};
    const lathe_purify_defence *defence = order;
    while (*defence != LATHE_PURIFY_NONE &&
           !lathe_purify_is_reported(trials->study->config, *defence))
        defence++;
    bool all;
    const lathe_purify_trial *worst = lathe_purify_worst(trials, *defence, &all);
    if (worst && all)
        lathe_result(trials->study->run, "robust_acc",
                     lathe_purify_accuracy_of(trials, worst).value);
}

/* A sweep's trials come in pairs: clean, then attacked. */
static void report_sweep(const lathe_purify_trials *trials) {
    lathe_run *run = trials->study->run;
    const lathe_purify_trial *trial = trials->items, *end = trial + trials->count;
    while (trial < end && isnan(trial->swept))
        trial++;
    lathe_csv csv;
    if (trial == end ||
        !lathe_report_open(
            run, &csv, "sweep",
            "t_star,noise_sigma,clean,clean_low,clean_high,transfer,transfer_low,transfer_high"))
        return;
    double best = -1, best_t = NAN;
    for (; trial < end && !isnan(trial->swept); trial += 2) {
        lathe_purify_accuracy attacked = lathe_purify_accuracy_of(trials, trial + 1);
        lathe_csv_number(&csv, trial->swept);
        lathe_csv_number(&csv, lathe_purify_sigma(trial->swept));
        add_interval(&csv, lathe_purify_accuracy_of(trials, trial));
        add_interval(&csv, attacked);
        lathe_csv_end_row(&csv);
        best_t = attacked.value > best ? trial->swept : isnan(attacked.value) ? NAN : best_t;
        best = fmax(best, attacked.value);
    }
    if (lathe_report_close(run, &csv) && !isnan(best_t))
        lathe_result(run, "best_t_star", best_t);
}

static void report(const lathe_purify_trials *trials) {
    lathe_run *run = trials->study->run;
    const lathe_config *config = trials->study->config;
    bool purifies = lathe_purify_purifies(trials->shown);
    report_headline(trials);
    lathe_result(run, "n_images", (double)trials->labels->count);
    lathe_result(run, "eps", lathe_config_number(config, "eps"));
    lathe_result(run, "noise_sigma", lathe_purify_sigma(lathe_config_number(config, "t_star")));
    report_defences(trials);
    report_sweep(trials);
    lathe_artifact_view(run, "examples", "examples.png", "strip");
    if (purifies && !lathe_listed(lathe_config_text(config, "attacks"), "full"))
        lathe_warn(run,
                   "the full attack was not run, so the purifiers' robust accuracy is optimistic");
    lathe_log(run,
              "each attack's last iterate was scored on fresh noise, with the images in their "
              "order and in "
              "batches of %d; robust is the lowest accuracy that any attack left",
              (int)trials->batch);
}

static void evaluate(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    bool hardens = lathe_purify_is_reported(config, LATHE_PURIFY_ADVTRAIN);
    lathe_purify_needs needs = {
        "test", .classifier = true, .denoiser = lathe_purify_purifies(last_purifying(config)),
        .labelled_training = hardens, .limit = lathe_config_int(config, "limit")};
    lathe_purify_study study;
    lathe_purify_trials trials = {0};
    if (lathe_purify_study_open(&study, run, needs)) {
        lathe_purify_trials_start(&trials, &study);
        plan(&trials);
        int64_t later = lathe_purify_steps_left(&trials) +
                        (hardens ? lathe_config_int(config, "advtrain_steps") : 0);
        if (lathe_purify_train_missing(&study, later) &&
            (!hardens || lathe_purify_harden(&study, &trials.hardened))) {
            lathe_purify_trials_run(&trials, show);
            if (lathe_ok(study.context))
                report(&trials);
        }
    }
    lathe_purify_trials_free(&trials);
    lathe_purify_study_free(&study);
}

const lathe_task lathe_purify_eval_task = {
    .name = "purify.eval",
    .summary = "measure each defence under each attack",
    .params = (const lathe_param *const[]){own_params, lathe_purify_data_params,
                                           lathe_purify_attack_params, lathe_purify_purifier_params,
                                           lathe_purify_denoiser_params,
                                           lathe_purify_classifier_params, NULL},
    .views = (const lathe_view_spec[]){{"strip", .title = "Purification", .overview = true},
                                       {"accuracy", .title = "Defences", .overview = true},
                                       {"sweep", .title = "Noise level"},
                                       {"attack", .title = "Attacks"},
                                       {"guidance", .title = "Guidance"},
                                       LATHE_PURIFY_PROGRESS_VIEW,
                                       LATHE_PURIFY_TRAINING_VIEW(
                                           "classifier_loss,denoiser_loss,advtrain_loss",
                                           .overview = false),
                                       {0}},
    .headline = "robust_acc",
    .higher_is_better = true,
    .prepare = prepare,
    .allow_edit = lathe_purify_allow_edit,
    .run = evaluate,
    .handoffs =
        (const lathe_handoff[]){{"purify.apply", "purify other images", lathe_purify_hand_over},
                                {0}},
};
