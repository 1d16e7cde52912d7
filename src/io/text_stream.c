#include "io/text_stream.h"

#include "io/byte_source.h"
#include "io/limits.h"
#include "io/text_form.h"

#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { PIECE = 1 << 18 };

struct lathe_text_stream {
    char *path;
    int descriptor;
    const atomic_bool *cancel;
    int64_t size, taken; /* bytes of the file: in all (-1 for a pipe), and read so far */
    int64_t unpacked;
    bool compressed, ended;
    z_stream zlib;
    lathe_text_form form;
    size_t waiting; /* bytes in `plain` that are not yet decoded */
    char packed[PIECE], plain[PIECE];
};

/* Fills `out` unless the file ends. */
static size_t read_file(lathe_text_stream *self, char *out, size_t room, lathe_error *error) {
    size_t size = 0;
    for (size_t got = 1; got && size < room; size += got)
        got = lathe_read_some(self->descriptor, out + size, room - size, self->cancel, error);
    self->taken += (int64_t)size;
    return size;
}

static bool has_packed_bytes(lathe_text_stream *self, lathe_error *error) {
    if (!self->zlib.avail_in) {
        self->zlib.next_in = (Bytef *)self->packed;
        self->zlib.avail_in = (uInt)read_file(self, self->packed, PIECE, error);
    }
    return self->zlib.avail_in > 0;
}

static size_t unpack(lathe_text_stream *self, char *out, size_t room, lathe_error *error) {
    z_stream *zlib = &self->zlib;
    zlib->next_out = (Bytef *)out;
    zlib->avail_out = (uInt)room;
    int status = Z_OK;
    while (status == Z_OK && zlib->avail_out) {
        has_packed_bytes(self, error);
        status = inflate(zlib, Z_NO_FLUSH);
        if (status == Z_STREAM_END && has_packed_bytes(self, error) && *zlib->next_in == 0x1f)
            status = inflateReset(zlib); /* as bgzip and `cat a.gz b.gz` leave them */
    }
    if (status != Z_OK && status != Z_STREAM_END)
        lathe_refuse_compressed(status, error);
    self->unpacked += (int64_t)(room - zlib->avail_out);
    lathe_check_unpacking((double)(self->size < 0 ? self->taken : self->size),
                          (double)self->unpacked, error);
    return room - zlib->avail_out;
}

static void fill(lathe_text_stream *self, lathe_error *error) {
    size_t room = PIECE - self->waiting;
    size_t got =
        (self->compressed ? unpack : read_file)(self, self->plain + self->waiting, room, error);
    self->waiting += got;
    self->ended = got < room;
}

static void use_up(lathe_text_stream *self, size_t used) {
    self->waiting -= used;
    memmove(self->plain, self->plain + used, self->waiting);
}

static bool start(lathe_text_stream *self, const char *wanted, lathe_error *error) {
    struct stat info;
    if (self->descriptor < 0 || fstat(self->descriptor, &info) != 0)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot be read");
    if (S_ISDIR(info.st_mode))
        return lathe_refuse(error, "this is a folder; name a file in it");
    self->size = S_ISREG(info.st_mode) ? info.st_size : -1;
    fill(self, error);
    if (lathe_is_gzip(self->plain, self->waiting)) {
        memcpy(self->packed, self->plain, self->waiting);
        self->zlib = (z_stream){.next_in = (Bytef *)self->packed, .avail_in = (uInt)self->waiting};
        if (inflateInit2(&self->zlib, MAX_WBITS + 16) != Z_OK)
            return lathe_fail(error, LATHE_FAILED, "out of memory");
        self->compressed = true;
        self->waiting = 0;
        fill(self, error);
    }
    const char *kind = lathe_text_form_find(self->plain, self->waiting, &self->form);
    if (kind && lathe_ends_with(kind, " as CSV"))
        return lathe_refuse(error, "this is %.*s; the format must be %s", (int)strcspn(kind, ";"),
                            kind, wanted);
    if (kind)
        return lathe_refuse(error, "this is %s", kind);
    use_up(self, self->form.mark);
    return !error->code;
}

lathe_text_stream *lathe_text_stream_open(const char *path, const char *wanted,
                                          const atomic_bool *cancel, lathe_error *error) {
    lathe_text_stream *self = LATHE_NEW(lathe_text_stream);
    self->path = lathe_copy(path);
    self->cancel = cancel;
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    lathe_error cause = {0};
    if (start(self, wanted, &cause))
        return self;
    lathe_fail(error, cause.code, "%s: %s", path, cause.message);
    lathe_text_stream_close(self);
    return NULL;
}

void lathe_text_stream_close(lathe_text_stream *self) {
    if (!self)
        return;
    if (self->compressed)
        inflateEnd(&self->zlib);
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->path);
    free(self);
}

bool lathe_text_stream_read(lathe_text_stream *self, lathe_buffer *out, lathe_error *error) {
    lathe_error cause = {0};
    if (!self->ended && self->waiting < PIECE / 2)
        fill(self, &cause);
    if (!cause.code && self->ended && self->size >= 0 && !self->compressed &&
        self->taken < self->size)
        lathe_refuse(&cause, "it changed while it was read; try again once it is saved");
    if (cause.code)
        return lathe_fail(error, cause.code, "%s: %s", self->path, cause.message);
    size_t used = lathe_text_form_decode(self->form, self->plain, self->waiting, self->ended, out);
    use_up(self, used);
    return used > 0;
}

double lathe_text_stream_progress(const lathe_text_stream *self) {
    double behind = (double)self->taken - (self->compressed ? self->zlib.avail_in : 0);
    return self->size > 0 ? fmin(behind / (double)self->size, 1) : NAN;
}
