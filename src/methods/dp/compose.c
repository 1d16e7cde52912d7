#include "methods/dp/compose.h"

#include "numeric/search.h"

#include <math.h>
#include <string.h>

/* The window leaves out exp(-35) of the tilted sum on each side. */
static const double window_depth = 35;
static const double least_log_tilt = -40, most_log_tilt = 1;

static double cumulant(const lathe_dp_sum *sum, double tilt) {
    double total = 0;
    for (size_t i = 0; i < sum->count; i++)
        total += sum->losses[i].steps * lathe_dp_loss_cumulant(&sum->losses[i], tilt);
    return total;
}

/* Chernoff's bound on epsilon, sharpened as the Renyi accountant does. */
static double chernoff(void *context, double log_tilt) {
    const lathe_dp_sum *sum = context;
    double tilt = exp(log_tilt), t = tilt / sum->spacing;
    return (cumulant(sum, tilt) - log(sum->delta) - log1p(t)) / t - log1p(1 / t);
}

typedef struct {
    const lathe_dp_sum *sum;
    double side; /* 1 or -1 */
} window_end;

static double reach(void *context, double log_extra) {
    const window_end *end = context;
    double extra = exp(log_extra), tilt = end->sum->tilt + end->side * extra;
    return (cumulant(end->sum, tilt) - end->sum->cumulant + window_depth) / extra;
}

void lathe_dp_sum_aim(lathe_dp_sum *sum) {
    lathe_minimum best = lathe_minimise(chernoff, sum, least_log_tilt, most_log_tilt, 0.02);
    sum->tilt = exp(best.x);
    sum->cumulant = cumulant(sum, sum->tilt);
    sum->chernoff = sum->jump_with > 0 ? INFINITY : best.value;
    double lowest = 0, highest = 0;
    for (size_t i = 0; i < sum->count; i++) {
        const lathe_dp_loss *loss = &sum->losses[i];
        lowest += loss->steps * (double)loss->first;
        highest += loss->steps * (double)(loss->first + loss->count - 1);
    }
    window_end above = {sum, 1}, below = {sum, -1};
    double top = lathe_minimise(reach, &above, best.x - 8, most_log_tilt + 2, 0.1).value;
    double bottom = -lathe_minimise(reach, &below, best.x - 8, most_log_tilt + 2, 0.1).value;
    sum->top = fmin(ceil(top), highest);
    sum->bottom = fmin(fmax(floor(bottom), lowest), sum->top);
    if (sum->jump_with > 0)
        sum->top = fmax(sum->top, ceil(sum->ceiling / sum->spacing));
}

/* The tilted sum. mass[j mod size] is that of grid point j, to within `doubt`. */
typedef struct {
    size_t size;
    double *mass, *factor;
    double doubt;
    double log_scale, scale_doubt; /* the real mass is mass * exp(log_scale - tilt * j) */
} composition;

/* Lays one step's tilted, normalised masses around the circle. Returns ln of what it divided by. */
static double lay_out(const lathe_dp_loss *loss, double tilt, double *circle, size_t size) {
    double log_total = lathe_dp_loss_cumulant(loss, tilt);
    memset(circle, 0, (size + 2) * sizeof *circle);
    for (int64_t i = 0, j = loss->first; i < loss->count; i++, j++)
        circle[(uint64_t)j & (size - 1)] += loss->mass[i] * exp(tilt * (double)j - log_total);
    return log_total;
}

/* Most frequencies die out after a few steps, and are not worth a logarithm. */
static void raise_spectrum(double *spectrum, size_t size, double power) {
    double faintest = exp(-2 * 60 / power);
    for (double *z = spectrum; power > 1 && z <= spectrum + size; z += 2) {
        double squared = z[0] * z[0] + z[1] * z[1];
        if (squared < faintest) {
            z[0] = z[1] = 0;
            continue;
        }
        double length = exp(power / 2 * log(squared)), angle = power * atan2(z[1], z[0]);
        z[0] = length * cos(angle);
        z[1] = length * sin(angle);
    }
}

static void multiply_spectra(double *product, const double *factor, size_t size) {
    for (size_t k = 0; k <= size; k += 2) {
        double real = product[k] * factor[k] - product[k + 1] * factor[k + 1];
        product[k + 1] = product[k] * factor[k + 1] + product[k + 1] * factor[k];
        product[k] = real;
    }
}

void lathe_dp_desk_free(lathe_dp_desk *desk) {
    lathe_fft_free(&desk->fft);
    free(desk->masses);
    *desk = (lathe_dp_desk){0};
}

static bool set_desk(lathe_dp_desk *desk, size_t size, size_t count, lathe_error *error) {
    if (count > desk->count) {
        free(desk->masses);
        desk->masses = lathe_alloc_data(count, sizeof(double), error);
        desk->count = desk->masses ? count : 0;
    }
    return desk->masses && lathe_fft_plan(&desk->fft, size, error);
}

static bool compose(const lathe_dp_sum *sum, const atomic_bool *cancel, lathe_dp_desk *desk,
                    composition *made, lathe_error *error) {
    size_t size = lathe_fft_size((size_t)(sum->top - sum->bottom) + 1);
    if (!set_desk(desk, size, (sum->count > 1 ? 2 : 1) * (size + 2), error))
        return false;
    *made = (composition){.size = size, .mass = desk->masses, .factor = desk->masses + size + 2};
    double steps = 0, height = 0;
    for (size_t i = 0; i < sum->count; i++) {
        const lathe_dp_loss *loss = &sum->losses[i];
        double *spectrum = i ? made->factor : made->mass;
        made->log_scale += loss->steps * lay_out(loss, sum->tilt, spectrum, size);
        lathe_fft_forward(&desk->fft, spectrum);
        if (cancel && *cancel)
            return lathe_fail(error, LATHE_CANCELLED, "cancelled");
        raise_spectrum(spectrum, size, loss->steps);
        if (i)
            multiply_spectra(made->mass, spectrum, size);
        steps += loss->steps;
    }
    /* A power multiplies a frequency's round-off, and the inverse averages over frequencies. */
    for (size_t k = 0; k < size + 2; k++)
        height += fabs(made->mass[k]) * (2 / (double)size);
    made->doubt = 1e-15 * (steps + 8) * height;
    made->scale_doubt = 1e-14 * (steps + 1e4);
    lathe_fft_inverse(&desk->fft, made->mass);
    return true;
}

/* Solves delta = sum over L > epsilon of mass(L) (1 - exp(epsilon - L)), walking down from the top.
 * `side` is 1 to resolve every doubt upwards, and -1 downwards. At point j, in units of the real
 * mass that a tilted one stands for there, `spent` is that sum for epsilon = j * spacing, `rest` is
 * the remainder of the mass from j up, and `allowed` is delta. */
static double walk_down(const lathe_dp_sum *sum, const composition *made, double delta,
                        double side) {
    double h = sum->spacing, fade = exp(-sum->tilt), keep = exp(-h), gain = -expm1(-h);
    double log_allowed = log(delta) - made->log_scale - side * made->scale_doubt;
    double stray = side * 2 * exp(-window_depth), spent = 0, rest = 0, allowed = INFINITY;
    int64_t bottom = (int64_t)fmax(sum->bottom, 1);
    /* Delta is compared from the ceiling down, or from where `allowed` stops overflowing. */
    double start = fmin(fmin(ceil(sum->ceiling / h), (500 - log_allowed) / sum->tilt), sum->top);
    for (int64_t j = (int64_t)sum->top; j >= bottom; j--) {
        double mass = made->mass[(uint64_t)j & (made->size - 1)] + side * made->doubt;
        rest += mass > 0 ? mass : 0;
        if (isinf(allowed) && (double)j <= start) {
            double unspent = exp(log(sum->jump_without) + (double)j * h);
            allowed = exp(log_allowed + sum->tilt * (double)j);
            spent += allowed * ((sum->jump_with - unspent) / delta);
            rest += allowed * (unspent / delta);
            if (spent + stray > allowed)
                return side > 0 ? INFINITY : (double)j * h;
        }
        double next = spent + gain * rest;
        if (next + stray > allowed) {
            double share = fmax(allowed - stray - spent, 0) / rest;
            return (double)j * h + (share < gain ? log1p(-share) : side > 0 ? 0 : -h);
        }
        spent = next * fade;
        rest *= keep * fade;
        allowed *= fade;
    }
    return side > 0 && bottom > 1 ? (double)bottom * h : 0;
}

bool lathe_dp_sum_epsilon(const lathe_dp_sum *sum, double lower_delta, const atomic_bool *cancel,
                          lathe_dp_desk *desk, lathe_dp_span *epsilon, lathe_error *error) {
    composition made = {0};
    bool ok = compose(sum, cancel, desk, &made, error);
    if (ok) {
        double high = walk_down(sum, &made, sum->delta, 1);
        double chernoff_doubt = made.scale_doubt * sum->spacing / sum->tilt;
        high = fmax(fmin(high, sum->chernoff + chernoff_doubt), 0);
        epsilon->high = high <= sum->ceiling ? high : INFINITY;
        epsilon->low = lower_delta < 1 ? walk_down(sum, &made, lower_delta, -1) : 0;
    }
    return ok;
}
