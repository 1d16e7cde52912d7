#include "script/tensors.h"

#include "run/run.h"
#include "tensor/grad.h"

typedef struct {
    lathe_tensor *tensor;
    size_t depth;    /* of a temporary's scope; 0 is outside all scopes */
    uint64_t serial; /* of that scope */
    bool temporary;
} handle;

/* Two metatables that lua/lathe/tensor.lua fills alike, so that temporaries need no finaliser. */
static const char plain[] = "lathe.tensor", owning[] = "lathe.tensor.owning";
/* In the registry: for each depth, the set of pinned values. */
static const char pins[] = "lathe.pins";

lathe_context *lathe_lua_context(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    if (lua->run)
        return lathe_run_context(lua->run);
    lua->context.cancel = lua->interrupt;
    return &lua->context;
}

void lathe_lua_check_context(lua_State *state) {
    lathe_context *context = lathe_lua_context(state);
    if (lathe_ok(context))
        return;
    lathe_error error = context->error;
    if (!lathe_lua_of(state)->run)
        context->error = (lathe_error){0};
    lathe_lua_raise(state, &error);
}

static handle *handle_at(lua_State *state, int index) {
    handle *found = luaL_testudata(state, index, plain);
    return found ? found : luaL_testudata(state, index, owning);
}

static bool is_open(const lathe_lua *lua, size_t depth, uint64_t serial) {
    return depth == 0 || (depth <= lua->scope_count && lua->scopes[depth - 1].serial == serial);
}

static bool is_good(lua_State *state, const handle *own) {
    return own->tensor && is_open(lathe_lua_of(state), own->depth, own->serial);
}

bool lathe_lua_is_tensor(lua_State *state, int index) {
    return handle_at(state, index) != NULL;
}

void lathe_lua_pin(lua_State *state, int index) {
    lua_Integer depth = (lua_Integer)lathe_lua_of(state)->scope_count;
    index = lua_absindex(state, index);
    luaL_checkstack(state, 4, NULL);
    luaL_getsubtable(state, LUA_REGISTRYINDEX, pins);
    if (lua_rawgeti(state, -1, depth) == LUA_TNIL) {
        lua_pop(state, 1);
        lua_newtable(state);
        lua_pushvalue(state, -1);
        lua_rawseti(state, -3, depth);
    }
    lua_pushvalue(state, index);
    lua_pushboolean(state, true);
    lua_rawset(state, -3);
    lua_pop(state, 2);
}

lathe_tensor *lathe_lua_tensor(lua_State *state, int index) {
    const handle *own = handle_at(state, index);
    if (!own)
        lathe_lua_refuse(state, "expected a tensor, got %s", luaL_typename(state, index));
    if (!is_good(state, own))
        lathe_lua_refuse(state, "this tensor was made in a step or scope that has ended; to take "
                                "a value out of one, use x:copy(), x:item() or kept:set(x)");
    if (!own->temporary)
        lathe_lua_pin(state, index);
    return own->tensor;
}

lathe_tensor **lathe_lua_tensor_list(lua_State *state, int index, int *count) {
    if (!lua_istable(state, index))
        lathe_lua_refuse(state, "expected a list of tensors, got %s", luaL_typename(state, index));
    index = lua_absindex(state, index);
    *count = (int)lua_rawlen(state, index);
    lathe_tensor **list = lua_newuserdatauv(state, (size_t)*count * sizeof *list, 0);
    for (int i = 0; i < *count; i++) {
        lua_rawgeti(state, index, i + 1);
        list[i] = lathe_lua_tensor(state, -1);
        lua_pop(state, 1);
    }
    return list;
}

void lathe_lua_charge(lua_State *state, size_t bytes) {
    size_t kilobytes = bytes / 1024;
    if (kilobytes)
        lua_gc(state, LUA_GCSTEP, (int)(kilobytes < INT32_MAX ? kilobytes : INT32_MAX));
}

static handle *push_handle(lua_State *state, const char *metatable, int user_values) {
    lathe_lua_check_context(state);
    handle *own = lua_newuserdatauv(state, sizeof *own, user_values);
    *own = (handle){0};
    luaL_setmetatable(state, metatable);
    return own;
}

int lathe_lua_push_temporary(lua_State *state, lathe_tensor *x) {
    const lathe_lua *lua = lathe_lua_of(state);
    size_t depth = lua->scope_count;
    *push_handle(state, plain, 0) = (handle){.tensor = x,
                                             .temporary = true,
                                             .depth = depth,
                                             .serial = depth ? lua->scopes[depth - 1].serial : 0};
    return 1;
}

int lathe_lua_push_copy(lua_State *state, lathe_tensor *x, bool tracked) {
    lathe_context *context = lathe_lua_context(state);
    handle *own = push_handle(state, owning, 0);
    own->tensor = tracked ? lathe_tensor_parameter(context, x) : lathe_tensor_own(context, x);
    lathe_lua_check_context(state);
    lathe_lua_charge(state, (size_t)x->count * lathe_dtype_size(x->dtype));
    return 1;
}

int lathe_lua_push_member(lua_State *state, lathe_tensor *x, int owner) {
    owner = lua_absindex(state, owner);
    push_handle(state, plain, 1)->tensor = x;
    lua_pushvalue(state, owner);
    lua_setiuservalue(state, -2, 1);
    return 1;
}

lathe_dtype lathe_lua_dtype(lua_State *state, int index) {
    /* In the order of lathe_dtype. */
    static const char *const names[] = {"f32", "f64", "i64", "i32", "u8"};
    const char *name = lua_isnoneornil(state, index) ? names[0] : lua_tostring(state, index);
    for (size_t i = 0; i < LATHE_COUNT(names); i++)
        if (lathe_same(name, names[i]))
            return (lathe_dtype)i;
    lathe_lua_refuse(state, "a dtype is \"f32\", \"f64\", \"i64\", \"i32\" or \"u8\"");
}

static int release_tensor(lua_State *state) {
    handle *own = luaL_checkudata(state, 1, owning);
    lathe_tensor_free(own->tensor);
    own->tensor = NULL;
    return 0;
}

static int core_tensor_metatables(lua_State *state) {
    luaL_newmetatable(state, plain);
    luaL_newmetatable(state, owning);
    lua_pushcfunction(state, release_tensor);
    lua_setfield(state, -2, "__gc");
    return 2;
}

/* Whether it is a tensor, and whether it is still good. */
static int core_is_tensor(lua_State *state) {
    const handle *own = handle_at(state, 1);
    lua_pushboolean(state, own != NULL);
    lua_pushboolean(state, own && is_good(state, own));
    return 2;
}

static int core_scope_open(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    if (lua->scope_count == LATHE_COUNT(lua->scopes))
        lathe_lua_refuse(state, "scopes and stages nest too deeply");
    lua->scopes[lua->scope_count].mark = lathe_scope_open(lathe_lua_context(state));
    lua->scopes[lua->scope_count++].serial = ++lua->scopes_opened;
    lua_pushinteger(state, (lua_Integer)lua->scopes_opened);
    return 1;
}

/* Closes those inside it too. One that a coroutine left behind may be closed already. */
static int core_scope_close(lua_State *state) {
    lathe_lua *lua = lathe_lua_of(state);
    uint64_t serial = (uint64_t)luaL_checkinteger(state, 1);
    size_t depth = lua->scope_count;
    while (depth && lua->scopes[depth - 1].serial != serial)
        depth--;
    if (!depth)
        return 0;
    luaL_getsubtable(state, LUA_REGISTRYINDEX, pins);
    lathe_scope_close(lathe_lua_context(state), lua->scopes[depth - 1].mark);
    while (lua->scope_count >= depth) {
        lua_pushnil(state);
        lua_rawseti(state, -2, (lua_Integer)lua->scope_count--);
    }
    return 0;
}

static int core_no_grad(lua_State *state) {
    lua_pushboolean(state, lathe_no_grad(lathe_lua_context(state), lua_toboolean(state, 1)));
    return 1;
}

const luaL_Reg lathe_lua_scopes[] = {
    {"tensor_metatables", core_tensor_metatables},
    {"is_tensor", core_is_tensor},
    {"scope_open", core_scope_open},
    {"scope_close", core_scope_close},
    {"no_grad", core_no_grad},
    {0},
};
