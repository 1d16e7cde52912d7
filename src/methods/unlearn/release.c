/* Noise: what it costs, and the files that carry it. */
#include "methods/unlearn/study.h"

#include "base/hash.h"
#include "run/spending.h"
#include "tensor/kernels.h"

#include <math.h>

enum { TRIED_SIGMAS = LATHE_UNLEARN_TRIED_SIGMAS, DRAWS = 3 };

typedef struct {
    size_t requests;
    double worst, precision; /* the largest bound, and the sum of 1 / sigma^2 */
} spend;

static spend spent_before(const lathe_unlearn_study *study) {
    spend sum = {0};
    LATHE_JSON_EACH (entry, lathe_json_get(study->past, "runs"))
        LATHE_JSON_EACH (request, lathe_json_get(entry, "requests")) {
            sum.requests++;
            sum.worst = fmax(sum.worst, lathe_json_get_number(request, "bound", INFINITY));
            sum.precision += pow(lathe_json_get_number(request, "sigma", 0), -2);
        }
    return sum;
}

double lathe_unlearn_worst_bound(const lathe_unlearn_study *study, size_t count) {
    double worst = spent_before(study).worst;
    for (size_t i = 0; i < count; i++)
        worst = fmax(worst, study->requests[i].figures.bound);
    return worst;
}

static double present_sigma(lathe_unlearn_study *study) {
    double sigma =
        lathe_unlearn_sigma(study->config, lathe_unlearn_worst_bound(study, study->request_count));
    if (!isfinite(sigma))
        lathe_refuse(&study->context->error,
                     "epsilon: there is no bound, so no noise gives it; raise damping");
    lathe_settled(study->run, "sigma", sigma);
    return sigma;
}

/* Makes the released model a request's estimate plus noise. */
static void add_noise(lathe_unlearn_study *study, size_t request, double sigma, lathe_rng rng) {
    lathe_arena_mark scope = lathe_scope_open(study->context);
    double *w = lathe_unlearn_vector(study->context, study->size);
    if (w) {
        lathe_fill_normal(&rng, LATHE_F64, study->size, sigma, w);
        lathe_unlearn_add(study->size, 1, study->requests[request].estimate, w);
        lathe_unlearn_put(&study->models[LATHE_UNLEARN_RELEASED].network, w);
    }
    lathe_scope_close(study->context, scope);
}

/* Keyed by the request's number among all runs, so that one seed never repeats its noise. */
static void make_copy(lathe_unlearn_study *study, size_t request, double sigma) {
    int64_t number = (int64_t)(spent_before(study).requests + request);
    add_noise(study, request, sigma, lathe_random_of(study->run, "release", "noise", number));
}

static double accuracy_at(lathe_unlearn_study *study, double sigma) {
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, LATHE_UNLEARN_RELEASED);
    bool tested = study->sets[LATHE_UNLEARN_TEST].count;
    double mean = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        add_noise(study, study->request_count - 1, sigma,
                  lathe_random_of(study->run, "noise", "trial", draw));
        lathe_arena_mark scope = lathe_scope_open(study->context);
        lathe_unlearn_answers answers =
            lathe_unlearn_ask(&f, study->sets[tested ? LATHE_UNLEARN_TEST : LATHE_UNLEARN_RETAIN]);
        mean += lathe_unlearn_accuracy(&answers) / DRAWS;
        lathe_scope_close(study->context, scope);
    }
    return mean;
}

static void preview(lathe_unlearn_study *study, double sigma) {
    size_t count = study->request_count;
    make_copy(study, count - 1, sigma);
    lathe_unlearn_examine(study, LATHE_UNLEARN_RELEASED);
    lathe_json *certificate = lathe_unlearn_certify(
        study, count, sigma, spent_before(study).precision + (double)count / (sigma * sigma));
    lathe_show(study->run, "certificate", lathe_unlearn_certificate_view(certificate));
    lathe_json_free(certificate);
}

void lathe_unlearn_try_noise(lathe_unlearn_study *study) {
    study->noise = (lathe_unlearn_noise){.audited = NAN};
    double *sigmas = study->noise.sigmas, *accuracies = study->noise.accuracies, shown = NAN;
    /* From harmless noise to past that of epsilon = 1, which is about 4 bounds. */
    double bound = lathe_unlearn_worst_bound(study, study->request_count);
    double least = 1e-4, most = isfinite(bound) ? fmax(10 * bound, 10) : 10;
    for (int i = 0; i < TRIED_SIGMAS; i++)
        sigmas[i] = least * pow(most / least, i / (TRIED_SIGMAS - 1.0));
    lathe_unlearn_stage(study, "noise", 0);
    lathe_keep(study->run, "accuracies", lathe_vector(LATHE_F64, accuracies, TRIED_SIGMAS));
    if (lathe_stage_enter(study->run))
        for (int64_t t;
             lathe_unlearn_step(study, TRIED_SIGMAS, &t) && !lathe_unlearn_keys_moved(study);) {
            double sigma = present_sigma(study);
            if (sigma != shown)
                preview(study, shown = sigma);
            accuracies[t] = accuracy_at(study, sigmas[t]);
            if (t + 1 == TRIED_SIGMAS || lathe_show_due(study->run))
                lathe_unlearn_show_noise(study, sigmas, accuracies, t + 1, sigma);
        }
    lathe_stage_close(study->run);
}

double lathe_unlearn_follow_sigma(lathe_unlearn_study *study) {
    lathe_unlearn_noise *noise = &study->noise;
    double sigma = present_sigma(study);
    if (sigma != noise->audited && lathe_ok(study->context)) {
        preview(study, noise->audited = sigma);
        lathe_unlearn_show_noise(study, noise->sigmas, noise->accuracies, TRIED_SIGMAS, sigma);
    }
    return sigma;
}

typedef struct {
    lathe_unlearn_study *study;
    const char *folder;
    lathe_json *files; /* artefact: file */
} parcel;

/* Lists an artefact, and returns its path. `number` is a request's, or 0. */
static char *enclose(parcel *p, const char *name, size_t number, const char *ending) {
    char *key = number ? lathe_format("%s_%zu", name, number) : lathe_copy(name);
    char *path = lathe_format("%s/%s.%s", p->folder, key, ending);
    lathe_json_set_text(p->files, key, lathe_path_name(path));
    free(key);
    return path;
}

static lathe_digest enclose_model(parcel *p, const char *name, size_t number,
                                  lathe_unlearn_role role) {
    lathe_error *error = &p->study->context->error;
    lathe_digest digest = {0};
    char *path = enclose(p, name, number, "safetensors");
    if (!error->code && lathe_network_save(&p->study->models[role].network, path, error))
        lathe_hash_file(path, &digest, error);
    free(path);
    return digest;
}

static void enclose_copy(parcel *p, size_t number, lathe_json *certificate) {
    lathe_error *error = &p->study->context->error;
    lathe_digest digest = enclose_model(p, "weights", number, LATHE_UNLEARN_RELEASED);
    lathe_json_set_text(lathe_json_get(certificate, "sha256"), "released_weights", digest.hex);
    char *path = enclose(p, "certificate", number, "json");
    if (!error->code)
        lathe_json_save(certificate, path, LATHE_WRITE_DURABLE, error);
    free(path);
}

/* Of a file, or a built-in one. A folder, a pipe or a generated set has none. */
static lathe_json *hash_of(const char *path) {
    lathe_digest digest;
    bool known = path && *path == '/' && !lathe_is_folder(path) && lathe_file_size(path) > 0 &&
                 lathe_hash_file(path, &digest, NULL);
    return lathe_json_string(known ? digest.hex : NULL);
}

static lathe_json *input_hashes(parcel *p) {
    lathe_unlearn_study *study = p->study;
    lathe_json *hashes = lathe_json_object();
    lathe_json_set(hashes, "data", hash_of(lathe_config_text(study->config, "data")));
    lathe_json_set_text(hashes, "training_rows", lathe_unlearn_rows_digest(study).hex);
    LATHE_JSON_EACH (value, study->config->values)
        if (lathe_listed("forget,requests", value->key))
            lathe_json_set(hashes, value->key, hash_of(value->text));
    lathe_json_set(hashes, "original_weights",
                   hash_of(lathe_config_text(study->config, "weights")));
    if (!study->blank.loaded && !lathe_run_is_secure(study->run) && !study->past)
        lathe_json_set_text(hashes, "original_weights",
                            enclose_model(p, "original", 0, LATHE_UNLEARN_ORIGINAL).hex);
    return hashes;
}

/* Of the deleted rows so far, rising, one a line. */
static lathe_digest hash_deleted(const lathe_json *rows) {
    lathe_buffer text = {0};
    LATHE_JSON_EACH (row, rows)
        lathe_buffer_format(&text, "%.0f\n", row->number);
    lathe_digest digest = lathe_hash(text.data, text.length);
    lathe_buffer_free(&text);
    return digest;
}

/* Forks and earlier attempts of a secure run publish copies too. Returns their precision, after
 * putting this run's on record. */
static double join_family(lathe_unlearn_study *study, double precision) {
    if (!lathe_run_is_secure(study->run) || study->past)
        return 0;
    double theirs = 0;
    int lock = lathe_spending_lock(study->run);
    LATHE_JSON_EACH (entry, lathe_spent(study->run))
        theirs += lathe_json_get_number(entry, "precision", 0);
    lathe_json *own = lathe_json_object();
    lathe_json_set_number(own, "precision", precision);
    lathe_spend(study->run, own);
    lathe_spending_unlock(lock);
    return theirs;
}

/* Writes a copy for each request, lists them in `requests`, and returns the last certificate. */
static lathe_json *enclose_copies(parcel *p, double sigma, lathe_json *requests) {
    lathe_unlearn_study *study = p->study;
    size_t count = study->request_count;
    bool numbered = count > 1 || lathe_same(study->config->task->name, "unlearn.sequential");
    spend sum = spent_before(study);
    sum.precision += join_family(study, (double)count / (sigma * sigma));
    lathe_json *hashes = input_hashes(p), *certificate = NULL;
    for (size_t i = 1; i <= count; i++) {
        sum.precision += 1 / (sigma * sigma);
        make_copy(study, i - 1, sigma);
        lathe_json_replace(&certificate, lathe_unlearn_certify(study, i, sigma, sum.precision));
        lathe_json *deleted = lathe_unlearn_row_numbers(study, -1, (int64_t)i);
        lathe_json_set_number(certificate, "n_requests", (double)(sum.requests + i));
        lathe_json_set_number(certificate, "n_forget", (double)deleted->count);
        lathe_json_set_text(hashes, "deleted_rows", hash_deleted(deleted).hex);
        lathe_json_set(certificate, "sha256", lathe_json_copy(hashes));
        lathe_json_free(deleted);
        if (numbered)
            enclose_copy(p, sum.requests + i, certificate);
        lathe_json *request = lathe_json_push(requests, lathe_json_object());
        lathe_json_set(request, "rows", lathe_unlearn_row_numbers(study, (int64_t)i, (int64_t)i));
        lathe_json_set_number(request, "bound", study->requests[i - 1].figures.bound);
        lathe_json_set_number(request, "sigma", sigma);
    }
    enclose_copy(p, 0, certificate);
    lathe_json_free(hashes);
    return certificate;
}

lathe_json *lathe_unlearn_release(lathe_unlearn_study *study, const char *folder) {
    lathe_error *error = &study->context->error;
    double sigma = lathe_unlearn_follow_sigma(study);
    /* Only an edit after the last step of relearning leaves this undone. */
    if (isnan(study->models[LATHE_UNLEARN_RELEASED].measures[LATHE_UNLEARN_RELEARN_STEPS]))
        lathe_unlearn_relearn_at_once(study, LATHE_UNLEARN_RELEASED);
    if (error->code || !lathe_folder_make(folder, error))
        return NULL;
    lathe_json *entry = lathe_json_object();
    lathe_json_set_text(entry, "run", lathe_run_id(study->run));
    lathe_json_set_bool(entry, "secure", lathe_run_is_secure(study->run));
    parcel p = {study, folder, lathe_json_set(entry, "files", lathe_json_object())};
    lathe_json *certificate =
        enclose_copies(&p, sigma, lathe_json_set(entry, "requests", lathe_json_array()));
    lathe_show(study->run, "certificate", lathe_unlearn_certificate_view(certificate));
    if (study->models[LATHE_UNLEARN_RETRAIN].present && !lathe_run_is_secure(study->run) &&
        !lathe_config_has(study->config, "retrained"))
        enclose_model(&p, "retrained", 0, LATHE_UNLEARN_RETRAIN);
    lathe_view *table = lathe_unlearn_audit_table(study);
    char *path = enclose(&p, "audit", 0, "csv");
    if (!error->code && lathe_view_save_csv(table, path, error)) {
        lathe_json_set(entry, "results", lathe_unlearn_results(study, certificate));
        lathe_json_set(entry, "warnings", lathe_unlearn_warnings(study, certificate));
    }
    free(path);
    lathe_view_free(table);
    lathe_json_free(certificate);
    if (error->code)
        lathe_json_replace(&entry, NULL);
    return entry;
}
