/* Whether a replay repeated its parent: every logged value, every result, and the stages' outputs.
 */
#include "run/engine.h"

#include "base/number.h"

#include <math.h>

typedef struct {
    double step; /* of the earliest difference so far */
    char *what;
} difference;

/* Takes `what`. */
static void note(difference *first, double step, char *what) {
    if (step < first->step) {
        first->step = step;
        lathe_replace(&first->what, what);
    }
    free(what);
}

static bool same_bits(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* `limit` is the step before which both must have logged the same. */
static void compare_series(difference *first, const char *name, const lathe_history *then,
                           const lathe_history *now, double limit) {
    size_t then_count = then ? then->count : 0, now_count = now ? now->count : 0;
    for (size_t i = 0; i < then_count || i < now_count; i++) {
        double then_step = i < then_count ? then->steps[i] : INFINITY;
        double now_step = i < now_count ? now->steps[i] : INFINITY,
               step = fmin(then_step, now_step);
        bool paired = i < then_count && i < now_count && then_step == now_step;
        if (paired && same_bits(then->values[i], now->values[i]))
            continue;
        if (paired)
            note(first, step,
                 lathe_format("%s was %s, and is %s", name,
                              lathe_format_exact(then->values[i]).text,
                              lathe_format_exact(now->values[i]).text));
        else if (step < limit)
            note(first, step,
                 lathe_format("only %s logged %s there",
                              then_step < now_step ? "the run" : "the replay", name));
        return;
    }
}

static void compare_results(difference *first, const lathe_task *task, const lathe_json *names,
                            const lathe_record *then, const lathe_record *now) {
    LATHE_JSON_EACH (name, names) {
        const lathe_json *old = lathe_json_get(then->results, name->key),
                         *new = lathe_json_get(now->results, name->key);
        if (lathe_listed(task->timings, name->key) || lathe_json_equal(old, new))
            continue;
        char *old_text = lathe_json_text(old, false), *new_text = lathe_json_text(new, false);
        note(first, (double)now->progress.step,
             lathe_format("the result %s was %s, and is %s", name->key, old_text, new_text));
        free(old_text);
        free(new_text);
    }
}

static difference compare(lathe_run *run, const lathe_record *then, const lathe_record *now) {
    difference first = {INFINITY, NULL};
    bool whole = run->stop_at == INT64_MAX;
    double end = (double)now->progress.step;
    const lathe_record *both[] = {then, now};
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < both[side]->series_count; i++) {
            const char *name = both[side]->series[i].name;
            if (!lathe_listed(run->task->timings, name))
                compare_series(&first, name, lathe_record_series(then, name),
                               lathe_record_series(now, name),
                               whole ? INFINITY : (double)run->stop_at);
        }
    const lathe_error *failure = lathe_run_error(run);
    if (failure->code && (then->status != LATHE_RUN_FAILED || run->step < run->stop_at))
        note(&first, end, lathe_format("the replay failed: %s", failure->message));
    if (!whole)
        return first;
    compare_results(&first, run->task, then->results, then, now);
    compare_results(&first, run->task, now->results, then, now);
    if (!lathe_same(lathe_json_get_text(then->document, "digest", ""), run->saved.digest.hex))
        note(&first, end, lathe_copy("the arrays that its stages kept differ"));
    return first;
}

void lathe_replay_judge(lathe_run *run) {
    if (!lathe_keeper_publish(run, lathe_run_error(run)))
        return;
    lathe_record *now = lathe_record_open(run->dir, LATHE_READ_LOGS);
    lathe_record *then =
        lathe_record_open(lathe_json_get_text(now->document, "parent_dir", ""), LATHE_READ_LOGS);
    if (then->damage) {
        lathe_fail(lathe_run_error(run), LATHE_FAILED, "cannot compare with the run: %s",
                   then->damage);
    } else {
        difference first = compare(run, then, now);
        /* Failing where the run failed is a faithful replay. */
        if (!first.what)
            *lathe_run_error(run) = (lathe_error){0};
        pthread_mutex_lock(&run->mutex);
        lathe_json_set_bool(run->document, "identical", !first.what);
        lathe_json_set(run->document, "first_difference",
                       first.what ? lathe_json_number(first.step) : lathe_json_null());
        lathe_json_set_text(run->document, "difference", first.what);
        pthread_mutex_unlock(&run->mutex);
        free(first.what);
    }
    lathe_record_free(then);
    lathe_record_free(now);
}
