#include "io/json_lines.h"

#include "base/plain_file.h"
#include "io/limits.h"

#include <fcntl.h>
#include <unistd.h>

enum { PIECE = 1 << 16 };

/* Of a line past the limit only the start is kept, which is no JSON. */
static void hold(lathe_buffer *line, int64_t *length, const char *bytes, size_t size) {
    *length += (int64_t)size;
    if (*length <= LATHE_LONGEST_LINE)
        lathe_buffer_bytes(line, bytes, size);
    else
        lathe_buffer_truncate(line, 1);
}

void lathe_lines_visit(const char *path, int64_t *offset,
                       void (*visit)(void *context, const char *line, size_t length),
                       void *context) {
    int descriptor = lathe_file_size(path) > *offset ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    char *piece = lathe_alloc(PIECE, 1);
    lathe_buffer line = {0};
    int64_t length = 0;
    for (ssize_t got; (got = pread(descriptor, piece, PIECE, *offset + length)) > 0;) {
        const char *at = piece;
        for (const char *end; (end = memchr(at, '\n', (size_t)(piece + got - at))); at = end + 1) {
            hold(&line, &length, at, (size_t)(end - at));
            if (visit)
                visit(context, lathe_buffer_text(&line), line.length);
            *offset += length + 1;
            length = 0;
            lathe_buffer_truncate(&line, 0);
        }
        hold(&line, &length, at, (size_t)(piece + got - at));
    }
    lathe_buffer_free(&line);
    free(piece);
    close(descriptor);
}

static void push_line(void *array, const char *line, size_t length) {
    lathe_json *value = lathe_json_parse(line, length, NULL);
    if (value)
        lathe_json_push(array, value);
}

void lathe_lines_read(const char *path, int64_t *offset, lathe_json *array) {
    lathe_lines_visit(path, offset, push_line, array);
}

static bool cannot_write(const char *path, lathe_error *error) {
    return lathe_fail_errno(error, LATHE_FAILED, "cannot write %s", path);
}

bool lathe_lines_open(lathe_lines *lines, const char *path, int64_t size, lathe_error *error) {
    if (!lathe_plain_check(path, error))
        return false;
    int64_t present = lathe_file_size(path);
    if (size < 0 || size > present) {
        size = 0;
        lathe_lines_visit(path, &size, NULL, NULL);
    }
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
        return cannot_write(path, error);
    *lines = (lathe_lines){lathe_copy(path), descriptor};
    return size >= present || ftruncate(descriptor, size) == 0 || cannot_write(path, error);
}

bool lathe_lines_write(lathe_lines *lines, const lathe_buffer *text, lathe_error *error) {
    off_t size = text->length ? lseek(lines->descriptor, 0, SEEK_END) : 0;
    if (lathe_write_all(lines->descriptor, text->data, text->length))
        return true;
    cannot_write(lines->path, error);
    /* Taking it back leaves no torn line, and on a full disk the room to record the failure. */
    if (size >= 0 && ftruncate(lines->descriptor, size) != 0)
        cannot_write(lines->path, error);
    return false;
}

bool lathe_lines_append(lathe_lines *lines, const lathe_json *value, lathe_error *error) {
    lathe_buffer text = {0};
    lathe_json_write(&text, value, false);
    lathe_buffer_char(&text, '\n');
    bool ok = lathe_lines_write(lines, &text, error);
    lathe_buffer_free(&text);
    return ok;
}

bool lathe_lines_sync(lathe_lines *lines, lathe_error *error) {
    return fsync(lines->descriptor) == 0 || cannot_write(lines->path, error);
}

void lathe_lines_close(lathe_lines *lines) {
    if (lines->path)
        close(lines->descriptor);
    free(lines->path);
    *lines = (lathe_lines){0};
}
