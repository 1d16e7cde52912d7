/* Small tasks that use every part of the run engine. Linking this file registers them. */
#include "base/clock.h"
#include "run/run.h"

#include <math.h>

static const lathe_param shared_params[] = {
    {"steps", LATHE_INTEGER, "200", "steps a loop", .flags = LATHE_LENGTH, .range = "[1,inf)",
     .smoke = "40"},
    {"lr", LATHE_NUMBER, "0.1", "step size", .flags = LATHE_LIVE | LATHE_LOG, .range = "(0,10]"},
    {"width", LATHE_INTEGER, "4", "weights", .flags = LATHE_FRESH, .range = "[1,100000]"},
    {"secure", LATHE_BOOLEAN, "false", "draw from a secret key", .flags = 0},
    {0},
};

static const lathe_param walk_params[] = {
    {"extra", LATHE_INTEGER, "0", "more steps", .flags = LATHE_LIVE | LATHE_LENGTH},
    {"shove", LATHE_NUMBER, NULL, "adds to the first weight", .flags = LATHE_COMMAND},
    {"data", LATHE_INPUT, NULL, "a file whose first byte is the goal", .flags = 0},
    {"robot", LATHE_OUTPUT, NULL, "a file that gets a line every 10 steps", .flags = LATHE_EFFECT},
    {"stall", LATHE_INTEGER, NULL, "a step that never ends", .flags = 0},
    {"out", LATHE_OUTPUT, NULL, "a folder for the artefacts", .flags = 0},
    {0},
};

/* One noisy step of descent on |w - goal|^2 / 2, with momentum. Diverges for a large lr. */
static double descend(lathe_run *run, double *weights, double *velocity, int64_t width,
                      double goal) {
    double lr = lathe_config_number(lathe_run_config(run), "lr"), loss = 0;
    lathe_rng noise = lathe_random(run, "noise");
    for (int64_t i = 0; i < width; i++) {
        loss += (weights[i] - goal) * (weights[i] - goal) / 2;
        velocity[i] = 0.5 * velocity[i] + weights[i] - goal + 0.1 * lathe_rng_normal(&noise);
        weights[i] -= lr * velocity[i];
    }
    return (float)loss;
}

static double *zeros(lathe_run *run, int64_t count) {
    double *values = lathe_arena_alloc(&lathe_run_context(run)->arena, (size_t)count,
                                       sizeof *values, lathe_run_error(run));
    return memset(values, 0, (size_t)count * sizeof *values);
}

static lathe_json *move_robot(void *path, lathe_error *error) {
    FILE *file = fopen(path, "a");
    if (!file)
        return lathe_fail_errno(error, LATHE_FAILED, "robot"), NULL;
    fputs("move\n", file);
    fclose(file);
    return lathe_json_number(fmod(lathe_wall_time(), 1));
}

static double read_goal(lathe_run *run) {
    const char *path = lathe_config_text(lathe_run_config(run), "data");
    char *text = path ? lathe_file_read(path, NULL, lathe_run_error(run)) : NULL;
    double goal = text ? text[0] : 3;
    free(text);
    return goal;
}

static void show_weights(lathe_run *run, const double *weights, int64_t width) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "weights");
    for (int64_t i = 0; i < width && i < 4; i++)
        lathe_view_add_bar(view, (char[]){(char)('a' + i), '\0'}, weights[i], NULL);
    lathe_show(run, "weights", view);
}

static void meet_the_world(lathe_run *run, int64_t t, double *weights) {
    const lathe_config *config = lathe_run_config(run);
    for (const lathe_json *shove; (shove = lathe_command(run, "shove"));)
        weights[0] += shove->number;
    if (lathe_config_has(config, "robot") && t % 10 == 0)
        weights[0] += lathe_json_to_number(
            lathe_effect(run, "move", move_robot, (void *)lathe_config_text(config, "robot")), 0);
    if (lathe_run_is_secure(run) && t % 10 == 0)
        lathe_spend(run, lathe_json_object());
    while (lathe_config_has(config, "stall") && t == lathe_config_int(config, "stall") &&
           lathe_ok(lathe_run_context(run)))
        lathe_sleep(0.01);
}

static void walk(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    int64_t width = lathe_config_int(config, "width");
    double goal = read_goal(run), *weights = zeros(run, width), *velocity = zeros(run, width);
    lathe_result(run, "first_lr", lathe_config_number(config, "lr"));
    lathe_stage_open(run, "walk");
    lathe_keep(run, "weights", lathe_vector(LATHE_F64, weights, width));
    if (lathe_stage_enter(run)) {
        lathe_keep(run, "velocity", lathe_vector(LATHE_F64, velocity, width));
        lathe_log(run, "setting out");
        for (int64_t t; lathe_step(
                 run, lathe_config_int(config, "steps") + lathe_config_int(config, "extra"), &t);) {
            meet_the_world(run, t, weights);
            lathe_log_series(run, "loss", descend(run, weights, velocity, width, goal));
            if (t % 10 == 0)
                show_weights(run, weights, width);
        }
    }
    lathe_stage_close(run);
    lathe_result(run, "weight", weights[0]);
    lathe_result(run, "last_lr", lathe_config_number(config, "lr"));
    lathe_result(run, "spent", (double)lathe_json_count(lathe_spent(run)));
    lathe_result(run, "seconds", lathe_clock());
    lathe_artifact_text(run, "note", "note.txt", "walked\n");
    lathe_artifact_view(run, "curve", "curve.csv", "loss");
}

static double train_baseline(lathe_run *run, const char *name, double goal) {
    const lathe_config *config = lathe_run_config(run);
    int64_t width = lathe_config_int(config, "width");
    double *weights = zeros(run, width), *velocity = zeros(run, width);
    double best = INFINITY, lr_before = lathe_config_number(config, "lr");
    lathe_json *records = lathe_json_array();
    lathe_stage_open(run, "%s", name);
    if (lathe_same(name, "exact"))
        lathe_stage_secret(run);
    lathe_keep(run, "best", lathe_vector(LATHE_F64, &best, 1));
    lathe_keep_json(run, "records", &records);
    if (lathe_stage_enter(run)) {
        lathe_keep(run, "weights", lathe_vector(LATHE_F64, weights, width));
        lathe_keep(run, "velocity", lathe_vector(LATHE_F64, velocity, width));
        for (int64_t t; lathe_step(run, lathe_config_int(config, "steps"), &t);) {
            double loss = descend(run, weights, velocity, width, goal);
            lathe_log_series(run, name, loss);
            if (loss < best) {
                lathe_json_push(records, lathe_json_number(best = loss));
                lathe_result(run, "latest_record", best);
            }
        }
    }
    lathe_stage_close(run);
    double score = best + (double)records->count + lr_before;
    lathe_json_free(records);
    return score;
}

static void folds(lathe_run *run) {
    static const char *const baselines[] = {"plain", "exact", "ridge"};
    enum { FOLDS = 2 };
    double scores[FOLDS][LATHE_COUNT(baselines)] = {{0}}, total = 0;
    lathe_expect_steps(run, FOLDS * 3 * lathe_config_int(lathe_run_config(run), "steps"));
    lathe_result(run, "latest_record", -1);
    for (int fold = 0; fold < FOLDS; fold++) {
        lathe_stage_open(run, "fold%d", fold);
        lathe_keep(run, "scores", lathe_vector(LATHE_F64, scores[fold], LATHE_COUNT(baselines)));
        if (lathe_stage_enter(run))
            for (size_t i = 0; i < LATHE_COUNT(baselines); i++)
                scores[fold][i] = train_baseline(run, baselines[i], fold + 1);
        lathe_stage_close(run);
        total += scores[fold][0] + scores[fold][1] + scores[fold][2];
    }
    lathe_result(run, "score", total);
}

static const lathe_task walk_task = {
    .name = "probe.walk",
    .summary = "one loop",
    .params = (const lathe_param *const[]){shared_params, walk_params, NULL},
    .headline = "loss",
    .timings = "seconds",
    .run = walk,
};

static const lathe_task folds_task = {
    .name = "probe.folds",
    .summary = "folds x baselines",
    .params = (const lathe_param *const[]){shared_params, NULL},
    .views =
        (const lathe_view_spec[]){{"losses", "losses", "plain,exact,ridge", .overview = true}, {0}},
    .headline = "score",
    .run = folds,
};

static const lathe_method probe = {
    .name = "probe",
    .summary = "try the engine",
    .paper = "none",
    .bring = "nothing",
    .get = "numbers",
    .demo = "probe.folds",
    .tasks = (const lathe_task *const[]){&folds_task, &walk_task, NULL},
};

__attribute__((constructor)) static void add_probe(void) {
    lathe_method_add(&probe);
}
