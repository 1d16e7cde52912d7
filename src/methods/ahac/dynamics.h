/* The equations of motion of any robot, on terms: traced they become a program, and on constants
 * they give numbers. */
#ifndef LATHE_METHODS_AHAC_DYNAMICS_H
#define LATHE_METHODS_AHAC_DYNAMICS_H

#include "methods/ahac/robot.h"
#include "methods/ahac/trace.h"

enum { AHAC_RATE = 60 }; /* control steps a second */

typedef struct {
    double ke, kd, kf, mu; /* the ground's stiffness, damping, sliding damping and friction */
    int substeps;
    bool contact;
} lathe_ahac_physics;

/* A state is q, v, the motors' ctrl, and then these, which a control step starts at 0. */
enum {
    AHAC_SQUARED_FORCE, /* the mean over substeps of |total ground force|^2 */
    AHAC_LAST_FORCE,    /* its vertical part in the last substep */
    AHAC_TALLIES,
};

static inline int lathe_ahac_ctrl_at(const lathe_ahac_robot *robot) {
    return robot->nq + robot->nv;
}

static inline int lathe_ahac_tallies_at(const lathe_ahac_robot *robot) {
    return lathe_ahac_ctrl_at(robot) + (int)robot->motor_count;
}

static inline int lathe_ahac_state_size(const lathe_ahac_robot *robot) {
    return lathe_ahac_tallies_at(robot) + AHAC_TALLIES;
}

/* The contact law at a depth of 0 or more: the force along the normal, given the speed along it,
 * and the drag by which the sliding velocity is multiplied. */
lathe_ahac_term lathe_ahac_normal_force(const lathe_ahac_physics *physics, lathe_ahac_term depth,
                                        lathe_ahac_term speed);
lathe_ahac_term lathe_ahac_sliding_drag(const lathe_ahac_physics *physics, lathe_ahac_term depth,
                                        lathe_ahac_term squared_speed);

void lathe_ahac_substep(const lathe_ahac_robot *robot, const lathe_ahac_physics *physics,
                        const lathe_ahac_term *state, lathe_ahac_term *next);
/* The ground's force in body weights, from a state after a control step. */
lathe_ahac_term lathe_ahac_contact_signal(const lathe_ahac_robot *robot,
                                          const lathe_ahac_term *state);

/* The first body in the world's frame: `up` and `heading` are zz and xx of its rotation. */
typedef struct {
    lathe_ahac_term x, z, speed, up, heading;
} lathe_ahac_torso;
lathe_ahac_torso lathe_ahac_torso_of(const lathe_ahac_robot *robot, const lathe_ahac_term *state);

lathe_ahac_term *lathe_ahac_constants(const double *numbers, int count); /* the caller frees them */
void lathe_ahac_accelerations(const lathe_ahac_robot *robot, const lathe_ahac_physics *physics,
                              const double *state, double *qacc);
/* The robot's shapes at q, with their points in the world's frame. The caller frees them. */
lathe_ahac_shape *lathe_ahac_pose(const lathe_ahac_robot *robot, const double *q);

/* The fastest rates of the start pose, in substeps to a control step. NaN if M is singular. */
typedef struct {
    double sliding, bouncing, joints;
} lathe_ahac_stiffness;
lathe_ahac_stiffness lathe_ahac_stiffness_of(const lathe_ahac_robot *robot,
                                             const lathe_ahac_physics *physics);

#endif
