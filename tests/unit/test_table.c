#include "support/check.h"

#include "base/files.h"
#include "base/random.h"
#include "io/csv.h"
#include "io/table.h"

#include <unistd.h>
#include <zlib.h>

#define CLEAN "name,mass,höhe\nAna,1234.5,-2\nBø,,0.25\nCy,7,3\n"
#define CLEAN_CELLS "name=Ana|Bø|Cy mass=1234.5||7 höhe=-2|0.25|3"

static lathe_table *read_file(const char *path, const lathe_table_options *options) {
    lathe_error error = {0};
    lathe_table *table = lathe_table_read(path, options, &error);
    assert_ok(table, &error);
    return table;
}

static lathe_table *read_text(const char *text) {
    write_text("t.csv", text);
    return read_file("t.csv", NULL);
}

/* Compares with "name=cell|cell ...", where * marks an index column, and frees the table. */
static void assert_cells(lathe_table *table, const char *wanted) {
    lathe_buffer got = {0};
    for (int64_t c = 0; c < table->width; c++) {
        const lathe_column *column = &table->columns[c];
        assert_string_equal(column->problem ? column->problem : "", "");
        lathe_buffer_format(&got, "%s%s%s=", c ? " " : "", column->is_index ? "*" : "",
                            column->name);
        lathe_label scratch;
        for (int64_t row = 0; row < table->rows; row++)
            lathe_buffer_format(&got, "%s%s", row ? "|" : "",
                                lathe_column_label(column, row, &scratch));
    }
    assert_string_equal(lathe_buffer_text(&got), wanted);
    lathe_buffer_free(&got);
    lathe_table_free(table);
}

static void assert_refused(const char *path, const char *part) {
    lathe_error error = {0};
    assert_null(lathe_table_read(path, NULL, &error));
    assert_int_equal(error.code, LATHE_BAD_INPUT);
    assert_contains(error.message, path);
    assert_contains(error.message, part);
}

static void write_bytes(const char *path, const void *bytes, size_t size) {
    assert_true(lathe_file_write(path, bytes, size, LATHE_WRITE_QUICK, NULL));
}

TEST(every_way_of_saving_gives_the_clean_table) {
    static const char *const saved[] = {
        CLEAN,
        ("\ufeff" CLEAN),
        "name,mass,höhe\r\nAna,1234.5,-2\r\nBø,NA,0.25\r\nCy,7,3",
        "name,mass,höhe\rAna,1234.5,-2\rBø,#DIV/0!,.25\rCy,7.,+3\r",
        "name,mass,h\xf6he\nAna,1234.5,-2\nB\xf8,?,0.25\nCy,7,3\n",
        "name,mass,ho\u0308he\nAna,1.2345e3,\u22122\nBø,-,25e-2\nCy\u00a0,\uff17,3\n",
        "name;mass;höhe\nAna;1.234,5;-2\nBø;;0,25\nCy;7;3\n",
        "name\tmass\thöhe\nAna\t1\u202f234,5\t(2)\nBø\tn/a\t0,25\nCy\t7\t3\n",
        "name,mass,höhe\nAna,\"$1,234.50\",2-\nBø,null,0.25\nCy,$7,3\n",
        "name,mass,höhe\nAna,\"1234,5\",-2\nBø,,\"0,25\"\nCy,7,3\n",
        "sep=;\nname;mass;höhe\nAna;1'234.5;-2\nBø;;0.25\nCy;7;3\n",
        "| name | mass | höhe |\n|---|---|---|\n|Ana|1234.5|-2|\n|Bø||0.25|\n|Cy|7|3|\n",
        "name   mass höhe\nAna  1234.5   -2\n Bø     NaN 0.25 \nCy        7    3\n",
        " name , mass, \"höhe\" \n\"Ana\", \"1234.5\", -2\nBø, \"\", 0.25\nCy, 7, 3\n",
        ("Survey, spring\n\nRun:,12\n" CLEAN),
        ("Survey,,\n,,\n" CLEAN ",,\n\n"),
        "# it's \"raw\n#v2\nname,mass,höhe\nAna,1234.5,-2\n\n# a,b,c\nBø,,0.25\nCy,7,3\n",
        "name,mass,höhe,\nAna,1234.5,-2,\nBø,,0.25,\nCy,7,3,\n",
        "name,mass,höhe\nAna,1234.5,-2,\nBø,,0.25,\nCy,7,3,\n",
        "name,mass,höhe,\nAna,1234.5,-2\nBø,,0.25\nCy,7,3\n",
        ",,,\n,name,mass,höhe\n,Ana,1234.5,-2\n,Bø,,0.25\n,Cy,7,3\n",
        "name,mass,höhe\n,g,cm\nAna,1234.5,-2\nBø,,0.25\nCy,7,3\n",
        "name,mass,höhe\n-,-,-\nAna,1234.5,-2\nBø,,0.25\nCy,7,3\n",
        ("who,body,body\n" CLEAN),
        "# name,mass,höhe\nAna,1234.5,-2\nBø,,0.25\nCy,7,3\n",
        "name,mass,höhe\nAna,1234.5,-2\nname,mass,höhe\nBø,,0.25\nCy,7,3\n",
        ("```csv\n" CLEAN "```\n"),
    };
    for (size_t i = 0; i < LATHE_COUNT(saved); i++)
        assert_cells(read_text(saved[i]), CLEAN_CELLS);
}

TEST(wide_encodings_are_read_with_or_without_a_mark) {
    static const uint16_t text[] = u"\ufeffa\tb\r\n猫\U0001F600\t1\r\ny\t2\r\n";
    for (int variant = 0; variant < 4; variant++) {
        unsigned char bytes[sizeof text];
        size_t size = 0;
        for (const uint16_t *at = text + variant / 2; *at; at++, size += 2) {
            bytes[size + variant % 2] = (unsigned char)*at;
            bytes[size + 1 - variant % 2] = (unsigned char)(*at >> 8);
        }
        write_bytes("wide.txt", bytes, size);
        lathe_table *table = read_file("wide.txt", NULL);
        assert_string_equal(table->encoding, "UTF-16");
        assert_cells(table, "a=猫\U0001F600|y b=1|2");
    }
}

TEST(gzip_and_pipes_are_read_and_a_cut_stream_is_refused) {
    for (int part = 0; part < 2; part++) {
        gzFile file = gzopen("t.gz", part ? "ab" : "wb");
        gzwrite(file, &CLEAN[part ? 9 : 0], part ? sizeof CLEAN - 10 : 9);
        gzclose(file);
    }
    assert_cells(read_file("t.gz", NULL), CLEAN_CELLS);
    assert_int_equal(truncate("t.gz", lathe_file_size("t.gz") - 12), 0);
    assert_refused("t.gz", "cut short");

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_true(lathe_write_all(ends[1], CLEAN, strlen(CLEAN)));
    close(ends[1]);
    char *path = lathe_format("/dev/fd/%d", ends[0]);
    assert_null(lathe_table_read(path, &(lathe_table_options){.preview_rows = 1}, NULL));
    assert_cells(read_file(path, NULL), CLEAN_CELLS);
    free(path);
    close(ends[0]);
}

TEST(a_large_file_may_be_cut_while_it_is_parsed) {
    lathe_buffer lines = {0};
    while (lines.length < 17 << 20)
        lathe_buffer_format(&lines, "%1000s\n", "7");
    write_bytes("large.csv", lines.data, lines.length);
    lathe_contents text;
    assert_true(lathe_read_text(&text, "large.csv", NULL, NULL));
    assert_int_equal(truncate("large.csv", 0), 0);
    lathe_table *table = lathe_table_parse(&text, "large.csv", NULL, NULL);
    assert_int_equal(table->rows, lines.length / 1001);
    lathe_table_free(table);
    lathe_contents_free(&text);
    lathe_buffer_free(&lines);
}

TEST(json_records_are_rows) {
#define ANA "{\"name\": \"Ana\", \"mass\": 1234.5, \"höhe\": -2}"
#define BO "{\"höhe\": \"0.25\", \"name\": \" B\\u00f8\"}"
#define CY "{\"name\": \"Cy\",\n \"mass\": 7e0, \"höhe\": 3}"
    assert_cells(read_text("\ufeff" ANA "\r\n\r\n// a remark\r\n" BO "\r\n" CY), CLEAN_CELLS);
    lathe_table *table = read_text("[\n" ANA ",\n" BO ",\n\n" CY "]\n");
    assert_int_equal(table->lines[2], 5);
    assert_cells(table, CLEAN_CELLS);
    table = read_file("t.csv", &(lathe_table_options){.preview_rows = 1});
    assert_true(table->partial);
    assert_cells(table, "name=Ana mass=1234.5 höhe=-2");
    assert_cells(read_text("{\"1\": \"say \\\"a\\\"\\nb\", \"x\": [1]}\n{\"1\": null}\n"),
                 "1=say \"a\"\nb| x=[1]|");
}

TEST(long_identifiers_in_json_stay_apart) {
    lathe_table *table = read_text("{\"user\": 1234567890123456789}\n"
                                   "{\"user\": 1234567890123456790}\n{\"user\": 7.0}\n");
    static const char *const labels[] = {"1234567890123456789", "1234567890123456790", "7"};
    for (int64_t row = 0; row < 3; row++)
        assert_string_equal(lathe_column_label(table->columns, row, &(lathe_label){0}),
                            labels[row]);
    lathe_table_free(table);
}

TEST(a_nameless_json_member_hides_no_other) {
    assert_cells(read_text("{\"\": 1, \"column1\": 2}\n"), "*column1_2=1 column1=2");
}

TEST(a_first_row_of_words_is_never_lost_in_silence) {
    static const char *const cases[][2] = {
        {"red\nblue\nred\nred\nblue\n", "no header"},
        {"fine,pos\ndull,neg\ngood,pos\nbad,neg\nfun,pos\n", "no header"},
        {"raf,mek\nmek,erk\npka,akt\n", "line 1 ('raf') was read as the header"},
        {"Ana\nBo\nCy\n", "line 1 ('Ana') was read as the header"},
        {"Ana,Oslo,tea\nBo,Rome,milk\n", "was read as the header"},
        {"review,mood\ndull,neg\ngood,pos\nbad,neg\nfun,pos\n", NULL},
        {"text,spam\nhi,ham\nwin,spam\nbuy,spam\nbye,ham\n", NULL},
        {"From,To\nraf,mek\n", NULL},
        {"u,v\nraf,mek\nmek,erk\n", NULL},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_table *table = read_text(cases[i][0]);
        assert_int_equal(table->notes.count, cases[i][1] != NULL);
        assert_int_equal(table->header_line, !lathe_same(cases[i][1], "no header"));
        if (cases[i][1])
            assert_contains(table->notes.items[0], cases[i][1]);
        lathe_table_free(table);
    }
}

TEST(headers_are_told_from_data) {
    static const char *const cases[][2] = {
        {"1,2\n3,4\n", "column1=1|3 column2=2|4"},
        {"a,0.5\nb,4\n", "column1=a|b column2=0.5|4"},
        {"Title\n1,2,3\n4,5,6\n", "column1=1|4 column2=2|5 column3=3|6"},
        {"1,,,,\n4,5,6,7,9\n", "column1=1|4 column2=|5 column3=|6 column4=|7 column5=|9"},
        {"p,x,s\np,x,s\np,x,y\n", "column1=p|p|p column2=x|x|x column3=s|s|y"},
        {"from,to\nraf,mek\n", "from=raf to=mek"},
        {"Edges,\n,\nfrom,to\nraf,mek\n", "from=raf to=mek"},
        {",a\n0,5\n1,6\n", "*column1=0|1 a=5|6"},
        {",0,1\n0,5,2\n1,6,9\n", "*column1=0|1 0=5|6 1=2|9"},
        {"0,1,2\n7,5,2\n", "0=7 1=5 2=2"},
        {"land,2019,2020\nChad,5,2\n", "land=Chad 2019=5 2020=2"},
        {"\"a\" \"b\"\n\"1\" 5 2\n\"2\" 6 9\n", "*column1=1|2 a=5|6 b=2|9"},
        {"x,x,,x_2\n1,2,3,4\n", "x=1 x_3=2 column3=3 x_2=4"},
        {"#,colour\n1,#fff\n", "#=1 colour=#fff"},
        {"body mass\n1,5\n2,25\n", "body mass=1.5|2.25"},
        {"city\nNew York\nSan Jose\n", "city=New York|San Jose"},
        {"1\n2\n", "column1=1|2"},
        {"n,\"a;b\"\n1,\"c;d\"\n2,\"e;f\"\n", "n=1|2 a;b=c;d|e;f"},
        {",t,v\nr1,x,NA\nr2,y,1\n", "*column1=r1|r2 t=x|y v=|1"},
        {",v\nr1,\nr2,1\n", "*column1=r1|r2 v=|1"},
        {"id,v\n007,5%\n12345678901234567891,12.3%\n", "id=7|12345678901234567891 v=0.05|0.123"},
        {"a,b\nNone,1\n-,2\nNA,3\n", "a=None|-| b=1|2|3"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++)
        assert_cells(read_text(cases[i][0]), cases[i][1]);
}

TEST(quotes_keep_their_cells_and_lines_are_counted) {
    write_text("t.csv", "Title\nt,n\n\"a,\r\n\"\"b\"\"\",1.50\n\n5\" nail,NA\n\"Big\" Joe,3\n");
    lathe_table *table = read_file("t.csv", &(lathe_table_options){.keep_text = true});
    assert_int_equal(table->header_line, 2);
    assert_memory_equal(table->lines, ((int64_t[]){3, 6, 7}), 3 * sizeof(int64_t));
    assert_string_equal(table->columns[1].cells[0], "1.50");
    assert_int_equal(table->columns[1].missing, 1);
    assert_contains(table->notes.items[0], "skipped 1 line above");
    assert_cells(table, "t=a,\n\"b\"|5\" nail|\"Big\" Joe n=1.5||3");
}

TEST(thousands_marks_follow_the_evidence) {
    assert_cells(read_text("a;b\n1.234;0,5\n950;2\n"), "a=1234|950 b=0.5|2");
    assert_cells(read_text("a;b\n1.234;0.5\n950;2\n"), "a=1.234|950 b=0.5|2");
    assert_cells(read_text("a\tb\n1,234\t1\n1,234,567\t2\n"), "a=1234|1234567 b=1|2");
    lathe_table *table = read_text("a,b\n\"1,234\",1\n950,2\n");
    assert_contains(table->columns[0].note, "'1,234' was read as 1234");
    assert_cells(table, "a=1234|950 b=1|2");
}

TEST(a_faulty_column_is_refused_only_when_used) {
    static const char *const cases[][2] = {
        {"a,b\n1,1\n2,2\noops,3\n", "t.csv, line 4, column 'a': 'oops' is not a number"},
        {"a,b\noops,1\n2,2\n3,3\n", "t.csv, line 2, column 'a': 'oops' is not a number"},
        {"a,b\n1,1\n-Inf,2\n", "line 3, column 'a': '-Inf' is not finite"},
        {"a,b\n1,1\n1e999,2\n", "line 3, column 'a': '1e999' is not finite"},
        {"a;b\n5;1\n1.234;2\n", "line 3, column 'a': '1.234' can mean 1.234 or 1234"},
        {"a\tb\n1,234\t1\n", "'1,234' can mean 1234 or 1.234"},
        {"a,b\n5%,1\n7,2\n", "is a percentage"},
        {"a,b\nred,1\nblue,2\n", "line 2, column 'a': 'red' is text"},
        {"a,b\n1,1\n,2\n", "line 3, column 'a': the value is missing"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_table *table = read_text(cases[i][0]);
        lathe_error error = {0};
        assert_non_null(lathe_table_numbers(table, &table->columns[1], false, &error));
        assert_null(lathe_table_numbers(table, &table->columns[0], false, &error));
        assert_contains(error.message, cases[i][1]);
        lathe_table_free(table);
    }
}

TEST(a_faulty_file_is_refused_with_its_cause) {
    static const char *const cases[][2] = {
        {"", "empty"},
        {"\n \n", "empty"},
        {"a,b\n", "no rows"},
        {"a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3: ragged row with 2 fields, where the header has 3"},
        {"a,b,c\n1,2\n4,5,6\n6,7,8\n", "line 2: ragged"},
        {"a,b,c\n1,2\n", "line 2: ragged"},
        {"a,b\n1,2,3\n", "line 2: ragged"},
        {"a,b\n1,2,3\n4,5\n6,7\n", "line 2: ragged"},
        {"a,b\n1,5,2,5\n3,5,4,5\n", "decimal commas"},
        {"1,2\n3,4,5\n6,7\n", "line 2: ragged"},
        {"1,2\n3,4,5\n6,7,8\n", "ragged"},
        {"a,b\n1,x\n2,\"y\n3,z\n4,\"w\"\n", "line 3: a quote opens"},
        {"PK\3\4....xl/workbook.xml", "save the sheet as CSV"},
        {"\1\2\3\4\5\6", "binary"},
        {"<!DOCTYPE html>\n<html>", "web page"},
        {"[[1, 2], [3, 4]]", "JSON"},
        {"{\"a\": {\"0\": 1, \"1\": 2}}", "one JSON object"},
        {"{\"a\": 1}\n{\"a\": 2\n{\"a\": 3}\n", "starts on line 2"},
        {"[{\"a\": 1},\n7]", "line 2: it is not an object"},
        {"[{\"a\": 1}", "ends here"},
        {"[{\"a\": 1}] [{\"a\": 2}]", "more text"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        write_text("bad.csv", cases[i][0]);
        assert_refused("bad.csv", cases[i][1]);
    }
    assert_refused("absent.csv", "No such file");
}

TEST(names_are_looked_up_forgivingly) {
    lathe_table *table = read_text("Body_Mass,GRÖSSE,t,T,x.1\n1,2,3,4,5\n");
    assert_ptr_equal(lathe_table_column(table, " body mass", NULL), &table->columns[0]);
    assert_ptr_equal(lathe_table_column(table, "gro\u0308ße", NULL), &table->columns[1]);
    assert_ptr_equal(lathe_table_column(table, "T", NULL), &table->columns[3]);
    lathe_error unclear = {0}, unknown = {0};
    assert_null(lathe_table_column(table, "t ", &unclear));
    assert_contains(unclear.message, "'t' or 'T'");
    assert_null(lathe_table_column(table, "Body_Mas", &unknown));
    assert_contains(unknown.message, "did you mean 'Body_Mass'");
    lathe_table_free(table);
}

TEST(options_add_gaps_and_keep_blank_rows) {
    write_text("t.csv", "a,b\n-999,x\n,\n2,absent\n");
    lathe_table_options options = {.missing = "-999,absent", .keep_blank_rows = true};
    assert_cells(read_file("t.csv", &options), "a=||2 b=x||");
}

TEST(numbers_round_as_strtod_does_and_previews_are_bounded) {
    enum { ROWS = 100000 };
    lathe_rng rng = lathe_rng_seeded(1, "numbers");
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "row,value\n");
    for (int row = 0; row < ROWS; row++)
        lathe_buffer_format(&text, "%d,%.*g\n", row, 22 - row % 12,
                            lathe_rng_normal(&rng) * pow(10, row % 41 - 20));
    write_text("big.csv", text.data);
    lathe_buffer_add(&text, "ragged\n");
    write_text("ragged.csv", text.data);
    lathe_buffer_free(&text);

    lathe_table *table = read_file("big.csv", &(lathe_table_options){.keep_text = true});
    assert_int_equal(table->rows, ROWS);
    for (int row = 0; row < ROWS; row++) {
        assert_true(table->columns[0].numbers[row] == row && table->lines[row] == row + 2);
        assert_true(table->columns[1].numbers[row] == strtod(table->columns[1].cells[row], NULL));
    }
    lathe_table_free(table);

    assert_refused("ragged.csv", "line 100002");
    table = read_file("ragged.csv", &(lathe_table_options){.preview_rows = 5});
    assert_true(table->partial && table->rows == 5);
    assert_string_equal(table->columns[0].cells[4], "4");
    lathe_table_free(table);

    lathe_error error = {0};
    atomic_bool cancel = true;
    assert_null(lathe_table_read("big.csv", &(lathe_table_options){.cancel = &cancel}, &error));
    assert_int_equal(error.code, LATHE_CANCELLED);
}

TEST(what_the_writer_writes_is_safe_and_reads_back) {
    lathe_csv csv;
    assert_true(lathe_csv_open(&csv, "out.csv", NULL));
    lathe_csv_header(&csv, "text,value");
    const char *texts[] = {"=1+x", "# 5", "a,\"b\""};
    for (int i = 0; i < 3; i++) {
        lathe_csv_text(&csv, texts[i]);
        lathe_csv_number(&csv, i == 1 ? NAN : -0.1 * i);
        lathe_csv_end_row(&csv);
    }
    assert_true(lathe_csv_commit(&csv, NULL));
    char *written = lathe_file_read("out.csv", NULL, NULL);
    assert_contains(written, "text,value\n'=1+x,");
    free(written);
    assert_cells(read_file("out.csv", NULL), "text==1+x|# 5|a,\"b\" value=0||-0.2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_clean_table),
        cmocka_unit_test(wide_encodings_are_read_with_or_without_a_mark),
        cmocka_unit_test(gzip_and_pipes_are_read_and_a_cut_stream_is_refused),
        cmocka_unit_test(a_large_file_may_be_cut_while_it_is_parsed),
        cmocka_unit_test(json_records_are_rows),
        cmocka_unit_test(long_identifiers_in_json_stay_apart),
        cmocka_unit_test(a_nameless_json_member_hides_no_other),
        cmocka_unit_test(a_first_row_of_words_is_never_lost_in_silence),
        cmocka_unit_test(headers_are_told_from_data),
        cmocka_unit_test(quotes_keep_their_cells_and_lines_are_counted),
        cmocka_unit_test(thousands_marks_follow_the_evidence),
        cmocka_unit_test(a_faulty_column_is_refused_only_when_used),
        cmocka_unit_test(a_faulty_file_is_refused_with_its_cause),
        cmocka_unit_test(names_are_looked_up_forgivingly),
        cmocka_unit_test(options_add_gaps_and_keep_blank_rows),
        cmocka_unit_test(numbers_round_as_strtod_does_and_previews_are_bounded),
        cmocka_unit_test(what_the_writer_writes_is_safe_and_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
