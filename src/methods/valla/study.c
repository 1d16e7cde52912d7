/* From the keys to a trained network and its rows. */
#include "methods/valla/study.h"

#include "learn/categories.h"
#include "nn/loss.h"
#include "nn/trainer.h"
#include "run/need.h"
#include "run/out_folder.h"
#include "run/reporting.h"

#include <inttypes.h>
#include <math.h>

enum { MAP_BATCH = 100, MOST_GUESSED_CLASSES = 20, MOST_CLASSES = 1000, MOST_VALIDATED = 5000 };

lathe_valla_study lathe_valla_study_new(lathe_run *run) {
    return (lathe_valla_study){run, lathe_run_context(run), .config = lathe_run_config(run)};
}

void lathe_valla_study_free(lathe_valla_study *study) {
    lathe_valla_posterior_free(&study->posterior);
    lathe_network_rows_free(&study->ood);
    lathe_network_data_free(&study->data);
    lathe_network_free(&study->network);
}

/* sin(4x) with noise 0.1, on two intervals with a gap between them. */
static const char *generate(lathe_valla_study *study) {
    const char *path = lathe_artifact(study->run, "data", "data.csv");
    lathe_rng rng = lathe_rng_seeded(0, "valla");
    lathe_csv csv;
    if (!lathe_ok(study->context) || !lathe_csv_open(&csv, path, &study->context->error))
        return path;
    lathe_csv_header(&csv, "x,y");
    for (int i = 0; i < 150; i++) {
        double x = (i % 2 ? 0.55 : -1.5) + 0.95 * lathe_rng_uniform(&rng);
        lathe_csv_number(&csv, round(1e4 * x) / 1e4);
        lathe_csv_number(&csv, round(1e4 * (sin(4 * x) + 0.1 * lathe_rng_normal(&rng))) / 1e4);
        lathe_csv_end_row(&csv);
    }
    lathe_csv_commit(&csv, &study->context->error);
    lathe_result_text(study->run, "source", "generated");
    return path;
}

lathe_predicts lathe_valla_predicts(const char *likelihood) {
    return lathe_same(likelihood, "gaussian")              ? LATHE_PREDICTS_NUMBERS
           : lathe_listed("softmax,bernoulli", likelihood) ? LATHE_PREDICTS_CLASSES
                                                           : LATHE_PREDICTS_AUTO;
}

/* How many classes the target has, or 0 if it looks like a measurement. */
static int64_t count_classes(lathe_context *context, const lathe_json *keys, bool surely) {
    lathe_dataset file = {0};
    const char *target = lathe_json_get_text(keys, "target", NULL);
    lathe_strings classes = {0};
    bool few = false;
    if (lathe_dataset_read(&file, lathe_json_get_text(keys, "data", ""), context->cancel,
                           &context->error)) {
        const lathe_column *column = target ? lathe_table_column(file.table, target, NULL)
                                            : lathe_default_target(file.table, LATHE_TARGET_NUMBER);
        if (!target && file.table->width &&
            !(column && lathe_listed("target,label,labels,class", column->key)))
            column = &file.table->columns[file.table->width - 1];
        if (column && !column->problem)
            classes = lathe_categories(column, file.usable, MOST_CLASSES);
        few =
            classes.count <= MOST_GUESSED_CLASSES && 2 * (int64_t)classes.count < file.usable.count;
        for (size_t i = 0; i < classes.count; i++)
            few = few && !classes.items[i][strspn(classes.items[i], "-0123456789")];
        few = few || (column && column->kind == LATHE_COLUMN_TEXT);
    }
    int64_t count = (few || surely) && classes.count > 1 ? (int64_t)classes.count : 0;
    lathe_strings_free(&classes);
    lathe_dataset_free(&file);
    return count;
}

/* Without `arch` or `weights`: a tanh MLP, which under preset=paper is the paper's. */
static void choose_arch(lathe_valla_study *study, lathe_json *keys, const char *likelihood) {
    int64_t classes = lathe_listed("gaussian,bernoulli", likelihood)
                          ? 0
                          : count_classes(study->context, keys, lathe_same(likelihood, "softmax"));
    bool paper = lathe_config_is(study->config, "preset", "paper");
    int width = paper ? 200 : lathe_config_is(study->config, "preset", "smoke") ? 8 : 50;
    lathe_buffer arch = {0};
    for (int i = 0; i < (paper && !classes && !lathe_same(likelihood, "bernoulli") ? 3 : 2); i++)
        lathe_buffer_format(&arch, "linear:%d,tanh,", width);
    lathe_buffer_format(&arch, "linear:%" PRId64, classes ? classes : 1);
    lathe_json_set_text(keys, "arch", arch.data);
    lathe_log(study->run, "no arch was given, so the network is %s", arch.data);
    lathe_buffer_free(&arch);
}

bool lathe_valla_study_settle(lathe_valla_study *study, const char *likelihood) {
    lathe_network_data *data = &study->data;
    int64_t outputs = study->network.outputs;
    const char *ood = lathe_config_text(study->config, "ood");
    if (lathe_listed("softmax,bernoulli", likelihood) &&
        lathe_same(likelihood, "bernoulli") != (outputs == 1))
        return lathe_refuse(&study->context->error,
                            "likelihood: arch ends in %" PRId64 " output%s, but bernoulli takes "
                            "one logit, and softmax one for each class",
                            outputs, outputs == 1 ? "" : "s");
    study->problem.model.network = &study->network;
    study->problem.model.likelihood = !data->classifies ? LATHE_VALLA_GAUSSIAN
                                      : outputs > 1     ? LATHE_VALLA_SOFTMAX
                                                        : LATHE_VALLA_BERNOULLI;
    study->scored = data->test.count ? &data->test : &data->train;
    if (!study->scored->count)
        return lathe_refuse(&study->context->error, "data: there are no rows");
    if (!data->test.count)
        lathe_warn(study->run, "there are no test rows, so the scores are of the training rows");
    if (ood &&
        !lathe_network_read_inputs(study->context, &study->network, data, "ood", ood, &study->ood))
        return false;
    lathe_warn_each(study->run, &data->notes);
    return true;
}

static lathe_tensor *map_loss(lathe_context *context, lathe_batch *batch, void *user) {
    const lathe_valla_problem *problem = &((lathe_valla_study *)user)->problem;
    lathe_valla_rows rows = lathe_valla_pick(context, problem->train, batch->rows);
    lathe_tensor *f = lathe_network_forward(context, problem->model.network, rows.x,
                                            &(lathe_network_pass){.rng = &batch->rng});
    switch (problem->model.likelihood) {
    case LATHE_VALLA_GAUSSIAN:
        return lathe_loss_mse(context, f, rows.y);
    case LATHE_VALLA_SOFTMAX:
        return lathe_loss_cross_entropy(context, f, rows.y);
    default:
        return lathe_loss_binary_cross_entropy(
            context, lathe_op_reshape(context, f, LATHE_SHAPE(-1)), rows.y);
    }
}

/* The rate falls to 0 over the last third, as Laplace's method wants weights at rest. */
static double cool_down(const lathe_batch *batch, void *user) {
    (void)user;
    return fmin(1, 3 * (1 - (double)batch->step / (double)batch->steps));
}

static bool show_network(lathe_context *context, const lathe_batch *batch, void *user) {
    (void)context, (void)batch;
    lathe_valla_study *study = user;
    if (study->network.inputs <= 2 && lathe_show_due(study->run))
        lathe_valla_draw(
            study, NULL,
            lathe_valla_probe(study, &(lathe_valla_belief){.model = study->problem.model}), true,
            NULL);
    return true;
}

static void train_network(lathe_valla_study *study) {
    lathe_run *run = study->run;
    lathe_stage_open(run, "network");
    lathe_keep_state(run, &study->network.state);
    if (lathe_stage_enter(run)) {
        lathe_optimizer_settings settings =
            lathe_optimizer_defaults(LATHE_ADAM, lathe_config_number(study->config, "map_lr"));
        settings.weight_decay = lathe_config_number(study->config, "weight_decay");
        lathe_training training = {
            lathe_optimizer_new(study->context, &study->network.parameters, settings),
            .rows = study->data.train.count,
            .batch = MAP_BATCH,
            .steps = lathe_config_int(study->config, "map_steps"),
            .lr_key = "",
            .loss = map_loss,
            .schedule = cool_down,
            .after_step = show_network,
            .user = study};
        lathe_loop loop = lathe_run_loop(run);
        lathe_train(study->context, &loop, &training);
        lathe_optimizer_free(training.optimizer);
    }
    lathe_stage_close(run);
    if (lathe_ok(study->context))
        lathe_network_save(&study->network, lathe_artifact(run, "weights", "weights.safetensors"),
                           &study->context->error);
}

static lathe_valla_rows pick_listed(lathe_context *context, lathe_valla_rows all, lathe_rows rows) {
    return lathe_valla_pick(
        context, all, lathe_tensor_view(context, lathe_vector(LATHE_I64, rows.items, rows.count)));
}

static void hold_out(lathe_valla_study *study) {
    lathe_valla_problem *problem = &study->problem;
    lathe_rows all = lathe_rows_range(0, study->data.train.count);
    lathe_split_rows split = {0};
    double fraction = fmin(lathe_config_number(study->config, "val_fraction"),
                           (MOST_VALIDATED + 0.5) / (double)all.count);
    problem->fitting = problem->train;
    if (fraction * (double)all.count >= 1 &&
        lathe_split_holdout(&split, all, study->data.groups, fraction,
                            (uint64_t)lathe_config_int(study->config, "split_seed"),
                            &study->context->error) &&
        split.test.count) {
        problem->fitting = pick_listed(study->context, problem->train, split.train);
        problem->validation = pick_listed(study->context, problem->train, split.test);
    }
    lathe_split_free(&split);
    free(all.items);
}

/* Weights from elsewhere do not say how their inputs were scaled, and the wrong scale fails
 * quietly. */
static void warn_of_misfit(lathe_valla_study *study, double mse) {
    lathe_context *context = study->context;
    lathe_tensor *y = study->problem.train.y;
    lathe_tensor *mean =
        lathe_op_broadcast(context, lathe_op_mean(context, y, 0, true), y->rank, y->shape);
    double variance = lathe_tensor_item(context, lathe_loss_mse(context, mean, y));
    if (study->network.loaded && variance > 0 && mse > variance)
        lathe_warn(study->run, "the network fits data worse than the target's mean does; if it was "
                               "trained on scaled numbers, set standardize or x_scale to match");
}

static void pose_problem(lathe_valla_study *study) {
    lathe_context *context = study->context;
    const lathe_config *config = study->config;
    lathe_valla_problem *problem = &study->problem;
    problem->mse = 1;
    if (problem->model.likelihood == LATHE_VALLA_GAUSSIAN) {
        lathe_tensor *f = lathe_valla_outputs(context, &problem->model, problem->train.x);
        double mse = lathe_tensor_item(context, lathe_loss_mse(context, f, problem->train.y));
        problem->mse = fmax(mse, 1e-12);
        warn_of_misfit(study, mse);
        if (!lathe_config_has(config, "noise_var"))
            lathe_settled(study->run, "noise_var", problem->mse);
    }
    problem->prior_std = lathe_config_number(config, "prior_std");
    problem->noise_var = lathe_json_get_number(config->values, "noise_var", problem->mse);
    problem->tune = lathe_config_bool(config, "tune");
    problem->ella_samples = lathe_json_get_int(config->values, "ella_samples", 2000);
    problem->ella_rank = lathe_json_get_int(config->values, "ella_rank", 20);
    problem->sampled_draws = lathe_config_int(config, "sampled_draws");
    problem->sampled_steps = lathe_config_int(config, "sampled_steps");
    hold_out(study);
}

/* The methods run one after the other, so each need stands alone. The factors are measured: a
 * step's graph holds that many arrays of its largest kind. */
static bool methods_fit(const lathe_valla_study *study) {
    const lathe_config *config = study->config;
    const char *methods = lathe_config_text(config, "methods");
    double rows = (double)study->data.train.count, outputs = (double)study->network.outputs;
    double weights = (double)lathe_valla_columns(&study->problem.model);
    double points = fmin(lathe_json_get_number(config->values, "inducing", INFINITY), 0.8 * rows);
    double side = fmin(fmin(weights, rows * outputs), LATHE_VALLA_LARGEST_MATRIX);
    double draws = lathe_config_number(config, "sampled_draws");
    const struct {
        bool wanted;
        double doubles;
        const char *keys;
    } needs[] = {
        {!study->network.loaded, 4 * weights, "arch"},
        {!methods || lathe_listed(methods, "valla"), 40 * points * points, "inducing"},
        {lathe_listed(methods, "lla"), 2.5 * side * side, "methods,arch"},
        {lathe_listed(methods, "sampled"), 12 * weights * draws, "sampled_draws,methods"},
    };
    for (size_t i = 0; i < LATHE_COUNT(needs); i++)
        if (needs[i].wanted)
            lathe_need(study->run, needs[i].doubles * sizeof(double), needs[i].keys);
    return lathe_ok(study->context);
}

bool lathe_valla_study_open(lathe_valla_study *study) {
    const lathe_config *config = study->config;
    const char *likelihood = lathe_config_text(config, "likelihood");
    lathe_json *keys = lathe_json_copy(config->values);
    if (!lathe_config_has(config, "data")) {
        lathe_json_set_text(keys, "data", generate(study));
        if (!lathe_config_has(config, "target"))
            lathe_json_set_text(keys, "target", "y");
    }
    if (!lathe_config_has(config, "arch") && !lathe_config_has(config, "weights"))
        choose_arch(study, keys, likelihood);
    lathe_rng rng = lathe_random(study->run, "weights");
    lathe_network_options options = {LATHE_F64, lathe_valla_predicts(likelihood),
                                     .split_seed = (uint64_t)lathe_config_int(config, "split_seed"),
                                     .rng = &rng};
    bool ok = lathe_network_open(study->context, &study->network, &study->data, keys, &options) &&
              lathe_valla_study_settle(study, likelihood);
    lathe_json_free(keys);
    if (!ok || !methods_fit(study))
        return false;
    study->problem.train = (lathe_valla_rows){study->data.train.x, study->data.train.y};
    lathe_result(study->run, "n_params", (double)lathe_valla_columns(&study->problem.model));
    lathe_valla_lay_probes(study);
    if (!study->network.loaded) {
        if (!lathe_out_spares(lathe_run_config(study->run), "weights.safetensors",
                              &study->context->error))
            return false;
        lathe_expect_steps(study->run, lathe_config_int(config, "map_steps") +
                                           lathe_config_int(config, "steps"));
        train_network(study);
    }
    pose_problem(study);
    return lathe_ok(study->context) && !lathe_stopping(study->run);
}

void lathe_valla_start_points(lathe_valla_study *study, const char *stage, lathe_valla_rows rows,
                              lathe_tensor **z, lathe_tensor **z_class) {
    double wanted = lathe_json_get_number(study->config->values, "inducing", INFINITY); /* all */
    int64_t count = (int64_t)fmin(wanted, (double)rows.x->shape[0]);
    *z = lathe_tensor_full(study->context, LATHE_F64, LATHE_SHAPE(count, study->network.inputs), 0);
    *z_class = lathe_tensor_full(study->context, LATHE_I64, LATHE_SHAPE(count), 0);
    lathe_stage_open(study->run, "%s", stage);
    lathe_keep(study->run, "z", lathe_tensor_array(*z));
    lathe_keep(study->run, "z_class", lathe_tensor_array(*z_class));
    if (lathe_stage_enter(study->run)) {
        lathe_rng rng = lathe_random(study->run, "centres");
        lathe_valla_place(study->context, &study->problem.model, rows, &rng, *z, *z_class);
    }
    lathe_stage_close(study->run);
}
