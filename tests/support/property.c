#include "support/property.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A failed assertion jumps out of its test, and so leaves the loop open. */
static const char *open_test;
static uint64_t seed;

static void report_open_test(void) {
    if (open_test)
        fprintf(stderr, "%s failed at TEST_SEED=%" PRIu64 "\n", open_test, seed);
}

bool next_seed(lathe_rng *rng, const char *test, uint64_t count) {
    static bool registered;
    registered = registered || atexit(report_open_test) == 0;
    const char *chosen = getenv("TEST_SEED");
    if (test != open_test) {
        report_open_test();
        open_test = test;
        seed = chosen ? strtoull(chosen, NULL, 10) : 0;
    } else if (chosen || ++seed >= count) {
        open_test = NULL;
        return false;
    }
    *rng = lathe_rng_seeded(seed, test);
    return true;
}

int64_t some_integer(lathe_rng *rng, int64_t low, int64_t high) {
    return low + (int64_t)lathe_rng_below(rng, (uint64_t)(high - low) + 1);
}

double some_number(lathe_rng *rng, double low, double high) {
    return low + (high - low) * lathe_rng_uniform(rng);
}

double some_scale(lathe_rng *rng, double low, double high) {
    return exp(some_number(rng, log(low), log(high)));
}
