#include "learn/ridge.h"

#include "base/memory.h"
#include "numeric/linalg.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"

bool lathe_ridge_fit(int64_t rows, int64_t features, const double *x, const double *y,
                     double penalty, double *weights, lathe_error *error) {
    if (rows < 1)
        return lathe_refuse(error, "ridge regression needs at least one row");
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    double *centred = lathe_alloc_data((size_t)((rows + features + 1) * features + 1), 8, error);
    if (!centred)
        return false;
    double *gram = centred + rows * features, *mean = gram + features * features;
    double level = f64->sum(rows, y) / (double)rows;
    f64->column_sums(rows, features, x, mean);
    f64->scale(features, 1 / (double)rows, mean, mean);
    f64->fill(features, 0, weights);
    for (int64_t i = 0; i < rows; i++) {
        f64->sub(features, x + i * features, 1, mean, 1, centred + i * features);
        f64->axpy(features, y[i] - level, centred + i * features, weights);
    }
    lathe_dgemm(true, false, features, features, rows, 1, centred, features, centred, features, 0,
                gram, features);
    for (int64_t j = 0; j < features; j++)
        gram[j * features + j] += penalty;
    bool ok = lathe_cholesky(features, gram) ||
              lathe_refuse(error, "ridge regression: the features are collinear or not finite");
    if (ok) {
        lathe_cholesky_solve(features, gram, 1, weights);
        weights[features] = level - f64->dot(features, weights, mean);
    }
    free(centred);
    return ok;
}

double lathe_ridge_predict(int64_t features, const double *weights, const double *row) {
    return lathe_kernels_of(LATHE_F64)->dot(features, weights, row) + weights[features];
}
