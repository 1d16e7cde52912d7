/* What a task asks of its run, and what it emits. */
#include "run/activity.h"
#include "run/engine.h"

#include "base/clock.h"

#include <math.h>

lathe_context *lathe_run_context(lathe_run *run) {
    return &run->context;
}

lathe_error *lathe_run_error(lathe_run *run) {
    return &run->context.error;
}

const lathe_config *lathe_run_config(const lathe_run *run) {
    return run->config;
}

const char *lathe_run_parent(const lathe_run *run) {
    return run->parent;
}

bool lathe_run_is_secure(const lathe_run *run) {
    return run->secure;
}

lathe_json *lathe_part(lathe_run *run, const char *name) {
    lathe_json_kind kind = lathe_same(name, "warnings") ? LATHE_JSON_ARRAY : LATHE_JSON_OBJECT;
    lathe_json *part = lathe_json_get(run->document, name);
    run->dirty = true;
    if (lathe_json_is(part, kind))
        return part;
    return lathe_json_set(run->document, name,
                          kind == LATHE_JSON_ARRAY ? lathe_json_array() : lathe_json_object());
}

void lathe_part_set(lathe_run *run, const char *part, const char *name, lathe_json *value) {
    pthread_mutex_lock(&run->mutex);
    lathe_json_set(lathe_part(run, part), name, value);
    pthread_mutex_unlock(&run->mutex);
}

void lathe_settled(lathe_run *run, const char *key, double value) {
    lathe_part_set(run, "settled", key, lathe_json_number(value));
}

/* Only the run's thread adds slots, so it may search them without the lock. */
lathe_series_slot *lathe_series_slot_of(lathe_run *run, const char *name) {
    for (size_t i = 0; i < run->series_count; i++)
        if (run->series[i].name == name || strcmp(run->series[i].name, name) == 0)
            return &run->series[i];
    pthread_mutex_lock(&run->mutex);
    lathe_series_slot *slot = LATHE_PUSH(run->series, run->series_count);
    slot->name = lathe_copy(name);
    pthread_mutex_unlock(&run->mutex);
    return slot;
}

static void add_point(lathe_logged_points *points, lathe_logged_point point) {
    if (points->count == points->capacity) {
        points->capacity = 2 * points->capacity + 16;
        points->items = lathe_realloc(points->items, points->capacity, sizeof point);
    }
    points->items[points->count++] = point;
}

/* The step that what is emitted now belongs to: the one under way counts as done. */
static int64_t present_step(lathe_run *run) {
    return run->step + (run->depth && lathe_stage_top(run)->stepping);
}

void lathe_log_series(lathe_run *run, const char *name, double value) {
    if (run->position || run->context.error.code)
        return;
    add_point(&run->row, (lathe_logged_point){.series = lathe_series_slot_of(run, name)->name,
                                              .stage = lathe_stage_top(run)->path,
                                              .step = present_step(run),
                                              .value = value});
    if (strcmp(name, "loss") == 0) {
        run->loss_is_bad = !isfinite(value);
        run->bad_loss_reported = run->bad_loss_reported && run->loss_is_bad;
    }
}

/* Every `stride`-th value, and then the newest. When it is full the stride doubles. */
static void add_to_trend(lathe_run *run, double value) {
    if (run->trend_seen / run->trend_stride >= LATHE_TREND_POINTS) {
        for (int i = 0; i < LATHE_TREND_POINTS / 2; i++)
            run->trend[i] = run->trend[2 * i + (i > 0)];
        run->trend_stride *= 2;
    }
    run->trend_count = run->trend_seen++ / run->trend_stride + 1;
    run->trend[run->trend_count - 1] = value;
}

void lathe_row_hand_over(lathe_run *run, double now) {
    if (run->position)
        return;
    run->progress.step = run->step;
    run->progress.seconds = now - run->clock_zero;
    run->dirty = true;
    for (size_t i = 0; i < run->row.count; i++) {
        lathe_logged_point point = run->row.items[i];
        point.time = run->progress.seconds;
        add_point(&run->unwritten, point);
        lathe_series_slot *slot = lathe_series_slot_of(run, point.series);
        slot->last = point.value;
        slot->logged = true;
        if (lathe_same(point.series, run->task->headline))
            add_to_trend(run, point.value);
    }
    run->row.count = 0;
}

static void write_log(lathe_run *run, const char *level, const char *text) {
    if (run->position)
        return;
    lathe_json *line = lathe_json_object();
    lathe_json_set_number(line, "step", (double)present_step(run));
    lathe_json_set_text(line, "level", level);
    lathe_json_set_text(line, "text", text);
    lathe_lines_append(&run->log, line, lathe_run_error(run));
    lathe_json_free(line);
}

void lathe_log(lathe_run *run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    write_log(run, "info", text);
    free(text);
}

bool lathe_warning_add(lathe_run *run, const char *text) {
    pthread_mutex_lock(&run->mutex);
    lathe_json *warnings = lathe_part(run, "warnings");
    bool is_new = true;
    LATHE_JSON_EACH (warning, warnings)
        is_new = is_new && !lathe_same(warning->text, text);
    if (is_new)
        lathe_json_push(warnings, lathe_json_string(text));
    pthread_mutex_unlock(&run->mutex);
    return is_new;
}

void lathe_warn(lathe_run *run, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    if (lathe_warning_add(run, text))
        write_log(run, "warning", text);
    free(text);
}

static void set_result(lathe_run *run, const char *name, lathe_json *value) {
    if (run->context.error.code) { /* whatever is computed after a failure means nothing */
        lathe_json_free(value);
        return;
    }
    bool inner = run->depth > 1 || lathe_stage_top(run)->stepping;
    if (!run->position)
        lathe_json_set(run->inner_results, name, inner ? lathe_json_copy(value) : NULL);
    lathe_part_set(run, "results", name, value);
}

void lathe_result(lathe_run *run, const char *name, double value) {
    set_result(run, name, lathe_json_number(value));
}

void lathe_result_bool(lathe_run *run, const char *name, bool value) {
    set_result(run, name, lathe_json_bool(value));
}

void lathe_result_text(lathe_run *run, const char *name, const char *value) {
    set_result(run, name, lathe_json_string(value ? value : ""));
}

void lathe_view_store(lathe_run *run, const char *name, lathe_json *view) {
    pthread_mutex_lock(&run->mutex);
    lathe_json_set_text(lathe_part(run, "stored_views"), name,
                        lathe_json_get_text(view, "title", name));
    lathe_json_set(run->views, name, view);
    lathe_json_set_bool(run->unwritten_views, name, true);
    pthread_mutex_unlock(&run->mutex);
}

void lathe_show(lathe_run *run, const char *name, lathe_view *view) {
    if (!lathe_is_inner_path(name) || strchr(name, '/'))
        lathe_fail(lathe_run_error(run), LATHE_FAILED, "'%s' cannot be a view's name", name);
    if (view && !run->context.error.code)
        lathe_view_store(run, name, lathe_view_to_json(view));
    lathe_view_free(view);
}

bool lathe_show_due(lathe_run *run) {
    double now = lathe_clock();
    if (now < run->show_due && !lathe_rests_next(run))
        return false;
    run->show_due = now + 0.1;
    return true;
}

bool lathe_run_calculator(lathe_run *run) {
    lathe_answer answer;
    bool ok = lathe_calculate(run->config, &run->cancel, &answer, lathe_run_error(run));
    LATHE_JSON_EACH (result, answer.results)
        set_result(run, result->key, lathe_json_copy(result));
    for (size_t i = 0; ok && i < answer.warnings.count; i++)
        lathe_warn(run, "%s", answer.warnings.items[i]);
    if (ok && answer.headline) {
        lathe_json *summary = lathe_json_array();
        lathe_json_push(summary, lathe_json_string(answer.headline));
        for (size_t i = 0; i < answer.notes.count; i++)
            lathe_json_push(summary, lathe_json_string(answer.notes.items[i]));
        pthread_mutex_lock(&run->mutex);
        lathe_json_set(run->document, "summary", summary);
        pthread_mutex_unlock(&run->mutex);
    }
    lathe_answer_free(&answer);
    return ok;
}
