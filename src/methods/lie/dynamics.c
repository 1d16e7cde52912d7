/* lie.dynamics: how a free body spins, learned through an ODE solver and tested by rolling out. */
#include "base/number.h"
#include "methods/lie/group.h"
#include "methods/lie/spin.h"
#include "methods/lie/training.h"
#include "run/name_list.h"
#include "run/out_folder.h"
#include "run/reporting.h"

#include <math.h>

enum { SIMULATED = 10, TEST_FRAMES = 10, WATCHED_TRACKS = 3, SWEPT_TRACKS = 10, SCENE_POINTS = 80 };

typedef struct {
    lathe_run *run;
    lathe_context *context;
    const lathe_config *config;
    lathe_lie_algebra so3;
    lathe_lie_tracks tracks;
    int64_t trained, tested; /* trajectories: the first ones, and the rest */
    int64_t *windows, window_count;
    int count;
    lathe_lie_learner learners[LATHE_LIE_MOST_LEARNERS];
    lathe_lie_spin_model models[LATHE_LIE_MOST_LEARNERS];
} study;

/* Stretches of the tracks, side by side. One that has ended stands still, with a dt of 0. */
typedef struct {
    int64_t steps, count;
    lathe_tensor *w, *dt; /* [steps + 1, 3, count], [steps, count] */
} stretches;

static stretches cut(study *self, const int64_t *firsts, const int64_t *lengths, int64_t count) {
    int64_t steps = 0;
    for (int64_t i = 0; i < count; i++)
        steps = lengths[i] > steps ? lengths[i] : steps;
    stretches made = {
        steps, count,
        lathe_tensor_empty(self->context, LATHE_F64, LATHE_SHAPE(steps + 1, 3, count)),
        lathe_tensor_full(self->context, LATHE_F64, LATHE_SHAPE(steps, count), 0)};
    double *w = made.w->data, *dt = made.dt->data;
    for (int64_t s = 0; s <= steps && lathe_ok(self->context); s++)
        for (int64_t i = 0; i < count; i++) {
            int64_t row = firsts[i] + (s < lengths[i] ? s : lengths[i]);
            for (int axis = 0; axis < 3; axis++)
                w[(s * 3 + axis) * count + i] = self->tracks.w[3 * row + axis];
            if (s < lengths[i])
                dt[s * count + i] = self->tracks.t[row + 1] - self->tracks.t[row];
        }
    return made;
}

static lathe_tensor *at_step(lathe_context *context, lathe_tensor *all, int64_t step) {
    return lathe_op_reshape(context, lathe_op_slice(context, all, 0, step, step + 1), all->rank - 1,
                            all->shape + 1);
}

static lathe_tensor *window_loss(void *user, int learner, int64_t count, lathe_rng *rng) {
    study *self = user;
    lathe_context *context = self->context;
    int64_t *firsts = lathe_scratch(context, 2 * count, sizeof *firsts);
    if (!firsts)
        return lathe_poison();
    for (int64_t i = 0; i < count; i++) {
        firsts[i] = self->windows[lathe_rng_below(rng, (uint64_t)self->window_count)];
        firsts[count + i] = lathe_config_int(self->config, "window");
    }
    stretches batch = cut(self, firsts, firsts + count, count);
    lathe_lie_spin_field field = lathe_lie_spin_in_frame(context, &self->models[learner], NULL);
    lathe_tensor *w = at_step(context, batch.w, 0),
                 *sum = lathe_tensor_scalar(context, LATHE_F64, 0);
    for (int64_t s = 0; s < batch.steps; s++) {
        w = lathe_lie_spin_step(context, &field, w, at_step(context, batch.dt, s));
        lathe_tensor *miss = lathe_op_sub(context, w, at_step(context, batch.w, s + 1));
        sum = lathe_op_add(context, sum, lathe_op_abs(context, miss));
    }
    return lathe_op_scale(context, lathe_op_mean(context, sum, LATHE_ALL_AXES, false),
                          1 / (double)batch.steps);
}

/* The first `horizon` seconds, and at least a step, of at most so many test trajectories. */
static stretches test_stretches(study *self, int64_t most) {
    int64_t count = self->tested < most ? self->tested : most;
    const int64_t *firsts = self->tracks.starts + self->trained;
    int64_t *lengths = lathe_scratch(self->context, count, sizeof *lengths);
    double horizon = lathe_config_number(self->config, "horizon") * (1 + 1e-9);
    for (int64_t i = 0; lengths && i < count; i++) {
        const double *t = self->tracks.t + firsts[i];
        for (lengths[i] = 1; firsts[i] + lengths[i] + 1 < firsts[i + 1]; lengths[i]++)
            if (t[lengths[i] + 1] - t[0] > horizon)
                break;
    }
    return cut(self, firsts, lengths, lengths ? count : 0);
}

typedef struct {
    lathe_tensor *truth, *w; /* shaped like the stretches' w */
    double error;
} rollout;

/* `rotation` is the frame's, or NULL. */
static rollout roll_out(study *self, int learner, stretches test, const double *rotation) {
    lathe_context *context = self->context;
    lathe_tensor *r =
        rotation ? lathe_tensor_from(context, LATHE_F64, LATHE_SHAPE(3, 3), rotation) : NULL;
    rollout out = {r ? lathe_op_matmul(context, r, test.w) : test.w,
                   lathe_tensor_empty(context, LATHE_F64, test.w->rank, test.w->shape), 0};
    lathe_tensor_assign(context, out.w, out.truth);
    lathe_lie_spin_field field = lathe_lie_spin_in_frame(context, &self->models[learner], r);
    for (int64_t s = 0; s < test.steps && lathe_ok(context); s++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor_assign(context, at_step(context, out.w, s + 1),
                            lathe_lie_spin_step(context, &field, at_step(context, out.w, s),
                                                at_step(context, test.dt, s)));
        lathe_scope_close(context, scope);
    }
    /* The mean absolute miss of a component, along the data's own axes. */
    lathe_tensor *miss = lathe_op_sub(context, out.w, out.truth);
    miss = r ? lathe_op_matmul_transposed(context, r, miss, true, false) : miss;
    miss = lathe_op_mean(context, lathe_op_abs(context, miss), 1, false);
    double moments = 0;
    for (int64_t at = 0; at < test.dt->count; at++)
        if (lathe_tensor_at(test.dt, at) > 0) {
            out.error += lathe_tensor_at(miss, at + test.count);
            moments++;
        }
    out.error /= moments;
    return out;
}

static void emit_errors(study *self, void (*emit)(lathe_run *, const char *, double), int64_t most,
                        int frames) {
    stretches test = test_stretches(self, most);
    for (int i = 0; i < self->count; i++) {
        lathe_rng rng = lathe_random_of(self->run, "test", "frames", 0);
        double sum = 0, rotation[9];
        for (int frame = 0; frame < frames; frame++) {
            lathe_arena_mark scope = lathe_scope_open(self->context);
            lathe_lie_rotation_random(&rng, rotation);
            sum += roll_out(self, i, test, rotation).error;
            lathe_scope_close(self->context, scope);
        }
        const char *suffix = self->learners[i].suffix;
        lathe_lie_emit(self->run, emit, "error", false, suffix,
                       roll_out(self, i, test, NULL).error);
        lathe_lie_emit(self->run, emit, "error", true, suffix, sum / frames);
    }
}

static void measure(void *user) {
    emit_errors(user, lathe_log_series, WATCHED_TRACKS, 1);
}

/* The three components of the first trajectory, under one name. */
static void add_curves(study *self, lathe_view *scene, const char *name, lathe_style style,
                       int colour, stretches test, const lathe_tensor *w) {
    const double *t = self->tracks.t + self->tracks.starts[self->trained];
    int64_t stride = test.steps / (style == LATHE_STYLE_POINTS ? 20 : SCENE_POINTS) + 1;
    for (int axis = 0; axis < 3; axis++) {
        lathe_series *series = lathe_view_add_series(scene, name, style);
        series->colour = colour;
        for (int64_t s = 0; s <= test.steps; s += stride)
            if (s == 0 || lathe_tensor_at(test.dt, (s - 1) * test.count) > 0)
                lathe_series_add(series, t[s] - t[0],
                                 lathe_tensor_at(w, (s * 3 + axis) * test.count));
    }
}

static void sweep_frames(study *self, int64_t most) {
    lathe_context *context = self->context;
    stretches test = test_stretches(self, most);
    /* One scale for every angle, which a diverging baseline cannot flatten. */
    double reach = 1e-12;
    for (int64_t row = 0; row < 3 * (test.steps + 1); row++)
        reach = fmax(reach, 1.6 * fabs(lathe_tensor_at(test.w, row * test.count)));
    lathe_lie_sweep sweep = lathe_lie_sweep_new(
        "degrees turned", "rollout error",
        self->count > 1 && self->learners[1].is_mlp
            ? "An MLP knows only the frame that it saw, 0 and 360. Lie Neurons turn with the frame."
            : "The same spins, seen from turned frames. 0 and 360 are the data's.");
    for (int degrees = 0; degrees <= 360 && lathe_ok(context); degrees += LATHE_LIE_SWEEP_STEP) {
        lathe_arena_mark scope = lathe_scope_open(context);
        double rotation[9];
        lathe_lie_rotation_exp((double[]){0, 0, degrees * M_PI / 180}, rotation);
        lathe_view *scene = lathe_view_new(LATHE_VIEW_LINES, NULL);
        scene->title = lathe_format("Spin at %d degrees", degrees);
        lathe_view_label(scene, "seconds", "wx, wy, wz");
        lathe_replace(&scene->caption, "A test trajectory, rolled out from its first point alone.");
        scene->y.min = -reach;
        scene->y.max = reach;
        lathe_tensor *truth = test.w;
        for (int i = 0; i < self->count; i++) {
            rollout out = roll_out(self, i, test, rotation);
            lathe_lie_sweep_error(&sweep, i, self->learners[i].label, degrees, out.error);
            if (i < 2)
                add_curves(self, scene, self->learners[i].label,
                           i ? LATHE_STYLE_DASHED : LATHE_STYLE_LINE, i + 1, test, out.w);
            truth = out.truth;
        }
        add_curves(self, scene, "true", LATHE_STYLE_POINTS, LATHE_GREY, test, truth);
        lathe_lie_sweep_scene(&sweep, scene);
        lathe_scope_close(context, scope);
    }
    lathe_lie_sweep_show(self->run, &sweep);
}

static void look(void *user) {
    sweep_frames(user, WATCHED_TRACKS);
}

static void save_rollout(study *self) {
    stretches test = test_stretches(self, INT64_MAX);
    rollout out = roll_out(self, 0, test, NULL);
    lathe_csv csv;
    if (!lathe_report_open(self->run, &csv, "rollout",
                           "trajectory,t,wx,wy,wz,wx_true,wy_true,wz_true"))
        return;
    for (int64_t i = 0; i < test.count; i++)
        for (int64_t s = 0; s <= test.steps; s++) {
            if (s && lathe_tensor_at(test.dt, (s - 1) * test.count + i) == 0)
                break;
            lathe_csv_text(&csv, self->tracks.names.items[self->trained + i]);
            lathe_csv_number(&csv, self->tracks.t[self->tracks.starts[self->trained + i] + s]);
            for (int column = 0; column < 6; column++)
                lathe_csv_number(&csv, lathe_tensor_at(column < 3 ? out.w : out.truth,
                                                       (s * 3 + column % 3) * test.count + i));
            lathe_csv_end_row(&csv);
        }
    lathe_report_close(self->run, &csv);
}

static bool read_inertia(const lathe_config *config, double inertia[9], lathe_error *error) {
    static const double station[] = {5410880, -246595, 2967671, -246595, 29457838,
                                     -47804,  2967671, -47804,  26744180};
    memcpy(inertia, station, sizeof station);
    if (!lathe_config_has(config, "inertia") || lathe_config_is(config, "inertia", "iss"))
        return true;
    lathe_strings items = lathe_split(lathe_config_text(config, "inertia"), ',');
    bool ok = items.count == 9;
    for (size_t i = 0; ok && i < 9; i++)
        ok = lathe_number_parse(items.items[i], &inertia[i]);
    lathe_strings_free(&items);
    return ok || lathe_refuse(error, "inertia: takes iss, or 9 numbers row by row, with commas");
}

static bool open_tracks(study *self) {
    lathe_context *context = self->context;
    const char *data = lathe_config_text(self->config, "data");
    lathe_rng rng = lathe_random(self->run, "spins");
    double inertia[9];
    if (data ? !lathe_lie_tracks_read(context, &self->tracks, data)
             : !read_inertia(self->config, inertia, &context->error) ||
                   !lathe_lie_tracks_simulate(context, &self->tracks, inertia, 2 * SIMULATED, &rng))
        return false;
    int64_t count = (int64_t)self->tracks.names.count, *starts = self->tracks.starts;
    int64_t window = lathe_config_int(self->config, "window");
    double share = lathe_config_number(self->config, "test_fraction");
    bool evaluating =
        lathe_config_has(self->config, "weights") && !lathe_config_int(self->config, "steps");
    self->tested = !data        ? SIMULATED
                   : evaluating ? count
                                : (int64_t)fmax(1, floor(share * (double)count + 1e-9));
    self->trained = count - self->tested;
    if (self->trained < !evaluating || !count)
        return lathe_refuse(&context->error, "data: needs at least 2 trajectories, to train on one "
                                             "and test on another; cut a long record in pieces");
    for (int64_t i = self->trained; i < count; i++)
        if (starts[i + 1] - starts[i] < 2)
            return lathe_refuse(&context->error, "data: trajectory '%s' has only one row",
                                self->tracks.names.items[i]);
    self->windows = lathe_scratch(context, starts[count], sizeof *self->windows);
    for (int64_t i = 0; self->windows && i < self->trained; i++)
        for (int64_t row = starts[i]; row + window < starts[i + 1]; row++)
            self->windows[self->window_count++] = row;
    return self->window_count || evaluating ||
           lathe_refuse(&context->error, "window: no training trajectory has %lld rows",
                        (long long)window + 1);
}

static void add_learner(study *self, lathe_lie_spin_kind kind, const char *suffix,
                        const char *label) {
    lathe_rng rng = lathe_random(self->run, "weights");
    lathe_lie_learner *learner = &self->learners[self->count];
    *learner = (lathe_lie_learner){suffix, label, .is_mlp = kind == LATHE_LIE_SPIN_MLP};
    self->models[self->count++] =
        lathe_lie_spin_new(self->context, kind, &self->so3, &learner->parameters, &rng);
}

static void learn(study *self) {
    lathe_context *context = self->context;
    add_learner(self, LATHE_LIE_SPIN_MIX, "", "Lie Neurons");
    if (lathe_lie_has_baseline(self->config, "mlp"))
        add_learner(self, LATHE_LIE_SPIN_MLP, "_mlp", "MLP");
    if (lathe_lie_has_baseline(self->config, "nomix"))
        add_learner(self, LATHE_LIE_SPIN_NOMIX, "_nomix", "no mixing");
    lathe_lie_training training = {self->learners, self->count, self, window_loss, measure, look};
    if (!lathe_lie_start_from_weights(self->run, &self->learners[0].parameters) ||
        (self->window_count && !lathe_lie_train(self->run, &training)))
        return;
    bool before = lathe_no_grad(context, true);
    emit_errors(self, lathe_result, INT64_MAX, TEST_FRAMES);
    lathe_lie_weights_save(context, lathe_artifact(self->run, "weights", "weights.safetensors"),
                           "lie.dynamics", &self->so3, &self->learners[0].parameters,
                           lathe_json_object());
    save_rollout(self);
    sweep_frames(self, SWEPT_TRACKS);
    lathe_artifact_view(self->run, "plot", "plot.png", "frames");
    lathe_no_grad(context, before);
}

static void dynamics(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "weights.safetensors", lathe_run_error(run)))
        return;
    study self = {run, lathe_run_context(run), .config = lathe_run_config(run)};
    if (lathe_lie_algebra_open(self.context, &self.so3, "so3") && open_tracks(&self))
        learn(&self);
    for (int i = 0; i < self.count; i++)
        lathe_parameters_free(&self.learners[i].parameters);
    lathe_strings_free(&self.tracks.names);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    double inertia[9];
    if (lathe_config_has(config, "data") && lathe_config_has(config, "inertia"))
        return lathe_refuse(error, "inertia: simulates a body; give it or data, not both");
    return read_inertia(config, inertia, error) &&
           lathe_name_list_check(config, "baselines", "baseline", "mlp,nomix,none", error);
}

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "a table with the columns trajectory, t, wx, wy, wz",
     .flags = LATHE_ESSENTIAL},
    {"inertia", LATHE_TEXT, "iss", "without data: the space station's, or 9 numbers",
     LATHE_ESSENTIAL | LATHE_FRESH, .yields_to = "data"},
    {"steps", LATHE_INTEGER, "1000", "training steps", LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LENGTH,
     .range = "[0,1e9]", .smoke = "12", .paper = "10000"},
    {"horizon", LATHE_NUMBER, "5", "how far the test rolls out", LATHE_ESSENTIAL | LATHE_LOG,
     .range = "(0,inf)", .unit = "s", .smoke = "0.1"},
    {"batch", LATHE_INTEGER, "20", "windows in a step", LATHE_LIVE | LATHE_LOG, .range = "[1,1e6]"},
    {"window", LATHE_INTEGER, "2", "solver steps in a training window", LATHE_FRESH,
     .range = "[1,1e4]"},
    {"test_fraction", LATHE_NUMBER, "0.2",
     "the share of data's trajectories held out, from the end", LATHE_FRESH, .range = "[0,1)"},
    {"baselines", LATHE_TEXT, "mlp,nomix", "any of mlp and nomix (no mixing), or none",
     .flags = LATHE_FRESH},
    {0},
};

const lathe_task lathe_lie_dynamics_task = {
    .name = "lie.dynamics",
    .summary = "learn how a free body spins, in any frame",
    .params = (const lathe_param *const[]){params, lathe_lie_common_params, NULL},
    .views =
        (const lathe_view_spec[]){
            LATHE_LIE_SWEEP_VIEWS("spin", "Spin in the turned frame"),
            {"error", "Rollout error",
             .series = "error,error_conj,error_mlp,error_conj_mlp,error_nomix,error_conj_nomix",
             .caption = "conj: in a random frame.", .log_y = true},
            {"loss", "Training loss", .series = "loss,loss_mlp,loss_nomix", .log_y = true},
            {0}},
    .headline = "error_conj",
    .prepare = prepare,
    .run = dynamics,
};
