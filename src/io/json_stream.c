#include "io/json_stream.h"

#include "io/limits.h"
#include "io/text_stream.h"

#include <inttypes.h>

typedef enum { LINES, ARRAY, OBJECTS } container;

struct lathe_json_stream {
    lathe_text_stream *source;
    char *path;
    lathe_buffer text; /* from the present record on */
    size_t at;
    int64_t dropped; /* bytes that came before `text` */
    container kind;
    char line_end;
    bool inside; /* the array */
    int64_t index, line;
    lathe_error error;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Reads on, dropping what lies before `at`. */
static bool read_more(lathe_json_stream *self) {
    lathe_buffer *text = &self->text;
    if (self->at) {
        memmove(text->data, text->data + self->at, text->length - self->at);
        lathe_buffer_truncate(text, text->length - self->at);
        self->dropped += (int64_t)self->at;
        self->at = 0;
    }
    if (text->length > LATHE_LONGEST_LINE)
        lathe_refuse(&self->error,
                     "%s, line %" PRId64 ": a record of over 256 MB starts here; the format must "
                     "be a JSON array of records, or JSON Lines",
                     self->path, self->line);
    return !self->error.code && lathe_text_stream_read(self->source, text, &self->error);
}

/* The byte `offset` past `at`, or NUL at the end. */
static char byte_at(lathe_json_stream *self, size_t offset) {
    while (self->at + offset >= self->text.length)
        if (!read_more(self))
            return '\0';
    return self->text.data[self->at + offset];
}

static char skip_blanks(lathe_json_stream *self) {
    char c;
    for (; is_blank(c = byte_at(self, 0)); self->at++)
        self->line += c == self->line_end;
    return c;
}

/* The offset of the first of `stops` from `offset` on, or of the end. */
static size_t find(lathe_json_stream *self, size_t offset, const char *stops) {
    for (char c; (c = byte_at(self, offset)) && !strchr(stops, c);)
        offset += strcspn(self->text.data + self->at + offset, stops);
    return offset;
}

/* Past the string whose text starts at `offset`. No string holds a line end, so one closes it. */
static size_t skip_string(lathe_json_stream *self, size_t offset) {
    while (true) {
        offset = find(self, offset, "\"\\\n");
        char c = byte_at(self, offset);
        if (c != '\\')
            return offset + (c == '"');
        offset += byte_at(self, offset + 1) ? 2 : 1;
    }
}

/* Up to the bracket that closes the value, or else to the comma or bracket after it. */
static size_t value_size(lathe_json_stream *self) {
    size_t offset = 0;
    for (int64_t depth = 0;;) {
        offset = find(self, offset, depth ? "\"[]{}" : "\"[]{},");
        char c = byte_at(self, offset);
        if (!c || (!depth && offset && (c == ',' || c == ']')))
            return offset;
        offset = c == '"' ? skip_string(self, offset + 1) : offset + 1;
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if (depth <= 0 && c != '"')
            return offset;
    }
}

/* Looks at the first piece only. A first line that ends its bracket and is followed by others is a
 * line, as in a file with a list of messages on each. */
static void find_container(lathe_json_stream *self) {
    byte_at(self, 0);
    const char *text = lathe_buffer_text(&self->text);
    self->line_end = strchr(text, '\r') && !strchr(text, '\n') ? '\r' : '\n';
    char first = skip_blanks(self);
    if (first != '[' && first != '{')
        return;
    const char *at = self->text.data + self->at, *end = strchrnul(at, self->line_end);
    bool alone = at + 1 + strspn(at + 1, " \t\r") >= end, quoted = false;
    int depth = 0;
    for (; at < end; at++) {
        quoted ^= *at == '"';
        at += quoted && *at == '\\' && at + 1 < end;
        depth += quoted ? 0 : (*at == '[') - (*at == ']');
    }
    if (first == '{')
        self->kind = alone ? OBJECTS : LINES;
    else
        self->kind = !depth && end[strspn(end, " \t\r\n")] ? LINES : ARRAY;
}

lathe_json_stream *lathe_json_stream_open(const char *path, const atomic_bool *cancel,
                                          lathe_error *error) {
    lathe_text_stream *source = lathe_text_stream_open(path, "JSON or JSON Lines", cancel, error);
    if (!source)
        return NULL;
    lathe_json_stream *self = LATHE_NEW(lathe_json_stream);
    *self = (lathe_json_stream){.source = source, .path = lathe_copy(path), .line = 1};
    find_container(self);
    return self;
}

void lathe_json_stream_close(lathe_json_stream *self) {
    if (!self)
        return;
    lathe_text_stream_close(self->source);
    lathe_buffer_free(&self->text);
    free(self->path);
    free(self);
}

/* Moves to the next record's first byte. */
static bool reach_record(lathe_json_stream *self) {
    for (char c; (c = skip_blanks(self)); self->at++) {
        if (self->kind == ARRAY && c == (self->inside ? ']' : '['))
            self->inside = !self->inside;
        else if (self->kind == LINES || c != ',')
            return true;
    }
    return false;
}

bool lathe_json_stream_next(lathe_json_stream *self, lathe_json_record *record,
                            lathe_error *error) {
    bool by_line = false;
    size_t size = 0;
    if (reach_record(self)) {
        by_line = !self->inside && (self->kind != OBJECTS || byte_at(self, 0) != '{');
        size = by_line ? find(self, 0, (char[]){self->line_end, '\0'}) : value_size(self);
    }
    if (self->error.code)
        return lathe_fail_from(error, &self->error);
    if (!size)
        return false;
    const char *text = self->text.data + self->at;
    while (is_blank(text[size - 1]))
        size--;
    *record = (lathe_json_record){text, size, self->index++, self->line};
    for (const char *at = text;
         !by_line && (at = memchr(at, self->line_end, (size_t)(text + size - at))); at++)
        self->line++;
    self->at += size;
    return true;
}

bool lathe_json_stream_is_array(const lathe_json_stream *self) {
    return self->kind == ARRAY;
}

bool lathe_json_stream_is_cut(const lathe_json_stream *self) {
    return self->inside;
}

double lathe_json_stream_progress(const lathe_json_stream *self) {
    double used = (double)self->dropped + (double)self->at;
    double decoded = (double)self->dropped + (double)self->text.length;
    return lathe_text_stream_progress(self->source) * (decoded > 0 ? used / decoded : 1);
}

bool lathe_json_sink_open(lathe_json_sink *sink, const char *path, bool array, lathe_error *error) {
    *sink = (lathe_json_sink){.array = array};
    return lathe_draft_open(&sink->draft, path, error);
}

void lathe_json_sink_add(lathe_json_sink *sink, const char *text) {
    if (sink->array)
        fprintf(sink->draft.stream, "%c\n  %s", sink->count ? ',' : '[', text);
    else
        fprintf(sink->draft.stream, "%s\n", text);
    sink->count++;
}

void lathe_json_sink_add_value(lathe_json_sink *sink, const lathe_json *value) {
    char *text = lathe_json_text(value, false);
    lathe_json_sink_add(sink, text);
    free(text);
}

bool lathe_json_sink_commit(lathe_json_sink *sink, lathe_error *error) {
    if (sink->array)
        fputs(sink->count ? "\n]\n" : "[]\n", sink->draft.stream);
    return lathe_draft_commit(&sink->draft, LATHE_WRITE_DURABLE, error);
}
