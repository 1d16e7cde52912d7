/* The keeper: a thread for each run that writes its folder about ten times a second. */
#include "run/engine.h"

#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

static const double TICK = 0.1, URGENT_TICK = 0.01;
/* A step that outlasts this after a stop is cancelled, and the last checkpoint stands. */
static const double GRACE_SECONDS = 0.9;

lathe_json *lathe_run_snapshot(lathe_run *run) {
    lathe_json *document = lathe_json_copy(run->document);
    lathe_json_set_text(document, "status", lathe_status_name(run->status));
    lathe_json_set(document, "config", lathe_json_copy(run->config->values));
    lathe_json_set(document, "progress", lathe_progress_to_json(&run->progress));
    lathe_json *last = lathe_json_set(document, "last", lathe_json_object());
    for (size_t i = 0; i < run->series_count; i++)
        if (run->series[i].logged)
            lathe_json_set_number(last, run->series[i].name, run->series[i].last);
    lathe_json_set(document, "trend", lathe_json_numbers(run->trend, (size_t)run->trend_count));
    lathe_json_set_number(document, "heartbeat", lathe_wall_time());
    return document;
}

lathe_write_mode lathe_run_write_mode(const lathe_run *run) {
    /* A calculator written in Lua may have a `run` of any length as well. */
    return run->task->calculator && !run->task->source ? LATHE_WRITE_QUICK : LATHE_WRITE_DURABLE;
}

static bool starts_line(const lathe_logged_points *points, size_t i) {
    const lathe_logged_point *point = &points->items[i];
    return !i || point[-1].step != point->step || point[-1].stage != point->stage ||
           point[-1].series == point->series;
}

static void format_points(lathe_buffer *text, const lathe_logged_points *points) {
    for (size_t i = 0; i < points->count; i++) {
        const lathe_logged_point *point = &points->items[i];
        if (starts_line(points, i)) {
            int64_t micros = llround(point->time * 1e6);
            lathe_buffer_format(
                text,
                "%s{\"step\":%" PRId64 ",\"time\":%" PRId64 ".%06d,\"stage\":", i ? "}}\n" : "",
                point->step, micros / 1000000, abs((int)(micros % 1000000)));
            lathe_json_write_string(text, point->stage);
            lathe_buffer_add(text, ",\"values\":{");
        } else {
            lathe_buffer_char(text, ',');
        }
        lathe_json_write_string(text, point->series);
        lathe_buffer_char(text, ':');
        /* Seventeen digits always read back exactly, and cost a third of finding the fewest. */
        if (isfinite(point->value))
            lathe_buffer_format(text, "%.17g", point->value);
        else
            lathe_json_write_number(text, point->value);
    }
    if (points->count)
        lathe_buffer_add(text, "}}\n");
}

/* Where locks do not reach between machines, a run that fell silent may have been resumed. */
static bool still_owner(lathe_run *run, lathe_error *error) {
    run->disowned = run->disowned ||
                    lathe_path_exists(lathe_in(run->dir, "claims/%" PRId64, run->attempt + 1).text);
    return !run->disowned ||
           lathe_fail(error, LATHE_FAILED, "another process has taken this run over");
}

/* Called with `writing` held. With `document`, also takes a snapshot that is no newer than what it
 * wrote, so that a reader of the document finds every point and view that it speaks of. */
static bool flush(lathe_run *run, lathe_json **document, lathe_error *error) {
    if (!still_owner(run, error))
        return false;
    pthread_mutex_lock(&run->mutex);
    lathe_logged_points points = run->unwritten;
    run->unwritten = (lathe_logged_points){0};
    lathe_json *views = lathe_json_object();
    LATHE_JSON_EACH (name, run->unwritten_views)
        lathe_json_set(views, name->key, lathe_json_copy(lathe_json_get(run->views, name->key)));
    lathe_json_replace(&run->unwritten_views, lathe_json_object());
    if (document) {
        *document = lathe_run_snapshot(run);
        run->dirty = run->urgent = false;
    }
    pthread_mutex_unlock(&run->mutex);

    lathe_buffer text = {0};
    format_points(&text, &points);
    bool ok = lathe_lines_write(&run->metrics, &text, error);
    LATHE_JSON_EACH (view, views) {
        lathe_buffer_truncate(&text, 0);
        lathe_json_write(&text, view, false);
        ok = ok && lathe_folder_make(lathe_in(run->dir, "views").text, error) &&
             lathe_file_write(lathe_in(run->dir, "views/%s.json", view->key).text, text.data,
                              text.length, LATHE_WRITE_QUICK, error);
    }
    lathe_buffer_free(&text);
    lathe_json_free(views);
    free(points.items);
    return ok;
}

bool lathe_keeper_flush(lathe_run *run, lathe_error *error) {
    pthread_mutex_lock(&run->writing);
    /* Points that the keeper could not write are gone, so no checkpoint may follow them. */
    bool ok = run->troubled ? lathe_fail_from(error, &run->trouble) : flush(run, NULL, error);
    pthread_mutex_unlock(&run->writing);
    return ok;
}

/* run.json is written durably when the status changes; in between, live.json is written cheaply. */
static bool write_document(lathe_run *run, const lathe_json *document, lathe_status status,
                           lathe_error *error) {
    lathe_place live = lathe_in(run->dir, "live.json"), lasting = lathe_in(run->dir, "run.json");
    if (lathe_status_is_live(status)) {
        if (!lathe_json_save(document, live.text, LATHE_WRITE_QUICK, error))
            return false;
        if ((int)status == run->written_status)
            return true;
    }
    if (!lathe_json_save(document, lasting.text, lathe_run_write_mode(run), NULL)) {
        unlink(live.text); /* on a full disk, this makes the room */
        if (!lathe_json_save(document, lasting.text, lathe_run_write_mode(run), error))
            return false;
    }
    run->written_status = (int)status;
    if (!lathe_status_is_live(status))
        unlink(live.text);
    return true;
}

/* Called with `writing` held. */
static bool publish(lathe_run *run, lathe_error *error) {
    pthread_mutex_lock(&run->mutex);
    int64_t done = run->orders_done;
    pthread_mutex_unlock(&run->mutex);
    lathe_json *document = NULL;
    bool ok = flush(run, &document, error);
    if (document) {
        lathe_status status = LATHE_QUEUED;
        lathe_status_from_name(lathe_json_get_text(document, "status", ""), &status);
        ok = write_document(run, document, status, error) && ok;
        lathe_inbox_acknowledge(run, done);
    }
    lathe_json_free(document);
    pthread_mutex_lock(&run->mutex);
    run->orders_shown = done;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->mutex);
    return ok;
}

bool lathe_keeper_publish(lathe_run *run, lathe_error *error) {
    pthread_mutex_lock(&run->writing);
    bool ok = publish(run, error);
    pthread_mutex_unlock(&run->writing);
    return ok;
}

static void note_trouble(lathe_run *run, const lathe_error *error) {
    pthread_mutex_lock(&run->mutex);
    run->trouble = *error;
    run->troubled = true;
    pthread_cond_broadcast(&run->changed);
    pthread_mutex_unlock(&run->mutex);
}

void lathe_run_publish(lathe_run *run) {
    /* A run publishes once more before it closes its files, so holding `writing` keeps them open.
     */
    pthread_mutex_lock(&run->writing);
    pthread_mutex_lock(&run->mutex);
    bool due = run->dirty && !run->closing && !run->troubled;
    pthread_mutex_unlock(&run->mutex);
    lathe_error error = {0};
    if (due && !publish(run, &error))
        note_trouble(run, &error);
    pthread_mutex_unlock(&run->writing);
}

typedef struct {
    double time;
    int64_t step;
} sample;

/* Called with `mutex` held. */
static void measure(lathe_run *run, sample *last, double now, double memory) {
    lathe_progress *progress = &run->progress;
    double span = now - last->time;
    if (run->status != LATHE_RUNNING) {
        progress->rate = 0;
        *last = (sample){now, progress->step};
    } else if (progress->step > last->step && span >= (progress->rate ? 0.5 : TICK / 2)) {
        double rate = (double)(progress->step - last->step) / span;
        progress->rate = progress->rate ? (progress->rate + rate) / 2 : rate;
        *last = (sample){now, progress->step};
    }
    progress->memory = memory;
    if (run->ending_asked != LATHE_GOING && run->ending == LATHE_GOING &&
        now > run->ending_asked_at + GRACE_SECONDS)
        run->cancel = true;
}

/* Waits out a tick, or less if there is news. False once the run is closing. */
static bool await_tick(lathe_run *run) {
    double began = lathe_clock();
    pthread_mutex_lock(&run->mutex);
    for (double left;
         !run->closing && (left = began + (run->urgent ? URGENT_TICK : TICK) - lathe_clock()) > 0;)
        lathe_wait_at_most(&run->keeper_wanted, &run->mutex, left);
    bool closing = run->closing;
    pthread_mutex_unlock(&run->mutex);
    return !closing;
}

void *lathe_keeper(void *argument) {
    lathe_run *run = argument;
    sample last = {lathe_clock(), lathe_run_progress(run).step};
    double heartbeat_due = 0;
    while (await_tick(run)) {
        pthread_mutex_lock(&run->writing);
        lathe_inbox_collect(run);
        pthread_mutex_unlock(&run->writing);

        double now = lathe_clock(), memory = (double)lathe_memory_resident();
        pthread_mutex_lock(&run->mutex);
        measure(run, &last, now, memory);
        bool due = run->dirty = run->dirty || now >= heartbeat_due;
        run->urgent = false;
        pthread_mutex_unlock(&run->mutex);
        if (!due)
            continue;
        heartbeat_due = now + LATHE_HEARTBEAT_SECONDS;
        lathe_run_publish(run);
    }
    return NULL;
}
