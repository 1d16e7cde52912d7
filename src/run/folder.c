#include "run/folder.h"

#include "base/clock.h"
#include "io/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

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

lathe_place lathe_checkpoint_place(const char *dir, int64_t step) {
    return lathe_in(dir, "checkpoints/%" PRId64 ".safetensors", step);
}

static int compare_steps(const void *a, const void *b) {
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

int64_t *lathe_checkpoint_steps(const char *dir, size_t *count) {
    lathe_strings names = lathe_folder_list(lathe_in(dir, "checkpoints").text, false);
    int64_t *steps = lathe_alloc(names.count, sizeof *steps);
    *count = 0;
    for (size_t i = 0; i < names.count; i++) {
        char *end;
        int64_t step = strtoll(names.items[i], &end, 10);
        if (step >= 0 && lathe_same(end, ".safetensors"))
            steps[(*count)++] = step;
    }
    lathe_strings_free(&names);
    qsort(steps, *count, sizeof *steps, compare_steps);
    return steps;
}

int64_t lathe_checkpoint_before(const char *dir, int64_t step) {
    size_t count;
    int64_t *steps = lathe_checkpoint_steps(dir, &count), found = -1;
    for (size_t i = 0; i < count && steps[i] <= step; i++)
        found = steps[i];
    free(steps);
    return found;
}

lathe_json *lathe_checkpoint_position(const char *dir, int64_t step, lathe_error *error) {
    lathe_place place = lathe_checkpoint_place(dir, step);
    lathe_safetensors file;
    if (!lathe_safetensors_open(&file, place.text, error))
        return NULL;
    lathe_json *position = lathe_metadata_get(file.metadata, "lathe");
    lathe_safetensors_close(&file);
    if (lathe_json_get_int(position, "step", -1) != step ||
        !lathe_json_get_text(position, "stage", NULL)) {
        lathe_refuse(error, "%s: not a checkpoint of step %" PRId64, place.text, step);
        lathe_json_replace(&position, NULL);
    }
    return position;
}

double lathe_checkpoint_sum(const lathe_state *arrays) {
    uint32_t sum = 0;
    for (size_t i = 0; i < arrays->count; i++) {
        const lathe_array *array = &arrays->items[i].array;
        sum += (uint32_t)crc32_z(0, array->data, lathe_array_bytes(array));
    }
    return sum;
}

lathe_json *lathe_checkpoint_verified(const char *dir, int64_t step, lathe_error *error) {
    lathe_place place = lathe_checkpoint_place(dir, step);
    lathe_json *position = lathe_checkpoint_position(dir, step, error);
    lathe_safetensors file;
    bool ok = position && lathe_safetensors_open(&file, place.text, error);
    if (ok) {
        double sum = lathe_checkpoint_sum(&file.state);
        lathe_safetensors_close(&file);
        ok = sum == lathe_json_get_number(position, "checksum", sum) ||
             lathe_refuse(error, "%s: its arrays do not match their checksum", place.text);
    }
    if (!ok)
        lathe_json_replace(&position, NULL);
    return position;
}

static lathe_place pin_place(const char *dir, int64_t step) {
    return lathe_in(dir, "checkpoints/%" PRId64 ".keep", step);
}

void lathe_checkpoint_pin(const char *dir, int64_t step) {
    lathe_file_write(pin_place(dir, step).text, "", 0, LATHE_WRITE_QUICK, NULL);
}

bool lathe_checkpoint_is_pinned(const char *dir, int64_t step) {
    return lathe_path_exists(pin_place(dir, step).text);
}

bool lathe_is_inner_path(const char *path) {
    return path && *path && *path != '/' && *path != '.' && !strstr(path, "/..");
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
