/* lie.fit: a function of Lie algebra elements, learned beside MLPs. */
#include "methods/lie/study.h"
#include "nn/loss.h"
#include "run/name_list.h"
#include "run/out_folder.h"

static lathe_tensor *random_rows(lathe_context *context, int64_t count, int64_t bound,
                                 lathe_rng *rng) {
    lathe_tensor *rows = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(count));
    for (int64_t i = 0; i < rows->count; i++)
        ((int64_t *)rows->data)[i] = (int64_t)lathe_rng_below(rng, (uint64_t)bound);
    return rows;
}

static lathe_tensor *batch_loss(void *user, int learner, int64_t size, lathe_rng *rng) {
    lathe_lie_study *study = user;
    lathe_context *context = study->context;
    lathe_lie_samples batch = lathe_lie_samples_at(
        context, study->train, random_rows(context, size, study->train.x->shape[0], rng));
    if (learner == 2) {
        lathe_tensor *chosen = random_rows(context, size, study->train_frames->shape[0], rng);
        batch = lathe_lie_study_move(
            study, lathe_op_index_select(context, study->train_frames, chosen, 0), batch);
    }
    return (study->classes ? lathe_loss_cross_entropy : lathe_loss_mse)(
        context, lathe_lie_study_forward(study, learner, batch.x), batch.y);
}

static void fit(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "weights.safetensors", lathe_run_error(run)))
        return;
    lathe_lie_study study = {run, lathe_run_context(run), .config = lathe_run_config(run)};
    if (lathe_lie_study_open(&study) &&
        (!study.train.y ||
         lathe_lie_train(run,
                         &(lathe_lie_training){study.learners, study.count, &study, batch_loss,
                                               lathe_lie_study_measure, lathe_lie_study_look})))
        lathe_lie_study_report(&study);
    lathe_lie_study_free(&study);
}

static bool prepare_problem(lathe_config *config, lathe_error *error) {
    static const char *const data_keys[] = {"labels", "test", "test_labels"};
    for (size_t i = 0; i < LATHE_COUNT(data_keys); i++)
        if (lathe_config_has(config, data_keys[i]))
            return lathe_refuse(error, "data: is needed, as %s is given", data_keys[i]);
    if (!lathe_config_has(config, "problem"))
        return lathe_refuse(error, "data: is needed, unless problem names one to generate");
    if (!lathe_config_is(config, "head", "auto"))
        return lathe_refuse(error, "head: a generated problem has its own; it is for your data");
    bool platonic = lathe_config_is(config, "problem", "platonic");
    const char *needed = platonic                                    ? "sl3"
                         : lathe_config_is(config, "problem", "bch") ? "so3"
                                                                     : NULL;
    if (needed && lathe_config_has(config, "algebra") &&
        !lathe_config_is(config, "algebra", needed))
        return lathe_refuse(error, "algebra: problem=%s is set in %s",
                            lathe_config_text(config, "problem"), needed);
    if (needed)
        lathe_json_set_text(config->values, "algebra", needed);
    bool paper = lathe_config_is(config, "preset", "paper");
    if (paper && !lathe_json_get(config->given, "lr"))
        lathe_json_set_number(config->values, "lr", 1e-4);
    if (paper && !lathe_config_has(config, "arch") && !lathe_config_has(config, "weights"))
        lathe_json_set_text(config->values, "arch",
                            platonic ? "relu:256,maxpool"
                            : needed ? "bracket:1024,leaky:1024,bracket:1024,leaky:1024"
                            : lathe_config_is(config, "problem", "invariant")
                                ? "relu:256"
                                : "bracket:256,bracket:256");
    return true;
}

static bool prepare(lathe_config *config, lathe_error *error) {
    lathe_lie_network network;
    if (!lathe_name_list_check(config, "baselines", "baseline", "mlp,mlp_aug,none", error) ||
        !lathe_lie_network_parse(&network, lathe_config_text(config, "arch"), error))
        return false;
    if (!lathe_config_has(config, "data"))
        return prepare_problem(config, error);
    if (lathe_config_has(config, "problem"))
        return lathe_refuse(error, "problem: generates its own samples; give it or data, not both");
    return lathe_config_has(config, "test") || !lathe_config_has(config, "test_labels") ||
           lathe_refuse(error, "test: is needed, as test_labels is given");
}

static const lathe_param params[] = {
    {"algebra", LATHE_INPUT, NULL, "a name, or an NPY [k,m,m] of basis matrices", LATHE_ESSENTIAL,
     .choices = LATHE_LIE_NAMES, .automatic = "sl3, or the weights' or the problem's"},
    {"data", LATHE_INPUT, NULL, "an NPZ of x and y, or an NPY of x: [n,C,k], or sets [n,N,C,k]",
     .flags = LATHE_ESSENTIAL},
    {"problem", LATHE_CHOICE, "invariant",
     "without data: which of the paper's problems to generate", LATHE_ESSENTIAL | LATHE_FRESH,
     .choices = "invariant,equivariant,bch,platonic", .yields_to = "data"},
    {"input_form", LATHE_CHOICE, "coords", "k coordinates, algebra matrices, or group matrices",
     LATHE_ESSENTIAL | LATHE_FRESH, .choices = "coords,matrix,group"},
    {"steps", LATHE_INTEGER, "1500", "training steps; 0 with weights predicts every row",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LENGTH, .range = "[0,1e9]", .smoke = "20",
     .paper = "50000"},
    {"batch", LATHE_INTEGER, "100", "samples in a step", LATHE_LIVE | LATHE_LOG, .range = "[1,1e6]",
     .smoke = "16"},
    {"arch", LATHE_TEXT, NULL,
     "layers: linear, relu, leaky, bracket, mix (:width), maxpool, meanpool", LATHE_FRESH,
     .automatic = "by the targets"},
    {"head", LATHE_CHOICE, "auto", "auto: y [n,C,k] is equivariant, integers [n] are classes",
     LATHE_FRESH, .choices = "auto,equivariant,invariant,class"},
    {"labels", LATHE_INPUT, .help = "an NPY of y, if data holds only x"},
    {"test", LATHE_INPUT, .help = "held-out samples, in the form of data"},
    {"test_labels", LATHE_INPUT, .help = "an NPY of y, if test holds only x"},
    {"test_fraction", LATHE_NUMBER, "0.2", "the share of data held out, without test", LATHE_FRESH,
     .range = "(0,1)"},
    {"split_seed", LATHE_INTEGER, "0", "picks the test rows", LATHE_FRESH, .range = "[0,9e15]"},
    {"conjugate", LATHE_CHOICE, NULL, "test frames: uniform rotations, or exp of a random element",
     LATHE_FRESH, .choices = "rotation,exp", .automatic = "rotation for so3 and platonic"},
    {"baselines", LATHE_TEXT, "mlp",
     "mlp trains one MLP as it is and one in random frames; or none", .flags = LATHE_FRESH},
    {"n_train", LATHE_INTEGER, "5000", "generated training samples", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e8]", .smoke = "100", .paper = "10000"},
    {"n_test", LATHE_INTEGER, "1000", "generated test samples", LATHE_FRESH | LATHE_LOG,
     .range = "[1,1e8]", .smoke = "24", .paper = "10000"},
    {"max_angle", LATHE_NUMBER, "1.5", "bch: the largest turn of X and of Y", LATHE_FRESH,
     .range = "(0,3.1416]", .unit = "rad", .paper = "3.14159"},
    {"axes", LATHE_CHOICE, "sphere", "bch: where the axes of the turns lie", LATHE_FRESH,
     .choices = "sphere,octant", .paper = "octant"},
    {0},
};

static lathe_json *settings_to_predict(const lathe_config *config, const lathe_json *results,
                                       const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "weights", lathe_json_get_text(artifacts, "weights", NULL));
    lathe_json_set_text(settings, "input_form", lathe_config_text(config, "input_form"));
    lathe_json_set_number(settings, "steps", 0);
    return settings;
}

const lathe_task lathe_lie_fit_task = {
    .name = "lie.fit",
    .summary = "learn a function that is right in every frame",
    .params = (const lathe_param *const[]){params, lathe_lie_common_params, NULL},
    .views =
        (const lathe_view_spec[]){
            LATHE_LIE_SWEEP_VIEWS("predictions", "Predictions in the turned frame"),
            {"mse", "Test error",
             .series = "mse,mse_conj,mse_mlp,mse_conj_mlp,mse_mlp_aug,mse_conj_mlp_aug",
             .caption = "conj: each test sample in a random frame.", .log_y = true},
            {"acc", "Test accuracy",
             .series = "acc,acc_conj,acc_mlp,acc_conj_mlp,acc_mlp_aug,acc_conj_mlp_aug",
             .caption = "conj: each test sample in a random frame."},
            {"loss", "Training loss", .series = "loss,loss_mlp,loss_mlp_aug", .log_y = true},
            {0}},
    .headline = "error_conj",
    .prepare = prepare,
    .run = fit,
    .handoffs = (const lathe_handoff[]){{"lie.fit", "predict new rows", settings_to_predict}, {0}},
};
