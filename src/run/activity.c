#include "run/activity.h"

#include "base/clock.h"
#include "run/engine.h"

bool lathe_activity(lathe_run *run, const char *text, double done) {
    lathe_progress *progress = &run->progress;
    pthread_mutex_lock(&run->mutex);
    run->dirty =
        run->dirty || strncmp(progress->activity, text, sizeof progress->activity - 1) != 0;
    snprintf(progress->activity, sizeof progress->activity, "%s", text);
    progress->activity_done = done;
    bool going = run->ending_asked == LATHE_GOING;
    pthread_mutex_unlock(&run->mutex);
    return going;
}

void lathe_abandon_step(lathe_run *run) {
    if (lathe_stopping(run))
        return;
    pthread_mutex_lock(&run->mutex);
    run->ending = run->ending_asked == LATHE_GOING ? LATHE_STOPPING : run->ending_asked;
    const lathe_json *order = lathe_json_at(run->orders, run->orders->count - 1);
    lathe_json *entry = lathe_entry(run->step, "stop", lathe_json_get_text(order, "origin", NULL));
    pthread_mutex_unlock(&run->mutex);
    lathe_journal(run, entry);
    lathe_stage_top(run)->stepping = false;
    if (run->ending == LATHE_INTERRUPTED || run->position)
        lathe_fail(lathe_run_error(run), LATHE_CANCELLED, "interrupted");
}

void lathe_await_command(lathe_run *run, const char *key, const char *view, const char *text) {
    if (run->replaying || run->schedule->count)
        return;
    lathe_json *question = lathe_json_object();
    lathe_json_set_number(question, "step", (double)run->step);
    lathe_json_set_text(question, "key", key);
    lathe_json_set_text(question, "text", text);
    lathe_json_set_text(question, "view", view);
    lathe_part_set(run, "appeal", "question", question);
    lathe_activity(run, "waiting for your answer", -1);
    pthread_mutex_lock(&run->mutex);
    run->orders_done = run->orders_queued - (int64_t)run->orders->count;
    while (!run->orders->count && run->ending_asked == LATHE_GOING && !run->troubled)
        lathe_wait_at_most(&run->changed, &run->mutex, 1);
    pthread_mutex_unlock(&run->mutex);
    lathe_part_set(run, "appeal", "question", NULL);
    lathe_activity(run, "", -1);
}

bool lathe_rests_next(lathe_run *run) {
    if (run->steps_to_pause == 0)
        return true;
    pthread_mutex_lock(&run->mutex);
    bool held = run->step + 1 >= run->hold_at;
    pthread_mutex_unlock(&run->mutex);
    /* A hook at every step must not pay for views each time: ten a second, after a burst of ten. */
    double now = held ? lathe_clock() : 0;
    if (!held || run->rest_due > now + 1)
        return false;
    run->rest_due = (run->rest_due > now ? run->rest_due : now) + 0.1;
    return true;
}

void lathe_notice(lathe_run *run, const char *text) {
    lathe_log(run, "%s", text);
    lathe_part_set(run, "appeal", "notice", lathe_json_string(text));
}

lathe_json *lathe_run_appeal(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    lathe_json *appeal = lathe_json_copy(lathe_json_get(run->document, "appeal"));
    lathe_json *question = lathe_json_get(appeal, "question");
    if (lathe_json_is(question, LATHE_JSON_OBJECT))
        lathe_json_set(
            question, "view",
            lathe_json_copy(lathe_json_get(run->views, lathe_json_get_text(question, "view", ""))));
    pthread_mutex_unlock(&run->mutex);
    return appeal;
}
