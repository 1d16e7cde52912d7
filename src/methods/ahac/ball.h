/* A ball that is thrown at the floor and then meets a wall, with its exact gradient. */
#ifndef LATHE_METHODS_AHAC_BALL_H
#define LATHE_METHODS_AHAC_BALL_H

#include "methods/ahac/program.h"

/* A ball's state. The gradient is wanted after every step, so the derivatives of the first four in
 * the launch velocity, [4, 2], are carried forwards with it. */
enum {
    AHAC_BALL_X,
    AHAC_BALL_Z,
    AHAC_BALL_VELOCITY,
    AHAC_BALL_DEPTHS = 4,
    AHAC_BALL_TANGENT,
    AHAC_BALL_SIZE = AHAC_BALL_TANGENT + 8
};

#define AHAC_BALL_RADIUS 0.1
#define AHAC_WALL_LEFT 1.75
#define AHAC_WALL_RIGHT 2.25
#define AHAC_TARGET_X (-2.0)
#define AHAC_TARGET_Z 1.5

lathe_ahac_program lathe_ahac_ball_program(double ke, double kd, double wall_height);
void lathe_ahac_ball_launch(lathe_ahac_lanes *state, int lane, const double *velocity);
/* One control step of a block of balls. */
void lathe_ahac_ball_step(const lathe_ahac_program *program, lathe_ahac_lanes *registers,
                          lathe_ahac_lanes *state);
/* The squared distance to the target, and its gradient in the launch velocity. */
double lathe_ahac_ball_loss(const lathe_ahac_lanes *state, int lane, double *gradient);

#endif
