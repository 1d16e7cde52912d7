#include "methods/pivot/lines.h"

bool lathe_pivot_read_lines(const char *path,
                            bool (*take)(void *context, const lathe_json *line, lathe_error *error),
                            void *context, lathe_error *error) {
    lathe_contents text = {0};
    bool ok = lathe_read_text(&text, path, NULL, error), any = false;
    const char *at = text.bytes;
    for (size_t number = 1; ok && *at; number++) {
        size_t length = strcspn(at, "\r\n");
        if (strspn(at, " \t") < length) {
            lathe_json *line = lathe_json_parse(at, length, &(lathe_error){0});
            ok = (line ? take(context, line, error)
                       : lathe_refuse(error, "is not JSON; each line holds one whole value")) ||
                 lathe_error_at(error, "%s, line %zu", lathe_path_name(path), number);
            lathe_json_free(line);
            any = true;
        }
        at += length + (lathe_starts_with(at + length, "\r\n") ? 2 : at[length] != '\0');
    }
    lathe_contents_free(&text);
    return ok && (any || lathe_refuse(error, "%s is empty", lathe_path_name(path)));
}
