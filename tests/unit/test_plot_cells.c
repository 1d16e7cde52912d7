#include "support/check.h"

#include "base/escape.h"
#include "base/random.h"
#include "plot/cells.h"
#include "support/sample_views.h"

static bool is_ink(int32_t ink) {
    return ink < LATHE_INK_COUNT || lathe_ink_paints(ink, &(uint32_t){0}, &(uint32_t){0});
}

static char screen[8192];

/* The view in ASCII, in a buffer that the next call overwrites. */
static const char *drawn(const lathe_view *view, int width, int height,
                         lathe_plot_options options) {
    lathe_cells cells = lathe_cells_new(width, height, LATHE_GLYPHS_ASCII, false);
    lathe_plot_cells(&cells, (lathe_box){0, 0, width, height}, view, &options);
    char *text = lathe_cells_dump(&cells);
    snprintf(screen, sizeof screen, "%s", text);
    free(text);
    lathe_cells_free(&cells);
    return screen;
}

static void assert_dump(const lathe_cells *cells, const char *expected) {
    char *text = lathe_cells_dump(cells);
    assert_string_equal(text, expected);
    free(text);
}

static lathe_view *line_of(const double *y, size_t count) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, NULL);
    lathe_series *series = lathe_view_add_series(view, "loss", LATHE_STYLE_USUAL);
    for (size_t i = 0; i < count; i++)
        lathe_series_add(series, (double)i, y[i]);
    return view;
}

TEST(text_is_escaped_cut_and_never_splits_a_wide_glyph) {
    lathe_cells cells = lathe_cells_new(8, 4, LATHE_GLYPHS_BRAILLE, true);
    assert_int_equal(lathe_cells_text(&cells, 0, 0, 8, "a\x1b[m", 0, 0), 7);
    assert_int_equal(lathe_cells_text(&cells, 0, 1, 6, "数据数据", 0, 0), 5);
    lathe_cells_text(&cells, 0, 2, 8, "数据数据", 0, 0);
    lathe_cells_put(&cells, 1, 2, (lathe_cell){'x', 0, 0});
    lathe_cells_put(&cells, 4, 2, (lathe_cell){'y', 0, 0});
    lathe_cells_text(&cells, 6, 3, 8, "e\u0301数", 0, 0);
    assert_dump(&cells, "a\\x1b[m\n数据…\n x据y 据\n      é\n");
    cells.glyphs = LATHE_GLYPHS_ASCII;
    assert_int_equal(lathe_cells_measure(&cells, "é"), strlen("\\u00e9"));
    lathe_cells_free(&cells);
}

TEST(wrapping_breaks_at_spaces_and_inside_long_words) {
    lathe_cells cells = lathe_cells_new(0, 0, LATHE_GLYPHS_BLOCK, true);
    lathe_strings lines = lathe_cells_wrap(&cells, "one two three\r\n\n  abcdefghij 数据数据", 7);
    char *joined = lathe_strings_join(&lines, "|");
    assert_string_equal(joined, "one two|three||  abcde|fghij|数据数|据");
    free(joined);
    lathe_strings_free(&lines);
    lathe_cells_free(&cells);
}

TEST(a_sparkline_keeps_a_spike_and_a_gap) {
    double values[600] = {[250] = 9, [599] = NAN};
    lathe_cells cells = lathe_cells_new(6, 1, LATHE_GLYPHS_ASCII, false);
    lathe_cells_sparkline(&cells, 0, 0, 6, values, 600, 0);
    assert_dump(&cells, "__#__!\n");
    lathe_cells_free(&cells);
}

TEST(one_spike_and_one_gap_show_among_many_points) {
    static double y[100001]; /* an initialiser this long takes the analyser minutes */
    y[25000] = 4;
    y[75000] = NAN;
    lathe_view *view = line_of(y, LATHE_COUNT(y));
    lathe_view_mark(view, LATHE_MARK_EDIT, 60000, NAN, "lr");
    lathe_view_mark(view, LATHE_MARK_CHECKPOINT, 60000, NAN, NULL);
    lathe_view_mark(view, LATHE_MARK_CHECKPOINT, 10000, NAN, NULL);
    assert_string_equal(drawn(view, 32, 8, (lathe_plot_options){0}),
                        "* loss 0               1 NaN/inf\n"
                        "4|       *              !\n"
                        " |       *\n"
                        "2|       *\n"
                        " |       *\n"
                        "0|******************************\n"
                        " ++--C-----------+--E----------+\n"
                        "  0             50k         100k\n");
    assert_contains(drawn(view, 40, 8, (lathe_plot_options){.smoothing = 0.99}), "4|         .");
    lathe_view_free(view);
}

TEST(what_cannot_be_shown_is_counted) {
    lathe_view *view = line_of((double[]){1, 0, -2, 50, 3, INFINITY, 2}, 7);
    view->y.max = 10;
    assert_contains(drawn(view, 60, 8, (lathe_plot_options){0}), "1 NaN/inf, 1 clipped");
    assert_contains(drawn(view, 60, 8, (lathe_plot_options){.flip_log = true}),
                    "1 NaN/inf, 2 <=0, 1 clipped");
    lathe_view_free(view);
}

TEST(the_cursor_reads_logged_values_even_when_smoothed) {
    lathe_view *view = line_of((double[]){1, 7.5, 3}, 3);
    lathe_plot_options options = {.smoothing = 0.9, .has_cursor = true, .cursor_x = 1.2};
    assert_contains(drawn(view, 50, 8, options), "at 1.2  * loss 7.5");
    options.cursor_x = 9;
    assert_contains(drawn(view, 50, 8, options), "* loss -");
    assert_contains(screen, "smooth 0.9");
    view->kind = LATHE_VIEW_SCATTER;
    assert_null(strstr(drawn(view, 50, 8, options), "smooth"));
    lathe_view_free(view);
}

TEST(a_zoom_rescales_and_keeps_a_line_that_only_passes_through) {
    lathe_view *view = line_of((double[]){1000, 1, 2, 1}, 4);
    lathe_plot_options options = {.zoomed = true, .x_min = 1, .x_max = 3};
    assert_contains(drawn(view, 50, 8, options), "2.0|");
    options.x_min = 1.4, options.x_max = 1.6;
    assert_contains(drawn(view, 50, 8, options), "**********");
    lathe_view_free(view);
}

TEST(an_empty_view_says_so) {
    lathe_view *view = line_of(NULL, 0);
    assert_string_equal(drawn(view, 15, 3, (lathe_plot_options){0}), "\n  no data yet\n\n");
    lathe_view_free(view);
}

TEST(a_rule_crosses_the_bars_from_its_row_until_the_next_rule) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, NULL);
    for (int i = 0; i < 3; i++)
        lathe_view_add_bar(view, (char[]){(char)('p' + i), 0}, 0, NULL);
    lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, 10, NULL);
    lathe_view_mark(view, LATHE_MARK_Y_RULE, 1, NAN, NULL);
    lathe_view_mark(view, LATHE_MARK_Y_RULE, 2, 5, NULL);
    const char *text = drawn(view, 20, 4, (lathe_plot_options){0});
    long places[3];
    for (int i = 0; i < 3; i++) {
        const char *line = strchr(text, 'p' + i);
        size_t at = strcspn(line, ":\n");
        places[i] = line[at] == ':' ? (long)at : -1;
    }
    assert_true(places[0] > places[2] && places[1] < 0 && places[2] > 0);
    lathe_view_free(view);
}

TEST(bars_grow_both_ways_from_zero_and_scroll) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, NULL);
    lathe_view_add_bar(view, "up", 10, NULL);
    lathe_view_add_bar(view, "down", -5, "!");
    lathe_view_add_bar(view, "none", NAN, "why");
    assert_string_equal(drawn(view, 28, 3, (lathe_plot_options){0}),
                        "up        ########## 10\n"
                        "down #####           -5  !\n"
                        "none                     why\n");
    for (int i = 0; i < 7; i++)
        lathe_view_add_bar(view, "more", i, NULL);
    assert_contains(drawn(view, 28, 4, (lathe_plot_options){.row = 99}), "rows 8-10 of 10");
    lathe_view_free(view);
}

TEST(a_pooled_heatmap_keeps_its_hot_cell_and_reads_the_selected_one) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    for (int i = 0; i < 100; i++) {
        lathe_strings_take(&view->rows, lathe_format("r%d", i));
        lathe_strings_take(&view->columns, lathe_format("c%d", i));
    }
    double *values = lathe_view_grid(view);
    for (int i = 0; i < 10000; i++)
        values[i] = i == 5151 ? 9 : i == 203 ? 0.5 : 0;
    drawn(view, 40, 8, (lathe_plot_options){.row = 2, .column = 3});
    assert_contains(screen, "[r2, c3] 0.5");
    assert_contains(screen, "..@..");
    assert_contains(screen, "pooled");
    for (int i = 0; i < 3; i++)
        lathe_view_mark(view, LATHE_MARK_POINT, 30 * i, 0, i < 2 ? "edge" : "best");
    assert_contains(drawn(view, 40, 8, (lathe_plot_options){.row = -1}), "A edge  B best\n");
    lathe_view_free(view);
}

TEST(an_averaged_heatmap_stays_sparse_and_narrow_tiles_fill_their_pane) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    view->value = (lathe_axis){.min = 0, .max = 1, .averaged = true};
    for (int i = 0; i < 60; i++) {
        lathe_strings_take(&view->rows, lathe_format("r%d", i));
        lathe_strings_take(&view->columns, lathe_format("c%d", i));
    }
    double *values = lathe_view_grid(view);
    for (int i = 0; i < 3600; i++)
        values[i] = i / 60 % 10 == 0 || i % 60 == 59;
    drawn(view, 110, 8, (lathe_plot_options){.row = -1});
    assert_contains(screen, "averaged");
    const char *row = strstr(screen, " r0 ");
    assert_int_equal(strcspn(row, "@"), 109);
    lathe_view_free(view);
}

TEST(a_table_aligns_its_points_and_says_what_is_out_of_sight) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, NULL);
    view->columns = lathe_split("name,value", ',');
    for (int i = 0; i < 1000; i++) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(i % 2 ? "odd" : "even"));
        lathe_json_push(row, lathe_json_number(i / 2.0));
    }
    assert_string_equal(drawn(view, 20, 4, (lathe_plot_options){.row = 19}),
                        "name  value\nodd     9.5\neven   10\n  rows 20-21 of 1000\n");
    assert_contains(drawn(view, 30, 4, (lathe_plot_options){.row = 5000}), "499.5");
    lathe_view_free(view);
}

TEST(prose_in_a_table_wraps_where_all_rows_still_show) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, NULL);
    view->columns = lathe_split("n,found", ',');
    static const char *const texts[] = {"one two three four five", "incomprehensible to us"};
    for (int i = 0; i < 2; i++) {
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_number(i));
        lathe_json_push(row, lathe_json_string(texts[i]));
    }
    assert_contains(drawn(view, 16, 7, (lathe_plot_options){0}),
                    "0  one two three\n   four five\n");
    assert_contains(screen, "\n1  incompre");
    assert_null(strstr(screen, "ble"));
    assert_null(strstr(drawn(view, 16, 4, (lathe_plot_options){0}), "five"));
    lathe_view_free(view);
}

TEST(a_table_with_columns_out_of_sight_uses_its_spare_room) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, NULL);
    view->columns = lathe_split("name,found,a_heading_too_wide", ',');
    lathe_json *row = lathe_view_add_row(view);
    lathe_json_push(row, lathe_json_string("toy-scholar"));
    lathe_json_push(row, lathe_json_string("one two three four five"));
    lathe_json_push(row, lathe_json_number(1));
    assert_contains(drawn(view, 27, 7, (lathe_plot_options){0}), "four five");
    assert_contains(screen, "columns 1-2 of 3");
    lathe_plot_options last = {.name_columns = 1, .selected_column = 2};
    assert_contains(drawn(view, 32, 7, last), "toy-scholar  ");
    assert_contains(screen, "a_heading_too_wide");
    lathe_view_free(view);
}

TEST(an_early_checkpoint_does_not_squeeze_a_late_series) {
    lathe_view *view = line_of((double[]){1, 2, 3}, 3);
    lathe_view_mark(view, LATHE_MARK_CHECKPOINT, -100, NAN, NULL);
    lathe_cells cells = lathe_cells_new(40, 10, LATHE_GLYPHS_ASCII, false);
    assert_near(lathe_plot_cells(&cells, (lathe_box){0, 0, 40, 10}, view, NULL).x_min, 0, 0);
    lathe_cells_free(&cells);
    lathe_view_free(view);
}

static void assert_stays_in_its_box(const lathe_view *view, lathe_box box, unsigned variant) {
    const lathe_plot_options options = {.flip_log = variant % 2,
                                        .smoothing = variant % 5 ? 0 : 0.8,
                                        .zoomed = variant % 7 == 3,
                                        .x_min = -1,
                                        .x_max = 20,
                                        .has_cursor = variant % 4 == 1,
                                        .cursor_x = 5,
                                        .row = (int)(variant % 11 * (variant % 40)) - 3,
                                        .column = (int)(variant % 13) - 1};
    lathe_cells cells =
        lathe_cells_new(box.width + 2, box.height + 2, variant % 3, variant / 6 % 2);
    lathe_cells_fill(&cells, (lathe_box){0, 0, cells.width, cells.height}, (lathe_cell){'`', 0, 0});
    lathe_plot_layout layout = lathe_plot_cells(&cells, box, view, &options);
    assert_true(layout.x_min < layout.x_max && layout.rows_shown <= layout.rows);
    for (int i = 0; i < cells.width * cells.height; i++) {
        int x = i % cells.width, y = i / cells.width, glyph = cells.cells[i].glyph;
        bool inside = x > 0 && y > 0 && x <= box.width && y <= box.height;
        assert_true(inside == (glyph != '`') && is_ink(cells.cells[i].ink));
        assert_true(glyph ? glyph >= ' ' : lathe_glyph_width(cells.cells[i - 1].glyph) == 2);
        assert_true(cells.glyphs != LATHE_GLYPHS_ASCII || glyph < 0x7f);
    }
    lathe_cells_free(&cells);
}

TEST(every_view_draws_at_every_size) {
    static const int widths[] = {0, 1, 2, 3, 5, 9, 17, 50, 130},
                     heights[] = {0, 1, 2, 3, 4, 6, 8, 14, 40};
    lathe_rng rng = lathe_rng_seeded(5, "variants");
    lathe_view *view;
    for (size_t i = 0; (view = sample_view(i)); i++) {
        for (size_t w = 0; w < LATHE_COUNT(widths); w++)
            for (size_t h = 0; h < LATHE_COUNT(heights); h++)
                assert_stays_in_its_box(view, (lathe_box){1, 1, widths[w], heights[h]},
                                        (unsigned)lathe_rng_bits(&rng));
        lathe_view_free(view);
    }
}

/* Replaces one value somewhere in a stored view. */
static void damage(lathe_json *json, lathe_rng *rng) {
    static const char *const junk[] = {
        "null", "-1", "1e308",    "\"nan\"",     "\"-inf\"",  "[]",        "{}",
        "true", "0",  "\"bars\"", "\"heatmap\"", "\"lines\"", "\"table\"", "[[1]]"};
    size_t index = lathe_rng_below(rng, json->count);
    if (lathe_json_count(json->items[index]) && lathe_rng_below(rng, 4)) {
        damage(json->items[index], rng);
        return;
    }
    const char *text = junk[lathe_rng_below(rng, LATHE_COUNT(junk))];
    lathe_json *value = lathe_json_parse(text, strlen(text), NULL);
    value->key = lathe_copy(json->items[index]->key);
    lathe_json_replace(&json->items[index], value);
}

TEST(a_damaged_view_is_refused_or_safe_to_draw) {
    lathe_rng rng = lathe_rng_seeded(6, "damage");
    int accepted = 0;
    for (size_t trial = 0; trial < 1400; trial++) {
        lathe_view *whole = sample_view(1 + trial % 7);
        lathe_json *json = lathe_view_to_json(whole);
        damage(json, &rng);
        damage(json, &rng);
        lathe_error error = {0};
        lathe_view *view = lathe_view_from_json(json, &error);
        assert_true(view || error.code == LATHE_BAD_INPUT);
        if (view) {
            assert_stays_in_its_box(view, (lathe_box){1, 1, 50, 12}, (unsigned)trial / 7);
            lathe_view_free(lathe_view_as_table(view));
            accepted++;
        }
        lathe_view_free(view);
        lathe_view_free(whole);
        lathe_json_free(json);
    }
    assert_in_range(accepted, 200, 1200);
}

static void a_dashed_line_lies_under_the_one_that_it_follows(void **state) {
    (void)state;
    lathe_view *view = line_of((const double[]){1, 1}, 2);
    const lathe_series *own = view->series[0];
    lathe_series_extend(lathe_view_add_series(view, "parent", LATHE_STYLE_DASHED), own->x, own->y,
                        own->count);
    assert_non_null(strstr(drawn(view, 40, 12, (lathe_plot_options){0}), "********************"));
    lathe_view_free(view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_escaped_cut_and_never_splits_a_wide_glyph),
        cmocka_unit_test(wrapping_breaks_at_spaces_and_inside_long_words),
        cmocka_unit_test(a_sparkline_keeps_a_spike_and_a_gap),
        cmocka_unit_test(one_spike_and_one_gap_show_among_many_points),
        cmocka_unit_test(what_cannot_be_shown_is_counted),
        cmocka_unit_test(the_cursor_reads_logged_values_even_when_smoothed),
        cmocka_unit_test(a_zoom_rescales_and_keeps_a_line_that_only_passes_through),
        cmocka_unit_test(a_dashed_line_lies_under_the_one_that_it_follows),
        cmocka_unit_test(an_empty_view_says_so),
        cmocka_unit_test(a_rule_crosses_the_bars_from_its_row_until_the_next_rule),
        cmocka_unit_test(bars_grow_both_ways_from_zero_and_scroll),
        cmocka_unit_test(a_pooled_heatmap_keeps_its_hot_cell_and_reads_the_selected_one),
        cmocka_unit_test(an_averaged_heatmap_stays_sparse_and_narrow_tiles_fill_their_pane),
        cmocka_unit_test(a_table_aligns_its_points_and_says_what_is_out_of_sight),
        cmocka_unit_test(prose_in_a_table_wraps_where_all_rows_still_show),
        cmocka_unit_test(a_table_with_columns_out_of_sight_uses_its_spare_room),
        cmocka_unit_test(an_early_checkpoint_does_not_squeeze_a_late_series),
        cmocka_unit_test(every_view_draws_at_every_size),
        cmocka_unit_test(a_damaged_view_is_refused_or_safe_to_draw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
