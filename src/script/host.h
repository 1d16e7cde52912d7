/* A Lua state with Lathe in it, and what every binding needs. Only src/script/ includes this.
 *
 * The bindings are thin: they fill the private module `lathe.core`, and the library in lua/lathe/
 * makes the public API of it. Three rules keep Lua's jumps away from C's memory:
 *   - C enters Lua only through lathe_lua_call, which is protected;
 *   - a binding never calls Lua from inside the engine, and raises only after the engine returned;
 *   - whatever a binding owns sits in a box before it calls anything of Lua's that may raise.
 *
 * A count hook breaks the user's code once the interrupt flag is raised. It never breaks the
 * library's, whose books therefore stay straight. One thread uses a state at a time. */
#ifndef LATHE_SCRIPT_HOST_H
#define LATHE_SCRIPT_HOST_H

#include "run/task.h"
#include "tensor/context.h"

#include <lauxlib.h>
#include <lua.h>

/* Fill in the first group, zero the rest, and open it. It must not move until it is closed. */
typedef struct {
    const char *mode;             /* "script", "console", "config", or "load" for a task's file */
    const char *runs;             /* the folder of runs; may be NULL */
    const atomic_bool *interrupt; /* may be NULL */
    lathe_run *run;               /* the run whose task this state computes, or NULL */
    lathe_run *recorder;          /* the run that records the files that it loads, or NULL */
    void (*emit)(void *owner, lathe_json *event); /* takes a console event; may be NULL */
    /* The owner's next message, or NULL after so many seconds without one; may be NULL. */
    lathe_json *(*receive)(void *owner, double seconds);
    void *owner;

    lua_State *state;
    size_t used, limit;  /* bytes */
    bool halted;         /* by os.exit, or because a load has gone far enough */
    double spared_until; /* a hook that has just begun is not broken before this time */
    double serve_after;  /* code that is still busy then has hooks served under it; 0: never */
    int64_t allowance;   /* instructions until the user's code counts as endless; 0: no limit */
    uint64_t seen;       /* for lathe_await_runs */
    lathe_error last;    /* the newest error that a binding raised, to keep its code */

    lathe_context context; /* for tensors, where there is no run */
    struct {
        lathe_arena_mark mark;
        uint64_t serial;
    } scopes[64];
    size_t scope_count;
    uint64_t scopes_opened;
} lathe_lua;

bool lathe_lua_open(lathe_lua *lua, lathe_error *error);
void lathe_lua_close(lathe_lua *lua);
lathe_lua *lathe_lua_of(lua_State *state);
bool lathe_lua_interrupted(const lathe_lua *lua);

/* Calls a function of a library module with one argument, which it frees and which may be NULL.
 * Returns what the function does, or NULL after an error. The caller frees it. */
lathe_json *lathe_lua_call(lathe_lua *lua, const char *module, const char *function,
                           lathe_json *argument, lathe_error *error);

/* Turns a Lua error into one of C's, with the code that a binding gave it if one raised it. */
bool lathe_lua_fail(const lathe_lua *lua, const char *message, lathe_error *error);

/* Both raise, naming the line of the user's code that led here. */
__attribute__((noreturn)) void lathe_lua_raise(lua_State *state, const lathe_error *error);
__attribute__((noreturn)) void lathe_lua_refuse(lua_State *state, const char *format, ...)
    LATHE_PRINTF(2, 3);

/* A kind of C object that Lua can own. */
typedef struct {
    const char *name;
    void (*release)(void *object);
} lathe_lua_class;

/* Pushes an empty box, and returns the place for its object. The collector releases that. */
void **lathe_lua_box(lua_State *state, const lathe_lua_class *class);
/* The same, but released when the binding returns or raises. Leave it where it is on the stack. */
void **lathe_lua_scratch(lua_State *state, const lathe_lua_class *class);
void *lathe_lua_unbox(lua_State *state, int index, const lathe_lua_class *class);

/* Each binding file has a table of functions for `lathe.core`, which host.c lists. */
extern const luaL_Reg lathe_lua_runs[], lathe_lua_records[], lathe_lua_tasks[], lathe_lua_views[],
    lathe_lua_files[], lathe_lua_steps[], lathe_lua_scopes[], lathe_lua_tensors[],
    lathe_lua_random[], lathe_lua_data[], lathe_lua_nn[], lathe_lua_sweeps[], lathe_lua_lessons[];

#endif
