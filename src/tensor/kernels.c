#include "tensor/kernels.h"

#include "base/pool.h"
#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>

/* Each fills a table, in the file of its name. Those for AVX-512 replace only the kernels whose
 * bits stay the same. */
typedef void table_maker(lathe_kernels *table);
table_maker lathe_kernels_portable_f32, lathe_kernels_avx2_f32, lathe_kernels_avx512_f32;
table_maker lathe_kernels_portable_f64, lathe_kernels_avx2_f64, lathe_kernels_avx512_f64;

typedef struct {
    int bits;
    lathe_kernels f32, f64;
} path;

static path chosen = {.bits = 128};
static atomic_bool ready;

static void choose(void) {
    lathe_kernels_portable_f32(&chosen.f32);
    lathe_kernels_portable_f64(&chosen.f64);
#ifdef __x86_64__
    const char *limit = getenv("LATHE_KERNELS");
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        lathe_same(limit, "portable"))
        return;
    chosen.bits = 256;
    lathe_kernels_avx2_f32(&chosen.f32);
    lathe_kernels_avx2_f64(&chosen.f64);
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
        lathe_same(limit, "avx2"))
        return;
    chosen.bits = 512;
    lathe_kernels_avx512_f32(&chosen.f32);
    lathe_kernels_avx512_f64(&chosen.f64);
#endif
}

static const path *path_in_use(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&ready, memory_order_acquire)) {
        pthread_once(&once, choose);
        ready = true;
    }
    return &chosen;
}

const lathe_kernels *lathe_kernels_of(lathe_dtype dtype) {
    return dtype == LATHE_F32 ? &path_in_use()->f32 : &path_in_use()->f64;
}

const char *lathe_kernel_path(void) {
    return path_in_use()->bits > 128 ? "avx2" : "portable";
}

int lathe_vector_bits(void) {
    return path_in_use()->bits;
}

enum { NORMAL_CHUNK = 16384 };

typedef struct {
    const lathe_rng *rng;
    lathe_dtype dtype;
    int64_t count;
    double deviation;
    char *out;
} normal_fill;

static void fill_chunk(void *context, int64_t index) {
    const normal_fill *fill = context;
    int64_t first = index * NORMAL_CHUNK, left = fill->count - first;
    lathe_rng part = lathe_rng_split(fill->rng, (uint64_t)index);
    lathe_kernels_of(fill->dtype)
        ->normal(left < NORMAL_CHUNK ? left : NORMAL_CHUNK, &part, fill->deviation,
                 fill->out + first * lathe_dtype_size(fill->dtype));
    lathe_wipe(&part, sizeof part);
}

void lathe_fill_normal(lathe_rng *rng, lathe_dtype dtype, int64_t count, double deviation,
                       void *out) {
    if (count <= NORMAL_CHUNK) {
        lathe_kernels_of(dtype)->normal(count, rng, deviation, out);
        return;
    }
    normal_fill fill = {rng, dtype, count, deviation, out};
    lathe_parallel((count + NORMAL_CHUNK - 1) / NORMAL_CHUNK, fill_chunk, &fill);
    lathe_rng_bits(rng); /* so that the next fill splits differently */
}
