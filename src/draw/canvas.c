#include "draw/canvas.h"

#include "base/files.h"

#include <math.h>
#include <stb_image_write.h>

enum {
    LONGEST_SIDE = 16384,
    SCANLINES = 16, /* to a row of pixels, when filling */
};

bool lathe_canvas_open(lathe_canvas *canvas, int width, int height, lathe_error *error) {
    *canvas = (lathe_canvas){.width = width, .height = height};
    if (width < 1 || height < 1 || width > LONGEST_SIDE || height > LONGEST_SIDE)
        return lathe_refuse(error, "a picture's sides must be 1 to %d pixels, not %dx%d",
                            LONGEST_SIDE, width, height);
    size_t count = (size_t)width * (size_t)height;
    canvas->pixels = lathe_alloc_data(count, 3, error);
    canvas->coverage = lathe_alloc_data(count, sizeof *canvas->coverage, error);
    if (!canvas->pixels || !canvas->coverage) {
        lathe_canvas_free(canvas);
        return false;
    }
    memset(canvas->pixels, 255, count * 3);
    lathe_canvas_clip(canvas, NULL);
    return true;
}

void lathe_canvas_free(lathe_canvas *canvas) {
    free(canvas->pixels);
    free(canvas->coverage);
    *canvas = (lathe_canvas){0};
}

static void write_bytes(void *stream, void *bytes, int size) {
    fwrite(bytes, 1, (size_t)size, stream);
}

bool lathe_canvas_save_png(const lathe_canvas *canvas, const char *path, lathe_error *error) {
    lathe_draft draft;
    if (!lathe_draft_open(&draft, path, error))
        return false;
    if (stbi_write_png_to_func(write_bytes, draft.stream, canvas->width, canvas->height, 3,
                               canvas->pixels, canvas->width * 3))
        return lathe_draft_commit(&draft, LATHE_WRITE_QUICK, error);
    lathe_draft_discard(&draft);
    return lathe_fail(error, LATHE_FAILED, "out of memory for compressing %s", path);
}

/* NaN gives `least`. */
static int held(double value, int least, int most) {
    return value >= most ? most : value > least ? (int)value : least;
}

static lathe_bounds within(lathe_bounds clip, double left, double top, double right,
                           double bottom) {
    return (lathe_bounds){held(left, clip.left, clip.right), held(top, clip.top, clip.bottom),
                          held(right, clip.left, clip.right), held(bottom, clip.top, clip.bottom)};
}

static lathe_bounds snapped(lathe_bounds clip, lathe_rect rect) {
    return within(clip, round(rect.x), round(rect.y), round(rect.x + rect.width),
                  round(rect.y + rect.height));
}

void lathe_canvas_clip(lathe_canvas *canvas, const lathe_rect *rect) {
    lathe_bounds whole = {0, 0, canvas->width, canvas->height};
    canvas->clip = rect ? snapped(whole, *rect) : whole;
}

static size_t index_of(const lathe_canvas *canvas, int x, int y) {
    return (size_t)y * (size_t)canvas->width + (size_t)x;
}

double lathe_canvas_darkness(const lathe_canvas *canvas, lathe_rect rect) {
    lathe_bounds box = snapped(canvas->clip, rect);
    double total = 0;
    for (int y = box.top; y < box.bottom; y++)
        for (int x = box.left; x < box.right; x++) {
            const uint8_t *pixel = canvas->pixels + 3 * index_of(canvas, x, y);
            double dark = 1 - (pixel[0] + pixel[1] + pixel[2]) / 765.0;
            total += dark * dark; /* so that a pale grid counts for little */
        }
    return total;
}

static void blend(lathe_canvas *canvas, size_t index, lathe_colour colour, float coverage) {
    uint8_t *pixel = canvas->pixels + 3 * index;
    int weight = (int)(coverage * (float)colour.alpha + 0.5f);
    const uint8_t channels[] = {colour.red, colour.green, colour.blue};
    for (int c = 0; c < 3 && weight; c++)
        pixel[c] = (uint8_t)((channels[c] * weight + pixel[c] * (255 - weight) + 127) / 255);
}

static bool is_finite(lathe_point point) {
    return isfinite(point.x) && isfinite(point.y);
}

static lathe_bounds bounds_of(lathe_bounds clip, const lathe_point *points, size_t count,
                              double margin) {
    lathe_point low = {INFINITY, INFINITY}, high = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++)
        if (is_finite(points[i])) {
            low = (lathe_point){fmin(low.x, points[i].x), fmin(low.y, points[i].y)};
            high = (lathe_point){fmax(high.x, points[i].x), fmax(high.y, points[i].y)};
        }
    return within(clip, low.x - margin, low.y - margin, high.x + margin + 1, high.y + margin + 1);
}

/* The part of a path from `from` to `to`, and the length of the path before it. */
typedef struct {
    lathe_point from, to;
    double before;
} segment;

/* How far a place on the path is from the nearest dash. */
static double distance_to_dash(double travelled, const lathe_stroke *stroke) {
    double period = stroke->dash + stroke->gap, phase = fmod(travelled, period);
    return phase <= stroke->dash ? 0 : fmin(phase - stroke->dash, period - phase);
}

/* A pixel is covered by how far its middle lies inside the stroke. */
static void cover_segment(lathe_canvas *canvas, segment s, const lathe_stroke *stroke) {
    double reach = fmax(stroke->width, 1) / 2 + 0.5;
    double dx = s.to.x - s.from.x, dy = s.to.y - s.from.y, length = hypot(dx, dy);
    lathe_point unit = length > 0 ? (lathe_point){dx / length, dy / length} : (lathe_point){1, 0};
    lathe_bounds box = bounds_of(canvas->clip, (lathe_point[]){s.from, s.to}, 2, reach);
    for (int y = box.top; y < box.bottom; y++) {
        double down = y + 0.5 - s.from.y;
        int left = box.left, right = box.right;
        if (fabs(unit.y) > 1e-6) {
            double crossing = s.from.x + down * unit.x / unit.y, half = reach / fabs(unit.y);
            left = held(crossing - half, box.left, box.right);
            right = held(crossing + half + 1, box.left, box.right);
        }
        for (int x = left; x < right; x++) {
            double across = x + 0.5 - s.from.x, along = across * unit.x + down * unit.y;
            double nearest = along < 0 ? 0 : along > length ? length : along;
            double aside = across * unit.y - down * unit.x, beyond = fabs(along - nearest);
            if (stroke->gap > 0)
                beyond += distance_to_dash(s.before + nearest, stroke);
            double inside = reach - sqrt(aside * aside + beyond * beyond);
            float *coverage = &canvas->coverage[index_of(canvas, x, y)];
            if (inside > *coverage)
                *coverage = inside < 1 ? (float)inside : 1;
        }
    }
}

void lathe_draw_path(lathe_canvas *canvas, const lathe_point *points, size_t count,
                     lathe_stroke stroke) {
    double travelled = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_finite(points[i]))
            continue;
        bool joined = i && is_finite(points[i - 1]);
        segment s = {points[i - joined], points[i], joined ? travelled : 0};
        cover_segment(canvas, s, &stroke);
        travelled = s.before + hypot(s.to.x - s.from.x, s.to.y - s.from.y);
    }
    lathe_colour colour = lathe_faded(stroke.colour, fmin(fmax(stroke.width, 0), 1));
    lathe_bounds box = bounds_of(canvas->clip, points, count, fmax(stroke.width, 1) / 2 + 0.5);
    for (int y = box.top; y < box.bottom; y++)
        for (size_t i = index_of(canvas, box.left, y); i < index_of(canvas, box.right, y); i++)
            if (canvas->coverage[i] > 0) {
                blend(canvas, i, colour, canvas->coverage[i]);
                canvas->coverage[i] = 0;
            }
}

void lathe_draw_line(lathe_canvas *canvas, lathe_point from, lathe_point to, lathe_stroke stroke) {
    lathe_draw_path(canvas, (lathe_point[]){from, to}, 2, stroke);
}

/* Notes where the edge changes the winding number. Sums along a row then give coverage. */
static void cross_edge(lathe_canvas *canvas, lathe_bounds box, lathe_point from, lathe_point to) {
    int top = box.top * SCANLINES, bottom = box.bottom * SCANLINES;
    int first = held(ceil(fmin(from.y, to.y) * SCANLINES - 0.5), top, bottom);
    int end = held(ceil(fmax(from.y, to.y) * SCANLINES - 0.5), top, bottom);
    float change = (from.y < to.y ? 1.0f : -1.0f) / SCANLINES;
    for (int line = first; line < end; line++) {
        double along = ((line + 0.5) / SCANLINES - from.y) / (to.y - from.y);
        double x = fmax(from.x + along * (to.x - from.x), box.left);
        if (!(x < box.right))
            continue;
        int column = (int)x;
        float *coverage = &canvas->coverage[index_of(canvas, column, line / SCANLINES)];
        coverage[0] += change * (float)(column + 1 - x);
        if (column + 1 < box.right)
            coverage[1] += change * (float)(x - column);
    }
}

void lathe_draw_polygon(lathe_canvas *canvas, const lathe_point *points, size_t count,
                        lathe_colour colour) {
    lathe_bounds box = bounds_of(canvas->clip, points, count, 0);
    for (size_t i = 0, start = 0; i < count; i++) {
        bool last = i + 1 == count || !is_finite(points[i + 1]);
        if (is_finite(points[i]))
            cross_edge(canvas, box, points[i], points[last ? start : i + 1]);
        else
            start = i + 1;
    }
    for (int y = box.top; y < box.bottom; y++) {
        float winding = 0;
        for (size_t i = index_of(canvas, box.left, y); i < index_of(canvas, box.right, y); i++) {
            winding += canvas->coverage[i];
            canvas->coverage[i] = 0;
            blend(canvas, i, colour, fabsf(winding) < 1 ? fabsf(winding) : 1);
        }
    }
}

void lathe_draw_rect(lathe_canvas *canvas, lathe_rect rect, lathe_colour colour) {
    lathe_bounds box = snapped(canvas->clip, rect);
    for (int y = box.top; y < box.bottom; y++)
        for (int x = box.left; x < box.right; x++)
            blend(canvas, index_of(canvas, x, y), colour, 1);
}

void lathe_draw_frame(lathe_canvas *canvas, lathe_rect r, double width, lathe_colour colour) {
    width = fmin(fmax(round(width), 1), fmin(r.width, r.height) / 2);
    double inner = r.height - 2 * width;
    lathe_draw_rect(canvas, (lathe_rect){r.x, r.y, r.width, width}, colour);
    lathe_draw_rect(canvas, (lathe_rect){r.x, r.y + r.height - width, r.width, width}, colour);
    lathe_draw_rect(canvas, (lathe_rect){r.x, r.y + width, width, inner}, colour);
    lathe_draw_rect(canvas, (lathe_rect){r.x + r.width - width, r.y + width, width, inner}, colour);
}

void lathe_draw_marker(lathe_canvas *canvas, lathe_point centre, lathe_marker marker, double radius,
                       lathe_colour colour) {
    /* Regular polygons, sized to look as heavy as the disc. */
    static const struct {
        int corners;
        double turn, size;
    } shapes[] = {
        [LATHE_MARKER_SQUARE] = {4, 0.125, 1.25}, [LATHE_MARKER_TRIANGLE] = {3, 0.75, 1.4},
        [LATHE_MARKER_DIAMOND] = {4, 0, 1.3},     [LATHE_MARKER_WEDGE] = {3, 0.25, 1.4},
        [LATHE_MARKER_CROSS] = {4, 0.125, 1.1},
    };
    if (marker == LATHE_MARKER_DISC) {
        lathe_draw_path(canvas, &centre, 1, (lathe_stroke){colour, .width = 2 * radius});
        return;
    }
    lathe_point p[4] = {0};
    for (int i = 0; i < shapes[marker].corners; i++) {
        double angle = 2 * M_PI * (shapes[marker].turn + (double)i / shapes[marker].corners);
        double reach = radius * shapes[marker].size;
        p[i] = (lathe_point){centre.x + reach * cos(angle), centre.y + reach * sin(angle)};
    }
    if (marker == LATHE_MARKER_CROSS)
        lathe_draw_path(canvas, (lathe_point[]){p[0], p[2], {NAN, NAN}, p[1], p[3]}, 5,
                        (lathe_stroke){colour, .width = radius / 2});
    else
        lathe_draw_polygon(canvas, p, (size_t)shapes[marker].corners, colour);
}
