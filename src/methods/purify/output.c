#include "methods/purify/output.h"

#include "learn/image_set.h"
#include "tensor/ops.h"

#include <stb_image_write.h>
#include <strings.h>

lathe_npy_writer *lathe_purify_arrays_open(lathe_context *context, const char *path, int64_t count,
                                           const int64_t shape[3]) {
    lathe_npy_writer *writer = lathe_ok(context) ? lathe_npy_open(path, &context->error) : NULL;
    lathe_npy_declare(writer, "images",
                      (lathe_array){.dtype = LATHE_F32,
                                    .rank = shape[0] == 1 ? 3 : 4,
                                    .shape = {count, shape[1], shape[2], shape[0]}},
                      false);
    return writer;
}

void lathe_purify_arrays_add(lathe_context *context, lathe_npy_writer *writer,
                             lathe_tensor *images) {
    lathe_tensor *x = lathe_op_permute(context, images, LATHE_SHAPE(0, 2, 3, 1));
    if (lathe_ok(context))
        lathe_npy_add(writer, x->data, (size_t)x->count);
}

bool lathe_purify_arrays_close(lathe_context *context, lathe_npy_writer *writer,
                               const lathe_tensor *labels) {
    if (!lathe_ok(context)) {
        lathe_npy_discard(writer);
        return false;
    }
    if (labels)
        lathe_npy_put(writer, "labels", lathe_tensor_array(labels));
    return lathe_npy_commit(writer, &context->error);
}

bool lathe_purify_save_arrays(lathe_context *context, lathe_tensor *images,
                              const lathe_tensor *labels, const char *path) {
    lathe_npy_writer *writer =
        lathe_purify_arrays_open(context, path, images->shape[0], images->shape + 1);
    lathe_purify_arrays_add(context, writer, images);
    return lathe_purify_arrays_close(context, writer, labels);
}

static void collect(void *buffer, void *bytes, int size) {
    lathe_buffer_bytes(buffer, bytes, (size_t)size);
}

static bool is_any(const char *ending, const char *const *endings) {
    while (*endings && strcasecmp(ending, *endings) != 0)
        endings++;
    return *endings;
}

static bool encode(const lathe_bitmap *image, const char *path, lathe_buffer *out,
                   lathe_error *error) {
    const char *dot = strrchr(path, '.'), *ending = dot ? dot + 1 : "";
    int width = image->width, height = image->height, channels = image->channels, ok = 1;
    if (is_any(ending, (const char *const[]){"jpg", "jpeg", NULL})) {
        ok = stbi_write_jpg_to_func(collect, out, width, height, channels, image->pixels, 100);
    } else if (is_any(ending, (const char *const[]){"bmp", NULL})) {
        ok = stbi_write_bmp_to_func(collect, out, width, height, channels, image->pixels);
    } else if (is_any(ending, (const char *const[]){"ppm", "pgm", "pbm", "pnm", NULL})) {
        lathe_buffer_format(out, "P%d\n%d %d\n255\n", channels == 1 ? 5 : 6, width, height);
        lathe_buffer_bytes(out, image->pixels, (size_t)width * (size_t)height * (size_t)channels);
    } else {
        return lathe_bitmap_png(image, out, error);
    }
    return ok || lathe_fail(error, LATHE_FAILED, "cannot encode %s", path);
}

bool lathe_purify_save_picture(const lathe_tensor *images, int64_t index, const char *path,
                               lathe_error *error) {
    lathe_bitmap image = {0};
    lathe_buffer bytes = {0};
    char *folder = lathe_path_parent(path);
    bool ok = lathe_bitmap_of_tensor(&image, images, index, error) &&
              encode(&image, path, &bytes, error) && lathe_folder_make(folder, error) &&
              lathe_file_write(path, bytes.data, bytes.length, LATHE_WRITE_QUICK, error);
    free(folder);
    lathe_buffer_free(&bytes);
    lathe_bitmap_free(&image);
    return ok;
}
