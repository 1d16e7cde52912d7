#include "methods/otm/learner.h"

#include "methods/otm/acyclic.h"

#include <math.h>

enum { STAGES = 4, PLUG_IN_ROUNDS = 10, IMPUTER_STEPS = 200 };

lathe_otm_learner *lathe_otm_learner_new(lathe_context *context, lathe_otm_model *model,
                                         lathe_otm_plan plan) {
    lathe_otm_learner *learner = lathe_otm_zeros(context, 1, sizeof *learner);
    if (!learner || !model)
        return NULL;
    int64_t d = model->sample.width;
    *learner = (lathe_otm_learner){context, model, plan, .progress = {.rho = 1, .h_met = INFINITY}};
    learner->memory_size = (plan.kind == LATHE_OTM_NOTEARS ? 3 : 2) * model->size;
    learner->memory = lathe_otm_numbers(context, learner->memory_size);
    learner->strengths = lathe_otm_numbers(context, d * d);
    learner->slope = lathe_otm_numbers(context, d * d);
    learner->work = lathe_otm_numbers(context, 4 * d * d);
    if (plan.kind == LATHE_OTM_PLUG_IN)
        learner->table = lathe_otm_numbers(context, model->sample.rows * d);
    return lathe_ok(context) ? learner : NULL;
}

static int64_t stage_steps(const lathe_otm_plan *plan, int64_t stage) {
    return plan->paper_schedule && stage == STAGES - 1 ? plan->steps * 8 / 5 : plan->steps;
}

int64_t lathe_otm_plan_steps(const lathe_otm_plan *plan) {
    if (plan->kind == LATHE_OTM_DAGMA)
        return (STAGES - 1) * plan->steps + stage_steps(plan, STAGES - 1);
    return plan->kind == LATHE_OTM_PLUG_IN ? PLUG_IN_ROUNDS * (1 + IMPUTER_STEPS) : 0;
}

int64_t lathe_otm_learner_draws(const lathe_otm_learner *learner, int64_t step) {
    bool searching = learner->plan.kind == LATHE_OTM_NOTEARS && !learner->model->shape.hidden;
    return searching ? (int64_t)learner->progress.round : step;
}

void lathe_otm_zero_blocked(const lathe_otm_learner *learner, double *vector) {
    int64_t d = learner->model->sample.width, group = learner->model->group;
    for (int64_t edge = 0; edge < d * d; edge++)
        if (learner->plan.blocked[edge])
            memset(vector + edge * group, 0, (size_t)group * sizeof *vector);
}

void lathe_otm_add_cycle_gradient(const lathe_otm_learner *learner, double factor) {
    const lathe_otm_model *model = learner->model;
    for (int64_t edge = 0, i = 0; i < model->edge_size; edge++)
        for (int64_t end = i + model->group; i < end; i++)
            model->gradient[i] += 2 * factor * learner->slope[edge] * model->parameters[i];
}

/* Moves the parameters from `first` on. Adam starts afresh at step 0. */
static void adam(lathe_otm_learner *learner, int64_t first, double rate, double step) {
    const lathe_otm_model *model = learner->model;
    double beta1 = learner->plan.paper_schedule ? 0.99 : 0.9, beta2 = 0.999;
    if (step == 0)
        model->f64->fill(2 * model->size, 0, learner->memory);
    lathe_adam_update update = {.gradient_scale = 1,
                                .beta1 = beta1,
                                .beta2 = beta2,
                                .shrink = 1,
                                .rate = rate / (1 - pow(beta1, step + 1)),
                                .root_scale = 1 / sqrt(1 - pow(beta2, step + 1)),
                                .epsilon = 1e-8};
    model->f64->adam(model->size - first, &update, model->gradient + first, learner->memory + first,
                     learner->memory + model->size + first, model->parameters + first);
}

void lathe_otm_descend(lathe_otm_learner *learner, double weight, double cycle_factor,
                       int64_t steps) {
    lathe_otm_model *model = learner->model;
    lathe_otm_progress *progress = &learner->progress;
    double l1 = learner->rates.l1, sizes = 0;
    progress->loss = lathe_otm_model_evaluate(model, learner->rates.eta, LATHE_OTM_JOINT);
    for (int64_t i = 0; i < model->edge_size; i++) {
        sizes += fabs(model->parameters[i]);
        model->gradient[i] += model->parameters[i] == 0 ? 0 : copysign(l1, model->parameters[i]);
    }
    progress->loss += l1 * sizes;
    model->f64->scale(model->size, weight, model->gradient, model->gradient);
    lathe_otm_add_cycle_gradient(learner, cycle_factor);
    lathe_otm_zero_blocked(learner, model->gradient);
    double fall = learner->plan.paper_schedule ? 0 : 0.9 * progress->step / (double)steps;
    adam(learner, 0, learner->rates.lr * (1 - fall), progress->step);
    lathe_otm_zero_blocked(learner, model->parameters); /* momentum outlives a new block */
}

static void count_step(lathe_otm_progress *progress, int64_t steps, int64_t rounds) {
    if (++progress->step < (double)steps)
        return;
    progress->step = 0;
    progress->finished = ++progress->round >= (double)rounds;
}

/* Shrinks the edges until h is defined. Only a rate far too large needs more than a few turns, and
 * then each turn shrinks more. */
static double enter_domain(const lathe_otm_learner *learner, double s) {
    lathe_otm_model *model = learner->model;
    double h = INFINITY, factor = 0.98;
    for (int turn = 0; turn < 40 && isinf(h); turn++) {
        if (turn > 0)
            model->f64->scale(model->edge_size, factor, model->parameters, model->parameters);
        factor = turn < 20 ? factor : factor * factor;
        lathe_otm_model_strengths(model, learner->strengths);
        h = lathe_otm_log_det(model->sample.width, learner->strengths, s, learner->slope,
                              learner->work);
    }
    return h;
}

/* Two columns that fit equally well both ways, such as identical ones, would sit on the saddle
 * between their two edges and get neither. A thousandth tips them towards the table's order. */
static void break_ties(const lathe_otm_model *model) {
    int64_t d = model->sample.width;
    for (int64_t i = 1; i < d; i++)
        model->f64->scale(i, 1 - 1e-3, model->parameters + i * d, model->parameters + i * d);
}

static void dagma_step(lathe_otm_learner *learner) {
    lathe_otm_progress *progress = &learner->progress;
    bool linear = !learner->model->shape.hidden;
    int64_t steps = stage_steps(&learner->plan, (int64_t)progress->round);
    progress->h = enter_domain(learner, linear ? 1 - 0.1 * progress->round : 1);
    lathe_otm_descend(learner, pow(0.1, progress->round + !linear), 1, steps);
    if (linear && progress->step == 0)
        break_ties(learner->model);
    count_step(progress, steps, STAGES);
}

static void plug_in_step(lathe_otm_learner *learner, lathe_rng *rng) {
    lathe_otm_model *model = learner->model;
    lathe_otm_progress *progress = &learner->progress;
    int64_t rows = model->sample.rows, d = model->sample.width;
    if (progress->step == 0) {
        lathe_otm_model_fill(model, rows, model->sample.x, learner->table);
        learner->plan.plug_in(learner->plan.plug_in_context, rows, d, learner->table,
                              model->parameters, &learner->context->error);
        lathe_otm_zero_blocked(learner, model->parameters);
        lathe_otm_model_strengths(model, learner->strengths);
        progress->h = lathe_otm_trace_exp(d, learner->strengths, learner->slope, learner->work);
        lathe_otm_model_draw(model, rng);
    }
    progress->loss = lathe_otm_model_evaluate(model, learner->rates.eta, LATHE_OTM_JOINT);
    if (progress->step > 0)
        adam(learner, model->causal_size, learner->rates.lr, progress->step - 1);
    count_step(progress, 1 + IMPUTER_STEPS, PLUG_IN_ROUNDS);
    progress->finished = progress->finished || !model->has_gaps;
}

void lathe_otm_learner_step(lathe_otm_learner *learner, lathe_otm_rates rates, lathe_rng *rng) {
    learner->rates = rates;
    lathe_otm_zero_blocked(learner, learner->model->parameters);
    lathe_otm_model_draw(learner->model, rng);
    if (learner->plan.kind == LATHE_OTM_DAGMA)
        dagma_step(learner);
    else if (learner->plan.kind == LATHE_OTM_NOTEARS)
        lathe_otm_notears_step(learner);
    else
        plug_in_step(learner, rng);
}
