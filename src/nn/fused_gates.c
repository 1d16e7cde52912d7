/* SwiGLU and GELU. Each is x gate(x). */
#include "nn/fused.h"

#include "nn/fused_kernels.h"
#include "tensor/op.h"

enum { COST = 4 }; /* of a number, beside that of a sum */

static void gate_backward(lathe_context *context, const lathe_backward *at) {
    lathe_gating job = *(const lathe_gating *)at->saved;
    const lathe_tensor *x = at->inputs[0];
    for (int i = 0; i < at->count; i++)
        at->gradients[i] = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    job.in_y = at->gradient->data;
    job.in_x = at->gradients[0]->data;
    job.in_up = job.up ? at->gradients[1]->data : NULL;
    lathe_in_ranges(context, x->count, COST, lathe_fused_kernels_in_use()->gate_back, &job);
}

static lathe_tensor *gated(lathe_context *context, const lathe_op *op, lathe_gate gate,
                           lathe_tensor *x, lathe_tensor *up) {
    if (!lathe_check_f32(context, op->name, x, 0))
        return lathe_poison();
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    lathe_gating job = {gate, x->data, up ? up->data : NULL, .y = y->data};
    lathe_in_ranges(context, x->count, COST, lathe_fused_kernels_in_use()->gate, &job);
    return lathe_record_op(context, op, y, up ? 2 : 1, (lathe_tensor *[]){x, up}, &job, sizeof job);
}

lathe_tensor *lathe_swiglu(lathe_context *context, lathe_tensor *gate, lathe_tensor *up) {
    static const lathe_op op = {"swiglu", gate_backward, .first_order = true};
    if (!lathe_check_alike(context, op.name, gate, up))
        return lathe_poison();
    return gated(context, &op, LATHE_GATE_SIGMOID, gate, up);
}

lathe_tensor *lathe_gelu(lathe_context *context, lathe_tensor *x, bool exact) {
    static const lathe_op op = {"fused gelu", gate_backward, .first_order = true};
    return gated(context, &op, exact ? LATHE_GATE_NORMAL : LATHE_GATE_TANH, x, NULL);
}
