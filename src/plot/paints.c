/* Exact colours in cells, and their nearest on a terminal of 256. */
#include "plot/cells.h"

enum { PAINTED = 1 << 30, CUBE = 16, GREYS = 232, GREY_COUNT = 24 };

static int32_t narrowed(uint32_t colour) {
    return (int32_t)((colour >> 19 & 31) << 10 | (colour >> 11 & 31) << 5 | (colour >> 3 & 31));
}

static uint32_t widened(uint32_t bits) {
    uint32_t colour = 0;
    for (int shift = 10; shift >= 0; shift -= 5)
        colour = colour << 8 | (bits >> shift & 31) * 255 / 31;
    return colour;
}

int32_t lathe_ink_of_paints(uint32_t glyph, uint32_t ground) {
    return PAINTED | narrowed(glyph) << 15 | narrowed(ground);
}

bool lathe_ink_paints(int32_t ink, uint32_t *glyph, uint32_t *ground) {
    *glyph = widened((uint32_t)ink >> 15);
    *ground = widened((uint32_t)ink);
    return ink & PAINTED;
}

static uint32_t cube_level(int step) {
    return step ? 55 + 40 * (uint32_t)step : 0;
}

uint32_t lathe_palette_colour(int index) {
    if (index >= GREYS)
        return (8 + 10 * (uint32_t)(index - GREYS)) * 0x010101;
    index -= CUBE;
    return cube_level(index / 36) << 16 | cube_level(index / 6 % 6) << 8 | cube_level(index % 6);
}

static int distance(uint32_t a, uint32_t b) {
    int sum = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        int gap = (int)(a >> shift & 255) - (int)(b >> shift & 255);
        sum += gap * gap;
    }
    return sum;
}

int lathe_palette_nearest(uint32_t colour) {
    int cube = 0, sum = 0;
    for (int shift = 16; shift >= 0; shift -= 8) {
        int level = (int)(colour >> shift & 255);
        cube = cube * 6 + (level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40);
        sum += level;
    }
    int grey = (sum / 3 - 3) / 10;
    grey = GREYS + (grey < GREY_COUNT ? grey : GREY_COUNT - 1);
    cube += CUBE;
    return distance(colour, lathe_palette_colour(grey)) <
                   distance(colour, lathe_palette_colour(cube))
               ? grey
               : cube;
}
