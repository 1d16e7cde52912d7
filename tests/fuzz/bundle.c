/* One JSON input as a folder of files. */
#include "fuzz/fuzz.h"

#include "io/npy_writer.h"
#include "io/safetensors.h"

#include <ctype.h>
#include <math.h>

enum { MOST_ELEMENTS = 1 << 16 };

const char *fuzz_write(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wbe");
    if (file) { /* else the input has a folder there, which is a case too */
        REQUIRE(fwrite(bytes, 1, size, file) == size);
        fclose(file);
    }
    return path;
}

bool fuzz_stays_inside(const char *text) {
    for (const char *at = text; (at = strchr(at, '/')); at++)
        if (at == text || !isalnum((unsigned char)at[-1]) || (at > text + 1 && at[-2] == '\\'))
            return false;
    return !strstr(text, "..") && !strchr(text, '~') && !strstr(text, "\\u002") &&
           !strstr(text, "\\u007");
}

static void set_element(lathe_array *array, int64_t at, double value) {
    int64_t whole = fabs(value) < 9e18 ? (int64_t)value : 0;
    size_t size = lathe_dtype_size(array->dtype);
    const void *bits = array->dtype == LATHE_F64   ? (void *)&value
                       : array->dtype == LATHE_F32 ? (void *)&(float){(float)value}
                                                   : (void *)&whole;
    memcpy((char *)array->data + (size_t)at * size, bits, size);
}

static void add_array(lathe_state *state, const lathe_json *entry) {
    lathe_array array = {.dtype = LATHE_F32};
    for (lathe_dtype dtype = 0; dtype < LATHE_DTYPE_COUNT; dtype++)
        if (lathe_same(lathe_dtype_name(dtype), lathe_json_get_text(entry, "dtype", NULL)))
            array.dtype = dtype;
    double count = 1;
    LATHE_JSON_EACH (axis, lathe_json_get(entry, "shape")) {
        double extent = floor(lathe_json_to_number(axis, 0));
        if (array.rank == LATHE_MAX_RANK || !(extent >= 0 && extent < 0x1p53) ||
            (count *= extent) > MOST_ELEMENTS)
            return;
        array.shape[array.rank++] = (int64_t)extent;
    }
    const lathe_json *values = lathe_json_get(entry, "values");
    array.data = lathe_alloc((size_t)count, lathe_dtype_size(array.dtype));
    for (size_t i = 0; lathe_json_count(values) && i < (size_t)count; i++)
        set_element(&array, (int64_t)i, lathe_json_to_number(values->items[i % values->count], 0));
    lathe_state_add(state, entry->key, array);
}

static void write_numpy(const char *path, const lathe_state *state) {
    lathe_npy_writer *writer = lathe_npy_open(path, NULL);
    for (size_t i = 0; i < state->count && (!i || lathe_ends_with(path, ".npz")); i++)
        lathe_npy_put(writer, state->items[i].name, state->items[i].array);
    lathe_npy_commit(writer, NULL);
}

static void write_arrays(const char *path, const lathe_json *file) {
    lathe_state state = {0};
    lathe_json *metadata = lathe_json_object();
    LATHE_JSON_EACH (entry, file)
        if (!lathe_same(entry->key, "__metadata__") && lathe_json_get(file, entry->key) == entry)
            add_array(&state, entry);
    LATHE_JSON_EACH (note, lathe_json_get(file, "__metadata__")) {
        char *text = lathe_json_text(note, false);
        lathe_json_set_text(metadata, note->key ? note->key : "", lathe_json_to_text(note, text));
        free(text);
    }
    if (lathe_ends_with(path, ".safetensors"))
        lathe_safetensors_save(path, &state, metadata, NULL);
    else
        write_numpy(path, &state);
    for (size_t i = 0; i < state.count; i++)
        free(state.items[i].array.data);
    lathe_state_free(&state);
    lathe_json_free(metadata);
}

static void write_member(const char *path, const lathe_json *file) {
    const char *ending = strrchr(path, '.');
    if (file->kind == LATHE_JSON_OBJECT && ending &&
        lathe_listed(".safetensors,.npy,.npz", ending)) {
        write_arrays(path, file);
        return;
    }
    lathe_buffer text = {0};
    if (file->kind == LATHE_JSON_STRING)
        lathe_buffer_add(&text, file->text);
    else if (file->kind == LATHE_JSON_ARRAY && lathe_ends_with(path, ".jsonl"))
        LATHE_JSON_EACH (line, file) {
            lathe_json_write(&text, line, false);
            lathe_buffer_char(&text, '\n');
        }
    else
        lathe_json_write(&text, file, false);
    fuzz_write(path, lathe_buffer_text(&text), text.length);
    lathe_buffer_free(&text);
}

bool fuzz_unpack(const lathe_json *bundle, const char *folder) {
    if (!lathe_json_is(bundle, LATHE_JSON_OBJECT))
        return false;
    LATHE_JSON_EACH (file, bundle)
        if (!fuzz_stays_inside(file->key))
            return false;
    REQUIRE(lathe_remove(folder, NULL) && lathe_folder_make(folder, NULL));
    LATHE_JSON_EACH (file, bundle) {
        char *path = lathe_path_join(folder, file->key), *parent = lathe_path_parent(path);
        if (lathe_folder_make(parent, NULL))
            write_member(path, file);
        free(parent);
        free(path);
    }
    return true;
}
