#include "methods/tripod/tasks.h"

#include "learn/image_set.h"

enum { LIVE = LATHE_LIVE | LATHE_LOG, SHAPE = LATHE_FRESH | LATHE_LOG };

const lathe_param lathe_tripod_data_params[] = {
    {"data", LATHE_INPUT, "sprites", "images: a folder, NPZ, NPY or IDX, or a built-in name",
     LATHE_ESSENTIAL, .choices = "sprites," LATHE_BUILTIN_IMAGES},
    {"sources", LATHE_INPUT, NULL, "a table of each image's true factors, used for scores only",
     LATHE_ESSENTIAL, .automatic = "the data's own"},
    {0},
};

const lathe_param lathe_tripod_training_params[] = {
    {"lambda_klm", LATHE_NUMBER, "0.01", "the price of dependent latents (conv: 0.001)",
     LATHE_ESSENTIAL | LIVE, .range = "[0,1e6]", .paper = "1e-4"},
    {"lambda_nhp", LATHE_NUMBER, "0.002", "the price of latents that interact (conv: 0.0002)",
     LATHE_ESSENTIAL | LIVE, .range = "[0,1e6]", .paper = "0.01"},
    {"lr", LATHE_NUMBER, "0.003", "Adam's step size (conv: 0.002)", LIVE, .range = "[0,10]",
     .paper = "2e-4"},
    {"latents", LATHE_INTEGER, "8", "how many; about twice the factors that you expect",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[1,256]", .automatic = "twice the sources, else 8"},
    {"levels", LATHE_INTEGER, "12", "the values that each latent can take", LATHE_FRESH,
     .range = "[2,4096]"},
    {"arch", LATHE_CHOICE, "mlp", "two hidden layers each way, or the paper's residual networks",
     LATHE_FRESH, .choices = "mlp,conv", .paper = "conv"},
    {"width", LATHE_INTEGER, "64", "hidden units, or the first stage's channels (conv: 8)", SHAPE,
     .range = "[1,8192]", .smoke = "16"},
    {"image_size", LATHE_INTEGER, NULL, "resize every image to this square", SHAPE,
     .range = "[1,1024]", .unit = "pixels", .automatic = "as stored; 32 for folders",
     .paper = "64"},
    {"batch", LATHE_INTEGER, "64", "images in a step", SHAPE, .range = "[2,4096]", .unit = "images",
     .smoke = "16"},
    {0},
};

const lathe_param lathe_tripod_scoring_params[] = {
    {"bins", LATHE_INTEGER, "10", "the classes for a numeric source of over 32 values", LATHE_FRESH,
     .range = "[2,1000]"},
    {"score_rows", LATHE_INTEGER, "10000", "of more rows than this, a random sample is scored",
     SHAPE, .range = "[10,1e6]", .unit = "rows"},
    {0},
};

const lathe_param lathe_tripod_looking_params[] = {
    {"image", LATHE_INTEGER, "0", "the image, from 0, that traversals start from", LATHE_VIEW_ONLY,
     .range = "[0,9e15]"},
    {"hold", LATHE_TEXT, NULL, "latents that traversals hold at a value, such as z3:0.5,z0:-1",
     .flags = LATHE_VIEW_ONLY},
    {0},
};

const lathe_param lathe_tripod_out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

static void settle(lathe_config *config, const char *key, double value) {
    if (!lathe_json_get(config->given, key))
        lathe_json_set_number(config->values, key, value);
}

bool lathe_tripod_prepare(lathe_config *config, lathe_error *error) {
    (void)error;
    bool smoke = lathe_config_is(config, "preset", "smoke");
    bool paper = lathe_config_is(config, "preset", "paper");
    bool conv = lathe_config_is(config, "arch", "conv");
    if (conv)
        settle(config, "width", smoke ? 2 : paper ? 32 : 8);
    if (conv && !paper) { /* at the MLP's weights, its latents switch off before they are of use */
        settle(config, "lr", 0.002);
        settle(config, "lambda_klm", 0.001);
        settle(config, "lambda_nhp", 0.0002);
    }
    if (paper && !lathe_json_get(config->given, "latents"))
        lathe_json_set(config->values, "latents", NULL);
    if (smoke)
        settle(config, "score_rows", 128);
    return true;
}

const lathe_method lathe_method_tripod = {
    .name = "tripod",
    .summary = "disentangle factors",
    .paper = "Tripod, ICML 2024",
    .bring = "unlabelled images; or any model's codes, and the true factors",
    .get = "an autoencoder with a few discrete latents, its traversals, and InfoMEC and DCI scores",
    .demo = "tripod.train",
    .tasks =
        (const lathe_task *const[]){&lathe_tripod_train_task, &lathe_tripod_ablate_task,
                                    &lathe_tripod_metrics_task, &lathe_tripod_encode_task, NULL},
};
