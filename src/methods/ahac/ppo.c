/* PPO (Schulman et al. 2017), with a rate that follows the policy's KL divergence. */
#include "methods/ahac/learner.h"

#include <math.h>

enum { EPOCHS = 5 };
static const double REWARD_SCALE = 0.01, GAE = 0.95, CLIP = 0.2;

/* Leaves the normalised advantages in `values`. */
static void estimate_advantages(lathe_ahac_learner *l) {
    int rows = l->h * l->batch.count;
    memcpy(l->values, lathe_ahac_net_forward(&l->critics[0], l->next, 0, rows),
           (size_t)rows * sizeof(double));
    lathe_ahac_fill_targets(l, REWARD_SCALE, GAE);
    const double *expected = lathe_ahac_net_forward(&l->critics[0], l->inputs, 0, rows);
    double mean = 0, variance = 0;
    for (int row = 0; row < rows; row++)
        mean += (l->values[row] = l->targets[row] - expected[row]) / rows;
    for (int row = 0; row < rows; row++)
        variance += pow(l->values[row] - mean, 2) / (rows - 1);
    for (int row = 0; row < rows; row++)
        l->values[row] = (l->values[row] - mean) / (sqrt(variance) + 1e-8);
}

/* Adds the gradient of the clipped surrogate on the minibatch in `spare`. Returns the mean KL
 * divergence from the policy that acted, whose log deviations are `old`. */
static double surrogate(lathe_ahac_learner *l, const int64_t *rows_of, int64_t rows,
                        const double *old) {
    lathe_ahac_net *actor = &l->policy.actor;
    int64_t m = l->policy.actions;
    const double *means = lathe_ahac_net_forward(actor, l->spare, 0, rows),
                 *now = lathe_ahac_policy_log_deviations(&l->policy);
    double sharp[AHAC_MOST_DOFS], was_sharp[AHAC_MOST_DOFS], widened = 0, divergence = 0;
    for (int64_t j = 0; j < m; j++) {
        sharp[j] = exp(-now[j]);
        was_sharp[j] = exp(-old[j]);
        widened += now[j] - old[j];
        divergence += now[j] - old[j] + (pow(sharp[j] / was_sharp[j], 2) - 1) / 2;
    }
    for (int64_t i = 0; i < rows; i++) {
        int64_t at = rows_of[i] * m;
        double *z = l->pulls + i * m, log_ratio = -widened, advantage = l->values[rows_of[i]];
        for (int64_t j = 0; j < m; j++) {
            double was = l->noise[at + j] * was_sharp[j],
                   moved = (means[i * m + j] - l->means[at + j]) * sharp[j];
            z[j] = (l->actions[at + j] - means[i * m + j]) * sharp[j];
            log_ratio += (was * was - z[j] * z[j]) / 2;
            divergence += moved * moved / 2 / (double)rows;
        }
        double ratio = exp(log_ratio);
        bool clipped = advantage > 0 ? ratio > 1 + CLIP : ratio < 1 - CLIP;
        double pull = clipped ? 0 : -advantage * ratio / (double)rows;
        for (int64_t j = 0; j < m; j++) {
            actor->gradient[actor->size - m + j] += pull * (z[j] * z[j] - 1);
            z[j] *= pull * sharp[j];
        }
    }
    lathe_ahac_net_backward(actor, l->spare, 0, rows, l->pulls, true, NULL);
    return divergence;
}

/* The critic has its own weights, so under Adam a weight on its loss changes nothing. */
void lathe_ahac_ppo_update(lathe_ahac_learner *l, lathe_rng *rng) {
    lathe_ahac_progress *p = &l->progress;
    double old[AHAC_MOST_DOFS];
    memcpy(old, lathe_ahac_policy_log_deviations(&l->policy),
           (size_t)l->policy.actions * sizeof *old);
    estimate_advantages(l);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        lathe_ahac_adam adam = {p->ppo_rate, 0.9, 0.999, INFINITY};
        double divergence = 0;
        lathe_rng_permutation(rng, l->order, (int64_t)l->h * l->batch.count);
        for (int part = 0; part < AHAC_MINIBATCHES; part++) {
            const int64_t *rows_of;
            int64_t rows = lathe_ahac_minibatch(l, part, &rows_of);
            divergence += surrogate(l, rows_of, rows, old) / AHAC_MINIBATCHES;
            p->gradient_norm = lathe_ahac_net_update(&l->policy.actor, adam);
            p->skipped += !isfinite(p->gradient_norm);
            p->critic_loss = lathe_ahac_fit_critic(l, &l->critics[0], rows_of, rows, adam);
        }
        double factor = divergence > 0.016 ? 1 / 1.5 : divergence < 0.004 ? 1.5 : 1;
        p->ppo_rate = fmin(fmax(p->ppo_rate * factor, 1e-6), 1e-2);
    }
}
