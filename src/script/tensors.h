/* Tensors as Lua values, which can outlive anything and so must never dangle.
 *
 * A temporary's handle names the scope that it was made in, and refuses to be used once that has
 * closed. Any other tensor belongs to its handle, or to a model that its handle holds on to; using
 * one pins it until the present scope closes, because temporaries may now point at it. */
#ifndef LATHE_SCRIPT_TENSORS_H
#define LATHE_SCRIPT_TENSORS_H

#include "script/host.h"
#include "tensor/tensor.h"

/* The run's, or else the state's own. */
lathe_context *lathe_lua_context(lua_State *state);
/* Raises the context's error, if it has one. In a run it sticks, as it does for a task in C. */
void lathe_lua_check_context(lua_State *state);

bool lathe_lua_is_tensor(lua_State *state, int index);
/* Raises for anything but a tensor that is still good. */
lathe_tensor *lathe_lua_tensor(lua_State *state, int index);
/* The tensors of a list, as an array that lasts until the binding returns. Pushes it. */
lathe_tensor **lathe_lua_tensor_list(lua_State *state, int index, int *count);
/* Keeps the value at `index` from the collector until the present scope closes. */
void lathe_lua_pin(lua_State *state, int index);

/* The collector cannot see C's memory, so this has it work as if it had allocated the bytes. */
void lathe_lua_charge(lua_State *state, size_t bytes);

/* These check the context, push a handle and return 1. */
int lathe_lua_push_temporary(lua_State *state, lathe_tensor *x);
int lathe_lua_push_copy(lua_State *state, lathe_tensor *x, bool tracked);
/* For a tensor that lives as long as the value at `owner`. */
int lathe_lua_push_member(lua_State *state, lathe_tensor *x, int owner);

/* "f32", "f64", "i64", "i32" or "u8"; F32 for nil. */
lathe_dtype lathe_lua_dtype(lua_State *state, int index);
lathe_rng *lathe_lua_rng(lua_State *state, int index);

#endif
