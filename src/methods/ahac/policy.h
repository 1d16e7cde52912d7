/* An actor with the statistics of what it has seen, its file, and episodes without noise. */
#ifndef LATHE_METHODS_AHAC_POLICY_H
#define LATHE_METHODS_AHAC_POLICY_H

#include "io/json.h"
#include "methods/ahac/net.h"
#include "methods/ahac/simulator.h"

/* Starts as {0}. With LayerNorm its actions are tanh of the output; without, as PPO's, clipped. */
typedef struct {
    lathe_ahac_net actor; /* its extra numbers are the noise's log deviations */
    int observations, actions;
    double *moments; /* each observation's mean, then its variance, then the count */
} lathe_ahac_policy;

/* `design` has the hidden widths, from widths[1] on. `rng` may be NULL. */
bool lathe_ahac_policy_open(lathe_ahac_policy *policy, lathe_ahac_design design, int observations,
                            int actions, int64_t rows, lathe_rng *rng, lathe_error *error);
void lathe_ahac_policy_free(lathe_ahac_policy *policy);

static inline double *lathe_ahac_policy_log_deviations(const lathe_ahac_policy *policy) {
    return policy->actor.weights + policy->actor.size - policy->actions;
}

/* 1 / deviation, for each observation. */
void lathe_ahac_policy_scales(const lathe_ahac_policy *policy, double *scales);
/* Standardises the batch's observations into [count, observations]. */
void lathe_ahac_policy_look(const lathe_ahac_policy *policy, const lathe_ahac_batch *batch,
                            double *inputs);
/* Adds rows that were standardised by the present statistics to them. */
void lathe_ahac_policy_absorb(lathe_ahac_policy *policy, const double *inputs, int64_t rows);

/* `settings` is any object, and comes back from the file. */
bool lathe_ahac_policy_save(const lathe_ahac_policy *policy, const lathe_json *settings,
                            const char *path, lathe_error *error);
lathe_json *lathe_ahac_policy_load(lathe_ahac_policy *policy, const char *path, lathe_error *error);

typedef struct {
    double total, length, distance;
} lathe_ahac_score;

/* Episodes side by side, each to its first end. Starts as {0}. */
typedef struct {
    lathe_ahac_batch batch;
    lathe_ahac_net actor; /* room to compute in */
    double *inputs, *actions;
    lathe_ahac_score *scores;
    uint8_t *endings;
    int going;
} lathe_ahac_episodes;

/* With no policy, every action is 0. */
bool lathe_ahac_episodes_open(lathe_ahac_episodes *episodes, const lathe_ahac_simulator *simulator,
                              const lathe_ahac_policy *policy, int count, lathe_error *error);
void lathe_ahac_episodes_start(lathe_ahac_episodes *episodes, uint64_t seed);
void lathe_ahac_episodes_step(lathe_ahac_episodes *episodes, const lathe_ahac_policy *policy);
lathe_ahac_score lathe_ahac_episodes_mean(const lathe_ahac_episodes *episodes);
void lathe_ahac_episodes_free(lathe_ahac_episodes *episodes);

#endif
