/* What a private training leaves behind: results, the model, predictions and the statement. */
#include "base/escape.h"
#include "base/number.h"
#include "io/csv.h"
#include "io/safetensors.h"
#include "methods/dp/statement.h"
#include "methods/dp/training.h"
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
}

/* The weights file also carries the encoding, so that it is usable alone. */
static void save_model(const lathe_dp_trainer *trainer, const lathe_dp_guarantee *guarantee) {
    lathe_run *run = trainer->run;
    lathe_json *encoding = lathe_encoding_to_json(&trainer->encoding);
    lathe_json *metadata = lathe_json_object();
    char *text = lathe_json_text(encoding, false);
    lathe_json_set_text(metadata, "format", "1");
    lathe_json_set_text(metadata, "task", "dp.train");
    lathe_json_set_text(metadata, "activation", "tanh");
    lathe_json_set_text(metadata, "epsilon", lathe_format_exact(guarantee->epsilon).text);
    lathe_json_set_text(metadata, "delta", lathe_format_exact(guarantee->delta).text);
    lathe_json_set_text(metadata, "secure", lathe_run_is_secure(run) ? "true" : "false");
    lathe_json_set_text(metadata, "encoding", text);
    lathe_state state = lathe_dp_model_state(&trainer->model);
    if (lathe_safetensors_save(lathe_artifact(run, "model", "model.safetensors"), &state, metadata,
                               lathe_run_error(run)))
        lathe_json_save(encoding, lathe_artifact(run, "encoding", "encoding.json"),
                        LATHE_WRITE_QUICK, lathe_run_error(run));
    lathe_state_free(&state);
    free(text);
    lathe_json_free(metadata);
    lathe_json_free(encoding);
}

static void save_predictions(lathe_dp_trainer *trainer) {
    const lathe_examples *test = &trainer->test;
    char *const *classes = trainer->encoding.classes.items;
    const lathe_column *ids = trainer->data.ids;
    lathe_error *error = lathe_run_error(trainer->run);
    float *confidence = lathe_alloc_data((size_t)test->count + 1, sizeof *confidence, error);
    lathe_csv csv;
    if (confidence &&
        lathe_csv_open(&csv, lathe_artifact(trainer->run, "predictions", "predictions.csv"),
                       error)) {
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
        lathe_csv_commit(&csv, error);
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

/* What happened in this run that bears on its guarantee, as plain sentences. */
static lathe_strings caveats(const lathe_dp_training *training, double steps_spent) {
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
    if (training->tally.exhausted > 0 && !lathe_stopping(budget->run))
        lathe_strings_take(&list, lathe_format("stopped early, after %.0f steps: one more would "
                                               "pass the target of epsilon %s",
                                               training->tally.steps,
                                               lathe_format_up(budget->target, 6).text));
    else if (lathe_stopping(budget->run) && !filtered)
        lathe_strings_take(&list, lathe_format("stopped by hand after %.0f steps, and epsilon is "
                                               "for those; if what the run showed decided when, "
                                               "quote the whole plan's epsilon instead",
                                               training->tally.steps));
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
    lathe_buffer_add(out, "- The column names, their categories and the class names. They are "
                          "read from the data and stored with the model, as public.\n");
    if (lathe_encoding_from_data(&trainer->encoding))
        lathe_buffer_add(out, "- **The scaling of numbers.** Their means and deviations come from "
                              "the training records without noise, shape every gradient and are "
                              "stored with the model. The guarantee holds only if they are public; "
                              "`feature_range` avoids them.\n");
    lathe_buffer_format(out,
                        "- The %lld held-out rows, and the accuracy and predictions made on them.\n"
                        "- The rest of the run's folder. The loss, the share clipped, the batch "
                        "sizes, the non-private accuracy, the warnings and the data's hash are "
                        "not private. Release only the model, its encoding and this statement.\n",
                        (long long)trainer->test.count);
    if (lathe_run_is_secure(trainer->run))
        lathe_buffer_add(out, "- Steps that other forks of this run took after it had started.\n");
    else
        lathe_buffer_add(out, "- Other forks of this seeded run. They reuse its noise, so two "
                              "models together can cancel it.\n");
}

static void add_run(lathe_buffer *out, const lathe_dp_training *training,
                    const lathe_strings *notes) {
    const lathe_dp_trainer *trainer = &training->trainer;
    lathe_buffer_format(out, "\n## This run\n\n- **Run:** %s\n- **Data:** ",
                        lathe_run_id(trainer->run));
    lathe_escape_markdown(out, lathe_path_name(trainer->data.name));
    lathe_buffer_add(out, ", predicting ");
    lathe_escape_markdown(out, trainer->data.target ? trainer->data.target : "its labels");
    lathe_buffer_format(out, "\n- **Model:** %s, %lld",
                        trainer->model.depth > 1 ? "dense tanh layers" : "softmax regression",
                        (long long)trainer->train.width);
    for (int64_t i = 0; i < trainer->model.depth; i++)
        lathe_buffer_format(out, "-%lld", (long long)trainer->model.layers[i].outputs);
    lathe_buffer_format(out, "\n- **Training:** %.0f steps of plain SGD; clipping norm C ",
                        training->tally.steps);
    add_range(out, training->history, "clip");
    lathe_buffer_add(out, "; learning rate ");
    add_range(out, training->history, "lr");
    lathe_buffer_format(out, "\n- **Noise and sampling:** ChaCha20, %s\n",
                        lathe_run_is_secure(trainer->run)
                            ? "under a key from the operating system that was never stored"
                            : "under a key made from the stored seed");
    for (size_t i = 0; i < notes->count; i++)
        lathe_buffer_format(out, "- **Note:** %s.\n", notes->items[i]);
}

static void save_statement(const lathe_dp_training *training, const lathe_dp_guarantee *guarantee) {
    lathe_run *run = training->trainer.run;
    lathe_strings notes = caveats(training, lathe_dp_course_steps(guarantee->course));
    for (size_t i = 0; i < notes.count; i++)
        lathe_warn(run, "%s", notes.items[i]);
    lathe_buffer text = {0};
    lathe_dp_statement(&text, guarantee);
    add_limits(&text, &training->trainer);
    add_run(&text, training, &notes);
    lathe_strings_free(&notes);
    lathe_artifact_text(run, "statement", "statement.md", text.data);
    lathe_view *view = lathe_view_new(LATHE_VIEW_TEXT, "privacy statement");
    view->text = lathe_buffer_take(&text);
    lathe_show(run, "statement", view);
}

void lathe_dp_report_training(lathe_dp_training *training) {
    const lathe_dp_budget *budget = &training->budget;
    lathe_run *run = budget->run;
    lathe_dp_course spent = lathe_dp_budget_spent(budget);
    lathe_dp_guarantee guarantee = {.subject = "The training of this model",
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
        save_model(&training->trainer, &guarantee);
        save_predictions(&training->trainer);
        save_statement(training, &guarantee);
    }
    free(spent.phases);
}
