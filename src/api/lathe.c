#include "lathe/lathe.h"

#include "api/setup.h"
#include "base/version.h"
#include "run/control.h"

#include <math.h>

struct lathe_outcome {
    lathe_error error;
    lathe_json *report;
    char *json;
};

const char *lathe_version(void) {
    return LATHE_VERSION;
}

static lathe_config *configure(const char *name, const char *const *pairs, lathe_error *error) {
    lathe_setup();
    const lathe_task *task = lathe_task_find(name, error);
    lathe_json *settings = lathe_json_object();
    for (; pairs && *pairs; pairs++)
        lathe_settings_add(settings, *pairs, error);
    lathe_config *config = error->code ? NULL : lathe_config_make(task, settings, error);
    lathe_json_free(settings);
    return config;
}

lathe_outcome *lathe_ask(const char *task, const char *const *settings) {
    lathe_outcome *outcome = LATHE_NEW(lathe_outcome);
    lathe_config *config = configure(task, settings, &outcome->error);
    lathe_answer answer = {0};
    if (config && lathe_calculate(config, NULL, &answer, &outcome->error)) {
        lathe_json *report = outcome->report = lathe_json_object();
        lathe_json_set_text(report, "task", config->task->name);
        lathe_json_set(report, "config", lathe_json_copy(config->values));
        lathe_json_set(report, "results", lathe_json_copy(answer.results));
        lathe_json_set(report, "warnings", lathe_json_strings(&answer.warnings));
    }
    lathe_answer_free(&answer);
    lathe_config_free(config);
    return outcome;
}

lathe_outcome *lathe_perform(const char *task, const char *const *settings, const char *runs) {
    lathe_outcome *outcome = LATHE_NEW(lathe_outcome);
    lathe_config *config = configure(task, settings, &outcome->error);
    lathe_run *run =
        config ? lathe_start(config, &(lathe_launch){.runs = runs}, &outcome->error) : NULL;
    if (run) {
        lathe_run_wait(run, INFINITY);
        outcome->report = lathe_run_report(run);
        outcome->error = lathe_run_failure(run);
        if (lathe_run_status(run) == LATHE_STOPPED)
            lathe_fail(&outcome->error, LATHE_CANCELLED, "the run was stopped");
    }
    lathe_run_release(run);
    lathe_config_free(config);
    return outcome;
}

const char *lathe_outcome_error(const lathe_outcome *outcome) {
    return outcome->error.code ? outcome->error.message : NULL;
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

const char *lathe_outcome_json(lathe_outcome *outcome) {
    if (!outcome->json)
        outcome->json = lathe_json_text(outcome->report, true);
    return outcome->json;
}

void lathe_outcome_free(lathe_outcome *outcome) {
    if (!outcome)
        return;
    lathe_json_free(outcome->report);
    free(outcome->json);
    free(outcome);
}
