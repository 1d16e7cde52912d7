#include "methods/lie/spin.h"

enum { CHANNELS = 20, MLP_WIDTH = 128 };

lathe_lie_spin_model lathe_lie_spin_new(lathe_context *context, lathe_lie_spin_kind kind,
                                        const lathe_lie_algebra *so3, lathe_parameters *parameters,
                                        lathe_rng *rng) {
    lathe_lie_spin_model model = {kind, .so3 = so3};
    if (kind == LATHE_LIE_SPIN_MLP) {
        lathe_mlp_design design = {LATHE_F32, LATHE_SHAPE(3, MLP_WIDTH, MLP_WIDTH, 3),
                                   .activation = "relu"};
        model.mlp = lathe_mlp_new(context, parameters, NULL, &design, rng);
        return model;
    }
    model.w = lathe_lie_weight(context, parameters, "0", "w", CHANNELS, 1, rng);
    model.u = lathe_lie_weight(context, parameters, "0", "u", CHANNELS, CHANNELS, rng);
    model.v = lathe_lie_weight(context, parameters, "0", "v", CHANNELS, CHANNELS, rng);
    model.head = lathe_lie_weight(context, parameters, "head", "w", 1, CHANNELS, rng);
    if (kind == LATHE_LIE_SPIN_NOMIX)
        return model;
    model.m = lathe_parameters_add(
        context, parameters, NULL, "m",
        lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(CHANNELS, 3), rng, 0.5));
    for (int i = 0; i < 2; i++) {
        model.mixers[i] = (lathe_lie_layer){LATHE_LIE_RELU, .width = 3};
        lathe_lie_layer_build(context, &model.mixers[i], parameters, i ? "mix2" : "mix1", CHANNELS,
                              rng);
    }
    return model;
}

lathe_lie_spin_field lathe_lie_spin_in_frame(lathe_context *context,
                                             const lathe_lie_spin_model *model,
                                             lathe_tensor *rotation) {
    lathe_lie_spin_field field = {.model = model};
    if (model->kind == LATHE_LIE_SPIN_MLP)
        return field;
    field.linear = lathe_op_matmul(context, model->head, model->w);
    field.quadratic =
        lathe_op_matmul(context, model->head,
                        lathe_op_mul(context, lathe_op_matmul(context, model->u, model->w),
                                     lathe_op_matmul(context, model->v, model->w)));
    if (model->kind == LATHE_LIE_SPIN_NOMIX)
        return field;
    lathe_tensor *m = rotation ? lathe_op_linear(context, model->m, rotation, NULL) : model->m;
    m = lathe_op_reshape(context, m, LATHE_SHAPE(CHANNELS, 3, 1, 1));
    for (int i = 0; i < 2; i++) {
        lathe_tensor *rows = lathe_op_reshape(
            context, lathe_lie_layer_forward(context, model->so3, &model->mixers[i], m),
            LATHE_SHAPE(3, 3));
        field.mixing[i] = lathe_op_matmul_transposed(context, rows, rows, true, false);
    }
    return field;
}

static lathe_tensor *rate(lathe_context *context, const lathe_lie_spin_field *field,
                          lathe_tensor *w) {
    if (field->model->kind == LATHE_LIE_SPIN_MLP) {
        lathe_tensor *rows =
            lathe_op_cast(context, lathe_op_transpose(context, w, 0, 1), LATHE_F32);
        rows = lathe_mlp_forward(context, &field->model->mlp, rows, NULL);
        return lathe_op_transpose(context, lathe_op_cast(context, rows, LATHE_F64), 0, 1);
    }
    lathe_tensor *sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = lathe_op_reshape(
            context, field->mixing[i] ? lathe_op_matmul(context, field->mixing[i], w) : w,
            LATHE_SHAPE(1, 3, -1));
    lathe_tensor *cross = lathe_op_reshape(
        context, lathe_lie_apply(context, &field->model->so3->bracket, sides[0], sides[1]),
        LATHE_SHAPE(3, -1));
    return lathe_op_add(context, lathe_op_mul(context, field->linear, w),
                        lathe_op_mul(context, field->quadratic, cross));
}

lathe_tensor *lathe_lie_spin_step(lathe_context *context, const lathe_lie_spin_field *field,
                                  lathe_tensor *w, lathe_tensor *dt) {
    static const double shares[] = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}, reach[] = {0.5, 0.5, 1};
    lathe_tensor *at = w, *next = w;
    for (int i = 0; i < 4; i++) {
        lathe_tensor *change = lathe_op_mul(context, rate(context, field, at), dt);
        next = lathe_op_add(context, next, lathe_op_scale(context, change, shares[i]));
        if (i < 3)
            at = lathe_op_add(context, w, lathe_op_scale(context, change, reach[i]));
    }
    return next;
}
