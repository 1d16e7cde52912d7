#include "io/pictures.h"

#include "base/files.h"
#include "base/pool.h"

#include <math.h>

#define LITTER "__MACOSX,@eaDir,Thumbs.db,desktop.ini"

/* A folder, and those that the walk came through. */
typedef struct place {
    const char *path;
    const struct place *above;
} place;

static bool loops(const place *at) {
    for (const place *above = at->above; above; above = above->above)
        if (lathe_same_file(at->path, above->path))
            return true;
    return false;
}

/* With a NULL label, each folder inside is a class. */
static void walk(lathe_album *album, const place *at, const char *relative, const char *label) {
    lathe_strings names = loops(at) ? (lathe_strings){0} : lathe_folder_list(at->path, false);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (lathe_listed(LITTER, name))
            continue;
        char *path = lathe_path_join(at->path, name);
        char *inner = relative ? lathe_path_join(relative, name) : lathe_copy(name);
        size_t before = album->names.count;
        if (lathe_is_folder(path)) {
            walk(album, &(place){path, at}, inner, label ? label : name);
            if (!label && album->names.count == before)
                lathe_strings_add(&album->empty, inner);
        } else if (lathe_is_picture_name(name)) {
            lathe_strings_add(&album->names, inner);
            lathe_strings_add(&album->labels, label ? label : "");
        } else {
            lathe_strings_add(&album->skipped, inner);
        }
        free(path);
        free(inner);
    }
    lathe_strings_free(&names);
}

static void walk_side(lathe_album *album, const char *folder, const char *side) {
    char *path = lathe_path_join(folder, side);
    walk(album, &(place){path, &(place){folder, NULL}}, side, NULL);
    free(path);
}

static bool has_classes(const lathe_album *album, size_t first, size_t stop) {
    while (first < stop && !*album->labels.items[first])
        first++;
    return first < stop;
}

static void note_beside(lathe_album *album, const char *folder, const char *test) {
    lathe_strings names = lathe_folder_list(folder, false);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        char *path = lathe_path_join(folder, name);
        if (!lathe_same(name, "train") && !lathe_same(name, test) && !lathe_listed(LITTER, name) &&
            (lathe_is_folder(path) || lathe_is_picture_name(name)))
            lathe_strings_add(&album->beside, name);
        free(path);
    }
    lathe_strings_free(&names);
}

lathe_album lathe_album_list(const char *folder) {
    static const char *const held_out[] = {"test", "val", "valid", "validation"};
    lathe_album album = {0};
    walk_side(&album, folder, "train");
    album.train_count = album.names.count;
    if (has_classes(&album, 0, album.train_count)) {
        const char *test = NULL;
        for (size_t i = 0; album.names.count == album.train_count && i < LATHE_COUNT(held_out); i++)
            walk_side(&album, folder, test = held_out[i]);
        note_beside(&album, folder, test);
        return album;
    }
    lathe_album_free(&album); /* `train` is absent, or is itself a class */
    walk(&album, &(place){folder, NULL}, NULL, NULL);
    album.train_count = album.names.count;
    return album;
}

void lathe_album_free(lathe_album *album) {
    lathe_strings_free(&album->names);
    lathe_strings_free(&album->labels);
    lathe_strings_free(&album->skipped);
    lathe_strings_free(&album->empty);
    lathe_strings_free(&album->beside);
    album->train_count = 0;
}

bool lathe_picture_read_fitted(lathe_bitmap *bitmap, const char *path, const lathe_fit *fit,
                               lathe_error *error) {
    lathe_bitmap whole;
    *bitmap = (lathe_bitmap){0};
    bool ok = lathe_bitmap_read(&whole, path, LATHE_ALPHA_DROPPED, error) &&
              (lathe_bitmap_fit(bitmap, &whole, fit, error) || lathe_error_at(error, "%s", path));
    lathe_bitmap_free(&whole);
    return ok;
}

/* Files are decoded so many at a time, and judged in order, so that the first fault is named. */
enum { ROUND = 64 };

typedef struct {
    char *const *paths;
    const lathe_fit *fit;
    const atomic_bool *cancel;
    lathe_bitmap bitmaps[ROUND];
    lathe_error errors[ROUND];
} round_job;

static void read_one(void *given, int64_t i) {
    round_job *job = given;
    if (lathe_still_wanted(job->cancel, &job->errors[i]))
        lathe_picture_read_fitted(&job->bitmaps[i], job->paths[i], job->fit, &job->errors[i]);
}

/* Gives the stack this many channels, keeping the grey pictures that it has. */
static bool widen(lathe_array *stack, int channels, double most_bytes, lathe_error *error) {
    size_t pixels = (size_t)(stack->shape[0] * stack->shape[1] * stack->shape[2]);
    uint8_t *grey = stack->data;
    bool keep = (double)pixels * channels <= most_bytes;
    uint8_t *wide = keep ? lathe_alloc_data(pixels, (size_t)channels, error) : NULL;
    for (size_t i = 0; grey && wide && i < pixels; i++)
        memset(wide + 3 * i, grey[i], 3);
    free(grey);
    stack->data = wide;
    stack->shape[3] = channels;
    return wide || !keep;
}

static bool stack_one(lathe_array *stack, const lathe_strings *paths, size_t index,
                      const lathe_bitmap *one, double most_bytes, lathe_error *error) {
    if (index == 0)
        *stack = (lathe_array){LATHE_U8, 4, {(int64_t)paths->count, one->height, one->width}, NULL};
    if (one->height != stack->shape[1] || one->width != stack->shape[2])
        return lathe_refuse(error, "%s is %dx%d, but %s is %dx%d; the pictures must be of one size",
                            paths->items[index], one->width, one->height, paths->items[0],
                            (int)stack->shape[2], (int)stack->shape[1]);
    if (one->channels > stack->shape[3] && !widen(stack, one->channels, most_bytes, error))
        return false;
    if (!stack->data)
        return true;
    size_t pixels = (size_t)one->width * (size_t)one->height, channels = (size_t)stack->shape[3];
    uint8_t *to = (uint8_t *)stack->data + index * pixels * channels;
    if (one->channels == stack->shape[3])
        memcpy(to, one->pixels, pixels * channels);
    for (size_t i = 0; one->channels < stack->shape[3] && i < pixels; i++)
        memset(to + 3 * i, one->pixels[i], 3);
    return true;
}

bool lathe_pictures_stack(lathe_array *stack, const lathe_strings *paths, const lathe_fit *fit,
                          double most_bytes, const atomic_bool *cancel, lathe_error *error) {
    round_job *job = LATHE_NEW(round_job);
    *stack = (lathe_array){0};
    bool ok = true, sized = fit->width || fit->crop_width;
    size_t round = sized ? ROUND : (size_t)fmin(lathe_thread_count(), ROUND);
    for (size_t first = 0; ok && first < paths->count; first += round) {
        size_t count = paths->count - first < round ? paths->count - first : round;
        job->paths = paths->items + first;
        job->fit = fit;
        job->cancel = cancel;
        lathe_parallel((int64_t)count, read_one, job);
        for (size_t i = 0; i < count; i++) {
            ok = ok && (job->errors[i].code ? lathe_fail_from(error, &job->errors[i])
                                            : stack_one(stack, paths, first + i, &job->bitmaps[i],
                                                        most_bytes, error));
            lathe_bitmap_free(&job->bitmaps[i]);
        }
    }
    free(job);
    return ok;
}

static void add_labels(lathe_arrays *arrays, const char *name, char *const *labels, size_t count) {
    lathe_strings texts = {0};
    int64_t *places = lathe_alloc(count, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[i] = (int64_t)i;
        lathe_strings_add(&texts, labels[i]);
    }
    *LATHE_PUSH(arrays->items, arrays->count) = (lathe_stored_array){
        lathe_copy(name), lathe_vector(LATHE_I64, places, (int64_t)count), texts};
}

/* Takes over the stack, and copies its test rows out. */
static bool add_sides(lathe_arrays *arrays, lathe_array stack, const lathe_album *album,
                      lathe_error *error) {
    size_t train = album->train_count, test = album->names.count - train;
    size_t size = lathe_array_bytes(&stack) / album->names.count;
    stack.rank = stack.shape[3] == 1 ? 3 : 4;
    stack.shape[0] = (int64_t)train;
    *LATHE_PUSH(arrays->items, arrays->count) =
        (lathe_stored_array){lathe_copy("x_train"), stack, {0}};
    if (has_classes(album, 0, train))
        add_labels(arrays, "y_train", album->labels.items, train);
    if (!test)
        return true;
    const char *rest = (char *)stack.data + train * size;
    if (!(stack.data = lathe_alloc_data(test, size, error)))
        return false;
    memcpy(stack.data, rest, test * size);
    stack.shape[0] = (int64_t)test;
    *LATHE_PUSH(arrays->items, arrays->count) =
        (lathe_stored_array){lathe_copy("x_test"), stack, {0}};
    if (has_classes(album, train, train + test))
        add_labels(arrays, "y_test", album->labels.items + train, test);
    return true;
}

bool lathe_pictures_read(lathe_arrays *arrays, lathe_strings *files, const char *folder,
                         const atomic_bool *cancel, lathe_error *error) {
    lathe_album album = lathe_album_list(folder);
    size_t before = files->count;
    for (size_t i = 0; i < album.names.count; i++)
        lathe_strings_take(files, lathe_path_join(folder, album.names.items[i]));
    bool ok = true;
    if (album.names.count) {
        lathe_strings paths = {files->items + before, album.names.count};
        lathe_array stack;
        ok = lathe_pictures_stack(&stack, &paths, &(lathe_fit){0}, INFINITY, cancel, error);
        if (!ok)
            free(stack.data);
        ok = ok && add_sides(arrays, stack, &album, error);
    }
    lathe_album_free(&album);
    return ok;
}
