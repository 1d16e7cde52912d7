/* The penalty D, which keeps completed rows and their reconstructions in one distribution. */
#ifndef LATHE_METHODS_OTM_DISCREPANCY_H
#define LATHE_METHODS_OTM_DISCREPANCY_H

#include <stdint.h>

typedef enum { LATHE_OTM_NO_DISCREPANCY, LATHE_OTM_OT, LATHE_OTM_MMD } lathe_otm_discrepancy;

/* Both take `points`, which is `count` rows of x and then as many of y, each of `width` numbers.
 * They fill `slope` likewise with dD/dx and dD/dy. `work` holds 4 count^2 numbers. */

/* The mean of |x - y|^2 / 2 under the optimal assignment. */
double lathe_otm_assignment_cost(int64_t count, int64_t width, const double *points, double *slope,
                                 double *work);
/* The squared MMD under the mean of exp(-|x - y|^2 / (c bandwidth)) over c = 1/4, 1 and 4. */
double lathe_otm_mmd(int64_t count, int64_t width, const double *points, double bandwidth,
                     double *slope, double *work);

#endif
