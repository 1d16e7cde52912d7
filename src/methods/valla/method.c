#include "methods/valla/tasks.h"

#include "methods/valla/posterior_file.h"

enum { LIVE = LATHE_LIVE | LATHE_LOG };

const lathe_param lathe_valla_fitting_params[] = {
    LATHE_NETWORK_DATA_KEYS(.automatic = "a sine with a gap"),
    LATHE_NETWORK_KEYS(.automatic = "a tanh MLP"),
    {"inducing", LATHE_INTEGER, "100", "how many inducing points, or all: one for each row",
     LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG, .range = "[1,1e6]", .choices = "all", .smoke = "6",
     .demo = "20"},
    {"steps", LATHE_INTEGER, "2000", "VaLLA's training steps",
     LATHE_ESSENTIAL | LIVE | LATHE_LENGTH, .range = "[1,1e9]", .smoke = "30", .demo = "3500",
     .paper = "40000"},
    {"alpha", LATHE_NUMBER, "1",
     "regression: 1 fits the predictive spread; 0 tends to exact Laplace",
     LATHE_ESSENTIAL | LATHE_LIVE, .range = "[0,1]", .demo = "0"},
    {"tune", LATHE_BOOLEAN, "true", "fit prior_std and noise_var too", LATHE_ESSENTIAL | LATHE_LIVE,
     .demo = "false"},
    {"lr", LATHE_NUMBER, "0.01", "Adam's step size", LIVE, .range = "[0,100]", .paper = "0.001"},
    {"prior_std", LATHE_NUMBER, "1", "the prior deviation of every weight", LIVE,
     .range = "[1e-9,1e6]"},
    {"noise_var", LATHE_NUMBER, NULL, "the variance of the noise, in the network's own units", LIVE,
     .range = "[1e-18,1e18]", .automatic = "training MSE", .paper = "0.006737947"},
    {"batch", LATHE_INTEGER, "100", "rows in a step", LIVE, .range = "[1,1e6]", .unit = "rows",
     .demo = "128"},
    {"val_fraction", LATHE_NUMBER, "0.1", "the share of training rows that stops training early",
     LATHE_FRESH, .range = "[0,0.9]", .demo = "0"},
    {"start", LATHE_CHOICE, "kmeans",
     "where inducing points begin: k-means centres, or bunched, to watch them spread", LATHE_FRESH,
     .choices = "kmeans,bunched", .demo = "bunched"},
    {"overlay", LATHE_CHOICE, "none", "the baseline to draw over the uncertainty", LATHE_VIEW_ONLY,
     .choices = "none," LATHE_VALLA_BASELINES, .demo = "lla"},
    {"map_steps", LATHE_INTEGER, "3000", "without weights: the network's training steps", LATHE_LOG,
     .range = "[1,1e9]", .smoke = "30", .demo = "1500"},
    {"map_lr", LATHE_NUMBER, "0.01", "without weights: its step size", LATHE_LOG,
     .range = "(0,100]"},
    {"weight_decay", LATHE_NUMBER, "0.001", "without weights: its L2 penalty", LATHE_LOG,
     .range = "[0,1e3]"},
    {"group_column", LATHE_COLUMN, .help = "rows that share its value stay on one side of a split"},
    {"split_seed", LATHE_INTEGER, "0", "picks the test and the validation rows", LATHE_FRESH,
     .range = "[0,9e15]"},
    {0},
};

const lathe_param lathe_valla_common_params[] = {
    {"ood", LATHE_INPUT, .help = "rows unlike the training data, which should get more doubt"},
    {"likelihood", LATHE_CHOICE, "auto", "auto: one output is gaussian, and more are softmax",
     LATHE_FRESH, .choices = "auto," LATHE_VALLA_LIKELIHOODS},
    {"link", LATHE_CHOICE, "probit", "from logits to probabilities: a formula, or 2048 draws",
     .choices = "probit,mc"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

bool lathe_valla_prepare(lathe_config *config, lathe_error *error) {
    if (!lathe_config_has(config, "data") && lathe_config_has_own_input(config))
        return lathe_refuse(error, "data: is needed (the rows that the network was trained on)");
    return lathe_network_check_keys(config->values, error);
}

const lathe_method lathe_method_valla = {
    .name = "valla",
    .summary = "give error bars",
    .paper = "VaLLA, ICML 2024",
    .bring = "a trained PyTorch network as safetensors, and its training data",
    .get = "calibrated error bars that change no prediction, and a small file to make more",
    .demo = "valla.fit",
    .tasks = (const lathe_task *const[]){&lathe_valla_fit_task, &lathe_valla_compare_task,
                                         &lathe_valla_predict_task, NULL},
};
