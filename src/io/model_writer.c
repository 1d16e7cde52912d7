#include "io/model_folder.h"

#include "tensor/half.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 1 << 20 }; /* elements converted or copied at a time */

typedef struct {
    char *name;
    lathe_array form; /* with the source's data for as long as that fits it */
    size_t shard;
    int64_t offset; /* in the file */
    bool dropped, written;
} entry;

struct lathe_model_writer {
    char *path, *draft;
    const lathe_model_files *source;
    entry *entries;
    size_t count, shards;
    int *descriptors; /* of the shards, once their headers are written */
    lathe_error error;
};

static const char *shard_name(const lathe_model_writer *writer, size_t shard) {
    return writer->source ? writer->source->shards[shard].name : LATHE_MODEL_WEIGHTS;
}

static bool fail_to_write(lathe_model_writer *writer) {
    return lathe_fail_errno(&writer->error, LATHE_FAILED, "cannot write %s", writer->path);
}

static char *hidden_beside(const char *path) {
    static atomic_uint made;
    char *parent = lathe_path_parent(path);
    char *hidden = lathe_format("%s/.draft-folder-%ld-%u", parent, (long)getpid(), made++);
    free(parent);
    return hidden;
}

static bool is_weights(const char *name) {
    static const char *const endings[] = {".safetensors", ".bin", ".pt",     ".pth",
                                          ".ckpt",        ".h5",  ".gguf",   ".onnx",
                                          ".msgpack",     ".ot",  ".tflite", ".index.json"};
    for (size_t i = 0; i < LATHE_COUNT(endings); i++)
        if (lathe_ends_with(name, endings[i]))
            return true;
    return false;
}

/* What a model or an adapter consists of, and so may be lost when it is replaced. */
static bool is_model_part(const char *name) {
    return lathe_ends_with(name, ".safetensors") || lathe_ends_with(name, "config.json") ||
           (lathe_starts_with(name, "lathe-") && lathe_ends_with(name, ".json")) ||
           lathe_listed(LATHE_MODEL_INDEX
                        ",tokenizer.json,tokenizer.model,vocab.json,merges.txt,"
                        "added_tokens.json,special_tokens_map.json,chat_template.jinja",
                        name);
}

static bool source_has(const lathe_model_writer *writer, const char *name) {
    char *path = writer->source ? lathe_path_join(writer->source->path, name) : NULL;
    bool has = path && lathe_path_exists(path) && !lathe_is_folder(path) && !is_weights(name);
    free(path);
    return has;
}

static bool check_target(lathe_model_writer *writer) {
    if (!lathe_path_exists(writer->path))
        return true;
    if (writer->source && lathe_same_file(writer->path, writer->source->path))
        return lathe_refuse(&writer->error, "%s is the model itself, which is never overwritten",
                            writer->path);
    if (!lathe_is_folder(writer->path))
        return lathe_refuse(&writer->error, "%s exists and is not a folder", writer->path);
    lathe_strings names = lathe_folder_list(writer->path, true);
    bool model = lathe_strings_find(&names, "config.json") >= 0 ||
                 lathe_strings_find(&names, "adapter_config.json") >= 0;
    for (size_t i = 0; i < names.count; i++)
        if (!model || !(is_model_part(names.items[i]) || source_has(writer, names.items[i])))
            lathe_refuse(&writer->error, "%s holds %s, which replacing the folder would lose",
                         writer->path, names.items[i]);
    lathe_strings_free(&names);
    return !writer->error.code;
}

lathe_model_writer *lathe_model_writer_open(const char *path, const lathe_model_files *source) {
    lathe_model_writer *writer = LATHE_NEW(lathe_model_writer);
    *writer = (lathe_model_writer){lathe_copy(path), .source = source, .shards = 1};
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/'; end--)
        writer->path[end - 1] = 0;
    for (size_t shard = 0; source && shard < source->shard_count; shard++) {
        const lathe_state *state = &source->shards[shard].file.state;
        for (size_t i = 0; i < state->count; i++)
            *LATHE_PUSH(writer->entries, writer->count) =
                (entry){lathe_copy(state->items[i].name), state->items[i].array, .shard = shard};
        writer->shards = shard + 1;
    }
    if (check_target(writer)) {
        writer->draft = hidden_beside(writer->path);
        if (lathe_path_exists(writer->draft)) /* from a dead process that had this id */
            lathe_remove(writer->draft, &writer->error);
        lathe_folder_make(writer->draft, &writer->error);
    }
    return writer;
}

static entry *find(const lathe_model_writer *writer, const char *name) {
    for (size_t i = 0; i < writer->count; i++)
        if (!writer->entries[i].dropped && lathe_same(writer->entries[i].name, name))
            return &writer->entries[i];
    return NULL;
}

static void check_early(lathe_model_writer *writer, const char *name) {
    if (writer->descriptors)
        lathe_fail(&writer->error, LATHE_FAILED, "tensor '%s' changed after writing began", name);
}

void lathe_model_writer_declare(lathe_model_writer *writer, const char *name, lathe_array form) {
    check_early(writer, name);
    entry *tensor = find(writer, name);
    if (!tensor) {
        tensor = LATHE_PUSH(writer->entries, writer->count);
        *tensor = (entry){lathe_copy(name), .shard = writer->shards - 1};
    }
    tensor->form = form;
    tensor->form.data = NULL;
}

void lathe_model_writer_drop(lathe_model_writer *writer, const char *name) {
    check_early(writer, name);
    entry *tensor = find(writer, name);
    if (tensor)
        tensor->dropped = true;
}

/* `transformers` asks which framework wrote a file. */
static lathe_json *new_metadata(void) {
    lathe_json *metadata = lathe_json_object();
    lathe_json_set_text(metadata, "format", "pt");
    return metadata;
}

/* Places the shard's tensors, and gives its header with the length before it. */
static lathe_buffer lay_out(lathe_model_writer *writer, size_t shard) {
    lathe_json *header = lathe_json_object();
    lathe_json *metadata = lathe_json_set(header, "__metadata__", new_metadata());
    if (writer->source)
        lathe_json_merge(metadata, writer->source->shards[shard].file.metadata);
    size_t offset = 0;
    for (size_t width = 8; width; width /= 2) /* the widest first, so that all are aligned */
        for (entry *at = writer->entries; at < writer->entries + writer->count; at++)
            if (!at->dropped && at->shard == shard && lathe_dtype_size(at->form.dtype) == width) {
                lathe_json *line =
                    lathe_json_set(header, at->name, lathe_safetensors_entry(&at->form, offset));
                if (writer->source && at->form.data &&
                    lathe_strings_find(&writer->source->shards[shard].file.booleans, at->name) >= 0)
                    lathe_json_set_text(line, "dtype", "BOOL");
                at->offset = (int64_t)offset;
                offset += lathe_array_bytes(&at->form);
            }
    lathe_buffer text = lathe_safetensors_header(header);
    lathe_json_free(header);
    for (size_t i = 0; i < writer->count; i++)
        if (writer->entries[i].shard == shard)
            writer->entries[i].offset += (int64_t)text.length;
    return text;
}

static bool begin(lathe_model_writer *writer) {
    if (writer->descriptors || writer->error.code)
        return !writer->error.code;
    writer->shards = writer->count ? writer->shards : 0;
    writer->descriptors = lathe_alloc(writer->shards + 1, sizeof(int));
    for (size_t shard = 0; shard < writer->shards; shard++) {
        char *path = lathe_path_join(writer->draft, shard_name(writer, shard));
        lathe_buffer header = lay_out(writer, shard);
        int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
        if (descriptor < 0 || !lathe_write_all(descriptor, header.data, header.length))
            fail_to_write(writer);
        writer->descriptors[shard] = descriptor;
        lathe_buffer_free(&header);
        free(path);
    }
    return !writer->error.code;
}

/* The tensor, with its file's position at its start. */
static entry *seek(lathe_model_writer *writer, const char *name) {
    entry *tensor = find(writer, name);
    if (!tensor)
        lathe_fail(&writer->error, LATHE_FAILED, "tensor '%s' was not declared", name);
    if (!begin(writer) || !tensor)
        return NULL;
    tensor->written = true;
    if (lseek(writer->descriptors[tensor->shard], tensor->offset, SEEK_SET) < 0)
        fail_to_write(writer);
    return writer->error.code ? NULL : tensor;
}

static bool append(lathe_model_writer *writer, const entry *tensor, const lathe_array *piece) {
    return lathe_write_all(writer->descriptors[tensor->shard], piece->data,
                           lathe_array_bytes(piece)) ||
           fail_to_write(writer);
}

bool lathe_model_writer_floats(lathe_model_writer *writer, const char *name, const float *values) {
    const entry *tensor = seek(writer, name);
    if (!tensor)
        return false;
    lathe_dtype dtype = tensor->form.dtype;
    if (!lathe_stores_floats(dtype))
        return lathe_fail(&writer->error, LATHE_FAILED, "tensor '%s' holds no floats", name);
    int64_t count = lathe_array_count(&tensor->form);
    void *stored = lathe_alloc(count < PIECE ? (size_t)count : PIECE, lathe_dtype_size(dtype));
    for (int64_t at = 0; at < count && !writer->error.code; at += PIECE) {
        lathe_array piece = lathe_vector(dtype, stored, count - at < PIECE ? count - at : PIECE);
        lathe_floats_store(dtype, piece.shape[0], values + at, stored);
        append(writer, tensor, &piece);
    }
    free(stored);
    return !writer->error.code;
}

static bool append_bytes(lathe_model_writer *writer, const entry *tensor, const void *bytes,
                         int64_t size) {
    char *zeros = bytes ? NULL : lathe_alloc(size < PIECE ? (size_t)size : PIECE, 1);
    for (int64_t at = 0; at < size && !writer->error.code; at += PIECE) {
        lathe_array piece = lathe_vector(LATHE_U8, bytes ? (char *)bytes + at : zeros,
                                         size - at < PIECE ? size - at : PIECE);
        append(writer, tensor, &piece);
        lathe_model_folder_release(writer->source, &piece);
    }
    free(zeros);
    return !writer->error.code;
}

bool lathe_model_writer_bytes(lathe_model_writer *writer, const char *name, const void *bytes) {
    const entry *tensor = seek(writer, name);
    return tensor && append_bytes(writer, tensor, bytes, (int64_t)lathe_array_bytes(&tensor->form));
}

bool lathe_model_writer_rows(lathe_model_writer *writer, const char *name,
                             const void *const *rows) {
    const entry *tensor = seek(writer, name);
    int64_t count = !tensor ? 0 : tensor->form.rank ? tensor->form.shape[0] : 1;
    for (int64_t row = 0; row < count; row++)
        append_bytes(writer, tensor, rows[row], (int64_t)lathe_array_bytes(&tensor->form) / count);
    return !writer->error.code;
}

bool lathe_model_writer_file(lathe_model_writer *writer, const char *name, const void *bytes,
                             size_t size) {
    if (writer->error.code)
        return false;
    char *path = lathe_path_join(writer->draft, name);
    bool ok = lathe_file_write(path, bytes, size, LATHE_WRITE_DURABLE, &writer->error);
    free(path);
    return ok;
}

bool lathe_model_writer_json(lathe_model_writer *writer, const char *name,
                             const lathe_json *value) {
    if (writer->error.code)
        return false;
    char *path = lathe_path_join(writer->draft, name);
    bool ok = lathe_json_save(value, path, LATHE_WRITE_DURABLE, &writer->error);
    free(path);
    return ok;
}

bool lathe_model_writer_state(lathe_model_writer *writer, const char *name,
                              const lathe_state *state) {
    if (writer->error.code)
        return false;
    char *path = lathe_path_join(writer->draft, name);
    lathe_json *metadata = new_metadata();
    bool ok = lathe_safetensors_save(path, state, metadata, &writer->error);
    lathe_json_free(metadata);
    free(path);
    return ok;
}

static bool finish_tensors(lathe_model_writer *writer) {
    for (size_t i = 0; i < writer->count && !writer->error.code; i++) {
        const entry *tensor = &writer->entries[i];
        if (tensor->dropped || tensor->written)
            continue;
        if (!tensor->form.data)
            return lathe_fail(&writer->error, LATHE_FAILED, "tensor '%s' was never written",
                              tensor->name);
        lathe_model_writer_bytes(writer, tensor->name, tensor->form.data);
    }
    for (size_t shard = 0; shard < writer->shards && !writer->error.code; shard++)
        if (fsync(writer->descriptors[shard]) != 0 && errno != EINVAL)
            fail_to_write(writer);
    return !writer->error.code;
}

static bool write_index(lathe_model_writer *writer) {
    if (lathe_same(shard_name(writer, 0), LATHE_MODEL_WEIGHTS) && writer->shards <= 1)
        return true;
    lathe_json *index = lathe_json_object();
    lathe_json *metadata = lathe_json_set(index, "metadata", lathe_json_object());
    lathe_json *map = lathe_json_set(index, "weight_map", lathe_json_object());
    double total = 0;
    for (const entry *at = writer->entries; at < writer->entries + writer->count; at++)
        if (!at->dropped) {
            lathe_json_set_text(map, at->name, shard_name(writer, at->shard));
            total += (double)lathe_array_bytes(&at->form);
        }
    lathe_json_set_number(metadata, "total_size", total);
    bool ok = lathe_model_writer_json(writer, LATHE_MODEL_INDEX, index);
    lathe_json_free(index);
    return ok;
}

static bool copy_side_files(lathe_model_writer *writer) {
    if (!writer->source)
        return true;
    lathe_strings names = lathe_folder_list(writer->source->path, false);
    for (size_t i = 0; i < names.count && !writer->error.code; i++) {
        char *from = lathe_path_join(writer->source->path, names.items[i]);
        char *to = lathe_path_join(writer->draft, names.items[i]);
        struct stat info;
        if (!is_weights(names.items[i]) && stat(from, &info) == 0 && S_ISREG(info.st_mode) &&
            !lathe_path_exists(to))
            lathe_file_copy(from, to, -1, &writer->error);
        free(from);
        free(to);
    }
    lathe_strings_free(&names);
    return !writer->error.code;
}

/* An earlier folder is moved aside, and removed only once the new one has its name. */
static bool take_name(lathe_model_writer *writer) {
    if (rename(writer->draft, writer->path) == 0)
        return true;
    char *aside = hidden_beside(writer->path);
    if (rename(writer->path, aside) != 0) {
        fail_to_write(writer);
    } else if (rename(writer->draft, writer->path) != 0) {
        fail_to_write(writer);
        rename(aside, writer->path);
    } else {
        lathe_remove(aside, NULL);
    }
    free(aside);
    return !writer->error.code;
}

bool lathe_model_writer_commit(lathe_model_writer *writer, lathe_error *error) {
    bool ok = begin(writer) && finish_tensors(writer) && write_index(writer) &&
              copy_side_files(writer) && check_target(writer) && take_name(writer);
    if (!ok)
        lathe_fail_from(error, &writer->error);
    lathe_model_writer_discard(writer);
    return ok;
}

void lathe_model_writer_discard(lathe_model_writer *writer) {
    if (!writer)
        return;
    for (size_t shard = 0; writer->descriptors && shard < writer->shards; shard++)
        if (writer->descriptors[shard] >= 0)
            close(writer->descriptors[shard]);
    if (writer->draft && lathe_path_exists(writer->draft))
        lathe_remove(writer->draft, NULL);
    for (size_t i = 0; i < writer->count; i++)
        free(writer->entries[i].name);
    free(writer->entries);
    free(writer->descriptors);
    free(writer->draft);
    free(writer->path);
    free(writer);
}
