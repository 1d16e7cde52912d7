/* The three stages of the vision study that train. */
#include "methods/moe/study.h"

#include "nn/loss.h"
#include "nn/trainer.h"
#include "tensor/op.h"

#include <math.h>

enum { CHECKS = 20, CHECKED_ROWS = 256, TALLIED_ROWS = 1000 };

typedef enum { PRETRAIN, FINETUNE, RETUNE } phase;

typedef struct {
    lathe_moe_study *study;
    lathe_moe_trial *trial;
    phase phase;
    lathe_moe_network *network;
    const lathe_moe_images *images;
    lathe_moe_pruning pruning;
    double *usage, *gate; /* [layers, experts], of the last batch */
} course;

static lathe_tensor *batch_loss(lathe_context *context, lathe_batch *batch, void *user) {
    course *self = user;
    lathe_moe_shape shape = self->network->design.shape;
    int64_t count = batch->rows->count, *rows = lathe_scratch(context, count, sizeof *rows);
    lathe_tensor *labels =
        lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(shape.groups * count));
    if (!lathe_ok(context))
        return lathe_poison();
    for (int64_t i = 0; i < count; i++)
        rows[i] = self->images->train[((int64_t *)batch->rows->data)[i]];
    for (int64_t i = 0; i < labels->count; i++)
        ((int64_t *)labels->data)[i] = self->images->labels[rows[i % count]];
    memset(self->usage, 0, 2 * lathe_moe_size(shape) * sizeof *self->usage);
    lathe_moe_pass pass = {self->pruning, &batch->rng, .tally = {self->usage, .gate = self->gate}};
    lathe_tensor *pixels = lathe_image_set_batch(context, self->images->set, rows, 0, count);
    lathe_tensor *logits = lathe_moe_forward(context, self->network, pixels, &pass);
    return lathe_op_add(context, lathe_loss_cross_entropy(context, logits, labels), pass.balance);
}

/* A linear rise over the first tenth, then half a cosine. */
static double warm_cosine(const lathe_batch *batch, void *user) {
    (void)user;
    double step = (double)batch->step, steps = (double)batch->steps, warm = ceil(steps / 10);
    return step < warm ? (step + 1) / warm : (1 + cos(M_PI * (step - warm) / (steps - warm))) / 2;
}

static void log_range(lathe_run *run, const char *name, const double *values, const bool *kept,
                      size_t count) {
    double ends[] = {INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++)
        if (!kept || kept[i]) {
            ends[0] = fmin(ends[0], values[i]);
            ends[1] = fmax(ends[1], values[i]);
        }
    for (int end = 0; end < 2; end++) {
        char *full = lathe_format("%s_%s", name, end ? "max" : "min");
        lathe_log_series(run, full, ends[end]);
        free(full);
    }
}

static void log_routers(const course *self) {
    lathe_moe_shape shape = self->network->design.shape;
    size_t size = lathe_moe_size(shape), place = 0;
    int64_t dim = self->network->design.dim;
    double *norms = lathe_alloc(size, sizeof *norms);
    for (int layer = 0; layer < shape.layers; layer++) {
        const float *router = lathe_moe_network_layer(self->network, layer)->router->data;
        for (int expert = 0; expert < shape.experts; expert++)
            norms[place++] = sqrt(lathe_moe_squares(router + expert * dim, NULL, dim));
    }
    log_range(self->study->run, "router_norm", norms, self->pruning.kept, size);
    log_range(self->study->run, "tokens", self->usage, self->pruning.kept, size);
    free(norms);
}

/* While it trains, the scores from data are those of the last batch. */
static void show_progress(const course *self) {
    lathe_moe_trial *trial = self->trial;
    lathe_moe_show_patches(self->study, self->network, self->images, self->pruning);
    if (self->phase == RETUNE)
        return;
    lathe_moe_shape shape = trial->scores.shape;
    lathe_moe_scores now = lathe_moe_scores_new(shape);
    bool early = self->phase == PRETRAIN; /* then `tuned` still holds the random start */
    lathe_moe_network_score(early ? &trial->tuned : &trial->base, self->network, &now);
    lathe_moe_score_randomly(shape, lathe_moe_draw(self->study, trial, 0),
                             lathe_moe_scores_of(&now, LATHE_MOE_RANDOM));
    memcpy(lathe_moe_scores_of(&now, LATHE_MOE_USAGE), self->usage,
           2 * lathe_moe_size(shape) * sizeof *self->usage);
    lathe_moe_board_post(self->study->run, &(lathe_moe_board){.scores = &now, .early = early});
    free(now.values);
}

static bool after_step(lathe_context *context, const lathe_batch *batch, void *user) {
    course *self = user;
    lathe_run *run = self->study->run;
    if (batch->step % (batch->steps / (10 * CHECKS) + 1) == 0)
        log_routers(self);
    if ((batch->step + 1) % (int64_t)fmax(10, (double)batch->steps / CHECKS) == 0) {
        int64_t count =
            self->images->test_count < CHECKED_ROWS ? self->images->test_count : CHECKED_ROWS;
        int64_t rows[CHECKED_ROWS];
        lathe_moe_spread(self->images->test, self->images->test_count, count, rows);
        lathe_moe_exam exam = {self->pruning,
                               .batch = lathe_config_int(self->study->config, "batch"),
                               .rows = rows, .count = count};
        lathe_log_series(run, "accuracy",
                         lathe_moe_accuracy(context, self->network, self->images, &exam));
    }
    if (lathe_show_due(run))
        show_progress(self);
    return self->phase != RETUNE || !lathe_moe_cut_moved(self->study);
}

/* Whichever round it is in, so that a steered run ends as one that began with those keys. */
static lathe_rng retuning_random(void *run, const char *stream, int64_t step) {
    return lathe_random_of(run, "retune", stream, step);
}

static void train(course *self, const char *steps_key, const char *lr_key) {
    lathe_moe_study *study = self->study;
    int64_t steps = lathe_config_int(study->config, steps_key);
    if (!steps)
        return;
    /* Weight decay would shrink every router, so fine-tuning has none. */
    lathe_optimizer_settings settings =
        lathe_optimizer_defaults(self->phase == PRETRAIN ? LATHE_ADAMW : LATHE_SGD,
                                 lathe_config_number(study->config, lr_key));
    settings.weight_decay = self->phase == PRETRAIN ? 0.01 : 0;
    settings.momentum = 0.9;
    settings.clip_norm = 10;
    size_t size = lathe_moe_size(study->design.shape);
    self->usage = lathe_alloc(2 * size, sizeof *self->usage);
    self->gate = self->usage + size;
    lathe_training training = {
        lathe_optimizer_new(study->context, &self->network->parameters, settings),
        self->images->train_count,
        lathe_config_int(study->config, "batch"),
        steps,
        .lr_key = lr_key,
        .loss = batch_loss,
        .schedule = warm_cosine,
        .after_step = after_step,
        .user = self};
    lathe_loop loop = lathe_run_loop(study->run);
    if (self->phase == RETUNE)
        loop.random_at = retuning_random;
    if (training.optimizer)
        lathe_train(study->context, &loop, &training);
    lathe_optimizer_free(training.optimizer);
    free(self->usage);
}

static void open_stage(const course *self, const char *name, double *accuracy) {
    lathe_run *run = self->study->run;
    lathe_moe_open_stage(self->study, name, self->trial);
    lathe_keep_state(run, &self->network->parameters.state);
    lathe_keep(run, "accuracy", lathe_vector(LATHE_F64, accuracy, 1));
}

void lathe_moe_pretrain(lathe_moe_study *study, lathe_moe_trial *trial) {
    double *accuracy = &trial->accuracy[LATHE_MOE_ACC_PRETRAINED];
    if (study->given_about) {
        lathe_moe_network_copy(&trial->base, &study->given, true);
        *accuracy = lathe_json_get_number(study->given_about, "accuracy", NAN);
        return;
    }
    course self = {study, trial, PRETRAIN, &trial->base, .images = &study->pre};
    open_stage(&self, "pretrain", accuracy);
    if (lathe_stage_enter(study->run)) {
        train(&self, "pre_steps", "pre_lr");
        lathe_moe_exam exam = {.batch = lathe_config_int(study->config, "batch")};
        *accuracy = lathe_moe_accuracy(study->context, &trial->base, &study->pre, &exam);
    }
    lathe_stage_close(study->run);
}

/* Usage and gate values are of training rows: no score sees the test. */
static void score(lathe_moe_study *study, lathe_moe_trial *trial) {
    lathe_moe_scores *scores = &trial->scores;
    const lathe_moe_images *data = &study->data;
    int64_t rows[TALLIED_ROWS];
    lathe_moe_exam exam = {.tally = {lathe_moe_scores_of(scores, LATHE_MOE_USAGE),
                                     .gate = lathe_moe_scores_of(scores, LATHE_MOE_GATE)},
                           .batch = lathe_config_int(study->config, "batch"),
                           .rows = rows,
                           .count =
                               data->train_count < TALLIED_ROWS ? data->train_count : TALLIED_ROWS};
    lathe_moe_spread(data->train, data->train_count, exam.count, rows);
    for (size_t i = 0; i < lathe_moe_size(scores->shape); i++)
        exam.tally.usage[i] = exam.tally.gate[i] = 0;
    lathe_moe_accuracy(study->context, &trial->tuned, data, &exam);
    lathe_moe_network_score(&trial->base, &trial->tuned, scores);
    lathe_moe_score_randomly(scores->shape, lathe_moe_draw(study, trial, 0),
                             lathe_moe_scores_of(scores, LATHE_MOE_RANDOM));
}

void lathe_moe_finetune(lathe_moe_study *study, lathe_moe_trial *trial) {
    double *accuracy = &trial->accuracy[LATHE_MOE_ACC_FINETUNED];
    course self = {study, trial, FINETUNE, &trial->tuned, .images = &study->data};
    lathe_moe_network_copy(&trial->tuned, &trial->base, false);
    open_stage(&self, "finetune", accuracy);
    lathe_keep(study->run, "products", lathe_vector(LATHE_F64, &trial->products, 1));
    lathe_keep(study->run, "scores",
               lathe_vector(LATHE_F64, trial->scores.values,
                            LATHE_MOE_SCORE_COUNT * (int64_t)lathe_moe_size(trial->scores.shape)));
    if (lathe_stage_enter(study->run)) {
        train(&self, "steps", "lr");
        score(study, trial);
        *accuracy =
            lathe_moe_study_test(study, &trial->tuned, (lathe_moe_pruning){0}, &trial->products);
    }
    lathe_stage_close(study->run);
}

void lathe_moe_retune(lathe_moe_study *study, lathe_moe_trial *trial) {
    double *accuracy = &trial->accuracy[LATHE_MOE_ACC_RETUNED];
    course self = {study,           trial,        RETUNE,
                   &trial->retuned, &study->data, .pruning = lathe_moe_pruning_of(study, trial)};
    open_stage(&self, "retune", accuracy);
    if (lathe_stage_enter(study->run) && lathe_config_int(study->config, "retune_steps")) {
        train(&self, "retune_steps", "retune_lr");
        *accuracy = lathe_moe_study_test(study, &trial->retuned, self.pruning, NULL);
    }
    lathe_stage_close(study->run);
}
