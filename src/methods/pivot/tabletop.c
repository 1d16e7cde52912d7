#include "methods/pivot/tabletop.h"

#include "methods/pivot/annotate.h"
#include "methods/pivot/words.h"

#include <math.h>

enum { BALL, BOTTLE, MUG, BOOK, KEY, CONE, MARGIN = 12 };

static const struct {
    const char *name, *words[2]; /* its noun and its colour */
    uint32_t colour;
    double width, height;
} objects[LATHE_PIVOT_OBJECTS] = {
    {"the red ball", {"ball", "red"}, 0xd62828, 68, 68},
    {"the blue bottle", {"bottle", "blue"}, 0x1d5fd1, 42, 100},
    {"the yellow mug", {"mug", "yellow"}, 0xf5d020, 76, 60},
    {"the green book", {"book", "green"}, 0x2a9d4b, 70, 92},
    {"the purple key", {"key", "purple"}, 0x7b2fb5, 96, 40},
    {"the orange cone", {"cone", "orange"}, 0xf77f00, 62, 78},
};

const char *lathe_pivot_object_name(int object) {
    return objects[object].name;
}

/* By its noun if there is one, so that "the mug beside the red thing" is no ball. */
int lathe_pivot_object_named(const char *text) {
    for (int word = 0; word < 2; word++) {
        const char *first = NULL;
        int named = -1;
        for (int i = 0; i < LATHE_PIVOT_OBJECTS; i++) {
            const char *at = lathe_pivot_mention(text, objects[i].words[word]);
            if (at && (!first || at < first)) {
                first = at;
                named = i;
            }
        }
        if (first)
            return named;
    }
    return -1;
}

lathe_pivot_tabletop lathe_pivot_tabletop_make(lathe_rng *rng) {
    lathe_pivot_tabletop table = {0};
    for (int i = 0; i < LATHE_PIVOT_OBJECTS;) {
        double size = 0.75 + 0.45 * lathe_rng_uniform(rng), *box = table.boxes[i];
        double width = round(size * objects[i].width), height = round(size * objects[i].height);
        box[0] = floor((LATHE_PIVOT_TABLE_WIDTH - width) * lathe_rng_uniform(rng));
        box[1] = floor((LATHE_PIVOT_TABLE_HEIGHT - height) * lathe_rng_uniform(rng));
        box[2] = box[0] + width;
        box[3] = box[1] + height;
        bool clear = true;
        for (int j = 0; j < i; j++) {
            const double *other = table.boxes[j];
            clear = clear && (box[0] > other[2] + MARGIN || other[0] > box[2] + MARGIN ||
                              box[1] > other[3] + MARGIN || other[1] > box[3] + MARGIN);
        }
        i += clear;
    }
    return table;
}

/* Parts are placed in shares of the object's box. */
typedef struct {
    lathe_canvas *canvas;
    lathe_rect box;
} stencil;

static lathe_point inside(const stencil *on, double x, double y) {
    return (lathe_point){on->box.x + x * on->box.width, on->box.y + y * on->box.height};
}

static void block(const stencil *on, double x0, double y0, double x1, double y1, uint32_t colour) {
    lathe_point corners[] = {inside(on, x0, y0), inside(on, x1, y0), inside(on, x1, y1),
                             inside(on, x0, y1)};
    lathe_draw_polygon(on->canvas, corners, 4, lathe_rgb(colour));
}

/* `radius` is a share of the height. */
static void spot(const stencil *on, double x, double y, double radius, uint32_t colour) {
    lathe_draw_marker(on->canvas, inside(on, x, y), LATHE_MARKER_DISC, radius * on->box.height,
                      lathe_rgb(colour));
}

static void draw_object(const stencil *on, int object, uint32_t wood) {
    uint32_t colour = objects[object].colour, pale = 0xf4f1e8;
    if (object == BALL) {
        spot(on, 0.5, 0.5, 0.5, colour);
        spot(on, 0.34, 0.32, 0.09, 0xf08c8c);
    } else if (object == BOTTLE) {
        block(on, 0.3, 0, 0.7, 0.4, colour);
        spot(on, 0.5, 0.42, 0.205, colour);
        block(on, 0, 0.42, 1, 1, colour);
        block(on, 0, 0.58, 1, 0.76, pale);
    } else if (object == MUG) {
        spot(on, 0.74, 0.5, 0.33, colour);
        spot(on, 0.74, 0.5, 0.19, wood);
        block(on, 0, 0, 0.72, 1, colour);
        block(on, 0.05, 0.04, 0.67, 0.15, 0x5b3a1e);
    } else if (object == BOOK) {
        block(on, 0, 0, 1, 1, colour);
        block(on, 0, 0, 0.12, 1, 0x1b6b32);
        block(on, 0.28, 0.18, 0.84, 0.3, pale);
    } else if (object == KEY) {
        block(on, 0.3, 0.38, 1, 0.62, colour);
        block(on, 0.72, 0.5, 0.8, 0.9, colour);
        block(on, 0.88, 0.5, 0.96, 0.9, colour);
        spot(on, 0.21, 0.5, 0.5, colour);
        spot(on, 0.21, 0.5, 0.2, wood);
    } else {
        lathe_point corners[] = {inside(on, 0.5, 0), inside(on, 0.9, 0.9), inside(on, 0.1, 0.9)};
        lathe_draw_polygon(on->canvas, corners, 3, lathe_rgb(colour));
        block(on, 0, 0.88, 1, 1, colour);
        block(on, 0.3, 0.46, 0.7, 0.56, pale);
    }
}

bool lathe_pivot_tabletop_draw(const lathe_pivot_tabletop *table, int width, int height,
                               lathe_bitmap *out, lathe_error *error) {
    const uint32_t wood = 0xa8906f;
    lathe_canvas canvas;
    if (!lathe_canvas_open(&canvas, width, height, error))
        return false;
    lathe_draw_rect(&canvas, (lathe_rect){0, 0, width, height}, lathe_rgb(wood));
    for (int plank = 1; plank < 6; plank++)
        lathe_draw_rect(&canvas, (lathe_rect){0, plank * height / 6.0, width, 1},
                        lathe_rgb(0x917a5b));
    double scale = (double)width / LATHE_PIVOT_TABLE_WIDTH;
    for (int i = 0; i < LATHE_PIVOT_OBJECTS; i++) {
        const double *box = table->boxes[i];
        lathe_rect rect = {box[0] * scale, box[1] * scale, (box[2] - box[0]) * scale,
                           (box[3] - box[1]) * scale};
        draw_object(&(stencil){&canvas, rect}, i, wood);
    }
    *out = lathe_pivot_bitmap_of(&canvas);
    return true;
}
