/* Views, settings and run folders. */
#include "fuzz/fuzz.h"

#include "base/clock.h"
#include "plot/png.h"
#include "run/control.h"
#include "run/stored_settings.h"
#include "run/sweep.h"

#include <math.h>
#include <zlib.h>

static uint32_t look_for(const char *text, size_t size) {
    return (uint32_t)crc32_z(0, (const Bytef *)text, size);
}

static void use_view(lathe_view *view, uint32_t look) {
    if (!view)
        return;
    fuzz_draw(view, look);
    lathe_view_free(lathe_view_as_table(view));
    lathe_view_free(view);
}

/* A stored view: drawn in cells, now and then in pixels, and stored again. */
bool fuzz_view(const char *text, size_t size) {
    lathe_error error = {0};
    lathe_json *json = lathe_json_parse(text, size, &error);
    lathe_view *view = json ? lathe_view_from_json(json, &error) : NULL;
    lathe_json_free(json);
    if (!fuzz_outcome(view, &error))
        return false;
    uint32_t look = look_for(text, size);
    if (look >> 29 == 0)
        lathe_plot_png(view, NULL, 160, 100, "view.png", NULL);
    json = lathe_view_to_json(view);
    lathe_view *again = lathe_view_from_json(json, &error);
    REQUIRE(fuzz_outcome(again, &error));
    lathe_json_free(json);
    use_view(again, look >> 10);
    use_view(view, look);
    return true;
}

static void use_config(const lathe_config *config) {
    free(lathe_command_line(config->task, config->given));
    LATHE_JSON_EACH (value, config->values) {
        const lathe_param *param = lathe_task_param(config->task, value->key, NULL);
        if (param)
            lathe_json_free(lathe_param_nudge(param, value, value->number > 1 ? -1 : 1));
    }
    lathe_error error = {0};
    lathe_record stored = {.dir = "run", .task = config->task, .config = config->values};
    REQUIRE(fuzz_outcome(lathe_check_stored_config(&stored, &error), &error));
    lathe_config *again = lathe_config_make(config->task, config->given, NULL);
    REQUIRE(again && lathe_json_equal(again->values, config->values));
    lathe_config_free(again);
}

/* {TASK: settings}, as from a command line, a form or a --config file. No task is started. */
bool fuzz_config(const char *text, size_t size) {
    lathe_json *json = fuzz_stays_inside(text) ? lathe_json_parse(text, size, NULL) : NULL;
    const lathe_json *settings = lathe_json_at(json, 0);
    const lathe_task *task = lathe_json_is(settings, LATHE_JSON_OBJECT) && settings->key
                                 ? lathe_task_find(settings->key, NULL)
                                 : NULL;
    lathe_config *config = NULL;
    if (task) {
        lathe_error error = {0};
        lathe_json_free(lathe_config_preview(task, settings));
        config = lathe_config_make(task, settings, &error);
        if (fuzz_outcome(config, &error))
            use_config(config);
    }
    bool accepted = config;
    lathe_config_free(config);
    lathe_json_free(json);
    return accepted;
}

static bool unpack(const char *text, size_t size, const char *folder) {
    lathe_json *bundle = lathe_json_parse(text, size, NULL);
    char *plain = lathe_json_text(bundle, false); /* a run's settings name places to write */
    bool ok = fuzz_stays_inside(plain) && lathe_remove("runs", NULL) && fuzz_unpack(bundle, folder);
    free(plain);
    lathe_json_free(bundle);
    return ok;
}

static bool look_at_run(const char *dir, uint32_t look) {
    lathe_record *record = lathe_record_open(dir, LATHE_READ_LOGS);
    lathe_json_free(lathe_record_report(record));
    lathe_json *views = lathe_record_views(record);
    lathe_view_request request = {.x = look >> 30 ? NULL : "time",
                                  .back = (look >> 27 & 3) == 0,
                                  .step = record->progress.step / 2,
                                  .hurried = true};
    LATHE_JSON_EACH (view, views)
        use_view(lathe_record_view(record, lathe_json_get_text(view, "name", ""), &request,
                                   &(lathe_error){0}),
                 look++);
    bool whole = !record->damage;
    lathe_json_free(views);
    lathe_record_free(record);
    return whole;
}

static bool look_at_sweeps(uint32_t look) {
    lathe_json *reports = lathe_sweep_reports("runs");
    bool whole = false;
    LATHE_JSON_EACH (report, reports) {
        whole |= !lathe_same(lathe_json_get_text(report, "status", NULL), "damaged");
        free(lathe_sweep_summary(report));
        lathe_json *views = lathe_sweep_views(report);
        LATHE_JSON_EACH (view, views)
            use_view(
                lathe_sweep_view(report, lathe_json_get_text(view, "name", ""), &(lathe_error){0}),
                look++);
        lathe_json_free(views);
    }
    lathe_json_free(reports);
    return whole;
}

/* A folder of runs, with the run `a` or with sweeps, opened as `show` and `export` do. */
bool fuzz_folder(const char *text, size_t size) {
    if (!unpack(text, size, "runs"))
        return false;
    bool has_run = look_at_run("runs/a", look_for(text, size));
    return look_at_sweeps(look_for(text, size)) || has_run;
}

/* An input may ask for any number of steps, at any pace, or for a pause. */
static bool see_through(lathe_run *run, const lathe_error *error) {
    if (!fuzz_outcome(run, error))
        return false;
    lathe_strings orders = lathe_folder_list("runs/a/inbox", false);
    if (orders.count && lathe_same(lathe_run_id(run), "a"))
        lathe_sleep(0.12); /* the keeper's next look */
    lathe_strings_free(&orders);
    lathe_run_hold_at(run, INT64_MAX);
    if (!lathe_run_wait(run, 0.25))
        lathe_run_order(run, (lathe_order){.kind = LATHE_DO_INTERRUPT}, NULL);
    lathe_run_wait(run, INFINITY);
    bool ok = lathe_run_status(run) != LATHE_RUN_FAILED;
    lathe_run_release(run);
    return ok;
}

/* A run of probe.folds, which touches nothing outside its folder: forked or replayed, and resumed
 * with its checkpoints, journal and inbox. */
bool fuzz_resume(const char *text, size_t size) {
    if (!unpack(text, size, "runs/a"))
        return false;
    lathe_record *record = lathe_record_open("runs/a", 0);
    bool harmless = lathe_same(record->task_name, "probe.folds");
    lathe_record_free(record);
    if (!harmless)
        return false;
    lathe_error first = {0}, second = {0};
    see_through(size % 2 ? lathe_fork("runs/a", -1, NULL, NULL, &first)
                         : lathe_replay("runs/a", NULL, &first),
                &first);
    return see_through(lathe_resume("runs/a", &(lathe_launch){.held = true}, &second), &second);
}
