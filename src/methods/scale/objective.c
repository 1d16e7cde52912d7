#include "methods/scale/objective.h"

#include "numeric/lbfgs.h"
#include "tensor/kernels.h"

#include <math.h>

enum { A, B, E, ALPHA, BETA, UNKNOWNS };
enum { WIDTH = 4 };
typedef double lanes __attribute__((vector_size(WIDTH * sizeof(double)), aligned(8), may_alias));
typedef float rough_lanes
    __attribute__((vector_size(WIDTH * sizeof(float)), aligned(4), may_alias));

lathe_scale_sample lathe_scale_sample_of(const lathe_scale_run *runs, size_t count, double delta) {
    lathe_scale_sample s = {(int64_t)count, .delta = delta};
    s.x = lathe_alloc(3 * count, sizeof *s.x);
    s.y = s.x + count;
    s.log_loss = s.y + count;
    for (size_t i = 0; i < count; i++) {
        s.x_centre += (s.x[i] = log(runs[i].params)) / (double)count;
        s.y_centre += (s.y[i] = log(runs[i].tokens)) / (double)count;
        s.log_loss[i] = log(runs[i].loss);
    }
    for (size_t i = 0; i < count; i++) {
        s.x[i] -= s.x_centre;
        s.y[i] -= s.y_centre;
    }
    return s;
}

static double mean_log_loss(const lathe_scale_sample *s) {
    return lathe_kernels_of(LATHE_F64)->sum(s->count, s->log_loss) / (double)s->count;
}

lathe_scale_law lathe_scale_guess(const lathe_scale_sample *s) {
    double third = exp(mean_log_loss(s)) / 3, power = 0.3;
    return (lathe_scale_law){
        {third * exp(power * s->x_centre), third * exp(power * s->y_centre), third, power, power}};
}

static void unknowns_of(const lathe_scale_sample *s, const lathe_scale_law *law, double *at) {
    at[A] = log(law->a) - law->alpha * s->x_centre;
    at[B] = log(law->b) - law->beta * s->y_centre;
    /* An E that has all but vanished has no slope left by which a resample could bring it back. */
    at[E] = fmax(log(law->e), mean_log_loss(s) - 7);
    at[ALPHA] = law->alpha;
    at[BETA] = law->beta;
}

/* The mean of j j', where j is the gradient of a run's predicted log loss. A ridge keeps the axes
 * short in directions that the runs leave open. */
static void gauss_newton(const lathe_scale_sample *s, const double *at,
                         double matrix[UNKNOWNS][UNKNOWNS]) {
    double least = exp(at[E]), share = 1 / (double)s->count;
    for (int64_t i = 0; i < s->count; i++) {
        double u = exp(at[A] - at[ALPHA] * s->x[i]), v = exp(at[B] - at[BETA] * s->y[i]);
        double sum = u + v + least;
        double slopes[] = {u / sum, v / sum, least / sum, -u / sum * s->x[i], -v / sum * s->y[i]};
        for (int a = 0; a < UNKNOWNS && isnormal(sum); a++)
            for (int b = 0; b < UNKNOWNS; b++)
                matrix[a][b] += share * slopes[a] * slopes[b];
    }
    for (int a = 0; a < UNKNOWNS; a++)
        matrix[a][a] += 1e-4;
}

/* Gram-Schmidt under that matrix: a unit along any axis moves predictions by about as much. */
void lathe_scale_set_axes(lathe_scale_sample *s, const lathe_scale_law *near) {
    double at[UNKNOWNS], matrix[UNKNOWNS][UNKNOWNS] = {{0}};
    unknowns_of(s, near, at);
    gauss_newton(s, at, matrix);
    memset(s->axes, 0, sizeof s->axes);
    for (int k = 0; k < UNKNOWNS; k++) {
        double *axis = s->axes[k];
        axis[k] = 1;
        for (int j = 0; j <= k; j++) {
            double overlap = 0;
            for (int cell = 0; cell < UNKNOWNS * UNKNOWNS; cell++)
                overlap += axis[cell / UNKNOWNS] * matrix[cell / UNKNOWNS][cell % UNKNOWNS] *
                           s->axes[j][cell % UNKNOWNS];
            for (int a = 0; a < UNKNOWNS; a++)
                axis[a] = j < k ? axis[a] - overlap * s->axes[j][a] : axis[a] / sqrt(overlap);
        }
    }
    for (int k = 0; k < UNKNOWNS; k++)
        for (int a = 0; a < UNKNOWNS; a++)
            s->axes[k][a] *= 0.002; /* the share of the loss by which a first step moves it */
}

/* One descent's own copy of the runs that count, padded to whole vectors with weights of 0. */
typedef struct descent {
    const lathe_scale_sample *sample;
    bool rough;
    const lathe_kernels *kernels; /* of floats when rough */
    double (*sum)(const struct descent *d, const double *at, double *slopes);
    double origin[UNKNOWNS];
    int64_t vectors;
    lanes *x, *y, *log_loss, *weight;         /* [vectors] */
    lanes *predicted, *log_predicted, *terms; /* scratch: [vectors], [vectors], [2 vectors] */
    rough_lanes *floats;                      /* scratch: [2 vectors] */
} descent;

#define INLINE static inline __attribute__((always_inline))

INLINE void apply(const descent *d, lathe_unary_kernel *kernel, int64_t vectors, const lanes *x,
                  lanes *out) {
    if (!d->rough) {
        kernel(WIDTH * vectors, x, out);
        return;
    }
    for (int64_t i = 0; i < vectors; i++)
        d->floats[i] = __builtin_convertvector(x[i], rough_lanes);
    kernel(WIDTH * vectors, d->floats, d->floats);
    for (int64_t i = 0; i < vectors; i++)
        out[i] = (lanes){d->floats[i][0], d->floats[i][1], d->floats[i][2], d->floats[i][3]};
}

/* The terms are summed as they are: one that overflows only sends the line search back. */
INLINE double huber_sum(const descent *from, const double *at, double *slopes) {
    const descent d = *from;
    lanes *u = d.terms, *v = d.terms + d.vectors, sum = {0}, pulls[UNKNOWNS] = {{0}};
    double a = at[A], b = at[B], least = exp(at[E]), alpha = at[ALPHA], beta = at[BETA];
    for (int64_t i = 0; i < d.vectors; i++) {
        u[i] = a - alpha * d.x[i];
        v[i] = b - beta * d.y[i];
    }
    apply(&d, d.kernels->exp, 2 * d.vectors, d.terms, d.terms);
    for (int64_t i = 0; i < d.vectors; i++)
        d.predicted[i] = u[i] + v[i] + least;
    apply(&d, d.kernels->log, d.vectors, d.predicted, d.log_predicted);
    const lanes delta = d.sample->delta - (lanes){0};
    for (int64_t i = 0; i < d.vectors; i++) {
        lanes miss = d.log_predicted[i] - d.log_loss[i];
        __auto_type above = miss > delta;
        __auto_type below = miss < -delta;
        typedef __typeof__(above) bits;
        lanes clipped = (lanes)((above & (bits)delta) | (below & (bits)-delta) |
                                (~(above | below) & (bits)miss)); /* Huber's derivative */
        lanes pull = d.weight[i] * clipped / d.predicted[i];
        sum += d.weight[i] * clipped * (miss - 0.5 * clipped);
        pulls[A] += pull * u[i];
        pulls[B] += pull * v[i];
        pulls[E] += pull * least;
        pulls[ALPHA] -= pull * u[i] * d.x[i];
        pulls[BETA] -= pull * v[i] * d.y[i];
    }
#pragma GCC unroll 5
    for (int k = 0; k < UNKNOWNS; k++)
        slopes[k] = (pulls[k][0] + pulls[k][1]) + (pulls[k][2] + pulls[k][3]);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static double portable_sum(const descent *d, const double *at, double *slopes) {
    return huber_sum(d, at, slopes);
}

#ifdef __x86_64__
#define WIDE __attribute__((target("avx2")))
#else
#define WIDE
#endif

WIDE static double wide_sum(const descent *d, const double *at, double *slopes) {
    return huber_sum(d, at, slopes);
}

static void locate(const descent *d, const double *along, double *at) {
    for (int a = 0; a < UNKNOWNS; a++) {
        double moved = 0;
        for (int k = a; k < UNKNOWNS; k++) /* an axis has no part in later unknowns */
            moved += along[k] * d->sample->axes[k][a];
        at[a] = d->origin[a] + moved;
    }
}

static double objective(void *context, const double *along, double *gradient) {
    const descent *d = context;
    double at[UNKNOWNS], slopes[UNKNOWNS];
    locate(d, along, at);
    double value = d->sum(d, at, slopes);
    for (int k = 0; k < UNKNOWNS; k++) {
        double slope = 0;
        for (int a = 0; a <= k; a++)
            slope += d->sample->axes[k][a] * slopes[a];
        gradient[k] = slope;
    }
    return value;
}

static descent descent_of(const lathe_scale_sample *s, const double *times, bool rough) {
    descent d = {s, rough, lathe_kernels_of(rough ? LATHE_F32 : LATHE_F64),
                 .sum = lathe_same(lathe_kernel_path(), "avx2") ? wide_sum : portable_sum};
    lanes **arrays[] = {&d.y, &d.log_loss, &d.weight, &d.predicted, &d.log_predicted, &d.terms};
    size_t room = (size_t)s->count / WIDTH + 1;
    d.x = lathe_alloc((LATHE_COUNT(arrays) + 3) * room, sizeof *d.x);
    for (size_t i = 0; i < LATHE_COUNT(arrays); i++)
        *arrays[i] = d.x + (i + 1) * room;
    d.floats = (rough_lanes *)(d.terms + 2 * room);
    int64_t used = 0;
    for (int64_t i = 0; i < s->count; i++) { /* a run that does not count is overwritten */
        ((double *)d.x)[used] = s->x[i];
        ((double *)d.y)[used] = s->y[i];
        ((double *)d.log_loss)[used] = s->log_loss[i];
        ((double *)d.weight)[used] = times ? times[i] : 1;
        used += !times || times[i] > 0;
    }
    d.vectors = (used + WIDTH - 1) / WIDTH;
    return d;
}

double lathe_scale_descend(const lathe_scale_sample *s, const double *times,
                           lathe_scale_finish finish, lathe_scale_law *law) {
    descent d = descent_of(s, times, finish == LATHE_SCALE_ROUGH);
    unknowns_of(s, law, d.origin);
    double along[UNKNOWNS] = {0}, at[UNKNOWNS];
    lathe_lbfgs search = {objective, &d, UNKNOWNS, .iterations = 2000,
                          .value_tolerance = d.rough ? 1e-5 : 1e-14};
    lathe_descent end;
    lathe_lbfgs_minimise(&search, along, &end, NULL);
    locate(&d, along, at);
    free(d.x);
    lathe_scale_law found = {{exp(at[A] + at[ALPHA] * s->x_centre),
                              exp(at[B] + at[BETA] * s->y_centre), exp(at[E]), at[ALPHA],
                              at[BETA]}};
    /* A term can steepen without end around one run, until its coefficient is not a number. */
    if (!isfinite(end.value + lathe_scale_loss(&found, exp(s->x_centre), exp(s->y_centre))))
        return INFINITY;
    *law = found;
    return end.value;
}
