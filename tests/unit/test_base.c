#include "support/check.h"

#include "base/arena.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/random.h"

TEST(numbers_are_read_as_people_type_them) {
    const struct {
        const char *text;
        double value;
    } good[] = {{"1e-5", 1e-5},         {"60_000", 60000}, {"60k", 60000}, {"7B", 7e9},
                {"1.4T", 1.4e12},       {"1.1k", 1100},    {"50%", 0.5},   {"7%", 0.07},
                {"1/60k", 1 / 60000.0}, {" -.5 ", -0.5},   {"2e3k", 2e6}};
    double value;
    for (size_t i = 0; i < LATHE_COUNT(good); i++) {
        assert_true(lathe_number_parse(good[i].text, &value));
        assert_near(value, good[i].value, 0);
    }
    const char *bad[] = {"",     "k",    "1,5", "1/0", "nan", "inf", "1e999",
                         "0x10", "1..2", "_1",  "1e",  "3 4", "5m",  "-"};
    for (size_t i = 0; i < LATHE_COUNT(bad); i++)
        assert_false(lathe_number_parse(bad[i], &value));
}

TEST(numbers_are_shown_briefly_exactly_or_rounded_up) {
    assert_string_equal(lathe_format_short(1.0 / 60000, 2).text, "1.7e-5");
    assert_string_equal(lathe_format_short(60000, 3).text, "60000");
    assert_string_equal(lathe_format_exact(0.1).text, "0.1");
    assert_string_equal(lathe_format_up(1.2151, 4).text, "1.216");
    assert_string_equal(lathe_format_up(2, 4).text, "2");
    assert_string_equal(lathe_format_count(1.4e12).text, "1.4T");
    assert_string_equal(lathe_format_duration(192).text, "3m12s");
    lathe_rng rng = lathe_rng_seeded(1, "values");
    for (int i = 0; i < 20000; i++) {
        double value = exp(20 * lathe_rng_normal(&rng));
        assert_true(lathe_strtod(lathe_format_exact(value).text, NULL) == value);
        double shown = lathe_strtod(lathe_format_up(value, 3).text, NULL);
        assert_true(shown >= value && shown <= value * 1.011);
    }
}

static void assert_escapes(void (*escape)(lathe_buffer *, const char *), const char *text,
                           const char *want) {
    lathe_buffer buffer = {0};
    escape(&buffer, text);
    assert_string_equal(lathe_buffer_text(&buffer), want);
    lathe_buffer_free(&buffer);
}

TEST(text_stays_text) {
    assert_escapes(lathe_escape_terminal, "a\033[1m\n\xff\xc2\x9b 表", "a\\x1b[1m\\n\\xff\\x9b 表");
    assert_escapes(lathe_escape_shell, "lr=0.5", "lr=0.5");
    assert_escapes(lathe_escape_shell, "it's $(x)", "'it'\\''s $(x)'");
    assert_escapes(lathe_escape_shell, "a\nb", "$'a\\012b'");
    assert_escapes(lathe_escape_markdown, "<b>[a](http://x)|*",
                   "&lt;b&gt;\\[a\\](http\\://x)\\|\\*");
    assert_escapes(lathe_escape_csv, "=1+1", "'=1+1");
    assert_escapes(lathe_escape_csv, "-3.5", "-3.5");
    assert_escapes(lathe_escape_csv, "-3,5E-05", "\"-3,5E-05\"");
    assert_escapes(lathe_escape_csv, "-12%", "-12%");
    assert_escapes(lathe_escape_csv, "-1+A1", "'-1+A1");
    assert_escapes(lathe_escape_csv, "-E5", "'-E5");
    assert_escapes(lathe_escape_csv, "'=x", "''=x");
    assert_escapes(lathe_escape_csv, "a,\"b\"", "\"a,\"\"b\"\"\"");
    assert_int_equal(lathe_text_width("a表e\xcc\x81"), 4);
}

TEST(a_slip_finds_its_word) {
    lathe_strings keys = lathe_split("lr,epsilon,epochs,sigma,n", ',');
    assert_string_equal(lathe_nearest("epsilom", &keys), "epsilon");
    assert_string_equal(lathe_nearest("simga", &keys), "sigma");
    assert_string_equal(lathe_nearest("eps", &keys), "epsilon");
    assert_null(lathe_nearest("x", &keys));
    lathe_strings_free(&keys);
}

TEST(an_arena_reuses_memory_and_keeps_to_its_limit) {
    lathe_error error = {0};
    lathe_arena arena = {.limit = 50 << 20};
    char *kept = lathe_arena_alloc(&arena, 3, 1, &error);
    memcpy(kept, "ok", 3);
    for (size_t turn = 0; turn < 1000; turn++) {
        lathe_arena_mark mark = lathe_arena_here(&arena);
        void *block = lathe_arena_alloc(&arena, 4000000 + 1000 * turn, 1, &error);
        assert_ok(block, &error);
        assert_int_equal((uintptr_t)block % 64, 0);
        lathe_arena_release(&arena, mark);
    }
    assert_string_equal(kept, "ok");
    assert_null(lathe_arena_alloc(&arena, 60 << 20, 1, &error));
    assert_contains(error.message, "limit is 52.4 MB");
    assert_null(lathe_arena_alloc(&arena, SIZE_MAX / 2, 8, NULL));
    lathe_arena_free(&arena);
}

TEST(a_stream_is_chacha20_however_it_is_read) {
    lathe_rng plain = {0}; /* the all-zero key and nonce of RFC 7539, appendix A.1 */
    assert_int_equal(lathe_rng_bits(&plain), 0x903df1a0ade0b876);
    lathe_rng whole = lathe_rng_seeded(1, "a"), pieces = whole, other = lathe_rng_seeded(1, "b");
    unsigned char all[3000], parts[3000];
    lathe_rng_bytes(&whole, all, sizeof all);
    lathe_rng_bytes(&pieces, parts, 5);
    lathe_rng_bytes(&pieces, parts + 5, 2000);
    lathe_rng_bytes(&pieces, parts + 2005, 995);
    assert_memory_equal(all, parts, sizeof all);
    lathe_rng_bytes(&other, parts, sizeof parts);
    assert_memory_not_equal(all, parts, 8);
}

TEST(permutations_are_uniform) {
    lathe_rng rng = lathe_rng_seeded(2, "order");
    int seen[9] = {0}, distinct = 0;
    for (int i = 0; i < 60000; i++) {
        int64_t order[3];
        lathe_rng_permutation(&rng, order, 3);
        seen[3 * order[0] + order[1]]++;
    }
    for (int i = 0; i < 9; i++)
        distinct += abs(seen[i] - 10000) < 400;
    assert_int_equal(distinct, 6);
}

TEST(a_large_file_has_the_hash_of_its_bytes) {
    enum { SIZE = (1 << 21) + 77 };
    char *bytes = lathe_alloc(SIZE, 1);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = (char)(i % 251);
    lathe_digest digest;
    assert_true(lathe_file_write("large", bytes, SIZE, LATHE_WRITE_QUICK, NULL));
    assert_true(lathe_hash_file("large", &digest, NULL));
    assert_string_equal(digest.hex, lathe_hash(bytes, SIZE).hex);
    free(bytes);
}

TEST(a_file_is_replaced_whole_or_not_at_all) {
    lathe_error error = {0};
    write_text("file", "abc");
    lathe_draft draft;
    assert_ok(lathe_draft_open(&draft, "file", &error), &error);
    fputs("half", draft.stream);
    lathe_draft_discard(&draft);
    lathe_digest digest;
    assert_ok(lathe_hash_file("file", &digest, &error), &error);
    assert_string_equal(digest.hex,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_false(lathe_file_write("/dev/full", "x", 1, LATHE_WRITE_DURABLE, &error));
    assert_contains(error.message, "No space left");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_people_type_them),
        cmocka_unit_test(numbers_are_shown_briefly_exactly_or_rounded_up),
        cmocka_unit_test(text_stays_text),
        cmocka_unit_test(a_slip_finds_its_word),
        cmocka_unit_test(an_arena_reuses_memory_and_keeps_to_its_limit),
        cmocka_unit_test(a_stream_is_chacha20_however_it_is_read),
        cmocka_unit_test(permutations_are_uniform),
        cmocka_unit_test(a_large_file_has_the_hash_of_its_bytes),
        cmocka_unit_test(a_file_is_replaced_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
