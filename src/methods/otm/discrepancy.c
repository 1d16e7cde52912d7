#include "methods/otm/discrepancy.h"

#include "base/memory.h"
#include "numeric/linalg.h"
#include "numeric/transport.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"

double lathe_otm_assignment_cost(int64_t count, int64_t width, const double *points, double *slope,
                                 double *work) {
    int64_t *match = lathe_alloc((size_t)count, sizeof *match);
    double total = 0;
    lathe_squared_distances(count, points, count, points + count * width, width, work);
    lathe_assign(count, work, match);
    for (int64_t i = 0; i < count; i++)
        for (int64_t k = 0; k < width; k++) {
            int64_t x = i * width + k, y = (count + match[i]) * width + k;
            double apart = points[x] - points[y];
            total += apart * apart;
            slope[x] = apart / (double)count;
            slope[y] = -slope[x];
        }
    free(match);
    return total / (2 * (double)count);
}

/* With weights w = 1/count on x and -1/count on y, D is the sum of w_i w_j k(z_i, z_j). */
double lathe_otm_mmd(int64_t count, int64_t width, const double *points, double bandwidth,
                     double *slope, double *work) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    int64_t all = 2 * count;
    double total = 0, rate = -1 / (4 * bandwidth), share = 1 / (3 * (double)(count * count));
    lathe_squared_distances(all, points, all, points, width, work);
    f64->scale(all * all, rate, work, work);
    f64->exp(all * all, work, work);
    for (int64_t i = 0; i < all; i++) {
        double *row = work + i * all, pull = 0;
        for (int64_t j = 0; j < all; j++) {
            double wide = row[j], middle = (wide * wide) * (wide * wide);
            double narrow = (middle * middle) * (middle * middle);
            double weight = (i < count) == (j < count) ? share : -share;
            total += weight * (wide + middle + narrow);
            row[j] = -4 * weight * rate * (wide + 4 * middle + 16 * narrow);
            pull += row[j];
        }
        row[i] -= pull; /* so that the product below sums row[j] (z_j - z_i) */
    }
    lathe_dgemm(false, false, all, width, all, 1, work, all, points, width, 0, slope, width);
    return total;
}
