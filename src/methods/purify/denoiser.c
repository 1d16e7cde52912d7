#include "methods/purify/denoiser.h"

#include "methods/purify/weights.h"
#include "nn/loss.h"
#include "numeric/linalg.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

enum { LARGEST_GAUSSIAN = 4096, LONGEST_SIDE = 16384 };

double lathe_purify_signal(double t) {
    return exp(-0.1 * t - 9.95 * t * t);
}

double lathe_purify_sigma(double t) {
    return sqrt(1 / lathe_purify_signal(t) - 1) / 2;
}

lathe_tensor *lathe_purify_centred(lathe_context *context, lathe_tensor *x) {
    return lathe_op_shift(context, lathe_op_scale(context, x, 2), -1);
}

lathe_tensor *lathe_purify_pixels(lathe_context *context, lathe_tensor *u) {
    return lathe_op_scale(context, lathe_op_shift(context, u, 1), 0.5);
}

lathe_tensor *lathe_purify_diffuse(lathe_context *context, lathe_tensor *u, lathe_tensor *t,
                                   lathe_tensor *noise) {
    lathe_tensor *kept = lathe_tensor_empty(context, u->dtype, LATHE_SHAPE(t->count, 1, 1, 1));
    lathe_tensor *added = lathe_tensor_empty(context, u->dtype, LATHE_SHAPE(t->count, 1, 1, 1));
    for (int64_t i = 0; i < t->count; i++) {
        double a = lathe_purify_signal(lathe_tensor_at(t, i));
        lathe_tensor_set(kept, i, sqrt(a));
        lathe_tensor_set(added, i, sqrt(1 - a));
    }
    return lathe_op_add(context, lathe_op_mul(context, u, kept),
                        lathe_op_mul(context, noise, added));
}

static lathe_tensor *hold_zeros(lathe_context *context, lathe_purify_denoiser *denoiser,
                                const char *name, lathe_dtype dtype, int rank,
                                const int64_t *shape) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *held = lathe_parameters_hold(context, &denoiser->parameters, NULL, name,
                                               lathe_tensor_full(context, dtype, rank, shape, 0));
    lathe_scope_close(context, scope);
    return held;
}

bool lathe_purify_denoiser_make(lathe_context *context, lathe_purify_denoiser *denoiser,
                                lathe_purify_design design, lathe_dtype dtype, lathe_rng *rng) {
    *denoiser = (lathe_purify_denoiser){.design = design};
    if (!design.gaussian) {
        lathe_purify_unet_make(context, &denoiser->unet, &denoiser->parameters, dtype,
                               design.shape[0], design.width, design.depth, rng);
        return lathe_ok(context);
    }
    int64_t n = design.shape[0] * design.shape[1] * design.shape[2];
    if (n > LARGEST_GAUSSIAN)
        return lathe_refuse(&context->error,
                            "denoiser: gaussian takes images of at most %d numbers, and these have "
                            "%" PRId64 "; use denoiser=unet, or a smaller image_size",
                            LARGEST_GAUSSIAN, n);
    denoiser->design.t_max = 1;
    denoiser->mean = hold_zeros(context, denoiser, "mean", dtype, LATHE_SHAPE(n));
    denoiser->axes = hold_zeros(context, denoiser, "axes", dtype, LATHE_SHAPE(n, n));
    denoiser->variances = hold_zeros(context, denoiser, "variances", dtype, LATHE_SHAPE(n));
    return lathe_ok(context);
}

void lathe_purify_denoiser_free(lathe_purify_denoiser *denoiser) {
    lathe_parameters_free(&denoiser->parameters);
}

/* sqrt(1 - a) (a C + (1 - a) I)^-1 (u - sqrt(a) mean), which is diagonal along C's axes. */
static lathe_tensor *gaussian_noise(lathe_context *context, const lathe_purify_denoiser *denoiser,
                                    lathe_tensor *u, double a) {
    lathe_tensor *flat = lathe_op_reshape(context, u, LATHE_SHAPE(u->shape[0], -1));
    flat = lathe_op_sub(context, flat, lathe_op_scale(context, denoiser->mean, sqrt(a)));
    lathe_tensor *spread =
        lathe_op_shift(context, lathe_op_scale(context, denoiser->variances, a), 1 - a);
    flat = lathe_op_div(context, lathe_op_linear(context, flat, denoiser->axes, NULL),
                        lathe_op_scale(context, spread, 1 / sqrt(1 - a)));
    return lathe_op_reshape(context, lathe_op_matmul(context, flat, denoiser->axes), u->rank,
                            u->shape);
}

lathe_tensor *lathe_purify_predict_noise(lathe_context *context,
                                         const lathe_purify_denoiser *denoiser, lathe_tensor *u,
                                         double t) {
    if (denoiser->design.gaussian)
        return gaussian_noise(context, denoiser, u, lathe_purify_signal(t));
    return lathe_purify_unet_forward(context, &denoiser->unet, u,
                                     lathe_tensor_scalar(context, LATHE_F64, t));
}

lathe_tensor *lathe_purify_denoising_loss(lathe_context *context,
                                          const lathe_purify_denoiser *denoiser, lathe_tensor *x,
                                          lathe_rng *rng) {
    lathe_tensor *t =
        lathe_tensor_uniform(context, LATHE_F64, 1, x->shape, rng, 0.001, denoiser->design.t_max);
    lathe_tensor *noise = lathe_tensor_normal(context, x->dtype, x->rank, x->shape, rng, 1);
    lathe_tensor *u = lathe_purify_diffuse(context, lathe_purify_centred(context, x), t, noise);
    return lathe_loss_mse(context, lathe_purify_unet_forward(context, &denoiser->unet, u, t),
                          noise);
}

/* An error d in the noise is one of sigma d in the pixels. */
double lathe_purify_denoising_error(lathe_context *context, const lathe_purify_denoiser *denoiser,
                                    lathe_tensor *x, double t, lathe_rng *rng) {
    lathe_tensor *noise = lathe_tensor_normal(context, x->dtype, x->rank, x->shape, rng, 1);
    lathe_tensor *u = lathe_purify_diffuse(context, lathe_purify_centred(context, x),
                                           lathe_tensor_scalar(context, LATHE_F64, t), noise);
    lathe_tensor *predicted = lathe_purify_predict_noise(context, denoiser, u, t);
    return pow(lathe_purify_sigma(t), 2) *
           lathe_tensor_item(context, lathe_loss_mse(context, predicted, noise));
}

void lathe_purify_add_moments(lathe_context *context, lathe_tensor *sum, lathe_tensor *products,
                              lathe_tensor *x) {
    lathe_tensor *u =
        lathe_op_reshape(context, lathe_purify_centred(context, x), LATHE_SHAPE(x->shape[0], -1));
    lathe_tensor *square = lathe_op_matmul_transposed(context, u, u, true, false);
    lathe_tensor_add_scaled(context, products, 1, lathe_op_cast(context, square, LATHE_F64));
    lathe_tensor_add_scaled(context, sum, 1,
                            lathe_op_cast(context, lathe_op_sum(context, u, 0, false), LATHE_F64));
}

bool lathe_purify_fit_gaussian(lathe_context *context, lathe_purify_denoiser *denoiser,
                               lathe_tensor *sum, lathe_tensor *products, int64_t images) {
    lathe_tensor *mean = lathe_op_scale(context, sum, 1 / (double)images);
    lathe_tensor *outer =
        lathe_op_mul(context, lathe_op_reshape(context, mean, LATHE_SHAPE(-1, 1)), mean);
    lathe_tensor *axes =
        lathe_op_sub(context, lathe_op_scale(context, products, 1 / (double)images), outer);
    lathe_tensor *variances = lathe_tensor_empty(context, LATHE_F64, 1, mean->shape);
    if (!lathe_ok(context))
        return false;
    if (!lathe_symmetric_eigen(mean->count, axes->data, variances->data))
        return lathe_fail(&context->error, LATHE_FAILED,
                          "the images' covariance has no eigenvectors");
    lathe_dtype dtype = denoiser->mean->dtype;
    variances = lathe_op_relu(context, variances);
    lathe_tensor_assign(context, denoiser->mean, lathe_op_cast(context, mean, dtype));
    lathe_tensor_assign(context, denoiser->axes, lathe_op_cast(context, axes, dtype));
    lathe_tensor_assign(context, denoiser->variances, lathe_op_cast(context, variances, dtype));
    return lathe_ok(context);
}

static const char *const sides[] = {"num_channels", "image_height", "image_width"};

bool lathe_purify_denoiser_save(const lathe_purify_denoiser *denoiser, const char *folder,
                                lathe_error *error) {
    const lathe_purify_design *design = &denoiser->design;
    lathe_json *config = lathe_json_object();
    lathe_json_set_number(config, "format", 1);
    lathe_json_set_text(config, "model_type", "lathe-diffusion");
    lathe_json_set_text(config, "denoiser", design->gaussian ? "gaussian" : "unet");
    for (int i = 0; i < 3; i++)
        lathe_json_set_number(config, sides[i], (double)design->shape[i]);
    lathe_json_set_number(config, "t_max", design->t_max);
    if (!design->gaussian) {
        lathe_json_set_number(config, "width", (double)design->width);
        lathe_json_set_number(config, "depth", (double)design->depth);
    }
    lathe_model_writer *writer = lathe_model_writer_open(folder, NULL);
    lathe_purify_write_weights(writer, &denoiser->parameters, NULL);
    lathe_model_writer_json(writer, "config.json", config);
    lathe_json_free(config);
    return lathe_model_writer_commit(writer, error);
}

static int64_t read_size(const lathe_json *config, const char *key, int most, lathe_error *error) {
    int64_t size = lathe_json_get_int(config, key, 0);
    if (size < 1 || size > most)
        lathe_refuse(error, "config.json: %s must be from 1 to %d", key, most);
    return size;
}

static bool read_design(const lathe_json *config, lathe_purify_design *design, lathe_error *error) {
    const char *kind = lathe_json_get_text(config, "denoiser", "");
    if (!lathe_same(lathe_json_get_text(config, "model_type", NULL), "lathe-diffusion") ||
        !lathe_listed("unet,gaussian", kind))
        return lathe_refuse(error, "this is not a diffusion folder from purify.train");
    if (lathe_json_get_int(config, "format", 0) != 1)
        return lathe_refuse(error, "it has a format that this version of Lathe does not read");
    *design = (lathe_purify_design){.gaussian = lathe_same(kind, "gaussian"),
                                    .t_max = lathe_json_get_number(config, "t_max", NAN)};
    for (int i = 0; i < 3; i++)
        design->shape[i] = read_size(config, sides[i], LONGEST_SIDE, error);
    if (!design->gaussian) {
        design->width = read_size(config, "width", LATHE_PURIFY_WIDEST, error);
        design->depth = read_size(config, "depth", LATHE_PURIFY_DEEPEST, error);
    }
    if (!(design->t_max > 0 && design->t_max <= 1))
        lathe_refuse(error, "config.json: t_max must be above 0 and at most 1");
    return !error->code;
}

bool lathe_purify_denoiser_load(lathe_context *context, lathe_purify_denoiser *denoiser,
                                const char *folder) {
    lathe_model_files *files = lathe_model_folder_open(folder, &context->error);
    lathe_purify_design design = {0};
    lathe_rng rng = lathe_rng_seeded(0, "unused");
    bool ok = files && read_design(files->config, &design, &context->error) &&
              lathe_purify_denoiser_make(context, denoiser, design, LATHE_F32, &rng) &&
              lathe_purify_read_weights(context, files, &denoiser->parameters);
    lathe_model_folder_close(files);
    return ok;
}
