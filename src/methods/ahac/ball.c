#include "methods/ahac/ball.h"

#include "methods/ahac/algebra.h"
#include "methods/ahac/dynamics.h"

enum { SUBSTEPS = 8, MOVING = 4 };

/* Adds the force of a surface at that distance from the centre, and returns the depth. */
static term touch(const lathe_ahac_physics *physics, term distance, vec normal, vec velocity,
                  vec *force) {
    term depth = ramp(sub(constant(AHAC_BALL_RADIUS), distance)), speed = dot(velocity, normal);
    vec sliding = vec_sub(velocity, vec_scale(speed, normal));
    *force = vec_add(*force, vec_scale(lathe_ahac_normal_force(physics, depth, speed), normal));
    *force = vec_sub(
        *force, vec_scale(lathe_ahac_sliding_drag(physics, depth, dot(sliding, sliding)), sliding));
    return depth;
}

/* The signed distance to the wall. Inside it, the normal is the nearest face's. */
static term wall_distance(const term *at, double height, vec *normal) {
    const double middle[] = {(AHAC_WALL_LEFT + AHAC_WALL_RIGHT) / 2, height / 2};
    const double half[] = {(AHAC_WALL_RIGHT - AHAC_WALL_LEFT) / 2, height / 2};
    term side[2], past[2];
    for (int i = 0; i < 2; i++) {
        side[i] = shift(times(2, positive(shift(at[i], -middle[i]))), -1);
        past[i] = shift(mul(side[i], shift(at[i], -middle[i])), -half[i]);
    }
    term outside = root(shift(add(square(ramp(past[0])), square(ramp(past[1]))), 1e-40));
    term inside = ramp(times(-1, add(past[0], ramp(sub(past[1], past[0])))));
    term by_top = positive(sub(past[1], past[0]));
    for (int i = 0; i < 2; i++) {
        term face = mul(positive(inside), i ? by_top : sub(constant(1), by_top));
        normal->at[i] = mul(side[i], add(mul(ramp(past[i]), inverse(outside)), face));
    }
    return sub(outside, inside);
}

lathe_ahac_program lathe_ahac_ball_program(double ke, double kd, double wall_height) {
    const lathe_ahac_physics physics = {ke, kd, 1, 0.9, SUBSTEPS, true};
    const double h = 1.0 / (AHAC_RATE * SUBSTEPS);
    lathe_ahac_trace trace;
    term *in = lathe_ahac_trace_open(&trace, AHAC_BALL_SIZE), out[AHAC_BALL_SIZE] = {0};
    vec velocity = {{in[AHAC_BALL_VELOCITY], in[AHAC_BALL_VELOCITY + 1]}}, normal = {0};
    vec force = vec_of((double[]){0, -9.81, 0});
    term depth = touch(&physics, in[AHAC_BALL_Z], vec_of((double[]){0, 1, 0}), velocity, &force);
    if (wall_height > 0) {
        term distance = wall_distance(in, wall_height, &normal);
        depth = add(depth, touch(&physics, distance, normal, velocity, &force));
    }
    out[AHAC_BALL_DEPTHS] = add(in[AHAC_BALL_DEPTHS], depth);
    for (int i = 0; i < 2; i++) {
        out[AHAC_BALL_VELOCITY + i] = add(velocity.at[i], times(h, force.at[i]));
        out[i] = add(in[i], times(h, out[AHAC_BALL_VELOCITY + i]));
    }
    for (int i = 0; i < MOVING; i++) {
        term row[MOVING], one = constant(1), *tangent = &out[AHAC_BALL_TANGENT + 2 * i];
        lathe_ahac_trace_reverse(&trace, &out[i], &one, 1, row, MOVING);
        for (int j = 0; j < 2 * MOVING; j++)
            tangent[j % 2] = add(tangent[j % 2], mul(row[j / 2], in[AHAC_BALL_TANGENT + j]));
    }
    lathe_ahac_program program = lathe_ahac_compile(&trace, AHAC_BALL_SIZE, out, AHAC_BALL_SIZE);
    free(in);
    lathe_ahac_trace_free(&trace);
    return program;
}

void lathe_ahac_ball_launch(lathe_ahac_lanes *state, int lane, const double *velocity) {
    const double start[AHAC_BALL_SIZE] = {-0.5,
                                          1,
                                          velocity[0],
                                          velocity[1],
                                          [AHAC_BALL_TANGENT + 4] = 1,
                                          [AHAC_BALL_TANGENT + 7] = 1};
    for (int i = 0; i < AHAC_BALL_SIZE; i++)
        state[i].lane[lane] = start[i];
}

void lathe_ahac_ball_step(const lathe_ahac_program *program, lathe_ahac_lanes *registers,
                          lathe_ahac_lanes *state) {
    for (int i = 0; i < SUBSTEPS; i++) {
        memcpy(lathe_ahac_inputs(registers), state, AHAC_BALL_SIZE * sizeof *state);
        memcpy(state, lathe_ahac_execute(program, registers), AHAC_BALL_SIZE * sizeof *state);
    }
}

double lathe_ahac_ball_loss(const lathe_ahac_lanes *state, int lane, double *gradient) {
    double dx = state[AHAC_BALL_X].lane[lane] - AHAC_TARGET_X,
           dz = state[AHAC_BALL_Z].lane[lane] - AHAC_TARGET_Z;
    for (int i = 0; i < 2; i++)
        gradient[i] = 2 * (dx * state[AHAC_BALL_TANGENT + i].lane[lane] +
                           dz * state[AHAC_BALL_TANGENT + 2 + i].lane[lane]);
    return dx * dx + dz * dz;
}
