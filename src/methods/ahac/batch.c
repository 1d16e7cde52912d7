/* Many environments at once. Only the states between substeps are taped; going back computes each
 * substep again. */
#include "methods/ahac/simulator.h"

#include "base/pool.h"
#include "base/room.h"

#include <math.h>

static const double START_NOISE = 0.05, RUNAWAY = 1e4;

static lathe_ahac_lanes *new_lanes(const lathe_ahac_batch *batch, int width, lathe_error *error) {
    return lathe_alloc_data((size_t)batch->blocks * (size_t)width, sizeof(lathe_ahac_lanes), error);
}

bool lathe_ahac_batch_open(lathe_ahac_batch *batch, const lathe_ahac_simulator *simulator,
                           int count, lathe_error *error) {
    *batch = (lathe_ahac_batch){simulator, count, (count + AHAC_LANES - 1) / AHAC_LANES,
                                .outcomes = AHAC_OBSERVATION + simulator->observations};
    batch->state = new_lanes(batch, simulator->size, error);
    batch->adjoint = new_lanes(batch, simulator->size, error);
    batch->outcome = new_lanes(batch, batch->outcomes, error);
    batch->seeds = new_lanes(batch, batch->outcomes, error);
    batch->age = lathe_alloc_data((size_t)batch->blocks * AHAC_LANES, sizeof *batch->age, error);
    batch->registers = lathe_alloc((size_t)batch->blocks, sizeof *batch->registers);
    if (error->code)
        return false;
    for (int env = 0; env < batch->blocks * AHAC_LANES; env++)
        lathe_ahac_batch_reset(batch, env, NULL);
    return lathe_ahac_batch_reserve(batch, 0, error);
}

bool lathe_ahac_batch_reserve(lathe_ahac_batch *batch, int steps, lathe_error *error) {
    const lathe_ahac_simulator *s = batch->simulator;
    int registers = (int)fmax(fmax(s->substep.forward.registers, s->substep.backward.registers),
                              fmax(s->outcome.forward.registers, s->outcome.backward.registers));
    if (registers > batch->register_count) {
        if (!lathe_room_claim((double)registers * batch->blocks * sizeof(lathe_ahac_lanes), error))
            return false;
        for (int b = 0; b < batch->blocks; b++) {
            free(batch->registers[b]);
            batch->registers[b] = lathe_ahac_registers_new(registers, error);
        }
        batch->register_count = registers;
    }
    size_t length =
        (size_t)steps * (size_t)batch->blocks * (size_t)(s->physics.substeps + 1) * (size_t)s->size;
    if (length > batch->tape_length) {
        free(batch->tape);
        batch->tape = lathe_alloc_data(length, sizeof(lathe_ahac_lanes), error);
        batch->tape_length = length;
    }
    return !error->code;
}

void lathe_ahac_batch_free(lathe_ahac_batch *batch) {
    for (int b = 0; b < batch->blocks; b++)
        free(batch->registers[b]);
    free(batch->registers);
    free(batch->state);
    free(batch->adjoint);
    free(batch->outcome);
    free(batch->seeds);
    free(batch->age);
    free(batch->tape);
    *batch = (lathe_ahac_batch){0};
}

void lathe_ahac_batch_reset(lathe_ahac_batch *batch, int env, lathe_rng *rng) {
    const lathe_ahac_robot *robot = &batch->simulator->robot;
    double state[4 * AHAC_MOST_DOFS + AHAC_TALLIES] = {0};
    memcpy(state, robot->start, (size_t)robot->nq * sizeof *state);
    for (int i = 0; rng && i < lathe_ahac_ctrl_at(robot); i++)
        state[i] += START_NOISE * (2 * lathe_rng_uniform(rng) - 1);
    lathe_ahac_robot_normalise(robot, state);
    for (size_t i = 0; i < robot->motor_count; i++)
        state[lathe_ahac_ctrl_at(robot) + (int)i] =
            (robot->motors[i].range[0] + robot->motors[i].range[1]) / 2;
    for (int i = 0; i < batch->simulator->size; i++)
        *lathe_ahac_state(batch, env, i) = state[i];
    batch->age[env] = 0;
}

void lathe_ahac_batch_read(const lathe_ahac_batch *batch, int env, int count, double *state) {
    for (int i = 0; i < count; i++)
        state[i] = *lathe_ahac_state(batch, env, i);
}

void lathe_ahac_batch_shove(lathe_ahac_batch *batch, double speed) {
    const lathe_ahac_simulator *s = batch->simulator;
    const lathe_ahac_joint *joint = &s->robot.joints[s->forward_dof];
    const double *x = s->robot.bodies[0].placement.rotation;
    if (joint->kind != AHAC_FREE)
        speed *= x[0] * joint->axis[0] + x[1] * joint->axis[1] + x[2] * joint->axis[2];
    for (int env = 0; env < batch->count; env++)
        *lathe_ahac_state(batch, env, s->robot.nq + s->forward_dof) += speed;
}

static void copy_lanes(lathe_ahac_lanes *to, const lathe_ahac_lanes *from, int count) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

static void observe_block(lathe_ahac_batch *batch, int64_t b) {
    const lathe_ahac_simulator *s = batch->simulator;
    copy_lanes(lathe_ahac_inputs(batch->registers[b]), batch->state + b * s->size, s->size);
    copy_lanes(batch->outcome + b * batch->outcomes,
               lathe_ahac_execute(&s->outcome.forward, batch->registers[b]), batch->outcomes);
}

void lathe_ahac_batch_observe(lathe_ahac_batch *batch) {
    for (int b = 0; b < batch->blocks; b++)
        observe_block(batch, b);
}

typedef struct {
    lathe_ahac_batch *batch;
    int t;
} job;

static lathe_ahac_lanes *tape_at(const job *j, int64_t b, int substep) {
    const lathe_ahac_simulator *s = j->batch->simulator;
    return j->batch->tape +
           (((int64_t)j->t * j->batch->blocks + b) * (s->physics.substeps + 1) + substep) * s->size;
}

static void step_block(void *context, int64_t b) {
    const job *j = context;
    const lathe_ahac_simulator *s = j->batch->simulator;
    lathe_ahac_lanes *registers = j->batch->registers[b], *in = lathe_ahac_inputs(registers),
                     *state = j->batch->state + b * s->size;
    copy_lanes(in, state, s->size);
    memset(in + lathe_ahac_tallies_at(&s->robot), 0, AHAC_TALLIES * sizeof *in);
    for (int i = 0; i <= s->physics.substeps; i++) {
        if (i)
            copy_lanes(in, lathe_ahac_execute(&s->substep.forward, registers), s->size);
        if (j->t >= 0)
            copy_lanes(tape_at(j, b, i), in, s->size);
    }
    copy_lanes(state, in, s->size);
    observe_block(j->batch, b);
}

static void step_block_back(void *context, int64_t b) {
    const job *j = context;
    const lathe_ahac_batch *batch = j->batch;
    const lathe_ahac_simulator *s = batch->simulator;
    lathe_ahac_lanes *registers = batch->registers[b], *in = lathe_ahac_inputs(registers),
                     *seeds = in + s->size;
    lathe_ahac_lanes *adjoint = batch->adjoint + b * s->size;
    copy_lanes(in, tape_at(j, b, s->physics.substeps), s->size);
    copy_lanes(seeds, batch->seeds + b * batch->outcomes, batch->outcomes);
    const lathe_ahac_lanes *gradient = lathe_ahac_execute(&s->outcome.backward, registers);
    for (int i = 0; i < s->size; i++)
        for (int lane = 0; lane < AHAC_LANES; lane++)
            adjoint[i].lane[lane] += gradient[i].lane[lane];
    copy_lanes(seeds, adjoint, s->size);
    for (int i = s->physics.substeps; i--;) {
        copy_lanes(in, tape_at(j, b, i), s->size);
        copy_lanes(seeds, lathe_ahac_execute(&s->substep.backward, registers), s->size);
    }
    copy_lanes(adjoint, seeds, s->size);
    memset(adjoint + lathe_ahac_tallies_at(&s->robot), 0, AHAC_TALLIES * sizeof *adjoint);
}

static void for_each_block(job *j, void (*work)(void *, int64_t)) {
    enum { WORTH_WAKING_THE_POOL = 100000 }; /* instructions */
    const lathe_ahac_simulator *s = j->batch->simulator;
    if (s->substep.forward.length * (size_t)s->physics.substeps * (size_t)j->batch->blocks >
        WORTH_WAKING_THE_POOL)
        lathe_parallel(j->batch->blocks, work, j);
    else
        for (int b = 0; b < j->batch->blocks; b++)
            work(j, b);
}

void lathe_ahac_batch_step(lathe_ahac_batch *batch, const double *actions, int t) {
    const lathe_ahac_simulator *s = batch->simulator;
    for (int env = 0; env < batch->count; env++) {
        batch->age[env]++;
        for (int i = 0; actions && i < s->actions; i++) {
            const double *range = s->robot.motors[i].range;
            double a = actions[env * s->actions + i];
            a = a < -1 ? -1 : a > 1 ? 1 : a;
            *lathe_ahac_state(batch, env, lathe_ahac_ctrl_at(&s->robot) + i) =
                (range[0] + range[1]) / 2 + a * (range[1] - range[0]) / 2;
        }
    }
    for_each_block(&(job){batch, t}, step_block);
}

void lathe_ahac_batch_step_back(lathe_ahac_batch *batch, int t) {
    for_each_block(&(job){batch, t}, step_block_back);
}

lathe_ahac_ending lathe_ahac_batch_ending(const lathe_ahac_batch *batch, int env) {
    for (int i = 0; i < lathe_ahac_ctrl_at(&batch->simulator->robot); i++)
        if (!(fabs(*lathe_ahac_state(batch, env, i)) <= RUNAWAY))
            return AHAC_DIVERGED;
    if (lathe_ahac_outcome(batch, env, AHAC_HEIGHT) < batch->simulator->min_height)
        return AHAC_FELL;
    return batch->age[env] >= AHAC_EPISODE ? AHAC_TIMED_OUT : AHAC_GOING;
}
