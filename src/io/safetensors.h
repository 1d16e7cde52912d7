/* The safetensors format: named arrays, and a map of text beside them. */
#ifndef LATHE_IO_SAFETENSORS_H
#define LATHE_IO_SAFETENSORS_H

#include "io/json.h"
#include "tensor/state.h"

/* The arrays point into a read-only mapping that lasts until close. A file from elsewhere may
 * leave them unaligned, so copy with memcpy. */
typedef struct {
    lathe_state state;
    lathe_json *metadata;   /* an object of strings, perhaps empty */
    lathe_strings booleans; /* the names of the U8 arrays that the file calls BOOL */
    void *mapping;
    size_t size;
} lathe_safetensors;

bool lathe_safetensors_open(lathe_safetensors *file, const char *path, lathe_error *error);
void lathe_safetensors_close(lathe_safetensors *file);

/* What a header says of an array that starts `offset` bytes into the data. */
lathe_json *lathe_safetensors_entry(const lathe_array *array, size_t offset);
/* All that precedes the data: the header's length, and its text, padded so that the data aligns. */
lathe_buffer lathe_safetensors_header(const lathe_json *header);

/* `metadata` is an object of strings, or NULL. The file is replaced whole, durably. */
bool lathe_safetensors_save(const char *path, const lathe_state *state, const lathe_json *metadata,
                            lathe_error *error);

#endif
