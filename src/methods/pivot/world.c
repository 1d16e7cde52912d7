#include "methods/pivot/world.h"

#include <math.h>

static double between(lathe_rng *rng, double low, double high) {
    return low + (high - low) * lathe_rng_uniform(rng);
}

static double apart(const double *a, const double *b) {
    return sqrt(pow(a[0] - b[0], 2) + pow(a[1] - b[1], 2) + pow(a[2] - b[2], 2));
}

lathe_pivot_world lathe_pivot_world_make(bool reach, lathe_rng *rng) {
    lathe_pivot_world world = {reach, reach ? 3 : 4, .robot = {0, 0, reach ? 0.3 : 0}};
    for (bool clear = false; !clear;) {
        clear = true;
        for (int i = 0; i < world.count; i++) {
            double *thing = world.things[i];
            thing[0] = reach ? between(rng, -0.2, 0.2) : between(rng, 3, 6);
            thing[1] = reach ? between(rng, -0.2, 0.2) : between(rng, -2, 2);
            thing[2] = reach ? LATHE_PIVOT_BALL_RADIUS : 0;
            for (int j = 0; j < i; j++)
                clear = clear &&
                        apart(thing, world.things[j]) > (reach ? 2 * LATHE_PIVOT_BALL_RADIUS : 1.2);
        }
    }
    world.goal = (int)lathe_rng_below(rng, (uint64_t)world.count);
    return world;
}

const char *lathe_pivot_thing_colour(int thing) {
    static const char *const names[LATHE_PIVOT_MOST_THINGS] = {"red", "blue", "yellow", "green"};
    return names[thing];
}

char *lathe_pivot_world_instruction(const lathe_pivot_world *world) {
    return lathe_format(world->reach ? "move the gripper to the %s ball" : "go to the %s pillar",
                        lathe_pivot_thing_colour(world->goal));
}

lathe_pivot_camera lathe_pivot_world_camera(const lathe_pivot_world *world, double eye[3]) {
    eye[0] = world->reach ? -0.6 : world->robot[0];
    eye[1] = world->reach ? 0 : world->robot[1];
    eye[2] = world->reach ? 0.6 : 1;
    return lathe_pivot_camera_at(eye, world->heading, (world->reach ? 40 : 30) * M_PI / 180,
                                 world->reach ? 420 : 260, LATHE_PIVOT_FRAME_WIDTH,
                                 LATHE_PIVOT_FRAME_HEIGHT);
}

lathe_pivot_space lathe_pivot_world_space(const lathe_pivot_world *world, int waypoints,
                                          double goal[3]) {
    const double *thing = world->things[world->goal];
    double eye[3];
    if (world->reach) {
        lathe_pivot_space space = {3,
                                   waypoints,
                                   {-0.1, -0.1, -0.1},
                                   {0.1, 0.1, 0.1},
                                   .moves = true,
                                   .camera = lathe_pivot_world_camera(world, eye)};
        memcpy(space.origin, world->robot, sizeof space.origin);
        memcpy(goal, thing, sizeof space.origin);
        return space;
    }
    double dx = thing[0] - world->robot[0], dy = thing[1] - world->robot[1];
    goal[0] = cos(world->heading) * dx + sin(world->heading) * dy;
    goal[1] = cos(world->heading) * dy - sin(world->heading) * dx;
    goal[2] = 0;
    return (lathe_pivot_space){2,
                               waypoints,
                               {0.5, -1.5},
                               {2.5, 1.5},
                               .moves = true,
                               .from_bottom = true,
                               .camera = lathe_pivot_world_camera(&(lathe_pivot_world){0}, eye)};
}

/* Turns to a point of the floor and drives a metre at most, halting before a pillar. */
static void drive(lathe_pivot_world *world, const double target[3]) {
    double *robot = world->robot;
    world->heading = atan2(target[1] - robot[1], target[0] - robot[0]);
    double distance = fmin(apart(robot, target), 1);
    for (int taken = 0; taken * 0.05 < distance; taken++) {
        double step = fmin(distance - taken * 0.05, 0.05);
        double next[3] = {robot[0] + step * cos(world->heading),
                          robot[1] + step * sin(world->heading)};
        for (int i = 0; i < world->count; i++)
            if (apart(next, world->things[i]) < 0.3)
                return;
        memcpy(robot, next, sizeof next);
    }
}

bool lathe_pivot_world_act(lathe_pivot_world *world, const double *action, int waypoints) {
    double *robot = world->robot, target[3] = {robot[0], robot[1]};
    double c = cos(world->heading), s = sin(world->heading);
    for (int leg = 0; leg < waypoints; leg++, action += world->reach ? 3 : 2) {
        if (world->reach) {
            robot[0] = fmax(-0.25, fmin(0.25, robot[0] + action[0]));
            robot[1] = fmax(-0.25, fmin(0.25, robot[1] + action[1]));
            robot[2] = fmax(0, fmin(0.4, robot[2] + action[2]));
        } else {
            target[0] += c * action[0] - s * action[1];
            target[1] += s * action[0] + c * action[1];
            drive(world, target);
        }
    }
    return apart(robot, world->things[world->goal]) <= (world->reach ? 0.04 : 0.6);
}
