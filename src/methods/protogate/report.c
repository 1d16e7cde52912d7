#include "methods/protogate/report.h"

#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

static const lathe_protogate_trial *end_of(lathe_protogate_trials trials) {
    return trials.items + trials.count;
}

/* `id` gets the name of one of them. */
static int64_t rows_of_class(const lathe_protogate_samples *samples, size_t label,
                             const char **id) {
    int64_t rows = 0;
    for (int64_t i = 0; i < samples->count; i++)
        if (samples->labels[i] == (int64_t)label && !rows++)
            *id = samples->ids.items[i];
    return rows;
}

bool lathe_protogate_check_classes(lathe_run *run, const lathe_protogate_samples *samples,
                                   int64_t folds) {
    for (size_t c = 0; c < samples->classes.count; c++) {
        const char *name = samples->classes.items[c], *id = "";
        int64_t rows = rows_of_class(samples, c, &id);
        if (rows == 1)
            return lathe_refuse(lathe_run_error(run),
                                "target: the class '%.100s' has only one row (%.100s), so it "
                                "cannot be both learnt and tested; remove the row, or merge the "
                                "class with another",
                                name, id);
        if (rows < folds)
            lathe_warn(run,
                       "the class '%s' has only %" PRId64 " rows, fewer than %" PRId64
                       " folds, so its scores are rough",
                       name, rows, folds);
    }
    return true;
}

void lathe_protogate_report_counts(lathe_run *run, const lathe_protogate_samples *samples,
                                   int64_t folds) {
    double missing = 0, constant = 0, rare = 0;
    const char *id;
    for (size_t c = 0; c < samples->classes.count; c++)
        rare += rows_of_class(samples, c, &id) < folds;
    for (int64_t f = 0; f < samples->width; f++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = 0; i < samples->count; i++) {
            double value = samples->values[i * samples->width + f];
            missing += isnan(value) != 0;
            low = value < low ? value : low;
            high = value > high ? value : high;
        }
        constant += !(low < high);
    }
    lathe_result(run, "n_rows", (double)samples->count);
    lathe_result(run, "n_features", (double)samples->width);
    lathe_result(run, "n_classes", (double)samples->classes.count);
    lathe_result(run, "n_missing", missing);
    lathe_result(run, "n_constant", constant);
    lathe_result(run, "n_rare_classes", rare);
}

void lathe_protogate_report_scores(lathe_run *run, lathe_protogate_trials trials) {
    for (int score = 0; score < LATHE_PROTOGATE_SCORES; score++) {
        lathe_protogate_summary summary = lathe_protogate_summarise(trials, score);
        if (!isnan(summary.mean))
            lathe_result(run, lathe_protogate_score_names[score], summary.mean);
        if (score == LATHE_PROTOGATE_BALANCED && trials.items[0].fold)
            lathe_result(run, "balanced_accuracy_sd", summary.deviation);
    }
}

void lathe_protogate_report_gates(lathe_run *run, lathe_protogate_trials trials, bool trained) {
    int64_t shut = 0, rows = 0;
    const char *first = NULL;
    for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++)
        for (int64_t i = 0; i < trial->answers.count; i++, rows++) {
            int64_t width = trial->asked->width, f = 0;
            while (f < width && !(trial->answers.gates[i * width + f] > 0))
                f++;
            if (f == width && !shut++)
                first = trial->asked->ids.items[trial->rows.test.items[i]];
        }
    if (shut)
        lathe_warn(run,
                   "%" PRId64 " of %" PRId64 " predictions are arbitrary, as no gate was open: the "
                   "first is for '%s'; train with a smaller lambda_local",
                   shut, rows, first);
    double open = lathe_protogate_summarise(trials, LATHE_PROTOGATE_FRACTION).mean;
    if (trained && open > 0.4)
        lathe_warn(run,
                   "%.0f%% of the gates are still open; for fewer, take more steps or a larger "
                   "lambda_local",
                   100 * open);
}

static bool start_file(lathe_run *run, lathe_csv *csv, const char *name, const char *columns) {
    bool ok = lathe_report_open(run, csv, name, NULL);
    lathe_strings names = lathe_split(columns, ',');
    for (size_t i = 0; ok && i < names.count; i++)
        lathe_csv_text(csv, names.items[i]);
    lathe_strings_free(&names);
    return ok;
}

/* Takes `name`. */
static void add_column(lathe_csv *csv, char *name) {
    lathe_csv_text(csv, name);
    free(name);
}

/* In cross-validation, a row ends with its repeat and its fold. */
static void end_header(lathe_csv *csv, lathe_protogate_trials trials) {
    lathe_csv_header(csv, trials.items[0].fold ? "repeat,fold" : NULL);
}

static void end_row(lathe_csv *csv, const lathe_protogate_trial *trial) {
    if (trial->fold) {
        lathe_csv_number(csv, trial->repeat);
        lathe_csv_number(csv, trial->fold);
    }
    lathe_csv_end_row(csv);
}

static const char *class_of(const lathe_protogate_samples *samples, int64_t row) {
    return samples->labels[row] < 0 ? NULL : samples->classes.items[samples->labels[row]];
}

static void add_prediction(lathe_csv *csv, const lathe_protogate_trial *trial, int64_t i,
                           int64_t most_k) {
    const lathe_protogate_answers *answers = &trial->answers;
    int64_t row = trial->rows.test.items[i];
    lathe_csv_text(csv, trial->asked->ids.items[row]);
    lathe_csv_text(csv, trial->known->classes.items[answers->predicted[i]]);
    lathe_csv_number(csv, answers->share[i]);
    for (int64_t n = 0; n < most_k; n++) {
        bool voted = n < answers->k;
        int64_t known = voted ? trial->rows.train.items[answers->nearest[i * answers->k + n]] : 0;
        lathe_csv_text(csv, voted ? trial->known->ids.items[known] : NULL);
        lathe_csv_text(csv, voted ? class_of(trial->known, known) : NULL);
        lathe_csv_number(csv, voted ? answers->distances[i * answers->k + n] : NAN);
    }
    if (trial->asked->target)
        lathe_csv_text(csv, class_of(trial->asked, row));
    end_row(csv, trial);
}

static void write_selected(lathe_run *run, lathe_protogate_trials trials) {
    lathe_csv csv;
    if (!start_file(run, &csv, "selected", "id,feature,gate,value"))
        return;
    end_header(&csv, trials);
    for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++)
        for (int64_t i = 0; i < trial->answers.count && lathe_ok(lathe_run_context(run)); i++) {
            const lathe_protogate_samples *asked = trial->asked;
            const float *gates = trial->answers.gates + i * asked->width;
            int64_t row = trial->rows.test.items[i];
            for (int64_t f = 0; f < asked->width; f++) {
                if (!(gates[f] > 0))
                    continue;
                lathe_csv_text(&csv, asked->ids.items[row]);
                lathe_csv_text(&csv, asked->features.items[f]);
                lathe_csv_text(&csv, lathe_format_short(gates[f], 7).text);
                lathe_csv_number(&csv, asked->values[row * asked->width + f]);
                end_row(&csv, trial);
            }
        }
    lathe_report_close(run, &csv);
}

void lathe_protogate_write_predictions(lathe_run *run, lathe_protogate_trials trials) {
    lathe_csv csv;
    if (!start_file(run, &csv, "predictions", "id,predicted,vote_share"))
        return;
    int64_t most_k = 0;
    for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++)
        most_k = trial->answers.k > most_k ? trial->answers.k : most_k;
    for (int64_t n = 1; n <= most_k; n++) {
        add_column(&csv, lathe_format("prototype%" PRId64 "_id", n));
        add_column(&csv, lathe_format("prototype%" PRId64 "_label", n));
        add_column(&csv, lathe_format("prototype%" PRId64 "_distance", n));
    }
    if (trials.items[0].asked->target)
        lathe_csv_text(&csv, "label");
    end_header(&csv, trials);
    for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++)
        for (int64_t i = 0; i < trial->answers.count; i++)
            add_prediction(&csv, trial, i, most_k);
    lathe_report_close(run, &csv);
    write_selected(run, trials);
}

/* The share of a class's rows in which a feature is open. */
static double selected_in_class(lathe_protogate_trials trials, int64_t feature, int64_t label) {
    double rows = 0, open = 0;
    for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++)
        for (int64_t i = 0; i < trial->answers.count; i++)
            if (trial->asked->labels[trial->rows.test.items[i]] == label) {
                rows++;
                open += trial->answers.gates[i * trial->asked->width + feature] > 0;
            }
    return rows > 0 ? open / rows : NAN;
}

void lathe_protogate_write_features(lathe_run *run, lathe_protogate_trials trials) {
    const lathe_protogate_samples *samples = trials.items[0].asked;
    bool folded = trials.items[0].fold;
    lathe_csv csv;
    if (!start_file(run, &csv, "features", "feature,importance,selected,mean_gate"))
        return;
    for (size_t c = 0; c < samples->classes.count; c++)
        add_column(&csv, lathe_format("selected_in_%s", samples->classes.items[c]));
    lathe_csv_header(&csv, folded ? "lowest_fold,highest_fold" : NULL);
    lathe_protogate_use *uses = lathe_protogate_uses(trials);
    for (const lathe_protogate_use *use = uses; use < uses + samples->width; use++) {
        double importance = 0;
        for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++)
            importance += trial->importance[use->feature] / trials.count;
        lathe_csv_text(&csv, samples->features.items[use->feature]);
        lathe_csv_number(&csv, importance);
        lathe_csv_number(&csv, use->selected);
        lathe_csv_number(&csv, use->gate);
        for (int64_t c = 0; c < (int64_t)samples->classes.count; c++)
            lathe_csv_number(&csv, selected_in_class(trials, use->feature, c));
        if (folded) {
            lathe_csv_number(&csv, use->lowest);
            lathe_csv_number(&csv, use->highest);
        }
        lathe_csv_end_row(&csv);
    }
    free(uses);
    lathe_report_close(run, &csv);
}

void lathe_protogate_write_folds(lathe_run *run, lathe_protogate_trials trials) {
    lathe_csv csv;
    if (!start_file(run, &csv, "folds", "repeat,fold,n_train,n_test,k,lambda_global"))
        return;
    bool measured[LATHE_PROTOGATE_SCORES];
    for (int score = 0; score < LATHE_PROTOGATE_SCORES; score++) {
        measured[score] = !isnan(lathe_protogate_summarise(trials, score).mean);
        if (measured[score])
            lathe_csv_text(&csv, lathe_protogate_score_names[score]);
    }
    lathe_csv_end_row(&csv);
    for (const lathe_protogate_trial *trial = trials.items; trial < end_of(trials); trial++) {
        double facts[] = {trial->repeat,
                          trial->fold,
                          (double)trial->rows.train.count,
                          (double)trial->rows.test.count,
                          (double)trial->answers.k,
                          trial->lambda_global};
        for (size_t i = 0; i < LATHE_COUNT(facts); i++)
            lathe_csv_number(&csv, facts[i]);
        for (int score = 0; score < LATHE_PROTOGATE_SCORES; score++)
            if (measured[score])
                lathe_csv_number(&csv, trial->scores[score]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
}
