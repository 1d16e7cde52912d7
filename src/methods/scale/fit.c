#include "methods/scale/fit.h"

#include "base/pool.h"
#include "methods/scale/objective.h"
#include "tensor/kernels.h"

#include <math.h>

/* Choosing the runs. */

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

static int by_ratio(const void *first, const void *second) {
    const lathe_scale_run *a = first, *b = second;
    int order = compare(a->tokens / a->params, b->tokens / b->params);
    order = order ? order : compare(a->params, b->params);
    return order ? order : compare(a->loss, b->loss);
}

static int by_loss(const void *first, const void *second) {
    const lathe_scale_run *a = first, *b = second;
    return a->loss != b->loss ? compare(a->loss, b->loss) : by_ratio(a, b);
}

bool lathe_scale_problem_make(lathe_scale_problem *problem, const lathe_scale_runs *runs,
                              lathe_scale_fit_options options, lathe_error *error) {
    *problem = (lathe_scale_problem){options, .count = runs->count};
    if (runs->count < LATHE_SCALE_FEWEST_RUNS)
        return lathe_refuse(error,
                            "data: a law has five coefficients, so it takes at least %d runs; %s "
                            "has %zu that can be used, and %zu that cannot",
                            LATHE_SCALE_FEWEST_RUNS, runs->name, runs->count, runs->skipped);
    if ((size_t)options.drop_worst > runs->count - LATHE_SCALE_FEWEST_RUNS)
        return lathe_refuse(error, "drop_worst: a fit takes at least %d of the %zu runs",
                            LATHE_SCALE_FEWEST_RUNS, runs->count);
    size_t kept = runs->count - (size_t)options.drop_worst;
    lathe_scale_run *all = problem->runs = lathe_duplicate(runs->items, runs->count, sizeof *all);
    qsort(all, runs->count, sizeof *all, by_loss);
    qsort(all, kept, sizeof *all, by_ratio);
    for (size_t i = 0; i < kept; i++)
        problem->fitted += all[i].tokens / all[i].params <= options.cutoff * (1 + 1e-9);
    problem->held = kept - problem->fitted;
    const lathe_scale_run *last = &all[LATHE_SCALE_FEWEST_RUNS - 1];
    return problem->fitted >= LATHE_SCALE_FEWEST_RUNS ||
           lathe_refuse(error, "cutoff: leaves %zu runs, and a fit takes %d; raise it to %s",
                        problem->fitted, LATHE_SCALE_FEWEST_RUNS,
                        lathe_format_up(last->tokens / last->params, 3).text);
}

void lathe_scale_problem_free(lathe_scale_problem *problem) {
    free(problem->runs);
    *problem = (lathe_scale_problem){0};
}

static double along(const lathe_scale_run *run, int axis) {
    const double values[] = {run->params, run->tokens, run->tokens / run->params};
    return values[axis];
}

static lathe_scale_span span_of(const lathe_scale_problem *problem, int axis) {
    lathe_scale_span span = {INFINITY, 0};
    for (size_t i = 0; i < problem->fitted; i++) {
        span.low = fmin(span.low, along(&problem->runs[i], axis));
        span.high = fmax(span.high, along(&problem->runs[i], axis));
    }
    return span;
}

static bool has_three_values(const lathe_scale_problem *problem, int axis) {
    lathe_scale_span span = span_of(problem, axis);
    for (size_t i = 0; i < problem->fitted; i++) {
        double value = along(&problem->runs[i], axis);
        if (value > span.low * (1 + 1e-9) && value < span.high * (1 - 1e-9))
            return true;
    }
    return false;
}

static lathe_scale_sample sample_of(const lathe_scale_problem *problem) {
    return lathe_scale_sample_of(problem->runs, problem->fitted, problem->options.huber_delta);
}

const char *lathe_scale_unidentifiable(const lathe_scale_problem *problem) {
    if (!has_three_values(problem, LATHE_SCALE_PARAMS))
        return "the runs have fewer than three model sizes";
    if (!has_three_values(problem, LATHE_SCALE_TOKENS))
        return "the runs have fewer than three token counts";
    lathe_scale_sample s = sample_of(problem);
    const lathe_kernels *kernels = lathe_kernels_of(LATHE_F64);
    double correlation = kernels->dot(s.count, s.x, s.y) / sqrt(kernels->sum_squares(s.count, s.x) *
                                                                kernels->sum_squares(s.count, s.y));
    free(s.x);
    return correlation > 0.99    ? "size and tokens rise together, as at a single ratio"
           : correlation < -0.99 ? "tokens fall as size rises, as at a single compute budget"
                                 : NULL;
}

/* Starts and draws. */

typedef struct {
    const lathe_scale_problem *problem;
    lathe_scale_sample runs;
    lathe_rng rng;
    int64_t first;
    lathe_scale_law *laws; /* [count] */
    double *values;        /* [count] for starts */
    double guessed;        /* the objective that the guess leads to */
} batch;

/* alpha, beta in 0, 0.5 .. 2; ln E in -1, -0.5 .. 1; ln A, ln B in 0, 5 .. 25. */
static lathe_scale_law grid_point(int index) {
    int a = index % 6, b = index / 6 % 6, e = index / 36 % 5, alpha = index / 180 % 5,
        beta = index / 900;
    return (lathe_scale_law){{exp(5 * a), exp(5 * b), exp(e / 2.0 - 1), alpha / 2.0, beta / 2.0}};
}

static void try_start(void *context, int64_t index) {
    batch *work = context;
    int64_t number = work->first + index, starts = work->problem->options.starts;
    if (!lathe_still_wanted(work->problem->cancel, NULL))
        return;
    lathe_rng rng = lathe_rng_split(&work->rng, (uint64_t)number);
    int point =
        starts < LATHE_SCALE_GRID ? (int)lathe_rng_below(&rng, LATHE_SCALE_GRID) : (int)number;
    lathe_scale_sample runs = work->runs;
    lathe_scale_law *law = &work->laws[index];
    *law = number < starts ? grid_point(point) : lathe_scale_guess(&runs);
    double value = lathe_scale_descend(&runs, NULL,
                                       number < starts ? LATHE_SCALE_ROUGH : LATHE_SCALE_FINE, law);
    /* A start that has settled far above the guess's optimum has mostly lost a term, and would
     * only make that smaller still. The slack covers the rounding of floats. */
    if (isfinite(value) && value <= 2 * work->guessed + 1e-10 * (double)runs.count) {
        lathe_scale_set_axes(&runs, law);
        value = lathe_scale_descend(&runs, NULL, LATHE_SCALE_FINE, law);
    }
    work->values[index] = value;
}

int64_t lathe_scale_start_count(const lathe_scale_problem *problem) {
    return problem->options.starts + 1;
}

static void keep_best(lathe_scale_fit *fit, const lathe_scale_law *law, double value) {
    bool first = fit->tried++ == 0;
    bool same =
        !first && fabs(value - fit->objective) <= 1e-6 * fmin(value, fit->objective) + 1e-20;
    fit->agreeing += same;
    if (first || value < fit->objective)
        *fit = (lathe_scale_fit){*law, value, fit->tried, same ? fit->agreeing : 1};
}

bool lathe_scale_try_starts(const lathe_scale_problem *problem, int64_t count, lathe_scale_fit *fit,
                            lathe_error *error) {
    int64_t first = (int64_t)fit->tried, left = lathe_scale_start_count(problem) - first;
    count = count < left ? count : left;
    batch work = {problem,
                  sample_of(problem),
                  lathe_rng_seeded(problem->options.seed, "starts"),
                  first,
                  .laws = lathe_alloc((size_t)count, sizeof *work.laws),
                  .values = lathe_alloc((size_t)count, sizeof *work.values)};
    lathe_scale_law guess = lathe_scale_guess(&work.runs);
    lathe_scale_set_axes(&work.runs, &guess);
    work.guessed = lathe_scale_descend(&work.runs, NULL, LATHE_SCALE_FINE, &guess);
    lathe_parallel(count, try_start, &work);
    bool ok = lathe_still_wanted(problem->cancel, error);
    for (int64_t i = 0; ok && i < count; i++)
        keep_best(fit, &work.laws[i], work.values[i]);
    free(work.runs.x);
    free(work.laws);
    free(work.values);
    return ok && (count < left || isfinite(fit->objective) ||
                  lathe_refuse(error, "data: no law of this form fits these runs"));
}

static void draw(void *context, int64_t index) {
    batch *work = context;
    if (!lathe_still_wanted(work->problem->cancel, NULL))
        return;
    size_t count = (size_t)work->runs.count;
    lathe_rng rng = lathe_rng_split(&work->rng, (uint64_t)(work->first + index));
    double *times = lathe_alloc(count, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[lathe_rng_below(&rng, count)]++;
    lathe_scale_descend(&work->runs, times, LATHE_SCALE_FINE, &work->laws[index]);
    free(times);
}

bool lathe_scale_resample(const lathe_scale_problem *problem, const lathe_scale_law *law,
                          int64_t first, int64_t count, lathe_scale_law *draws,
                          lathe_error *error) {
    batch work = {problem, sample_of(problem), lathe_rng_seeded(problem->options.seed, "bootstrap"),
                  first, .laws = draws + first};
    for (int64_t i = 0; i < count; i++)
        work.laws[i] = *law;
    lathe_scale_set_axes(&work.runs, law);
    lathe_parallel(count, draw, &work);
    free(work.runs.x);
    return lathe_still_wanted(problem->cancel, error);
}

void lathe_scale_evidence_start(lathe_scale_evidence *evidence, const lathe_scale_problem *problem,
                                const char *name) {
    *evidence = (lathe_scale_evidence){.identifiable = !lathe_scale_unidentifiable(problem)};
    evidence->name = lathe_copy(name);
    evidence->draw_count = evidence->identifiable ? (size_t)problem->options.bootstrap : 0;
    evidence->draws = lathe_alloc(evidence->draw_count, sizeof *evidence->draws);
    for (int axis = 0; axis < LATHE_SCALE_AXES; axis++)
        evidence->fitted[axis] = span_of(problem, axis);
}

bool lathe_scale_fit_all(const lathe_scale_problem *problem, const char *name, lathe_scale_fit *fit,
                         lathe_scale_evidence *evidence, lathe_error *error) {
    *fit = (lathe_scale_fit){0};
    lathe_scale_evidence_start(evidence, problem, name);
    if (!lathe_scale_try_starts(problem, lathe_scale_start_count(problem), fit, error))
        return false;
    evidence->law = fit->law;
    return lathe_scale_resample(problem, &fit->law, 0, (int64_t)evidence->draw_count,
                                evidence->draws, error);
}

lathe_scale_misses lathe_scale_score(const lathe_scale_law *law, const lathe_scale_run *runs,
                                     size_t count) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double miss = lathe_scale_loss(law, runs[i].params, runs[i].tokens) - runs[i].loss;
        sum += miss;
        squares += miss * miss;
    }
    return count ? (lathe_scale_misses){sum / (double)count, sqrt(squares / (double)count)}
                 : (lathe_scale_misses){NAN, NAN};
}
