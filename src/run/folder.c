#include "run/folder.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

const char *lathe_status_name(lathe_status status) {
    static const char *const names[] = {"queued", "running", "paused", "stopped",
                                        "done",   "failed",  "crashed"};
    _Static_assert(LATHE_COUNT(names) == LATHE_CRASHED + 1, "a name for each status");
    return names[status];
}

bool lathe_status_from_name(const char *name, lathe_status *status) {
    for (lathe_status each = LATHE_QUEUED; each <= LATHE_CRASHED; each++)
        if (lathe_same(name, lathe_status_name(each))) {
            *status = each;
            return true;
        }
    return false;
}

bool lathe_status_is_live(lathe_status status) {
    return status <= LATHE_PAUSED;
}

lathe_place lathe_in(const char *dir, const char *format, ...) {
    lathe_place place;
    int used = snprintf(place.text, sizeof place.text, "%.*s/", PATH_MAX - 2, dir);
    va_list args;
    va_start(args, format);
    vsnprintf(place.text + used, sizeof place.text - (size_t)used, format, args);
    va_end(args);
    return place;
}

bool lathe_is_inner_path(const char *path) {
    return path && *path && *path != '/' && *path != '.' && !strstr(path, "/..");
}

bool lathe_is_run_folder(const char *dir) {
    return lathe_path_exists(lathe_in(dir, "run.json").text) ||
           lathe_path_exists(lathe_in(dir, "journal.jsonl").text);
}

static char host_name[256];

static void find_host_name(void) {
    const char *chosen = getenv("LATHE_HOST");
    if (chosen && *chosen)
        snprintf(host_name, sizeof host_name, "%s", chosen);
    else
        gethostname(host_name, sizeof host_name - 1);
}

const char *lathe_host_name(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_host_name);
    return host_name;
}

int lathe_folder_lock(const char *dir, lathe_error *error) {
    int descriptor =
        open(lathe_in(dir, "lock").text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) {
        lathe_fail_errno(error, LATHE_FAILED, "cannot write in %s", dir);
        return -1;
    }
    /* Readers test the lock by sharing it for an instant, and an owner lets go of it just after its
     * last write, so one refusal proves nothing. Where the file system has no locks, claims and
     * heartbeats keep owners apart. */
    for (int attempt = 0; attempt < 100; attempt++) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && errno != EINTR))
            return descriptor;
        lathe_sleep(0.005);
    }
    close(descriptor);
    lathe_refuse(error, "run %s is owned by another process", lathe_path_name(dir));
    return -1;
}

bool lathe_folder_is_locked(const char *dir) {
    int descriptor = open(lathe_in(dir, "lock").text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0;
    if (locked && errno != EWOULDBLOCK) { /* no locks here, so go by the heartbeat */
        lathe_json *live = lathe_json_load(lathe_in(dir, "live.json").text, NULL);
        locked =
            lathe_wall_time() - lathe_json_get_number(live, "heartbeat", 0) < LATHE_SILENCE_SECONDS;
        lathe_json_free(live);
    }
    close(descriptor);
    return locked;
}

bool lathe_owner_lives_elsewhere(const lathe_json *document) {
    return !lathe_same(lathe_json_get_text(document, "host", NULL), lathe_host_name()) &&
           lathe_wall_time() - lathe_json_get_number(document, "heartbeat", 0) <
               LATHE_SILENCE_SECONDS;
}

lathe_json *lathe_progress_to_json(const lathe_progress *progress) {
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "step", (double)progress->step);
    lathe_json_set_number(json, "steps", (double)progress->steps);
    lathe_json_set_number(json, "checkpoint", (double)progress->checkpoint);
    lathe_json_set_number(json, "last_good", (double)progress->last_good);
    lathe_json_set_number(json, "seconds", progress->seconds);
    lathe_json_set_number(json, "rate", progress->rate);
    lathe_json_set_number(json, "pace", progress->pace);
    lathe_json_set_number(json, "memory", progress->memory);
    lathe_json_set_text(json, "stage", progress->stage);
    if (*progress->activity) {
        lathe_json_set_text(json, "activity", progress->activity);
        lathe_json_set_number(json, "activity_done", progress->activity_done);
    }
    return json;
}

lathe_progress lathe_progress_from_json(const lathe_json *json) {
    lathe_progress progress = {
        .step = lathe_json_get_int(json, "step", 0),
        .steps = lathe_json_get_int(json, "steps", 0),
        .checkpoint = lathe_json_get_int(json, "checkpoint", -1),
        .last_good = lathe_json_get_int(json, "last_good", -1),
        .seconds = lathe_json_get_number(json, "seconds", 0),
        .rate = lathe_json_get_number(json, "rate", 0),
        .pace = lathe_json_get_number(json, "pace", 0),
        .memory = lathe_json_get_number(json, "memory", 0),
    };
    snprintf(progress.stage, sizeof progress.stage, "%s", lathe_json_get_text(json, "stage", ""));
    snprintf(progress.activity, sizeof progress.activity, "%s",
             lathe_json_get_text(json, "activity", ""));
    progress.activity_done = lathe_json_get_number(json, "activity_done", -1);
    return progress;
}

static void copy_members(lathe_json *to, const lathe_json *from, const char *keys) {
    LATHE_JSON_EACH (member, from)
        if (member->key && lathe_listed(keys, member->key))
            lathe_json_set(to, member->key, lathe_json_copy(member));
}

lathe_json *lathe_report_from(const lathe_json *document, lathe_status status, const char *dir,
                              const lathe_json *labels) {
    lathe_json *report = lathe_json_object();
    lathe_json_set_number(report, "format", LATHE_RUN_FORMAT);
    lathe_json_set_text(report, "run", lathe_path_name(dir));
    lathe_json_set_text(report, "dir", dir);
    lathe_json_set_text(report, "task", lathe_json_get_text(document, "task", ""));
    lathe_json_set_text(report, "status", lathe_status_name(status));
    lathe_json_set(report, "config", lathe_json_object());
    lathe_json_set(report, "results", lathe_json_object());
    lathe_json *artifacts = lathe_json_set(report, "artifacts", lathe_json_object());
    lathe_json_set(report, "warnings", lathe_json_array());
    LATHE_JSON_EACH (file, lathe_json_get(document, "artifacts"))
        if (file->key && lathe_is_inner_path(file->text))
            lathe_json_set_text(artifacts, file->key, lathe_in(dir, "%s", file->text).text);
    copy_members(report, document,
                 "config,results,warnings,parent,forked_at,resumed_from,identical,first_difference,"
                 "difference,changed");
    copy_members(report, labels, "name,tags,note");
    lathe_json_set_number(report, "step",
                          lathe_json_get_number(lathe_json_get(document, "progress"), "step", 0));
    if (status == LATHE_RUN_FAILED)
        lathe_json_set_text(report, "error", lathe_json_get_text(document, "message", NULL));
    return report;
}
