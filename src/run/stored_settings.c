#include "run/stored_settings.h"

#include "io/json_lines.h"
#include "run/folder.h"

/* A key that this Lathe does not know is never read. */
static bool check_value(const lathe_task *task, const char *key, const lathe_json *value,
                        lathe_error *error) {
    const lathe_param *param = lathe_task_param(task, key, NULL);
    if (!param)
        return true;
    lathe_json *read = lathe_param_read(param, value, error);
    if (lathe_json_is(read, LATHE_JSON_NULL)) {
        lathe_json_free(read);
        return !lathe_param_needs_value(param) || lathe_refuse(error, "%s: needs a value", key);
    }
    bool ok = read && (read->kind == value->kind || lathe_param_is_list(param) ||
                       lathe_refuse(error, "%s: its value is not stored as %s", key,
                                    lathe_param_type_name(param->type)));
    lathe_json_free(read);
    return ok;
}

static bool refuse_lost(const lathe_record *record, const char *part, const char *key,
                        lathe_error *error) {
    return lathe_refuse(error, "%s/run.json: its \"%s\" lacks %s", record->dir, part, key);
}

static bool check_values(const lathe_record *record, const lathe_task *task, const char *part,
                         const lathe_json *values, lathe_error *error) {
    LATHE_JSON_EACH (value, values)
        if (!check_value(task, value->key, value, error))
            return lathe_error_at(error, "%s/run.json", record->dir);
    /* A fork drops its parent's outputs, and a Lua task may have been edited to take more keys. */
    const lathe_param *param;
    for (size_t i = 0; !task->source && (param = lathe_task_param_at(task, i)); i++)
        if (lathe_param_needs_value(param) && param->type != LATHE_OUTPUT &&
            !lathe_json_get(values, param->name) &&
            (!lathe_param_may_be_new(param) || lathe_json_get(record->given, param->name)))
            return refuse_lost(record, part, param->name, error);
    return true;
}

bool lathe_check_stored_config(const lathe_record *record, lathe_error *error) {
    return check_values(record, record->task, "config", record->config, error);
}

/* The record reads an absent member as empty, which is harmless only for looking. */
static bool check_members(const lathe_record *record, lathe_error *error) {
    bool done = record->status == LATHE_DONE, stepped = record->progress.step > 0;
    const struct {
        const char *name;
        bool needed;
    } members[] = {
        {"given", true},
        {"progress", done || record->status == LATHE_STOPPED || record->status == LATHE_RUN_FAILED},
        {"inputs", done || stepped},
        {"results", done && lathe_json_get_int(record->document, "attempt", 1) == 1},
        {"digest", done && !record->secure},
        {"base", record->parent != NULL},
    };
    for (size_t i = 0; i < LATHE_COUNT(members); i++)
        if (members[i].needed && !lathe_json_get(record->document, members[i].name))
            return lathe_refuse(error, "%s/run.json: its \"%s\" is missing", record->dir,
                                members[i].name);
    return true;
}

static bool was_edited(const lathe_json *entries, const char *key) {
    LATHE_JSON_EACH (entry, entries)
        if (lathe_same(lathe_json_get_text(entry, "key", NULL), key))
            return true;
    return false;
}

/* What the run has now, and did not get from an edit, it had from the start. */
static bool check_start(const lathe_record *record, const lathe_task *task,
                        const lathe_json *entries, lathe_error *error) {
    lathe_config *start = lathe_config_restore(task, record->start, NULL);
    bool ok = true;
    LATHE_JSON_EACH (value, record->config)
        if (ok && !lathe_json_get(record->start, value->key) && !was_edited(entries, value->key) &&
            !lathe_json_equal(value, lathe_json_get(start->values, value->key)))
            ok = refuse_lost(record, "start", value->key, error);
    lathe_config_free(start);
    return ok;
}

bool lathe_check_stored_history(const lathe_record *record, const lathe_task *task,
                                lathe_error *error) {
    lathe_place journal = lathe_in(record->dir, "journal.jsonl");
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(journal.text, &(int64_t){0}, entries);
    bool ok = check_values(record, task, "start", record->start, error) &&
              check_start(record, task, entries, error) && check_members(record, error);
    LATHE_JSON_EACH (entry, entries)
        if (ok && lathe_listed("edit,command", lathe_json_get_text(entry, "kind", "")))
            ok = check_value(task, lathe_json_get_text(entry, "key", ""),
                             lathe_json_get(entry, "new"), error) ||
                 lathe_error_at(error, "%s", journal.text);
    lathe_json_free(entries);
    return ok;
}
