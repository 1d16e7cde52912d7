/* metaformer.embed: each image's CLS token, as a row of numbers for other tools. */
#include "methods/metaformer/tasks.h"

#include "io/npy_writer.h"
#include "methods/metaformer/views.h"
#include "numeric/order.h"
#include "run/reporting.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "an image, a folder of them, or an NPZ", LATHE_ESSENTIAL,
     .choices = LATHE_METAFORMER_DATA, .automatic = "generated"},
    {0},
};

typedef struct {
    lathe_vit vit;
    lathe_image_set set;
    float *rows; /* [images, d] */
    int64_t done;
    double patch_mean; /* of the first image's first number */
} job;

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "data") && !lathe_config_has(config, "model"))
        return lathe_refuse(
            error,
            "model: is needed (a Hugging Face vit or dinov2, such as facebook/dinov2-small)");
    if (lathe_config_has(config, "model") && !lathe_config_has(config, "data"))
        return lathe_refuse(error, "data: is needed (an image, a folder of them, or an NPZ)");
    return lathe_metaformer_check_out(config, error);
}

static void embed_batch(lathe_context *context, job *self, int64_t first, int64_t count) {
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *x = lathe_image_set_batch(context, &self->set, NULL, first, count);
    x = lathe_vit_forward(context, &self->vit,
                          lathe_preprocess_apply(context, &self->vit.preprocess, x));
    lathe_tensor *cls = lathe_op_slice(context, x, 1, 0, 1);
    if (!first)
        self->patch_mean = lathe_tensor_at(
            lathe_op_mean(context, lathe_op_slice(context, x, 1, 1, x->shape[1]), 1, false), 0);
    if (lathe_ok(context)) {
        memcpy(self->rows + first * self->vit.design.width, cls->data,
               (size_t)cls->count * sizeof(float));
        self->done = first + count;
    }
    lathe_scope_close(context, scope);
}

/* A few images, each beside those with the nearest embeddings. */
static void show_neighbours(lathe_run *run, const job *self) {
    enum { ROWS = 5, NEAREST = 6 };
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t width = self->vit.design.width, rows = self->done < ROWS ? self->done : ROWS;
    lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, "Nearest images");
    lathe_replace(
        &view->caption,
        "Each row is an image, then the nearest others, with the cosine of their embeddings.");
    lathe_ranked *near = lathe_alloc((size_t)self->done, sizeof *near);
    for (int row = 0; row < rows; row++) {
        int64_t image = row * self->done / rows;
        const float *own = self->rows + image * width;
        for (int64_t i = 0; i < self->done; i++) {
            const float *other = self->rows + i * width;
            double lengths = sqrt(f32->sum_squares(width, own) * f32->sum_squares(width, other));
            near[i] = (lathe_ranked){i == image    ? 2
                                     : lengths > 0 ? f32->dot(width, own, other) / lengths
                                                   : 0,
                                     i};
        }
        lathe_rank_falling(near, (size_t)self->done);
        lathe_strings_take(&view->rows, lathe_image_set_name(&self->set, image));
        for (int i = 0; i <= NEAREST && i < self->done; i++) {
            lathe_picture *picture =
                lathe_metaformer_thumbnail(view, row, i, &self->set, near[i].index);
            if (picture && i)
                picture->caption = lathe_format("%.2f", near[i].value);
            else if (picture)
                picture->frame = LATHE_FRAME_ACCENT;
        }
    }
    free(near);
    lathe_show(run, "neighbours", view);
}

static void report(lathe_run *run, const job *self) {
    lathe_error *error = lathe_run_error(run);
    int64_t width = self->vit.design.width;
    lathe_result(run, "n_images", (double)self->done);
    lathe_result(run, "dim", (double)width);
    lathe_result(run, "tokens", (double)lathe_metaformer_token_count(&self->vit, &self->set));
    lathe_result(run, "cls_0", self->rows[0]);
    lathe_result(run, "cls_1", width > 1 ? self->rows[1] : NAN);
    lathe_result(run, "cls_norm",
                 sqrt(lathe_kernels_of(LATHE_F32)->sum_squares(width, self->rows)));
    lathe_result(run, "patch_mean_0", self->patch_mean);
    show_neighbours(run, self);
    lathe_csv csv;
    if (!lathe_npy_save(lathe_artifact(run, "embeddings", "embeddings.npy"),
                        (lathe_array){LATHE_F32, 2, {self->done, width}, self->rows}, error) ||
        !lathe_report_open(run, &csv, "files", NULL))
        return;
    const int64_t *labels = self->set.labels;
    lathe_csv_header(&csv, labels ? "row,file,label" : "row,file");
    for (int64_t i = 0; i < self->done; i++) {
        char *name = lathe_image_set_name(&self->set, i);
        lathe_csv_number(&csv, (double)i);
        lathe_csv_text(&csv, name);
        if (labels)
            lathe_csv_text(&csv, labels[i] < 0 ? NULL : self->set.classes.items[labels[i]]);
        lathe_csv_end_row(&csv);
        free(name);
    }
    lathe_report_close(run, &csv);
}

static void embed_all(lathe_run *run, job *self) {
    int64_t count = self->set.count, batch = lathe_metaformer_batch_size(&self->vit, &self->set);
    self->rows = lathe_alloc_data((size_t)count, (size_t)self->vit.design.width * sizeof(float),
                                  lathe_run_error(run));
    lathe_stage_open(run, "embed");
    lathe_keep(run, "rows", lathe_vector(LATHE_F32, self->rows, count * self->vit.design.width));
    lathe_keep(run, "done", lathe_vector(LATHE_I64, &self->done, 1));
    lathe_keep(run, "patch_mean", lathe_vector(LATHE_F64, &self->patch_mean, 1));
    if (lathe_stage_enter(run))
        for (int64_t step; lathe_step(run, (count + batch - 1) / batch, &step);)
            embed_batch(lathe_run_context(run), self, step * batch,
                        (step + 1) * batch < count ? batch : count - step * batch);
    lathe_stage_close(run);
    if (lathe_ok(lathe_run_context(run)) && self->done > 0 && self->done <= count)
        report(run, self);
}

static void embed(lathe_run *run) {
    job self = {0};
    char *folder = lathe_metaformer_model_or_generated(run);
    const lathe_fit *fit = &self.vit.preprocess.fit;
    lathe_metaformer_glyph_range unseen = {LATHE_METAFORMER_GLYPH_CLASSES - 10, 10, 0,
                                           LATHE_METAFORMER_DRAWINGS};
    if (folder && lathe_metaformer_open(run, &self.vit, folder, NULL) &&
        (lathe_config_has(lathe_run_config(run), "data")
             ? lathe_metaformer_read(run, "data", LATHE_LABELS_OPTIONAL, fit, &self.set)
             : lathe_metaformer_glyphs(&self.set, unseen, fit, lathe_run_error(run))))
        embed_all(run, &self);
    lathe_image_set_free(&self.set);
    lathe_vit_free(&self.vit);
    free(self.rows);
    free(folder);
}

const lathe_task lathe_metaformer_embed_task = {
    .name = "metaformer.embed",
    .summary = "turn images into a ViT's embeddings",
    .params = (const lathe_param *const[]){params, lathe_metaformer_model_params, NULL},
    .views = (const lathe_view_spec[]){{"neighbours", "Nearest images", .overview = true}, {0}},
    .headline = "n_images",
    .prepare = prepare,
    .run = embed,
};
