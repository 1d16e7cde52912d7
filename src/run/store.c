#include "run/store.h"

#include "base/plain_file.h"
#include "run/folder.h"

#include <sys/stat.h>

char *lathe_runs_folder(const char *chosen) {
    if (!chosen || !*chosen)
        chosen = getenv("LATHE_RUNS");
    if (chosen && *chosen)
        return lathe_path_absolute(chosen);
    char *data = lathe_path_user("XDG_DATA_HOME", ".local/share");
    char *runs = lathe_path_absolute(lathe_in(data, "runs").text);
    free(data);
    return runs;
}

static int by_id(const void *a, const void *b) {
    return strcmp((*(lathe_record *const *)a)->id, (*(lathe_record *const *)b)->id);
}

static int newest_first(const void *a, const void *b) {
    double x = (*(lathe_record *const *)a)->created, y = (*(lathe_record *const *)b)->created;
    return x > y ? -1 : x < y ? 1 : by_id(a, b);
}

static void sort_records(lathe_run_list *list, int (*order)(const void *, const void *)) {
    if (list->count)
        qsort(list->records, list->count, sizeof *list->records, order);
}

bool lathe_run_list_refresh(lathe_run_list *list, const char *runs) {
    lathe_strings names = lathe_folder_list(runs, false);
    lathe_run_list next = {0};
    bool changed = false;
    size_t old = 0;
    sort_records(list, by_id);
    for (size_t i = 0; i < names.count; i++) {
        for (; old < list->count && strcmp(list->records[old]->id, names.items[i]) < 0; old++) {
            lathe_record_free(list->records[old]);
            changed = true;
        }
        lathe_record *record = NULL;
        if (old < list->count && lathe_same(list->records[old]->id, names.items[i])) {
            record = list->records[old++];
            changed = lathe_record_refresh(record, 0) || changed;
        } else {
            char *dir = lathe_path_join(runs, names.items[i]);
            record = lathe_is_run_folder(dir) ? lathe_record_open(dir, 0) : NULL;
            changed = changed || record;
            free(dir);
        }
        if (record)
            *LATHE_PUSH(next.records, next.count) = record;
    }
    changed = changed || old < list->count;
    for (; old < list->count; old++)
        lathe_record_free(list->records[old]);
    free(list->records);
    *list = next;
    sort_records(list, newest_first);
    lathe_strings_free(&names);
    return changed;
}

typedef struct {
    const char *name;
    time_t changed;
} dated_name;

static int latest_first(const void *a, const void *b) {
    time_t x = ((const dated_name *)a)->changed, y = ((const dated_name *)b)->changed;
    return (x < y) - (x > y);
}

bool lathe_run_list_begin(lathe_run_list *list, const char *runs, size_t most) {
    lathe_strings names = lathe_folder_list(runs, false);
    size_t count = names.count > most ? names.count : 0;
    dated_name *dated = lathe_alloc(count, sizeof *dated);
    for (size_t i = 0; i < count; i++) {
        struct stat info;
        bool found = stat(lathe_in(runs, "%s", names.items[i]).text, &info) == 0;
        dated[i] = (dated_name){names.items[i], found ? info.st_mtime : 0};
    }
    if (count)
        qsort(dated, count, sizeof *dated, latest_first);
    for (size_t i = 0; i < count && list->count < most; i++) {
        lathe_place dir = lathe_in(runs, "%s", dated[i].name);
        if (lathe_is_run_folder(dir.text))
            *LATHE_PUSH(list->records, list->count) = lathe_record_open(dir.text, 0);
    }
    sort_records(list, newest_first);
    free(dated);
    lathe_strings_free(&names);
    return list->count;
}

void lathe_run_list_free(lathe_run_list *list) {
    for (size_t i = 0; i < list->count; i++)
        lathe_record_free(list->records[i]);
    free(list->records);
    *list = (lathe_run_list){0};
}

static const lathe_record *select_from(const lathe_run_list *list, const char *selector,
                                       lathe_error *error) {
    lathe_strings known = {0}, matches = {0};
    const lathe_record *named = NULL, *prefixed = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const lathe_record *record = list->records[i];
        if (!named && (lathe_same(record->name, selector) ||
                       (lathe_same(selector, "last") && !record->damage)))
            named = record;
        if (*selector && lathe_starts_with(record->id, selector)) {
            prefixed = record;
            lathe_strings_add(&matches, record->id);
        }
        lathe_strings_add(&known, record->name ? record->name : record->id);
    }
    if (!named && matches.count > 1) {
        char *joined = lathe_strings_join(&matches, ", ");
        lathe_refuse(error, "'%s' could be any of the runs %.400s", selector, joined);
        free(joined);
    } else if (!named && !prefixed) {
        lathe_refuse_unknown(error, "run", selector, &known);
    }
    const lathe_record *found = named ? named : matches.count == 1 ? prefixed : NULL;
    lathe_strings_free(&known);
    lathe_strings_free(&matches);
    return found;
}

char *lathe_run_select(const char *runs, const char *selector, lathe_error *error) {
    if ((strchr(selector, '/') || lathe_same(selector, ".")) && lathe_is_run_folder(selector))
        return realpath(selector, NULL);
    char *dir = lathe_path_join(runs, selector);
    if (lathe_is_inner_path(selector) && !strchr(selector, '/') && lathe_is_run_folder(dir))
        return dir;
    lathe_run_list list = {0};
    lathe_run_list_refresh(&list, runs);
    if (!list.count)
        lathe_refuse(error, "no run '%s': there are no runs in %s", selector, runs);
    const lathe_record *record = select_from(&list, selector, error);
    lathe_replace(&dir, record ? record->dir : NULL);
    lathe_run_list_free(&list);
    return dir;
}

static bool set_label(lathe_json *labels, const lathe_json *label, lathe_error *error) {
    char *text = lathe_json_plain(label, 0);
    lathe_json *value = NULL;
    bool ok = !lathe_same(label->key, "name") || !lathe_same(text, "last") ||
              lathe_refuse(error, "name: 'last' always means the newest run; choose another");
    if (*text && lathe_same(label->key, "tags")) {
        static const lathe_param tags = {.name = "tags", .type = LATHE_COLUMNS};
        ok = (value = lathe_param_read(&tags, label, error));
    } else if (*text) {
        value = lathe_listed("name,note", label->key) ? lathe_json_string(text)
                                                      : lathe_json_copy(label);
    }
    lathe_json_set(labels, label->key, value);
    free(text);
    return ok;
}

bool lathe_label_run(const char *dir, const lathe_json *labels, lathe_error *error) {
    lathe_place place = lathe_in(dir, "labels.json");
    lathe_json *old = lathe_json_load(place.text, NULL), *all = lathe_json_object();
    lathe_json_merge(all, old);
    bool ok = lathe_plain_check(place.text, error);
    LATHE_JSON_EACH (label, labels)
        ok = ok && set_label(all, label, error);
    ok = ok && lathe_json_save(all, place.text, LATHE_WRITE_DURABLE, error);
    lathe_json_free(all);
    lathe_json_free(old);
    return ok;
}
