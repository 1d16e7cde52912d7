/* The journal: edits, commands and effects, written as they happen and repeated from there. */
#include "run/engine.h"

#include <inttypes.h>

lathe_json *lathe_entry(int64_t step, const char *kind, const char *origin) {
    lathe_json *entry = lathe_json_object();
    lathe_json_set_number(entry, "step", (double)step);
    lathe_json_set_text(entry, "kind", kind);
    lathe_json_set_text(entry, "origin", origin);
    return entry;
}

void lathe_journal(lathe_run *run, lathe_json *entry) {
    lathe_lines_append(&run->journal, entry, lathe_run_error(run));
    lathe_json_free(entry);
}

static bool is_kind(const lathe_json *entry, const char *kind) {
    return lathe_same(lathe_json_get_text(entry, "kind", NULL), kind);
}

static int64_t step_of(const lathe_json *entry) {
    return lathe_json_get_int(entry, "step", 0);
}

lathe_json *lathe_edits_in_order(const lathe_json *entries) {
    lathe_json *edits = lathe_json_array();
    LATHE_JSON_EACH (entry, entries) {
        if ((!is_kind(entry, "edit") && !is_kind(entry, "command")) ||
            !lathe_json_get_text(entry, "key", NULL))
            continue;
        /* Only a resume or a fork writes out of order, so this insertion is nearly always short. */
        lathe_json *copy = lathe_json_push(edits, lathe_json_copy(entry));
        size_t at = edits->count - 1;
        for (; at && step_of(edits->items[at - 1]) > step_of(copy); at--)
            edits->items[at] = edits->items[at - 1];
        edits->items[at] = copy;
    }
    return edits;
}

void lathe_journal_load(lathe_run *run) {
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(run->journal.path, &(int64_t){0}, entries);
    lathe_json *edits = lathe_edits_in_order(entries);
    run->schedule = lathe_json_array();
    while (edits->count)
        lathe_json_push(run->schedule, lathe_json_take_at(edits, edits->count - 1));
    LATHE_JSON_EACH (entry, entries)
        if (is_kind(entry, "effect"))
            lathe_json_set(run->effects, lathe_json_get_text(entry, "key", ""),
                           lathe_json_copy(lathe_json_get(entry, "outcome")));
    lathe_json_free(edits);
    lathe_json_free(entries);
}

void lathe_apply_edit(lathe_json *values, const lathe_json *entry) {
    const lathe_json *value = lathe_json_get(entry, "new");
    if (is_kind(entry, "edit"))
        lathe_json_set(values, lathe_json_get_text(entry, "key", ""),
                       lathe_json_is(value, LATHE_JSON_NULL) ? NULL : lathe_json_copy(value));
}

static void put_into_effect(lathe_run *run, const lathe_json *entry) {
    if (is_kind(entry, "command") && step_of(entry) == run->step && !run->position)
        lathe_json_push(run->commands, lathe_json_copy(entry));
    pthread_mutex_lock(&run->mutex);
    lathe_apply_edit(run->config->values, entry);
    run->dirty = true;
    pthread_mutex_unlock(&run->mutex);
}

void lathe_edits_catch_up(lathe_run *run, int64_t step) {
    lathe_json *schedule = run->schedule;
    while (schedule->count && step_of(schedule->items[schedule->count - 1]) <= step) {
        lathe_json *entry = lathe_json_take_at(schedule, schedule->count - 1);
        put_into_effect(run, entry);
        lathe_json_free(entry);
    }
}

void lathe_fork_edits_catch_up(lathe_run *run, int64_t step) {
    pthread_mutex_lock(&run->mutex);
    for (size_t i = run->schedule->count; step > 0 && i-- > 0;) {
        const lathe_json *entry = run->schedule->items[i];
        if (step_of(entry) > step)
            break;
        if (lathe_same(lathe_json_get_text(entry, "origin", NULL), "fork")) {
            lathe_apply_edit(run->config->values, entry);
            run->dirty = true;
        }
    }
    pthread_mutex_unlock(&run->mutex);
}

void lathe_lengths_catch_up(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    bool at_fork = run->step == lathe_json_get_int(run->document, "base", -1);
    for (size_t i = run->schedule->count; i-- > 0;) {
        const lathe_json *entry = run->schedule->items[i];
        const lathe_param *param =
            lathe_task_param(run->task, lathe_json_get_text(entry, "key", ""), NULL);
        bool extends = at_fork && lathe_same(lathe_json_get_text(entry, "origin", NULL), "fork");
        if (param && (param->flags & LATHE_LENGTH) && step_of(entry) < run->step + extends)
            lathe_apply_edit(run->config->values, entry);
    }
    pthread_mutex_unlock(&run->mutex);
}

lathe_json *lathe_edit_entry(const lathe_config *config, int64_t step, const lathe_json *setting,
                             const char *origin) {
    bool command = lathe_task_param(config->task, setting->key, NULL)->flags & LATHE_COMMAND;
    const lathe_json *old = lathe_json_get(config->values, setting->key);
    lathe_json *entry = lathe_entry(step, command ? "command" : "edit", origin);
    lathe_json_set_text(entry, "key", setting->key);
    if (!command)
        lathe_json_set(entry, "old", old ? lathe_json_copy(old) : lathe_json_null());
    lathe_json_set(entry, "new", lathe_json_copy(setting));
    return entry;
}

void lathe_edit(lathe_run *run, const lathe_json *setting, const char *origin) {
    lathe_json *entry = lathe_edit_entry(run->config, run->step, setting, origin);
    if (!lathe_json_equal(lathe_json_get(entry, "old"), setting) &&
        lathe_lines_append(&run->journal, entry, lathe_run_error(run)))
        put_into_effect(run, entry);
    lathe_json_free(entry);
}

const lathe_json *lathe_command(lathe_run *run, const char *key) {
    LATHE_JSON_EACH (command, run->commands)
        if (lathe_same(lathe_json_get_text(command, "key", NULL), key)) {
            lathe_json_set(command, "key", NULL); /* delivered */
            return lathe_json_get(command, "new");
        }
    return NULL;
}

const lathe_json *lathe_effect(lathe_run *run, const char *name,
                               lathe_json *(*act)(void *context, lathe_error *error),
                               void *context) {
    if (!lathe_ok(&run->context))
        return NULL;
    const lathe_stage *stage = lathe_stage_top(run);
    char *key =
        lathe_format("%s:%" PRId64 ":%s", stage->path, stage->stepping ? stage->step : -1, name);
    lathe_json *outcome = lathe_json_get(run->effects, key);
    if (!outcome && run->replaying) {
        lathe_fail(lathe_run_error(run), LATHE_FAILED,
                   "the replay would act on the world ('%s'), where the run did not", name);
    } else if (!outcome && (outcome = act(context, lathe_run_error(run)))) {
        lathe_json *entry = lathe_entry(run->step, "effect", "task");
        lathe_json_set_text(entry, "key", key);
        lathe_json_set(entry, "outcome", lathe_json_copy(outcome));
        lathe_journal(run, entry);
        lathe_lines_sync(&run->journal, lathe_run_error(run));
        lathe_json_set(run->effects, key, outcome);
    }
    free(key);
    return run->context.error.code ? NULL : outcome;
}
