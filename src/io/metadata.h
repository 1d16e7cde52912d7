/* JSON in the metadata of a safetensors file, which holds only text. */
#ifndef LATHE_IO_METADATA_H
#define LATHE_IO_METADATA_H

#include "io/safetensors.h"

/* NULL if it is absent or no JSON. The caller frees it. */
lathe_json *lathe_metadata_get(const lathe_json *metadata, const char *key);
/* Frees `value`. NULL removes the key. */
void lathe_metadata_put(lathe_json *metadata, const char *key, lathe_json *value);
/* Saves a file whose only metadata is `value` under `key`, and frees `value`. */
bool lathe_metadata_save(const char *path, const lathe_state *state, const char *key,
                         lathe_json *value, lathe_error *error);

#endif
