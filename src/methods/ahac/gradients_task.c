/* Two estimates of the gradient of E loss(theta + w), for normal w: the mean of exact gradients
 * (first order), and the mean of (loss(theta + w) - loss(theta)) w / sigma^2 (zeroth order). */
#include "methods/ahac/ball.h"
#include "methods/ahac/setup.h"
#include "methods/ahac/tasks.h"

#include "numeric/special.h"
#include "run/reporting.h"

#include <math.h>

enum { SHAPING = LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG, FAN = 24 };

static const lathe_param params[] = {
    {"scene", LATHE_CHOICE, "ball", "a ball that bounces at a wall, or a steep step",
     LATHE_ESSENTIAL | LATHE_FRESH, .choices = "ball,step"},
    {"samples", LATHE_INTEGER, "1024", "draws of the noise", SHAPING, "[2,1e6]", .smoke = "64"},
    {"sigma", LATHE_NUMBER, "0.1", "the deviation of the noise on theta", SHAPING,
     .range = "[1e-9,100]"},
    {"horizon", LATHE_INTEGER, "40", "ball: steps of 1/60 s", SHAPING, .range = "[1,1000]"},
    {"velocity", LATHE_NUMBERS, "5,-5", "ball: theta, its launch velocity in x and z", LATHE_FRESH,
     "[-100,100]", .unit = "m/s"},
    {"ke", LATHE_NUMBER, "1e4", "ball: the contact's stiffness", SHAPING, "(0,1e6]", .unit = "N/m"},
    {"kd", LATHE_NUMBER, "100", "ball: the contact's damping, for each metre of depth", LATHE_FRESH,
     .range = "[0,1e6]"},
    {"wall_height", LATHE_NUMBER, "1.3", "ball: 0 for no wall", LATHE_FRESH, "[0,100]",
     .unit = "m"},
    {"theta", LATHE_NUMBER, "0", "step: where the gradient is wanted", LATHE_FRESH,
     .range = "[-1e6,1e6]"},
    {"width", LATHE_NUMBER, "0.005", "step: the width of its slope", LATHE_FRESH | LATHE_LOG,
     .range = "[1e-12,1e6]"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_json_count(lathe_config_list(config, "velocity")) == 2 ||
           lathe_refuse(error, "velocity: needs two numbers, x and z");
}

/* Welford's running mean and sum of squared gaps. */
typedef struct {
    double count, mean, squares;
} tally;

static void tally_add(tally *t, double x) {
    double gap = x - t->mean;
    t->mean += gap / ++t->count;
    t->squares += gap * (x - t->mean);
}

static double variance(const tally *t) {
    return t->squares / (t->count - 1);
}

/* What is known of one horizon. */
enum { LOSS, GRAD_X, GRAD_Z, VAR_FO, VAR_ZO, ERROR, TOUCHED, COLUMNS };

/* Ball 0 has no noise. */
typedef struct {
    lathe_run *run;
    int balls, shown;
    double sigma, *noise; /* [balls, 2] */
    lathe_ahac_program program;
    lathe_ahac_lanes *registers, *states;
    double *rows, *paths; /* [horizon, COLUMNS] and [horizon + 1, FAN, 2] */
    int64_t done;
} throws;

static lathe_ahac_lanes *block_of(const throws *t, int ball) {
    return t->states + (int64_t)(ball / AHAC_LANES) * AHAC_BALL_SIZE;
}

static void note_places(throws *t) {
    for (int i = 0; i < 2 * t->shown; i++)
        t->paths[t->done * 2 * FAN + i] = block_of(t, i / 2)[i % 2].lane[i / 2 % AHAC_LANES];
}

static void advance(throws *t) {
    for (int ball = 0; ball < t->balls; ball += AHAC_LANES)
        lathe_ahac_ball_step(&t->program, t->registers, block_of(t, ball));
    double *row = t->rows + t->done++ * COLUMNS;
    note_places(t);
    row[LOSS] = lathe_ahac_ball_loss(t->states, 0, row + GRAD_X);
    row[TOUCHED] = t->states[AHAC_BALL_DEPTHS].lane[0] > 0;
    tally first[2] = {0}, zeroth[2] = {0};
    for (int ball = 1; ball < t->balls; ball++) {
        double gradient[2],
            loss = lathe_ahac_ball_loss(block_of(t, ball), ball % AHAC_LANES, gradient);
        for (int i = 0; i < 2; i++) {
            tally_add(&first[i], gradient[i]);
            tally_add(&zeroth[i],
                      (loss - row[LOSS]) * t->noise[2 * ball + i] / (t->sigma * t->sigma));
        }
    }
    row[VAR_FO] = variance(&first[0]) + variance(&first[1]);
    row[VAR_ZO] = variance(&zeroth[0]) + variance(&zeroth[1]);
    row[ERROR] = hypot(first[0].mean - zeroth[0].mean, first[1].mean - zeroth[1].mean);
}

static int64_t first_contact(const throws *t) {
    for (int64_t i = 0; i < t->done; i++)
        if (t->rows[i * COLUMNS + TOUCHED])
            return i + 1;
    return 0;
}

static lathe_series *add_coloured(lathe_view *view, const char *name, int colour) {
    lathe_series *series = lathe_view_add_series(view, name, LATHE_STYLE_USUAL);
    series->colour = colour;
    return series;
}

static void show_paths(const throws *t) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCENE, "Throws with noise on their velocity");
    lathe_view_label(view, "m", NULL);
    lathe_series *fan = add_coloured(view, "with noise", LATHE_GREY),
                 *wall = add_coloured(view, "wall", 3);
    lathe_series *plain = add_coloured(view, "without noise", 1),
                 *balls = add_coloured(view, "balls", 2);
    for (int ball = 0; ball < t->shown; ball++) {
        const double *at = t->paths + 2 * (int64_t)ball;
        for (int64_t i = 0; i <= t->done; i++)
            lathe_series_add(ball ? fan : plain, at[i * 2 * FAN], at[i * 2 * FAN + 1]);
        lathe_series_add(fan, NAN, NAN);
        at += t->done * 2 * FAN;
        double radius = AHAC_BALL_RADIUS / (ball ? 4 : 1);
        lathe_series_add_band(balls, at[0], at[1], at[1] - radius, at[1] + radius);
        lathe_series_add_band(balls, NAN, NAN, NAN, NAN);
    }
    double height = lathe_config_number(lathe_run_config(t->run), "wall_height");
    for (int i = 0; height > 0 && i < 4; i++)
        lathe_series_add(wall, i < 2 ? AHAC_WALL_LEFT : AHAC_WALL_RIGHT, i % 3 ? height : 0);
    lathe_series_add_band(add_coloured(view, "target", 4), AHAC_TARGET_X, AHAC_TARGET_Z,
                          AHAC_TARGET_Z - AHAC_BALL_RADIUS / 2,
                          AHAC_TARGET_Z + AHAC_BALL_RADIUS / 2);
    lathe_view_mark(view, LATHE_MARK_POINT, AHAC_TARGET_X + 5 * AHAC_BALL_RADIUS, AHAC_TARGET_Z,
                    "target");
    view->y.min = 0;
    lathe_show(t->run, "scene", view);
}

static void show_variances(const throws *t) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Variance of one sample");
    lathe_view_label(view, "horizon", NULL);
    lathe_replace(&view->caption,
                  "Exact gradients are far steadier until the ball meets something stiff.");
    view->y.log = true;
    for (int column = VAR_FO; column <= VAR_ZO; column++) {
        lathe_series *series =
            add_coloured(view, column == VAR_FO ? "first order" : "zeroth order", 0);
        for (int64_t i = 0; i < t->done; i++)
            lathe_series_add(series, (double)i + 1, t->rows[i * COLUMNS + column]);
    }
    if (first_contact(t))
        lathe_view_mark(view, LATHE_MARK_X_RULE, (double)first_contact(t), NAN, "contact");
    lathe_show(t->run, "estimates", view);
}

static void report_throws(const throws *t) {
    static const char *const names[] = {"loss", "grad_x", "grad_z", "var_fo", "var_zo", "error"};
    for (int i = LOSS; i <= ERROR; i++)
        lathe_result(t->run, names[i], t->rows[(t->done - 1) * COLUMNS + i]);
    int64_t contact = first_contact(t);
    if (contact)
        lathe_result(t->run, "first_contact", (double)contact);
    if (contact > 2) {
        lathe_result(t->run, "var_fo_before", t->rows[(contact - 3) * COLUMNS + VAR_FO]);
        lathe_result(t->run, "error_before", t->rows[(contact - 3) * COLUMNS + ERROR]);
    }
    show_paths(t);
    show_variances(t);
    lathe_csv csv;
    if (!lathe_report_open(t->run, &csv, "curve", "horizon,loss,grad_x,grad_z,var_fo,var_zo,error"))
        return;
    for (int64_t h = 0; h < t->done; h++) {
        lathe_csv_number(&csv, (double)h + 1);
        for (int i = LOSS; i <= ERROR; i++)
            lathe_csv_number(&csv, t->rows[h * COLUMNS + i]);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(t->run, &csv);
}

static void throw_balls(throws *t, int64_t horizon, int64_t lanes) {
    const lathe_json *velocity = lathe_config_list(lathe_run_config(t->run), "velocity");
    lathe_rng rng = lathe_random(t->run, "noise");
    for (int ball = 0; ball < t->balls; ball++) {
        double launch[2];
        for (int i = 0; i < 2; i++) {
            t->noise[2 * ball + i] = ball ? t->sigma * lathe_rng_normal(&rng) : 0;
            launch[i] = lathe_json_at(velocity, (size_t)i)->number + t->noise[2 * ball + i];
        }
        lathe_ahac_ball_launch(block_of(t, ball), ball % AHAC_LANES, launch);
    }
    note_places(t);
    lathe_stage_open(t->run, "throws");
    lathe_keep(t->run, "states", lathe_vector(LATHE_F64, t->states, lanes * AHAC_BALL_SIZE));
    lathe_keep(t->run, "rows", lathe_vector(LATHE_F64, t->rows, horizon * COLUMNS));
    lathe_keep(t->run, "paths", lathe_vector(LATHE_F64, t->paths, (horizon + 1) * 2 * FAN));
    lathe_keep(t->run, "done", lathe_vector(LATHE_I64, &t->done, 1));
    if (lathe_stage_enter(t->run))
        for (int64_t step; lathe_step(t->run, horizon, &step);) {
            advance(t);
            if (lathe_show_due(t->run)) {
                show_paths(t);
                show_variances(t);
            }
        }
    lathe_stage_close(t->run);
    if (t->done && lathe_ok(lathe_run_context(t->run)))
        report_throws(t);
}

static void study_ball(lathe_run *run, int samples, double sigma) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    size_t horizon = (size_t)lathe_config_int(config, "horizon"),
           lanes = ((size_t)samples / AHAC_LANES + 1) * AHAC_LANES;
    throws t = {run, samples + 1, samples < FAN ? samples + 1 : FAN, .sigma = sigma};
    t.program = lathe_ahac_ball_program(lathe_config_number(config, "ke"),
                                        lathe_config_number(config, "kd"),
                                        lathe_config_number(config, "wall_height"));
    t.registers = lathe_ahac_registers_new(t.program.registers, error);
    t.noise = lathe_alloc_data(2 * lanes, sizeof(double), error);
    t.states = lathe_alloc_data(lanes * AHAC_BALL_SIZE, sizeof(double), error);
    t.rows = lathe_alloc(horizon * COLUMNS, sizeof(double));
    t.paths = lathe_alloc((horizon + 1) * 2 * FAN, sizeof(double));
    if (!error->code)
        throw_balls(&t, (int64_t)horizon, (int64_t)lanes);
    lathe_ahac_program_free(&t.program);
    free(t.registers);
    free(t.noise);
    free(t.states);
    free(t.rows);
    free(t.paths);
}

static double step_loss(double theta, double width) {
    return fmin(fmax(2 * theta / width, -1), 1);
}

static void show_step(lathe_run *run, double theta, double width, double sigma) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "The step");
    lathe_view_label(view, "theta", "loss");
    lathe_series *series = add_coloured(view, "loss", 0);
    double reach = fabs(theta) + 3 * sigma + width;
    const double corners[] = {-reach, -width / 2, width / 2, reach};
    for (int i = 0; i < 4; i++)
        lathe_series_add(series, corners[i], i < 2 ? -1 : 1);
    lathe_view_mark(view, LATHE_MARK_POINT, theta, step_loss(theta, width), "theta");
    lathe_show(run, "scene", view);
}

static void study_step(lathe_run *run, int samples, double sigma) {
    double theta = lathe_config_number(lathe_run_config(run), "theta"),
           width = lathe_config_number(lathe_run_config(run), "width");
    double truth = 2 / width *
                   (lathe_normal_cdf((width / 2 - theta) / sigma) -
                    lathe_normal_cdf((-width / 2 - theta) / sigma));
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Estimates of the gradient");
    lathe_view_label(view, "samples", NULL);
    lathe_replace(&view->caption,
                  "First order stays at 0 until a sample lands on the slope, and then leaps.");
    lathe_series *by_first = add_coloured(view, "first order", 0),
                 *by_zeroth = add_coloured(view, "zeroth order", 0);
    lathe_rng rng = lathe_random(run, "noise");
    tally first = {0}, zeroth = {0};
    for (int i = 1; i <= samples; i++) {
        double w = sigma * lathe_rng_normal(&rng);
        tally_add(&first, fabs(theta + w) < width / 2 ? 2 / width : 0);
        tally_add(&zeroth,
                  (step_loss(theta + w, width) - step_loss(theta, width)) * w / (sigma * sigma));
        if (i % (samples / 2000 + 1) == 0 || i == samples) {
            lathe_series_add(by_first, i, first.mean);
            lathe_series_add(by_zeroth, i, zeroth.mean);
        }
    }
    lathe_view_mark(view, LATHE_MARK_Y_RULE, NAN, truth, "true");
    lathe_result(run, "true_grad", truth);
    lathe_result(run, "fo", first.mean);
    lathe_result(run, "zo", zeroth.mean);
    lathe_result(run, "var_fo", variance(&first));
    lathe_result(run, "var_zo", variance(&zeroth));
    lathe_result(run, "error", fabs(first.mean - zeroth.mean));
    show_step(run, theta, width, sigma);
    lathe_show(run, "estimates", view);
    lathe_artifact_view(run, "curve", "curve.csv", "estimates");
}

static void run_gradients(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    (lathe_config_is(config, "scene", "ball") ? study_ball : study_step)(
        run, (int)lathe_config_int(config, "samples"), lathe_config_number(config, "sigma"));
}

static const lathe_view_spec views[] = {
    {"scene", "The scene", .overview = true},
    {"estimates", "The two estimates", .overview = true},
    {0},
};

const lathe_task lathe_ahac_gradients_task = {
    .name = "ahac.gradients",
    .summary = "show why gradients through stiff contact mislead",
    .params = (const lathe_param *const[]){params, lathe_ahac_out_params, NULL},
    .views = views,
    .headline = "error",
    .prepare = prepare,
    .run = run_gradients,
};
