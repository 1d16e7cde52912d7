/* What ProtoGate is measured against, on the same rows under the same scaling. */
#include "methods/protogate/training.h"

#include "learn/lasso.h"
#include "learn/neighbours.h"
#include "nn/loss.h"
#include "nn/trainer.h"
#include "run/name_list.h"

#include <math.h>

enum { MLP_EPOCHS = 40, MLP_BATCH = 32 };

static bool wants(const lathe_config *config, const char *baseline) {
    return lathe_name_list_has(config, "baselines", baseline);
}

bool lathe_protogate_check_baselines(const lathe_config *config, lathe_error *error) {
    if (!lathe_name_list_check(config, "baselines", "baseline", "knn,lasso,mlp,none", error))
        return false;
    return !wants(config, "none") || !strchr(lathe_config_text(config, "baselines"), ',') ||
           lathe_refuse(error, "baselines: none cannot be listed with others");
}

/* With two classes, the second's model is the first's with its signs turned. */
static int64_t lasso_models(int64_t classes) {
    return classes > 2 ? classes : 1;
}

int64_t lathe_protogate_baseline_steps(const lathe_config *config, int64_t rows, int64_t classes) {
    int64_t networks = wants(config, "mlp") + lathe_config_bool(config, "fidelity");
    return wants(config, "lasso") * lasso_models(classes) +
           networks * MLP_EPOCHS * ((rows - 1) / MLP_BATCH + 1);
}

static void predict_knn(lathe_protogate_fitting *fitting, lathe_protogate_answers *answers) {
    const lathe_protogate_model *model = &fitting->model;
    int64_t k = fitting->trial->answers.k;
    lathe_neighbours_find(&(lathe_neighbour_search){model->train.width, model->prototypes.z,
                                                    fitting->tested.z, model->train.count,
                                                    answers->count, k, false,
                                                    lathe_run_context(fitting->run)->cancel},
                          answers->nearest, answers->distances);
    for (int64_t i = 0; i < answers->count; i++)
        answers->predicted[i] =
            lathe_neighbours_vote(model->train.labels, answers->nearest + i * k, k, NULL);
}

/* A step for each class, after which each row holds the class of its highest score so far. */
static void predict_lasso(lathe_protogate_fitting *fitting, lathe_protogate_answers *answers) {
    lathe_run *run = fitting->run;
    const lathe_protogate_samples *train = &fitting->model.train;
    int64_t models = lasso_models((int64_t)train->classes.count);
    lathe_lasso problem = {train->count,
                           train->width,
                           fitting->model.prototypes.z,
                           train->labels,
                           1,
                           lathe_run_context(run)->cancel};
    double *weights = lathe_alloc((size_t)train->width + 1, sizeof(double)), *best = answers->share;
    lathe_keep(run, "best", lathe_vector(LATHE_F64, best, answers->count));
    lathe_keep(run, "predicted", lathe_vector(LATHE_I64, answers->predicted, answers->count));
    for (int64_t c; lathe_step(run, models, &c);) {
        lathe_lasso_fit(&problem, c, weights, lathe_run_error(run));
        for (int64_t i = 0; i < answers->count; i++) {
            double score =
                lathe_lasso_score(train->width, weights, fitting->tested.z + i * train->width);
            if (c > 0 && score <= best[i])
                continue;
            best[i] = score;
            answers->predicted[i] = models == 1 ? score < 0 : c;
        }
    }
    free(weights);
}

static void log_nothing(void *owner, const char *name, double value) {
    (void)owner, (void)name, (void)value;
}

static void predict_by_network(lathe_protogate_fitting *fitting, const float *train_rows,
                               const float *test_rows, lathe_protogate_answers *answers) {
    lathe_run *run = fitting->run;
    lathe_context *context = lathe_run_context(run);
    const lathe_protogate_samples *train = &fitting->model.train;
    lathe_protogate_classifier network = {0};
    lathe_rng rng = lathe_random(run, "weights");
    lathe_protogate_classifier_make(context, &network, train->width, (int64_t)train->classes.count,
                                    &rng);
    lathe_keep_state(run, &network.parameters.state);
    lathe_supervised task = {
        &network.mlp, lathe_protogate_matrix(context, train_rows, train->count, train->width),
        lathe_tensor_view(context, lathe_vector(LATHE_I64, train->labels, train->count)),
        lathe_loss_cross_entropy};
    lathe_optimizer *adam = lathe_optimizer_new(context, &network.parameters,
                                                lathe_optimizer_defaults(LATHE_ADAM, 1e-3));
    lathe_loop loop = lathe_run_loop(run);
    loop.series = log_nothing; /* the run's `loss` and `lr` are ProtoGate's */
    lathe_train(context, &loop,
                &(lathe_training){adam, train->count, MLP_BATCH, .epochs = MLP_EPOCHS, .lr_key = "",
                                  .loss = lathe_supervised_loss, .user = &task});
    for (int64_t i = 0; i < answers->count && lathe_ok(context); i++)
        answers->predicted[i] = lathe_protogate_classify(
            context, &network, test_rows + i * train->width, train->width, NULL);
    lathe_optimizer_free(adam);
    lathe_parameters_free(&network.parameters);
}

static void predict_mlp(lathe_protogate_fitting *fitting, lathe_protogate_answers *answers) {
    predict_by_network(fitting, fitting->model.prototypes.z, fitting->tested.z, answers);
}

static void predict_refit(lathe_protogate_fitting *fitting, lathe_protogate_answers *answers) {
    predict_by_network(fitting, fitting->model.prototypes.masked, fitting->tested.masked, answers);
}

static void run_baseline(lathe_protogate_fitting *fitting, const char *name,
                         lathe_protogate_score which,
                         void (*predict)(lathe_protogate_fitting *, lathe_protogate_answers *)) {
    lathe_run *run = fitting->run;
    lathe_context *context = lathe_run_context(run);
    lathe_arena_mark scope = lathe_scope_open(context);
    double *score = &fitting->trial->scores[which];
    lathe_protogate_answers answers;
    lathe_protogate_answers_make(&answers, fitting->tested.count, 1, &context->arena,
                                 &context->error);
    lathe_stage_open(run, "%s", name);
    lathe_keep(run, "score", lathe_vector(LATHE_F64, score, 1));
    if (lathe_stage_enter(run)) {
        predict(fitting, &answers);
        if (!lathe_stopping(run))
            *score = lathe_protogate_trial_balanced(fitting->trial, answers.predicted);
    }
    lathe_stage_close(run);
    lathe_scope_close(context, scope);
}

void lathe_protogate_baselines(lathe_protogate_fitting *fitting) {
    if (wants(fitting->config, "knn"))
        run_baseline(fitting, "knn", LATHE_PROTOGATE_KNN, predict_knn);
    if (wants(fitting->config, "lasso"))
        run_baseline(fitting, "lasso", LATHE_PROTOGATE_LASSO, predict_lasso);
    if (wants(fitting->config, "mlp"))
        run_baseline(fitting, "mlp", LATHE_PROTOGATE_MLP, predict_mlp);
    if (lathe_config_bool(fitting->config, "fidelity"))
        run_baseline(fitting, "refit", LATHE_PROTOGATE_REFIT, predict_refit);
}
