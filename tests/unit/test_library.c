/* The public header's jobs, beside what tests/compat/program.c promises. */
#include "support/check.h"

#include "lathe/lathe.h"

static void a_waiting_job_is_read_and_forked_where_it_stands(void **state) {
    (void)state;
    const char *settings[] = {"data=wine", "seed=1", NULL};
    lathe_job *job = lathe_job_start("dp.train", settings, NULL);
    assert_true(lathe_job_run_to(job, 10));

    lathe_outcome *so_far = lathe_read(lathe_job_id(job), NULL);
    assert_int_equal(lathe_outcome_series(so_far, "loss", NULL, NULL), 10);
    lathe_outcome_free(so_far);

    assert_true(lathe_job_run_to(job, 12));
    lathe_job *twin = lathe_job_fork(lathe_job_id(job), 12, NULL, NULL);
    assert_int_equal(lathe_job_step(twin), 12);
    lathe_outcome *first = lathe_job_finish(job), *second = lathe_job_finish(twin);
    assert_null(lathe_outcome_error(second));
    assert_true(lathe_outcome_number(first, "weight_norm") ==
                lathe_outcome_number(second, "weight_norm"));
    lathe_outcome_free(first);
    lathe_outcome_free(second);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_waiting_job_is_read_and_forked_where_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
