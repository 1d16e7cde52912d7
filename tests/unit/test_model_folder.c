#include "support/check.h"

#include "io/model_folder.h"

#include <unistd.h>

static void write_shard(const char *path, const char *header) {
    lathe_buffer bytes = {0};
    lathe_buffer_bytes(&bytes, &(uint64_t){strlen(header)}, 8);
    lathe_buffer_add(&bytes, header);
    lathe_buffer_bytes(&bytes, (float[]){1, 2, 3, 4}, 16);
    assert_true(lathe_file_write(path, bytes.data, bytes.length, LATHE_WRITE_QUICK, NULL));
    lathe_buffer_free(&bytes);
}

#define TENSOR(name, dtype, shape, offsets)                                                        \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void make_source(void) {
    lathe_folder_make("in", NULL);
    write_text("in/config.json", "\xef\xbb\xbf{\"model_type\": \"any\"}\r\n");
    write_text("in/LICENSE", "terms");
    write_text("in/pytorch_model.bin", "stale weights");
    write_text("in/" LATHE_MODEL_INDEX,
               "{\"weight_map\": {\"a\": \"1.safetensors\", \"b\": \"2.safetensors\"}}");
    write_shard("in/1.safetensors", "{" TENSOR("a", "F32", "[2,2]", "[0,16]") "}");
    write_shard("in/2.safetensors", "{" TENSOR("b", "BF16", "[2]", "[0,4]") "," TENSOR(
                                        "c", "I32", "[3]", "[4,16]") "}");
}

static void assert_refused(const char *words) {
    lathe_error error = {0};
    assert_null(lathe_model_folder_open("in", &error));
    assert_int_equal(error.code, LATHE_BAD_INPUT);
    assert_contains(error.message, words);
    make_source();
}

TEST(damage_is_named) {
    assert_refused("not a folder");
    unlink("in/2.safetensors");
    assert_refused("'2.safetensors' that its index names is missing");
    assert_int_equal(truncate("in/1.safetensors", lathe_file_size("in/1.safetensors") - 1), 0);
    assert_refused("cut short");
    assert_int_equal(truncate("in/1.safetensors", 20), 0);
    assert_refused("cut short inside its header");
    write_shard("in/1.safetensors", "{" TENSOR("a", "F32", "[2,3]", "[0,16]") "}");
    assert_refused("offsets do not match");
    write_shard("in/1.safetensors",
                "{" TENSOR("a", "F32", "[2]", "[0,8]") "," TENSOR("z", "F32", "[2]", "[4,12]") "}");
    assert_refused("'a' and 'z' in one place");
    write_shard("in/1.safetensors", "{" TENSOR("z", "F32", "[4]", "[0,16]") "}");
    assert_refused("lacks tensor 'a'");
    write_text("in/1.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    assert_refused("git lfs pull");
    write_text("in/" LATHE_MODEL_INDEX, "{\"weight_map\": {\"a\": \"../in/1.safetensors\"}}");
    assert_refused("missing from the folder");
    unlink("in/" LATHE_MODEL_INDEX);
    assert_refused("pytorch_model.bin is not read");
    write_text("in/config.json", "{\"a\": ");
    assert_refused("config.json");
}

TEST(a_needed_tensor_is_checked) {
    make_source();
    lathe_error errors[3] = {0};
    lathe_model_files *in = lathe_model_folder_open("in", errors);
    assert_ok(lathe_model_folder_need(in, "a", 2, (int64_t[]){2, 2}, errors), errors);
    assert_null(lathe_model_folder_need(in, "a", 1, (int64_t[]){4}, &errors[0]));
    assert_contains(errors[0].message, "shape [2, 2], but config.json implies [4]");
    assert_null(lathe_model_folder_need(in, "z", 1, (int64_t[]){4}, &errors[1]));
    assert_contains(errors[1].message, "'z' is missing");
    assert_null(lathe_model_folder_need(in, "c", 1, (int64_t[]){3}, &errors[2]));
    assert_contains(errors[2].message, "quantised");
    lathe_model_folder_close(in);
}

TEST(a_copy_keeps_shards_dtypes_and_side_files) {
    make_source();
    lathe_error error = {0};
    lathe_model_files *in = lathe_model_folder_open("in", &error);
    for (int turn = 0; turn < 2; turn++) { /* the second replaces the first */
        lathe_model_writer *writer = lathe_model_writer_open("copies/out/", in);
        lathe_model_writer_drop(writer, "c");
        lathe_model_writer_declare(writer, "d", lathe_vector(LATHE_U8, NULL, 3));
        lathe_model_writer_bytes(writer, "d", "xyz");
        lathe_model_writer_floats(writer, "b", (float[]){1, -2});
        assert_int_equal(lathe_path_exists("copies/out"), turn);
        assert_ok(lathe_model_writer_commit(writer, &error), &error);
    }
    lathe_model_files *out = lathe_model_folder_open("copies/out", &error);
    assert_ok(out, &error);
    assert_int_equal(out->shard_count, 2);
    assert_memory_equal(lathe_state_find(&out->tensors, "a")->data, ((float[]){1, 2, 3, 4}), 16);
    assert_memory_equal(lathe_state_find(&out->tensors, "b")->data, ((uint16_t[]){0x3f80, 0xc000}),
                        4);
    assert_memory_equal(lathe_state_find(&out->tensors, "d")->data, "xyz", 3);
    assert_null(lathe_state_find(&out->tensors, "c"));
    assert_int_equal(lathe_file_size("copies/out/LICENSE"), 5);
    assert_false(lathe_path_exists("copies/out/pytorch_model.bin"));
    lathe_model_folder_close(out);
    lathe_model_folder_close(in);
}

TEST(a_copy_keeps_booleans) {
    make_source();
    write_shard("in/1.safetensors", "{" TENSOR("a", "BOOL", "[16]", "[0,16]") "}");
    lathe_error error = {0};
    lathe_model_files *in = lathe_model_folder_open("in", &error);
    assert_ok(lathe_model_writer_commit(lathe_model_writer_open("booleans", in), &error), &error);
    char *bytes = lathe_file_read("booleans/1.safetensors", NULL, &error);
    assert_contains(bytes + 8, "\"BOOL\"");
    free(bytes);
    lathe_model_folder_close(in);
}

TEST(a_failed_write_leaves_nothing_and_loses_nothing) {
    make_source();
    lathe_error errors[3] = {0};
    lathe_model_files *in = lathe_model_folder_open("in", errors);
    assert_false(lathe_model_writer_commit(lathe_model_writer_open("./in", in), &errors[0]));
    assert_contains(errors[0].message, "the model itself");

    lathe_folder_make("mine", NULL);
    write_text("mine/config.json", "{}");
    write_text("mine/results.json", "{}");
    assert_false(lathe_model_writer_commit(lathe_model_writer_open("mine", in), &errors[1]));
    assert_contains(errors[1].message, "would lose");

    lathe_model_writer *writer = lathe_model_writer_open("mine/new", in);
    lathe_model_writer_declare(writer, "a", lathe_vector(LATHE_F32, NULL, 9));
    assert_false(lathe_model_writer_commit(writer, &errors[2]));
    assert_contains(errors[2].message, "'a' was never written");
    lathe_strings left = lathe_folder_list("mine", true);
    assert_int_equal(left.count, 2);
    lathe_strings_free(&left);
    lathe_model_folder_close(in);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(a_needed_tensor_is_checked),
        cmocka_unit_test(a_copy_keeps_shards_dtypes_and_side_files),
        cmocka_unit_test(a_copy_keeps_booleans),
        cmocka_unit_test(a_failed_write_leaves_nothing_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
