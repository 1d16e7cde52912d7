/* AHAC, its cutting variant and SHAC: the actor follows the simulator's own gradient. */
#include "methods/ahac/learner.h"

#include <math.h>

/* Whether an environment's sum of rewards is closed after this row. */
static bool closes(const lathe_ahac_learner *l, int row) {
    return l->endings[row] != AHAC_GOING || row >= (l->h - 1) * l->batch.count;
}

/* What the loss gains by a unit of the value of a row's next state. */
static double value_weight(const lathe_ahac_learner *l, int row) {
    bool counts = closes(l, row) && l->endings[row] < AHAC_FELL;
    return counts ? -l->recipe.gamma * l->discounts[row] / (l->h * l->batch.count) : 0;
}

/* V = min(V1, V2), or SHAC's copy. Sets `pulls` to the loss's gradient in `next` through it. */
static void evaluate_next(lathe_ahac_learner *l) {
    int rows = l->h * l->batch.count, first = l->recipe.algorithm == AHAC_SHAC;
    const double *v[2];
    v[1] = lathe_ahac_net_forward(&l->critics[1], l->next, 0, rows);
    v[0] = first ? v[1] : lathe_ahac_net_forward(&l->critics[0], l->next, 0, rows);
    for (int c = 1; c >= first; c--) {
        for (int row = 0; row < rows; row++) {
            int lesser = v[1][row] <= v[0][row];
            l->values[row] = v[lesser][row];
            l->errors[row] = c == lesser ? value_weight(l, row) : 0;
        }
        lathe_ahac_net_backward(&l->critics[c], l->next, 0, rows, l->errors, false,
                                c ? l->pulls : l->spare);
    }
    for (int64_t i = 0; !first && i < (int64_t)rows * l->policy.observations; i++)
        l->pulls[i] += l->spare[i];
}

static double penalty_weight(const lathe_ahac_learner *l, int t) {
    return l->recipe.penalty ? l->duals[t] / l->h : 0;
}

static void clear_adjoint(lathe_ahac_batch *batch, int env) {
    for (int i = 0; i < batch->simulator->size; i++)
        *lathe_ahac_adjoint(batch, env, i) = 0;
}

/* `spare` holds the gradient in the next step's inputs. */
static void seed_step(lathe_ahac_learner *l, int t, const double *scales) {
    lathe_ahac_batch *batch = &l->batch;
    int envs = batch->count, n = l->policy.observations;
    for (int env = 0; env < envs; env++) {
        int row = t * envs + env;
        const double *pull =
            closes(l, row) ? l->pulls + (int64_t)row * n : l->spare + (int64_t)env * n;
        if (closes(l, row))
            clear_adjoint(batch, env);
        for (int i = 0; i < n; i++)
            *lathe_ahac_cell(batch->seeds, batch->outcomes, env, AHAC_OBSERVATION + i) =
                pull[i] * scales[i];
        *lathe_ahac_cell(batch->seeds, batch->outcomes, env, AHAC_REWARD) =
            -l->discounts[row] / (l->h * envs);
        *lathe_ahac_cell(batch->seeds, batch->outcomes, env, AHAC_CONTACT) =
            l->signals[row] ? penalty_weight(l, t) / l->recipe.threshold * l->signals[row] /
                                  (envs * l->contact[t])
                            : 0;
    }
}

static void step_actor_back(lathe_ahac_learner *l, int t) {
    lathe_ahac_batch *batch = &l->batch;
    lathe_ahac_net *actor = &l->policy.actor;
    const lathe_ahac_robot *robot = &batch->simulator->robot;
    int64_t m = l->policy.actions, first = (int64_t)t * batch->count;
    double *d = l->means; /* which are done with */
    for (int env = 0; env < batch->count; env++) {
        if (l->endings[first + env] == AHAC_DIVERGED)
            clear_adjoint(batch, env);
        for (int j = 0; j < m; j++) {
            double *ctrl = lathe_ahac_adjoint(batch, env, lathe_ahac_ctrl_at(robot) + j),
                   a = l->actions[(first + env) * m + j];
            d[env * m + j] =
                *ctrl * (robot->motors[j].range[1] - robot->motors[j].range[0]) / 2 * (1 - a * a);
            actor->gradient[actor->size - m + j] +=
                d[env * m + j] * l->noise[(first + env) * m + j];
            *ctrl = 0;
        }
    }
    lathe_ahac_net_backward(actor, l->inputs + first * l->policy.observations, first, batch->count,
                            d, true, l->spare);
}

/* -(sum of J) / (N h) + (1 / h) sum over t of phi_t (c_t / C - 1) */
double lathe_ahac_actor_loss(lathe_ahac_learner *l) {
    int envs = l->batch.count, rows = l->h * envs;
    for (int row = 0; row < rows; row++)
        l->discounts[row] =
            row < envs || closes(l, row - envs) ? 1 : l->recipe.gamma * l->discounts[row - envs];
    evaluate_next(l);
    double loss = 0, scales[4 * AHAC_MOST_DOFS];
    lathe_ahac_policy_scales(&l->policy, scales);
    for (int t = l->h - 1; t >= 0; t--) {
        double squares = 0;
        for (int row = t * envs; row < (t + 1) * envs; row++) {
            squares += l->signals[row] * l->signals[row];
            loss +=
                value_weight(l, row) * l->values[row] - l->discounts[row] * l->rewards[row] / rows;
        }
        l->contact[t] = sqrt(squares / envs);
        loss += penalty_weight(l, t) * (l->contact[t] / l->recipe.threshold - 1);
        seed_step(l, t, scales);
        lathe_ahac_batch_step_back(&l->batch, t);
        step_actor_back(l, t);
    }
    return loss;
}

static lathe_ahac_adam adam_at(const lathe_ahac_learner *l, double rate) {
    double done = fmin(l->progress.env_steps / l->recipe.steps, 1);
    return (lathe_ahac_adam){rate + done * (fmin(1e-5, rate) - rate), 0.7, 0.95, 1};
}

static void train_critics(lathe_ahac_learner *l, lathe_rng *rng) {
    enum { PATIENCE = 4 };
    bool shac = l->recipe.algorithm == AHAC_SHAC;
    int count = shac ? 1 : 2;
    double earlier[PATIENCE] = {0};
    lathe_ahac_fill_targets(l, 1, l->recipe.lambda);
    for (int pass = 0; pass < l->recipe.critic_passes; pass++) {
        double loss = 0;
        lathe_rng_permutation(rng, l->order, (int64_t)l->h * l->batch.count);
        for (int part = 0; part < AHAC_MINIBATCHES; part++) {
            const int64_t *rows_of;
            int64_t rows = lathe_ahac_minibatch(l, part, &rows_of);
            for (int c = 0; c < count; c++)
                loss += lathe_ahac_fit_critic(l, &l->critics[c], rows_of, rows,
                                              adam_at(l, l->recipe.critic_lr));
        }
        l->progress.critic_loss = loss /= AHAC_MINIBATCHES * count;
        if (!shac && pass >= PATIENCE && fabs(loss - earlier[pass % PATIENCE]) / PATIENCE < 0.2)
            break;
        earlier[pass % PATIENCE] = loss;
    }
    double *copy = l->critics[1].weights, kept = l->recipe.copy_weight;
    for (int64_t i = 0; shac && i < l->critics[0].size; i++)
        copy[i] = kept * copy[i] + (1 - kept) * l->critics[0].weights[i];
}

/* As published, a violation lengthens the horizon. */
static void adapt_horizon(lathe_ahac_learner *l) {
    const lathe_ahac_recipe *r = &l->recipe;
    double alpha = r->dual_lr * l->h * l->batch.count / r->steps, sum = 0;
    for (int t = 0; t < l->capacity; t++) {
        l->duals[t] =
            t < l->h ? fmax(0, l->duals[t] + alpha * (l->contact[t] / r->threshold - 1)) : 0;
        sum += l->duals[t];
    }
    l->progress.horizon = r->pin_horizon ? l->h : fmin(r->h_max, l->progress.horizon + alpha * sum);
}

void lathe_ahac_first_order_update(lathe_ahac_learner *l, lathe_rng *rng) {
    lathe_ahac_actor_loss(l);
    l->progress.gradient_norm =
        lathe_ahac_net_update(&l->policy.actor, adam_at(l, l->recipe.actor_lr));
    l->progress.skipped += !isfinite(l->progress.gradient_norm);
    train_critics(l, rng);
    if (l->recipe.algorithm == AHAC_ADAPTIVE)
        adapt_horizon(l);
}
