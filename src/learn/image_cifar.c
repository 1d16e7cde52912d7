/* CIFAR's binary files: records of a label byte (for CIFAR-100 a coarse and a fine one), and then
 * planes of red, green and blue. */
#include "learn/image_sources.h"

#include "base/files.h"

enum { SIDE = 32, PLANE = SIDE * SIDE, PIXELS = 3 * PLANE };

static bool is_cifar_name(const char *path) {
    return lathe_ends_with(path, ".bin") || lathe_ends_with(path, ".bin.gz");
}

static bool labels_fit(const lathe_contents *file, size_t head) {
    const uint8_t *bytes = (const uint8_t *)file->bytes;
    for (size_t at = 0; at + head <= file->size; at += PIXELS + head)
        if (head == 1 ? bytes[at] >= 10 : bytes[at] >= 20 || bytes[at + 1] >= 100)
            return false;
    return true;
}

/* The label bytes before each image, or 0. Some sizes suit both layouts. */
static size_t head_of(const lathe_contents *file) {
    bool ten = file->size % (PIXELS + 1) == 0, hundred = file->size % (PIXELS + 2) == 0;
    if (!file->size || !(ten || hundred))
        return 0;
    return ten && (!hundred || labels_fit(file, 1)) ? 1 : 2;
}

static bool add_records(lathe_image_set *set, const lathe_contents *file, const char *path,
                        lathe_error *error) {
    size_t head = head_of(file), before = (size_t)set->stored.shape[0];
    if (!head)
        return lathe_refuse(error,
                            "%s ends inside a record: its %zu bytes are no multiple of CIFAR-10's "
                            "3073 or CIFAR-100's 3074",
                            path, file->size);
    size_t count = file->size / (PIXELS + head);
    uint8_t *pixels = lathe_alloc_data(before + count, PIXELS, error);
    if (!pixels)
        return false;
    if (before)
        memcpy(pixels, set->stored.data, before * PIXELS);
    free(set->stored.data);
    set->stored = (lathe_array){LATHE_U8, 4, {(int64_t)(before + count), SIDE, SIDE, 3}, pixels};
    set->labels = lathe_realloc(set->labels, before + count, sizeof *set->labels);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *planes = (const uint8_t *)file->bytes + i * (PIXELS + head) + head;
        set->labels[before + i] = planes[-1];
        for (size_t j = 0; j < PIXELS; j++)
            pixels[(before + i) * PIXELS + j] = planes[j % 3 * PLANE + j / 3];
        while (set->classes.count <= planes[-1] || set->classes.count < (head == 1 ? 10 : 100))
            lathe_strings_take(&set->classes, lathe_format("%zu", set->classes.count));
    }
    return true;
}

static bool add_side(lathe_image_set *set, const lathe_image_request *request, bool test,
                     lathe_error *error) {
    lathe_strings names = lathe_folder_list(request->source, false);
    bool ok = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        bool wanted =
            test ? lathe_starts_with(name, "test")
                 : lathe_starts_with(name, "data_batch") || lathe_starts_with(name, "train");
        if (!wanted || !is_cifar_name(name))
            continue;
        char *path = lathe_path_join(request->source, name);
        lathe_contents file;
        ok = lathe_read_bytes(&file, path, &(lathe_read_options){.cancel = request->cancel},
                              error) &&
             add_records(set, &file, path, error);
        lathe_contents_free(&file);
        lathe_strings_take(&set->files, path);
    }
    lathe_strings_free(&names);
    return ok;
}

bool lathe_images_from_cifar(lathe_image_set *set, const lathe_image_request *request,
                             const lathe_contents *contents, lathe_error *error) {
    if (contents && !is_cifar_name(request->source) &&
        !(head_of(contents) && labels_fit(contents, head_of(contents)) && *contents->bytes < 20))
        return true;
    bool ok = contents ? add_records(set, contents, request->source, error)
                       : add_side(set, request, false, error);
    set->train_count = set->stored.shape[0];
    ok = ok && (contents || add_side(set, request, true, error));
    set->train_count = set->train_count ? set->train_count : set->stored.shape[0];
    return ok;
}
