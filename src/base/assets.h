/* The files of assets/ and lua/, compiled into the binary. */
#ifndef LATHE_BASE_ASSETS_H
#define LATHE_BASE_ASSETS_H

#include <stddef.h>

typedef struct {
    const char *path;  /* as in the source tree: "assets/data/wine.csv" */
    const char *bytes; /* followed by a NUL */
    size_t size;
} lathe_asset;

extern const lathe_asset lathe_assets[]; /* sorted by path; ends with a NULL path */

const lathe_asset *lathe_asset_find(const char *path); /* NULL if there is none */

#endif
