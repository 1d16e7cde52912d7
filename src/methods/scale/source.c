/* Where a plan's law comes from: a name, a file, or a fit of the user's runs. */
#include "base/clock.h"
#include "methods/scale/tasks.h"

#include <sys/stat.h>

enum { REMEMBERED = 8 };
/* File times are coarse: a file younger than this may change again and keep its stamp. */
static const double SETTLING_SECONDS = 0.02;

typedef struct {
    char *key;
    lathe_scale_evidence evidence;
    lathe_strings notes;
} entry;

static struct {
    pthread_mutex_t mutex;
    entry entries[REMEMBERED];
    size_t next;
} memory = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void add_values(lathe_buffer *key, const lathe_config *config, const lathe_param *params) {
    for (; params->name; params++) {
        const lathe_json *value = lathe_json_get(config->values, params->name);
        if (value)
            lathe_json_write(key, value, false);
        lathe_buffer_char(key, ',');
    }
}

/* All that the law depends on, or NULL if the file cannot be told from its next version yet. */
static char *key_of(const lathe_config *config, const char *path, bool fitted) {
    lathe_buffer key = {0};
    struct stat file;
    if (!lathe_same(path, "synthetic") && stat(path, &file) == 0 && S_ISREG(file.st_mode)) {
        double changed = (double)file.st_ctim.tv_sec + 1e-9 * (double)file.st_ctim.tv_nsec;
        double age = lathe_wall_time() - changed;
        if (age > -SETTLING_SECONDS && age < SETTLING_SECONDS)
            return NULL;
        lathe_buffer_format(&key, "%lld %lld %lld.%ld ", (long long)file.st_ino,
                            (long long)file.st_size, (long long)file.st_ctim.tv_sec,
                            file.st_ctim.tv_nsec);
    }
    lathe_buffer_add(&key, path);
    if (fitted) {
        lathe_buffer_format(&key, " %lld,", (long long)lathe_config_int(config, "seed"));
        add_values(&key, config, lathe_scale_column_params);
        add_values(&key, config, lathe_scale_fit_params);
    }
    return key.data;
}

static void add_notes(lathe_strings *to, const lathe_strings *from) {
    for (size_t i = 0; i < from->count; i++)
        lathe_strings_add(to, from->items[i]);
}

static bool recall(const char *key, lathe_scale_evidence *evidence, lathe_strings *notes) {
    bool found = false;
    pthread_mutex_lock(&memory.mutex);
    for (const entry *old = memory.entries; !found && old < memory.entries + REMEMBERED; old++) {
        found = lathe_same(old->key, key);
        if (found) {
            *evidence = lathe_scale_evidence_copy(&old->evidence);
            add_notes(notes, &old->notes);
        }
    }
    pthread_mutex_unlock(&memory.mutex);
    return found;
}

static void remember(const char *key, const lathe_scale_evidence *evidence,
                     const lathe_strings *notes) {
    pthread_mutex_lock(&memory.mutex);
    entry *oldest = &memory.entries[memory.next++ % REMEMBERED];
    lathe_replace(&oldest->key, key);
    lathe_scale_evidence_free(&oldest->evidence);
    oldest->evidence = lathe_scale_evidence_copy(evidence);
    lathe_strings_free(&oldest->notes);
    add_notes(&oldest->notes, notes);
    pthread_mutex_unlock(&memory.mutex);
}

static bool fit_data(lathe_scale_evidence *evidence, lathe_strings *notes,
                     const lathe_config *config, const atomic_bool *cancel, lathe_error *error) {
    lathe_scale_runs runs = {0};
    lathe_scale_problem problem = {0};
    lathe_scale_fit fit;
    bool ok = lathe_scale_runs_of(&runs, config, error) &&
              lathe_scale_problem_make(&problem, &runs, lathe_scale_fit_options_of(config), error);
    problem.cancel = cancel;
    ok = ok && lathe_scale_fit_all(&problem, runs.name, &fit, evidence, error);
    add_notes(notes, &runs.notes);
    lathe_scale_problem_free(&problem);
    lathe_scale_runs_free(&runs);
    return ok;
}

bool lathe_scale_evidence_of(lathe_scale_evidence *evidence, lathe_strings *notes,
                             const lathe_config *config, const atomic_bool *cancel,
                             lathe_error *error) {
    bool fitted = lathe_config_has(config, "data");
    const char *path = lathe_config_text(config, fitted ? "data" : "law");
    if (!path)
        path = "chinchilla";
    if (!fitted && lathe_scale_evidence_named(evidence, path))
        return true;
    char *key = key_of(config, path, fitted);
    bool ok = key && recall(key, evidence, notes);
    if (!ok) {
        ok = fitted
                 ? fit_data(evidence, notes, config, cancel, error)
                 : lathe_scale_evidence_load(evidence, path, error) || lathe_error_at(error, "law");
        if (ok && key)
            remember(key, evidence, notes);
    }
    free(key);
    return ok;
}
