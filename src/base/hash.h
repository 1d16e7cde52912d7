/* SHA-256, as `sha256sum` prints it. */
#ifndef LATHE_BASE_HASH_H
#define LATHE_BASE_HASH_H

#include "base/error.h"

#include <stddef.h>

typedef struct {
    char hex[65];
} lathe_digest;

lathe_digest lathe_hash(const void *bytes, size_t size);
bool lathe_hash_file(const char *path, lathe_digest *digest, lathe_error *error);

/* Lets libsodium choose its vector code. Call before any other use of it; repeats are free. */
void lathe_sodium_start(void);

#endif
