/* The plan is P_ij = u_i v_j exp(f_i + g_j - cost_ij / epsilon). Most turns only rescale u and v,
 * which takes no exponential. Before those leave their safe range, a turn in the log domain moves
 * them into f and g. */
#include "numeric/transport.h"

#include "base/memory.h"

#include <math.h>

typedef struct {
    const lathe_transport *problem;
    double sharpness;             /* 1 / epsilon */
    double *f, *u, *g, *v, *sums; /* `sums` is scratch for each target */
    double *kernel;               /* the plan without u and v */
} scaling;

/* ln of the sum over k of exp(potential[k] - sharpness * cost[k * stride]) */
static double soft_maximum(int64_t count, const double *potential, const double *cost,
                           int64_t stride, double sharpness) {
    double top = -INFINITY, sum = 0;
    for (int64_t k = 0; k < count; k++) {
        double term = potential[k] - sharpness * cost[k * stride];
        top = term > top ? term : top;
    }
    for (int64_t k = 0; k < count; k++) {
        double term = potential[k] - sharpness * cost[k * stride] - top;
        sum += term > -40 ? exp(term) : 0;
    }
    return top + log(sum);
}

static void turn_in_logs(scaling *s) {
    const lathe_transport *p = s->problem;
    int64_t m = p->sources, n = p->targets;
    for (int64_t j = 0; j < n; j++) {
        s->g[j] += log(s->v[j]);
        s->v[j] = 1;
    }
    for (int64_t i = 0; i < m; i++) {
        s->f[i] = log(lathe_mass_at(p->from, m, i)) -
                  soft_maximum(n, s->g, p->cost + i * n, 1, s->sharpness);
        s->u[i] = 1;
    }
    for (int64_t j = 0; j < n; j++)
        s->g[j] =
            log(lathe_mass_at(p->to, n, j)) - soft_maximum(m, s->f, p->cost + j, n, s->sharpness);
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++) {
            double power = s->f[i] + s->g[j] - s->sharpness * p->cost[i * n + j];
            s->kernel[i * n + j] = power > -500 ? exp(power) : 0; /* subnormals are slow */
        }
}

/* The factor that brings `sum` to `mass`. Clears `*safe` if it is out of range. */
static double factor_for(double mass, double sum, bool *safe) {
    double factor = mass > 0 ? mass / sum : 1;
    bool in_range = factor > 1e-30 && factor < 1e30;
    *safe = *safe && in_range;
    return in_range ? factor : 1;
}

/* Sets `*misfit` to how far the row sums were off. False if a turn in logs must follow. */
static bool turn_by_scaling(scaling *s, double *misfit) {
    const lathe_transport *p = s->problem;
    int64_t m = p->sources, n = p->targets;
    bool safe = true;
    *misfit = 0;
    for (int64_t j = 0; j < n; j++)
        s->sums[j] = 0;
    for (int64_t i = 0; i < m; i++) {
        const double *row = s->kernel + i * n;
        double sum = 0, mass = lathe_mass_at(p->from, m, i);
        for (int64_t j = 0; j < n; j++)
            sum += row[j] * s->v[j];
        *misfit += fabs(s->u[i] * sum - mass);
        double u = s->u[i] = factor_for(mass, sum, &safe);
        for (int64_t j = 0; j < n; j++)
            s->sums[j] += u * row[j];
    }
    for (int64_t j = 0; safe && j < n; j++)
        s->sums[j] = factor_for(lathe_mass_at(p->to, n, j), s->sums[j], &safe);
    for (int64_t j = 0; safe && j < n; j++)
        s->v[j] = s->sums[j];
    return safe;
}

double lathe_transport_sinkhorn(const lathe_transport *problem, double epsilon, int64_t iterations,
                                double tolerance, double *plan) {
    int64_t m = problem->sources, n = problem->targets;
    double *numbers = lathe_alloc((size_t)(2 * m + 3 * n + 1), sizeof *numbers);
    double *g = numbers + 2 * m, misfit = INFINITY, total = 0;
    scaling s = {problem, 1 / epsilon, numbers, numbers + m, g, g + n, g + 2 * n, plan};
    for (int64_t j = 0; j < n; j++)
        s.v[j] = lathe_mass_at(problem->to, n, j);
    turn_in_logs(&s);
    for (int64_t turn = 1; turn < iterations && misfit > tolerance && !isnan(total); turn++) {
        if (!turn_by_scaling(&s, &misfit))
            turn_in_logs(&s);
        if (problem->cancel && atomic_load_explicit(problem->cancel, memory_order_relaxed))
            total = NAN;
    }
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++) {
            plan[i * n + j] *= s.u[i] * s.v[j];
            total += plan[i * n + j] * problem->cost[i * n + j];
        }
    free(numbers);
    return total;
}
