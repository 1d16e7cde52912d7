/* Hugging Face's ResNetForImageClassification, with basic or bottleneck layers. Tensors have the
 * names that transformers gives them, and outputs can be differentiated to any order. */
#ifndef LATHE_NN_RESNET_H
#define LATHE_NN_RESNET_H

#include "io/json.h"
#include "nn/image_layers.h"

/* A convolution without a bias, and its batch norm. */
typedef struct {
    lathe_conv_layer conv;
    lathe_batch_norm norm;
} lathe_resnet_unit;

typedef struct {
    lathe_resnet_unit units[3]; /* two in a basic layer */
    lathe_resnet_unit shortcut; /* all NULL where it is the identity */
} lathe_resnet_block;

/* It only points into the parameters and buffers that it was made with. */
typedef struct {
    lathe_resnet_unit stem;
    lathe_resnet_block *blocks;
    size_t block_count;
    bool bottleneck;
    lathe_tensor *(*activation)(lathe_context *context, lathe_tensor *x);
    lathe_layer head;
} lathe_resnet;

/* From a config.json, with random weights. Free it whatever the outcome. */
bool lathe_resnet_make(lathe_context *context, lathe_resnet *net, const lathe_json *config,
                       int64_t classes, lathe_parameters *parameters, lathe_parameters *buffers,
                       lathe_dtype dtype, lathe_rng *rng);
void lathe_resnet_free(lathe_resnet *net);

/* Logits [count, classes] of standardised images. `training` is for the batch norms. */
lathe_tensor *lathe_resnet_forward(lathe_context *context, const lathe_resnet *net, lathe_tensor *x,
                                   bool training);

/* Each channel's mean: [count, channels] from images. */
lathe_tensor *lathe_global_pool(lathe_context *context, lathe_tensor *x);

#endif
