#include "numeric/openblas.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __APPLE__
#define LIBRARY "libopenblas.0.dylib"
extern char **environ;
#else
#define LIBRARY "libopenblas.so.0"
#endif

enum { VERSION_SIZE = 48 };

static struct {
    lathe_openblas_functions functions;
    char version[VERSION_SIZE], built_version[VERSION_SIZE], failure[320];
    bool avx512;
} blas;

const char *lathe_openblas_best_kernel(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return NULL;
}

static const char *users_kernel(void) {
    const char *name = getenv("OPENBLAS_CORETYPE");
    return name && *name ? name : NULL;
}

/* By its name first, which honours the program's rpath, then where the build found it. */
static void *open_library(void) {
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        snprintf(blas.failure, sizeof blas.failure, "%s", dlerror());
#ifdef LATHE_OPENBLAS_FOLDER
    if (!library)
        library = dlopen(LATHE_OPENBLAS_FOLDER "/" LIBRARY, RTLD_LAZY | RTLD_LOCAL);
#endif
    return library;
}

/* OpenBLAS reads its settings as it loads, and only from the environment. setenv may free the list
 * under another thread's getenv, so a longer list stands in for a moment, and is never freed. */
static void *open_with_settings(void) {
    static char threads[] = "OPENBLAS_NUM_THREADS=1", kernel[48], **longer;
    const char *best = users_kernel() ? NULL : lathe_openblas_best_kernel();
    char **usual = environ;
    size_t count = 0, added = 0;
    while (usual && usual[count])
        count++;
    longer = lathe_alloc(count + 3, sizeof *longer);
    longer[added++] = threads;
    if (best) {
        snprintf(kernel, sizeof kernel, "OPENBLAS_CORETYPE=%s", best);
        longer[added++] = kernel;
    }
    for (size_t i = 0; i < count; i++)
        longer[added + i] = usual[i];
    __atomic_store_n(&environ, longer, __ATOMIC_SEQ_CST);
    void *library = open_library();
    /* If the host program called setenv meanwhile, its list is a copy of ours, and has to stay. */
    char **now = environ;
    bool copied = now && now != longer && now[0] == threads;
    if (now == longer || copied)
        __atomic_store_n(&environ, copied ? now + added : usual, __ATOMIC_SEQ_CST);
    return library;
}

static void read_version(const char *text, char version[static VERSION_SIZE]) {
    char name[16] = "", number[24] = "";
    sscanf(text, "%15s %23s", name, number);
    snprintf(version, VERSION_SIZE, "%s %s", name, number);
}

static void load(void) {
    void *library = open_with_settings();
    if (!library)
        return;
    blas.failure[0] = '\0';
#define FIND(member, symbol)                                                                       \
    if (!(blas.functions.member = (__typeof__(symbol) *)dlsym(library, #symbol)))                  \
        snprintf(blas.failure, sizeof blas.failure, "%s has no %s", LIBRARY, #symbol);
    LATHE_OPENBLAS_FUNCTIONS(FIND)
    if (*blas.failure)
        return;
    blas.functions.set_threads(1); /* the host program may have loaded it before */
    read_version(blas.functions.config(), blas.version);
    /* A build for one processor names it in capitals. */
    blas.avx512 = strcasestr("SkylakeX Cooperlake SapphireRapids", blas.functions.corename());
}

bool lathe_openblas_load(lathe_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !*blas.failure ||
           lathe_fail(error, LATHE_FAILED, "cannot load OpenBLAS (Debian: libopenblas0): %s",
                      blas.failure);
}

const lathe_openblas_functions *lathe_openblas(void) {
    return lathe_openblas_load(NULL) ? &blas.functions : NULL;
}

bool lathe_openblas_has_avx512(void) {
    return lathe_openblas_load(NULL) && blas.avx512;
}

lathe_openblas_names lathe_openblas_loaded(void) {
    if (!lathe_openblas_load(NULL))
        return (lathe_openblas_names){"missing", "missing"};
    return (lathe_openblas_names){blas.version, blas.functions.corename()};
}

static void read_built_version(void) {
    read_version(OPENBLAS_VERSION, blas.built_version);
}

lathe_openblas_names lathe_openblas_expected(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const char *kernel = users_kernel() ? users_kernel() : lathe_openblas_best_kernel();
    /* Any other name may come back from OpenBLAS spelt otherwise, or as another kernel's. */
    if (!kernel || (strcmp(kernel, "Haswell") != 0 && strcmp(kernel, "SkylakeX") != 0))
        return lathe_openblas_loaded();
    pthread_once(&once, read_built_version);
    return (lathe_openblas_names){blas.built_version, kernel};
}
