/* The stages that train: the classifier, the denoiser, and the adversarially trained copy. */
#include "methods/purify/study.h"

#include "methods/purify/strip.h"
#include "nn/loss.h"
#include "nn/schedule.h"
#include "nn/trainer.h"
#include "tensor/ops.h"

#include <math.h>

enum { HARDENING_PGD_STEPS = 7, STEPS_PER_FRAME = 20, MOMENT_NUMBERS = 1 << 21 };

typedef struct {
    lathe_purify_study *study;
    lathe_purify_classifier *classifier; /* NULL for the denoiser */
    bool adversarial;
    const char *series;
} lesson;

static double one_cycle(const lathe_batch *batch, void *user) {
    (void)user;
    return lathe_one_cycle(((double)batch->step + 0.5) / (double)batch->steps);
}

static lathe_tensor *classifier_loss(lathe_context *context, const lesson *self,
                                     lathe_batch *batch) {
    const lathe_purify_images *train = &self->study->train;
    lathe_tensor *rows = batch->rows;
    if (rows->count == 1) /* a batch norm needs two values */
        rows = lathe_op_concat(context, 2, (lathe_tensor *[]){rows, rows}, 0);
    lathe_tensor *x = lathe_purify_images_at(context, train, rows);
    lathe_tensor *labels =
        lathe_op_index_select(context, lathe_purify_labels(context, train), rows, 0);
    if (self->adversarial) {
        lathe_purify_ball ball = lathe_purify_ball_of(self->study->config);
        ball.step_size = ball.eps / 4;
        x = lathe_purify_pgd(context, self->classifier, ball, HARDENING_PGD_STEPS, x, labels,
                             &batch->rng);
    }
    return lathe_loss_cross_entropy(
        context, lathe_purify_logits(context, self->classifier, x, LATHE_PURIFY_TRAINING), labels);
}

static lathe_tensor *loss_of(lathe_context *context, lathe_batch *batch, void *user) {
    const lesson *self = user;
    lathe_purify_study *study = self->study;
    lathe_tensor *loss =
        self->classifier
            ? classifier_loss(context, self, batch)
            : lathe_purify_denoising_loss(
                  context, &study->denoiser,
                  lathe_purify_images_at(context, &study->train, batch->rows), &batch->rng);
    if (lathe_ok(context))
        lathe_log_series(study->run, self->series, lathe_tensor_item(context, loss));
    return loss;
}

static bool show_progress(lathe_context *context, const lathe_batch *batch, void *user) {
    (void)context;
    const lesson *self = user;
    bool last = batch->step == batch->steps - 1;
    if (!self->adversarial &&
        (last || (batch->step % STEPS_PER_FRAME == 0 && lathe_show_due(self->study->run))))
        lathe_purify_show_progress(self->study, !self->classifier);
    return true;
}

static void teach(lesson self, const char *stage, const char *steps_key, const char *lr_key) {
    lathe_purify_study *study = self.study;
    lathe_parameters *weights = self.classifier ? lathe_purify_classifier_weights(self.classifier)
                                                : &study->denoiser.parameters;
    lathe_stage_open(study->run, "%s", stage);
    lathe_keep_state(study->run, &weights->state);
    if (self.classifier)
        lathe_keep_state(study->run, &self.classifier->buffers.state);
    if (lathe_stage_enter(study->run)) {
        lathe_optimizer_settings settings =
            lathe_optimizer_defaults(LATHE_ADAM, lathe_config_number(study->config, lr_key));
        settings.clip_norm = 1;
        lathe_training training = {
            .optimizer = lathe_optimizer_new(study->context, weights, settings),
            .rows = study->train.count,
            .batch = self.classifier ? LATHE_PURIFY_CLASSIFIER_BATCH
                                     : lathe_config_int(study->config, "train_batch"),
            .steps = lathe_config_int(study->config, steps_key),
            .lr_key = lr_key,
            .loss = loss_of,
            .schedule = one_cycle,
            .after_step = show_progress,
            .user = &self};
        lathe_loop loop = lathe_run_loop(study->run);
        lathe_train(study->context, &loop, &training);
        lathe_optimizer_free(training.optimizer);
    }
    lathe_stage_close(study->run);
}

static int64_t images_at_once(const lathe_purify_study *study) {
    return MOMENT_NUMBERS / study->denoiser.mean->count;
}

/* A step for each share of the images, and one for the covariance's axes. */
static int64_t gaussian_steps(const lathe_purify_study *study) {
    return (study->train.count - 1) / images_at_once(study) + 2;
}

static void fit_gaussian(lathe_purify_study *study) {
    lathe_context *context = study->context;
    lathe_arena_mark whole = lathe_scope_open(context);
    lathe_stage_open(study->run, "diffusion");
    lathe_keep_state(study->run, &study->denoiser.parameters.state);
    if (lathe_stage_enter(study->run)) {
        int64_t n = study->denoiser.mean->count, share = images_at_once(study),
                steps = gaussian_steps(study);
        lathe_tensor *sum = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(n), 0);
        lathe_tensor *products = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(n, n), 0);
        lathe_keep(study->run, "sum", lathe_tensor_array(sum));
        lathe_keep(study->run, "products", lathe_tensor_array(products));
        for (int64_t step; lathe_step(study->run, steps, &step);) {
            lathe_arena_mark scope = lathe_scope_open(context);
            if (step < steps - 1)
                lathe_purify_add_moments(
                    context, sum, products,
                    lathe_purify_images_from(context, &study->train, step * share, share));
            else
                lathe_purify_fit_gaussian(context, &study->denoiser, sum, products,
                                          study->train.count);
            lathe_scope_close(context, scope);
        }
    }
    lathe_stage_close(study->run);
    lathe_scope_close(context, whole);
}

static bool goes_on(const lathe_purify_study *study) {
    return lathe_ok(study->context) && !lathe_stopping(study->run);
}

bool lathe_purify_train_missing(lathe_purify_study *study, int64_t later) {
    lathe_run *run = study->run;
    bool gaussian = study->denoiser.design.gaussian;
    if (!lathe_purify_study_fits(study))
        return false;
    if (study->trains_classifier)
        later += lathe_config_int(study->config, "classifier_steps");
    if (study->trains_denoiser)
        later += gaussian ? gaussian_steps(study) : lathe_config_int(study->config, "steps");
    lathe_expect_steps(run, later);

    if (study->trains_classifier) {
        teach((lesson){study, &study->classifier, .series = "classifier_loss"}, "classifier",
              "classifier_steps", "lr");
        if (lathe_ok(study->context))
            lathe_purify_classifier_save(&study->classifier,
                                         lathe_artifact(run, "classifier", "classifier"),
                                         lathe_run_error(run));
    }
    if (study->trains_denoiser && goes_on(study)) {
        if (gaussian)
            fit_gaussian(study);
        else
            teach((lesson){study, .series = "denoiser_loss"}, "diffusion", "steps", "lr");
        if (gaussian ? goes_on(study) : lathe_ok(study->context))
            lathe_purify_denoiser_save(&study->denoiser,
                                       lathe_artifact(run, "diffusion", "diffusion"),
                                       lathe_run_error(run));
    }
    return goes_on(study);
}

bool lathe_purify_harden(lathe_purify_study *study, lathe_purify_classifier *hardened) {
    if (lathe_purify_classifier_copy(study->context, hardened, &study->classifier))
        teach((lesson){study, hardened, true, "advtrain_loss"}, "advtrain", "advtrain_steps",
              "advtrain_lr");
    return goes_on(study);
}
