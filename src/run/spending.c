/* The record of privacy spent. It only ever grows, and a family (a run and all forks that descend
 * from it) shares one account: whoever starts copies in what the others have spent.
 *
 * The runs of a secure family also append to one file, RUNS/.families/FAMILY.jsonl. It is their
 * lock, shows each what the others spend meanwhile, and outlives a run that is removed. */
#include "run/spending.h"

#include "io/dictionary.h"
#include "run/engine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static lathe_place family_place(const lathe_run *run) {
    char *runs = lathe_path_parent(run->dir);
    lathe_place place = lathe_in(runs, ".families/%s.jsonl", lathe_path_name(run->family));
    free(runs);
    return place;
}

static int open_family(const lathe_run *run, lathe_error *error) {
    lathe_place place = family_place(run);
    char *folder = lathe_path_parent(place.text);
    int descriptor =
        lathe_folder_make(folder, error)
            ? open(place.text, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)
            : -1;
    if (descriptor < 0)
        lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", place.text);
    free(folder);
    return descriptor;
}

/* It starts a line of its own, in case another writer died within one. */
static bool tell_family(const lathe_run *run, const lathe_json *entry, lathe_error *error) {
    char *json = lathe_json_text(entry, false), *line = lathe_format("\n%s\n", json);
    int descriptor = open_family(run, error);
    bool ok = descriptor >= 0 &&
              (lathe_write_all(descriptor, line, strlen(line)) ||
               lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", family_place(run).text));
    if (descriptor >= 0)
        close(descriptor);
    free(line);
    free(json);
    return ok;
}

/* A seeded run protects nobody, so it does not wait for the disk. */
static bool append(const lathe_run *run, size_t from, lathe_error *error) {
    lathe_buffer text = {0};
    for (size_t i = from; i < run->spent->count; i++) {
        lathe_json_write(&text, run->spent->items[i], false);
        lathe_buffer_char(&text, '\n');
    }
    lathe_lines lines = {0};
    bool ok = !text.length ||
              (lathe_lines_open(&lines, lathe_in(run->dir, "spent.jsonl").text, -1, error) &&
               lathe_lines_write(&lines, &text, error) &&
               (!run->secure || lathe_lines_sync(&lines, error)));
    lathe_lines_close(&lines);
    lathe_buffer_free(&text);
    return ok;
}

bool lathe_spend(lathe_run *run, lathe_json *entry) {
    lathe_key random = lathe_key_from_system();
    lathe_digest id = lathe_hash(&random, sizeof random);
    id.hex[16] = '\0';
    lathe_json_set_text(entry, "entry", id.hex);
    lathe_json_set_text(entry, "run", lathe_run_id(run));
    lathe_json_set_text(entry, "family", run->family);
    lathe_json_push(run->spent, entry);
    return append(run, run->spent->count - 1, lathe_run_error(run)) &&
           (!run->secure || tell_family(run, entry, lathe_run_error(run)));
}

const lathe_json *lathe_spent(const lathe_run *run) {
    return run->spent;
}

static void gather_file(lathe_run *run, const char *path, lathe_dictionary *known) {
    lathe_json *entries = lathe_json_array();
    lathe_lines_read(path, &(int64_t){0}, entries);
    LATHE_JSON_EACH (entry, entries) {
        int64_t count = (int64_t)known->words.count;
        if (lathe_same(lathe_json_get_text(entry, "family", NULL), run->family) &&
            lathe_dictionary_add(known, lathe_json_get_text(entry, "entry", "")) == count)
            lathe_json_push(run->spent, lathe_json_copy(entry));
    }
    lathe_json_free(entries);
}

static void gather_folder(lathe_run *run, const char *runs, lathe_dictionary *known) {
    lathe_strings names = lathe_folder_list(runs, false);
    for (size_t i = 0; i < names.count; i++)
        gather_file(run, lathe_in(runs, "%s/spent.jsonl", names.items[i]).text, known);
    lathe_strings_free(&names);
}

/* Copies in the family's file, and with `search` what every run's own record adds to it. */
static bool gather(lathe_run *run, bool search, lathe_error *error) {
    size_t own = run->spent->count;
    lathe_dictionary known = {0};
    LATHE_JSON_EACH (entry, run->spent)
        lathe_dictionary_add(&known, lathe_json_get_text(entry, "entry", ""));
    char *runs = lathe_path_parent(run->dir);
    if (search) {
        gather_folder(run, runs, &known);
        gather_folder(run, lathe_in(runs, ".trash").text, &known);
    }
    gather_file(run, family_place(run).text, &known);
    free(runs);
    lathe_dictionary_free(&known);
    return append(run, own, error);
}

static void count_line(void *count, const char *line, size_t length) {
    (void)line;
    *(size_t *)count += length > 0;
}

bool lathe_spent_load(lathe_run *run, lathe_error *error) {
    lathe_place own = lathe_in(run->dir, "spent.jsonl");
    lathe_lines_read(own.text, &(int64_t){0}, run->spent);
    if (!run->secure || (!run->parent && run->attempt == 1))
        return true;
    size_t lines = 0;
    lathe_lines_visit(own.text, &(int64_t){0}, count_line, &lines);
    if (lines > run->spent->count)
        return lathe_refuse(error,
                            "%s is damaged, so the privacy that was spent is not known; put a "
                            "good copy back",
                            own.text);
    return gather(run, true, error);
}

int lathe_spending_lock(lathe_run *run) {
    lathe_error *error = lathe_run_error(run);
    int lock = run->secure ? open_family(run, error) : -1;
    /* A file system without locks still shows the others' entries, only not at the same instant. */
    while (lock >= 0 && flock(lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
    gather(run, !run->secure, error);
    return lock;
}

void lathe_spending_unlock(int lock) {
    if (lock >= 0)
        close(lock);
}

bool lathe_run_is_replay(const lathe_run *run) {
    return run->replaying;
}

bool lathe_run_repeats(lathe_run *run) {
    pthread_mutex_lock(&run->mutex);
    int64_t departure = lathe_json_get_int(run->document, "forked_at", 0);
    pthread_mutex_unlock(&run->mutex);
    return run->replaying || (!run->secure && run->step < departure);
}
