/* dp.plan: the most accurate setting within a budget, found by really training each candidate, and
 * beside it the paper's recipe and utility graph. */
#include "methods/dp/planning.h"
#include "methods/dp/tasks.h"
#include "tensor/kernels.h"

#include <math.h>

enum { NOISE_DRAWS = 10 };

static const lathe_param params[] = {
    {"epsilon", LATHE_NUMBER, "0.5", "the privacy budget of one training",
     LATHE_ESSENTIAL | LATHE_LOG | LATHE_FRESH, .range = "(0,inf)"},
    {"delta", LATHE_NUMBER, NULL, "the slack in the guarantee; keep it at or below 1/n",
     LATHE_LOG | LATHE_FRESH, .range = "(0,1)", .automatic = "1/n"},
    {"lr", LATHE_NUMBER, "1", "the step size of plain SGD", LATHE_LOG | LATHE_FRESH,
     .range = "[0,1e9]"},
    {"clips", LATHE_NUMBERS, "0.1,0.3,1,3", "the clipping norms to try",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[1e-9,1e9]", .smoke = "0.3,1"},
    {"batches", LATHE_INTEGERS, "64,256,1024", "the batch sizes to try, each capped at n",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[1,1e15]", .smoke = "256"},
    {"epoch_grid", LATHE_NUMBERS, "5,20", "the numbers of epochs to try",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "(0,inf)", .smoke = "1,2"},
    {"max_steps", LATHE_INTEGER, NULL, "leave out candidates that need more steps",
     LATHE_LOG | LATHE_FRESH, .range = "[1,1e12]", .automatic = "no limit"},
    {"min_accuracy", LATHE_NUMBER, "0", "the least accuracy that makes a plan feasible",
     LATHE_FRESH, .range = "[0,1]"},
    {"max_drop", LATHE_NUMBER, "0.1", "the share of accuracy that the utility graph may lose",
     LATHE_FRESH, .range = "[0,1]"},
    {"secure", LATHE_CHOICE, "auto",
     "noise from a secret key; auto means yes with a ledger, your own data and no seed",
     LATHE_FRESH, .choices = "auto,true,false"},
    {0},
};

static const lathe_view_spec views[] = {
    {"candidates", "candidates", .overview = true},
    {"utility_graph", .title = "utility graph"},
    {"ranking", .title = "candidates by accuracy"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_is(config, "secure", "auto"))
        lathe_json_set_bool(config->values, "secure",
                            lathe_config_has(config, "ledger") && lathe_dp_wants_secrecy(config));
    return lathe_dp_payer_prepare(config, error);
}

double lathe_dp_graph_sigma(int point) {
    return pow(10, (point - 20) / 10.0);
}

static void list_clippings(lathe_dp_planning *planning, const lathe_json *clips) {
    LATHE_JSON_EACH (clip, clips) {
        bool seen = false;
        for (size_t i = 0; i < planning->clipping_count; i++)
            seen |= planning->clippings[i].clip == clip->number;
        if (seen)
            continue;
        lathe_dp_clipping *added = LATHE_PUSH(planning->clippings, planning->clipping_count);
        *added = (lathe_dp_clipping){clip->number, NAN, NAN, {0}};
        for (int point = 0; point < LATHE_DP_GRAPH_POINTS; point++)
            added->utility[point] = NAN;
    }
}

static double steps_for(const lathe_dp_planning *planning, double batch, double epochs) {
    return lathe_dp_whole(epochs * planning->trainer.n / batch);
}

/* Sigma does not depend on the clip, so one calibration serves a candidate for each. */
static void add_candidates(lathe_dp_planning *planning, double batch, double epochs) {
    const lathe_config *config = lathe_run_config(planning->trainer.run);
    lathe_dp_phase phase = {.q = batch / planning->trainer.n,
                            .steps = steps_for(planning, batch, epochs)};
    if (phase.steps > fmin(lathe_config_number(config, "max_steps"), LATHE_DP_MAX_STEPS))
        return;
    for (size_t i = 0; i < planning->candidate_count; i++)
        if (planning->candidates[i].setting.batch == batch &&
            planning->candidates[i].steps == phase.steps)
            return;
    phase.sigma = lathe_dp_calibrate(&planning->meter, &(lathe_dp_course){0}, phase.q, phase.steps,
                                     planning->target);
    if (isnan(phase.sigma))
        return;
    double epsilon = lathe_dp_measure(&planning->meter, &(lathe_dp_course){&phase, 1});
    for (size_t i = 0; i < planning->clipping_count; i++) {
        lathe_dp_setting setting = {phase.sigma, batch, planning->clippings[i].clip,
                                    lathe_config_number(config, "lr")};
        *LATHE_PUSH(planning->candidates, planning->candidate_count) =
            (lathe_dp_candidate){setting, epochs, phase.steps, epsilon, NAN};
    }
}

/* The paper's recipe at one clip, or else the grid's first point, which has no noise. */
static lathe_dp_candidate reference(const lathe_dp_planning *planning, double clip) {
    const lathe_config *config = lathe_run_config(planning->trainer.run);
    lathe_dp_recipe recipe = planning->recipe;
    if (!recipe.feasible) {
        recipe.sigma = 0;
        recipe.batch =
            fmin(lathe_config_list(config, "batches")->items[0]->number, planning->trainer.n);
        recipe.steps = steps_for(planning, recipe.batch,
                                 lathe_config_list(config, "epoch_grid")->items[0]->number);
        recipe.steps = fmin(recipe.steps, fmin(lathe_config_number(config, "max_steps"), 1e12));
    }
    return (lathe_dp_candidate){
        .setting = {recipe.sigma, recipe.batch, clip, lathe_config_number(config, "lr")},
        .steps = recipe.steps};
}

static int64_t expected_steps(const lathe_dp_planning *planning) {
    const lathe_dp_trainer *trainer = &planning->trainer;
    lathe_dp_candidate paper = reference(planning, 1);
    int64_t each = lathe_dp_trainer_strides(trainer, paper.setting.batch, paper.steps);
    int64_t steps =
        (int64_t)planning->clipping_count *
        (each * planning->recipe.feasible + (each + LATHE_DP_GRAPH_POINTS) * planning->with_graph);
    for (size_t i = 0; i < planning->candidate_count; i++)
        steps += lathe_dp_trainer_strides(trainer, planning->candidates[i].setting.batch,
                                          planning->candidates[i].steps);
    return steps;
}

/* The noisy trainings in their order: the candidates, then the paper's recipe at each clip. */
static size_t noisy_count(const lathe_dp_planning *planning) {
    return planning->candidate_count + planning->recipe.feasible * planning->clipping_count;
}

static lathe_dp_phase noisy_phase(const lathe_dp_planning *planning, size_t index) {
    lathe_dp_candidate training =
        index < planning->candidate_count ? planning->candidates[index] : reference(planning, 1);
    return (lathe_dp_phase){training.setting.sigma, training.setting.batch / planning->trainer.n,
                            training.steps};
}

/* Pays for one of them whole. The ledger must have room for the rest too, before the first. */
static bool pay(lathe_dp_planning *planning, size_t index) {
    lathe_dp_course ahead = {0};
    for (size_t i = index + 1; i < noisy_count(planning); i++)
        lathe_dp_course_add(&ahead, noisy_phase(planning, i));
    bool paid = lathe_dp_pay(&planning->payer, noisy_phase(planning, index), &ahead);
    free(ahead.phases);
    return paid || lathe_refuse(lathe_run_error(planning->trainer.run),
                                "ledger: the next candidate would overspend it");
}

static bool set_out(lathe_dp_planning *planning, lathe_error *error) {
    static const char *const lists[] = {"clips", "batches", "epoch_grid"};
    lathe_run *run = planning->trainer.run;
    const lathe_config *config = lathe_run_config(run);
    for (size_t i = 0; i < LATHE_COUNT(lists); i++)
        if (!lathe_json_count(lathe_config_list(config, lists[i])))
            return lathe_refuse(error, "%s: give at least one number", lists[i]);
    if (!planning->trainer.test.count)
        return lathe_refuse(error, "test_fraction: the planner needs held-out rows to rank by");
    planning->target = lathe_config_number(config, "epsilon");
    planning->meter = (lathe_dp_meter){
        .delta = lathe_dp_trainer_delta(&planning->trainer, lathe_config_number(config, "delta")),
        .renyi = lathe_config_has(config, "ledger"),
        .effort.cancel = lathe_run_context(run)->cancel,
        .error = error};
    planning->with_graph = !lathe_config_has(config, "ledger") && !lathe_run_is_secure(run);
    planning->trainer.own_draws = lathe_run_is_secure(run);
    planning->recipe =
        lathe_dp_paper_recipe(planning->trainer.n, planning->target, planning->meter.delta);
    list_clippings(planning, lathe_config_list(config, "clips"));
    LATHE_JSON_EACH (batch, lathe_config_list(config, "batches"))
        LATHE_JSON_EACH (epochs, lathe_config_list(config, "epoch_grid"))
            add_candidates(planning, fmin(batch->number, planning->trainer.n), epochs->number);
    lathe_expect_steps(run, expected_steps(planning));
    if (!noisy_count(planning))
        return !error->code;
    return lathe_dp_payer_open(&planning->payer, run, &planning->trainer.data,
                               planning->meter.delta, noisy_phase(planning, 0));
}

/* Trains in a stage of its own. `weights`, unless NULL, is an output that gets the result. */
static void try_out(lathe_dp_planning *planning, const char *kind, size_t index,
                    lathe_dp_candidate candidate, double *accuracy, float *weights) {
    lathe_dp_trainer *trainer = &planning->trainer;
    size_t turn = lathe_same(kind, "paper") ? planning->candidate_count + index : index;
    lathe_stage_open(trainer->run, "%s%zu", kind, index + 1);
    lathe_keep(trainer->run, "accuracy", lathe_vector(LATHE_F64, accuracy, 1));
    if (weights)
        lathe_keep(trainer->run, "trained", lathe_vector(LATHE_F32, weights, trainer->model.count));
    if (lathe_stage_enter(trainer->run) && (!planning->payer.run || pay(planning, turn))) {
        lathe_json *history = lathe_json_array();
        lathe_dp_history_add(history, candidate.setting, candidate.steps);
        lathe_dp_trainer_follow(trainer, history, accuracy);
        lathe_json_free(history);
        if (weights)
            memcpy(weights, trainer->model.weights, (size_t)trainer->model.count * sizeof *weights);
    }
    lathe_stage_close(trainer->run);
}

/* Every sigma scales the same draws, which keeps the curve smooth. */
static double noisy_accuracy(lathe_dp_trainer *trainer, const float *clean, double deviation) {
    lathe_dp_model *model = &trainer->model;
    double sum = 0;
    for (int draw = 0; draw < NOISE_DRAWS; draw++) {
        lathe_rng rng = lathe_random_at(trainer->run, "noise", draw);
        lathe_fill_normal(&rng, LATHE_F32, model->count, deviation, model->weights);
        lathe_kernels_of(LATHE_F32)->axpy(model->count, 1, clean, model->weights);
        sum += lathe_dp_trainer_accuracy(trainer);
    }
    return sum / NOISE_DRAWS;
}

static void measure_utility(lathe_dp_planning *planning, size_t index, float *clean) {
    lathe_dp_trainer *trainer = &planning->trainer;
    lathe_dp_clipping *clipping = &planning->clippings[index];
    lathe_dp_candidate noiseless = reference(planning, clipping->clip);
    noiseless.setting.sigma = 0;
    try_out(planning, "clean", index, noiseless, &clipping->clean_accuracy, clean);
    lathe_stage_open(trainer->run, "graph%zu", index + 1);
    lathe_keep(trainer->run, "utility",
               lathe_vector(LATHE_F64, clipping->utility, LATHE_DP_GRAPH_POINTS));
    if (lathe_stage_enter(trainer->run))
        for (int64_t point; lathe_step(trainer->run, LATHE_DP_GRAPH_POINTS, &point);) {
            double deviation = clipping->clip * lathe_dp_graph_sigma((int)point);
            clipping->utility[point] =
                noisy_accuracy(trainer, clean, deviation) / clipping->clean_accuracy;
            if (lathe_show_due(trainer->run))
                lathe_dp_show_graph(planning);
        }
    lathe_stage_close(trainer->run);
}

static void search(lathe_dp_planning *planning, float *scratch) {
    lathe_dp_trainer *trainer = &planning->trainer;
    for (size_t i = 0; i < planning->candidate_count; i++) {
        lathe_dp_candidate *candidate = &planning->candidates[i];
        try_out(planning, "candidate", i, *candidate, &candidate->accuracy, NULL);
        if (lathe_show_due(trainer->run))
            lathe_dp_show_candidates(planning);
    }
    for (size_t i = 0; i < planning->clipping_count && planning->recipe.feasible; i++) {
        lathe_dp_clipping *clipping = &planning->clippings[i];
        try_out(planning, "paper", i, reference(planning, clipping->clip),
                &clipping->paper_accuracy, NULL);
    }
    lathe_dp_show_candidates(planning);
    if (!planning->with_graph)
        return;
    for (size_t i = 0; i < planning->clipping_count; i++)
        measure_utility(planning, i, scratch);
    lathe_dp_show_graph(planning);
}

static void plan(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    lathe_dp_planning planning = {0};
    float *scratch = NULL;
    if (lathe_dp_trainer_open(&planning.trainer, run, lathe_config_list(config, "hidden"),
                              lathe_config_list(config, "feature_range")) &&
        set_out(&planning, error))
        scratch = lathe_alloc_data((size_t)planning.trainer.model.count, sizeof *scratch, error);
    if (scratch) {
        lathe_warn(run, "%s",
                   planning.with_graph
                       ? "the search itself spends privacy that epsilon does not count, and its "
                         "folder holds noise-free weights; run it on public stand-in data"
                       : "the search spends more than one training's epsilon, and ranks by "
                         "held-out rows, which nothing protects; the utility graph is left out, "
                         "since it trains without noise");
        search(&planning, scratch);
        if (lathe_ok(lathe_run_context(run)))
            lathe_dp_report_plan(&planning);
        lathe_dp_payer_report(&planning.payer);
    }
    lathe_dp_ledger_close(&planning.payer.ledger);
    free(scratch);
    free(planning.candidates);
    free(planning.clippings);
    lathe_dp_trainer_free(&planning.trainer);
}

static lathe_json *training_settings(const lathe_config *config, const lathe_json *results,
                                     const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    for (const lathe_param *param = lathe_dp_data_params; param->name; param++)
        lathe_json_set(settings, param->name,
                       lathe_json_copy(lathe_json_get(config->given, param->name)));
    lathe_json_set_text(settings, "ledger", lathe_config_text(config, "ledger"));
    const char *path = lathe_json_get_text(artifacts, "plan", NULL);
    lathe_json_set_text(settings, "plan", path);
    if (!path)
        lathe_json_set_number(settings, "epsilon", lathe_config_number(config, "epsilon"));
    return settings;
}

const lathe_task lathe_dp_plan_task = {
    .name = "dp.plan",
    .summary = "find the clip, batch and epochs that give the best accuracy within a budget",
    .params = (const lathe_param *const[]){lathe_dp_data_params, params, lathe_dp_ledger_params,
                                           lathe_dp_out_params, NULL},
    .views = views,
    .headline = "accuracy",
    .higher_is_better = true,
    .round_up = "epsilon,sigma,delta,paper_sigma,paper_true_epsilon,ledger_spent,ledger_epsilon,"
                "ledger_delta",
    .prepare = prepare,
    .run = plan,
    .handoffs = (const lathe_handoff[]){{"dp.train", "train this plan", training_settings}, {0}},
};
