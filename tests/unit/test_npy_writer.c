/* What the NPY and NPZ writer makes, read back. */
#include "support/check.h"

#include "io/arrays.h"
#include "io/npy_writer.h"

TEST(an_archive_and_a_file_read_back) {
    enum { MANY = 200000 };
    uint8_t *truths = lathe_alloc(MANY, 1);
    for (size_t i = 0; i < MANY; i++)
        truths[i] = i * i % 13 < 5;
    double numbers[] = {1.5, -2, 0, 1e300, 5, 6};
    lathe_error error = {0};
    lathe_npy_writer *writer = lathe_npy_open("both.npz", &error);
    lathe_npy_declare(writer, "数据.mask", (lathe_array){LATHE_U8, 2, {2, MANY / 2}, NULL}, true);
    lathe_npy_add(writer, truths, 7);
    lathe_npy_add(writer, truths + 7, MANY - 7);
    lathe_npy_put(writer, "numbers", lathe_vector(LATHE_F64, numbers, 6));
    assert_ok(lathe_npy_commit(writer, &error), &error);
    assert_ok(lathe_npy_save("one.npy", (lathe_array){LATHE_F64, 2, {3, 2}, numbers}, &error),
              &error);

    lathe_arrays arrays = {0};
    assert_ok(lathe_arrays_read(&arrays, "both.npz", NULL, &error), &error);
    assert_ok(lathe_arrays_read(&arrays, "one.npy", NULL, &error), &error);
    assert_memory_equal(lathe_arrays_find(&arrays, "数据.mask")->array.data, truths, MANY);
    assert_memory_equal(lathe_arrays_find(&arrays, "numbers")->array.data, numbers, sizeof numbers);
    assert_memory_equal(arrays.items[2].array.data, numbers, sizeof numbers);
    assert_int_equal(arrays.items[2].array.shape[0], 3);
    assert_in_range(lathe_file_size("both.npz"), 1, MANY / 4);
    lathe_arrays_free(&arrays);
    free(truths);
}

TEST(an_unfinished_array_leaves_no_file) {
    lathe_error error = {0};
    lathe_npy_writer *writer = lathe_npy_open("short.npz", &error);
    lathe_npy_declare(writer, "a", lathe_vector(LATHE_F32, NULL, 3), false);
    lathe_npy_add(writer, (float[]){1}, 1);
    assert_false(lathe_npy_commit(writer, &error));
    assert_contains(error.message, "lacks 2 elements");
    assert_false(lathe_path_exists("short.npz"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_archive_and_a_file_read_back),
        cmocka_unit_test(an_unfinished_array_leaves_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
