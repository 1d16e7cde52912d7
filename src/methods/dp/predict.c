/* dp.predict: labels new rows with a model from dp.train or a release. It spends no privacy. */
#include "methods/dp/classifier.h"
#include "methods/dp/network.h"
#include "methods/dp/tasks.h"
#include "run/reporting.h"

#include <math.h>

enum { SHOWN_ROWS = 200 };

static const lathe_param params[] = {
    {"model", LATHE_INPUT, NULL,
     "a dp.train run (id, name or folder), its model file, or a release",
     LATHE_ESSENTIAL | LATHE_OR_RUN, .automatic = "a generated one"},
    {"data", LATHE_INPUT, NULL, "the rows to label; columns are matched by name", LATHE_ESSENTIAL,
     .choices = LATHE_BUILTIN_DATA},
    {"target", LATHE_COLUMN, NULL, "a column of true labels, for the accuracy",
     .automatic = "the model's"},
    {0},
};

static const lathe_view_spec views[] = {
    {"classes", "rows by predicted class", .overview = true},
    {"predictions", "the first predictions", .overview = true},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "model") == lathe_config_has(config, "data"))
        return true;
    return lathe_refuse(error, "%s",
                        lathe_config_has(config, "model")
                            ? "data: is needed (the rows to label)"
                            : "model: is needed (a model from dp.train, or a release)");
}

typedef struct {
    lathe_dp_classifier classifier;
    lathe_dataset data;
    lathe_examples examples;
    int64_t *predicted; /* [examples.count] */
    float *confidence;
} labelling;

static bool read_rows(labelling *job, lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    const lathe_encoding *encoding = &job->classifier.encoding;
    lathe_error *error = lathe_run_error(run);
    lathe_dataset *data = &job->data;
    if (!lathe_config_has(config, "model"))
        return lathe_dp_classifier_generate(&job->classifier, run, data) &&
               lathe_encode(&job->examples, encoding, data, data->split.test, LATHE_F32, error);
    if (!lathe_dp_classifier_load(&job->classifier, lathe_config_text(config, "model"),
                                  lathe_run_context(run)) ||
        !lathe_dataset_read(data, lathe_config_text(config, "data"), lathe_run_context(run)->cancel,
                            error))
        return false;
    if (lathe_config_has(config, "target")) {
        lathe_replace(&job->classifier.encoding.target, lathe_config_text(config, "target"));
        if (!lathe_table_column(data->table, encoding->target, error))
            return lathe_error_at(error, "target");
    }
    return data->array.data
               ? lathe_encode(&job->examples, encoding, data, data->usable, LATHE_F32, error)
               : lathe_encode_table(&job->examples, encoding, data->table, LATHE_F32, error);
}

/* Marks the columns that go beside the predictions: those that the model does not read, such as an
 * identifier or the true label. The caller frees it. */
static bool *carried_columns(const labelling *job) {
    const lathe_table *table = job->data.table;
    bool *carried = lathe_alloc((size_t)table->width + 1, sizeof *carried);
    if (job->data.array.data)
        return carried;
    for (int64_t i = 0; i < table->width; i++)
        carried[i] = !lathe_listed("row,predicted,confidence", table->columns[i].name);
    for (int64_t i = 0; i < job->classifier.encoding.count; i++) {
        const char *name = job->classifier.encoding.columns[i].name;
        carried[lathe_table_column(table, name, NULL) - table->columns] = false;
    }
    return carried;
}

static void save_predictions(const labelling *job, lathe_run *run) {
    const lathe_table *table = job->data.table;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "predictions", NULL))
        return;
    bool *carried = carried_columns(job);
    lathe_csv_text(&csv, "row");
    for (int64_t c = 0; c < table->width; c++)
        if (carried[c])
            lathe_csv_text(&csv, table->columns[c].name);
    lathe_csv_header(&csv, "predicted,confidence");
    for (int64_t i = 0; i < job->examples.count; i++) {
        int64_t row = job->examples.rows[i];
        lathe_label scratch;
        lathe_csv_number(&csv, (double)row);
        for (int64_t c = 0; c < table->width; c++)
            if (carried[c])
                lathe_csv_text(&csv, lathe_column_text(&table->columns[c], row, &scratch));
        lathe_csv_text(&csv, job->classifier.encoding.classes.items[job->predicted[i]]);
        lathe_csv_number(&csv, round(job->confidence[i] * 1e6) / 1e6);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(run, &csv);
    free(carried);
}

static void show_predictions(const labelling *job, lathe_run *run) {
    const lathe_strings *classes = &job->classifier.encoding.classes;
    double *counts = lathe_alloc(classes->count, sizeof *counts);
    lathe_view *table = lathe_table_view(views[1].title, "row,predicted,confidence");
    for (int64_t i = 0; i < job->examples.count; i++) {
        counts[job->predicted[i]]++;
        if (i >= SHOWN_ROWS)
            continue;
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_number((double)job->examples.rows[i]));
        lathe_json_push(row, lathe_json_string(classes->items[job->predicted[i]]));
        lathe_json_push(row, lathe_json_number(job->confidence[i]));
    }
    lathe_view *bars = lathe_view_new(LATHE_VIEW_BARS, views[0].title);
    lathe_view_label(bars, NULL, "rows");
    for (size_t i = 0; i < classes->count; i++)
        lathe_view_add_bar(bars, classes->items[i], counts[i], NULL);
    lathe_show(run, "classes", bars);
    lathe_show(run, "predictions", table);
    free(counts);
}

static void report(const labelling *job, lathe_run *run) {
    double accuracy = lathe_dp_accuracy(&job->examples, job->predicted);
    lathe_result(run, "rows", (double)job->examples.count);
    if (!isnan(accuracy))
        lathe_result(run, "accuracy", accuracy);
    lathe_result_bool(run, "generated", job->classifier.promise.generated);
    lathe_warn_each(run, &job->data.notes);
    lathe_warn_each(run, &job->examples.notes);
    save_predictions(job, run);
    show_predictions(job, run);
}

static void predict(lathe_run *run) {
    lathe_error *error = lathe_run_error(run);
    labelling job = {0};
    if (read_rows(&job, run)) {
        job.predicted = lathe_alloc_data((size_t)job.examples.count + 1, sizeof(int64_t), error);
        job.confidence = lathe_alloc_data((size_t)job.examples.count + 1, sizeof(float), error);
    }
    if (job.predicted && job.confidence) {
        lathe_dp_network_scale(&job.classifier.model, &job.data, &job.examples);
        lathe_dp_predict(&job.classifier.model, &job.examples, job.predicted, job.confidence);
        if (lathe_ok(lathe_run_context(run)))
            report(&job, run);
    }
    free(job.predicted);
    free(job.confidence);
    lathe_examples_free(&job.examples);
    lathe_dataset_free(&job.data);
    lathe_dp_classifier_free(&job.classifier);
}

const lathe_task lathe_dp_predict_task = {
    .name = "dp.predict",
    .summary = "label new rows with a private model or a release",
    .params = (const lathe_param *const[]){params, lathe_dp_out_params, NULL},
    .views = views,
    .headline = "rows",
    .prepare = prepare,
    .run = predict,
};
