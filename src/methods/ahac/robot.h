/* A tree of rigid bodies, as an MJCF file describes it. Units are metres, kilograms, seconds and
 * radians, z is up, and matrices are 3x3, row by row. */
#ifndef LATHE_METHODS_AHAC_ROBOT_H
#define LATHE_METHODS_AHAC_ROBOT_H

#include "base/text.h"

enum { AHAC_MOST_DOFS = 128 };

typedef struct {
    double position[3], rotation[9];
} lathe_ahac_placement;

typedef struct {
    int parent;                         /* an earlier body, or -1 for the world */
    lathe_ahac_placement placement;     /* in the parent */
    bool jointed, moves;                /* it has a joint; it or an ancestor has */
    double mass, centre[3], inertia[9]; /* about the centre of mass, in the body's axes */
} lathe_ahac_body;

typedef enum { AHAC_HINGE, AHAC_SLIDE, AHAC_FREE } lathe_ahac_joint_kind;

typedef struct {
    char *name; /* may be NULL */
    lathe_ahac_joint_kind kind;
    int body, q, v; /* its first places in q and v */
    double axis[3], position[3], ref, range[2], armature, damping, stiffness, springref;
    bool limited;
} lathe_ahac_joint;

typedef struct {
    int v;
    double gear, range[2]; /* what actions from -1 to 1 span */
    bool limited;
} lathe_ahac_motor;

/* The hull of 1, 2 or 8 balls: a sphere, a capsule or a box. Bit i of a corner's index is its side
 * along axis i. */
typedef struct {
    int body, count;
    double points[8][3], radius;
    bool collides;
} lathe_ahac_shape;

/* Starts as {0}. Joints are in the order of their bodies. */
typedef struct {
    lathe_ahac_body *bodies;
    lathe_ahac_joint *joints;
    lathe_ahac_motor *motors;
    lathe_ahac_shape *shapes;
    size_t body_count, joint_count, motor_count, shape_count;
    int nq, nv;
    double gravity[3], mass, start[2 * AHAC_MOST_DOFS];
    lathe_strings ignored; /* what the file has that changes nothing here */
} lathe_ahac_robot;

/* `text` is UTF-8, and `name` is for messages. Free the robot whatever the outcome. */
bool lathe_ahac_robot_read(lathe_ahac_robot *robot, const char *text, const char *name,
                           lathe_error *error);
void lathe_ahac_robot_free(lathe_ahac_robot *robot);
/* Makes the quaternions in q unit ones. False if one is zero. */
bool lathe_ahac_robot_normalise(const lathe_ahac_robot *robot, double *q);

#endif
