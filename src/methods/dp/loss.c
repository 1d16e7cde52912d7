#include "methods/dp/loss.h"

#include "numeric/special.h"

#include <math.h>
#include <string.h>

/* A grid point: its loss, and where that falls in each of the two normal distributions. */
typedef struct {
    double loss;
    double excess;     /* exp(loss) - (1 - q), which is q N(1) / N(0) there */
    double z[2];       /* x / s and (x - 1) / s */
    double nearest[2]; /* the smaller tail at each z, which keeps its digits */
} edge;

static double loss_at(lathe_dp_phase phase, double x) {
    double w = (x - 0.5) / (phase.sigma * phase.sigma);
    return fabs(w) < 1 ? log1p(phase.q * expm1(w))
                       : lathe_log_add(log1p(-phase.q), log(phase.q) + w);
}

lathe_dp_span lathe_dp_loss_span(lathe_dp_phase phase, double tail) {
    double reach = -phase.sigma * lathe_normal_quantile(tail / 2);
    double sampled = 1 - phase.sigma * lathe_normal_quantile(fmin(tail / 2 / phase.q, 0.5));
    double lowest = phase.q < 1 ? -reach : 1 - reach;
    return (lathe_dp_span){loss_at(phase, lowest), loss_at(phase, fmax(reach, sampled))};
}

static edge edge_at(lathe_dp_phase phase, double loss) {
    double q = phase.q, grown = expm1(loss), w;
    edge point = {.loss = loss, .excess = loss < -0.5 ? exp(loss) - (1 - q) : grown + q};
    if (loss > 40)
        w = loss - log(q);
    else if (fabs(grown) < q / 2)
        w = log1p(grown / q);
    else
        w = point.excess > 0 ? log(point.excess / q) : -INFINITY;
    for (int mean = 0; mean < 2; mean++) {
        point.z[mean] = phase.sigma * w + (0.5 - mean) / phase.sigma;
        point.nearest[mean] = lathe_normal_cdf(-fabs(point.z[mean]));
    }
    return point;
}

static double mass_between(const edge *low, const edge *high, int mean) {
    double a = low->nearest[mean], b = high->nearest[mean];
    return fmax(low->z[mean] >= 0 ? a - b : high->z[mean] <= 0 ? b - a : 1 - a - b, 0);
}

/* The low end's excess times the cell's Q. For a small sigma one overflows as the other underflows.
 */
static double excess_times_mass(const edge *low, const edge *high, double mass) {
    if (low->loss <= 40 && low->z[0] < 30)
        return low->excess * mass;
    double log_excess = low->loss > 40 ? low->loss : log(low->excess);
    return exp(log_excess + lathe_log_normal_cdf(-low->z[0])) -
           exp(log_excess + lathe_log_normal_cdf(-high->z[0]));
}

/* Drops ends that are too light to scale by. What goes is far below any delta that is accepted. */
static void trim(lathe_dp_loss *loss) {
    const double lightest = 1e-280;
    int64_t skipped = 0;
    while (loss->count > 1 && loss->mass[loss->count - 1] < lightest)
        loss->count--;
    while (skipped < loss->count - 1 && loss->mass[skipped] < lightest)
        skipped++;
    loss->first += skipped;
    loss->count -= skipped;
    memmove(loss->mass, loss->mass + skipped, (size_t)loss->count * sizeof *loss->mass);
}

bool lathe_dp_loss_make(lathe_dp_phase phase, lathe_dp_span span, double spacing,
                        lathe_dp_loss *removal, lathe_dp_loss *addition, lathe_error *error) {
    /* A point to spare at each end, since an end of the span may have rounded onto the grid. */
    int64_t first = (int64_t)ceil(span.low / spacing) - 2;
    int64_t last = (int64_t)floor(span.high / spacing) + 2, count = last - first + 1;
    double *p = lathe_alloc_data((size_t)count, sizeof *p, error);
    double *reversed = lathe_alloc_data((size_t)count, sizeof *reversed, error);
    *removal = (lathe_dp_loss){.mass = p, .first = first, .count = count, .steps = phase.steps};
    *addition =
        (lathe_dp_loss){.mass = reversed, .first = -last, .count = count, .steps = phase.steps};
    if (!p || !reversed)
        return false;

    double q = phase.q, shrink = -expm1(-spacing);
    edge low = edge_at(phase, (double)first * spacing);
    for (int64_t i = 0; i + 1 < count; i++) {
        edge high = edge_at(phase, (double)(first + i + 1) * spacing);
        double without = mass_between(&low, &high, 0), sampled = q * mass_between(&low, &high, 1);
        double with = (1 - q) * without + sampled;
        /* (P - exp(loss) Q) / (1 - exp(-h)), with the (1-q) N(0) that both hold taken out. */
        double up = (sampled - excess_times_mass(&low, &high, without)) / shrink;
        up = fmax(fmin(up, with), 0);
        double up_without = up > 0 ? fmin(up * exp(-high.loss), without) : 0;
        p[i] += with - up;
        p[i + 1] += up;
        reversed[count - 1 - i] += without - up_without;
        reversed[count - 2 - i] += up_without;
        low = high;
    }
    removal->beyond_without = lathe_normal_cdf(-low.z[0]);
    removal->beyond_with = (1 - q) * removal->beyond_without + q * lathe_normal_cdf(-low.z[1]);
    if (q >= 1) { /* symmetric, and the span was cut for P alone */
        memcpy(reversed, p, (size_t)count * sizeof *p);
        addition->first = first;
    }
    trim(removal);
    trim(addition);
    return true;
}

/* Horner's rule towards the end that the tilt favours, so no term overflows; in lanes, for speed.
 */
double lathe_dp_loss_cumulant(const lathe_dp_loss *loss, double tilt) {
    enum { LANES = 8 };
    double ratio = exp(-LANES * fabs(tilt)), lanes[LANES] = {0};
    double decay = fabs(tilt) < 1 ? -log(ratio) / LANES : fabs(tilt); /* as `ratio` rounded it */
    int64_t end = tilt >= 0 ? loss->count - 1 : 0, away = tilt >= 0 ? -1 : 1;
    int64_t distance = loss->count / LANES * LANES;
    for (int64_t i = distance; i < loss->count; i++)
        lanes[i - distance] = loss->mass[end + away * i];
    while ((distance -= LANES) >= 0) {
        const double *mass = loss->mass + end + away * distance;
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = lanes[lane] * ratio + mass[away * lane];
    }
    double sum = 0, step = exp(-decay);
    for (int lane = LANES - 1; lane >= 0; lane--)
        sum = sum * step + lanes[lane];
    return log(sum) - (double)away * decay * (double)(loss->first + end);
}
