/* The commands that explain: help, list and describe. */
#include "cli/commands.h"
#include "cli/print.h"

static void add_option_row(lathe_listing *rows, const char *name) {
    const lathe_option *option = lathe_option_named(name);
    lathe_strings *row = lathe_listing_add(rows, NULL);
    lathe_strings_take(row,
                       lathe_format("--%s %s", option->name, option->value ? option->value : ""));
    lathe_strings_add(row, option->help);
}

void lathe_cli_explain(const lathe_cli_command *command) {
    printf("usage: lathe %s %s\n  %s\n\noptions\n", command->name, command->usage, command->help);
    lathe_listing rows = {0};
    lathe_strings names = lathe_split(command->options, ',');
    for (size_t i = 0; i < names.count; i++)
        add_option_row(&rows, names.items[i]);
    add_option_row(&rows, "runs");
    lathe_listing_print(&rows, "  ");
    lathe_strings_free(&names);
}

static void print_overview(void) {
    puts("Lathe runs, steers and teaches methods from ICML 2024.\n\nusage: lathe [TASK "
         "[key=value...]]"
         "    open the workbench, on a task if one is named\n       lathe COMMAND ...\n\ncommands");
    lathe_listing rows = {0};
    for (const lathe_cli_command *command = lathe_cli_commands; command->name; command++) {
        lathe_strings *row = lathe_listing_add(&rows, NULL);
        lathe_strings_take(row, lathe_format("%s %s", command->name, command->usage));
        lathe_strings_add(row, command->help);
    }
    lathe_listing_print(&rows, "  ");
    puts("\nTASK is METHOD.TASK, a bare METHOD (its first task), or a Lua file that defines one.\n"
         "RUN is an id or a unique prefix of one, a name, a folder, or `last`.\n"
         "`lathe COMMAND --help` lists a command's options, such as --json and --runs.\n"
         "Exit status: 0 done, 1 the run failed, 2 bad usage or input, 130 stopped.");
}

int lathe_cli_help(lathe_arguments *arguments) {
    const lathe_cli_command *command =
        arguments->words.count ? lathe_cli_command_named(arguments->words.items[0]) : NULL;
    if (command)
        lathe_cli_explain(command);
    else if (arguments->words.count)
        return lathe_cli_describe(arguments);
    else
        print_overview();
    return 0;
}

int lathe_cli_list(lathe_arguments *arguments) {
    lathe_cli_load_init();
    lathe_json *tasks = lathe_json_array();
    const lathe_method *method;
    for (size_t i = 0; (method = lathe_method_at(i)); i++)
        for (const lathe_task *const *task = method->tasks; *task; task++) {
            lathe_json *row = lathe_json_push(tasks, lathe_json_object());
            lathe_json_set_text(row, "task", (*task)->name);
            lathe_json_set_text(row, "method", method->name);
            lathe_json_set_text(row, "summary", (*task)->summary ? (*task)->summary : "");
        }
    if (lathe_has_option(arguments, "json")) {
        lathe_print_json(tasks);
        return 0;
    }
    lathe_listing rows = {0};
    LATHE_JSON_EACH (task, tasks)
        lathe_listing_add(&rows, lathe_json_get_text(task, "task", ""),
                          lathe_json_get_text(task, "summary", ""), NULL);
    lathe_listing_print(&rows, "");
    lathe_json_free(tasks);
    return 0;
}

static void print_param(const lathe_param *param) {
    lathe_buffer line = {0};
    lathe_buffer_format(&line, "  %s", param->name);
    if (param->initial)
        lathe_buffer_format(&line, " = %s%s%s", param->initial, param->unit ? " " : "",
                            param->unit ? param->unit : "");
    else if (param->automatic)
        lathe_buffer_format(&line, " (unset: %s)", param->automatic);
    const char *presets[][2] = {
        {"smoke", param->smoke}, {"demo", param->demo}, {"paper", param->paper}};
    for (size_t i = 0; i < LATHE_COUNT(presets); i++)
        if (presets[i][1])
            lathe_buffer_format(&line, "; %s: %s", presets[i][0],
                                *presets[i][1] ? presets[i][1] : "unset");
    lathe_buffer_add(&line, param->flags & LATHE_COMMAND     ? "  [command]"
                            : param->flags & LATHE_LIVE      ? "  [live]"
                            : param->flags & LATHE_VIEW_ONLY ? "  [views only]"
                            : param->flags & LATHE_REQUIRED  ? "  [required]"
                                                             : "");
    char *accepts = lathe_param_accepts(param);
    lathe_print(stdout, "%s", line.data);
    if (param->help && *param->help)
        lathe_print(stdout, "      %s", param->help);
    lathe_print(stdout, "      %s", accepts);
    free(accepts);
    lathe_buffer_free(&line);
}

int lathe_cli_describe(lathe_arguments *arguments) {
    const lathe_task *task = lathe_cli_task(arguments);
    if (!task)
        return 2;
    if (lathe_has_option(arguments, "json")) {
        lathe_print_json(lathe_task_describe(task));
        return 0;
    }
    lathe_print(stdout, "%s: %s", task->name, task->summary ? task->summary : "");
    char *command = lathe_command_line(task, NULL);
    lathe_print(stdout, "usage: %s [key=value...]", command);
    free(command);
    puts("\nkeys");
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++)
        print_param(param);
    lathe_listing rows = {0};
    for (const lathe_view_spec *view = task->views; view && view->name; view++)
        lathe_listing_add(&rows, view->name, view->title, NULL);
    if (rows.count)
        puts("\nviews");
    lathe_listing_print(&rows, "  ");
    return 0;
}
