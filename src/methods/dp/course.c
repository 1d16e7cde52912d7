#include "methods/dp/accountant.h"

#include <math.h>

lathe_dp_phase *lathe_dp_course_add(lathe_dp_course *course, lathe_dp_phase phase) {
    for (size_t i = 0; i < course->count; i++) {
        lathe_dp_phase *same = &course->phases[i];
        if (same->sigma == phase.sigma && same->q == phase.q) {
            same->steps += phase.steps;
            return same;
        }
    }
    lathe_dp_phase *added = LATHE_PUSH(course->phases, course->count);
    *added = phase;
    return added;
}

lathe_dp_course lathe_dp_course_copy(const lathe_dp_course *course) {
    lathe_dp_course copy = {0};
    for (size_t i = 0; i < course->count; i++)
        if (course->phases[i].steps > 0)
            lathe_dp_course_add(&copy, course->phases[i]);
    return copy;
}

double lathe_dp_course_steps(const lathe_dp_course *course) {
    double steps = 0;
    for (size_t i = 0; i < course->count; i++)
        steps += course->phases[i].steps;
    return steps;
}

double lathe_dp_course_epochs(const lathe_dp_course *course) {
    double epochs = 0;
    for (size_t i = 0; i < course->count; i++)
        epochs += course->phases[i].steps * course->phases[i].q;
    return epochs;
}

double lathe_dp_whole(double quotient) {
    double nearest = round(quotient);
    return fabs(quotient - nearest) <= 1e-14 * nearest ? nearest : ceil(quotient);
}
