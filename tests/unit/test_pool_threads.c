#include "support/check.h"

#include "base/pool.h"

#include <pthread.h>

enum { PARTS = 16, CALLERS = 3, ROUNDS = 300 };

typedef int tally[PARTS][PARTS];

static void count_cell(void *row, int64_t index) {
    ((int *)row)[index]++;
}

static void count_row(void *counts, int64_t index) {
    lathe_parallel(PARTS, count_cell, (*(tally *)counts)[index]);
}

static void *call_often(void *counts) {
    for (int round = 0; round < ROUNDS; round++)
        lathe_parallel(PARTS, count_row, counts);
    return NULL;
}

TEST(every_part_runs_once_under_nested_and_concurrent_calls) {
    static tally counts[CALLERS];
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        pthread_create(&callers[i], NULL, call_often, &counts[i]);
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
        for (int cell = 0; cell < PARTS * PARTS; cell++)
            assert_int_equal(counts[i][cell / PARTS][cell % PARTS], ROUNDS);
    }
}

int main(void) {
    setenv("LATHE_THREADS", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_runs_once_under_nested_and_concurrent_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
