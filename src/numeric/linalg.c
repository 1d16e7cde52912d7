#include "numeric/linalg.h"

#include "base/memory.h"
#include "numeric/openblas.h"

#include <math.h>
#include <string.h>

void lathe_set_identity(int64_t n, double *a) {
    for (int64_t i = 0; i < n * n; i++)
        a[i] = 0;
    for (int64_t i = 0; i < n; i++)
        a[i * n + i] = 1;
}

/* False if there is nothing to do, or if OpenBLAS is missing, which leaves NaN for a result. */
static bool can_compute(int64_t count, double *result) {
    bool loaded = count > 0 && lathe_openblas();
    for (int64_t i = 0; !loaded && i < count; i++)
        result[i] = NAN;
    return loaded;
}

bool lathe_cholesky(int64_t n, double *a) {
    int size = (int)n, info = 0;
    if (can_compute(n * n, a))
        lathe_openblas()->dpotrf("U", &size, a, &size, &info, 1);
    for (int64_t i = 0; i < n; i++) {
        info = info || !isfinite(a[i * n + i]);
        for (int64_t j = i + 1; j < n; j++)
            a[i * n + j] = 0;
    }
    return info == 0;
}

void lathe_cholesky_solve(int64_t n, const double *l, int64_t count, double *b) {
    int size = (int)n, sides = (int)count, info;
    if (can_compute(n * count, b))
        lathe_openblas()->dpotrs("U", &size, &sides, l, &size, b, &size, &info, 1);
}

void lathe_cholesky_invert(int64_t n, double *l) {
    int size = (int)n, info;
    if (can_compute(n * n, l))
        lathe_openblas()->dpotri("U", &size, l, &size, &info, 1);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i + 1; j < n; j++)
            l[i * n + j] = l[j * n + i];
}

void lathe_triangular_solve(int64_t n, const double *l, int64_t count, double *b) {
    if (can_compute(n * count, b))
        lathe_openblas()->dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                                (int)count, (int)n, 1, l, (int)n, b, (int)n);
}

void lathe_triangular_invert(int64_t n, double *l) {
    int size = (int)n, info;
    if (can_compute(n * n, l))
        lathe_openblas()->dtrtri("U", "N", &size, l, &size, &info, 1, 1);
}

bool lathe_solve(int64_t n, double *a, int64_t count, double *b) {
    int size = (int)n, sides = (int)count, info = n > 0;
    int *pivots = lathe_alloc((size_t)n + 1, sizeof *pivots);
    if (can_compute(n * n, a))
        lathe_openblas()->dgetrf(&size, &size, a, &size, pivots, &info);
    if (n > 0 && info == 0)
        lathe_openblas()->dgetrs("T", &size, &sides, a, &size, pivots, b, &size, &info, 1);
    free(pivots);
    return info == 0;
}

bool lathe_symmetric_eigen(int64_t n, double *a, double *values) {
    int size = (int)n, room = 66 * size + 1, info = n > 0;
    double *work = lathe_alloc((size_t)room, sizeof *work);
    if (can_compute(n, values))
        lathe_openblas()->dsyev("V", "U", &size, a, &size, values, work, &room, &info, 1, 1);
    free(work);
    return info == 0;
}

bool lathe_leading_eigen(int64_t n, double *a, int64_t count, double *values, double *vectors) {
    if (count > n || !can_compute(count, values))
        return count == 0;
    int size = (int)n, first = (int)(n - count + 1), room = 70 * size, whole_room = 10 * size;
    int found = 0, info = 0, *whole = lathe_alloc(12 * (size_t)size, sizeof *whole);
    double zero = 0, *work = lathe_alloc((size_t)room, sizeof *work);
    lathe_openblas()->dsyevr(vectors ? "V" : "N", count == n ? "A" : "I", "U", &size, a, &size,
                             &zero, &zero, &first, &size, &zero, &found, values,
                             vectors ? vectors : work, &size, whole + whole_room, work, &room,
                             whole, &whole_room, &info, 1, 1, 1);
    free(work);
    free(whole);
    return info == 0 && found == count;
}

static void multiply(int64_t n, const double *a, const double *b, double *out) {
    int size = (int)n;
    lathe_openblas()->dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, a, size,
                            b, size, 0, out, size);
}

static double largest_row_sum(int64_t n, const double *a) {
    double largest = 0;
    for (int64_t i = 0; i < n; i++) {
        double sum = 0;
        for (int64_t j = 0; j < n; j++)
            sum += fabs(a[i * n + j]);
        largest = fmax(largest, sum);
    }
    return largest;
}

void lathe_matrix_exp(int64_t n, const double *a, double *out, double *work) {
    enum { TERMS = 15 }; /* the rest is under 1e-16 once the norm is at most 1/2 */
    int64_t size = n * n;
    double *first = work, *second = work + size, *third = work + 2 * size, *sum = work + 3 * size;
    double norm = largest_row_sum(n, a), factor[TERMS] = {1};
    int squarings = norm > 0.5 && isfinite(norm) ? (int)ceil(log2(2 * norm)) : 0;
    double scale = ldexp(1, -squarings);
    if (!can_compute(size, out))
        return;
    for (int k = 1; k < TERMS; k++)
        factor[k] = factor[k - 1] / k;
    for (int64_t i = 0; i < size; i++)
        first[i] = scale * a[i];
    multiply(n, first, first, second);
    multiply(n, second, first, third);
    /* Horner's rule in the third power takes three terms for each product. */
    memset(sum, 0, (size_t)size * sizeof *sum);
    for (int k = TERMS - 3; k >= 0; k -= 3) {
        for (int64_t i = 0; i < size; i++)
            out[i] = sum[i] + factor[k + 1] * first[i] + factor[k + 2] * second[i];
        for (int64_t i = 0; i < n; i++)
            out[i * n + i] += factor[k];
        if (k > 0)
            multiply(n, out, third, sum);
    }
    for (int i = 0; i < squarings && isfinite(out[0]); i++) {
        multiply(n, out, out, sum);
        memcpy(out, sum, (size_t)size * sizeof *out);
    }
}

void lathe_squared_distances(int64_t m, const double *x, int64_t n, const double *y, int64_t width,
                             double *out) {
    int stride = width > 0 ? (int)width : 1;
    if (!can_compute(m * n, out))
        return;
    lathe_openblas()->dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)m, (int)n, (int)width, -2,
                            x, stride, y, stride, 0, out, (int)n);
    double *squares = lathe_alloc((size_t)n, sizeof *squares);
    for (int64_t j = 0; j < n; j++)
        squares[j] = lathe_openblas()->ddot((int)width, y + j * width, 1, y + j * width, 1);
    for (int64_t i = 0; i < m; i++) {
        double own = lathe_openblas()->ddot((int)width, x + i * width, 1, x + i * width, 1);
        for (int64_t j = 0; j < n; j++) {
            double distance = out[i * n + j] + own + squares[j];
            out[i * n + j] = distance < 0 ? 0 : distance;
        }
    }
    free(squares);
}
