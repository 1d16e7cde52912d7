#include "cli/sweep.h"

#include "base/clock.h"
#include "base/number.h"
#include "cli/follow.h"
#include "cli/print.h"
#include "cli/view_files.h"
#include "plot/cells.h"
#include "run/slurm.h"
#include "run/store.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DIGITS = 4 };

/* ---- Printing ---- */

static char *heading_of(const lathe_json *report) {
    const char *name = lathe_json_get_text(report, "name", NULL);
    char *tally = lathe_sweep_tally(lathe_json_get(report, "counts"));
    char *heading = lathe_format("%s%s%s: %s", lathe_json_get_text(report, "sweep", ""),
                                 name ? " " : "", name ? name : "", tally);
    free(tally);
    return heading;
}

static void print_advice(const lathe_sweep *sweep, const lathe_json *report) {
    bool first = true;
    LATHE_JSON_EACH (row, lathe_json_get(report, "leaderboard")) {
        if (!lathe_json_get(row, "error"))
            continue;
        lathe_buffer words = {0};
        LATHE_JSON_EACH (value, lathe_json_get(row, "settings")) {
            char *text = lathe_json_plain(value, 0);
            lathe_buffer_format(&words, " %s=%s", value->key, text);
            free(text);
        }
        fputs(first ? "\n" : "", stdout);
        first = false;
        lathe_print(stdout, "failed%s: %s", lathe_buffer_text(&words),
                    lathe_json_get_text(row, "error", ""));
        lathe_buffer_free(&words);
    }
    LATHE_JSON_EACH (warning, lathe_json_get(report, "warnings"))
        lathe_print(stdout, "warning: %s", warning->text);
    if (lathe_status_is_live(sweep->status))
        lathe_print(stdout, "`lathe show %s --wait` watches it, and `lathe stop` ends it.",
                    sweep->id);
    else if (sweep->status == LATHE_STOPPED || sweep->status == LATHE_CRASHED)
        lathe_print(stdout, "`lathe resume %s` goes on.", sweep->id);
}

/* `more` (may be NULL) is freed, and its members join the JSON. */
static void print_sweep(const lathe_arguments *arguments, const lathe_sweep *sweep,
                        lathe_json *more) {
    lathe_json *report = lathe_sweep_report(sweep);
    lathe_json_merge(report, more);
    lathe_json_free(more);
    if (lathe_has_option(arguments, "json")) {
        lathe_print_json(report);
        return;
    }
    lathe_view *table = lathe_sweep_table(report, DIGITS);
    char *heading = heading_of(report);
    lathe_print(stdout, "%s", heading);
    lathe_print(stdout, "%s", table->title);
    putchar('\n');
    lathe_print_table(table);
    print_advice(sweep, report);
    free(heading);
    lathe_view_free(table);
    lathe_json_free(report);
}

/* On a terminal it is the top of the leaderboard, redrawn; in a log it is a line for each change.
 */
typedef struct {
    bool quiet, on_terminal;
    int lines; /* that are drawn */
    double due;
    char *heading;
} live_board;

static void erase(live_board *board) {
    if (board->lines)
        fprintf(stderr, "\r\033[%dA\033[J", board->lines);
    board->lines = 0;
}

static void draw_board(live_board *board, const lathe_json *report, const char *heading) {
    struct winsize size = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_col || !size.ws_row)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    lathe_view *table = lathe_sweep_table(report, DIGITS);
    int width = size.ws_col - 1,
        height = (int)fmin((double)table->cells->count + 3, size.ws_row - 2);
    if (width > 0 && height > 1) {
        lathe_cells cells = lathe_cells_new(width, height, LATHE_GLYPHS_ASCII, false);
        lathe_cells_text(&cells, 0, 0, width, heading, LATHE_INK_PLAIN, 0);
        lathe_plot_cells(&cells, (lathe_box){0, 1, width, height - 1}, table,
                         &(lathe_plot_options){0});
        char *text = lathe_cells_dump(&cells);
        erase(board);
        fputs(text, stderr);
        for (const char *at = text; *at; at++)
            board->lines += *at == '\n';
        free(text);
        lathe_cells_free(&cells);
    }
    lathe_view_free(table);
}

static void show_progress(live_board *board, lathe_sweep *sweep) {
    double start = lathe_clock();
    if (board->quiet || start < board->due)
        return;
    lathe_sweep_refresh(sweep);
    lathe_json *report = lathe_sweep_report(sweep);
    char *heading = heading_of(report);
    if (board->on_terminal)
        draw_board(board, report, heading);
    else if (!lathe_same(heading, board->heading))
        lathe_print(stderr, "%s", heading);
    free(board->heading);
    board->heading = heading;
    lathe_json_free(report);
    /* A large sweep is read less often, so that showing it stays cheap. */
    board->due = start + fmax(board->on_terminal ? 0.25 : 2, 20 * (lathe_clock() - start));
}

/* ---- Running ---- */

static bool is_still_live(lathe_sweep *sweep) {
    lathe_sleep(0.25);
    lathe_sweep_refresh(sweep);
    return lathe_status_is_live(sweep->status);
}

/* Drives the sweep, or with no driver watches it. Frees the driver, and returns the exit status. */
static int follow(const lathe_arguments *arguments, lathe_sweep *sweep, lathe_driver *driver) {
    const atomic_bool *interrupted = lathe_catch_signals();
    live_board board = {.quiet = lathe_has_option(arguments, "quiet"),
                        .on_terminal = isatty(STDERR_FILENO) && !lathe_same(getenv("TERM"), "dumb"),
                        .due = lathe_clock() + 0.2};
    while (!*interrupted && (driver ? lathe_driver_advance(driver, 0.05) : is_still_live(sweep)))
        show_progress(&board, sweep);
    lathe_driver_free(driver);
    erase(&board);
    free(board.heading);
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
    print_sweep(arguments, sweep, more);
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
    print_sweep(arguments, sweep, more);
    return status;
}

static void print_points(const lathe_sweep *sweep) {
    lathe_listing rows = {0};
    lathe_strings *row = lathe_listing_add(&rows, "would", NULL);
    LATHE_JSON_EACH (key, sweep->keys)
        lathe_strings_add(row, key->text);
    for (const lathe_sweep_point *point = sweep->points; point < sweep->points + sweep->count;
         point++) {
        const char *verb = point->status == LATHE_DONE           ? "skip"
                           : lathe_status_is_live(point->status) ? "wait for"
                           : point->record                       ? "resume"
                                                                 : "run";
        row = lathe_listing_add(&rows, verb, NULL);
        LATHE_JSON_EACH (value, point->varied)
            lathe_strings_take(row, lathe_json_plain(value, 0));
    }
    lathe_print(stdout, "%s: %zu point%s of %s", sweep->id, sweep->count,
                sweep->count == 1 ? "" : "s", sweep->task_name);
    lathe_listing_print(&rows, "");
}

static void print_plan(const lathe_arguments *arguments, const lathe_sweep *sweep) {
    char *program = lathe_own_program();
    char *script =
        lathe_slurm_is_chosen(sweep->options) ? lathe_slurm_script(sweep, program) : NULL;
    if (lathe_has_option(arguments, "json")) {
        lathe_json *more = lathe_json_object();
        lathe_json_set_bool(more, "dry_run", true);
        lathe_json_set_text(more, "script", script);
        print_sweep(arguments, sweep, more);
    } else if (script && *script) {
        for (char *rest = script; rest && *rest;)
            lathe_print(stdout, "%s", strsep(&rest, "\n"));
    } else {
        print_points(sweep);
    }
    free(script);
    free(program);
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
        print_plan(arguments, sweep);
    else if (sweep)
        status = run_sweep(arguments, sweep);
    lathe_sweep_free(sweep);
    lathe_json_free(options);
    lathe_json_free(space);
    return status;
}

/* ---- Stored sweeps ---- */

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
    print_sweep(arguments, sweep, NULL);
    return status;
}

static int stop_sweep(lathe_arguments *arguments, lathe_sweep *sweep) {
    if (lathe_sweep_stop(sweep, 10, &arguments->error))
        print_sweep(arguments, sweep, NULL);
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
