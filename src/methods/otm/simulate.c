#include "methods/otm/simulate.h"

#include "base/text.h"

#include <math.h>

enum { MLP_UNITS = 100 };

lathe_otm_moments lathe_otm_column_moments(int64_t rows, int64_t d, const double *column) {
    lathe_otm_moments moments = {0};
    double squares = 0;
    for (int64_t i = 0; i < rows; i++) { /* Welford's update, which is exact for a constant */
        double value = column[i * d], offset = value - moments.mean;
        if (isnan(value))
            continue;
        moments.mean += offset / ++moments.count;
        squares += offset * (value - moments.mean);
    }
    moments.deviation = sqrt(squares / fmax(moments.count, 1));
    return moments;
}

static double sigmoid(double z) {
    return 1 / (1 + exp(-z));
}

/* Graphs. Edges run from earlier to later places in `order`. */

static void link_at_random(const lathe_otm_world *world, const int64_t *order, lathe_rng *rng,
                           bool *truth) {
    int64_t d = world->nodes;
    for (int64_t early = 0; early < d; early++)
        for (int64_t late = early + 1; late < d; late++)
            truth[order[early] * d + order[late]] =
                lathe_rng_uniform(rng) < world->degree / (double)(d - 1);
}

/* Each new node points at older ones, chosen in proportion to 1 + the edges that they have. */
static void link_to_hubs(const lathe_otm_world *world, const int64_t *order, lathe_rng *rng,
                         bool *truth) {
    int64_t d = world->nodes, *degrees = lathe_alloc((size_t)d, sizeof *degrees);
    for (int64_t fresh = d - 2; fresh >= 0; fresh--) {
        bool *children = truth + order[fresh] * d;
        double wanted = floor(world->degree / 2 + lathe_rng_uniform(rng));
        while ((double)degrees[fresh] < wanted && degrees[fresh] < d - 1 - fresh) {
            int64_t total = 0, old = fresh;
            for (int64_t k = fresh + 1; k < d; k++)
                total += children[order[k]] ? 0 : 1 + degrees[k];
            for (int64_t left = (int64_t)lathe_rng_below(rng, (uint64_t)total); left >= 0;) {
                old++;
                left -= children[order[old]] ? 0 : 1 + degrees[old];
            }
            children[order[old]] = true;
            degrees[old]++;
            degrees[fresh]++;
        }
    }
    free(degrees);
}

/* Tables. */

static double coefficient(lathe_rng *rng) {
    double size = 0.5 + 1.5 * lathe_rng_uniform(rng);
    return lathe_rng_below(rng, 2) ? size : -size;
}

static double noise(const char *type, lathe_rng *rng) {
    if (lathe_same(type, "gaussian"))
        return lathe_rng_normal(rng);
    double u = lathe_rng_uniform(rng);
    if (lathe_same(type, "exponential"))
        return -log(u);
    if (lathe_same(type, "gumbel"))
        return -log(-log(u));
    if (lathe_same(type, "laplace"))
        return u < 0.5 ? log(2 * u) : -log(2 * (1 - u));
    return 2 * u - 1;
}

/* Every SEM is a sum of terms, each a function of a random combination of the parents. */
static void add_parents(const lathe_otm_world *world, const bool *truth, int64_t node,
                        lathe_rng *rng, double *mixed, double *table) {
    static double (*const bends[])(double) = {tanh, cos, sin};
    int64_t d = world->nodes, parents = 0;
    bool mlp = lathe_same(world->sem, "mlp"), mim = lathe_same(world->sem, "mim");
    for (int64_t i = 0; i < d; i++)
        parents += truth[i * d + node];
    for (int term = 0; parents && term < (mlp ? MLP_UNITS : mim ? 3 : 1); term++) {
        memset(mixed, 0, (size_t)world->rows * sizeof *mixed);
        for (int64_t parent = 0; parent < d; parent++) {
            double weight = truth[parent * d + node] ? coefficient(rng) : 0;
            for (int64_t i = 0; weight != 0 && i < world->rows; i++)
                mixed[i] += weight * table[i * d + parent];
        }
        double outer = mlp ? coefficient(rng) : 1;
        for (int64_t i = 0; i < world->rows; i++)
            table[i * d + node] += mlp   ? outer * sigmoid(mixed[i])
                                   : mim ? bends[term](mixed[i])
                                         : mixed[i];
    }
}

void lathe_otm_simulate(lathe_context *context, const lathe_otm_world *world, lathe_rng *rng,
                        bool *truth, double *table) {
    int64_t d = world->nodes, *order = lathe_otm_zeros(context, d, sizeof *order);
    double *mixed = lathe_otm_numbers(context, world->rows);
    if (!order || !mixed)
        return;
    lathe_rng_permutation(rng, order, d);
    (lathe_same(world->graph_type, "sf") ? link_to_hubs : link_at_random)(world, order, rng, truth);
    for (int64_t place = 0; place < d && lathe_ok(context); place++) {
        int64_t node = order[place];
        double scale = world->equal_variance ? 1 : 1 + lathe_rng_uniform(rng);
        for (int64_t i = 0; i < world->rows; i++)
            table[i * d + node] = scale * noise(world->noise_type, rng);
        add_parents(world, truth, node, rng, mixed, table);
        for (int64_t i = 0; i < world->rows; i++) /* as measurements are, and as files show them */
            table[i * d + node] = round(1e4 * table[i * d + node]) / 1e4;
    }
}

/* Gaps. */

static void hide_by_chance(double rate, lathe_rng *rng, int64_t rows, int64_t d, double *column) {
    for (int64_t i = 0; i < rows; i++)
        if (lathe_rng_uniform(rng) < rate)
            column[i * d] = NAN;
}

/* Hides with probability sigmoid(z + b), with z scaled to unit variance and b set by the rate. */
static void hide_by_score(double rate, lathe_rng *rng, int64_t rows, int64_t d, double *z,
                          double *column) {
    double deviation = lathe_otm_column_moments(rows, 1, z).deviation, low = -50, high = 50;
    for (int64_t i = 0; deviation > 0 && i < rows; i++)
        z[i] /= deviation;
    while (high - low > 1e-4) {
        double middle = (low + high) / 2, expected = 0;
        for (int64_t i = 0; i < rows; i++)
            expected += sigmoid(z[i] + middle);
        *(expected < rate * (double)rows ? &low : &high) = middle;
    }
    for (int64_t i = 0; i < rows; i++)
        if (lathe_rng_uniform(rng) < sigmoid(z[i] + low))
            column[i * d] = NAN;
}

void lathe_otm_hide(lathe_context *context, const char *mechanism, double rate, lathe_rng *rng,
                    int64_t rows, int64_t d, double *table) {
    if (lathe_same(mechanism, "mcar")) {
        hide_by_chance(rate, rng, rows * d, 1, table);
        return;
    }
    int64_t drivers = d < 4 ? 1 : 3 * d / 10, *order = lathe_otm_zeros(context, d, sizeof *order);
    lathe_otm_moments *moments = lathe_otm_zeros(context, drivers, sizeof *moments);
    double *z = lathe_otm_numbers(context, rows);
    if (!order || !moments || !z)
        return;
    lathe_rng_permutation(rng, order, d);
    for (int64_t k = 0; k < drivers; k++)
        moments[k] = lathe_otm_column_moments(rows, d, table + order[k]);
    for (int64_t other = drivers; other < d && lathe_ok(context); other++) {
        memset(z, 0, (size_t)rows * sizeof *z);
        for (int64_t k = 0; k < drivers; k++) {
            double weight = lathe_rng_normal(rng) / moments[k].deviation;
            for (int64_t i = 0; isfinite(weight) && i < rows; i++)
                if (!isnan(table[i * d + order[k]]))
                    z[i] += weight * (table[i * d + order[k]] - moments[k].mean);
        }
        hide_by_score(rate, rng, rows, d, z, table + order[other]);
    }
    for (int64_t k = 0; lathe_same(mechanism, "mnar") && k < drivers; k++)
        hide_by_chance(rate, rng, rows, d, table + order[k]);
}
