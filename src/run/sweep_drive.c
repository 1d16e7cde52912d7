/* Taking a sweep's points to their end, beside any other process that does the same. */
#include "run/sweep.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/plain_file.h"
#include "base/pool.h"
#include "run/engine.h"
#include "run/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    lathe_sweep_point *point;
    lathe_run *run; /* while this process owns it */
    int64_t retry;  /* the attempt that had stopped or failed before the driver began, or -1 */
    bool over;
} errand;

struct lathe_driver {
    lathe_sweep *sweep;
    errand *errands;
    size_t count, owned, most;
    char *dir;        /* where it shows that it lives; NULL if it has only one point */
    int lock;         /* of that folder */
    char *first_stop; /* see read_stop */
    uint64_t seen;    /* for lathe_await_runs */
    double beat_due;
    double look_due; /* when to look again at the points that others own */
    bool ending;
};

static int64_t attempt_of(const lathe_record *record) {
    return lathe_json_get_int(record->document, "attempt", 0);
}

/* Refuses a point whose files are not those that it was planned with. */
static bool check_inputs(const lathe_sweep_point *point, const lathe_config *config,
                         lathe_error *error) {
    lathe_json *source = lathe_json_object();
    bool ok = lathe_inputs_add_source(source, config->task, error);
    lathe_json *now = lathe_inputs_describe(config, lathe_json_get(source, "inputs"), error);
    LATHE_JSON_EACH (input, point->inputs)
        if (!lathe_same(lathe_json_get_text(input, "sha256", ""),
                        lathe_json_get_text(lathe_json_get(now, input->key), "sha256", NULL)))
            ok = lathe_refuse(error, "%s: %s has changed since the sweep began", input->key,
                              lathe_json_get_text(input, "path", ""));
    lathe_json_free(now);
    lathe_json_free(source);
    return ok;
}

/* A stored sweep may be a stranger's, so its Lua files are vetted as a stored run's are. */
static const lathe_task *find_task(const lathe_sweep *sweep, const lathe_sweep_point *point,
                                   lathe_error *error) {
    if (sweep->task)
        return sweep->task;
    lathe_json *document = lathe_json_object();
    lathe_json_set_text(document, "task", sweep->task_name);
    lathe_json *scripts = lathe_json_set(document, "inputs", lathe_json_object());
    LATHE_JSON_EACH (input, point->inputs) {
        const char *path = lathe_json_get_text(input, "path", "");
        char *real = realpath(path, NULL);
        if (real && strstr(real, "/.sweeps/"))
            lathe_refuse(error, "%s lies in a sweep's folder, where nothing is ever run", path);
        if (lathe_ends_with(input->key, ".lua") || lathe_ends_with(path, ".lua"))
            lathe_json_set(scripts, input->key, lathe_json_copy(input));
        free(real);
    }
    const lathe_task *task =
        error->code ? NULL : lathe_inputs_check(document, &(lathe_launch){0}, NULL, error);
    lathe_json_free(document);
    return task;
}

/* Exclusive creation settles who made the point, even where locks do not reach between machines.
 * The run has not taken a step yet, so a loser's can simply go. */
static lathe_run *claim_point(const lathe_sweep_point *point, lathe_run *run, lathe_error *error) {
    lathe_place place = lathe_in(point->dir, "run");
    const char *id = lathe_run_id(run);
    int descriptor = open(place.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool won = descriptor >= 0 && lathe_write_all(descriptor, id, strlen(id));
    if (!won && errno != EEXIST)
        lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", place.text);
    if (descriptor >= 0)
        close(descriptor);
    if (won) {
        lathe_run_hold_at(run, INT64_MAX);
        return run;
    }
    lathe_run_order(run, (lathe_order){LATHE_DO_INTERRUPT, NULL, "sweep"}, NULL);
    lathe_run_wait(run, INFINITY);
    lathe_remove(lathe_run_dir(run), NULL);
    lathe_run_release(run);
    return NULL;
}

static lathe_run *start_point(const lathe_sweep *sweep, const lathe_sweep_point *point,
                              lathe_error *error) {
    lathe_place link = lathe_in(point->dir, "run");
    char *gone = lathe_plain_read(link.text, NULL, NULL);
    if (gone &&
        (!lathe_is_inner_path(gone) || !lathe_path_exists(lathe_in(sweep->runs, "%s", gone).text)))
        unlink(link.text);
    free(gone);
    const lathe_task *task = find_task(sweep, point, error);
    lathe_config *config = task ? lathe_config_make(task, point->settings, error) : NULL;
    lathe_json *labels = lathe_json_object();
    lathe_json_set_text(labels, "sweep", sweep->id);
    lathe_json_set_text(labels, "point", point->id);
    lathe_launch launch = {.runs = sweep->runs, .labels = labels, .held = true};
    lathe_run *run =
        config && check_inputs(point, config, error) ? lathe_start(config, &launch, error) : NULL;
    lathe_json_free(labels);
    lathe_config_free(config);
    return run ? claim_point(point, run, error) : NULL;
}

static bool is_live(const lathe_sweep_point *point) {
    return point->record && lathe_status_is_live(point->record->status);
}

/* What was stopped or failed since this driver began stays so: someone meant it. */
static bool wants_work(const errand *job) {
    const lathe_record *record = job->point->record;
    return !record || record->status == LATHE_CRASHED ||
           (record->status != LATHE_DONE && !is_live(job->point) &&
            attempt_of(record) == job->retry);
}

/* Starts or resumes a point, unless it is over or another process has it. */
static void take_up(lathe_sweep *sweep, errand *job) {
    lathe_sweep_point *point = job->point;
    lathe_point_read(sweep, point);
    if (!wants_work(job)) {
        job->over = !is_live(point);
        return;
    }
    lathe_error error = {0};
    int lock = lathe_folder_make(point->dir, &error) ? lathe_folder_lock(point->dir, &error) : -1;
    if (lock < 0 && error.code == LATHE_BAD_INPUT)
        return; /* another process is making it */
    lathe_point_read(sweep, point);
    lathe_place problem = lathe_in(point->dir, "problem");
    if (lock >= 0 && wants_work(job)) {
        unlink(problem.text);
        job->run = point->record ? lathe_resume(point->record->dir, NULL, &error)
                                 : start_point(sweep, point, &error);
        lathe_point_read(sweep, point);
    }
    if ((job->over = error.code && !is_live(point)))
        lathe_file_write(problem.text, error.message, strlen(error.message), LATHE_WRITE_QUICK,
                         NULL);
    if (lock >= 0)
        close(lock);
}

/* Returns whether there is more to wait for. */
static bool do_errands(lathe_driver *driver) {
    bool more = false, look = lathe_clock() >= driver->look_due;
    if (look)
        driver->look_due = lathe_clock() + 0.25;
    for (errand *job = driver->errands; job < driver->errands + driver->count; job++)
        if (job->run && lathe_run_wait(job->run, 0)) {
            lathe_run_release(job->run);
            job->run = NULL;
            job->over = true;
            driver->owned--;
        }
    for (errand *job = driver->errands; job < driver->errands + driver->count; job++) {
        if (!job->over && !job->run && !driver->ending && driver->owned < driver->most &&
            (look || !is_live(job->point))) {
            take_up(driver->sweep, job);
            driver->owned += job->run != NULL;
        }
        more = more || job->run || (!job->over && !driver->ending);
    }
    return more;
}

static void wind_down(lathe_driver *driver, lathe_order order) {
    for (size_t i = 0; i < driver->count && !driver->ending; i++)
        if (driver->errands[i].run)
            lathe_run_order(driver->errands[i].run, order, NULL);
    driver->ending = true;
}

/* A driver shows that it lives as a run's owner does: by a lock, and by a heartbeat. */
static void beat(const char *dir) {
    lathe_json *live = lathe_json_object();
    lathe_json_set_text(live, "host", lathe_host_name());
    lathe_json_set_number(live, "heartbeat", lathe_wall_time());
    lathe_json_save(live, lathe_in(dir, "live.json").text, LATHE_WRITE_QUICK, NULL);
    lathe_json_free(live);
}

bool lathe_sweep_is_driven(const lathe_sweep *sweep) {
    lathe_strings names = lathe_folder_list(lathe_in(sweep->dir, "drivers").text, false);
    bool driven = false;
    for (size_t i = 0; i < names.count && !driven; i++) {
        lathe_place dir = lathe_in(sweep->dir, "drivers/%s", names.items[i]);
        lathe_json *live = lathe_json_load(lathe_in(dir.text, "live.json").text, NULL);
        driven = live && (lathe_folder_is_locked(dir.text) || lathe_owner_lives_elsewhere(live));
        lathe_json_free(live);
    }
    lathe_strings_free(&names);
    return driven;
}

static lathe_label unique_word(void) {
    lathe_key key = lathe_key_from_system();
    lathe_rng rng = lathe_rng_keyed(&key, "word", 0);
    return lathe_format_exact((double)lathe_rng_below(&rng, UINT64_C(1) << 48));
}

/* Each stop writes another word, so that no clocks need to agree on which came first. */
static char *read_stop(const lathe_sweep *sweep) {
    return lathe_plain_read(lathe_in(sweep->dir, "stop").text, NULL, NULL);
}

lathe_driver *lathe_driver_new(lathe_sweep *sweep, lathe_sweep_point *only, lathe_error *error) {
    lathe_driver *driver = LATHE_NEW(lathe_driver);
    int64_t jobs = lathe_json_get_int(sweep->options, "jobs", 0);
    *driver = (lathe_driver){.sweep = sweep,
                             .most = (size_t)(jobs > 0 ? jobs : lathe_thread_count()),
                             .lock = -1,
                             .first_stop = read_stop(sweep)};
    for (lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count; point++)
        if (!only || only == point)
            *LATHE_PUSH(driver->errands, driver->count) = (errand){
                point, .retry = point->record && !is_live(point) ? attempt_of(point->record) : -1};
    if (only)
        return driver;
    driver->dir = lathe_format("%s/drivers/%s", sweep->dir, unique_word().text);
    if (lathe_folder_make(driver->dir, error) &&
        (driver->lock = lathe_folder_lock(driver->dir, error)) >= 0)
        return driver;
    lathe_driver_free(driver);
    return NULL;
}

bool lathe_driver_advance(lathe_driver *driver, double seconds) {
    driver->seen = lathe_await_runs(driver->seen, seconds);
    if (driver->dir && lathe_clock() >= driver->beat_due) {
        beat(driver->dir);
        driver->beat_due = lathe_clock() + LATHE_HEARTBEAT_SECONDS;
    }
    char *stop = read_stop(driver->sweep);
    if (!lathe_same(stop, driver->first_stop))
        wind_down(driver, (lathe_order){LATHE_DO_STOP, NULL, "sweep"});
    free(stop);
    return do_errands(driver);
}

void lathe_driver_free(lathe_driver *driver) {
    if (!driver)
        return;
    wind_down(driver, (lathe_order){LATHE_DO_INTERRUPT, NULL, "signal"});
    while (do_errands(driver))
        driver->seen = lathe_await_runs(driver->seen, 0.1);
    if (driver->lock >= 0)
        close(driver->lock);
    if (driver->dir)
        lathe_remove(driver->dir, NULL);
    lathe_sweep_refresh(driver->sweep);
    free(driver->errands);
    free(driver->first_stop);
    free(driver->dir);
    free(driver);
}

/* Once a build or an upgrade has replaced the file, Linux adds a remark to the link. The new
 * program at the same place reads all that this one wrote. */
char *lathe_own_program(void) {
    static const char remark[] = " (deleted)";
    char path[PATH_MAX] = "";
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    if (length > 0 && lathe_ends_with(path, remark) && !lathe_path_exists(path))
        path[(size_t)length - strlen(remark)] = '\0';
    return lathe_copy(length > 0 ? path : "lathe");
}

static void *reap(void *child) {
    waitpid(*(pid_t *)child, NULL, 0);
    free(child);
    return NULL;
}

static bool detach(lathe_sweep *sweep, const char *program, lathe_error *error) {
    const char *arguments[] = {program,     "resume",  sweep->id, "--runs",
                               sweep->runs, "--quiet", NULL};
    pid_t child;
    if (!lathe_spawn(arguments, -1, -1, &child, error))
        return false;
    for (double deadline = lathe_clock() + 10;
         !lathe_sweep_is_driven(sweep) && lathe_clock() < deadline; lathe_sleep(0.02))
        if (waitpid(child, NULL, WNOHANG) != 0)
            return true;
    pthread_t reaper;
    pid_t *kept = lathe_duplicate(&child, 1, sizeof child);
    if (pthread_create(&reaper, NULL, reap, kept) == 0)
        pthread_detach(reaper);
    else
        free(kept);
    return true;
}

bool lathe_sweep_send_off(lathe_sweep *sweep, lathe_error *error) {
    char *program = lathe_own_program();
    bool slurm = lathe_slurm_is_chosen(sweep->options);
    lathe_json *jobs = slurm ? lathe_slurm_submit(sweep, program, error) : NULL;
    bool ok =
        slurm ? jobs != NULL : lathe_sweep_save(sweep, error) && detach(sweep, program, error);
    lathe_json_free(jobs);
    free(program);
    return ok;
}

bool lathe_sweep_stop(lathe_sweep *sweep, double patience, lathe_error *error) {
    lathe_sweep_refresh(sweep);
    if (!lathe_status_is_live(sweep->status))
        return lathe_refuse(error, "%s is %s, not live", sweep->id,
                            lathe_status_name(sweep->status));
    lathe_label word = unique_word();
    if (!lathe_file_write(lathe_in(sweep->dir, "stop").text, word.text, strlen(word.text),
                          LATHE_WRITE_QUICK, error))
        return false;
    bool cancelled = lathe_slurm_cancel(sweep, error);
    for (lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count; point++)
        if (is_live(point))
            lathe_send(point->record->dir, (lathe_order){LATHE_DO_STOP, NULL, "sweep"}, 0, NULL,
                       NULL);
    double deadline = lathe_clock() + (cancelled ? patience : 0);
    for (lathe_sweep_refresh(sweep);
         lathe_status_is_live(sweep->status) && lathe_clock() < deadline;
         lathe_sweep_refresh(sweep))
        lathe_sleep(0.05);
    return cancelled;
}
