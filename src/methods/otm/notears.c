/* NOTEARS's augmented Lagrangian. The MLP solves each problem by Adam. The linear model solves for
 * W and then for A by L-BFGS, with W split into two parts >= 0 so that its sparsity term is smooth.
 * A step is a bounded number of L-BFGS iterations, so a long solve can be paused and steered. */
#include "methods/otm/learner.h"

#include "methods/otm/acyclic.h"
#include "numeric/lbfgs.h"

#include <math.h>

enum { MOST_SOLVES = 100, MOST_EDGE_STEPS = 30, MOST_IMPUTER_STEPS = 4 };
static const double STEP_WORK = 5e8; /* multiply-adds */

static double measure_cycles(lathe_otm_learner *learner) {
    lathe_otm_model_strengths(learner->model, learner->strengths);
    return learner->progress.h = lathe_otm_trace_exp(
               learner->model->sample.width, learner->strengths, learner->slope, learner->work);
}

static double edge_objective(void *context, const double *parts, double *gradient) {
    lathe_otm_learner *learner = context;
    lathe_otm_model *model = learner->model;
    lathe_otm_progress *progress = &learner->progress;
    int64_t size = model->edge_size;
    double l1 = learner->rates.l1;
    model->f64->sub(size, parts, 1, parts + size, 1, model->parameters);
    progress->loss = lathe_otm_model_evaluate(model, learner->rates.eta, LATHE_OTM_IMPUTER_HELD) +
                     l1 * model->f64->sum(2 * size, parts);
    double h = measure_cycles(learner);
    lathe_otm_add_cycle_gradient(learner, progress->alpha + progress->rho * h);
    lathe_otm_zero_blocked(learner, model->gradient);
    for (int64_t i = 0; i < size; i++) {
        gradient[i] = l1 + model->gradient[i];
        gradient[size + i] = l1 - model->gradient[i];
    }
    return progress->loss + progress->alpha * h + progress->rho * h * h / 2;
}

static double imputer_objective(void *context, const double *imputer, double *gradient) {
    const lathe_otm_learner *learner = context;
    lathe_otm_model *model = learner->model;
    lathe_otm_copy(model->edge_size, imputer, model->parameters + model->causal_size);
    double value = lathe_otm_model_evaluate(model, learner->rates.eta, LATHE_OTM_JOINT);
    lathe_otm_copy(model->edge_size, model->gradient + model->causal_size, gradient);
    return value;
}

/* Leaves the model at the best point found. True if that is the minimum. `work` is an evaluation's.
 */
static bool minimise(lathe_otm_learner *learner, lathe_lbfgs problem, double *x, double work) {
    lathe_descent descent;
    problem.context = learner;
    problem.iterations = (int64_t)fmin(fmax(STEP_WORK / (work + 1e6), 3), 500);
    problem.value_tolerance = 2.2e-9; /* both as in SciPy, which the reference code calls */
    problem.gradient_tolerance = 1e-5;
    problem.cancel = learner->context->cancel;
    double *gradient = lathe_otm_numbers(learner->context, problem.size);
    if (!gradient || !lathe_lbfgs_minimise(&problem, x, &descent, &learner->context->error))
        return true;
    problem.f(learner, x, gradient);
    return descent.converged || !isfinite(descent.value);
}

/* One step of the linear model's solve. True once it is over. */
static bool search_step(lathe_otm_learner *learner, double *x) {
    lathe_otm_model *model = learner->model;
    lathe_otm_progress *progress = &learner->progress;
    int64_t size = model->edge_size, d = model->sample.width;
    progress->step++;
    if (progress->imputer_turn != 0) {
        lathe_otm_copy(size, model->parameters + model->causal_size, x);
        lathe_lbfgs problem = {imputer_objective, .size = size};
        return minimise(learner, problem, x, 6 * (double)(model->batch * size)) ||
               progress->step >= MOST_IMPUTER_STEPS;
    }
    lathe_otm_model_evaluate(model, learner->rates.eta, LATHE_OTM_JOINT); /* completes the table */
    model->f64->relu(size, model->parameters, x);
    model->f64->sub(size, x, 1, model->parameters, 1, x + size);
    lathe_lbfgs problem = {edge_objective, .size = 2 * size, .low = x + 2 * size};
    if (!minimise(learner, problem, x, 12 * (double)(d * size)) && progress->step < MOST_EDGE_STEPS)
        return false;
    progress->step = 0;
    progress->imputer_turn = model->has_gaps;
    return !model->has_gaps;
}

static void end_solve(lathe_otm_learner *learner) {
    lathe_otm_model *model = learner->model;
    lathe_otm_progress *progress = &learner->progress;
    double h = measure_cycles(learner), *accepted = learner->memory + 2 * model->size;
    if (h <= progress->h_met / 4) {
        progress->alpha += progress->rho * h;
        progress->h_met = h;
        lathe_otm_copy(model->causal_size, model->parameters, accepted);
    } else {
        progress->rho *= 10;
    }
    progress->step = progress->imputer_turn = 0;
    progress->finished = ++progress->round >= MOST_SOLVES || h <= 1e-8 || progress->rho >= 1e16;
    /* As in the reference code, a linear solve that fell short is started again. */
    if (h != progress->h_met && !model->shape.hidden && progress->finished == 0) {
        lathe_otm_copy(model->causal_size, accepted, model->parameters);
        lathe_otm_zero_blocked(learner, model->parameters); /* one may be newer than that start */
    }
}

void lathe_otm_notears_step(lathe_otm_learner *learner) {
    lathe_otm_progress *progress = &learner->progress;
    bool solved;
    if (learner->model->shape.hidden) {
        double h = measure_cycles(learner);
        /* Adam's jitter makes faint cycles, which pull on the real edges like rho lr^4. At a fixed
         * rate they would erase the whole graph before rho reached its limit. */
        learner->rates.lr *= fmin(1, pow(1e3 / progress->rho, 0.25));
        lathe_otm_descend(learner, 1, progress->alpha + progress->rho * h, learner->plan.steps);
        solved = ++progress->step >= (double)learner->plan.steps;
    } else {
        lathe_arena_mark mark = lathe_arena_here(&learner->context->arena);
        double *x = lathe_otm_numbers(learner->context, 4 * learner->model->edge_size);
        solved = x && search_step(learner, x); /* the second half of x is the bound, 0 */
        lathe_arena_release(&learner->context->arena, mark);
    }
    if (solved)
        end_solve(learner);
}
