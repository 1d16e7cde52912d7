#include "support/check.h"

#include "base/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PARTS = 16, CALLERS = 3, ROUNDS = 300, THREADS = 4 };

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

typedef struct {
    atomic_int sitting[THREADS], clashes, done;
    int seats;
} hall;

static void sit(void *given, int64_t index) {
    hall *room = given;
    int seat = lathe_seat();
    if (seat < 0 || seat >= room->seats || room->sitting[seat]++) {
        room->clashes++;
        return;
    }
    int row[PARTS] = {0};
    lathe_parallel(index % 3, count_cell, row);
    usleep(100);
    room->clashes += lathe_seat() != seat;
    room->sitting[seat]--;
    room->done++;
}

TEST(threads_never_share_a_seat) {
    for (int count = 0; count < 40; count++) {
        hall room = {.seats = count < THREADS ? count : THREADS};
        lathe_parallel(count, sit, &room);
        assert_int_equal(room.clashes, 0);
        assert_int_equal(room.done, count);
    }
}

static void meet(void *arrived, int64_t index) {
    ++*(atomic_int *)arrived;
    while (*(atomic_int *)arrived < THREADS)
        usleep(100);
    if (index)
        usleep(20000); /* so that the caller falls asleep too */
}

TEST(sleeping_workers_and_callers_are_woken) {
    for (int round = 0; round < 3; round++) {
        atomic_int arrived = 0;
        usleep(20000);
        lathe_parallel(THREADS, meet, &arrived);
        assert_int_equal(arrived, THREADS);
    }
}

static void count_call(void *calls, int64_t index) {
    (void)index;
    ++*(atomic_int *)calls;
}

TEST(the_child_of_a_fork_does_not_wait_for_workers) {
    for (int round = 0; round < 20; round++) {
        atomic_int calls = 0;
        lathe_parallel(THREADS, count_call, &calls);
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            lathe_parallel(THREADS, count_call, &calls);
            _exit(calls != 2 * THREADS || lathe_thread_count() != 1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
    }
}

int main(void) {
    setenv("LATHE_THREADS", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_runs_once_under_nested_and_concurrent_calls),
        cmocka_unit_test(threads_never_share_a_seat),
        cmocka_unit_test(the_child_of_a_fork_does_not_wait_for_workers),
        cmocka_unit_test(sleeping_workers_and_callers_are_woken)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
