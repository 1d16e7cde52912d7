#include "methods/pivot/space.h"

#include "io/decode.h"

#include <math.h>

enum { LEAST_SIDE = 24 };

static bool read_numbers(const lathe_json *list, size_t least, size_t most, double *numbers) {
    size_t count = lathe_json_is(list, LATHE_JSON_ARRAY) ? list->count : 0;
    bool ok = count >= least && count <= most;
    for (size_t i = 0; ok && i < count; i++)
        ok = isfinite(numbers[i] = lathe_json_to_number(list->items[i], NAN));
    return ok;
}

bool lathe_pivot_camera_read(lathe_pivot_camera *camera, const lathe_json *json,
                             lathe_error *error) {
    const char *const names[] = {"fx", "fy", "cx", "cy"};
    double *const slots[] = {&camera->fx, &camera->fy, &camera->cx, &camera->cy};
    for (size_t i = 0; i < LATHE_COUNT(names); i++) {
        *slots[i] = lathe_json_get_number(json, names[i], NAN);
        if (!isfinite(*slots[i]) || (i < 2 && *slots[i] <= 0))
            return lathe_refuse(error, "%s must be a number%s, in pixels", names[i],
                                i < 2 ? " above 0" : "");
    }
    const lathe_json *rows = lathe_json_get(json, "world_to_camera");
    double last[4] = {0};
    bool ok = lathe_json_count(rows) == 4;
    for (size_t i = 0; ok && i < 4; i++)
        ok = read_numbers(lathe_json_at(rows, i), 4, 4, i < 3 ? camera->pose[i] : last);
    if (!ok)
        return lathe_refuse(error, "world_to_camera must be 4 rows of 4 numbers");
    return fabs(last[0]) + fabs(last[1]) + fabs(last[2]) + fabs(last[3] - 1) < 1e-6 ||
           lathe_refuse(error, "the last row of world_to_camera must be 0, 0, 0, 1; is the matrix "
                               "transposed?");
}

bool lathe_pivot_camera_load(lathe_pivot_camera *camera, const char *path, lathe_error *error) {
    lathe_contents text = {0};
    if (!lathe_read_text(&text, path, NULL, error)) {
        lathe_contents_free(&text);
        return lathe_error_at(error, "camera");
    }
    lathe_json *json = lathe_json_parse(text.bytes, text.size, error);
    bool ok = json && lathe_pivot_camera_read(camera, json, error);
    lathe_json_free(json);
    lathe_contents_free(&text);
    return ok || lathe_error_at(error, "camera: %s", lathe_path_name(path));
}

lathe_pivot_camera lathe_pivot_camera_at(const double eye[3], double heading, double tilt,
                                         double focal, int width, int height) {
    double c = cos(heading), s = sin(heading);
    lathe_pivot_camera camera = {focal,
                                 focal,
                                 width / 2.0,
                                 height / 2.0,
                                 {{s, -c, 0},
                                  {-c * sin(tilt), -s * sin(tilt), -cos(tilt)},
                                  {c * cos(tilt), s * cos(tilt), -sin(tilt)}}};
    for (int row = 0; row < 3; row++)
        for (int axis = 0; axis < 3; axis++)
            camera.pose[row][3] -= camera.pose[row][axis] * eye[axis];
    return camera;
}

bool lathe_pivot_space_frame(lathe_pivot_space *space, int width, int height, int max_side,
                             double radius, lathe_error *error) {
    double scale = fmin(1, max_side / fmax(width, height));
    space->width = width;
    space->height = height;
    space->shown_width = (int)lround(width * scale);
    space->shown_height = (int)lround(height * scale);
    double side = fmin(space->shown_width, space->shown_height);
    space->radius = fmax(9, radius * side);
    if (!space->moves) {
        space->axes = 2;
        space->waypoints = 1;
        space->high[0] = width;
        space->high[1] = height;
    }
    return side >= LEAST_SIDE ||
           lathe_refuse(error, "the picture is %d x %d at max_side=%d: too small for a marker",
                        space->shown_width, space->shown_height, max_side);
}

bool lathe_pivot_place_read(const lathe_json *list, const char *key, double z, double place[3],
                            lathe_error *error) {
    place[2] = z;
    return read_numbers(list, 2, 3, place) ||
           lathe_refuse(error, "%s: must be 2 or 3 numbers", key);
}

bool lathe_pivot_space_read(lathe_pivot_space *space, const lathe_json *json, lathe_error *error) {
    const lathe_json *low = lathe_json_get(json, "low"), *high = lathe_json_get(json, "high");
    const lathe_json *origin = lathe_json_get(json, "origin");
    if (!lathe_pivot_place_read(low, "low", 0, space->low, error) ||
        !lathe_pivot_place_read(high, "high", 0, space->high, error) ||
        (origin && !lathe_pivot_place_read(origin, "origin", 0, space->origin, error)))
        return false;
    if (low->count != high->count)
        return lathe_refuse(error, "low: has %zu numbers, but high has %zu", low->count,
                            high->count);
    space->moves = true;
    space->axes = (int)low->count;
    bool open = false;
    for (int axis = 0; axis < space->axes; axis++) {
        if (space->low[axis] > space->high[axis])
            return lathe_refuse(error, "low: is above high in %c", "xyz"[axis]);
        open = open || space->low[axis] < space->high[axis];
    }
    return open || lathe_refuse(error, "low: equals high, so there is no move to choose");
}

void lathe_pivot_place(const lathe_pivot_space *space, const double *action, int legs,
                       double place[3]) {
    memcpy(place, space->origin, sizeof space->origin);
    for (int i = 0; i < legs * space->axes; i++)
        place[i % space->axes] += action[i];
}

double lathe_pivot_project(const lathe_pivot_space *space, const double place[3],
                           lathe_point *pixel) {
    if (!space->moves) {
        *pixel = (lathe_point){place[0], place[1]};
        return 1;
    }
    const lathe_pivot_camera *camera = &space->camera;
    double seen[3];
    for (int i = 0; i < 3; i++) {
        const double *row = camera->pose[i];
        seen[i] = row[0] * place[0] + row[1] * place[1] + row[2] * place[2] + row[3];
    }
    double depth = fmax(seen[2], LATHE_PIVOT_NEAREST);
    *pixel = (lathe_point){camera->fx * seen[0] / depth + camera->cx,
                           camera->fy * seen[1] / depth + camera->cy};
    return seen[2];
}

lathe_point lathe_pivot_end_pixel(const lathe_pivot_space *space, const double *action) {
    double place[3];
    lathe_point pixel;
    lathe_pivot_place(space, action, space->waypoints, place);
    lathe_pivot_project(space, place, &pixel);
    return pixel;
}

lathe_point lathe_pivot_shown(const lathe_pivot_space *space, lathe_point pixel) {
    return (lathe_point){pixel.x * space->shown_width / space->width,
                         pixel.y * space->shown_height / space->height};
}

bool lathe_pivot_in_box(const lathe_pivot_space *space, const double *action) {
    for (int i = 0; i < lathe_pivot_size(space); i++)
        if (!(action[i] >= space->low[i % space->axes] &&
              action[i] <= space->high[i % space->axes]))
            return false;
    return true;
}

bool lathe_pivot_in_sight(const lathe_pivot_space *space, const double *action) {
    for (int legs = 1; legs <= space->waypoints; legs++) {
        double place[3];
        lathe_point pixel;
        lathe_pivot_place(space, action, legs, place);
        if (lathe_pivot_project(space, place, &pixel) < LATHE_PIVOT_NEAREST ||
            !(pixel.x >= 0 && pixel.x <= space->width && pixel.y >= 0 && pixel.y <= space->height))
            return false;
    }
    return true;
}

/* The change of depth, over the largest that the box allows. */
static double depth_share(const lathe_pivot_space *space, const double *action) {
    double change = 0, middle = 0, half = 0;
    for (int i = 0; i < lathe_pivot_size(space); i++) {
        double forward = space->camera.pose[2][i % 3];
        change += forward * action[i];
        middle += forward * (space->high[i % 3] + space->low[i % 3]) / 2;
        half += fabs(forward) * (space->high[i % 3] - space->low[i % 3]) / 2;
    }
    return fmax(-1, fmin(1, change / fmax(fabs(middle) + half, 1e-12)));
}

lathe_pivot_disc lathe_pivot_disc_of(const lathe_pivot_space *space, const double *action) {
    lathe_pivot_disc disc = {.tip = lathe_pivot_shown(space, lathe_pivot_end_pixel(space, action)),
                             .radius = space->radius};
    if (space->axes == 3) {
        disc.depth = depth_share(space, action);
        disc.radius *= 0.95 - 0.15 * disc.depth;
    }
    disc.centre.x = fmax(disc.radius, fmin(space->shown_width - disc.radius, disc.tip.x));
    disc.centre.y = fmax(disc.radius, fmin(space->shown_height - disc.radius, disc.tip.y));
    return disc;
}

double lathe_pivot_miss(const lathe_pivot_space *space, const double *action,
                        const double truth[3]) {
    double place[3], distance = 0, diagonal = 0;
    lathe_pivot_place(space, action, space->waypoints, place);
    for (int axis = 0; axis < 3; axis++) {
        distance += pow(place[axis] - truth[axis], 2);
        diagonal += pow(space->high[axis] - space->low[axis], 2);
    }
    return sqrt(distance / diagonal);
}
