/* OpenBLAS, loaded when it is first needed: a calculator then starts without it, and Lathe can name
 * the kernel. Left to itself, OpenBLAS goes by a list of processor models, and on one that is newer
 * than the list it takes a kernel that is two to ten times slower. Lathe goes by the instruction
 * set, unless $OPENBLAS_CORETYPE is set. OpenBLAS is held to one thread. */
#ifndef LATHE_NUMERIC_OPENBLAS_H
#define LATHE_NUMERIC_OPENBLAS_H

#include "base/error.h"

#include <cblas.h>

/* LAPACK's own entry points: LAPACKE would load a second LAPACK and transpose every matrix. They
 * take columns first, so each sees our matrix transposed, and its "U" is our lower triangle. The
 * last arguments are the lengths of Fortran's strings. */
void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);
void dpotrs_(const char *, const int *, const int *, const double *, const int *, double *,
             const int *, int *, size_t);
void dpotri_(const char *, const int *, double *, const int *, int *, size_t);
void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
void dgetrs_(const char *, const int *, const int *, const double *, const int *, const int *,
             double *, const int *, int *, size_t);
void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            const int *, int *, size_t, size_t);
void dtrtri_(const char *, const char *, const int *, double *, const int *, int *, size_t, size_t);
void dsyevr_(const char *, const char *, const char *, const int *, double *, const int *,
             const double *, const double *, const int *, const int *, const double *, int *,
             double *, double *, const int *, int *, double *, const int *, int *, const int *,
             int *, size_t, size_t, size_t);

#define LATHE_OPENBLAS_FUNCTIONS(X)                                                                \
    X(sgemm, cblas_sgemm)                                                                          \
    X(dgemm, cblas_dgemm)                                                                          \
    X(sgemv, cblas_sgemv)                                                                          \
    X(dgemv, cblas_dgemv)                                                                          \
    X(dtrsm, cblas_dtrsm)                                                                          \
    X(ddot, cblas_ddot)                                                                            \
    X(dpotrf, dpotrf_)                                                                             \
    X(dpotrs, dpotrs_)                                                                             \
    X(dpotri, dpotri_)                                                                             \
    X(dgetrf, dgetrf_)                                                                             \
    X(dgetrs, dgetrs_)                                                                             \
    X(dsyev, dsyev_)                                                                               \
    X(dtrtri, dtrtri_)                                                                             \
    X(dsyevr, dsyevr_)                                                                             \
    X(config, openblas_get_config)                                                                 \
    X(corename, openblas_get_corename)                                                             \
    X(set_threads, openblas_set_num_threads)

typedef struct {
#define LATHE_OPENBLAS_MEMBER(member, symbol) __typeof__(symbol) *(member);
    LATHE_OPENBLAS_FUNCTIONS(LATHE_OPENBLAS_MEMBER)
} lathe_openblas_functions;

/* Any thread may call. For the first call's few milliseconds the process has two more environment
 * variables, so code that starts another process calls this first, and none can inherit them. */
bool lathe_openblas_load(lathe_error *error);
/* Loads too; NULL if that fails. The engine checks the above before it calls any task but a
 * calculator, so that the user learns the cause. */
const lathe_openblas_functions *lathe_openblas(void);
/* Loads too. Whether the kernel in use is one for AVX-512. */
bool lathe_openblas_has_avx512(void);

typedef struct {
    const char *version, *kernel; /* "OpenBLAS 0.3.21" and "SkylakeX"; or both "missing" */
} lathe_openblas_names;

lathe_openblas_names lathe_openblas_loaded(void);
/* Without loading, where that can be said: the version built against, and the kernel to ask for. */
lathe_openblas_names lathe_openblas_expected(void);
/* The kernel for this processor's instruction set; NULL where the choice is left to OpenBLAS. */
const char *lathe_openblas_best_kernel(void);

#endif
