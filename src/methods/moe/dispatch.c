#include "methods/moe/dispatch.h"

#include "nn/fused.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

/* The pairs whose expert is there to compute them, in runs of one expert each. */
typedef struct {
    int runs;
    int *experts;         /* [runs], among all the layer's */
    int64_t *starts;      /* [runs + 1] */
    lathe_tensor *tokens; /* I64 [pairs] */
    lathe_tensor *places; /* I64 [pairs], in the probabilities */
} workload;

/* The inputs are x, then each run's weight and bias. */
static void grouped_backward(lathe_context *context, const lathe_backward *at) {
    const int64_t *starts = at->saved;
    lathe_tensor *x = at->inputs[0];
    int64_t in = x->shape[1], out = at->result->shape[1];
    for (int i = 0; i < at->count; i++)
        at->gradients[i] =
            lathe_tensor_empty(context, LATHE_F32, at->inputs[i]->rank, at->inputs[i]->shape);
    for (int i = 1; i < at->count && lathe_ok(context); i += 2, starts++) {
        int64_t rows = starts[1] - starts[0];
        const float *gradient = (float *)at->gradient->data + *starts * out;
        lathe_sgemm(false, false, rows, in, out, 1, gradient, out, at->inputs[i]->data, in, 0,
                    (float *)at->gradients[0]->data + *starts * in, in);
        lathe_sgemm(true, false, out, in, rows, 1, gradient, out, (float *)x->data + *starts * in,
                    in, 0, at->gradients[i]->data, in);
        lathe_kernels_of(LATHE_F32)->column_sums(rows, out, gradient, at->gradients[i + 1]->data);
    }
}

/* Each run of the rows of x through its own expert's first or second linear map. */
static lathe_tensor *grouped_linear(lathe_context *context, lathe_tensor *x, const workload *work,
                                    const lathe_moe_mlp *experts, bool second) {
    static const lathe_op op = {"grouped_linear", grouped_backward, .first_order = true};
    if (!lathe_check_f32(context, op.name, x, 2))
        return lathe_poison();
    int64_t in = x->shape[1], out = (second ? experts->out : experts->in).bias->count;
    lathe_tensor **inputs = lathe_scratch(context, 1 + 2 * work->runs, sizeof *inputs);
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(x->shape[0], out));
    if (!lathe_ok(context))
        return lathe_poison();
    inputs[0] = x;
    for (int run = 0; run < work->runs; run++) {
        const lathe_moe_mlp *expert = &experts[work->experts[run]];
        lathe_layer layer = second ? expert->out : expert->in;
        int64_t first = work->starts[run], rows = work->starts[run + 1] - first;
        float *result = (float *)y->data + first * out;
        lathe_sgemm(false, true, rows, out, in, 1, (float *)x->data + first * in, in,
                    layer.weight->data, in, 0, result, out);
        lathe_kernels_of(LATHE_F32)->add_to_rows(rows, out, layer.bias->data, result);
        inputs[1 + 2 * run] = layer.weight;
        inputs[2 + 2 * run] = layer.bias;
    }
    return lathe_record_op(context, &op, y, 1 + 2 * work->runs, inputs, work->starts,
                           (size_t)(work->runs + 1) * sizeof *work->starts);
}

/* The inputs are the experts' outputs [pairs, dim] and the probabilities. */
static void combine_backward(lathe_context *context, const lathe_backward *at) {
    const workload *work = at->saved;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    lathe_tensor *outputs = at->inputs[0], *p = at->inputs[1];
    at->gradients[0] = lathe_tensor_empty(context, LATHE_F32, 2, outputs->shape);
    at->gradients[1] = lathe_tensor_full(context, LATHE_F32, 2, p->shape, 0);
    const int64_t *tokens = work->tokens->data, *places = work->places->data;
    int64_t dim = outputs->shape[1], pairs = lathe_ok(context) ? outputs->shape[0] : 0;
    for (int64_t i = 0; i < pairs; i++) {
        const float *gradient = (float *)at->gradient->data + tokens[i] * dim;
        f32->scale(dim, ((float *)p->data)[places[i]], gradient,
                   (float *)at->gradients[0]->data + i * dim);
        ((float *)at->gradients[1]->data)[places[i]] =
            (float)f32->dot(dim, gradient, (float *)outputs->data + i * dim);
    }
}

/* Adds each output, times its gate, to its token. */
static lathe_tensor *combine(lathe_context *context, lathe_tensor *outputs, lathe_tensor *p,
                             const workload *work) {
    static const lathe_op op = {"combine", combine_backward, .first_order = true};
    if (!lathe_ok(context))
        return lathe_poison();
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    const int64_t *tokens = work->tokens->data, *places = work->places->data;
    int64_t dim = outputs->shape[1];
    lathe_tensor *y = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(p->shape[0], dim), 0);
    for (int64_t i = 0; y->count && i < outputs->shape[0]; i++)
        f32->axpy(dim, ((float *)p->data)[places[i]], (float *)outputs->data + i * dim,
                  (float *)y->data + tokens[i] * dim);
    return lathe_record_op(context, &op, y, LATHE_TENSORS(outputs, p), work, sizeof *work);
}

static bool is_kept(const lathe_moe_mixture *mixture, int64_t expert) {
    return !mixture->kept || mixture->kept[expert];
}

/* I64: the experts that the router can choose. */
static lathe_tensor *candidates_of(lathe_context *context, const lathe_moe_mixture *mixture) {
    lathe_tensor *all = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(mixture->count));
    int64_t count = 0;
    for (int64_t expert = mixture->first; expert < mixture->first + all->count; expert++)
        if (!mixture->drop || is_kept(mixture, expert))
            ((int64_t *)all->data)[count++] = expert;
    return lathe_op_slice(context, all, 0, 0, count);
}

static bool plan(lathe_context *context, const lathe_moe_mixture *mixture,
                 const lathe_tensor *candidates, const lathe_moe_pairs *pairs, workload *work) {
    int64_t count = candidates->count, done = 0;
    *work = (workload){0, lathe_scratch(context, count, sizeof *work->experts),
                       lathe_scratch(context, count + 1, sizeof *work->starts),
                       lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(pairs->starts[count])),
                       lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(pairs->starts[count]))};
    if (!lathe_ok(context))
        return false;
    work->starts[0] = 0;
    for (int64_t column = 0; column < count; column++) {
        int64_t expert = ((int64_t *)candidates->data)[column];
        if (!is_kept(mixture, expert) || pairs->starts[column] == pairs->starts[column + 1])
            continue;
        for (int64_t i = pairs->starts[column]; i < pairs->starts[column + 1]; i++, done++) {
            ((int64_t *)work->tokens->data)[done] = pairs->tokens[i];
            ((int64_t *)work->places->data)[done] = pairs->tokens[i] * count + column;
        }
        work->experts[work->runs++] = (int)expert;
        work->starts[work->runs] = done;
    }
    work->tokens = lathe_op_slice(context, work->tokens, 0, 0, done);
    return lathe_ok(context);
}

static void count_work(lathe_context *context, const lathe_moe_mixture *mixture,
                       const workload *work, const lathe_tensor *p) {
    const lathe_moe_tally *tally = &mixture->tally;
    if (tally->products)
        *tally->products += (double)(p->count * mixture->router->shape[1] +
                                     2 * work->tokens->count * mixture->experts->in.weight->count);
    float *highest =
        tally->best ? lathe_tensor_full(context, LATHE_F32, 1, p->shape, -1)->data : NULL;
    for (int run = 0; run < work->runs && lathe_ok(context); run++)
        for (int64_t i = work->starts[run]; i < work->starts[run + 1]; i++) {
            int64_t expert = work->experts[run], token = ((int64_t *)work->tokens->data)[i];
            float gate = ((float *)p->data)[((int64_t *)work->places->data)[i]];
            if (tally->usage)
                tally->usage[expert]++;
            if (tally->gate)
                tally->gate[expert] += gate;
            if (highest && gate > highest[token]) {
                highest[token] = gate;
                tally->best[token] = expert;
            }
        }
}

/* Variance over squared mean, across experts, of the columns' totals. */
static lathe_tensor *variation(lathe_context *context, lathe_tensor *each) {
    lathe_tensor *totals = lathe_op_sum(context, each, 0, false);
    lathe_tensor *mean = lathe_op_mean(context, totals, 0, false);
    lathe_tensor *off = lathe_op_shift(context, lathe_op_div(context, totals, mean), -1);
    return lathe_op_mean(context, lathe_op_square(context, off), 0, false);
}

/* V-MoE's importance and load losses. The load is the chance that an expert's logit would pass the
 * token's k-th largest under fresh noise: Phi(z) = (1 + erf(z / sqrt 2)) / 2. */
static lathe_tensor *balancing_loss(lathe_context *context, lathe_tensor *clean,
                                    lathe_tensor *noisy, int64_t *last) {
    lathe_array kth = {LATHE_I64, 2, {clean->shape[0], 1}, last};
    lathe_tensor *bar = lathe_op_gather(context, noisy, lathe_tensor_view(context, kth), 1);
    lathe_tensor *z = lathe_op_scale(context, lathe_op_sub(context, clean, bar),
                                     (double)clean->shape[1] / sqrt(2));
    lathe_tensor *load = variation(context, lathe_op_shift(context, lathe_op_erf(context, z), 1));
    lathe_tensor *importance = variation(context, lathe_op_softmax(context, clean, 1));
    return lathe_op_scale(context, lathe_op_add(context, importance, load), 0.005);
}

lathe_tensor *lathe_moe_mix(lathe_context *context, const lathe_moe_mixture *mixture,
                            lathe_tensor *x, lathe_tensor **balance) {
    lathe_tensor *candidates = candidates_of(context, mixture);
    if (!lathe_check_f32(context, "mix", x, 2))
        return lathe_poison();
    for (int64_t token = 0; mixture->tally.best && token < x->shape[0]; token++)
        mixture->tally.best[token] = -1;
    int count = (int)candidates->count;
    if (!count)
        return lathe_tensor_full(context, LATHE_F32, 2, x->shape, 0);
    lathe_tensor *router = lathe_op_index_select(context, mixture->router, candidates, 0);
    lathe_tensor *clean = lathe_op_linear(context, x, router, NULL), *noisy = clean;
    if (mixture->noise)
        noisy = lathe_op_add(
            context, clean,
            lathe_tensor_normal(context, LATHE_F32, 2, clean->shape, mixture->noise, 1.0 / count));
    lathe_tensor *p = lathe_op_softmax(context, noisy, 1);
    lathe_moe_pairs pairs;
    workload work;
    if (!lathe_ok(context) ||
        !lathe_moe_route(context, &mixture->routing, p->data, x->shape[0], count, &pairs) ||
        !plan(context, mixture, candidates, &pairs, &work))
        return lathe_poison();
    count_work(context, mixture, &work, p);
    if (mixture->noise && pairs.last)
        *balance =
            lathe_op_add(context, *balance, balancing_loss(context, clean, noisy, pairs.last));
    if (!work.runs)
        return lathe_tensor_full(context, LATHE_F32, 2, x->shape, 0);
    lathe_tensor *sent = lathe_op_index_select(context, x, work.tokens, 0);
    lathe_tensor *hidden = grouped_linear(context, sent, &work, mixture->experts, false);
    hidden = lathe_gelu(context, hidden, true);
    return combine(context, grouped_linear(context, hidden, &work, mixture->experts, true), p,
                   &work);
}
