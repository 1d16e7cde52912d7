#include "methods/tripod/study.h"

#include "methods/tripod/tasks.h"
#include "methods/tripod/views.h"
#include "nn/optimizer.h"
#include "run/need.h"
#include "run/throttle.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

enum { WATCH_EVERY = 100, WATCHED_ROWS = 2048, DIRECTIONS = 2, USUAL_LATENTS = 8 };
static const double CODEBOOK_WEIGHT = 0.01, PSNR_FALL = 3;

const lathe_tripod_variant lathe_tripod_variants[] = {
    {"tripod", true, true, true, false},     {"no_quant", false, true, true, false},
    {"no_klm", true, false, true, false},    {"no_nhp", true, true, false, false},
    {"fsq_only", true, false, false, false}, {"plain", false, false, false, false},
    {"naive", true, true, true, true},
};

const lathe_tripod_variant *lathe_tripod_variant_named(const char *name) {
    for (int i = 0; i < LATHE_TRIPOD_VARIANT_COUNT; i++)
        if (lathe_same(lathe_tripod_variants[i].name, name))
            return &lathe_tripod_variants[i];
    return NULL;
}

static bool leg_is_on(const lathe_config *config, const char *key, bool by_variant) {
    return lathe_config_is(config, key, "on") ||
           (by_variant && !lathe_config_is(config, key, "off"));
}

typedef struct {
    lathe_tripod_study *study;
    const lathe_config *config;
    const lathe_tripod_variant *variant;
    lathe_key key;
    lathe_optimizer *adam;
    struct {
        double psnr, active;
    } best; /* at the watch with the highest PSNR */
    lathe_throttle snapshots;
} training;

int64_t lathe_tripod_latent_count(const lathe_tripod_study *study, const lathe_config *config) {
    if (lathe_config_has(config, "latents"))
        return lathe_config_int(config, "latents");
    int64_t twice = 2 * (int64_t)study->sources.names.count;
    return !twice                              ? USUAL_LATENTS
           : twice < LATHE_TRIPOD_MOST_LATENTS ? twice
                                               : LATHE_TRIPOD_MOST_LATENTS;
}

/* With every leg, as any may be switched on. */
static void rehearse_step(void *user, int64_t batch) {
    const lathe_tripod_study *study = user;
    lathe_context *context = study->context;
    const lathe_tripod_model *model = &study->model;
    lathe_rng rng = lathe_rng_seeded(0, "rehearsal");
    lathe_tensor *images = lathe_image_set_batch(context, &study->images, NULL, 0, batch);
    lathe_tensor *z = lathe_tripod_encode(context, model, images);
    lathe_tensor *loss =
        lathe_tripod_pixel_loss(context, lathe_tripod_decode(context, model, z), images);
    lathe_tripod_probe probe = lathe_tripod_probe_of(model, DIRECTIONS, &rng);
    lathe_tensor *nhp = lathe_tripod_nhp(context, &probe, z, lathe_tripod_deviations(context, z));
    lathe_parameters_grad(context, &model->parameters, lathe_op_add(context, loss, nhp), false);
}

static bool steps_fit(lathe_tripod_study *study, const lathe_config *config) {
    double batch = fmin(lathe_config_number(config, "batch"), (double)study->images.count);
    double moments = 2.0 * sizeof(float) * (double)lathe_parameters_size(&study->model.parameters);
    return lathe_need(study->run, 1.5 * moments, "width,image_size") && /* with the gradients */
           lathe_need(study->run,
                      moments +
                          lathe_rehearse(study->context, (int64_t)batch, rehearse_step, study),
                      "width,batch,image_size");
}

bool lathe_tripod_begin(lathe_tripod_study *study, const lathe_config *config,
                        const lathe_tripod_variant *variant, int64_t seed) {
    lathe_tripod_design design = {.conv = lathe_config_is(config, "arch", "conv"),
                                  .codebook = variant->naive,
                                  .hidden = lathe_config_int(config, "width"),
                                  .latents = lathe_tripod_latent_count(study, config),
                                  .levels = lathe_config_int(config, "levels"),
                                  .channels = study->images.channels,
                                  .height = study->images.height,
                                  .width = study->images.width};
    lathe_rng rng = lathe_rng_seeded((uint64_t)seed, "weights");
    lathe_tripod_model_free(&study->model);
    lathe_tripod_model_new(study->context, &study->model, design, &rng);
    study->model.quantised = variant->quantise;
    return lathe_ok(study->context) && steps_fit(study, config);
}

/* Different images, by Floyd's sampling. */
static lathe_tensor *draw_batch(const training *t, int64_t step) {
    const lathe_image_set *images = &t->study->images;
    int64_t count = lathe_config_int(t->config, "batch");
    count = count < images->count ? count : images->count;
    int64_t *rows = lathe_scratch(t->study->context, count, sizeof *rows);
    lathe_rng rng = lathe_rng_keyed(&t->key, "batch", (uint64_t)step);
    for (int64_t i = 0; rows && i < count; i++) {
        int64_t last = images->count - count + i;
        rows[i] = (int64_t)lathe_rng_below(&rng, (uint64_t)last + 1);
        for (int64_t j = 0; j < i; j++)
            rows[i] = rows[j] == rows[i] ? last : rows[i];
    }
    return rows ? lathe_image_set_batch(t->study->context, images, rows, 0, count) : lathe_poison();
}

static lathe_tensor *add_term(const training *t, lathe_tensor *loss, const char *name,
                              lathe_tensor *term, double weight) {
    lathe_context *context = t->study->context;
    lathe_log_series(t->study->run, name, lathe_tensor_item(context, term));
    return weight > 0 ? lathe_op_add(context, loss, lathe_op_scale(context, term, weight)) : loss;
}

static double weight_of(const training *t, const char *leg, bool by_variant, const char *lambda) {
    return leg_is_on(t->config, leg, by_variant) ? lathe_config_number(t->config, lambda) : 0;
}

/* A leg that is off is still measured at a `watched` step, so that its curve goes on. */
static lathe_tensor *loss_at(const training *t, int64_t step, bool watched) {
    lathe_context *context = t->study->context;
    const lathe_tripod_model *model = &t->study->model;
    lathe_tensor *images = draw_batch(t, step), *codebook_error = NULL;
    lathe_tensor *c = lathe_tripod_encode(context, model, images);
    lathe_tensor *z = lathe_tripod_code(context, model, c, &codebook_error);
    lathe_tensor *s = t->variant->naive ? NULL : lathe_tripod_deviations(context, c);
    lathe_tensor *loss =
        lathe_tripod_pixel_loss(context, lathe_tripod_decode(context, model, z), images);
    lathe_log_series(t->study->run, "bce", lathe_tensor_item(context, loss));
    if (codebook_error)
        loss = add_term(t, loss, "codebook", codebook_error, CODEBOOK_WEIGHT);
    double lambda_klm = weight_of(t, "leg_klm", t->variant->klm, "lambda_klm");
    double lambda_nhp = weight_of(t, "leg_nhp", t->variant->nhp, "lambda_nhp");
    if (lambda_klm > 0 || watched)
        loss = add_term(t, loss, "klm", lathe_tripod_klm(context, z, s), lambda_klm);
    if (lambda_nhp > 0 || watched) {
        lathe_rng rng = lathe_rng_keyed(&t->key, "directions", (uint64_t)step);
        lathe_tripod_probe probe = lathe_tripod_probe_of(model, DIRECTIONS, &rng);
        loss = add_term(t, loss, "nhp", lathe_tripod_nhp(context, &probe, z, s), lambda_nhp);
    }
    return loss;
}

static void descend(const training *t, lathe_tensor *loss) {
    lathe_context *context = t->study->context;
    const lathe_parameters *parameters = &t->study->model.parameters;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    lathe_tensor **gradients = lathe_parameters_grad(context, parameters, loss, false);
    for (size_t i = 0; gradients && i < parameters->count; i++) {
        void *numbers = gradients[i]->data;
        f32->minimum(gradients[i]->count, numbers, 1, &(float){1}, 0, numbers);
        f32->maximum(gradients[i]->count, numbers, 1, &(float){-1}, 0, numbers);
    }
    t->adam->settings.lr = lathe_config_number(t->config, "lr");
    lathe_optimizer_step(context, t->adam, gradients);
}

static void notice_collapse(training *t, double psnr, int64_t active) {
    if (psnr > t->best.psnr) {
        t->best.psnr = psnr;
        t->best.active = (double)active;
    } else if (psnr < t->best.psnr - PSNR_FALL && (double)active < t->best.active) {
        lathe_warn(t->study->run,
                   "%s: PSNR fell by over %g dB while latents switched off; lower lambda_klm or "
                   "lambda_nhp",
                   t->variant->name, PSNR_FALL);
    }
}

static void watch(training *t) {
    lathe_tripod_study *study = t->study;
    int64_t most = lathe_config_int(t->config, "score_rows");
    most = most < WATCHED_ROWS ? most : WATCHED_ROWS;
    lathe_tripod_codes codes = lathe_tripod_codes_of(study, most, true);
    lathe_tripod_scores scores;
    lathe_tripod_score_codes(study, &codes, most, &scores);
    if (!lathe_ok(study->context))
        return;
    lathe_log_series(study->run, "psnr", codes.psnr);
    lathe_log_series(study->run, "n_active", (double)scores.active_count);
    if (scores.nmi) {
        lathe_log_series(study->run, "infom", scores.infom);
        lathe_log_series(study->run, "infoc", scores.infoc);
    }
    notice_collapse(t, codes.psnr, scores.active_count);
    if (lathe_throttle_due(study->run, &t->snapshots)) {
        lathe_tripod_show_model(study, &codes, &scores);
        lathe_throttle_wait(&t->snapshots, 0.02, 0.5);
    }
}

void lathe_tripod_steps(lathe_tripod_study *study, const lathe_config *config,
                        const lathe_tripod_variant *variant, int64_t seed) {
    lathe_context *context = study->context;
    training t = {study, config, variant, .key = lathe_key_from_seed((uint64_t)seed)};
    t.adam = lathe_optimizer_new(context, &study->model.parameters,
                                 lathe_optimizer_defaults(LATHE_ADAM, 0));
    if (!t.adam)
        return;
    lathe_keep_state(study->run, &t.adam->state);
    lathe_keep(study->run, "best_psnr", lathe_vector(LATHE_F64, &t.best.psnr, 1));
    lathe_keep(study->run, "best_active", lathe_vector(LATHE_F64, &t.best.active, 1));
    for (int64_t step; lathe_step(study->run, lathe_config_int(config, "steps"), &step);) {
        bool watched = !step || (step + 1) % WATCH_EVERY == 0;
        study->model.quantised = leg_is_on(config, "leg_quant", variant->quantise);
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *loss = loss_at(&t, step, watched);
        double value = lathe_tensor_item(context, loss);
        lathe_log_series(study->run, "loss", value);
        if (isfinite(value))
            descend(&t, loss);
        lathe_scope_close(context, scope);
        if (watched && isfinite(value))
            watch(&t);
        lathe_scope_close(context, scope);
    }
    lathe_optimizer_free(t.adam);
}

bool lathe_tripod_train(lathe_tripod_study *study, const lathe_config *config) {
    const lathe_tripod_variant *variant =
        lathe_tripod_variant_named(lathe_config_text(config, "variant"));
    int64_t seed = lathe_config_int(lathe_run_config(study->run), "seed");
    if (!lathe_tripod_begin(study, config, variant, seed))
        return false;
    lathe_stage_open(study->run, "train");
    lathe_keep_state(study->run, &study->model.parameters.state);
    if (lathe_stage_enter(study->run))
        lathe_tripod_steps(study, config, variant, seed);
    lathe_stage_close(study->run);
    study->model.quantised = leg_is_on(config, "leg_quant", variant->quantise);
    return lathe_ok(study->context);
}

bool lathe_tripod_generate(lathe_tripod_study *study) {
    lathe_json *settings = lathe_json_object();
    if (lathe_config_is(lathe_run_config(study->run), "preset", "smoke"))
        lathe_json_set_text(settings, "preset", "smoke");
    lathe_config *config =
        lathe_config_make(&lathe_tripod_train_task, settings, &study->context->error);
    lathe_result_text(study->run, "source", "generated");
    lathe_warn(study->run, "no input was given, so this is a model trained here on sprites");
    bool ok = config && lathe_tripod_read_images(study) && lathe_tripod_train(study, config);
    lathe_config_free(config);
    lathe_json_free(settings);
    return ok;
}
