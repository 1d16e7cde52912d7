/* The ways into the workbench: `lathe`, `lathe TASK` and `lathe open RUN`. */
#include "cli/commands.h"
#include "cli/sweep.h"
#include "tui/workbench.h"

#include <unistd.h>

static bool has_terminal(void) {
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
}

int lathe_cli_open_workbench(lathe_arguments *arguments, lathe_workbench_options options) {
    if (!options.unseen && !has_terminal())
        return lathe_refuse(&arguments->error, "the workbench needs a terminal; without one, use "
                                               "`lathe run TASK` (see `lathe --help`)");
    lathe_json *labels = lathe_arguments_labels(arguments);
    options.runs = arguments->runs;
    options.labels = labels;
    options.glyphs = lathe_option_text(arguments, "glyphs");
    int status = lathe_workbench(&options, &arguments->error);
    lathe_json_free(labels);
    return status;
}

/* A first word that is neither a command nor a task may be a slip for either. */
static bool is_task_word(lathe_arguments *arguments) {
    const char *word = arguments->words.items[0];
    if (strchr(word, '.') || lathe_task_find(word, NULL))
        return true;
    lathe_cli_load_init();
    if (lathe_task_find(word, NULL))
        return true;
    lathe_strings known = {0};
    for (size_t i = 0; i < lathe_method_count(); i++)
        lathe_strings_add(&known, lathe_method_at(i)->name);
    for (const lathe_cli_command *command = lathe_cli_commands; command->name; command++)
        lathe_strings_add(&known, command->name);
    lathe_refuse_unknown(&arguments->error, "task or command", word, &known);
    lathe_strings_free(&known);
    return false;
}

int lathe_cli_workbench(lathe_arguments *arguments) {
    if (!arguments->words.count &&
        (arguments->pairs.count || lathe_has_option(arguments, "config")))
        return lathe_refuse(&arguments->error,
                            "name a task for these settings; `lathe list` shows them");
    if ((arguments->words.count && !is_task_word(arguments)) ||
        !lathe_cli_check_usage(&lathe_cli_bare_task, arguments))
        return 2;
    if (!arguments->words.count)
        return lathe_cli_open_workbench(arguments, (lathe_workbench_options){0});
    if (!has_terminal() || lathe_has_option(arguments, "json"))
        return lathe_cli_run(arguments);
    const lathe_task *task = lathe_cli_task(arguments);
    lathe_json *settings = task ? lathe_arguments_settings(arguments) : NULL;
    LATHE_JSON_EACH (setting, settings)
        lathe_task_param(task, setting->key, &arguments->error);
    int status = arguments->error.code
                     ? 2
                     : lathe_cli_open_workbench(arguments, (lathe_workbench_options){
                                                               .task = task, .settings = settings});
    lathe_json_free(settings);
    return status;
}

int lathe_cli_open(lathe_arguments *arguments) {
    char *sweep = lathe_cli_select_sweep(arguments);
    char *dir = sweep ? NULL : lathe_cli_select(arguments, 0);
    lathe_workbench_options options = {.run_dir = dir, .sweep = sweep};
    int status = dir || sweep ? lathe_cli_open_workbench(arguments, options) : 2;
    free(sweep);
    free(dir);
    return status;
}
