#include "methods/pivot/lines.h"

#include "io/line_reader.h"

#include <inttypes.h>

bool lathe_pivot_read_lines(const char *path,
                            bool (*take)(void *context, const lathe_json *line, lathe_error *error),
                            void *context, lathe_error *error) {
    lathe_contents text = {0};
    bool ok = lathe_read_text(&text, path, NULL, error), any = false;
    lathe_line_reader lines = {.rest = text.bytes};
    for (const char *line; ok && (line = lathe_line_next(&lines)); any = true) {
        lathe_json *value = lathe_json_parse(line, strlen(line), &(lathe_error){0});
        ok = (value ? take(context, value, error)
                    : lathe_refuse(error, "is not JSON; each line holds one whole value")) ||
             lathe_error_at(error, "%s, line %" PRId64, lathe_path_name(path), lines.number);
        lathe_json_free(value);
    }
    lathe_buffer_free(&lines.line);
    lathe_contents_free(&text);
    return ok && (any || lathe_refuse(error, "%s is empty", lathe_path_name(path)));
}
