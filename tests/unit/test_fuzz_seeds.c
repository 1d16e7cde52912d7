/* Every fuzz target on its seeds, which Lathe must accept, and on the inputs named found-* that
 * once broke it, which it must survive. */
#include "fuzz/fuzz.h"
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

int main(void) {
    fuzz_prepare();
    struct CMUnitTest *tests = NULL;
    size_t count = 0;
    for (const fuzz_target *target = fuzz_targets; target->name; target++)
        *LATHE_PUSH(tests, count) =
            (struct CMUnitTest){target->name, replay, .initial_state = (void *)target};
    int failed = _cmocka_run_group_tests("seeds", tests, count, NULL, NULL);
    free(tests);
    return failed;
}
