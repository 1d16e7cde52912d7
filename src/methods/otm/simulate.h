/* Random causal graphs, tables drawn from them, and ways to hide cells. The text fields take the
 * values of the keys with the same names. */
#ifndef LATHE_METHODS_OTM_SIMULATE_H
#define LATHE_METHODS_OTM_SIMULATE_H

#include "base/random.h"
#include "methods/otm/scratch.h"

typedef struct {
    int64_t nodes, rows;
    double degree; /* the mean number of edges that touch a node */
    const char *graph_type, *sem, *noise_type;
    bool equal_variance;
} lathe_otm_world;

/* Fills nodes x nodes `truth`, which starts false, and the rows x nodes `table`. */
void lathe_otm_simulate(lathe_context *context, const lathe_otm_world *world, lathe_rng *rng,
                        bool *truth, double *table);

/* Sets cells of a rows x d table to NaN: by chance (mcar), by the values of some columns that stay
 * whole (mar), or by those values and then in those columns too (mnar). */
void lathe_otm_hide(lathe_context *context, const char *mechanism, double rate, lathe_rng *rng,
                    int64_t rows, int64_t d, double *table);

/* Of the values of one column that are not NaN; the deviation is the population's. */
typedef struct {
    double count, mean, deviation;
} lathe_otm_moments;

lathe_otm_moments lathe_otm_column_moments(int64_t rows, int64_t d, const double *column);

#endif
