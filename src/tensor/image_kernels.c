#include "tensor/image_kernels.h"

#include "base/text.h"
#include "tensor/kernels.h"

#include <pthread.h>

/* Each table is image_template.h or conv_template.h, compiled in the file of its name. */
extern const lathe_image_kernels lathe_image_portable_f32, lathe_image_portable_f64;
extern const lathe_image_kernels lathe_image_avx2_f32, lathe_image_avx2_f64;
extern const lathe_conv_kernels lathe_conv_avx512_f32, lathe_conv_avx512_f64;

static lathe_image_kernels f32, f64;

static void choose(void) {
    f32 = lathe_image_portable_f32;
    f64 = lathe_image_portable_f64;
#ifdef __x86_64__
    if (lathe_same(lathe_kernel_path(), "portable"))
        return;
    f32 = lathe_image_avx2_f32;
    f64 = lathe_image_avx2_f64;
    if (__builtin_cpu_supports("avx512f") && !lathe_same(getenv("LATHE_KERNELS"), "avx2")) {
        f32.conv = lathe_conv_avx512_f32;
        f64.conv = lathe_conv_avx512_f64;
    }
#endif
}

const lathe_image_kernels *lathe_image_kernels_of(lathe_dtype dtype) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return dtype == LATHE_F32 ? &f32 : &f64;
}
