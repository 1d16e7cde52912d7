#include "base/hash.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>

static void start_sodium(void) {
    int status = sodium_init();
    assert(status >= 0);
    (void)status;
}

void lathe_sodium_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_sodium);
}

static lathe_digest spelt(const unsigned char raw[crypto_hash_sha256_BYTES]) {
    lathe_digest digest;
    sodium_bin2hex(digest.hex, sizeof digest.hex, raw, crypto_hash_sha256_BYTES);
    return digest;
}

lathe_digest lathe_hash(const void *bytes, size_t size) {
    unsigned char raw[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(raw, bytes, size);
    return spelt(raw);
}

/* OpenSSL uses the processor's SHA instructions, and libsodium does not. It comes with libcurl, and
 * is loaded only for a file that repays the loading. */
enum { LARGE_FILE = 1 << 21, OPENSSL_STATE_WORDS = 32 /* SHA256_CTX takes 14 */ };

static struct {
    int (*init)(void *state);
    int (*update)(void *state, const void *bytes, size_t size);
    int (*final)(unsigned char *raw, void *state);
} openssl;

static void load_openssl(void) {
    void *library = dlopen("libcrypto.so.3", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return;
    openssl.init = (__typeof__(openssl.init))dlsym(library, "SHA256_Init");
    openssl.update = (__typeof__(openssl.update))dlsym(library, "SHA256_Update");
    openssl.final = (__typeof__(openssl.final))dlsym(library, "SHA256_Final");
}

static bool start_openssl(FILE *file, void *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct stat info;
    if (fstat(fileno(file), &info) != 0 || info.st_size < LARGE_FILE)
        return false;
    pthread_once(&once, load_openssl);
    return openssl.init && openssl.update && openssl.final && openssl.init(state);
}

bool lathe_hash_file(const char *path, lathe_digest *digest, lathe_error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
    uint64_t fast_state[OPENSSL_STATE_WORDS];
    bool fast = start_openssl(file, fast_state);
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    unsigned char chunk[1 << 15], raw[crypto_hash_sha256_BYTES];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;) {
        if (fast)
            openssl.update(fast_state, chunk, size);
        else
            crypto_hash_sha256_update(&state, chunk, size);
    }
    bool ok = !ferror(file) || lathe_fail_errno(error, LATHE_BAD_INPUT, "cannot read %s", path);
    fclose(file);
    if (fast)
        openssl.final(raw, fast_state);
    else
        crypto_hash_sha256_final(&state, raw);
    *digest = spelt(raw);
    return ok;
}
