/* Checks of one invariant on many random cases:
 *
 *     FOR_EACH_SEED (rng, 50) {
 *         int64_t rows = some_integer(&rng, 1, 9);
 *         assert_...
 *     }
 *
 * Whichever assertion fails, the seed is printed. TEST_SEED=N runs that one alone, also beyond the
 * count. Leave the loop only at its end, or by `continue`. */
#ifndef LATHE_TESTS_PROPERTY_H
#define LATHE_TESTS_PROPERTY_H

#include "base/random.h"

#define FOR_EACH_SEED(rng, count) for (lathe_rng rng; next_seed(&(rng), __func__, count);)

bool next_seed(lathe_rng *rng, const char *test, uint64_t count);

/* Both ends are included. */
int64_t some_integer(lathe_rng *rng, int64_t low, int64_t high);
double some_number(lathe_rng *rng, double low, double high);
double some_scale(lathe_rng *rng, double low, double high); /* even in the logarithm */

#endif
