/* A run's two dealings with its `state` folder, each a journalled effect: reading where to start,
 * and adding its requests. Without a state, publishing is only writing artefacts. */
#include "methods/unlearn/study.h"

#include "run/spending.h"

#include <math.h>

/* A temporary copy of the weights in a file that has the study's shapes, or NULL. */
static double *read_estimate(lathe_unlearn_study *study, const char *path) {
    lathe_safetensors file = {0};
    lathe_network copy = {0};
    double *w = lathe_unlearn_vector(study->context, study->size);
    if (w && lathe_safetensors_open(&file, path, &study->context->error) &&
        lathe_network_copy(study->context, &copy, &study->blank) &&
        lathe_parameters_load(study->context, &copy.parameters, &file.state))
        lathe_unlearn_get(&copy, w);
    lathe_safetensors_close(&file);
    lathe_network_free(&copy);
    return lathe_ok(study->context) ? w : NULL;
}

/* What a state belongs to. */
static lathe_json *owner_of(const lathe_unlearn_study *study) {
    lathe_json *owner = lathe_json_object();
    lathe_json_set_text(owner, "arch", study->blank.arch);
    lathe_json_set_text(owner, "data", lathe_unlearn_rows_digest(study).hex);
    lathe_json_set_text(owner, "weights",
                        lathe_hash(study->original, (size_t)study->size * sizeof(double)).hex);
    lathe_json_set_number(owner, "weight_decay",
                          lathe_config_number(study->config, "weight_decay"));
    lathe_json_set_number(owner, "max_norm", lathe_config_number(study->config, "max_norm"));
    return owner;
}

static bool check_owner(lathe_unlearn_study *study) {
    lathe_error *error = &study->context->error;
    lathe_json *own = owner_of(study);
    if (!lathe_config_has(study->config, "weights"))
        lathe_json_set(own, "weights", NULL);
    LATHE_JSON_EACH (item, own) {
        const lathe_json *theirs = lathe_json_get(lathe_json_get(study->past, "owner"), item->key);
        if (lathe_json_equal(item, theirs))
            continue;
        char *value = theirs ? lathe_json_plain(theirs, 0) : lathe_copy("?");
        if (lathe_same(item->key, "data"))
            lathe_refuse(error, "data: state was begun on other rows, or another scaling of them; "
                                "deleted rows must stay in the file, as their numbers count");
        else if (lathe_same(item->key, "weights"))
            lathe_refuse(error, "weights: state was begun on another model; give that one, or "
                                "leave weights out");
        else
            lathe_refuse(error, "%s: state was begun with %s", item->key, value);
        free(value);
    }
    lathe_json_free(own);
    return !error->code;
}

static bool mark_deleted(lathe_unlearn_study *study) {
    lathe_error *error = &study->context->error;
    LATHE_JSON_EACH (entry, lathe_json_get(study->past, "runs"))
        LATHE_JSON_EACH (request, lathe_json_get(entry, "requests"))
            LATHE_JSON_EACH (row, lathe_json_get(request, "rows")) {
                int64_t at = lathe_unlearn_place(study->roll, lathe_json_to_number(row, -1), error);
                if (at < 0)
                    return lathe_error_at(error, "state");
                study->deleted_by[at] = -1;
            }
    return true;
}

/* So that a seeded run can be replayed after the state has moved on, the state keeps the estimate
 * that it started from, beside its release. */
static char *own_estimate(const lathe_unlearn_study *study, lathe_error *error) {
    char *folder = lathe_unlearn_vault_release(study->vault.dir, lathe_run_id(study->run));
    char *path =
        lathe_folder_make(folder, error) ? lathe_path_join(folder, "start.safetensors") : NULL;
    free(folder);
    return path;
}

/* The folder exists by now, so links and ".." in either path are seen through. */
static bool check_place(const lathe_unlearn_study *study) {
    const char *out = lathe_config_text(study->config, "out");
    char *path = out ? realpath(study->vault.dir, NULL) : NULL;
    bool within = false;
    for (; path && *path && !within; *strrchr(path, '/') = '\0')
        within = lathe_same_file(path, out);
    free(path);
    return !within || lathe_refuse(&study->context->error,
                                   "state: it holds noise-free weights, so keep it outside out");
}

/* A seed, or no noise, would give away what the noise of earlier copies has hidden. */
static bool check_secrecy(const lathe_unlearn_study *study) {
    if (lathe_run_is_secure(study->run) ||
        !lathe_json_get_bool(study->config->given, "secure", true))
        return true;
    LATHE_JSON_EACH (entry, lathe_json_get(study->vault.state, "runs"))
        if (lathe_json_get_bool(entry, "secure", false))
            return lathe_refuse(&study->context->error,
                                "state: its noise-free weights are secret so far, and a run with a "
                                "seed or sigma=0 gives them away; leave that out, or insist with "
                                "secure=false");
    return true;
}

static lathe_json *read_state(void *context, lathe_error *error) {
    lathe_unlearn_study *study = context;
    size_t runs = lathe_unlearn_vault_runs(study->vault.state);
    lathe_json *past = lathe_json_copy(study->vault.state);
    lathe_json_set(past, "estimate_sha256", NULL);
    LATHE_JSON_EACH (entry, lathe_json_get(past, "runs")) {
        lathe_json_set(entry, "results", NULL);
        lathe_json_set(entry, "warnings", NULL);
    }
    if (runs && !lathe_run_is_secure(study->run)) {
        char *from = lathe_unlearn_vault_estimate(study->vault.dir, runs),
             *to = own_estimate(study, error);
        lathe_json_set_text(past, "estimate", to);
        if (!to || !lathe_file_copy(from, to, -1, error))
            lathe_json_replace(&past, NULL);
        free(from);
        free(to);
    }
    return past;
}

static const lathe_json *recorded(const lathe_unlearn_study *study) {
    return lathe_unlearn_vault_entry(study->vault.state, lathe_run_id(study->run));
}

static bool continue_from(lathe_unlearn_study *study, const char *estimate) {
    bool given = lathe_config_has(study->config, "weights");
    if (!lathe_unlearn_load(study, given ? NULL : estimate) || !check_owner(study) ||
        !mark_deleted(study) || !(study->start = read_estimate(study, estimate)))
        return false;
    if (!given)
        lathe_warn(study->run, "without weights, 'original' means the state's estimate before "
                               "this run");
    return true;
}

bool lathe_unlearn_begin(lathe_unlearn_study *study) {
    lathe_error *error = &study->context->error;
    const char *dir = lathe_json_get_text(study->config->values, "state", NULL);
    if (!dir)
        return lathe_unlearn_load(study, NULL);
    bool replay = lathe_run_is_replay(study->run);
    if ((!replay && !(lathe_unlearn_vault_open(&study->vault, dir, error) && check_place(study) &&
                      check_secrecy(study))) ||
        !(study->past = lathe_effect(study->run, "read state", read_state, study)))
        return false;
    size_t runs = lathe_unlearn_vault_runs(study->past);
    if (recorded(study) && lathe_run_is_secure(study->run))
        return false;
    if (!replay && !recorded(study) && runs != lathe_unlearn_vault_runs(study->vault.state))
        return lathe_refuse(error, "state: another run has changed it since this one began, and "
                                   "this one has published nothing; start it anew");
    if (!runs)
        return lathe_unlearn_load(study, NULL);
    char *estimate = lathe_run_is_secure(study->run)
                         ? lathe_unlearn_vault_estimate(dir, runs)
                         : lathe_copy(lathe_json_get_text(study->past, "estimate", ""));
    bool ok = continue_from(study, estimate);
    free(estimate);
    return ok;
}

static lathe_json *add_to_state(void *context, lathe_error *error) {
    lathe_unlearn_study *study = context;
    if (recorded(study)) /* the last attempt ended between the commit and the journal */
        return lathe_json_copy(recorded(study));
    char *folder = lathe_unlearn_vault_release(study->vault.dir, lathe_run_id(study->run));
    lathe_json *entry = lathe_unlearn_release(study, folder), *owner = owner_of(study);
    lathe_network *network = &study->models[LATHE_UNLEARN_RELEASED].network;
    lathe_unlearn_put(network, study->requests[study->request_count - 1].estimate);
    if (entry && !lathe_unlearn_vault_commit(&study->vault, owner, entry, network, error))
        lathe_json_replace(&entry, NULL);
    lathe_json_free(owner);
    free(folder);
    return entry;
}

/* Emits what an entry records. Its files are in `folder`, or in place if that is NULL. */
static void announce(lathe_run *run, const lathe_json *entry, const char *folder) {
    LATHE_JSON_EACH (file, lathe_json_get(entry, "files")) {
        const char *name = lathe_json_to_text(file, "");
        const char *to = lathe_artifact(run, file->key, name);
        char *from = folder ? lathe_path_join(folder, name) : NULL;
        if (from && lathe_ok(lathe_run_context(run)))
            lathe_file_copy(from, to, -1, lathe_run_error(run));
        free(from);
    }
    LATHE_JSON_EACH (result, lathe_json_get(entry, "results"))
        if (result->kind == LATHE_JSON_BOOL)
            lathe_result_bool(run, result->key, result->truth);
        else
            lathe_result(run, result->key, lathe_json_to_number(result, NAN));
    LATHE_JSON_EACH (warning, lathe_json_get(entry, "warnings"))
        lathe_warn(run, "%s", lathe_json_to_text(warning, ""));
}

static void deliver(lathe_unlearn_study *study) {
    lathe_run *run = study->run;
    if (study->vault.dir) {
        char *folder = lathe_unlearn_vault_release(study->vault.dir, lathe_run_id(run));
        announce(run, lathe_effect(run, "add to state", add_to_state, study), folder);
        free(folder);
        return;
    }
    char *folder = lathe_path_join(lathe_run_dir(run), "artifacts");
    lathe_json *entry = lathe_unlearn_release(study, folder);
    announce(run, entry, NULL);
    lathe_json_free(entry);
    free(folder);
}

/* A secure run always checkpoints at the start of this stage, so one whose requests are recorded
 * resumes here without the stages before. Files are written after the loop, where no edit comes. */
void lathe_unlearn_publish(lathe_unlearn_study *study) {
    lathe_run *run = study->run;
    lathe_stage_open(run, "publish");
    lathe_stage_secret(run);
    if (lathe_stage_enter(run))
        for (int64_t t; lathe_step(run, 1, &t);)
            if (lathe_command(run, "request") ||
                (study->request_count && lathe_unlearn_keys_moved(study)))
                lathe_warn(run, "a last request or edit came too late, and was NOT applied");
    lathe_stage_close(run);
    if (lathe_stopping(run))
        lathe_warn(run, "the run was stopped, so no row is deleted and nothing is published");
    else if (lathe_ok(study->context))
        deliver(study);
}
