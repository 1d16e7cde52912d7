/* The commands that compute in this process: run, resume, fork, replay and script. */
#include "cli/commands.h"
#include "cli/follow.h"
#include "cli/print.h"
#include "script/script.h"

typedef struct {
    lathe_json *settings, *labels;
    char *dir; /* of the run that the first word selects */
    lathe_launch launch;
} request;

static bool read_request(lathe_arguments *arguments, bool of_run, request *wanted) {
    *wanted = (request){.settings = lathe_arguments_settings(arguments),
                        .labels = lathe_arguments_labels(arguments)};
    wanted->launch = (lathe_launch){.runs = arguments->runs,
                                    .labels = wanted->labels,
                                    .lua = lathe_option_text(arguments, "lua")};
    if (wanted->settings && of_run)
        wanted->dir = lathe_cli_select(arguments, 0);
    lathe_catch_signals();
    return !arguments->error.code;
}

static int see_through(lathe_arguments *arguments, request *wanted, lathe_run *run) {
    lathe_json_free(wanted->settings);
    lathe_json_free(wanted->labels);
    free(wanted->dir);
    return lathe_follow(arguments, run);
}

int lathe_cli_run(lathe_arguments *arguments) {
    const lathe_task *task = lathe_cli_task(arguments);
    request wanted = {0};
    lathe_config *config = task && read_request(arguments, false, &wanted)
                               ? lathe_config_make(task, wanted.settings, &arguments->error)
                               : NULL;
    lathe_run *run = config ? lathe_start(config, &wanted.launch, &arguments->error) : NULL;
    lathe_config_free(config);
    return see_through(arguments, &wanted, run);
}

int lathe_cli_resume(lathe_arguments *arguments) {
    request wanted;
    if (!read_request(arguments, true, &wanted))
        return see_through(arguments, &wanted, NULL);
    lathe_record *record = lathe_record_open(wanted.dir, 0);
    lathe_status status = record->status;
    lathe_record_free(record);
    wanted.launch.moved = wanted.settings;
    if ((status != LATHE_DONE && status != LATHE_PAUSED) || wanted.settings->count)
        return see_through(arguments, &wanted,
                           lathe_resume(wanted.dir, &wanted.launch, &arguments->error));
    /* Asking again for what is done is no error, so a job script may simply always resume. */
    lathe_order go_on = {LATHE_DO_CONTINUE, NULL, "command line"};
    bool ok = status == LATHE_DONE || lathe_send(wanted.dir, go_on, 5, NULL, &arguments->error);
    int exit_status = ok ? lathe_follow_elsewhere(arguments, wanted.dir) : 1;
    see_through(arguments, &wanted, NULL);
    return exit_status;
}

/* Takes out of `settings` those that give a new place for one of the run's input files. */
static lathe_json *take_moved_inputs(const char *dir, lathe_json *settings) {
    lathe_record *record = lathe_record_open(dir, 0);
    lathe_json *moved = lathe_json_object();
    LATHE_JSON_EACH (input, record->inputs)
        lathe_json_set(moved, input->key, lathe_json_take(settings, input->key));
    lathe_record_free(record);
    return moved;
}

int lathe_cli_fork(lathe_arguments *arguments) {
    request wanted;
    int64_t at = -1;
    if (!read_request(arguments, true, &wanted) ||
        !lathe_option_int(arguments, "at", 0, INT64_MAX, &at))
        return see_through(arguments, &wanted, NULL);
    lathe_json *moved = take_moved_inputs(wanted.dir, wanted.settings);
    wanted.launch.moved = moved;
    lathe_run *run = lathe_fork(wanted.dir, at, wanted.settings, &wanted.launch, &arguments->error);
    lathe_json_free(moved);
    return see_through(arguments, &wanted, run);
}

int lathe_cli_replay(lathe_arguments *arguments) {
    request wanted;
    bool ok = read_request(arguments, true, &wanted);
    wanted.launch.moved = wanted.settings;
    return see_through(arguments, &wanted,
                       ok ? lathe_replay(wanted.dir, &wanted.launch, &arguments->error) : NULL);
}

int lathe_cli_script(lathe_arguments *arguments) {
    const lathe_strings *words = &arguments->words;
    lathe_error error = {0};
    lathe_cli_load_init();
    int status = lathe_script_run(words->items[0], (int)words->count - 1, words->items + 1,
                                  arguments->runs, lathe_catch_signals(), &error);
    if (error.code)
        lathe_print_error(&error);
    return status;
}
