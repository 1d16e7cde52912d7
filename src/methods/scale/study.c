#include "methods/scale/study.h"

#include <math.h>

enum { STARTS_A_STEP = 8, DRAWS_A_STEP = 10, ABLATION_STARTS_A_STEP = 64 };

typedef struct {
    lathe_run *run;
    lathe_scale_study *study;
    const lathe_scale_runs *runs;
    lathe_scale_tally *tally;
    lathe_scale_fit_options heard; /* the last settings that were looked at */
    bool outdated;                 /* they differ from the study's, and leave enough runs */
} session;

static int64_t steps_for(int64_t work, int64_t each) {
    return work ? (work + each - 1) / each : 0;
}

/* Every step sorts the draws so far, so many draws take no more steps than a thousand. */
static int64_t draws_a_step(int64_t draws) {
    return DRAWS_A_STEP * steps_for(draws, 1000);
}

static bool same_choice(lathe_scale_fit_options a, lathe_scale_fit_options b) {
    return a.cutoff == b.cutoff && a.drop_worst == b.drop_worst && a.huber_delta == b.huber_delta;
}

/* Warns if not. */
static bool leaves_enough(const session *s, lathe_scale_fit_options edited) {
    lathe_scale_problem trial;
    lathe_error why = {0};
    bool enough = lathe_scale_problem_make(&trial, s->runs, edited, &why);
    if (!enough)
        lathe_warn(s->run, "an edit was passed over; %s", why.message);
    lathe_scale_problem_free(&trial);
    return enough;
}

/* Whether an edit calls for a new round. One that leaves too few runs is passed over. */
static bool is_outdated(session *s) {
    lathe_scale_fit_options now = lathe_scale_fit_options_of(lathe_run_config(s->run));
    bool known = same_choice(now, s->heard);
    s->heard = now;
    if (known)
        return s->outdated;
    s->outdated = leaves_enough(s, now) && !same_choice(now, s->study->problem.options);
    return s->outdated;
}

static void open_stage(session *s, const char *name) {
    if (s->tally->rounds)
        lathe_stage_open(s->run, "%s-%d", name, s->tally->rounds + 1);
    else
        lathe_stage_open(s->run, "%s", name);
}

/* Returns whether the round goes on. */
static bool close_stage(session *s) {
    lathe_stage_close(s->run);
    return !is_outdated(s) && !lathe_stopping(s->run) && lathe_ok(lathe_run_context(s->run));
}

static void show_progress(session *s) {
    if (lathe_show_due(s->run))
        lathe_scale_study_show(s->study, s->run);
}

static bool search(session *s, const char *name, const lathe_scale_problem *problem,
                   lathe_scale_fit *fit) {
    bool chief = fit == &s->study->fit;
    int64_t each = chief ? STARTS_A_STEP : ABLATION_STARTS_A_STEP;
    int64_t steps = steps_for(lathe_scale_start_count(problem), each);
    open_stage(s, name);
    lathe_keep(s->run, "fit", lathe_vector(LATHE_F64, fit, sizeof *fit / sizeof(double)));
    if (lathe_stage_enter(s->run))
        for (int64_t t; lathe_step(s->run, steps, &t) && !is_outdated(s);) {
            if (!lathe_scale_try_starts(problem, each, fit, lathe_run_error(s->run)) || !chief)
                continue;
            lathe_log_series(s->run, "fit_objective", fit->objective);
            lathe_log_series(s->run, "alpha", fit->law.alpha);
            lathe_log_series(s->run, "beta", fit->law.beta);
            show_progress(s);
        }
    return close_stage(s);
}

static void log_intervals(session *s) {
    static const char *const names[][3] = {{"alpha", "alpha_low", "alpha_high"},
                                           {"beta", "beta_low", "beta_high"}};
    for (int i = 0; i < 2; i++) {
        int which = LATHE_SCALE_COEFFICIENTS - 2 + i;
        lathe_scale_span span = lathe_scale_coefficient_interval(&s->study->evidence, which);
        lathe_log_series(s->run, names[i][0], s->study->fit.law.at[which]);
        lathe_log_series(s->run, names[i][1], span.low);
        lathe_log_series(s->run, names[i][2], span.high);
    }
}

static bool resample(session *s, int64_t wanted) {
    lathe_scale_study *study = s->study;
    lathe_scale_law *draws = study->evidence.draws;
    int64_t made = 0, each = draws_a_step(wanted);
    open_stage(s, "bootstrap");
    lathe_keep(s->run, "made", lathe_vector(LATHE_I64, &made, 1));
    lathe_keep(s->run, "draws", lathe_vector(LATHE_F64, draws, wanted * LATHE_SCALE_COEFFICIENTS));
    if (lathe_stage_enter(s->run))
        for (int64_t t; lathe_step(s->run, steps_for(wanted, each), &t) && !is_outdated(s);) {
            study->problem.options.seed = s->heard.seed; /* a fork may have changed it */
            int64_t count = each < wanted - made ? each : wanted - made;
            if (!lathe_scale_resample(&study->problem, &study->fit.law, made, count, draws,
                                      lathe_run_error(s->run)))
                break;
            study->evidence.draw_count = (size_t)(made += count);
            log_intervals(s);
            show_progress(s);
        }
    study->evidence.draw_count = (size_t)made;
    return close_stage(s);
}

/* Makes a problem for each cutoff that leaves enough runs, in rising order, and counts them. */
static size_t list_variants(session *s) {
    lathe_scale_fit_options options = s->study->problem.options;
    double cutoffs[LATHE_SCALE_CUTOFFS] = {100, 250, 500, INFINITY, options.cutoff};
    for (int i = LATHE_SCALE_CUTOFFS - 1; i > 0 && cutoffs[i] < cutoffs[i - 1]; i--) {
        cutoffs[i] = cutoffs[i - 1];
        cutoffs[i - 1] = options.cutoff;
    }
    size_t count = 0;
    for (int i = 0; i < LATHE_SCALE_CUTOFFS; i++) {
        lathe_scale_problem *problem = &s->study->ablation[count].problem;
        options.cutoff = cutoffs[i];
        if ((!i || cutoffs[i] != cutoffs[i - 1]) &&
            lathe_scale_problem_make(problem, s->runs, options, NULL))
            s->study->ablation[count++].problem.cancel = s->study->problem.cancel;
        else
            lathe_scale_problem_free(problem);
    }
    return count;
}

/* The fit of the same runs, if one comes before variant `index`. */
static const lathe_scale_fit *earlier_fit(const lathe_scale_study *study, size_t index) {
    const lathe_scale_variant *variant = &study->ablation[index];
    if (variant->problem.fitted == study->problem.fitted)
        return &study->fit;
    return index && variant->problem.fitted == variant[-1].problem.fitted ? &variant[-1].fit : NULL;
}

static void ablate(session *s, size_t count) {
    lathe_scale_study *study = s->study;
    for (; study->variants < count; study->variants++) {
        lathe_scale_variant *variant = &study->ablation[study->variants];
        const lathe_scale_fit *known = earlier_fit(study, study->variants);
        char *name = lathe_format("ablation%zu", study->variants + 1);
        bool done = known || search(s, name, &variant->problem, &variant->fit);
        free(name);
        if (!done)
            return;
        if (known)
            variant->fit = *known;
    }
}

static void run_round(session *s) {
    lathe_scale_study *study = s->study;
    study->problem.cancel = lathe_run_context(s->run)->cancel;
    lathe_scale_evidence_start(&study->evidence, &study->problem, s->runs->name);
    lathe_settled(s->run, "cutoff", study->evidence.fitted[LATHE_SCALE_RATIO].high);
    int64_t draws = (int64_t)study->evidence.draw_count;
    int64_t starts = lathe_scale_start_count(&study->problem);
    int64_t steps = steps_for(starts, STARTS_A_STEP) + steps_for(draws, draws_a_step(draws));
    size_t variants = list_variants(s);
    for (size_t i = 0; i < variants; i++)
        steps += earlier_fit(study, i) ? 0 : steps_for(starts, ABLATION_STARTS_A_STEP);
    s->tally->fit_steps += steps + 1;
    lathe_expect_steps(s->run, s->tally->fit_steps + s->tally->other_steps);
    study->evidence.draw_count = 0;
    bool going = search(s, "starts", &study->problem, &study->fit);
    study->evidence.law = study->fit.law;
    if (going && (!draws || resample(s, draws)))
        ablate(s, variants);
    /* One last boundary, where a fork of the finished run hears its edits whatever was skipped. */
    open_stage(s, "finish");
    if (lathe_stage_enter(s->run))
        for (int64_t t; lathe_step(s->run, !s->outdated, &t);)
            continue;
    close_stage(s);
}

bool lathe_scale_study_run(lathe_scale_study *study, lathe_run *run, const lathe_scale_runs *runs,
                           lathe_scale_tally *tally) {
    session s = {run, study, runs, tally,
                 .heard = lathe_scale_fit_options_of(lathe_run_config(run))};
    lathe_context *context = lathe_run_context(run);
    bool passed_over = tally->fallback && !leaves_enough(&s, s.heard);
    do {
        lathe_scale_study_free(study);
        s.outdated = false;
        if (!lathe_scale_problem_make(&study->problem, runs,
                                      passed_over ? *tally->fallback : s.heard, &context->error))
            return false;
        passed_over = false;
        run_round(&s);
        tally->rounds++;
    } while (s.outdated && !lathe_stopping(run) && lathe_ok(context));
    return lathe_ok(context) && study->fit.tried > 0 && isfinite(study->fit.objective);
}

void lathe_scale_study_free(lathe_scale_study *study) {
    lathe_scale_problem_free(&study->problem);
    lathe_scale_evidence_free(&study->evidence);
    for (int i = 0; i < LATHE_SCALE_CUTOFFS; i++)
        lathe_scale_problem_free(&study->ablation[i].problem);
    *study = (lathe_scale_study){0};
}
