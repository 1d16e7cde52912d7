/* For tests that must hold in both dtypes and on both kernel paths. */
#ifndef LATHE_TESTS_KERNEL_PATHS_H
#define LATHE_TESTS_KERNEL_PATHS_H

#include "support/check.h"

#include "tensor/kernels.h"

#include <stdio.h>
#include <unistd.h>

#define EACH_FLOAT(dtype) for (lathe_dtype dtype = LATHE_F32; (dtype) <= LATHE_F64; (dtype)++)

/* A process chooses its path once, so after a pass on the fast one the program starts again. */
static inline int again_on_portable_kernels(int failures, char **arguments) {
    if (failures || getenv("LATHE_KERNELS") || strcmp(lathe_kernel_path(), "portable") == 0)
        return failures;
    fflush(NULL);
    setenv("LATHE_KERNELS", "portable", 1);
    execv(arguments[0], arguments);
    return 1;
}

#endif
