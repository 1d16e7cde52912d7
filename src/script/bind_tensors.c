/* Making, reading and differentiating tensors, for lua/lathe/tensor.lua. */
#include "script/tensors.h"
#include "tensor/catalog.h"
#include "tensor/grad.h"

typedef struct {
    int rank;
    int64_t lengths[LATHE_MAX_RANK];
} shape;

static void add_axis(lua_State *state, shape *to, lua_Integer length) {
    if (to->rank == LATHE_MAX_RANK)
        lathe_lua_refuse(state, "a tensor has at most %d axes", LATHE_MAX_RANK);
    to->lengths[to->rank++] = length;
}

static lua_Integer whole_at(lua_State *state, int index, const char *what) {
    int is_whole = false;
    lua_Integer value = lua_tointegerx(state, index, &is_whole);
    if (!is_whole)
        lathe_lua_refuse(state, "%s must be a whole number, not %s", what,
                         luaL_tolstring(state, index, NULL));
    return value;
}

/* A list of lengths, or one length. */
static shape shape_at(lua_State *state, int index) {
    shape found = {0};
    if (!lua_istable(state, index)) {
        add_axis(state, &found, whole_at(state, index, "a length"));
        return found;
    }
    for (int i = 1; lua_rawgeti(state, index, i) != LUA_TNIL; i++) {
        add_axis(state, &found, whole_at(state, -1, "a length"));
        lua_pop(state, 1);
    }
    lua_pop(state, 1);
    return found;
}

/* Copies the nested lists on top of the stack into `x`, from `*place` on. */
static void fill(lua_State *state, lathe_tensor *x, int axis, int64_t *place) {
    if (axis == x->rank) {
        if (lua_type(state, -1) != LUA_TNUMBER)
            lathe_lua_refuse(state, "a tensor holds numbers, not a %s", luaL_typename(state, -1));
        if (!lathe_tensor_set(x, (*place)++, lua_tonumber(state, -1)))
            lathe_lua_refuse(state, "%g does not fit %s", lua_tonumber(state, -1),
                             lathe_dtype_name(x->dtype));
        return;
    }
    if (!lua_istable(state, -1) || (int64_t)lua_rawlen(state, -1) != x->shape[axis])
        lathe_lua_refuse(state, "the rows of a tensor must all be as long as its first");
    for (int64_t i = 1; i <= x->shape[axis]; i++) {
        lua_rawgeti(state, -1, i);
        fill(state, x, axis + 1, place);
        lua_pop(state, 1);
    }
}

static int core_tensor_from(lua_State *state) {
    lathe_dtype dtype = lathe_lua_dtype(state, 2);
    shape found = {0};
    for (lua_pushvalue(state, 1); lua_istable(state, -1); lua_rawgeti(state, -1, 1))
        add_axis(state, &found, (lua_Integer)lua_rawlen(state, -1));
    lua_settop(state, 1);
    lathe_tensor *x =
        lathe_tensor_empty(lathe_lua_context(state), dtype, found.rank, found.lengths);
    lathe_lua_check_context(state);
    fill(state, x, 0, &(int64_t){0});
    return lathe_lua_push_temporary(state, x);
}

static int core_tensor_full(lua_State *state) {
    shape given = shape_at(state, 1);
    double value = luaL_checknumber(state, 2);
    lathe_dtype dtype = lathe_lua_dtype(state, 3);
    return lathe_lua_push_temporary(state, lathe_tensor_full(lathe_lua_context(state), dtype,
                                                             given.rank, given.lengths, value));
}

static int core_tensor_range(lua_State *state) {
    lua_Integer count = whole_at(state, 1, "a length");
    lathe_dtype dtype = lathe_lua_dtype(state, 2);
    return lathe_lua_push_temporary(state,
                                    lathe_tensor_range(lathe_lua_context(state), dtype, count));
}

static int core_tensor_normal(lua_State *state) {
    lathe_rng *rng = lathe_lua_rng(state, 1);
    shape given = shape_at(state, 2);
    double deviation = luaL_optnumber(state, 3, 1);
    lathe_dtype dtype = lathe_lua_dtype(state, 4);
    return lathe_lua_push_temporary(state,
                                    lathe_tensor_normal(lathe_lua_context(state), dtype, given.rank,
                                                        given.lengths, rng, deviation));
}

static int core_tensor_uniform(lua_State *state) {
    lathe_rng *rng = lathe_lua_rng(state, 1);
    shape given = shape_at(state, 2);
    double low = luaL_optnumber(state, 3, 0), high = luaL_optnumber(state, 4, 1);
    lathe_dtype dtype = lathe_lua_dtype(state, 5);
    return lathe_lua_push_temporary(state, lathe_tensor_uniform(lathe_lua_context(state), dtype,
                                                                given.rank, given.lengths, rng, low,
                                                                high));
}

/* Reading. */

static void push_element(lua_State *state, const lathe_tensor *x, int64_t place) {
    if (x->dtype == LATHE_I64)
        lua_pushinteger(state, ((const int64_t *)x->data)[place]);
    else if (x->dtype == LATHE_F32 || x->dtype == LATHE_F64)
        lua_pushnumber(state, lathe_tensor_at(x, place));
    else
        lua_pushinteger(state, (lua_Integer)lathe_tensor_at(x, place));
}

static void push_nested(lua_State *state, const lathe_tensor *x, int axis, int64_t *place) {
    if (axis == x->rank) {
        push_element(state, x, (*place)++);
        return;
    }
    lua_newtable(state);
    for (int64_t i = 1; i <= x->shape[axis]; i++) {
        push_nested(state, x, axis + 1, place);
        lua_rawseti(state, -2, i);
    }
}

static int core_tensor_table(lua_State *state) {
    push_nested(state, lathe_lua_tensor(state, 1), 0, &(int64_t){0});
    return 1;
}

static int core_tensor_item(lua_State *state) {
    const lathe_tensor *x = lathe_lua_tensor(state, 1);
    if (x->count != 1)
        lathe_lua_refuse(state, "%s is not one number", lathe_tensor_describe(x).text);
    push_element(state, x, 0);
    return 1;
}

static int core_tensor_at(lua_State *state) {
    const lathe_tensor *x = lathe_lua_tensor(state, 1);
    if (lua_gettop(state) - 1 != x->rank)
        lathe_lua_refuse(state, "%s takes %d indices", lathe_tensor_describe(x).text, x->rank);
    int64_t place = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        lua_Integer index = whole_at(state, axis + 2, "an index");
        if (index < 0 || index >= x->shape[axis])
            lathe_lua_refuse(state, "%s has no index %lld on axis %d; indices count from 0",
                             lathe_tensor_describe(x).text, (long long)index, axis);
        place = place * x->shape[axis] + index;
    }
    push_element(state, x, place);
    return 1;
}

/* Its shape, dtype and number of elements. */
static int core_tensor_facts(lua_State *state) {
    const lathe_tensor *x = lathe_lua_tensor(state, 1);
    lua_createtable(state, x->rank, 0);
    for (int axis = 0; axis < x->rank; axis++) {
        lua_pushinteger(state, x->shape[axis]);
        lua_rawseti(state, -2, axis + 1);
    }
    lua_pushstring(state, lathe_dtype_name(x->dtype));
    lua_pushinteger(state, x->count);
    return 3;
}

/* Lifetime, and changes in place. */

static int core_tensor_copy(lua_State *state) {
    return lathe_lua_push_copy(state, lathe_lua_tensor(state, 1), lua_toboolean(state, 2));
}

static int core_tensor_detach(lua_State *state) {
    lathe_tensor *x = lathe_lua_tensor(state, 1);
    return lathe_lua_push_temporary(state, lathe_tensor_detach(lathe_lua_context(state), x));
}

static int core_tensor_watch(lua_State *state) {
    lathe_tensor *x = lathe_lua_tensor(state, 1);
    return lathe_lua_push_temporary(state, lathe_tensor_watch(lathe_lua_context(state), x));
}

static int core_tensor_assign(lua_State *state) {
    lathe_tensor *to = lathe_lua_tensor(state, 1), *from = lathe_lua_tensor(state, 2);
    lathe_tensor_assign(lathe_lua_context(state), to, from);
    lathe_lua_check_context(state);
    return 0;
}

/* Ops. */

static bool is_tensor_list(lua_State *state, int index) {
    if (!lua_istable(state, index))
        return false;
    lua_rawgeti(state, index, 1);
    bool found = lathe_lua_is_tensor(state, -1);
    lua_pop(state, 1);
    return found;
}

/* A number where a tensor is due becomes one, of the dtype of the last real one. */
static int read_operands(lua_State *state, const lathe_op_entry *op, lathe_tensor **operands,
                         int room) {
    lathe_dtype dtype = LATHE_F32;
    int count = 0;
    for (; count < room && (count < op->least_tensors || lathe_lua_is_tensor(state, count + 1));
         count++) {
        bool is_number = lua_type(state, count + 1) == LUA_TNUMBER;
        operands[count] = is_number ? NULL : lathe_lua_tensor(state, count + 1);
        dtype = is_number ? dtype : operands[count]->dtype;
    }
    for (int i = 0; i < count; i++)
        if (!operands[i])
            operands[i] =
                lathe_tensor_scalar(lathe_lua_context(state), dtype, lua_tonumber(state, i + 1));
    return count;
}

static int read_numbers(lua_State *state, const lathe_op_entry *op, int first, int last,
                        double *numbers) {
    if (first == last && lua_istable(state, first)) {
        shape given = shape_at(state, first);
        for (int i = 0; i < given.rank; i++)
            numbers[i] = (double)given.lengths[i];
        return given.rank;
    }
    for (int index = first; index <= last; index++) {
        int type = lua_type(state, index);
        bool is_dtype = type == LUA_TSTRING && lathe_same(op->name, "cast");
        if (index - first == LATHE_MAX_RANK ||
            !(type == LUA_TNUMBER || type == LUA_TBOOLEAN || is_dtype))
            lathe_lua_refuse(state, "%s takes (%s)", op->name, op->usage);
        numbers[index - first] = is_dtype              ? lathe_lua_dtype(state, index)
                                 : type == LUA_TNUMBER ? lua_tonumber(state, index)
                                                       : lua_toboolean(state, index);
    }
    return last < first ? 0 : last - first + 1;
}

static int call_op(lua_State *state) {
    const lathe_op_entry *op = lua_touserdata(state, lua_upvalueindex(1));
    int last = lua_gettop(state), count = 0, used = 1;
    while (last > 0 && lua_isnil(state, last))
        last--;
    lathe_tensor *few[8], **operands = few;
    if (is_tensor_list(state, 1))
        operands = lathe_lua_tensor_list(state, 1, &count);
    else
        used = count = read_operands(state, op, few, (int)LATHE_COUNT(few));
    double numbers[LATHE_MAX_RANK];
    int number_count = read_numbers(state, op, used + 1, last, numbers);
    return lathe_lua_push_temporary(state, lathe_catalog_call(lathe_lua_context(state), op, count,
                                                              operands, number_count, numbers));
}

static int core_ops(lua_State *state) {
    lua_newtable(state);
    const lathe_op_entry *op;
    for (size_t i = 0; (op = lathe_catalog_at(i)); i++) {
        lua_pushlightuserdata(state, (void *)op);
        lua_pushcclosure(state, call_op, 1);
        lua_setfield(state, -2, op->name);
    }
    return 1;
}

/* Takes lists of outputs, inputs and (or nil) seeds, and create_graph. */
static int core_grad(lua_State *state) {
    lua_settop(state, 4);
    int output_count = 0, input_count = 0, seed_count = 0;
    lathe_tensor **outputs = lathe_lua_tensor_list(state, 1, &output_count);
    lathe_tensor **inputs = lathe_lua_tensor_list(state, 2, &input_count);
    lathe_tensor **seeds =
        lua_isnil(state, 3) ? NULL : lathe_lua_tensor_list(state, 3, &seed_count);
    if (seeds && seed_count != output_count)
        lathe_lua_refuse(state, "grad takes one seed for each output");
    lathe_tensor **gradients = lua_newuserdatauv(state, (size_t)input_count * sizeof *gradients, 0);
    lathe_grad(lathe_lua_context(state), output_count, outputs, input_count, inputs, seeds,
               lua_toboolean(state, 4), gradients);
    lua_createtable(state, input_count, 0);
    for (int i = 0; i < input_count; i++) {
        lathe_lua_push_temporary(state, gradients[i]);
        lua_rawseti(state, -2, i + 1);
    }
    return 1;
}

const luaL_Reg lathe_lua_tensors[] = {
    {"tensor_from", core_tensor_from},
    {"tensor_full", core_tensor_full},
    {"tensor_range", core_tensor_range},
    {"tensor_normal", core_tensor_normal},
    {"tensor_uniform", core_tensor_uniform},
    {"tensor_table", core_tensor_table},
    {"tensor_item", core_tensor_item},
    {"tensor_at", core_tensor_at},
    {"tensor_facts", core_tensor_facts},
    {"tensor_copy", core_tensor_copy},
    {"tensor_detach", core_tensor_detach},
    {"tensor_watch", core_tensor_watch},
    {"tensor_assign", core_tensor_assign},
    {"ops", core_ops},
    {"grad", core_grad},
    {0},
};
