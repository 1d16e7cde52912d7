/* Reading an outcome. */
#include "api/outcome.h"

#include "api/setup.h"
#include "plot/png.h"
#include "run/graph_export.h"

#include <math.h>

const char *lathe_outcome_error(const lathe_outcome *outcome) {
    return outcome->error.code ? outcome->error.message : NULL;
}

int lathe_outcome_code(const lathe_outcome *outcome) {
    return lathe_exit_status(outcome->error.code);
}

const char *lathe_outcome_run(const lathe_outcome *outcome) {
    return lathe_json_get_text(outcome->report, "run", NULL);
}

const char *lathe_outcome_status(const lathe_outcome *outcome) {
    return lathe_json_get_text(outcome->report, "status", NULL);
}

double lathe_outcome_number(const lathe_outcome *outcome, const char *name) {
    const lathe_json *value = lathe_json_get(lathe_json_get(outcome->report, "results"), name);
    return lathe_json_is(value, LATHE_JSON_BOOL) ? value->truth : lathe_json_to_number(value, NAN);
}

const char *lathe_outcome_text(const lathe_outcome *outcome, const char *name) {
    return lathe_json_get_text(lathe_json_get(outcome->report, "results"), name, NULL);
}

const char *lathe_outcome_artifact(const lathe_outcome *outcome, const char *name) {
    return lathe_json_get_text(lathe_json_get(outcome->report, "artifacts"), name, NULL);
}

/* NULL if there is no run. */
static const lathe_record *record_of(lathe_outcome *outcome) {
    const char *dir = lathe_json_get_text(outcome->report, "dir", NULL);
    if (dir && !outcome->record)
        outcome->record = lathe_record_open(dir, LATHE_READ_LOGS);
    return dir ? outcome->record : NULL;
}

size_t lathe_outcome_series(lathe_outcome *outcome, const char *name, const double **steps,
                            const double **values) {
    const lathe_record *record = record_of(outcome);
    const lathe_history *series = record ? lathe_record_series(record, name) : NULL;
    if (steps)
        *steps = series ? series->steps : NULL;
    if (values)
        *values = series ? series->values : NULL;
    return series ? series->count : 0;
}

static bool save_view(const lathe_view *view, const char *path, lathe_error *error) {
    if (lathe_ends_with(path, ".png"))
        return lathe_plot_png(view, NULL, LATHE_PNG_WIDTH, LATHE_PNG_HEIGHT, path, error);
    if (lathe_ends_with(path, ".csv"))
        return lathe_view_save_csv(view, path, error);
    if (lathe_ends_with(path, ".dot") || lathe_ends_with(path, ".graphml"))
        return lathe_graph_save(view, path, error);
    return lathe_refuse(error, "%s: the name must end in .png, .csv, .dot or .graphml", path);
}

const char *lathe_outcome_export(lathe_outcome *outcome, const char *name, const char *path) {
    const lathe_record *record = record_of(outcome);
    if (!record)
        return "there is no run to take a view from";
    lathe_error *error = &outcome->export_error;
    *error = (lathe_error){0};
    LATHE_JSON_EACH (input, record->inputs)
        if (lathe_same_file(path, lathe_json_get_text(input, "path", "")))
            lathe_refuse(error, "%s is a run's input '%s', and is never overwritten", path,
                         input->key);
    lathe_view *view = error->code ? NULL : lathe_record_view(record, name, NULL, error);
    bool saved = view && save_view(view, path, error);
    lathe_view_free(view);
    return saved ? NULL : error->message;
}

const char *lathe_outcome_json(lathe_outcome *outcome) {
    if (!outcome->json)
        outcome->json = lathe_json_text(outcome->report, true);
    return outcome->json;
}

void lathe_outcome_free(lathe_outcome *outcome) {
    if (!outcome)
        return;
    lathe_record_free(outcome->record);
    lathe_json_free(outcome->report);
    free(outcome->json);
    free(outcome);
}
