/* The public header's ways in: its words become settings, a config or a run's folder. */
#include "api/outcome.h"
#include "api/setup.h"
#include "base/version.h"
#include "run/control.h"
#include "run/store.h"
#include "script/script.h"

const char *lathe_version(void) {
    return LATHE_VERSION;
}

lathe_json *lathe_api_settings(const char *const *pairs, lathe_error *error) {
    lathe_json *settings = lathe_json_object();
    for (; pairs && *pairs; pairs++)
        lathe_settings_add(settings, *pairs, error);
    return settings;
}

lathe_config *lathe_api_config(const char *name, const char *const *pairs, lathe_error *error) {
    lathe_setup();
    if (!name) {
        lathe_refuse(error, "no task was named");
        return NULL;
    }
    const lathe_task *task = lathe_script_find_task(name, error);
    lathe_json *settings = lathe_api_settings(pairs, error);
    lathe_config *config = error->code ? NULL : lathe_config_make(task, settings, error);
    lathe_json_free(settings);
    return config;
}

char *lathe_api_select(const char *run, const char *runs, lathe_error *error) {
    lathe_setup();
    if (!run) {
        lathe_refuse(error, "no run was named");
        return NULL;
    }
    char *folder = lathe_runs_folder(runs), *dir = lathe_run_select(folder, run, error);
    free(folder);
    /* A job of this program's may be ahead of its folder. */
    lathe_run *live = dir ? lathe_run_find(lathe_path_name(dir)) : NULL;
    if (live)
        lathe_run_publish(live);
    lathe_run_release(live);
    return dir;
}

lathe_outcome *lathe_ask(const char *task, const char *const *settings) {
    lathe_outcome *outcome = LATHE_NEW(lathe_outcome);
    lathe_config *config = lathe_api_config(task, settings, &outcome->error);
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
    return lathe_job_finish(lathe_job_start(task, settings, runs));
}

lathe_outcome *lathe_read(const char *run, const char *runs) {
    lathe_outcome *outcome = LATHE_NEW(lathe_outcome);
    char *dir = lathe_api_select(run, runs, &outcome->error);
    if (!dir)
        return outcome;
    outcome->record = lathe_record_open(dir, LATHE_READ_LOGS);
    if (outcome->record->damage)
        lathe_refuse(&outcome->error, "%s", outcome->record->damage);
    else
        outcome->report = lathe_record_report(outcome->record);
    free(dir);
    return outcome;
}
