/* Array files, and the little of the zip format that NPZ needs. */
#include "io/npy.h"

#include "base/files.h"
#include "io/limits.h"

#include <zlib.h>

enum { END_RECORD = 22, ZIP64_LOCATOR = 20, ZIP64_END = 56, ENTRY = 46, LOCAL_HEADER = 30 };

typedef struct {
    const char *name;
    uint64_t name_length, flags, method, checksum, size, packed_size, offset;
} member;

/* `size` bytes at `offset` if the file has them and they start with `magic`; else NULL. */
static const char *record_at(const lathe_contents *zip, uint64_t offset, uint64_t size,
                             const char *magic) {
    bool inside = offset <= zip->size && size <= zip->size - offset;
    return inside && memcmp(zip->bytes + offset, magic, strlen(magic)) == 0 ? zip->bytes + offset
                                                                            : NULL;
}

static uint64_t little(const char *at, size_t size) {
    return lathe_load_integer(at, size, false);
}

static bool refuse_damaged(lathe_error *error) {
    return lathe_refuse(error, "the archive is cut short or damaged; copy or download it again");
}

static bool find_directory(const lathe_contents *zip, uint64_t *offset, uint64_t *count) {
    for (uint64_t back = END_RECORD; back <= zip->size && back <= END_RECORD + 0xFFFF; back++) {
        const char *end = record_at(zip, zip->size - back, END_RECORD, "PK\5\6");
        if (!end)
            continue;
        const char *locator =
            record_at(zip, zip->size - back - ZIP64_LOCATOR, ZIP64_LOCATOR, "PK\6\7");
        const char *wide =
            locator ? record_at(zip, little(locator + 8, 8), ZIP64_END, "PK\6\6") : NULL;
        *count = wide ? little(wide + 32, 8) : little(end + 10, 2);
        *offset = wide ? little(wide + 48, 8) : little(end + 16, 4);
        return true;
    }
    return false;
}

/* Sizes that do not fit in 32 bits follow, in a fixed order, in the extra field with tag 1. */
static void read_zip64_sizes(member *m, const char *extra, uint64_t length) {
    while (length >= 4 && little(extra + 2, 2) <= length - 4) {
        uint64_t size = little(extra + 2, 2), used = 0;
        uint64_t *fields[] = {&m->size, &m->packed_size, &m->offset};
        for (size_t i = 0; little(extra, 2) == 1 && i < LATHE_COUNT(fields); i++)
            if (*fields[i] == UINT32_MAX && used + 8 <= size) {
                *fields[i] = little(extra + 4 + used, 8);
                used += 8;
            }
        extra += 4 + size;
        length -= 4 + size;
    }
}

static bool next_member(const lathe_contents *zip, uint64_t *offset, member *m) {
    const char *entry = record_at(zip, *offset, ENTRY, "PK\1\2");
    if (!entry)
        return false;
    *m = (member){.name = entry + ENTRY,
                  .name_length = little(entry + 28, 2),
                  .flags = little(entry + 8, 2),
                  .method = little(entry + 10, 2),
                  .checksum = little(entry + 16, 4),
                  .packed_size = little(entry + 20, 4),
                  .size = little(entry + 24, 4),
                  .offset = little(entry + 42, 4)};
    uint64_t extra = little(entry + 30, 2);
    uint64_t whole = ENTRY + m->name_length + extra + little(entry + 32, 2);
    if (!record_at(zip, *offset, whole, ""))
        return false;
    read_zip64_sizes(m, m->name + m->name_length, extra);
    *offset += whole;
    return true;
}

static bool read_member(lathe_stored_array *stored, const lathe_contents *zip, const member *m,
                        const atomic_bool *cancel, lathe_error *error) {
    const char *local = record_at(zip, m->offset, LOCAL_HEADER, "PK\3\4");
    uint64_t skip = local ? LOCAL_HEADER + little(local + 26, 2) + little(local + 28, 2) : 0;
    const char *packed = local ? record_at(zip, m->offset + skip, m->packed_size, "") : NULL;
    if (!packed)
        return refuse_damaged(error);
    if ((m->flags & 1) || (m->method != 0 && m->method != Z_DEFLATED))
        return lathe_refuse(error,
                            "it is encrypted or packed in a way that numpy.savez never uses");
    lathe_contents plain = {.bytes = packed, .size = m->packed_size};
    lathe_read_options options = {.limit = m->size + 1, .cancel = cancel};
    bool ok =
        m->method == 0 || lathe_inflate(&plain, packed, m->packed_size, true, &options, error);
    if (ok && (plain.size != m->size ||
               crc32_z(0, (const Bytef *)plain.bytes, plain.size) != m->checksum))
        ok = refuse_damaged(error);
    ok = ok && lathe_npy_parse(stored, plain.bytes, plain.size, error);
    lathe_contents_free(&plain);
    return ok;
}

/* By the sizes that they declare, to which members are held. They may all share the same bytes. */
static bool check_members(const lathe_contents *zip, uint64_t offset, uint64_t count,
                          lathe_error *error) {
    double total = 0;
    for (member m; count-- && next_member(zip, &offset, &m);)
        total += (double)m.size;
    return lathe_check_unpacking((double)zip->size, total, error) &&
           lathe_memory_fits(total, lathe_memory_limit(), error);
}

static bool read_npz(lathe_arrays *arrays, const lathe_contents *zip, const atomic_bool *cancel,
                     lathe_error *error) {
    uint64_t offset, count;
    if (!find_directory(zip, &offset, &count))
        return refuse_damaged(error);
    if (!check_members(zip, offset, count, error))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        member m;
        if (!next_member(zip, &offset, &m))
            return refuse_damaged(error);
        if (m.name_length < 4 || memcmp(m.name + m.name_length - 4, ".npy", 4) != 0)
            continue;
        /* Never data, and in dSprites a pickle. */
        if (m.name_length == 12 && memcmp(m.name, "metadata", 8) == 0)
            continue;
        lathe_stored_array *stored = LATHE_PUSH(arrays->items, arrays->count);
        stored->name = lathe_copy_bytes(m.name, m.name_length - 4);
        if (!lathe_still_wanted(cancel, error) || !read_member(stored, zip, &m, cancel, error))
            return lathe_error_at(error, "array '%.100s'", stored->name);
    }
    return true;
}

/* Workbooks are zip archives too, so the first member's name decides. */
static bool is_npz(const lathe_contents *contents) {
    const char *local = record_at(contents, 0, LOCAL_HEADER, "PK\3\4");
    uint64_t length = local ? little(local + 26, 2) : 0;
    return length >= 4 && record_at(contents, LOCAL_HEADER + length - 4, 4, ".npy");
}

bool lathe_holds_arrays(const lathe_contents *contents) {
    return lathe_is_npy(contents->bytes, contents->size) ||
           lathe_is_idx(contents->bytes, contents->size) || is_npz(contents);
}

bool lathe_arrays_parse(lathe_arrays *arrays, const lathe_contents *contents, const char *path,
                        const atomic_bool *cancel, lathe_error *error) {
    if (!lathe_holds_arrays(contents))
        return lathe_refuse(error, "%s: this is no NPY, NPZ or IDX file", path);
    if (is_npz(contents))
        return read_npz(arrays, contents, cancel, error) || lathe_error_at(error, "%s", path);
    lathe_stored_array *stored = LATHE_PUSH(arrays->items, arrays->count);
    stored->name = lathe_copy(lathe_path_name(path));
    bool ok = lathe_is_npy(contents->bytes, contents->size)
                  ? lathe_npy_parse(stored, contents->bytes, contents->size, error)
                  : lathe_idx_parse(stored, contents->bytes, contents->size, error);
    return ok || lathe_error_at(error, "%s", path);
}

bool lathe_arrays_read(lathe_arrays *arrays, const char *path, const atomic_bool *cancel,
                       lathe_error *error) {
    lathe_contents contents;
    bool ok = lathe_read_bytes(&contents, path, &(lathe_read_options){.cancel = cancel}, error) &&
              lathe_arrays_parse(arrays, &contents, path, cancel, error);
    lathe_contents_free(&contents);
    return ok;
}

const lathe_stored_array *lathe_arrays_find(const lathe_arrays *arrays, const char *name) {
    for (size_t i = 0; i < arrays->count; i++)
        if (lathe_same(arrays->items[i].name, name))
            return &arrays->items[i];
    return NULL;
}

void lathe_arrays_free(lathe_arrays *arrays) {
    for (size_t i = 0; i < arrays->count; i++) {
        free(arrays->items[i].name);
        free(arrays->items[i].array.data);
        lathe_strings_free(&arrays->items[i].texts);
    }
    free(arrays->items);
    *arrays = (lathe_arrays){0};
}

#define WIDEN(type)                                                                                \
    for (int64_t i = 0; i < count; i++)                                                            \
    out[i] = (double)((const type *)array->data)[first + i]

void lathe_array_to_doubles(const lathe_array *array, int64_t first, int64_t count, double *out) {
    if (array->dtype == LATHE_U8)
        WIDEN(uint8_t);
    else if (array->dtype == LATHE_I32)
        WIDEN(int32_t);
    else if (array->dtype == LATHE_I64)
        WIDEN(int64_t);
    else if (array->dtype == LATHE_F32)
        WIDEN(float);
    else
        WIDEN(double);
}
