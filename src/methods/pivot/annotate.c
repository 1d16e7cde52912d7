#include "methods/pivot/annotate.h"

#include "draw/font.h"

#include <math.h>

enum {
    RING_POINTS = 49,
    FOOTER_HEIGHT = 20,
    DARK = 0x202020,
    PICKED = 0xffd500,
    ANSWER = 0x00e676
};

typedef struct {
    lathe_canvas canvas;
    const lathe_pivot_space *space;
    double scale; /* the canvas's pixels to a shown one */
} sheet;

static lathe_point scaled(const sheet *self, lathe_point shown) {
    return (lathe_point){shown.x * self->scale, shown.y * self->scale};
}

static lathe_point on_sheet(const sheet *self, lathe_point pixel) {
    return scaled(self, lathe_pivot_shown(self->space, pixel));
}

static lathe_stroke pen(const sheet *self, lathe_colour colour, double width) {
    return (lathe_stroke){.colour = colour, .width = fmax(1, width * self->scale)};
}

/* centre + a cos t + b sin t */
static void draw_ellipse(sheet *self, lathe_point centre, lathe_point a, lathe_point b,
                         lathe_stroke stroke) {
    lathe_point points[RING_POINTS];
    for (int i = 0; i < RING_POINTS; i++) {
        double c = cos(2 * M_PI * i / (RING_POINTS - 1)), s = sin(2 * M_PI * i / (RING_POINTS - 1));
        points[i] = (lathe_point){centre.x + a.x * c + b.x * s, centre.y + a.y * c + b.y * s};
    }
    lathe_draw_path(&self->canvas, points, RING_POINTS, stroke);
}

static void draw_ring(sheet *self, lathe_point centre, double radius, lathe_stroke stroke) {
    draw_ellipse(self, centre, (lathe_point){radius, 0}, (lathe_point){0, radius}, stroke);
}

static lathe_colour colour_of(const sheet *self, const lathe_pivot_disc *disc) {
    if (self->space->axes < 3)
        return lathe_rgb(DARK);
    double away = (disc->depth + 1) / 2;
    return (lathe_colour){(uint8_t)(255 * away), 24, (uint8_t)(255 * (1 - away)), 255};
}

/* Where arrows start: the origin, or where the first move comes out from behind the camera. */
static lathe_point start_of(const lathe_pivot_space *space, const double *action) {
    if (space->from_bottom)
        return (lathe_point){space->width / 2.0, space->height};
    double first[3];
    lathe_point start, next;
    lathe_pivot_place(space, action, 1, first);
    double depth = lathe_pivot_project(space, space->origin, &start);
    double next_depth = lathe_pivot_project(space, first, &next);
    if (depth < LATHE_PIVOT_NEAREST && next_depth > depth) {
        double share = (LATHE_PIVOT_NEAREST - depth) / (next_depth - depth);
        for (int axis = 0; axis < 3; axis++)
            first[axis] = space->origin[axis] + share * (first[axis] - space->origin[axis]);
        lathe_pivot_project(space, first, &start);
    }
    return start;
}

/* It stops `gap` short of its end, so that it does not cross the digits there. */
static void draw_arrow(sheet *self, const double *action, double gap, lathe_stroke stroke) {
    const lathe_pivot_space *space = self->space;
    lathe_point path[LATHE_PIVOT_MOST_WAYPOINTS + 1] = {on_sheet(self, start_of(space, action))};
    int legs = space->waypoints;
    for (int leg = 1; leg <= legs; leg++) {
        double place[3];
        lathe_pivot_place(space, action, leg, place);
        lathe_pivot_project(space, place, &path[leg]);
        path[leg] = on_sheet(self, path[leg]);
        if (leg < legs)
            lathe_draw_marker(&self->canvas, path[leg], LATHE_MARKER_DISC, 1.5 * stroke.width,
                              stroke.colour);
    }
    double dx = path[legs].x - path[legs - 1].x, dy = path[legs].y - path[legs - 1].y;
    double length = hypot(dx, dy);
    if (length <= gap) {
        lathe_draw_path(&self->canvas, path, (size_t)legs, stroke);
        return;
    }
    dx /= length;
    dy /= length;
    double head = fmin(length - gap, fmax(4 * stroke.width, 0.55 * space->radius * self->scale));
    lathe_point tip = {path[legs].x - gap * dx, path[legs].y - gap * dy};
    lathe_point base = path[legs] = (lathe_point){tip.x - head * dx, tip.y - head * dy};
    lathe_draw_path(&self->canvas, path, (size_t)legs + 1, stroke);
    lathe_point corners[] = {tip,
                             {base.x - 0.45 * head * dy, base.y + 0.45 * head * dx},
                             {base.x + 0.45 * head * dy, base.y - 0.45 * head * dx}};
    lathe_draw_polygon(&self->canvas, corners, 3, stroke.colour);
}

static void draw_disc(sheet *self, const lathe_pivot_disc *disc, int label, bool picked) {
    lathe_point centre = scaled(self, disc->centre), tip = scaled(self, disc->tip);
    lathe_stroke rim = pen(self, colour_of(self, disc), 2);
    double radius = disc->radius * self->scale;
    lathe_draw_marker(&self->canvas, centre, LATHE_MARKER_DISC, radius,
                      picked ? lathe_faded(lathe_rgb(PICKED), 0.85)
                             : lathe_faded(lathe_rgb(0xffffff), 0.6));
    draw_ring(self, centre, radius - rim.width / 2, rim);
    double slid = hypot(tip.x - centre.x, tip.y - centre.y);
    if (slid > 0.5) { /* the line keeps clear of the digits, and so is thin where it is short */
        double from = fmin(1, 0.75 * radius / slid);
        lathe_point start = {centre.x + from * (tip.x - centre.x),
                             centre.y + from * (tip.y - centre.y)};
        if (from < 1)
            lathe_draw_line(&self->canvas, start, tip, rim);
        else
            lathe_draw_line(&self->canvas, centre, tip, pen(self, lathe_faded(rim.colour, 0.4), 1));
    }
    char digits[16];
    snprintf(digits, sizeof digits, "%d", label);
    if (label)
        lathe_draw_text(&self->canvas, centre, digits,
                        (lathe_lettering){.size = radius * (label > 99  ? 0.8
                                                            : label > 9 ? 1.12
                                                                        : 1.35),
                                          .colour = lathe_rgb(0),
                                          .bold = true,
                                          .anchor = 0.5});
}

/* One standard deviation of the end's pixel, to first order: a Cholesky factor of J S J'. */
static void draw_fit(sheet *self, const lathe_pivot_round *round) {
    lathe_point centre = on_sheet(self, lathe_pivot_end_pixel(self->space, round->mean));
    double xx = 1e-9, xy = 0, yy = 0;
    for (int i = 0; i < lathe_pivot_size(self->space); i++) {
        double moved[LATHE_PIVOT_MOST_SIZE];
        memcpy(moved, round->mean, sizeof moved);
        moved[i] += round->std[i];
        lathe_point end = on_sheet(self, lathe_pivot_end_pixel(self->space, moved));
        xx += pow(end.x - centre.x, 2);
        xy += (end.x - centre.x) * (end.y - centre.y);
        yy += pow(end.y - centre.y, 2);
    }
    draw_ellipse(self, centre, (lathe_point){sqrt(xx), xy / sqrt(xx)},
                 (lathe_point){0, sqrt(fmax(0, yy - xy * xy / xx))},
                 pen(self, lathe_rgb(0xff00c8), 0.25 * self->space->radius));
}

static void draw_round(sheet *self, const lathe_pivot_overlay *overlay) {
    const lathe_pivot_round *round = overlay->round;
    for (int i = 0; self->space->moves && i < round->count; i++) {
        const double *action = lathe_pivot_action(round, self->space, i);
        lathe_pivot_disc disc = lathe_pivot_disc_of(self->space, action);
        draw_arrow(self, action, disc.radius * self->scale, pen(self, colour_of(self, &disc), 2));
    }
    if (overlay->outcome && round->fitted && round->kind == LATHE_PIVOT_SAMPLED)
        draw_fit(self, round);
    for (int i = 0; i < round->count; i++) {
        bool picked = false;
        for (int n = 0; overlay->outcome && n < round->picked; n++)
            picked = picked || round->picks[n] == i;
        lathe_pivot_disc disc =
            lathe_pivot_disc_of(self->space, lathe_pivot_action(round, self->space, i));
        draw_disc(self, &disc, overlay->digits ? round->labels[i] : 0, picked);
    }
}

static void draw_answer(sheet *self, const double *answer) {
    lathe_point at = on_sheet(self, lathe_pivot_end_pixel(self->space, answer));
    double unit = self->space->radius, radius = 0.8 * unit * self->scale;
    for (int layer = 0; layer < 2; layer++) { /* a dark edge first, to show on any ground */
        lathe_stroke stroke =
            pen(self, lathe_rgb(layer ? ANSWER : DARK), unit * (layer ? 0.2 : 0.36));
        if (self->space->moves)
            draw_arrow(self, answer, radius, stroke);
        draw_ring(self, at, radius, stroke);
        lathe_draw_marker(&self->canvas, at, LATHE_MARKER_DISC, 0.6 * stroke.width, stroke.colour);
    }
}

lathe_bitmap lathe_pivot_bitmap_of(lathe_canvas *canvas) {
    lathe_bitmap bitmap = {canvas->width, canvas->height, 3, canvas->pixels};
    canvas->pixels = NULL;
    lathe_canvas_free(canvas);
    return bitmap;
}

bool lathe_pivot_annotate(lathe_bitmap *out, const lathe_bitmap *picture,
                          const lathe_pivot_space *space, lathe_pivot_overlay overlay,
                          lathe_error *error) {
    sheet self = {.space = space, .scale = (double)picture->width / space->shown_width};
    int width = picture->width, height = picture->height;
    if (!lathe_canvas_open(&self.canvas, width, height + (overlay.footer ? FOOTER_HEIGHT : 0),
                           error))
        return false;
    memcpy(self.canvas.pixels, picture->pixels, (size_t)width * (size_t)height * 3);
    if (overlay.footer) {
        lathe_lettering letters = {.size = 13, .colour = lathe_rgb(DARK), .anchor = 0.5};
        letters.size *= fmin(1, (width - 4) / lathe_lettering_width(letters, overlay.footer));
        lathe_draw_text(&self.canvas, (lathe_point){width / 2.0, height + FOOTER_HEIGHT / 2.0},
                        overlay.footer, letters);
    }
    lathe_canvas_clip(&self.canvas, &(lathe_rect){0, 0, width, height});
    if (overlay.box) {
        lathe_point from = on_sheet(&self, (lathe_point){overlay.box[0], overlay.box[1]});
        lathe_point to = on_sheet(&self, (lathe_point){overlay.box[2], overlay.box[3]});
        lathe_draw_frame(&self.canvas, (lathe_rect){from.x, from.y, to.x - from.x, to.y - from.y},
                         fmax(2, width / 130.0), lathe_rgb(0xffffff));
    }
    if (overlay.round)
        draw_round(&self, &overlay);
    if (overlay.answer)
        draw_answer(&self, overlay.answer);
    *out = lathe_pivot_bitmap_of(&self.canvas);
    return true;
}
