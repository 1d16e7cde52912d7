/* The bytes of a file, a pipe or a built-in asset, gunzipped. A file is copied into memory
 * and never mapped: it may be saved again while it is parsed, and a mapping would then fault. */
#include "io/byte_source.h"

#include "base/assets.h"
#include "base/files.h"
#include "io/limits.h"
#include "io/text_form.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

enum { PIECE = 1 << 20, MOST_FROM_A_DEVICE = 16000000 /* such as a terminal */ };

bool lathe_still_wanted(const atomic_bool *cancel, lathe_error *error) {
    return !cancel || !atomic_load_explicit(cancel, memory_order_relaxed) ||
           lathe_fail(error, LATHE_CANCELLED, "cancelled");
}

void lathe_contents_free(lathe_contents *contents) {
    free(contents->block);
    *contents = (lathe_contents){0};
}

/* Makes room for one more piece and a NUL, and gives its address. */
static char *next_piece(lathe_contents *contents, size_t *capacity, lathe_error *error) {
    size_t needed = contents->size + PIECE + 1;
    if (needed > *capacity) {
        if (!lathe_memory_fits((double)contents->size, lathe_memory_limit(), error))
            return NULL;
        char *grown = realloc(contents->block, needed + needed / 2);
        if (!grown) {
            lathe_fail(error, LATHE_FAILED, "out of memory");
            return NULL;
        }
        *capacity = needed + needed / 2;
        contents->bytes = contents->block = grown;
    }
    return (char *)contents->block + contents->size;
}

static void add_piece(lathe_contents *contents, size_t size) {
    contents->size += size;
    ((char *)contents->block)[contents->size] = '\0';
}

bool lathe_is_gzip(const char *bytes, size_t size) {
    return size >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

bool lathe_refuse_compressed(int status, lathe_error *error) {
    return lathe_refuse(error, "the compressed data is %s; copy or download the file again",
                        status == Z_BUF_ERROR ? "cut short" : "damaged");
}

bool lathe_inflate(lathe_contents *contents, const char *bytes, size_t size, bool raw,
                   const lathe_read_options *options, lathe_error *error) {
    *contents = (lathe_contents){.compressed = true};
    z_stream stream = {.next_in = (const Bytef *)bytes};
    if (inflateInit2(&stream, raw ? -MAX_WBITS : MAX_WBITS + 16) != Z_OK)
        return lathe_fail(error, LATHE_FAILED, "out of memory");
    size_t capacity = 0, left = size;
    int status = Z_OK;
    char *piece = NULL;
    while (status == Z_OK && !contents->partial) {
        bool wanted = lathe_still_wanted(options->cancel, error) &&
                      lathe_check_unpacking((double)size, (double)contents->size, error);
        piece = wanted ? next_piece(contents, &capacity, error) : NULL;
        if (!piece)
            break;
        stream.avail_in = left < PIECE ? (uInt)left : PIECE;
        stream.next_out = (Bytef *)piece;
        stream.avail_out = PIECE;
        status = inflate(&stream, Z_NO_FLUSH);
        add_piece(contents, PIECE - stream.avail_out);
        left = size - (size_t)((const char *)stream.next_in - bytes);
        if (status == Z_STREAM_END && !raw && lathe_is_gzip((const char *)stream.next_in, left))
            status = inflateReset(&stream); /* as bgzip and `cat a.gz b.gz` leave them */
        contents->partial = options->limit && status == Z_OK && contents->size >= options->limit;
    }
    inflateEnd(&stream);
    if (!piece)
        return false;
    return status == Z_STREAM_END || contents->partial || lathe_refuse_compressed(status, error);
}

/* Takes note of the last `added` bytes. Binary data has no lines, and JSON needs none. */
static bool check_lines(const lathe_contents *contents, size_t added, size_t *line_start,
                        lathe_error *error) {
    const char *piece = contents->bytes + contents->size - added;
    if (memchr(piece, '\n', added) || memchr(piece, '\r', added))
        *line_start = contents->size;
    if (contents->size - *line_start <= LATHE_LONGEST_LINE)
        return true;
    *line_start = contents->size;
    return strchr("[{", contents->bytes[strspn(contents->bytes, "\xef\xbb\xbf \t\r\n")]) ||
           lathe_text_form_find(contents->bytes, PIECE, &(lathe_text_form){0}) ||
           lathe_refuse(error, "a line is longer than the limit of 256 MB; break it into lines");
}

size_t lathe_read_some(int descriptor, char *out, size_t room, const atomic_bool *cancel,
                       lathe_error *error) {
    while (lathe_still_wanted(cancel, error)) {
        if (poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 50) <= 0)
            continue;
        ssize_t got = read(descriptor, out, room);
        if (got >= 0)
            return (size_t)got;
        if (errno != EINTR && errno != EAGAIN)
            return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot be read");
    }
    return 0;
}

static bool read_stream(lathe_contents *contents, int descriptor, const lathe_read_options *options,
                        lathe_error *error) {
    size_t capacity = 0, line_start = 0;
    struct stat info;
    bool device = fstat(descriptor, &info) == 0 && S_ISCHR(info.st_mode);
    for (char *piece; (piece = next_piece(contents, &capacity, error));) {
        size_t got = lathe_read_some(descriptor, piece, PIECE, options->cancel, error);
        add_piece(contents, got);
        if (error->code || (got && !check_lines(contents, got, &line_start, error)))
            return false;
        if (device && contents->size > MOST_FROM_A_DEVICE)
            return lathe_refuse(error, "this is a device, and the limit for one is 16 MB");
        /* Going past the limit leaves enough of a gzip stream to unpack that much. */
        contents->partial = options->limit && contents->size > options->limit;
        if (got == 0 || contents->partial)
            return true;
    }
    return false;
}

static bool read_file(lathe_contents *contents, const char *path, const lathe_read_options *options,
                      lathe_error *error) {
    struct stat info;
    if (stat(path, &info) != 0)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot be read");
    if (S_ISDIR(info.st_mode))
        return lathe_refuse(error, "this is a folder; name a file in it");
    if (options->limit && !S_ISREG(info.st_mode))
        return lathe_refuse(error, "a pipe can be read only once, so it has no preview");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot be read");
    bool ok = read_stream(contents, descriptor, options, error);
    struct stat after;
    if (ok && !options->limit && S_ISREG(info.st_mode) && fstat(descriptor, &after) == 0 &&
        after.st_size != info.st_size)
        ok = lathe_refuse(error, "it changed while it was read; try again once it is saved");
    close(descriptor);
    return ok;
}

bool lathe_read_bytes(lathe_contents *contents, const char *path, const lathe_read_options *options,
                      lathe_error *error) {
    static const char builtin[] = "builtin:";
    static const lathe_read_options defaults;
    options = options ? options : &defaults;
    *contents = (lathe_contents){0};
    const lathe_asset *asset =
        lathe_starts_with(path, builtin) ? lathe_asset_find(path + strlen(builtin)) : NULL;
    if (asset)
        *contents = (lathe_contents){.bytes = asset->bytes, .size = asset->size};
    lathe_error cause = {0};
    bool ok = asset || read_file(contents, path, options, &cause);
    if (ok && lathe_is_gzip(contents->bytes, contents->size)) {
        lathe_contents unpacked;
        ok = lathe_inflate(&unpacked, contents->bytes, contents->size, false, options, &cause);
        lathe_contents_free(contents);
        *contents = unpacked;
    }
    return ok || lathe_fail(error, cause.code, "%s: %s", path, cause.message);
}
