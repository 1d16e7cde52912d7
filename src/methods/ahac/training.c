#include "methods/ahac/training.h"

#include "base/clock.h"
#include "base/number.h"
#include "run/activity.h"

#include <math.h>
#include <time.h>

const char *const lathe_ahac_algorithm_names[] = {"ahac", "ahac1", "shac", "ppo"};

static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

lathe_ahac_score lathe_ahac_training_test(lathe_ahac_training *t, const lathe_ahac_policy *policy) {
    lathe_ahac_episodes zero = {0}, *e = policy ? &t->tests : &zero;
    lathe_error *error = lathe_run_error(t->run);
    lathe_ahac_score score = {NAN, NAN, NAN};
    if (policy
            ? lathe_ahac_batch_reserve(&e->batch, 0, error)
            : lathe_ahac_episodes_open(e, &t->setup->simulator, NULL, AHAC_TEST_EPISODES, error)) {
        lathe_ahac_episodes_start(e, (uint64_t)lathe_config_int(lathe_run_config(t->run), "seed"));
        t->film.count = 0;
        lathe_ahac_film_add(&t->film, &e->batch);
        while (e->going && lathe_ok(lathe_run_context(t->run))) {
            bool filming = e->endings[0] == AHAC_GOING;
            lathe_ahac_episodes_step(e, policy);
            if (filming && e->endings[0] != AHAC_DIVERGED)
                lathe_ahac_film_add(&t->film, &e->batch);
        }
        score = lathe_ahac_episodes_mean(e);
    }
    lathe_ahac_episodes_free(&zero);
    return score;
}

static void test_policy(lathe_ahac_training *t, bool leading) {
    lathe_ahac_algorithm algorithm = t->learner.recipe.algorithm;
    lathe_ahac_curve *curve = &t->curves[algorithm];
    lathe_ahac_score score = lathe_ahac_training_test(t, &t->learner.policy);
    if (curve->count > AHAC_TESTS) /* a fork has lengthened the run: the last test gives way */
        lathe_json_free(lathe_json_take_at(t->times[algorithm], (size_t)curve->count--));
    curve->tests[(int)curve->count++] = (lathe_ahac_test){t->learner.progress.env_steps, score};
    lathe_json_push(t->times[algorithm], lathe_json_copy(lathe_json_at(t->times[algorithm], 0)));
    char name[24];
    snprintf(name, sizeof name, "return_%s", lathe_ahac_algorithm_names[algorithm]);
    lathe_log_series(t->run, name, score.total);
    lathe_result(t->run, name, score.total);
    if (leading)
        lathe_log_series(t->run, "return", score.total);
    lathe_ahac_training_show_curves(t);
}

static void take_edits(lathe_ahac_training *t) {
    lathe_ahac_learner *l = &t->learner;
    if (lathe_task_param(lathe_run_config(t->run)->task, "algo", NULL))
        l->recipe = lathe_ahac_recipe_of(lathe_run_config(t->run), l->recipe.algorithm);
    lathe_ahac_setup_follow(t->setup, t->run);
    for (const lathe_json *shove; (shove = lathe_command(t->run, "shove"));) {
        lathe_ahac_batch_shove(&l->batch, lathe_json_to_number(shove, 0));
        lathe_ahac_batch_shove(&t->shown.batch, lathe_json_to_number(shove, 0));
    }
}

static void log_progress(const lathe_ahac_training *t) {
    const lathe_ahac_learner *l = &t->learner;
    lathe_log_series(t->run, "gradient_norm", l->progress.gradient_norm);
    lathe_log_series(t->run, "critic_loss", l->progress.critic_loss);
    if (l->recipe.algorithm != AHAC_ADAPTIVE)
        return;
    lathe_log_series(t->run, "horizon", l->progress.horizon);
    lathe_log_series(t->run, "dual_mean", lathe_ahac_learner_dual_mean(l));
}

static double add_to(lathe_json *object, const char *key, double amount) {
    amount += lathe_json_get_number(object, key, 0);
    lathe_json_set_number(object, key, amount);
    return amount;
}

static void iterate(lathe_ahac_training *t, bool leading) {
    lathe_ahac_learner *l = &t->learner;
    lathe_ahac_curve *curve = &t->curves[l->recipe.algorithm];
    take_edits(t);
    if (!curve->count)
        test_policy(t, leading);
    double began = lathe_clock(), cpu = thread_seconds(), before = l->progress.env_steps;
    lathe_rng rng = lathe_random(t->run, "window");
    if (!lathe_ok(lathe_run_context(t->run)) ||
        !lathe_ahac_learner_iterate(l, &rng, lathe_run_error(t->run)))
        return;
    lathe_json *spent = lathe_json_at(t->times[l->recipe.algorithm], 0);
    double seconds = add_to(spent, "seconds", lathe_clock() - began);
    add_to(spent, "cpu_seconds", thread_seconds() - cpu);
    log_progress(t);
    double estimate = seconds * l->recipe.steps / l->progress.env_steps;
    if (l->progress.iterations == 2 &&
        lathe_config_is(lathe_run_config(t->run), "preset", "paper")) {
        char *text = lathe_format("at this speed, %s will take about %s",
                                  lathe_ahac_algorithm_names[l->recipe.algorithm],
                                  lathe_format_duration(estimate).text);
        lathe_notice(t->run, text);
        free(text);
    }
    double between = l->recipe.steps / fmin(AHAC_TESTS, ceil(l->recipe.steps / 4000));
    if (floor(l->progress.env_steps / between) > floor(before / between) ||
        l->progress.env_steps >= l->recipe.steps)
        test_policy(t, leading);
    if (lathe_show_due(t->run)) {
        lathe_ahac_training_animate(t);
        lathe_ahac_training_show_window(t);
    }
}

/* As far as can be told while the horizon adapts. */
static int64_t all_iterations(const lathe_ahac_learner *l) {
    double left = fmax(l->recipe.steps - l->progress.env_steps, 0);
    return (int64_t)(l->progress.iterations +
                     ceil(left / lathe_ahac_learner_window(l) / l->batch.count));
}

static void keep_numbers(lathe_run *run, const char *name, void *numbers, size_t bytes) {
    lathe_keep(run, name, lathe_vector(LATHE_F64, numbers, (int64_t)(bytes / sizeof(double))));
}

static void free_parts(lathe_ahac_training *t) {
    lathe_ahac_learner_free(&t->learner);
    lathe_ahac_episodes_free(&t->tests);
    lathe_ahac_episodes_free(&t->shown);
    free(t->film.frames);
    free(t->shown_film.frames);
    t->film = t->shown_film = (lathe_ahac_film){0};
}

static bool open_parts(lathe_ahac_training *t, const lathe_ahac_recipe *recipe) {
    const lathe_ahac_simulator *s = &t->setup->simulator;
    lathe_error *error = lathe_run_error(t->run);
    lathe_rng rng = lathe_random(t->run, "start");
    free_parts(t);
    return lathe_ahac_learner_open(&t->learner, s, recipe, &rng, error) &&
           lathe_ahac_episodes_open(&t->tests, s, &t->learner.policy, AHAC_TEST_EPISODES, error) &&
           lathe_ahac_episodes_open(&t->shown, s, &t->learner.policy, 1, error) &&
           lathe_ahac_film_open(&t->film, &s->robot, AHAC_EPISODE + 1, error) &&
           lathe_ahac_film_open(&t->shown_film, &s->robot, AHAC_EPISODE + 1, error);
}

void lathe_ahac_train(lathe_ahac_training *t, const lathe_ahac_recipe *recipe, bool leading) {
    lathe_ahac_learner *l = &t->learner;
    lathe_stage_open(t->run, "%s", lathe_ahac_algorithm_names[recipe->algorithm]);
    if (open_parts(t, recipe)) {
        lathe_keep(t->run, "actor", lathe_ahac_net_training_state(&l->policy.actor));
        lathe_keep(t->run, "moments",
                   lathe_vector(LATHE_F64, l->policy.moments, 2 * l->policy.observations + 1));
        lathe_keep(t->run, "duals", lathe_vector(LATHE_F64, l->duals, l->capacity));
        lathe_keep(t->run, "contact", lathe_vector(LATHE_F64, l->contact, l->capacity));
        lathe_keep(t->run, "window", lathe_vector(LATHE_I32, &l->h, 1));
        keep_numbers(t->run, "progress", &l->progress, sizeof l->progress);
        keep_numbers(t->run, "curve", &t->curves[recipe->algorithm], sizeof(lathe_ahac_curve));
        t->times[recipe->algorithm] = lathe_json_array();
        lathe_json_push(t->times[recipe->algorithm], lathe_json_object());
        lathe_keep_json(t->run, "times", &t->times[recipe->algorithm]);
    }
    if (lathe_stage_enter(t->run)) {
        lathe_state state = lathe_ahac_learner_state(l);
        lathe_keep_state(t->run, &state);
        for (int64_t step; lathe_step(t->run, all_iterations(l), &step);)
            iterate(t, leading);
        lathe_state_free(&state);
    }
    lathe_stage_close(t->run);
    if (lathe_ok(lathe_run_context(t->run)))
        lathe_ahac_setup_follow(t->setup, t->run);
}

void lathe_ahac_training_free(lathe_ahac_training *t) {
    free_parts(t);
    for (int a = 0; a < AHAC_ALGORITHM_COUNT; a++)
        lathe_json_free(t->times[a]);
}
