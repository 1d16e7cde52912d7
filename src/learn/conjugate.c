#include "learn/conjugate.h"

#include "tensor/kernels.h"

#include <math.h>

double lathe_conjugate_step(int64_t size, const double *product, double *x, double *residual,
                            double *direction) {
    const lathe_kernels *f64 = lathe_kernels_of(LATHE_F64);
    double before = f64->sum_squares(size, residual);
    double curvature = f64->dot(size, direction, product);
    f64->axpy(size, before / curvature, direction, x);
    f64->axpy(size, -before / curvature, product, residual);
    double after = f64->sum_squares(size, residual);
    f64->scale(size, after / before, direction, direction);
    f64->axpy(size, 1, residual, direction);
    return curvature > 0 ? sqrt(after) : NAN;
}
