/* Every fuzz target on its seeds, which Lathe must accept, and on the inputs named found-* that
 * once broke it, which it must survive. */
#include "fuzz/fuzz.h"
#include "run/task.h"
#include "support/check.h"

static void replay(void **state) {
    const fuzz_target *target = *state;
    char *folder = lathe_format("%s/tests/fuzz/seeds/%s", getenv("ROOT"), target->name);
    lathe_strings names = lathe_folder_list(folder, false), refused = {0};
    assert_true(names.count > 0);
    for (size_t i = 0; i < names.count; i++) {
        char *path = lathe_path_join(folder, names.items[i]);
        size_t size;
        char *bytes = lathe_file_read(path, &size, NULL);
        assert_non_null(bytes);
        fprintf(stderr, "%s/%s\n", target->name, names.items[i]);
        if (!fuzz_run(target, bytes, size) && !lathe_starts_with(names.items[i], "found-"))
            lathe_strings_add(&refused, names.items[i]);
        free(bytes);
        free(path);
    }
    if (refused.count)
        fail_msg("these seeds were refused: %s", lathe_strings_join(&refused, " "));
    lathe_strings_free(&names);
    free(folder);
}

TEST(every_preset_of_every_task) {
    static const char *const presets[] = {"smoke", "demo", "paper"};
    size_t accepted = 0;
    for (size_t i = 0; i < lathe_method_count(); i++)
        for (const lathe_task *const *task = lathe_method_at(i)->tasks; *task; task++)
            for (size_t k = 0; k < LATHE_COUNT(presets); k++) {
                char *text =
                    lathe_format("{\"%s\": {\"preset\": \"%s\"}}", (*task)->name, presets[k]);
                accepted += fuzz_config(text, strlen(text));
                free(text);
            }
    assert_true(accepted > 3 * lathe_method_count());
}

int main(void) {
    fuzz_prepare();
    struct CMUnitTest *tests = NULL;
    size_t count = 0;
    for (const fuzz_target *target = fuzz_targets; target->name; target++)
        *LATHE_PUSH(tests, count) =
            (struct CMUnitTest){target->name, replay, .initial_state = (void *)target};
    *LATHE_PUSH(tests, count) = (struct CMUnitTest)cmocka_unit_test(every_preset_of_every_task);
    int failed = _cmocka_run_group_tests("seeds", tests, count, NULL, NULL);
    free(tests);
    return failed;
}
