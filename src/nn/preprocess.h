/* What a Hugging Face image model wants done to its pictures: preprocessor_config.json.
 *
 *     lathe_preprocess_read(&steps, folder, image_size, error);
 *     lathe_image_set_load(&set, &(lathe_image_request){key, source, .fit = steps.fit}, error);
 *     x = lathe_preprocess_apply(context, &steps, lathe_image_set_batch(context, &set, ...)); */
#ifndef LATHE_NN_PREPROCESS_H
#define LATHE_NN_PREPROCESS_H

#include "io/json.h"
#include "io/resample.h"
#include "tensor/tensor.h"

#define LATHE_PREPROCESSOR_FILE "preprocessor_config.json"

typedef struct {
    lathe_fit fit;                /* its channels are config.json's `num_channels` */
    double mean[3], deviation[3]; /* of pixels from 0 to 1 */
} lathe_preprocess;

/* It knows the processors of ViT, DeiT, DINOv2 (Bit) and ResNet (ConvNext), and takes their
 * defaults for what the folder leaves out. An `image_size` above 0 replaces the final side, and
 * scales the resizing with it. Without that, `do_resize` off may leave a fit with no size. */
bool lathe_preprocess_read(lathe_preprocess *steps, const char *folder, int image_size,
                           lathe_error *error);
/* For saving, as a ViTImageProcessor's; only for a fit that does not crop. */
lathe_json *lathe_preprocess_json(const lathe_preprocess *steps);

/* From F32 [count, channels, height, width] in 0 .. 1 to the model's input, differentiably. Images
 * that are not yet of the final size and channels are first fitted, without rounding. */
lathe_tensor *lathe_preprocess_apply(lathe_context *context, const lathe_preprocess *steps,
                                     lathe_tensor *images);

#endif
