#include "cli/commands.h"

#include "cli/print.h"
#include "cli/sweep.h"
#include "cli/view_files.h"
#include "run/store.h"
#include "script/script.h"

#define STARTING "json,quiet,name,tag,note"

// clang-format off
const lathe_cli_command lathe_cli_commands[] = {
    {"run", "TASK [key=value...]", "run a task without the workbench",
     STARTING ",config", 1, 2, true, lathe_cli_run},
    {"sweep", "TASK key=a,b,c...", "run a grid or a random search, here or on Slurm",
     "json,quiet,config,dry-run,wait,name,random,sweep-seed,seeds," LATHE_SWEEP_OPTIONS, 1, 2, true, lathe_cli_sweep},
    {"sweeps", "", "list the sweeps, newest first", "json", 0, 0, false, lathe_cli_sweeps},
    {"list", "", "list the tasks", "json", 0, 0, false, lathe_cli_list},
    {"describe", "TASK", "list a task's keys", "json", 1, 2, false, lathe_cli_describe},
    {"runs", "", "list the runs, newest first", "json", 0, 0, false, lathe_cli_runs},
    {"show", "RUN", "print a run's settings and results", 
     "json,wait,metric,maximize,minimize", 1, 1, false, lathe_cli_show_either},
    {"open", "RUN", "open the workbench on a run or a sweep, whoever owns it", "glyphs", 1, 1, false, lathe_cli_open},
    {"export", "RUN --png|--csv|--tensorboard", "write a run's views as pictures or tables",
     "json,tensorboard," LATHE_VIEW_FILE_OPTIONS, 1, 2, true, lathe_cli_export_either},
    {"compare", "RUN RUN...", "set runs side by side, and overlay their curves",
     "json,apart," LATHE_VIEW_FILE_OPTIONS, 2, SIZE_MAX, false, lathe_cli_compare},
    {"steer", "RUN key=value...", "edit a live run", "json,config", 1, 1, true, lathe_cli_steer},
    {"pause", "RUN", "pause a live run", "json", 1, 1, false, lathe_cli_pause},
    {"continue", "RUN", "let a paused run go on", "json", 1, 1, false, lathe_cli_continue},
    {"step", "RUN", "take one step, then pause", "json", 1, 1, false, lathe_cli_step},
    {"checkpoint", "RUN", "take a checkpoint, and keep it", "json", 1, 1, false, lathe_cli_checkpoint},
    {"stop", "RUN", "stop a live run, keeping what it has", "json", 1, 1, false, lathe_cli_stop_either},
    {"resume", "RUN", "take a stopped, crashed or paused run to its end",
     STARTING ",lua,point,wait," LATHE_SWEEP_OPTIONS, 1, 1, true, lathe_cli_resume_either},
    {"fork", "RUN [--at STEP] [key=value...]", "branch off a run with other settings, or extend it",
     STARTING ",lua,at,config", 1, 1, true, lathe_cli_fork},
    {"replay", "RUN", "repeat a run from its journal, and compare bit for bit",
     STARTING ",lua", 1, 1, true, lathe_cli_replay},
    {"label", "RUN", "set a run's name, tags or note", "json,name,tag,note", 1, 1, true, lathe_cli_label},
    {"rm", "RUN...", "move runs to the trash", "json", 1, SIZE_MAX, false, lathe_cli_rm_either},
    {"restore", "RUN", "take a run back out of the trash", "", 1, 1, false, lathe_cli_restore},
    {"gc", "", "empty the trash", "json,dry-run", 0, 0, false, lathe_cli_gc},
    {"lesson", "[NAME|FILE.lua] [key=value...]", "take a lesson; with no name, list them",
     "json,config,glyphs,present,step,prepare,play,draft,out", 0, 1, true, lathe_cli_lesson},
    {"script", "FILE.lua [arguments]", "run a Lua script", "", 1, SIZE_MAX, false, lathe_cli_script},
    {"doctor", "", "check this machine and this build", "json", 0, 0, false, lathe_cli_doctor},
    {"completion", "bash|zsh|fish", "print a script that completes these commands", "", 1, SIZE_MAX, false, lathe_cli_completion},
    {"help", "[COMMAND|TASK]", "explain Lathe, a command or a task", "", 0, 2, false, lathe_cli_help},
    {0},
};

const lathe_cli_command lathe_cli_bare_task =
    {"TASK", "[key=value...]", NULL, STARTING ",config,glyphs", 0, 2, true, lathe_cli_workbench};
// clang-format on

const lathe_cli_command *lathe_cli_command_named(const char *name) {
    for (const lathe_cli_command *command = lathe_cli_commands; command->name; command++)
        if (lathe_same(command->name, name))
            return command;
    return NULL;
}

bool lathe_cli_check_usage(const lathe_cli_command *command, lathe_arguments *arguments) {
    lathe_error *error = &arguments->error;
    LATHE_JSON_EACH (option, arguments->options)
        if (!lathe_same(option->key, "runs") && !lathe_listed(command->options, option->key))
            lathe_refuse(error, "`lathe %s` takes no --%s", command->name, option->key);
    size_t count = arguments->words.count;
    const char *extra = count > command->most_words ? arguments->words.items[command->most_words]
                        : arguments->pairs.count && !command->takes_settings
                            ? arguments->pairs.items[0]
                            : NULL;
    if (extra)
        lathe_refuse(error, "unexpected '%s'; usage: lathe %s %s", extra, command->name,
                     command->usage);
    if (count < command->least_words)
        lathe_refuse(error, "usage: lathe %s %s", command->name, command->usage);
    return !error->code;
}

void lathe_cli_load_init(void) {
    static bool loaded;
    lathe_error error = {0};
    if (!loaded && !lathe_script_load_init(&error))
        lathe_print(stderr, "lathe: warning: %s", error.message);
    loaded = true;
}

void lathe_cli_load_task_of(const char *dir) {
    lathe_record *record = dir ? lathe_record_open(dir, 0) : NULL;
    if (record && !record->damage && !record->task)
        lathe_cli_load_init();
    lathe_record_free(record);
}

const lathe_task *lathe_cli_task(lathe_arguments *arguments) {
    const char *first = arguments->words.items[0],
               *second = arguments->words.count > 1 ? arguments->words.items[1] : NULL;
    if (lathe_ends_with(first, ".lua"))
        return lathe_script_load_task(first, second, &arguments->error);
    if (!lathe_task_find(first, NULL))
        lathe_cli_load_init();
    const lathe_task *task = lathe_task_find(first, &arguments->error);
    if (!task || !second)
        return task;
    char *joined = lathe_format("%s.%s", first, second);
    if (lathe_task_find(joined, NULL))
        lathe_refuse(&arguments->error, "expected key=value, not '%s'; did you mean %s?", second,
                     joined);
    lathe_refuse(&arguments->error, "expected key=value, not '%s'", second);
    free(joined);
    return NULL;
}

char *lathe_cli_select(lathe_arguments *arguments, size_t word) {
    return lathe_run_select(arguments->runs, arguments->words.items[word], &arguments->error);
}
