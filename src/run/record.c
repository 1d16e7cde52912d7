#include "run/folder.h"

#include "io/json_lines.h"
#include "io/json_reader.h"

#include <math.h>
#include <sys/stat.h>

/* Files are replaced by renaming, so this tells a new one from the last. */
typedef struct {
    uint64_t inode;
    int64_t size, seconds, nanoseconds;
} stamp;

struct lathe_record_cursor {
    stamp lasting, live, labels;
    bool loaded;
    lathe_status stored_status;
    lathe_json *labels_json;
    int64_t attempt, metrics_offset, journal_offset, log_offset;
    lathe_json_reader reader;
};

static const lathe_json no_members = {.kind = LATHE_JSON_OBJECT},
                        no_items = {.kind = LATHE_JSON_ARRAY};

static bool restamp(stamp *known, const char *dir, const char *name) {
    struct stat info;
    stamp now = {0};
    if (stat(lathe_in(dir, "%s", name).text, &info) == 0) {
#ifdef __APPLE__
        struct timespec changed = info.st_mtimespec;
#else
        struct timespec changed = info.st_mtim;
#endif
        now = (stamp){info.st_ino, info.st_size, changed.tv_sec, changed.tv_nsec};
    }
    bool differs = memcmp(known, &now, sizeof now) != 0;
    *known = now;
    return differs;
}

static void check_counts(const lathe_json *document, lathe_error *error) {
    static const char *const keys[] = {"attempt", "base", "forked_at", "first_loop_end", "stop_at"};
    for (size_t i = 0; i < LATHE_COUNT(keys); i++) {
        double count = lathe_json_get_number(document, keys[i], 1), least = i == 0;
        if (!(count >= least && count < 0x1p53))
            lathe_refuse(error, "its \"%s\" is out of range", keys[i]);
    }
}

static bool check_document(const lathe_json *document, lathe_status *status, lathe_error *error) {
    int64_t format = lathe_json_get_int(document, "format", 0);
    if (format > LATHE_RUN_FORMAT)
        return lathe_refuse(error, "has format %d, from a newer Lathe", (int)format);
    if (format < 1 || !lathe_json_get_text(document, "task", NULL) ||
        !lathe_status_from_name(lathe_json_get_text(document, "status", NULL), status))
        return lathe_refuse(error, "does not describe a run: it lacks a format, task or status");
    lathe_strings objects =
        lathe_split("config,start,given,results,inputs,settled,last,artifacts,stored_views", ',');
    for (size_t i = 0; i < objects.count; i++) {
        const lathe_json *part = lathe_json_get(document, objects.items[i]);
        if (part ? part->kind != LATHE_JSON_OBJECT : i < 2)
            lathe_refuse(error, "its \"%s\" is %s", objects.items[i],
                         part ? "not an object" : "missing");
    }
    lathe_strings_free(&objects);
    LATHE_JSON_EACH (input, lathe_json_get(document, "inputs"))
        if (input->kind != LATHE_JSON_OBJECT)
            lathe_refuse(error, "its \"inputs\" are not objects");
    check_counts(document, error);
    return !error->code;
}

static lathe_json *load_document(const char *dir, const char *name, lathe_status *status,
                                 lathe_error *error) {
    lathe_place place = lathe_in(dir, "%s", name);
    lathe_json *document = lathe_json_load(place.text, error);
    if (document && !check_document(document, status, error)) {
        lathe_error_at(error, "%s", place.text);
        lathe_json_replace(&document, NULL);
    }
    return document;
}

static void reload(lathe_record *record) {
    struct lathe_record_cursor *cursor = record->cursor;
    lathe_error error = {0};
    lathe_json *document = load_document(record->dir, "run.json", &cursor->stored_status, &error);
    if (document && lathe_status_is_live(cursor->stored_status)) {
        lathe_status status;
        lathe_json *live = load_document(record->dir, "live.json", &status, &(lathe_error){0});
        if (live && lathe_json_equal(lathe_json_get(live, "attempt"),
                                     lathe_json_get(document, "attempt"))) {
            lathe_json_replace(&document, live);
            cursor->stored_status = status;
        } else {
            lathe_json_free(live);
            /* If the run has just ended, keep what is known until the next look finds run.json. */
            if (record->document && !lathe_path_exists(lathe_in(record->dir, "live.json").text) &&
                lathe_json_equal(lathe_json_get(record->document, "attempt"),
                                 lathe_json_get(document, "attempt")))
                lathe_json_replace(&document, lathe_json_copy(record->document));
        }
    }
    lathe_json_replace(&record->document, document);
    lathe_replace(&record->damage, document ? NULL : error.message);
}

static bool refresh_document(lathe_record *record) {
    struct lathe_record_cursor *cursor = record->cursor;
    bool changed = restamp(&cursor->lasting, record->dir, "run.json") || !cursor->loaded;
    if (changed || lathe_status_is_live(cursor->stored_status))
        changed = restamp(&cursor->live, record->dir, "live.json") || changed;
    if (changed)
        reload(record);
    cursor->loaded = true;
    return changed;
}

static const lathe_json *part_or(const lathe_json *document, const char *name,
                                 const lathe_json *empty) {
    const lathe_json *part = lathe_json_get(document, name);
    return lathe_json_is(part, empty->kind) ? part : empty;
}

/* Some settings leave a task's own headline out. The first result that is no count stands in. */
static const char *headline_of(const lathe_record *record, const char *own) {
    if (!own || lathe_json_get(record->results, own) || lathe_json_get(record->last, own) ||
        !lathe_same(lathe_json_get_text(record->document, "status", ""),
                    lathe_status_name(LATHE_DONE)))
        return own;
    LATHE_JSON_EACH (result, record->results)
        if (!lathe_starts_with(result->key, "n_"))
            return result->key;
    return own;
}

static void read_fields(lathe_record *record) {
    const lathe_json *document = record->document, *labels = record->cursor->labels_json;
    record->task_name = lathe_json_get_text(document, "task", "");
    record->message = lathe_json_get_text(document, "message", NULL);
    record->parent = lathe_json_get_text(document, "parent", NULL);
    record->forked_at = lathe_json_get_int(document, "forked_at", -1);
    record->is_replay = lathe_json_get_bool(document, "replay", false);
    record->created =
        lathe_json_get_number(document, "created", (double)record->cursor->lasting.seconds);
    record->host = lathe_json_get_text(document, "host", "");
    record->elsewhere = document && !lathe_same(record->host, lathe_host_name());
    record->progress = lathe_progress_from_json(lathe_json_get(document, "progress"));
    record->labels = lathe_json_is(labels, LATHE_JSON_OBJECT) ? labels : &no_members;
    record->name = lathe_json_get_text(labels, "name", NULL);
    record->note = lathe_json_get_text(labels, "note", NULL);
    record->start = part_or(document, "start", &no_members);
    record->config = part_or(document, "config", &no_members);
    record->given = part_or(document, "given", &no_members);
    record->settled = part_or(document, "settled", &no_members);
    record->inputs = part_or(document, "inputs", &no_members);
    record->results = part_or(document, "results", &no_members);
    record->last = part_or(document, "last", &no_members);
    record->warnings = part_or(document, "warnings", &no_items);
    record->secure = lathe_json_get_bool(record->start, "secure", false);
    record->headline = headline_of(record, lathe_json_get_text(document, "headline", NULL));
    record->trend_count = 0;
    LATHE_JSON_EACH (value, lathe_json_get(document, "trend"))
        if (record->trend_count < LATHE_TREND_POINTS)
            record->trend[record->trend_count++] = lathe_json_to_number(value, NAN);
}

static void add_value(lathe_record *record, const char *name, double step, double time,
                      double value) {
    lathe_history *series = (lathe_history *)lathe_record_series(record, name);
    if (!series) {
        series = LATHE_PUSH(record->series, record->series_count);
        series->name = lathe_copy(name);
    }
    size_t for_steps = series->count, for_times = series->count;
    *LATHE_PUSH(series->steps, for_steps) = step;
    *LATHE_PUSH(series->times, for_times) = time;
    *LATHE_PUSH(series->values, series->count) = value;
}

/* Pulled rather than parsed into a tree, as there may be millions of lines. */
static void read_metrics_line(void *context, const char *line, size_t length) {
    lathe_record *record = context;
    lathe_json_reader *reader = &record->cursor->reader;
    reader->start = reader->at = line;
    reader->end = line + length;
    reader->depth = reader->error.code = 0;
    double step = NAN, time = NAN, value;
    lathe_json_enter(reader, '{');
    while (lathe_json_next(reader, '}')) {
        const char *key = reader->key.data;
        if (lathe_same(key, "values") && isfinite(step) && lathe_json_enter(reader, '{')) {
            while (lathe_json_next(reader, '}') && lathe_json_read_number(reader, &value))
                add_value(record, reader->key.data, step, time, value);
            return;
        }
        double *number = lathe_same(key, "step") ? &step : lathe_same(key, "time") ? &time : &value;
        if (!lathe_json_read_number(reader, number))
            lathe_json_free(lathe_json_read(reader));
    }
}

static void drop_logs(lathe_record *record) {
    for (size_t i = 0; i < record->series_count; i++) {
        free(record->series[i].name);
        free(record->series[i].steps);
        free(record->series[i].times);
        free(record->series[i].values);
    }
    free(record->series);
    record->series = NULL;
    record->series_count = 0;
    lathe_json_replace(&record->journal, lathe_json_array());
    lathe_json_replace(&record->log, lathe_json_array());
    record->cursor->metrics_offset = record->cursor->journal_offset = record->cursor->log_offset =
        0;
}

static bool refresh_logs(lathe_record *record) {
    struct lathe_record_cursor *cursor = record->cursor;
    int64_t attempt = lathe_json_get_int(record->document, "attempt", 0);
    int64_t before = cursor->metrics_offset + cursor->journal_offset + cursor->log_offset;
    bool resumed = attempt != cursor->attempt; /* which cuts the logs back to a checkpoint */
    if (resumed)
        drop_logs(record);
    cursor->attempt = attempt;
    lathe_lines_visit(lathe_in(record->dir, "metrics.jsonl").text, &cursor->metrics_offset,
                      read_metrics_line, record);
    lathe_lines_read(lathe_in(record->dir, "journal.jsonl").text, &cursor->journal_offset,
                     record->journal);
    lathe_lines_read(lathe_in(record->dir, "log.jsonl").text, &cursor->log_offset, record->log);
    return resumed ||
           before != cursor->metrics_offset + cursor->journal_offset + cursor->log_offset;
}

static bool lacks_owner(const lathe_record *record) {
    return record->document && lathe_status_is_live(record->cursor->stored_status) &&
           !lathe_folder_is_locked(record->dir) && !lathe_owner_lives_elsewhere(record->document);
}

bool lathe_record_refresh(lathe_record *record, unsigned what) {
    struct lathe_record_cursor *cursor = record->cursor;
    bool changed = refresh_document(record), crashed = lacks_owner(record);
    if (crashed && refresh_document(record)) { /* it may have ended between the two looks */
        changed = true;
        crashed = lacks_owner(record);
    }
    if (restamp(&cursor->labels, record->dir, "labels.json")) {
        lathe_json_replace(&cursor->labels_json,
                           lathe_json_load(lathe_in(record->dir, "labels.json").text, NULL));
        changed = true;
    }
    if (changed)
        read_fields(record);
    lathe_status status = record->damage ? LATHE_RUN_FAILED
                          : crashed      ? LATHE_CRASHED
                                         : cursor->stored_status;
    const lathe_task *task = lathe_task_find(record->task_name, NULL);
    changed = changed || status != record->status || task != record->task;
    record->status = status;
    record->task = task;
    if ((what & LATHE_READ_LOGS) && record->document)
        changed = refresh_logs(record) || changed;
    return changed;
}

lathe_record *lathe_record_open(const char *dir, unsigned what) {
    lathe_record *record = LATHE_NEW(lathe_record);
    record->cursor = LATHE_NEW(struct lathe_record_cursor);
    record->dir = lathe_path_absolute(dir);
    for (size_t length = strlen(record->dir); length > 1 && record->dir[length - 1] == '/';)
        record->dir[--length] = '\0';
    record->id = lathe_copy(lathe_path_name(record->dir));
    drop_logs(record);
    lathe_record_refresh(record, what);
    return record;
}

void lathe_record_free(lathe_record *record) {
    if (!record)
        return;
    drop_logs(record);
    lathe_json_free(record->journal);
    lathe_json_free(record->log);
    lathe_json_free(record->document);
    lathe_json_free(record->cursor->labels_json);
    lathe_buffer_free(&record->cursor->reader.key);
    free(record->cursor);
    free(record->damage);
    free(record->id);
    free(record->dir);
    free(record);
}

lathe_json *lathe_record_report(const lathe_record *record) {
    lathe_json *report =
        lathe_report_from(record->document, record->status, record->dir, record->labels);
    if (record->damage) {
        lathe_json_set_bool(report, "damaged", true);
        lathe_json_set_text(report, "error", record->damage);
    }
    return report;
}

const lathe_json *lathe_record_headline(const lathe_record *record) {
    const lathe_json *result = lathe_json_get(record->results, record->headline);
    return result ? result : lathe_json_get(record->last, record->headline);
}

const lathe_history *lathe_record_series(const lathe_record *record, const char *name) {
    for (size_t i = 0; i < record->series_count; i++)
        if (lathe_same(record->series[i].name, name))
            return &record->series[i];
    return NULL;
}
