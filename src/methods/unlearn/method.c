#include "methods/unlearn/tasks.h"

#include "nn/network_data.h"

enum { STEERED = LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG };

const lathe_param lathe_unlearn_network_params[] = {
    LATHE_NETWORK_DATA_KEYS(.automatic = "digits"),
    LATHE_NETWORK_KEYS(.automatic = "that of weights; a small MLP for built-in data"),
    {0},
};

const lathe_param lathe_unlearn_training_params[] = {
    {"epochs", LATHE_INTEGER, "50", "passes over the rows, in training and retraining", LATHE_LOG,
     .range = "[1,1e6]", .smoke = "2", .paper = "30"},
    {"lr", LATHE_NUMBER, "0.01", "Adam's step size", LATHE_LOG, .range = "(0,100]"},
    {"batch", LATHE_INTEGER, "128", "rows in a training step", LATHE_LOG | LATHE_FRESH,
     .range = "[1,1e9]", .unit = "rows"},
    {"weight_decay", LATHE_NUMBER, "0.0005", "the L2 penalty that the model is trained with",
     LATHE_LOG, .range = "[0,1e3]"},
    {"group_column", LATHE_COLUMN, .help = "rows that share its value stay on one side of a split"},
    {"split_seed", LATHE_INTEGER, "0", "picks the test rows", LATHE_FRESH, .range = "[0,9e15]"},
    {0},
};

const lathe_param lathe_unlearn_ball_params[] = {
    {"max_norm", LATHE_NUMBER, "20", "C: the radius of the ball that holds the weights", LATHE_LOG,
     .range = "(0,1e9]"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

const lathe_param lathe_unlearn_bound_params[] = {
    {"damping", LATHE_NUMBER, "1", "added to the Hessian: more is safer, and forgets less", STEERED,
     .range = "[0,1e12]", .paper = "0.01"},
    {"sigma", LATHE_NUMBER, "0.001", "the deviation of the noise on each released weight", STEERED,
     .range = "[0,1e15]", .automatic = "from epsilon", .yields_to = "epsilon"},
    {"epsilon", LATHE_NUMBER, NULL, "the guarantee to reach, in place of sigma", STEERED,
     .range = "[1e-9,1e30]", .automatic = "from sigma"},
    {"delta", LATHE_NUMBER, "1e-5", "the chance that the guarantee fails", LATHE_LOG,
     .range = "[1e-100,1)"},
    {"solver", LATHE_CHOICE, "lissa", "the paper's series on batches, or exact conjugate gradients",
     LATHE_FRESH, .choices = "lissa,cg"},
    {"rho", LATHE_NUMBER, "0.05", "the chance that LiSSA's bound fails", LATHE_LOG,
     .range = "(0,1)"},
    {"lip_grad", LATHE_NUMBER, "1", "L: the ASSUMED Lipschitz constant of the gradient", LATHE_LOG,
     .range = "(0,1e12]"},
    {"lip_hess", LATHE_NUMBER, "1", "M: the ASSUMED Lipschitz constant of the Hessian", LATHE_LOG,
     .range = "[0,1e12]"},
    {0},
};

static void settle(lathe_config *config, const char *key, lathe_json *value) {
    if (lathe_config_has(config, key))
        lathe_json_free(value);
    else
        lathe_json_set(config->values, key, value);
}

/* The network for built-in data that has classes; NULL for other data. */
static const char *usual_arch(const char *data, bool smoke) {
    static const char *const archs[][2] = {
        {"digits", "linear:32,relu,linear:32,relu,linear:10"},
        {"fashion-mnist", "flatten,linear:32,relu,linear:32,relu,linear:10"},
        {"wine", "linear:16,tanh,linear:3"},
        {"breast-cancer", "linear:16,tanh,linear:2"},
        {"moons", "linear:16,tanh,linear:2"}};
    if (smoke && lathe_same(data, "digits"))
        return "linear:8,tanh,linear:10";
    for (size_t i = 0; i < LATHE_COUNT(archs); i++)
        if (lathe_same(data, archs[i][0]))
            return archs[i][1];
    return NULL;
}

bool lathe_unlearn_prepare_network(lathe_config *config, lathe_error *error) {
    if (!lathe_config_has(config, "data") && lathe_config_has_own_input(config))
        return lathe_refuse(error, "data: is needed (the rows that the network is trained on)");
    bool paper = lathe_config_is(config, "preset", "paper");
    settle(config, "data", lathe_json_string(paper ? "fashion-mnist" : "digits"));
    const char *data = lathe_config_text(config, "data");
    const char *arch = usual_arch(data, lathe_config_is(config, "preset", "smoke"));
    bool pictures = lathe_listed("digits,fashion-mnist", data);
    /* A state that was begun on a table may hold any network, and then brings its own arch. */
    if (arch && !lathe_config_has(config, "weights") &&
        (pictures || !lathe_json_get(config->values, "state"))) {
        settle(config, "arch", lathe_json_string(arch));
        if (pictures)
            settle(config, "standardize", lathe_json_string("none"));
        if (lathe_same(data, "digits"))
            settle(config, "x_scale", lathe_json_number(1.0 / 16));
    }
    return lathe_network_check_keys(config->values, error);
}

bool lathe_unlearn_prepare_noise(lathe_config *config, lathe_error *error) {
    if (lathe_json_get(config->given, "sigma") && lathe_json_get(config->given, "epsilon"))
        return lathe_refuse(error, "epsilon: it follows from sigma, so give only one of them");
    return lathe_config_has(config, "sigma") || lathe_config_has(config, "epsilon") ||
           lathe_refuse(error, "sigma: is needed, or else epsilon");
}

const lathe_method lathe_method_unlearn = {
    .name = "unlearn",
    .summary = "make a net forget",
    .paper = "Certified Unlearning, ICML 2024",
    .bring = "a classifier, its training data and the rows to delete",
    .get = "new weights, a certificate that says what it is worth, and an audit against retraining",
    .demo = "unlearn.remove",
    .tasks =
        (const lathe_task *const[]){&lathe_unlearn_remove_task, &lathe_unlearn_sequential_task,
                                    &lathe_unlearn_train_task, &lathe_unlearn_bound_task, NULL},
};
