/* lie.register: the rigid motion between two scans, from an encoder that turns with its input. */
#include "base/number.h"
#include "methods/lie/cloud.h"
#include "methods/lie/group.h"
#include "methods/lie/training.h"
#include "nn/loss.h"
#include "numeric/vector.h"
#include "run/out_folder.h"

#include <math.h>

enum { GENERATED_POINTS = 2000, TEST_PAIRS = 40, WATCHED_PAIRS = 6, DRAWN_POINTS = 400 };

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_lie_algebra so3;
    lathe_tensor *source, *moved, *truth; /* the last two may be NULL */
    lathe_tensor *shape;                  /* the source, centred and scaled to the unit cube */
    lathe_tensor *order;                  /* 0, 1, ... between draws of its rows */
    lathe_lie_network encoder;
    lathe_lie_learner learner;
} study;

typedef struct {
    lathe_tensor *source, *moved;
} pair;

static pair draw_pair(study *self, const double r[9], lathe_rng *rng) {
    lathe_context *context = self->context;
    int64_t all = self->shape->shape[0], points = lathe_config_int(self->config, "points");
    points = points < all ? points : all;
    lathe_tensor *chosen = lathe_tensor_empty(context, LATHE_I64, LATHE_SHAPE(points));
    int64_t *rows = chosen->data, *order = self->order->data;
    for (int64_t i = 0; i < chosen->count; i++) {
        int64_t other = i + (int64_t)lathe_rng_below(rng, (uint64_t)(all - i));
        rows[i] = order[other];
        order[other] = order[i];
    }
    /* Only the first places, and those of the chosen rows, have changed. */
    for (int64_t i = 0; i < chosen->count; i++) {
        order[i] = i;
        order[rows[i]] = rows[i];
    }
    lathe_tensor *clouds[2];
    clouds[0] = lathe_op_index_select(context, self->shape, chosen, 0);
    clouds[1] = lathe_lie_cloud_turn(context, clouds[0], r);
    for (int i = 0; i < 2; i++)
        clouds[i] =
            lathe_op_add(context, clouds[i],
                         lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(points, 3), rng,
                                             lathe_config_number(self->config, "noise")));
    return (pair){clouds[0], clouds[1]};
}

static lathe_tensor *pair_loss(void *user, int learner, int64_t count, lathe_rng *rng) {
    (void)learner;
    study *self = user;
    lathe_context *context = self->context;
    lathe_tensor *sum = lathe_tensor_scalar(context, LATHE_F64, 0);
    for (int64_t i = 0; i < count && lathe_ok(context); i++) {
        double r[9];
        lathe_lie_rotation_random(rng, r);
        pair drawn = draw_pair(self, r, rng);
        lathe_tensor *s = lathe_lie_forward(context, &self->encoder,
                                            lathe_lie_cloud_features(context, drawn.source));
        lathe_tensor *t = lathe_lie_forward(context, &self->encoder,
                                            lathe_lie_cloud_features(context, drawn.moved));
        lathe_tensor *found = lathe_lie_op_nearest_rotation(
            context, lathe_op_matmul_transposed(context, t, s, true, false));
        lathe_tensor *wanted = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(1, 3, 3), r);
        sum = lathe_op_add(context, sum, lathe_loss_mse(context, found, wanted));
    }
    return lathe_op_scale(context, sum, 9 / (double)count);
}

static void find_rotation(study *self, bool icp, pair clouds, double r[9]) {
    if (icp)
        lathe_lie_icp(self->context, clouds.source, clouds.moved, r);
    else
        lathe_lie_register(self->context, &self->encoder, clouds.source, clouds.moved, r);
}

static double mean_error(study *self, bool icp, int pairs) {
    lathe_rng rng = lathe_random_of(self->run, "test", "pairs", 0);
    double sum = 0, r[9], found[9];
    for (int i = 0; i < pairs; i++) {
        lathe_arena_mark scope = lathe_scope_open(self->context);
        lathe_lie_rotation_random(&rng, r);
        find_rotation(self, icp, draw_pair(self, r, &rng), found);
        sum += lathe_lie_degrees_between(r, found);
        lathe_scope_close(self->context, scope);
    }
    return sum / pairs;
}

static void measure(void *user) {
    study *self = user;
    lathe_log_series(self->run, "mean_error_deg", mean_error(self, false, WATCHED_PAIRS));
}

/* Panels stand side by side in one chart. Each has the target, and the source turned by r. */
static void add_panel(study *self, lathe_view *view, const char *name, pair clouds,
                      const double r[9]) {
    lathe_context *context = self->context;
    int panel = (int)view->series_count;
    if (panel == 0)
        lathe_view_add_series(view, "target", LATHE_STYLE_USUAL)->colour = LATHE_GREY;
    else
        panel--;
    lathe_view_add_series(view, name, LATHE_STYLE_USUAL)->colour = panel ? panel : 3;
    lathe_tensor *shown[] = {clouds.moved, lathe_lie_cloud_turn(context, clouds.source, r)};
    for (int i = 0; i < 2; i++) {
        lathe_tensor *cloud = lathe_lie_cloud_normalise(context, shown[i], NULL, NULL);
        for (int64_t row = 0; row < cloud->count / 3; row += cloud->shape[0] / DRAWN_POINTS + 1) {
            const double *p = (double *)cloud->data + 3 * row;
            lathe_series_add(view->series[i ? panel + 1 : 0], 3.6 * panel + p[0] + 0.3 * p[1],
                             p[2] + 0.2 * p[1]);
        }
    }
}

static lathe_view *new_panels(study *self, pair clouds, const char *caption) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "Before and after");
    lathe_view_label(view, "x, in RMS radii", "z");
    lathe_replace(&view->caption, caption);
    view->y.min = -2.6;
    view->y.max = 2.6;
    add_panel(self, view, "before", clouds, (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1});
    return view;
}

/* Every angle gets the same points and the same noise, so that only the angle differs. */
static void sweep_frames(study *self, int pairs) {
    static const char *const labels[] = {"Lie Neurons", "ICP"};
    lathe_context *context = self->context;
    lathe_lie_sweep sweep = lathe_lie_sweep_new("degrees apart", "error, degrees",
                                                "ICP, which pairs nearest points, needs a good "
                                                "start. To Lie Neurons all angles are alike.");
    for (int degrees = 0; degrees <= 360 && lathe_ok(context); degrees += LATHE_LIE_SWEEP_STEP) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_rng rng = lathe_random_of(self->run, "test", "sweep", 0);
        double r[9], back[9], found[9], sums[2] = {0}, angle = degrees * M_PI / 180;
        lathe_lie_rotation_exp((double[]){0, angle, 0}, r);
        lathe_lie_rotation_exp((double[]){0, -angle, 0}, back); /* the target stays upright */
        for (int n = 0; n < pairs; n++) {
            pair drawn = draw_pair(self, (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1}, &rng);
            drawn.source = lathe_lie_cloud_turn(context, drawn.source, back);
            lathe_view *scene =
                n ? NULL : new_panels(self, drawn, "From the left: before, Lie Neurons, ICP.");
            for (int icp = 0; icp < 2; icp++) {
                find_rotation(self, icp, drawn, found);
                sums[icp] += lathe_lie_degrees_between(r, found);
                if (scene)
                    add_panel(self, scene, labels[icp], drawn, found);
            }
            if (scene) {
                free(scene->title);
                scene->title = lathe_format("Two noisy scans, %d degrees apart", degrees);
                lathe_lie_sweep_scene(&sweep, scene);
            }
        }
        for (int icp = 0; icp < 2; icp++)
            lathe_lie_sweep_error(&sweep, icp, labels[icp], degrees, sums[icp] / pairs);
        lathe_scope_close(context, scope);
    }
    lathe_lie_sweep_show(self->run, &sweep);
}

static void look(void *user) {
    sweep_frames(user, 1);
}

static void save_rows(study *self, const char *name, const char *file, const double *numbers,
                      int64_t rows, int64_t columns) {
    lathe_draft draft;
    if (!lathe_ok(self->context) ||
        !lathe_draft_open(&draft, lathe_artifact(self->run, name, file), &self->context->error))
        return;
    for (int64_t at = 0; at < rows * columns; at++)
        fprintf(draft.stream, "%s%c", lathe_format_exact(numbers[at]).text,
                (at + 1) % columns ? ' ' : '\n');
    lathe_draft_commit(&draft, LATHE_WRITE_QUICK, &self->context->error);
}

static void align(study *self, pair clouds) {
    lathe_context *context = self->context;
    double r[9], w[3], from[3], to[3], radius, transform[16] = {[15] = 1};
    if (!lathe_lie_register(context, &self->encoder, clouds.source, clouds.moved, r) &&
        lathe_ok(context))
        lathe_warn(self->run, "The shape is symmetric: its code has a rank below 2, so other "
                              "rotations fit as well, and this one may be any.");
    lathe_lie_cloud_normalise(context, clouds.source, from, NULL);
    lathe_lie_cloud_normalise(context, clouds.moved, to, &radius);
    for (int64_t i = 0; i < 3; i++) {
        memcpy(transform + 4 * i, r + 3 * i, 3 * sizeof *r);
        transform[4 * i + 3] = to[i] -= lathe_dot(3, r + 3 * i, from);
    }
    lathe_tensor *aligned = lathe_op_add(context, lathe_lie_cloud_turn(context, clouds.source, r),
                                         lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(3), to));
    double distance = lathe_lie_cloud_distance(context, aligned, clouds.moved);
    lathe_lie_rotation_log(r, w);
    lathe_result(self->run, "angle_deg", lathe_norm(3, w) * 180 / M_PI);
    if (self->truth && lathe_ok(context))
        lathe_result(self->run, "error_deg", lathe_lie_degrees_between(self->truth->data, r));
    lathe_result(self->run, "rms_distance", distance);
    if (distance > 0.1 * radius)
        lathe_warn(self->run,
                   "Once aligned, the scans are still %.0f%% of their radius apart. They must show "
                   "the same whole object, at one scale and a similar density.",
                   100 * distance / radius);
    save_rows(self, "transform", "transform.txt", transform, 4, 4);
    save_rows(self, "aligned", "aligned.xyz", aligned->data, aligned->count / 3, 3);
    lathe_view *view = new_panels(self, clouds, "The two scans before (left) and after (right).");
    add_panel(self, view, "aligned", clouds, r);
    lathe_show(self->run, "clouds", view);
}

static void report(study *self) {
    lathe_context *context = self->context;
    bool before = lathe_no_grad(context, true);
    double r[9];
    if (self->moved) {
        align(self, (pair){self->source, self->moved});
    } else if (!lathe_config_has(self->config, "source")) {
        lathe_rng rng = lathe_random(self->run, "moved");
        lathe_lie_rotation_random(&rng, r);
        self->truth = lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(3, 3), r);
        lathe_result_text(self->run, "source", "generated");
        align(self, (pair){self->source, lathe_lie_cloud_turn(context, self->source, r)});
    } else if (!lathe_lie_register(context, &self->encoder, self->source, self->source, r) &&
               lathe_ok(context)) {
        lathe_warn(self->run, "The shape is symmetric: its code has a rank below 2.");
    }
    lathe_result(self->run, "mean_error_deg", mean_error(self, false, TEST_PAIRS));
    lathe_result(self->run, "mean_error_deg_icp", mean_error(self, true, TEST_PAIRS));
    lathe_json *notes = lathe_json_object();
    lathe_json_set_text(notes, "arch", LATHE_LIE_ENCODER);
    lathe_lie_weights_save(context, lathe_artifact(self->run, "weights", "weights.safetensors"),
                           "lie.register", &self->so3, &self->learner.parameters, notes);
    sweep_frames(self, 3);
    lathe_artifact_view(self->run, "plot", "plot.png", "frames");
    lathe_no_grad(context, before);
}

static lathe_tensor *read_key(study *self, const char *key) {
    lathe_context *context = self->context;
    const char *path = lathe_config_text(self->config, key);
    if (!path || !lathe_ok(context))
        return NULL;
    bool truth = lathe_same(key, "truth");
    lathe_tensor *x = truth ? lathe_lie_read_array(context, path, NULL, NULL)
                            : lathe_lie_cloud_read(context, path);
    if (truth && !(lathe_has_shape(x, LATHE_SHAPE(3, 3)) && lathe_lie_is_rotation(x->data, 1e-2)))
        lathe_refuse(&context->error, "%s is not a 3 x 3 rotation matrix", path);
    if (!lathe_ok(context))
        lathe_error_at(&context->error, "%s", key);
    return x;
}

static bool open_clouds(study *self) {
    lathe_context *context = self->context;
    lathe_rng rng = lathe_random(self->run, "shape");
    self->source = read_key(self, "source");
    self->moved = read_key(self, "moved");
    self->truth = read_key(self, "truth");
    if (!self->source)
        self->source = lathe_lie_cloud_generate(context, GENERATED_POINTS, &rng);
    lathe_tensor *centred = lathe_lie_cloud_normalise(context, self->source, NULL, NULL);
    lathe_tensor *sides = lathe_op_sub(context, lathe_op_max(context, centred, 0, false),
                                       lathe_op_min(context, centred, 0, false));
    self->shape = lathe_op_div(context, centred, lathe_op_max(context, sides, 0, false));
    self->order = lathe_tensor_range(context, LATHE_I64, self->source->shape[0]);
    return lathe_ok(context);
}

static void register_clouds(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "weights.safetensors", lathe_run_error(run)))
        return;
    study self = {run, lathe_run_context(run), lathe_run_config(run), .learner = {.suffix = ""}};
    lathe_parameters *parameters = &self.learner.parameters;
    lathe_rng rng = lathe_random(run, "weights");
    if (lathe_lie_algebra_open(self.context, &self.so3, "so3") && open_clouds(&self) &&
        lathe_lie_encoder_build(self.context, &self.encoder, &self.so3, parameters, &rng) &&
        lathe_lie_start_from_weights(run, parameters) &&
        lathe_lie_train(run,
                        &(lathe_lie_training){&self.learner, 1, &self, pair_loss, measure, look}))
        report(&self);
    lathe_parameters_free(parameters);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "moved") && !lathe_config_has(config, "source"))
        return lathe_refuse(error, "source: is needed (the scan that moved is a copy of)");
    return lathe_config_has(config, "moved") || !lathe_config_has(config, "truth") ||
           lathe_refuse(error, "moved: is needed, as truth is given");
}

static const lathe_param params[] = {
    {"source", LATHE_INPUT, NULL, "a scan: XYZ, CSV, NPY, OBJ or ASCII PLY", LATHE_ESSENTIAL,
     .automatic = "a generated chair"},
    {"moved", LATHE_INPUT, NULL, "the same object in another pose, in any order of points",
     .flags = LATHE_ESSENTIAL},
    {"steps", LATHE_INTEGER, "200", "training steps, which teach the encoder to ignore noise",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LENGTH, .range = "[0,1e9]", .smoke = "8",
     .paper = "5000"},
    {"noise", LATHE_NUMBER, "0.01", "on training and test pairs, as a share of the object's size",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,1]"},
    {"points", LATHE_INTEGER, "256", "points in each cloud of a pair", LATHE_LOG,
     .range = "[4,1e4]", .smoke = "24", .paper = "1024"},
    {"batch", LATHE_INTEGER, "4", "pairs in a step", LATHE_LIVE | LATHE_LOG, .range = "[1,1e3]"},
    {"truth", LATHE_INPUT, .help = "the true rotation as an NPY [3,3], to score against"},
    {0},
};

const lathe_task lathe_lie_register_task = {
    .name = "lie.register",
    .summary = "find the rotation between two scans",
    .params = (const lathe_param *const[]){params, lathe_lie_common_params, NULL},
    .views = (const lathe_view_spec[]){LATHE_LIE_SWEEP_VIEWS("pair", "A noisy pair at that angle"),
                                       {"clouds", .title = "Before and after"},
                                       {"error", "Error on noisy pairs", .series = "mean_error_deg",
                                        .y_label = "degrees", .log_y = true},
                                       {"loss", "Training loss", .series = "loss", .log_y = true},
                                       {0}},
    .headline = "mean_error_deg",
    .prepare = prepare,
    .run = register_clouds,
};
