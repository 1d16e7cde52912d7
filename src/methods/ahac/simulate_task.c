#include "methods/ahac/film.h"
#include "methods/ahac/setup.h"
#include "methods/ahac/tasks.h"

#include <math.h>

static const double NUDGE = 1e-6;

static const lathe_param params[] = {
    {"steps", LATHE_INTEGER, "60", "control steps of 1/60 s", LATHE_ESSENTIAL | LATHE_FRESH,
     "[0,100000]", .smoke = "20"},
    {"qpos", LATHE_NUMBERS, NULL, "positions, in MuJoCo's order", LATHE_FRESH, "[-1e4,1e4]",
     .automatic = "the start pose"},
    {"qvel", LATHE_NUMBERS, NULL, "velocities, or one for all", LATHE_FRESH, "[-1e4,1e4]",
     .automatic = "0"},
    {"ctrl", LATHE_NUMBERS, NULL, "the motors' inputs, or one for all; held constant",
     LATHE_ESSENTIAL | LATHE_FRESH, "[-1e6,1e6]", .automatic = "0"},
    {"contact", LATHE_BOOLEAN, "true", "whether there is a ground",
     .flags = LATHE_ESSENTIAL | LATHE_FRESH},
    {0},
};

/* Environment 0 is the robot itself. 2i + 1 and 2i + 2 have motor i nudged up and down. */
typedef struct {
    lathe_run *run;
    lathe_ahac_setup setup;
    lathe_ahac_batch batch, single;
    lathe_ahac_film film;
    double *history; /* [steps + 1, size]: the states of environment 0 */
} study;

static bool read_list(const study *s, const char *key, int count, double *values) {
    const lathe_json *list = lathe_config_list(lathe_run_config(s->run), key);
    size_t given = lathe_json_count(list);
    bool for_all = given == 1 && !lathe_same(key, "qpos");
    if (given && given != (size_t)count && !for_all)
        return lathe_refuse(lathe_run_error(s->run),
                            "%s: this robot needs %d numbers, and there are %zu", key, count,
                            given);
    for (int i = 0; given && i < count; i++)
        values[i] = lathe_json_at(list, for_all ? 0 : (size_t)i)->number;
    return true;
}

static void report_list(lathe_run *run, const char *stem, const double *values, int count) {
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%d", stem, i);
        lathe_result(run, name, values[i]);
    }
}

static bool start(study *s, int64_t steps) {
    const lathe_ahac_simulator *simulator = &s->setup.simulator;
    const lathe_ahac_robot *robot = &simulator->robot;
    lathe_error *error = lathe_run_error(s->run);
    double *state = s->history =
        lathe_alloc_data((size_t)steps + 1, (size_t)simulator->size * sizeof(double), error);
    if (!state || !lathe_ahac_film_open(&s->film, robot, steps + 1, error) ||
        !lathe_ahac_batch_open(&s->batch, simulator, 1 + 2 * simulator->actions, error) ||
        !lathe_ahac_batch_open(&s->single, simulator, 1, error) ||
        !lathe_ahac_batch_reserve(&s->single, 1, error))
        return false;
    memcpy(state, robot->start, (size_t)robot->nq * sizeof *state);
    if (!read_list(s, "qpos", robot->nq, state) ||
        !read_list(s, "qvel", robot->nv, state + robot->nq) ||
        !read_list(s, "ctrl", simulator->actions, state + lathe_ahac_ctrl_at(robot)))
        return false;
    if (!lathe_ahac_robot_normalise(robot, state))
        return lathe_refuse(error, "qpos: a quaternion is all zeros");
    for (int env = 0; env < s->batch.count; env++) {
        for (int i = 0; i < simulator->size; i++)
            *lathe_ahac_state(&s->batch, env, i) = state[i];
        if (env)
            *lathe_ahac_state(&s->batch, env, lathe_ahac_ctrl_at(robot) + (env - 1) / 2) +=
                env % 2 ? NUDGE : -NUDGE;
    }
    lathe_ahac_film_add(&s->film, &s->batch);
    double qacc[AHAC_MOST_DOFS];
    lathe_ahac_accelerations(robot, &simulator->physics, state, qacc);
    lathe_result(s->run, "nv", robot->nv);
    lathe_result(s->run, "mass", robot->mass);
    lathe_result(s->run, "substeps", simulator->physics.substeps);
    report_list(s->run, "qacc", qacc, robot->nv);
    return true;
}

static void show(const study *s) {
    char *title = lathe_format("After %.2f s", (double)(s->film.count - 1) / AHAC_RATE);
    lathe_ahac_film_show(&s->film, s->run, title);
    free(title);
}

static void advance(study *s, int64_t t) {
    const lathe_ahac_simulator *simulator = &s->setup.simulator;
    lathe_ahac_batch_step(&s->batch, NULL, -1);
    if (lathe_ahac_batch_ending(&s->batch, 0) == AHAC_DIVERGED)
        lathe_fail(lathe_run_error(s->run), LATHE_FAILED,
                   "the state passed 10,000 in step %ld; if that is no true fall or flight, try "
                   "more substeps than %d",
                   (long)t + 1, simulator->physics.substeps);
    lathe_ahac_batch_read(&s->batch, 0, simulator->size, s->history + (t + 1) * simulator->size);
    lathe_ahac_film_add(&s->film, &s->batch);
    if (lathe_show_due(s->run))
        show(s);
}

/* Of the final qpos_0 in ctrl. Each step is taken again, so that the tape holds only one. */
static void report_gradient(study *s) {
    const lathe_ahac_simulator *simulator = &s->setup.simulator;
    *lathe_ahac_adjoint(&s->single, 0, 0) = 1;
    for (int64_t t = s->film.count - 2; t >= 0 && lathe_ok(lathe_run_context(s->run)); t--) {
        for (int i = 0; i < simulator->size; i++)
            *lathe_ahac_state(&s->single, 0, i) = s->history[t * simulator->size + i];
        lathe_ahac_batch_step(&s->single, NULL, 0);
        lathe_ahac_batch_step_back(&s->single, 0);
    }
    double gradient[AHAC_MOST_DOFS], gap = 0, largest = 0;
    for (int i = 0; i < simulator->actions; i++) {
        gradient[i] = *lathe_ahac_adjoint(&s->single, 0, lathe_ahac_ctrl_at(&simulator->robot) + i);
        double difference = (*lathe_ahac_state(&s->batch, 2 * i + 1, 0) -
                             *lathe_ahac_state(&s->batch, 2 * i + 2, 0)) /
                            (2 * NUDGE);
        gap = isfinite(gradient[i] - difference) ? fmax(gap, fabs(gradient[i] - difference))
                                                 : INFINITY;
        largest = fmax(largest, fabs(gradient[i]));
    }
    report_list(s->run, "grad_ctrl", gradient, simulator->actions);
    lathe_result(s->run, "grad_error", gap / (1 + largest));
    if (!(gap / (1 + largest) < 0.01))
        lathe_warn(s->run, "the gradient and the differences part, as they do at a kink (a joint "
                           "or a ctrl right at the end of its range) or where contact is chaotic; "
                           "try another ctrl, fewer steps or more substeps");
}

static void report(study *s) {
    const lathe_ahac_robot *robot = &s->setup.simulator.robot;
    const double *last = s->history + (s->film.count - 1) * s->setup.simulator.size;
    report_list(s->run, "qpos", last, robot->nq);
    report_list(s->run, "qvel", last + robot->nq, robot->nv);
    lathe_result(s->run, "contact_force", last[lathe_ahac_tallies_at(robot) + AHAC_LAST_FORCE]);
    double peak = 0;
    for (int64_t t = 1; t < s->film.count; t++)
        peak = fmax(peak, s->film.frames[t * (robot->nq + 1) + robot->nq]);
    lathe_result(s->run, "peak_contact", peak);
    report_gradient(s);
    show(s);
    lathe_ahac_film_save(&s->film, s->run);
}

static void run_simulate(lathe_run *run) {
    study s = {.run = run};
    int64_t steps = lathe_config_int(lathe_run_config(run), "steps");
    if (lathe_ahac_setup_open(&s.setup, run, NULL, false) && start(&s, steps)) {
        int64_t size = s.setup.simulator.size;
        lathe_stage_open(run, "simulate");
        lathe_keep(run, "states",
                   lathe_vector(LATHE_F64, s.batch.state, size * s.batch.blocks * AHAC_LANES));
        lathe_keep(run, "history", lathe_vector(LATHE_F64, s.history, (steps + 1) * size));
        lathe_ahac_film_keep(&s.film, run);
        if (lathe_stage_enter(run))
            for (int64_t t; lathe_step(run, steps, &t);)
                advance(&s, t);
        lathe_stage_close(run);
        if (lathe_ok(lathe_run_context(run)))
            report(&s);
    }
    free(s.history);
    free(s.film.frames);
    lathe_ahac_batch_free(&s.batch);
    lathe_ahac_batch_free(&s.single);
    lathe_ahac_setup_free(&s.setup);
}

static const lathe_view_spec views[] = {
    {"robot", "The robot", .overview = true},
    {"contact", "Ground force", .overview = true},
    {0},
};

const lathe_task lathe_ahac_simulate_task = {
    .name = "ahac.simulate",
    .summary = "check a robot's dynamics and their gradients",
    .params = (const lathe_param *const[]){lathe_ahac_robot_params, lathe_ahac_fixed_ground_params,
                                           params, lathe_ahac_out_params, NULL},
    .views = views,
    .headline = "peak_contact",
    .run = run_simulate,
};
