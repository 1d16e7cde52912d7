#include "learn/image_sources.h"

#include "base/files.h"
#include "io/pictures.h"

#include <inttypes.h>

#include <sys/stat.h>

/* "KEY: skipped 5 WHAT: a, b, c, ..." */
static void note_list(lathe_image_set *set, const char *key, const lathe_strings *names,
                      const char *one, const char *several) {
    enum { SHOWN = 5 };
    if (!names->count)
        return;
    char *shown = lathe_strings_join(
        &(lathe_strings){names->items, names->count < SHOWN ? names->count : SHOWN}, ", ");
    lathe_strings_take(&set->notes, lathe_format("%s: skipped %zu %s: %s%s", key, names->count,
                                                 names->count == 1 ? one : several, shown,
                                                 names->count > SHOWN ? ", ..." : ""));
    free(shown);
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void take_classes(lathe_image_set *set, const lathe_strings *labels) {
    for (size_t i = 0; i < labels->count; i++)
        if (*labels->items[i] && (!i || !lathe_same(labels->items[i], labels->items[i - 1])) &&
            lathe_strings_find(&set->classes, labels->items[i]) < 0)
            lathe_strings_add(&set->classes, labels->items[i]);
    if (!set->classes.count)
        return;
    lathe_strings_sort(&set->classes);
    set->labels = lathe_alloc(labels->count, sizeof *set->labels);
    for (size_t i = 0; i < labels->count; i++) {
        char **found = bsearch(&labels->items[i], set->classes.items, set->classes.count,
                               sizeof *found, by_bytes);
        set->labels[i] = found ? found - set->classes.items : -1;
    }
}

static bool list_folder(lathe_image_set *set, const lathe_image_request *request,
                        lathe_error *error) {
    lathe_album album = lathe_album_list(request->source);
    lathe_strings labels = {0}, loose = {0};
    bool classes = false;
    for (size_t i = 0; i < album.labels.count; i++)
        classes |= *album.labels.items[i] != 0;
    for (size_t i = 0; i < album.names.count; i++) {
        if (classes && request->labels == LATHE_LABELS_NEEDED && !*album.labels.items[i]) {
            lathe_strings_add(&loose, album.names.items[i]);
            continue;
        }
        lathe_strings_add(&set->names, album.names.items[i]);
        lathe_strings_take(&set->files, lathe_path_join(request->source, album.names.items[i]));
        lathe_strings_add(&labels, album.labels.items[i]);
        set->train_count += i < album.train_count;
    }
    if (request->labels != LATHE_LABELS_IGNORED) {
        take_classes(set, &labels);
        note_list(set, request->key, &album.empty, "folder without pictures",
                  "folders without pictures");
    }
    note_list(set, request->key, &album.beside, "item beside train and its test set",
              "items beside train and its test set");
    note_list(set, request->key, &loose, "picture in no class folder",
              "pictures in no class folder");
    note_list(set, request->key, &album.skipped, "file that is not PNG, JPEG, BMP or PPM",
              "files that are not PNG, JPEG, BMP or PPM");
    if (!set->names.count)
        lathe_refuse(error, "the folder %s has no PNG, JPEG, BMP or PPM pictures%s%s",
                     request->source, album.skipped.count ? ", only files such as " : "",
                     album.skipped.count ? album.skipped.items[0] : "");
    lathe_strings_free(&labels);
    lathe_strings_free(&loose);
    lathe_album_free(&album);
    return set->names.count;
}

static void choose_files_fit(lathe_image_set *set, const lathe_image_request *request) {
    if (!set->fit.width && !set->fit.shortest_edge && !set->fit.crop_width)
        set->fit.width = set->fit.height = request->files_size;
}

static bool load_folder(lathe_image_set *set, const lathe_image_request *request,
                        lathe_error *error) {
    if (!lathe_images_from_cifar(set, request, NULL, error) ||
        (!set->stored.data && !lathe_images_from_numbers(set, request, NULL, error)))
        return false;
    if (set->stored.data)
        return true;
    choose_files_fit(set, request);
    return list_folder(set, request, error) &&
           lathe_pictures_stack(&set->stored, &set->files, &set->fit,
                                (double)lathe_memory_limit() / 8, request->cancel, error);
}

static bool load_picture(lathe_image_set *set, const lathe_image_request *request,
                         const lathe_contents *file, lathe_error *error) {
    lathe_bitmap whole, fitted = {0};
    choose_files_fit(set, request);
    bool ok = lathe_bitmap_parse(&whole, file->bytes, file->size, request->source,
                                 LATHE_ALPHA_DROPPED, error) &&
              lathe_bitmap_fit(&fitted, &whole, &set->fit, error);
    lathe_bitmap_free(&whole);
    set->stored = (lathe_array){
        LATHE_U8, 4, {1, fitted.height, fitted.width, fitted.channels}, fitted.pixels};
    lathe_strings_add(&set->names, lathe_path_name(request->source));
    set->train_count = 1;
    return ok;
}

static bool load_file(lathe_image_set *set, const lathe_image_request *request,
                      lathe_error *error) {
    const char *path = request->source, *ending = strrchr(path, '.');
    struct stat info;
    if (stat(path, &info) == 0 && S_ISREG(info.st_mode)) /* a pipe cannot be read again */
        lathe_strings_add(&set->files, path);
    lathe_contents file;
    bool ok =
        lathe_read_bytes(&file, path, &(lathe_read_options){.cancel = request->cancel}, error);
    if (ok && (lathe_holds_picture(file.bytes, file.size) || lathe_is_picture_name(path) ||
               (ending && lathe_listed(".webp,.heic,.HEIC,.avif,.gif,.tif,.tiff", ending))))
        ok = load_picture(set, request, &file, error);
    else if (ok && (lathe_ends_with(path, ".bin") || !lathe_holds_arrays(&file)))
        ok = lathe_images_from_cifar(set, request, &file, error);
    ok = ok && (set->stored.data || lathe_images_from_numbers(set, request, &file, error));
    lathe_contents_free(&file);
    return ok;
}

static bool check_labels(lathe_image_set *set, const lathe_image_request *request,
                         lathe_error *error) {
    if (request->labels == LATHE_LABELS_IGNORED || !set->classes.count) {
        free(set->labels);
        set->labels = NULL;
        lathe_strings_free(&set->classes);
    }
    if (request->labels != LATHE_LABELS_NEEDED)
        return true;
    if (!set->labels)
        return lathe_refuse(error, "%s has no classes; %s", request->source,
                            set->names.count
                                ? "put the pictures of each class in a folder of its own"
                                : "add an array named labels, or a column named label");
    for (int64_t i = 0; i < set->count; i++)
        if (set->labels[i] < 0)
            return lathe_refuse(error, "%s: image %" PRId64 " (from 0) has no label",
                                request->source, i);
    return true;
}

static bool load(lathe_image_set *set, const lathe_image_request *request, lathe_error *error) {
    const char *source = request->source;
    if (!source || !*source)
        return lathe_refuse(error, "name a picture, a folder of pictures or an array file");
    bool builtin = lathe_listed(LATHE_BUILTIN_IMAGES, source);
    if (!builtin && !lathe_path_exists(source))
        return lathe_refuse(error, "there is no file or folder '%.300s'", source);
    if (!(builtin                   ? lathe_images_from_numbers(set, request, NULL, error)
          : lathe_is_folder(source) ? load_folder(set, request, error)
                                    : load_file(set, request, error)))
        return false;
    const int64_t *shape = set->stored.shape;
    lathe_bitmap form = {(int)shape[2], (int)shape[1], (int)shape[3], NULL};
    form = set->names.count ? form : lathe_fit_form(&set->fit, &form);
    set->count = shape[0];
    set->width = form.width;
    set->height = form.height;
    set->fit.channels = set->channels = form.channels;
    return check_labels(set, request, error);
}

bool lathe_image_set_load(lathe_image_set *set, const lathe_image_request *request,
                          lathe_error *error) {
    lathe_image_request named = *request;
    named.key = request->key ? request->key : "data";
    *set = (lathe_image_set){.fit = request->fit};
    if (load(set, &named, error))
        return true;
    return error && !lathe_starts_with(error->message, "data: ") &&
           lathe_error_at(error, "%s", named.key);
}

void lathe_image_set_free(lathe_image_set *set) {
    lathe_strings_free(&set->classes);
    lathe_strings_free(&set->names);
    lathe_strings_free(&set->files);
    lathe_strings_free(&set->notes);
    free(set->labels);
    free(set->stored.data);
    *set = (lathe_image_set){0};
}

char *lathe_image_set_name(const lathe_image_set *set, int64_t row) {
    return set->names.count ? lathe_copy(set->names.items[row]) : lathe_format("%" PRId64, row);
}
