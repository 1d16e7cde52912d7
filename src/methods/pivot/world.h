/* The two built-in worlds, in metres with z up: a robot among pillars, and a gripper over balls. */
#ifndef LATHE_METHODS_PIVOT_WORLD_H
#define LATHE_METHODS_PIVOT_WORLD_H

#include "base/random.h"
#include "io/bitmap.h"
#include "methods/pivot/space.h"

enum { LATHE_PIVOT_FRAME_WIDTH = 512, LATHE_PIVOT_FRAME_HEIGHT = 384, LATHE_PIVOT_MOST_THINGS = 4 };

typedef struct {
    bool reach; /* else navigate */
    int count, goal;
    double things[LATHE_PIVOT_MOST_THINGS][3]; /* a ball's centre, or the foot of a pillar's axis */
    double robot[3], heading;
} lathe_pivot_world;

lathe_pivot_world lathe_pivot_world_make(bool reach, lathe_rng *rng);
const char *lathe_pivot_thing_colour(int thing); /* "red" */
char *lathe_pivot_world_instruction(const lathe_pivot_world *world);
/* The moves on offer, and the goal in the same frame: the robot's own when it navigates. The space
 * still needs its picture's sizes. */
lathe_pivot_space lathe_pivot_world_space(const lathe_pivot_world *world, int waypoints,
                                          double goal[3]);
/* Returns whether the robot is then at its goal. */
bool lathe_pivot_world_act(lathe_pivot_world *world, const double *action, int waypoints);
/* What the camera sees, at any size. */
bool lathe_pivot_world_draw(const lathe_pivot_world *world, int width, int height,
                            lathe_bitmap *out, lathe_error *error);

/* For world_draw.c. */
#define LATHE_PIVOT_PILLAR_RADIUS 0.2
#define LATHE_PIVOT_BALL_RADIUS 0.03
lathe_pivot_camera lathe_pivot_world_camera(const lathe_pivot_world *world, double eye[3]);

#endif
