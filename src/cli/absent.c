/* Lets the command line link in a build without the workbench or Lua. */
#include "script/console.h"
#include "script/script.h"
#include "tui/workbench.h"

#define WEAK __attribute__((weak))
#pragma GCC diagnostic ignored "-Wunused-parameter"

WEAK int lathe_workbench(const lathe_workbench_options *options) {
    fputs("lathe: this build has no workbench\n", stderr);
    return 1;
}

WEAK int lathe_script_run(const char *path, int argc, char **argv, const char *runs,
                          const atomic_bool *interrupt, lathe_error *error) {
    return !lathe_fail(error, LATHE_FAILED, "this build has no Lua");
}

WEAK lathe_json *lathe_script_config(const char *path, lathe_error *error) {
    lathe_fail(error, LATHE_FAILED, "this build has no Lua");
    return NULL;
}

WEAK const lathe_task *lathe_script_load_task(const char *path, const char *name,
                                              lathe_error *error) {
    lathe_fail(error, LATHE_FAILED, "this build has no Lua");
    return NULL;
}

WEAK bool lathe_script_load_init(lathe_error *error) {
    return true;
}

WEAK lathe_console *lathe_console_open(const char *runs, bool read_init,
                                       void (*wake)(void *context), void *context) {
    return NULL;
}
WEAK void lathe_console_close(lathe_console *console) {
}
WEAK bool lathe_console_wants_more(const char *code) {
    return false;
}
WEAK void lathe_console_eval(lathe_console *console, const char *code, const char *run_dir) {
}
WEAK void lathe_console_call(lathe_console *console, int function, const char *run_dir) {
}
WEAK void lathe_console_complete(lathe_console *console, const char *line, const char *run_dir) {
}
WEAK void lathe_console_interrupt(lathe_console *console) {
}
WEAK bool lathe_console_busy(lathe_console *console) {
    return false;
}
WEAK lathe_strings lathe_console_hooks(lathe_console *console) {
    return (lathe_strings){0};
}
WEAK lathe_json *lathe_console_event(lathe_console *console) {
    return NULL;
}
