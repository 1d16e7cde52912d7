/* A run that a C program steers. Like a script, the program holds it at exact steps. */
#include "api/outcome.h"
#include "run/control.h"

#include <math.h>

static const char ORIGIN[] = "library";

struct lathe_job {
    lathe_run *run; /* NULL if it could not start, for the reason in `error` */
    lathe_error error, refusal;
};

bool lathe_job_run_to(lathe_job *job, int64_t step) {
    if (!job->run)
        return false;
    lathe_run_hold_at(job->run, step);
    for (uint64_t seen = 0; lathe_run_held(job->run) < 0; seen = lathe_await_runs(seen, 1))
        if (lathe_run_wait(job->run, 0))
            return false;
    /* With more jobs waiting than there are cores, the last would otherwise never start. */
    lathe_core_give_back(job->run);
    return true;
}

lathe_job *lathe_job_start(const char *task, const char *const *settings, const char *runs) {
    lathe_job *job = LATHE_NEW(lathe_job);
    lathe_config *config = lathe_api_config(task, settings, &job->error);
    if (config)
        job->run = lathe_start(config, &(lathe_launch){.runs = runs, .held = true}, &job->error);
    lathe_config_free(config);
    lathe_job_run_to(job, 0);
    return job;
}

lathe_job *lathe_job_resume(const char *run, const char *runs) {
    lathe_job *job = LATHE_NEW(lathe_job);
    char *dir = lathe_api_select(run, runs, &job->error);
    if (dir)
        job->run = lathe_resume(dir, &(lathe_launch){.runs = runs, .held = true}, &job->error);
    free(dir);
    lathe_job_run_to(job, 0);
    return job;
}

lathe_job *lathe_job_fork(const char *run, int64_t at, const char *const *settings,
                          const char *runs) {
    lathe_job *job = LATHE_NEW(lathe_job);
    char *dir = lathe_api_select(run, runs, &job->error);
    lathe_json *changes = lathe_api_settings(settings, &job->error);
    if (!job->error.code)
        job->run =
            lathe_fork(dir, at, changes, &(lathe_launch){.runs = runs, .held = true}, &job->error);
    lathe_json_free(changes);
    free(dir);
    lathe_job_run_to(job, at < 0 ? 0 : at);
    return job;
}

bool lathe_job_wait(lathe_job *job, double seconds) {
    if (!job->run)
        return true;
    lathe_run_hold_at(job->run, INT64_MAX);
    return lathe_run_wait(job->run, seconds);
}

const char *lathe_job_steer(lathe_job *job, const char *const *settings) {
    if (!job->run)
        return job->error.message;
    job->refusal = (lathe_error){0};
    lathe_json *edits = lathe_api_settings(settings, &job->refusal);
    if (!job->refusal.code)
        lathe_run_order(job->run, (lathe_order){LATHE_DO_SET, edits, ORIGIN}, &job->refusal);
    lathe_json_free(edits);
    return job->refusal.code ? job->refusal.message : NULL;
}

const char *lathe_job_id(const lathe_job *job) {
    return job->run ? lathe_run_id(job->run) : NULL;
}

int64_t lathe_job_step(const lathe_job *job) {
    return job->run ? lathe_run_progress(job->run).step : 0;
}

double lathe_job_last(const lathe_job *job, const char *series) {
    double value;
    return job->run && lathe_run_last(job->run, series, &value) ? value : NAN;
}

static lathe_outcome *conclude(lathe_job *job, bool stop_was_asked) {
    lathe_outcome *outcome = LATHE_NEW(lathe_outcome);
    outcome->error = job->error;
    if (job->run) {
        lathe_run_wait(job->run, INFINITY);
        outcome->report = lathe_run_report(job->run);
        outcome->error = lathe_run_failure(job->run);
        if (lathe_run_status(job->run) == LATHE_STOPPED && !stop_was_asked)
            lathe_fail(&outcome->error, LATHE_CANCELLED, "the run was stopped");
    }
    lathe_run_release(job->run);
    free(job);
    return outcome;
}

lathe_outcome *lathe_job_finish(lathe_job *job) {
    lathe_job_wait(job, 0);
    return conclude(job, false);
}

lathe_outcome *lathe_job_stop(lathe_job *job) {
    if (job->run) /* one that has ended refuses, which is as good */
        lathe_run_order(job->run, (lathe_order){LATHE_DO_STOP, NULL, ORIGIN}, NULL);
    return conclude(job, true);
}
