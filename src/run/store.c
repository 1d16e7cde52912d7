#include "run/store.h"

#include "base/clock.h"
#include "base/plain_file.h"
#include "io/json_lines.h"
#include "run/folder.h"
#include "run/sweep.h"

#include <sys/stat.h>
#include <unistd.h>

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

/* Whatever else is in the runs folder is the user's, and is neither listed nor removed. */
static bool is_run_folder(const char *dir) {
    return lathe_path_exists(lathe_in(dir, "run.json").text) ||
           lathe_path_exists(lathe_in(dir, "journal.jsonl").text);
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
            record = is_run_folder(dir) ? lathe_record_open(dir, 0) : NULL;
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
        if (is_run_folder(dir.text))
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
    if ((strchr(selector, '/') || lathe_same(selector, ".")) && is_run_folder(selector))
        return realpath(selector, NULL);
    char *dir = lathe_path_join(runs, selector);
    if (lathe_is_inner_path(selector) && !strchr(selector, '/') && is_run_folder(dir))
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

static bool move_folder(const char *from, const char *to, lathe_error *error) {
    return rename(from, to) == 0 ||
           lathe_fail_errno(error, LATHE_FAILED, "cannot move %s to %s", from, to);
}

bool lathe_run_trash(const char *dir, lathe_error *error) {
    lathe_record *record = lathe_record_open(dir, 0);
    char *runs = lathe_path_parent(record->dir);
    lathe_place target = lathe_in(runs, ".trash/%s", record->id);
    /* Holding the lock keeps a resume from starting meanwhile. */
    int lock = -1;
    if (lathe_status_is_live(record->status))
        lathe_refuse(error, "run %s is %s; stop it first", record->id,
                     lathe_status_name(record->status));
    else if (is_run_folder(record->dir) || lathe_refuse(error, "%s is not a run's folder", dir))
        lock = lathe_folder_lock(record->dir, error);
    bool ok = lock >= 0 && lathe_folder_make(lathe_in(runs, ".trash").text, error) &&
              lathe_remove(target.text, error) && move_folder(record->dir, target.text, error);
    if (lock >= 0)
        close(lock);
    free(runs);
    lathe_record_free(record);
    return ok;
}

bool lathe_run_untrash(const char *runs, const char *id, lathe_error *error) {
    char *dir = lathe_run_select(lathe_in(runs, ".trash").text, id, error);
    bool ok = dir && move_folder(dir, lathe_in(runs, "%s", lathe_path_name(dir)).text, error);
    free(dir);
    return ok;
}

static double bytes_under(const char *path) {
    struct stat info;
    if (lstat(path, &info) != 0)
        return 0;
    if (!S_ISDIR(info.st_mode))
        return (double)info.st_size;
    double bytes = 0;
    lathe_strings names = lathe_folder_list(path, true);
    for (size_t i = 0; i < names.count; i++)
        bytes += bytes_under(lathe_in(path, "%s", names.items[i]).text);
    lathe_strings_free(&names);
    return bytes;
}

/* Removes the entries of `folder` that start with `prefix` and have been left for `age` seconds. */
static bool sweep_out(const char *folder, const char *prefix, double age, bool dry, size_t *count,
                      double *bytes, lathe_error *error) {
    lathe_strings names = lathe_folder_list(folder, true);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        lathe_place place = lathe_in(folder, "%s", names.items[i]);
        struct stat info;
        if (!lathe_starts_with(names.items[i], prefix) || lstat(place.text, &info) != 0 ||
            (age > 0 && lathe_wall_time() - (double)info.st_mtime < age) ||
            lathe_folder_is_locked(place.text))
            continue;
        ++*count;
        *bytes += bytes_under(place.text);
        ok = dry || lathe_remove(place.text, error);
    }
    lathe_strings_free(&names);
    return ok;
}

static bool family_lives(const char *dir, const lathe_run_list *list) {
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(lathe_in(dir, "spent.jsonl").text, &(int64_t){0}, entries);
    const char *family = lathe_json_get_text(lathe_json_at(entries, 0), "family", NULL);
    bool lives = false;
    for (size_t i = 0; family && i < list->count && !lives; i++)
        lives = lathe_same(family, lathe_json_get_text(list->records[i]->document, "family",
                                                       list->records[i]->id));
    lathe_json_free(entries);
    return lives;
}

/* Deleting a run does not undo the privacy that it spent, so that record stays in the trash for as
 * long as a run of its family can still be resumed or forked. */
static bool empty_trash(const char *runs, const lathe_run_list *list, bool dry,
                        lathe_collected *collected, lathe_error *error) {
    lathe_strings ids = lathe_folder_list(lathe_in(runs, ".trash").text, true);
    bool ok = true;
    for (size_t i = 0; ok && i < ids.count; i++) {
        lathe_place dir = lathe_in(runs, ".trash/%s", ids.items[i]);
        if (lathe_folder_is_locked(dir.text))
            continue;
        collected->runs += is_run_folder(dir.text);
        collected->bytes += bytes_under(dir.text);
        struct stat info;
        if (lstat(dir.text, &info) != 0 || !S_ISDIR(info.st_mode) ||
            !family_lives(dir.text, list)) {
            ok = dry || lathe_remove(dir.text, error);
            continue;
        }
        collected->bytes -= bytes_under(lathe_in(dir.text, "spent.jsonl").text);
        lathe_strings names = lathe_folder_list(dir.text, true);
        for (size_t n = 0; ok && !dry && n < names.count; n++)
            ok = lathe_same(names.items[n], "spent.jsonl") ||
                 lathe_remove(lathe_in(dir.text, "%s", names.items[n]).text, error);
        lathe_strings_free(&names);
    }
    lathe_strings_free(&ids);
    return ok;
}

bool lathe_runs_collect(const char *runs, bool dry, lathe_collected *collected,
                        lathe_error *error) {
    *collected = (lathe_collected){0};
    size_t *files = &collected->files;
    double *bytes = &collected->bytes;
    lathe_run_list list = {0};
    lathe_run_list_refresh(&list, runs);
    bool ok = empty_trash(runs, &list, dry, collected, error) &&
              sweep_out(runs, ".new-", LATHE_SILENCE_SECONDS, dry, files, bytes, error);
    static const char *const places[] = {"", "checkpoints", "views", "artifacts"};
    for (size_t i = 0; i < list.count; i++)
        for (size_t p = 0;
             p < LATHE_COUNT(places) && !lathe_status_is_live(list.records[i]->status); p++)
            ok = ok && sweep_out(lathe_in(list.records[i]->dir, "%s", places[p]).text, ".draft-", 0,
                                 dry, files, bytes, error);
    lathe_run_list_free(&list);
    lathe_strings unused = lathe_sweep_leftovers(runs);
    for (size_t i = 0; ok && i < unused.count; i++) {
        ++*files;
        *bytes += bytes_under(unused.items[i]);
        ok = dry || lathe_remove(unused.items[i], error);
    }
    lathe_strings_free(&unused);
    return ok;
}
