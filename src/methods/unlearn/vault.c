#include "methods/unlearn/vault.h"

#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

size_t lathe_unlearn_vault_runs(const lathe_json *state) {
    return lathe_json_count(lathe_json_get(state, "runs"));
}

const lathe_json *lathe_unlearn_vault_entry(const lathe_json *state, const char *run) {
    LATHE_JSON_EACH (entry, lathe_json_get(state, "runs"))
        if (lathe_same(lathe_json_get_text(entry, "run", NULL), run))
            return entry;
    return NULL;
}

char *lathe_unlearn_vault_estimate(const char *dir, size_t runs) {
    return lathe_format("%s/estimate-%zu.safetensors", dir, runs);
}

char *lathe_unlearn_vault_release(const char *dir, const char *run) {
    return lathe_format("%s/releases/%s", dir, run);
}

/* Whether the folder is empty or Lathe's, so that nobody's other files are locked away. */
static bool is_ours(const char *dir) {
    lathe_strings names = lathe_folder_list(dir, false);
    bool ours = !names.count || lathe_strings_find(&names, "unlearn.lock") >= 0 ||
                lathe_strings_find(&names, "state.json") >= 0;
    lathe_strings_free(&names);
    return ours;
}

static bool take(lathe_unlearn_vault *vault, lathe_error *error) {
    char *parent = lathe_path_parent(vault->dir);
    bool ok = lathe_folder_make(parent, error);
    free(parent);
    if (!ok || (mkdir(vault->dir, 0700) != 0 && errno != EEXIST))
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot make %s", vault->dir);
    if (!lathe_is_folder(vault->dir) || !is_ours(vault->dir))
        return lathe_refuse(error, "%s holds something else; name a new or an empty folder",
                            vault->dir);
    if (chmod(vault->dir, 0700) != 0)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot make %s private", vault->dir);
    char *path = lathe_path_join(vault->dir, "unlearn.lock");
    vault->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    free(path);
    if (vault->lock >= 0 && flock(vault->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    return errno == EWOULDBLOCK
               ? lathe_refuse(error, "another run is using %s; try again once it has ended",
                              vault->dir)
               : lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot lock %s", vault->dir);
}

static bool is_whole(const lathe_json *state) {
    LATHE_JSON_EACH (entry, lathe_json_get(state, "runs")) {
        if (!lathe_json_count(lathe_json_get(entry, "requests")))
            return false;
        LATHE_JSON_EACH (request, lathe_json_get(entry, "requests"))
            if (!lathe_json_count(lathe_json_get(request, "rows")) ||
                !(lathe_json_get_number(request, "bound", -1) >= 0) ||
                !(lathe_json_get_number(request, "sigma", -1) >= 0))
                return false;
    }
    return lathe_json_is(lathe_json_get(state, "runs"), LATHE_JSON_ARRAY) &&
           lathe_unlearn_vault_runs(state) > 0;
}

static bool load(lathe_unlearn_vault *vault, const char *path, lathe_error *error) {
    if (!(vault->state = lathe_json_load(path, error)))
        return false;
    if (lathe_json_get_int(vault->state, "format", 0) != 1)
        return lathe_refuse(error, "%s is not in format 1, which this Lathe reads", path);
    if (!is_whole(vault->state))
        return lathe_refuse(error, "%s is damaged: its record of requests is incomplete", path);
    char *estimate =
        lathe_unlearn_vault_estimate(vault->dir, lathe_unlearn_vault_runs(vault->state));
    lathe_digest digest;
    bool ok = lathe_hash_file(estimate, &digest, error) &&
              (lathe_same(digest.hex, lathe_json_get_text(vault->state, "estimate_sha256", "")) ||
               lathe_refuse(error, "%s is not the file that state.json records", estimate));
    free(estimate);
    return ok;
}

/* Removes the estimates that a commit, or a crash during one, left behind: older ones know more of
 * the deleted rows. */
static void sweep(const lathe_unlearn_vault *vault) {
    char *kept = lathe_unlearn_vault_estimate(vault->dir, lathe_unlearn_vault_runs(vault->state));
    lathe_strings names = lathe_folder_list(vault->dir, true);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path = lathe_path_join(vault->dir, name);
        if (lathe_starts_with(name + (*name == '.'), "estimate-") && strstr(name, ".safetensors") &&
            !lathe_same(path, kept))
            unlink(path);
        free(path);
    }
    lathe_strings_free(&names);
    free(kept);
}

/* Starts a history, unless one has plainly been lost. The mark outlives a lost state.json. */
static bool begin(lathe_unlearn_vault *vault, lathe_error *error) {
    if (lseek(vault->lock, 0, SEEK_END) > 0)
        return lathe_refuse(error,
                            "%s has served requests, but its state.json is gone; restore it, as "
                            "starting again would bring the deleted rows back",
                            vault->dir);
    vault->state = lathe_json_object();
    lathe_json_set_number(vault->state, "format", 1);
    lathe_json_set(vault->state, "runs", lathe_json_array());
    return true;
}

bool lathe_unlearn_vault_open(lathe_unlearn_vault *vault, const char *dir, lathe_error *error) {
    *vault = (lathe_unlearn_vault){.dir = lathe_copy(dir), .lock = -1};
    char *path = lathe_path_join(dir, "state.json");
    bool ok = take(vault, error) &&
              (lathe_path_exists(path) ? load(vault, path, error) : begin(vault, error));
    free(path);
    if (ok)
        sweep(vault);
    return ok || lathe_error_at(error, "state");
}

void lathe_unlearn_vault_close(lathe_unlearn_vault *vault) {
    if (vault->dir && vault->lock >= 0)
        close(vault->lock);
    free(vault->dir);
    lathe_json_free(vault->state);
    *vault = (lathe_unlearn_vault){0};
}

bool lathe_unlearn_vault_commit(lathe_unlearn_vault *vault, const lathe_json *owner,
                                const lathe_json *entry, const lathe_network *estimate,
                                lathe_error *error) {
    size_t runs = lathe_unlearn_vault_runs(vault->state);
    char *weights = lathe_unlearn_vault_estimate(vault->dir, runs + 1);
    char *path = lathe_path_join(vault->dir, "state.json");
    lathe_digest digest;
    bool ok =
        lathe_network_save(estimate, weights, error) && lathe_hash_file(weights, &digest, error);
    if (ok) {
        chmod(weights, 0600);
        if (!runs)
            lathe_json_set(vault->state, "owner", lathe_json_copy(owner));
        lathe_json_set_text(vault->state, "estimate_sha256", digest.hex);
        lathe_json_push(lathe_json_get(vault->state, "runs"), lathe_json_copy(entry));
        ok = lathe_json_save(vault->state, path, LATHE_WRITE_DURABLE, error);
    }
    if (ok) {
        chmod(path, 0600);
        if (!runs)
            lathe_write_all(vault->lock, "used\n", 5);
        sweep(vault);
    }
    free(path);
    free(weights);
    return ok || lathe_error_at(error, "state");
}
