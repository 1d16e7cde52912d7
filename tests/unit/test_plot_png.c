#include "support/check.h"

#include "plot/figure.h"
#include "plot/png.h"
#include "support/sample_views.h"

#include <signal.h>
#include <stb_image.h>
#include <sys/resource.h>

static const lathe_colour black = {0, 0, 0, 255};

static lathe_canvas blank(int width, int height) {
    lathe_canvas canvas;
    assert_true(lathe_canvas_open(&canvas, width, height, NULL));
    return canvas;
}

/* The area that black shapes cover. */
static double inked(const lathe_canvas *canvas) {
    double area = 0;
    for (int i = 0; i < canvas->width * canvas->height; i++)
        area += 1 - canvas->pixels[3 * i] / 255.0;
    return area;
}

/* Draws a view and reads the file back. */
static lathe_canvas picture_of(const lathe_view *view, bool flip_log, int width, int height) {
    lathe_error error = {0};
    lathe_plot_options options = {.flip_log = flip_log};
    assert_ok(lathe_plot_png(view, &options, width, height, "view.png", &error), &error);
    lathe_canvas picture = {0};
    picture.pixels = stbi_load("view.png", &picture.width, &picture.height, NULL, 3);
    assert_true(picture.pixels && picture.width == width && picture.height == height);
    return picture;
}

/* Where a colour is found, in the rows from `top` on. */
static lathe_bounds extent_of(const lathe_canvas *picture, lathe_colour colour, int top) {
    lathe_bounds found = {picture->width, picture->height, 0, 0};
    for (int y = top; y < picture->height; y++)
        for (int x = 0; x < picture->width; x++)
            if (memcmp(picture->pixels + 3 * (y * picture->width + x), &colour, 3) == 0)
                found =
                    (lathe_bounds){x < found.left ? x : found.left, y < found.top ? y : found.top,
                                   x >= found.right ? x + 1 : found.right, y + 1};
    return found;
}

TEST(shapes_cover_their_true_area) {
    lathe_canvas canvas = blank(100, 100);
    lathe_draw_polygon(&canvas, (lathe_point[]){{10.3, 10}, {50.3, 10}, {20, 40}}, 3, black);
    assert_near(inked(&canvas), 600, 1);
    lathe_draw_marker(&canvas, (lathe_point){70.2, 70.7}, LATHE_MARKER_DISC, 10, black);
    assert_near(inked(&canvas), 600 + 100 * M_PI, 2);
    lathe_draw_line(&canvas, (lathe_point){5, 50}, (lathe_point){35, 90},
                    (lathe_stroke){black, .width = 4});
    assert_near(inked(&canvas), 600 + 100 * M_PI + 50 * 4 + 4 * M_PI, 4);
    lathe_canvas_free(&canvas);
}

TEST(clipping_dashes_and_alpha) {
    lathe_canvas canvas = blank(100, 20);
    lathe_canvas_clip(&canvas, &(lathe_rect){0, 0, 10, 5});
    lathe_draw_polygon(&canvas, (lathe_point[]){{-1e9, -1e9}, {1e9, -1e9}, {0, 1e9}}, 3, black);
    assert_near(inked(&canvas), 50, 0.01);
    lathe_canvas_clip(&canvas, NULL);
    lathe_draw_path(&canvas, (lathe_point[]){{0, 10}, {100, 10}, {0, 10}}, 3,
                    (lathe_stroke){lathe_faded(black, 0.5), .width = 2});
    assert_near(canvas.pixels[3 * (10 * 100 + 50)], 128, 1);
    lathe_draw_line(&canvas, (lathe_point){0, 16}, (lathe_point){100, 16},
                    (lathe_stroke){black, 2, 10, 10});
    assert_int_equal(canvas.pixels[3 * (16 * 100 + 25)], 0);
    assert_int_equal(canvas.pixels[3 * (16 * 100 + 35)], 255);
    lathe_canvas_free(&canvas);
}

TEST(text_turns_is_cut_and_escapes_what_it_cannot_draw) {
    lathe_lettering type = {.size = 30, .colour = black, .anchor = 0.5, .angle = 90};
    lathe_canvas canvas = blank(200, 200);
    double width = lathe_draw_text(&canvas, (lathe_point){100, 100}, "HЖΣ≤HH", type);
    lathe_bounds ink = extent_of(&canvas, black, 0);
    assert_near(ink.bottom - ink.top, width, 10);
    assert_near((ink.left + ink.right) / 2.0, 100, 2);
    assert_true(width < lathe_lettering_width(type, "WWWWWW"));
    assert_near(lathe_lettering_width(type, "\U0010fffd\x1b"),
                lathe_lettering_width(type, "\\U0010fffd\\x1b"), 1e-9);
    type.room = 100;
    assert_in_range(lathe_lettering_width(type, "a text that is too long"), 70, 100);
    lathe_canvas_free(&canvas);
}

TEST(a_spike_and_a_gap_are_where_they_belong) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, NULL);
    lathe_series *series = lathe_view_add_series(view, "", LATHE_STYLE_USUAL);
    for (int i = 0; i <= 100000; i++)
        lathe_series_add(series, i, i == 25000 ? -1 : i == 75000 ? INFINITY : 0);
    lathe_canvas picture = picture_of(view, false, 1600, 1000);
    lathe_bounds line = extent_of(&picture, lathe_series_colour(0), 0);
    lathe_bounds spike = extent_of(&picture, lathe_series_colour(0), 500);
    lathe_bounds gap = extent_of(&picture, lathe_rgb(LATHE_HUE_BAD), 0);
    double width = line.right - line.left;
    assert_true(spike.bottom - line.top > 700);
    assert_near(((spike.left + spike.right) / 2.0 - line.left) / width, 0.25, 0.005);
    assert_near(((gap.left + gap.right) / 2.0 - line.left) / width, 0.75, 0.005);
    lathe_canvas_free(&picture);
    lathe_view_free(view);
}

TEST(bars_are_as_long_as_their_values) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, NULL);
    lathe_view_add_bar(view, "a", 9, NULL);
    lathe_view_add_bar(view, "b", 3, NULL);
    lathe_canvas picture = picture_of(view, false, 800, 500);
    lathe_bounds both = extent_of(&picture, lathe_series_colour(0), 0);
    lathe_bounds lower = extent_of(&picture, lathe_series_colour(0), (both.top + both.bottom) / 2);
    assert_near((double)(both.right - both.left) / (lower.right - lower.left), 3, 0.03);
    lathe_canvas_free(&picture);
    lathe_view_free(view);
}

TEST(a_heatmap_runs_from_the_dark_end_of_its_ramp_to_the_light) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    view->rows = lathe_split("top,bottom", ',');
    view->columns = lathe_split("only", ',');
    memcpy(lathe_view_grid(view), (double[]){2, 7}, 2 * sizeof(double));
    lathe_canvas picture = picture_of(view, false, 400, 250);
    assert_memory_equal(picture.pixels + 3 * (40 * 400 + 100), "\x44\x01\x54", 3);
    assert_memory_equal(picture.pixels + 3 * (200 * 400 + 100), "\xfd\xe7\x25", 3);
    lathe_canvas_free(&picture);
    lathe_view_free(view);
}

TEST(a_heatmap_has_no_seams) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    view->value = (lathe_axis){.min = 0.123, .max = 1};
    view->rows = lathe_split("only", ',');
    for (int i = 0; i < 60; i++)
        lathe_strings_add(&view->columns, "");
    double *values = lathe_view_grid(view);
    for (int i = 0; i < 60; i++)
        values[i] = 0.123; /* too long to be written in its tile, which would then get a frame */
    for (int width = 400; width < 440; width++) {
        lathe_canvas picture = picture_of(view, false, width, 250);
        int runs = 0;
        bool was_dark = false;
        for (int x = 0; x < width; x++) {
            bool dark = !memcmp(picture.pixels + 3 * (100 * width + x), "\x44\x01\x54", 3);
            runs += dark && !was_dark;
            was_dark = dark;
        }
        assert_int_equal(runs, 1);
        lathe_canvas_free(&picture);
    }
    lathe_view_free(view);
}

TEST(every_view_draws_at_any_size) {
    static const int sizes[][2] = {{1, 1}, {7, 300}, {300, 7}, {40, 30}, {320, 200}};
    lathe_view *view;
    for (size_t i = 0; (view = sample_view(i)); i++) {
        for (size_t s = 0; s < 2 * LATHE_COUNT(sizes); s++) {
            lathe_canvas picture = picture_of(view, s % 2, sizes[s / 2][0], sizes[s / 2][1]);
            if (picture.width == 320)
                assert_true(picture.pixels[0] == 255 && (inked(&picture) > 20 || !view->title));
            lathe_canvas_free(&picture);
        }
        lathe_view_free(view);
    }
}

TEST(a_failed_write_is_an_error_and_leaves_the_old_file) {
    lathe_view *view = sample_view(0);
    lathe_error error = {0};
    assert_false(lathe_plot_png(view, NULL, 0, 100, "none.png", &error));
    assert_contains(error.message, "0x100");
    assert_true(lathe_folder_make("full", NULL));
    write_text("full/plot.png", "old");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max});
    error = (lathe_error){0};
    bool saved = lathe_plot_png(view, NULL, 400, 250, "full/plot.png", &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(saved);
    assert_contains(error.message, "plot.png");
    lathe_strings left = lathe_folder_list("full", true);
    assert_true(left.count == 1 && lathe_file_size("full/plot.png") == 3);
    lathe_strings_free(&left);
    lathe_view_free(view);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_cover_their_true_area),
        cmocka_unit_test(clipping_dashes_and_alpha),
        cmocka_unit_test(text_turns_is_cut_and_escapes_what_it_cannot_draw),
        cmocka_unit_test(a_spike_and_a_gap_are_where_they_belong),
        cmocka_unit_test(bars_are_as_long_as_their_values),
        cmocka_unit_test(a_heatmap_runs_from_the_dark_end_of_its_ramp_to_the_light),
        cmocka_unit_test(a_heatmap_has_no_seams),
        cmocka_unit_test(every_view_draws_at_any_size),
        cmocka_unit_test(a_failed_write_is_an_error_and_leaves_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
