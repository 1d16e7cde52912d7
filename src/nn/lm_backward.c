/* Gradients, one block at a time. Each block has a graph of its own, which starts from its input.
 * The graphs are kept from the forward pass while together they are small, and else each is made
 * again when its turn comes. The bits are the same either way. */
#include "nn/fused.h"
#include "nn/lm_parts.h"
#include "tensor/op.h"

#include <math.h>

typedef struct {
    lathe_lm_pass pass;
    lathe_tensor *input, *output; /* `output` is NULL while there is no graph */
} piece;

typedef struct {
    lathe_context *context;
    const lathe_lm *lm;
    lathe_tensor *const *sums; /* either these or the tap */
    const lathe_lm_tap *tap;
    lathe_tensor *gradient; /* at the hidden states that have been reached */
} descent;

static bool graphs_fit(const lathe_context *context, const lathe_lm *lm,
                       const lathe_lm_batch *batch) {
    const lathe_lm_design *d = &lm->design;
    double floats = (double)(batch->windows * batch->length) * d->blocks *
                    (double)(24 * d->width + 7 * d->hidden);
    double limit = (double)(context->arena.limit ? context->arena.limit : lathe_memory_limit());
    return floats * sizeof(float) < fmin(limit / 4, 0x1.8p30);
}

static bool is_part_of(const lathe_lm_weight *weight, const lathe_tensor *parameter) {
    return parameter == weight->parameter || parameter == weight->lora_a ||
           parameter == weight->lora_b;
}

/* Takes the gradient of `output`, seeded, in `input` (unless NULL), which becomes the descent's
 * gradient, and in the parameters of `block`, which are added to their sums. */
static void to_parameters(descent *down, int block, lathe_tensor *output, lathe_tensor *seed,
                          lathe_tensor *input) {
    lathe_context *context = down->context;
    const lathe_lm *lm = down->lm;
    int64_t room = (int64_t)lm->parameters.count + 1;
    lathe_tensor **wanted = lathe_scratch(context, 3 * room, sizeof *wanted);
    if (!wanted)
        return;
    lathe_tensor **gradients = wanted + room, **sums = gradients + room;
    int count = 0;
    for (size_t w = 0; down->sums && w < lm->weight_count; w++)
        for (size_t i = 0; lm->weights[w]->block == block && i < lm->parameters.count; i++)
            if (is_part_of(lm->weights[w], lm->parameters.items[i])) {
                wanted[count] = lm->parameters.items[i];
                sums[count++] = down->sums[i];
            }
    wanted[count] = input;
    lathe_grad(context, 1, &output, count + (input != NULL), wanted, &seed, false, gradients);
    for (int i = 0; i < count; i++)
        lathe_tensor_add_scaled(context, sums[i], 1, gradients[i]);
    if (input)
        lathe_tensor_assign(context, down->gradient, gradients[count]);
}

/* A matrix's gradient follows from its input and the gradient at its output, so no weight is ever
 * widened whole. */
static void to_tap(descent *down, const piece *at) {
    lathe_context *context = down->context;
    int count = down->lm->matrices;
    lathe_tensor *wanted[LATHE_LM_MOST_MATRICES + 1], *gradients[LATHE_LM_MOST_MATRICES + 1];
    memcpy(wanted, at->pass.outputs, sizeof at->pass.outputs);
    wanted[count] = at->input;
    lathe_grad(context, 1, &at->output, count + 1, wanted, &down->gradient, false, gradients);
    for (int i = 0; i < count; i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *gradient = lathe_weight_gradient(context, at->pass.inputs[i], gradients[i]);
        if (lathe_ok(context))
            down->tap->see(context, at->pass.block, i, gradient, down->tap->user);
        lathe_scope_close(context, scope);
    }
    lathe_tensor_assign(context, down->gradient, gradients[count]);
}

/* Fills `pieces`, and returns the last block's output. */
static lathe_tensor *ascend(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch,
                            lathe_tensor *hidden, piece *pieces) {
    lathe_tensor *rope = lathe_lm_rope(context, lm, 0, batch->length);
    bool keep = graphs_fit(context, lm, batch);
    for (int block = 0; block < lm->design.blocks && lathe_ok(context); block++) {
        piece *at = &pieces[block];
        *at = (piece){{lm, block, .rope = rope}, .input = lathe_tensor_watch(context, hidden)};
        if (keep) {
            hidden = at->output = lathe_lm_pass_run(context, &at->pass, at->input);
        } else {
            hidden = lathe_tensor_empty(context, LATHE_F32, 3, hidden->shape);
            lathe_lm_pass_into(context, &at->pass, at->input, hidden);
        }
    }
    return lathe_tensor_watch(context, hidden);
}

/* Returns the summed loss, and passes on `factor` times its gradient. */
static double descend(descent *down, const lathe_lm_batch *batch, double factor) {
    lathe_context *context = down->context;
    const lathe_lm *lm = down->lm;
    if (!lathe_ok(context))
        return NAN;
    bool before = lathe_no_grad(context, false);
    lathe_arena_mark whole = lathe_scope_open(context);
    piece *pieces = lathe_scratch(context, lm->design.blocks, sizeof *pieces);
    lathe_tensor *embedded = lathe_lm_embed(context, lm, batch);
    lathe_tensor *last = ascend(context, lm, batch, embedded, pieces);
    down->gradient = lathe_tensor_empty(context, LATHE_F32, last->rank, last->shape);

    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *loss = lathe_lm_head_loss(context, lm, last, batch);
    double sum = lathe_tensor_item(context, loss);
    to_parameters(down, -1, loss, lathe_tensor_scalar(context, LATHE_F32, factor), last);
    lathe_lm_release(lm, -1);
    for (int block = lm->design.blocks - 1; block >= 0 && lathe_ok(context); block--) {
        lathe_scope_close(context, scope);
        piece *at = &pieces[block];
        if (!at->output)
            at->output = lathe_lm_pass_run(context, &at->pass, at->input);
        if (down->tap)
            to_tap(down, at);
        else
            to_parameters(down, block, at->output, down->gradient, at->input);
        lathe_lm_release(lm, block);
    }
    if (down->sums && lm->embedding->parameter)
        to_parameters(down, -1, embedded, down->gradient, NULL);
    lathe_scope_close(context, whole);
    lathe_no_grad(context, before);
    return lathe_ok(context) ? sum : NAN;
}

double lathe_lm_accumulate(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch,
                           double factor, lathe_tensor *const *sums) {
    return descend(&(descent){context, lm, .sums = sums}, batch, factor);
}

double lathe_lm_matrix_gradients(lathe_context *context, const lathe_lm *lm,
                                 const lathe_lm_batch *batch, const lathe_lm_tap *tap) {
    double share = 1 / fmax(1, (double)lathe_lm_predictions(batch));
    return share * descend(&(descent){context, lm, .tap = tap}, batch, share);
}
