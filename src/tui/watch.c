#include "tui/watch.h"

enum { LISTED_ENTRIES = 1000 }; /* of a log or a journal; the run's folder has them all */

static void drop_views(lathe_watch *watch) {
    for (size_t i = 0; i < watch->view_count; i++)
        lathe_view_free(watch->views[i]);
    free(watch->views);
    watch->views = NULL;
    watch->view_count = 0;
}

void lathe_watch_free(void *data) {
    lathe_watch *watch = data;
    if (watch->record)
        lathe_record_free(watch->record);
    if (watch->parent)
        lathe_record_free(watch->parent);
    lathe_facts_free(watch->facts);
    drop_views(watch);
    free(watch);
}

/* Listings. */

static lathe_json *list_results(const lathe_record *record, const lathe_json *report) {
    lathe_json *listing = lathe_json_array();

    LATHE_JSON_EACH (result, record->results) {
        char *text = lathe_task_format(record->task, result->key, result, 6);
        lathe_listing_line(listing, result->key,
                           lathe_same(result->key, record->headline) ? LATHE_STRONG : 0, "%s",
                           text);
        free(text);
    }
    char *folder = lathe_path_short(record->dir);
    lathe_listing_line(listing, NULL, LATHE_STRONG, "%sFiles, in %s",
                       lathe_json_count(listing) ? "\n" : "", folder);
    free(folder);
    LATHE_JSON_EACH (artifact, lathe_json_get(report, "artifacts")) {
        const char *path = lathe_json_to_text(artifact, "");
        bool inside = lathe_starts_with(path, record->dir) && path[strlen(record->dir)] == '/';
        lathe_listing_line(listing, artifact->key, LATHE_INK_ACCENT, "%s",
                           path + (inside ? strlen(record->dir) + 1 : 0));
    }
    const lathe_handoff *next =
        record->task && record->status == LATHE_DONE ? record->task->handoffs : NULL;
    for (; next && next->task; next++)
        lathe_listing_line(listing, NULL, LATHE_STRONG, "Next: %s (%s)", next->label, next->task);
    LATHE_JSON_EACH (warning, record->warnings)
        lathe_listing_line(listing, NULL, LATHE_INK_WARNING, "warning: %s",
                           lathe_json_to_text(warning, ""));
    return listing;
}

static char *describe_entry(const lathe_json *entry) {
    const char *kind = lathe_json_get_text(entry, "kind", "");
    const char *origin = lathe_json_get_text(entry, "origin", "");
    if (!lathe_json_get(entry, "key"))
        return lathe_format("%s  %s", kind, origin);
    const lathe_json *values[] = {lathe_json_get(entry, "old"), lathe_json_get(entry, "new")};
    char *texts[2];
    for (int i = 0; i < 2; i++)
        texts[i] = !values[i] || values[i]->kind == LATHE_JSON_NULL
                       ? lathe_copy("unset")
                       : lathe_json_plain(values[i], 6);
    bool edit = lathe_same(kind, "edit");
    char *text = lathe_format("%s %s%s%s  %s", lathe_json_get_text(entry, "key", ""),
                              edit ? texts[0] : "", edit ? " -> " : "", texts[1], origin);
    free(texts[0]);
    free(texts[1]);
    return text;
}

/* For a log or a journal. */
static lathe_json *list_entries(const lathe_json *entries) {
    lathe_json *listing = lathe_json_array();
    size_t count = lathe_json_count(entries);
    size_t first = count > LISTED_ENTRIES ? count - LISTED_ENTRIES : 0;
    if (first)
        lathe_listing_line(listing, NULL, LATHE_INK_FAINT,
                           "%zu earlier entries are in the run's folder", first);
    for (size_t i = first; i < count; i++) {
        const lathe_json *entry = lathe_json_at(entries, i);
        const char *line = lathe_json_get_text(entry, "text", NULL);
        bool warning = lathe_same(lathe_json_get_text(entry, "level", NULL), "warning");
        char *step = lathe_format("@%lld", (long long)lathe_json_get_int(entry, "step", 0));
        char *text = line ? lathe_copy(line) : describe_entry(entry);
        lathe_listing_line(listing, step, warning ? LATHE_INK_WARNING : LATHE_INK_PLAIN, "%s%s",
                           warning ? "warning: " : "", text);
        free(text);
        free(step);
    }
    return listing;
}

/* An undo is itself an entry, and stands for the edit before it. */
static lathe_json *undo_of(const lathe_json *journal) {
    int undone = 0;
    for (size_t i = lathe_json_count(journal); i-- > 0;) {
        const lathe_json *entry = lathe_json_at(journal, i);
        const char *origin = lathe_json_get_text(entry, "origin", "");
        if (lathe_same(origin, "fork") ||
            lathe_same(lathe_json_get_text(entry, "kind", ""), "fork"))
            break;
        if (!lathe_same(lathe_json_get_text(entry, "kind", ""), "edit"))
            continue;
        undone += lathe_same(origin, "undo") ? 1 : -1;
        if (undone >= 0)
            continue;
        const lathe_json *old = lathe_json_get(entry, "old");
        lathe_json *settings = lathe_json_object();
        lathe_json_set(settings, lathe_json_get_text(entry, "key", ""),
                       old ? lathe_json_copy(old) : lathe_json_null());
        return settings;
    }
    return NULL;
}

static char *verdict_of(const lathe_json *report) {
    if (!lathe_json_is(lathe_json_get(report, "identical"), LATHE_JSON_BOOL))
        return NULL;
    lathe_buffer text = {0};
    const char *parent = lathe_json_get_text(report, "parent", "its parent");
    int64_t step = lathe_json_get_int(report, "first_difference", -1);
    if (lathe_json_get_bool(report, "identical", false))
        lathe_buffer_format(&text, "The replay is identical to %s.", parent);
    else if (step >= 0)
        lathe_buffer_format(&text, "The replay differs from %s, first at step %lld.", parent,
                            (long long)step);
    else
        lathe_buffer_format(&text, "The replay differs from %s.", parent);
    LATHE_JSON_EACH (change, lathe_json_get(report, "changed"))
        lathe_buffer_format(&text, " Changed: %s.", lathe_json_to_text(change, ""));
    return lathe_buffer_take(&text);
}

/* A fork that is done as soon as it starts, such as one with no budget left, would look as if
 * nothing had happened. Returns its last warning, or NULL. */
static const char *why_fork_ended(const lathe_record *record) {
    enum { CLOSING_STEPS = 2 }; /* that a task may take to find that it is over */
    if (!record->parent || record->is_replay || record->status != LATHE_DONE ||
        record->progress.step > record->forked_at + CLOSING_STEPS)
        return NULL;
    const char *text = NULL;
    LATHE_JSON_EACH (entry, record->log)
        if (lathe_same(lathe_json_get_text(entry, "level", NULL), "warning") &&
            lathe_json_get_int(entry, "step", 0) >= record->forked_at)
            text = lathe_json_get_text(entry, "text", NULL);
    return text;
}

static void describe(const lathe_record *record, lathe_json *out) {
    lathe_json *report = lathe_record_report(record);
    char *verdict = verdict_of(report);
    lathe_json_set(out, "views", lathe_record_views(record));
    lathe_json_set(out, "results", list_results(record, report));
    lathe_json_set(out, "log", list_entries(record->log));
    lathe_json_set(out, "journal", list_entries(record->journal));
    lathe_json_set(out, "undo", undo_of(record->journal));
    lathe_json_set(out, "settled", lathe_json_copy(record->settled));
    lathe_json_set(out, "artifacts", lathe_json_take(report, "artifacts"));
    lathe_json_set(out, "identical", lathe_json_take(report, "identical"));
    lathe_json_set_number(out, "warnings", (double)lathe_json_count(record->warnings));
    lathe_json_set_text(out, "verdict", verdict);
    lathe_json_set_text(out, "ended", why_fork_ended(record));
    lathe_json *names = lathe_json_set(out, "series", lathe_json_array());
    for (size_t i = 0; i < record->series_count; i++)
        lathe_json_push(names, lathe_json_string(record->series[i].name));
    free(verdict);
    lathe_json_free(report);
}

/* Views. */

static bool refresh_parent(lathe_watch *watch) {
    const lathe_record *record = watch->record;
    if (watch->parent)
        return lathe_record_refresh(watch->parent, LATHE_READ_LOGS);
    if (!record->parent || record->is_replay || strchr(record->parent, '/'))
        return false;
    char *runs = lathe_path_parent(record->dir), *dir = lathe_path_join(runs, record->parent);
    watch->parent = lathe_record_open(dir, LATHE_READ_LOGS);
    free(dir);
    free(runs);
    return true;
}

static void overlay_parent(const lathe_watch *watch, lathe_view *view, const char *name,
                           const lathe_view_request *request) {
    lathe_error ignored = {0};
    lathe_view *parent = lathe_record_view(watch->parent, name, request, &ignored);
    for (size_t i = 0; parent && i < parent->series_count; i++) {
        const lathe_series *series = parent->series[i];
        char *label = parent->series_count > 1 ? lathe_format("parent's %s", series->name)
                                               : lathe_copy("parent");
        lathe_series_extend(lathe_view_add_series(view, label, LATHE_STYLE_DASHED), series->x,
                            series->y, series->count);
        free(label);
    }
    if (parent && !request->x)
        lathe_view_mark(view, LATHE_MARK_X_RULE, (double)watch->record->forked_at, 0, "fork");
    lathe_view_free(parent);
}

static bool is_chart(const lathe_json *views, const char *name) {
    LATHE_JSON_EACH (view, views)
        if (lathe_same(lathe_json_get_text(view, "name", NULL), name))
            return lathe_same(lathe_json_get_text(view, "source", NULL), "series");
    return false;
}

static void make_views(lathe_watch *watch, lathe_ui_job *job) {
    int64_t step = lathe_json_get_int(job->in, "step", -1);
    lathe_view_request request = {.x = lathe_json_get_text(job->in, "x", NULL),
                                  .back = step >= 0,
                                  .step = step,
                                  .cancel = &job->cancel};
    lathe_json *problems = lathe_json_set(job->out, "problems", lathe_json_object());
    LATHE_JSON_EACH (name, lathe_json_get(job->in, "views")) {
        lathe_error error = {0};
        lathe_view *view = lathe_record_view(watch->record, name->text, &request, &error);
        *LATHE_PUSH(watch->views, watch->view_count) = view;
        if (!view)
            lathe_json_set_text(problems, name->text, error.message);
        else if (watch->parent && !watch->parent->damage &&
                 is_chart(lathe_json_get(job->out, "views"), name->text))
            overlay_parent(watch, view, name->text, &request);
    }
}

void lathe_watch_read(lathe_ui_job *job) {
    lathe_watch *watch = job->data;
    bool changed = !watch->record || lathe_record_refresh(watch->record, LATHE_READ_LOGS);
    if (!watch->record)
        watch->record = lathe_record_open(lathe_json_get_text(job->in, "dir", ""), LATHE_READ_LOGS);
    if (refresh_parent(watch))
        changed = true;
    drop_views(watch);
    if (!changed && !lathe_json_get_bool(job->in, "stale", false))
        return;
    lathe_json_set_bool(job->out, "changed", changed);
    watch->facts = lathe_facts_of(watch->record);
    if (watch->record->damage)
        return;
    describe(watch->record, job->out);
    make_views(watch, job);
}

void lathe_watch_compute(lathe_ui_job *job) {
    lathe_record *record =
        lathe_record_open(lathe_json_get_text(job->in, "dir", ""), LATHE_READ_LOGS);
    lathe_view_request request = {.view_keys = lathe_json_get(job->in, "keys"),
                                  .cursor = lathe_json_get(job->in, "cursor"),
                                  .hurried = lathe_json_get_bool(job->in, "hurried", false),
                                  .cancel = &job->cancel};
    if (record->damage)
        lathe_fail(&job->error, LATHE_FAILED, "%s", record->damage);
    else
        job->view = lathe_record_view(record, lathe_json_get_text(job->in, "view", ""), &request,
                                      &job->error);
    lathe_record_free(record);
}
