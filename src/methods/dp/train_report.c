/* What a private training leaves behind: results, the model, predictions and the statement. */
#include "base/escape.h"
#include "base/number.h"
#include "methods/dp/classifier.h"
#include "methods/dp/network.h"
#include "methods/dp/statement.h"
#include "methods/dp/tasks.h"
#include "methods/dp/training.h"
#include "run/reporting.h"
#include "run/spending.h"
#include "tensor/kernels.h"

#include <math.h>

static void report_results(lathe_dp_training *training, double epsilon) {
    lathe_dp_trainer *trainer = &training->trainer;
    const lathe_dp_tally *tally = &training->tally;
    lathe_run *run = trainer->run;
    const lathe_json *last = lathe_json_at(training->history, training->history->count - 1);
    double steps = fmax(tally->steps, 1), mean = tally->drawn / steps;
    if (trainer->test.count)
        lathe_result(run, "accuracy", lathe_dp_trainer_accuracy(trainer));
    lathe_result(run, "epsilon", epsilon);
    lathe_result(run, "delta", training->budget.meter.delta);
    lathe_result(run, "sigma", lathe_json_get_number(last, "sigma", tally->sigma));
    lathe_result(run, "n", trainer->n);
    lathe_result(run, "steps", tally->steps);
    lathe_result(run, "batch_mean", mean);
    lathe_result(run, "batch_std", sqrt(fmax(tally->squares / steps - mean * mean, 0)));
    lathe_result(run, "empty_batches", tally->empty);
    lathe_result(run, "clipped_fraction", tally->clipped / fmax(tally->drawn, 1));
    lathe_result(run, "weight_norm",
                 sqrt(lathe_kernels_of(LATHE_F32)->sum_squares(trainer->model.count,
                                                               trainer->model.weights)));
    lathe_result_bool(run, "preprocessing_private", !lathe_encoding_from_data(&trainer->encoding));
    lathe_result_bool(run, "secure", lathe_run_is_secure(run));
    lathe_dp_payer_report(&training->budget.payer);
}

static void save_predictions(lathe_dp_trainer *trainer) {
    const lathe_examples *test = &trainer->test;
    char *const *classes = trainer->encoding.classes.items;
    const lathe_column *ids = trainer->data.ids;
    lathe_error *error = lathe_run_error(trainer->run);
    float *confidence = lathe_alloc_data((size_t)test->count + 1, sizeof *confidence, error);
    lathe_csv csv;
    if (confidence && lathe_report_open(trainer->run, &csv, "predictions", NULL)) {
        lathe_dp_predict(&trainer->model, test, trainer->predicted, confidence);
        lathe_csv_header(&csv, ids ? "row,id,label,predicted,confidence"
                                   : "row,label,predicted,confidence");
        for (int64_t i = 0; i < test->count; i++) {
            lathe_label scratch;
            lathe_csv_number(&csv, (double)test->rows[i]);
            if (ids)
                lathe_csv_text(&csv, lathe_column_text(ids, test->rows[i], &scratch));
            lathe_csv_text(&csv, test->labels[i] < 0 ? NULL : classes[test->labels[i]]);
            lathe_csv_text(&csv, classes[trainer->predicted[i]]);
            lathe_csv_number(&csv, round(confidence[i] * 1e6) / 1e6);
            lathe_csv_end_row(&csv);
        }
        lathe_report_close(trainer->run, &csv);
    }
    free(confidence);
}

/* Whether any of the keys differs between stretches of the history. */
static bool steered(const lathe_json *history, const char *key, const char *other) {
    const lathe_json *first = lathe_json_at(history, 0);
    LATHE_JSON_EACH (stretch, history)
        if (!lathe_json_equal(lathe_json_get(stretch, key), lathe_json_get(first, key)) ||
            !lathe_json_equal(lathe_json_get(stretch, other), lathe_json_get(first, other)))
            return true;
    return false;
}

/* What the run would have come to had nobody stopped it. */
static double planned_epsilon(const lathe_dp_training *training, const lathe_dp_course *spent) {
    const lathe_dp_budget *budget = &training->budget;
    if (!isnan(budget->target))
        return fmax(budget->target, lathe_dp_measure(&budget->meter, spent));
    return lathe_dp_measure_after(&budget->meter, spent, training->rest);
}

/* What happened in this run that bears on its guarantee, as plain sentences. */
static lathe_strings caveats(const lathe_dp_training *training, const lathe_dp_course *spent) {
    double steps_spent = lathe_dp_course_steps(spent);
    const lathe_dp_budget *budget = &training->budget;
    bool filtered = budget->meter.renyi, accounted = steered(training->history, "sigma", "batch");
    bool secure_fork = lathe_run_is_secure(budget->run) && lathe_run_parent(budget->run);
    double asked = lathe_config_number(lathe_run_config(budget->run), "epsilon");
    lathe_strings list = {0};
    if (filtered && !isnan(asked) && asked != budget->target)
        lathe_strings_add(&list, "the key epsilon was passed over: a Renyi filter keeps the budget "
                                 "that it started with");
    if (accounted || steered(training->history, "lr", "clip"))
        lathe_strings_add(&list, "settings were changed during training; steering by curves that "
                                 "are not private (loss, share clipped) is outside the bound");
    if (!filtered && (accounted || training->tally.revised > 0 || secure_fork))
        lathe_strings_add(&list, "sigma, the batch, the length or the target was chosen after the "
                                 "start; epsilon holds only if that was decided beforehand "
                                 "(adaptive=true needs no such promise)");
    if (steps_spent > training->tally.steps)
        lathe_strings_take(&list, lathe_format("epsilon counts %.0f steps beyond this model's own, "
                                               "which earlier attempts and other forks took",
                                               steps_spent - training->tally.steps));
    if (budget->unpaid)
        lathe_strings_take(&list, lathe_format("stopped early, after %.0f steps: the next ones "
                                               "would overspend the ledger",
                                               training->tally.steps));
    else if (training->tally.exhausted > 0 && !lathe_stopping(budget->run))
        lathe_strings_take(&list, lathe_format("stopped early, after %.0f steps: one more would "
                                               "pass the target of epsilon %s",
                                               training->tally.steps,
                                               lathe_format_up(budget->target, 6).text));
    else if (lathe_stopping(budget->run) && !filtered)
        lathe_strings_take(&list,
                           lathe_format("stopped by hand after %.0f steps, and epsilon is "
                                        "for those; if what the run showed decided when, "
                                        "quote the whole plan's epsilon, %s, instead",
                                        training->tally.steps,
                                        lathe_format_up(planned_epsilon(training, spent), 4).text));
    return list;
}

static void add_range(lathe_buffer *out, const lathe_json *history, const char *key) {
    double low = INFINITY, high = -INFINITY;
    LATHE_JSON_EACH (stretch, history) {
        low = fmin(low, lathe_json_get_number(stretch, key, NAN));
        high = fmax(high, lathe_json_get_number(stretch, key, NAN));
    }
    lathe_buffer_add(out, low <= high ? lathe_format_short(low, 6).text : "unused");
    if (low < high)
        lathe_buffer_format(out, " to %s", lathe_format_short(high, 6).text);
}

static void add_limits(lathe_buffer *out, const lathe_dp_trainer *trainer) {
    if (trainer->encoding.declared)
        lathe_buffer_add(out, "- The schema: the names, ranges and categories that it declares. It "
                              "is stored with the model, and must be public.\n");
    else
        lathe_buffer_add(out,
                         "- **Which columns are used, their names and their ranges or "
                         "categories.** They are stored with the model and **taken as public**. "
                         "Which columns hold numbers, how those are written, and any categories "
                         "are read from the data without noise; `schema` avoids that.\n");
    if (!trainer->data.classes_declared)
        lathe_buffer_add(out, "- **The names of the classes.** They are read from the data without "
                              "noise, stored with the model and **taken as public**. The guarantee "
                              "is between data sets with the same classes, and does not hide that "
                              "a class occurs; a `schema` that lists them avoids that.\n");
    if (lathe_encoding_from_data(&trainer->encoding))
        lathe_buffer_add(out, "- **The scaling of numbers.** Their means and deviations come from "
                              "the training records without noise, shape every gradient and are "
                              "stored with the model. The guarantee holds only if they are public; "
                              "`feature_range` avoids them.\n");
    if (trainer->model.net && trainer->model.net->network.loaded)
        lathe_buffer_add(
            out, "- **The weights that training started from,** and any scaling and names saved "
                 "with them. "
                 "They are part of the model and **taken as public**. Whatever they were trained "
                 "on is not protected here; if that "
                 "was these records, this guarantee does not hold for the model as a whole.\n");
    lathe_buffer_add(out, "- The records that were held out for testing, and any accuracy or "
                          "prediction made on them. The guarantee is for the training records.\n"
                          "- The rest of the run's folder. The loss, the share clipped, the batch "
                          "sizes, the non-private accuracy, the warnings and the data's hash are "
                          "not private. Publish only what `dp.release` writes.\n");
    if (lathe_run_is_secure(trainer->run))
        lathe_buffer_add(
            out, "- Steps that other forks of this run take after this statement was written.\n");
    else
        lathe_buffer_add(out, "- Other forks of this seeded run. They reuse its noise, so two "
                              "models together can cancel it.\n");
}

static void add_ledger(lathe_buffer *out, const lathe_json *terms) {
    lathe_buffer_format(
        out,
        "- **Ledger:** these steps were charged to a Renyi filter over the whole data set. All "
        "secure trainings that it admits are together private with epsilon = %s and delta = %s.\n",
        lathe_format_up(lathe_json_get_number(terms, "epsilon", NAN), 4).text,
        lathe_format_up(lathe_json_get_number(terms, "delta", NAN), 4).text);
}

static void add_model(lathe_buffer *out, const lathe_dp_model *model) {
    if (model->net) {
        const lathe_network *network = &model->net->network;
        lathe_buffer_format(out, "\n- **Model:** `%s` on %lld inputs, from %s weights",
                            network->arch, (long long)model->inputs,
                            network->loaded ? "given" : "random");
        if (network->frozen)
            lathe_buffer_format(out, ", with freeze=%d", network->frozen);
        lathe_buffer_format(out, "; all %lld trained weights are clipped as one gradient",
                            (long long)model->count);
        return;
    }
    lathe_buffer_format(out, "\n- **Model:** %s, %lld",
                        model->depth > 1 ? "dense tanh layers" : "softmax regression",
                        (long long)model->inputs);
    for (int64_t i = 0; i < model->depth; i++)
        lathe_buffer_format(out, "-%lld", (long long)model->layers[i].outputs);
}

/* Nothing here may come from the data, its file or the run's folder: a release publishes it. */
static void add_run(lathe_buffer *out, const lathe_dp_training *training,
                    const lathe_strings *notes) {
    const lathe_dp_trainer *trainer = &training->trainer;
    lathe_buffer_add(out, "\n## This run\n\n- **Predicts:** ");
    lathe_escape_markdown(out, trainer->data.target ? trainer->data.target : "its labels");
    add_model(out, &trainer->model);
    lathe_buffer_format(out, "\n- **Training:** %.0f steps of plain SGD; clipping norm C ",
                        training->tally.steps);
    add_range(out, training->history, "clip");
    lathe_buffer_add(out, "; learning rate ");
    add_range(out, training->history, "lr");
    lathe_buffer_format(out, "\n- **Noise and sampling:** ChaCha20, %s\n",
                        lathe_run_is_secure(trainer->run)
                            ? "under a key from the operating system that was never stored"
                            : "under a key made from the stored seed");
    if (training->budget.payer.run)
        add_ledger(out, training->budget.payer.ledger.terms);
    for (size_t i = 0; i < notes->count; i++)
        lathe_buffer_format(out, "- **Note:** %s.\n", notes->items[i]);
}

/* The model carries the statement; the run's own copy also says which run and data it is about. */
static void save_model(const lathe_dp_training *training, const lathe_dp_guarantee *guarantee) {
    const lathe_dp_trainer *trainer = &training->trainer;
    lathe_run *run = trainer->run;
    lathe_strings notes = caveats(training, guarantee->course);
    lathe_warn_each(run, &notes);
    lathe_buffer text = {0};
    lathe_dp_statement(&text, guarantee);
    add_limits(&text, trainer);
    add_run(&text, training, &notes);
    lathe_strings_free(&notes);
    lathe_dp_promise promise = {guarantee->epsilon,
                                guarantee->delta,
                                lathe_run_is_secure(run),
                                .classes_from_rows = !trainer->data.classes_declared,
                                .rare_class = lathe_dp_trainer_names_few(trainer),
                                .statement = text.data};
    char *obstacle = lathe_dp_release_obstacle(&trainer->encoding, &promise);
    lathe_result_bool(run, "releasable", !obstacle);
    free(obstacle);
    lathe_dp_classifier_save(run, &trainer->model, &trainer->encoding, &promise);
    lathe_buffer_format(&text, "\n## Left out of a release\n\n- **Run:** %s\n- **Data:** ",
                        lathe_run_id(run));
    lathe_escape_markdown(&text, lathe_path_name(trainer->data.name));
    lathe_buffer_format(&text, ", with %lld rows held out\n", (long long)trainer->test.count);
    lathe_dp_show_statement(run, text.data);
    lathe_buffer_free(&text);
}

/* A warning and no result, because a fork that changes nothing has its parent's results. */
static void warn_of_seeded_family(const lathe_dp_budget *budget) {
    lathe_dp_course family = lathe_dp_budget_family(budget);
    lathe_dp_meter meter = budget->meter;
    meter.renyi = false;
    lathe_warn(budget->run,
               "combined spend: this fork and its family took %.0f steps, which comes to epsilon "
               "%s even with independent noise; seeded forks share theirs",
               lathe_dp_course_steps(&family),
               lathe_format_up(lathe_dp_measure(&meter, &family), 4).text);
    free(family.phases);
}

void lathe_dp_report_training(lathe_dp_training *training) {
    const lathe_dp_budget *budget = &training->budget;
    lathe_run *run = budget->run;
    if (!lathe_run_is_secure(run) && lathe_run_parent(run) && !lathe_run_is_replay(run))
        warn_of_seeded_family(budget);
    lathe_dp_course spent =
        lathe_run_is_secure(run) ? lathe_dp_budget_family(budget) : lathe_dp_budget_spent(budget);
    lathe_dp_guarantee guarantee = {.subject = "The training of this model",
                                    .unit = training->trainer.data.privacy_unit,
                                    .n = budget->n,
                                    .delta = budget->meter.delta,
                                    .filter_order = budget->meter.order,
                                    .course = &spent};
    if (!lathe_run_is_secure(run))
        guarantee.notice = "**This model is not for release.** The run is seeded, and anyone with "
                           "the seed can remove the noise. Train again with `secure=true`.";
    lathe_dp_bounds bounds;
    if (budget->meter.renyi) {
        /* A filter proves its budget. The running sum at a freely chosen stop is no guarantee. */
        guarantee.rdp = lathe_dp_measure(&budget->meter, &spent);
        guarantee.epsilon = fmax(budget->target, guarantee.rdp);
        lathe_result(run, "epsilon_used", guarantee.rdp);
    } else if (lathe_dp_account(&spent, guarantee.delta, budget->meter.effort, &bounds,
                                lathe_run_error(run))) {
        guarantee.epsilon = bounds.epsilon;
        guarantee.lower = bounds.lower;
        guarantee.rdp = bounds.rdp.epsilon;
    }
    if (lathe_ok(lathe_run_context(run))) {
        report_results(training, guarantee.epsilon);
        save_model(training, &guarantee);
        save_predictions(&training->trainer);
    }
    free(spent.phases);
}
