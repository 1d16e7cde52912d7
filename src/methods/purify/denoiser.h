/* The diffusion's schedule, and E(u, t): the noise that a model sees in u = 2 x - 1 at time t. */
#ifndef LATHE_METHODS_PURIFY_DENOISER_H
#define LATHE_METHODS_PURIFY_DENOISER_H

#include "methods/purify/unet.h"

/* a(t), the share of the variance that is still the image's. */
double lathe_purify_signal(double t);
/* The noise at time t, in pixels of [0, 1]. */
double lathe_purify_sigma(double t);
/* sqrt(a) u + sqrt(1 - a) noise, with a time in `t` for each image or one for all. */
lathe_tensor *lathe_purify_diffuse(lathe_context *context, lathe_tensor *u, lathe_tensor *t,
                                   lathe_tensor *noise);

typedef struct {
    bool gaussian;
    int64_t shape[3];     /* channels, height and width of the images that it was fitted to */
    int64_t width, depth; /* a U-Net's */
    double t_max;
} lathe_purify_design;

/* Starts as {0}. */
typedef struct {
    lathe_purify_design design;
    lathe_parameters parameters;
    lathe_purify_unet unet;
    /* A Gaussian over an image's n numbers: [n], its axes as the rows of [n, n], and [n]. */
    lathe_tensor *mean, *axes, *variances;
} lathe_purify_denoiser;

/* With random weights, or a Gaussian that is still to be fitted. */
bool lathe_purify_denoiser_make(lathe_context *context, lathe_purify_denoiser *denoiser,
                                lathe_purify_design design, lathe_dtype dtype, lathe_rng *rng);
bool lathe_purify_denoiser_load(lathe_context *context, lathe_purify_denoiser *denoiser,
                                const char *folder);
bool lathe_purify_denoiser_save(const lathe_purify_denoiser *denoiser, const char *folder,
                                lathe_error *error);
void lathe_purify_denoiser_free(lathe_purify_denoiser *denoiser);

lathe_tensor *lathe_purify_predict_noise(lathe_context *context,
                                         const lathe_purify_denoiser *denoiser, lathe_tensor *u,
                                         double t);
/* A U-Net's squared error on images x, at times drawn from 0.001 to t_max. */
lathe_tensor *lathe_purify_denoising_loss(lathe_context *context,
                                          const lathe_purify_denoiser *denoiser, lathe_tensor *x,
                                          lathe_rng *rng);
/* Noises images to time t, denoises them in one step, and gives the mean squared error of a pixel.
 */
double lathe_purify_denoising_error(lathe_context *context, const lathe_purify_denoiser *denoiser,
                                    lathe_tensor *x, double t, lathe_rng *rng);

/* Adds images to the F64 sums of u [n] and of u u^T [n, n]. */
void lathe_purify_add_moments(lathe_context *context, lathe_tensor *sum, lathe_tensor *products,
                              lathe_tensor *x);
bool lathe_purify_fit_gaussian(lathe_context *context, lathe_purify_denoiser *denoiser,
                               lathe_tensor *sum, lathe_tensor *products, int64_t images);

/* From x in [0, 1] to u in [-1, 1], and back without clipping. */
lathe_tensor *lathe_purify_centred(lathe_context *context, lathe_tensor *x);
lathe_tensor *lathe_purify_pixels(lathe_context *context, lathe_tensor *u);

#endif
