/* Pans across a series of a million points, and prints the median seconds of a frame as JSON. */
#include "base/clock.h"
#include "base/random.h"
#include "plot/cells.h"

#include <math.h>

enum { POINTS = 1000000, FRAMES = 41, WIDTH = 160, HEIGHT = 50 };

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Nine tenths of the points are in sight in every frame. */
static double median_frame(const lathe_view *view, lathe_plot_options options) {
    lathe_cells cells = lathe_cells_new(WIDTH, HEIGHT, LATHE_GLYPHS_BRAILLE, true);
    double seconds[FRAMES];
    options.zoomed = true;
    for (int frame = 0; frame < FRAMES; frame++) {
        options.x_min = 0.1 * POINTS * frame / FRAMES;
        options.x_max = options.x_min + 0.9 * POINTS;
        double start = lathe_clock();
        lathe_plot_cells(&cells, (lathe_box){0, 0, WIDTH, HEIGHT}, view, &options);
        seconds[frame] = lathe_clock() - start;
    }
    lathe_cells_free(&cells);
    qsort(seconds, FRAMES, sizeof *seconds, by_size);
    return seconds[FRAMES / 2];
}

int main(void) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "loss");
    lathe_series *series = lathe_view_add_series(view, "train", LATHE_STYLE_USUAL);
    lathe_rng rng = lathe_rng_seeded(1, "loss");
    for (int i = 0; i < POINTS; i++)
        lathe_series_add(series, i, exp(-3.0 * i / POINTS + 0.2 * lathe_rng_normal(&rng)));
    lathe_plot_options busy = {
        .flip_log = true, .smoothing = 0.99, .has_cursor = true, .cursor_x = POINTS / 2.0};
    double plain = median_frame(view, (lathe_plot_options){0});
    double smoothed = median_frame(view, busy);
    series->style = LATHE_STYLE_POINTS;
    printf("{\"plain\": %g, \"smoothed\": %g, \"points\": %g}\n", plain, smoothed,
           median_frame(view, (lathe_plot_options){0}));
    lathe_view_free(view);
    return 0;
}
