#include "base/hash.h"

#include <assert.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>

static void start_sodium(void) {
    int status = sodium_init();
    assert(status >= 0);
    (void)status;
}

void lathe_sodium_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_sodium);
}

static lathe_digest finish(crypto_hash_sha256_state *state) {
    unsigned char raw[crypto_hash_sha256_BYTES];
    crypto_hash_sha256_final(state, raw);
    lathe_digest digest;
    sodium_bin2hex(digest.hex, sizeof digest.hex, raw, sizeof raw);
    return digest;
}

lathe_digest lathe_hash(const void *bytes, size_t size) {
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    crypto_hash_sha256_update(&state, bytes, size);
    return finish(&state);
}

bool lathe_hash_file(const char *path, lathe_digest *digest, lathe_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    unsigned char chunk[1 << 15];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        crypto_hash_sha256_update(&state, chunk, size);
    bool ok = !ferror(file) || lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
    fclose(file);
    *digest = finish(&state);
    return ok;
}
