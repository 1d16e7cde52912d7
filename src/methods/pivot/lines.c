#include "methods/pivot/lines.h"

#include "io/json_stream.h"

#include <inttypes.h>

bool lathe_pivot_read_lines(const char *path,
                            bool (*take)(void *context, const lathe_json *line, lathe_error *error),
                            void *context, lathe_error *error) {
    const char *name = lathe_path_name(path);
    lathe_json_stream *stream = lathe_json_stream_open(path, NULL, error);
    bool ok = stream, any = false;
    for (lathe_json_record record; ok && lathe_json_stream_next(stream, &record, error);) {
        lathe_json *line = lathe_json_parse(record.text, record.size, &(lathe_error){0});
        ok = (line ? take(context, line, error)
                   : lathe_refuse(error, "is not JSON; each line holds one whole value")) ||
             lathe_error_at(error, "%s, line %" PRId64, name, record.line);
        lathe_json_free(line);
        any = true;
    }
    ok =
        ok && !error->code &&
        (!lathe_json_stream_is_cut(stream) || lathe_refuse(error, "%s ends inside its list", name));
    lathe_json_stream_close(stream);
    return ok && (any || lathe_refuse(error, "%s is empty", name));
}
