/* Data sets as tensors: learn/ for lua/lathe/data.lua. */
#include "learn/encoding.h"
#include "script/tensors.h"
#include "script/values.h"
#include "tensor/ops.h"

typedef struct {
    lathe_dataset data;
    lathe_encoding encoding;
    lathe_examples sides[2]; /* train and test */
    lathe_strings inputs;
    lathe_json *encoding_json;
} loaded;

static void release_loaded(void *object) {
    loaded *all = object;
    lathe_json_free(all->encoding_json);
    lathe_strings_free(&all->inputs);
    for (size_t i = 0; i < LATHE_COUNT(all->sides); i++)
        lathe_examples_free(&all->sides[i]);
    lathe_encoding_free(&all->encoding);
    lathe_dataset_free(&all->data);
    free(all);
}

static const lathe_lua_class loaded_class = {"a data set", release_loaded};

static bool load(loaded *all, const lathe_dataset_options *options, lathe_dtype dtype,
                 lathe_error *error) {
    const lathe_dataset *data = &all->data;
    if (!lathe_dataset_load(&all->data, options, error) ||
        !lathe_encoding_fit(&all->encoding, data, data->split.train, NULL, error) ||
        !lathe_encode(&all->sides[0], &all->encoding, data, data->split.train, dtype, error) ||
        !lathe_encode(&all->sides[1], &all->encoding, data, data->split.test, dtype, error))
        return false;
    all->inputs = lathe_encoding_input_names(&all->encoding);
    all->encoding_json = lathe_encoding_to_json(&all->encoding);
    return true;
}

/* Sets a field of the table on top of the stack. */
static void set_tensor(lua_State *state, const char *key, lathe_array array, lathe_dtype dtype) {
    lathe_context *context = lathe_lua_context(state);
    lathe_lua_push_copy(state, lathe_op_cast(context, lathe_tensor_view(context, array), dtype),
                        false);
    lua_setfield(state, -2, key);
}

static void set_side(lua_State *state, const char *key, const lathe_examples *side) {
    lua_newtable(state);
    lua_pushinteger(state, side->count);
    lua_setfield(state, -2, "count");
    set_tensor(state, "x", side->x, side->x.dtype);
    set_tensor(state, "rows", lathe_vector(LATHE_I64, side->rows, side->count), LATHE_I64);
    if (side->labels)
        set_tensor(state, "y", lathe_vector(LATHE_I64, side->labels, side->count), LATHE_I64);
    if (side->values)
        set_tensor(state, "y", lathe_vector(LATHE_F64, side->values, side->count), side->x.dtype);
    lua_setfield(state, -2, key);
}

static void set_strings(lua_State *state, const char *key, const lathe_strings *list) {
    lathe_lua_push_strings(state, list);
    lua_setfield(state, -2, key);
}

static int core_data(lua_State *state) {
    /* In the order of lathe_target_kind. */
    static const char *const kinds[] = {"classes", "number", "none", NULL};
    lathe_target_kind kind = (lathe_target_kind)luaL_checkoption(state, 2, "classes", kinds);
    lathe_dtype dtype = lathe_lua_dtype(state, 3);
    if (dtype != LATHE_F32 && dtype != LATHE_F64)
        lathe_lua_refuse(state, "data is loaded as \"f32\" or \"f64\"");
    const lathe_json *keys = lathe_lua_settings(state, 1);
    lathe_dataset_options options = {
        .data = lathe_json_get_text(keys, "data", NULL),
        .target = lathe_json_get_text(keys, "target", NULL),
        .drop = lathe_json_get_text(keys, "drop", NULL),
        .group_column = lathe_json_get_text(keys, "group_column", NULL),
        .target_kind = kind,
        .test_fraction = lathe_json_get_number(keys, "test_fraction", 0),
        .split_seed = (uint64_t)lathe_json_get_int(keys, "split_seed", 0),
        .cancel = lathe_lua_of(state)->interrupt};
    void **box = lathe_lua_scratch(state, &loaded_class);
    loaded *all = *box = LATHE_NEW(loaded);
    lathe_error error = {0};
    if (!load(all, &options, dtype, &error))
        lathe_lua_raise(state, &error);
    lua_newtable(state);
    set_side(state, "train", &all->sides[0]);
    set_side(state, "test", &all->sides[1]);
    set_strings(state, "inputs", &all->inputs);
    set_strings(state, "classes", &all->data.classes);
    set_strings(state, "notes", &all->data.notes);
    lua_pushstring(state, all->data.target);
    lua_setfield(state, -2, "target");
    lathe_lua_push(state, all->encoding_json);
    lua_setfield(state, -2, "encoding");
    return 1;
}

static int core_builtin_data(lua_State *state) {
    lua_pushstring(state, LATHE_BUILTIN_DATA);
    return 1;
}

const luaL_Reg lathe_lua_data[] = {{"data", core_data}, {"builtin_data", core_builtin_data}, {0}};
