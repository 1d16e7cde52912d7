/* The console as the workbench drives it, with Lua tasks running on threads beside it. */
#include "base/clock.h"
#include "run/control.h"
#include "script/console.h"
#include "script/script.h"
#include "support/check.h"

static lathe_console *console;
static lathe_buffer heard;
static atomic_int wakes;

static void wake(void *context) {
    (*(atomic_int *)context)++;
}

/* Every event up to and including the next of this kind: text as it is, others as JSON. */
static const char *until(const char *kind) {
    lathe_buffer_truncate(&heard, 0);
    for (bool found = false; !found;) {
        lathe_json *event = lathe_console_event(console);
        if (!event) {
            lathe_sleep(0.001);
            continue;
        }
        const char *own = lathe_json_get_text(event, "kind", "");
        found = lathe_same(own, kind);
        if (lathe_json_get(event, "text"))
            lathe_buffer_format(&heard, "%s%s\n", lathe_same(own, "error") ? "error: " : "",
                                lathe_json_get_text(event, "text", ""));
        else if (!lathe_same(own, "done"))
            lathe_json_write(&heard, event, false);
        lathe_json_free(event);
    }
    return lathe_buffer_text(&heard);
}

static const char *eval(const char *code, const char *run_dir) {
    lathe_console_eval(console, code, run_dir);
    return until("done");
}

static int open_console(void **state __attribute__((unused))) {
    console = lathe_console_open("runs", false, wake, &wakes);
    char *code = lathe_format("dofile([[%s/tests/lua/tasks.lua]])", getenv("ROOT"));
    assert_contains(eval(code, NULL), "methods");
    free(code);
    return 0;
}

static int close_console(void **state __attribute__((unused))) {
    lathe_console_close(console);
    lathe_buffer_free(&heard);
    return 0;
}

/* A run of test.sum that the workbench started, paused before its first step. */
static lathe_run *paused_run(void) {
    lathe_error error = {0};
    lathe_config *config = lathe_config_make(lathe_task_find("test.sum", &error), NULL, &error);
    lathe_run *run = lathe_start(config, &(lathe_launch){.runs = "runs", .held = true}, &error);
    lathe_config_free(config);
    assert_ok(run && lathe_run_order(run, (lathe_order){.kind = LATHE_DO_PAUSE}, &error), &error);
    lathe_run_hold_at(run, INT64_MAX);
    return run;
}

static void let_go(lathe_run *run) {
    assert_true(lathe_run_order(run, (lathe_order){.kind = LATHE_DO_CONTINUE}, NULL));
}

static double final_total(lathe_run *run) {
    double total = 0;
    assert_true(lathe_run_wait(run, INFINITY) && lathe_run_last(run, "total", &total));
    lathe_run_release(run);
    return total;
}

TEST(values_are_printed_readably) {
    assert_string_equal(eval("1 + 1", NULL), "2\n");
    assert_string_equal(eval("local t = { b = 'x', a = { 1, 2 } }", NULL), "");
    assert_string_equal(eval("t", NULL), "{ a = { 1, 2 }, b = \"x\" }\n");
    assert_string_equal(eval("io.write('a', 1) io.stderr:write('b\\nc')", NULL), "a1b\nc\n");
    assert_contains(eval("\nlocal x = nil + 1", NULL), "error: console:2: attempt");
    assert_true(wakes > 0 && !lathe_console_busy(console));
    assert_true(lathe_console_wants_more("for i = 1, 2 do") && lathe_console_wants_more("1 +"));
    assert_false(lathe_console_wants_more("x") || lathe_console_wants_more("x = = 1"));
}

TEST(the_terminal_is_out_of_reach) {
    assert_contains(eval("os.exit(1)", NULL), "error: os.exit works only in a script");
    assert_string_equal(eval("io.read()", NULL), "nil\n");
    assert_string_equal(eval("os.execute('cat; echo said >&2') x = 1", NULL), "said\n");
    assert_contains(eval("lathe.task{ name = 'x', run = print }", NULL), "from a file");
}

TEST(an_endless_loop_is_broken) {
    const char *loops[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "while true do print('flood') end",
        "lathe.sleep(math.huge)",
    };
    for (size_t i = 0; i < LATHE_COUNT(loops); i++) {
        char *code = lathe_format("print('in') %s", loops[i]);
        lathe_console_eval(console, code, NULL);
        free(code);
        until("output");
        assert_true(lathe_console_busy(console));
        lathe_console_interrupt(console);
        assert_contains(until("done"), "interrupted");
        assert_string_equal(eval("for _ = 1, 1e5 do end return 1", NULL), "1\n");
    }
}

TEST(hooks_are_served_between_lines_and_keep_their_run) {
    lathe_run *run = paused_run();
    eval("run:at(80, function() run:set('lr', 10) end)", lathe_run_dir(run));
    assert_string_equal(eval("run", NULL), "nil\n");
    lathe_strings hooks = lathe_console_hooks(console);
    assert_int_equal(hooks.count, 1);
    assert_contains(hooks.items[0], "at step 80");
    lathe_strings_free(&hooks);
    let_go(run);
    assert_near(final_total(run), 80 + 20 * 10, 0);
}

TEST(breaking_a_hook_or_closing_lets_the_run_go_on) {
    lathe_run *run = paused_run();
    eval("run:every(5, function() print('in') while true do end end)", lathe_run_dir(run));
    let_go(run);
    until("output");
    lathe_console_interrupt(console);
    assert_contains(until("error"), "failed at step 5 and was removed");
    assert_near(final_total(run), 100, 0);

    run = paused_run();
    eval("run:every(5, function() print('in') lathe.sleep(1e9) end)", lathe_run_dir(run));
    let_go(run);
    until("output");
    lathe_console_close(console);
    console = NULL;
    assert_near(final_total(run), 100, 0);
}

TEST(runs_that_it_starts_go_on_side_by_side) {
    eval("left = 4 for i = 1, 4 do local r = lathe.start('test.folds', { steps = 5 })"
         " r:every(3, function() r:set('lr', 0.01 * #r:series('loss')) end)"
         " r:on_finish(function() left = left - (r.status == 'done' and 1 or 9)"
         " if left <= 0 then print(left) end end) end",
         NULL);
    assert_string_equal(until("output"), "0\n");
}

TEST(init_binds_keys_and_names_complete) {
    char *from = lathe_format("%s/lua/examples/init.lua", getenv("ROOT"));
    char *folder = lathe_path_user("XDG_CONFIG_HOME", ".config");
    char *to = lathe_path_join(folder, "init.lua");
    assert_true(lathe_folder_make(folder, NULL) && lathe_file_copy(from, to, -1, NULL));
    free(from);
    free(folder);
    free(to);
    lathe_console_close(console);
    console = lathe_console_open("runs", true, wake, &wakes);
    assert_contains(until("option"), "\"value\":true");
    assert_contains(until("bind"), "\"action\":\"export\"");
    assert_contains(until("bind"), "\"function\":1");

    lathe_run *run = paused_run();
    lathe_console_call(console, 1, lathe_run_dir(run));
    assert_string_equal(until("done"), "");
    assert_contains(eval("cool(run, 50)", lathe_run_dir(run)), "the schedule of lr");
    lathe_console_complete(console, "x = run:se", lathe_run_dir(run));
    assert_contains(until("completions"), "[\"series\",\"set\"]");
    assert_contains(heard.data, "\"start\":8");
    assert_contains(eval("lathe.open('test.sum', { lr = 2 })", NULL), "\"settings\":{\"lr\":2}");
    assert_contains(eval("lathe.action('help')", NULL), "\"name\":\"help\"");
    let_go(run);
    /* Ten steps at each of the cosine's first five values, then fifty at its last. */
    assert_near(final_total(run), 15.1 + 0.25, 1e-9);
}

#define WITH_CONSOLE(test) cmocka_unit_test_setup_teardown(test, open_console, close_console)

int main(void) {
    lathe_engine_services.load_task = lathe_script_load_task;
    const struct CMUnitTest tests[] = {
        WITH_CONSOLE(values_are_printed_readably),
        WITH_CONSOLE(the_terminal_is_out_of_reach),
        WITH_CONSOLE(an_endless_loop_is_broken),
        WITH_CONSOLE(hooks_are_served_between_lines_and_keep_their_run),
        WITH_CONSOLE(breaking_a_hook_or_closing_lets_the_run_go_on),
        WITH_CONSOLE(runs_that_it_starts_go_on_side_by_side),
        WITH_CONSOLE(init_binds_keys_and_names_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
