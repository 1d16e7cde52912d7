/* What the algorithms share: the window, its returns and the critics' regression. */
#include "methods/ahac/learner.h"

#include "tensor/kernels.h"

#include <math.h>

enum { LEAST_STEPS_BETWEEN_CUTS = 8, MOST_TROUBLED = 12 };

static bool open_window(lathe_ahac_learner *l, int64_t rows, lathe_error *error) {
    double **wide[] = {&l->inputs, &l->next, &l->spare},
           **acted[] = {&l->noise, &l->actions, &l->means};
    double **single[] = {&l->rewards, &l->signals, &l->discounts,
                         &l->values,  &l->targets, &l->errors};
    int64_t n = l->policy.observations, m = l->policy.actions;
    free(l->inputs);
    free(l->endings);
    free(l->order);
    l->endings = NULL;
    l->order = NULL;
    double *next = l->inputs =
        lathe_alloc_data((size_t)(rows * (4 * n + 4 * m + 6)), sizeof(double), error);
    if (!next)
        return false;
    for (size_t i = 0; i < LATHE_COUNT(wide); i++, next += rows * n)
        *wide[i] = next;
    for (size_t i = 0; i < LATHE_COUNT(acted); i++, next += rows * m)
        *acted[i] = next;
    for (size_t i = 0; i < LATHE_COUNT(single); i++, next += rows)
        *single[i] = next;
    l->pulls = next;
    l->endings = lathe_alloc_data((size_t)rows, 1, error);
    l->order = lathe_alloc_data((size_t)rows, sizeof *l->order, error);
    return l->endings && l->order;
}

double lathe_ahac_learner_bytes(const lathe_ahac_simulator *simulator,
                                const lathe_ahac_recipe *recipe) {
    bool ppo = recipe->algorithm == AHAC_PPO;
    double steps = recipe->algorithm == AHAC_ADAPTIVE ? recipe->h_min : recipe->horizon;
    double rows = ppo ? AHAC_PPO_ENVS * AHAC_PPO_STEPS : recipe->envs * steps;
    double weights = 0, units = 0, widest = 0, inputs = simulator->observations;
    for (int i = 1; i < recipe->design.layers; i++) {
        double width = (double)recipe->design.widths[i];
        weights += inputs * width;
        units += inputs = width;
        widest = fmax(widest, width);
    }
    /* Each net has four numbers for a weight, and its activations for a whole window. */
    double nets = (ppo ? 2 : 3) * (4 * weights + rows * (3 * units + 2 * widest));
    double tape = ppo ? 0 : rows * simulator->size * (simulator->physics.substeps + 1);
    return sizeof(double) * (nets + tape + 4 * rows * simulator->observations);
}

bool lathe_ahac_learner_open(lathe_ahac_learner *l, const lathe_ahac_simulator *simulator,
                             const lathe_ahac_recipe *recipe, lathe_rng *rng, lathe_error *error) {
    bool ppo = recipe->algorithm == AHAC_PPO, adaptive = recipe->algorithm == AHAC_ADAPTIVE;
    int envs = ppo ? AHAC_PPO_ENVS : recipe->envs;
    *l = (lathe_ahac_learner){*recipe, .capacity = ppo        ? AHAC_PPO_STEPS
                                                   : adaptive ? recipe->h_max
                                                              : recipe->horizon};
    l->progress =
        (lathe_ahac_progress){.horizon = adaptive ? recipe->h_min : l->capacity, .ppo_rate = 5e-4};
    l->duals = lathe_alloc((size_t)l->capacity, sizeof(double));
    l->contact = lathe_alloc((size_t)l->capacity, sizeof(double));
    l->room = (int)l->progress.horizon;
    int64_t rows = (int64_t)envs * l->room;
    lathe_ahac_design design = recipe->design;
    design.normed = !ppo;
    if (!lathe_ahac_policy_open(&l->policy, design, simulator->observations, simulator->actions,
                                rows, rng, error))
        return false;
    design.widths[0] = simulator->observations;
    design.widths[design.layers] = 1;
    for (int i = 0; i < (ppo ? 1 : 2); i++)
        if (!lathe_ahac_net_open(&l->critics[i], &design, rows, !ppo, rng, error))
            return false;
    if (recipe->algorithm == AHAC_SHAC)
        memcpy(l->critics[1].weights, l->critics[0].weights,
               (size_t)l->critics[0].size * sizeof(double));
    if (!open_window(l, rows, error) || !lathe_ahac_batch_open(&l->batch, simulator, envs, error))
        return false;
    for (int env = 0; env < envs; env++)
        lathe_ahac_batch_reset(&l->batch, env, rng);
    return true;
}

void lathe_ahac_learner_free(lathe_ahac_learner *l) {
    lathe_ahac_batch_free(&l->batch);
    lathe_ahac_policy_free(&l->policy);
    lathe_ahac_net_free(&l->critics[0]);
    lathe_ahac_net_free(&l->critics[1]);
    free(l->duals);
    free(l->contact);
    free(l->inputs);
    free(l->endings);
    free(l->order);
    *l = (lathe_ahac_learner){0};
}

lathe_state lathe_ahac_learner_state(const lathe_ahac_learner *l) {
    lathe_state state = {0};
    int64_t lanes = (int64_t)l->batch.blocks * AHAC_LANES;
    lathe_state_add(&state, "states",
                    lathe_vector(LATHE_F64, l->batch.state, lanes * l->batch.simulator->size));
    lathe_state_add(&state, "ages", lathe_vector(LATHE_I64, l->batch.age, lanes));
    for (int i = 0; i < 2 && l->critics[i].weights; i++)
        lathe_state_add(&state, i ? "second_critic" : "critic",
                        lathe_ahac_net_training_state(&l->critics[i]));
    return state;
}

int lathe_ahac_learner_window(const lathe_ahac_learner *l) {
    const lathe_ahac_recipe *r = &l->recipe;
    bool pinned = r->algorithm == AHAC_ADAPTIVE && r->pin_horizon;
    return (int)(pinned ? fmin(fmax(r->pin_horizon, r->h_min), r->h_max)
                        : round(l->progress.horizon));
}

static void act(lathe_ahac_learner *l, int t, lathe_rng *rng) {
    int64_t envs = l->batch.count, first = t * envs, m = l->policy.actions;
    double *inputs = l->inputs + first * l->policy.observations, *noise = l->noise + first * m,
           *actions = l->actions + first * m;
    lathe_ahac_policy_look(&l->policy, &l->batch, inputs);
    const double *means = lathe_ahac_net_forward(&l->policy.actor, inputs, first, envs);
    memcpy(l->means + first * m, means, (size_t)(envs * m) * sizeof *means);
    lathe_fill_normal(rng, LATHE_F64, envs * m, 1, noise);
    for (int64_t j = 0; j < m; j++) {
        double deviation = exp(lathe_ahac_policy_log_deviations(&l->policy)[j]);
        for (int64_t i = j; i < envs * m; i += m)
            actions[i] = means[i] + (noise[i] *= deviation);
    }
    bool ppo = l->recipe.algorithm == AHAC_PPO;
    if (!ppo)
        lathe_kernels_of(LATHE_F64)->tanh(envs * m, actions, actions);
    lathe_ahac_batch_step(&l->batch, actions, ppo ? -1 : t);
}

static bool may_cut(const lathe_ahac_learner *l, int t, int env) {
    for (int back = 1; back < LEAST_STEPS_BETWEEN_CUTS; back++)
        if (back > t || l->endings[(t - back) * l->batch.count + env] != AHAC_GOING)
            return false;
    return l->recipe.algorithm == AHAC_CUTTING;
}

void lathe_ahac_roll_out(lathe_ahac_learner *l, lathe_rng *rng) {
    lathe_ahac_batch *batch = &l->batch;
    int64_t n = l->policy.observations;
    for (int t = 0, row = 0; t < l->h; t++) {
        lathe_ahac_batch_observe(batch);
        act(l, t, rng);
        lathe_ahac_policy_look(&l->policy, batch, l->next + row * n);
        for (int env = 0; env < batch->count; env++, row++) {
            lathe_ahac_ending ending = lathe_ahac_batch_ending(batch, env);
            bool lost = ending == AHAC_DIVERGED;
            l->rewards[row] = lost ? 0 : lathe_ahac_outcome(batch, env, AHAC_REWARD);
            l->signals[row] = lost ? 0 : lathe_ahac_outcome(batch, env, AHAC_CONTACT);
            if (lost)
                memset(l->next + row * n, 0, (size_t)n * sizeof(double));
            if (ending != AHAC_GOING)
                lathe_ahac_batch_reset(batch, env, rng);
            else if (l->signals[row] > l->recipe.cut && may_cut(l, t, env))
                ending = AHAC_CUT;
            l->endings[row] = (uint8_t)ending;
            l->progress.cuts += ending == AHAC_CUT;
            l->progress.diverged += lost;
        }
    }
}

void lathe_ahac_fill_targets(lathe_ahac_learner *l, double reward_scale, double lambda) {
    int envs = l->batch.count, rows = l->h * envs;
    for (int row = rows - 1; row >= 0; row--) {
        double ahead = l->endings[row] >= AHAC_FELL ? 0 : l->values[row];
        if (l->endings[row] <= AHAC_CUT && row + envs < rows)
            ahead = (1 - lambda) * ahead + lambda * l->targets[row + envs];
        l->targets[row] = reward_scale * l->rewards[row] + l->recipe.gamma * ahead;
    }
}

int64_t lathe_ahac_minibatch(lathe_ahac_learner *l, int part, const int64_t **rows_of) {
    int64_t all = (int64_t)l->h * l->batch.count, n = l->policy.observations;
    int64_t first = all * part / AHAC_MINIBATCHES,
            rows = all * (part + 1) / AHAC_MINIBATCHES - first;
    *rows_of = l->order + first;
    for (int64_t i = 0; i < rows; i++)
        memcpy(l->spare + i * n, l->inputs + (*rows_of)[i] * n, (size_t)n * sizeof(double));
    return rows;
}

double lathe_ahac_fit_critic(lathe_ahac_learner *l, lathe_ahac_net *critic, const int64_t *rows_of,
                             int64_t rows, lathe_ahac_adam adam) {
    if (!rows)
        return 0;
    const double *values = lathe_ahac_net_forward(critic, l->spare, 0, rows);
    double loss = 0;
    for (int64_t i = 0; i < rows; i++) {
        double gap = values[i] - l->targets[rows_of[i]];
        loss += gap * gap / (double)rows;
        l->errors[i] = 2 * gap / (double)rows;
    }
    lathe_ahac_net_backward(critic, l->spare, 0, rows, l->errors, true, NULL);
    lathe_ahac_net_update(critic, adam);
    return loss;
}

/* Memory follows the horizon, which in many runs stays far below h_max. */
static bool make_room(lathe_ahac_learner *l, lathe_error *error) {
    if (l->h <= l->room)
        return true;
    int64_t rows = (int64_t)l->h * l->batch.count;
    l->room = l->h;
    return lathe_ahac_net_reserve(&l->policy.actor, rows, error) &&
           lathe_ahac_net_reserve(&l->critics[0], rows, error) &&
           lathe_ahac_net_reserve(&l->critics[1], rows, error) && open_window(l, rows, error);
}

bool lathe_ahac_learner_iterate(lathe_ahac_learner *l, lathe_rng *rng, lathe_error *error) {
    bool ppo = l->recipe.algorithm == AHAC_PPO;
    lathe_ahac_progress *now = &l->progress, before = *now;
    l->h = lathe_ahac_learner_window(l);
    if (!make_room(l, error) || !lathe_ahac_batch_reserve(&l->batch, ppo ? 0 : l->h, error))
        return false;
    lathe_ahac_roll_out(l, rng);
    (ppo ? lathe_ahac_ppo_update : lathe_ahac_first_order_update)(l, rng);
    int64_t rows = (int64_t)l->h * l->batch.count;
    lathe_ahac_policy_absorb(&l->policy, l->inputs, rows);
    now->env_steps += (double)rows;
    now->iterations++;
    bool troubled =
        now->skipped > before.skipped || now->diverged - before.diverged > (double)rows / 100;
    now->troubled = troubled ? now->troubled + 1 : 0;
    int substeps = l->batch.simulator->physics.substeps;
    return now->troubled < MOST_TROUBLED ||
           lathe_fail(error, LATHE_FAILED,
                      "the simulation or its gradient blew up in %d windows in a row; try more "
                      "substeps, such as substeps=%d",
                      MOST_TROUBLED, 4 * substeps);
}

double lathe_ahac_learner_dual_mean(const lathe_ahac_learner *l) {
    double mean = 0;
    for (int t = 0; t < l->h; t++)
        mean += l->duals[t] / l->h;
    return mean;
}
