/* A robot with its ground and its goal, stepped forwards and backwards in many environments. */
#ifndef LATHE_METHODS_AHAC_SIMULATOR_H
#define LATHE_METHODS_AHAC_SIMULATOR_H

#include "base/random.h"
#include "methods/ahac/dynamics.h"
#include "methods/ahac/program.h"

enum { AHAC_EPISODE = 1000 }; /* steps */

/* Without a reward nothing is observed, and the robot may have any root. */
typedef enum { AHAC_NO_REWARD, AHAC_RUN, AHAC_HOPPER, AHAC_ANT } lathe_ahac_reward;

/* What follows from a state. The observation comes after these. */
enum { AHAC_REWARD, AHAC_CONTACT, AHAC_HEIGHT, AHAC_PLACE, AHAC_OBSERVATION };

typedef struct {
    lathe_ahac_robot robot;
    lathe_ahac_physics physics;
    lathe_ahac_reward reward;
    double min_height; /* NaN: it never falls */
    /* Set by lathe_ahac_simulator_build. */
    lathe_ahac_function substep, outcome;
    int size, observations, actions;
    int forward_dof; /* the root's along x, or -1 if the root is neither planar nor free */
    int pitch_dof;   /* -1 if it is not planar */
} lathe_ahac_simulator;

/* Traces the equations: at first, and after the physics has changed. */
bool lathe_ahac_simulator_build(lathe_ahac_simulator *simulator, lathe_error *error);
void lathe_ahac_simulator_free(lathe_ahac_simulator *simulator);

/* Environments come in blocks of AHAC_LANES. Starts as {0}. */
typedef struct {
    const lathe_ahac_simulator *simulator;
    int count, blocks, outcomes;
    lathe_ahac_lanes *state, *adjoint; /* [blocks, size] */
    lathe_ahac_lanes *outcome, *seeds; /* [blocks, outcomes] */
    int64_t *age;                      /* steps into each episode */
    lathe_ahac_lanes *tape;            /* [steps, blocks, substeps + 1, size] */
    lathe_ahac_lanes **registers;      /* for each block */
    size_t tape_length;
    int register_count;
} lathe_ahac_batch;

/* Entry `i` of an environment, in an array of [blocks, width]. */
static inline double *lathe_ahac_cell(lathe_ahac_lanes *array, int width, int env, int i) {
    return &array[(size_t)(env / AHAC_LANES) * (size_t)width + (size_t)i].lane[env % AHAC_LANES];
}

static inline double *lathe_ahac_state(const lathe_ahac_batch *batch, int env, int i) {
    return lathe_ahac_cell(batch->state, batch->simulator->size, env, i);
}

static inline double *lathe_ahac_adjoint(const lathe_ahac_batch *batch, int env, int i) {
    return lathe_ahac_cell(batch->adjoint, batch->simulator->size, env, i);
}

static inline double lathe_ahac_outcome(const lathe_ahac_batch *batch, int env, int i) {
    return *lathe_ahac_cell(batch->outcome, batch->outcomes, env, i);
}

/* All start in the start pose. */
bool lathe_ahac_batch_open(lathe_ahac_batch *batch, const lathe_ahac_simulator *simulator,
                           int count, lathe_error *error);
/* Makes room for the simulator as it now is, and for a tape of so many steps. */
bool lathe_ahac_batch_reserve(lathe_ahac_batch *batch, int steps, lathe_error *error);
void lathe_ahac_batch_free(lathe_ahac_batch *batch);

/* Starts an episode; with no generator, exactly in the start pose. */
void lathe_ahac_batch_reset(lathe_ahac_batch *batch, int env, lathe_rng *rng);
void lathe_ahac_batch_read(const lathe_ahac_batch *batch, int env, int count,
                           double *state); /* its first entries */
void lathe_ahac_batch_shove(lathe_ahac_batch *batch, double speed);
/* Brings `outcome` up to date after states were set. */
void lathe_ahac_batch_observe(lathe_ahac_batch *batch);
/* One control step, and its outcome. `actions` is [count, actions], clipped to -1..1, or NULL to
 * hold ctrl. It is taped as step `t`, unless that is negative. */
void lathe_ahac_batch_step(lathe_ahac_batch *batch, const double *actions, int t);
/* Takes `adjoint` and `seeds`, the gradients in the state and outcome after step t, and leaves in
 * `adjoint` that in the state before it, with the step's own ctrl. */
void lathe_ahac_batch_step_back(lathe_ahac_batch *batch, int t);

typedef enum { AHAC_GOING, AHAC_CUT, AHAC_TIMED_OUT, AHAC_FELL, AHAC_DIVERGED } lathe_ahac_ending;

lathe_ahac_ending lathe_ahac_batch_ending(const lathe_ahac_batch *batch,
                                          int env); /* never AHAC_CUT, which is a learner's */

#endif
