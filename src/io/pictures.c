#include "io/pictures.h"

#include "base/files.h"

#include <stb_image.h>
#include <strings.h>

typedef struct {
    lathe_strings paths, labels;
} album;

typedef struct {
    const char *first; /* the picture that set the size */
    int width, height, channels;
} format;

static bool is_picture(const char *name) {
    static const char *const endings[] = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < LATHE_COUNT(endings); i++)
        if (strcasecmp(dot, endings[i]) == 0)
            return true;
    return false;
}

static void list_pictures(album *found, const char *folder, const char *label) {
    lathe_strings names = lathe_folder_list(folder, false);
    for (size_t i = 0; i < names.count; i++) {
        if (!is_picture(names.items[i]))
            continue;
        lathe_strings_take(&found->paths, lathe_path_join(folder, names.items[i]));
        if (label)
            lathe_strings_add(&found->labels, label);
    }
    lathe_strings_free(&names);
}

/* The pictures of the folder's classes; if it has none, its own. */
static album list_album(const char *parent, const char *name) {
    album found = {0};
    char *folder = name ? lathe_path_join(parent, name) : lathe_copy(parent);
    lathe_strings classes = lathe_folder_list(folder, false);
    for (size_t i = 0; i < classes.count; i++) {
        char *path = lathe_path_join(folder, classes.items[i]);
        list_pictures(&found, path, classes.items[i]);
        free(path);
    }
    if (!found.paths.count)
        list_pictures(&found, folder, NULL);
    lathe_strings_free(&classes);
    free(folder);
    return found;
}

static bool refuse_damaged(const char *path, lathe_error *error) {
    return lathe_refuse(error, "%s cannot be read as a picture", path);
}

static bool refuse_size(const format *all, const char *path, int width, int height,
                        lathe_error *error) {
    return lathe_refuse(error, "%s is %dx%d, but %s is %dx%d; the pictures must be of one size",
                        path, width, height, all->first, all->width, all->height);
}

static bool measure(format *all, const album *side, lathe_error *error) {
    for (size_t i = 0; i < side->paths.count; i++) {
        const char *path = side->paths.items[i];
        int width, height, channels;
        if (!stbi_info(path, &width, &height, &channels))
            return refuse_damaged(path, error);
        height = abs(height); /* a BMP that starts at the top has a negative one */
        if (!all->first)
            *all = (format){path, width, height, 1};
        if (width != all->width || height != all->height)
            return refuse_size(all, path, width, height, error);
        all->channels = channels > 2 ? 3 : all->channels;
    }
    return true;
}

static bool add_pixels(lathe_arrays *arrays, const char *name, const album *side, const format *all,
                       const atomic_bool *cancel, lathe_error *error) {
    size_t size = (size_t)all->height * (size_t)all->width * (size_t)all->channels;
    char *pixels = lathe_alloc_data(side->paths.count, size, error);
    *LATHE_PUSH(arrays->items, arrays->count) = (lathe_stored_array){
        .name = lathe_copy(name),
        .array = {LATHE_U8,
                  all->channels == 1 ? 3 : 4,
                  {(int64_t)side->paths.count, all->height, all->width, all->channels},
                  pixels}};
    bool ok = pixels;
    for (size_t i = 0; ok && i < side->paths.count; i++) {
        if (cancel && *cancel)
            return lathe_fail(error, LATHE_CANCELLED, "cancelled");
        int width, height, channels;
        stbi_uc *one = stbi_load(side->paths.items[i], &width, &height, &channels, all->channels);
        ok = one && width == all->width && height == all->height;
        if (ok)
            memcpy(pixels + i * size, one, size);
        else
            refuse_damaged(side->paths.items[i], error);
        stbi_image_free(one);
    }
    return ok;
}

static void add_labels(lathe_arrays *arrays, const char *name, album *side) {
    int64_t count = (int64_t)side->labels.count,
            *places = lathe_alloc((size_t)count, sizeof *places);
    for (int64_t i = 0; i < count; i++)
        places[i] = i;
    *LATHE_PUSH(arrays->items, arrays->count) = (lathe_stored_array){
        lathe_copy(name), lathe_vector(LATHE_I64, places, count), side->labels};
    side->labels = (lathe_strings){0};
}

static void free_album(album *side) {
    lathe_strings_free(&side->paths);
    lathe_strings_free(&side->labels);
}

bool lathe_pictures_read(lathe_arrays *arrays, lathe_strings *files, const char *folder,
                         const atomic_bool *cancel, lathe_error *error) {
    static const char *const held_out[] = {"test", "val", "valid", "validation"};
    album sides[2] = {list_album(folder, "train")};
    for (size_t i = 0; sides[0].paths.count && !sides[1].paths.count && i < LATHE_COUNT(held_out);
         i++)
        sides[1] = list_album(folder, held_out[i]);
    if (!sides[0].labels.count) { /* then `train` is absent, or is itself a class */
        free_album(&sides[0]);
        sides[0] = list_album(folder, NULL);
        free_album(&sides[1]);
    }
    format all = {0};
    bool ok = measure(&all, &sides[0], error) && measure(&all, &sides[1], error);
    for (int i = 0; i < 2; i++) {
        if (ok && sides[i].paths.count)
            ok = add_pixels(arrays, i ? "x_test" : "x_train", &sides[i], &all, cancel, error);
        if (ok && sides[i].labels.count)
            add_labels(arrays, i ? "y_test" : "y_train", &sides[i]);
        for (size_t j = 0; j < sides[i].paths.count; j++)
            lathe_strings_add(files, sides[i].paths.items[j]);
        free_album(&sides[i]);
    }
    return ok;
}
