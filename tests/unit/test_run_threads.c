/* Runs in one process: the queue, holding, and orders and readers on other threads. */
#include "support/check.h"

#include "base/clock.h"
#include "base/pool.h"
#include "run/control.h"
#include "run/store.h"

static lathe_json *settings_of(const char *words) {
    lathe_json *settings = lathe_json_object();
    lathe_strings pairs = lathe_split(words, ' ');
    for (size_t i = 0; i < pairs.count; i++)
        assert_true(lathe_settings_add(settings, pairs.items[i], NULL));
    lathe_strings_free(&pairs);
    return settings;
}

static lathe_run *start(const char *task, const char *words, lathe_launch launch) {
    lathe_error error = {0};
    lathe_json *settings = settings_of(words);
    lathe_config *config = lathe_config_make(lathe_task_find(task, &error), settings, &error);
    assert_ok(config, &error);
    lathe_run *run = lathe_start(config, &launch, &error);
    assert_ok(run, &error);
    lathe_config_free(config);
    lathe_json_free(settings);
    return run;
}

static void order(lathe_run *run, lathe_order_kind kind, const char *words) {
    lathe_error error = {0};
    lathe_json *settings = settings_of(words);
    assert_ok(lathe_run_order(run, (lathe_order){kind, settings, "test"}, &error), &error);
    lathe_json_free(settings);
}

static void await_status(lathe_run *run, lathe_status status) {
    for (uint64_t seen = 0; lathe_run_status(run) != status;) {
        assert_true(lathe_status_is_live(lathe_run_status(run)) || lathe_run_status(run) == status);
        seen = lathe_await_runs(seen, 1);
    }
}

static void await_hold(lathe_run *run) {
    for (uint64_t seen = 0; lathe_run_held(run) < 0;)
        seen = lathe_await_runs(seen, 1);
}

static void assert_replays(lathe_run *run) {
    lathe_error error = {0};
    lathe_run_wait(run, INFINITY);
    lathe_run *replay = lathe_replay(lathe_run_dir(run), NULL, &error);
    assert_ok(replay, &error);
    lathe_run_wait(replay, INFINITY);
    lathe_json *report = lathe_run_report(replay);
    assert_true(lathe_json_get_bool(report, "identical", false));
    lathe_json_free(report);
    lathe_run_release(replay);
}

TEST(runs_past_the_core_count_queue_and_a_paused_one_makes_room) {
    assert_int_equal(lathe_thread_count(), 2);
    lathe_run *runs[4];
    for (size_t i = 0; i < LATHE_COUNT(runs); i++)
        runs[i] = start("probe.walk", "steps=1M pace=100", (lathe_launch){0});
    assert_int_equal(lathe_run_status(runs[1]), LATHE_RUNNING);
    assert_int_equal(lathe_run_status(runs[2]), LATHE_QUEUED);
    order(runs[0], LATHE_DO_PAUSE, "");
    await_status(runs[2], LATHE_RUNNING);
    assert_int_equal(lathe_run_status(runs[3]), LATHE_QUEUED);
    order(runs[0], LATHE_DO_CONTINUE, "");
    await_status(runs[0], LATHE_QUEUED);
    for (size_t i = LATHE_COUNT(runs); i-- > 0;) {
        order(runs[i], LATHE_DO_STOP, "");
        await_status(runs[i], LATHE_STOPPED);
        lathe_run_release(runs[i]);
    }
    lathe_strings active = lathe_active_runs();
    assert_int_equal(active.count, 0);
}

TEST(a_held_run_shows_every_step_and_takes_edits_there) {
    lathe_run *run = start("probe.folds", "steps=5", (lathe_launch){.held = true});
    for (int64_t step = 0; step <= 30; step++) {
        await_hold(run);
        assert_int_equal(lathe_run_held(run), step);
        double value;
        assert_int_equal(lathe_run_last(run, "plain", &value), step > 0);
        if (step == 10) /* where one loop ends and the next begins */
            order(run, LATHE_DO_SET, "lr=0.5");
        lathe_run_hold_at(run, step + 1);
    }
    assert_replays(run);
    lathe_record *record = lathe_record_open(lathe_run_dir(run), LATHE_READ_LOGS);
    assert_int_equal(lathe_json_get_int(lathe_json_at(record->journal, 0), "step", -1), 10);
    assert_int_equal(lathe_record_series(record, "ridge")->count, 10);
    assert_near(lathe_record_series(record, "ridge")->steps[0], 11, 0);
    lathe_record_free(record);
    lathe_run_release(run);
}

TEST(a_run_edited_and_read_at_full_speed_still_replays) {
    lathe_run *run = start("probe.walk", "steps=1B width=300", (lathe_launch){0});
    lathe_record *record = lathe_record_open(lathe_run_dir(run), LATHE_READ_LOGS);
    for (int round = 0; round < 30; round++) {
        order(run, LATHE_DO_SET, round % 2 ? "lr=0.05" : "lr=0.2 shove=1");
        order(run, round % 3 ? LATHE_DO_CONTINUE : LATHE_DO_STEP, "");
        lathe_json_free(lathe_run_report(run));
        lathe_record_refresh(record, LATHE_READ_LOGS);
        assert_true(lathe_status_is_live(record->status));
        lathe_sleep(0.005);
    }
    bool taken;
    assert_true(lathe_send(lathe_run_dir(run), (lathe_order){LATHE_DO_PAUSE, NULL, "test"}, 600,
                           &taken, NULL) &&
                taken);
    order(run, LATHE_DO_STOP, "");
    assert_replays(run);
    lathe_record_refresh(record, LATHE_READ_LOGS);
    assert_int_equal(record->status, LATHE_STOPPED);
    assert_int_equal(lathe_record_series(record, "loss")->count, record->progress.step);
    lathe_record_free(record);
    lathe_run_release(run);
}

TEST(a_watched_run_pauses_on_a_bad_loss) {
    lathe_run *run =
        start("probe.walk", "lr=9 checkpoint_every=4", (lathe_launch){.watched = true});
    await_status(run, LATHE_PAUSED);
    lathe_progress progress = lathe_run_progress(run);
    assert_int_equal(progress.last_good, (progress.step - 2) / 4 * 4);
    order(run, LATHE_DO_INTERRUPT, "");
    await_status(run, LATHE_STOPPED);
    assert_true(lathe_run_progress(run).checkpoint < progress.step);
    lathe_run_release(run);
}

TEST(a_demo_is_paced_while_someone_watches) {
    lathe_run *run =
        start("probe.walk", "steps=10k", (lathe_launch){.least_seconds = 1000, .held = true});
    await_hold(run);
    assert_near(lathe_run_progress(run).pace, 10, 0);
    order(run, LATHE_DO_UNWATCH, "");
    lathe_run_hold_at(run, 3);
    await_hold(run);
    assert_near(lathe_run_progress(run).pace, 0, 0);
    lathe_run_hold_at(run, INT64_MAX);
    await_status(run, LATHE_DONE);
    lathe_run_release(run);
}

TEST(a_stored_view_can_be_seen_as_it_was) {
    lathe_run *run = start("probe.walk", "checkpoint_every=5", (lathe_launch){0});
    lathe_run_wait(run, INFINITY);
    lathe_error error = {0};
    lathe_record *record = lathe_record_open(lathe_run_dir(run), LATHE_READ_LOGS);
    lathe_view *now = lathe_record_view(record, "weights", NULL, &error);
    lathe_view *then = lathe_record_view(record, "weights",
                                         &(lathe_view_request){.back = true, .step = 7}, &error);
    assert_ok(now && then, &error);
    assert_near(now->series[0]->y[0], 3, 0.2);
    assert_near(then->series[0]->y[0], 0.3, 0.05); /* after one step of 0.1 towards 3 */
    assert_near(record->trend[record->trend_count - 1],
                lathe_json_get_number(record->last, "loss", 0), 0);
    lathe_view_free(now);
    lathe_view_free(then);
    lathe_record_free(record);
    lathe_run_release(run);
}

int main(void) {
    setenv("LATHE_THREADS", "2", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_past_the_core_count_queue_and_a_paused_one_makes_room),
        cmocka_unit_test(a_held_run_shows_every_step_and_takes_edits_there),
        cmocka_unit_test(a_run_edited_and_read_at_full_speed_still_replays),
        cmocka_unit_test(a_watched_run_pauses_on_a_bad_loss),
        cmocka_unit_test(a_demo_is_paced_while_someone_watches),
        cmocka_unit_test(a_stored_view_can_be_seen_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
