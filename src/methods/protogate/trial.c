#include "methods/protogate/trial.h"

#include "learn/metrics.h"

#include <math.h>

const char *const lathe_protogate_score_names[LATHE_PROTOGATE_SCORES] = {
    [LATHE_PROTOGATE_BALANCED] = "balanced_accuracy",
    [LATHE_PROTOGATE_KNN] = "balanced_accuracy_knn",
    [LATHE_PROTOGATE_LASSO] = "balanced_accuracy_lasso",
    [LATHE_PROTOGATE_MLP] = "balanced_accuracy_mlp",
    [LATHE_PROTOGATE_REFIT] = "balanced_accuracy_refit",
    [LATHE_PROTOGATE_ACCURACY] = "accuracy",
    [LATHE_PROTOGATE_SELECTED] = "mean_selected",
    [LATHE_PROTOGATE_FRACTION] = "selected_fraction",
    [LATHE_PROTOGATE_DIVERSITY] = "gate_diversity",
    [LATHE_PROTOGATE_DISTANCE] = "mean_nearest_distance",
    [LATHE_PROTOGATE_PRECISION] = "selection_precision",
    [LATHE_PROTOGATE_RECALL] = "selection_recall",
};

bool lathe_protogate_trial_make(lathe_protogate_trial *trial, const lathe_protogate_samples *asked,
                                const lathe_protogate_samples *known, lathe_split_rows rows,
                                lathe_error *error) {
    *trial = (lathe_protogate_trial){.asked = asked, .known = known, .rows = rows};
    for (int i = 0; i < LATHE_PROTOGATE_SCORES; i++)
        trial->scores[i] = NAN;
    trial->importance = lathe_protogate_zeros(&trial->arena, asked->width, sizeof(double), error);
    return lathe_protogate_answers_make(&trial->answers, rows.test.count, asked->width,
                                        &trial->arena, error);
}

bool lathe_protogate_trial_of_all(lathe_protogate_trial *trial,
                                  const lathe_protogate_samples *asked,
                                  const lathe_protogate_samples *known, lathe_error *error) {
    lathe_split_rows rows = {lathe_rows_range(0, known->count), lathe_rows_range(0, asked->count)};
    return lathe_protogate_trial_make(trial, asked, known, rows, error);
}

void lathe_protogate_trial_keep(lathe_run *run, lathe_protogate_trial *trial) {
    lathe_protogate_answers *answers = &trial->answers;
    int64_t count = answers->count, width = trial->asked->width;
    int64_t room = count * LATHE_PROTOGATE_MOST_K;
    lathe_keep(run, "k", lathe_vector(LATHE_I64, &answers->k, 1));
    lathe_keep(run, "predicted", lathe_vector(LATHE_I64, answers->predicted, count));
    lathe_keep(run, "share", lathe_vector(LATHE_F64, answers->share, count));
    lathe_keep(run, "nearest", lathe_vector(LATHE_I64, answers->nearest, room));
    lathe_keep(run, "distances", lathe_vector(LATHE_F64, answers->distances, room));
    lathe_keep(run, "gates", lathe_vector(LATHE_F32, answers->gates, count * width));
    lathe_keep(run, "scores", lathe_vector(LATHE_F64, trial->scores, LATHE_PROTOGATE_SCORES));
    lathe_keep(run, "lambda_global", lathe_vector(LATHE_F64, &trial->lambda_global, 1));
    lathe_keep(run, "importance", lathe_vector(LATHE_F64, trial->importance, width));
    lathe_keep_json(run, "explanations", &trial->explanations);
}

/* The caller frees them. */
static int64_t *true_labels(const lathe_protogate_trial *trial) {
    int64_t *labels = lathe_alloc((size_t)trial->rows.test.count, sizeof(int64_t));
    for (int64_t i = 0; i < trial->rows.test.count; i++)
        labels[i] = trial->asked->labels[trial->rows.test.items[i]];
    return labels;
}

double lathe_protogate_trial_balanced(const lathe_protogate_trial *trial,
                                      const int64_t *predicted) {
    int64_t *truth = true_labels(trial);
    double score = lathe_balanced_accuracy(truth, predicted, trial->rows.test.count,
                                           (int64_t)trial->asked->classes.count);
    free(truth);
    return score;
}

static void score_selection(lathe_protogate_trial *trial) {
    const bool *informative = trial->asked->informative;
    int64_t width = trial->asked->width, count = trial->answers.count;
    int64_t open = 0, ever_open = 0, wanted = 0, found = 0;
    bool *seen = lathe_alloc((size_t)width, sizeof(bool));
    for (int64_t i = 0; i < count; i++)
        for (int64_t f = 0; f < width; f++) {
            bool is_open = trial->answers.gates[i * width + f] > 0;
            bool matters = informative && informative[trial->rows.test.items[i] * width + f];
            open += is_open;
            ever_open += is_open & !seen[f];
            seen[f] |= is_open;
            wanted += matters;
            found += is_open & matters;
        }
    free(seen);
    double *scores = trial->scores, mean = (double)open / (double)count;
    scores[LATHE_PROTOGATE_SELECTED] = mean;
    scores[LATHE_PROTOGATE_FRACTION] = mean / (double)width;
    scores[LATHE_PROTOGATE_DIVERSITY] = ever_open ? 1 - mean / (double)ever_open : 0;
    scores[LATHE_PROTOGATE_PRECISION] = !wanted ? NAN : open ? (double)found / (double)open : 0;
    scores[LATHE_PROTOGATE_RECALL] = wanted ? (double)found / (double)wanted : NAN;
}

void lathe_protogate_trial_answer(lathe_context *context, lathe_protogate_trial *trial,
                                  const lathe_protogate_model *model, lathe_protogate_rows *rows) {
    const lathe_protogate_answers *answers = &trial->answers;
    lathe_protogate_predict(context, model, rows, &trial->answers);
    for (int64_t f = 0; f < model->train.width; f++)
        trial->importance[f] = lathe_protogate_importance(&model->network, f);
    int64_t *truth = true_labels(trial);
    double distance = 0;
    for (int64_t i = 0; i < answers->count; i++)
        distance += answers->distances[i * answers->k];
    trial->scores[LATHE_PROTOGATE_DISTANCE] = distance / (double)answers->count;
    trial->scores[LATHE_PROTOGATE_ACCURACY] =
        lathe_accuracy(truth, answers->predicted, answers->count);
    trial->scores[LATHE_PROTOGATE_BALANCED] =
        lathe_protogate_trial_balanced(trial, answers->predicted);
    score_selection(trial);
    free(truth);
}

void lathe_protogate_trial_free(lathe_protogate_trial *trial) {
    lathe_split_free(&trial->rows);
    lathe_json_free(trial->explanations);
    lathe_arena_free(&trial->arena);
    *trial = (lathe_protogate_trial){0};
}

lathe_protogate_summary lathe_protogate_summarise(lathe_protogate_trials trials,
                                                  lathe_protogate_score score) {
    double count = 0, sum = 0, squares = 0;
    for (int t = 0; t < trials.count; t++) {
        double value = trials.items[t].scores[score];
        count += !isnan(value);
        sum += isnan(value) ? 0 : value;
    }
    double mean = count > 0 ? sum / count : NAN;
    for (int t = 0; t < trials.count; t++) {
        double gap = trials.items[t].scores[score] - mean;
        squares += isnan(gap) ? 0 : gap * gap;
    }
    return (lathe_protogate_summary){mean, count > 1 ? sqrt(squares / (count - 1)) : NAN};
}

static int compare_uses(const void *left, const void *right) {
    const lathe_protogate_use *a = left, *b = right;
    double lead = a->selected != b->selected ? b->selected - a->selected
                  : a->gate != b->gate       ? b->gate - a->gate
                                             : (double)(a->feature - b->feature);
    return (lead > 0) - (lead < 0);
}

lathe_protogate_use *lathe_protogate_uses(lathe_protogate_trials trials) {
    int64_t width = trials.items[0].asked->width;
    lathe_protogate_use *uses = lathe_alloc((size_t)width, sizeof *uses);
    for (int64_t f = 0; f < width; f++) {
        lathe_protogate_use use = {.feature = f, .lowest = 1};
        double rows = 0;
        for (int t = 0; t < trials.count; t++) {
            const lathe_protogate_answers *answers = &trials.items[t].answers;
            double open = 0;
            for (int64_t i = 0; i < answers->count; i++) {
                open += answers->gates[i * width + f] > 0;
                use.gate += answers->gates[i * width + f];
            }
            rows += (double)answers->count;
            use.selected += open;
            use.lowest = fmin(use.lowest, open / (double)answers->count);
            use.highest = fmax(use.highest, open / (double)answers->count);
        }
        use.selected /= rows;
        use.gate /= rows;
        uses[f] = use;
    }
    qsort(uses, (size_t)width, sizeof *uses, compare_uses);
    return uses;
}
