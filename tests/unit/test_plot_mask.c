/* Masks: pooling, the way down to one entry, and what a pane shows there. */
#include "support/check.h"

#include "plot/mask.h"

enum { ROWS = 37, COLUMNS = 52 };

static uint8_t kept[ROWS * COLUMNS], other[ROWS * COLUMNS];
static float values[ROWS * COLUMNS];

static lathe_view *pooled(lathe_mask_window window, bool both) {
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        kept[i] = i % 4 < 2;
        other[i] = i % 3 == 0;
        values[i] = (float)i;
    }
    lathe_view *view = lathe_view_new(LATHE_VIEW_MASK, NULL);
    lathe_mask_source source = {ROWS, COLUMNS, kept, both ? other : NULL, values};
    lathe_view_pool_mask(view, &source, window)->group = 4;
    view->mask->other = lathe_copy(both ? "thirds" : NULL);
    return view;
}

TEST(a_tile_is_the_mean_of_its_entries_also_at_the_edge) {
    lathe_view *view = pooled((lathe_mask_window){5, 7, 5, 7, 7, 7}, true);
    for (int top = 5; top < ROWS; top += 5)
        for (int left = 7; left < COLUMNS; left += 7) {
            double count = 0, a = 0, only_a = 0, only_b = 0, sum = 0;
            for (int row = top; row < top + 5 && row < ROWS; row++)
                for (int i = row * COLUMNS + left;
                     i < row * COLUMNS + left + 7 && i < (row + 1) * COLUMNS; i++) {
                    count++;
                    a += kept[i];
                    only_a += kept[i] && !other[i];
                    only_b += other[i] && !kept[i];
                    sum += values[i];
                }
            const lathe_mask_tile *tile = lathe_mask_tile_at(view->mask, top + 1, left + 2);
            assert_near(tile->kept, a / count, 1e-6);
            assert_near(tile->only_a, only_a / count, 1e-6);
            assert_near(tile->only_b, only_b / count, 1e-6);
            assert_near(tile->value, sum / count, 1e-3);
        }
    assert_null(lathe_mask_tile_at(view->mask, 4, 7));
    assert_near(view->mask->row_sparsity[6], 0.5, 1e-6);
    assert_near(view->mask->column_sparsity[0], 3.0 / 7, 1e-6); /* 7, 10 and 11 of 7 to 13 */
    lathe_view_free(view);
}

TEST(coarsening_gives_what_pooling_would) {
    lathe_mask_window window = lathe_mask_fit(ROWS, COLUMNS, 8, 8);
    lathe_view *fine = pooled(lathe_mask_fit(ROWS, COLUMNS, ROWS, COLUMNS), true),
               *direct = pooled(window, true);
    lathe_view_mask *coarse = lathe_mask_coarsen(fine->mask, window);
    for (int i = 0; i < window.rows * window.columns; i++) {
        assert_near(coarse->tiles[i].kept, direct->mask->tiles[i].kept, 1e-5);
        assert_near(coarse->tiles[i].only_b, direct->mask->tiles[i].only_b, 1e-5);
    }
    assert_near(coarse->column_sparsity[1], direct->mask->column_sparsity[1], 1e-5);
    assert_null(lathe_mask_coarsen(direct->mask, window));
    lathe_view_mask_free(coarse);
    lathe_view_free(fine);
    lathe_view_free(direct);
}

TEST(every_zoom_keeps_the_cursor_in_sight_and_ends_at_one_entry) {
    static const int64_t sides[] = {1, 3, 48, 577, 11008};
    for (size_t i = 0; i < 25 * 8; i++) {
        lathe_view_mask mask = {sides[i % 5], sides[i / 5 % 5], .group = 4};
        int size = (int)(i / 25);
        lathe_cells pane = {1 + size * size * 4, 1 + size * 7, NULL,
                            LATHE_GLYPHS_BLOCK,  true,         size % 2};
        lathe_mask_look look = {0, mask.rows * 2 / 3, mask.columns - 1, -1, -1};
        lathe_mask_plan plan;
        for (int64_t entries = INT64_MAX;
             (plan = lathe_mask_plan_for(&pane, &mask, look)).look.zoom == look.zoom; look.zoom++) {
            lathe_mask_window w = plan.window;
            assert_in_range(look.row, w.top, w.top + w.rows * w.row_step - 1);
            assert_in_range(look.column, w.left, w.left + w.columns * w.column_step - 1);
            assert_true(w.row_step * w.column_step <= entries);
            entries = w.row_step * w.column_step;
            assert_true(look.zoom || (!w.top && !w.left && w.rows * w.row_step >= mask.rows));
            assert_true(pane.width < 30 || plan.area.x + plan.area.width <= pane.width);
        }
        assert_int_equal(plan.grain, LATHE_MASK_NUMBERS);
        assert_int_equal(plan.window.row_step * plan.window.column_step, 1);
    }
}

static char *drawn(int beyond_glyphs, bool both) {
    lathe_cells cells = lathe_cells_new(60, 14, LATHE_GLYPHS_ASCII, false);
    lathe_view_mask shape = {ROWS, COLUMNS, .group = 4};
    lathe_plot_options options = {.mask = {.row = 2}};
    options.mask.zoom =
        lathe_mask_plan_for(&cells, &shape, options.mask).glyph_zoom + beyond_glyphs;
    lathe_view *view = pooled(lathe_mask_plan_for(&cells, &shape, options.mask).window, both);
    lathe_plot_cells(&cells, (lathe_box){0, 0, 60, 14}, view, &options);
    char *text = lathe_cells_dump(&cells);
    lathe_cells_free(&cells);
    lathe_view_free(view);
    return text;
}

TEST(entries_read_in_ascii_with_their_groups_ruled) {
    char *plain = drawn(0, false), *difference = drawn(0, true), *numbers = drawn(1, false);
    assert_contains(plain, "2 #<# . . |# # . . |");
    assert_contains(difference, "0 # A . B |A A B . |");
    assert_contains(difference, "A only");
    assert_contains(numbers, "52        53       (54)      (55)");
    free(plain);
    free(difference);
    free(numbers);
}

TEST(a_window_is_held_to_the_matrix) {
    const char *text =
        "{\"window\": {\"top\": 1e30, \"left\": -4, \"row_step\": 0, \"columns\": 1e9}}";
    lathe_json *cursor = lathe_json_parse(text, strlen(text), NULL);
    lathe_mask_window w = lathe_mask_window_of(cursor, ROWS, COLUMNS);
    assert_in_range(w.top, 0, ROWS - 1);
    assert_true(w.left == 0 && w.row_step == 1 && w.rows == 1 && w.columns == COLUMNS);
    lathe_json_free(cursor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tile_is_the_mean_of_its_entries_also_at_the_edge),
        cmocka_unit_test(coarsening_gives_what_pooling_would),
        cmocka_unit_test(every_zoom_keeps_the_cursor_in_sight_and_ends_at_one_entry),
        cmocka_unit_test(entries_read_in_ascii_with_their_groups_ruled),
        cmocka_unit_test(a_window_is_held_to_the_matrix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
