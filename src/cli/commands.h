/* The commands of `lathe`. One table feeds the dispatch and the help. */
#ifndef LATHE_CLI_COMMANDS_H
#define LATHE_CLI_COMMANDS_H

#include "cli/arguments.h"
#include "tui/workbench.h"

/* `words` no longer holds the command's name. Returns the exit status, unless it leaves an error.
 */
typedef int lathe_command_function(lathe_arguments *arguments);

typedef struct {
    const char *name, *usage, *help;
    const char *options; /* besides --help and --runs */
    size_t least_words, most_words;
    bool takes_settings;
    lathe_command_function *function;
} lathe_cli_command;

extern const lathe_cli_command lathe_cli_commands[]; /* ends with a NULL name */
extern const lathe_cli_command lathe_cli_bare_task;  /* `lathe [TASK]`, which names no command */
const lathe_cli_command *lathe_cli_command_named(const char *name);
/* Refuses the options, words and settings that the command does not take. */
bool lathe_cli_check_usage(const lathe_cli_command *command, lathe_arguments *arguments);

/* start.c */
lathe_command_function lathe_cli_run, lathe_cli_resume, lathe_cli_fork, lathe_cli_replay,
    lathe_cli_script;
/* steer.c */
lathe_command_function lathe_cli_steer, lathe_cli_pause, lathe_cli_continue, lathe_cli_step,
    lathe_cli_checkpoint, lathe_cli_stop;
/* shelf.c */
lathe_command_function lathe_cli_runs, lathe_cli_show, lathe_cli_label, lathe_cli_rm,
    lathe_cli_restore, lathe_cli_gc;
/* help.c */
lathe_command_function lathe_cli_list, lathe_cli_describe, lathe_cli_help;
/* a file each */
lathe_command_function lathe_cli_export, lathe_cli_completion, lathe_cli_compare, lathe_cli_doctor,
    lathe_cli_open, lathe_cli_lesson;

/* `lathe export --tensorboard`, in export.c. Several runs get a folder each. */
void lathe_cli_export_events(lathe_arguments *arguments, const lathe_strings *dirs, bool several);

/* `lathe [TASK]`: the workbench, or a headless run where there is no terminal. */
int lathe_cli_workbench(lathe_arguments *arguments);
/* Adds what the command line says to `options`, and opens the workbench. */
int lathe_cli_open_workbench(lathe_arguments *arguments, lathe_workbench_options options);
void lathe_cli_explain(const lathe_cli_command *command);

/* The task that the words name: TASK, FILE.lua, or FILE.lua TASK. */
const lathe_task *lathe_cli_task(lathe_arguments *arguments);
/* The folder of the run that a word selects; the caller frees it. */
char *lathe_cli_select(lathe_arguments *arguments, size_t word);
/* Registers the tasks of the user's init.lua, once. A fault in it is a warning. */
void lathe_cli_load_init(void);
/* The same, if the run in `dir` (may be NULL) is of a task that is not known without them. */
void lathe_cli_load_task_of(const char *dir);

#endif
