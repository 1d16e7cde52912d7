#include "methods/ahac/film.h"

#include "draw/font.h"
#include "io/csv.h"

#include <math.h>

/* What is drawn, from the back to the front. */
enum { FAR_SIDE, NEAR_SIDE, TOUCHING, PARTS };
static const int COLOURS[PARTS] = {3, 1, 2}; /* as a chart's nth series */

bool lathe_ahac_film_open(lathe_ahac_film *film, const lathe_ahac_robot *robot, int64_t capacity,
                          lathe_error *error) {
    *film = (lathe_ahac_film){
        robot, lathe_alloc_data((size_t)capacity, (size_t)(robot->nq + 1) * sizeof(double), error),
        0, capacity};
    return film->frames;
}

static double *frame_at(const lathe_ahac_film *film, int64_t index) {
    return film->frames + index * (film->robot->nq + 1);
}

void lathe_ahac_film_keep(lathe_ahac_film *film, lathe_run *run) {
    lathe_keep(run, "frames",
               lathe_vector(LATHE_F64, film->frames, film->capacity * (film->robot->nq + 1)));
    lathe_keep(run, "frame_count", lathe_vector(LATHE_I64, &film->count, 1));
}

void lathe_ahac_film_add(lathe_ahac_film *film, const lathe_ahac_batch *batch) {
    if (film->count >= film->capacity)
        return;
    double *frame = frame_at(film, film->count++);
    lathe_ahac_batch_read(batch, 0, film->robot->nq, frame);
    frame[film->robot->nq] = lathe_ahac_outcome(batch, 0, AHAC_CONTACT);
}

static void add_stroke(lathe_series *series, const double *from, const double *to, double radius) {
    lathe_series_add_band(series, from[0], from[2], from[2] - radius, from[2] + radius);
    lathe_series_add_band(series, to[0], to[2], to[2] - radius, to[2] + radius);
    lathe_series_add_band(series, NAN, NAN, NAN, NAN);
}

/* A box is its twelve edges. */
static void add_shape(lathe_series *series, const lathe_ahac_shape *shape, double radius) {
    if (shape->count == 1)
        add_stroke(series, shape->points[0], shape->points[0], radius);
    for (int p = 0; p < shape->count; p++)
        for (int bit = 1; bit < shape->count; bit *= 2)
            if (!(p & bit))
                add_stroke(series, shape->points[p], shape->points[p | bit], radius);
}

typedef struct {
    double left, right, bottom, top, x, y; /* x and y are the mean of the first shape */
} extent;

static extent extent_of(const lathe_ahac_film *film, const double *q) {
    lathe_ahac_shape *shapes = lathe_ahac_pose(film->robot, q);
    extent e = {INFINITY, -INFINITY, .top = 0.01};
    for (size_t s = 0; s < film->robot->shape_count; s++)
        for (int p = 0; p < shapes[s].count; p++) {
            const double *at = shapes[s].points[p];
            e.left = fmin(e.left, at[0] - shapes[s].radius);
            e.right = fmax(e.right, at[0] + shapes[s].radius);
            e.bottom = fmin(e.bottom, shapes[s].collides ? 0 : at[2] - shapes[s].radius);
            e.top = fmax(e.top, at[2] + shapes[s].radius);
            e.x += s ? 0 : at[0] / shapes[s].count;
            e.y += s ? 0 : at[1] / shapes[s].count;
        }
    free(shapes);
    return e;
}

static void add_robot(lathe_view *view, const lathe_ahac_film *film, const double *q) {
    static const char *const names[PARTS] = {"", "robot", "on the ground"};
    lathe_series *parts[PARTS];
    for (int i = 0; i < PARTS; i++) {
        parts[i] = lathe_view_add_series(view, names[i], LATHE_STYLE_USUAL);
        parts[i]->colour = COLOURS[i];
    }
    lathe_ahac_shape *shapes = lathe_ahac_pose(film->robot, q);
    double middle = extent_of(film, q).y;
    for (const lathe_ahac_shape *shape = shapes; shape < shapes + film->robot->shape_count;
         shape++) {
        double depth = (shape->points[0][1] + shape->points[shape->count - 1][1]) / 2 - middle;
        add_shape(parts[depth > 0.05 ? FAR_SIDE : NEAR_SIDE], shape, shape->radius);
        for (int p = 0; shape->collides && p < shape->count; p++)
            if (shape->points[p][2] < shape->radius)
                add_stroke(parts[TOUCHING], shape->points[p], shape->points[p],
                           fmax(1.3 * shape->radius, 0.02));
    }
    free(shapes);
}

/* Thin poses at fixed moments, so that they stand still as the robot leaves them behind. The
 * view grows to hold them, which also keeps its scale steady through a jump. */
static void add_trail(lathe_view *view, const lathe_ahac_film *film, double spacing) {
    enum { EVERY = 4, FURTHEST = 240 };
    lathe_series *trail = lathe_view_add_series(view, "earlier", LATHE_STYLE_USUAL);
    trail->colour = LATHE_GREY;
    double now = extent_of(film, frame_at(film, film->count - 1)).x, place = NAN;
    for (int64_t t = film->count > FURTHEST ? (film->count - FURTHEST) / EVERY * EVERY : 0;
         t < film->count; t += EVERY) {
        extent e = extent_of(film, frame_at(film, t));
        double x = e.x, was = place;
        view->y.max = fmax(view->y.max, e.top);
        place = floor(x / spacing);
        if (place == was || fabs(x - now) < 0.6 * spacing || fabs(x - now) > 8 * spacing)
            continue;
        lathe_ahac_shape *shapes = lathe_ahac_pose(film->robot, frame_at(film, t));
        for (size_t s = 0; s < film->robot->shape_count; s++)
            add_shape(trail, &shapes[s], 0);
        free(shapes);
    }
}

lathe_view *lathe_ahac_film_scene(const lathe_ahac_film *film, const char *title) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCENE, title);
    lathe_view_label(view, "m", NULL);
    if (!film->count || !film->robot->shape_count)
        return view;
    const double *q = frame_at(film, film->count - 1);
    extent start = extent_of(film, film->robot->start), now = extent_of(film, q);
    double size = fmax(start.top - start.bottom, start.right - start.left);
    add_trail(view, film, fmax(0.55 * size, start.right - start.left));
    add_robot(view, film, q);
    view->x.min = now.x - 1.6 * size;
    view->x.max = now.x + 0.8 * size;
    view->y.min = fmin(start.bottom, now.bottom);
    view->y.max = fmax(view->y.max, fmax(1.2 * start.top, now.top));
    return view;
}

void lathe_ahac_film_show(const lathe_ahac_film *film, lathe_run *run, const char *title) {
    lathe_show(run, "robot", lathe_ahac_film_scene(film, title));
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Ground force");
    lathe_view_label(view, "seconds", "body weights");
    lathe_series *series = lathe_view_add_series(view, "contact", LATHE_STYLE_USUAL);
    for (int64_t t = 1; t < film->count; t++)
        lathe_series_add(series, (double)t / AHAC_RATE, frame_at(film, t)[film->robot->nq]);
    lathe_show(run, "contact", view);
}

static bool save_trajectory(const lathe_ahac_film *film, const char *path, lathe_error *error) {
    lathe_csv csv;
    if (!lathe_csv_open(&csv, path, error))
        return false;
    lathe_csv_text(&csv, "time");
    for (int i = 0; i < film->robot->nq; i++) {
        char name[24];
        snprintf(name, sizeof name, "qpos_%d", i);
        lathe_csv_text(&csv, name);
    }
    lathe_csv_end_row(&csv);
    for (int64_t t = 0; t < film->count; t++) {
        lathe_csv_number(&csv, (double)t / AHAC_RATE);
        for (int i = 0; i < film->robot->nq; i++)
            lathe_csv_number(&csv, frame_at(film, t)[i]);
        lathe_csv_end_row(&csv);
    }
    return lathe_csv_commit(&csv, error);
}

enum { TILE = 266, COLUMNS = 6, TILES = 18, CAPTION = 40 };

/* `bounds` has the width about the torso and the heights that every tile shows. */
static void draw_tile(lathe_canvas *canvas, const lathe_ahac_film *film, int64_t t, int tile,
                      extent bounds) {
    static const uint32_t hues[PARTS] = {0x8fbfe0, 0x0072b2, 0xe69f00};
    int row = tile / COLUMNS;
    lathe_rect box = {tile % COLUMNS * TILE + 6, row * (TILE + CAPTION) + 6, TILE - 8, TILE - 8};
    double x = extent_of(film, frame_at(film, t)).x;
    double zoom = 0.92 * box.height / fmax(bounds.top - bounds.bottom, bounds.right - bounds.left);
    lathe_point origin = {box.x + box.width / 2 - x * zoom,
                          box.y + box.height - 10 + bounds.bottom * zoom};
    lathe_draw_rect(canvas, box, lathe_rgb(0xf4f5f7));
    lathe_canvas_clip(canvas, &box);
    lathe_draw_rect(canvas, (lathe_rect){box.x, origin.y, box.width, 10}, lathe_rgb(0xb4bac1));
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCENE, NULL);
    add_robot(view, film, frame_at(film, t));
    for (int part = 0; part < PARTS; part++) {
        const lathe_series *s = view->series[part];
        for (size_t i = 0; i < s->count; i += 3) {
            lathe_point from = {origin.x + s->x[i] * zoom, origin.y - s->y[i] * zoom};
            lathe_point to = {origin.x + s->x[i + 1] * zoom + 1e-3, origin.y - s->y[i + 1] * zoom};
            lathe_draw_line(canvas, from, to,
                            (lathe_stroke){lathe_rgb(hues[part]),
                                           .width = fmax((s->high[i] - s->low[i]) * zoom, 2)});
        }
    }
    lathe_view_free(view);
    lathe_canvas_clip(canvas, NULL);
    char *caption = lathe_format("%.2f s, %.2f m", (double)t / AHAC_RATE, x);
    lathe_draw_text(canvas, (lathe_point){box.x + box.width / 2, box.y + box.height + 20}, caption,
                    (lathe_lettering){18, lathe_rgb(0x1f2328), .anchor = 0.5});
    free(caption);
}

/* A short film is shown whole; of a long one, a stretch from its middle, close enough for a gait.
 */
static bool save_filmstrip(const lathe_ahac_film *film, const char *path, lathe_error *error) {
    int64_t span = film->count > 240 ? 3 * (TILES - 1) : film->count - 1,
            first = (film->count - 1 - span) / 2;
    int tiles = span < TILES ? (int)span + 1 : TILES;
    int64_t moments[TILES];
    extent bounds = {0};
    for (int i = 0; i < tiles; i++) {
        moments[i] = first + (i ? span * i / (tiles - 1) : 0);
        extent e = extent_of(film, frame_at(film, moments[i]));
        bounds.right = fmax(bounds.right, fmax(e.right - e.x, e.x - e.left));
        bounds.left = -bounds.right;
        bounds.bottom = fmin(bounds.bottom, e.bottom);
        bounds.top = fmax(bounds.top, e.top);
    }
    lathe_canvas canvas;
    if (!lathe_canvas_open(&canvas, COLUMNS * TILE + 4,
                           (tiles + COLUMNS - 1) / COLUMNS * (TILE + CAPTION), error))
        return false;
    for (int i = 0; i < tiles; i++)
        draw_tile(&canvas, film, moments[i], i, bounds);
    bool ok = lathe_canvas_save_png(&canvas, path, error);
    lathe_canvas_free(&canvas);
    return ok;
}

void lathe_ahac_film_save(const lathe_ahac_film *film, lathe_run *run) {
    lathe_error *error = lathe_run_error(run);
    if (lathe_ok(lathe_run_context(run)) && film->count &&
        save_trajectory(film, lathe_artifact(run, "trajectory", "trajectory.csv"), error))
        save_filmstrip(film, lathe_artifact(run, "filmstrip", "filmstrip.png"), error);
}
