/* purify.apply: cleaned copies of suspect images, and what the classifier makes of them. */
#include "methods/purify/tasks.h"

#include "learn/metrics.h"
#include "methods/purify/output.h"
#include "methods/purify/spool.h"
#include "methods/purify/strip.h"
#include "run/out_folder.h"
#include "run/reporting.h"
#include "tensor/ops.h"

#include <math.h>

enum { GENERATED_BATCHES = 4, GENERATED_PGD_STEPS = 10 };

static const lathe_param own_params[] = {
    LATHE_PURIFY_MODEL_KEY,
    {"input", LATHE_INPUT,
     .help = "the images to purify: an NPZ, a folder or one picture; labels are optional",
     .flags = LATHE_ESSENTIAL, .automatic = "attacked test images"},
    LATHE_PURIFY_BATCH_KEY,
    {0},
};

typedef struct {
    lathe_purify_study *study;
    int64_t count, batch, batches;
    lathe_tensor *generated; /* the input, if the user gave none */
    lathe_tensor *labels;    /* or NULL */
    int64_t shape[3];        /* of an image */
    lathe_purify_spool purified;
    lathe_tensor *before, *after; /* I64 classes */
    int64_t done;                 /* batches */
    lathe_json *seen;
} job;

static bool prepare(lathe_config *config, lathe_error *error) {
    bool has_model = lathe_config_has(config, "model");
    if (lathe_config_has_own_input(config) && !lathe_config_has(config, "input"))
        return lathe_refuse(error, "input: is needed (the images to purify)");
    if (lathe_config_has(config, "input") && !has_model && !lathe_json_get(config->given, "data"))
        return lathe_refuse(error,
                            "model: is needed (the classifier), or else data to train one on");
    return lathe_out_spares(config, "purified", error) && lathe_purify_prepare(config, error);
}

static lathe_tensor *batch_of(const job *self, lathe_tensor *all, int64_t index) {
    int64_t first = index * self->batch, end = first + self->batch;
    return lathe_op_slice(self->study->context, all, 0, first,
                          end < self->count ? end : self->count);
}

static lathe_tensor *input_batch(const job *self, int64_t index) {
    return self->generated ? batch_of(self, self->generated, index)
                           : lathe_purify_images_from(self->study->context, &self->study->test,
                                                      index * self->batch, self->batch);
}

static void generate(job *self) {
    lathe_purify_study *study = self->study;
    lathe_context *context = study->context;
    const lathe_purify_ball ball = {.eps = 8.0 / 255, .step_size = 2.0 / 255};
    self->generated = lathe_purify_images_from(context, &study->test, 0, self->count);
    lathe_stage_open(study->run, "generate");
    lathe_keep(study->run, "images", lathe_tensor_array(self->generated));
    if (lathe_stage_enter(study->run))
        for (int64_t step; lathe_step(study->run, self->batches, &step);) {
            lathe_arena_mark scope = lathe_scope_open(context);
            lathe_tensor *x = input_batch(self, step);
            lathe_tensor_assign(context, x,
                                lathe_purify_pgd(context, &study->classifier, ball,
                                                 GENERATED_PGD_STEPS, x,
                                                 batch_of(self, self->labels, step), NULL));
            lathe_scope_close(context, scope);
        }
    lathe_stage_close(study->run);
    lathe_result_text(study->run, "source", "generated");
}

static lathe_rng noise_of(const job *self, int64_t index) {
    return lathe_random_of(self->study->run, "purify", "noise", index);
}

static void classify(const job *self, lathe_tensor *x, lathe_tensor *classes) {
    lathe_context *context = self->study->context;
    lathe_tensor *logits =
        lathe_purify_logits(context, &self->study->classifier, x, LATHE_PURIFY_JUDGING);
    lathe_tensor_assign(context, classes, lathe_op_argmax(context, logits, 1, false));
}

static lathe_tensor *purified_from(const job *self, lathe_tensor *x, int64_t index) {
    lathe_context *context = self->study->context;
    lathe_purifier purifier = lathe_purify_purifier(self->study);
    lathe_rng noise = noise_of(self, index);
    lathe_tensor *purified = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    lathe_tensor_assign(context, purified, lathe_purify(context, &purifier, x, &noise, NULL));
    /* Picture files hold 8 bits, and the answer should be the one that they get. */
    float *pixels = purified->data;
    for (int64_t i = 0; self->study->own.names.count && i < purified->count; i++)
        pixels[i] = roundf(255 * pixels[i]) / 255;
    return purified;
}

static void purify_batch(const job *self, int64_t index) {
    lathe_context *context = self->study->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor *x = input_batch(self, index), *purified = purified_from(self, x, index);
    lathe_purify_spool_put(context, &self->purified, index, purified);
    classify(self, x, batch_of(self, self->before, index));
    classify(self, purified, batch_of(self, self->after, index));
    lathe_scope_close(context, scope);
}

static void show(const job *self) {
    lathe_arena_mark scope = lathe_scope_open(self->study->context);
    lathe_purifier purifier = lathe_purify_purifier(self->study);
    lathe_purify_strip strip = {NULL, input_batch(self, 0), "input", self->labels,
                                noise_of(self, 0)};
    lathe_purify_show_strip(self->study, &purifier, &strip);
    lathe_scope_close(self->study->context, scope);
}

/* An edit starts it again, so that all the images are purified alike. */
static bool follow_edits(job *self) {
    bool edited = lathe_purify_edited(self->study->config, self->seen, LATHE_PURIFY_LIVE_KEYS);
    lathe_purify_note_keys(self->study->config, &self->seen);
    self->done = edited ? 0 : self->done;
    return edited;
}

static void purify_all(job *self, int round) {
    lathe_run *run = self->study->run;
    int64_t taken = 0;
    lathe_stage_open(run, round > 1 ? "purify%d" : "purify", round);
    lathe_keep(run, "sums", lathe_tensor_array(self->purified.sums));
    lathe_keep(run, "before", lathe_tensor_array(self->before));
    lathe_keep(run, "after", lathe_tensor_array(self->after));
    lathe_keep(run, "done", lathe_vector(LATHE_I64, &self->done, 1));
    lathe_keep_json(run, "seen", &self->seen);
    if (lathe_stage_enter(run)) {
        lathe_keep(run, "taken", lathe_vector(LATHE_I64, &taken, 1));
        for (int64_t step; lathe_step(run, taken + self->batches - self->done, &step); taken++) {
            follow_edits(self);
            if (!self->done)
                show(self);
            purify_batch(self, self->done++);
        }
    }
    lathe_stage_close(run);
}

static lathe_tensor *fetch_batch(const job *self, int64_t index) {
    int64_t left = self->count - index * self->batch;
    lathe_tensor *batch =
        lathe_tensor_empty(self->study->context, LATHE_F32,
                           LATHE_SHAPE(left < self->batch ? left : self->batch, self->shape[0],
                                       self->shape[1], self->shape[2]));
    return lathe_purify_spool_get(&self->purified, index, batch)
               ? batch
               : purified_from(self, input_batch(self, index), index);
}

static void save_arrays(const job *self, int64_t count) {
    lathe_context *context = self->study->context;
    const char *input = lathe_config_text(self->study->config, "input");
    bool is_npz = input && lathe_ends_with(input, ".npz");
    char *file = lathe_format("purified/%s%s", input ? lathe_path_name(input) : "generated",
                              is_npz ? "" : ".npz");
    lathe_npy_writer *writer = lathe_purify_arrays_open(
        context, lathe_artifact(self->study->run, "purified", file), count, self->shape);
    free(file);
    for (int64_t index = 0; index < self->done && lathe_ok(context); index++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_purify_arrays_add(context, writer, fetch_batch(self, index));
        lathe_scope_close(context, scope);
    }
    lathe_purify_arrays_close(
        context, writer, self->labels ? lathe_op_slice(context, self->labels, 0, 0, count) : NULL);
}

static void save_pictures(const job *self) {
    lathe_context *context = self->study->context;
    const char *folder = lathe_artifact(self->study->run, "purified", "purified");
    for (int64_t index = 0; index < self->done && lathe_ok(context); index++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *batch = fetch_batch(self, index);
        for (int64_t i = 0; i < batch->shape[0] && lathe_ok(context); i++) {
            char *path =
                lathe_path_join(folder, self->study->own.names.items[index * self->batch + i]);
            lathe_purify_save_picture(batch, i, path, &context->error);
            free(path);
        }
        lathe_scope_close(context, scope);
    }
}

static void report(const job *self, int64_t count) {
    lathe_purify_study *study = self->study;
    lathe_run *run = study->run;
    const int64_t *before = self->before->data, *after = self->after->data,
                  *labels = study->test.labels;
    char *const *classes = study->classifier.classes.items;
    lathe_csv csv;
    if (!lathe_report_open(run, &csv, "predictions",
                           labels ? "image,before,after,changed,label"
                                  : "image,before,after,changed"))
        return;
    double changed = 0;
    for (int64_t i = 0; i < count; i++) {
        char *name = lathe_image_set_name(study->test.set, study->test.rows[i]);
        changed += before[i] != after[i];
        lathe_csv_text(&csv, name);
        lathe_csv_text(&csv, classes[before[i]]);
        lathe_csv_text(&csv, classes[after[i]]);
        lathe_csv_number(&csv, before[i] != after[i]);
        if (labels)
            lathe_csv_text(&csv, labels[i] < 0 ? NULL : classes[labels[i]]);
        lathe_csv_end_row(&csv);
        free(name);
    }
    lathe_report_close(run, &csv);
    lathe_result(run, "n_images", (double)count);
    lathe_result(run, "noise_sigma",
                 lathe_purify_sigma(lathe_config_number(study->config, "t_star")));
    lathe_result(run, "n_changed", changed);
    if (labels) {
        lathe_result(run, "acc_before", lathe_accuracy(labels, before, count));
        lathe_result(run, "acc_after", lathe_accuracy(labels, after, count));
    }
    if (study->own.names.count)
        save_pictures(self);
    else
        save_arrays(self, count);
}

static void work(lathe_purify_study *study, bool generates) {
    lathe_context *context = study->context;
    const lathe_image_set *set = study->test.set;
    job self = {study, study->test.count, .batch = lathe_config_int(study->config, "batch"),
                .shape = {set->channels, set->height, set->width}};
    self.batches = (self.count - 1) / self.batch + 1;
    self.labels = lathe_purify_labels(context, &study->test);
    self.before = lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(self.count), 0);
    self.after = lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(self.count), 0);
    if (!lathe_purify_train_missing(study, self.batches * (1 + generates)))
        return;
    if (generates)
        generate(&self);
    int64_t numbers = self.batch * self.shape[0] * self.shape[1] * self.shape[2];
    self.purified = lathe_purify_spool_open(context, lathe_run_dir(study->run), self.batches,
                                            numbers * (int64_t)sizeof(float));
    lathe_purify_note_keys(study->config, &self.seen);
    int round = 1;
    do /* a fork may edit a key after the last step */
        purify_all(&self, round++);
    while (follow_edits(&self));
    int64_t count = self.done < self.batches ? self.done * self.batch : self.count;
    if (count && lathe_ok(context))
        report(&self, count);
    lathe_purify_spool_close(&self.purified, lathe_stopping(study->run) || !lathe_ok(context));
    lathe_json_free(self.seen);
}

static void apply(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    bool generates = !lathe_config_has(config, "input");
    lathe_purify_needs needs = {
        "input", .classifier = true, .denoiser = true,
        .limit = generates ? GENERATED_BATCHES * lathe_config_int(config, "batch") : 0};
    lathe_purify_study study;
    if (lathe_purify_study_open(&study, run, needs))
        work(&study, generates);
    lathe_purify_study_free(&study);
}

const lathe_task lathe_purify_apply_task = {
    .name = "purify.apply",
    .summary = "write purified copies of images",
    .params = (const lathe_param *const[]){own_params, lathe_purify_purifier_params,
                                           lathe_purify_data_params, lathe_purify_denoiser_params,
                                           lathe_purify_classifier_params, NULL},
    .views = (const lathe_view_spec[]){{"strip", .title = "Purification", .overview = true},
                                       {"guidance", .title = "Guidance"},
                                       LATHE_PURIFY_TRAINING_VIEW("classifier_loss,denoiser_loss",
                                                                  .overview = false),
                                       {0}},
    .headline = "n_changed",
    .prepare = prepare,
    .allow_edit = lathe_purify_allow_edit,
    .run = apply,
};
