/* moe.theory: the rule on the model of the proof, where the useful experts are known. */
#include "io/safetensors.h"
#include "methods/moe/board.h"
#include "methods/moe/proof.h"
#include "methods/moe/tasks.h"
#include "tensor/op.h"

#include <math.h>

#define VOTES_FILE "votes.safetensors"

enum { TEST_INPUTS = 2000, DRAWS = 20, CHECK_EVERY = 10, RATE = LATHE_LIVE | LATHE_LOG };

static const lathe_param params[] = {
    {"ratio", LATHE_NUMBER, "0.75", "the share of the experts to remove, from each half alike",
     LATHE_LIVE | LATHE_ESSENTIAL, .range = "[0,1]"},
    {"keep", LATHE_INTEGER, NULL, "experts to keep, whatever the ratio; rounded down to even",
     LATHE_LIVE, .range = "[1,1e6]"},
    {"score", LATHE_CHOICE, "norm_change", LATHE_MOE_SCORE_HELP, LATHE_LIVE | LATHE_ESSENTIAL,
     .choices = LATHE_MOE_WEIGHT_SCORES},
    {"flip", LATHE_TEXT, NULL, LATHE_MOE_FLIP_HELP, .flags = LATHE_LIVE},
    {"lr_expert", LATHE_NUMBER, "0.1", "the step size of the experts' neurons", RATE,
     .range = "[0,1000]"},
    {"lr_router", LATHE_NUMBER, "1", "the step size of the routers", RATE, .range = "[0,1000]"},
    {"experts", LATHE_INTEGER, "16", "experts: half vote for each label",
     LATHE_FRESH | LATHE_ESSENTIAL, .range = "[2,256]", .smoke = "8"},
    {"useful", LATHE_INTEGER, "2", "experts of each half that start out rating its pattern highly",
     LATHE_FRESH | LATHE_ESSENTIAL, .range = "[1,128]", .smoke = "1"},
    {"dim", LATHE_INTEGER, "64", "patterns, of which two decide the label", LATHE_FRESH,
     .range = "[3,1e5]"},
    {"tokens", LATHE_INTEGER, "16", "patterns in an input", LATHE_FRESH, .range = "[1,1024]"},
    {"neurons", LATHE_INTEGER, "8", "ReLU units in an expert", LATHE_FRESH, .range = "[1,1024]"},
    {"top_l", LATHE_INTEGER, "2", "tokens that an expert takes", LATHE_FRESH, .range = "[1,1024]"},
    {"steps", LATHE_INTEGER, "300", "steps of fine-tuning", LATHE_LENGTH | LATHE_LOG,
     .range = "[1,1e9]", .smoke = "30"},
    {"batch", LATHE_INTEGER, "32", "fresh inputs in a step", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e5]"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

static int size_of(const lathe_config *config, const char *key) {
    return (int)lathe_config_int(config, key);
}

static lathe_moe_shape shape_of(const lathe_config *config) {
    return (lathe_moe_shape){1, size_of(config, "experts"), 2};
}

static bool prepare(lathe_config *config, lathe_error *error) {
    int experts = size_of(config, "experts");
    if (experts % 2)
        return lathe_refuse(error, "experts: must be even, as half vote for each label");
    if (size_of(config, "useful") > experts / 2)
        return lathe_refuse(error, "useful: a half has only %d experts", experts / 2);
    if (size_of(config, "top_l") > size_of(config, "tokens"))
        return lathe_refuse(error, "top_l: an input has only %d tokens", size_of(config, "tokens"));
    return lathe_moe_check_keys(config->values, shape_of(config), error);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    return lathe_moe_check_edit(config, shape_of(config), key, value, error);
}

typedef struct {
    lathe_run *run;
    lathe_moe_proof model;
    lathe_tensor *test;
    lathe_moe_scores scores;
    bool *kept;
} experiment;

/* Scores and cuts the model as it is now, and returns its votes on the test inputs. */
static lathe_tensor *examine(experiment *self) {
    lathe_moe_proof_score(&self->model, &self->scores);
    lathe_moe_cut_by_keys(&self->scores, lathe_run_config(self->run)->values, self->kept);
    return lathe_moe_proof_votes(lathe_run_context(self->run), &self->model, self->test);
}

static lathe_rng draw_of(const experiment *self, int draw) {
    return lathe_random_of(self->run, "", "random pruning", draw);
}

static double accuracy_by(const experiment *self, const lathe_tensor *votes, lathe_moe_score score,
                          int removed) {
    lathe_moe_shape shape = self->scores.shape;
    double values[256], total = 0;
    bool kept[256];
    int draws = score == LATHE_MOE_RANDOM ? DRAWS : 1;
    memcpy(values, lathe_moe_scores_of(&self->scores, score),
           (size_t)shape.experts * sizeof *values);
    for (int draw = 0; draw < draws; draw++) {
        if (draw)
            lathe_moe_score_randomly(shape, draw_of(self, draw), values);
        lathe_moe_cut(shape, values, (lathe_moe_depth){removed, NULL}, kept);
        total += lathe_moe_proof_accuracy(votes, kept);
    }
    return total / draws;
}

static int removed_now(const experiment *self) {
    return lathe_moe_depth_of(lathe_run_config(self->run)->values, self->scores.shape).removed;
}

static lathe_moe_board show(experiment *self, const lathe_tensor *votes, bool final) {
    int half = self->scores.shape.experts / 2;
    lathe_moe_board board = {&self->scores, self->kept, lathe_moe_proof_accuracy(votes, self->kept),
                             self->model.useful, .final = final};
    lathe_moe_board_post(self->run, &board);
    if (!final && half > 16) /* too slow to follow the training */
        return board;
    lathe_moe_scores curve = lathe_moe_scores_new((lathe_moe_shape){1, half, 1});
    for (lathe_moe_score score = 0; score < LATHE_MOE_USAGE; score++)
        for (int removed = 0; removed < half; removed++)
            lathe_moe_scores_of(&curve, score)[removed] = accuracy_by(self, votes, score, removed);
    lathe_show(self->run, "curve",
               lathe_moe_curve_view(self->scores.shape, curve.values, removed_now(self)));
    free(curve.values);
    return board;
}

static void take_step(experiment *self, int64_t step) {
    lathe_run *run = self->run;
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    lathe_tensor *inputs = lathe_moe_proof_inputs(
        context, &self->model, lathe_config_int(config, "batch"), lathe_random(run, "batch"));
    lathe_log_series(run, "loss",
                     lathe_moe_proof_step(context, &self->model, inputs,
                                          lathe_config_number(config, "lr_expert"),
                                          lathe_config_number(config, "lr_router")));
    bool logged = step % CHECK_EVERY == 0, shown = lathe_show_due(run);
    lathe_tensor *votes = logged || shown ? examine(self) : NULL;
    if (logged) {
        lathe_log_series(run, "acc_finetuned", lathe_moe_proof_accuracy(votes, NULL));
        lathe_log_series(run, "acc_pruned", lathe_moe_proof_accuracy(votes, self->kept));
    }
    if (shown)
        show(self, votes, false);
}

static void save_votes(lathe_run *run, const lathe_tensor *votes) {
    char *path = lathe_path_join(lathe_run_dir(run), VOTES_FILE);
    lathe_state state = {0};
    lathe_state_add(&state, "votes", lathe_tensor_array(votes));
    lathe_safetensors_save(path, &state, NULL, lathe_run_error(run));
    lathe_state_free(&state);
    free(path);
}

static void report(experiment *self) {
    lathe_run *run = self->run;
    lathe_tensor *votes = examine(self);
    if (!lathe_ok(lathe_run_context(run)))
        return;
    save_votes(run, votes);
    lathe_moe_board board = show(self, votes, true);
    double useful = 0;
    for (int expert = 0; expert < self->model.design.experts; expert++)
        useful += self->model.useful[expert] && self->kept[expert];
    lathe_result(run, "acc_finetuned", lathe_moe_proof_accuracy(votes, NULL));
    lathe_result(run, "acc_pruned", board.accuracy);
    lathe_result(run, "acc_random", accuracy_by(self, votes, LATHE_MOE_RANDOM, removed_now(self)));
    lathe_result(run, "acc_reverse",
                 accuracy_by(self, votes, LATHE_MOE_REVERSE, removed_now(self)));
    lathe_result(run, "useful_kept", useful / (2 * self->model.design.useful));
    lathe_moe_report_kept(run, self->scores.shape, self->kept);
    lathe_moe_save_scores(run, &board, self->kept, NULL);
}

static void run_theory(lathe_run *run) {
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    lathe_moe_proof_design design = {size_of(config, "dim"),     size_of(config, "tokens"),
                                     size_of(config, "experts"), size_of(config, "useful"),
                                     size_of(config, "neurons"), size_of(config, "top_l")};
    experiment self = {run, .kept = lathe_scratch(context, design.experts, sizeof(bool))};
    if (!lathe_moe_proof_make(context, &self.model, design, lathe_random(run, "start")))
        return;
    self.test =
        lathe_moe_proof_inputs(context, &self.model, TEST_INPUTS, lathe_random(run, "test"));
    self.scores = lathe_moe_scores_new(shape_of(config));
    lathe_moe_score_randomly(self.scores.shape, draw_of(&self, 0),
                             lathe_moe_scores_of(&self.scores, LATHE_MOE_RANDOM));
    lathe_stage_open(run, "finetune");
    lathe_keep(run, "routers", lathe_tensor_array(self.model.routers));
    lathe_keep(run, "weights", lathe_tensor_array(self.model.weights));
    bool entered = lathe_stage_enter(run);
    for (int64_t step; entered && lathe_step(run, lathe_config_int(config, "steps"), &step);) {
        lathe_arena_mark scope = lathe_scope_open(context);
        take_step(&self, step);
        lathe_scope_close(context, scope);
    }
    lathe_stage_close(run);
    report(&self);
    free(self.scores.values);
}

static double retest(const lathe_inspection *request, lathe_moe_shape shape, const bool *kept) {
    char *path = lathe_path_join(request->dir, VOTES_FILE);
    lathe_context context = {0};
    lathe_safetensors file;
    double accuracy = NAN;
    if (lathe_safetensors_open(&file, path, &context.error)) {
        const lathe_array *votes = lathe_state_find(&file.state, "votes");
        if (votes && votes->dtype == LATHE_F32 && votes->rank == 2 &&
            votes->shape[1] == shape.experts)
            accuracy = lathe_moe_proof_accuracy(lathe_tensor_view(&context, *votes), kept);
        lathe_safetensors_close(&file);
    }
    lathe_context_free(&context);
    free(path);
    return accuracy;
}

static lathe_view *experts_view(const lathe_inspection *request, lathe_error *error) {
    return lathe_moe_board_view(request, retest, error);
}

const lathe_task lathe_moe_theory_task = {
    .name = "moe.theory",
    .summary = "watch only the useful experts' routers grow, in the model of the proof",
    .params = (const lathe_param *const[]){params, lathe_moe_board_params, NULL},
    .views =
        (const lathe_view_spec[]){{"experts", "Experts", .overview = true, .compute = experts_view,
                                   .actions = lathe_moe_board_actions, .nudge = "keep"},
                                  {"curve", "Accuracy against experts removed", .overview = true,
                                   .nudge = "keep", .follow = lathe_moe_curve_follow},
                                  {"accuracy", "Accuracy", .series = "acc_finetuned,acc_pruned"},
                                  {"loss", "Hinge loss", .series = "loss"},
                                  {0}},
    .headline = "acc_pruned",
    .higher_is_better = true,
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = run_theory,
};
