/* moe.vision: the whole study on the user's images. */
#include "methods/moe/study.h"
#include "methods/moe/tasks.h"

enum { SHAPE = LATHE_FRESH, RATE = LATHE_LIVE | LATHE_LOG, CUT = LATHE_LIVE | LATHE_ESSENTIAL };

static const lathe_param study_params[] = {
    {"data", LATHE_INPUT, "digits",
     "labelled images to fine-tune on: a folder, NPZ, IDX, CIFAR or CSV", LATHE_ESSENTIAL,
     .choices = LATHE_BUILTIN_IMAGES},
    {"classes", LATHE_TEXT, NULL, "the labels of data to use, such as 5,7,9",
     LATHE_ESSENTIAL | LATHE_FRESH, .automatic = "all"},
    {"pre_data", LATHE_INPUT, "fashion-mnist", "labelled images to pre-train on", LATHE_ESSENTIAL,
     .choices = LATHE_BUILTIN_IMAGES, .yields_to = "base", .smoke = "digits"},
    {"base", LATHE_INPUT, .help = "a model that an earlier run saved, in place of pre-training"},
    {"ratio", LATHE_NUMBER, "0.5", LATHE_MOE_RATIO_HELP, CUT, .range = "[0,1]"},
    {"keep", LATHE_INTEGER, NULL, LATHE_MOE_KEEP_HELP, LATHE_LIVE, .range = "[1,1e6]"},
    {"score", LATHE_CHOICE, "norm_change", LATHE_MOE_SCORE_HELP, CUT, .choices = LATHE_MOE_SCORES},
    {"router", LATHE_CHOICE, "zero", LATHE_MOE_ROUTER_HELP, CUT, .choices = "zero,drop"},
    {"layers", LATHE_TEXT, "all", LATHE_MOE_LAYERS_HELP, .flags = LATHE_LIVE},
    {"flip", LATHE_TEXT, NULL, LATHE_MOE_FLIP_HELP, .flags = LATHE_LIVE},
    {"lr", LATHE_NUMBER, "0.03", "the peak step size of fine-tuning, by SGD", RATE, "[0,100]",
     .paper = "0.0015"},
    {"pre_lr", LATHE_NUMBER, "0.005", "the same of pre-training, by AdamW", RATE, "[0,100]",
     .paper = "0.0008"},
    {"retune_lr", LATHE_NUMBER, "0.01", "the same of fine-tuning after the cut", RATE, "[0,100]",
     .paper = "0.0005"},
    {"pre_steps", LATHE_INTEGER, "600", "steps of pre-training", LATHE_FRESH | LATHE_LOG, "[0,1e9]",
     .smoke = "12", .paper = "10000"},
    {"steps", LATHE_INTEGER, "300", "steps of fine-tuning", LATHE_FRESH | LATHE_LOG, "[1,1e9]",
     .smoke = "12", .paper = "1000"},
    {"retune_steps", LATHE_INTEGER, "100", "steps of fine-tuning after the cut",
     LATHE_FRESH | LATHE_LOG, "[0,1e9]", .smoke = "10", .paper = "1000"},
    {"batch", LATHE_INTEGER, "32", "images in a step", LATHE_FRESH | LATHE_LOG, "[1,65536]",
     .smoke = "16", .paper = "1024"},
    {"limit", LATHE_INTEGER, "20000", "the most training rows to use of each source",
     LATHE_FRESH | LATHE_LOG, "[1,1e9]", .unit = "rows", .smoke = "100", .paper = "1e9"},
    {"test_limit", LATHE_INTEGER, NULL, "the most test rows to use", LATHE_FRESH | LATHE_LOG,
     "[1,1e9]", .unit = "rows", .automatic = "1000 of a test split; else every fifth row",
     .smoke = "40", .paper = "10000"},
    {"repeats", LATHE_INTEGER, "1",
     "whole runs; accuracies are their means, the rest is the first's", LATHE_FRESH,
     .range = "[1,100]"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

const lathe_param lathe_moe_design_params[] = {
    {"experts", LATHE_INTEGER, "8", "experts in a layer", SHAPE | LATHE_ESSENTIAL, "[2,256]",
     .yields_to = "base", .smoke = "4"},
    {"routing", LATHE_CHOICE, "token", "whether tokens choose experts, or experts tokens",
     SHAPE | LATHE_ESSENTIAL, .choices = "token,expert", .yields_to = "base"},
    {"top_k", LATHE_INTEGER, "2", "experts for a token; under expert choice, on average", SHAPE,
     "[1,256]", .yields_to = "base"},
    {"capacity", LATHE_NUMBER, "0",
     "an expert accepts this many times its share of tokens; 0 is any", SHAPE, "[0,1000]",
     .yields_to = "base", .paper = "1.5"},
    {"members", LATHE_INTEGER, "1",
     "above 1, an E3 ensemble, each member with its share of the experts", SHAPE, "[1,128]",
     .yields_to = "base"},
    {"image_size", LATHE_INTEGER, "28", "the side that images are resized to", SHAPE, "[1,1024]",
     .unit = "pixels", .yields_to = "base", .smoke = "8", .paper = "128"},
    {"patch", LATHE_INTEGER, "7", "the side of a patch, which is one token", SHAPE, "[1,1024]",
     .unit = "pixels", .yields_to = "base", .smoke = "4", .paper = "16"},
    {"dim", LATHE_INTEGER, "32", "the width of a token", SHAPE, "[1,16384]", .yields_to = "base",
     .smoke = "16", .paper = "768"},
    {"heads", LATHE_INTEGER, "2", "attention heads", SHAPE, "[1,256]", .yields_to = "base",
     .paper = "12"},
    {"hidden", LATHE_INTEGER, "32", "the width inside an expert", SHAPE, "[1,65536]",
     .yields_to = "base", .smoke = "8", .paper = "3072"},
    {"depth", LATHE_INTEGER, "2", "transformer blocks", SHAPE, "[1,64]", .yields_to = "base",
     .paper = "12"},
    {"moe_every", LATHE_INTEGER, "1", "one block in so many has experts", SHAPE, "[1,64]",
     .yields_to = "base", .paper = "2"},
    {"moe_last", LATHE_INTEGER, NULL, "only the last so many of those blocks have them", SHAPE,
     "[1,64]", .automatic = "all"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    lathe_moe_design design;
    if (lathe_config_has(config, "base"))
        return !lathe_json_get_text(config->given, "pre_data", NULL) ||
               lathe_refuse(error, "pre_data: is not used, as base is pre-trained; leave one out");

    return lathe_moe_design_read(&design, config->values, error) &&
           lathe_moe_check_keys(config->values, design.shape, error);
}

/* A saved model's shape is not among the keys, so there the rule holds an edit within it. */
static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    lathe_moe_design design = {.shape = {64, 256, 1}};
    return (lathe_config_has(config, "base") ||
            lathe_moe_design_read(&design, config->values, error)) &&
           lathe_moe_check_edit(config, design.shape, key, value, error);
}

static void expect_steps(const lathe_moe_study *study) {
    const lathe_config *config = study->config;
    lathe_moe_shape shape = study->design.shape;
    int64_t each = (study->given_about ? 0 : lathe_config_int(config, "pre_steps")) +
                   lathe_config_int(config, "steps") + LATHE_MOE_ACC_COUNT - LATHE_MOE_ACC_RETUNED +
                   lathe_config_int(config, "retune_steps");
    lathe_expect_steps(study->run, study->repeats * each + (int64_t)LATHE_MOE_SCORE_COUNT *
                                                               (shape.experts / shape.groups));
}

static void run_vision(lathe_run *run) {
    lathe_moe_study study;
    if (lathe_moe_study_open(&study, run)) {
        expect_steps(&study);
        for (int index = 0; index < study.repeats; index++) {
            lathe_moe_pretrain(&study, &study.trials[index]);
            lathe_moe_finetune(&study, &study.trials[index]);
        }
        lathe_moe_report_accuracies(&study);
        if (lathe_moe_scores_have(&study.trials->scores, LATHE_MOE_NORM_CHANGE) &&
            lathe_ok(study.context))
            lathe_moe_try_cuts(&study);
        if (lathe_ok(study.context))
            lathe_moe_report(&study);
    }
    lathe_moe_study_close(&study);
}

static const lathe_view_spec views[] = {
    {"experts", "Experts", .overview = true, .compute = lathe_moe_vision_experts,
     .actions = lathe_moe_board_actions, .nudge = "keep"},
    {"curve", "Accuracy against experts removed", .nudge = "keep",
     .follow = lathe_moe_curve_follow},
    {"patches", "Each patch by its expert", .overview = true},
    {"accuracy", "Accuracy", "accuracy",
     .caption = "On up to 256 test rows: of pre_data while pre-training, then of data."},
    {"loss", "Loss", .series = "loss"},
    {"norms", "Router norms", "router_norm_max,router_norm_min", .y_label = "norm"},
    {"tokens", "Tokens an expert", "tokens_max,tokens_min", .y_label = "tokens in a batch"},
    {0},
};

const lathe_task lathe_moe_vision_task = {
    .name = "moe.vision",
    .summary = "train a vision mixture of experts on your images, prune it, and compare the scores",
    .params = (const lathe_param *const[]){study_params, lathe_moe_design_params,
                                           lathe_moe_board_params, NULL},
    .views = views,
    .headline = "acc_pruned",
    .higher_is_better = true,
    .prepare = prepare,
    .allow_edit = allow_edit,
    .run = run_vision,
};
