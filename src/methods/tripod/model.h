/* The autoencoder, in F32. Images are [count, channels, height, width] from 0 to 1. */
#ifndef LATHE_METHODS_TRIPOD_MODEL_H
#define LATHE_METHODS_TRIPOD_MODEL_H

#include "io/json.h"
#include "methods/tripod/legs.h"
#include "nn/layers.h"

enum { LATHE_TRIPOD_MOST_LATENTS = 256, LATHE_TRIPOD_MOST_LEVELS = 4096 };

typedef struct {
    bool conv;
    bool codebook; /* the levels are learned */
    int64_t hidden, latents, levels;
    int channels, height, width;
} lathe_tripod_design;

typedef struct lathe_tripod_conv lathe_tripod_conv;

/* Starts as {0}. */
typedef struct {
    lathe_tripod_design design;
    bool quantised; /* else z = c; it may change between steps */
    lathe_parameters parameters;
    lathe_mlp encoder, decoder;
    lathe_tripod_conv *conv;
    lathe_tensor *codebook; /* [latents, levels], or NULL */
} lathe_tripod_model;

bool lathe_tripod_model_new(lathe_context *context, lathe_tripod_model *model,
                            lathe_tripod_design design, lathe_rng *rng);
void lathe_tripod_model_free(lathe_tripod_model *model);

/* c [count, latents], from -1 to 1. */
lathe_tensor *lathe_tripod_encode(lathe_context *context, const lathe_tripod_model *model,
                                  lathe_tensor *images);
/* z from c. `error`, unless NULL, gets a learned codebook's loss, and is otherwise left alone. */
lathe_tensor *lathe_tripod_code(lathe_context *context, const lathe_tripod_model *model,
                                lathe_tensor *c, lathe_tensor **error);
/* The pixels' logits. */
lathe_tensor *lathe_tripod_decode(lathe_context *context, const lathe_tripod_model *model,
                                  lathe_tensor *z);
lathe_tensor *lathe_tripod_draw(lathe_context *context, const lathe_tripod_model *model,
                                lathe_tensor *z); /* the pixels */
/* Of the decoder's hidden layers. */
lathe_tripod_probe lathe_tripod_probe_of(const lathe_tripod_model *model, int64_t directions,
                                         lathe_rng *rng);
/* The mean binary cross-entropy, by vector kernels and to first order only. */
lathe_tensor *lathe_tripod_pixel_loss(lathe_context *context, lathe_tensor *logits,
                                      lathe_tensor *images);

/* A model as a JSON description and named arrays. `where` is for messages. */
lathe_json *lathe_tripod_model_describe(const lathe_tripod_model *model);
bool lathe_tripod_model_restore(lathe_context *context, lathe_tripod_model *model,
                                const lathe_json *description, const lathe_state *arrays,
                                const char *where);
/* The same as a folder of model.json and model.safetensors. */
bool lathe_tripod_model_save(const lathe_tripod_model *model, const char *folder,
                             lathe_error *error);
bool lathe_tripod_model_load(lathe_context *context, lathe_tripod_model *model, const char *folder);

#endif
