/* From an image set to tensors and bitmaps. */
#include "learn/image_set.h"

#include "io/pictures.h"
#include "tensor/op.h"

#include <math.h>

static lathe_tensor *axis_matrix(lathe_context *context, const lathe_fit *fit,
                                 const lathe_bitmap *in, bool vertical) {
    lathe_bitmap out = lathe_fit_form(fit, in);
    lathe_tensor *matrix = lathe_tensor_full(
        context, LATHE_F32,
        LATHE_SHAPE(vertical ? out.height : out.width, vertical ? in->height : in->width), 0);
    if (lathe_ok(context))
        lathe_fit_matrix(fit, in, vertical, matrix->data);
    return matrix;
}

lathe_tensor *lathe_images_fit(lathe_context *context, lathe_tensor *images, const lathe_fit *fit) {
    if (!lathe_check_tensor(context, "images_fit", images))
        return lathe_poison();
    if (images->rank != 4 || !images->count || (images->shape[1] != 1 && images->shape[1] != 3))
        return lathe_misuse(context, "images_fit", "%s is not [count, 1 or 3, height, width]",
                            lathe_tensor_describe(images).text);
    int64_t count = images->shape[0];
    lathe_bitmap in = {(int)images->shape[3], (int)images->shape[2], (int)images->shape[1], NULL};
    lathe_bitmap out = lathe_fit_form(fit, &in);
    if (out.channels < in.channels) {
        lathe_tensor *luma = lathe_tensor_from(context, LATHE_F32, LATHE_SHAPE(3, 1, 1),
                                               (double[]){0.299, 0.587, 0.114});
        images = lathe_op_sum(context, lathe_op_mul(context, images, luma), 1, true);
    }
    if (fit->crop_width || out.width != in.width || out.height != in.height) {
        images = lathe_op_linear(context, images, axis_matrix(context, fit, &in, false), NULL);
        images = lathe_op_matmul(context, axis_matrix(context, fit, &in, true), images);
        images = lathe_op_clamp(context, images, 0, 1);
    }
    return lathe_op_broadcast(context, images,
                              LATHE_SHAPE(count, out.channels, out.height, out.width));
}

static bool bitmap_of_bytes(lathe_bitmap *bitmap, const lathe_image_set *set, int64_t row,
                            lathe_error *error) {
    const int64_t *shape = set->stored.shape;
    if (!set->stored.data)
        return lathe_picture_read_fitted(bitmap, set->files.items[row], &set->fit, error) &&
               ((bitmap->width == set->width && bitmap->height == set->height) ||
                lathe_refuse(error, "%s has changed its size", set->files.items[row]));
    lathe_bitmap stored = {(int)shape[2], (int)shape[1], (int)shape[3],
                           (uint8_t *)set->stored.data + row * shape[1] * shape[2] * shape[3]};
    return lathe_bitmap_fit(bitmap, &stored, set->names.count ? &(lathe_fit){0} : &set->fit, error);
}

static void copy_planes(lathe_context *context, const lathe_image_set *set, int64_t row,
                        float *to) {
    int64_t plane = (int64_t)set->height * set->width;
    if (set->stored.dtype == LATHE_F32) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *one =
            lathe_op_slice(context, lathe_tensor_view(context, set->stored), 0, row, row + 1);
        one = lathe_images_fit(context, lathe_op_permute(context, one, LATHE_SHAPE(0, 3, 1, 2)),
                               &set->fit);
        if (lathe_ok(context))
            memcpy(to, one->data, (size_t)one->count * sizeof *to);
        lathe_scope_close(context, scope);
        return;
    }
    lathe_bitmap bitmap;
    if (bitmap_of_bytes(&bitmap, set, row, &context->error))
        for (int c = 0; c < set->channels; c++)
            for (int64_t i = 0; i < plane; i++)
                *to++ = (float)bitmap.pixels[i * set->channels + c] / 255;
    lathe_bitmap_free(&bitmap);
}

lathe_tensor *lathe_image_set_batch(lathe_context *context, const lathe_image_set *set,
                                    const int64_t *rows, int64_t first, int64_t count) {
    lathe_tensor *batch = lathe_tensor_empty(
        context, LATHE_F32, LATHE_SHAPE(count, set->channels, set->height, set->width));
    for (int64_t i = 0; i < count && lathe_ok(context); i++) {
        int64_t row = rows ? rows[i] : first + i;
        if (row < 0 || row >= set->count)
            return lathe_misuse(context, "image_set_batch", "there is no image %lld",
                                (long long)row);
        copy_planes(context, set, row, (float *)batch->data + i * (batch->count / count));
    }
    return lathe_ok(context) ? batch : lathe_poison();
}

bool lathe_bitmap_of_tensor(lathe_bitmap *bitmap, const lathe_tensor *images, int64_t index,
                            lathe_error *error) {
    *bitmap = (lathe_bitmap){0};
    if (images->dtype != LATHE_F32 || images->rank != 4 || index < 0 || index >= images->shape[0])
        return lathe_fail(error, LATHE_FAILED, "%s has no such image",
                          lathe_tensor_describe(images).text);
    int64_t channels = images->shape[1], plane = images->shape[2] * images->shape[3];
    if (!lathe_bitmap_new(bitmap, (int)images->shape[3], (int)images->shape[2], (int)channels,
                          error))
        return false;
    const float *from = (const float *)images->data + index * channels * plane;
    for (int64_t i = 0; i < channels * plane; i++)
        bitmap->pixels[i % plane * channels + i / plane] = from[i] >= 1 ? 255
                                                           : from[i] > 0
                                                               ? (uint8_t)lrintf(255 * from[i])
                                                               : 0;
    return true;
}

bool lathe_image_set_bitmap(lathe_bitmap *bitmap, const lathe_image_set *set, int64_t row,
                            lathe_error *error) {
    if (set->stored.dtype == LATHE_U8)
        return bitmap_of_bytes(bitmap, set, row, error);
    lathe_context context = {0};
    bool ok = lathe_bitmap_of_tensor(bitmap, lathe_image_set_batch(&context, set, NULL, row, 1), 0,
                                     &context.error) ||
              lathe_fail_from(error, &context.error);
    lathe_context_free(&context);
    return ok;
}
