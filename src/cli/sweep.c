#include "cli/sweep.h"

#include "base/clock.h"
#include "cli/follow.h"
#include "cli/print.h"
#include "cli/sweep_print.h"
#include "cli/view_files.h"
#include "run/slurm.h"
#include "run/store.h"

/* Running. */

static bool is_still_live(lathe_sweep *sweep) {
    lathe_sleep(0.25);
    lathe_sweep_refresh(sweep);
    return lathe_status_is_live(sweep->status);
}

/* Drives the sweep, or with no driver watches it. Frees the driver, and returns the exit status. */
static int follow(const lathe_arguments *arguments, lathe_sweep *sweep, lathe_driver *driver) {
    const atomic_bool *interrupted = lathe_catch_signals();
    lathe_live_board board = lathe_live_board_for(arguments);
    while (!*interrupted && (driver ? lathe_driver_advance(driver, 0.05) : is_still_live(sweep)))
        lathe_live_board_show(&board, sweep);
    lathe_driver_free(driver);
    lathe_live_board_end(&board);
    size_t failed = sweep->tally[LATHE_RUN_FAILED] + sweep->tally[LATHE_CRASHED];
    if (sweep->tally[LATHE_DONE] + failed < sweep->count)
        return 130;
    return failed ? 1 : 0;
}

static int run_on_slurm(lathe_arguments *arguments, lathe_sweep *sweep) {
    char *program = lathe_own_program();
    lathe_json *jobs = lathe_slurm_submit(sweep, program, &arguments->error);
    free(program);
    if (!jobs)
        return 1;
    char *ids = lathe_json_plain(jobs, 0);
    if (!lathe_has_option(arguments, "quiet"))
        lathe_print(stderr, "%s%s",
                    jobs->count ? "submitted Slurm job " : "nothing is left to submit", ids);
    free(ids);
    int status = lathe_has_option(arguments, "wait") ? follow(arguments, sweep, NULL) : 0;
    lathe_json *more = lathe_json_object();
    lathe_json_set(more, "submitted", jobs);
    lathe_print_sweep(arguments, sweep, more);
    return status;
}

static int run_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    if (lathe_slurm_is_chosen(sweep->options))
        return run_on_slurm(arguments, sweep);
    lathe_json *more = lathe_json_object();
    lathe_json_set_number(more, "skipped", (double)sweep->tally[LATHE_DONE]);
    if (sweep->tally[LATHE_DONE] && !lathe_has_option(arguments, "quiet"))
        lathe_print(stderr, "%zu of %zu points are done already", sweep->tally[LATHE_DONE],
                    sweep->count);
    lathe_driver *driver = lathe_sweep_save(sweep, &arguments->error)
                               ? lathe_driver_new(sweep, NULL, &arguments->error)
                               : NULL;
    if (!driver) {
        lathe_json_free(more);
        return 1;
    }
    int status = follow(arguments, sweep, driver);
    lathe_print_sweep(arguments, sweep, more);
    return status;
}

/* Those of the command line's options that are a sweep's. */
static lathe_json *sweep_options(const lathe_arguments *arguments) {
    lathe_json *options = lathe_json_object();
    for (const lathe_param *param = lathe_sweep_options; param->name; param++) {
        const char *flag = lathe_same(param->name, "sweep_seed") ? "sweep-seed" : param->name;
        lathe_json_set(options, param->name,
                       lathe_json_copy(lathe_json_get(arguments->options, flag)));
    }
    return options;
}

int lathe_cli_sweep(lathe_arguments *arguments) {
    const lathe_task *task = lathe_cli_task(arguments);
    lathe_json *space = task ? lathe_arguments_settings(arguments) : NULL,
               *options = sweep_options(arguments);
    lathe_sweep *sweep = space ? lathe_sweep_plan(arguments->runs, task, space, &arguments->pairs,
                                                  options, &arguments->error)
                               : NULL;
    int status = 0;
    if (sweep && lathe_has_option(arguments, "dry-run"))
        lathe_print_sweep_plan(arguments, sweep);
    else if (sweep)
        status = run_sweep(arguments, sweep);
    lathe_sweep_free(sweep);
    lathe_json_free(options);
    lathe_json_free(space);
    return status;
}

/* Stored sweeps. */

static void add_sweep_row(lathe_listing *rows, const lathe_json *report) {
    lathe_strings *row = lathe_listing_add(
        rows, lathe_json_get_text(report, "sweep", ""), lathe_json_get_text(report, "name", ""),
        lathe_json_get_text(report, "task", ""), lathe_json_get_text(report, "status", ""), NULL);
    lathe_strings_take(row, lathe_sweep_summary(report));
}

int lathe_cli_sweeps(lathe_arguments *arguments) {
    lathe_json *reports = lathe_sweep_reports(arguments->runs);
    if (lathe_has_option(arguments, "json")) {
        lathe_print_json(reports);
        return 0;
    }
    lathe_listing rows = {0};
    if (reports->count)
        lathe_listing_add(&rows, "sweep", "name", "task", "status", "points", NULL);
    else
        lathe_print(stdout, "There are no sweeps in %s.", arguments->runs);
    LATHE_JSON_EACH (report, reports)
        add_sweep_row(&rows, report);
    lathe_listing_print(&rows, "");
    lathe_json_free(reports);
    return 0;
}

char *lathe_cli_select_sweep(const lathe_arguments *arguments) {
    const char *word = arguments->words.items[0];
    char *id = lathe_sweep_select(arguments->runs, word);
    char *dir = id && !lathe_same(id, word) ? lathe_run_select(arguments->runs, word, NULL) : NULL;
    lathe_record *record = dir ? lathe_record_open(dir, 0) : NULL;
    if (record && (lathe_same(record->id, word) || lathe_same(record->name, word)))
        lathe_replace(&id, NULL);
    lathe_record_free(record);
    free(dir);
    return id;
}

static int either(lathe_arguments *arguments, lathe_command_function *for_run,
                  int (*for_sweep)(lathe_arguments *arguments, lathe_sweep *sweep)) {
    char *id = lathe_cli_select_sweep(arguments);
    if (!id) {
        LATHE_JSON_EACH (option, arguments->options)
            if (lathe_listed(LATHE_SWEEP_OPTIONS ",wait,point", option->key))
                lathe_refuse(&arguments->error, "--%s is for a sweep, and '%s' selects none",
                             option->key, arguments->words.items[0]);
        return arguments->error.code ? 2 : for_run(arguments);
    }
    LATHE_JSON_EACH (option, arguments->options)
        if (lathe_listed("tag,note,lua", option->key))
            lathe_refuse(&arguments->error, "--%s is for a run, not a sweep", option->key);
    if (arguments->pairs.count)
        lathe_refuse(&arguments->error, "a stored sweep takes no '%s'; `lathe sweep` makes another",
                     arguments->pairs.items[0]);
    lathe_json *options = sweep_options(arguments);
    lathe_sweep *sweep =
        arguments->error.code ? NULL : lathe_sweep_open(arguments->runs, id, &arguments->error);
    int status = sweep && lathe_sweep_choose(sweep, options, &arguments->error)
                     ? for_sweep(arguments, sweep)
                     : 2;
    lathe_sweep_free(sweep);
    lathe_json_free(options);
    free(id);
    return status;
}

static int show_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    int status = lathe_has_option(arguments, "wait") ? follow(arguments, sweep, NULL) : 0;
    lathe_print_sweep(arguments, sweep, NULL);
    return status;
}

static int stop_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    if (lathe_sweep_stop(sweep, 10, &arguments->error))
        lathe_print_sweep(arguments, sweep, NULL);
    return 0;
}

static int resume_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    const char *point = lathe_option_text(arguments, "point");
    if (!point)
        return run_sweep(arguments, sweep);
    lathe_slurm_work(sweep, point, lathe_catch_signals(), &arguments->error);
    return 0;
}

static int remove_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    if (arguments->words.count > 1)
        return lathe_refuse(&arguments->error, "remove a sweep by itself");
    if (!lathe_sweep_remove(sweep, &arguments->error))
        return 1;
    if (!lathe_has_option(arguments, "json")) {
        lathe_print(stdout, "forgot %s; its runs stay", sweep->id);
        return 0;
    }
    lathe_json *outcome = lathe_json_object();
    lathe_json_push(lathe_json_set(outcome, "removed", lathe_json_array()),
                    lathe_json_string(sweep->id));
    lathe_print_json(outcome);
    return 0;
}

static lathe_view *make_view(void *report, const char *name, lathe_error *error) {
    return lathe_sweep_view(report, name, error);
}

static int export_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    lathe_strings dirs = {0};
    lathe_json *report = lathe_sweep_report(sweep), *views = lathe_sweep_views(report),
               *inputs = lathe_json_array();
    for (const lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count;
         point++) {
        if (point->record && !point->record->damage)
            lathe_strings_add(&dirs, point->record->dir);
        LATHE_JSON_EACH (input, point->inputs)
            lathe_json_push(inputs, lathe_json_copy(input))->key = lathe_copy(input->key);
    }
    if (lathe_has_option(arguments, "tensorboard"))
        lathe_cli_export_events(arguments, &dirs, true);
    else
        lathe_write_view_files(arguments,
                               &(lathe_view_source){sweep->id, views, inputs, make_view, report},
                               arguments->words.count > 1 ? arguments->words.items[1] : NULL);
    lathe_json_free(inputs);
    lathe_json_free(views);
    lathe_json_free(report);
    lathe_strings_free(&dirs);
    return 0;
}

int lathe_cli_show_either(lathe_arguments *arguments) {
    return either(arguments, lathe_cli_show, show_sweep);
}

int lathe_cli_export_either(lathe_arguments *arguments) {
    return either(arguments, lathe_cli_export, export_sweep);
}

int lathe_cli_stop_either(lathe_arguments *arguments) {
    return either(arguments, lathe_cli_stop, stop_sweep);
}

int lathe_cli_resume_either(lathe_arguments *arguments) {
    return either(arguments, lathe_cli_resume, resume_sweep);
}

int lathe_cli_rm_either(lathe_arguments *arguments) {
    return either(arguments, lathe_cli_rm, remove_sweep);
}
