#include "run/slurm.h"

#include "base/clock.h"
#include "numeric/openblas.h"
#include "run/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ARRAY_SIZE = 1000,      /* Slurm's usual MaxArraySize is 1001 */
    MOST_IDLE_RESTARTS = 5, /* after which a job that gets no further is not requeued again */
};

static const struct {
    const char *option, *flag;
} RESOURCES[] = {{"partition", "partition"},
                 {"account", "account"},
                 {"time", "time"},
                 {"mem", "mem"},
                 {"cpus", "cpus-per-task"}};

/* ---- Calling Slurm ---- */

/* These would narrow what squeue lists and scancel cancels, or keep sbatch from returning. */
static char **plain_environment(void) {
    char **kept = NULL;
    size_t count = 0;
    lathe_openblas_load(NULL); /* so that its settings are not passed on */
    for (char **variable = environ; *variable; variable++)
        if (!lathe_starts_with(*variable, "SQUEUE_") && !lathe_starts_with(*variable, "SCANCEL_") &&
            !lathe_starts_with(*variable, "SBATCH_WAIT="))
            *LATHE_PUSH(kept, count) = *variable;
    *LATHE_PUSH(kept, count) = NULL;
    return kept;
}

bool lathe_spawn(const char *const *arguments, int output, int errors, pid_t *child,
                 lathe_error *error) {
    const int streams[] = {-1, output, errors};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    for (int stream = 0; stream < (int)LATHE_COUNT(streams); stream++)
        if (streams[stream] < 0)
            posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&files, streams[stream], stream);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char **environment = plain_environment();
    int failure =
        posix_spawnp(child, arguments[0], &files, &attributes, (char **)arguments, environment);
    free(environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    errno = failure;
    return !failure || lathe_fail_errno(error, failure == ENOENT ? LATHE_BAD_INPUT : LATHE_FAILED,
                                        "cannot run %s", arguments[0]);
}

/* Closes the file. */
static char *read_back(FILE *file) {
    lathe_buffer text = {0};
    char block[4096];
    if (file && fseek(file, 0, SEEK_SET) == 0)
        for (size_t size = sizeof block; size == sizeof block;)
            lathe_buffer_bytes(&text, block, size = fread(block, 1, sizeof block, file));
    if (file)
        fclose(file);
    return lathe_buffer_take(&text);
}

/* Returns what the program printed, or NULL with what it complained of. */
static char *ask(const char *const *arguments, lathe_error *error) {
    FILE *output = tmpfile(), *errors = tmpfile();
    pid_t child = 0;
    int status = 1;
    bool started = output && errors
                       ? lathe_spawn(arguments, fileno(output), fileno(errors), &child, error)
                       : lathe_fail_errno(error, LATHE_FAILED, "cannot make a temporary file");
    if (!started)
        lathe_error_at(error, "Slurm's programs must be on the PATH, as on a login node");
    while (started && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    char *said = read_back(output), *complaint = read_back(errors);
    if (status) {
        lathe_strings lines = lathe_split(lathe_trim(complaint), '\n');
        char *joined = lathe_strings_join(&lines, "; ");
        lathe_fail(error, LATHE_FAILED, "%s failed: %s", arguments[0], joined);
        lathe_strings_free(&lines);
        lathe_replace(&said, NULL);
        free(joined);
    }
    free(complaint);
    return said;
}

/* Frees the words. */
static char *ask_with(lathe_strings *words, lathe_error *error) {
    lathe_strings_take(words, NULL);
    char *said = ask((const char *const *)words->items, error);
    lathe_strings_free(words);
    return said;
}

/* ---- Options ---- */

bool lathe_slurm_is_chosen(const lathe_json *options) {
    return lathe_same(lathe_json_get_text(options, "backend", NULL), "slurm");
}

static bool is_plain_word(const char *text) {
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr("_.,:+@/-", *text))
            return false;
    return true;
}

bool lathe_slurm_check(const lathe_json *options, const lathe_json *given, lathe_error *error) {
    for (size_t i = 0; i < LATHE_COUNT(RESOURCES); i++) {
        const char *name = RESOURCES[i].option, *text = lathe_json_get_text(options, name, "");
        if (!is_plain_word(text))
            return lathe_refuse(
                error, "%s: Slurm takes letters, digits and _.,:+@/- here, not '%s'", name, text);
        if (lathe_json_get(given, name) && !lathe_slurm_is_chosen(options))
            return lathe_refuse(error, "%s: is for Slurm; add --backend slurm", name);
    }
    return true;
}

/* ---- The queue ---- */

lathe_json *lathe_slurm_queue(const lathe_sweep *sweep, lathe_error *error) {
    lathe_strings names = {0};
    for (size_t i = 0; i < sweep->count; i++) {
        const char *name = lathe_json_get_text(sweep->points[i].job, "name", NULL);
        if (name && lathe_strings_find(&names, name) < 0)
            lathe_strings_add(&names, name);
    }
    if (!names.count)
        return lathe_json_object();
    /* By name, since Slurm refuses the id of a job that it has forgotten, and reuses ids. */
    char *joined = lathe_strings_join(&names, ","), *filter = lathe_format("--name=%s", joined);
    char *said = ask(
        (const char *[]){"squeue", "--noheader", "--all", "--array", "--format=%i", filter, NULL},
        error);
    lathe_json *queue = said ? lathe_json_object() : NULL;
    lathe_strings jobs = lathe_split(said, '\n');
    for (size_t i = 0; i < jobs.count; i++)
        lathe_json_set_bool(queue, jobs.items[i], true);
    if (queue)
        lathe_json_set_bool(queue, "asked", true);
    lathe_strings_free(&jobs);
    lathe_strings_free(&names);
    free(said);
    free(filter);
    free(joined);
    return queue;
}

/* Brings the sweep up to date with an answer of this moment. */
static bool ask_afresh(lathe_sweep *sweep, lathe_error *error) {
    sweep->queue_due = 0;
    lathe_sweep_refresh(sweep);
    if (!sweep->queue)
        sweep->queue = lathe_slurm_queue(sweep, error); /* for the reason */
    return sweep->queue;
}

static void forget_job(const lathe_sweep_point *point) {
    unlink(lathe_in(point->dir, "job.json").text);
}

bool lathe_slurm_cancel(lathe_sweep *sweep, lathe_error *error) {
    if (!ask_afresh(sweep, error))
        return false;
    lathe_strings words = lathe_split("scancel,--quiet", ',');
    for (size_t i = 0; i < sweep->count; i++) {
        const char *job = lathe_json_get_text(sweep->points[i].job, "job", "");
        if (sweep->points[i].in_slurm && isdigit((unsigned char)*job))
            lathe_strings_add(&words, job);
    }
    char *said = words.count > 2 ? ask_with(&words, error) : lathe_copy("");
    for (size_t i = 0; said && i < sweep->count; i++)
        if (sweep->points[i].in_slurm)
            forget_job(&sweep->points[i]);
    bool cancelled = said;
    lathe_strings_free(&words);
    free(said);
    return cancelled;
}

/* ---- Submitting ---- */

static bool needs_job(const lathe_sweep_point *point) {
    return point->status != LATHE_DONE && !lathe_status_is_live(point->status);
}

/* The points of one array: those from `*next` on that need a job. */
typedef struct {
    const lathe_sweep_point *points[ARRAY_SIZE];
    size_t count;
} batch;

static bool next_batch(const lathe_sweep *sweep, size_t *next, batch *array) {
    for (array->count = 0; *next < sweep->count && array->count < ARRAY_SIZE; ++*next)
        if (needs_job(&sweep->points[*next]))
            array->points[array->count++] = &sweep->points[*next];
    return array->count;
}

static void add_flags(lathe_strings *flags, const lathe_sweep *sweep, const batch *array) {
    int jobs = (int)lathe_json_get_int(sweep->options, "jobs", 0);
    lathe_strings_take(flags, lathe_format("--job-name=lathe-%s", sweep->id));
    lathe_strings_take(flags, jobs > 0 ? lathe_format("--array=0-%zu%%%d", array->count - 1, jobs)
                                       : lathe_format("--array=0-%zu", array->count - 1));
    for (size_t i = 0; i < LATHE_COUNT(RESOURCES); i++) {
        const lathe_json *value = lathe_json_get(sweep->options, RESOURCES[i].option);
        char *text = value ? lathe_json_plain(value, 0) : NULL;
        if (text)
            lathe_strings_take(flags, lathe_format("--%s=%s", RESOURCES[i].flag, text));
        free(text);
    }
    lathe_strings_add(flags, "--requeue");
    lathe_strings_add(flags, "--open-mode=append");
    /* Warned ahead of its time limit, a job checkpoints and queues again. */
    lathe_strings_add(flags, "--signal=B:TERM@20");
}

/* lathe_escape_shell writes control characters as $'...', which dash does not read. */
static void add_quoted(lathe_buffer *script, const char *text) {
    lathe_buffer_char(script, '\'');
    for (; *text; text++)
        if (*text == '\'')
            lathe_buffer_add(script, "'\\''");
        else
            lathe_buffer_char(script, *text);
    lathe_buffer_char(script, '\'');
}

static void add_script(lathe_buffer *script, const lathe_sweep *sweep, const batch *array,
                       const char *program) {
    lathe_strings flags = {0};
    add_flags(&flags, sweep, array);
    lathe_buffer_add(script, "#!/bin/sh\n");
    for (size_t i = 0; i < flags.count; i++)
        lathe_buffer_format(script, "#SBATCH %s\n", flags.items[i]);
    lathe_strings_free(&flags);
    lathe_buffer_add(script,
                     "\n# Each job reads its point's settings from the stored sweep.\nset --");
    for (size_t i = 0; i < array->count; i++)
        lathe_buffer_format(script, "%s%s", i % 4 ? " " : " \\\n    ", array->points[i]->id);
    lathe_buffer_add(script, "\nshift \"$SLURM_ARRAY_TASK_ID\"\nruns=");
    add_quoted(script, sweep->runs);
    lathe_buffer_format(
        script,
        "\nexec >>\"$runs/.sweeps/%s/slurm/${SLURM_ARRAY_JOB_ID}_"
        "$SLURM_ARRAY_TASK_ID.log\" 2>&1\n"
        "export LATHE_THREADS=\"${SLURM_CPUS_PER_TASK:-1}\"\nunset LATHE_HOST\nexec ",
        sweep->id);
    add_quoted(script, program);
    lathe_buffer_format(script, " resume %s --runs \"$runs\" --point \"$1\"\n", sweep->id);
}

char *lathe_slurm_script(const lathe_sweep *sweep, const char *program) {
    lathe_buffer script = {0};
    batch array;
    for (size_t next = 0; next_batch(sweep, &next, &array);)
        add_script(&script, sweep, &array, program);
    return lathe_buffer_take(&script);
}

/* Slurm's own last words, such as "out of memory", join the job's log. It reads % in a path as a
 * pattern, and has no way to write a backslash. */
static char *output_flag(const char *folder) {
    if (strchr(folder, '\\'))
        return lathe_copy("--output=/dev/null");
    lathe_buffer flag = {0};
    lathe_buffer_add(&flag, "--output=");
    for (; *folder; folder++)
        lathe_buffer_format(&flag, *folder == '%' ? "%%%c" : "%c", *folder);
    lathe_buffer_add(&flag, "/%A_%a.log");
    return lathe_buffer_take(&flag);
}

static bool note_jobs(const lathe_sweep *sweep, const batch *array, const char *id,
                      lathe_error *error) {
    bool ok = true;
    for (size_t i = 0; i < array->count && ok; i++) {
        const char *dir = array->points[i]->dir;
        char *job = lathe_format("%s_%zu", id, i), *name = lathe_format("lathe-%s", sweep->id);
        lathe_json *note = lathe_json_object();
        lathe_json_set_text(note, "job", job);
        lathe_json_set_text(note, "name", name);
        lathe_json_set_text(note, "log", lathe_in(sweep->dir, "slurm/%s.log", job).text);
        ok = lathe_folder_make(dir, error) &&
             lathe_json_save(note, lathe_in(dir, "job.json").text, LATHE_WRITE_QUICK, error);
        lathe_json_free(note);
        free(name);
        free(job);
    }
    return ok;
}

static bool submit_batch(const lathe_sweep *sweep, const batch *array, const char *program,
                         lathe_json *ids, lathe_error *error) {
    lathe_place folder = lathe_in(sweep->dir, "slurm"), path = lathe_in(folder.text, "job.sh");
    lathe_buffer script = {0};
    add_script(&script, sweep, array, program);
    /* The flags are given again, because SBATCH_* variables would win over the script's. */
    lathe_strings words = lathe_split("sbatch,--parsable", ',');
    add_flags(&words, sweep, array);
    lathe_strings_take(&words, output_flag(folder.text));
    lathe_strings_add(&words, path.text);
    char *said =
        lathe_folder_make(folder.text, error) &&
                lathe_file_write(path.text, script.data, script.length, LATHE_WRITE_QUICK, error)
            ? ask_with(&words, error)
            : NULL;
    bool ok = false;
    if (said) { /* "123" or "123;cluster", on the last line */
        char *id = lathe_trim(said);
        id = strrchr(id, '\n') ? strrchr(id, '\n') + 1 : id;
        id[strspn(id, "0123456789")] = '\0';
        ok = *id ? note_jobs(sweep, array, id, error)
                 : lathe_fail(error, LATHE_FAILED, "sbatch named no job");
        lathe_json_push(ids, lathe_json_string(id));
    }
    lathe_strings_free(&words);
    lathe_buffer_free(&script);
    free(said);
    return ok;
}

/* One submission at a time in a runs folder, so that two never both find a point without a job. */
static int await_turn(const lathe_sweep *sweep, lathe_error *error) {
    lathe_place folder = lathe_in(sweep->runs, ".sweeps");
    for (double deadline = lathe_clock() + 120; lathe_clock() < deadline;) {
        lathe_error refusal = {0};
        int lock = lathe_folder_lock(folder.text, &refusal);
        if (lock < 0 && refusal.code != LATHE_BAD_INPUT)
            lathe_fail_from(error, &refusal);
        if (refusal.code != LATHE_BAD_INPUT)
            return lock;
    }
    lathe_fail(error, LATHE_FAILED, "another process is still submitting to Slurm");
    return -1;
}

lathe_json *lathe_slurm_submit(lathe_sweep *sweep, const char *program, lathe_error *error) {
    bool is_new = !lathe_is_folder(sweep->dir);
    int lock = lathe_slurm_check(sweep->options, NULL, error) && lathe_sweep_save(sweep, error)
                   ? await_turn(sweep, error)
                   : -1;
    lathe_json *ids = lathe_json_array();
    bool ok = lock >= 0 && ask_afresh(sweep, error);
    batch array;
    for (size_t next = 0; ok && next_batch(sweep, &next, &array);)
        ok = submit_batch(sweep, &array, program, ids, error);
    if (!ok && is_new && !ids->count)
        lathe_remove(sweep->dir, NULL);
    if (lock >= 0)
        close(lock);
    lathe_sweep_refresh(sweep);
    if (!ok)
        lathe_json_replace(&ids, NULL);
    return ids;
}

/* ---- In a job ---- */

/* Slurm marks a job as ending before it signals it, so one that is still running was only warned:
 * of its time limit, or of pre-emption with a grace time. */
static bool is_running(const char *job) {
    char *state =
        ask((const char *[]){"squeue", "--noheader", "--format=%T", "--jobs", job, NULL}, NULL);
    bool running = state && lathe_same(lathe_trim(state), "RUNNING");
    free(state);
    return running;
}

static int64_t checkpoint_of(const lathe_sweep_point *point) {
    return point->record ? point->record->progress.checkpoint : -1;
}

bool lathe_slurm_work(lathe_sweep *sweep, const char *point_id, const atomic_bool *terminated,
                      lathe_error *error) {
    lathe_sweep_point *point = sweep->points, *end = point + sweep->count;
    while (point < end && !lathe_same(point->id, point_id))
        point++;
    if (point == end)
        return lathe_refuse(error, "%s has no point '%s'", sweep->id, point_id);
    int64_t before = checkpoint_of(point);
    lathe_driver *driver = lathe_driver_new(sweep, point, error);
    while (!*terminated && lathe_driver_advance(driver, 0.1)) {
    }
    lathe_driver_free(driver);
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *index = getenv("SLURM_ARRAY_TASK_ID"),
               *restarts = getenv("SLURM_RESTART_COUNT");
    char *job = array && index ? lathe_format("%s_%s", array, index) : NULL;
    bool own = job && lathe_same(job, lathe_json_get_text(point->job, "job", NULL));
    bool stuck = checkpoint_of(point) <= before && restarts &&
                 strtol(restarts, NULL, 10) >= MOST_IDLE_RESTARTS;
    if (own && !*terminated)
        forget_job(point);
    else if (own && point->status != LATHE_DONE && !stuck && is_running(job))
        free(ask((const char *[]){"scontrol", "requeue", job, NULL}, error));
    free(job);
    lathe_status status = point->record ? point->record->status : LATHE_STOPPED;
    if (point->problem || status == LATHE_RUN_FAILED)
        return lathe_fail(error, LATHE_FAILED, "%s",
                          point->problem           ? point->problem
                          : point->record->message ? point->record->message
                                                   : "the run failed");
    return status == LATHE_DONE || lathe_fail(error, LATHE_CANCELLED, "the point was interrupted");
}
