/* The accountant of record: chooses a grid, composes the loss in both directions, and bounds the
 * true epsilon from both sides.
 *
 * The grid follows the answer, since no fixed one suits both epsilon 1e-4 and epsilon 300. The
 * Renyi bound is the first guess; if the answer turns out much smaller, it is taken again.
 *
 * At a small q the loss has a long, thin tail, far wider than epsilon, which no tilt can lift out
 * of the round-off. So the grid ends at twice the best bound so far, B. A run with a step past that
 * has a total loss above epsilon unless its other steps lose less than -B, which costs at most
 * delta times the chance of such a jump. Apart from that, jumps add exactly P - exp(epsilon) Q to
 * delta, and need no grid. */
#include "methods/dp/compose.h"
#include "numeric/gaussian.h"

#include <math.h>

/* Outside these, doubles cannot resolve the loss, and the other bounds stand in. */
static const double least_sigma = 1e-4, most_sigma = 1e6, least_q = 1e-100, least_delta = 1e-240;
/* Shares of delta: for the tails that are cut, and for the lower bound's chance of failing. */
static const double cut_share = 1e-4, lower_share = 1e-3;
static const double likeliest_jump = 1e-3;

typedef struct {
    lathe_dp_course course;
    double delta, steps;
    lathe_dp_effort effort;
    double ceiling; /* the best bound so far */
    struct {
        lathe_dp_span span;
        bool capped; /* what lies above the span is a jump, not a cut tail */
    } * reaches;
    lathe_dp_loss *removal, *addition;
    double finest; /* the least spacing that the work is worth */
    lathe_dp_desk desk;
} problem;

/* Hoeffding: rounding moves the sum by under this many spacings, but for delta * lower_share. */
static double rounding_spread(const problem *task) {
    return sqrt(task->steps * -log(task->delta * lower_share) / 2);
}

static double rounding_error(const problem *task, double h) {
    return fmin(task->steps * h * h / 8 + h * rounding_spread(task), task->steps * h);
}

/* Keeps the rounding's spread to 4% of epsilon and its drift to about 1e-4 of it. */
static double spacing_for(const problem *task, double epsilon) {
    double each = epsilon / task->steps;
    double h = fmin(0.04 * epsilon / rounding_spread(task), fmax(sqrt(5e-4 * each), 1e-4 * each));
    return fmin(h, epsilon / 200) * (task->effort.rough ? 4 : 1);
}

/* Large grids are first thinned as far as the promised accuracy allows, and then cut off. A sum's
 * width grows with the root of its steps, so only long courses are worth the largest. */
static double thinning(const problem *task, double points, double h, double wanted) {
    double share = task->effort.rough ? 0.25 : 1, easy = 0x1p17 * share;
    double most = fmin(fmax(0x1p20, 4e3 * sqrt(task->steps)), 0x1p23) * share * share;
    return fmax(fmax(points / most, fmin(points / easy, 1.8 * wanted / h)), 1);
}

static void free_losses(problem *task) {
    for (size_t i = 0; i < task->course.count; i++) {
        free(task->removal[i].mass);
        free(task->addition[i].mass);
        task->removal[i].mass = task->addition[i].mass = NULL;
    }
}

static bool make_losses(problem *task, double h, lathe_error *error) {
    free_losses(task);
    for (size_t i = 0; i < task->course.count; i++) {
        if (task->effort.cancel && *task->effort.cancel)
            return lathe_fail(error, LATHE_CANCELLED, "cancelled");
        if (!lathe_dp_loss_make(task->course.phases[i], task->reaches[i].span, h, &task->removal[i],
                                &task->addition[i], error))
            return false;
    }
    return true;
}

static lathe_dp_sum aimed(const problem *task, const lathe_dp_loss *losses, double h) {
    lathe_dp_sum sum = {
        .losses = losses, .count = task->course.count, .spacing = h, .ceiling = task->ceiling};
    double log_with = 0, log_without = 0; /* that no step jumps */
    for (size_t i = 0; i < task->course.count; i++) {
        const lathe_dp_loss *loss = &task->removal[i];
        if (task->reaches[i].capped) {
            log_with += loss->steps * log1p(-loss->beyond_with);
            log_without += loss->steps * log1p(-loss->beyond_without);
        }
    }
    sum.delta = task->delta * (1 - cut_share + expm1(log_with));
    if (losses == task->removal) {
        sum.jump_with = -expm1(log_with);
        sum.jump_without = -expm1(log_without);
    }
    lathe_dp_sum_aim(&sum);
    return sum;
}

/* Both directions on a grid as near to `*spacing` as their windows allow. Leaves `epsilon` alone
 * if no grid fits. */
static bool account_on_grid(problem *task, double *spacing, lathe_dp_span *epsilon,
                            lathe_error *error) {
    double wanted = *spacing, h = fmax(wanted, task->finest);
    for (int turn = 0; turn < 8; turn++) {
        if (!make_losses(task, h, error))
            return false;
        lathe_dp_sum removal = aimed(task, task->removal, h);
        lathe_dp_sum addition = aimed(task, task->addition, h);
        double points = fmax(removal.top - removal.bottom, addition.top - addition.bottom) + 1;
        double factor = thinning(task, points, h, wanted);
        if (factor > 1) {
            h *= factor * 1.03;
            continue;
        }
        lathe_dp_span one, other = {0};
        const atomic_bool *cancel = task->effort.cancel;
        if (!lathe_dp_sum_epsilon(&removal, task->delta * (1 + lower_share), cancel, &task->desk,
                                  &one, error) ||
            (addition.chernoff > one.high * (1 - 1e-3) &&
             !lathe_dp_sum_epsilon(&addition, 1, cancel, &task->desk, &other, error)))
            return false;
        epsilon->high = fmin(epsilon->high, fmax(one.high, other.high) * (1 + 1e-9));
        epsilon->low = fmax(epsilon->low, one.low - rounding_error(task, h));
        break;
    }
    *spacing = h;
    return true;
}

static void choose_reaches(problem *task) {
    double width = 0, largest_q = 0;
    for (size_t i = 0; i < task->course.count; i++) {
        lathe_dp_phase phase = task->course.phases[i];
        lathe_dp_span span = lathe_dp_loss_span(phase, task->delta * cut_share / (2 * task->steps));
        double cap = lathe_dp_loss_span(phase, likeliest_jump / task->steps).high;
        cap = phase.q < 1 ? fmax(cap, 2 * task->ceiling) : INFINITY;
        task->reaches[i].capped = cap < span.high;
        task->reaches[i].span = (lathe_dp_span){span.low, fmin(span.high, cap)};
        width += task->reaches[i].span.high - span.low;
        largest_q = fmax(largest_q, phase.q);
    }
    double most_points = (task->effort.rough ? 0x1p16 : 0x1p20) + 0x1p12 * task->course.count;
    task->finest = fmax(1e-10 * largest_q, width / most_points);
}

static bool refine(problem *task, lathe_dp_span *epsilon, lathe_error *error) {
    for (int pass = 0; pass < 30; pass++) {
        double before = task->ceiling, h = spacing_for(task, before);
        choose_reaches(task);
        if (!account_on_grid(task, &h, epsilon, error))
            return false;
        task->ceiling = fmin(before, epsilon->high);
        bool tight = epsilon->low >= (task->effort.rough ? 0.7 : 0.92) * task->ceiling &&
                     h < 2 * spacing_for(task, task->ceiling);
        if (tight || task->ceiling <= 0 || task->ceiling > 0.9 * before)
            break;
    }
    return true;
}

/* Narrows `epsilon`, whose upper end is a bound already. */
static bool account_sampled(const lathe_dp_course *course, double delta, lathe_dp_effort effort,
                            double guess, lathe_dp_span *epsilon, lathe_error *error) {
    problem task = {.course = lathe_dp_course_copy(course),
                    .delta = delta,
                    .steps = lathe_dp_course_steps(course),
                    .effort = effort,
                    .ceiling = guess};
    bool resolvable = delta >= least_delta && task.steps <= LATHE_DP_MAX_STEPS, altered = false;
    for (size_t i = 0; i < task.course.count; i++) {
        /* Less noise and a higher rate only raise epsilon, so the upper bound survives this. */
        lathe_dp_phase *phase = &task.course.phases[i];
        resolvable &= phase->sigma >= least_sigma;
        altered |= phase->sigma > most_sigma || phase->q < least_q;
        phase->sigma = fmin(phase->sigma, most_sigma);
        phase->q = fmax(phase->q, least_q);
    }
    if (altered)
        task.ceiling = lathe_dp_rdp(&task.course, delta).epsilon;
    task.reaches = lathe_alloc(task.course.count, sizeof *task.reaches);
    task.removal = lathe_alloc(task.course.count, sizeof *task.removal);
    task.addition = lathe_alloc(task.course.count, sizeof *task.addition);
    lathe_dp_span found = {0, INFINITY};
    bool ok = !resolvable || task.ceiling <= 0 || refine(&task, &found, error);
    *epsilon = (lathe_dp_span){altered ? 0 : found.low, fmin(epsilon->high, found.high)};
    free_losses(&task);
    lathe_dp_desk_free(&task.desk);
    free(task.reaches);
    free(task.removal);
    free(task.addition);
    free(task.course.phases);
    return ok;
}

bool lathe_dp_account(const lathe_dp_course *course, double delta, lathe_dp_effort effort,
                      lathe_dp_bounds *bounds, lathe_error *error) {
    *bounds = (lathe_dp_bounds){.epsilon = NAN, .pld = NAN, .rdp = lathe_dp_rdp(course, delta)};
    if (effort.cancel && *effort.cancel)
        return lathe_fail(error, LATHE_CANCELLED, "cancelled");
    /* Without sampling the phases are one Gaussian mechanism, and sampling only helps. */
    double mu = 0;
    bool sampled = false;
    for (size_t i = 0; i < course->count; i++) {
        lathe_dp_phase phase = course->phases[i];
        mu = hypot(mu, sqrt(phase.steps) / phase.sigma);
        sampled |= phase.steps > 0 && phase.q < 1;
    }
    lathe_dp_span epsilon = {0, lathe_gaussian_epsilon(mu, delta)};
    double guess = fmin(epsilon.high, bounds->rdp.epsilon);
    /* The record is never drawn at all, but for a chance within delta. */
    if (guess == 0 || (sampled && lathe_dp_course_epochs(course) * (1 + 1e-9) <= delta))
        epsilon.high = 0;
    else if (!sampled)
        epsilon.low = isinf(epsilon.high) ? 0 : epsilon.high * (1 - 1e-7);
    else if (!account_sampled(course, delta, effort, guess, &epsilon, error))
        return false;
    bounds->pld = epsilon.high;
    bounds->epsilon = fmin(epsilon.high, bounds->rdp.epsilon);
    bounds->lower = fmin(epsilon.low, bounds->epsilon);
    return true;
}
