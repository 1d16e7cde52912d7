/* scale.ladder: a law from nothing but a text file. */
#include "methods/scale/ladder.h"
#include "methods/scale/study.h"

#include "base/number.h"
#include "run/out_folder.h"

#include <math.h>

enum { MOST_RUNGS = 1000, SKETCH_STARTS = 24 };

static const lathe_param ladder_params[] = {
    {"data", LATHE_INPUT, "markov", "a text file; its bytes are the tokens", LATHE_ESSENTIAL,
     .unit = "text", .choices = "markov"},
    {"widths", LATHE_INTEGERS, "8,16,32,48", "the models' widths, in multiples of 8",
     LATHE_LIVE | LATHE_ESSENTIAL, .range = "[8,16384]", .smoke = "8,16,24"},
    {"token_grid", LATHE_INTEGERS, "65536,131072,262144,524288",
     "the token counts that each width is trained on, rounded up to whole batches",
     LATHE_LIVE | LATHE_ESSENTIAL, .range = "[1,1e12]", .smoke = "512,1024,2048"},
    {"depth", LATHE_INTEGER, "1", "transformer blocks in every model", LATHE_FRESH,
     .range = "[1,64]"},
    {"seq_len", LATHE_INTEGER, "32", "tokens in a window", LATHE_FRESH | LATHE_LOG,
     .range = "[1,65536]", .smoke = "4"},
    {"batch", LATHE_INTEGER, "16", "windows in a step", LATHE_FRESH | LATHE_LOG,
     .range = "[1,65536]"},
    {"lr", LATHE_NUMBER, "0.01", "the peak learning rate of every rung's schedule",
     LATHE_LIVE | LATHE_LOG, .range = "(0,inf)"},
    {0},
};

static bool check_grid(const lathe_config *config, const lathe_json *widths,
                       const lathe_json *tokens, lathe_error *error) {
    if (lathe_json_count(widths) * lathe_json_count(tokens) > MOST_RUNGS)
        return lathe_refuse(error, "widths: with token_grid it makes over %d rungs", MOST_RUNGS);
    LATHE_JSON_EACH (width, widths)
        if (fmod(width->number, LATHE_SCALE_HEAD_SIZE) != 0)
            return lathe_refuse(error, "widths: %.0f is not divisible by the size of a head, %d",
                                width->number, LATHE_SCALE_HEAD_SIZE);
    const lathe_json *lists[] = {widths, tokens};
    double units[] = {1, lathe_config_number(config, "batch") *
                             lathe_config_number(config, "seq_len")};
    size_t distinct[2] = {0};
    for (int k = 0; k < 2; k++)
        for (size_t i = 0; i < lathe_json_count(lists[k]); i++) {
            size_t first = 0;
            while (first < i && ceil(lists[k]->items[first]->number / units[k]) !=
                                    ceil(lists[k]->items[i]->number / units[k]))
                first++;
            distinct[k] += first == i;
        }
    return distinct[0] * distinct[1] >= LATHE_SCALE_FEWEST_RUNS ||
           lathe_refuse(error,
                        "widths: a law takes at least %d runs, and widths and token_grid make %zu "
                        "x %zu (token counts are rounded up to whole batches of %.0f)",
                        LATHE_SCALE_FEWEST_RUNS, distinct[0], distinct[1], units[1]);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    return check_grid(config, lathe_config_list(config, "widths"),
                      lathe_config_list(config, "token_grid"), error) &&
           lathe_scale_check_prediction(config, error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    return check_grid(
        config, lathe_same(key, "widths") ? value : lathe_config_list(config, "widths"),
        lathe_same(key, "token_grid") ? value : lathe_config_list(config, "token_grid"), error);
}

/* A fit in one go, outside the run's steps. False if there are too few runs for it. */
static bool fit_at_once(lathe_scale_study *study, lathe_run *run, const lathe_scale_runs *runs,
                        lathe_scale_fit_options options) {
    lathe_scale_study_free(study);
    if (!lathe_ok(lathe_run_context(run)) ||
        !lathe_scale_problem_make(&study->problem, runs, options, NULL))
        return false;
    study->problem.cancel = lathe_run_context(run)->cancel;
    lathe_error why = {0};
    if (lathe_scale_fit_all(&study->problem, runs->name, &study->fit, &study->evidence, &why))
        return isfinite(study->fit.objective);
    return why.code == LATHE_CANCELLED && lathe_fail_from(lathe_run_error(run), &why);
}

/* Saves the rungs so far, and redraws the fit from a few starts. */
static void take_stock(const lathe_scale_ladder *ladder, const lathe_scale_runs *runs) {
    lathe_run *run = ladder->run;
    if (!lathe_ok(lathe_run_context(run)))
        return;
    lathe_scale_ladder_show(ladder, NULL);
    lathe_scale_ladder_save(ladder, lathe_artifact(run, "runs", "runs.csv"), lathe_run_error(run));

    lathe_scale_fit_options options = lathe_scale_fit_options_of(lathe_run_config(run));
    options.starts = options.starts < SKETCH_STARTS ? options.starts : SKETCH_STARTS;
    options.bootstrap = 0;
    lathe_scale_study sketch = {0};
    if (fit_at_once(&sketch, run, runs, options))
        lathe_scale_study_show(&sketch, run);
    lathe_scale_study_free(&sketch);
}

/* Fits without the rung of most FLOPs, and predicts it. */
static void report_top_error(lathe_run *run, const lathe_scale_runs *runs,
                             lathe_scale_fit_options options) {
    lathe_scale_runs rest = *runs;
    rest.items = lathe_duplicate(runs->items, runs->count, sizeof *runs->items);
    size_t top = 0;
    for (size_t i = 1; i < rest.count; i++)
        if (rest.items[i].params * rest.items[i].tokens >=
            rest.items[top].params * rest.items[top].tokens)
            top = i;
    rest.items[top] = rest.items[--rest.count];
    options.bootstrap = 0;
    lathe_scale_study study = {0};
    if (fit_at_once(&study, run, &rest, options))
        lathe_result(run, "top_error",
                     lathe_scale_score(&study.fit.law, &runs->items[top], 1).bias);
    else
        lathe_warn(run, "there is no top_error, as too few rungs are left without the largest");
    lathe_scale_study_free(&study);
    free(rest.items);
}

static void report_rungs(const lathe_scale_ladder *ladder) {
    lathe_run *run = ladder->run;
    const lathe_scale_rung *best = &ladder->best_rung, *before = NULL;
    double worst = best->record.loss;
    bool monotone = true, repeated = false;
    for (size_t i = 0; i < ladder->count; i++) {
        const lathe_scale_rung *rung = &ladder->rungs[i];
        if (!rung->finished)
            continue;
        worst = fmax(worst, rung->record.loss);
        repeated = repeated || lathe_scale_rung_repeats(ladder, rung);
        if (before && before->width == rung->width && !(rung->record.loss < before->record.loss))
            monotone = false;
        before = rung;
    }
    lathe_result(run, "best_loss", best->record.loss);
    lathe_result(run, "best_params", best->params);
    lathe_result(run, "best_tokens", best->tokens);
    lathe_result(run, "worst_loss", worst);
    lathe_result_bool(run, "monotone_tokens", monotone);
    lathe_result_bool(run, "repeated_data", repeated);
    if (worst > 2 * log(ladder->text.vocab))
        lathe_warn(run,
                   "some rungs diverged, to a loss of %.3g where guessing scores %.3g, and they "
                   "spoil the law; lower lr",
                   worst, log(ladder->text.vocab));
    if (repeated)
        lathe_warn(run,
                   "some rungs read the %s training tokens more than once, and the law takes every "
                   "token for new; give more text, or lower token_grid",
                   lathe_format_count((double)ladder->text.training).text);
    lathe_scale_decoder_save(&ladder->best, &ladder->text,
                             lathe_artifact(run, "model", "model.safetensors"),
                             lathe_run_error(run));
}

static bool going(lathe_run *run) {
    return !lathe_stopping(run) && lathe_ok(lathe_run_context(run));
}

/* Trains and fits until no rung waits: one may be added during the fit, or by a fork. Returns
 * whether `study` holds a law for all the finished rungs, which are left in `runs`. */
static bool climb(lathe_scale_ladder *ladder, lathe_scale_study *study, lathe_scale_runs *runs) {
    lathe_run *run = ladder->run;
    lathe_scale_fit_options first = lathe_scale_fit_options_of(lathe_run_config(run));
    lathe_scale_tally tally = {.fallback = &first};
    bool fitted = false;
    for (lathe_scale_rung next; going(run) && (next = lathe_scale_ladder_next(ladder)).width;) {
        while (next.width && going(run)) {
            next = lathe_scale_ladder_train(ladder, next, tally.fit_steps);
            lathe_scale_runs_free(runs);
            *runs = lathe_scale_ladder_runs(ladder);
            take_stock(ladder, runs);
        }
        tally.other_steps = lathe_scale_ladder_steps(ladder);
        fitted = going(run) && lathe_scale_study_run(study, run, runs, &tally);
    }
    return fitted ||
           (lathe_stopping(run) &&
            fit_at_once(study, run, runs, lathe_scale_fit_options_of(lathe_run_config(run))));
}

static void run_ladder(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "model.safetensors", lathe_run_error(run)))
        return;
    lathe_scale_ladder ladder = {.run = run};
    lathe_scale_study study = {0};
    lathe_scale_runs runs = {0};
    bool fitted = lathe_scale_ladder_open(&ladder) && climb(&ladder, &study, &runs);
    if (lathe_ok(lathe_run_context(run))) {
        if (ladder.best_rung.finished)
            report_rungs(&ladder);
        lathe_result(run, "bigram_loss", ladder.bigram_loss);
        if (!isnan(ladder.text.entropy))
            lathe_result(run, "entropy", ladder.text.entropy);
        lathe_result(run, "vocab", ladder.text.vocab);
        lathe_result_text(run, "data", ladder.text.name);
        if (fitted) {
            report_top_error(run, &runs, study.problem.options);
            lathe_scale_study_report(&study, run);
            lathe_result(run, "skipped", (double)runs.skipped);
            lathe_warn(run,
                       "this law is of byte-level models on %s, and its coefficients move a lot "
                       "from rung to rung; read its intervals, and plan no large model with it",
                       ladder.text.name);
        } else {
            lathe_warn(run, "there is no law, as only %zu rungs were finished", runs.count);
        }
    }
    lathe_scale_runs_free(&runs);
    lathe_scale_study_free(&study);
    lathe_scale_ladder_free(&ladder);
}

/* The planner opens on the best rung, not on its usual 30B, which this law cannot speak for. */
static lathe_json *plan_settings(const lathe_config *config, const lathe_json *results,
                                 const lathe_json *artifacts) {
    (void)config;
    const lathe_json *tokens = lathe_json_get(results, "best_tokens");
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "law", lathe_json_get_text(artifacts, "law", NULL));
    lathe_json_set(settings, "params", lathe_json_copy(lathe_json_get(results, "best_params")));
    lathe_json_set(settings, "tokens", lathe_json_copy(tokens));
    lathe_json_set(settings, "inference_tokens", lathe_json_copy(tokens));
    return settings;
}

static const lathe_view_spec views[] = {
    {"curves", "training loss of each rung", .overview = true},
    {"fit", "loss by tokens a parameter", .overview = true},
    {"rungs", .title = "rungs"},
    {"losses", .title = "validation loss by tokens"},
    {"residuals", .title = "predicted - actual loss"},
    {"law", .title = "the law"},
    {"ablation", .title = "fits up to a cutoff"},
    {"exponents", "exponents", "alpha,alpha_low,alpha_high,beta,beta_low,beta_high",
     .caption = "The best start so far, then 95% intervals as bootstrap draws come in."},
    {0},
};

const lathe_task lathe_scale_ladder_task = {
    .name = "scale.ladder",
    .summary = "a scaling law from a text file, by training small models on it",
    .params =
        (const lathe_param *const[]){ladder_params, lathe_scale_fit_params,
                                     lathe_scale_predict_params, lathe_scale_out_params, NULL},
    .views = views,
    .headline = "best_loss",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = run_ladder,
    .handoffs = (const lathe_handoff[]){{"scale.plan", "plan with this law", plan_settings}, {0}},
};
