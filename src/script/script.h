/* Lua as the command line sees it: scripts, settings files and files that define tasks. Only a
 * path that the user names is ever executed; nothing here looks for Lua in a run folder. */
#ifndef LATHE_SCRIPT_SCRIPT_H
#define LATHE_SCRIPT_SCRIPT_H

#include "run/function.h"

/* `lathe script FILE args`, where `argv` holds only the script's own arguments. Returns the exit
 * status, and fills `error` if there is something to say. Once `interrupt` is raised the script is
 * broken, its runs are checkpointed, and the status is 130. */
int lathe_script_run(const char *path, int argc, char **argv, const char *runs,
                     const atomic_bool *interrupt, lathe_error *error);

/* `--config FILE.lua`: the table that the file returns, as settings. The caller frees them. */
lathe_json *lathe_script_config(const char *path, lathe_error *error);

/* Runs a file that defines tasks, registers them, and returns the one called `name`, or the first
 * if that is NULL. Any thread may call it. */
const lathe_task *lathe_script_load_task(const char *path, const char *name, lathe_error *error);

/* The task of that name, or the first that a .lua file defines. */
const lathe_task *lathe_script_find_task(const char *name, lathe_error *error);

/* The service behind lathe_function_open. */
lathe_function *lathe_script_load_function(const lathe_function_source *source, lathe_error *error);

/* Registers the tasks that $XDG_CONFIG_HOME/lathe/init.lua defines, if there is such a file. Its
 * calls that concern the workbench do nothing. */
bool lathe_script_load_init(lathe_error *error);
/* The path of that file, which the caller frees, or NULL if there is none. */
char *lathe_script_init_file(void);

/* The built-in lessons, the tour first: a new array of {name, title}. It runs no Lua. */
lathe_json *lathe_script_lessons(void);
bool lathe_script_has_lesson(const char *name);
/* Reads a lesson and checks all that can be without playing it. Frees `request`, which is a
 * lathe.LessonRequest (lua/lathe/lesson_file.lua). */
bool lathe_script_check_lesson(lathe_json *request, lathe_error *error);
/* Writes a lesson that repeats the run in `dir` with its edits, to `path`, or if that is NULL to a
 * new file in the working directory. It never overwrites. Returns the path, to free. */
char *lathe_script_draft_lesson(const char *dir, const char *path, lathe_error *error);

#endif
