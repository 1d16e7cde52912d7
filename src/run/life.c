/* A run's thread from start to end, and what a handle tells of it. */
#include "run/engine.h"

#include "base/clock.h"
#include "run/need.h"

#include <unistd.h>

lathe_services lathe_engine_services;

lathe_run *lathe_run_new(const char *dir, lathe_json *document, const lathe_task *task, int lock,
                         const lathe_launch *launch) {
    lathe_run *run = LATHE_NEW(lathe_run);
    run->dir = lathe_copy(dir);
    run->task = task;
    run->lock = lock;
    run->document = document;
    run->config = lathe_config_restore(task, lathe_json_get(document, "start"),
                                       lathe_json_get(document, "given"));
    /* A key that the task has gained keeps this value, whatever its default becomes. */
    lathe_json_set(document, "start", lathe_json_copy(run->config->values));
    run->secure = lathe_config_bool(run->config, "secure");
    run->replaying = lathe_json_get_bool(document, "replay", false);
    run->parent = lathe_copy(lathe_json_get_text(document, "parent", NULL));
    run->family = lathe_copy(lathe_json_get_text(document, "family", lathe_run_id(run)));
    run->attempt = lathe_json_get_int(document, "attempt", 1);
    run->stop_at = lathe_json_get_int(document, "stop_at", INT64_MAX);
    run->key = run->secure ? lathe_key_from_system()
                           : lathe_key_from_seed((uint64_t)lathe_config_int(run->config, "seed"));
    run->labels = lathe_json_load(lathe_in(dir, "labels.json").text, NULL);
    run->references = 1;
    run->context.cancel = &run->cancel;

    lathe_json **objects[] = {&run->saved.values,    &run->saved.finished, &run->inner_results,
                              &run->effects,         &run->view_artifacts, &run->views,
                              &run->unwritten_views, &run->inbox};
    for (size_t i = 0; i < LATHE_COUNT(objects); i++)
        *objects[i] = lathe_json_object();
    run->commands = lathe_json_array();
    run->spent = lathe_json_array();
    run->orders = lathe_json_array();

    run->checkpoint_step = run->held = run->steps_to_pause = run->written_status = -1;
    run->progress = (lathe_progress){.checkpoint = -1, .last_good = -1};
    run->trend_stride = 1;
    run->hold_at = launch->held ? 0 : INT64_MAX;
    run->watched = launch->watched;
    run->least_seconds = launch->least_seconds;
    pthread_mutex_init(&run->mutex, NULL);
    pthread_mutex_init(&run->writing, NULL);
    pthread_cond_init(&run->changed, NULL);
    pthread_cond_init(&run->keeper_wanted, NULL);
    return run;
}

/* Lets go of the folder and of all that is large; a handle may live long after. */
static void close_run(lathe_run *run) {
    lathe_lines_close(&run->metrics);
    lathe_lines_close(&run->journal);
    lathe_lines_close(&run->log);
    if (run->lock >= 0)
        close(run->lock);
    run->lock = -1;
    lathe_saved_free(&run->saved);
    lathe_context_free(&run->context);
    lathe_wipe(&run->key, sizeof run->key);
}

void lathe_run_release(lathe_run *run) {
    if (!run || --run->references > 0)
        return;
    close_run(run);
    lathe_json *values[] = {run->labels,         run->position, run->schedule, run->commands,
                            run->effects,        run->spent,    run->views,    run->document,
                            run->inner_results,  run->orders,   run->inbox,    run->view_artifacts,
                            run->unwritten_views};
    for (size_t i = 0; i < LATHE_COUNT(values); i++)
        lathe_json_free(values[i]);
    for (size_t i = 0; i < run->series_count; i++)
        free(run->series[i].name);
    free(run->series);
    free(run->row.items);
    free(run->unwritten.items);
    lathe_strings_free(&run->paths);
    lathe_strings_free(&run->artifact_paths);
    lathe_config_free(run->config);
    pthread_mutex_destroy(&run->mutex);
    pthread_mutex_destroy(&run->writing);
    pthread_cond_destroy(&run->changed);
    pthread_cond_destroy(&run->keeper_wanted);
    free(run->parent);
    free(run->family);
    free(run->dir);
    free(run);
}

void lathe_run_set_status(lathe_run *run, lathe_status status, const char *message) {
    run->status = status;
    lathe_json_set_text(run->document, "message", message);
    run->dirty = run->urgent = true;
    pthread_cond_signal(&run->keeper_wanted);
    pthread_cond_broadcast(&run->changed);
    lathe_announce();
}

void lathe_run_await_core(lathe_run *run) {
    for (uint64_t seen = 0;; seen = lathe_await_runs(seen, 1)) {
        bool taken = lathe_core_take(run);
        pthread_mutex_lock(&run->mutex);
        bool ending = run->ending_asked != LATHE_GOING;
        lathe_status status = taken ? LATHE_RUNNING : LATHE_QUEUED;
        if (status != run->status)
            lathe_run_set_status(run, status, NULL);
        pthread_mutex_unlock(&run->mutex);
        if (taken || ending)
            return;
    }
}

static void record_inputs(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_json *known = lathe_json_copy(lathe_json_get(run->document, "inputs"));
    pthread_mutex_unlock(&run->mutex);
    lathe_json *inputs = lathe_inputs_describe(run->config, known, lathe_run_error(run));
    lathe_json_free(known);
    pthread_mutex_lock(&run->mutex);
    lathe_json_set(run->document, "inputs", inputs);
    run->dirty = true;
    pthread_mutex_unlock(&run->mutex);
}

static void run_task(lathe_run *run) {
    lathe_run_await_core(run);
    run->clock_zero = lathe_clock() - lathe_run_progress(run).seconds;
    if (lathe_run_status(run) == LATHE_QUEUED)
        lathe_fail(lathe_run_error(run), LATHE_CANCELLED, "stopped while it was queued");
    else
        record_inputs(run);
    if (!lathe_ok(&run->context))
        return;
    lathe_stages_begin(run);
    run->task->run(run);
    lathe_need_explain(run);
    lathe_stages_end(run);
    if (run->position)
        lathe_fail(lathe_run_error(run), LATHE_FAILED,
                   "with these settings the task never reaches the checkpoint's stage '%s'",
                   lathe_json_get_text(run->position, "stage", ""));
}

static lathe_status outcome(lathe_run *run) {
    lathe_code code = run->context.error.code;
    if (code)
        return code == LATHE_CANCELLED ? LATHE_STOPPED : LATHE_RUN_FAILED;
    /* A replay of a run that was cut short has done its work on getting as far. */
    return run->ending == LATHE_GOING || run->step >= run->stop_at ? LATHE_DONE : LATHE_STOPPED;
}

static void conclude(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    if (run->trouble.code)
        lathe_fail_from(lathe_run_error(run), &run->trouble);
    lathe_status status = outcome(run);
    if (status == LATHE_RUN_FAILED)
        run->failure = run->context.error;
    if (status == LATHE_DONE)
        run->progress.steps = run->progress.step;
    if (run->ending_asked != LATHE_GOING)
        run->orders_done = run->orders_queued;
    run->progress.rate = run->progress.pace = 0;
    lathe_json_set_text(run->document, "digest", run->secure ? NULL : run->saved.digest.hex);
    lathe_run_set_status(run, status, run->failure.code ? run->failure.message : NULL);
    pthread_mutex_unlock(&run->mutex);

    lathe_error error = {0};
    if (lathe_keeper_publish(run, &error) || status == LATHE_RUN_FAILED)
        return;
    pthread_mutex_lock(&run->mutex);
    run->failure = error;
    lathe_run_set_status(run, LATHE_RUN_FAILED, error.message);
    pthread_mutex_unlock(&run->mutex);
    lathe_keeper_publish(run, NULL);
}

static void *run_thread(void *argument) {
    lathe_run *run = argument;
    pthread_t keeper;
    bool kept = pthread_create(&keeper, NULL, lathe_keeper, run) == 0;
    if (kept)
        run_task(run);
    else
        lathe_fail(lathe_run_error(run), LATHE_FAILED, "the system refused another thread");
    lathe_artifacts_finish(run);
    if (run->replaying && outcome(run) != LATHE_STOPPED)
        lathe_replay_judge(run);
    lathe_core_give_back(run);

    pthread_mutex_lock(&run->mutex);
    run->closing = true;
    pthread_cond_signal(&run->keeper_wanted);
    pthread_mutex_unlock(&run->mutex);
    if (kept)
        pthread_join(keeper, NULL);
    conclude(run);
    close_run(run);
    lathe_active_remove(run);

    pthread_mutex_lock(&run->mutex);
    run->ended = true;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->mutex);
    lathe_announce();
    lathe_run_release(run);
    return NULL;
}

bool lathe_run_begin(lathe_run *run, lathe_error *error) {
    lathe_active_add(run);
    pthread_mutex_lock(&run->mutex);
    run->status = lathe_core_take(run) ? LATHE_RUNNING : LATHE_QUEUED;
    run->dirty = true;
    pthread_mutex_unlock(&run->mutex);
    run->references++;
    pthread_t thread;
    /* A resumed run's folder says that it has ended, until this is written. */
    if ((run->attempt == 1 || lathe_keeper_publish(run, error)) &&
        pthread_create(&thread, NULL, run_thread, run) == 0) {
        pthread_detach(thread);
        return true;
    }
    run->references--;
    lathe_core_give_back(run);
    lathe_active_remove(run);
    return lathe_fail(error, LATHE_FAILED, "the system refused another thread");
}

const char *lathe_run_id(const lathe_run *run) {
    return lathe_path_name(run->dir);
}

const char *lathe_run_dir(const lathe_run *run) {
    return run->dir;
}

lathe_status lathe_run_status(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    /* Whoever is told that it has ended may read its folder at once. */
    lathe_status status =
        run->ended || lathe_status_is_live(run->status) ? run->status : LATHE_RUNNING;
    pthread_mutex_unlock(&run->mutex);
    return status;
}

lathe_json *lathe_run_report(lathe_run *run) {
    lathe_status status = lathe_run_status(run);
    pthread_mutex_lock(&run->mutex);
    lathe_json *document = lathe_run_snapshot(run);
    pthread_mutex_unlock(&run->mutex);
    lathe_json *report = lathe_report_from(document, status, run->dir, run->labels);
    lathe_json_free(document);
    return report;
}

lathe_progress lathe_run_progress(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_progress progress = run->progress;
    pthread_mutex_unlock(&run->mutex);
    return progress;
}

bool lathe_run_last(lathe_run *run, const char *series, double *value) {
    bool found = false;
    pthread_mutex_lock(&run->mutex);
    for (size_t i = 0; i < run->series_count && !found; i++)
        if ((found = run->series[i].logged && lathe_same(run->series[i].name, series)))
            *value = run->series[i].last;
    pthread_mutex_unlock(&run->mutex);
    return found;
}

lathe_error lathe_run_failure(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_error failure = run->failure;
    pthread_mutex_unlock(&run->mutex);
    return failure;
}

bool lathe_run_wait(lathe_run *run, double seconds) {
    double deadline = lathe_clock() + seconds;
    pthread_mutex_lock(&run->mutex);
    while (!run->ended && lathe_clock() < deadline)
        lathe_wait_at_most(&run->changed, &run->mutex, deadline - lathe_clock());
    bool ended = run->ended;
    pthread_mutex_unlock(&run->mutex);
    return ended;
}

void lathe_run_hold_at(lathe_run *run, int64_t step) {
    pthread_mutex_lock(&run->mutex);
    run->hold_at = step;
    if (step > run->held)
        run->held = -1;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->mutex);
}

int64_t lathe_run_held(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    int64_t held = run->held;
    pthread_mutex_unlock(&run->mutex);
    return held;
}
