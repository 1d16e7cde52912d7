#include "methods/moe/study.h"

#include "methods/moe/tasks.h"
#include "run/need.h"
#include "run/out_folder.h"
#include "run/reporting.h"

#include <math.h>

lathe_moe_source lathe_moe_source_of(const lathe_config *config, const lathe_moe_design *design) {
    return (lathe_moe_source){"data",
                              lathe_config_text(config, "data"),
                              lathe_config_text(config, "classes"),
                              design->image_size,
                              design->channels,
                              lathe_config_int(config, "limit"),
                              .test_limit = lathe_config_int(config, "test_limit")};
}

/* The design's keys, from the saved model if there is one. */
static bool settle_design(lathe_moe_study *study) {
    const lathe_config *config = study->config;
    lathe_error *error = &study->context->error;
    const char *base = lathe_config_text(config, "base");
    if (base && !(study->given_about = lathe_moe_network_load(study->context, &study->given, base)))
        return lathe_error_at(error, "base");
    study->about = lathe_json_object();
    for (const lathe_param *param = lathe_moe_design_params; param->name; param++) {
        const lathe_json *value =
            lathe_json_get(base ? study->given_about : config->values, param->name);
        const lathe_json *typed = lathe_json_get(config->given, param->name);
        if (base && typed && typed->kind != LATHE_JSON_NULL && !lathe_json_equal(typed, value)) {
            char *text = value ? lathe_json_plain(value, 0) : lathe_copy("");
            lathe_refuse(error, "%s: the model in base has %s=%s", param->name, param->name, text);
            free(text);
            return false;
        }
        lathe_json_set(study->about, param->name, lathe_json_copy(value));
    }
    if (!lathe_moe_design_read(&study->design, study->about, error))
        return false;
    study->design.channels = study->given.design.channels;
    return lathe_moe_check_keys(config->values, study->design.shape, error);
}

/* Without fashion-mnist, which is a package of its own, the default falls back on the digits. */
static bool load_pretraining(lathe_moe_study *study, lathe_moe_source *data) {
    const lathe_config *config = study->config;
    lathe_moe_source pre = *data;
    pre.key = "pre_data";
    pre.source = lathe_config_text(config, "pre_data");
    pre.classes = NULL;
    if (lathe_moe_images_load(study->context, &study->pre, &pre)) {
        data->loaded = lathe_same(pre.source, data->source) ? study->pre.set : NULL;
        return true;
    }
    if (lathe_json_get(config->given, "pre_data") || study->context->error.code != LATHE_BAD_INPUT)
        return false;
    study->context->error = (lathe_error){0};
    lathe_moe_images_free(&study->pre);
    pre.source = "digits";
    if (lathe_same(data->source, "digits") && !data->classes) {
        pre.classes = "0,1,2,3,4";
        data->classes = LATHE_MOE_LATER_DIGITS;
    }
    lathe_warn(study->run, "fashion-mnist is not installed, so pre-training is on the digits%s",
               pre.classes ? " 0 to 4, and fine-tuning on 5 to 9" : "");
    return lathe_moe_images_load(study->context, &study->pre, &pre);
}

static bool load_images(lathe_moe_study *study) {
    lathe_moe_source data = lathe_moe_source_of(study->config, &study->design);
    if ((!study->given_about && !load_pretraining(study, &data)) ||
        !lathe_moe_images_load(study->context, &study->data, &data))
        return false;
    const lathe_image_set *sets[] = {&study->pre.own, &study->data.own};
    for (size_t i = 0; i < LATHE_COUNT(sets); i++) {
        lathe_warn_each(study->run, &sets[i]->notes);
        if (sets[i]->channels > study->design.channels)
            study->design.channels = sets[i]->channels;
    }
    study->design.classes = (int)study->data.classes.count;
    return true;
}

static bool make_trial(lathe_moe_study *study, lathe_moe_trial *trial, int index) {
    lathe_moe_shape shape = study->design.shape;
    *trial = (lathe_moe_trial){index, .scores = lathe_moe_scores_new(shape),
                               .kept = lathe_alloc(lathe_moe_size(shape), sizeof(bool))};
    for (int i = 0; i < LATHE_MOE_ACC_COUNT; i++)
        trial->accuracy[i] = NAN;
    lathe_moe_design before = study->design;
    before.classes =
        study->given_about ? study->given.design.classes : (int)study->pre.classes.count;
    lathe_rng rng = lathe_random_at(study->run, "start", index);
    return lathe_moe_network_make(study->context, &trial->base, &before, rng) &&
           lathe_moe_network_make(study->context, &trial->tuned, &study->design, rng) &&
           lathe_moe_network_make(study->context, &trial->retuned, &study->design, rng);
}

/* Each repeat has three networks, and its finished stages their copies. One at a time has
 * gradients, two moments and a batch's activations. */
static double bytes_needed(const lathe_moe_study *study) {
    const lathe_moe_design *d = &study->design;
    double mlps = d->depth + (double)lathe_moe_size(d->shape) - d->shape.layers;
    double weights = d->dim * (2.0 * d->hidden * mlps + 4.0 * d->dim * d->depth);
    double images =
        fmin(lathe_config_number(study->config, "batch"), (double)study->data.train_count);
    double each = d->depth * (30.0 * d->dim + 10.0 * d->hidden);
    return sizeof(float) * (weights * (6 * study->repeats + 1) + images * d->routing.tokens * each);
}

bool lathe_moe_study_open(lathe_moe_study *study, lathe_run *run) {
    *study = (lathe_moe_study){run, lathe_run_context(run), .config = lathe_run_config(run)};
    lathe_error *error = &study->context->error;
    if (!lathe_out_spares(study->config, "finetuned.safetensors,pruned.safetensors", error) ||
        !(lathe_config_has(study->config, "base") ||
          lathe_out_spares(study->config, "base.safetensors", error)) ||
        !settle_design(study) || !load_images(study))
        return false;
    study->repeats = (int)fmax(1, (double)lathe_config_int(study->config, "repeats"));
    study->trials = lathe_alloc((size_t)study->repeats, sizeof *study->trials);
    if (!lathe_need(run, bytes_needed(study), "dim,hidden,depth,experts,repeats,batch,image_size"))
        return false;
    lathe_moe_shape shape = study->design.shape;
    study->curve =
        lathe_moe_scores_new((lathe_moe_shape){1, shape.experts / shape.groups, 1}).values;
    for (int index = 0; index < study->repeats; index++)
        if (!make_trial(study, &study->trials[index], index))
            return false;
    return true;
}

void lathe_moe_study_close(lathe_moe_study *study) {
    for (int index = 0; index < study->repeats; index++) {
        lathe_moe_trial *trial = &study->trials[index];
        lathe_moe_network_free(&trial->base);
        lathe_moe_network_free(&trial->tuned);
        lathe_moe_network_free(&trial->retuned);
        free(trial->scores.values);
        free(trial->kept);
    }
    free(study->trials);
    free(study->curve);
    lathe_moe_network_free(&study->given);
    lathe_moe_images_free(&study->data);
    lathe_moe_images_free(&study->pre);
    lathe_json_free(study->about);
    lathe_json_free(study->given_about);
    lathe_json_free(study->cut);
}

void lathe_moe_open_stage(lathe_moe_study *study, const char *name, const lathe_moe_trial *trial) {
    lathe_buffer path = {0};
    lathe_buffer_add(&path, name);
    if (trial)
        lathe_buffer_format(&path, "%d", trial->index + 1);
    if (study->round > 1)
        lathe_buffer_format(&path, ".%d", study->round);
    lathe_stage_open(study->run, "%s", path.data);
    lathe_keep(study->run, "moved", lathe_vector(LATHE_U8, &study->moved, 1));
    lathe_buffer_free(&path);
}

lathe_moe_pruning lathe_moe_pruning_of(const lathe_moe_study *study, const lathe_moe_trial *trial) {
    return (lathe_moe_pruning){trial->kept,
                               lathe_same(lathe_json_get_text(study->cut, "router", NULL), "drop")};
}

double lathe_moe_study_test(const lathe_moe_study *study, const lathe_moe_network *network,
                            lathe_moe_pruning pruning, double *products) {
    lathe_moe_exam exam = {pruning, .batch = lathe_config_int(study->config, "batch")};
    if (products)
        *(exam.tally.products = products) = 0;
    return lathe_moe_accuracy(study->context, network, &study->data, &exam);
}
