/* The boundary between two steps: the one place where a run is held, paused, paced, edited,
 * checkpointed and stopped. */
#include "run/engine.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>

void lathe_step_finish(lathe_run *run) {
    lathe_stage *stage = lathe_stage_top(run);
    if (!stage->stepping)
        return;
    stage->stepping = false;
    stage->step++;
    run->step += !run->position && !run->context.error.code;
}

bool lathe_stopping(const lathe_run *run) {
    return run->ending != LATHE_GOING;
}

void lathe_expect_steps(lathe_run *run, int64_t steps) {
    run->expected_steps = steps;
}

/* The pace of a demonstration. Where the first loop is most of the work, it is what people came to
 * watch, so it gets all of the time. Called with `mutex` held. */
static double demo_pace(const lathe_run *run) {
    int64_t all = run->progress.steps, first = run->first_loop_steps;
    if (run->least_seconds <= 0 || (3 * first >= all && run->first_loop_over))
        return 0;
    return fmax((double)(3 * first >= all ? first : all) / run->least_seconds, 2);
}

static void report_progress(lathe_run *run, const lathe_stage *stage, int64_t steps, double now) {
    lathe_progress *progress = &run->progress;
    int64_t left = steps < INT64_MAX / 2 ? steps - stage->step : -1; /* else it has no set end */
    if (!run->first_loop_over)
        run->first_loop_steps = left < 0 ? 0 : steps;
    progress->steps = left < 0 ? 0 : run->step + left;
    if (run->expected_steps > progress->steps)
        progress->steps = run->expected_steps;
    double asked = lathe_config_number(run->config, "pace");
    progress->pace = isnan(asked) ? (progress->steps ? demo_pace(run) : 0) : asked;
    if (strncmp(progress->stage, stage->path, sizeof progress->stage - 1) != 0)
        snprintf(progress->stage, sizeof progress->stage, "%s", stage->path);
    lathe_row_hand_over(run, now);
}

static void set_paused(lathe_run *run, const char *message) {
    run->paused = true;
    run->steps_to_pause = -1;
    lathe_core_give_back(run);
    pthread_mutex_lock(&run->mutex);
    lathe_run_set_status(run, LATHE_PAUSED, message);
    pthread_mutex_unlock(&run->mutex);
}

static void set_going(lathe_run *run, int64_t steps_to_pause) {
    run->steps_to_pause = steps_to_pause;
    if (run->paused)
        lathe_run_await_core(run);
    run->paused = false;
}

static void carry_out(lathe_run *run, const lathe_json *order) {
    const char *origin = lathe_json_get_text(order, "origin", NULL);
    switch (lathe_order_kind_of(order)) {
    case LATHE_DO_SET:
        LATHE_JSON_EACH (setting, lathe_json_get(order, "settings"))
            lathe_edit(run, setting, origin);
        break;
    case LATHE_DO_PAUSE:
        if (!run->paused) {
            lathe_journal(run, lathe_entry(run->step, "pause", origin));
            set_paused(run, NULL);
        }
        break;
    case LATHE_DO_CONTINUE:
        if (run->paused)
            lathe_journal(run, lathe_entry(run->step, "continue", origin));
        set_going(run, -1);
        break;
    case LATHE_DO_STEP:
        set_going(run, 1);
        break;
    case LATHE_DO_CHECKPOINT:
        lathe_checkpoint_save(run, true);
        if (run->checkpoint_step == run->step)
            lathe_journal(run, lathe_entry(run->step, "checkpoint", origin));
        break;
    case LATHE_DO_STOP:
    case LATHE_DO_INTERRUPT:
        lathe_journal(run, lathe_entry(run->step, "stop", origin));
        break;
    default:
        break;
    }
}

/* Called with `mutex` held, which it lets go of meanwhile. */
static void take_order(lathe_run *run) {
    lathe_json *order = lathe_json_take_at(run->orders, 0);
    pthread_mutex_unlock(&run->mutex);
    carry_out(run, order);
    lathe_json_free(order);
    pthread_mutex_lock(&run->mutex);
    /* The sender of a stop hears back when the run has ended, and that of a step after the step. */
    if (run->ending_asked == LATHE_GOING && run->steps_to_pause != 1)
        run->orders_done = run->orders_queued - (int64_t)run->orders->count;
    run->dirty = run->urgent = true;
    pthread_cond_signal(&run->keeper_wanted);
}

/* Seconds until the pace allows another step. */
static double pace_delay(lathe_run *run, double now) {
    double asked = lathe_config_number(run->config, "pace");
    double pace = !isnan(asked) ? asked : run->least_seconds > 0 ? run->progress.pace : 0;
    if (pace > 0 && run->steps_to_pause < 0 && now < run->pace_mark + 1 / pace)
        return run->pace_mark + 1 / pace - now;
    /* Oversleeping is made up for, but a long wait earns no burst. */
    run->pace_mark = pace > 0 ? fmin(now, fmax(run->pace_mark + 1 / pace, now - 0.05)) : now;
    return 0;
}

/* Returns once the run may go on, or is to end. Orders wait for a boundary that a step follows,
 * so that each journalled step number means one place. Called with `mutex` held. */
static void wait_for_leave(lathe_run *run, bool more, double now) {
    while (!run->troubled && !run->context.error.code) {
        bool held = run->step >= run->hold_at && run->ending_asked == LATHE_GOING;
        if (held && run->held != run->step) {
            run->held = run->step;
            lathe_announce();
        }
        bool stepping_once = run->steps_to_pause == 1 && run->ending_asked == LATHE_GOING;
        if (more && run->orders->count && !stepping_once) {
            take_order(run);
            continue;
        }
        if (run->ending_asked != LATHE_GOING)
            break;
        double delay = held || (more && run->paused) ? 1 : more ? pace_delay(run, now) : 0;
        if (delay <= 0)
            break;
        double before = lathe_clock();
        lathe_wait_at_most(&run->changed, &run->mutex, delay);
        now = lathe_clock();
        if (run->paused)
            run->clock_zero += now - before;
    }
    run->held = -1;
}

static void face_bad_loss(lathe_run *run, bool can_pause) {
    run->bad_loss_reported = true;
    /* The loss was computed from the state before the last step, so that state is suspect too. */
    int64_t good = lathe_checkpoint_before(run->dir, run->step - 2);
    pthread_mutex_lock(&run->mutex);
    good = run->progress.last_good =
        good >= 0 ? good : lathe_json_get_int(run->document, "base", 0);
    pthread_mutex_unlock(&run->mutex);
    if (lathe_path_exists(lathe_checkpoint_place(run->dir, good).text))
        lathe_checkpoint_pin(run->dir, good);
    char *message = lathe_format(
        "the loss is not finite at step %" PRId64
        "; go back to the last good checkpoint with `lathe fork %s --at %" PRId64 "`%s",
        run->step, lathe_run_id(run), good,
        lathe_task_param(run->task, "lr", NULL) ? " and a smaller lr" : "");
    if (can_pause) {
        lathe_journal(run, lathe_entry(run->step, "pause", "loss not finite"));
        set_paused(run, message);
    } else {
        lathe_fail(lathe_run_error(run), LATHE_FAILED, "%s", message);
    }
    free(message);
}

static void checkpoint_if_due(lathe_run *run, const lathe_stage *stage, bool more, double now) {
    if (run->loss_is_bad || !run->step)
        return;
    int64_t every = lathe_config_int(run->config, "checkpoint_every");
    if (!more && !run->first_loop_over) { /* the place from which a fork extends the run */
        lathe_checkpoint_save(run, true);
        pthread_mutex_lock(&run->mutex);
        if (run->checkpoint_step == run->step)
            lathe_json_set_number(run->document, "first_loop_end", (double)run->step);
        pthread_mutex_unlock(&run->mutex);
    } else if (every > 0 && run->step % every == 0) {
        lathe_checkpoint_save(run, true);
    } else if (now >= run->checkpoint_due || (stage->secret && !stage->step)) {
        lathe_checkpoint_save(run, false);
    }
}

static void end_here(lathe_run *run, lathe_ending ending) {
    if (!run->loss_is_bad && run->step)
        lathe_checkpoint_save(run, false);
    pthread_mutex_lock(&run->mutex);
    run->ending = ending;
    pthread_mutex_unlock(&run->mutex);
    if (ending == LATHE_INTERRUPTED)
        lathe_fail(lathe_run_error(run), LATHE_CANCELLED, "interrupted");
}

static void pass_boundary(lathe_run *run, const lathe_stage *stage, int64_t steps) {
    bool more = stage->step < steps;
    double now = lathe_clock();
    if (more) {
        if (run->commands->count)
            lathe_json_replace(&run->commands, lathe_json_array());
        lathe_edits_catch_up(run, run->step);
    } else {
        lathe_fork_edits_catch_up(run, run->step);
    }
    pthread_mutex_lock(&run->mutex);
    report_progress(run, stage, more ? steps : stage->step, now);
    bool watched = run->watched;
    pthread_mutex_unlock(&run->mutex);

    if (run->loss_is_bad && !run->bad_loss_reported)
        face_bad_loss(run, watched && more);
    checkpoint_if_due(run, stage, more, now);
    bool stepped_once = more && run->steps_to_pause == 0;
    if (stepped_once)
        set_paused(run, NULL);

    pthread_mutex_lock(&run->mutex);
    if (stepped_once && run->ending_asked == LATHE_GOING)
        run->orders_done = run->orders_queued - (int64_t)run->orders->count;
    wait_for_leave(run, more, now);
    lathe_ending ending = more ? run->ending_asked : LATHE_GOING;
    if (run->troubled)
        lathe_fail_from(lathe_run_error(run), &run->trouble);
    pthread_mutex_unlock(&run->mutex);

    if (more && run->step >= run->stop_at)
        ending = LATHE_STOPPING;
    if (ending != LATHE_GOING && !run->context.error.code)
        end_here(run, ending);
    run->steps_to_pause -= more && run->steps_to_pause > 0;
}

bool lathe_step(lathe_run *run, int64_t steps, int64_t *step) {
    lathe_stage *stage = lathe_stage_top(run);
    bool first_call = !stage->stepping;
    lathe_step_finish(run);
    if (lathe_stopping(run) || !lathe_ok(&run->context))
        return false;
    if (first_call && (stage->looped || stage->children.count || !stage->entered))
        return lathe_fail(
            lathe_run_error(run), LATHE_FAILED,
            "stage '%s' must be entered, and hold one loop of steps and no other stage",
            stage->path);
    stage->looped = true;
    if (lathe_stage_is_target(run))
        lathe_checkpoint_arrive(run);
    /* A secret stage on the way to a checkpoint is repeated, without counting or emitting. */
    if (!run->position)
        pass_boundary(run, stage, steps);
    *step = stage->step;
    stage->stepping = stage->step < steps && !lathe_stopping(run) && !run->context.error.code;
    return stage->stepping;
}

static void loop_keep(void *run, const char *name, lathe_array array) {
    lathe_keep(run, name, array);
}

static bool loop_step(void *run, int64_t steps, int64_t *step) {
    return lathe_step(run, steps, step);
}

static void loop_series(void *run, const char *name, double value) {
    lathe_log_series(run, name, value);
}

static double loop_number(void *run, const char *key, double fallback) {
    return lathe_json_get_number(lathe_run_config(run)->values, key, fallback);
}

static lathe_rng loop_random_at(void *run, const char *stream, int64_t step) {
    return lathe_random_at(run, stream, step);
}

lathe_loop lathe_run_loop(lathe_run *run) {
    return (lathe_loop){run, loop_keep, loop_step, loop_series, loop_number, loop_random_at};
}
