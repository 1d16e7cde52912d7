#include "methods/dp/solve.h"

#include "base/number.h"

#include <math.h>

double lathe_dp_measure(const lathe_dp_meter *meter, const lathe_dp_course *course) {
    if (meter->renyi)
        return meter->order ? lathe_dp_rdp_at(course, meter->order, meter->delta)
                            : lathe_dp_rdp(course, meter->delta).epsilon;
    lathe_dp_bounds bounds;
    lathe_dp_account(course, meter->delta, meter->effort, &bounds, meter->error);
    return bounds.epsilon;
}

double lathe_dp_measure_after(const lathe_dp_meter *meter, const lathe_dp_course *past,
                              lathe_dp_phase next) {
    lathe_dp_course course = lathe_dp_course_copy(past);
    lathe_dp_course_add(&course, next);
    double epsilon = lathe_dp_measure(meter, &course);
    free(course.phases);
    return epsilon;
}

typedef struct {
    lathe_crossing search;
    double target;
} inversion;

static double written(const inversion *inverse, double x) {
    return inverse->search.whole ? x : lathe_strtod(lathe_format_up(x, 6).text, NULL);
}

static double log_overspend(void *context, double x) {
    const inversion *inverse = context;
    double epsilon = inverse->search.f(inverse->search.context, written(inverse, x));
    double ratio = log(epsilon / inverse->target);
    return epsilon > inverse->target ? fmax(ratio, 1e-16) : ratio;
}

double lathe_dp_invert(lathe_crossing search, double target) {
    inversion inverse = {search, target};
    search.f = log_overspend;
    search.context = &inverse;
    search.tolerance = 8e-5;
    search.falling = !search.whole;
    double x = lathe_find_crossing(&search);
    return isnan(x) ? x : written(&inverse, x);
}

lathe_crossing lathe_dp_sigma_search(double q, double steps, double target, double delta) {
    double z = sqrt(-1.5 * log(delta)), mu = sqrt(z * z + 2 * target) - z;
    double start = 1 / sqrt(log1p(mu * mu / (q * q * steps)));
    return (lathe_crossing){.low = 1e-3, .high = 1e9, .start = fmax(start, 0.5)};
}

typedef struct {
    const lathe_dp_meter *meter;
    const lathe_dp_course *past;
    lathe_dp_phase next;
} sequel;

static double epsilon_at_sigma(void *context, double sigma) {
    sequel *trial = context;
    trial->next.sigma = sigma;
    return lathe_dp_measure_after(trial->meter, trial->past, trial->next);
}

static double epsilon_at_steps(void *context, double steps) {
    sequel *trial = context;
    trial->next.steps = steps;
    return lathe_dp_measure_after(trial->meter, trial->past, trial->next);
}

double lathe_dp_calibrate(const lathe_dp_meter *meter, const lathe_dp_course *past, double q,
                          double steps, double target) {
    sequel trial = {meter, past, {.q = q, .steps = steps}};
    lathe_crossing search = lathe_dp_sigma_search(q, steps, target, meter->delta);
    search.f = epsilon_at_sigma;
    search.context = &trial;
    return lathe_dp_invert(search, target);
}

double lathe_dp_affordable(const lathe_dp_meter *meter, const lathe_dp_course *past,
                           lathe_dp_phase next, double target) {
    sequel trial = {meter, past, next};
    double steps = lathe_dp_invert((lathe_crossing){.f = epsilon_at_steps,
                                                    .context = &trial,
                                                    .low = 1,
                                                    .high = next.steps,
                                                    .start = next.steps,
                                                    .whole = true},
                                   target);
    return isnan(steps) ? 0 : steps;
}
