/* The scores, views and files of lie.fit. */
#include "base/number.h"
#include "io/npy_writer.h"
#include "learn/split.h"
#include "methods/lie/group.h"
#include "methods/lie/study.h"
#include "nn/loss.h"
#include "numeric/vector.h"

#include <math.h>

enum { WATCHED_ROWS = 200, SWEPT_ROWS = 1000, SCENE_POINTS = 150 };

/* At most so many samples, spread evenly. */
static lathe_lie_samples some(lathe_context *context, lathe_lie_samples all, int64_t most) {
    int64_t n = all.x->shape[0];
    if (n <= most)
        return all;
    lathe_tensor *rows = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(most));
    for (int64_t i = 0; i < rows->count; i++)
        ((int64_t *)rows->data)[i] = lathe_spread_row(i, n, most);
    return lathe_lie_samples_at(context, all, rows);
}

static const char *score_name(const lathe_lie_study *self) {
    return self->classes ? "acc" : "mse";
}

static double score(lathe_lie_study *self, lathe_tensor *outputs, lathe_tensor *y) {
    lathe_context *context = self->context;
    if (!self->classes)
        return lathe_tensor_item(context, lathe_loss_mse(context, outputs, y));
    lathe_tensor *chosen = lathe_op_argmax(context, outputs, 1, false);
    double right = 0;
    for (int64_t i = 0; i < chosen->count; i++)
        right += lathe_tensor_at(chosen, i) == lathe_tensor_at(y, i);
    return right / (double)y->count;
}

static void emit_scores(lathe_lie_study *self, void (*emit)(lathe_run *, const char *, double),
                        int64_t most) {
    lathe_lie_samples sides[] = {some(self->context, self->test, most),
                                 some(self->context, self->moved, most)};
    for (int i = 0; i < self->count; i++)
        for (int side = 0; side < 2 && sides[side].y; side++) {
            double value =
                score(self, lathe_lie_study_forward(self, i, sides[side].x), sides[side].y);
            lathe_lie_emit(self->run, emit, score_name(self), side, self->learners[i].suffix,
                           value);
            if (i == 0 && side == 1) /* the headline, which falls for every kind of target */
                emit(self->run, "error_conj", self->classes ? 1 - value : value);
        }
}

void lathe_lie_study_measure(void *study) {
    emit_scores(study, lathe_log_series, WATCHED_ROWS);
}

static lathe_view *new_scene(const lathe_lie_study *self, int degrees) {
    lathe_view *scene = lathe_view_new(self->classes ? LATHE_VIEW_BARS : LATHE_VIEW_SCATTER, NULL);
    scene->title = lathe_format("%s at %d degrees",
                                self->classes ? "Accuracy by class" : "Predictions", degrees);
    if (!self->classes) {
        lathe_view_label(scene, self->test.y ? "true" : "predicted in the data's frame",
                         "predicted");
        lathe_replace(&scene->caption, "Right answers lie on the diagonal.");
        return scene;
    }
    lathe_view_label(scene, NULL, "share right");
    scene->y.max = 1;
    for (int64_t c = 0; c < self->classes->count && c < 40; c++)
        lathe_strings_take(&scene->rows,
                           lathe_format("class %.0f", lathe_tensor_at(self->classes, c)));
    return scene;
}

static void add_to_scene(lathe_lie_study *self, lathe_view *scene, int learner,
                         lathe_tensor *outputs, lathe_tensor *y) {
    lathe_series *series =
        lathe_view_add_series(scene, self->learners[learner].label, LATHE_STYLE_USUAL);
    if (!self->classes) {
        series->colour = learner + 1;
        /* Each goes beneath the one before, as the MLP's cloud would hide the thin diagonal. */
        scene->series[learner] = scene->series[0];
        scene->series[0] = series;
        for (int64_t at = 0; at < y->count; at += (y->count / SCENE_POINTS) | 1)
            lathe_series_add(series, lathe_tensor_at(y, at), lathe_tensor_at(outputs, at));
        return;
    }
    lathe_tensor *chosen = lathe_op_argmax(self->context, outputs, 1, false);
    for (size_t c = 0; c < scene->rows.count; c++) {
        double members = 0, right = 0;
        for (int64_t i = 0; i < chosen->count; i++)
            if (lathe_tensor_at(y, i) == (double)c) {
                members++;
                right += lathe_tensor_at(chosen, i) == (double)c;
            }
        lathe_series_add(series, (double)c, right / members);
    }
}

/* The caption says what this chart shows, which is not always a hump. */
static const char *lesson(const lathe_lie_study *self, const lathe_view *errors, bool stretch) {
    if (errors->series_count < 2)
        return "The same samples, seen from other frames. 0 and 360 are the data's.";
    const lathe_series *mlp = errors->series[1];
    bool hump = false;
    for (size_t i = 0; i < mlp->count; i++)
        hump = hump || mlp->y[i] > 1.5 * mlp->y[0];
    if (!hump)
        return "The MLP has no hump: its samples came from every frame, or it has learned little.";
    return stretch && self->network.head == LATHE_LIE_EQUIVARIANT
               ? "An MLP knows only the frame that it saw, 0 and 360. Lie Neurons' error is just "
                 "stretched with the frame."
               : "An MLP knows only the frame that it saw, 0 and 360. Lie Neurons cannot tell "
                 "frames apart.";
}

static void sweep_frames(lathe_lie_study *self, int64_t most) {
    lathe_context *context = self->context;
    lathe_lie_samples samples = some(context, self->test, most);
    bool labelled = samples.y, stretch = !self->rotations && self->algebra.positive;
    /* With no targets, the answers in the data's own frame stand in for them. */
    if (!labelled) {
        samples.y = lathe_lie_study_forward(self, 0, samples.x);
        samples.y = self->classes ? lathe_op_argmax(context, samples.y, 1, false) : samples.y;
    }
    lathe_lie_sweep sweep =
        lathe_lie_sweep_new(stretch ? "degrees, with a stretch" : "degrees turned",
                            !labelled       ? "change from the data's frame"
                            : self->classes ? "share misclassified"
                                            : "mean squared error",
                            NULL);
    for (int degrees = 0; degrees <= 360 && lathe_ok(context); degrees += LATHE_LIE_SWEEP_STEP) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_lie_samples turned = lathe_lie_study_move(
            self, lathe_lie_turned_frame(context, &self->algebra, degrees, stretch), samples);
        lathe_view *scene = new_scene(self, degrees);
        for (int i = 0; i < self->count; i++) {
            lathe_tensor *outputs = lathe_lie_study_forward(self, i, turned.x);
            double value = score(self, outputs, turned.y);
            lathe_lie_sweep_error(&sweep, i, self->learners[i].label, degrees,
                                  self->classes ? 1 - value : value);
            if (i < 2)
                add_to_scene(self, scene, i, outputs, turned.y);
        }
        lathe_lie_sweep_scene(&sweep, scene);
        lathe_scope_close(context, scope);
    }
    if (lathe_ok(context))
        lathe_replace(&sweep.errors->caption, lesson(self, sweep.errors, stretch));
    lathe_lie_sweep_show(self->run, &sweep);
}

void lathe_lie_study_look(void *study) {
    sweep_frames(study, WATCHED_ROWS);
}

static void report_bch(lathe_lie_study *self) {
    lathe_tensor *x = self->test.x;
    for (int i = 0; i < self->count; i++)
        lathe_lie_emit(self->run, lathe_result, "frob", false, self->learners[i].suffix,
                       lathe_lie_bch_error(self->context, x, lathe_lie_study_forward(self, i, x)));
    for (int order = 1; order <= 3; order++)
        lathe_lie_emit(
            self->run, lathe_result, "frob_order", false, (char[]){(char)('0' + order), 0},
            lathe_lie_bch_error(self->context, x,
                                lathe_lie_bch_series(self->context, &self->algebra, x, order)));
}

static void warn_of_poor_fit(lathe_lie_study *self, lathe_tensor *outputs) {
    lathe_context *context = self->context;
    lathe_tensor *x = self->test.x, *y = self->test.y;
    if (!y || self->classes || y->shape[0] < 10 || lathe_stopping(self->run) ||
        !lathe_config_has(self->config, "data"))
        return;
    lathe_tensor *mean =
        lathe_op_broadcast(context, lathe_op_mean(context, y, 0, true), y->rank, y->shape);
    if (!(score(self, outputs, y) < 0.9 * score(self, mean, y)) && lathe_ok(context))
        lathe_warn(
            self->run,
            "The network does little or no better than the mean of y. Check head and arch, "
            "or rescale x by one factor: its entries are about %s, and near 0.3 suits.",
            lathe_format_short(lathe_norm(x->count, x->data) / sqrt((double)x->count), 2).text);
}

static void save(lathe_lie_study *self, lathe_tensor *outputs) {
    lathe_context *context = self->context;
    lathe_json *notes = lathe_json_object();
    lathe_json_set_text(notes, "arch", self->arch);
    lathe_json_set_text(notes, "head", lathe_lie_head_names[self->network.head]);
    if (self->classes) {
        lathe_buffer names = {0};
        for (int64_t c = 0; c < self->classes->count; c++)
            lathe_buffer_format(&names, "%s%.0f", c ? "," : "", lathe_tensor_at(self->classes, c));
        lathe_json_set_text(notes, "classes", lathe_buffer_text(&names));
        lathe_buffer_free(&names);
        outputs = lathe_op_index_select(context, lathe_op_cast(context, self->classes, LATHE_I64),
                                        lathe_op_argmax(context, outputs, 1, false), 0);
    }
    if (!lathe_lie_weights_save(context,
                                lathe_artifact(self->run, "weights", "weights.safetensors"),
                                "lie.fit", &self->algebra, &self->learners[0].parameters, notes))
        return;
    lathe_npy_save(lathe_artifact(self->run, "predictions", "predictions.npy"),
                   lathe_tensor_array(outputs), &context->error);
    if (self->test_rows)
        lathe_npy_save(lathe_artifact(self->run, "test_rows", "test_rows.npy"),
                       lathe_tensor_array(self->test_rows), &context->error);
}

void lathe_lie_study_report(lathe_lie_study *self) {
    lathe_context *context = self->context;
    bool before = lathe_no_grad(context, true);
    emit_scores(self, lathe_result, INT64_MAX);
    if (lathe_config_is(self->config, "problem", "bch"))
        report_bch(self);
    lathe_result(
        self->run, "equiv_error",
        lathe_lie_equivariance_error(context, &self->network, self->test.x, self->test_frames));
    for (int i = 0; i < self->count; i++)
        lathe_lie_emit(self->run, lathe_result, "n_params", false, self->learners[i].suffix,
                       (double)lathe_parameters_size(&self->learners[i].parameters));
    lathe_tensor *outputs = lathe_lie_study_forward(self, 0, self->test.x);
    if (lathe_ok(context) && !isfinite(lathe_norm(outputs->count, outputs->data)))
        lathe_warn(self->run, "Some predictions overflow: rescale the data by one factor.");
    warn_of_poor_fit(self, outputs);
    save(self, outputs);
    sweep_frames(self, SWEPT_ROWS);
    lathe_artifact_view(self->run, "plot", "plot.png", "frames");
    lathe_no_grad(context, before);
}
