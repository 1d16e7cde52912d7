#include "methods/ahac/policy.h"

#include <math.h>

bool lathe_ahac_episodes_open(lathe_ahac_episodes *e, const lathe_ahac_simulator *simulator,
                              const lathe_ahac_policy *policy, int count, lathe_error *error) {
    size_t n = (size_t)count;
    *e = (lathe_ahac_episodes){
        .inputs = lathe_alloc_data(n * (size_t)simulator->observations, sizeof(double), error),
        .actions = lathe_alloc_data(n * (size_t)simulator->actions, sizeof(double), error),
        .scores = lathe_alloc(n, sizeof(lathe_ahac_score)),
        .endings = lathe_alloc(n, 1)};
    return lathe_ahac_batch_open(&e->batch, simulator, count, error) &&
           (!policy ||
            lathe_ahac_net_open(&e->actor, &policy->actor.design, count, false, NULL, error));
}

void lathe_ahac_episodes_start(lathe_ahac_episodes *e, uint64_t seed) {
    lathe_rng rng = lathe_rng_seeded(seed, "episodes");
    for (int env = 0; env < e->batch.count; env++) {
        lathe_ahac_batch_reset(&e->batch, env, &rng);
        e->scores[env] = (lathe_ahac_score){0};
        e->endings[env] = AHAC_GOING;
    }
    e->going = e->batch.count;
    lathe_ahac_batch_observe(&e->batch);
}

static void choose_actions(lathe_ahac_episodes *e, const lathe_ahac_policy *policy) {
    lathe_ahac_net actor = e->actor;
    actor.weights = policy->actor.weights;
    lathe_ahac_policy_look(policy, &e->batch, e->inputs);
    const double *means = lathe_ahac_net_forward(&actor, e->inputs, 0, e->batch.count);
    for (int i = 0; i < e->batch.count * policy->actions; i++)
        e->actions[i] = actor.design.normed ? tanh(means[i]) : means[i];
}

void lathe_ahac_episodes_step(lathe_ahac_episodes *e, const lathe_ahac_policy *policy) {
    if (policy)
        choose_actions(e, policy);
    for (int env = 0; env < e->batch.count; env++) /* the inputs are done with */
        e->inputs[env] = lathe_ahac_outcome(&e->batch, env, AHAC_PLACE);
    lathe_ahac_batch_step(&e->batch, e->actions, -1);
    e->going = 0;
    for (int env = 0; env < e->batch.count; env++) {
        if (e->endings[env] != AHAC_GOING)
            continue;
        e->endings[env] = (uint8_t)lathe_ahac_batch_ending(&e->batch, env);
        e->going += e->endings[env] == AHAC_GOING;
        if (e->endings[env] == AHAC_DIVERGED)
            continue;
        e->scores[env].total += lathe_ahac_outcome(&e->batch, env, AHAC_REWARD);
        e->scores[env].length++;
        e->scores[env].distance += lathe_ahac_outcome(&e->batch, env, AHAC_PLACE) - e->inputs[env];
    }
}

lathe_ahac_score lathe_ahac_episodes_mean(const lathe_ahac_episodes *e) {
    lathe_ahac_score sum = {0};
    double n = e->batch.count;
    for (int env = 0; env < e->batch.count; env++) {
        sum.total += e->scores[env].total;
        sum.length += e->scores[env].length;
        sum.distance += e->scores[env].distance;
    }
    return (lathe_ahac_score){sum.total / n, sum.length / n, sum.distance / n};
}

void lathe_ahac_episodes_free(lathe_ahac_episodes *e) {
    lathe_ahac_batch_free(&e->batch);
    lathe_ahac_net_free(&e->actor);
    free(e->inputs);
    free(e->actions);
    free(e->scores);
    free(e->endings);
    *e = (lathe_ahac_episodes){0};
}
