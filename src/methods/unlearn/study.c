#include "methods/unlearn/study.h"

#include "base/clock.h"
#include "run/reporting.h"
#include "tensor/ops.h"

#include <math.h>

const char *const lathe_unlearn_role_names[] = {"original", "unlearned", "retrain", "finetune",
                                                "neggrad"};

/* PyTorch's first values, which the original and the retrained model share. */
static void start_afresh(lathe_context *context, lathe_network *network, lathe_rng *rng) {
    for (lathe_module *m = network->modules; m < network->modules + network->count; m++) {
        lathe_tensor *parts[] = {m->weight, m->bias};
        for (int i = 0; m->trained && i < 2 && parts[i]; i++) {
            double limit = sqrt((double)m->out / (double)m->weight->count);
            lathe_tensor_assign(context, parts[i],
                                lathe_tensor_uniform(context, LATHE_F64, parts[i]->rank,
                                                     parts[i]->shape, rng, -limit, limit));
        }
    }
}

static bool check_norm(lathe_unlearn_study *study) {
    double norm = lathe_unlearn_norm(study->size, study->original);
    double limit = lathe_config_number(study->config, "max_norm");
    if (!isfinite(norm))
        return lathe_refuse(&study->context->error, "weights: they are not all finite");
    return !lathe_config_has(study->config, "weights") || norm <= limit * (1 + 1e-6) ||
           lathe_refuse(&study->context->error,
                        "max_norm: the weights have norm %s, outside the ball of %s that the bound "
                        "needs; raise it, or train inside the ball with unlearn.train",
                        lathe_format_up(norm, 6).text, lathe_format_short(limit, 6).text);
}

bool lathe_unlearn_load(lathe_unlearn_study *study, const char *weights) {
    lathe_context *context = study->context;
    lathe_network *network = &study->models[LATHE_UNLEARN_ORIGINAL].network;
    lathe_json *keys = lathe_json_copy(study->config->values);
    if (weights)
        lathe_json_set_text(keys, "weights", weights);
    lathe_rng rng = lathe_random(study->run, "start"), again = rng;
    lathe_network_options options = {
        .dtype = LATHE_F64,
        .predicts = LATHE_PREDICTS_CLASSES,
        .keep_all = lathe_json_get(keys, "forget") || lathe_json_get(keys, "requests") ||
                    lathe_json_get(keys, "state"),
        .split_seed = (uint64_t)lathe_config_int(study->config, "split_seed"),
        .rng = &again};
    bool ok = lathe_network_open(context, network, &study->data, keys, &options) &&
              lathe_network_copy(context, &study->blank, network);
    lathe_json_free(keys);
    const lathe_network_data *data = &study->data;
    lathe_warn_each(study->run, &data->notes);
    if (!ok)
        return false;
    if (network->loaded && data->test.count && !lathe_config_has(study->config, "test"))
        lathe_warn(study->run, "the test rows are held out of data; if the weights were trained on "
                               "them too, give test=FILE or test_fraction=0");
    study->size = lathe_parameters_size(&network->parameters);
    study->roll = (lathe_unlearn_roll){data->train.rows, data->train.count, data->source_rows};
    study->all = (lathe_unlearn_rows){data->train.x, data->train.y, data->train.count};
    study->sets[LATHE_UNLEARN_TEST] =
        (lathe_unlearn_rows){data->test.x, data->test.y, data->test.count};
    study->memo = lathe_json_object();
    lathe_json_set(study->memo, "filed", lathe_json_array());
    study->deleted_by = lathe_unlearn_indices(context, study->all.count);
    study->start = study->original = lathe_unlearn_vector(context, study->size);
    start_afresh(context, &study->blank, &rng);
    if (!lathe_ok(context))
        return false;
    lathe_unlearn_get(network->loaded ? network : &study->blank, study->original);
    lathe_unlearn_put(network, study->original);
    return check_norm(study);
}

void lathe_unlearn_study_free(lathe_unlearn_study *study) {
    for (int role = 0; role < LATHE_UNLEARN_MODELS; role++)
        lathe_network_free(&study->models[role].network);
    lathe_network_free(&study->blank);
    lathe_network_data_free(&study->data);
    lathe_unlearn_vault_close(&study->vault);
    lathe_json_free(study->memo);
    free(study->requests);
}

lathe_unlearn_objective lathe_unlearn_objective_of(lathe_unlearn_study *study,
                                                   lathe_unlearn_role role) {
    return (lathe_unlearn_objective){study->context, &study->models[role].network,
                                     lathe_config_number(study->config, "weight_decay"),
                                     study->size};
}

void lathe_unlearn_stage(lathe_unlearn_study *study, const char *name, size_t request) {
    lathe_buffer full = {0};
    lathe_buffer_add(&full, name);
    if (request && study->request_count > 1)
        lathe_buffer_format(&full, "%zu", request);
    if (study->round)
        lathe_buffer_format(&full, "-round%d", study->round + 1);
    lathe_stage_open(study->run, "%s", full.data);
    lathe_stage_secret(study->run);
    lathe_keep_json(study->run, "memo", &study->memo);
    lathe_buffer_free(&full);
}

bool lathe_unlearn_step(lathe_unlearn_study *study, int64_t steps, int64_t *step) {
    if (!lathe_step(study->run, steps, step))
        return false;
    for (const lathe_json *sent; (sent = lathe_command(study->run, "request"));)
        lathe_unlearn_file(study, lathe_json_to_text(sent, ""));
    return true;
}

void lathe_unlearn_count_time(lathe_unlearn_study *study, lathe_unlearn_role role, double began) {
    const char *name = lathe_unlearn_role_names[role];
    lathe_json_set_number(study->memo, name,
                          lathe_json_get_number(study->memo, name, 0) + lathe_clock() - began);
}

void lathe_unlearn_examine(lathe_unlearn_study *study, lathe_unlearn_role role) {
    lathe_unlearn_model *model = &study->models[role];
    if (!lathe_ok(study->context) || lathe_stopping(study->run))
        return;
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, role);
    lathe_unlearn_audit(&f, study->sets, study->before,
                        lathe_random_of(study->run, "audit", "pairs", 0), model->measures);
    model->measures[LATHE_UNLEARN_SECONDS] =
        lathe_json_get_number(study->memo, lathe_unlearn_role_names[role], NAN);
    model->present = model->audited = true;
    lathe_unlearn_show_models(study);
}

bool lathe_unlearn_is_outdated(const lathe_unlearn_study *study) {
    return lathe_unlearn_keys_moved(study) ||
           lathe_json_count(lathe_json_get(study->memo, "filed"));
}

lathe_digest lathe_unlearn_rows_digest(const lathe_unlearn_study *study) {
    const lathe_tensor *x = study->all.x, *y = study->all.y;
    lathe_digest both[] = {lathe_hash(x->data, (size_t)x->count * sizeof(double)),
                           lathe_hash(y->data, (size_t)y->count * sizeof(int64_t))};
    return lathe_hash(both, sizeof both);
}
