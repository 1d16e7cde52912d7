#include "io/line_reader.h"

#include <string.h>

char *lathe_line_next(lathe_line_reader *reader) {
    while (reader->rest && *reader->rest) {
        size_t length = strcspn(reader->rest, "\r\n");
        const char *end = reader->rest + length;
        lathe_buffer_truncate(&reader->line, 0);
        lathe_buffer_bytes(&reader->line, reader->rest, length);
        reader->rest = end + (lathe_starts_with(end, "\r\n") ? 2 : *end != '\0');
        reader->number++;
        char *line = lathe_trim(reader->line.data);
        if (*line)
            return line;
    }
    return NULL;
}
