#include "base/assets.h"

#include <string.h>

const lathe_asset *lathe_asset_find(const char *path) {
    for (const lathe_asset *asset = lathe_assets; asset->path; asset++)
        if (strcmp(asset->path, path) == 0)
            return asset;
    return NULL;
}
