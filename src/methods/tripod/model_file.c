#include "methods/tripod/model.h"

#include "io/safetensors.h"
#include "tensor/kernels.h"

#include <math.h>

static const char DESCRIPTION[] = "model.json", WEIGHTS[] = "model.safetensors";

lathe_json *lathe_tripod_model_describe(const lathe_tripod_model *model) {
    const lathe_tripod_design *design = &model->design;
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", 1);
    lathe_json_set_text(json, "method", "tripod");
    lathe_json_set_text(json, "arch", design->conv ? "conv" : "mlp");
    lathe_json_set_number(json, "width", (double)design->hidden);
    lathe_json_set_number(json, "latents", (double)design->latents);
    lathe_json_set_number(json, "levels", (double)design->levels);
    lathe_json_set_bool(json, "quantised", model->quantised);
    lathe_json_set_bool(json, "codebook", design->codebook);
    lathe_json_set_number(json, "image_channels", design->channels);
    lathe_json_set_number(json, "image_height", design->height);
    lathe_json_set_number(json, "image_width", design->width);
    return json;
}

static int size_in(const lathe_json *json, const char *key, int least, int most,
                   lathe_error *error) {
    double value = lathe_json_get_number(json, key, NAN);
    if (value >= least && value <= most && value == floor(value))
        return (int)value;
    lathe_refuse(error, "'%s' must be a whole number from %d to %d", key, least, most);
    return least;
}

static bool read_design(lathe_tripod_design *design, const lathe_json *json, lathe_error *error) {
    const char *arch = lathe_json_get_text(json, "arch", "");
    if (!lathe_same(lathe_json_get_text(json, "method", NULL), "tripod"))
        return lathe_refuse(error, "it is not from tripod.train");
    if (lathe_json_get_int(json, "format", 0) != 1)
        return lathe_refuse(error, "it is from a newer Lathe");
    if (!lathe_listed("mlp,conv", arch))
        return lathe_refuse(error, "'arch' must be mlp or conv");
    design->conv = lathe_same(arch, "conv");
    design->codebook = lathe_json_get_bool(json, "codebook", false);
    design->hidden = size_in(json, "width", 1, 8192, error);
    design->latents = size_in(json, "latents", 1, LATHE_TRIPOD_MOST_LATENTS, error);
    design->levels = size_in(json, "levels", 2, LATHE_TRIPOD_MOST_LEVELS, error);
    design->channels = size_in(json, "image_channels", 1, 3, error);
    design->height = size_in(json, "image_height", 1, 4096, error);
    design->width = size_in(json, "image_width", 1, 4096, error);
    if (design->channels == 2)
        lathe_refuse(error, "'image_channels' must be 1 or 3");
    return !error->code;
}

bool lathe_tripod_model_restore(lathe_context *context, lathe_tripod_model *model,
                                const lathe_json *description, const lathe_state *arrays,
                                const char *where) {
    lathe_tripod_design design = {0};
    lathe_rng unused = lathe_rng_seeded(0, "weights");
    if (read_design(&design, description, &context->error) &&
        lathe_tripod_model_new(context, model, design, &unused))
        lathe_parameters_load(context, &model->parameters, arrays);
    model->quantised = lathe_json_get_bool(description, "quantised", true);
    for (size_t i = 0; i < model->parameters.count && lathe_ok(context); i++) {
        const lathe_tensor *weights = model->parameters.items[i];
        if (!isfinite(lathe_kernels_of(LATHE_F32)->sum(weights->count, weights->data)))
            lathe_refuse(&context->error, "'%s' holds numbers that are not finite",
                         model->parameters.state.items[i].name);
    }
    return lathe_ok(context) || lathe_error_at(&context->error, "%s", where);
}

bool lathe_tripod_model_save(const lathe_tripod_model *model, const char *folder,
                             lathe_error *error) {
    char *about = lathe_path_join(folder, DESCRIPTION), *weights = lathe_path_join(folder, WEIGHTS);
    lathe_json *description = lathe_tripod_model_describe(model);
    bool ok = lathe_folder_make(folder, error) &&
              lathe_safetensors_save(weights, &model->parameters.state, NULL, error) &&
              lathe_json_save(description, about, LATHE_WRITE_DURABLE, error);
    lathe_json_free(description);
    free(about);
    free(weights);
    return ok;
}

/* The model's folder, or one that holds it: a run's, or what `out` named. */
static char *find_folder(const char *given) {
    static const char *const places[] = {".", "model", "artifacts/model"};
    for (size_t i = 0; i < LATHE_COUNT(places); i++) {
        char *folder = i ? lathe_path_join(given, places[i]) : lathe_copy(given);
        char *about = lathe_path_join(folder, DESCRIPTION);
        bool found = lathe_path_exists(about);
        free(about);
        if (found)
            return folder;
        free(folder);
    }
    return NULL;
}

bool lathe_tripod_model_load(lathe_context *context, lathe_tripod_model *model, const char *given) {
    lathe_error *error = &context->error;
    char *folder = find_folder(given);
    if (!folder)
        return lathe_refuse(error, "model: %s is not a folder with a %s from tripod.train", given,
                            DESCRIPTION);
    char *about = lathe_path_join(folder, DESCRIPTION), *weights = lathe_path_join(folder, WEIGHTS);
    lathe_json *description = lathe_json_load(about, error);
    lathe_safetensors file = {0};
    if (description && lathe_safetensors_open(&file, weights, error)) {
        lathe_tripod_model_restore(context, model, description, &file.state, folder);
        lathe_safetensors_close(&file);
    }
    lathe_json_free(description);
    free(about);
    free(weights);
    free(folder);
    return lathe_ok(context) || lathe_error_at(error, "model");
}
