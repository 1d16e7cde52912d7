/* moe.checkpoint: prunes a Hugging Face mixture of experts, with no data and no forward pass. */
#include "methods/moe/board.h"
#include "methods/moe/layout.h"
#include "methods/moe/tasks.h"
#include "run/activity.h"
#include "run/download.h"
#include "run/model_artifact.h"

#include <math.h>

static const lathe_param params[] = {
    {"base", LATHE_INPUT, NULL, "the model before fine-tuning: its folder, or its hub name",
     LATHE_ESSENTIAL | LATHE_OR_HUB, .automatic = "generated"},
    {"model", LATHE_INPUT, NULL, "the same model after fine-tuning", LATHE_ESSENTIAL | LATHE_OR_HUB,
     .automatic = "generated"},
    {"ratio", LATHE_NUMBER, "0.5", LATHE_MOE_RATIO_HELP, LATHE_ESSENTIAL | LATHE_FRESH,
     .range = "[0,1]"},
    {"keep", LATHE_INTEGER, NULL, LATHE_MOE_KEEP_HELP, LATHE_ESSENTIAL | LATHE_FRESH,
     .range = "[1,1e6]"},
    {"score", LATHE_CHOICE, "norm_change", LATHE_MOE_SCORE_HELP, LATHE_FRESH,
     .choices = LATHE_MOE_WEIGHT_SCORES},
    {"router", LATHE_CHOICE, "drop", LATHE_MOE_ROUTER_HELP, LATHE_ESSENTIAL | LATHE_FRESH,
     .choices = "drop,zero"},
    {"layers", LATHE_TEXT, "all", LATHE_MOE_LAYERS_HELP, .flags = LATHE_FRESH},
    {"flip", LATHE_TEXT, NULL, LATHE_MOE_FLIP_HELP, .flags = LATHE_FRESH},
    {"out", LATHE_OUTPUT, NULL,
     "a folder for the pruned model; without it the experts are only ranked",
     .flags = LATHE_ESSENTIAL},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    bool base = lathe_config_has(config, "base"), model = lathe_config_has(config, "model");
    if (base != model)
        return lathe_refuse(error, "%s: is needed too: the model %s fine-tuning",
                            base ? "model" : "base", base ? "after" : "before");
    return lathe_config_number(config, "ratio") < 1 || lathe_config_has(config, "keep") ||
           lathe_refuse(error,
                        "ratio: would leave no expert, and a token needs num_experts_per_tok");
}

typedef struct {
    lathe_run *run;
    const lathe_config *config;
    lathe_error error; /* apart from the run's, as giving up a long wait is no failure */
    lathe_model_files *base, *model;
    lathe_moe_layout layout;
    lathe_moe_scores scores;
    bool *kept;
    const char *doing;
} job;

static bool show_progress(void *context, double done) {
    const job *self = context;
    return lathe_activity(self->run, self->doing, done);
}

static lathe_moe_progress doing(job *self, const char *text) {
    self->doing = text;
    return (lathe_moe_progress){show_progress, self};
}

/* Takes `folder`. */
static lathe_model_files *open_folder(job *self, const char *key, char *folder) {
    const char *out = lathe_config_text(self->config, "out");
    lathe_model_files *files = NULL;
    if (folder && out && lathe_same_file(out, folder))
        lathe_refuse(&self->error, "out: would overwrite the input '%s'", key);
    else if (folder && !self->error.code &&
             !(files = lathe_model_folder_open(folder, &self->error)))
        lathe_error_at(&self->error, "%s", key);
    free(folder);
    return files;
}

static bool open_folders(job *self) {
    lathe_run *run = self->run;
    char *base, *model;
    if (lathe_config_has(self->config, "model")) {
        base = lathe_model_folder(run, "base", LATHE_HUB_MODEL);
        model = base ? lathe_model_folder(run, "model", LATHE_HUB_MODEL) : NULL;
    } else {
        base = lathe_path_join(lathe_run_dir(run), "generated-base");
        model = lathe_path_join(lathe_run_dir(run), "generated-model");
        lathe_moe_generate(base, model, lathe_random(run, "generated"), &self->error);
        lathe_result_text(run, "source", "generated");
        lathe_warn(run, "the checkpoints are generated, with random weights; give base= and model= "
                        "to prune your own");
    }
    self->base = open_folder(self, "base", base);
    self->model = open_folder(self, "model", model);
    const char *out = lathe_config_text(self->config, "out");
    return self->base && self->model &&
           (!out ||
            lathe_model_out_check(out, self->model->path, LATHE_MOE_RECORD, &self->error)) &&
           (lathe_moe_layout_find(&self->layout, self->model, &self->error) ||
            lathe_error_at(&self->error, "model"));
}

static bool score_weights(job *self) {
    double *changes = lathe_moe_scores_of(&self->scores, LATHE_MOE_WEIGHT_CHANGE), total = 0;
    if (!lathe_moe_measure_experts(&self->layout, self->base, doing(self, "comparing the experts"),
                                   changes, &self->error))
        return false;
    for (size_t i = 0; i < lathe_moe_size(self->layout.shape); i++)
        total += changes[i] = sqrt(changes[i]);
    if (!isfinite(total))
        return lathe_refuse(&self->error,
                            "model: an expert holds a value that is not finite, here or in base");
    return total > 0 ||
           lathe_refuse(&self->error, "score: no expert differs from base's, so they were frozen");
}

static bool score(job *self) {
    lathe_moe_score chosen = lathe_moe_score_named(lathe_config_text(self->config, "score"));
    bool moved;
    self->scores = lathe_moe_scores_new(self->layout.shape);
    if (!lathe_moe_measure_routers(&self->layout, self->base, &self->scores, &moved, &self->error))
        return false;
    if (!moved && chosen != LATHE_MOE_WEIGHT_CHANGE)
        return lathe_refuse(
            &self->error, "model: no router's norm differs from base's: the routers were frozen in "
                          "fine-tuning, as LoRA usually leaves them. Train them too, or, if the "
                          "experts were trained, use score=weight_change");
    if (chosen == LATHE_MOE_RANDOM)
        lathe_moe_score_randomly(self->layout.shape, lathe_random(self->run, "random pruning"),
                                 lathe_moe_scores_of(&self->scores, chosen));
    return chosen != LATHE_MOE_WEIGHT_CHANGE || score_weights(self);
}

static lathe_moe_surgery surgery_of(const job *self) {
    return (lathe_moe_surgery){self->kept, !lathe_config_is(self->config, "router", "zero")};
}

static void report_ranking(const job *self) {
    lathe_run *run = self->run;
    const lathe_moe_layout *layout = &self->layout;
    const double *deltas = lathe_moe_scores_of(&self->scores, LATHE_MOE_NORM_CHANGE);
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t i = 0; i < lathe_moe_size(layout->shape); i++) {
        lowest = fmin(lowest, deltas[i]);
        highest = fmax(highest, deltas[i]);
    }
    lathe_result(run, "moe_layers", layout->shape.layers);
    lathe_moe_report_kept(run, layout->shape, self->kept);
    lathe_result(run, "delta_min", lowest);
    lathe_result(run, "delta_max", highest);
    lathe_result(run, "params_before", lathe_moe_elements(layout, (lathe_moe_surgery){0}));
    lathe_result(run, "params_after", lathe_moe_elements(layout, surgery_of(self)));
    lathe_moe_board board = {.scores = &self->scores};
    lathe_moe_board_post(run, &board);
    lathe_moe_save_scores(run, &board, self->kept, &layout->modules);
}

static lathe_json *record_of(const job *self) {
    lathe_moe_shape shape = self->layout.shape;
    lathe_json *record = lathe_json_object();
    lathe_json_set_number(record, "format", 1);
    lathe_json_set_text(record, "score", lathe_config_text(self->config, "score"));
    lathe_json_set_text(record, "router", surgery_of(self).drop ? "drop" : "zero");
    lathe_json_set_text(record, "flip", lathe_config_text(self->config, "flip"));
    lathe_json_set_number(record, "experts_before", shape.experts);
    lathe_json_set(record, "modules", lathe_json_strings(&self->layout.modules));
    lathe_json *layers = lathe_json_set(record, "kept", lathe_json_array());
    for (int layer = 0; layer < shape.layers; layer++) {
        lathe_json *kept = lathe_json_push(layers, lathe_json_array());
        for (int expert = 0; expert < shape.experts; expert++)
            if (self->kept[layer * shape.experts + expert])
                lathe_json_push(kept, lathe_json_number(expert));
    }
    return record;
}

/* The fingerprint is of the folder as another program would find it. */
static void read_back(job *self, const char *folder) {
    lathe_model_files *files = lathe_model_folder_open(folder, &self->error);
    lathe_moe_layout layout = {0};
    double *squares = lathe_alloc(lathe_moe_size(self->layout.shape), sizeof *squares), sum = 0;
    if (files && lathe_moe_layout_find(&layout, files, &self->error) &&
        lathe_moe_measure_experts(&layout, NULL, doing(self, "reading it back"), squares,
                                  &self->error)) {
        for (size_t i = 0; i < lathe_moe_size(layout.shape); i++)
            sum += (double)(i % (size_t)layout.shape.experts + 1) * squares[i];
        lathe_result(self->run, "params_after",
                     lathe_moe_elements(&layout, (lathe_moe_surgery){0}));
        lathe_result(self->run, "fingerprint", sum);
    }
    free(squares);
    lathe_moe_layout_free(&layout);
    lathe_model_folder_close(files);
}

static void deliver(job *self) {
    const char *folder = lathe_model_artifact(self->run);
    lathe_json *record = record_of(self);
    if (!surgery_of(self).drop)
        lathe_warn(self->run,
                   "router=zero stores the removed experts as zeros, so the model is no smaller");
    if (lathe_moe_rewrite(&self->layout, surgery_of(self), record, folder,
                          doing(self, "writing the pruned model"), &self->error))
        read_back(self, folder);
    lathe_warn(self->run, "the paper tests this rule on vision models only: evaluate the pruned "
                          "model before you rely on it");
    lathe_json_free(record);
}

static void prune(job *self) {
    const lathe_json *values = self->config->values;
    if (!open_folders(self) || !lathe_moe_check_keys(values, self->layout.shape, &self->error) ||
        !score(self))
        return;
    self->kept = lathe_alloc(lathe_moe_size(self->layout.shape), sizeof *self->kept);
    lathe_moe_cut_by_keys(&self->scores, values, self->kept);
    if (!lathe_moe_check_surgery(&self->layout, surgery_of(self), &self->error))
        return;
    report_ranking(self);
    if (lathe_config_has(self->config, "out"))
        deliver(self);
}

static void run_checkpoint(lathe_run *run) {
    job self = {run, .config = lathe_run_config(run)};
    prune(&self);
    lathe_activity(run, "", -1);
    if (self.error.code == LATHE_CANCELLED)
        lathe_abandon_step(run);
    else if (self.error.code)
        lathe_fail_from(lathe_run_error(run), &self.error);
    free(self.kept);
    free(self.scores.values);
    lathe_moe_layout_free(&self.layout);
    lathe_model_folder_close(self.base);
    lathe_model_folder_close(self.model);
}

static lathe_view *experts_view(const lathe_inspection *request, lathe_error *error) {
    return lathe_moe_board_view(request, NULL, error);
}

const lathe_task lathe_moe_checkpoint_task = {
    .name = "moe.checkpoint",
    .summary =
        "remove experts from a fine-tuned Mixtral, Qwen-MoE or Switch checkpoint, with no data",
    .params = (const lathe_param *const[]){params, lathe_moe_board_params, NULL},
    .views = (const lathe_view_spec[]){{"experts", "Experts", .overview = true,
                                        .compute = experts_view, .actions = lathe_moe_board_actions,
                                        .previews = "keep,ratio,layers"},
                                       {0}},
    .headline = "params_after",
    .prepare = prepare,
    .run = run_checkpoint,
};
