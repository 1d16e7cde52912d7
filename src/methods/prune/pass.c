#include "methods/prune/pass.h"

#include "methods/prune/bits.h"
#include "methods/prune/survey.h"
#include "tensor/kernels.h"

#include <math.h>

static bool uses_x(const lathe_prune_pass *pass) {
    return pass->metric && lathe_prune_metric_uses(pass->metric, LATHE_OP_X);
}

static int64_t calibration_batches(const lathe_prune_pass *pass) {
    bool needed = uses_x(pass) || (pass->metric && pass->metric->sparsegpt);
    return needed ? lathe_windows_batches(&pass->setup->calibration) : 0;
}

static int64_t units_per_block(const lathe_prune_pass *pass) {
    return 2 * calibration_batches(pass) + pass->setup->lm->matrices +
           lathe_windows_batches(pass->evaluation);
}

int64_t lathe_prune_pass_units(const lathe_prune_pass *pass) {
    return pass->setup->lm->design.blocks * units_per_block(pass) +
           lathe_windows_batches(pass->evaluation);
}

/* A batch's hidden state before the present block. */
static lathe_tensor *state_of(lathe_context *context, const lathe_lm *lm, lathe_tensor ***states,
                              const lathe_windows *windows, int64_t index) {
    if (!*states)
        *states = lathe_alloc((size_t)lathe_windows_batches(windows), sizeof(lathe_tensor *));
    lathe_lm_batch batch = lathe_windows_batch(windows, index);
    if (!(*states)[index])
        (*states)[index] = lathe_tensor_own(context, lathe_lm_embed(context, lm, &batch));
    return (*states)[index];
}

static void record(lathe_context *context, int block, int matrix, lathe_tensor *inputs,
                   void *user) {
    lathe_prune_pass *pass = user;
    const lathe_lm_weight *weight = pass->setup->lm->layers[block].matrices[matrix];
    if (weight->input != matrix || !lathe_ok(context))
        return;
    if (pass->metric->sparsegpt) {
        lathe_hessian_add(&pass->hessians[matrix], inputs->data, inputs->shape[0], weight->in,
                          2 / (double)pass->setup->calibration.count, &context->error);
        return;
    }
    if (!pass->squares[matrix])
        pass->squares[matrix] = lathe_alloc((size_t)weight->in, sizeof(float));
    lathe_prune_add_squares(context, inputs, pass->squares[matrix]);
}

static void forget_inputs(lathe_prune_pass *pass) {
    for (int i = 0; i < LATHE_LM_MOST_MATRICES; i++) {
        lathe_hessian_free(&pass->hessians[i]);
        free(pass->squares[i]);
        pass->squares[i] = NULL;
    }
}

static double x_factor(const lathe_prune_pass *pass) {
    return 1 / (double)pass->setup->calibration.count;
}

static const float *take_x(lathe_context *context, lathe_prune_pass *pass, int index) {
    const lathe_lm_weight *weight = lathe_prune_matrix(pass->setup, index);
    const float *squares = pass->squares[weight->input];
    if (pass->save_x && !pass->x_file)
        pass->x_file = lathe_leaf_file_open(pass->leaves, LATHE_OP_X, pass->setup, &context->error);
    if (pass->x_file)
        lathe_leaf_file_add(pass->x_file, index, squares, &context->error);
    float *x = lathe_arena_alloc(&context->arena, (size_t)weight->in, sizeof *x, &context->error);
    if (x) {
        lathe_kernels_of(LATHE_F32)->scale(weight->in, x_factor(pass), squares, x);
        lathe_kernels_of(LATHE_F32)->sqrt(weight->in, x, x);
    }
    return x;
}

static void prune_by_mask(lathe_context *context, lathe_prune_pass *pass, int index, float *w) {
    const lathe_lm_weight *weight = lathe_prune_matrix(pass->setup, index);
    int64_t count = weight->out * weight->in;
    uint8_t *removed;
    if (pass->masks) {
        if ((removed = lathe_arena_alloc(&context->arena, (size_t)count, 1, &context->error)))
            lathe_bits_get(pass->setup, pass->masks, index, removed);
    } else {
        lathe_leaf_places places = {pass->leaves,
                                    .x = uses_x(pass) ? take_x(context, pass, index) : NULL};
        removed = lathe_prune_metric_mask(context, pass->metric, weight, w, places);
    }
    if (!removed)
        lathe_prune_refuse_scores(weight, &context->error);
    for (int64_t i = 0; removed && i < count; i++) { /* without a branch, as masks look random */
        uint32_t bits;
        memcpy(&bits, w + i, sizeof bits);
        bits &= removed[i] - 1u;
        memcpy(w + i, &bits, sizeof bits);
    }
}

static void prune_by_sparsegpt(lathe_context *context, lathe_prune_pass *pass,
                               const lathe_lm_weight *weight, float *w) {
    lathe_hessian *hessian = &pass->hessians[weight->input];
    if (!hessian->dead && !lathe_hessian_factorise(hessian, pass->metric->damp, &context->error)) {
        lathe_error_at(&context->error, "%s", weight->name);
        return;
    }
    pass->highest_damp = fmax(pass->highest_damp, hessian->damp);
    lathe_sparsegpt(context, hessian, &pass->metric->rule, w, weight->out);
}

/* From the weights as they are stored, since rounding may have made more. */
static void note_zeros(lathe_context *context, lathe_prune_pass *pass, int index, float *w) {
    const lathe_lm_weight *weight = lathe_prune_matrix(pass->setup, index);
    int64_t count = weight->out * weight->in;
    uint8_t *flags = lathe_arena_alloc(&context->arena, (size_t)count, 1, &context->error);
    if (!flags)
        return;
    lathe_lm_read_rows(weight, 0, weight->out, w);
    for (int64_t i = 0; i < count; i++)
        flags[i] = w[i] == 0;
    lathe_bits_put(pass->setup, pass->zeros, index, flags);
}

static void prune_matrix(lathe_context *context, lathe_prune_pass *pass, int index) {
    lathe_lm_weight *weight = lathe_prune_matrix(pass->setup, index);
    lathe_tensor *w = lathe_lm_read(context, pass->setup->lm, weight);
    if (!lathe_ok(context))
        return;
    if (pass->metric && pass->metric->sparsegpt)
        prune_by_sparsegpt(context, pass, weight, w->data);
    else
        prune_by_mask(context, pass, index, w->data);
    if (!lathe_ok(context) || !lathe_lm_replace(context, weight, w))
        return;
    if (pass->zeros)
        note_zeros(context, pass, index, w->data);
    /* A writer keeps its failure for its commit. */
    if (pass->writer)
        lathe_model_writer_bytes(pass->writer, weight->name, weight->replacement);
}

static void end_block(lathe_prune_pass *pass) {
    const lathe_lm *lm = pass->setup->lm;
    forget_inputs(pass);
    for (int i = 0; i < lm->matrices && !pass->stay_pruned; i++)
        lathe_lm_restore(lm->layers[pass->block].matrices[i]);
}

static void block_unit(lathe_context *context, lathe_prune_pass *pass, int64_t at) {
    const lathe_lm *lm = pass->setup->lm;
    const lathe_windows *calibration = &pass->setup->calibration;
    int64_t batches = calibration_batches(pass);
    lathe_tensor *state = NULL; /* the one that moves on */
    if (at < batches) {
        lathe_lm_block(context, lm, pass->block,
                       state_of(context, lm, &pass->calibration_states, calibration, at),
                       &(lathe_lm_tap){record, pass});
    } else if ((at -= batches) < lm->matrices) {
        prune_matrix(context, pass, pass->block * lm->matrices + (int)at);
    } else if ((at -= lm->matrices) >= batches) {
        state = state_of(context, lm, &pass->evaluation_states, pass->evaluation, at - batches);
    } else if (pass->block + 1 < lm->design.blocks) {
        state = pass->calibration_states[at];
    }
    if (state)
        lathe_tensor_assign(context, state, lathe_lm_block(context, lm, pass->block, state, NULL));
}

static void head_unit(lathe_context *context, lathe_prune_pass *pass, int64_t at) {
    lathe_lm_batch batch = lathe_windows_batch(pass->evaluation, at);
    pass->loss += lathe_tensor_item(
        context, lathe_lm_head_loss(context, pass->setup->lm, pass->evaluation_states[at], &batch));
    pass->perplexity = lathe_windows_perplexity(pass->evaluation, pass->loss);
    if (pass->x_file && lathe_ok(context)) {
        lathe_leaf_file_commit(pass->x_file, x_factor(pass), &context->error);
        pass->x_file = NULL;
    }
}

bool lathe_prune_pass_advance(lathe_context *context, lathe_prune_pass *pass, int64_t until) {
    int64_t units = lathe_prune_pass_units(pass), each = units_per_block(pass);
    int64_t in_blocks = each * pass->setup->lm->design.blocks;
    for (; pass->done < until && pass->done < units && lathe_ok(context); pass->done++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        if (pass->done < in_blocks) {
            pass->block = (int)(pass->done / each);
            block_unit(context, pass, pass->done % each);
            if ((pass->done + 1) % each == 0)
                end_block(pass);
        } else {
            head_unit(context, pass, pass->done - in_blocks);
        }
        lathe_scope_close(context, scope);
    }
    return lathe_ok(context);
}

static void free_states(lathe_tensor **states, const lathe_windows *windows) {
    for (int64_t i = 0; states && i < lathe_windows_batches(windows); i++)
        lathe_tensor_free(states[i]);
    free(states);
}

void lathe_prune_pass_close(lathe_prune_pass *pass) {
    forget_inputs(pass);
    lathe_leaf_file_discard(pass->x_file);
    free_states(pass->calibration_states, &pass->setup->calibration);
    free_states(pass->evaluation_states, pass->evaluation);
    for (int i = 0; i < pass->setup->matrices; i++)
        lathe_lm_restore(lathe_prune_matrix(pass->setup, i));
}

int lathe_prune_mask_all(lathe_context *context, const lathe_prune_setup *setup,
                         const lathe_prune_metric *metric, lathe_leaf_places places,
                         uint8_t *masks) {
    for (int i = 0; i < setup->matrices && lathe_ok(context); i++) {
        const lathe_lm_weight *weight = lathe_prune_matrix(setup, i);
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *w = lathe_lm_read(context, setup->lm, weight);
        const uint8_t *removed =
            lathe_ok(context) ? lathe_prune_metric_mask(context, metric, weight, w->data, places)
                              : NULL;
        if (removed)
            lathe_bits_put(setup, masks, i, removed);
        lathe_scope_close(context, scope);
        if (!removed && lathe_ok(context))
            return i;
    }
    return -1;
}
