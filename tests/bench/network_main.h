/* The main function of a benchmark that takes ARCH INPUTS SIZE REPEATS [SAMPLE]. It builds that
 * network in float64, and prints what `measure` returns. `sample` is a path, or NULL. */
#ifndef LATHE_BENCH_NETWORK_MAIN_H
#define LATHE_BENCH_NETWORK_MAIN_H

#include "bench/sample_file.h"
#include "nn/network.h"

typedef lathe_json *network_timer(lathe_context *context, lathe_network *network, int64_t size,
                                  int64_t repeats, const char *sample, lathe_rng *rng);

static int bench_network(int count, char **arguments, network_timer *measure) {
    if (count != 5 && count != 6)
        return 2;
    lathe_context context = {0};
    lathe_network network = {0};
    lathe_rng rng = lathe_rng_seeded(0, "bench");
    lathe_json *keys = lathe_json_object(), *times = NULL;
    lathe_json_set_text(keys, "arch", arguments[1]);
    lathe_extent row = {.channels = strtol(arguments[2], NULL, 10)};
    if (lathe_network_read(&context, &network, keys, LATHE_F64) &&
        lathe_network_build(&context, &network, row, &rng))
        times = measure(&context, &network, strtol(arguments[3], NULL, 10),
                        strtol(arguments[4], NULL, 10), arguments[5], &rng);
    lathe_json_free(keys);
    lathe_network_free(&network);
    return finish(&context, times);
}

#endif
