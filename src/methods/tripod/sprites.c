#include "methods/tripod/sprites.h"

#include <math.h>

enum { PLACES = 8, SIZES = 4, HUES = 6, COUNT = PLACES * PLACES * SIZES * HUES, FACTORS = 4 };

static void draw(const int factors[FACTORS], int side, float *pixels) {
    double x = 0.3 + 0.4 * factors[0] / (PLACES - 1), y = 0.3 + 0.4 * factors[1] / (PLACES - 1);
    double radius = 0.14 + 0.04 * factors[2], hue = 0.8 * factors[3] / (HUES - 1);
    const double colour[] = {0.2 + hue, 0.6, 1 - hue};
    for (int row = 0; row < side; row++)
        for (int column = 0; column < side; column++) {
            double across = (column + 0.5) / side - x, down = (row + 0.5) / side - y;
            double cover = (radius - sqrt(across * across + down * down)) * side + 0.5;
            for (int k = 0; k < 3; k++)
                *pixels++ = (float)(colour[k] * (cover < 0 ? 0 : cover > 1 ? 1 : cover));
        }
}

bool lathe_tripod_sprites(lathe_image_set *images, lathe_tripod_sources *sources, int side,
                          lathe_error *error) {
    size_t each = (size_t)side * (size_t)side * 3;
    float *pixels = lathe_alloc_data(COUNT * each, sizeof *pixels, error);
    *images = (lathe_image_set){COUNT, side, side, 3, .train_count = COUNT, .fit.channels = 3};
    images->stored = (lathe_array){LATHE_F32, 4, {COUNT, side, side, 3}, pixels};
    *sources = (lathe_tripod_sources){lathe_split("x,y,size,hue", ','), COUNT,
                                      lathe_alloc((size_t)FACTORS * COUNT, sizeof(int64_t))};
    for (int i = 0; pixels && i < COUNT; i++) {
        const int factors[] = {i / (HUES * SIZES * PLACES), i / (HUES * SIZES) % PLACES,
                               i / HUES % SIZES, i % HUES};
        draw(factors, side, pixels + (size_t)i * each);
        for (int k = 0; k < FACTORS; k++)
            sources->classes[k * COUNT + i] = factors[k];
    }
    return pixels;
}
