#include "methods/prune/survey.h"

#include "tensor/kernels.h"
#include "tensor/ops.h"

void lathe_prune_add_squares(lathe_context *context, lathe_tensor *inputs, float *sums) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t width = inputs->shape[1];
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *row = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(width));
    lathe_tensor *total = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(width), 0);
    if (lathe_ok(context)) {
        for (int64_t at = 0; at < inputs->count; at += width) {
            f32->square(width, (float *)inputs->data + at, row->data);
            f32->axpy(width, 1, row->data, total->data);
        }
        f32->axpy(width, 1, total->data, sums);
    }
    lathe_scope_close(context, scope);
}

static void see(lathe_context *context, int block, int matrix, lathe_tensor *values, void *user) {
    const lathe_prune_survey *survey = user;
    const lathe_lm *lm = survey->setup->lm;
    if (!lathe_ok(context))
        return;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *squares;
    if (survey->leaf == LATHE_OP_G) {
        squares = lathe_op_square(context, values);
    } else {
        squares = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(values->shape[1]), 0);
        lathe_prune_add_squares(context, values, squares->data);
    }
    if (lathe_ok(context))
        lathe_leaf_file_add(survey->file, block * lm->matrices + matrix, squares->data,
                            &context->error);
    lathe_scope_close(context, scope);
}

static void see_gradients(lathe_context *context, lathe_prune_survey *survey) {
    const lathe_windows *windows = &survey->setup->calibration;
    lathe_lm_batch window = {windows->tokens + survey->done * windows->length, .windows = 1,
                             .length = windows->length};
    lathe_lm_matrix_gradients(context, survey->setup->lm, &window, &(lathe_lm_tap){see, survey});
}

static void see_inputs(lathe_context *context, lathe_prune_survey *survey) {
    const lathe_lm *lm = survey->setup->lm;
    lathe_lm_batch batch = lathe_windows_batch(&survey->setup->calibration, survey->done);
    lathe_lm_tap tap = {see, survey};
    lathe_tensor *hidden = lathe_lm_embed(context, lm, &batch);
    for (int block = 0; block < lm->design.blocks; block++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor_assign(context, hidden, lathe_lm_block(context, lm, block, hidden, &tap));
        lathe_scope_close(context, scope);
    }
}

int64_t lathe_prune_survey_units(const lathe_prune_survey *survey) {
    const lathe_windows *windows = &survey->setup->calibration;
    return survey->leaf == LATHE_OP_G ? windows->count : lathe_windows_batches(windows);
}

bool lathe_prune_survey_advance(lathe_context *context, lathe_prune_survey *survey, int64_t until) {
    int64_t units = lathe_prune_survey_units(survey);
    if (!survey->file && survey->done < units && until > 0 && lathe_ok(context)) {
        if (lathe_prune_leaf_exists(survey->folder, survey->leaf))
            survey->done = units;
        else if ((survey->file = lathe_leaf_file_open(survey->folder, survey->leaf, survey->setup,
                                                      &context->error)))
            survey->spilled = lathe_leaf_file_spills(survey->file);
    }
    for (; survey->done < until && survey->done < units && lathe_ok(context); survey->done++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        (survey->leaf == LATHE_OP_G ? see_gradients : see_inputs)(context, survey);
        lathe_scope_close(context, scope);
    }
    if (survey->file && survey->done == units && lathe_ok(context)) {
        /* G sums (100 gradient)^2, and X is a mean over the windows. */
        double windows = (double)survey->setup->calibration.count;
        lathe_leaf_file_commit(survey->file, survey->leaf == LATHE_OP_G ? 1e4 : 1 / windows,
                               &context->error);
        survey->file = NULL;
    }
    return lathe_ok(context);
}

void lathe_prune_survey_close(lathe_prune_survey *survey) {
    lathe_leaf_file_discard(survey->file);
    survey->file = NULL;
}
