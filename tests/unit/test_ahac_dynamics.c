/* The equations of motion on random trees, against the positions of their shapes alone. */
#include "support/check.h"
#include "support/property.h"

#include "methods/ahac/simulator.h"

enum { MOST_BODIES = 5, MOST_POINTS = 8 * MOST_BODIES, MOST_STATE = 64 };

static lathe_error error;

static void add_numbers(lathe_buffer *xml, const char *name, int count, lathe_rng *rng, double low,
                        double high) {
    lathe_buffer_format(xml, " %s='", name);
    for (int i = 0; i < count; i++)
        lathe_buffer_format(xml, "%.4f ", some_number(rng, low, high));
    lathe_buffer_add(xml, "'");
}

static void add_joint(lathe_buffer *xml, lathe_buffer *motors, int index, lathe_rng *rng) {
    lathe_buffer_format(xml, "<joint name='j%d' type='%s'", index,
                        some_integer(rng, 0, 2) ? "hinge" : "slide");
    add_numbers(xml, "axis", 3, rng, -1, 1);
    add_numbers(xml, "pos", 3, rng, -0.2, 0.2);
    add_numbers(xml, "ref", 1, rng, -0.3, 0.3);
    add_numbers(xml, "springref", 1, rng, -0.3, 0.3);
    add_numbers(xml, "stiffness", 1, rng, 0, 5);
    add_numbers(xml, "damping", 1, rng, 0, 2);
    add_numbers(xml, "armature", 1, rng, 0.05, 0.3);
    lathe_buffer_add(xml, "/>");
    lathe_buffer_format(motors, "<motor joint='j%d'", index);
    add_numbers(motors, "gear", 1, rng, -20, 20);
    lathe_buffer_add(motors, "/>");
}

/* Each body is one box, with up to two joints. Some robots have several roots. */
static lathe_ahac_simulator some_robot(lathe_rng *rng, bool contact) {
    lathe_buffer xml = {0}, motors = {0};
    lathe_buffer_add(&xml, "<mujoco><compiler angle='radian'/><worldbody>");
    int depth = 0, joints = 0;
    for (int64_t left = some_integer(rng, 1, MOST_BODIES); left--;) {
        lathe_buffer_add(&xml, "<body");
        add_numbers(&xml, "pos", 3, rng, -0.3, 0.3);
        add_numbers(&xml, "euler", 3, rng, -3, 3);
        lathe_buffer_add(&xml, ">");
        if (!depth && some_integer(rng, 0, 1))
            lathe_buffer_add(&xml, "<freejoint/>");
        else
            for (int64_t count = some_integer(rng, !depth, 2); count--;)
                add_joint(&xml, &motors, joints++, rng);
        lathe_buffer_add(&xml, "<geom type='box'");
        add_numbers(&xml, "size", 3, rng, 0.08, 0.25);
        add_numbers(&xml, "pos", 3, rng, -0.2, 0.2);
        add_numbers(&xml, "euler", 3, rng, -3, 3);
        lathe_buffer_add(&xml, "/>");
        for (depth++; depth && (!left || !some_integer(rng, 0, 2)); depth--)
            lathe_buffer_add(&xml, "</body>");
    }
    lathe_buffer_format(&xml, "</worldbody><actuator>%s</actuator></mujoco>",
                        lathe_buffer_text(&motors));
    lathe_ahac_simulator s = {.physics = {2e3, 200, 100, 0.9, 8, contact}, .min_height = NAN};
    assert_ok(lathe_ahac_robot_read(&s.robot, xml.data, "random.xml", &error), &error);
    lathe_buffer_free(&xml);
    lathe_buffer_free(&motors);
    return s;
}

static void some_state(const lathe_ahac_robot *robot, lathe_rng *rng, double *state) {
    for (int i = 0; i < MOST_STATE; i++)
        state[i] = i < lathe_ahac_tallies_at(robot) ? some_number(rng, -1, 1) : 0;
    assert_true(lathe_ahac_robot_normalise(robot, state));
}

typedef struct {
    double at[3 * MOST_POINTS];
} cloud;

/* The robot after a move along its degrees of freedom, as points that each have an eighth of a
 * box's mass. With the corners drawn in by sqrt 3, they have its inertia too. */
static cloud points_after(const lathe_ahac_robot *robot, const double *state, const double *move) {
    double q[MOST_STATE];
    memcpy(q, state, sizeof q);
    for (const lathe_ahac_joint *j = robot->joints; j < robot->joints + robot->joint_count; j++) {
        for (int i = 0; i < (j->kind == AHAC_FREE ? 3 : 1); i++)
            q[j->q + i] += move[j->v + i];
        /* p (1, turn / 2), which is right to second order once it has length 1. */
        const double *p = state + j->q + 3, *turn = move + j->v + 3;
        for (int i = 0; j->kind == AHAC_FREE && i < 3; i++) {
            int a = (i + 1) % 3, b = (i + 2) % 3;
            q[j->q + 3] -= p[1 + i] * turn[i] / 2;
            q[j->q + 4 + i] += (p[0] * turn[i] + p[1 + a] * turn[b] - p[1 + b] * turn[a]) / 2;
        }
    }
    lathe_ahac_robot_normalise(robot, q);
    lathe_ahac_shape *boxes = lathe_ahac_pose(robot, q);
    cloud points = {{0}};
    for (size_t k = 0; k < 24 * robot->shape_count; k++) {
        const lathe_ahac_shape *box = &boxes[k / 24];
        double centre = (box->points[0][k % 3] + box->points[7][k % 3]) / 2;
        points.at[k] = centre + (box->points[k / 3 % 8][k % 3] - centre) / sqrt(3);
    }
    free(boxes);
    return points;
}

/* What the joints and motors exert, less what their armature takes. */
static void own_forces(const lathe_ahac_robot *robot, const double *state, const double *qacc,
                       double *forces) {
    for (const lathe_ahac_joint *j = robot->joints; j < robot->joints + robot->joint_count; j++)
        if (j->kind != AHAC_FREE)
            forces[j->v] = -j->damping * state[robot->nq + j->v] - j->armature * qacc[j->v] -
                           j->stiffness * (state[j->q] - j->springref);
    for (size_t i = 0; i < robot->motor_count; i++)
        forces[robot->motors[i].v] +=
            robot->motors[i].gear * state[lathe_ahac_ctrl_at(robot) + (int)i];
}

/* d'Alembert: along each degree of freedom, the sum of m (a - g) . dx/dq is the force there. */
TEST(any_tree_accelerates_as_its_point_masses_must) {
    const double h = 1e-4;
    FOR_EACH_SEED (rng, 60) {
        lathe_ahac_simulator s = some_robot(&rng, false);
        const lathe_ahac_robot *robot = &s.robot;
        double x[MOST_STATE], qacc[MOST_STATE], forces[MOST_STATE] = {0};
        some_state(robot, &rng, x);
        lathe_ahac_accelerations(robot, &s.physics, x, qacc);
        own_forces(robot, x, qacc, forces);
        cloud path[3];
        for (int t = -1; t <= 1; t++) {
            double move[MOST_STATE] = {0};
            for (int i = 0; i < robot->nv; i++)
                move[i] = t * h * (x[robot->nq + i] + t * h * qacc[i] / 2);
            path[t + 1] = points_after(robot, x, move);
        }
        for (int i = 0; i < robot->nv; i++) {
            double move[MOST_STATE] = {0}, force = 0;
            move[i] = h;
            cloud ahead = points_after(robot, x, move);
            move[i] = -h;
            cloud behind = points_after(robot, x, move);
            for (size_t k = 0; k < 24 * robot->shape_count; k++) {
                double a = (path[0].at[k] - 2 * path[1].at[k] + path[2].at[k]) / (h * h);
                force += robot->bodies[robot->shapes[k / 24].body].mass / 8 *
                         (a - robot->gravity[k % 3]) * (ahead.at[k] - behind.at[k]) / (2 * h);
            }
            assert_near(force, forces[i], 1e-5 * robot->mass * 9.81);
        }
        lathe_ahac_simulator_free(&s);
    }
}

/* Environments 1 and 2 start to either side of environment 0. */
TEST(on_the_ground_any_tree_is_only_pushed_and_has_the_gradient_of_its_differences) {
    const double h = 1e-7;
    FOR_EACH_SEED (rng, 20) {
        lathe_ahac_simulator s = some_robot(&rng, true);
        lathe_ahac_batch batch;
        assert_ok(lathe_ahac_simulator_build(&s, &error) &&
                      lathe_ahac_batch_open(&batch, &s, 3, &error) &&
                      lathe_ahac_batch_reserve(&batch, 1, &error),
                  &error);
        double x[MOST_STATE], direction[MOST_STATE] = {0}, difference = 0, slope = 0;
        some_state(&s.robot, &rng, x);
        int moving = lathe_ahac_ctrl_at(&s.robot);
        for (int i = 0; i < s.size; i++) {
            direction[i] = i < moving ? lathe_rng_normal(&rng) : 0;
            for (int env = 0; env < 3; env++)
                *lathe_ahac_state(&batch, env, i) = x[i] + (env == 2 ? -h : env * h) * direction[i];
        }
        lathe_ahac_batch_step(&batch, NULL, 0);
        assert_true(
            *lathe_ahac_state(&batch, 0, lathe_ahac_tallies_at(&s.robot) + AHAC_LAST_FORCE) >= 0);
        for (int i = 0; i < moving; i++) {
            double weight = *lathe_ahac_adjoint(&batch, 0, i) = lathe_rng_normal(&rng);
            difference +=
                weight * (*lathe_ahac_state(&batch, 1, i) - *lathe_ahac_state(&batch, 2, i));
        }
        lathe_ahac_batch_step_back(&batch, 0);
        for (int i = 0; i < moving; i++)
            slope += direction[i] * *lathe_ahac_adjoint(&batch, 0, i);
        assert_near(slope, difference / (2 * h), 1e-5 * (1 + fabs(slope)));
        lathe_ahac_batch_free(&batch);
        lathe_ahac_simulator_free(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_tree_accelerates_as_its_point_masses_must),
        cmocka_unit_test(
            on_the_ground_any_tree_is_only_pushed_and_has_the_gradient_of_its_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
