#include "io/metadata.h"

#include "base/files.h"

#include <stdlib.h>
#include <string.h>

lathe_json *lathe_metadata_get(const lathe_json *metadata, const char *key) {
    const char *text = lathe_json_get_text(metadata, key, NULL);
    return text ? lathe_json_parse(text, strlen(text), &(lathe_error){0}) : NULL;
}

void lathe_metadata_put(lathe_json *metadata, const char *key, lathe_json *value) {
    char *text = value ? lathe_json_text(value, false) : NULL;
    lathe_json_set_text(metadata, key, text);
    free(text);
    lathe_json_free(value);
}

bool lathe_metadata_save(const char *path, const lathe_state *state, const char *key,
                         lathe_json *value, lathe_error *error) {
    lathe_json *metadata = lathe_json_object();
    lathe_metadata_put(metadata, key, value);
    bool ok = lathe_safetensors_save(path, state, metadata, error);
    lathe_json_free(metadata);
    return ok;
}
