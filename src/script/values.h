/* Values that cross between Lua and C. Whatever these hand to C lasts until the binding returns. */
#ifndef LATHE_SCRIPT_VALUES_H
#define LATHE_SCRIPT_VALUES_H

#include "run/record.h"
#include "script/host.h"

extern const lathe_lua_class lathe_lua_json_class, lathe_lua_memory_class, lathe_lua_view_class;

/* A table with only positive whole keys (or none) is an array, whose holes are null; one with only
 * string keys is an object, in the order of their names. Anything else raises. Pushes a box. */
const lathe_json *lathe_lua_json(lua_State *state, int index);
/* The same for a table of keys and values; nil is an empty one. */
const lathe_json *lathe_lua_settings(lua_State *state, int index);

/* NULL and null become nil, or false in an array. */
void lathe_lua_push(lua_State *state, const lathe_json *value);
/* A small whole number becomes an integer, so that it prints and indexes as one. Large ones stay
 * floats, because a product of integers wraps around in silence. */
void lathe_lua_push_number(lua_State *state, double number);
void lathe_lua_push_numbers(lua_State *state, const double *numbers, size_t count);
void lathe_lua_push_strings(lua_State *state, const lathe_strings *list);
void lathe_lua_push_progress(lua_State *state, const lathe_progress *progress);

/* For `return lathe_lua_give(state, box, ...)`, where `box` came from lathe_lua_scratch before the
 * value was made. NULL raises `error`. */
int lathe_lua_give(lua_State *state, void **box, lathe_json *value, const lathe_error *error);
int lathe_lua_give_text(lua_State *state, void **box, char *text, const lathe_error *error);
/* Returns the box on top of the stack with `object` in it, or raises `error` if that is NULL. */
int lathe_lua_give_box(lua_State *state, void **box, void *object, const lathe_error *error);

/* The config of the task named at `index` with the settings at `index + 1`. Pushes boxes. */
const lathe_config *lathe_lua_config(lua_State *state, int index);

#endif
