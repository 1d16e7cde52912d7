#include "io/model_folder.h"

#include "io/decode.h"
#include "io/json_reader.h"
#include "tensor/half.h"
#include "tensor/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

static lathe_json *load_object(const char *folder, const char *name, lathe_error *error) {
    char *path = lathe_path_join(folder, name);
    lathe_contents text = {0};
    lathe_json *value = NULL;
    if (lathe_read_text(&text, path, NULL, error)) {
        value = lathe_json_parse_spelled(text.bytes, text.size, error);
        if (!lathe_json_is(value, LATHE_JSON_OBJECT)) {
            lathe_json_replace(&value, NULL);
            lathe_refuse(error, "it is not a JSON object");
            lathe_error_at(error, "%s", path);
        }
    }
    lathe_contents_free(&text);
    free(path);
    return value;
}

bool lathe_model_has_file(const char *folder, const char *name) {
    char *path = lathe_path_join(folder, name);
    bool found = lathe_file_size(path) >= 0;
    free(path);
    return found;
}

static int by_address(const void *left, const void *right) {
    const lathe_array *a = &((const lathe_named_array *)left)->array;
    const lathe_array *b = &((const lathe_named_array *)right)->array;
    if (a->data != b->data)
        return (char *)a->data < (char *)b->data ? -1 : 1;
    return (lathe_array_bytes(a) > 0) - (lathe_array_bytes(b) > 0);
}

/* A header whose tensors share bytes would give wrong numbers without any other sign. */
static bool check_apart(lathe_state *state, const char *path, lathe_error *error) {
    if (state->count)
        qsort(state->items, state->count, sizeof *state->items, by_address);
    for (size_t i = 1; i < state->count; i++) {
        const lathe_named_array *a = &state->items[i - 1], *b = &state->items[i];
        if ((char *)a->array.data + lathe_array_bytes(&a->array) > (char *)b->array.data)
            return lathe_refuse(error, "%s: its header puts tensors '%s' and '%s' in one place",
                                path, a->name, b->name);
    }
    return true;
}

static const lathe_shard *shard_named(lathe_model_files *folder, const char *name,
                                      lathe_error *error) {
    for (size_t i = 0; i < folder->shard_count; i++)
        if (lathe_same(folder->shards[i].name, name))
            return &folder->shards[i];
    if (!*name || strchr(name, '/') || !lathe_model_has_file(folder->path, name)) {
        lathe_refuse(error, "%s: the shard '%s' that its index names is missing from the folder",
                     folder->path, name);
        return NULL;
    }
    lathe_shard *shard = LATHE_PUSH(folder->shards, folder->shard_count);
    shard->name = lathe_copy(name);
    char *path = lathe_path_join(folder->path, name);
    const lathe_state *state = &shard->file.state;
    bool ok = lathe_safetensors_open(&shard->file, path, error) &&
              check_apart(&shard->file.state, path, error);
    for (size_t i = 0; ok && i < state->count; i++) {
        if (lathe_state_find(&folder->tensors, state->items[i].name))
            ok = lathe_refuse(error, "%s: tensor '%s' is stored twice", path, state->items[i].name);
        lathe_state_add(&folder->tensors, state->items[i].name, state->items[i].array);
    }
    free(path);
    return ok ? shard : NULL;
}

static bool open_shards(lathe_model_files *folder, lathe_error *error) {
    lathe_json *index = load_object(folder->path, LATHE_MODEL_INDEX, error);
    const lathe_json *map = lathe_json_get(index, "weight_map");
    bool ok = (lathe_json_is(map, LATHE_JSON_OBJECT) && map->count) ||
              lathe_refuse(error, "%s/" LATHE_MODEL_INDEX " has no weight_map", folder->path);
    for (size_t i = 0; ok && i < lathe_json_count(map); i++) {
        const lathe_json *entry = map->items[i];
        const lathe_shard *shard = shard_named(folder, lathe_json_to_text(entry, ""), error);
        ok = shard && (lathe_state_find(&shard->file.state, entry->key) ||
                       lathe_refuse(error, "%s/%s lacks tensor '%s', which the index puts there",
                                    folder->path, shard->name, entry->key));
    }
    lathe_json_free(index);
    return ok;
}

static bool open_weights(lathe_model_files *folder, lathe_error *error) {
    if (lathe_model_has_file(folder->path, LATHE_MODEL_WEIGHTS))
        return shard_named(folder, LATHE_MODEL_WEIGHTS, error);
    if (lathe_model_has_file(folder->path, LATHE_MODEL_INDEX))
        return open_shards(folder, error);
    bool pickled = lathe_model_has_file(folder->path, "pytorch_model.bin") ||
                   lathe_model_has_file(folder->path, "pytorch_model.bin.index.json");
    return lathe_refuse(
        error, "%s has no " LATHE_MODEL_WEIGHTS " or " LATHE_MODEL_INDEX "%s", folder->path,
        pickled ? "; pytorch_model.bin is not read, so save it as safetensors" : "");
}

lathe_json *lathe_model_config(const char *path, lathe_error *error) {
    if (!lathe_is_folder(path))
        lathe_refuse(error, "%s is not a folder; a model is one that holds config.json", path);
    else if (!lathe_model_has_file(path, "config.json"))
        lathe_refuse(error, "%s has no config.json, so it is not a model folder%s", path,
                     lathe_model_has_file(path, "adapter_config.json") ? " but an adapter" : "");
    else
        return load_object(path, "config.json", error);
    return NULL;
}

lathe_model_files *lathe_model_folder_open(const char *path, lathe_error *error) {
    lathe_error cause = {0};
    lathe_model_files *folder = LATHE_NEW(lathe_model_files);
    folder->path = lathe_copy(path);
    folder->config = lathe_model_config(path, &cause);
    /* The models that Lathe makes carry this number; those of `transformers` have none. */
    if (lathe_json_get_number(folder->config, "format", 1) > 1)
        lathe_refuse(&cause, "%s/config.json has a format from a newer Lathe", path);
    else if (folder->config && open_weights(folder, &cause))
        return folder;
    lathe_fail_from(error, &cause);
    lathe_model_folder_close(folder);
    return NULL;
}

void lathe_model_folder_close(lathe_model_files *folder) {
    if (!folder)
        return;
    for (size_t i = 0; i < folder->shard_count; i++) {
        free(folder->shards[i].name);
        lathe_safetensors_close(&folder->shards[i].file);
    }
    free(folder->shards);
    lathe_state_free(&folder->tensors);
    lathe_json_free(folder->config);
    free(folder->path);
    free(folder);
}

const lathe_array *lathe_model_folder_need(const lathe_model_files *folder, const char *name,
                                           int rank, const int64_t *shape, lathe_error *error) {
    const lathe_array *array = lathe_state_find(&folder->tensors, name);
    if (!array)
        lathe_refuse(error, "%s: tensor '%s' is missing", folder->path, name);
    else if (!lathe_stores_floats(array->dtype))
        lathe_refuse(error, "%s: tensor '%s' is %s, and quantised weights are not supported",
                     folder->path, name, lathe_dtype_name(array->dtype));
    else if (array->rank != rank || memcmp(array->shape, shape, (size_t)rank * sizeof *shape) != 0)
        lathe_refuse(error, "%s: tensor '%s' has the shape %s, but config.json implies %s",
                     folder->path, name, lathe_shape_describe(array->rank, array->shape).text,
                     lathe_shape_describe(rank, shape).text);
    else
        return array;
    return NULL;
}

void lathe_model_folder_release(const lathe_model_files *folder, const lathe_array *array) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; folder && i < folder->shard_count; i++) {
        const lathe_safetensors *file = &folder->shards[i].file;
        size_t start = (uintptr_t)array->data - (uintptr_t)file->mapping;
        if (start < file->size)
            madvise((char *)file->mapping + start / page * page,
                    start % page + lathe_array_bytes(array), MADV_DONTNEED);
    }
}
