/* A ray caster for balls and upright cylinders on a chequered floor. */
#include "methods/pivot/world.h"

#include <math.h>

typedef struct {
    double at[3];          /* a ball's centre, or the middle of a cylinder's base */
    double radius, height; /* a ball has no height */
    uint32_t colour;
} solid;

typedef struct {
    solid solids[LATHE_PIVOT_MOST_THINGS + 4];
    int count;
    double light[3], tile;
} stage;

static double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* How far along the ray it is first met, or INFINITY. */
static double meet(const solid *body, const double *from, const double *way, double *normal) {
    bool ball = body->height <= 0;
    double p[3] = {from[0] - body->at[0], from[1] - body->at[1], ball ? from[2] - body->at[2] : 0};
    double d[3] = {way[0], way[1], ball ? way[2] : 0};
    double a = dot(d, d), b = dot(p, d);
    double square = b * b - a * (dot(p, p) - body->radius * body->radius);
    if (square <= 0)
        return INFINITY;
    double near = (-b - sqrt(square)) / a, far = (-b + sqrt(square)) / a;
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = (p[axis] + near * d[axis]) / body->radius;
    if (!ball) {
        double base = (body->at[2] - from[2]) / way[2], top = base + body->height / way[2];
        if (fmin(base, top) > near) {
            near = fmin(base, top);
            normal[0] = normal[1] = 0;
            normal[2] = way[2] < 0 ? 1 : -1;
        }
        far = fmin(far, fmax(base, top));
    }
    return near > 1e-6 && near < far ? near : INFINITY;
}

static void trace(const stage *set, const double *eye, const double *way, uint8_t *pixel) {
    double nearest = way[2] < 0 ? -eye[2] / way[2] : INFINITY, facing[3] = {0, 0, 1};
    double normal[3] = {0};
    const solid *hit = NULL;
    for (int i = 0; i < set->count; i++) {
        double distance = meet(&set->solids[i], eye, way, normal);
        if (distance < nearest) {
            nearest = distance;
            hit = &set->solids[i];
            memcpy(facing, normal, sizeof facing);
        }
    }
    uint32_t colour = 0xcfe0ee; /* the sky, and the haze into which the floor fades */
    double shade = 1, haze = 0;
    if (isfinite(nearest)) {
        double at[3] = {eye[0] + nearest * way[0], eye[1] + nearest * way[1],
                        eye[2] + nearest * way[2]};
        double lit = fmax(0, dot(facing, set->light));
        for (int i = 0; lit > 0 && i < set->count; i++)
            if (&set->solids[i] != hit && isfinite(meet(&set->solids[i], at, set->light, normal)))
                lit = 0;
        shade = 0.6 + 0.4 * lit;
        haze = hit ? 0 : fmin(1, pow(nearest / set->tile / 40, 2));
        bool odd = haze < 1 && (int64_t)(floor(at[0] / set->tile) + floor(at[1] / set->tile)) & 1;
        colour = hit ? hit->colour : odd ? 0xd9d5cc : 0xb9b4a9;
    }
    const uint8_t sky[] = {0xcf, 0xe0, 0xee};
    for (int channel = 0; channel < 3; channel++)
        pixel[channel] = (uint8_t)((1 - haze) * shade * (colour >> (16 - 8 * channel) & 255) +
                                   haze * sky[channel]);
}

static stage stage_of(const lathe_pivot_world *world) {
    static const uint32_t colours[LATHE_PIVOT_MOST_THINGS] = {0xe02424, 0x2060e0, 0xf5d020,
                                                              0x28a745};
    stage set = {.light = {-0.48, 0.6, 0.64}, .tile = 0.5};
    for (int i = 0; i < world->count; i++) {
        const double *at = world->things[i];
        set.solids[set.count++] =
            (solid){{at[0], at[1], at[2]},
                    world->reach ? LATHE_PIVOT_BALL_RADIUS : LATHE_PIVOT_PILLAR_RADIUS,
                    world->reach ? 0 : 0.8,
                    colours[i]};
    }
    if (!world->reach)
        return set;
    set.tile = 0.1;
    /* Nearly from above, so that the gripper's shadow tells where it is. */
    memcpy(set.light, (double[]){-0.1, 0.1, 0.99}, sizeof set.light);
    double x = world->robot[0], y = world->robot[1], z = world->robot[2];
    set.solids[set.count++] = (solid){{x, y - 0.02, z}, 0.005, 0.045, 0x404448};
    set.solids[set.count++] = (solid){{x, y + 0.02, z}, 0.005, 0.045, 0x404448};
    set.solids[set.count++] = (solid){{x, y, z + 0.045}, 0.026, 0.012, 0x70767c};
    set.solids[set.count++] = (solid){{x, y, z + 0.057}, 0.01, 0.08, 0x90969c};
    return set;
}

bool lathe_pivot_world_draw(const lathe_pivot_world *world, int width, int height,
                            lathe_bitmap *out, lathe_error *error) {
    if (!lathe_bitmap_new(out, width, height, 3, error))
        return false;
    stage set = stage_of(world);
    double eye[3];
    lathe_pivot_camera camera = lathe_pivot_world_camera(world, eye);
    uint8_t *pixel = out->pixels;
    for (int row = 0; row < height; row++)
        for (int column = 0; column < width; column++, pixel += 3) {
            double x = ((column + 0.5) * LATHE_PIVOT_FRAME_WIDTH / width - camera.cx) / camera.fx;
            double y = ((row + 0.5) * LATHE_PIVOT_FRAME_HEIGHT / height - camera.cy) / camera.fy;
            double way[3];
            for (int axis = 0; axis < 3; axis++)
                way[axis] =
                    x * camera.pose[0][axis] + y * camera.pose[1][axis] + camera.pose[2][axis];
            trace(&set, eye, way, pixel);
        }
    return true;
}
