#include "support/check.h"

#include "support/sample_views.h"

static lathe_view *parse(const char *text, lathe_error *error) {
    lathe_json *json = lathe_json_parse(text, strlen(text), error);
    lathe_view *view = json ? lathe_view_from_json(json, error) : NULL;
    lathe_json_free(json);
    return view;
}

static void assert_csv(const char *view_json, const char *expected) {
    lathe_error error = {0};
    lathe_view *view = parse(view_json, &error);
    assert_ok(view && lathe_view_save_csv(view, "view.csv", &error), &error);
    char *text = lathe_file_read("view.csv", NULL, &error);
    assert_string_equal(text, expected);
    free(text);
    lathe_view_free(view);
}

TEST(every_view_survives_copying_and_storing) {
    lathe_view *view;
    for (size_t i = 0; (view = sample_view(i)); i++) {
        lathe_error error = {0};
        view->y.round_up = i % 2;
        lathe_view *copy = lathe_view_copy(view);
        lathe_json *before = lathe_view_to_json(view);
        lathe_view_free(view);
        lathe_json *copied = lathe_view_to_json(copy);
        char *text = lathe_json_text(copied, false);
        lathe_view *read = parse(text, &error);
        assert_ok(read, &error);
        lathe_json *after = lathe_view_to_json(read);
        assert_true(lathe_json_equal(before, after));
        assert_true(read && read->y.round_up == i % 2);
        free(text);
        lathe_json_free(before);
        lathe_json_free(copied);
        lathe_json_free(after);
        lathe_view_free(copy);
        lathe_view_free(read);
    }
}

TEST(a_band_may_start_late_and_a_copy_can_grow) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, NULL);
    lathe_series *series = lathe_view_add_series(view, "a", LATHE_STYLE_USUAL);
    lathe_series_extend(series, (double[]){0, 1, 2}, (double[]){5, 6, 7}, 3);
    lathe_series_add_band(series, 3, 8, 7, 9);
    lathe_view *copy = lathe_view_copy(view);
    series = copy->series[0];
    for (int i = 4; i < 100; i++)
        lathe_series_add(series, i, -i);
    assert_true(isnan(series->low[2]) && series->high[3] == 9 && isnan(series->high[99]));
    assert_true(series->count == 100 && series->y[1] == 6 && series->y[99] == -99);
    lathe_view_free(view);
    lathe_view_free(copy);
}

TEST(damage_is_refused_by_name) {
    static const char *const cases[][2] = {
        {"[]", "must be an object"},
        {"{}", "'kind' is missing"},
        {"{\"kind\":\"scater\"}", "scatter"},
        {"{\"format\":2,\"kind\":\"text\"}", "format 1"},
        {"{\"kind\":\"lines\",\"series\":7}", "'series' must be a list"},
        {"{\"kind\":\"lines\",\"series\":[null]}", "item 1 of 'series': 'y' is missing"},
        {"{\"kind\":\"lines\",\"series\":[{\"x\":[1],\"y\":[1,2]}]}", "'x' has 1 numbers"},
        {"{\"kind\":\"lines\",\"series\":[{\"y\":[1,\"two\"]}]}", "item 2 of 'y' is not a number"},
        {"{\"kind\":\"lines\",\"series\":[{\"y\":[1],\"low\":[0]}]}", "'high' has 0"},
        {"{\"kind\":\"lines\",\"marks\":[{\"kind\":\"star\"}]}", "star"},
        {"{\"kind\":\"heatmap\",\"rows\":[1,2],\"columns\":[1],\"values\":[3]}", "needs 2"},
        {"{\"kind\":\"table\",\"cells\":[[1],2]}", "item 2 of 'cells'"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        lathe_error error = {0};
        assert_null(parse(cases[i][0], &error));
        assert_int_equal(error.code, LATHE_BAD_INPUT);
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(lines_are_tabulated_by_x_with_every_digit) {
    assert_csv("{\"kind\":\"lines\",\"x\":{\"label\":\"step\"},\"series\":["
               "{\"name\":\"train\",\"x\":[1,2,3],\"y\":[0.123456789012,\"nan\",1]},"
               "{\"name\":\"test\",\"x\":[2],\"y\":[5],\"low\":[4],\"high\":[6]}]}",
               "step,train,test,test low,test high\n1,0.123456789012,,,\n2,nan,5,4,6\n3,1,,,\n");
}

TEST(unsorted_points_get_a_row_each) {
    assert_csv("{\"kind\":\"lines\",\"series\":[{\"name\":\"a\",\"x\":[2,1],\"y\":[5,6]}]}",
               "series,x,y\na,2,5\na,1,6\n");
}

TEST(the_other_kinds_become_csv_without_formulas) {
    assert_csv("{\"kind\":\"table\",\"columns\":[\"# of\",\"#b\"],\"cells\":[[\"#1\",2]]}",
               "\"# of\",#b\n\"#1\",2\n"); /* unquoted, these lines would read as comments */
    assert_csv("{\"kind\":\"bars\",\"rows\":[\"=cmd()\",\"b\"],\"notes\":[\"x, y\"],"
               "\"series\":[{\"y\":[-1,2]}]}",
               "name,value,note\n'=cmd(),-1,\"x, y\"\nb,2,\n");
    assert_csv("{\"kind\":\"heatmap\",\"rows\":[\"r\"],\"columns\":[\"@a\",\"b\"],"
               "\"values\":[1,null]}",
               "row,'@a,b\nr,1,\n");
    assert_csv("{\"kind\":\"table\",\"columns\":[\"a\"],\"cells\":[[1,2],[]]}", "a,\n1,2\n,\n");
    assert_csv("{\"kind\":\"text\",\"text\":\"one\\n+two\"}", "text\none\n'+two\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_survives_copying_and_storing),
        cmocka_unit_test(a_band_may_start_late_and_a_copy_can_grow),
        cmocka_unit_test(damage_is_refused_by_name),
        cmocka_unit_test(lines_are_tabulated_by_x_with_every_digit),
        cmocka_unit_test(unsorted_points_get_a_row_each),
        cmocka_unit_test(the_other_kinds_become_csv_without_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
