#include "methods/purify/tasks.h"

#include "base/number.h"
#include "io/model_folder.h"
#include "learn/image_set.h"
#include "methods/purify/classifier.h"
#include "run/out_folder.h"

enum { SIZE = LATHE_FRESH | LATHE_LOG };

const lathe_param lathe_purify_data_params[] = {
    {"data", LATHE_INPUT, "fashion-mnist",
     "training images: class folders, NPZ, IDX or CIFAR binaries", LATHE_ESSENTIAL,
     .choices = LATHE_BUILTIN_IMAGES, .smoke = "digits"},
    {"image_size", LATHE_INTEGER, NULL, "resize every image to this square as it is read", SIZE,
     .range = "[4,4096]", .unit = "pixels", .automatic = "their own size"},
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

const lathe_param lathe_purify_classifier_params[] = {
    {"arch", LATHE_TEXT, "resnet",
     "a classifier to train: resnet, or a WideResNet such as wrn-28-10", LATHE_FRESH,
     .paper = "wrn-28-10"},
    {"classifier_steps", LATHE_INTEGER, "700", "its training steps, of 64 images", SIZE,
     .range = "[1,1e9]", .smoke = "10", .paper = "150000"},
    {"lr", LATHE_NUMBER, "0.005", "the peak of Adam's step size in training",
     LATHE_LIVE | LATHE_LOG, .range = "(0,1]", .paper = "0.0005"},
    {0},
};

const lathe_param lathe_purify_denoiser_params[] = {
    {"denoiser", LATHE_CHOICE, "unet",
     "a U-Net, or the images' mean and covariance, which need no training", LATHE_FRESH,
     .choices = "unet,gaussian"},
    {"steps", LATHE_INTEGER, "1000", "the U-Net's training steps", SIZE, .range = "[1,1e9]",
     .smoke = "10", .paper = "200000"},
    {"train_batch", LATHE_INTEGER, "32", "images in each of them", SIZE, .range = "[1,65536]",
     .unit = "images", .paper = "128"},
    {"width", LATHE_INTEGER, "16", "the channels of its upper level", SIZE, .range = "[1,1024]",
     .smoke = "4", .paper = "128"},
    {"depth", LATHE_INTEGER, "1", "its residual blocks in each of three places", LATHE_FRESH,
     .range = "[1,16]", .paper = "4"},
    {"t_max", LATHE_NUMBER, "0.3", "the latest diffusion time that it learns", LATHE_FRESH,
     .range = "[0.01,1]"},
    {0},
};

const lathe_param lathe_purify_purifier_params[] = {
    {"diffusion", LATHE_INPUT, .help = "a diffusion folder from purify.train",
     .flags = LATHE_ESSENTIAL, .automatic = "one fitted to data"},
    {"t_star", LATHE_NUMBER, "0.1", "how far images are noised, as a diffusion time from 0 to 1",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,inf)"},
    {"guidance", LATHE_NUMBER, "8", "the strength of the contrastive guidance; 0 is plain DiffPure",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,1e6]"},
    {"reverse_steps", LATHE_INTEGER, "5", "denoising steps from t_star back to 0",
     LATHE_LIVE | LATHE_LOG, .range = "[1,10000]", .smoke = "3", .paper = "100"},
    {"temperature", LATHE_NUMBER, "1", "of the contrastive loss", LATHE_LIVE | LATHE_LOG,
     .range = "[0.01,100]"},
    {"loss_type", LATHE_CHOICE, "hard", "hard weighs the negatives that look most alike",
     LATHE_LIVE, .choices = "hard,infonce"},
    {"beta", LATHE_NUMBER, "1", "hard: how strongly it does so", LATHE_FRESH, .range = "[0,10]"},
    {"tau_plus", LATHE_NUMBER, "0.1",
     "hard: the share of negatives taken to be of the anchor's class", LATHE_FRESH,
     .range = "[0,1)"},
    {"sampler", LATHE_CHOICE, "sde", "sde adds fresh noise at each reverse step, and ode none",
     LATHE_FRESH, .choices = "sde,ode"},
    {"head", LATHE_CHOICE, "none",
     "online passes the logits through a head that learns during each batch", LATHE_FRESH,
     .choices = "none,online", .paper = "online"},
    {"guide_from", LATHE_INTEGER, "0", "reverse steps that go unguided at the start", LATHE_FRESH,
     .range = "[0,10000]"},
    {0},
};

const lathe_param lathe_purify_attack_params[] = {
    {"eps", LATHE_NUMBER, "8/255",
     "how far an attack may move an image, whose pixels go from 0 to 1; such as 8/255",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,1e4]"},
    {"norm", LATHE_CHOICE, "linf", "what eps measures", LATHE_FRESH, .choices = "linf,l2"},
    {"step_size", LATHE_NUMBER, NULL, "the length of an attack's step", SIZE, .range = "(0,1e4]",
     .automatic = "eps/4"},
    {"random_start", LATHE_BOOLEAN, "false", "start attacks from a random point within eps",
     .flags = LATHE_FRESH},
    {0},
};

static bool check_time(const char *key, double t, double t_max, lathe_error *error) {
    if (t > 1)
        return lathe_refuse(error, "%s: %s is not from 0 to 1; if it counts thousandths, write %s",
                            key, lathe_format_short(t, 6).text,
                            lathe_format_short(t / 1000, 6).text);
    return !(t > t_max) ||
           lathe_refuse(error,
                        "%s: %s is beyond the U-Net's t_max of %s; train it with a larger t_max",
                        key, lathe_format_short(t, 6).text, lathe_format_short(t_max, 6).text);
}

bool lathe_purify_check_times(const lathe_config *config, double t_max, lathe_error *error) {
    LATHE_JSON_EACH (t, lathe_config_list(config, "t_sweep"))
        if (lathe_json_get(config->given, "t_sweep") &&
            !check_time("t_sweep", t->number, t_max, error))
            return false;
    return check_time("t_star", lathe_config_number(config, "t_star"), t_max, error);
}

static bool check_eps(const lathe_config *config, double eps, lathe_error *error) {
    return !lathe_config_is(config, "norm", "linf") || eps <= 1 ||
           lathe_refuse(error,
                        "eps: %s is above 1, the whole range of a pixel; if it counts grey levels, "
                        "write %s/255",
                        lathe_format_short(eps, 6).text, lathe_format_short(eps, 6).text);
}

/* Of the denoiser that the run fits itself; 1 where there is no such limit. */
static double own_t_max(const lathe_config *config) {
    return lathe_config_is(config, "denoiser", "unet") && !lathe_config_has(config, "diffusion")
               ? lathe_config_number(config, "t_max")
               : 1;
}

/* The folders that the run will train must not replace the user's own. */
static bool check_out(const lathe_config *config, lathe_error *error) {
    bool classifier =
        !lathe_config_has(config, "model") && !lathe_config_is(config, "what", "diffusion");
    bool diffusion = lathe_config_has(config, "denoiser") &&
                     !lathe_config_has(config, "diffusion") &&
                     !lathe_config_is(config, "what", "classifier");
    return (!classifier || lathe_out_spares(config, "classifier", error)) &&
           (!diffusion || lathe_out_spares(config, "diffusion", error));
}

bool lathe_purify_prepare(lathe_config *config, lathe_error *error) {
    lathe_json *architecture = lathe_purify_architecture(lathe_config_text(config, "arch"), error);
    if (!architecture)
        return lathe_error_at(error, "arch");
    lathe_json_free(architecture);
    return lathe_purify_check_times(config, own_t_max(config), error) &&
           check_eps(config, lathe_config_number(config, "eps"), error) && check_out(config, error);
}

bool lathe_purify_allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                             lathe_error *error) {
    double number = lathe_json_to_number(value, 0);
    if (lathe_same(key, "eps") && lathe_listed(lathe_config_text(config, "defences"), "advtrain"))
        return lathe_refuse(error, "eps: advtrain learns one eps, so another needs a fresh run");
    if (lathe_same(key, "eps"))
        return check_eps(config, number, error);
    if (!lathe_same(key, "t_star"))
        return true;
    const char *folder = lathe_config_text(config, "diffusion");
    lathe_json *saved = folder ? lathe_model_config(folder, NULL) : NULL;
    double t_max = lathe_json_get_number(saved, "t_max", own_t_max(config));
    lathe_json_free(saved);
    return check_time(key, number, t_max, error);
}

lathe_json *lathe_purify_hand_over(const lathe_config *config, const lathe_json *results,
                                   const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(
        settings, "model",
        lathe_json_get_text(artifacts, "classifier", lathe_config_text(config, "model")));
    lathe_json_set_text(
        settings, "diffusion",
        lathe_json_get_text(artifacts, "diffusion", lathe_config_text(config, "diffusion")));
    lathe_json_set_text(settings, "data", lathe_config_text(config, "data"));
    lathe_json_set(settings, "image_size",
                   lathe_json_copy(lathe_json_get(config->values, "image_size")));
    return settings;
}

const lathe_method lathe_method_purify = {
    .name = "purify",
    .summary = "undo image attacks",
    .paper = "Contrastive diffusion purification, ICML 2024",
    .bring = "an image classifier and its data",
    .get = "a purifier, cleaned images, and each defence's accuracy under the worst attack",
    .demo = "purify.eval",
    .tasks = (const lathe_task *const[]){&lathe_purify_eval_task, &lathe_purify_train_task,
                                         &lathe_purify_apply_task, &lathe_purify_attack_task, NULL},
};
