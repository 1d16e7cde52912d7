#include "numeric/lbfgs.h"

#include "base/memory.h"
#include "numeric/vector.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIALS = 50 };
static const double ENOUGH_DECREASE = 1e-4, ENOUGH_FLATTENING = 0.9; /* Wolfe's two constants */

typedef struct {
    double *x, *gradient, value;
} point;

typedef struct {
    const lathe_lbfgs *problem;
    int64_t n, memory;
    bool dense;
    point here, next, trial;
    double *loose; /* [n] 1 for an unknown that may move, 0 for one held at its bound */
    double *direction;
    double *steps, *changes;     /* [memory, n] rings of s = dx and y = d gradient */
    double *curvatures, *shares; /* [memory] s.y, and the two-loop recursion's coefficients */
    double *inverse;             /* [n, n] when dense */
    int64_t pairs;               /* learnt since the last restart */
    int64_t evaluations;
} search;

static double loose_dot(const search *s, const double *a, const double *b) {
    double sum = 0;
    for (int64_t i = 0; i < s->n; i++)
        sum += s->loose[i] * a[i] * b[i];
    return sum;
}

static void add_to_direction(search *s, double factor, const double *vector) {
    for (int64_t i = 0; i < s->n; i++)
        s->direction[i] += factor * s->loose[i] * vector[i];
}

static double into_box(const lathe_lbfgs *problem, int64_t i, double x) {
    if (problem->low && x < problem->low[i])
        return problem->low[i];
    return problem->high && x > problem->high[i] ? problem->high[i] : x;
}

static bool blocked(const lathe_lbfgs *problem, int64_t i, double x, double heading) {
    return heading < 0 ? problem->low && x <= problem->low[i]
                       : problem->high && x >= problem->high[i];
}

static void evaluate(search *s, point *at) {
    at->value = s->problem->f(s->problem->context, at->x, at->gradient);
    if (!isfinite(at->value + lathe_dot(s->n, at->gradient, at->gradient)))
        at->value = INFINITY;
    s->evaluations++;
}

/* Sets `loose` and the direction of steepest descent, and returns the steepest slope. */
static double head_downhill(search *s) {
    double steepest = 0;
    for (int64_t i = 0; i < s->n; i++) {
        s->loose[i] = !blocked(s->problem, i, s->here.x[i], -s->here.gradient[i]);
        s->direction[i] = -s->loose[i] * s->here.gradient[i];
        steepest = fmax(steepest, fabs(s->direction[i]));
    }
    return steepest;
}

/* The two-loop recursion among the loose unknowns, passing over pairs that do not curve there. */
static void bend_by_pairs(search *s) {
    int64_t oldest = s->pairs > s->memory ? s->pairs - s->memory : 0;
    double scale = 0;
    for (int64_t pair = s->pairs - 1; pair >= oldest; pair--) {
        int64_t k = pair % s->memory;
        const double *step = s->steps + k * s->n, *change = s->changes + k * s->n;
        s->curvatures[k] = loose_dot(s, step, change);
        if (s->curvatures[k] <= 0)
            continue;
        if (scale == 0)
            scale = s->curvatures[k] / loose_dot(s, change, change);
        s->shares[k] = lathe_dot(s->n, step, s->direction) / s->curvatures[k];
        add_to_direction(s, -s->shares[k], change);
    }
    for (int64_t i = 0; i < s->n; i++)
        s->direction[i] *= scale;
    for (int64_t pair = oldest; pair < s->pairs; pair++) {
        int64_t k = pair % s->memory;
        if (s->curvatures[k] <= 0)
            continue;
        double back = lathe_dot(s->n, s->changes + k * s->n, s->direction) / s->curvatures[k];
        add_to_direction(s, s->shares[k] - back, s->steps + k * s->n);
    }
}

/* Turns steepest descent into the quasi-Newton direction, or gives it length 1 at first. */
static void bend(search *s) {
    if (!s->pairs) {
        double length = lathe_norm(s->n, s->direction);
        for (int64_t i = 0; i < s->n; i++)
            s->direction[i] /= length;
    } else if (s->dense) {
        for (int64_t i = 0; i < s->n; i++)
            s->direction[i] = -lathe_dot(s->n, s->inverse + i * s->n, s->here.gradient);
    } else {
        bend_by_pairs(s);
    }
}

/* The slope at a point of the projected path. */
static double slope_at(const search *s, const point *at) {
    double slope = 0;
    for (int64_t i = 0; i < s->n; i++)
        if (!blocked(s->problem, i, at->x[i], s->direction[i]))
            slope += at->gradient[i] * s->direction[i];
    return slope;
}

static void swap(point *a, point *b) {
    point kept = *a;
    *a = *b;
    *b = kept;
}

/* Leaves a lower point in `next`, or returns false. */
static bool search_line(search *s) {
    double first_slope = slope_at(s, &s->here), slope = first_slope;
    double length = 1, short_end = 0, long_end = INFINITY, long_value = INFINITY;
    s->next.value = s->here.value;
    for (int trial = 0; first_slope < 0 && trial < MOST_TRIALS; trial++) {
        for (int64_t i = 0; i < s->n; i++)
            s->trial.x[i] = into_box(s->problem, i, s->here.x[i] + length * s->direction[i]);
        evaluate(s, &s->trial);
        if (s->trial.value < s->next.value &&
            s->trial.value <= s->here.value + ENOUGH_DECREASE * length * first_slope) {
            swap(&s->next, &s->trial);
            slope = slope_at(s, &s->next);
            if (slope >= ENOUGH_FLATTENING * first_slope)
                return true;
            short_end = length;
        } else {
            long_end = length;
            long_value = s->trial.value;
        }
        double width = long_end - short_end, fall = -slope * width;
        if (fall <= 1e-16 * fabs(s->here.value))
            break; /* what is left to gain is lost in rounding */
        /* The bottom of the parabola through the bracket, kept well inside it. */
        double share = fall / (2 * (long_value - s->next.value + fall));
        length = isinf(width) ? 4 * length : short_end + width * fmin(fmax(share, 0.1), 0.5);
    }
    return short_end > 0;
}

/* H += (1 + y.Hy / s.y) s s' / s.y - (s (Hy)' + Hy s') / s.y */
static void update_inverse(search *s, const double *step, const double *change, double curvature) {
    int64_t n = s->n;
    double *pulled = s->direction; /* Hy; the direction has been used */
    if (!s->pairs) {
        memset(s->inverse, 0, (size_t)(n * n) * sizeof *s->inverse);
        for (int64_t i = 0; i < n; i++)
            s->inverse[i * n + i] = curvature / lathe_dot(n, change, change);
    }
    for (int64_t i = 0; i < n; i++)
        pulled[i] = lathe_dot(n, s->inverse + i * n, change);
    double rho = 1 / curvature, stretch = 1 + rho * lathe_dot(n, change, pulled);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            s->inverse[i * n + j] +=
                rho * (stretch * (step[i] * step[j]) - (step[i] * pulled[j] + pulled[i] * step[j]));
}

static void learn_from_step(search *s) {
    double *step = s->trial.x, *change = s->trial.gradient;
    for (int64_t i = 0; i < s->n; i++) {
        step[i] = s->next.x[i] - s->here.x[i];
        change[i] = s->next.gradient[i] - s->here.gradient[i];
    }
    double curvature = lathe_dot(s->n, step, change);
    if (!(curvature > 0))
        return;
    if (s->dense) {
        update_inverse(s, step, change, curvature);
    } else {
        int64_t slot = s->pairs % s->memory * s->n;
        memcpy(s->steps + slot, step, (size_t)s->n * sizeof *step);
        memcpy(s->changes + slot, change, (size_t)s->n * sizeof *change);
    }
    s->pairs++;
}

/* One iteration. False once there is nothing more to gain. */
static bool descend(search *s) {
    if (head_downhill(s) <= s->problem->gradient_tolerance)
        return false;
    bend(s);
    if (!search_line(s)) { /* what was learnt may be at fault, so try once without it */
        bool retry = s->pairs > 0;
        s->pairs = 0;
        return retry;
    }
    learn_from_step(s);
    swap(&s->here, &s->next);
    return s->next.value - s->here.value > s->problem->value_tolerance * fabs(s->here.value);
}

/* Returns the one block that holds all of the search's arrays. */
static double *lay_out(search *s, lathe_error *error) {
    double **vectors[] = {&s->here.x,  &s->here.gradient,  &s->next.x, &s->next.gradient,
                          &s->trial.x, &s->trial.gradient, &s->loose,  &s->direction};
    size_t n = (size_t)s->n, memory = (size_t)s->memory;
    double *block =
        lathe_alloc_data(LATHE_COUNT(vectors) * n + 2 * memory * (n + 1), sizeof *block, error);
    if (!block)
        return NULL;
    for (size_t i = 0; i < LATHE_COUNT(vectors); i++)
        *vectors[i] = block + i * n;
    s->inverse = s->steps = block + LATHE_COUNT(vectors) * n;
    s->changes = s->steps + memory * n;
    s->curvatures = s->changes + memory * n;
    s->shares = s->curvatures + memory;
    return block;
}

bool lathe_lbfgs_minimise(const lathe_lbfgs *problem, double *x, lathe_descent *descent,
                          lathe_error *error) {
    search s = {problem, problem->size, .memory = problem->memory > 0 ? problem->memory : 10};
    s.dense = s.n <= s.memory && !problem->low && !problem->high;
    *descent = (lathe_descent){.value = INFINITY};
    double *block = lay_out(&s, error);
    if (!block)
        return false;
    for (int64_t i = 0; i < s.n; i++)
        s.here.x[i] = into_box(problem, i, x[i]);
    evaluate(&s, &s.here);
    int64_t most = problem->iterations > 0 ? problem->iterations : 15000;
    bool cancelled = false;
    while (isfinite(s.here.value) && !descent->converged && descent->iterations < most) {
        cancelled = problem->cancel && *problem->cancel;
        if (cancelled)
            break;
        descent->converged = !descend(&s);
        descent->iterations++;
    }
    memcpy(x, s.here.x, (size_t)s.n * sizeof *x);
    descent->value = s.here.value;
    descent->evaluations = s.evaluations;
    free(block);
    return !cancelled || lathe_fail(error, LATHE_CANCELLED, "cancelled");
}
