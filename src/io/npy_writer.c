#include "io/npy_writer.h"

#include <inttypes.h>
#define ZLIB_CONST
#include <zlib.h>

enum { CHUNK = 1 << 16, ZIP64_VERSION = 45, UTF8_NAMES = 1 << 11, NEW_YEAR_1980 = 0x21 };

typedef struct {
    char *name;
    uint64_t offset, size, packed;
    uint32_t crc;
} member;

struct lathe_npy_writer {
    lathe_draft draft;
    lathe_error error;
    bool archive, open;
    z_stream deflater;
    member *members;
    size_t count;
    size_t element_size, left; /* of the open array */
};

lathe_npy_writer *lathe_npy_open(const char *path, lathe_error *error) {
    lathe_npy_writer *writer = LATHE_NEW(lathe_npy_writer);
    writer->archive = lathe_ends_with(path, ".npz");
    if (lathe_draft_open(&writer->draft, path, error))
        return writer;
    free(writer);
    return NULL;
}

/* Little-endian integers, with a digit of `sizes` giving the bytes of each. */
static void put_integers(FILE *stream, const char *sizes, const uint64_t *values) {
    for (; *sizes; sizes++, values++)
        for (int i = 0; i < *sizes - '0'; i++)
            fputc((int)(*values >> 8 * i & 255), stream);
}

/* A member's header, before its data or in the directory. Sizes always go in the ZIP64 field, so
 * the header has one length, and can be written again once they are known. */
static void put_header(FILE *stream, const member *m, bool in_directory) {
    put_integers(stream, in_directory ? "42" : "4",
                 (uint64_t[]){in_directory ? 0x02014b50 : 0x04034b50, ZIP64_VERSION});
    put_integers(stream, "2222244422",
                 (uint64_t[]){ZIP64_VERSION, UTF8_NAMES, Z_DEFLATED, 0, NEW_YEAR_1980, m->crc,
                              UINT32_MAX, UINT32_MAX, strlen(m->name), in_directory ? 28 : 20});
    if (in_directory)
        put_integers(stream, "22244", (uint64_t[]){0, 0, 0, 0, UINT32_MAX});
    fputs(m->name, stream);
    put_integers(stream, in_directory ? "22888" : "2288",
                 (uint64_t[]){1, in_directory ? 24 : 16, m->size, m->packed, m->offset});
}

static void put_directory(const lathe_npy_writer *writer) {
    FILE *stream = writer->draft.stream;
    uint64_t start = (uint64_t)ftello(stream), count = writer->count;
    for (size_t i = 0; i < count; i++)
        put_header(stream, &writer->members[i], true);
    uint64_t end = (uint64_t)ftello(stream), few = count < UINT16_MAX ? count : UINT16_MAX;
    put_integers(stream, "4822448888",
                 (uint64_t[]){0x06064b50, 44, ZIP64_VERSION, ZIP64_VERSION, 0, 0, count, count,
                              end - start, start});
    put_integers(stream, "4484", (uint64_t[]){0x07064b50, 0, end, 1});
    put_integers(stream, "42222442",
                 (uint64_t[]){0x06054b50, 0, 0, few, few, end - start,
                              start < UINT32_MAX ? start : UINT32_MAX, 0});
}

static void deflate_into(lathe_npy_writer *writer, int flush) {
    uint8_t out[CHUNK];
    do {
        writer->deflater.next_out = out;
        writer->deflater.avail_out = sizeof out;
        deflate(&writer->deflater, flush);
        fwrite(out, 1, sizeof out - writer->deflater.avail_out, writer->draft.stream);
    } while (!writer->deflater.avail_out);
}

static void put_bytes(lathe_npy_writer *writer, const void *bytes, size_t size) {
    if (!writer->archive) {
        fwrite(bytes, 1, size, writer->draft.stream);
        return;
    }
    member *m = &writer->members[writer->count - 1];
    m->crc = (uint32_t)crc32_z(m->crc, bytes, size);
    for (size_t done = 0; done < size; done += CHUNK) {
        writer->deflater.next_in = (const uint8_t *)bytes + done;
        writer->deflater.avail_in = size - done < CHUNK ? (uInt)(size - done) : CHUNK;
        deflate_into(writer, Z_NO_FLUSH);
    }
}

static void end_array(lathe_npy_writer *writer) {
    if (writer->left)
        lathe_fail(&writer->error, LATHE_FAILED, "an array lacks %zu elements", writer->left);
    if (!writer->open)
        return;
    FILE *stream = writer->draft.stream;
    member *m = &writer->members[writer->count - 1];
    deflate_into(writer, Z_FINISH);
    m->size = writer->deflater.total_in;
    m->packed = writer->deflater.total_out;
    deflateEnd(&writer->deflater);
    writer->open = false;
    bool moved = fseeko(stream, (off_t)m->offset, SEEK_SET) == 0;
    put_header(stream, m, false);
    if (!moved || fseeko(stream, 0, SEEK_END) != 0)
        lathe_fail_errno(&writer->error, LATHE_FAILED, "cannot write %s", writer->draft.path);
}

/* NPY 1.0: a magic string, and the length of a description that is padded to 64 bytes. */
static void put_description(lathe_npy_writer *writer, const char *type, const lathe_array *form) {
    enum { PREFIX = 10 };
    lathe_buffer text = {0};
    char order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';
    lathe_buffer_format(&text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                        writer->element_size > 1 ? order : '|', type);
    for (int i = 0; i < form->rank; i++)
        lathe_buffer_format(&text, "%s%" PRId64, i ? ", " : "", form->shape[i]);
    lathe_buffer_add(&text, form->rank == 1 ? ",), }" : "), }");
    while ((PREFIX + text.length + 1) % 64)
        lathe_buffer_char(&text, ' ');
    lathe_buffer_char(&text, '\n');
    uint8_t prefix[PREFIX] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, text.length & 255, (uint8_t)(text.length >> 8)};
    put_bytes(writer, prefix, sizeof prefix);
    put_bytes(writer, text.data, text.length);
    lathe_buffer_free(&text);
}

void lathe_npy_declare(lathe_npy_writer *writer, const char *name, lathe_array form, bool truth) {
    static const char *const types[LATHE_DTYPE_COUNT] = {
        [LATHE_F32] = "f4", [LATHE_F64] = "f8", [LATHE_I64] = "i8",
        [LATHE_I32] = "i4", [LATHE_U8] = "u1",  [LATHE_F16] = "f2"};
    if (!writer)
        return;
    end_array(writer);
    if (!types[form.dtype])
        lathe_fail(&writer->error, LATHE_FAILED, "NumPy has no %s", lathe_dtype_name(form.dtype));
    if (writer->count && !writer->archive)
        lathe_fail(&writer->error, LATHE_FAILED, "an NPY file holds one array");
    /* Run lengths alone pack a mask nearly as well as a search does, many times faster. */
    if (!writer->error.code && writer->archive &&
        deflateInit2(&writer->deflater, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK)
        lathe_fail(&writer->error, LATHE_FAILED, "no memory for compressing");
    if (writer->error.code)
        return;
    member *m = LATHE_PUSH(writer->members, writer->count);
    *m = (member){lathe_format("%s.npy", name ? name : "arr_0"),
                  .offset = (uint64_t)ftello(writer->draft.stream)};
    writer->open = writer->archive;
    writer->element_size = lathe_dtype_size(form.dtype);
    writer->left = (size_t)lathe_array_count(&form);
    if (writer->archive)
        put_header(writer->draft.stream, m, false);
    put_description(writer, truth && form.dtype == LATHE_U8 ? "b1" : types[form.dtype], &form);
}

void lathe_npy_add(lathe_npy_writer *writer, const void *elements, size_t count) {
    if (writer && count > writer->left)
        lathe_fail(&writer->error, LATHE_FAILED, "more elements than the array has");
    if (!writer || writer->error.code || !count)
        return;
    writer->left -= count;
    put_bytes(writer, elements, count * writer->element_size);
}

void lathe_npy_put(lathe_npy_writer *writer, const char *name, lathe_array array) {
    lathe_npy_declare(writer, name, array, false);
    lathe_npy_add(writer, array.data, (size_t)lathe_array_count(&array));
}

static void free_writer(lathe_npy_writer *writer) {
    if (writer->open)
        deflateEnd(&writer->deflater);
    for (size_t i = 0; i < writer->count; i++)
        free(writer->members[i].name);
    free(writer->members);
    free(writer);
}

void lathe_npy_discard(lathe_npy_writer *writer) {
    if (!writer)
        return;
    lathe_draft_discard(&writer->draft);
    free_writer(writer);
}

bool lathe_npy_commit(lathe_npy_writer *writer, lathe_error *error) {
    if (!writer)
        return false;
    end_array(writer);
    if (writer->error.code) {
        lathe_fail_from(error, &writer->error);
        lathe_npy_discard(writer);
        return false;
    }
    if (writer->archive)
        put_directory(writer);
    bool ok = lathe_draft_commit(&writer->draft, LATHE_WRITE_QUICK, error);
    free_writer(writer);
    return ok;
}

bool lathe_npy_save(const char *path, lathe_array array, lathe_error *error) {
    lathe_npy_writer *writer = lathe_npy_open(path, error);
    lathe_npy_put(writer, NULL, array);
    return lathe_npy_commit(writer, error);
}
