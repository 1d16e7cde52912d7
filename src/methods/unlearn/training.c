/* Projected training, for the original model and for the baselines. */
#include "methods/unlearn/study.h"

#include "base/clock.h"
#include "tensor/ops.h"

#include <math.h>

enum { FEW_BATCHES = 16 }; /* an epoch of so few is one step of the run; else a batch is */

typedef struct {
    lathe_unlearn_role role;
    lathe_unlearn_rows rows;
    int64_t epochs;
    double lr;
} course;

static int64_t batches(const lathe_unlearn_study *study, int64_t rows) {
    return (rows - 1) / lathe_config_int(study->config, "batch") + 1;
}

int64_t lathe_unlearn_training_steps(const lathe_unlearn_study *study, int64_t rows) {
    int64_t each = batches(study, rows);
    return lathe_config_int(study->config, "epochs") * (each <= FEW_BATCHES ? 1 : each);
}

/* One step on the rows at `places`; returns their loss. */
static double descend(lathe_unlearn_study *study, const course *c, lathe_optimizer *adam,
                      const int64_t *places, int64_t count, int64_t step) {
    lathe_context *context = study->context;
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, c->role);
    double sign = c->role == LATHE_UNLEARN_NEGGRAD ? -1 : 1;
    lathe_rng rng = lathe_random_of(study->run, "train", "dropout", step);
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *loss =
        lathe_unlearn_loss(&f, lathe_unlearn_pick(context, c->rows, places, count), &rng);
    double value = lathe_optimizer_minimize(context, adam, lathe_op_scale(context, loss, sign));
    lathe_scope_close(context, scope);
    return sign * value;
}

static void fit(lathe_unlearn_study *study, const course *c) {
    lathe_run *run = study->run;
    lathe_network *network = &study->models[c->role].network;
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAM, c->lr);
    if (c->role != LATHE_UNLEARN_NEGGRAD)
        settings.weight_decay = lathe_config_number(study->config, "weight_decay");
    lathe_optimizer *adam = lathe_optimizer_new(study->context, &network->parameters, settings);
    int64_t *order = lathe_unlearn_indices(study->context, c->rows.count);
    if (adam)
        lathe_keep_state(run, &adam->state);
    int64_t each = batches(study, c->rows.count), batch = lathe_config_int(study->config, "batch");
    int64_t group = each <= FEW_BATCHES ? each : 1;
    double max_norm = lathe_config_number(study->config, "max_norm");
    for (int64_t t, epoch = -1; order && lathe_unlearn_step(study, c->epochs * each / group, &t);) {
        double began = lathe_clock(), loss = 0, norm = 0;
        if (t * group / each != epoch) {
            epoch = t * group / each;
            lathe_rng rng = lathe_random_of(run, "train", "order", epoch);
            lathe_rng_permutation(&rng, order, c->rows.count);
        }
        for (int64_t i = t * group; i < (t + 1) * group; i++) {
            int64_t first = i % each * batch, left = c->rows.count - first;
            loss += descend(study, c, adam, order + first, left < batch ? left : batch, i) /
                    (double)group;
            norm = fmax(norm, lathe_unlearn_project(network, max_norm));
        }
        lathe_unlearn_count_time(study, c->role, began);
        if (c->role > LATHE_UNLEARN_RETRAIN)
            continue;
        lathe_log_series(run, c->role == LATHE_UNLEARN_RETRAIN ? "loss_retrain" : "loss", loss);
        lathe_log_series(run, "weight_norm", norm);
        lathe_log_series(run, "max_norm", max_norm);
        if (study->request_count && lathe_show_due(run))
            lathe_unlearn_show_forgetting(study);
    }
    lathe_optimizer_free(adam);
}

static void train(lathe_unlearn_study *study, const course *c) {
    const char *name = lathe_unlearn_role_names[c->role];
    lathe_json_set(study->memo, name, NULL);
    study->models[c->role].present = true;
    lathe_unlearn_stage(study, c->role == LATHE_UNLEARN_ORIGINAL ? "train" : name, 0);
    lathe_keep_state(study->run, &study->models[c->role].network.state);
    if (lathe_stage_enter(study->run))
        fit(study, c);
    lathe_stage_close(study->run);
}

static course full_course(const lathe_unlearn_study *study, lathe_unlearn_role role,
                          lathe_unlearn_rows rows) {
    return (course){role, rows, lathe_config_int(study->config, "epochs"),
                    lathe_config_number(study->config, "lr")};
}

void lathe_unlearn_train_original(lathe_unlearn_study *study) {
    course c = full_course(study, LATHE_UNLEARN_ORIGINAL, study->all);
    train(study, &c);
    lathe_unlearn_get(&study->models[c.role].network, study->original);
}

static bool same_numbers(const double *a, const double *b, int64_t count) {
    return a && b ? lathe_unlearn_distance(count, a, b) == 0 : a == b;
}

static bool load_retrained(lathe_unlearn_study *study, lathe_network *network) {
    lathe_context *context = study->context;
    const lathe_network *like = &study->blank;
    lathe_json *keys = lathe_json_object();
    lathe_json_set_text(keys, "arch", like->arch);
    lathe_json_set_text(keys, "weights", lathe_config_text(study->config, "retrained"));
    lathe_json_set_number(keys, "x_scale", like->scaling.x_scale);
    lathe_rng rng = lathe_random(study->run, "start");
    bool ok = lathe_network_read(context, network, keys, LATHE_F64) &&
              lathe_network_build(context, network, like->input, &rng);
    lathe_json_free(keys);
    if (ok && lathe_parameters_size(&network->parameters) != study->size)
        ok = lathe_refuse(&context->error, "it has other biases than the original model");
    if (ok && network->scaling.x_mean &&
        !(same_numbers(network->scaling.x_mean, like->scaling.x_mean, like->inputs) &&
          same_numbers(network->scaling.x_std, like->scaling.x_std, like->inputs)))
        ok = lathe_refuse(&context->error, "its inputs are standardised otherwise than the "
                                           "original's; train both with standardize=none");
    return ok || lathe_error_at(&context->error, "retrained");
}

void lathe_unlearn_baselines(lathe_unlearn_study *study) {
    const char *wanted = lathe_config_text(study->config, "baselines");
    lathe_unlearn_rows retain = study->sets[LATHE_UNLEARN_RETAIN];
    const course courses[] = {full_course(study, LATHE_UNLEARN_RETRAIN, retain),
                              {LATHE_UNLEARN_FINETUNE, retain, 1, 1e-3},
                              {LATHE_UNLEARN_NEGGRAD, study->sets[LATHE_UNLEARN_FORGET], 1, 1e-4}};
    for (const course *c = courses; c < courses + LATHE_COUNT(courses); c++) {
        lathe_network *network = &study->models[c->role].network;
        bool anew = c->role == LATHE_UNLEARN_RETRAIN;
        bool given = anew && lathe_config_has(study->config, "retrained");
        if (!lathe_ok(study->context) ||
            !(given || lathe_listed(wanted, lathe_unlearn_role_names[c->role])))
            continue;
        lathe_network_free(network);
        *network = (lathe_network){0};
        if (given)
            load_retrained(study, network);
        else if (lathe_network_copy(study->context, network,
                                    anew ? &study->blank
                                         : &study->models[LATHE_UNLEARN_ORIGINAL].network))
            train(study, c);
        lathe_unlearn_examine(study, c->role);
        lathe_unlearn_relearn(study, c->role);
    }
}
