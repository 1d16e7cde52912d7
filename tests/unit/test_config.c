#include "support/check.h"

#include "run/task.h"

static const lathe_param params[] = {
    {"data", LATHE_INPUT, "digits", "", .choices = "digits,wine"},
    {"epochs", LATHE_NUMBER, "10", "", .range = "(0,inf)", .yields_to = "steps", .demo = "30",
     .smoke = "1"},
    {"steps", LATHE_INTEGER, NULL, "", .flags = LATHE_LOG, .range = "[1,inf)"},
    {"lr", LATHE_NUMBER, "1", "", .flags = LATHE_LOG | LATHE_LIVE, .range = "(0,100]"},
    {"share", LATHE_NUMBER, "0.2", "", .range = "[0,1)"},
    {"secure", LATHE_CHOICE, "auto", "", .choices = "auto,true,false"},
    {"drop", LATHE_COLUMNS, NULL, "", .flags = 0},
    {"hidden", LATHE_INTEGERS, "0", "", .range = "[0,inf)"},
    {0},
};
static const lathe_task task = {.name = "a.b",
                                .params = (const lathe_param *const[]){params, NULL}};

static lathe_json *parse(const char *text) {
    return lathe_json_parse(text, strlen(text), NULL);
}

static void assert_value(const char *settings, const char *key, const char *want) {
    lathe_error error = {0};
    lathe_json *given = parse(settings);
    lathe_config *config = lathe_config_make(&task, given, &error);
    assert_ok(config, &error);
    char *got = lathe_json_text(lathe_json_get(config->values, key), false);
    assert_string_equal(got, want);
    free(got);
    lathe_config_free(config);
    lathe_json_free(given);
}

TEST(demo_defaults_apply_only_without_the_users_input) {
    write_text("mine.csv", "");
    assert_value("{}", "epochs", "30");
    assert_value("{\"data\":\"digits\"}", "epochs", "30");
    assert_value("{\"data\":\"mine.csv\"}", "epochs", "10");
    assert_value("{\"data\":\"mine.csv\",\"preset\":\"smoke\"}", "epochs", "1");
    assert_value("{\"steps\":\"2k\"}", "epochs", "null");
    assert_value("{\"lr\":\"\"}", "lr", "1");
    assert_value("{}", "seed", "null");
}

TEST(values_take_their_stored_form) {
    assert_value("{\"secure\":\"Yes\"}", "secure", "true");
    assert_value("{\"secure\":\"AUTO\"}", "secure", "\"auto\"");
    assert_value("{\"hidden\":\"64, 1k\"}", "hidden", "[64,1000]");
    assert_value("{\"hidden\":32}", "hidden", "[32]");
    assert_value("{\"drop\":\"id, \\\"a,\\\"\\\"b\\\",5\\\" nail\"}", "drop",
                 "[\"id\",\"a,\\\"b\",\"5\\\" nail\"]");
}

static void assert_nudge(const char *key, const char *from, int clicks, const char *want) {
    lathe_json *value = parse(from),
               *next = lathe_param_nudge(lathe_task_param(&task, key, NULL), value, clicks);
    char *got = lathe_json_text(next, false);
    assert_string_equal(got, want);
    free(got);
    lathe_json_free(next);
    lathe_json_free(value);
}

TEST(nudges_go_along_round_numbers_within_the_range) {
    assert_nudge("lr", "1", -3, "0.5");
    assert_nudge("lr", "0.5", 3, "1");
    assert_nudge("lr", "1.216", 1, "1.5");
    assert_nudge("lr", "80", 5, "100");
    assert_nudge("steps", "1", 1, "2");
    assert_nudge("steps", "2", -4, "1");
    assert_nudge("share", "0.2", 1, "0.21");
    assert_nudge("share", "0.99", 1, "0.99");
    assert_nudge("epochs", "10", -1, "9.9");
    assert_nudge("secure", "\"auto\"", -1, "false");
    assert_nudge("hidden", "[1]", 1, "null");
}

TEST(the_command_line_is_quoted_for_a_shell) {
    lathe_json *settings =
        parse("{\"data\":\"my $(file).csv\",\"drop\":[\"a,b\",\"c\"],\"lr\":1e-5}");
    char *line = lathe_command_line(&task, settings);
    assert_string_equal(line, "lathe run a.b data='my $(file).csv' drop='\"a,b\",c' lr=1e-5");
    free(line);
    lathe_json_free(settings);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demo_defaults_apply_only_without_the_users_input),
        cmocka_unit_test(values_take_their_stored_form),
        cmocka_unit_test(nudges_go_along_round_numbers_within_the_range),
        cmocka_unit_test(the_command_line_is_quoted_for_a_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
