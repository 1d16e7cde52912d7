#include "run/tensorboard.h"
#include "support/check.h"

TEST(checksums_match_the_published_vectors) {
    unsigned char bytes[32] = {0}; /* RFC 3720, B.4 */
    assert_int_equal(lathe_crc32c(bytes, sizeof bytes), 0x8a9136aa);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)i;
    assert_int_equal(lathe_crc32c(bytes, sizeof bytes), 0x46dd794e);
    assert_int_equal(lathe_crc32c("123456789", 9), 0xe3069283);
}

static uint64_t little_endian(const char *bytes, int size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | (unsigned char)bytes[size];
    return value;
}

static void assert_checked(const char *bytes, size_t size) {
    uint32_t turned = (uint32_t)little_endian(bytes + size, 4) - 0xa282ead8u;
    assert_int_equal((uint32_t)(turned << 15 | turned >> 17), lathe_crc32c(bytes, size));
}

TEST(records_are_framed_and_come_in_the_order_of_steps) {
    lathe_error error = {0};
    assert_ok(lathe_folder_make("made", &error), &error);
    write_text("made/run.json", "{\"format\":1, \"task\":\"a.b\", \"status\":\"done\", "
                                "\"created\":1, \"config\":{}, \"start\":{\"note\":\"<b>|\"}}");
    write_text("made/metrics.jsonl",
               "{\"step\":1,\"time\":0.5,\"values\":{\"a\":1,\"b\":\"nan\"}}\n"
               "{\"step\":300,\"time\":1,\"values\":{\"a\":-2}}\n");
    write_text("made/journal.jsonl", "{\"step\":7,\"kind\":\"pause\"}\n"
                                     "{\"step\":7,\"kind\":\"continue\"}\n");
    lathe_record *record = lathe_record_open("made", LATHE_READ_LOGS);
    char *path = lathe_tensorboard_export(record, "events", &error);
    assert_ok(path, &error);
    size_t size, count = 0, length = 0;
    char *file = lathe_file_read(path, &size, &error), *event = file;
    static const unsigned char steps[] = {0, 0, 1, 1, 7, 0xac}; /* each varint's first byte */
    for (char *at = file; at < file + size; at = event + length + 4, count++) {
        length = little_endian(at, 8);
        event = at + 12;
        assert_true(event + length + 4 <= file + size && count < sizeof steps);
        assert_checked(at, 8);
        assert_checked(event, length);
        assert_int_equal((unsigned char)event[10], steps[count]);
    }
    assert_int_equal(count, sizeof steps);
    /* Wall time 2, step 300, and a summary of the value -2 with the tag "a". */
    static const char last[] = "\x09\0\0\0\0\0\0\0\x40\x10\xac\x02\x2a\x0a\x0a\x08"
                               "\x15\0\0\0\xc0\x0a\x01\x61";
    assert_int_equal(length, sizeof last - 1);
    assert_memory_equal(event, last, length);
    assert_null(memmem(file, size, " <b>|", 5));
    free(file);
    free(path);
    lathe_record_free(record);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksums_match_the_published_vectors),
        cmocka_unit_test(records_are_framed_and_come_in_the_order_of_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
