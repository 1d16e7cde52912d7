/* Dense linear algebra on row-major doubles without gaps between rows, through the LAPACK that
 * OpenBLAS carries. It runs on the calling thread, which may be any, so the bits never depend on
 * the number of threads. Matrices are n x n unless it says otherwise, and n must fit an int. */
#ifndef LATHE_NUMERIC_LINALG_H
#define LATHE_NUMERIC_LINALG_H

#include <stdbool.h>
#include <stdint.h>

void lathe_set_identity(int64_t n, double *a);

/* Replaces a symmetric matrix with the lower triangular L for which a = L L^T. False if it is not
 * positive definite. */
bool lathe_cholesky(int64_t n, double *a);
/* Solves L L^T x = b in place, for each of the `count` rows of b. */
void lathe_cholesky_solve(int64_t n, const double *l, int64_t count, double *b);
/* Replaces L with the whole inverse of L L^T. */
void lathe_cholesky_invert(int64_t n, double *l);
/* Solves L x = b in place for each row of b, so that |x|^2 = b^T (L L^T)^-1 b. */
void lathe_triangular_solve(int64_t n, const double *l, int64_t count, double *b);
void lathe_triangular_invert(int64_t n, double *l); /* L becomes its own inverse */

/* Solves a x = b in place, for each of the `count` rows of b. Spoils `a`. False if it is singular.
 */
bool lathe_solve(int64_t n, double *a, int64_t count, double *b);
/* Eigenvalues of a symmetric matrix in rising order; row i of `a` becomes the i-th unit vector. */
bool lathe_symmetric_eigen(int64_t n, double *a, double *values);
/* Only the `count` greatest, in rising order, at a fraction of the cost. `values` has room for n,
 * and `vectors` is [count, n] or NULL. It reads the lower triangle of `a`, and spoils it. */
bool lathe_leading_eigen(int64_t n, double *a, int64_t count, double *values, double *vectors);

/* out = exp(a), by a Taylor series with scaling and squaring. `work` holds 4 n^2 numbers. */
void lathe_matrix_exp(int64_t n, const double *a, double *out, double *work);

/* out[i][j] = |x_i - y_j|^2, for m rows of x and n rows of y with `width` numbers each. It is
 * exact to about 1e-16 |x|^2, so centre points that lie far from the origin. */
void lathe_squared_distances(int64_t m, const double *x, int64_t n, const double *y, int64_t width,
                             double *out);

#endif
