/* The vision model as a safetensors file. Its metadata `lathe_moe` is a JSON object. */
#include "methods/moe/network.h"

#include "io/metadata.h"
#include "methods/moe/tasks.h"
#include "tensor/op.h"

/* What is stored of a parameter, or NULL for one of a removed expert. */
static lathe_tensor *stored_part(lathe_context *context, const lathe_moe_network *network,
                                 lathe_moe_pruning pruning, lathe_tensor *tensor) {
    lathe_moe_shape shape = network->design.shape;
    const bool *kept = pruning.kept;
    for (int layer = 0; kept && layer < shape.layers; layer++, kept += shape.experts) {
        const lathe_moe_block *block = lathe_moe_network_layer(network, layer);
        for (int e = 0; e < shape.experts; e++) {
            const lathe_moe_mlp *mlp = &block->experts[e];
            if (!kept[e] && (tensor == mlp->in.weight || tensor == mlp->in.bias ||
                             tensor == mlp->out.weight || tensor == mlp->out.bias))
                return NULL;
        }
        if (tensor != block->router || !pruning.drop)
            continue;
        lathe_tensor *rows = lathe_tensor_empty(
            context, LATHE_I64, LATHE_SHAPE(lathe_moe_count_kept(kept, (size_t)shape.experts)));
        for (int e = 0, row = 0; e < shape.experts; e++)
            if (kept[e])
                lathe_tensor_set(rows, row++, e);
        return lathe_op_index_select(context, tensor, rows, 0);
    }
    return tensor;
}

static lathe_json *record_of(const lathe_moe_design *design, lathe_moe_pruning pruning,
                             const lathe_json *about) {
    lathe_json *record = lathe_json_object();
    lathe_json_set_number(record, "format", 1);
    lathe_json_merge(record, about);
    lathe_json_set_number(record, "channels", design->channels);
    if (pruning.kept) {
        char *kept = lathe_moe_kept_text(design->shape, pruning.kept);
        lathe_json_set_text(record, "kept", kept);
        lathe_json_set_text(record, "router", pruning.drop ? "drop" : "zero");
        free(kept);
    }
    return record;
}

bool lathe_moe_network_save(lathe_context *context, const lathe_moe_network *network,
                            lathe_moe_pruning pruning, const lathe_json *about, const char *path) {
    lathe_arena_mark scope = lathe_scope_open(context);
    const lathe_parameters *parameters = &network->parameters;
    lathe_state state = {0};
    for (size_t i = 0; i < parameters->count; i++) {
        lathe_tensor *part = stored_part(context, network, pruning, parameters->items[i]);
        if (part)
            lathe_state_add(&state, parameters->state.items[i].name, lathe_tensor_array(part));
    }
    bool ok = lathe_ok(context) &&
              lathe_metadata_save(path, &state, "lathe_moe",
                                  record_of(&network->design, pruning, about), &context->error);
    lathe_state_free(&state);
    lathe_scope_close(context, scope);
    return ok;
}

static bool read_design(lathe_json *about, lathe_moe_design *design, lathe_error *error) {
    if (!lathe_json_is(about, LATHE_JSON_OBJECT))
        return lathe_refuse(error, "it is not a model that moe.vision saved");
    if (lathe_json_get_int(about, "format", 0) != 1)
        return lathe_refuse(error, "its format is not 1; a newer Lathe may read it");
    if (lathe_json_get(about, "kept"))
        return lathe_refuse(error, "it is pruned; give base.safetensors or finetuned.safetensors");
    for (const lathe_param *param = lathe_moe_design_params; param->name; param++) {
        const lathe_json *stored = lathe_json_get(about, param->name);
        if (stored && !lathe_json_set(about, param->name, lathe_param_read(param, stored, error)))
            return false;
    }
    if (!lathe_moe_design_read(design, about, error))
        return false;
    int64_t channels = lathe_json_get_int(about, "channels", 0);
    design->channels = (int)channels;
    design->classes = (int)lathe_json_count(lathe_json_get(about, "classes"));
    return ((channels == 1 || channels == 3) && design->classes) ||
           lathe_refuse(error, "it does not record its channels and classes");
}

lathe_json *lathe_moe_network_load(lathe_context *context, lathe_moe_network *network,
                                   const char *path) {
    lathe_safetensors file;
    if (!lathe_safetensors_open(&file, path, &context->error))
        return NULL;
    lathe_json *about = lathe_metadata_get(file.metadata, "lathe_moe");
    lathe_moe_design design;
    if (!read_design(about, &design, &context->error) ||
        !lathe_moe_network_make(context, network, &design, lathe_rng_seeded(0, "unused")) ||
        !lathe_parameters_load(context, &network->parameters, &file.state)) {
        lathe_error_at(&context->error, "%s", path);
        lathe_json_replace(&about, NULL);
    }
    lathe_safetensors_close(&file);
    return about;
}
