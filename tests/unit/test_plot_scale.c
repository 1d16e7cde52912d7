#include "support/check.h"

#include "base/random.h"
#include "plot/chart.h"

static void assert_ticks(lathe_scale scale, int most, const char *expected) {
    lathe_ticks ticks = lathe_scale_ticks(&scale, most);
    lathe_buffer text = {0};
    for (int i = 0; i < ticks.count; i++)
        lathe_buffer_format(&text, "%s%s", i ? " " : "", ticks.labels[i].text);
    assert_string_equal(lathe_buffer_text(&text), expected);
    lathe_buffer_free(&text);
}

TEST(ticks_are_round_and_compact) {
    assert_ticks((lathe_scale){0, 1, false}, 6, "0 0.2 0.4 0.6 0.8 1.0");
    assert_ticks((lathe_scale){-130, 270, false}, 5, "-100 0 100 200");
    assert_ticks((lathe_scale){0, 6500, false}, 5, "0 2k 4k 6k");
    assert_ticks((lathe_scale){2020, 2023, false}, 5, "2020 2021 2022 2023");
    assert_ticks((lathe_scale){6.5e9, 9.1e9, false}, 4, "7B 8B 9B");
    assert_ticks((lathe_scale){0, 3e-5, false}, 4, "0 1e-5 2e-5 3e-5");
    assert_ticks((lathe_scale){1e-5, 1, true}, 6, "1e-5 1e-4 0.001 0.01 0.1 1");
    assert_ticks((lathe_scale){90, 2100, true}, 6, "100 200 500 1k 2k");
    assert_ticks((lathe_scale){1e18, 1e26, true}, 3, "1e18 1e21 1e24");
}

TEST(every_label_says_where_its_tick_is) {
    lathe_rng rng = lathe_rng_seeded(3, "ticks");
    for (int trial = 0; trial < 4000; trial++) {
        bool log = trial % 2;
        double low = pow(10, 50 * lathe_rng_uniform(&rng) - 25) * (log || trial % 4 ? 1 : -1);
        double high = low + fabs(low) * pow(10, 12 * lathe_rng_uniform(&rng) - 6);
        lathe_scale scale = {low, high, log};
        int most = 2 + trial / 4 % 10;
        lathe_ticks ticks = lathe_scale_ticks(&scale, most);
        assert_in_range(ticks.count, 2, most);
        for (int i = 0; i < ticks.count; i++) {
            double value;
            assert_true(lathe_number_parse(ticks.labels[i].text, &value));
            assert_near(lathe_scale_share(&scale, value), ticks.shares[i], 1e-6);
            assert_true(!i || ticks.shares[i] > ticks.shares[i - 1]);
        }
    }
}

TEST(a_constant_sits_in_the_middle_of_its_axis) {
    const lathe_axis free_ends = {.min = NAN, .max = NAN};
    const lathe_value_range constants[] = {
        {0, 0, false}, {-3e20, -3e20, false}, {1e-5, 1e-5, true}};
    for (size_t i = 0; i < LATHE_COUNT(constants); i++) {
        lathe_scale scale = lathe_scale_fit(constants[i], &free_ends, 0);
        assert_near(lathe_scale_share(&scale, constants[i].low), 0.5, 1e-9);
    }
}

TEST(a_reading_can_be_rounded_up) {
    assert_string_equal(lathe_format_reading(&(lathe_axis){0}, 2.0001, 4).text, "2");
    assert_string_equal(lathe_format_reading(&(lathe_axis){.round_up = true}, 2.0001, 4).text,
                        "2.001");
    assert_string_equal(lathe_format_reading(&(lathe_axis){0}, 7.25e9, 4).text, "7.25B");
}

TEST(thinning_keeps_the_extremes_of_every_column) {
    enum { COLUMNS = 37, POINTS = 50000 };
    for (int direction = -1; direction <= 1; direction += 2) {
        lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, NULL);
        lathe_series *series = lathe_view_add_series(view, "", LATHE_STYLE_USUAL);
        lathe_rng rng = lathe_rng_seeded(4, "heights");
        for (int i = 0; i < POINTS; i++)
            lathe_series_add(series, direction * i, lathe_rng_normal(&rng));
        lathe_chart chart = lathe_chart_fit(view, &(lathe_plot_options){0}, 0);
        lathe_trace trace = lathe_trace_line(&chart, series, COLUMNS, 0);
        assert_in_range(trace.count, COLUMNS, 4 * COLUMNS + 4);
        lathe_value_range kept[COLUMNS];
        for (int c = 0; c < COLUMNS; c++)
            kept[c] = lathe_value_range_empty(false);
        for (size_t i = 0; i < trace.count; i++)
            lathe_value_range_add(&kept[lathe_share_slot(trace.vertices[i].x, COLUMNS)],
                                  trace.vertices[i].y);
        for (int i = 0; i < POINTS; i++) {
            int c = lathe_share_slot(lathe_scale_share(&chart.x, series->x[i]), COLUMNS);
            double y = lathe_scale_share(&chart.y, series->y[i]);
            assert_true(y >= kept[c].low && y <= kept[c].high);
        }
        free(trace.vertices);
        lathe_view_free(view);
    }
}

TEST(a_long_unsorted_series_is_surveyed_and_searched_exactly) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, NULL);
    lathe_series *series = lathe_view_add_series(view, "", LATHE_STYLE_USUAL);
    for (int i = 0; i < 5003; i++)
        lathe_series_add(series, i * 7 % 5003, i == 900 ? NAN : i == 2001 ? -8 : i == 3002 ? 9 : 1);
    view->y.max = 5;
    lathe_chart chart = lathe_chart_fit(view, &(lathe_plot_options){0}, 0);
    assert_true(chart.x.min == 0 && chart.x.max == 5002 && chart.y.min == -8 && chart.y.max == 5);
    assert_true(chart.omissions.not_finite == 1 && chart.omissions.clipped == 1);
    for (int x = 0; x < 5002; x += 41)
        assert_near(series->x[lathe_series_nearest(series, x + 0.4)], x, 0);
    assert_int_equal(lathe_series_nearest(series, -1), series->count);
    lathe_view_free(view);
}

TEST(smoothing_is_debiased_and_steps_over_gaps) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, NULL);
    lathe_series *series = lathe_view_add_series(view, "", LATHE_STYLE_USUAL);
    lathe_series_extend(series, (double[]){0, 1, 2}, (double[]){1, NAN, 0}, 3);
    lathe_chart chart = lathe_chart_fit(view, &(lathe_plot_options){0}, 0);
    lathe_trace trace = lathe_trace_line(&chart, series, 100, 0.5);
    assert_int_equal(trace.count, 3);
    assert_near(trace.vertices[0].y, 1, 1e-12);
    assert_true(trace.vertices[1].gap);
    assert_near(trace.vertices[2].y, (0.5 * 1 + 0) / (0.5 + 1), 1e-12);
    free(trace.vertices);
    lathe_view_free(view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_and_compact),
        cmocka_unit_test(every_label_says_where_its_tick_is),
        cmocka_unit_test(a_constant_sits_in_the_middle_of_its_axis),
        cmocka_unit_test(a_reading_can_be_rounded_up),
        cmocka_unit_test(thinning_keeps_the_extremes_of_every_column),
        cmocka_unit_test(a_long_unsorted_series_is_surveyed_and_searched_exactly),
        cmocka_unit_test(smoothing_is_debiased_and_steps_over_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
