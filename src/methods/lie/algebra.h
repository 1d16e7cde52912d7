/* A semisimple Lie algebra, given by a basis E_1 .. E_k of real m x m matrices. An element is its
 * k coordinates. All of an algebra's memory lasts as long as the scope that it was made in. */
#ifndef LATHE_LIE_ALGEBRA_H
#define LATHE_LIE_ALGEBRA_H

#include "tensor/op.h"

/* The last six are there to be refused with the reason. */
#define LATHE_LIE_NAMES                                                                            \
    "so3,sl3,sp4,sl2,sl4,sl5,sl6,sl7,sl8,sl9,sl10,so4,so5,so6,so7,so8,so9,so10,so11,so12,"         \
    "so2,se2,se3,gl2,gl3,gl4"

enum { LATHE_LIE_MOST_DIMENSIONS = 128, LATHE_LIE_LARGEST_MATRIX = 64 };

/* A sparse bilinear map: out[at[2]] += value a[at[0]] b[at[1]], for each term. */
typedef struct {
    int at[3];
    double value;
} lathe_lie_term;

typedef struct {
    int64_t sizes[3]; /* of a, b and out */
    int64_t count;
    lathe_lie_term *terms;
} lathe_lie_map;

typedef struct {
    int64_t k, m;
    lathe_tensor *basis;     /* [k, m, m] */
    lathe_tensor *structure; /* [k, k, k]: [E_i, E_j] = sum_l c_ijl E_l */
    lathe_tensor *killing;   /* [k, k]: K_ij = tr(ad_i ad_j) */
    int64_t positive;        /* K's positive eigenvalues; the rest are negative */
    double *dual;            /* [k, m m]: the basis's pseudo-inverse */
    /* [x, y], B(x, y) = x^T K y, and a number times an element. */
    lathe_lie_map bracket, form, scaling;
    double *work; /* room for 8 matrices of either size, so one thread uses it at a time */
} lathe_lie_algebra;

/* A built-in basis, or that of an NPY file. */
lathe_tensor *lathe_lie_basis(lathe_context *context, const char *name);
/* Refuses a basis that is not independent, not closed or not semisimple, in that order. */
bool lathe_lie_algebra_make(lathe_context *context, lathe_lie_algebra *algebra,
                            lathe_tensor *basis);
/* Both of those, with errors that name the key. */
bool lathe_lie_algebra_open(lathe_context *context, lathe_lie_algebra *algebra, const char *name);

void lathe_lie_hat(const lathe_lie_algebra *algebra, const double *x, double *matrix);
/* The nearest element, and how far the matrix is from it. */
double lathe_lie_vee(const lathe_lie_algebra *algebra, const double *matrix, double *x);
void lathe_lie_bracket(const lathe_lie_algebra *algebra, const double *x, const double *y,
                       double *out);

/* Small dense helpers. `out` is neither input. */
void lathe_lie_multiply(int64_t n, const double *a, const double *b, double *out);
double lathe_lie_determinant(int64_t n, double *a); /* spoils `a` */

/* A map on features [channels, size, ...], for each channel and each place of the later axes. */
lathe_tensor *lathe_lie_apply(lathe_context *context, const lathe_lie_map *map, lathe_tensor *a,
                              lathe_tensor *b);

/* An array file's member `name`, or its only one if `name` is NULL, as finite F64 numbers. NULL,
 * without an error, if an archive lacks that name. `whole`, unless NULL, says if it held integers.
 */
lathe_tensor *lathe_lie_read_array(lathe_context *context, const char *path, const char *name,
                                   bool *whole);

#endif
