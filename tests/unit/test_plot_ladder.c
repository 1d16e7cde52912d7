/* Where a ladder puts its series, spans and landmarks. */
#include "support/check.h"

#include "plot/cells.h"

static lathe_view *grades(int pupils) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LADDER, NULL);
    view->rows = lathe_split("fail,pass,merit", ',');
    view->columns = lathe_split("oral", ',');
    for (int i = 0; i < pupils; i++) {
        char *name = lathe_format("p%d", i);
        bool last = i + 1 == pupils;
        lathe_series_add_band(
            lathe_view_add_series(view, name, last ? LATHE_STYLE_LINE : LATHE_STYLE_USUAL), 0, last,
            0, 2 * last);
        free(name);
    }
    lathe_view_mark(view, LATHE_MARK_POINT, 0, 2, "record");
    return view;
}

static char *drawn(int pupils) {
    lathe_view *view = grades(pupils);
    lathe_cells cells = lathe_cells_new(30, 5, LATHE_GLYPHS_ASCII, false);
    lathe_plot_cells(&cells, (lathe_box){0, 0, 30, 5}, view, NULL);
    char *text = lathe_cells_dump(&cells);
    lathe_cells_free(&cells);
    lathe_view_free(view);
    return text;
}

TEST(rows_rise_and_spans_are_shaded) {
    char *text = drawn(2);
    assert_contains(text, "merit | : (record)\npass  | B p1\nfail  |A: p0");
    free(text);
}

TEST(a_crowd_is_counted_and_its_leader_keeps_a_lane) {
    char *text = drawn(40);
    assert_contains(text, "L p39");
    assert_contains(text, "p0 +38");
    free(text);
}

TEST(its_table_names_the_rows) {
    lathe_view *view = grades(2), *table = lathe_view_as_table(view);
    char *row = lathe_json_plain(lathe_json_at(table->cells, 1), 0);
    assert_string_equal(row, "p1,oral,pass,fail,merit");
    free(row);
    lathe_view_free(table);
    lathe_view_free(view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_rise_and_spans_are_shaded),
        cmocka_unit_test(a_crowd_is_counted_and_its_leader_keeps_a_lane),
        cmocka_unit_test(its_table_names_the_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
