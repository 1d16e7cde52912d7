/* A vision transformer's weights: from a checkpoint or from a generator, and back to a folder. */
#include "nn/vit.h"

#include "base/room.h"
#include "io/model_folder.h"
#include "tensor/half.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

/* One walk over the names serves both sources. */
typedef struct {
    lathe_context *context;
    lathe_vit *vit;
    const lathe_model_files *files; /* or else */
    lathe_rng *rng;
    char scope[64];
} builder;

typedef enum { ZEROS, ONES, SMALL, BY_INPUTS } start;

static lathe_tensor *take(builder *b, const char *name, const char *last, start how, int rank,
                          const int64_t *shape) {
    lathe_context *context = b->context;
    char full[160];
    snprintf(full, sizeof full, "%s%s%s", b->scope, name, last);
    const lathe_array *stored =
        b->files && lathe_ok(context)
            ? lathe_model_folder_need(b->files, full, rank, shape, &context->error)
            : NULL;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *x = lathe_tensor_full(context, LATHE_F32, rank, shape, how == ONES);
    if (stored && lathe_ok(context)) {
        lathe_floats_load(stored->dtype, x->count, stored->data, x->data);
        lathe_model_folder_release(b->files, stored);
    } else if (b->rng && how >= SMALL) {
        double bound = how == SMALL ? 0.035 : sqrt((double)shape[0] / (double)x->count);
        x = lathe_tensor_uniform(context, LATHE_F32, rank, shape, b->rng, -bound, bound);
    }
    x = (b->files ? lathe_parameters_hold : lathe_parameters_add)(context, &b->vit->parameters,
                                                                  NULL, full, x);
    lathe_scope_close(context, scope);
    return x;
}

static lathe_affine take_linear(builder *b, const char *name, int64_t out, int64_t in, bool bias) {
    lathe_affine map = {take(b, name, ".weight", BY_INPUTS, LATHE_SHAPE(out, in)), NULL};
    map.bias = bias ? take(b, name, ".bias", ZEROS, LATHE_SHAPE(out)) : NULL;
    return map;
}

static lathe_affine take_norm(builder *b, const char *name) {
    lathe_affine norm = {take(b, name, ".weight", ONES, LATHE_SHAPE(b->vit->design.width)), NULL};
    norm.bias = take(b, name, ".bias", ZEROS, LATHE_SHAPE(b->vit->design.width));
    return norm;
}

static void take_layer(builder *b, lathe_vit_layer *layer, bool qkv_bias) {
    const lathe_vit_design *d = &b->vit->design;
    layer->first = b->vit->parameters.count;
    layer->norm1 = take_norm(b, d->dinov2 ? "norm1" : "layernorm_before");
    layer->q = take_linear(b, "attention.attention.query", d->width, d->width, qkv_bias);
    layer->k = take_linear(b, "attention.attention.key", d->width, d->width, qkv_bias);
    layer->v = take_linear(b, "attention.attention.value", d->width, d->width, qkv_bias);
    layer->o = take_linear(b, "attention.output.dense", d->width, d->width, true);
    layer->norm2 = take_norm(b, d->dinov2 ? "norm2" : "layernorm_after");
    const char *up = d->swiglu ? "mlp.weights_in" : d->dinov2 ? "mlp.fc1" : "intermediate.dense";
    const char *down = d->swiglu ? "mlp.weights_out" : d->dinov2 ? "mlp.fc2" : "output.dense";
    layer->up = take_linear(b, up, d->swiglu ? 2 * d->hidden : d->hidden, d->width, true);
    layer->down = take_linear(b, down, d->width, d->hidden, true);
    if (d->dinov2) {
        layer->scale1 = take(b, "layer_scale1", ".lambda1", ONES, LATHE_SHAPE(d->width));
        layer->scale2 = take(b, "layer_scale2", ".lambda1", ONES, LATHE_SHAPE(d->width));
    }
}

static bool build(builder *b, bool qkv_bias) {
    lathe_vit *vit = b->vit;
    const lathe_vit_design *d = &vit->design;
    const char *patches = "patch_embeddings.projection";
    snprintf(b->scope, sizeof b->scope, "%sembeddings.", vit->prefix);
    vit->cls = take(b, "cls_token", "", SMALL, LATHE_SHAPE(1, 1, d->width));
    vit->positions =
        take(b, "position_embeddings", "", SMALL, LATHE_SHAPE(1, 1 + d->grid * d->grid, d->width));
    vit->patches.weight = take(b, patches, ".weight", BY_INPUTS,
                               LATHE_SHAPE(d->width, d->channels, d->patch, d->patch));
    vit->patches.bias = take(b, patches, ".bias", ZEROS, LATHE_SHAPE(d->width));
    vit->layers = lathe_alloc((size_t)d->depth, sizeof *vit->layers);
    for (int i = 0; i < d->depth && lathe_ok(b->context); i++) {
        snprintf(b->scope, sizeof b->scope, "%sencoder.layer.%d.", vit->prefix, i);
        take_layer(b, &vit->layers[i], qkv_bias);
    }
    snprintf(b->scope, sizeof b->scope, "%s", vit->prefix);
    vit->norm = take_norm(b, "layernorm");
    *b->scope = 0;
    if (d->labels)
        vit->head =
            take_linear(b, "classifier", d->labels, d->dinov2 ? 2 * d->width : d->width, true);
    return lathe_ok(b->context);
}

static int64_t read_size(const lathe_json *config, const char *key, int64_t fallback,
                         lathe_error *error) {
    const lathe_json *value = lathe_json_get(config, key);
    value = lathe_json_is(value, LATHE_JSON_ARRAY) ? lathe_json_at(value, 0) : value;
    double size = value ? lathe_json_to_number(value, 0) : (double)fallback;
    if (size >= 1 && size <= 65536)
        return (int64_t)size;
    lathe_refuse(error, "%s must be a number from 1 to 65536", key);
    return 1;
}

static bool read_design(lathe_vit_design *d, const lathe_json *config, lathe_error *error) {
    const char *type = lathe_json_get_text(config, "model_type", "");
    const char *activation = lathe_json_get_text(config, "hidden_act", "gelu");
    if (!lathe_listed("vit,dinov2", type))
        return lathe_refuse(
            error, "model_type is '%.60s', and the vision transformers here are vit and dinov2",
            type);
    if (!lathe_listed("gelu,gelu_new,gelu_pytorch_tanh", activation))
        return lathe_refuse(error, "hidden_act is '%.60s', and only gelu is known", activation);
    d->dinov2 = lathe_same(type, "dinov2");
    d->swiglu = d->dinov2 && lathe_json_get_bool(config, "use_swiglu_ffn", false);
    d->tanh_gelu = !lathe_same(activation, "gelu");
    d->width = read_size(config, "hidden_size", 768, error);
    d->depth = read_size(config, "num_hidden_layers", 12, error);
    d->heads = read_size(config, "num_attention_heads", 12, error);
    d->channels = read_size(config, "num_channels", 3, error);
    d->patch = read_size(config, "patch_size", d->dinov2 ? 14 : 16, error);
    d->grid = read_size(config, "image_size", 224, error) / d->patch;
    d->epsilon = lathe_json_get_number(config, "layer_norm_eps", d->dinov2 ? 1e-6 : 1e-12);
    double ratio = fmin(fmax(lathe_json_get_number(config, "mlp_ratio", 4), 0), 64);
    d->hidden = d->dinov2 ? (int64_t)(ratio * (double)d->width)
                          : read_size(config, "intermediate_size", 3072, error);
    d->hidden = d->swiglu ? (d->hidden * 2 / 3 + 7) / 8 * 8 : d->hidden;
    if (d->width % d->heads || !d->grid || !d->hidden || !(d->epsilon >= 0))
        lathe_refuse(error, "its sizes do not fit together");
    return !error->code;
}

static void read_head(lathe_vit *vit, const lathe_model_files *files) {
    const lathe_array *head = lathe_state_find(&files->tensors, "classifier.weight");
    const lathe_json *names = lathe_json_get(files->config, "id2label");
    vit->design.labels = head && head->rank == 2 && lathe_array_count(head) ? head->shape[0] : 0;
    for (int64_t i = 0; i < vit->design.labels; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, i);
        lathe_strings_add(&vit->labels, lathe_json_get_text(names, number, number));
    }
}

bool lathe_vit_open(lathe_context *context, lathe_vit *vit, const char *folder, int image_size) {
    lathe_error *error = &context->error;
    *vit = (lathe_vit){.prefix = ""};
    lathe_model_files *files = lathe_ok(context) ? lathe_model_folder_open(folder, error) : NULL;
    bool ok = files &&
              (read_design(&vit->design, files->config, error) ||
               lathe_error_at(error, "%s/config.json", folder)) &&
              lathe_preprocess_read(&vit->preprocess, folder, image_size, error);
    if (ok) {
        int patch = (int)vit->design.patch; /* a fit with no size leaves it so */
        lathe_bitmap form =
            lathe_fit_form(&vit->preprocess.fit, &(lathe_bitmap){patch, patch, 1, NULL});
        if (form.width < patch || form.height < patch)
            lathe_refuse(error, "image_size must be at least the model's patch, %d pixels", patch);
        if (!lathe_state_find(&files->tensors, "embeddings.cls_token"))
            vit->prefix = vit->design.dinov2 ? "dinov2." : "vit.";
        read_head(vit, files);
        double numbers = 0;
        for (size_t i = 0; i < files->tensors.count; i++)
            if (lathe_starts_with(files->tensors.items[i].name, vit->prefix))
                numbers += (double)lathe_array_count(&files->tensors.items[i].array);
        ok = lathe_room_claim(numbers * sizeof(float), error) &&
             build(&(builder){context, vit, files, NULL, ""},
                   lathe_json_get_bool(files->config, "qkv_bias", true));
    }
    lathe_model_folder_close(files);
    return ok;
}

bool lathe_vit_new(lathe_context *context, lathe_vit *vit, const lathe_vit_design *design,
                   lathe_rng *rng) {
    int side = (int)(design->grid * design->patch);
    *vit = (lathe_vit){.design = *design, .prefix = design->labels ? "vit." : ""};
    vit->preprocess = (lathe_preprocess){
        {side, side, .channels = (int)design->channels}, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}};
    return build(&(builder){context, vit, NULL, rng, ""}, true);
}

static lathe_json *config_of(const lathe_vit *vit) {
    const lathe_vit_design *d = &vit->design;
    const struct {
        const char *key;
        int64_t value;
    } sizes[] = {{"hidden_size", d->width},         {"num_hidden_layers", d->depth},
                 {"num_attention_heads", d->heads}, {"intermediate_size", d->hidden},
                 {"patch_size", d->patch},          {"image_size", d->grid * d->patch},
                 {"num_channels", d->channels}};
    lathe_json *config = lathe_json_object();
    lathe_json_set_number(config, "format", 1);
    lathe_json_set_text(config, "model_type", "vit");
    lathe_json_push(lathe_json_set(config, "architectures", lathe_json_array()),
                    lathe_json_string(d->labels ? "ViTForImageClassification" : "ViTModel"));
    for (size_t i = 0; i < LATHE_COUNT(sizes); i++)
        lathe_json_set_number(config, sizes[i].key, (double)sizes[i].value);
    lathe_json_set_text(config, "hidden_act", d->tanh_gelu ? "gelu_pytorch_tanh" : "gelu");
    lathe_json_set_number(config, "layer_norm_eps", d->epsilon);
    lathe_json_set_bool(config, "qkv_bias", vit->layers[0].q.bias);
    lathe_json *names = d->labels ? lathe_json_set(config, "id2label", lathe_json_object()) : NULL;
    for (size_t i = 0; i < (size_t)d->labels; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        lathe_json_set_text(names, number, i < vit->labels.count ? vit->labels.items[i] : number);
    }
    return config;
}

bool lathe_vit_save(const lathe_vit *vit, const char *folder, lathe_error *error) {
    if (vit->design.dinov2 || vit->preprocess.fit.crop_width)
        return lathe_fail(error, LATHE_FAILED, "only a vit that does not crop can be saved");
    const lathe_state *state = &vit->parameters.state;
    lathe_model_writer *writer = lathe_model_writer_open(folder, NULL);
    for (size_t i = 0; i < state->count; i++)
        lathe_model_writer_declare(writer, state->items[i].name, state->items[i].array);
    for (size_t i = 0; i < state->count; i++)
        lathe_model_writer_floats(writer, state->items[i].name, state->items[i].array.data);
    lathe_json *config = config_of(vit), *steps = lathe_preprocess_json(&vit->preprocess);
    lathe_model_writer_json(writer, "config.json", config);
    lathe_model_writer_json(writer, LATHE_PREPROCESSOR_FILE, steps);
    lathe_json_free(config);
    lathe_json_free(steps);
    return lathe_model_writer_commit(writer, error);
}

void lathe_vit_free(lathe_vit *vit) {
    lathe_parameters_free(&vit->parameters);
    lathe_strings_free(&vit->labels);
    free(vit->layers);
    *vit = (lathe_vit){0};
}
