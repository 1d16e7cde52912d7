#include "run/stored_settings.h"

#include "io/json_lines.h"
#include "run/folder.h"

/* A key that this Lathe does not know is never read. */
static bool check_value(const lathe_task *task, const char *key, const lathe_json *value,
                        lathe_error *error) {
    const lathe_param *param = lathe_task_param(task, key, NULL);
    if (!param || !value)
        return true;
    lathe_json *read = lathe_param_read(param, value, error);
    bool ok = read && (read->kind == value->kind || read->kind == LATHE_JSON_NULL ||
                       lathe_param_is_list(param) ||
                       lathe_refuse(error, "%s: its value is not stored as %s", key,
                                    lathe_param_type_name(param->type)));
    lathe_json_free(read);
    return ok;
}

static bool check_values(const lathe_record *record, const lathe_task *task,
                         const lathe_json *values, lathe_error *error) {
    LATHE_JSON_EACH (value, values)
        if (!check_value(task, value->key, value, error))
            return lathe_error_at(error, "%s/run.json", record->dir);
    return true;
}

bool lathe_check_stored_config(const lathe_record *record, lathe_error *error) {
    return check_values(record, record->task, record->config, error);
}

bool lathe_check_stored_history(const lathe_record *record, const lathe_task *task,
                                lathe_error *error) {
    lathe_place journal = lathe_in(record->dir, "journal.jsonl");
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(journal.text, &(int64_t){0}, entries);
    bool ok = check_values(record, task, record->start, error);
    LATHE_JSON_EACH (entry, entries)
        if (ok && lathe_listed("edit,command", lathe_json_get_text(entry, "kind", "")))
            ok = check_value(task, lathe_json_get_text(entry, "key", ""),
                             lathe_json_get(entry, "new"), error) ||
                 lathe_error_at(error, "%s", journal.text);
    lathe_json_free(entries);
    return ok;
}
