#include "numeric/gaussian.h"
#include "methods/dp/accountant.h"
#include "numeric/special.h"

#include <math.h>

double lathe_dp_gdp(const lathe_dp_course *course, double delta) {
    double squared = 0;
    for (size_t i = 0; i < course->count; i++) {
        lathe_dp_phase phase = course->phases[i];
        double precision = 1 / (phase.sigma * phase.sigma);
        squared += phase.steps * exp(2 * log(phase.q) + lathe_log_expm1(precision));
    }
    return lathe_gaussian_epsilon(sqrt(squared), delta);
}
