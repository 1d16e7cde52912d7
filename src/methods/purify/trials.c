#include "methods/purify/trials.h"

#include "base/clock.h"
#include "base/number.h"
#include "nn/loss.h"
#include "numeric/beta.h"
#include "run/activity.h"
#include "tensor/op.h"

#include <math.h>

#define STAGE "measure"

const char *const lathe_purify_defence_names[] = {"none", "unguided", "guided", "advtrain"};

bool lathe_purify_purifies(lathe_purify_defence defence) {
    return defence == LATHE_PURIFY_UNGUIDED || defence == LATHE_PURIFY_GUIDED;
}

static int64_t setting(const lathe_purify_trials *trials, const char *key) {
    return lathe_config_int(trials->study->config, key);
}

/* bpda is cheap, and may be given more steps and draws than the rest. */
static int64_t effort(const lathe_purify_trials *trials, const lathe_purify_trial *trial,
                      const char *key, const char *bpda_key) {
    int64_t own = trial->attack == LATHE_PURIFY_BPDA ? setting(trials, bpda_key) : 0;
    return own ? own : setting(trials, key);
}

void lathe_purify_trials_start(lathe_purify_trials *trials, lathe_purify_study *study) {
    int64_t count = study->test.count, batch = lathe_config_int(study->config, "batch");
    *trials = (lathe_purify_trials){study, .batch = batch < count ? batch : count};
    trials->batches = (count - 1) / trials->batch + 1;
    trials->clean = lathe_purify_images_from(study->context, &study->test, 0, count);
    trials->labels = lathe_purify_labels(study->context, &study->test);
    lathe_purify_trials_add(trials, LATHE_PURIFY_NONE, LATHE_PURIFY_FULL, NAN);
}

void lathe_purify_trials_add(lathe_purify_trials *trials, lathe_purify_defence defence,
                             lathe_purify_attack attack, double swept) {
    lathe_context *context = trials->study->context;
    const int64_t *shape = trials->clean->shape;
    lathe_purify_trial *trial = LATHE_PUSH(trials->items, trials->count);
    *trial = (lathe_purify_trial){defence, attack, swept, .images = trials->clean};
    if (attack == LATHE_PURIFY_TRANSFER)
        trial->images = trials->items[0].images;
    if (attack <= LATHE_PURIFY_TRANSFER)
        return;
    trial->images = lathe_tensor_full(context, LATHE_F32, 4, shape, 0);
    trial->gradient = lathe_tensor_full(
        context, LATHE_F32, LATHE_SHAPE(trials->batch, shape[1], shape[2], shape[3]), 0);
    trial->curve = lathe_tensor_full(
        context, LATHE_F64, LATHE_SHAPE(effort(trials, trial, "attack_steps", "bpda_steps")), 0);
}

void lathe_purify_trials_free(lathe_purify_trials *trials) {
    lathe_purify_classifier_free(&trials->hardened);
    lathe_json_free(trials->seen);
    free(trials->items);
}

lathe_purifier lathe_purify_purifier_of(const lathe_purify_trials *trials,
                                        lathe_purify_defence defence, double swept) {
    if (!lathe_purify_purifies(defence))
        return (lathe_purifier){.steps = 1,
                                .classifier = defence == LATHE_PURIFY_ADVTRAIN
                                                  ? &trials->hardened
                                                  : &trials->study->classifier};
    lathe_purifier purifier = lathe_purify_purifier(trials->study);
    purifier.t_star = isnan(swept) ? purifier.t_star : swept;
    purifier.guidance = defence == LATHE_PURIFY_GUIDED ? purifier.guidance : 0;
    return purifier;
}

/* A step of the run is one pass of one batch: a draw of its gradient, or a scoring. */

static int64_t draws(const lathe_purify_trials *trials, const lathe_purify_trial *trial) {
    return lathe_purify_purifies(trial->defence) ? effort(trials, trial, "eot", "bpda_eot") : 1;
}

static int64_t repeats(const lathe_purify_trials *trials, const lathe_purify_trial *trial) {
    return lathe_purify_purifies(trial->defence) ? setting(trials, "repeats") : 1;
}

static int64_t attacking_steps(const lathe_purify_trials *trials, const lathe_purify_trial *trial) {
    return trial->curve ? trial->curve->count * trials->batches * draws(trials, trial) : 0;
}

static int64_t steps_left(const lathe_purify_trials *trials, const lathe_purify_trial *trial) {
    return attacking_steps(trials, trial) + repeats(trials, trial) * trials->batches -
           (int64_t)trial->tally.done;
}

int64_t lathe_purify_steps_left(const lathe_purify_trials *trials) {
    int64_t left = 0;
    for (size_t i = 0; i < trials->count; i++)
        left += steps_left(trials, &trials->items[i]);
    return left;
}

/* It shares the memory. */
static lathe_tensor *batch_of(const lathe_purify_trials *trials, lathe_tensor *all, int64_t index) {
    int64_t first = index * trials->batch, end = first + trials->batch;
    return lathe_op_slice(trials->study->context, all, 0, first,
                          end < all->shape[0] ? end : all->shape[0]);
}

static void attack_once(const lathe_purify_trials *trials, lathe_purify_trial *trial,
                        int64_t turn) {
    lathe_run *run = trials->study->run;
    lathe_context *context = trials->study->context;
    int64_t eot = draws(trials, trial), draw = turn % eot, index = turn / eot % trials->batches;
    int64_t step = turn / eot / trials->batches;
    lathe_purify_ball ball = lathe_purify_ball_of(trials->study->config);
    lathe_tensor *clean = batch_of(trials, trials->clean, index),
                 *x = batch_of(trials, trial->images, index);
    lathe_tensor *labels = batch_of(trials, trials->labels, index), *logits;
    lathe_tensor *sum = lathe_op_slice(context, trial->gradient, 0, 0, x->shape[0]);
    lathe_rng start = lathe_random_of(run, STAGE, "start", index);
    lathe_rng noise = lathe_random_of(run, STAGE, "attack", turn);
    if (!step && !draw)
        lathe_purify_pgd_start(context, ball, clean, x,
                               lathe_config_bool(trials->study->config, "random_start") ? &start
                                                                                        : NULL);
    lathe_purifier purifier = lathe_purify_purifier_of(trials, trial->defence, NAN);
    lathe_tensor *gradient =
        lathe_purify_attack_gradient(context, trial->attack, &purifier, x, labels, &noise, &logits);
    if (draw)
        lathe_tensor_add_scaled(context, sum, 1, gradient);
    else
        lathe_tensor_assign(context, sum, gradient);
    if (draw == eot - 1)
        lathe_purify_pgd_step(context, ball, clean, x, sum);
    double before = index || draw ? lathe_tensor_at(trial->curve, step) : 0;
    lathe_tensor_set(trial->curve, step, before + (double)lathe_purify_count_right(logits, labels));
    if (draw == eot - 1 && index == trials->batches - 1)
        lathe_log_series(run, "attacked_acc",
                         lathe_tensor_at(trial->curve, step) /
                             (double)(eot * trials->labels->count));
}

lathe_rng lathe_purify_scoring_noise(const lathe_purify_trials *trials, int64_t turn) {
    return lathe_random_of(trials->study->run, STAGE, "score", turn);
}

static void score_once(const lathe_purify_trials *trials, lathe_purify_trial *trial, int64_t turn) {
    lathe_context *context = trials->study->context;
    lathe_purifier purifier = lathe_purify_purifier_of(trials, trial->defence, trial->swept);
    lathe_rng noise = lathe_purify_scoring_noise(trials, turn);
    lathe_tensor *labels = batch_of(trials, trials->labels, turn % trials->batches);
    lathe_tensor *x = batch_of(trials, trial->images, turn % trials->batches);
    x = lathe_purify(context, &purifier, x, &noise, NULL);
    lathe_tensor *logits =
        lathe_purify_logits(context, purifier.classifier, x, LATHE_PURIFY_JUDGING);
    trial->tally.right += (double)lathe_purify_count_right(logits, labels);
    trial->tally.loss +=
        (double)labels->count *
        lathe_tensor_item(context, lathe_loss_cross_entropy(context, logits, labels));
}

static lathe_purify_trial *next_trial(const lathe_purify_trials *trials) {
    lathe_purify_trial *trial = trials->items;
    while (!steps_left(trials, trial))
        trial++;
    return trial;
}

/* Returns whether that finished a trial. */
static bool take_step(lathe_purify_trials *trials) {
    lathe_purify_trial *trial = next_trial(trials);
    int64_t turn = (int64_t)trial->tally.done, attacking = attacking_steps(trials, trial);
    lathe_arena_mark scope = lathe_scope_open(trials->study->context);
    if (turn < attacking)
        attack_once(trials, trial, turn);
    else
        score_once(trials, trial, turn - attacking);
    lathe_scope_close(trials->study->context, scope);
    trial->tally.done++;
    return !steps_left(trials, trial);
}

static bool follow_edits(lathe_purify_trials *trials) {
    const lathe_config *config = trials->study->config;
    const lathe_json *seen = trials->seen;
    if (!lathe_purify_edited(config, seen, LATHE_PURIFY_LIVE_KEYS))
        return false;
    for (lathe_purify_trial *trial = trials->items; trial < trials->items + trials->count;
         trial++) {
        bool purifies = lathe_purify_purifies(trial->defence);
        if ((trial->attack != LATHE_PURIFY_CLEAN && lathe_purify_edited(config, seen, "eps")) ||
            (purifies && lathe_purify_edited(config, seen, "reverse_steps")) ||
            (purifies && isnan(trial->swept) && lathe_purify_edited(config, seen, "t_star")) ||
            (trial->defence == LATHE_PURIFY_GUIDED &&
             lathe_purify_edited(config, seen, LATHE_PURIFY_GUIDANCE_KEYS)))
            memset(&trial->tally, 0, sizeof trial->tally);
    }
    lathe_purify_note_keys(config, &trials->seen);
    return true;
}

/* The seconds that one batch takes through each defence. */
static void rehearse(const lathe_purify_trials *trials, double *pass) {
    lathe_context *context = trials->study->context;
    for (size_t i = 0; i < trials->count; i++) {
        lathe_purify_trial rehearsal = {trials->items[i].defence, .swept = NAN,
                                        .images = trials->clean};
        if (pass[rehearsal.defence] > 0)
            continue;
        lathe_arena_mark scope = lathe_scope_open(context);
        double start = lathe_clock();
        score_once(trials, &rehearsal, 0);
        pass[rehearsal.defence] = lathe_clock() - start;
        lathe_scope_close(context, scope);
    }
}

/* A gradient through a defence costs about three passes. */
static lathe_label time_left(const lathe_purify_trials *trials, const double *pass) {
    double total = 0;
    for (const lathe_purify_trial *trial = trials->items; trial < trials->items + trials->count;
         trial++)
        total += pass[trial->defence] * (double)steps_left(trials, trial) *
                 (trial->attack == LATHE_PURIFY_FULL ? 3 : 1);
    return lathe_format_duration(total);
}

/* Steps differ too much in cost for the engine's own estimate. */
static void announce(const lathe_purify_trials *trials, const double *pass) {
    const lathe_purify_trial *trial = next_trial(trials);
    char *text =
        lathe_format("%s, %s; about %s left", lathe_purify_defence_names[trial->defence],
                     lathe_purify_attack_names[trial->attack], time_left(trials, pass).text);
    lathe_activity(trials->study->run, text, -1);
    free(text);
}

static void keep_trials(lathe_purify_trials *trials) {
    lathe_run *run = trials->study->run;
    lathe_keep_json(run, "seen", &trials->seen);
    for (size_t i = 0; i < trials->count; i++) {
        lathe_purify_trial *trial = &trials->items[i];
        const char *const names[] = {"tally", "images", "gradient", "curve"};
        const lathe_tensor *tensors[] = {NULL, trial->images, trial->gradient, trial->curve};
        for (int part = 0; part < (trial->curve ? 4 : 1); part++) {
            char name[48];
            snprintf(name, sizeof name, "%zu.%s", i, names[part]);
            lathe_keep(run, name,
                       part ? lathe_tensor_array(tensors[part])
                            : lathe_vector(LATHE_F64, &trial->tally,
                                           sizeof trial->tally / sizeof(double)));
        }
    }
}

static void measure(lathe_purify_trials *trials, int round,
                    void (*show)(const lathe_purify_trials *trials, bool strip)) {
    lathe_run *run = trials->study->run;
    int64_t taken = 0;
    lathe_stage_open(run, round > 1 ? STAGE "%d" : STAGE, round);
    keep_trials(trials);
    if (lathe_stage_enter(run)) {
        lathe_keep(run, "taken", lathe_vector(LATHE_I64, &taken, 1));
        double pass[LATHE_PURIFY_DEFENCES] = {0};
        rehearse(trials, pass);
        lathe_log(run, "the attacks and their scoring will take about %s",
                  time_left(trials, pass).text);
        bool stale = true;
        for (int64_t step; lathe_step(run, taken + lathe_purify_steps_left(trials), &step);
             taken++) {
            stale |= follow_edits(trials);
            announce(trials, pass);
            stale |= take_step(trials);
            if (lathe_show_due(run) && lathe_ok(trials->study->context)) {
                show(trials, stale);
                stale = false;
            }
        }
        lathe_activity(run, "", -1);
    }
    lathe_stage_close(run);
}

void lathe_purify_trials_run(lathe_purify_trials *trials,
                             void (*show)(const lathe_purify_trials *trials, bool strip)) {
    lathe_purify_note_keys(trials->study->config, &trials->seen);
    int round = 1;
    do /* a fork may edit a key after the last step */
        measure(trials, round++, show);
    while (follow_edits(trials));
    if (lathe_ok(trials->study->context))
        show(trials, true);
}

lathe_purify_accuracy lathe_purify_accuracy_of(const lathe_purify_trials *trials,
                                               const lathe_purify_trial *trial) {
    if (!trial || steps_left(trials, trial))
        return (lathe_purify_accuracy){NAN, NAN, NAN};
    double n = (double)trials->labels->count,
           right = trial->tally.right / (double)repeats(trials, trial);
    return (lathe_purify_accuracy){
        right / n, right > 0 ? lathe_beta_quantile(0.025, right, n - right + 1) : 0,
        right < n ? lathe_beta_quantile(0.975, right + 1, n - right) : 1};
}

double lathe_purify_curve_at(const lathe_purify_trials *trials, const lathe_purify_trial *trial,
                             int64_t step) {
    int64_t eot = draws(trials, trial);
    if ((int64_t)trial->tally.done < (step + 1) * trials->batches * eot)
        return NAN;
    return lathe_tensor_at(trial->curve, step) / (double)(eot * trials->labels->count);
}

const lathe_purify_trial *lathe_purify_trial_of(const lathe_purify_trials *trials,
                                                lathe_purify_defence defence,
                                                lathe_purify_attack attack) {
    for (const lathe_purify_trial *trial = trials->items; trial < trials->items + trials->count;
         trial++)
        if (trial->defence == defence && trial->attack == attack && isnan(trial->swept))
            return trial;
    return NULL;
}

const lathe_purify_trial *lathe_purify_worst(const lathe_purify_trials *trials,
                                             lathe_purify_defence defence, bool *all) {
    const lathe_purify_trial *worst = NULL;
    *all = true;
    for (lathe_purify_attack attack = LATHE_PURIFY_TRANSFER; attack < LATHE_PURIFY_ATTACKS;
         attack++) {
        const lathe_purify_trial *trial = lathe_purify_trial_of(trials, defence, attack);
        if (trial && steps_left(trials, trial))
            *all = false;
        else if (trial && (!worst || trial->tally.right <= worst->tally.right))
            worst = trial;
    }
    return worst;
}
