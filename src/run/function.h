/* A user's function of numbers, written in Lua, as a method sees it: a C callback.
 *
 * A text key holds either an expression in the arguments, or the path of a .lua file that returns
 * a function. An expression travels in run.json, so it reaches nothing but mathematics. A file is
 * the user's own code: the run records its path and hash, and goes on only with that file.
 *
 * Each function has a Lua state of its own. Call it from the thread that opened it, and never from
 * the pool. */
#ifndef LATHE_RUN_FUNCTION_H
#define LATHE_RUN_FUNCTION_H

#include "run/task.h"

typedef struct lathe_function {
    /* out[i] = f(arguments[0][i], arguments[1][i], ...). `out` may be one of the arguments. An
     * error names the file and line. */
    bool (*map)(struct lathe_function *function, int64_t count, const double *const *arguments,
                double *out, lathe_error *error);
    void (*close)(struct lathe_function *function);
} lathe_function;

typedef struct {
    const char *key;           /* for errors */
    const char *text;          /* the key's value */
    const char *arguments;     /* their names in an expression: "t", "w,g,x" */
    const atomic_bool *cancel; /* breaks the function once it is raised; may be NULL */
    lathe_run *run;            /* records the modules that it loads; lathe_function_open sets it */
} lathe_function_source;

/* NULL after a failure. `run` is NULL in a calculator. A view that is computed for a stored run
 * must not open a file: looking at a run executes none of the Lua that it names. */
lathe_function *lathe_function_open(lathe_run *run, lathe_function_source source,
                                    lathe_error *error);
void lathe_function_close(lathe_function *function); /* accepts NULL */

bool lathe_function_is_file(const char *text); /* accepts NULL */
/* For a task's `prepare`: makes a file's path absolute, as the run may be resumed elsewhere. */
void lathe_function_anchor(lathe_config *config, const char *key);
/* For a task's `allow_edit`: an edit may come from another folder, so it needs a full path. */
bool lathe_function_allow_edit(const char *key, const lathe_json *value, lathe_error *error);

/* Used by lathe_function_open. Records a Lua file among the run's inputs, and returns the path to
 * load, which differs if --lua named another. The caller frees it. */
char *lathe_inputs_use_lua(lathe_run *run, const char *key, const char *named, lathe_error *error);
/* Records a file that such a file, or a Lua task, loads in its turn. False if the run knows it with
 * other contents, or it lies in a run's folder. */
bool lathe_inputs_use_module(lathe_run *run, const char *named, lathe_error *error);

#endif
