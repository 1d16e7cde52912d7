/* Starting and resuming. Every run, a new one too, is taken up from what its folder holds. */
#include "run/engine.h"

#include "base/clock.h"
#include "base/plain_file.h"
#include "numeric/openblas.h"
#include "run/build.h"
#include "run/store.h"
#include "run/stored_settings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* Stored with the run, so that its charts can be drawn where its task is unknown. */
static lathe_json *describe_views(const lathe_task *task) {
    lathe_json *views = lathe_json_array();
    for (const lathe_view_spec *spec = task->views; spec && spec->name; spec++) {
        lathe_json *view = lathe_json_push(views, lathe_json_object());
        const char *texts[][2] = {{"name", spec->name},
                                  {"title", spec->title},
                                  {"series", spec->series},
                                  {"y_label", spec->y_label},
                                  {"caption", spec->caption}};
        for (size_t i = 0; i < LATHE_COUNT(texts); i++)
            lathe_json_set_text(view, texts[i][0], texts[i][1]);
        if (spec->log_y)
            lathe_json_set_bool(view, "log_y", true);
        lathe_strings series = lathe_split(spec->series, ',');
        for (size_t i = 0; i < series.count; i++)
            if (lathe_listed(task->round_up, series.items[i]))
                lathe_json_set_bool(view, "round_up", true);
        lathe_strings_free(&series);
        if (spec->overview)
            lathe_json_set_bool(view, "overview", true);
    }
    return views;
}

static void sign_as_owner(lathe_json *document, int64_t attempt) {
    lathe_json_set_number(document, "attempt", (double)attempt);
    lathe_json_set_text(document, "host", lathe_host_name());
    lathe_json_set_number(document, "pid", getpid());
    lathe_json_set_number(document, "heartbeat", lathe_wall_time());
}

lathe_json *lathe_document_new(const lathe_config *config) {
    lathe_json *document = lathe_json_object();
    lathe_json_set_number(document, "format", LATHE_RUN_FORMAT);
    lathe_json_set_text(document, "run", "");
    lathe_json_set_text(document, "task", config->task->name);
    lathe_json_set_text(document, "status", lathe_status_name(LATHE_QUEUED));
    lathe_json_set_number(document, "created", lathe_wall_time());
    lathe_json_set(document, "config", lathe_json_copy(config->values));
    lathe_json_set(document, "results", lathe_json_object());
    lathe_json_set(document, "start", lathe_json_copy(config->values));
    lathe_json_set(document, "given", lathe_json_copy(config->given));
    lathe_json_set_text(document, "headline", config->task->headline);
    lathe_json_set(document, "views", describe_views(config->task));
    lathe_json_set(document, "build", lathe_build_facts(!config->task->calculator));
    sign_as_owner(document, 1);
    return document;
}

/* Six characters that are hard to misread, the first a letter. */
static void draw_id(char id[static 7]) {
    static const char letters[] = "abcdefghjkmnpqrstuvwxyz23456789";
    lathe_key random = lathe_key_from_system();
    for (int i = 0; i < 6; i++)
        id[i] = letters[random.bytes[i] % (i ? sizeof letters - 1 : 23)];
    id[6] = '\0';
}

/* The folder is made under a hidden name, so that no reader sees half of one. */
static bool make_hidden_folder(const char *runs, char id[static 7], lathe_error *error) {
    while (lathe_folder_make(runs, error)) {
        draw_id(id);
        if (lathe_path_exists(lathe_in(runs, "%s", id).text) ||
            lathe_path_exists(lathe_in(runs, ".trash/%s", id).text))
            continue;
        if (mkdir(lathe_in(runs, ".new-%s", id).text, 0777) == 0)
            return true;
        if (errno != EEXIST)
            return lathe_fail_errno(error, LATHE_FAILED, "cannot make a run in %s", runs);
    }
    return false;
}

static bool write_labels(const char *dir, const lathe_launch *launch, lathe_error *error) {
    lathe_json *labels = lathe_json_object();
    lathe_json_merge(labels, launch->labels);
    if (launch->name)
        lathe_json_set_text(labels, "name", launch->name);
    bool ok = !labels->count || lathe_label_run(dir, labels, error);
    lathe_json_free(labels);
    return ok;
}

char *lathe_folder_create(const char *runs, lathe_json *document, const lathe_launch *launch,
                          bool (*fill)(const char *dir, void *context, lathe_error *error),
                          void *context, int *lock, lathe_error *error) {
    char id[7];
    if (!make_hidden_folder(runs, id, error))
        return NULL;
    lathe_place hidden = lathe_in(runs, ".new-%s", id);
    char *dir = lathe_path_join(runs, id);
    lathe_json_set_text(document, "run", id);
    *lock = lathe_folder_lock(hidden.text, error);
    if (*lock >= 0 && lathe_folder_make(lathe_in(hidden.text, "inbox").text, error) &&
        write_labels(hidden.text, launch, error) && (!fill || fill(hidden.text, context, error)) &&
        lathe_json_save(document, lathe_in(hidden.text, "run.json").text, LATHE_WRITE_QUICK,
                        error) &&
        (rename(hidden.text, dir) == 0 ||
         lathe_fail_errno(error, LATHE_FAILED, "cannot make %s", dir)))
        return dir;
    if (*lock >= 0)
        close(*lock);
    lathe_remove(hidden.text, NULL);
    free(dir);
    return NULL;
}

/* Metrics and log lines after the checkpoint will be made again; the journal is never cut. */
static bool open_logs(lathe_run *run, lathe_error *error) {
    const char *dir = run->dir;
    return lathe_lines_open(&run->metrics, lathe_in(dir, "metrics.jsonl").text,
                            lathe_json_get_int(run->position, "metrics_offset", 0), error) &&
           lathe_lines_open(&run->log, lathe_in(dir, "log.jsonl").text,
                            lathe_json_get_int(run->position, "log_offset", 0), error) &&
           lathe_lines_open(&run->journal, lathe_in(dir, "journal.jsonl").text, -1, error);
}

static bool note_resume(lathe_run *run, lathe_error *error) {
    lathe_json_set_number(run->document, "resumed_from", (double)run->step);
    lathe_json *entry = lathe_entry(run->step, "resume", lathe_host_name());
    bool ok = lathe_folder_make(lathe_in(run->dir, "inbox").text, error) &&
              lathe_lines_append(&run->journal, entry, error);
    lathe_json_free(entry);
    return ok;
}

lathe_run *lathe_run_take_up(const char *dir, lathe_json *document, const lathe_task *task,
                             int lock, const lathe_launch *launch, lathe_error *error) {
    lathe_run *run = lathe_run_new(dir, document, task, lock, launch);
    bool ok = (task->calculator || lathe_openblas_load(error)) &&
              lathe_checkpoint_load(run, error) && open_logs(run, error) &&
              lathe_spent_load(run, error) && (run->attempt == 1 || note_resume(run, error));
    if (ok)
        lathe_journal_load(run);
    if (ok && lathe_run_begin(run, error))
        return run;
    lathe_run_release(run);
    return NULL;
}

/* The document of a new run, in which each input that selects a run has become that run's folder.
 */
static lathe_json *first_document(const lathe_config *config, const char *runs,
                                  lathe_error *error) {
    lathe_config *settled = lathe_config_copy(config);
    bool ok = config->task->calculator || lathe_openblas_load(error);
    LATHE_JSON_EACH (value, config->given) {
        const lathe_param *param = lathe_task_param(config->task, value->key, NULL);
        if (!ok || !param || !lathe_config_selects_run(param, value->text))
            continue;
        char *dir = lathe_run_select(runs, lathe_path_name(value->text), error);
        ok = dir || lathe_error_at(error, "%s: no such file", value->key);
        lathe_json_set_text(settled->given, value->key, dir);
        lathe_json_set_text(settled->values, value->key, dir);
        free(dir);
    }
    lathe_json *document = ok ? lathe_document_new(settled) : NULL;
    lathe_config_free(settled);
    return document;
}

lathe_run *lathe_start(const lathe_config *config, const lathe_launch *launch, lathe_error *error) {
    launch = launch ? launch : &(lathe_launch){0};
    char *runs = lathe_runs_folder(launch->runs), *dir = NULL;
    lathe_json *document = first_document(config, runs, error);
    int lock = -1;
    if (document && lathe_inputs_add_source(document, config->task, error))
        dir = lathe_folder_create(runs, document, launch, NULL, NULL, &lock, error);
    lathe_run *run =
        dir ? lathe_run_take_up(dir, document, config->task, lock, launch, error) : NULL;
    if (!dir)
        lathe_json_free(document);
    free(dir);
    free(runs);
    return run;
}

/* Exclusive creation is atomic even where locks do not reach between machines. A claim whose
 * maker died before it wrote the document is passed over. Returns the attempt won, or 0. */
static int64_t claim(const char *dir, int64_t attempt, lathe_error *error) {
    for (; lathe_folder_make(lathe_in(dir, "claims").text, error); attempt++) {
        lathe_place place = lathe_in(dir, "claims/%" PRId64, attempt);
        int descriptor = open(place.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0) {
            lathe_write_all(descriptor, lathe_host_name(), strlen(lathe_host_name()));
            close(descriptor);
            return attempt;
        }
        struct stat info;
        if (errno != EEXIST || stat(place.text, &info) != 0)
            return lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", place.text);
        char *host = lathe_plain_read(place.text, NULL, NULL);
        bool contested = host && *host && !lathe_same(host, lathe_host_name()) &&
                         lathe_wall_time() - (double)info.st_mtime < LATHE_SILENCE_SECONDS;
        free(host);
        if (contested)
            return lathe_refuse(error, "run %s is being resumed on another machine",
                                lathe_path_name(dir));
    }
    return 0;
}

static bool can_resume(const lathe_record *record, bool locked_here, lathe_error *error) {
    if (record->damage)
        return lathe_refuse(error, "%s", record->damage);
    if (!lathe_plain_check_folder(record->dir, error))
        return false;
    if (record->status == LATHE_DONE)
        return lathe_refuse(error, "run %s is already done; fork it to go further", record->id);
    if (lathe_status_is_live(record->status) &&
        (!locked_here || lathe_owner_lives_elsewhere(record->document)))
        return lathe_refuse(error, "run %s is %s, and owned by process %.0f on %s", record->id,
                            lathe_status_name(record->status),
                            lathe_json_get_number(record->document, "pid", 0), record->host);
    return true;
}

/* What is kept of a stored document when its run goes on. */
static lathe_json *document_to_resume(const lathe_record *record) {
    lathe_json *document = lathe_json_copy(record->document);
    static const char *const made_again[] = {"results",      "warnings", "artifacts", "settled",
                                             "stored_views", "message",  "digest"};
    for (size_t i = 0; i < LATHE_COUNT(made_again); i++)
        lathe_json_set(document, made_again[i], NULL);
    return document;
}

lathe_run *lathe_resume(const char *dir, const lathe_launch *launch, lathe_error *error) {
    launch = launch ? launch : &(lathe_launch){0};
    lathe_record *record = lathe_record_open(dir, 0);
    int lock = can_resume(record, false, error) ? lathe_folder_lock(record->dir, error) : -1;
    lathe_record_refresh(record, 0); /* another process may have had it in between */
    lathe_json *document =
        lock >= 0 && can_resume(record, true, error) ? document_to_resume(record) : NULL;
    const lathe_task *task = document ? lathe_inputs_check(document, launch, NULL, error) : NULL;
    bool sound = task && lathe_check_stored_history(record, task, error);
    int64_t attempt =
        sound ? claim(record->dir, lathe_json_get_int(document, "attempt", 1) + 1, error) : 0;
    lathe_run *run = NULL;
    if (attempt && write_labels(record->dir, launch, error)) {
        sign_as_owner(document, attempt);
        lathe_json_set(document, "warnings",
                       lathe_build_changes(lathe_json_get(document, "build")));
        run = lathe_run_take_up(record->dir, document, task, lock, launch, error);
    } else {
        lathe_json_free(document);
        if (lock >= 0)
            close(lock);
    }
    lathe_record_free(record);
    return run;
}
