/* One request: w' = w - (H + damping I)^-1 g, with g and H those of the retained rows. */
#include "methods/unlearn/study.h"

#include "base/clock.h"
#include "methods/unlearn/solve.h"

#include <math.h>

enum { LANCZOS_STEPS = 100, PROBED_BATCHES = 10, MOST_LISSA_STEPS = 5000, MOST_CG_STEPS = 10000 };

#define KEEP(run, name, numbers, count)                                                            \
    lathe_keep(run, name, lathe_vector(LATHE_F64, numbers, count))

typedef struct {
    lathe_unlearn_study *study;
    size_t number; /* from 1 */
    lathe_unlearn_objective f;
    lathe_unlearn_rows retain;
    lathe_unlearn_figures *figures;
    const double *from;
    double *g, *x; /* the right-hand side, and the solution */
} problem;

bool lathe_unlearn_keys_moved(const lathe_unlearn_study *study) {
    return lathe_config_number(study->config, "damping") != study->damping ||
           lathe_json_get_number(study->config->values, "scale", 0) != study->scale;
}

static bool uses_lissa(const problem *p) {
    return lathe_config_is(p->study->config, "solver", "lissa");
}

/* With n = |U| + |R|, n grad F_D = |U| grad F_U + |R| grad F_R. */
static void measure_gradients(problem *p) {
    int64_t size = p->f.size, number = (int64_t)p->number;
    lathe_unlearn_rows forget = lathe_unlearn_select(p->study, number, number, false);
    double *own = lathe_unlearn_vector(p->f.context, size);
    double *whole = lathe_unlearn_vector(p->f.context, size);
    lathe_unlearn_gradient(&p->f, p->retain, p->g);
    lathe_unlearn_gradient(&p->f, forget, own);
    if (!lathe_ok(p->f.context))
        return;
    double share = (double)forget.count / (double)(forget.count + p->retain.count);
    lathe_unlearn_add(size, share, own, whole);
    lathe_unlearn_add(size, 1 - share, p->g, whole);
    p->figures->grad_norm_before = lathe_unlearn_norm(size, p->g);
    if (!lathe_config_has(p->study->config, "grad_bound"))
        p->figures->constants.grad_bound = lathe_unlearn_norm(size, whole);
    if (lathe_config_is(p->study->config, "gradient", "forget"))
        for (int64_t i = 0; i < size; i++)
            p->g[i] = -share / (1 - share) * own[i];
}

/* A step for the gradients, one for each Lanczos product, and one for each probed batch. The basis
 * is a hundred times the size of the model, so no checkpoint holds it: a resumed run catches up. */
static void measure(problem *p) {
    lathe_unlearn_study *study = p->study;
    lathe_unlearn_figures *figures = p->figures;
    int64_t batch = lathe_config_int(study->config, "lissa_batch");
    lathe_rng rng = lathe_random_of(study->run, "curvature", "start", (int64_t)p->number);
    lathe_arena_mark scope = lathe_scope_open(study->context);
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&p->f, p->retain);
    lathe_unlearn_lanczos lanczos = lathe_unlearn_lanczos_new(&p->f, LANCZOS_STEPS, &rng);
    int64_t steps = 1 + lanczos.steps + (uses_lissa(p) ? PROBED_BATCHES : 0);
    for (int64_t t; lathe_unlearn_step(study, steps, &t) && !lathe_unlearn_keys_moved(study);) {
        double began = lathe_clock();
        if (t == 0) {
            measure_gradients(p);
        } else if (t < lanczos.steps) {
            while (lanczos.done < t && lathe_unlearn_lanczos_step(&lanczos, &h))
                continue;
        } else if (t == lanczos.steps) {
            lathe_unlearn_spectrum spectrum = lathe_unlearn_lanczos_finish(&lanczos, &h);
            figures->constants.lambda_min = spectrum.least;
            figures->constants.lambda_max = spectrum.greatest;
        } else {
            rng = lathe_random(study->run, "batch");
            figures->batch_top =
                fmax(figures->batch_top, lathe_unlearn_batch_top(&p->f, p->retain, batch, &rng));
        }
        lathe_unlearn_count_time(study, LATHE_UNLEARN_RELEASED, began);
    }
    lathe_scope_close(study->context, scope);
}

/* Checks the damping, and settles LiSSA's scale and steps. */
static void plan(problem *p) {
    lathe_unlearn_study *study = p->study;
    lathe_unlearn_constants *c = &p->figures->constants;
    double least = study->damping + c->lambda_min;
    if (!(least > 0) && !lathe_config_bool(study->config, "uncertified"))
        lathe_unlearn_refuse_damping(&p->f.context->error, study->damping, c->lambda_min);
    if (!uses_lissa(p))
        return;
    double scale = study->scale ? study->scale : 1.5 * (study->damping + p->figures->batch_top);
    double steps = least > 0 ? fmin(ceil(5 * scale / least), MOST_LISSA_STEPS) : MOST_LISSA_STEPS;
    p->figures->scale = scale;
    c->lissa_steps = lathe_json_get_number(study->config->values, "lissa_steps", steps);
    lathe_settled(study->run, "scale", scale);
    lathe_settled(study->run, "lissa_steps", c->lissa_steps);
}

/* Draws the model as the step x / divisor would leave it. */
static void glimpse(problem *p, const double *x, double divisor) {
    if (!lathe_show_due(p->study->run))
        return;
    lathe_arena_mark scope = lathe_scope_open(p->f.context);
    double *w = lathe_unlearn_vector(p->f.context, p->f.size);
    if (w) {
        lathe_unlearn_add(p->f.size, 1, p->from, w);
        lathe_unlearn_add(p->f.size, -1 / divisor, x, w);
        lathe_unlearn_put(p->f.network, w);
        p->study->models[LATHE_UNLEARN_RELEASED].present = true;
        lathe_unlearn_show_forgetting(p->study);
        lathe_unlearn_put(p->f.network, p->from);
    }
    lathe_scope_close(p->f.context, scope);
}

static void by_lissa(problem *p) {
    lathe_unlearn_study *study = p->study;
    lathe_context *context = study->context;
    int64_t size = study->size, steps = (int64_t)p->figures->constants.lissa_steps;
    int64_t repeats = lathe_config_int(study->config, "lissa_repeats");
    int64_t batch = lathe_config_int(study->config, "lissa_batch");
    double scale = p->figures->scale, *term = lathe_unlearn_vector(context, size);
    KEEP(study->run, "term", term, size);
    for (int64_t t; term && lathe_unlearn_step(study, steps * repeats, &t) &&
                    !lathe_unlearn_keys_moved(study);) {
        double began = lathe_clock();
        if (t % steps == 0)
            memcpy(term, p->g, (size_t)size * sizeof *term);
        lathe_rng rng = lathe_random(study->run, "batch");
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_unlearn_hessian h =
            lathe_unlearn_hessian_at(&p->f, lathe_unlearn_draw(context, p->retain, batch, &rng));
        lathe_unlearn_lissa_step(&h, study->damping, scale, t % steps + 1, p->g, term);
        lathe_scope_close(context, scope);
        if (t % steps == steps - 1)
            lathe_unlearn_add(size, 1 / (scale * (double)repeats), term, p->x);
        lathe_unlearn_count_time(study, LATHE_UNLEARN_RELEASED, began);
        lathe_log_series(study->run, "step_norm", lathe_unlearn_norm(size, term) / scale);
        glimpse(p, term, scale);
    }
}

static void by_cg(problem *p) {
    lathe_unlearn_study *study = p->study;
    int64_t size = study->size;
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&p->f, p->retain);
    double *residual = lathe_unlearn_vector(study->context, 2 * size);
    if (!residual)
        return;
    double *direction = residual + size, goal = 1e-10 * lathe_unlearn_norm(size, p->g);
    lathe_unlearn_add(size, 1, p->g, residual);
    lathe_unlearn_add(size, 1, p->g, direction);
    KEEP(study->run, "search", residual, 2 * size);
    for (int64_t t; lathe_unlearn_step(study, INT64_MAX, &t) && !lathe_unlearn_keys_moved(study);) {
        double began = lathe_clock();
        double left = lathe_unlearn_cg_step(&h, study->damping, p->x, residual, direction);
        lathe_unlearn_count_time(study, LATHE_UNLEARN_RELEASED, began);
        lathe_log_series(study->run, "step_norm", lathe_unlearn_norm(size, p->x));
        glimpse(p, p->x, 1);
        if (!(left > goal) || t + 1 == MOST_CG_STEPS)
            break;
    }
}

static void take_step(problem *p, double *estimate) {
    lathe_unlearn_figures *figures = p->figures;
    lathe_unlearn_constants *c = &figures->constants;
    int64_t size = p->f.size;
    double *work = lathe_unlearn_vector(p->f.context, size);
    lathe_unlearn_hessian h = lathe_unlearn_hessian_at(&p->f, p->retain);
    if (!lathe_unlearn_product(&h, c->damping, p->x, work))
        return;
    double miss = lathe_unlearn_distance(size, work, p->g);
    figures->solver_residual = miss > 0 ? miss / lathe_unlearn_norm(size, p->g) : miss;
    for (int64_t i = 0; i < size; i++)
        estimate[i] = p->from[i] - p->x[i];
    lathe_unlearn_put(p->f.network, estimate);
    lathe_unlearn_gradient(&p->f, p->retain, work);
    figures->grad_norm_after = lathe_unlearn_norm(size, work);
    c->max_norm = fmax(c->max_norm,
                       fmax(lathe_unlearn_norm(size, p->from), lathe_unlearn_norm(size, estimate)));
    figures->bound = lathe_unlearn_bound_of(c, uses_lissa(p)).total;
    lathe_log_series(p->study->run, "grad_norm_before", figures->grad_norm_before);
    lathe_log_series(p->study->run, "grad_norm_after", figures->grad_norm_after);
}

static void solve(problem *p, double *estimate) {
    lathe_unlearn_study *study = p->study;
    lathe_run *run = study->run;
    lathe_unlearn_stage(study, "curvature", p->number);
    KEEP(run, "figures", p->figures, sizeof *p->figures / sizeof(double));
    KEEP(run, "gradient", p->g, study->size);
    if (lathe_stage_enter(run))
        measure(p);
    lathe_stage_close(run);
    if (lathe_stopping(run) || !lathe_ok(study->context) || lathe_unlearn_keys_moved(study))
        return;
    plan(p);
    lathe_unlearn_stage(study, "solve", p->number);
    KEEP(run, "solution", p->x, study->size);
    if (lathe_stage_enter(run))
        (uses_lissa(p) ? by_lissa : by_cg)(p);
    lathe_stage_close(run);
    if (!lathe_stopping(run) && !lathe_unlearn_keys_moved(study))
        take_step(p, estimate);
}

/* Lanczos's basis, a dozen more vectors, the retained rows, and LiSSA's batch. */
double lathe_unlearn_newton_bytes(const lathe_unlearn_study *study) {
    double size = (double)study->size, rows = (double)study->all.count;
    if (lathe_config_is(study->config, "solver", "lissa"))
        rows += lathe_config_number(study->config, "lissa_batch");
    return sizeof(double) *
           (size * (fmin(LANCZOS_STEPS, size) + 12) + rows * (double)(study->blank.inputs + 2));
}

void lathe_unlearn_newton(lathe_unlearn_study *study, size_t request) {
    lathe_unlearn_request *own = &study->requests[request];
    own->figures = (lathe_unlearn_figures){.constants = lathe_unlearn_constants_of(study->config)};
    own->figures.constants.n_params = (double)study->size;
    lathe_arena_mark scope = lathe_scope_open(study->context);
    problem p = {.study = study,
                 .number = request + 1,
                 .f = lathe_unlearn_objective_of(study, LATHE_UNLEARN_RELEASED),
                 .retain = lathe_unlearn_select(study, -1, (int64_t)request + 1, true),
                 .figures = &own->figures,
                 .from = request ? own[-1].estimate : study->start,
                 .g = lathe_unlearn_vector(study->context, study->size),
                 .x = lathe_unlearn_vector(study->context, study->size)};
    if (lathe_ok(study->context)) {
        lathe_unlearn_put(p.f.network, p.from);
        solve(&p, own->estimate);
    }
    lathe_scope_close(study->context, scope);
}
