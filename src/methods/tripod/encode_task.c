/* tripod.encode: a saved model's codes for images, and the images decoded, perhaps with edits. */
#include "methods/tripod/tasks.h"
#include "methods/tripod/views.h"
#include "tensor/op.h"

#include <inttypes.h>

enum { SCORED_ROWS = 10000 };

static const lathe_param params[] = {
    {"model", LATHE_INPUT, NULL, "a model folder from tripod.train, or that run",
     LATHE_ESSENTIAL | LATHE_OR_RUN, .automatic = "generated"},
    {"data", LATHE_INPUT, NULL, "images, which are brought to the model's size", LATHE_ESSENTIAL,
     .choices = "sprites," LATHE_BUILTIN_IMAGES, .automatic = "generated"},
    {"set", LATHE_TEXT, NULL, "latents to change before decoding, such as z3:0.5,z0:-1",
     .flags = LATHE_ESSENTIAL},
    {"pictures", LATHE_INTEGER, "1000", "how many of the first images are written as PNG",
     LATHE_LOG, .range = "[0,1e9]", .smoke = "8", .demo = "48"},
    {0},
};

static const lathe_view_spec views[] = {
    {"reconstructions", "Images, and what their codes decode to", .overview = true},
    LATHE_TRIPOD_TRAVERSAL_VIEWS,
    {"activity", .title = "How much each latent varies"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    double values[LATHE_TRIPOD_MOST_LATENTS];
    if (lathe_config_has(config, "data") && !lathe_config_has(config, "model"))
        return lathe_refuse(error, "model: is needed (a model folder from tripod.train)");
    if (lathe_config_has(config, "model") && !lathe_config_has(config, "data"))
        return lathe_refuse(error, "data: is needed (the images to encode)");
    return lathe_tripod_read_edits("set", lathe_config_text(config, "set"),
                                   LATHE_TRIPOD_MOST_LATENTS, values, error);
}

/* A file keeps its path, with .png added unless that is its ending and no other file would get the
 * same name. */
static char *picture_path(const char *folder, const lathe_image_set *images, int64_t row) {
    if (!images->names.count)
        return lathe_format("%s/%06" PRId64 ".png", folder, row);
    const char *name = images->names.items[row];
    char *stem = lathe_copy_bytes(name, strlen(name) - (lathe_ends_with(name, ".png") ? 4 : 0));
    bool keeps = !lathe_same(stem, name) && !lathe_is_picture_name(stem);
    free(stem);
    return lathe_format("%s/%s%s", folder, name, keeps ? "" : ".png");
}

static void write_picture(lathe_tripod_study *study, lathe_tensor *z, const char *path) {
    lathe_error *error = &study->context->error;
    lathe_tensor *pixels = lathe_tripod_draw(study->context, &study->model, z);
    lathe_bitmap bitmap = {0};
    char *folder = lathe_path_parent(path);
    if (lathe_ok(study->context) && lathe_bitmap_of_tensor(&bitmap, pixels, 0, error) &&
        lathe_folder_make(folder, error))
        lathe_bitmap_save_png(&bitmap, path, error);
    lathe_bitmap_free(&bitmap);
    free(folder);
}

static void write_pictures(lathe_tripod_study *study, lathe_tensor *codes) {
    lathe_context *context = study->context;
    const lathe_config *config = lathe_run_config(study->run);
    const char *name = study->edits ? "edited" : "decoded";
    int64_t most = lathe_config_int(config, "pictures");
    const char *folder = most ? lathe_artifact(study->run, name, name) : NULL;
    for (int64_t i = 0; i < most && i < study->images.count && lathe_ok(context); i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *z = lathe_op_slice(context, codes, 0, i, i + 1);
        if (study->edits)
            z = lathe_tripod_edit(context, z, study->edits);
        char *path = picture_path(folder, &study->images, i);
        write_picture(study, z, path);
        free(path);
        lathe_scope_close(context, scope);
    }
    if (most && most < study->images.count && lathe_config_has_own_input(config))
        lathe_warn(study->run, "wrote the first %" PRId64 " images; raise `pictures` for more",
                   most);
}

static void report(lathe_tripod_study *study) {
    lathe_tripod_codes codes = lathe_tripod_codes_of(study, study->images.count, true);
    lathe_tripod_scores scores;
    lathe_tripod_score_codes(study, &codes, SCORED_ROWS, &scores);
    lathe_result(study->run, "n_images", (double)study->images.count);
    lathe_result(study->run, "psnr", codes.psnr);
    lathe_tripod_show_model(study, &codes, &scores);
    lathe_tripod_report_codes(study, &codes);
    write_pictures(study, codes.z);
}

static bool read_edits(lathe_tripod_study *study, const char *key, double *values) {
    return lathe_tripod_read_edits(key, lathe_config_text(lathe_run_config(study->run), key),
                                   study->model.design.latents, values, &study->context->error);
}

static void encode(lathe_run *run) {
    lathe_tripod_study study = lathe_tripod_study_of(run);
    const lathe_config *config = lathe_run_config(run);
    const char *folder = lathe_config_text(config, "model");
    double edits[LATHE_TRIPOD_MOST_LATENTS], held[LATHE_TRIPOD_MOST_LATENTS];
    if ((folder ? lathe_tripod_model_load(study.context, &study.model, folder)
                : lathe_tripod_generate(&study)) &&
        read_edits(&study, "set", edits) && read_edits(&study, "hold", held) &&
        (!folder || lathe_tripod_read_images(&study))) {
        study.edits = lathe_config_has(config, "set") ? edits : NULL;
        report(&study);
    }
    lathe_tripod_study_free(&study);
}

const lathe_task lathe_tripod_encode_task = {
    .name = "tripod.encode",
    .summary = "encode images with a saved model, and decode them with latents changed",
    .params = (const lathe_param *const[]){params, lathe_tripod_looking_params,
                                           lathe_tripod_out_params, NULL},
    .views = views,
    .headline = "psnr",
    .higher_is_better = true,
    .prepare = prepare,
    .run = encode,
};
