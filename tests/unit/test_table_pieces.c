/* A large file is read in pieces, and must give what its whole text gives. */
#include "support/check.h"

#include "base/random.h"
#include "io/table.h"
#include "io/text_pieces.h"

#include <math.h>
#include <unistd.h>

enum { BYTES = 1200000 };

/* Also frees `text`. Returns the rows, or -1 if both refuse it with the same words. */
static int64_t read_both_ways(lathe_buffer *text) {
    write_text("t.csv", text->data);
    lathe_buffer_free(text);
    lathe_pieces *pieces = lathe_pieces_open("t.csv");
    assert_non_null(pieces);
    assert_true(lathe_pieces_count(pieces) > 2);
    lathe_pieces_close(pieces);

    lathe_error error = {0}, whole_error = {0};
    lathe_contents contents;
    assert_true(lathe_read_text(&contents, "t.csv", NULL, NULL));
    lathe_table *whole = lathe_table_parse(&contents, "t.csv", NULL, &whole_error);
    lathe_table *table = lathe_table_read("t.csv", NULL, &error);
    lathe_contents_free(&contents);
    assert_string_equal(error.message, whole_error.message);
    if (!whole)
        return -1;
    int64_t rows = whole->rows;
    assert_int_equal(table->rows, rows);
    assert_int_equal(table->width, whole->width);
    assert_string_equal(table->encoding, whole->encoding);
    assert_memory_equal(table->lines, whole->lines, rows * sizeof(int64_t));
    assert_int_equal(table->notes.count, whole->notes.count);
    for (size_t i = 0; i < whole->notes.count; i++)
        assert_string_equal(table->notes.items[i], whole->notes.items[i]);
    for (int64_t c = 0; c < whole->width; c++) {
        const lathe_column *got = &table->columns[c], *wanted = &whole->columns[c];
        assert_string_equal(got->name, wanted->name);
        assert_int_equal(got->kind, wanted->kind);
        assert_memory_equal(got->numbers, wanted->numbers, rows * sizeof(double));
        for (int64_t row = 0; wanted->cells && row < rows; row++)
            assert_string_equal(got->cells[row], wanted->cells[row]);
    }
    lathe_table_free(table);
    lathe_table_free(whole);
    return rows;
}

/* Each row is its number and then `rest`. Returns how many there are. */
static int64_t add_rows(lathe_buffer *text, const char *rest, size_t until) {
    int64_t rows = 0;
    while (text->length < until)
        lathe_buffer_format(text, "%d%s", (int)++rows, rest);
    return rows;
}

TEST(dialects_and_encodings_survive_the_cuts) {
    static const char *const forms[][2] = {
        {"id,a,b\n", ",-0.12345678901234567,1.2345678e-3\n"},
        {"\ufeffid;a;höhe\r\n", ";1234567,50000000001;\"Bø; and a longer name\"\r\n"},
        {"A title\r\rid\ta\tb\r", "\tNA\t0.000000000000000000000000000000000125\r"},
        {"id,a,b\n", ",2.500000000000000000000000,caf\xe9\n# a remark\n\n"},
        {"id a b\n", "    1.50000000000000000000      2.2500000000000  \n"},
        {"id,a,b\n", ",3,\"a cell\n1,2,3\n4,5,6\n7,8,9\n1,2,3\n4,5,6\nof many lines\"\n"},
    };
    for (size_t i = 0; i < LATHE_COUNT(forms); i++) {
        lathe_buffer text = {0};
        lathe_buffer_add(&text, forms[i][0]);
        int64_t rows = add_rows(&text, forms[i][1], BYTES);
        assert_int_equal(read_both_ways(&text), rows);
    }
}

TEST(what_comes_late_in_the_file_is_seen) {
    static const struct {
        const char *line;
        int64_t rows; /* that it adds; -1 if it spoils the file */
    } cases[] = {{"id,a,b\n", 0}, {"7,oops,1\n", 1}, {"7,1\n", -1}, {"7,1,\"open\n", -1}};
    static const char rest[] = ",0.123456789012345,-12345.678901234567\n";
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_buffer text = {0};
        lathe_buffer_add(&text, "id,a,b\n");
        int64_t rows = add_rows(&text, rest, BYTES * 3 / 4);
        lathe_buffer_add(&text, cases[i].line);
        rows += add_rows(&text, rest, BYTES) + cases[i].rows;
        assert_int_equal(read_both_ways(&text), cases[i].rows < 0 ? -1 : rows);
    }
}

TEST(the_header_may_lie_past_the_first_piece) {
    lathe_buffer text = {0};
    while (text.length < BYTES / 4)
        lathe_buffer_add(&text, "# a long account of how these were measured\n");
    lathe_buffer_add(&text, "id,a\n");
    int64_t rows = add_rows(&text, ",0.12345678901234567890123456789\n", BYTES);
    assert_int_equal(read_both_ways(&text), rows);
}

TEST(fractions_of_every_length_round_as_strtod_does) {
    enum { ROWS = 45000 };
    static double wanted[ROWS];
    lathe_rng rng = lathe_rng_seeded(0, "digits");
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "id,x\n");
    for (int row = 0; row < ROWS; row++) {
        lathe_buffer_format(&text, "%d,", row);
        size_t start = text.length;
        double value = (lathe_rng_uniform(&rng) - 0.5) * pow(10, row % 11 - 6);
        lathe_buffer_format(&text, row % 5 ? "%.*f\n" : "%.*e\n", row % 31, value);
        wanted[row] = strtod(text.data + start, NULL);
    }
    write_text("t.csv", text.data);
    lathe_buffer_free(&text);
    lathe_table *table = lathe_table_read("t.csv", NULL, NULL);
    assert_non_null(table);
    assert_null(table->columns[1].cells);
    assert_memory_equal(table->columns[1].numbers, wanted, sizeof wanted);
    lathe_table_free(table);
}

TEST(a_file_that_is_written_to_is_not_intact) {
    lathe_buffer text = {0};
    add_rows(&text, ",1\n", BYTES);
    write_text("t.csv", text.data);
    lathe_buffer_free(&text);
    lathe_pieces *pieces = lathe_pieces_open("t.csv");
    assert_true(lathe_pieces_intact(pieces));
    assert_int_equal(truncate("t.csv", BYTES / 2), 0);
    assert_false(lathe_pieces_intact(pieces));
    lathe_contents piece;
    int64_t count = lathe_pieces_count(pieces);
    assert_false(lathe_pieces_load(pieces, count - 1, count, &piece));
    lathe_contents_free(&piece);
    lathe_pieces_close(pieces);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dialects_and_encodings_survive_the_cuts),
        cmocka_unit_test(what_comes_late_in_the_file_is_seen),
        cmocka_unit_test(the_header_may_lie_past_the_first_piece),
        cmocka_unit_test(fractions_of_every_length_round_as_strtod_does),
        cmocka_unit_test(a_file_that_is_written_to_is_not_intact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
