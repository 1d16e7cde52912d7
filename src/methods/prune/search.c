/* prune.search: evolves a formula for this model, and prunes with it. */
#include "base/hash.h"
#include "methods/prune/bits.h"
#include "methods/prune/inspector.h"
#include "methods/prune/job.h"
#include "methods/prune/search_views.h"
#include "methods/prune/tasks.h"

#include <math.h>

enum { REFERENCES = 2 };

static const char *const references[REFERENCES] = {"wanda", "pruner_zero"};

typedef struct {
    lathe_prune_job job;
    lathe_prune_survey inputs;
    lathe_prune_metric metric; /* its formula is the candidate at hand */
    lathe_strings seeds;
    uint8_t *masks;
    lathe_evolution evolution;
    double reference_fitness[REFERENCES];
    int64_t same_masks; /* candidates whose masks had been measured before */
} search;

/* The fitness of the candidate at hand. `hash` stays empty if it has no masks. */
static double measure(search *s, lathe_digest *hash, bool *recalled) {
    lathe_prune_job *job = &s->job;
    lathe_leaf_places places = {job->leaves, job->leaves, NULL};
    *hash = (lathe_digest){0};
    if (lathe_prune_mask_all(job->context, &job->setup, &s->metric, places, s->masks) >= 0)
        return INFINITY;
    *hash = lathe_hash(s->masks, lathe_bits_size(&job->setup));
    const lathe_json *twin = lathe_evolution_find(&s->evolution, "masks", hash->hex);
    if ((*recalled = twin != NULL))
        return lathe_json_get_number(twin, "fitness", INFINITY);
    lathe_prune_pass pass = {&job->setup, &job->setup.fitness, .masks = s->masks};
    lathe_prune_pass_advance(job->context, &pass, INT64_MAX);
    lathe_prune_pass_close(&pass);
    return pass.perplexity;
}

static double enter(search *s, const char *origin, int64_t iteration) {
    lathe_digest hash;
    bool recalled = false;
    double fitness = measure(s, &hash, &recalled);
    if (!lathe_ok(s->job.context))
        return NAN;
    s->same_masks += recalled;
    lathe_json *entry =
        lathe_evolution_admit(&s->evolution, lathe_config_int(s->job.config, "population"),
                              &s->metric.formula, fitness, origin, iteration);
    lathe_json_set_text(entry, "masks", hash.hex);
    return fitness;
}

/* Makes a user's formula the candidate at hand, unless it has been seen. */
static bool take_typed(search *s, const char *text) {
    lathe_formula *formula = &s->metric.formula;
    if (!lathe_formula_parse(formula, text, NULL))
        return false;
    if (lathe_config_bool(s->job.config, "simplify"))
        lathe_formula_simplify(formula);
    return !lathe_evolution_has_seen(&s->evolution, formula);
}

static void take_injections(search *s, int64_t iteration) {
    for (const lathe_json *sent; (sent = lathe_command(s->job.run, "inject"));) {
        const char *text = lathe_json_to_text(sent, "");
        if (take_typed(s, text))
            lathe_log(s->job.run, "injected %s: fitness %.5g", text,
                      enter(s, "injected", iteration));
        else
            lathe_log(s->job.run, "%s has been tried already", text);
    }
}

/* Turns below the population's size fill it, and count as iteration 0. */
static void take_turn(search *s, int64_t turn) {
    const lathe_config *config = s->job.config;
    lathe_evolve_settings settings = {lathe_config_int(config, "top_k"),
                                      lathe_config_number(config, "mutation"),
                                      lathe_config_bool(config, "simplify")};
    lathe_rng rng = lathe_random_at(s->job.run, "evolve", turn);
    int64_t iteration = turn + 1 - lathe_config_int(config, "population");
    const char *origin = "random";
    if (iteration > 0)
        origin = lathe_evolve_child(&s->evolution, &settings, &rng, &s->metric.formula);
    else if (turn < (int64_t)s->seeds.count && take_typed(s, s->seeds.items[turn]))
        origin = "seed";
    else
        lathe_evolve_random(&s->evolution, &settings, turn % 2 == 0, &rng, &s->metric.formula);
    enter(s, origin, iteration > 0 ? iteration : 0);
}

static const lathe_json *latest(const search *s) {
    return lathe_json_at(s->evolution.history, s->evolution.history->count - 1);
}

static const char *best_formula(const search *s) {
    return lathe_json_get_text(lathe_evolution_member(&s->evolution, 0), "formula", "");
}

static void show(const search *s) {
    lathe_run *run = s->job.run;
    lathe_view *tree = lathe_prune_tree_view("The best", best_formula(s), NULL);
    if (!tree)
        return;
    lathe_show(run, "tree", tree);
    lathe_show(run, "fitness", lathe_prune_fitness_view(&s->evolution, s->reference_fitness[0]));
    lathe_show(run, "population", lathe_prune_population_view(&s->evolution));
    lathe_show(run, "operators", lathe_prune_operators_view(&s->evolution));
    lathe_result_text(run, "formula", best_formula(s));
}

/* The leaves are measured in the search's own loop, as a fork extends only a run's first. */
static int64_t survey_steps(const search *s) {
    return lathe_prune_survey_units(&s->job.gradients) + lathe_prune_survey_units(&s->inputs);
}

static int64_t loop_steps(const search *s) {
    return survey_steps(s) + REFERENCES + lathe_config_int(s->job.config, "population") +
           lathe_config_int(s->job.config, "iterations");
}

static void take_step(search *s, int64_t step) {
    lathe_prune_job *job = &s->job;
    lathe_prune_survey_advance(job->context, &job->gradients, step + 1);
    lathe_prune_survey_advance(job->context, &s->inputs,
                               step + 1 - lathe_prune_survey_units(&job->gradients));
    int64_t turn = step - survey_steps(s) - REFERENCES;
    if (turn >= 0) {
        take_turn(s, turn);
        take_injections(s, lathe_json_get_int(latest(s), "iteration", 0));
        lathe_log_series(job->run, "fitness_best", lathe_json_get_number(latest(s), "best", NAN));
        lathe_log_series(job->run, "fitness_median",
                         lathe_json_get_number(latest(s), "median", NAN));
        if (lathe_show_due(job->run))
            show(s);
        return;
    }
    if (lathe_command(job->run, "inject"))
        lathe_warn(job->run, "a formula was injected before there was a population; send it again");
    if (turn >= -REFERENCES) {
        lathe_formula_parse(&s->metric.formula, references[turn + REFERENCES], NULL);
        s->reference_fitness[turn + REFERENCES] = measure(s, &(lathe_digest){0}, &(bool){false});
        lathe_prune_job_is_sound(job, s->reference_fitness[0]);
    }
}

static void evolve(search *s) {
    lathe_run *run = s->job.run;
    lathe_stage_open(run, "search");
    lathe_keep_json(run, "history", &s->evolution.history);
    lathe_keep_json(run, "population", &s->evolution.population);
    lathe_keep(run, "duplicates", lathe_vector(LATHE_I64, &s->evolution.duplicates, 1));
    lathe_keep(run, "same_masks", lathe_vector(LATHE_I64, &s->same_masks, 1));
    lathe_keep(run, "references", lathe_vector(LATHE_F64, s->reference_fitness, REFERENCES));
    if (lathe_stage_enter(run))
        for (int64_t t; lathe_step(run, loop_steps(s), &t);)
            take_step(s, t);
    lathe_stage_close(run);
}

static void report(const search *s) {
    lathe_run *run = s->job.run;
    double initial = INFINITY;
    LATHE_JSON_EACH (candidate, s->evolution.history)
        if (lathe_json_get_int(candidate, "iteration", 0) == 0)
            initial = lathe_json_get_number(candidate, "best", NAN);
    show(s);
    lathe_result(run, "fitness_best", lathe_json_get_number(latest(s), "best", NAN));
    lathe_result(run, "fitness_initial", initial);
    lathe_result(run, "fitness_wanda", s->reference_fitness[0]);
    lathe_result(run, "fitness_pruner_zero", s->reference_fitness[1]);
    lathe_result(run, "candidates", (double)s->evolution.history->count);
    lathe_result(run, "duplicates", (double)s->evolution.duplicates);
    lathe_result(run, "same_masks", (double)s->same_masks);
    char *line = lathe_format("%s\n", best_formula(s));
    lathe_artifact_text(run, "formula", "formula.txt", line);
    free(line);
    lathe_view *history = lathe_prune_history_view(&s->evolution);
    lathe_view_save_csv(history, lathe_artifact(run, "history", "history.csv"),
                        lathe_run_error(run));
    lathe_view_free(history);
    lathe_artifact_view(run, "operators", "operators.csv", "operators");
}

static void apply_winner(search *s) {
    lathe_prune_job *job = &s->job;
    lathe_prune_score dense;
    if (!lathe_prune_job_going(job) ||
        !lathe_formula_parse(&s->metric.formula, best_formula(s), &job->context->error))
        return;
    lathe_expect_steps(job->run, loop_steps(s) + 2 * lathe_prune_job_evaluate_steps(job) +
                                     lathe_prune_job_pass_steps(job, &s->metric));
    if (lathe_prune_job_evaluate(job, job->setup.lm, "dense", "dense", &dense))
        lathe_prune_job_deliver(job, &s->metric, best_formula(s), false, dense);
}

static void run_search(lathe_run *run) {
    search s = {.evolution = {lathe_json_array(), lathe_json_array(), 0}};
    lathe_prune_job *job = &s.job;
    if (lathe_prune_job_open(job, run, true) &&
        lathe_prune_job_metric(job, "W", false, &s.metric, NULL) &&
        (s.masks = lathe_alloc_data(lathe_bits_size(&job->setup), 1, &job->context->error))) {
        s.inputs = (lathe_prune_survey){&job->setup, LATHE_OP_X, .folder = job->leaves};
        s.seeds = lathe_split(lathe_config_text(job->config, "seed_formulas"), ',');
        evolve(&s);
        if (lathe_ok(job->context) && latest(&s))
            report(&s);
        apply_winner(&s);
        if (lathe_stopping(run) && latest(&s))
            lathe_result_text(run, "note",
                              "stopped early: resume it, or give its formula to prune.apply as the "
                              "metric, for the pruned model");
    }
    lathe_prune_survey_close(&s.inputs);
    lathe_prune_job_close(job);
    lathe_json_free(s.evolution.history);
    lathe_json_free(s.evolution.population);
    lathe_strings_free(&s.seeds);
    free(s.masks);
}

static bool check_formula(const char *key, const char *text, lathe_error *error) {
    return lathe_formula_parse(&(lathe_formula){0}, text, error) ||
           lathe_error_at(error, "%s: '%.100s'", key, text);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    lathe_strings seeds = lathe_split(lathe_config_text(config, "seed_formulas"), ',');
    bool ok = (int64_t)seeds.count <= lathe_config_int(config, "population") ||
              lathe_refuse(error, "seed_formulas: %zu do not fit the population", seeds.count);
    for (size_t i = 0; ok && i < seeds.count; i++)
        ok = check_formula("seed_formulas", seeds.items[i], error);
    lathe_strings_free(&seeds);
    return ok && lathe_prune_prepare(config, error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    (void)config;
    return !lathe_same(key, "inject") || check_formula(key, lathe_json_to_text(value, ""), error);
}

static lathe_json *apply_formula(const lathe_config *config, const lathe_json *results,
                                 const lathe_json *artifacts) {
    (void)artifacts;
    return lathe_prune_apply_settings(config, lathe_json_get_text(results, "formula", NULL));
}

static const lathe_param own_params[] = {
    {"iterations", LATHE_INTEGER, "100", "children to breed, one at a time",
     LATHE_LIVE | LATHE_LENGTH | LATHE_ESSENTIAL, "[0,100000]", .smoke = "8", .paper = "300"},
    {"population", LATHE_INTEGER, "20", "formulas alive at a time", LATHE_FRESH, "[2,10000]",
     .smoke = "6", .paper = "50"},
    {"mutation", LATHE_NUMBER, "0.5", "the chance that one node of a child is swapped", LATHE_LIVE,
     .range = "[0,1]"},
    {"top_k", LATHE_INTEGER, "4", "parents come from this many best of a random half", LATHE_LIVE,
     "[1,10000]", .paper = "10"},
    {"simplify", LATHE_BOOLEAN, "true", "cancel opposing operations in every candidate",
     .flags = LATHE_LIVE},
    {"inject", LATHE_TEXT, NULL, "a formula to try now, such as W*sqrt(X)", .flags = LATHE_COMMAND},
    {"fitness_windows", LATHE_INTEGER, "4",
     "windows of the calibration text that judge a candidate", LATHE_FRESH, "[1,100000]",
     .smoke = "1"},
    {"seed_formulas", LATHE_TEXT, NULL, "formulas to start among the random ones: wanda,W*G",
     .flags = LATHE_FRESH},
    {0},
};

const lathe_task lathe_prune_search_task = {
    .name = "prune.search",
    .summary = "evolve a scoring formula for a model, and prune with it",
    .params =
        (const lathe_param *const[]){lathe_prune_input_params, lathe_prune_shared_params,
                                     own_params, lathe_prune_damp_params,
                                     lathe_prune_model_out_params, lathe_prune_inspector_metric,
                                     lathe_prune_inspector_params, NULL},
    .views = lathe_prune_search_views,
    .headline = "fitness_best",
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = run_search,
    .handoffs =
        (const lathe_handoff[]){{"prune.apply", "prune with this formula", apply_formula}, {0}},
};
