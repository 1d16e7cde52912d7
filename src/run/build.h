/* What besides a run's seed, inputs and journal decides its bits. */
#ifndef LATHE_RUN_BUILD_H
#define LATHE_RUN_BUILD_H

#include "io/json.h"

/* {lathe, binary, blas, blas_kernel, vector_kernels, threads}. Threads change no result.
 * Without `load_blas`, for a calculator that may never need it, OpenBLAS is given as expected. */
lathe_json *lathe_build_facts(bool load_blas);
/* A sentence for each way in which this build differs from stored facts. */
lathe_json *lathe_build_changes(const lathe_json *then);

#endif
