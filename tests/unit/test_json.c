#include "support/check.h"

#include "base/random.h"
#include "io/safetensors.h"

#include <unistd.h>

static const char sample[] =
    "\xef\xbb\xbf{\"a\": [1, -2.5e-3, NaN, -Infinity, 1000000000000000019884624838656], \"b\": "
    "{\"c\": null, \"d\": "
    "[true, false, [], {}]},\r\n \"e\": \"\\u00e9\\ud83d\\ude00\\n\\\"\\udcff\\u001b\"}";

TEST(values_survive_writing_and_reading) {
    lathe_error error = {0};
    lathe_json *value = lathe_json_parse(sample, strlen(sample), &error);
    assert_ok(value, &error);
    assert_string_equal(lathe_json_get_text(value, "e", ""), "é😀\n\"\xff\033");
    for (int indented = 0; indented < 2; indented++) {
        char *text = lathe_json_text(value, indented);
        if (!indented)
            assert_string_equal(text, "{\"a\":[1,-0.0025,\"nan\",\"-inf\",1e30],\"b\":{\"c\":null,"
                                      "\"d\":[true,false,[],{}]},"
                                      "\"e\":\"é😀\\n\\\"\\udcff\\u001b\"}");
        lathe_json *again = lathe_json_parse(text, strlen(text), &error);
        assert_true(lathe_json_equal(value, again));
        lathe_json_free(again);
        free(text);
    }
    lathe_json_free(value);
}

TEST(a_string_ends_or_fails_at_any_offset) {
    for (int offset = 0; offset < 18; offset++)
        for (int byte = 1; byte < 256; byte++) {
            char text[] = "\"nnnnnnnnnnnnnnnnnnnn\"";
            text[1 + offset] = (char)byte;
            lathe_json *value = lathe_json_parse(text, strlen(text), NULL);
            assert_int_equal(value != NULL, byte >= ' ' && byte != '"');
            if (value)
                assert_int_equal(value->text[offset], (char)(byte == '\\' ? '\n' : byte));
            lathe_json_free(value);
        }
}

TEST(errors_say_where) {
    const char *cases[][2] = {{"", "ends here"},
                              {"[1,]", "column 4"},
                              {"{\n\"a\" 1}", "line 2, column 5"},
                              {"[1] x", "after the value"},
                              {"\"C:\\data\"", "backslash"},
                              {"{a:1}", "double quotes"},
                              {"[1.2.3]", "column 2"}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_error error = {0};
        assert_null(lathe_json_parse(cases[i][0], strlen(cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
    }
    static char deep[100000];
    memset(deep, '[', sizeof deep);
    lathe_error error = {0};
    assert_null(lathe_json_parse(deep, sizeof deep, &error));
    assert_contains(error.message, "too deeply");
}

TEST(mangled_text_is_refused_or_read_stably) {
    lathe_rng rng = lathe_rng_seeded(1, "mangle");
    for (int round = 0; round < 20000; round++) {
        size_t size = round % 2 ? strlen(sample) : lathe_rng_below(&rng, strlen(sample));
        char *text = lathe_duplicate(sample, size, 1); /* no NUL, so that ASan sees an overrun */
        if (size)
            text[lathe_rng_below(&rng, size)] = "[]{}\",:\\u0-e\0\x80"[lathe_rng_below(&rng, 14)];
        lathe_error error = {0};
        lathe_json *value = lathe_json_parse(text, size, &error);
        assert_true(!value == (error.code == LATHE_BAD_INPUT));
        char *written = lathe_json_text(value, false);
        lathe_json *again = lathe_json_parse(written, strlen(written), NULL);
        assert_true(!value || lathe_json_equal(value, again));
        lathe_json_free(again);
        lathe_json_free(value);
        free(written);
        free(text);
    }
}

TEST(safetensors_keep_arrays_aligned_and_refuse_a_short_file) {
    lathe_error error = {0};
    unsigned char mask[] = {1, 0, 1};
    double weights[] = {1, 2, 3, 4, 5, 6};
    lathe_state arrays = {0};
    lathe_state_add(&arrays, "mask", lathe_vector(LATHE_U8, mask, 3));
    lathe_state_add(&arrays, "w", (lathe_array){LATHE_F64, 2, {2, 3}, weights});
    assert_ok(lathe_safetensors_save("a.safetensors", &arrays, NULL, &error), &error);
    lathe_state_free(&arrays);
    lathe_safetensors file;
    assert_ok(lathe_safetensors_open(&file, "a.safetensors", &error), &error);
    const lathe_array *read = lathe_state_find(&file.state, "w");
    assert_int_equal(read->shape[1], 3);
    assert_int_equal((uintptr_t)read->data % 8, 0);
    assert_memory_equal(read->data, weights, sizeof weights);
    assert_memory_equal(lathe_state_find(&file.state, "mask")->data, mask, 3);
    lathe_safetensors_close(&file);
    for (int64_t size = lathe_file_size("a.safetensors"); size-- > 0;) {
        assert_int_equal(truncate("a.safetensors", size), 0);
        error = (lathe_error){0};
        assert_false(lathe_safetensors_open(&file, "a.safetensors", &error));
        assert_contains(error.message, "a.safetensors: ");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_survive_writing_and_reading),
        cmocka_unit_test(a_string_ends_or_fails_at_any_offset),
        cmocka_unit_test(errors_say_where),
        cmocka_unit_test(mangled_text_is_refused_or_read_stably),
        cmocka_unit_test(safetensors_keep_arrays_aligned_and_refuse_a_short_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
