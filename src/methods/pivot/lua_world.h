/* A user's world: the Lua file that `world_lua` names, which returns {observe = ..., act = ...}.
 * Each call is an effect, so it happens once, and a resume or a replay reads the journal. */
#ifndef LATHE_METHODS_PIVOT_LUA_WORLD_H
#define LATHE_METHODS_PIVOT_LUA_WORLD_H

#include "methods/pivot/scene.h"
#include "run/run.h"

/* `at` is {episode, move, seed, state}, and for `act` also {action, path}. Both return what the
 * function did, which the run owns, or NULL after a failure. An observation's picture is copied
 * into the run's folder, and its camera is read. */
const lathe_json *lathe_pivot_lua_observe(lathe_run *run, const lathe_json *at);
const lathe_json *lathe_pivot_lua_act(lathe_run *run, const lathe_json *at);
bool lathe_pivot_scene_of_observation(lathe_pivot_scene *scene, const lathe_json *observation,
                                      lathe_run *run);

#endif
