#include "io/safetensors.h"

#include "base/plain_file.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "arrays are stored as they lie in memory");

enum { LONGEST_HEADER = 100000000 }; /* the format's own limit */

static bool read_size(const lathe_json *value, double *size) {
    *size = lathe_json_to_number(value, -1);
    return *size >= 0 && *size < 0x1p53 && *size == floor(*size);
}

static bool read_entry(const lathe_json *entry, char *data, size_t size, lathe_array *array,
                       lathe_error *error) {
    const char *dtype = lathe_json_get_text(entry, "dtype", "");
    if (lathe_same(dtype, "BOOL")) /* a byte each, as in the causal masks of some GPT-2 files */
        dtype = "U8";
    *array = (lathe_array){0};
    while (!lathe_same(lathe_dtype_name(array->dtype), dtype))
        if (++array->dtype == LATHE_DTYPE_COUNT)
            return lathe_refuse(error, "its type '%s' is not supported", dtype);

    const lathe_json *shape = lathe_json_get(entry, "shape");
    if (!lathe_json_is(shape, LATHE_JSON_ARRAY) || shape->count > LATHE_MAX_RANK)
        return lathe_refuse(error, "its shape is missing or has over %d axes", LATHE_MAX_RANK);
    double bytes = (double)lathe_dtype_size(array->dtype), span = bytes, extent, begin, end;
    LATHE_JSON_EACH (axis, shape) {
        /* An axis of 0 must not hide others whose product no integer holds. */
        if (!read_size(axis, &extent) || (span *= fmax(extent, 1)) >= 0x1p53)
            return lathe_refuse(error, "its shape is not a list of sizes, or is past 2^53 bytes");
        bytes *= extent;
        array->shape[array->rank++] = (int64_t)extent;
    }
    const lathe_json *offsets = lathe_json_get(entry, "data_offsets");
    if (!read_size(lathe_json_at(offsets, 0), &begin) ||
        !read_size(lathe_json_at(offsets, 1), &end) || end - begin != bytes)
        return lathe_refuse(error, "its offsets do not match its shape");
    if (end > (double)size)
        return lathe_refuse(error, "it ends past the end of the file, which may be cut short");
    array->data = data + (size_t)begin;
    return true;
}

static bool read_header(lathe_safetensors *file, lathe_error *error) {
    uint64_t length;
    memcpy(&length, file->mapping, sizeof length);
    if (memcmp(file->mapping, "version ", sizeof length) == 0)
        return lathe_refuse(error, "only a Git LFS pointer; `git lfs pull` fetches the weights");
    if (length > file->size - sizeof length)
        return lathe_refuse(error, "not a safetensors file, or cut short inside its header");
    if (length > LONGEST_HEADER)
        return lathe_refuse(error, "its header is past the format's limit of 100 MB");
    char *text = (char *)file->mapping + sizeof length;
    lathe_json *header = lathe_json_parse(text, length, error);
    if (!lathe_json_is(header, LATHE_JSON_OBJECT)) {
        lathe_json_free(header);
        lathe_refuse(error, "not an object");
        return lathe_error_at(error, "header");
    }
    file->metadata = lathe_json_take(header, "__metadata__");
    if (!lathe_json_is(file->metadata, LATHE_JSON_OBJECT))
        lathe_json_replace(&file->metadata, lathe_json_object());
    LATHE_JSON_EACH (entry, header) {
        lathe_array array;
        if (!read_entry(entry, text + length, file->size - sizeof length - length, &array, error)) {
            lathe_error_at(error, "tensor '%s'", entry->key);
            break;
        }
        lathe_state_add(&file->state, entry->key, array);
        if (lathe_same(lathe_json_get_text(entry, "dtype", ""), "BOOL"))
            lathe_strings_add(&file->booleans, entry->key);
    }
    lathe_json_free(header);
    return !error->code;
}

static bool map_file(lathe_safetensors *file, int descriptor, lathe_error *error) {
    struct stat info;
    if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size < 10)
        return lathe_refuse(error, "not a safetensors file, or an empty one");
    void *mapping = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED)
        return lathe_fail_errno(error, LATHE_FAILED, "cannot be mapped");
    file->mapping = mapping;
    file->size = (size_t)info.st_size;
    return read_header(file, error);
}

bool lathe_safetensors_open(lathe_safetensors *file, const char *path, lathe_error *error) {
    *file = (lathe_safetensors){0};
    if (!lathe_plain_check(path, error))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
    lathe_error cause = {0};
    bool ok = map_file(file, descriptor, &cause);
    close(descriptor);
    if (!ok)
        lathe_safetensors_close(file);
    return ok || lathe_fail(error, cause.code, "%s: %s", path, cause.message);
}

void lathe_safetensors_close(lathe_safetensors *file) {
    lathe_state_free(&file->state);
    lathe_strings_free(&file->booleans);
    lathe_json_free(file->metadata);
    if (file->mapping)
        munmap(file->mapping, file->size);
    *file = (lathe_safetensors){0};
}

lathe_json *lathe_safetensors_entry(const lathe_array *array, size_t offset) {
    lathe_json *entry = lathe_json_object();
    lathe_json_set_text(entry, "dtype", lathe_dtype_name(array->dtype));
    lathe_json *shape = lathe_json_set(entry, "shape", lathe_json_array());
    for (int axis = 0; axis < array->rank; axis++)
        lathe_json_push(shape, lathe_json_number((double)array->shape[axis]));
    double offsets[] = {(double)offset, (double)(offset + lathe_array_bytes(array))};
    lathe_json_set(entry, "data_offsets", lathe_json_numbers(offsets, 2));
    return entry;
}

lathe_buffer lathe_safetensors_header(const lathe_json *header) {
    lathe_buffer text = {0};
    lathe_buffer_bytes(&text, &(uint64_t){0}, sizeof(uint64_t));
    lathe_json_write(&text, header, false);
    while (text.length % 8)
        lathe_buffer_char(&text, ' ');
    memcpy(text.data, &(uint64_t){text.length - sizeof(uint64_t)}, sizeof(uint64_t));
    return text;
}

bool lathe_safetensors_save(const char *path, const lathe_state *state, const lathe_json *metadata,
                            lathe_error *error) {
    lathe_draft draft;
    if (!lathe_draft_open(&draft, path, error))
        return false;
    /* The widest types go first, which aligns every array without gaps between them. */
    lathe_json *header = lathe_json_object();
    lathe_json_set(header, "__metadata__", lathe_json_copy(metadata));
    const lathe_array **order = lathe_alloc(state->count, sizeof *order);
    size_t placed = 0, offset = 0;
    for (size_t width = 8; width; width /= 2)
        for (size_t i = 0; i < state->count; i++) {
            const lathe_array *array = &state->items[i].array;
            if (lathe_dtype_size(array->dtype) != width)
                continue;
            lathe_json_set(header, state->items[i].name, lathe_safetensors_entry(array, offset));
            offset += lathe_array_bytes(array);
            order[placed++] = array;
        }
    lathe_buffer text = lathe_safetensors_header(header);
    fwrite(text.data, 1, text.length, draft.stream);
    for (size_t i = 0; i < placed; i++)
        if (lathe_array_bytes(order[i]))
            fwrite(order[i]->data, 1, lathe_array_bytes(order[i]), draft.stream);
    lathe_buffer_free(&text);
    lathe_json_free(header);
    free(order);
    return lathe_draft_commit(&draft, LATHE_WRITE_DURABLE, error);
}
