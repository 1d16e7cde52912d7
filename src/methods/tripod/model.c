#include "methods/tripod/model.h"

#include "methods/tripod/conv_net.h"
#include "nn/fused.h"
#include "nn/image_layers.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

static const double FIRST_LOGIT = -2;

static lathe_tensor *dense_new(lathe_context *context, lathe_tripod_model *model, lathe_rng *rng) {
    const lathe_tripod_design *d = &model->design;
    int64_t pixels = (int64_t)d->channels * d->height * d->width;
    lathe_mlp_design in = {LATHE_F32, LATHE_SHAPE(pixels, d->hidden, d->hidden, d->latents),
                           .layer_norm = true};
    lathe_mlp_design out = {LATHE_F32, LATHE_SHAPE(d->latents, d->hidden, d->hidden, pixels),
                            .layer_norm = true};
    model->encoder = lathe_mlp_new(context, &model->parameters, "encoder", &in, rng);
    model->decoder = lathe_mlp_new(context, &model->parameters, "decoder", &out, rng);
    return model->decoder.linear[2].bias;
}

bool lathe_tripod_model_new(lathe_context *context, lathe_tripod_model *model,
                            lathe_tripod_design design, lathe_rng *rng) {
    *model = (lathe_tripod_model){.design = design, .quantised = true};
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *bias;
    if (design.conv)
        model->conv = lathe_tripod_conv_new(context, &model->parameters, &design, rng, &bias);
    else
        bias = dense_new(context, model, rng);
    for (int64_t i = 0; lathe_ok(context) && i < bias->count; i++)
        lathe_tensor_set(bias, i, FIRST_LOGIT);
    if (design.codebook) {
        lathe_tensor *grid =
            lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(design.latents, design.levels));
        for (int64_t i = 0; i < grid->count; i++)
            lathe_tensor_set(grid, i, lathe_tripod_level(i % design.levels, design.levels));
        model->codebook = lathe_parameters_add(context, &model->parameters, NULL, "codebook", grid);
    }
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

void lathe_tripod_model_free(lathe_tripod_model *model) {
    lathe_parameters_free(&model->parameters);
    free(model->conv);
    *model = (lathe_tripod_model){0};
}

static lathe_tripod_layers dense_hidden(lathe_context *context, const lathe_mlp *mlp,
                                        lathe_tensor *x) {
    lathe_tripod_layers layers = {.count = 2};
    for (int i = 0; i < layers.count; i++) {
        x = lathe_layer_norm(context, lathe_linear_forward(context, &mlp->linear[i], x),
                             mlp->norm[i].weight, mlp->norm[i].bias, LATHE_NORM_EPSILON);
        layers.items[i] = x = lathe_gelu(context, x, true);
    }
    return layers;
}

static lathe_tensor *dense(lathe_context *context, const lathe_mlp *mlp, lathe_tensor *x) {
    return lathe_linear_forward(context, &mlp->linear[2], dense_hidden(context, mlp, x).items[1]);
}

lathe_tensor *lathe_tripod_encode(lathe_context *context, const lathe_tripod_model *model,
                                  lathe_tensor *images) {
    lathe_tensor *x = lathe_op_shift(context, lathe_op_scale(context, images, 2), -1);
    if (model->conv)
        return lathe_op_tanh(context, lathe_tripod_conv_encode(context, model->conv, x));
    x = lathe_op_reshape(context, x, LATHE_SHAPE(x->shape[0], -1));
    return lathe_op_tanh(context, dense(context, &model->encoder, x));
}

lathe_tensor *lathe_tripod_code(lathe_context *context, const lathe_tripod_model *model,
                                lathe_tensor *c, lathe_tensor **error) {
    if (!model->quantised)
        return c;
    return model->codebook ? lathe_tripod_look_up(context, c, model->codebook, error)
                           : lathe_tripod_quantise(context, c, model->design.levels);
}

lathe_tensor *lathe_tripod_decode(lathe_context *context, const lathe_tripod_model *model,
                                  lathe_tensor *z) {
    const lathe_tripod_design *d = &model->design;
    if (model->conv)
        return lathe_tripod_conv_decode(context, model->conv, z);
    return lathe_op_reshape(context, dense(context, &model->decoder, z),
                            LATHE_SHAPE(-1, d->channels, d->height, d->width));
}

lathe_tensor *lathe_tripod_draw(lathe_context *context, const lathe_tripod_model *model,
                                lathe_tensor *z) {
    return lathe_op_sigmoid(context, lathe_tripod_decode(context, model, z));
}

static lathe_tripod_layers hidden(lathe_context *context, const void *decoder, lathe_tensor *z) {
    const lathe_tripod_model *model = decoder;
    return model->conv ? lathe_tripod_conv_hidden(context, model->conv, z)
                       : dense_hidden(context, &model->decoder, z);
}

lathe_tripod_probe lathe_tripod_probe_of(const lathe_tripod_model *model, int64_t directions,
                                         lathe_rng *rng) {
    return (lathe_tripod_probe){hidden, model, directions, rng};
}

static void pixel_loss_backward(lathe_context *context, const lathe_backward *at) {
    lathe_tensor *logits = at->inputs[0];
    lathe_tensor *miss = lathe_op_sub(context, lathe_op_sigmoid(context, logits), at->inputs[1]);
    at->gradients[0] =
        lathe_op_scale(context, miss, lathe_tensor_at(at->gradient, 0) / (double)logits->count);
}

/* softplus(x) - x t, where softplus(x) = (x + |x|) / 2 - log sigmoid(|x|). */
lathe_tensor *lathe_tripod_pixel_loss(lathe_context *context, lathe_tensor *logits,
                                      lathe_tensor *images) {
    static const lathe_op op = {"pixel loss", pixel_loss_backward, .first_order = true};
    float *room = lathe_scratch(context, logits->count, sizeof *room);
    if (!lathe_check_f32(context, op.name, logits, 1) ||
        !lathe_check_alike(context, op.name, logits, images))
        return lathe_poison();
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t count = logits->count;
    f32->abs(count, logits->data, room);
    double total = (f32->sum(count, logits->data) + f32->sum(count, room)) / 2;
    f32->sigmoid(count, room, room);
    f32->log(count, room, room);
    total -= f32->sum(count, room) + f32->dot(count, logits->data, images->data);
    return lathe_record_op(context, &op,
                           lathe_tensor_scalar(context, LATHE_F32, total / (double)count),
                           LATHE_TENSORS(logits, images), NULL, 0);
}
