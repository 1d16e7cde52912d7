/* Removing runs: the trash, and what `lathe gc` clears away. */
#include "run/store.h"

#include "base/clock.h"
#include "io/json_lines.h"
#include "run/folder.h"
#include "run/sweep.h"

#include <sys/stat.h>
#include <unistd.h>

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
    else if (lathe_is_run_folder(record->dir) ||
             lathe_refuse(error, "%s is not a run's folder", dir))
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
        collected->runs += lathe_is_run_folder(dir.text);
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
