#include "methods/valla/jacobian.h"

#include <math.h>
#include <string.h>

enum { PART_NUMBERS = 1 << 23, MOST_EXAMPLES = 512 };

bool lathe_valla_counts(const lathe_valla_model *model, int module) {
    return module >= model->first && model->network->modules[module].trained;
}

int64_t lathe_valla_columns(const lathe_valla_model *model) {
    int64_t columns = 0;
    for (int i = 0; i < model->network->count; i++)
        if (lathe_valla_counts(model, i))
            columns += lathe_module_size(&model->network->modules[i]);
    return columns;
}

static lathe_valla_block sizes_of(const lathe_module *module) {
    return (lathe_valla_block){.out = module->out,
                               .in = lathe_module_size(module) / module->out,
                               .positions = lathe_extent_size(module->output) / module->out};
}

int64_t lathe_valla_part_size(const lathe_valla_model *model, int64_t extra) {
    const lathe_network *network = model->network;
    int64_t numbers = extra + network->inputs;
    for (int i = 0; i < network->count; i++) {
        const lathe_module *module = &network->modules[i];
        bool counts = lathe_valla_counts(model, i);
        numbers +=
            lathe_extent_size(module->output) * (i < model->first ? 1 : 2 * network->outputs);
        if (counts && module->kind == LATHE_MODULE_CONV)
            numbers += 2 * sizes_of(module).in *
                       (sizes_of(module).positions + network->outputs * module->out);
    }
    return (int64_t)fmin(MOST_EXAMPLES, fmax(4, (double)PART_NUMBERS / (double)numbers));
}

lathe_tensor *lathe_valla_part(lathe_context *context, lathe_tensor *x, int64_t first,
                               int64_t size) {
    return lathe_op_slice(context, x, 0, first,
                          size < x->shape[0] - first ? first + size : x->shape[0]);
}

/* What the backward pass for row k of every example starts from. For classes,
 * Lam = sum_k p_k (e_k - p) (e_k - p)^T, and `p` is given if those are the rows wanted. */
static lathe_tensor *seed_of(lathe_context *context, const lathe_tensor *f, const double *p,
                             const int64_t *chosen, int64_t k) {
    lathe_tensor *seed = lathe_tensor_full(context, LATHE_F64, f->rank, f->shape, 0);
    int64_t outputs = f->shape[1];
    for (int64_t n = 0; seed->count && n < f->shape[0]; n++) {
        double *row = (double *)seed->data + n * outputs;
        if (!p)
            row[chosen ? chosen[n] : k] = 1;
        else if (outputs == 1)
            row[0] = sqrt(p[n] * (1 - p[n]));
        else
            for (int64_t c = 0; c < outputs; c++)
                row[c] = sqrt(p[n * outputs + k]) * ((c == k) - p[n * outputs + c]);
    }
    return seed;
}

/* `deltas` has the module's D for each of the `each` rows. */
static lathe_valla_block block_of(lathe_context *context, const lathe_module *module,
                                  lathe_tensor *input, lathe_tensor **deltas, int64_t each) {
    lathe_valla_block block = sizes_of(module);
    int64_t examples = input->shape[0], places = examples * block.positions;
    lathe_tensor *parts[] = {lathe_op_reshape(context, lathe_module_patches(context, module, input),
                                              LATHE_SHAPE(places, -1)),
                             lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(places, 1), 1)};
    block.a = module->bias ? lathe_op_concat(context, 2, parts, 1) : parts[0];
    for (int64_t k = 0; k < each; k++)
        deltas[k] = lathe_op_reshape(context, lathe_module_deltas(context, module, deltas[k]),
                                     LATHE_SHAPE(examples, 1, -1));
    block.d = each == 1 ? deltas[0] : lathe_op_concat(context, (int)each, deltas, 1);
    if (block.positions > 1) {
        lathe_tensor *d = lathe_op_reshape(context, block.d,
                                           LATHE_SHAPE(examples, each, block.positions, block.out));
        lathe_tensor *a =
            lathe_op_reshape(context, block.a, LATHE_SHAPE(examples, 1, block.positions, block.in));
        block.g = lathe_op_reshape(context, lathe_op_matmul_transposed(context, d, a, true, false),
                                   LATHE_SHAPE(examples, each, -1));
    }
    return block;
}

lathe_valla_jacobian lathe_valla_linearise(lathe_context *context, const lathe_valla_model *model,
                                           lathe_tensor *x, lathe_valla_selection rows) {
    const lathe_network *network = model->network;
    int64_t each = rows.chosen ? 1 : network->outputs, modules = network->count;
    lathe_valla_jacobian jacobian = {x->shape[0], each, lathe_poison(),
                                     lathe_scratch(context, modules, sizeof *jacobian.blocks), 0};
    lathe_module_trace *trace = lathe_scratch(context, modules, sizeof *trace);
    lathe_tensor **outputs = lathe_scratch(context, modules * (each + 2), sizeof *outputs);
    if (!lathe_ok(context))
        return jacobian;
    lathe_tensor **pass = outputs + modules, **deltas = pass + modules;
    lathe_tensor *f =
        lathe_network_forward(context, network, x, &(lathe_network_pass){.trace = trace});
    jacobian.f = lathe_tensor_detach(context, f);
    const double *p = NULL;
    if (rows.weighted && model->likelihood != LATHE_VALLA_GAUSSIAN)
        p = (each == 1 ? lathe_op_sigmoid(context, jacobian.f)
                       : lathe_op_softmax(context, jacobian.f, 1))
                ->data;
    int count = 0;
    for (int i = 0; i < modules && lathe_ok(context); i++)
        if (lathe_valla_counts(model, i))
            outputs[count++] = trace[i].output;
    for (int64_t k = 0; k < each && lathe_ok(context); k++) {
        lathe_tensor *seed = seed_of(context, f, p, rows.chosen, k);
        lathe_grad(context, 1, &f, count, outputs, &seed, rows.movable, pass);
        for (int b = 0; b < count; b++)
            deltas[b * each + k] = pass[b];
    }
    for (int i = 0, b = 0; i < modules && lathe_ok(context); i++) {
        if (!lathe_valla_counts(model, i))
            continue;
        lathe_tensor *input =
            rows.movable ? trace[i].input : lathe_tensor_detach(context, trace[i].input);
        jacobian.blocks[b] =
            block_of(context, &network->modules[i], input, deltas + b * each, each);
        b++;
    }
    jacobian.count = lathe_ok(context) ? count : 0;
    return jacobian;
}

static void copy_rows(lathe_tensor *to, int64_t first, const lathe_tensor *from) {
    if (to)
        memcpy((double *)to->data + first * (to->count / to->shape[0]), from->data,
               (size_t)from->count * sizeof(double));
}

lathe_valla_jacobian lathe_valla_linearise_all(lathe_context *context,
                                               const lathe_valla_model *model, lathe_tensor *x,
                                               lathe_valla_selection rows) {
    const lathe_network *network = model->network;
    int64_t examples = x->shape[0], each = rows.chosen ? 1 : network->outputs;
    lathe_valla_jacobian all = {examples, each, NULL,
                                lathe_scratch(context, network->count, sizeof *all.blocks), 0};
    for (int i = 0; i < network->count && lathe_ok(context); i++) {
        if (!lathe_valla_counts(model, i))
            continue;
        lathe_valla_block block = sizes_of(&network->modules[i]);
        if (block.positions > 1) {
            block.g = lathe_tensor_empty(context, LATHE_F64,
                                         LATHE_SHAPE(examples, each, block.out * block.in));
        } else {
            block.a = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(examples, block.in));
            block.d =
                lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(examples, each, block.out));
        }
        all.blocks[all.count++] = block;
    }
    int64_t size = lathe_valla_part_size(model, 0);
    for (int64_t first = 0; first < examples && lathe_ok(context); first += size) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_valla_jacobian part =
            lathe_valla_linearise(context, model, lathe_valla_part(context, x, first, size),
                                  (lathe_valla_selection){rows.chosen ? rows.chosen + first : NULL,
                                                          rows.weighted, false});
        for (int b = 0; b < part.count; b++) {
            copy_rows(all.blocks[b].a, first, part.blocks[b].a);
            copy_rows(all.blocks[b].d, first, part.blocks[b].d);
            copy_rows(all.blocks[b].g, first, part.blocks[b].g);
        }
        lathe_scope_close(context, scope);
    }
    all.count = lathe_ok(context) ? all.count : 0;
    return all;
}
