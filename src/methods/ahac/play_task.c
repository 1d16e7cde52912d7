#include "methods/ahac/tasks.h"
#include "methods/ahac/training.h"

static const lathe_param params[] = {
    {"policy", LATHE_INPUT, NULL, "an ahac.train run (id, name or folder), or its policy file",
     LATHE_ESSENTIAL | LATHE_OR_RUN, .automatic = "a generated one"},
    {"episodes", LATHE_INTEGER, "16", "episodes to average; the first is shown",
     LATHE_ESSENTIAL | LATHE_FRESH, .range = "[1,10000]"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    return lathe_config_has(config, "policy") || !lathe_config_has_own_input(config) ||
           lathe_refuse(error, "policy: is needed; ahac.train makes one for this robot");
}

static void show(lathe_run *run, const lathe_ahac_episodes *e, const lathe_ahac_film *film) {
    char *title = lathe_format("%.1f s, %.1f m%s", e->scores[0].length / AHAC_RATE,
                               e->scores[0].distance, e->endings[0] >= AHAC_FELL ? ", fell" : "");
    lathe_ahac_film_show(film, run, title);
    free(title);
}

static void keep_episodes(lathe_run *run, lathe_ahac_episodes *e) {
    int64_t lanes = (int64_t)e->batch.blocks * AHAC_LANES, count = e->batch.count;
    lathe_keep(run, "states",
               lathe_vector(LATHE_F64, e->batch.state, lanes * e->batch.simulator->size));
    lathe_keep(run, "ages", lathe_vector(LATHE_I64, e->batch.age, lanes));
    lathe_keep(run, "scores", lathe_vector(LATHE_F64, e->scores, 3 * count));
    lathe_keep(run, "endings", lathe_vector(LATHE_U8, e->endings, count));
    lathe_keep(run, "going", lathe_vector(LATHE_I32, &e->going, 1));
}

static void play_on(lathe_run *run, lathe_ahac_setup *setup, lathe_ahac_episodes *e,
                    const lathe_ahac_policy *policy, lathe_ahac_film *film) {
    if (!lathe_ahac_setup_follow(setup, run) ||
        !lathe_ahac_batch_reserve(&e->batch, 0, lathe_run_error(run)))
        return;
    for (const lathe_json *shove; (shove = lathe_command(run, "shove"));)
        lathe_ahac_batch_shove(&e->batch, lathe_json_to_number(shove, 0));
    lathe_ahac_batch_observe(&e->batch);
    bool filming = e->endings[0] == AHAC_GOING;
    lathe_ahac_episodes_step(e, policy);
    if (filming && e->endings[0] != AHAC_DIVERGED)
        lathe_ahac_film_add(film, &e->batch);
    lathe_log_series(run, "return", lathe_ahac_episodes_mean(e).total);
    if (lathe_show_due(run))
        show(run, e, film);
}

static void report(lathe_run *run, const lathe_ahac_episodes *e, const lathe_ahac_film *film) {
    lathe_ahac_score score = lathe_ahac_episodes_mean(e);
    lathe_result(run, "return", score.total);
    lathe_result(run, "episode_length", score.length);
    lathe_result(run, "distance", score.distance);
    if (memchr(e->endings, AHAC_DIVERGED, (size_t)e->batch.count))
        lathe_warn(run, "an episode blew up and was ended there; more substeps would help");
    show(run, e, film);
    lathe_ahac_film_save(film, run);
}

static void play(lathe_run *run, lathe_ahac_setup *setup, const lathe_ahac_policy *policy) {
    const lathe_config *config = lathe_run_config(run);
    const lathe_ahac_simulator *s = &setup->simulator;
    lathe_error *error = lathe_run_error(run);
    lathe_ahac_episodes e = {0};
    lathe_ahac_film film = {0};
    if (policy->observations != s->observations || policy->actions != s->actions)
        lathe_refuse(error,
                     "robot: it has %d observations and %d motors, but the policy has %d and %d",
                     s->observations, s->actions, policy->observations, policy->actions);
    else if (lathe_ahac_episodes_open(&e, s, policy, (int)lathe_config_int(config, "episodes"),
                                      error) &&
             lathe_ahac_film_open(&film, &s->robot, AHAC_EPISODE + 1, error)) {
        /* Unless a seed is given, the episodes are those that training was scored on. */
        int64_t seed =
            lathe_json_get_int(setup->settings, "seed", lathe_config_int(config, "seed"));
        lathe_ahac_episodes_start(&e, (uint64_t)lathe_json_get_int(config->given, "seed", seed));
        lathe_ahac_film_add(&film, &e.batch);
        lathe_stage_open(run, "play");
        keep_episodes(run, &e);
        lathe_ahac_film_keep(&film, run);
        if (lathe_stage_enter(run))
            for (int64_t t; lathe_step(run, e.going ? AHAC_EPISODE : e.batch.age[0], &t);)
                play_on(run, setup, &e, policy, &film);
        lathe_stage_close(run);
        report(run, &e, &film);
    }
    lathe_ahac_episodes_free(&e);
    free(film.frames);
}

static void play_generated(lathe_run *run, lathe_ahac_setup *setup) {
    lathe_json *keys = lathe_json_object();
    if (lathe_config_is(lathe_run_config(run), "preset", "smoke"))
        lathe_json_set_text(keys, "preset", "smoke");
    else
        lathe_json_set_number(keys, "steps", 100000);
    lathe_config *config = lathe_config_make(&lathe_ahac_train_task, keys, lathe_run_error(run));
    lathe_ahac_training training = {run, .setup = setup};
    if (config && lathe_ahac_setup_open(setup, run, NULL, true)) {
        lathe_ahac_recipe recipe = lathe_ahac_recipe_of(config, AHAC_ADAPTIVE);
        lathe_ahac_train(&training, &recipe, false);
        lathe_result_text(run, "policy", "generated");
    }
    if (lathe_ok(lathe_run_context(run)) && !lathe_stopping(run))
        play(run, setup, &training.learner.policy);
    lathe_ahac_training_free(&training);
    lathe_config_free(config);
    lathe_json_free(keys);
}

/* The file itself, a run's folder, or the folder that `out` filled. */
static char *find_policy(const char *path) {
    if (!lathe_is_folder(path))
        return lathe_copy(path);
    char *of_run = lathe_path_join(path, "artifacts/policy.safetensors");
    if (lathe_path_exists(of_run))
        return of_run;
    free(of_run);
    return lathe_path_join(path, "policy.safetensors");
}

static void run_play(lathe_run *run) {
    const char *given = lathe_config_text(lathe_run_config(run), "policy");
    lathe_ahac_setup setup = {0};
    if (given) {
        lathe_ahac_policy policy = {0};
        char *path = find_policy(given);
        lathe_json *saved = lathe_ahac_policy_load(&policy, path, lathe_run_error(run));
        if (!saved)
            lathe_error_at(lathe_run_error(run), "policy");
        else if (lathe_ahac_setup_open(&setup, run, saved, true))
            play(run, &setup, &policy);
        lathe_json_free(saved);
        free(path);
        lathe_ahac_policy_free(&policy);
    } else {
        play_generated(run, &setup);
    }
    lathe_ahac_setup_free(&setup);
}

static const lathe_view_spec views[] = {
    {"robot", "The first episode", .overview = true},
    {"contact", "Ground force", .overview = true},
    {"return", "Return so far", .series = "return"},
    {0},
};

const lathe_task lathe_ahac_play_task = {
    .name = "ahac.play",
    .summary = "watch and score a saved policy, also on other ground",
    .params = (const lathe_param *const[]){params, lathe_ahac_saved_robot_params,
                                           lathe_ahac_ground_params, lathe_ahac_goal_params,
                                           lathe_ahac_out_params, NULL},
    .views = views,
    .headline = "return",
    .higher_is_better = true,
    .prepare = prepare,
    .run = run_play,
};
