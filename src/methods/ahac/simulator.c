/* What a robot observes and earns. */
#include "methods/ahac/simulator.h"

#include "methods/ahac/algebra.h"

#include <math.h>

static void substep_equations(const void *context, const term *in, term *out) {
    const lathe_ahac_simulator *s = context;
    lathe_ahac_substep(&s->robot, &s->physics, in, out);
}

static term action_of(const lathe_ahac_robot *robot, const term *state, int motor) {
    const double *range = robot->motors[motor].range;
    return times(2 / (range[1] - range[0]),
                 shift(state[lathe_ahac_ctrl_at(robot) + motor], -(range[0] + range[1]) / 2));
}

static term pitch_of(const lathe_ahac_simulator *s, const term *state) {
    return shift(state[s->pitch_dof], -s->robot.joints[s->pitch_dof].ref);
}

static term reward_of(const lathe_ahac_simulator *s, const term *state,
                      const lathe_ahac_torso *torso) {
    if (s->reward == AHAC_ANT)
        return add(add(torso->speed, shift(torso->z, -s->min_height)),
                   add(times(0.1, torso->up), torso->heading));
    term reward = torso->speed;
    for (int i = 0; i < s->actions; i++)
        reward = sub(reward, times(0.1, square(action_of(&s->robot, state, i))));
    if (s->reward != AHAC_HOPPER)
        return reward;
    term e = shift(torso->z, -s->min_height - 0.15);
    e = add(e, excess(e, -1, 0.3));
    term height = sub(ramp(e), times(200, square(ramp(times(-1, e)))));
    return add(add(reward, height),
               sub(constant(1), square(times(1 / 0.5236, pitch_of(s, state)))));
}

static void outcome_equations(const void *context, const term *state, term *out) {
    const lathe_ahac_simulator *s = context;
    lathe_ahac_torso torso = lathe_ahac_torso_of(&s->robot, state);
    out[AHAC_REWARD] = reward_of(s, state, &torso);
    out[AHAC_CONTACT] = lathe_ahac_contact_signal(&s->robot, state);
    out[AHAC_HEIGHT] = torso.z;
    out[AHAC_PLACE] = torso.x;
    if (!s->observations)
        return;
    out += AHAC_OBSERVATION;
    *out++ = torso.z;
    if (s->pitch_dof >= 0)
        *out++ = pitch_of(s, state);
    for (int i = 3; i < lathe_ahac_ctrl_at(&s->robot); i++)
        *out++ = state[i];
    if (s->pitch_dof >= 0)
        return;
    *out++ = torso.up;
    *out++ = torso.heading;
    for (int i = 0; i < s->actions; i++)
        *out++ = action_of(&s->robot, state, i);
}

/* Whether a joint of the root lies along one of the world's axes. */
static bool lies_along(const lathe_ahac_robot *robot, const lathe_ahac_joint *joint,
                       lathe_ahac_joint_kind kind, int axis) {
    mat turn = mat_of(robot->bodies[0].placement.rotation);
    return joint->body == 0 && joint->kind == kind &&
           fabs(mat_apply(&turn, vec_of(joint->axis)).at[axis].k) > 1 - 1e-9;
}

static void classify_root(lathe_ahac_simulator *s) {
    const lathe_ahac_robot *robot = &s->robot;
    s->forward_dof = robot->joints[0].kind == AHAC_FREE ? 0 : -1;
    s->pitch_dof = -1;
    if (robot->joint_count < 3 || (robot->joint_count > 3 && robot->joints[3].body == 0))
        return;
    for (int x = 0; x < 2; x++)
        if (lies_along(robot, &robot->joints[x], AHAC_SLIDE, 0) &&
            lies_along(robot, &robot->joints[1 - x], AHAC_SLIDE, 2) &&
            lies_along(robot, &robot->joints[2], AHAC_HINGE, 1)) {
            s->forward_dof = x;
            s->pitch_dof = 2;
        }
}

static bool check_goal(const lathe_ahac_simulator *s, lathe_error *error) {
    if (s->forward_dof < 0)
        return lathe_refuse(error, "robot: to walk, its first body needs a free joint, or else a "
                                   "slide along x, a slide along z and a hinge about y");
    if (!s->actions)
        return lathe_refuse(error, "robot: it has no motor, so there is nothing to control");
    if (s->reward == AHAC_HOPPER && s->pitch_dof < 0)
        return lathe_refuse(error,
                            "reward: hopper is for a planar robot; this one takes ant or run");
    if (s->reward == AHAC_ANT && s->pitch_dof >= 0)
        return lathe_refuse(error, "reward: ant is for a free robot; this one takes hopper or run");
    return s->reward == AHAC_RUN || !isnan(s->min_height) ||
           lathe_refuse(error, "min_height: this reward needs it; try 60%% of the standing height");
}

bool lathe_ahac_simulator_build(lathe_ahac_simulator *s, lathe_error *error) {
    s->size = lathe_ahac_state_size(&s->robot);
    s->actions = (int)s->robot.motor_count;
    classify_root(s);
    if (s->reward && !check_goal(s, error))
        return false;
    s->observations =
        !s->reward ? 0 : lathe_ahac_ctrl_at(&s->robot) + (s->pitch_dof >= 0 ? -1 : s->actions);
    lathe_ahac_function_free(&s->substep);
    lathe_ahac_function_free(&s->outcome);
    s->substep = lathe_ahac_function_new(substep_equations, s, s->size, s->size);
    s->outcome =
        lathe_ahac_function_new(outcome_equations, s, s->size, AHAC_OBSERVATION + s->observations);
    return true;
}

void lathe_ahac_simulator_free(lathe_ahac_simulator *simulator) {
    lathe_ahac_function_free(&simulator->substep);
    lathe_ahac_function_free(&simulator->outcome);
    lathe_ahac_robot_free(&simulator->robot);
}
