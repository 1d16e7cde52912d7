/* The four ways to train a policy. Each iteration runs a window of h steps in N environments, which
 * carry on from the window before. Arrays of a window have a row for each (step, environment). */
#ifndef LATHE_METHODS_AHAC_LEARNER_H
#define LATHE_METHODS_AHAC_LEARNER_H

#include "methods/ahac/policy.h"

#define AHAC_ALGORITHMS "ahac,ahac1,shac,ppo"
typedef enum {
    AHAC_ADAPTIVE,
    AHAC_CUTTING,
    AHAC_SHAC,
    AHAC_PPO,
    AHAC_ALGORITHM_COUNT
} lathe_ahac_algorithm;

enum { AHAC_PPO_ENVS = 128, AHAC_PPO_STEPS = 32, AHAC_MINIBATCHES = 4 };

/* As the keys of ahac.train. Those that are live may change between iterations. */
typedef struct {
    lathe_ahac_algorithm algorithm;
    lathe_ahac_design design;
    int envs, critic_passes, h_min, h_max, horizon, pin_horizon;
    double steps, actor_lr, critic_lr, gamma, lambda, threshold, dual_lr, cut, copy_weight;
    bool penalty;
} lathe_ahac_recipe;

/* All doubles, so that it is kept as one array. */
typedef struct {
    double env_steps, iterations, horizon, cuts, skipped, diverged;
    double troubled; /* iterations in a row that skipped the update, or in which many diverged */
    double ppo_rate, gradient_norm, critic_loss;
} lathe_ahac_progress;

/* Starts as {0}. */
typedef struct {
    lathe_ahac_recipe recipe;
    lathe_ahac_progress progress;
    lathe_ahac_batch batch;
    lathe_ahac_policy policy;
    lathe_ahac_net critics[2]; /* SHAC's second is the slow copy of its first; PPO has one */
    int capacity, h;           /* steps of the longest window, and of the last */
    int room;                  /* steps that the window and the nets can hold now */
    double *duals, *contact;   /* [capacity]: phi_t and c_t */
    /* The window. `next` is what a step led to, before any reset. */
    double *inputs, *next, *spare;   /* [rows, observations] */
    double *pulls;                   /* [rows, observations or actions] */
    double *noise, *actions, *means; /* [rows, actions] */
    double *rewards, *signals, *discounts, *values, *targets, *errors; /* [rows] */
    uint8_t *endings;
    int64_t *order;
} lathe_ahac_learner;

/* About what the next function and the first window take. */
double lathe_ahac_learner_bytes(const lathe_ahac_simulator *simulator,
                                const lathe_ahac_recipe *recipe);
bool lathe_ahac_learner_open(lathe_ahac_learner *learner, const lathe_ahac_simulator *simulator,
                             const lathe_ahac_recipe *recipe, lathe_rng *rng, lathe_error *error);
void lathe_ahac_learner_free(lathe_ahac_learner *learner);
/* All that the next iteration depends on, but for the policy, `progress` and `duals`. */
lathe_state lathe_ahac_learner_state(const lathe_ahac_learner *learner);
int lathe_ahac_learner_window(const lathe_ahac_learner *learner);       /* the next one's steps */
double lathe_ahac_learner_dual_mean(const lathe_ahac_learner *learner); /* over the last one */
bool lathe_ahac_learner_iterate(lathe_ahac_learner *learner, lathe_rng *rng, lathe_error *error);

/* The parts of an iteration. */

/* Runs `h` steps under the noisy policy, and fills the window up to `signals`, and `endings`. */
void lathe_ahac_roll_out(lathe_ahac_learner *learner, lathe_rng *rng);
/* Of the window just run; adds its gradient to the actor's, and fills `values` and `contact`. */
double lathe_ahac_actor_loss(lathe_ahac_learner *learner);
/* TD(lambda) returns of the window, from `values` of `next`. */
void lathe_ahac_fill_targets(lathe_ahac_learner *learner, double reward_scale, double lambda);
/* Copies the inputs of part `part` of `order` to `spare`. Returns its rows, and sets `*rows_of`. */
int64_t lathe_ahac_minibatch(lathe_ahac_learner *learner, int part, const int64_t **rows_of);
/* One step on the mean squared error to `targets`, which it returns. */
double lathe_ahac_fit_critic(lathe_ahac_learner *learner, lathe_ahac_net *critic,
                             const int64_t *rows_of, int64_t rows, lathe_ahac_adam adam);
void lathe_ahac_first_order_update(lathe_ahac_learner *learner, lathe_rng *rng);
void lathe_ahac_ppo_update(lathe_ahac_learner *learner, lathe_rng *rng);

#endif
