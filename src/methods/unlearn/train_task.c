/* unlearn.train: a classifier inside the ball that the bound needs. */
#include "methods/unlearn/study.h"
#include "methods/unlearn/tasks.h"
#include "run/need.h"
#include "run/out_folder.h"

static void report(lathe_unlearn_study *study) {
    lathe_run *run = study->run;
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, LATHE_UNLEARN_ORIGINAL);
    double *gradient = lathe_unlearn_vector(study->context, study->size);
    lathe_unlearn_gradient(&f, study->all, gradient);
    lathe_unlearn_answers train = lathe_unlearn_ask(&f, study->all);
    lathe_unlearn_answers test = lathe_unlearn_ask(&f, study->sets[LATHE_UNLEARN_TEST]);
    if (!lathe_ok(study->context))
        return;
    lathe_result(run, "n_params", (double)study->size);
    lathe_result(run, "weight_norm", lathe_unlearn_norm(study->size, study->original));
    lathe_result(run, "grad_norm", lathe_unlearn_norm(study->size, gradient));
    lathe_result(run, "acc_train", lathe_unlearn_accuracy(&train));
    if (test.count)
        lathe_result(run, "acc_test", lathe_unlearn_accuracy(&test));
    if (test.count && !lathe_config_has(study->config, "test"))
        lathe_log(run, "rows of data were held out, but a deletion list takes all of data as "
                       "trained on; for that, train with test=FILE or test_fraction=0");
    lathe_network_save(f.network, lathe_artifact(run, "weights", "weights.safetensors"),
                       lathe_run_error(run));
}

static void run_training(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "weights.safetensors", lathe_run_error(run)))
        return;
    lathe_unlearn_study study = {run, lathe_run_context(run), .config = lathe_run_config(run)};
    /* Beside the weights: their gradient, and Adam's two moments. */
    if (lathe_unlearn_load(&study, NULL) &&
        lathe_need(run, 3 * sizeof(double) * (double)study.size, "arch")) {
        lathe_unlearn_train_original(&study);
        report(&study);
    }
    lathe_unlearn_study_free(&study);
}

static lathe_json *to_remove(const lathe_config *config, const lathe_json *results,
                             const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (value, config->values)
        if (lathe_listed("data,target,drop,test,test_fraction,group_column,split_seed,epochs,lr,"
                         "batch,weight_decay,max_norm",
                         value->key))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    lathe_json_set_text(settings, "weights", lathe_json_get_text(artifacts, "weights", NULL));
    return settings;
}

const lathe_task lathe_unlearn_train_task = {
    .name = "unlearn.train",
    .summary = "train a classifier whose weights stay within max_norm",
    .params =
        (const lathe_param *const[]){lathe_unlearn_network_params, lathe_unlearn_training_params,
                                     lathe_unlearn_ball_params, NULL},
    .views = lathe_unlearn_training_views,
    .headline = "acc_test",
    .higher_is_better = true,
    .prepare = lathe_unlearn_prepare_network,
    .run = run_training,
    .handoffs = (const lathe_handoff[]){{"unlearn.remove", "delete rows from it", to_remove}, {0}},
};
