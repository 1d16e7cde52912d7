/* The main function of a benchmark that takes ARCH INPUTS SIZE REPEATS. It builds that network in
 * float64, and prints the times that `measure` returns as JSON. */
#ifndef LATHE_BENCH_NETWORK_MAIN_H
#define LATHE_BENCH_NETWORK_MAIN_H

#include "nn/network.h"

#include <stdio.h>
#include <stdlib.h>

typedef lathe_json *network_timer(lathe_context *context, lathe_network *network, int64_t size,
                                  int64_t repeats, lathe_rng *rng);

static int bench_network(int count, char **arguments, network_timer *measure) {
    if (count != 5)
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
                        strtol(arguments[4], NULL, 10), &rng);
    bool ok = lathe_ok(&context);
    char *text = ok ? lathe_json_text(times, false) : lathe_copy(context.error.message);
    fputs(text, ok ? stdout : stderr);
    free(text);
    lathe_json_free(times);
    lathe_json_free(keys);
    lathe_network_free(&network);
    lathe_context_free(&context);
    return !ok;
}

#endif
