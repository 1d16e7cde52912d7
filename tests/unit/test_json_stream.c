#include "support/check.h"

#include "io/json_stream.h"

#include <inttypes.h>
#include <zlib.h>

/* Each record as LINE:TEXT| and then what the file was, or else the error. */
static char *describe(const char *path) {
    lathe_error error = {0};
    lathe_json_stream *stream = lathe_json_stream_open(path, NULL, &error);
    lathe_buffer out = {0};
    int64_t count = 0;
    for (lathe_json_record record; stream && lathe_json_stream_next(stream, &record, &error);) {
        assert_int_equal(record.index, count++);
        lathe_buffer_format(&out, "%" PRId64 ":%.*s|", record.line, (int)record.size, record.text);
    }
    if (error.code)
        lathe_buffer_add(&out, error.message);
    else if (lathe_json_stream_is_array(stream))
        lathe_buffer_add(&out, lathe_json_stream_is_cut(stream) ? "cut array" : "array");
    lathe_json_stream_close(stream);
    return lathe_buffer_take(&out);
}

static void check(const char *text, const char *wanted) {
    write_text("in", text);
    char *got = describe("in");
    assert_string_equal(got, wanted);
    free(got);
}

TEST(the_content_decides_the_container) {
    check("", "");
    check(" [ ] ", "array");
    check("[1, \"a,]\\\"\" ,\n {\"b\": [\n\"}\"]},]",
          "1:1|1:\"a,]\\\"\"|2:{\"b\": [\n\"}\"]}|array");
    check("\xef\xbb\xbf{\"a\": 1}\r\n\r\n  broken {\r\n{}", "1:{\"a\": 1}|3:broken {|4:{}|");
    check("{}\r{}\r", "1:{}|2:{}|");
    check("[{\"a\": \"[\"}]\n[2]\n", "1:[{\"a\": \"[\"}]|2:[2]|");
    check("{\n \"a\": 1\n}\n{\n}\n", "1:{\n \"a\": 1\n}|4:{\n}|");
    check("[\n1\n]\n[\n2\n]\n", "2:1|5:2|array");
}

TEST(a_broken_item_costs_only_itself) {
    check("[\n{\"a\": \"open\n},\n{\"b\": 2}]", "2:{\"a\": \"open\n}|4:{\"b\": 2}|array");
    check("[{}, {\"a\": \"cu", "1:{}|1:{\"a\": \"cu|cut array");
    check("[}, 1]", "1:}|1:1|array");
    check("PAR1\x15", "in: this is a Parquet file; the format must be JSON or JSON Lines");
}

static void write_gzip(const char *path, const char *mode, const char *bytes, size_t size) {
    gzFile file = gzopen(path, mode);
    assert_int_equal(gzwrite(file, bytes, (unsigned)size), size);
    gzclose(file);
}

/* Items of 13 bytes, so that the pieces end at every place in a character. */
TEST(every_form_of_a_long_file_reads_alike) {
    static const char item[] = "\"\xf0\x9f\x8c\xa7\xe9\x9b\xa8\\\\\",\n";
    static const char wide_item[] = "\"\0\x3c\xd8\x27\xdf\xe8\x96\\\0\\\0\"\0,\0\n\0";
    lathe_buffer plain = {0}, wide = {0};
    lathe_buffer_add(&plain, "[");
    lathe_buffer_bytes(&wide, "\xff\xfe[\0", 4);
    for (int i = 0; i < 100000; i++) {
        lathe_buffer_add(&plain, item);
        lathe_buffer_bytes(&wide, wide_item, sizeof wide_item - 1);
    }
    write_text("plain", plain.data);
    write_gzip("wide.gz", "w1", wide.data, 1001);
    write_gzip("wide.gz", "a1", wide.data + 1001, wide.length - 1001);
    char *wanted = describe("plain"), *got = describe("wide.gz");
    assert_true(lathe_ends_with(wanted, "|100000:\"\xf0\x9f\x8c\xa7\xe9\x9b\xa8\\\\\"|cut array"));
    assert_true(lathe_same(got, wanted));
    assert_true(lathe_file_copy("wide.gz", "cut.gz", lathe_file_size("wide.gz") - 20, NULL));
    char *cut = describe("cut.gz");
    assert_contains(cut, "cut.gz: the compressed data is cut short");
    free(cut);
    free(got);
    free(wanted);
    lathe_buffer_free(&plain);
    lathe_buffer_free(&wide);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_content_decides_the_container),
        cmocka_unit_test(a_broken_item_costs_only_itself),
        cmocka_unit_test(every_form_of_a_long_file_reads_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
