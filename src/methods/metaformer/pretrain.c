/* The tiny ViT that stands in when there is no `model`. */
#include "methods/metaformer/tasks.h"

#include "methods/metaformer/borrow.h"
#include "nn/loss.h"
#include "nn/optimizer.h"
#include "nn/schedule.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

/* A step of the run is several batches, so that a paced demo leaves time for the meta-tuning. */
enum { GRID = 4, WIDTH = 48, BATCH = 64, SHIFT = 2, BATCHES_A_STEP = 10, MOST_MEASURED = 2048 };
static const double PEAK_LR = 4e-3;

typedef struct {
    const lathe_metaformer_classes *classes;
    int64_t *rows, *labels, count;
    lathe_vit vit;
    lathe_parameters head, all; /* `all` borrows the others' tensors */
} lesson;

lathe_fit lathe_metaformer_tiny_fit(const lathe_config *config) {
    int side =
        lathe_config_has(config, "image_size") ? (int)lathe_config_int(config, "image_size") : 28;
    return (lathe_fit){.width = side / GRID * GRID, .height = side / GRID * GRID};
}

int64_t lathe_metaformer_pretrain_steps(int64_t batches) {
    return (batches + BATCHES_A_STEP - 1) / BATCHES_A_STEP;
}

static void list_images(lesson *self) {
    const lathe_metaformer_classes *classes = self->classes;
    self->rows = lathe_alloc((size_t)classes->set->count, sizeof *self->rows);
    self->labels = lathe_alloc((size_t)classes->set->count, sizeof *self->labels);
    for (int64_t label = 0; label < classes->count; label++)
        for (int64_t i = 0; i < classes->members[label].count; i++) {
            self->rows[self->count] = classes->members[label].items[i];
            self->labels[self->count++] = label;
        }
}

static void standardise(lathe_context *context, lesson *self) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    double sum = 0, squares = 0, count = 0;
    for (int64_t i = 0; i < self->count; i += self->count / MOST_MEASURED + 1) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *image =
            lathe_image_set_batch(context, self->classes->set, self->rows + i, 0, 1);
        sum += f32->sum(image->count, image->data);
        squares += f32->sum_squares(image->count, image->data);
        count += (double)image->count;
        lathe_scope_close(context, scope);
    }
    for (int c = 0; c < 3; c++) {
        self->vit.preprocess.mean[c] = sum / count;
        self->vit.preprocess.deviation[c] = sqrt(fmax(squares / count - pow(sum / count, 2), 1e-6));
    }
}

static int64_t inside(int64_t place, int64_t side) {
    return place < 0 ? 0 : place < side ? place : side - 1;
}

/* Each image moves by itself, and its edge is drawn out. */
static lathe_tensor *shifted(lathe_context *context, const lathe_tensor *images, lathe_rng *rng) {
    lathe_tensor *moved = lathe_tensor_empty(context, LATHE_F32, images->rank, images->shape);
    int64_t side = images->shape[2], down = 0, right = 0;
    for (int64_t plane = 0; lathe_ok(context) && plane < BATCH * images->shape[1]; plane++) {
        if (plane % images->shape[1] == 0) {
            down = (int64_t)lathe_rng_below(rng, 2 * SHIFT + 1) - SHIFT;
            right = (int64_t)lathe_rng_below(rng, 2 * SHIFT + 1) - SHIFT;
        }
        const float *from = (const float *)images->data + plane * side * side;
        float *to = (float *)moved->data + plane * side * side;
        for (int64_t y = 0; y < side; y++)
            for (int64_t x = 0; x < side; x++)
                *to++ = from[inside(y - down, side) * side + inside(x - right, side)];
    }
    return moved;
}

/* One head reads both CLS and the mean patch, as ProtoNet needs the one and MetaFormer the other.
 */
static lathe_tensor *batch_loss(lathe_context *context, const lesson *self, lathe_rng *rng) {
    int64_t rows[BATCH], *labels = lathe_scratch(context, BATCH, sizeof *labels);
    if (!labels)
        return lathe_poison();
    for (int i = 0; i < BATCH; i++) {
        uint64_t pick = lathe_rng_below(rng, (uint64_t)self->count);
        rows[i] = self->rows[pick];
        labels[i] = self->labels[pick];
    }
    lathe_tensor *x =
        shifted(context, lathe_image_set_batch(context, self->classes->set, rows, 0, BATCH), rng);
    x = lathe_vit_forward(context, &self->vit,
                          lathe_preprocess_apply(context, &self->vit.preprocess, x));
    lathe_tensor *targets = lathe_tensor_view(context, lathe_vector(LATHE_I64, labels, BATCH)),
                 *losses[2];
    lathe_affine head = {self->head.items[0], self->head.items[1]};
    for (int i = 0; i < 2; i++) {
        lathe_tensor *read =
            lathe_op_mean(context, lathe_op_slice(context, x, 1, i, i ? x->shape[1] : 1), 1, false);
        losses[i] =
            lathe_loss_cross_entropy(context, lathe_affine_apply(context, &head, read), targets);
    }
    return lathe_op_scale(context, lathe_op_add(context, losses[0], losses[1]), 0.5);
}

static void train(lathe_run *run, lesson *self, int64_t batches) {
    lathe_context *context = lathe_run_context(run);
    lathe_optimizer_settings settings = lathe_optimizer_defaults(LATHE_ADAMW, PEAK_LR);
    settings.weight_decay = 0.05;
    lathe_optimizer *optimizer = lathe_optimizer_new(context, &self->all, settings);
    if (!optimizer)
        return;
    lathe_keep_state(run, &self->head.state);
    lathe_keep_state(run, &optimizer->state);
    for (int64_t step; lathe_step(run, lathe_metaformer_pretrain_steps(batches), &step);) {
        lathe_rng rng = lathe_random(run, "batch");
        double loss = 0;
        int64_t first = step * BATCHES_A_STEP, taken = 0;
        for (; taken < BATCHES_A_STEP && first + taken < batches; taken++) {
            lathe_arena_mark scope = lathe_scope_open(context);
            optimizer->settings.lr =
                PEAK_LR * lathe_one_cycle((double)(first + taken) / (double)batches);
            loss += lathe_optimizer_minimize(context, optimizer, batch_loss(context, self, &rng));
            lathe_scope_close(context, scope);
        }
        if (lathe_ok(context))
            lathe_log_series(run, "pre_loss", loss / (double)taken);
    }
    lathe_optimizer_free(optimizer);
}

char *lathe_metaformer_pretrain(lathe_run *run, const lathe_metaformer_classes *classes,
                                int64_t steps) {
    lathe_context *context = lathe_run_context(run);
    lesson self = {.classes = classes};
    lathe_vit_design design = {WIDTH,
                               .depth = LATHE_METAFORMER_TINY_DEPTH,
                               .heads = 4,
                               .hidden = 96,
                               .patch = classes->set->width / GRID,
                               .channels = classes->set->channels,
                               .grid = GRID,
                               .epsilon = 1e-6};
    lathe_stage_open(run, "pretrain");
    lathe_rng rng = lathe_random(run, "weights");
    lathe_vit_new(context, &self.vit, &design, &rng);
    lathe_parameters_add(
        context, &self.head, "head", "weight",
        lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(classes->count, WIDTH), &rng, 0.08));
    lathe_parameters_add(context, &self.head, "head", "bias",
                         lathe_tensor_full(context, LATHE_F32, 1, &classes->count, 0));
    lathe_metaformer_borrow(&self.all, &self.vit.parameters, "");
    lathe_metaformer_borrow(&self.all, &self.head, "");
    list_images(&self);
    standardise(context, &self);
    lathe_keep_state(run, &self.vit.parameters.state);
    if (lathe_stage_enter(run))
        train(run, &self, steps);
    lathe_stage_close(run);
    const char *folder =
        lathe_ok(context) && !lathe_stopping(run) ? lathe_artifact(run, "model", "model") : NULL;
    bool saved = folder && lathe_vit_save(&self.vit, folder, &context->error);
    lathe_metaformer_give_back(&self.all);
    lathe_parameters_free(&self.head);
    lathe_vit_free(&self.vit);
    free(self.rows);
    free(self.labels);
    return saved ? lathe_copy(folder) : NULL;
}
