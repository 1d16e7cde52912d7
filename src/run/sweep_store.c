/* Sweeps on disk (docs/run-folder.md), and reading their state from their points' runs. */
#include "run/sweep.h"

#include "base/clock.h"
#include "base/plain_file.h"
#include "run/folder.h"
#include "run/slurm.h"

static const char ID_START[] = "sweep-";
static const double QUEUE_SECONDS = 5; /* between questions to a cluster's busy controller */

/* Ids from a stored file become paths and words of a job script. */
static bool is_id(const char *text, const char *start) {
    if (!text || !lathe_starts_with(text, start))
        return false;
    text += strlen(start);
    return *text && !text[strspn(text, "0123456789abcdef")];
}

static bool check_document(const lathe_json *document, lathe_error *error) {
    int64_t format = lathe_json_get_int(document, "format", 0);
    if (format > LATHE_SWEEP_FORMAT)
        return lathe_refuse(error, "has format %d, from a newer Lathe", (int)format);
    const lathe_json *points = lathe_json_get(document, "points");
    bool ok = format == 1 && is_id(lathe_json_get_text(document, "sweep", NULL), ID_START) &&
              lathe_json_get_text(document, "task", NULL) && lathe_json_count(points) &&
              lathe_json_is(lathe_json_get(document, "options"), LATHE_JSON_OBJECT) &&
              lathe_json_is(lathe_json_get(document, "keys"), LATHE_JSON_ARRAY);
    LATHE_JSON_EACH (key, lathe_json_get(document, "keys"))
        ok = ok && key->text;
    LATHE_JSON_EACH (point, points) {
        ok = ok && is_id(lathe_json_get_text(point, "point", NULL), "") &&
             lathe_json_is(lathe_json_get(point, "settings"), LATHE_JSON_OBJECT) &&
             lathe_json_is(lathe_json_get(point, "varied"), LATHE_JSON_OBJECT) &&
             lathe_json_is(lathe_json_get(point, "inputs"), LATHE_JSON_OBJECT);
    }
    return ok || lathe_refuse(error, "does not describe a sweep");
}

lathe_sweep *lathe_sweep_from(const char *runs, lathe_json *document, lathe_error *error) {
    if (!check_document(document, error)) {
        lathe_json_free(document);
        return NULL;
    }
    lathe_sweep *sweep = LATHE_NEW(lathe_sweep);
    *sweep = (lathe_sweep){.runs = lathe_path_absolute(runs),
                           .id = lathe_json_get_text(document, "sweep", ""),
                           .task_name = lathe_json_get_text(document, "task", ""),
                           .document = document,
                           .options = lathe_json_get(document, "options"),
                           .keys = lathe_json_get(document, "keys")};
    sweep->dir = lathe_format("%s/.sweeps/%s", sweep->runs, sweep->id);
    LATHE_JSON_EACH (stored, lathe_json_get(document, "points")) {
        const char *id = lathe_json_get_text(stored, "point", "");
        *LATHE_PUSH(sweep->points, sweep->count) =
            (lathe_sweep_point){.id = id,
                                .settings = lathe_json_get(stored, "settings"),
                                .varied = lathe_json_get(stored, "varied"),
                                .inputs = lathe_json_get(stored, "inputs"),
                                .dir = lathe_format("%s/.sweeps/points/%s", sweep->runs, id)};
    }
    lathe_sweep_refresh(sweep);
    return sweep;
}

static lathe_place document_place(const char *runs, const char *id) {
    return lathe_in(runs, ".sweeps/%s/sweep.json", id);
}

bool lathe_sweep_save(lathe_sweep *sweep, lathe_error *error) {
    lathe_place place = document_place(sweep->runs, sweep->id);
    lathe_json *earlier = lathe_json_load(place.text, NULL);
    if (!lathe_json_get(sweep->options, "name"))
        lathe_json_set_text(sweep->options, "name",
                            lathe_json_get_text(lathe_json_get(earlier, "options"), "name", NULL));
    lathe_json_free(earlier);
    return lathe_folder_make(sweep->dir, error) &&
           lathe_json_save(sweep->document, place.text, LATHE_WRITE_DURABLE, error);
}

lathe_sweep *lathe_sweep_open(const char *runs, const char *id, lathe_error *error) {
    lathe_place place = document_place(runs, id);
    lathe_json *document = lathe_json_load(place.text, error);
    if (lathe_json_is(document, LATHE_JSON_OBJECT))
        lathe_json_set_text(document, "sweep", id);
    lathe_sweep *sweep = document ? lathe_sweep_from(runs, document, error) : NULL;
    if (document && !sweep)
        lathe_error_at(error, "%s", place.text);
    return sweep;
}

void lathe_point_read(const lathe_sweep *sweep, lathe_sweep_point *point) {
    if (point->record)
        lathe_record_refresh(point->record, 0);
    if (point->record && point->record->damage) {
        lathe_record_free(point->record);
        point->record = NULL;
    }
    char *id =
        point->record ? NULL : lathe_plain_read(lathe_in(point->dir, "run").text, NULL, NULL);
    /* A run that was removed leaves its point to be made again. */
    if (lathe_is_inner_path(id) && lathe_is_folder(lathe_in(sweep->runs, "%s", id).text))
        point->record = lathe_record_open(lathe_in(sweep->runs, "%s", id).text, 0);
    free(id);
    bool done = point->record && point->record->status == LATHE_DONE;
    free(point->problem);
    point->problem =
        done ? NULL : lathe_plain_read(lathe_in(point->dir, "problem").text, NULL, NULL);
    lathe_json_replace(&point->job,
                       done ? NULL : lathe_json_load(lathe_in(point->dir, "job.json").text, NULL));
}

static lathe_status status_of_point(const lathe_sweep_point *point, bool driven) {
    lathe_status status = point->record ? point->record->status : LATHE_STOPPED;
    if (status == LATHE_DONE || lathe_status_is_live(status))
        return status;
    if (point->problem || status == LATHE_RUN_FAILED)
        return point->in_slurm ? LATHE_QUEUED : LATHE_RUN_FAILED;
    if (point->in_slurm || (driven && !point->record))
        return LATHE_QUEUED;
    return status;
}

static lathe_status status_of_sweep(const lathe_sweep *sweep, bool driven) {
    const size_t *tally = sweep->tally;
    if (tally[LATHE_DONE] == sweep->count)
        return LATHE_DONE;
    if (driven || tally[LATHE_RUNNING])
        return LATHE_RUNNING;
    if (tally[LATHE_PAUSED] || tally[LATHE_QUEUED])
        return tally[LATHE_PAUSED] ? LATHE_PAUSED : LATHE_QUEUED;
    if (tally[LATHE_CRASHED] || tally[LATHE_STOPPED])
        return tally[LATHE_CRASHED] ? LATHE_CRASHED : LATHE_STOPPED;
    return tally[LATHE_DONE] ? LATHE_DONE : LATHE_RUN_FAILED;
}

/* Reads the points, and returns whether any has a job that it did not have before. */
static bool read_points(lathe_sweep *sweep) {
    bool submitted = false;
    for (lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count; point++) {
        lathe_json *before = lathe_json_copy(point->job);
        lathe_point_read(sweep, point);
        submitted = submitted || (point->job && (!before || !lathe_json_equal(before, point->job)));
        lathe_json_free(before);
    }
    return submitted;
}

void lathe_sweep_refresh(lathe_sweep *sweep) {
    bool driven = lathe_sweep_is_driven(sweep);
    if (read_points(sweep) || lathe_clock() >= sweep->queue_due) {
        lathe_json_replace(&sweep->queue, lathe_slurm_queue(sweep, NULL));
        sweep->queue_due = lathe_clock() + QUEUE_SECONDS;
        if (lathe_json_get(sweep->queue, "asked")) /* a job may have ended meanwhile */
            read_points(sweep);
    }
    memset(sweep->tally, 0, sizeof sweep->tally);
    for (lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count; point++) {
        const char *job = lathe_json_get_text(point->job, "job", NULL);
        /* Where Slurm cannot be asked, a job that has not said it is over is believed. */
        point->in_slurm = job && (!sweep->queue || lathe_json_get(sweep->queue, job));
        if (job && !point->in_slurm && !point->record && !point->problem)
            point->problem = lathe_format("Slurm job %s ended before its run began; see %s", job,
                                          lathe_json_get_text(point->job, "log", "its log"));
        point->status = status_of_point(point, driven);
        sweep->tally[point->status]++;
    }
    sweep->status = status_of_sweep(sweep, driven);
}

void lathe_sweep_free(lathe_sweep *sweep) {
    if (!sweep)
        return;
    for (size_t i = 0; i < sweep->count; i++) {
        lathe_record_free(sweep->points[i].record);
        lathe_json_free(sweep->points[i].job);
        free(sweep->points[i].problem);
        free(sweep->points[i].dir);
    }
    free(sweep->points);
    lathe_json_free(sweep->document);
    lathe_json_free(sweep->queue);
    free(sweep->dir);
    free(sweep->runs);
    free(sweep);
}

static int newest_first(const void *a, const void *b) {
    double x = lathe_json_get_number(*(lathe_json *const *)a, "created", 0),
           y = lathe_json_get_number(*(lathe_json *const *)b, "created", 0);
    return (x < y) - (x > y);
}

lathe_json *lathe_sweep_index(const char *runs) {
    lathe_strings names = lathe_folder_list(lathe_in(runs, ".sweeps").text, false);
    lathe_json *index = lathe_json_object();
    for (size_t i = 0; i < names.count; i++) {
        lathe_place place = document_place(runs, names.items[i]);
        if (!is_id(names.items[i], ID_START) || !lathe_path_exists(place.text))
            continue;
        lathe_json *document = lathe_json_load(place.text, NULL);
        lathe_json *entry = lathe_json_set(index, names.items[i], lathe_json_object());
        lathe_json_set_number(entry, "created", lathe_json_get_number(document, "created", 0));
        lathe_json_set_text(entry, "name",
                            lathe_json_get_text(lathe_json_get(document, "options"), "name", NULL));
        lathe_json_free(document);
    }
    if (index->count)
        qsort(index->items, index->count, sizeof *index->items, newest_first);
    lathe_strings_free(&names);
    return index;
}

char *lathe_sweep_select(const char *runs, const char *selector) {
    if (is_id(selector, ID_START) && lathe_path_exists(document_place(runs, selector).text))
        return lathe_copy(selector);
    lathe_json *index = lathe_sweep_index(runs);
    const char *named = NULL, *prefixed = NULL;
    size_t matches = 0;
    LATHE_JSON_EACH (entry, index) {
        if (!named && lathe_same(lathe_json_get_text(entry, "name", NULL), selector))
            named = entry->key;
        if (is_id(selector, ID_START) && lathe_starts_with(entry->key, selector))
            prefixed = matches++ ? NULL : entry->key;
    }
    char *id = lathe_copy(named ? named : prefixed);
    lathe_json_free(index);
    return id;
}

bool lathe_sweep_remove(lathe_sweep *sweep, lathe_error *error) {
    if (lathe_status_is_live(sweep->status))
        return lathe_refuse(error, "%s is %s; stop it first", sweep->id,
                            lathe_status_name(sweep->status));
    return lathe_remove(sweep->dir, error);
}

static void add_dead_drivers(lathe_strings *dirs, const char *runs, const char *id) {
    lathe_place drivers = lathe_in(runs, ".sweeps/%s/drivers", id);
    lathe_strings names = lathe_folder_list(drivers.text, false);
    for (size_t i = 0; i < names.count; i++) {
        lathe_place dir = lathe_in(drivers.text, "%s", names.items[i]);
        lathe_json *live = lathe_json_load(lathe_in(dir.text, "live.json").text, NULL);
        if (live && !lathe_folder_is_locked(dir.text) && !lathe_owner_lives_elsewhere(live))
            lathe_strings_add(dirs, dir.text);
        lathe_json_free(live);
    }
    lathe_strings_free(&names);
}

lathe_strings lathe_sweep_leftovers(const char *runs) {
    /* A sweep is stored before its points are made, so these are listed first. */
    lathe_strings points = lathe_folder_list(lathe_in(runs, ".sweeps/points").text, false);
    lathe_strings dirs = {0};
    lathe_json *index = lathe_sweep_index(runs), *wanted = lathe_json_object();
    LATHE_JSON_EACH (sweep, index) {
        lathe_json *document = lathe_json_load(document_place(runs, sweep->key).text, NULL);
        LATHE_JSON_EACH (point, lathe_json_get(document, "points"))
            lathe_json_set_bool(wanted, lathe_json_get_text(point, "point", ""), true);
        lathe_json_free(document);
        add_dead_drivers(&dirs, runs, sweep->key);
    }
    for (size_t i = 0; i < points.count; i++) {
        lathe_place dir = lathe_in(runs, ".sweeps/points/%s", points.items[i]);
        char *id = lathe_plain_read(lathe_in(dir.text, "run").text, NULL, NULL);
        bool has_run = lathe_is_inner_path(id) && lathe_is_folder(lathe_in(runs, "%s", id).text);
        if (is_id(points.items[i], "") && !has_run && !lathe_json_get(wanted, points.items[i]) &&
            !lathe_folder_is_locked(dir.text))
            lathe_strings_add(&dirs, dir.text);
        free(id);
    }
    lathe_json_free(wanted);
    lathe_json_free(index);
    lathe_strings_free(&points);
    return dirs;
}
