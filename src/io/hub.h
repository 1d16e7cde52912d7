/* Models by name, from a Hugging Face hub into the cache that its own clients use (docs/hub.md).
 * A task calls lathe_model_folder (run/download.h), which adds the progress bar. */
#ifndef LATHE_IO_HUB_H
#define LATHE_IO_HUB_H

#include "base/error.h"

#include <stdint.h>

typedef enum {
    LATHE_HUB_MODEL,     /* the files below, and the safetensors weights with their shards */
    LATHE_HUB_TOKENIZER, /* the configs, the tokenizer and its side files */
} lathe_hub_part;

typedef struct {
    lathe_hub_part part;
    /* Called many times a second while the hub is asked; false cancels. The bytes are those of all
     * the files to fetch, and `total` is 0 until that is known. May be NULL. */
    bool (*progress)(void *context, const char *file, int64_t done, int64_t total);
    void (*warn)(void *context, const char *text); /* may be NULL */
    void *context;
    bool cache_first; /* a whole copy in the cache, with its tokenizer, serves without a request */
} lathe_hub_request;

/* Whether `model` is to be looked up on the hub: it has the form [OWNER/]NAME[@REVISION], is not
 * on the disk, and does not look like a mistyped path. */
bool lathe_hub_is_name(const char *model);
/* The folder of `model`, which the caller frees: its own absolute path if it is a folder, else the
 * cache's snapshot of that name, with every file of the part in it. `request` may be NULL. */
char *lathe_hub_folder(const char *model, const lathe_hub_request *request, lathe_error *error);
/* The same for what is known to be a name, whatever is on the disk. */
char *lathe_hub_fetch(const char *name, const lathe_hub_request *request, lathe_error *error);

#endif
