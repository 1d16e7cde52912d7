#include "io/text_pieces.h"

#include "io/byte_source.h"
#include "io/limits.h"
#include "io/text_form.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A piece stays in a core's cache while it is parsed. */
enum { PIECE = 1 << 18, SMALLEST_FILE = 4 * PIECE, SAMPLE = 1 << 15, WINDOW = 1 << 10 };

struct lathe_pieces {
    int descriptor;
    struct stat opened;
    size_t mark; /* bytes of the byte-order mark */
    int64_t count;
    off_t *starts;    /* [count + 1] */
    int64_t *foreign; /* [count] as lathe_decode_narrow gives it */
    atomic_bool failed;
};

static bool read_at(int descriptor, char *out, size_t size, off_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, out + done, size - done, offset + (off_t)done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* Where a line starts past `offset`, or else the end of the file; -1 if that is too far. */
static off_t next_line(const lathe_pieces *self, off_t offset) {
    char bytes[WINDOW];
    for (off_t last = offset + LATHE_LONGEST_LINE; read_at(self->descriptor, bytes, WINDOW, offset);
         offset += WINDOW - 1) {
        if (offset > last)
            return -1;
        for (int i = 1; i < WINDOW; i++)
            if (bytes[i - 1] == '\n' || (bytes[i - 1] == '\r' && bytes[i] != '\n' && bytes[i]))
                return offset + i;
    }
    return self->opened.st_size;
}

static bool holds_narrow_text(lathe_pieces *self) {
    char bytes[SAMPLE];
    lathe_text_form form;
    if (!read_at(self->descriptor, bytes, SAMPLE, 0) || lathe_is_gzip(bytes, SAMPLE) ||
        lathe_text_form_find(bytes, SAMPLE, &form))
        return false;
    self->mark = form.mark;
    return form.unit == 1;
}

lathe_pieces *lathe_pieces_open(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size < SMALLEST_FILE)
        return NULL;
    lathe_pieces *self = LATHE_NEW(lathe_pieces);
    self->opened = info;
    self->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t most = (size_t)(info.st_size / PIECE) + 2;
    self->starts = lathe_alloc_data(most, sizeof *self->starts, NULL);
    self->foreign = lathe_alloc_data(most, sizeof *self->foreign, NULL);
    if (!self->starts || !self->foreign || !holds_narrow_text(self)) {
        lathe_pieces_close(self);
        return NULL;
    }
    for (off_t at = 0; at >= 0 && at < info.st_size;)
        self->starts[++self->count] = at = next_line(self, at + PIECE);
    if (self->starts[self->count] >= 0)
        return self;
    lathe_pieces_close(self);
    return NULL;
}

void lathe_pieces_close(lathe_pieces *self) {
    if (!self)
        return;
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->starts);
    free(self->foreign);
    free(self);
}

int64_t lathe_pieces_count(const lathe_pieces *self) {
    return self->count;
}

bool lathe_pieces_load(lathe_pieces *self, int64_t first, int64_t end, lathe_contents *text) {
    size_t size = (size_t)(self->starts[end] - self->starts[first]);
    char *bytes = size < lathe_memory_limit() ? malloc(size + 1) : NULL;
    *text = (lathe_contents){.bytes = bytes, .block = bytes, .size = size};
    if (bytes)
        bytes[size] = '\0';
    bool ok = bytes && read_at(self->descriptor, bytes, size, self->starts[first]) &&
              lathe_decode_narrow(text, first ? 0 : self->mark, &self->foreign[first], NULL);
    if (!ok)
        self->failed = true;
    return ok;
}

bool lathe_pieces_intact(const lathe_pieces *self) {
    struct stat now;
    return !self->failed && fstat(self->descriptor, &now) == 0 &&
           now.st_size == self->opened.st_size &&
           now.st_mtim.tv_sec == self->opened.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == self->opened.st_mtim.tv_nsec;
}

const char *lathe_pieces_encoding(const lathe_pieces *self) {
    int64_t foreign = 0;
    for (int64_t i = 0; i < self->count; i++)
        foreign += self->foreign[i];
    return lathe_narrow_encoding(foreign);
}
