/* Grids of pictures: their stored form, their selection, and how they are painted. */
#include "support/check.h"

#include "plot/cells.h"
#include "plot/png.h"
#include "run/selection.h"
#include "run/view_images.h"

#include <stb_image.h>

/* Each picture is white above and black below. */
static lathe_view *grid(int rows, int columns) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, NULL);
    view->rows = lathe_split("clean", ',');
    float planes[8 * 8];
    for (int i = 0; i < 8 * 8; i++)
        planes[i] = i < 4 * 8 ? 1 : -1;
    for (int i = 0; i < rows * columns; i++) {
        lathe_picture *picture =
            lathe_view_add_planes(view, i / columns, i % columns, planes, 1, 8, 8, -1, 1);
        picture->caption = lathe_format("p%d", i);
        picture->frame = i % 2 ? LATHE_FRAME_BAD : LATHE_FRAME_GOOD;
    }
    return view;
}

static char *in_ascii(const lathe_view *view, int width, int height, lathe_plot_options options) {
    lathe_cells cells = lathe_cells_new(width, height, LATHE_GLYPHS_ASCII, false);
    lathe_plot_cells(&cells, (lathe_box){0, 0, width, height}, view, &options);
    char *text = lathe_cells_dump(&cells);
    lathe_cells_free(&cells);
    return text;
}

TEST(verdicts_and_shades_read_without_colour) {
    lathe_view *view = grid(1, 2);
    char *text = in_ascii(view, 26, 6, (lathe_plot_options){0});
    assert_contains(text, "clean|@@@@@@@@|@@@@@@@@\n     |        |\n");
    assert_contains(text, "+ p0     x p1");
    free(text);
    lathe_view_free(view);
}

TEST(a_name_that_is_cut_keeps_its_number) {
    lathe_view *view = grid(1, 3);
    const char *const captions[] = {"glyph106", "pullover", "0.123456"};
    for (int i = 0; i < 3; i++)
        lathe_replace(&view->images->pictures[i]->caption, captions[i]);
    char *text = in_ascii(view, 35, 6, (lathe_plot_options){0});
    assert_contains(text, "+ gl~106 x pullo~ + 0.123~");
    free(text);
    lathe_view_free(view);
}

TEST(a_legend_that_the_count_cuts_short_says_so) {
    lathe_view *view = grid(6, 10);
    lathe_view_add_series(view, "probe's attention", LATHE_STYLE_USUAL);
    char *text = in_ascii(view, 26, 12, (lathe_plot_options){0});
    assert_contains(text, "probe's att~ ");
    free(text);
    lathe_view_free(view);
}

TEST(a_large_grid_turns_its_pages_to_the_selection) {
    lathe_view *view = grid(6, 10);
    char *text =
        in_ascii(view, 44, 12, (lathe_plot_options){.has_cursor = true, .row = 5, .column = 9});
    assert_contains(text, "[5, 9] p59");
    assert_contains(text, "x p59");
    assert_contains(text, "of 6x10");
    assert_null(strstr(text, "p0"));
    lathe_json *cursor = lathe_view_cursor(view, 0, 3);
    assert_string_equal(lathe_json_get_text(cursor, "row_name", ""), "clean");
    assert_string_equal(lathe_json_get_text(cursor, "caption", ""), "p3");
    assert_null(lathe_view_cursor(view, 6, 0));
    lathe_json_free(cursor);
    free(text);
    lathe_view_free(view);
}

TEST(an_outcome_stays_in_sight_until_a_picture_is_selected) {
    lathe_view *first = grid(1, 10);
    first->images->keep_last = true;
    lathe_view *view = lathe_view_copy(first);
    char *text = in_ascii(view, 36, 8, (lathe_plot_options){0});
    assert_contains(text, "+ p0     x p1     x p9");
    free(text);
    text = in_ascii(view, 36, 8, (lathe_plot_options){.has_cursor = true});
    assert_contains(text, "x p1     + p2");
    free(text);
    lathe_view_free(first);
    lathe_view_free(view);
}

TEST(a_cell_holds_two_pixels_and_labels_are_letters) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, NULL);
    lathe_picture *picture = lathe_view_add_picture(view, 0, 0, NULL, 1, 4, 8);
    lathe_picture_tint(picture, 0, 0, 8, 1, 0xff0000, 1);
    lathe_picture_add_label(picture, 4, 3, "7", true);
    lathe_cells cells = lathe_cells_new(10, 2, LATHE_GLYPHS_BLOCK, true);
    lathe_plot_cells(&cells, (lathe_box){0, 0, 10, 2}, view, NULL);
    uint32_t upper, lower;
    assert_true(lathe_ink_paints(cells.cells[1].ink, &upper, &lower));
    assert_int_equal(upper, 0xff0000);
    assert_int_equal(lower, 0);
    char *text = lathe_cells_dump(&cells);
    assert_string_equal(text, " ▀▀▀▀▀▀▀▀\n ▀▀▀[7]▀▀\n");
    free(text);
    lathe_cells_free(&cells);
    lathe_view_free(view);
}

TEST(every_colour_of_the_palette_is_its_own_nearest) {
    for (int index = 16; index < 256; index++)
        assert_int_equal(lathe_palette_nearest(lathe_palette_colour(index)), index);
}

TEST(pixels_are_stored_exactly_and_small) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, NULL);
    lathe_picture *picture = lathe_view_add_picture(view, 1, 2, NULL, 1, 100, 60);
    lathe_picture_tint(picture, 5, 5, 20, 30, 0x123456, 1);
    lathe_json *json = lathe_view_to_json(view);
    char *text = lathe_json_text(json, false);
    assert_in_range(strlen(text), 1, 1000);
    lathe_error error = {0};
    lathe_view *again = lathe_view_from_json(json, &error);
    assert_ok(again, &error);
    assert_memory_equal(lathe_view_picture_at(again, 1, 2)->pixels, picture->pixels, 18000);
    free(text);
    lathe_json_free(json);
    lathe_view_free(again);
    lathe_view_free(view);
}

TEST(a_damaged_picture_is_refused) {
    static const char *const cases[][2] = {
        {"\"width\": 2, \"height\": 1, \"pixels\": [1]", "must hold 2 values"},
        {"\"width\": 2, \"height\": 1, \"pixels\": \"AAAA\"", "must hold 2 values"},
        {"\"width\": 4096, \"height\": 4096, \"pixels\": \"\"", "must hold"},
        {"\"width\": 1e9, \"height\": 1", "'width'"},
        {"\"row\": -1", "'row'"},
        {"\"width\": 1, \"height\": 1, \"pixels\": [1], \"frame\": \"red\"", "'frame'"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        char *text = lathe_format("{\"kind\": \"images\", \"pictures\": [{%s}]}", cases[i][0]);
        lathe_error error = {0};
        lathe_json *json = lathe_json_parse(text, strlen(text), &error);
        assert_null(lathe_view_from_json(json, &error));
        assert_contains(error.message, cases[i][1]);
        lathe_json_free(json);
        free(text);
    }
}

TEST(a_png_shows_the_pictures_own_colours) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, NULL);
    lathe_view_add_picture(view, 0, 0, (uint8_t[]){10, 200, 30}, 3, 1, 1);
    lathe_error error = {0};
    assert_ok(lathe_plot_png(view, NULL, 160, 100, "one.png", &error), &error);
    int width, height, channels;
    uint8_t *pixels = stbi_load("one.png", &width, &height, &channels, 3);
    assert_memory_equal(pixels + 3 * (50 * width + 80), ((uint8_t[]){10, 200, 30}), 3);
    stbi_image_free(pixels);
    lathe_view_free(view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_and_shades_read_without_colour),
        cmocka_unit_test(a_name_that_is_cut_keeps_its_number),
        cmocka_unit_test(a_legend_that_the_count_cuts_short_says_so),
        cmocka_unit_test(a_large_grid_turns_its_pages_to_the_selection),
        cmocka_unit_test(an_outcome_stays_in_sight_until_a_picture_is_selected),
        cmocka_unit_test(a_cell_holds_two_pixels_and_labels_are_letters),
        cmocka_unit_test(every_colour_of_the_palette_is_its_own_nearest),
        cmocka_unit_test(pixels_are_stored_exactly_and_small),
        cmocka_unit_test(a_damaged_picture_is_refused),
        cmocka_unit_test(a_png_shows_the_pictures_own_colours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
