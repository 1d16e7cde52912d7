/* What is searched: a box of actions, and where each appears in the picture.
 *
 * An action is a pixel, or `waypoints` moves made one after the other from `origin`, each inside
 * the box. Pixels are those of the upright picture at full size, unless they are called shown. */
#ifndef LATHE_METHODS_PIVOT_SPACE_H
#define LATHE_METHODS_PIVOT_SPACE_H

#include "draw/canvas.h"
#include "io/json.h"

enum { LATHE_PIVOT_MOST_WAYPOINTS = 4, LATHE_PIVOT_MOST_SIZE = 3 * LATHE_PIVOT_MOST_WAYPOINTS };

#define LATHE_PIVOT_NEAREST 0.01 /* the least depth that a camera sees, in metres */
#define LATHE_PIVOT_SPACING 2.25 /* between the centres of discs, in radii */

/* x is right, y down and z forward. */
typedef struct {
    double fx, fy, cx, cy;
    double pose[3][4]; /* world to camera */
} lathe_pivot_camera;

typedef struct {
    int axes, waypoints; /* an action has axes x waypoints numbers */
    double low[3], high[3];
    bool moves;       /* else it is a pixel, and there is no camera */
    bool from_bottom; /* arrows start at the bottom centre, not at the origin */
    lathe_pivot_camera camera;
    double origin[3];
    int width, height, shown_width, shown_height;
    double radius; /* of a disc, in shown pixels */
} lathe_pivot_space;

/* In shown pixels. */
typedef struct {
    lathe_point centre,
        tip; /* the centre slides inward from the tip, to keep clear of the border */
    double radius;
    double depth; /* of a 3-D move: from -1, towards the camera, to 1, away from it */
} lathe_pivot_disc;

bool lathe_pivot_camera_read(lathe_pivot_camera *camera, const lathe_json *json,
                             lathe_error *error);
bool lathe_pivot_camera_load(lathe_pivot_camera *camera, const char *path, lathe_error *error);
/* At `eye`, turned `heading` from +x about z, and `tilt` downwards, in radians. */
lathe_pivot_camera lathe_pivot_camera_at(const double eye[3], double heading, double tilt,
                                         double focal, int width, int height);

/* Sets the picture's sizes and the discs' radius, and for a pixel also the box. */
bool lathe_pivot_space_frame(lathe_pivot_space *space, int width, int height, int max_side,
                             double radius, lathe_error *error);
/* Sets the box of a move from the members `low`, `high` and `origin`. */
bool lathe_pivot_space_read(lathe_pivot_space *space, const lathe_json *json, lathe_error *error);
/* A place given as 2 or 3 numbers; `z` stands in for a third. */
bool lathe_pivot_place_read(const lathe_json *list, const char *key, double z, double place[3],
                            lathe_error *error);

static inline int lathe_pivot_size(const lathe_pivot_space *space) {
    return space->axes * space->waypoints;
}

/* Where an action is after its first `legs` moves: in the world, or for a pixel in the picture. */
void lathe_pivot_place(const lathe_pivot_space *space, const double *action, int legs,
                       double place[3]);
/* Returns the depth. The pixel means nothing if that is below LATHE_PIVOT_NEAREST. */
double lathe_pivot_project(const lathe_pivot_space *space, const double place[3],
                           lathe_point *pixel);
lathe_point lathe_pivot_end_pixel(const lathe_pivot_space *space, const double *action);
lathe_point lathe_pivot_shown(const lathe_pivot_space *space, lathe_point pixel);
bool lathe_pivot_in_box(const lathe_pivot_space *space, const double *action);
bool lathe_pivot_in_sight(const lathe_pivot_space *space, const double *action);
lathe_pivot_disc lathe_pivot_disc_of(const lathe_pivot_space *space, const double *action);
/* From the action's end to `truth`, over the box's diagonal. */
double lathe_pivot_miss(const lathe_pivot_space *space, const double *action,
                        const double truth[3]);

#endif
