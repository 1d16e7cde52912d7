/* Generators, for lua/lathe/random.lua. */
#include "run/run.h"
#include "script/tensors.h"

static const char generator[] = "lathe.generator";

lathe_rng *lathe_lua_rng(lua_State *state, int index) {
    return luaL_checkudata(state, index, generator);
}

/* The named stream of the run's present stage and step, or with a second argument of that seed. */
static int core_generator(lua_State *state) {
    const char *stream = luaL_checkstring(state, 1);
    lathe_run *run = lua_isnoneornil(state, 2) ? lathe_lua_of(state)->run : NULL;
    uint64_t seed = (uint64_t)luaL_optinteger(state, 2, 0);
    lathe_rng *rng = lua_newuserdatauv(state, sizeof *rng, 0);
    *rng = run ? lathe_random(run, stream) : lathe_rng_seeded(seed, stream);
    luaL_newmetatable(state, generator);
    lua_setmetatable(state, -2);
    return 1;
}

static int core_draw_uniform(lua_State *state) {
    lua_pushnumber(state, lathe_rng_uniform(lathe_lua_rng(state, 1)));
    return 1;
}

static int core_draw_normal(lua_State *state) {
    lua_pushnumber(state, lathe_rng_normal(lathe_lua_rng(state, 1)));
    return 1;
}

/* The bound is unsigned, and 0 stands for 2^64. */
static int core_draw_below(lua_State *state) {
    lathe_rng *rng = lathe_lua_rng(state, 1);
    uint64_t bound = (uint64_t)luaL_checkinteger(state, 2);
    lua_pushinteger(state,
                    (lua_Integer)(bound ? lathe_rng_below(rng, bound) : lathe_rng_bits(rng)));
    return 1;
}

const luaL_Reg lathe_lua_random[] = {
    {"generator", core_generator},
    {"draw_uniform", core_draw_uniform},
    {"draw_normal", core_draw_normal},
    {"draw_below", core_draw_below},
    {0},
};
