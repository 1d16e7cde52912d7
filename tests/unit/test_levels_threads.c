/* What the levels calculator keeps between key presses, also under several threads. */
#include "support/check.h"

#include "methods/levels/study.h"
#include "methods/registry.h"
#include "run/task.h"

#include <pthread.h>

static lathe_config *configure(const char *pairs) {
    lathe_json *settings = lathe_json_object();
    lathe_strings list = lathe_split(pairs, '&');
    for (size_t i = 0; i < list.count; i++)
        lathe_settings_add(settings, list.items[i], NULL);
    lathe_config *config = lathe_config_make(lathe_task_find("levels", NULL), settings, NULL);
    lathe_strings_free(&list);
    lathe_json_free(settings);
    return config;
}

static uint64_t grading_for(const char *pairs) {
    lathe_config *config = configure(pairs);
    lathe_levels_study study;
    lathe_error error = {0};
    assert_ok(lathe_levels_study_open(&study, config, NULL, &error), &error);
    uint64_t serial = study.graded->serial;
    lathe_levels_study_close(&study);
    lathe_config_free(config);
    return serial;
}

static double result_of(const char *pairs, const char *name) {
    lathe_config *config = configure(pairs);
    lathe_answer answer;
    lathe_calculate(config, NULL, &answer, NULL);
    double value = lathe_json_get_number(answer.results, name, NAN);
    lathe_answer_free(&answer);
    lathe_config_free(config);
    return value;
}

TEST(only_what_a_key_affects_is_redone) {
    uint64_t first = grading_for("");
    assert_int_equal(grading_for("most=0.7&min_domains=2&autonomy=4&system=toy-rules"), first);
    uint64_t edited = grading_for("what_if=translation=5");
    assert_int_not_equal(edited, first);
    assert_int_equal(grading_for("what_if=translation=5&most=0.2"), edited);
    assert_int_equal(grading_for(""), first);
}

TEST(a_rewritten_file_is_read_again_at_once) {
    write_text("t.csv", "system,task,percentile\na,t,55\n");
    assert_near(result_of("data=t.csv", "narrow_level"), 2, 0);
    write_text("t.csv", "system,task,percentile\na,t,95\n");
    assert_near(result_of("data=t.csv", "narrow_level"), 3, 0);
}

/* More what-ifs than the shelf has places, so that items leave it while others hold them. */
static void *add_up_confidence(void *sum) {
    for (int i = 0; i < 24; i++) {
        char *pairs = lathe_format("bootstrap=200&what_if=translation=%d", 44 + i % 12);
        *(double *)sum += result_of(pairs, "p_breadth");
        free(pairs);
    }
    return NULL;
}

TEST(threads_get_the_same_answers) {
    double alone = 0, sums[3] = {0};
    pthread_t threads[3];
    add_up_confidence(&alone);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, add_up_confidence, &sums[i]);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 3; i++)
        assert_true(alone > 0 && sums[i] == alone);
}

int main(void) {
    lathe_add_builtin_methods();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_a_key_affects_is_redone),
        cmocka_unit_test(a_rewritten_file_is_read_again_at_once),
        cmocka_unit_test(threads_get_the_same_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
