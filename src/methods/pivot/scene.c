#include "methods/pivot/scene.h"

#include "io/resample.h"
#include "io/table.h"

#include <inttypes.h>
#include <math.h>

void lathe_pivot_scene_free(lathe_pivot_scene *scene) {
    free(scene->instruction);
    free(scene->candidates);
    free(scene->path);
    for (int size = 0; size < LATHE_PIVOT_SIZES; size++)
        lathe_bitmap_free(&scene->pictures[size]);
    *scene = (lathe_pivot_scene){0};
}

bool lathe_pivot_scene_frame(lathe_pivot_scene *scene, int width, int height,
                             const lathe_config *config, lathe_error *error) {
    return lathe_pivot_space_frame(&scene->space, width, height,
                                   (int)lathe_config_int(config, "max_side"),
                                   lathe_config_number(config, "radius"), error);
}

static bool shrink(lathe_bitmap *out, const lathe_bitmap *in, int width, int height,
                   lathe_error *error) {
    lathe_fit fit = {width, height, .channels = 3, .filter = LATHE_BICUBIC};
    return lathe_bitmap_fit(out, in, &fit, error);
}

/* With a `config`, the file's size frames the space. */
static bool read_picture(lathe_pivot_scene *scene, const lathe_config *config, lathe_error *error) {
    lathe_bitmap full = {0};
    bool ok = lathe_bitmap_read(&full, scene->path, LATHE_ALPHA_OVER_WHITE, error) &&
              (!config || lathe_pivot_scene_frame(scene, full.width, full.height, config, error)) &&
              shrink(&scene->pictures[LATHE_PIVOT_AS_SENT], &full, scene->space.shown_width,
                     scene->space.shown_height, error);
    lathe_bitmap_free(&full);
    return ok || lathe_error_at(error, "image");
}

bool lathe_pivot_scene_read(lathe_pivot_scene *scene, const char *path, const lathe_config *config,
                            lathe_error *error) {
    lathe_replace(&scene->path, path);
    return read_picture(scene, config, error);
}

bool lathe_pivot_scene_of_table(lathe_pivot_scene *scene, lathe_rng rng, int object,
                                const lathe_config *config, lathe_error *error) {
    scene->table = lathe_pivot_tabletop_make(&rng);
    if (object >= 0) {
        lathe_replace(&scene->instruction, lathe_pivot_object_name(object));
        lathe_pivot_scene_set_box(scene, scene->table.boxes[object]);
    }
    return lathe_pivot_scene_frame(scene, LATHE_PIVOT_TABLE_WIDTH, LATHE_PIVOT_TABLE_HEIGHT, config,
                                   error);
}

bool lathe_pivot_scene_of_world(lathe_pivot_scene *scene, const lathe_pivot_world *world,
                                const lathe_config *config, lathe_error *error) {
    scene->world = *world;
    scene->space =
        lathe_pivot_world_space(world, (int)lathe_config_int(config, "waypoints"), scene->truth);
    scene->has_truth = true;
    free(scene->instruction);
    scene->instruction = lathe_pivot_world_instruction(world);
    return lathe_pivot_scene_frame(scene, LATHE_PIVOT_FRAME_WIDTH, LATHE_PIVOT_FRAME_HEIGHT, config,
                                   error);
}

bool lathe_pivot_box_check(const double box[4], int width, int height, lathe_error *error) {
    if (!isfinite(box[0] + box[1] + box[2] + box[3]))
        return lathe_refuse(error, "the box must be 4 numbers: x0, y0, x1, y1");
    if (box[2] <= box[0] || box[3] <= box[1])
        return lathe_refuse(error, "the box is empty or inverted: it is x0, y0, x1, y1 in pixels, "
                                   "with x0 < x1 and y0 < y1");
    return (box[2] > 0 && box[3] > 0 && box[0] < width && box[1] < height) ||
           lathe_refuse(error, "the box lies outside the picture, which is %d x %d when upright",
                        width, height);
}

void lathe_pivot_scene_set_box(lathe_pivot_scene *scene, const double box[4]) {
    memcpy(scene->box, box, sizeof scene->box);
    scene->truth[0] = (box[0] + box[2]) / 2;
    scene->truth[1] = (box[1] + box[3]) / 2;
    scene->has_truth = scene->has_box = true;
}

bool lathe_pivot_scene_hit(const lathe_pivot_scene *scene, const double *pixel) {
    const double *box = scene->box;
    return pixel[0] >= box[0] && pixel[0] <= box[2] && pixel[1] >= box[1] && pixel[1] <= box[3];
}

double lathe_pivot_scene_outside(const lathe_pivot_scene *scene, const double *pixel) {
    const double *box = scene->box;
    return hypot(fmax(0, fmax(box[0] - pixel[0], pixel[0] - box[2])),
                 fmax(0, fmax(box[1] - pixel[1], pixel[1] - box[3])));
}

static bool take_candidates(lathe_pivot_scene *scene, const lathe_table *table,
                            lathe_error *error) {
    const lathe_pivot_space *space = &scene->space;
    int size = lathe_pivot_size(space), most = lathe_pivot_most_markers(space);
    if (table->rows < 1 || table->rows > most)
        return lathe_refuse(error, "%s has %" PRId64 " rows, and a picture takes 1 to %d",
                            table->path, table->rows, most);
    scene->candidate_count = (int)table->rows;
    scene->candidates = lathe_alloc((size_t)table->rows * (size_t)size, sizeof(double));
    for (int i = 0; i < size; i++) {
        int axis = i % space->axes;
        char name[] = {"xyz"[axis], (char)(space->waypoints > 1 ? '1' + i / space->axes : 0), 0};
        const lathe_column *column = lathe_table_column(table, name, error);
        const double *numbers = column ? lathe_table_numbers(table, column, false, error) : NULL;
        if (!numbers)
            return false;
        for (int64_t row = 0; row < table->rows; row++) {
            if (numbers[row] < space->low[axis] || numbers[row] > space->high[axis])
                return lathe_table_refuse(table, column, row, error, "%g is outside %s, %g to %g",
                                          numbers[row], space->moves ? "the box" : "the picture",
                                          space->low[axis], space->high[axis]);
            scene->candidates[row * size + i] = numbers[row];
        }
    }
    for (int64_t row = 0; row < table->rows; row++)
        for (int legs = 1; legs <= space->waypoints; legs++) {
            double place[3];
            lathe_pivot_place(space, scene->candidates + row * size, legs, place);
            if (lathe_pivot_project(space, place, &(lathe_point){0}) < LATHE_PIVOT_NEAREST)
                return lathe_refuse(error, "%s, line %" PRId64 ": the move goes behind the camera",
                                    table->path, table->lines[row]);
        }
    return true;
}

bool lathe_pivot_scene_load_candidates(lathe_pivot_scene *scene, const char *path,
                                       lathe_error *error) {
    lathe_table *table = lathe_table_read(path, NULL, error);
    bool ok = table && take_candidates(scene, table, error);
    lathe_table_free(table);
    return ok || lathe_error_at(error, "candidates");
}

static const lathe_bitmap *picture_of(lathe_pivot_scene *scene, lathe_pivot_picture_size size,
                                      lathe_error *error) {
    static const double sides[LATHE_PIVOT_SIZES] = {INFINITY, 400, 160};
    lathe_bitmap *picture = &scene->pictures[size], *sent = &scene->pictures[LATHE_PIVOT_AS_SENT];
    if (picture->pixels)
        return picture;
    int width = scene->space.shown_width, height = scene->space.shown_height;
    double scale = fmin(1, sides[size] / fmax(width, height));
    width = (int)fmax(1, round(width * scale));
    height = (int)fmax(1, round(height * scale));
    bool ok;
    if (scene->path)
        ok = (sent->pixels || read_picture(scene, NULL, error)) &&
             (picture == sent || shrink(picture, sent, width, height, error));
    else if (scene->world.count)
        ok = lathe_pivot_world_draw(&scene->world, width, height, picture, error);
    else
        ok = lathe_pivot_tabletop_draw(&scene->table, width, height, picture, error);
    return ok ? picture : NULL;
}

bool lathe_pivot_scene_draw(lathe_pivot_scene *scene, lathe_pivot_picture_size size,
                            lathe_pivot_overlay overlay, lathe_bitmap *out, lathe_error *error) {
    const lathe_bitmap *picture = picture_of(scene, size, error);
    return picture && lathe_pivot_annotate(out, picture, &scene->space, overlay, error);
}

bool lathe_pivot_scene_save(lathe_pivot_scene *scene, lathe_pivot_overlay overlay, const char *path,
                            lathe_error *error) {
    lathe_bitmap drawn = {0};
    bool ok = lathe_pivot_scene_draw(scene, LATHE_PIVOT_AS_SENT, overlay, &drawn, error) &&
              lathe_bitmap_save_png(&drawn, path, error);
    lathe_bitmap_free(&drawn);
    return ok;
}
