/* Layers, losses and optimisers: nn/ for lua/lathe/nn.lua. */
#include "io/safetensors.h"
#include "nn/image_layers.h"
#include "nn/loss.h"
#include "nn/optimizer.h"
#include "script/tensors.h"
#include "script/values.h"

#include <math.h>

typedef enum { LINEAR, LAYER_NORM, MLP, CONV, GROUP_NORM, BATCH_NORM } module_kind;

typedef struct {
    module_kind kind;
    lathe_parameters parameters, buffers;
    lathe_layer layer;
    lathe_mlp mlp;
    lathe_conv_layer conv;
    lathe_batch_norm batch_norm;
    int64_t groups;
} module;

typedef struct {
    lathe_parameters parameters; /* only points at tensors, which the Lua side holds on to */
    lathe_optimizer *optimizer;
    lathe_tensor *state; /* a header for each of its arrays */
} trainer;

static void release_module(void *object) {
    lathe_parameters_free(&((module *)object)->parameters);
    lathe_parameters_free(&((module *)object)->buffers);
    free(object);
}

static void forget_parameters(lathe_parameters *parameters) {
    parameters->count = 0;
    lathe_parameters_free(parameters);
}

static void release_trainer(void *object) {
    trainer *own = object;
    lathe_optimizer_free(own->optimizer);
    forget_parameters(&own->parameters);
    free(own->state);
    free(own);
}

static const lathe_lua_class module_class = {"a layer", release_module};
static const lathe_lua_class trainer_class = {"an optimizer", release_trainer};

/* Layers. */

static void build(lathe_context *context, module *own, const lathe_json *design, lathe_dtype dtype,
                  lathe_rng *rng) {
    const lathe_json *given = lathe_json_get(design, "widths");
    int64_t *widths = lathe_alloc(lathe_json_count(given) + 3, sizeof *widths);
    for (size_t i = 0; i < lathe_json_count(given); i++)
        widths[i] = (int64_t)fmin(lathe_json_to_number(lathe_json_at(given, i), 0), 0x1p53);
    lathe_mlp_design mlp = {.dtype = dtype,
                            .width_count = (int)lathe_json_count(given),
                            .widths = widths,
                            .activation = lathe_json_get_text(design, "activation", NULL),
                            .layer_norm = lathe_json_get_bool(design, "layer_norm", false),
                            .dropout = lathe_json_get_number(design, "dropout", 0)};
    lathe_parameters *parameters = &own->parameters;
    lathe_conv_design conv = {widths[0],
                              widths[1],
                              widths[2],
                              lathe_json_get_int(design, "stride", 1),
                              lathe_json_get_int(design, "pad", 0),
                              !lathe_json_get_bool(design, "bias", true)};
    own->groups = widths[1];
    if (own->kind == LINEAR)
        own->layer = lathe_linear_new(context, parameters, "", dtype, widths[0], widths[1], rng);
    else if (own->kind == CONV)
        own->conv = lathe_conv_layer_new(context, parameters, "", dtype, conv, rng);
    else if (own->kind == BATCH_NORM)
        own->batch_norm =
            lathe_batch_norm_new(context, parameters, &own->buffers, "", dtype, widths[0]);
    else if (own->kind == LAYER_NORM || own->kind == GROUP_NORM)
        own->layer = lathe_layer_norm_new(context, parameters, "", dtype, widths[0]);
    else
        own->mlp = lathe_mlp_new(context, parameters, NULL, &mlp, rng);
    free(widths);
}

/* Into the table on top, as members of the box under it. */
static void add_members(lua_State *state, const lathe_parameters *tensors) {
    for (size_t i = 0; i < tensors->count; i++) {
        lathe_lua_push_member(state, tensors->items[i], -2);
        lua_setfield(state, -2, tensors->state.items[i].name);
        lathe_lua_charge(state, lathe_array_bytes(&tensors->state.items[i].array));
    }
}

/* Returns the layer, and its tensors by name. */
static int core_module(lua_State *state) {
    static const char *const kinds[] = {"linear",     "layer_norm", "mlp", "conv",
                                        "group_norm", "batch_norm", NULL};
    lua_settop(state, 4);
    module_kind kind = (module_kind)luaL_checkoption(state, 1, NULL, kinds);
    lathe_dtype dtype = lathe_lua_dtype(state, 3);
    lathe_rng *rng = lathe_lua_rng(state, 4);
    const lathe_json *design = lathe_lua_settings(state, 2);
    void **box = lathe_lua_box(state, &module_class);
    module *own = *box = LATHE_NEW(module);
    own->kind = kind;
    build(lathe_lua_context(state), own, design, dtype, rng);
    lathe_lua_check_context(state);
    lua_newtable(state);
    add_members(state, &own->parameters);
    add_members(state, &own->buffers);
    return 2;
}

/* An rng means training. */
static lathe_tensor *apply(lathe_context *context, const module *own, lathe_tensor *x,
                           lathe_rng *rng) {
    switch (own->kind) {
    case LINEAR:
        return lathe_linear_forward(context, &own->layer, x);
    case LAYER_NORM:
        return lathe_layer_norm_forward(context, &own->layer, x);
    case CONV:
        return lathe_conv_layer_forward(context, &own->conv, x);
    case GROUP_NORM:
        return lathe_group_norm_forward(context, &own->layer, x, own->groups);
    case BATCH_NORM:
        return lathe_batch_norm_forward(context, &own->batch_norm, x, rng);
    default:
        return lathe_mlp_forward(context, &own->mlp, x, rng);
    }
}

static int core_forward(lua_State *state) {
    const module *own = lathe_lua_unbox(state, 1, &module_class);
    lathe_tensor *x = lathe_lua_tensor(state, 2);
    lathe_rng *rng = lua_toboolean(state, 3) ? lathe_lua_rng(state, 3) : NULL;
    lathe_context *context = lathe_lua_context(state);
    lathe_lua_pin(state, 1);
    return lathe_lua_push_temporary(state, apply(context, own, x, rng));
}

static int core_dropout(lua_State *state) {
    lathe_tensor *x = lathe_lua_tensor(state, 1);
    double rate = luaL_checknumber(state, 2);
    lathe_rng *rng = lathe_lua_rng(state, 3);
    return lathe_lua_push_temporary(state, lathe_dropout(lathe_lua_context(state), x, rate, rng));
}

static int core_loss(lua_State *state) {
    static const char *const names[] = {"cross_entropy", "cross_entropy_each", "mse",
                                        "binary_cross_entropy", NULL};
    static lathe_tensor *(*const losses[])(lathe_context *, lathe_tensor *, lathe_tensor *) = {
        lathe_loss_cross_entropy, lathe_loss_cross_entropy_each, lathe_loss_mse,
        lathe_loss_binary_cross_entropy};
    int which = luaL_checkoption(state, 1, NULL, names);
    lathe_tensor *outputs = lathe_lua_tensor(state, 2), *targets = lathe_lua_tensor(state, 3);
    return lathe_lua_push_temporary(state,
                                    losses[which](lathe_lua_context(state), outputs, targets));
}

/* Optimisers. */

/* Fills `parameters` from the list of tensors at `index` and the list of names after it. */
static void borrow_parameters(lua_State *state, int index, lathe_parameters *parameters) {
    int count = 0;
    lathe_tensor **tensors = lathe_lua_tensor_list(state, index, &count);
    luaL_checktype(state, index + 1, LUA_TTABLE);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(state, index + 1, i + 1);
        const char *name = luaL_checkstring(state, -1);
        if (!tensors[i]->owned)
            lathe_lua_refuse(
                state, "%s is a temporary; lathe.tensor.parameter makes one that lasts", name);
        *LATHE_PUSH(parameters->items, parameters->count) = tensors[i];
        lathe_state_add(&parameters->state, name, lathe_tensor_array(tensors[i]));
        lua_pop(state, 1);
    }
    lua_pop(state, 1);
}

static void read_settings(lua_State *state, int index, lathe_optimizer_settings *settings) {
    const struct {
        const char *key;
        double *value;
    } fields[] = {{"lr", &settings->lr},          {"weight_decay", &settings->weight_decay},
                  {"clip", &settings->clip_norm}, {"momentum", &settings->momentum},
                  {"beta1", &settings->beta1},    {"beta2", &settings->beta2},
                  {"epsilon", &settings->epsilon}};
    for (size_t i = 0; i < LATHE_COUNT(fields); i++) {
        int type = lua_getfield(state, index, fields[i].key);
        if (type != LUA_TNIL && type != LUA_TNUMBER)
            lathe_lua_refuse(state, "%s must be a number", fields[i].key);
        if (type == LUA_TNUMBER)
            *fields[i].value = lua_tonumber(state, -1);
        lua_pop(state, 1);
    }
}

/* Returns the optimiser, and its state as tensors by name. */
static int core_optimizer(lua_State *state) {
    /* In the order of lathe_optimizer_kind. */
    static const char *const kinds[] = {"sgd", "adam", "adamw", NULL};
    lathe_optimizer_settings settings =
        lathe_optimizer_defaults((lathe_optimizer_kind)luaL_checkoption(state, 1, NULL, kinds), 0);
    read_settings(state, 4, &settings);
    void **box = lathe_lua_box(state, &trainer_class);
    trainer *own = *box = LATHE_NEW(trainer);
    borrow_parameters(state, 2, &own->parameters);
    lathe_context *context = lathe_lua_context(state);
    own->optimizer = lathe_optimizer_new(context, &own->parameters, settings);
    lathe_lua_check_context(state);
    const lathe_state *arrays = &own->optimizer->state;
    own->state = lathe_alloc(arrays->count, sizeof *own->state);
    lua_newtable(state);
    for (size_t i = 0; i < arrays->count; i++) {
        own->state[i] = *lathe_tensor_view(context, arrays->items[i].array);
        lathe_lua_push_member(state, &own->state[i], -2);
        lua_setfield(state, -2, strchr(arrays->items[i].name, '.') + 1);
        lathe_lua_charge(state, lathe_array_bytes(&arrays->items[i].array));
    }
    return 2;
}

/* Takes the optimiser, its settings, and a loss or else a list of gradients. */
static int core_optimize(lua_State *state) {
    trainer *own = lathe_lua_unbox(state, 1, &trainer_class);
    lathe_context *context = lathe_lua_context(state);
    read_settings(state, 2, &own->optimizer->settings);
    double loss = NAN;
    if (lua_istable(state, 3)) {
        int count = 0;
        lathe_tensor **gradients = lathe_lua_tensor_list(state, 3, &count);
        if ((size_t)count != own->parameters.count)
            lathe_lua_refuse(state, "got %d gradients for %zu parameters", count,
                             own->parameters.count);
        lathe_optimizer_step(context, own->optimizer, gradients);
    } else {
        loss = lathe_optimizer_minimize(context, own->optimizer, lathe_lua_tensor(state, 3));
    }
    lathe_lua_check_context(state);
    lua_pushnumber(state, loss);
    return 1;
}

/* Files. Both take the path, a list of tensors and a list of their names. */

static lathe_parameters *parameters_at(lua_State *state, int index) {
    void **box = lathe_lua_scratch(state, &trainer_class);
    trainer *holder = *box = LATHE_NEW(trainer);
    borrow_parameters(state, index, &holder->parameters);
    return &holder->parameters;
}

static int core_weights_save(lua_State *state) {
    const char *path = luaL_checkstring(state, 1);
    lathe_error error = {0};
    const lathe_parameters *parameters = parameters_at(state, 2);
    lathe_json *metadata = lathe_json_object();
    lathe_json_set_text(metadata, "format", "1");
    bool saved = lathe_safetensors_save(path, &parameters->state, metadata, &error);
    lathe_json_free(metadata);
    if (!saved)
        lathe_lua_raise(state, &error);
    return 0;
}

static int core_weights_load(lua_State *state) {
    const char *path = luaL_checkstring(state, 1);
    lathe_parameters *parameters = parameters_at(state, 2);
    lathe_context *context = lathe_lua_context(state);
    lathe_safetensors file;
    if (lathe_safetensors_open(&file, path, &context->error)) {
        /* PyTorch's writer puts "pt" under the same key. */
        if (strtol(lathe_json_get_text(file.metadata, "format", "1"), NULL, 10) > 1)
            lathe_refuse(&context->error, "%s is from a newer Lathe", path);
        else if (!lathe_parameters_load(context, parameters, &file.state))
            lathe_error_at(&context->error, "%s", path);
        lathe_safetensors_close(&file);
    }
    lathe_lua_check_context(state);
    return 0;
}

const luaL_Reg lathe_lua_nn[] = {
    {"module", core_module},
    {"forward", core_forward},
    {"dropout", core_dropout},
    {"loss", core_loss},
    {"optimizer", core_optimizer},
    {"optimize", core_optimize},
    {"weights_save", core_weights_save},
    {"weights_load", core_weights_load},
    {0},
};
