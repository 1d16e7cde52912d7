/* The leaderboard: a sweep's points, with seeds folded together, in the order of their metric. */
#include "run/sweep.h"

#include <math.h>

/* Points that differ only in their seed; they lie side by side. */
typedef struct {
    const lathe_sweep_point *points;
    size_t count, measured;
    double mean, spread;
    int standing; /* 0: finished with a value; 1: has a value so far; 2: has none */
    double order;
} entry;

static const char *metric_of(const lathe_sweep *sweep) {
    return lathe_json_get_text(sweep->options, "metric",
                               lathe_json_get_text(sweep->document, "headline", ""));
}

static bool higher_is_better(const lathe_sweep *sweep) {
    static const char *const gains[] = {"acc",   "auc",       "f1",     "r2",     "reward",
                                        "score", "precision", "recall", "return", "success"};
    if (lathe_json_get(sweep->options, "maximize"))
        return lathe_json_get_bool(sweep->options, "maximize", false);
    if (lathe_json_get(sweep->options, "minimize"))
        return !lathe_json_get_bool(sweep->options, "minimize", false);
    if (lathe_same(metric_of(sweep), lathe_json_get_text(sweep->document, "headline", NULL)))
        return lathe_json_get_bool(sweep->document, "higher_is_better", false);
    for (size_t i = 0; i < LATHE_COUNT(gains); i++)
        if (strstr(metric_of(sweep), gains[i]))
            return true;
    return false;
}

static const lathe_json *value_of(const lathe_sweep_point *point, const char *metric) {
    if (!point->record)
        return NULL;
    const lathe_json *result = lathe_json_get(point->record->results, metric);
    return result ? result : lathe_json_get(point->record->last, metric);
}

/* A steered run is no longer quite the point that its row names. */
static bool was_steered(const lathe_record *record) {
    LATHE_JSON_EACH (now, record->config) {
        const lathe_json *start = lathe_json_get(record->start, now->key);
        const lathe_param *param =
            record->task ? lathe_task_param(record->task, now->key, NULL) : NULL;
        if (!(param && (param->flags & (LATHE_ENGINE | LATHE_VIEW_ONLY))) &&
            (!start || !lathe_json_equal(start, now)))
            return true;
    }
    return false;
}

static const char *trouble_of(const lathe_sweep_point *point) {
    if (point->status != LATHE_RUN_FAILED)
        return NULL;
    if (point->problem || !point->record)
        return point->problem;
    return point->record->damage ? point->record->damage : point->record->message;
}

static bool same_but_for_seed(const lathe_sweep_point *a, const lathe_sweep_point *b) {
    LATHE_JSON_EACH (value, a->varied) {
        const lathe_json *other = lathe_json_get(b->varied, value->key);
        if (!lathe_same(value->key, "seed") && (!other || !lathe_json_equal(value, other)))
            return false;
    }
    return true;
}

/* Welford's mean and sample standard deviation, of the finished points or of the unfinished. */
static void measure(entry *row, const char *metric, bool finished) {
    double squares = 0;
    for (const lathe_sweep_point *point = row->points; point < row->points + row->count; point++) {
        const lathe_json *stored = value_of(point, metric);
        if (!stored || (point->status == LATHE_DONE) != finished ||
            point->status == LATHE_RUN_FAILED)
            continue;
        double value = lathe_json_to_number(stored, NAN), step = value - row->mean;
        row->mean += step / (double)++row->measured;
        squares += step * (value - row->mean);
    }
    row->spread = row->measured > 1 ? sqrt(squares / (double)(row->measured - 1)) : NAN;
}

static int by_standing(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->standing != b->standing)
        return a->standing - b->standing;
    if (a->standing < 2 && a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->points > b->points) - (a->points < b->points);
}

static entry *rank_entries(const lathe_sweep *sweep, size_t *count) {
    entry *rows = lathe_alloc(sweep->count, sizeof *rows);
    *count = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        if (!i || !same_but_for_seed(&sweep->points[i - 1], &sweep->points[i]))
            rows[(*count)++].points = &sweep->points[i];
        rows[*count - 1].count++;
    }
    double sign = higher_is_better(sweep) ? -1 : 1;
    for (entry *row = rows; row < rows + *count; row++) {
        measure(row, metric_of(sweep), true);
        if ((row->standing = !row->measured))
            measure(row, metric_of(sweep), false);
        if (!row->measured || isnan(row->mean))
            row->standing = 2;
        row->order = sign * row->mean;
    }
    qsort(rows, *count, sizeof *rows, by_standing);
    return rows;
}

static lathe_json *count_statuses(const lathe_sweep_point *points, size_t count) {
    static const lathe_status order[] = {LATHE_DONE,   LATHE_RUNNING, LATHE_PAUSED,
                                         LATHE_QUEUED, LATHE_STOPPED, LATHE_RUN_FAILED,
                                         LATHE_CRASHED};
    lathe_json *counts = lathe_json_object();
    for (size_t s = 0; s < LATHE_COUNT(order); s++) {
        size_t found = 0;
        for (size_t i = 0; i < count; i++)
            found += points[i].status == order[s];
        if (found)
            lathe_json_set_number(counts, lathe_status_name(order[s]), (double)found);
    }
    return counts;
}

char *lathe_sweep_tally(const lathe_json *counts) {
    lathe_buffer text = {0};
    LATHE_JSON_EACH (count, counts)
        lathe_buffer_format(&text, "%s%.0f %s", text.length ? ", " : "", count->number, count->key);
    return lathe_buffer_take(&text);
}

static char *status_words(const entry *row) {
    const lathe_sweep_point *first = row->points;
    if (row->count > 1) {
        lathe_json *counts = count_statuses(first, row->count);
        char *words = counts->count > 1 ? lathe_sweep_tally(counts) : NULL;
        lathe_json_free(counts);
        return words ? words : lathe_copy(lathe_status_name(first->status));
    }
    if (first->status == LATHE_RUNNING && first->record->progress.steps > 0)
        return lathe_format("running %.0f%%", floor(100.0 * (double)first->record->progress.step /
                                                    (double)first->record->progress.steps));
    return lathe_copy(lathe_status_name(first->status));
}

static lathe_json *report_entry(const entry *row, size_t rank) {
    lathe_json *json = lathe_json_object();
    lathe_json_set(json, "rank",
                   row->standing ? lathe_json_null() : lathe_json_number((double)rank));
    lathe_json_set(lathe_json_set(json, "settings", lathe_json_copy(row->points->varied)), "seed",
                   NULL);
    lathe_json_set(json, "mean", row->measured ? lathe_json_number(row->mean) : lathe_json_null());
    lathe_json_set(json, "sd",
                   row->measured > 1 ? lathe_json_number(row->spread) : lathe_json_null());
    lathe_json_set_number(json, "n", (double)row->measured);
    char *status = status_words(row);
    lathe_json_set_text(json, "status", status);
    free(status);
    lathe_json *runs = lathe_json_set(json, "runs", lathe_json_array());
    for (const lathe_sweep_point *point = row->points; point < row->points + row->count; point++) {
        if (point->record)
            lathe_json_push(runs, lathe_json_string(point->record->id));
        if (point->record && was_steered(point->record))
            lathe_json_set_bool(json, "steered", true);
        if (trouble_of(point))
            lathe_json_set_text(json, "error", trouble_of(point));
    }
    return json;
}

static lathe_json *report_point(const lathe_sweep_point *point, const char *metric) {
    const lathe_record *record = point->record;
    const lathe_json *value = value_of(point, metric);
    lathe_json *json = lathe_json_object();
    lathe_json_set_text(json, "point", point->id);
    lathe_json_set(json, "run", lathe_json_string(record ? record->id : NULL));
    lathe_json_set_text(json, "status", lathe_status_name(point->status));
    lathe_json_set(json, "settings", lathe_json_copy(point->settings));
    lathe_json_set(json, "value", value ? lathe_json_copy(value) : lathe_json_null());
    lathe_json_set(json, "results",
                   record ? lathe_json_copy(record->results) : lathe_json_object());
    lathe_json_set_text(json, "job", lathe_json_get_text(point->job, "job", NULL));
    lathe_json_set_text(json, "error", trouble_of(point));
    return json;
}

static void warn_of_metric(const lathe_sweep *sweep, lathe_json *warnings) {
    const lathe_record *finished = NULL;
    for (size_t i = 0; i < sweep->count; i++) {
        if (value_of(&sweep->points[i], metric_of(sweep)))
            return;
        if (sweep->points[i].status == LATHE_DONE)
            finished = sweep->points[i].record;
    }
    if (!finished)
        return;
    lathe_strings known = {0};
    LATHE_JSON_EACH (result, finished->results)
        lathe_strings_add(&known, result->key);
    LATHE_JSON_EACH (series, finished->last)
        if (lathe_strings_find(&known, series->key) < 0)
            lathe_strings_add(&known, series->key);
    lathe_error error = {0};
    lathe_refuse_unknown(&error, "metric", metric_of(sweep), &known);
    lathe_error_at(&error, "nothing is ranked until `lathe show %s --metric NAME`", sweep->id);
    lathe_json_push(warnings, lathe_json_string(error.message));
    lathe_strings_free(&known);
}

lathe_json *lathe_sweep_report(const lathe_sweep *sweep) {
    lathe_json *report = lathe_json_object();
    lathe_json_set_number(report, "format", LATHE_SWEEP_FORMAT);
    lathe_json_set_text(report, "sweep", sweep->id);
    lathe_json_set_text(report, "name", lathe_json_get_text(sweep->options, "name", NULL));
    lathe_json_set_text(report, "dir", sweep->dir);
    lathe_json_set_text(report, "task", sweep->task_name);
    lathe_json_set_text(report, "backend", lathe_json_get_text(sweep->options, "backend", "local"));
    lathe_json_set_text(report, "status", lathe_status_name(sweep->status));
    lathe_json_set(report, "counts", count_statuses(sweep->points, sweep->count));
    lathe_json_set_text(report, "metric", metric_of(sweep));
    lathe_json_set_bool(report, "higher_is_better", higher_is_better(sweep));
    lathe_json_set(report, "keys", lathe_json_copy(sweep->keys));
    size_t count;
    entry *rows = rank_entries(sweep, &count);
    lathe_json_set(report, "best", rows->standing ? lathe_json_null() : report_entry(rows, 1));
    lathe_json *board = lathe_json_set(report, "leaderboard", lathe_json_array());
    for (size_t i = 0; i < count; i++)
        lathe_json_push(board, report_entry(&rows[i], i + 1));
    free(rows);
    lathe_json *points = lathe_json_set(report, "points", lathe_json_array());
    for (size_t i = 0; i < sweep->count; i++)
        lathe_json_push(points, report_point(&sweep->points[i], metric_of(sweep)));
    lathe_json *warnings = lathe_json_set(report, "warnings", lathe_json_array());
    warn_of_metric(sweep, warnings);
    if (sweep->count > 1 && lathe_json_get_bool(sweep->document, "secure", false))
        lathe_json_push(warnings,
                        lathe_json_string("Each point spends a privacy budget of its own; no one "
                                          "run's epsilon covers choosing among them."));
    return report;
}

lathe_json *lathe_sweep_reports(const char *runs) {
    lathe_json *index = lathe_sweep_index(runs), *reports = lathe_json_array();
    LATHE_JSON_EACH (stored, index) {
        lathe_error error = {0};
        lathe_sweep *sweep = lathe_sweep_open(runs, stored->key, &error);
        lathe_json *report =
            lathe_json_push(reports, sweep ? lathe_sweep_report(sweep) : lathe_json_object());
        if (!sweep) {
            lathe_json_set_text(report, "sweep", stored->key);
            lathe_json_set_text(report, "status", "damaged");
            lathe_json_set_text(report, "error", error.message);
        }
        lathe_sweep_free(sweep);
    }
    lathe_json_free(index);
    return reports;
}
