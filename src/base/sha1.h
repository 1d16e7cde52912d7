/* SHA-1, which libsodium leaves out. It is here only because git names files by it. */
#ifndef LATHE_BASE_SHA1_H
#define LATHE_BASE_SHA1_H

#include "base/hash.h"

#include <stdint.h>

typedef struct {
    uint32_t words[5];
    unsigned char block[64];
    uint64_t length;
} lathe_sha1;

lathe_sha1 lathe_sha1_start(void);
void lathe_sha1_add(lathe_sha1 *state, const void *bytes, size_t size);
lathe_digest lathe_sha1_finish(lathe_sha1 *state); /* 40 digits */

#endif
