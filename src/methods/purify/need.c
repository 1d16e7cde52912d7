/* The memory that a study will need, from rehearsals of each kind of step that it takes. */
#include "methods/purify/study.h"

#include "nn/loss.h"
#include "run/need.h"
#include "tensor/ops.h"

#include <math.h>

static lathe_tensor *any_labels(lathe_context *context, int64_t count) {
    return lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(count), 0);
}

/* On a copy, as training moves the batch norms' statistics. */
static void teach_classifier(void *user, int64_t count) {
    const lathe_purify_study *study = user;
    lathe_context *context = study->context;
    lathe_purify_classifier copy = {0};
    if (lathe_purify_classifier_copy(context, &copy, &study->classifier)) {
        lathe_tensor *x = lathe_purify_images_from(context, &study->train, 0, count);
        lathe_tensor *logits = lathe_purify_logits(context, &copy, x, LATHE_PURIFY_TRAINING);
        lathe_parameters_grad(context, lathe_purify_classifier_weights(&copy),
                              lathe_loss_cross_entropy(context, logits, any_labels(context, count)),
                              false);
    }
    lathe_purify_classifier_free(&copy);
}

static void teach_denoiser(void *user, int64_t count) {
    const lathe_purify_study *study = user;
    lathe_context *context = study->context;
    lathe_rng rng = lathe_rng_seeded(0, "rehearsal");
    lathe_tensor *x = lathe_purify_images_from(context, &study->train, 0, count);
    lathe_parameters_grad(context, &study->denoiser.parameters,
                          lathe_purify_denoising_loss(context, &study->denoiser, x, &rng), false);
}

/* The dearest use of a batch. One reverse step holds as much as many. */
static void work_on_batch(void *user, int64_t count) {
    const lathe_purify_study *study = user;
    lathe_context *context = study->context;
    lathe_rng rng = lathe_rng_seeded(0, "rehearsal");
    lathe_tensor *x = lathe_purify_images_from(context, &study->test, 0, count), *logits;
    lathe_purifier purifier = {.classifier = &study->classifier};
    lathe_purify_attack attack = LATHE_PURIFY_TRANSFER;
    if (study->needs.denoiser) {
        purifier = lathe_purify_purifier(study);
        purifier.steps = 1;
        bool full = lathe_listed(lathe_config_text(study->config, "attacks"), "full");
        attack = full ? LATHE_PURIFY_FULL : LATHE_PURIFY_BPDA;
    }
    if (lathe_config_has(study->config, "attack_steps"))
        lathe_purify_attack_gradient(context, attack, &purifier, x, any_labels(context, count),
                                     &rng, &logits);
    else
        lathe_purify(context, &purifier, x, &rng, NULL);
}

static double step_bytes(lathe_purify_study *study, void (*work)(void *, int64_t), int64_t batch,
                         const lathe_purify_images *images, const lathe_parameters *trained) {
    double moments = trained ? 2.0 * sizeof(float) * (double)lathe_parameters_size(trained) : 0;
    return moments + lathe_rehearse(study->context, batch < images->count ? batch : images->count,
                                    work, study);
}

bool lathe_purify_study_fits(lathe_purify_study *study) {
    const lathe_config *config = study->config;
    double most = 0;
    if (study->trains_classifier && study->train.count > 1)
        most = step_bytes(study, teach_classifier, LATHE_PURIFY_CLASSIFIER_BATCH, &study->train,
                          lathe_purify_classifier_weights(&study->classifier));
    if (study->trains_denoiser && study->denoiser.design.gaussian)
        most = fmax(most, 3 * sizeof(double) * pow((double)study->denoiser.mean->count, 2));
    else if (study->trains_denoiser)
        most = fmax(most, step_bytes(study, teach_denoiser, lathe_config_int(config, "train_batch"),
                                     &study->train, &study->denoiser.parameters));
    if (lathe_config_has(config, "batch"))
        most = fmax(most, step_bytes(study, work_on_batch, lathe_config_int(config, "batch"),
                                     &study->test, NULL));
    return lathe_need(study->run, most, "batch,train_batch,width,image_size,limit");
}
