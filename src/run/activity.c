#include "run/activity.h"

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
