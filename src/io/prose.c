#include "io/prose.h"

char *lathe_read_prose(const char *path, const atomic_bool *cancel, lathe_error *error) {
    lathe_contents file;
    bool ok = lathe_read_text(&file, path, &(lathe_read_options){.cancel = cancel}, error);
    char *text = ok ? lathe_alloc_data(file.size + 1, 1, error) : NULL, *out = text;
    for (size_t i = 0; text && i <= file.size; i++)
        if (file.bytes[i] != '\r')
            *out++ = file.bytes[i];
        else if (file.bytes[i + 1] != '\n')
            *out++ = '\n';
    lathe_contents_free(&file);
    return text;
}
