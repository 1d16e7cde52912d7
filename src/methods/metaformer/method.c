#include "methods/metaformer/tasks.h"

#include "run/download.h"
#include "run/out_folder.h"
#include "run/reporting.h"

#include <math.h>

const lathe_param lathe_metaformer_model_params[] = {
    {"model", LATHE_INPUT, NULL, "a Hugging Face vit or dinov2: a folder, or a name on the hub",
     LATHE_ESSENTIAL | LATHE_OR_HUB, .automatic = "a tiny ViT, trained here"},
    {"image_size", LATHE_INTEGER, NULL, "the side of the square that the model sees", LATHE_FRESH,
     .range = "[8,2048]", .unit = "pixels", .automatic = "the model's"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

const lathe_param lathe_metaformer_asking_params[] = {
    {"msa", LATHE_BOOLEAN, "true", "Masked Sample Attention: images attend to the support images",
     .flags = LATHE_LIVE},
    {"pta", LATHE_BOOLEAN, "true",
     "Patch-grained Task Attention: the support is adapted to the task", .flags = LATHE_LIVE},
    {"temperature", LATHE_NUMBER, NULL, "divides the cosines: less makes answers more confident",
     LATHE_LIVE | LATHE_LOG, .range = "[1e-4,1e3]", .automatic = "1/sqrt(width)"},
    {"chunk", LATHE_INTEGER, "15", "transductive: queries are labelled so many at a time",
     LATHE_LIVE, .range = "[1,1e9]"},
    {0},
};

bool lathe_metaformer_check_out(const lathe_config *config, lathe_error *error) {
    return lathe_config_has(config, "model") || lathe_out_spares(config, "model", error);
}

bool lathe_metaformer_read(lathe_run *run, const char *key, lathe_labelling labels,
                           const lathe_fit *fit, lathe_image_set *set) {
    lathe_context *context = lathe_run_context(run);
    const char *source = lathe_config_text(lathe_run_config(run), key);
    lathe_metaformer_glyph_range all = {0, LATHE_METAFORMER_GLYPH_CLASSES, 0,
                                        LATHE_METAFORMER_DRAWINGS};
    if (lathe_same(source, LATHE_METAFORMER_GLYPHS))
        return lathe_metaformer_glyphs(set, all, fit, &context->error);
    bool ok = lathe_image_set_load(
        set, &(lathe_image_request){key, source, labels, *fit, .cancel = context->cancel},
        &context->error);
    lathe_warn_each(run, &set->notes);
    return ok;
}

bool lathe_metaformer_open(lathe_run *run, lathe_vit *vit, const char *folder,
                           const char *adapter) {
    double size = lathe_config_number(lathe_run_config(run), "image_size");
    size = isnan(size) ? lathe_metaformer_adapter_setting(adapter, "image_size") : size;
    if (!lathe_ok(lathe_run_context(run)))
        return false;
    if (!lathe_config_has(lathe_run_config(run), "model")) /* trained here, at the right size */
        size = 0;
    if (!lathe_vit_open(lathe_run_context(run), vit, folder, size <= 2048 ? (int)size : 0))
        return lathe_error_at(lathe_run_error(run), "model");
    /* Images attend to each other position by position, so all need one size. */
    return vit->preprocess.fit.width || vit->preprocess.fit.crop_width ||
           lathe_refuse(lathe_run_error(run),
                        "image_size: is needed, since the model's do_resize is off");
}

double lathe_metaformer_temperature(const lathe_config *config, const lathe_vit *vit,
                                    double saved) {
    if (lathe_config_has(config, "temperature"))
        return lathe_config_number(config, "temperature");
    return saved >= 1e-4 ? saved : 1 / sqrt((double)vit->design.width);
}

lathe_metaformer_tokens lathe_metaformer_cache(lathe_run *run, const lathe_vit *vit,
                                               const lathe_image_set *set, int64_t stop,
                                               lathe_metaformer_tokens *below) {
    return (lathe_metaformer_tokens){vit,
                                     set,
                                     stop,
                                     below,
                                     .most_bytes = (double)lathe_memory_limit() / 16,
                                     .spill = lathe_run_dir(run)};
}

lathe_json *lathe_metaformer_settings(const lathe_config *config, const char *keys) {
    lathe_json *settings = lathe_json_object();
    lathe_strings names = lathe_split(keys, ',');
    for (size_t i = 0; i < names.count; i++) {
        const lathe_json *value = lathe_json_get(config->values, names.items[i]);
        lathe_json_set(settings, names.items[i],
                       value ? lathe_json_copy(value) : lathe_json_null());
    }
    lathe_strings_free(&names);
    return settings;
}

bool lathe_metaformer_settings_hold(const lathe_config *config, const lathe_json *settings) {
    LATHE_JSON_EACH (then, settings) {
        const lathe_json *now = lathe_json_get(config->values, then->key);
        if (now ? !lathe_json_equal(now, then) : then->kind != LATHE_JSON_NULL)
            return false;
    }
    return true;
}

char *lathe_metaformer_model_or_generated(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    if (lathe_config_has(config, "model"))
        return lathe_model_folder(run, "model", LATHE_HUB_MODEL);
    lathe_result_text(run, "source", "generated");
    lathe_warn(run, "the model and the images are generated; give model= and your own images");
    bool smoke = lathe_config_is(config, "preset", "smoke");
    lathe_fit fit = lathe_metaformer_tiny_fit(config);
    lathe_metaformer_glyph_range known = {0, smoke ? 10 : 120, 0, LATHE_METAFORMER_DRAWINGS};
    lathe_image_set set;
    char *folder = NULL;
    if (lathe_metaformer_glyphs(&set, known, &fit, lathe_run_error(run))) {
        lathe_metaformer_classes classes = lathe_metaformer_classes_of(&set, NULL);
        folder = lathe_metaformer_pretrain(run, &classes, smoke ? 2 : 600);
        lathe_metaformer_classes_free(&classes);
    }
    lathe_image_set_free(&set);
    return folder;
}

const lathe_method lathe_method_metaformer = {
    .name = "metaformer",
    .summary = "label from a few",
    .paper = "MetaFormer, ICML 2024",
    .bring = "a pre-trained ViT, a few examples of each class, and a folder of images",
    .get = "a label and a confidence for each image, and an adapter tested beside its baselines",
    .demo = "metaformer.tune",
    .tasks =
        (const lathe_task *const[]){&lathe_metaformer_tune_task, &lathe_metaformer_classify_task,
                                    &lathe_metaformer_embed_task, NULL},
};
