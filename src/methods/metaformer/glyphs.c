#include "methods/metaformer/episode.h"

#include <inttypes.h>
#include <math.h>

enum { SIDE = 28, MOST_STROKES = 4, DOTS = 24 };

typedef struct {
    int count;
    double points[MOST_STROKES][3][2]; /* quadratic Bezier curves, around the centre */
} glyph;

static void dot(uint8_t *pixels, double x, double y) {
    for (int row = (int)fmax(y - 0.5, 0); row < SIDE && row < y + 1.5; row++)
        for (int column = (int)fmax(x - 0.5, 0); column < SIDE && column < x + 1.5; column++) {
            double ink = 255 * (1.3 - 0.6 * ((column - x) * (column - x) + (row - y) * (row - y)));
            if (ink > pixels[row * SIDE + column])
                pixels[row * SIDE + column] = ink > 255 ? 255 : (uint8_t)ink;
        }
}

static double between(lathe_rng *rng, double reach) {
    return reach * (2 * lathe_rng_uniform(rng) - 1);
}

/* As another hand would draw it: turned, scaled and moved a little, and each point astray. */
static void draw(uint8_t *pixels, const glyph *shape, lathe_rng *rng) {
    double angle = between(rng, 0.25), scale = 1 + between(rng, 0.15);
    double c = scale * cos(angle), s = scale * sin(angle), centre[2];
    for (int axis = 0; axis < 2; axis++)
        centre[axis] = (SIDE - 1) / 2.0 + between(rng, 2.5);
    for (int stroke = 0; stroke < shape->count; stroke++) {
        double p[3][2], at[2];
        for (int i = 0; i < 6; i++)
            p[i / 2][i % 2] = shape->points[stroke][i / 2][i % 2] + between(rng, 2);
        for (int i = 0; i <= DOTS; i++) {
            double t = (double)i / DOTS;
            for (int axis = 0; axis < 2; axis++)
                at[axis] = (1 - t) * (1 - t) * p[0][axis] + 2 * t * (1 - t) * p[1][axis] +
                           t * t * p[2][axis];
            dot(pixels, centre[0] + c * at[0] - s * at[1], centre[1] + s * at[0] + c * at[1]);
        }
    }
}

bool lathe_metaformer_glyphs(lathe_image_set *set, lathe_metaformer_glyph_range range,
                             const lathe_fit *fit, lathe_error *error) {
    int64_t count = range.classes * range.count;
    lathe_bitmap form = lathe_fit_form(fit, &(lathe_bitmap){SIDE, SIDE, 1, NULL});
    uint8_t *pixels = lathe_alloc_data((size_t)count, (size_t)SIDE * SIDE, error);
    *set = (lathe_image_set){count,
                             form.height,
                             form.width,
                             form.channels,
                             .labels = lathe_alloc((size_t)count, sizeof(int64_t)),
                             .train_count = count,
                             .fit = *fit,
                             .stored = {LATHE_U8, 4, {count, SIDE, SIDE, 1}, pixels}};
    lathe_key key = lathe_key_from_seed(0);
    for (int64_t label = 0, row = 0; pixels && label < range.classes; label++) {
        lathe_rng rng = lathe_rng_keyed(&key, "glyphs", (uint64_t)(range.first_class + label));
        glyph shape = {.count = 2 + (int)lathe_rng_below(&rng, MOST_STROKES - 1)};
        for (int i = 0; i < 6 * shape.count; i++)
            shape.points[i / 6][i / 2 % 3][i % 2] = between(&rng, 10);
        lathe_strings_take(&set->classes,
                           lathe_format("glyph%03" PRId64, range.first_class + label));
        for (int64_t i = 0; i < range.count; i++, row++) {
            lathe_rng hand = lathe_rng_split(&rng, (uint64_t)(range.first + i));
            draw(pixels + row * SIDE * SIDE, &shape, &hand);
            set->labels[row] = label;
        }
    }
    return pixels;
}
