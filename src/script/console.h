/* The Lua behind the workbench's console: one state on a thread of its own, which also serves the
 * hooks that it sets. Every call here returns at once. */
#ifndef LATHE_SCRIPT_CONSOLE_H
#define LATHE_SCRIPT_CONSOLE_H

#include "io/json.h"

typedef struct lathe_console lathe_console;

/* `wake` is called, on the console's thread, whenever an event is ready. With `read_init` it first
 * runs the user's init.lua. */
lathe_console *lathe_console_open(const char *runs, bool read_init, void (*wake)(void *context),
                                  void *context);
/* Breaks what is running, drops its hooks, and lets their runs go on. */
void lathe_console_close(lathe_console *console);

/* Whether `code` is the start of a chunk, so that Enter should ask for another line. */
bool lathe_console_wants_more(const char *code);
/* Queues code. The global `run` is the run in the folder `run_dir`, or nil if that is NULL. */
void lathe_console_eval(lathe_console *console, const char *code, const char *run_dir);
/* Queues a call of the function that a "bind" event announced. */
void lathe_console_call(lathe_console *console, int function, const char *run_dir);
/* Asks for a "completions" event for the name that ends `line`. */
void lathe_console_complete(lathe_console *console, const char *line, const char *run_dir);
/* Queues a lesson for lua/lathe/lesson_player.lua, and takes `request`. It talks through events. */
void lathe_console_teach(lathe_console *console, lathe_json *request);
/* Takes a message for the lesson that is playing. */
void lathe_console_tell(lathe_console *console, lathe_json *message);
/* Ctrl-C: breaks the code or hook that is running, and leaves runs alone. */
void lathe_console_interrupt(lathe_console *console);
bool lathe_console_busy(lathe_console *console);
/* A line for each hook that closing would drop. */
lathe_strings lathe_console_hooks(lathe_console *console);

/* The next event, which the caller frees, or NULL. By "kind":
 *   "output", "error"  {text}                 printed text and returned values; a Lua error
 *   "done"             {}                     one eval or call has ended
 *   "completions"      {line, start, items}   replace `line` from byte `start` with an item
 *   "bind"             {key, action} or {key, function, help}    lathe.bind
 *   "action"           {name}                 lathe.action: do this action of the workbench
 *   "open"             {dir} or {task, settings}                 lathe.open
 *   "option"           {name, value}          lathe.option: "mouse", "glyphs"
 *   "methods"          {}                     the registry changed: Lua defined a task */
lathe_json *lathe_console_event(lathe_console *console);

#endif
