/* The vision study after fine-tuning. A round tests one cut beside the baselines, and retunes it.
 * When a live key moves the cut, the round is given up and another begins. */
#include "methods/moe/study.h"

#include <math.h>

static const char *const cut_keys[] = {"router", "layers", "ratio", "keep", "score", "flip"};
enum { CURVE_KEYS = 2 }; /* the curve depends on the first two alone */

static bool moved_among(const lathe_moe_study *study, size_t keys) {
    for (size_t i = 0; i < keys; i++) {
        const lathe_json *then = lathe_json_get(study->cut, cut_keys[i]);
        const lathe_json *now = lathe_json_get(study->config->values, cut_keys[i]);
        if (then && now ? !lathe_json_equal(then, now) : then != now)
            return true;
    }
    return false;
}

bool lathe_moe_cut_moved(lathe_moe_study *study) {
    study->moved = study->moved || moved_among(study, LATHE_COUNT(cut_keys));
    return study->moved;
}

lathe_rng lathe_moe_draw(const lathe_moe_study *study, const lathe_moe_trial *trial, int draw) {
    return lathe_random_of(study->run, "", "random pruning", trial->index * LATHE_MOE_DRAWS + draw);
}

/* Of a score at some depth, with nothing flipped; for random pruning, the mean over its draws. */
static double accuracy_by(const lathe_moe_study *study, const lathe_moe_trial *trial,
                          lathe_moe_score score, int removed) {
    if (!removed)
        return trial->accuracy[LATHE_MOE_ACC_FINETUNED];
    lathe_moe_shape shape = study->design.shape;
    size_t size = lathe_moe_size(shape);
    double *values =
        lathe_duplicate(lathe_moe_scores_of(&trial->scores, score), size, sizeof *values);
    bool *kept = lathe_alloc(size, sizeof *kept);
    lathe_moe_pruning pruning = {kept, lathe_moe_pruning_of(study, trial).drop};
    lathe_moe_depth depth = {removed, lathe_json_get_text(study->cut, "layers", NULL)};
    int draws = score == LATHE_MOE_RANDOM ? LATHE_MOE_DRAWS : 1;
    double total = 0;
    for (int draw = 0; draw < draws; draw++) {
        if (draw)
            lathe_moe_score_randomly(shape, lathe_moe_draw(study, trial, draw), values);
        lathe_moe_cut(shape, values, depth, kept);
        total += lathe_moe_study_test(study, &trial->tuned, pruning, NULL);
    }
    free(values);
    free(kept);
    return total / draws;
}

static const struct {
    lathe_moe_result result;
    lathe_moe_score score;
} baselines[] = {{LATHE_MOE_ACC_RANDOM, LATHE_MOE_RANDOM},
                 {LATHE_MOE_ACC_REVERSE, LATHE_MOE_REVERSE},
                 {LATHE_MOE_ACC_USAGE, LATHE_MOE_USAGE},
                 {LATHE_MOE_ACC_ROUTER_NORM, LATHE_MOE_ROUTER_NORM}};

static void test_cut(const lathe_moe_study *study, lathe_moe_trial *trial) {
    trial->accuracy[LATHE_MOE_ACC_PRUNED] = lathe_moe_study_test(
        study, &trial->tuned, lathe_moe_pruning_of(study, trial), &trial->pruned_products);
    if (!trial->index)
        lathe_moe_show_trial(study, trial, false);
}

static void test_trial(lathe_moe_study *study, lathe_moe_trial *trial) {
    lathe_run *run = study->run;
    lathe_moe_open_stage(study, "test", trial);
    lathe_keep(run, "accuracy", lathe_vector(LATHE_F64, trial->accuracy, LATHE_MOE_ACC_COUNT));
    lathe_keep(run, "products", lathe_vector(LATHE_F64, &trial->pruned_products, 1));
    int removed = lathe_moe_depth_of(study->cut, study->design.shape).removed;
    bool entered = lathe_stage_enter(run);
    for (int64_t step; entered && lathe_step(run, 1 + LATHE_COUNT(baselines), &step) &&
                       !lathe_moe_cut_moved(study);) {
        if (step)
            trial->accuracy[baselines[step - 1].result] =
                accuracy_by(study, trial, baselines[step - 1].score, removed);
        else
            test_cut(study, trial);
    }
    lathe_stage_close(run);
    if (lathe_stopping(run) && !isnan(trial->accuracy[LATHE_MOE_ACC_FINETUNED]))
        test_cut(study, trial);
}

static int64_t curve_points(const lathe_moe_study *study) {
    return LATHE_MOE_SCORE_COUNT *
           (int64_t)(study->design.shape.experts / study->design.shape.groups);
}

/* It goes on from what earlier rounds measured, one count of removed experts after another. */
static void draw_curve(lathe_moe_study *study) {
    lathe_run *run = study->run;
    int64_t points = curve_points(study), each = points / LATHE_MOE_SCORE_COUNT, known = 0;
    for (int64_t i = 0; i < points; i++)
        known += !isnan(study->curve[i]);
    lathe_moe_open_stage(study, "curve", NULL);
    lathe_keep(run, "curve", lathe_vector(LATHE_F64, study->curve, points));
    bool entered = lathe_stage_enter(run);
    for (int64_t step;
         entered && lathe_step(run, points - known, &step) && !lathe_moe_cut_moved(study);) {
        lathe_moe_score score = (lathe_moe_score)((known + step) % LATHE_MOE_SCORE_COUNT);
        int removed = (int)((known + step) / LATHE_MOE_SCORE_COUNT);
        study->curve[score * each + removed] = accuracy_by(study, study->trials, score, removed);
        if (lathe_show_due(run))
            lathe_moe_show_curve(study);
    }
    lathe_stage_close(run);
}

static void begin_round(lathe_moe_study *study) {
    for (int64_t i = 0; moved_among(study, CURVE_KEYS) && i < curve_points(study); i++)
        study->curve[i] = NAN;
    study->moved = false;
    lathe_json_replace(&study->cut, lathe_json_copy(study->config->values));
    for (lathe_moe_trial *trial = study->trials; trial < study->trials + study->repeats; trial++) {
        lathe_moe_cut_by_keys(&trial->scores, study->cut, trial->kept);
        lathe_moe_network_copy(&trial->retuned, &trial->tuned, true);
        for (int result = LATHE_MOE_ACC_PRUNED; result < LATHE_MOE_ACC_COUNT; result++)
            trial->accuracy[result] = NAN;
    }
}

/* Once it is given up, each remaining stage ends at its first step. None is left out, as a fork
 * must find the stage that its checkpoint names. */
static void play_round(lathe_moe_study *study) {
    for (int index = 0; index < study->repeats; index++)
        test_trial(study, &study->trials[index]);
    lathe_moe_report_accuracies(study);
    draw_curve(study);
    lathe_moe_show_curve(study);
    for (int index = 0; index < study->repeats; index++)
        lathe_moe_retune(study, &study->trials[index]);
}

void lathe_moe_try_cuts(lathe_moe_study *study) {
    do {
        study->round++;
        begin_round(study);
        play_round(study);
    } while (lathe_moe_cut_moved(study) && !lathe_stopping(study->run) && lathe_ok(study->context));
}
