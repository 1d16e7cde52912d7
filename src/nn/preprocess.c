#include "nn/preprocess.h"

#include "io/model_folder.h"
#include "learn/image_set.h"
#include "tensor/ops.h"

#include <math.h>

enum { LONGEST_SIDE = 8192 };

/* Pillow's numbers for its filters. */
static const int resample_codes[] = {[LATHE_NEAREST] = 0,
                                     [LATHE_LANCZOS] = 1,
                                     [LATHE_BILINEAR] = 2,
                                     [LATHE_BICUBIC] = 3,
                                     [LATHE_BOX] = 4};

typedef enum { VIT, DEIT, BIT, CONVNEXT } family;

static family family_of(const lathe_json *file, const lathe_json *config) {
    const char *name = lathe_json_get_text(file, "image_processor_type",
                                           lathe_json_get_text(file, "feature_extractor_type", ""));
    const char *model = *name ? "" : lathe_json_get_text(config, "model_type", "");
    if (lathe_starts_with(name, "ConvNext") || lathe_same(model, "resnet"))
        return CONVNEXT;
    if (lathe_starts_with(name, "Bit") || lathe_starts_with(name, "CLIP") ||
        lathe_same(model, "dinov2"))
        return BIT;
    return lathe_starts_with(name, "DeiT") ? DEIT : VIT;
}

/* -1 for what is no length. */
static int length_of(const lathe_json *value, int fallback) {
    double length =
        !value || value->kind == LATHE_JSON_NULL ? fallback : lathe_json_to_number(value, -1);
    return length >= 0 && length <= LONGEST_SIDE ? (int)length : -1;
}

/* A number, [height, width], or an object with those. */
static void read_sides(const lathe_json *size, int fallback, int *width, int *height) {
    bool named = lathe_json_is(size, LATHE_JSON_OBJECT),
         listed = lathe_json_is(size, LATHE_JSON_ARRAY);
    *height = length_of(named    ? lathe_json_get(size, "height")
                        : listed ? lathe_json_at(size, 0)
                                 : size,
                        named ? -1 : fallback);
    *width = length_of(named    ? lathe_json_get(size, "width")
                       : listed ? lathe_json_at(size, 1)
                                : size,
                       named ? -1 : fallback);
}

static bool read_sizes(lathe_fit *fit, const lathe_json *file, const lathe_json *config,
                       family kind, lathe_error *error) {
    const lathe_json *size = lathe_json_get(file, "size"),
                     *edge = lathe_json_get(size, "shortest_edge");
    int own = kind == VIT ? length_of(lathe_json_get(config, "image_size"), 224) : 224;
    bool by_edge = edge && edge->kind != LATHE_JSON_NULL;
    if (by_edge || (kind >= BIT && !lathe_json_count(size)))
        fit->shortest_edge = length_of(by_edge ? edge : size, file || kind == CONVNEXT ? own : 256);
    else
        read_sides(size, kind == DEIT ? 256 : own, &fit->width, &fit->height);
    if (kind == CONVNEXT && fit->shortest_edge >= 384) {
        fit->width = fit->height = fit->shortest_edge;
        fit->shortest_edge = 0;
    } else if (kind == CONVNEXT && fit->shortest_edge > 0) {
        double share = lathe_json_get_number(file, "crop_pct", 0.875);
        fit->crop_width = fit->crop_height = fit->shortest_edge;
        fit->shortest_edge = share >= 0.1 && share <= 1 ? (int)(fit->shortest_edge / share) : -1;
    } else if (lathe_json_get_bool(file, "do_center_crop", kind == BIT || kind == DEIT)) {
        read_sides(lathe_json_get(file, "crop_size"), 224, &fit->crop_width, &fit->crop_height);
    } else {
        fit->crop_width = fit->crop_height = fit->shortest_edge; /* a batch has one shape */
    }
    if (!(fit->shortest_edge > 0 || (fit->width > 0 && fit->height > 0)) || fit->crop_width < 0 ||
        fit->crop_height < 0 || !fit->crop_width != !fit->crop_height)
        return lathe_refuse(error, "size, crop_size or crop_pct is not usable");
    return true;
}

/* With `do_resize` off, only a centre crop is left; ConvNext's is a part of its resizing. A `vit`
 * takes just one size, so its pictures get that, which changes none that transformers would take.
 */
static bool read_without_resizing(lathe_fit *fit, const lathe_json *file, const lathe_json *config,
                                  family kind, lathe_error *error) {
    int width, height;
    if (kind != CONVNEXT && lathe_json_get_bool(file, "do_center_crop", kind != VIT)) {
        read_sides(lathe_json_get(file, "crop_size"), 224, &width, &height);
        fit->crop_width = width;
        fit->crop_height = height;
    } else if (lathe_same(lathe_json_get_text(config, "model_type", ""), "vit")) {
        read_sides(lathe_json_get(config, "image_size"), 224, &width, &height);
        fit->width = width;
        fit->height = height;
    } else {
        return true;
    }
    return (width > 0 && height > 0) ||
           lathe_refuse(error, "crop_size, or the model's image_size, is not usable");
}

static void scale_fit(lathe_fit *fit, int image_size) {
    if (!fit->width && !fit->shortest_edge) { /* nothing to scale */
        *fit =
            (lathe_fit){image_size, image_size, .channels = fit->channels, .filter = fit->filter};
        return;
    }
    int width = fit->crop_width ? fit->crop_width : fit->width;
    int height = fit->crop_height ? fit->crop_height : fit->height;
    fit->shortest_edge = (int)lround((double)fit->shortest_edge * image_size / fmin(width, height));
    fit->width = (int)lround((double)fit->width * image_size / width);
    fit->height = (int)lround((double)fit->height * image_size / height);
    if (fit->crop_width)
        fit->crop_width = fit->crop_height = image_size;
}

static double of_channel(const lathe_json *list, int channel, double fallback) {
    if (!lathe_json_is(list, LATHE_JSON_ARRAY))
        return lathe_json_to_number(list, fallback);
    return lathe_json_to_number(lathe_json_at(list, list->count == 1 ? 0 : (size_t)channel), NAN);
}

static bool read_scaling(lathe_preprocess *steps, const lathe_json *file, family kind,
                         lathe_error *error) {
    static const double means[] = {0.485, 0.456, 0.406}, deviations[] = {0.229, 0.224, 0.225};
    bool normalise = lathe_json_get_bool(file, "do_normalize", true), imagenet = kind >= BIT;
    double white = !lathe_json_get_bool(file, "do_rescale", true)
                       ? 255
                       : 255 * lathe_json_get_number(file, "rescale_factor", 1 / 255.0);
    for (int c = 0; c < steps->fit.channels; c++) {
        double mean = of_channel(lathe_json_get(file, "image_mean"), c, imagenet ? means[c] : 0.5);
        double deviation =
            of_channel(lathe_json_get(file, "image_std"), c, imagenet ? deviations[c] : 0.5);
        steps->mean[c] = normalise ? mean / white : 0;
        steps->deviation[c] = (normalise ? deviation : 1) / white;
        if (!isfinite(steps->mean[c] + steps->deviation[c]) || steps->deviation[c] <= 0)
            return lathe_refuse(error, "image_mean, image_std or rescale_factor is not usable");
    }
    return true;
}

static bool read_steps(lathe_preprocess *steps, const lathe_json *file, const lathe_json *config,
                       lathe_error *error) {
    family kind = family_of(file, config);
    int64_t code = lathe_json_get_int(file, "resample", kind == VIT ? 2 : 3);
    size_t filter = 0;
    while (filter < LATHE_COUNT(resample_codes) && resample_codes[filter] != code)
        filter++;
    if (filter == LATHE_COUNT(resample_codes))
        return lathe_refuse(error, "resample must be from 0 to 4");
    steps->fit.filter = (lathe_filter)filter;
    return (lathe_json_get_bool(file, "do_resize", true)
                ? read_sizes(&steps->fit, file, config, kind, error)
                : read_without_resizing(&steps->fit, file, config, kind, error)) &&
           read_scaling(steps, file, kind, error);
}

bool lathe_preprocess_read(lathe_preprocess *steps, const char *folder, int image_size,
                           lathe_error *error) {
    char *path = lathe_path_join(folder, LATHE_PREPROCESSOR_FILE);
    lathe_json *config = lathe_model_config(folder, error), *file = NULL;
    int64_t channels = lathe_json_get_int(config, "num_channels", 3);
    *steps = (lathe_preprocess){.fit.channels = channels == 1 ? 1 : 3};
    bool ok = config && (!lathe_path_exists(path) || (file = lathe_json_load(path, error)));
    if (ok && channels != 1 && channels != 3)
        ok = lathe_refuse(error, "%s takes %lld channels, and pictures have 1 or 3", folder,
                          (long long)channels);
    ok = ok && (read_steps(steps, file, config, error) || lathe_error_at(error, "%s", path));
    if (ok && image_size > 0)
        scale_fit(&steps->fit, image_size);
    lathe_json_free(config);
    lathe_json_free(file);
    free(path);
    return ok;
}

lathe_json *lathe_preprocess_json(const lathe_preprocess *steps) {
    lathe_json *file = lathe_json_object();
    lathe_json_set_text(file, "image_processor_type", "ViTImageProcessor");
    lathe_json *size = lathe_json_set(file, "size", lathe_json_object());
    lathe_json_set_number(size, "height", steps->fit.height);
    lathe_json_set_number(size, "width", steps->fit.width);
    lathe_json_set_number(file, "resample", resample_codes[steps->fit.filter]);
    lathe_json_set(file, "image_mean",
                   lathe_json_numbers(steps->mean, (size_t)steps->fit.channels));
    lathe_json_set(file, "image_std",
                   lathe_json_numbers(steps->deviation, (size_t)steps->fit.channels));
    return file;
}

lathe_tensor *lathe_preprocess_apply(lathe_context *context, const lathe_preprocess *steps,
                                     lathe_tensor *images) {
    lathe_bitmap form = lathe_fit_form(&steps->fit, &(lathe_bitmap){1, 1, 1, NULL});
    bool sized =
        images->rank == 4 && images->shape[2] == form.height && images->shape[3] == form.width;
    images = lathe_images_fit(context, images,
                              sized ? &(lathe_fit){.channels = form.channels} : &steps->fit);
    const int64_t shape[] = {form.channels, 1, 1};
    images =
        lathe_op_sub(context, images, lathe_tensor_from(context, LATHE_F32, 3, shape, steps->mean));
    return lathe_op_div(context, images,
                        lathe_tensor_from(context, LATHE_F32, 3, shape, steps->deviation));
}
