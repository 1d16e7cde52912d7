#include "methods/ahac/tasks.h"
#include "methods/ahac/training.h"

#include "run/name_list.h"
#include "run/need.h"
#include "run/out_folder.h"
#include "run/reporting.h"

#include <math.h>

enum { STEERED = LATHE_LIVE | LATHE_LOG };

static const lathe_param first_params[] = {
    {"algo", LATHE_CHOICE, "ahac",
     "ahac adapts its horizon, ahac1 cuts at contact, shac keeps it; ppo has no gradients",
     LATHE_ESSENTIAL | LATHE_FRESH, .choices = AHAC_ALGORITHMS},
    {"baselines", LATHE_TEXT, NULL, "more algos to train on the same budget, such as shac,ppo",
     .flags = LATHE_ESSENTIAL},
    {"steps", LATHE_INTEGER, "150000", "control steps, summed over the environments",
     LATHE_ESSENTIAL | LATHE_LOG | LATHE_LENGTH, "[1,1e12]", .smoke = "1500"},
    {"threshold", LATHE_NUMBER, "2", "C: the ground force above which the horizon grows",
     STEERED | LATHE_ESSENTIAL, "[1e-3,1e12]", .unit = "body weights"},
    {"dual_lr", LATHE_NUMBER, "4", "how fast the duals and the horizon move", STEERED,
     .range = "[0,1e6]"},
    {"penalty", LATHE_BOOLEAN, "true", "whether the constraint's gradient reaches the actor",
     .flags = LATHE_LIVE},
    {"pin_horizon", LATHE_INTEGER, "0", "hold ahac's horizon here; 0 lets it adapt", LATHE_LIVE,
     "[0,1000]", .unit = "steps"},
    {"cut", LATHE_NUMBER, "4", "the ground force at which ahac1 cuts its gradient", STEERED,
     "(0,1e12]", .unit = "body weights"},
    {"actor_lr", LATHE_NUMBER, "0.002", "the actor's first rate; ppo adapts its own", STEERED,
     .range = "(0,10]"},
    {"critic_lr", LATHE_NUMBER, "0.002", "the critics' first rate", STEERED, "(0,10]",
     .paper = "5e-4"},
    {0},
};

static const lathe_param more_params[] = {
    {"envs", LATHE_INTEGER, "32", "environments side by side; ppo has 128", LATHE_FRESH | LATHE_LOG,
     "[1,65536]", .smoke = "16"},
    {"hidden", LATHE_INTEGERS, "64,64", "the widths of each network's hidden layers", LATHE_FRESH,
     "[1,4096]", .smoke = "16", .paper = "400,200,100"},
    {"gamma", LATHE_NUMBER, "0.99", "the discount", .range = "[0,1]"},
    {"lambda", LATHE_NUMBER, "0.95", "of the critics' TD(lambda) targets", .range = "[0,1]"},
    {"critic_passes", LATHE_INTEGER, "16", "the most passes of the critics over a window",
     LATHE_LOG, "[1,10000]", .smoke = "4", .paper = "64"},
    {"h_min", LATHE_INTEGER, "8", "ahac's first horizon", LATHE_FRESH, "[1,1000]", .unit = "steps"},
    {"h_max", LATHE_INTEGER, "64", "ahac's longest horizon", LATHE_FRESH, "[1,1000]",
     .unit = "steps"},
    {"horizon", LATHE_INTEGER, "32", "the fixed horizon of shac and ahac1", LATHE_FRESH, "[1,1000]",
     .unit = "steps"},
    {"copy_weight", LATHE_NUMBER, "0.2", "the share of shac's critic copy that an iteration keeps",
     .range = "[0,1]", .paper = "0.99"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (!lathe_config_has(config, "robot"))
        lathe_json_set_text(config->values, "robot", "hopper");
    if (lathe_config_is(config, "preset", "paper")) {
        bool hopper = lathe_config_is(config, "robot", "hopper");
        if (!lathe_json_get(config->given, "envs"))
            lathe_json_set_number(config->values, "envs", hopper ? 1024 : 128);
        if (!lathe_json_get(config->given, "steps"))
            lathe_json_set_number(config->values, "steps", 32 * (hopper ? 1024 * 500 : 128 * 2000));
    }
    if (lathe_config_int(config, "h_min") > lathe_config_int(config, "h_max"))
        return lathe_refuse(error, "h_min: cannot be above h_max");
    if (lathe_json_count(lathe_config_list(config, "hidden")) >= AHAC_MOST_DEPTH)
        return lathe_refuse(error, "hidden: at most %d layers", AHAC_MOST_DEPTH - 1);
    return lathe_name_list_check(config, "baselines", "algo", AHAC_ALGORITHMS ",none", error) &&
           lathe_out_spares(config, "policy.safetensors", error);
}

lathe_ahac_recipe lathe_ahac_recipe_of(const lathe_config *config, lathe_ahac_algorithm algorithm) {
    lathe_ahac_recipe r = {
        algorithm,
        .design.layers = 1,
        .envs = (int)lathe_config_int(config, "envs"),
        .critic_passes = (int)lathe_config_int(config, "critic_passes"),
        .h_min = (int)lathe_config_int(config, "h_min"),
        .h_max = (int)lathe_config_int(config, "h_max"),
        .horizon = (int)lathe_config_int(config, "horizon"),
        .pin_horizon = (int)lathe_config_int(config, "pin_horizon"),
        .steps = lathe_config_number(config, "steps"),
        .actor_lr = lathe_config_number(config, "actor_lr"),
        .critic_lr = lathe_config_number(config, "critic_lr"),
        .gamma = lathe_config_number(config, "gamma"),
        .lambda = lathe_config_number(config, "lambda"),
        .threshold = lathe_config_number(config, "threshold"),
        .dual_lr = lathe_config_number(config, "dual_lr"),
        .cut = lathe_config_number(config, "cut"),
        .copy_weight = lathe_config_number(config, "copy_weight"),
        .penalty = lathe_config_bool(config, "penalty"),
    };
    LATHE_JSON_EACH (width, lathe_config_list(config, "hidden"))
        r.design.widths[r.design.layers++] = (int)width->number;
    if (algorithm == AHAC_SHAC && lathe_config_is(config, "preset", "paper") &&
        !lathe_json_get(config->given, "critic_passes"))
        r.critic_passes = 16;
    return r;
}

static void report_leader(lathe_ahac_training *t) {
    lathe_run *run = t->run;
    const lathe_ahac_learner *l = &t->learner;
    const lathe_ahac_progress *p = &l->progress;
    lathe_result(run, "return_zero", lathe_ahac_training_test(t, NULL).total);
    lathe_ahac_score score = lathe_ahac_training_test(t, &l->policy);
    lathe_result(run, "return", score.total);
    lathe_result(run, "episode_length", score.length);
    lathe_result(run, "distance", score.distance);
    char *text = lathe_format("return_%s", lathe_ahac_algorithm_names[l->recipe.algorithm]);
    lathe_result(run, text, score.total);
    free(text);
    lathe_result(run, "horizon", round(p->horizon));
    lathe_result(run, "dual_mean", lathe_ahac_learner_dual_mean(l));
    lathe_result(run, "cuts", p->cuts);
    lathe_result(run, "skipped_updates", p->skipped);
    lathe_result(run, "env_steps", p->env_steps);
    const lathe_json *spent = lathe_json_at(t->times[l->recipe.algorithm], 0);
    lathe_result(run, "steps_per_second",
                 p->env_steps / lathe_json_get_number(spent, "seconds", 1));
    if (p->diverged)
        lathe_warn(run, "an environment blew up and was reset %.0f times; more substeps would help",
                   p->diverged);
    lathe_json_set_number(t->setup->settings, "seed",
                          lathe_config_number(lathe_run_config(run), "seed"));
    if (lathe_ok(lathe_run_context(run)))
        lathe_ahac_policy_save(&l->policy, t->setup->settings,
                               lathe_artifact(run, "policy", "policy.safetensors"),
                               lathe_run_error(run));
    lathe_ahac_film_save(&t->film, run);
}

static void save_curves(const lathe_ahac_training *t) {
    lathe_csv csv;
    if (!lathe_report_open(t->run, &csv, "curve",
                           "algo,env_steps,seconds,cpu_seconds,return,episode_length,distance"))
        return;
    for (int a = 0; a < AHAC_ALGORITHM_COUNT; a++)
        for (size_t n = 0; n < (size_t)t->curves[a].count; n++) {
            const lathe_ahac_test *test = &t->curves[a].tests[n];
            const lathe_json *spent = lathe_json_at(t->times[a], n + 1);
            const double cells[] = {test->env_steps,
                                    lathe_json_get_number(spent, "seconds", 0),
                                    lathe_json_get_number(spent, "cpu_seconds", 0),
                                    test->score.total,
                                    test->score.length,
                                    test->score.distance};
            lathe_csv_text(&csv, lathe_ahac_algorithm_names[a]);
            for (size_t i = 0; i < LATHE_COUNT(cells); i++)
                lathe_csv_number(&csv, cells[i]);
            lathe_csv_end_row(&csv);
        }
    lathe_report_close(t->run, &csv);
}

static void train_baselines(lathe_ahac_training *t, lathe_ahac_algorithm leader) {
    lathe_strings asked =
        lathe_split(lathe_config_text(lathe_run_config(t->run), "baselines"), ',');
    for (lathe_ahac_algorithm a = 0; a < AHAC_ALGORITHM_COUNT; a++) {
        if (a == leader || lathe_strings_find(&asked, lathe_ahac_algorithm_names[a]) < 0 ||
            lathe_stopping(t->run) || !lathe_ok(lathe_run_context(t->run)))
            continue;
        lathe_ahac_recipe recipe = lathe_ahac_recipe_of(lathe_run_config(t->run), a);
        lathe_ahac_train(t, &recipe, false);
    }
    lathe_strings_free(&asked);
}

static void train_all(lathe_ahac_training *t) {
    lathe_run *run = t->run;
    lathe_ahac_algorithm leader = 0;
    while (!lathe_config_is(lathe_run_config(run), "algo", lathe_ahac_algorithm_names[leader]))
        leader++;
    if (t->setup->simulator.reward == AHAC_RUN && isnan(t->setup->simulator.min_height) &&
        !lathe_config_is(lathe_run_config(run), "robot", "cheetah"))
        lathe_warn(run,
                   "nothing keeps this robot upright, so a biped will crawl; try reward=%s with a "
                   "min_height",
                   t->setup->simulator.pitch_dof >= 0 ? "hopper" : "ant");
    lathe_ahac_recipe recipe = lathe_ahac_recipe_of(lathe_run_config(run), leader);
    if (lathe_need(run, lathe_ahac_learner_bytes(&t->setup->simulator, &recipe),
                   "envs,hidden,h_min,horizon,substeps"))
        lathe_ahac_train(t, &recipe, true);
    if (!lathe_ok(lathe_run_context(run)))
        return;
    report_leader(t);
    lathe_ahac_training_show_window(t);
    char *title =
        lathe_format("%s, halfway through %.1f m in %.1f s", lathe_ahac_algorithm_names[leader],
                     t->tests.scores[0].distance, t->tests.scores[0].length / AHAC_RATE);
    lathe_ahac_film half = t->film;
    half.count = (half.count + 1) / 2;
    lathe_view *last = lathe_ahac_film_scene(&half, title);
    free(title);
    train_baselines(t, leader);
    lathe_show(run, "robot", last);
    lathe_ahac_training_show_curves(t);
    if (lathe_ok(lathe_run_context(run)))
        save_curves(t);
}

static void run_train(lathe_run *run) {
    lathe_ahac_setup setup = {0};
    lathe_ahac_training training = {run, .setup = &setup};
    if (lathe_ahac_setup_open(&setup, run, NULL, true))
        train_all(&training);
    lathe_ahac_training_free(&training);
    lathe_ahac_setup_free(&setup);
}

static lathe_json *play_settings(const lathe_config *config, const lathe_json *results,
                                 const lathe_json *artifacts) {
    (void)config;
    (void)results;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "policy", lathe_json_get_text(artifacts, "policy", NULL));
    return settings;
}

static const lathe_view_spec views[] = {
    {"robot", "The present policy", .overview = true},
    {"window", "Contact across the window", .overview = true},
    {"curve", "Return", .overview = true},
    {"horizon", "Horizon", .series = "horizon",
     .caption = "Contact over the threshold lengthens it."},
    {"duals", "Mean dual", .series = "dual_mean"},
    {"gradient", "The actor's gradient, before clipping", .series = "gradient_norm", .log_y = true},
    {"critic", "The critics' loss", .series = "critic_loss", .log_y = true},
    {"returns", "Return by iteration", .series = "return_ahac,return_ahac1,return_shac,return_ppo"},
    {0},
};

const lathe_task lathe_ahac_train_task = {
    .name = "ahac.train",
    .summary = "train a robot to run, through the gradients of its simulator",
    .params = (const lathe_param *const[]){lathe_ahac_robot_params, first_params,
                                           lathe_ahac_ground_params, lathe_ahac_goal_params,
                                           more_params, lathe_ahac_out_params, NULL},
    .views = views,
    .headline = "return",
    .higher_is_better = true,
    .timings = "steps_per_second",
    .prepare = prepare,
    .run = run_train,
    .handoffs = (const lathe_handoff[]){{"ahac.play", "watch it run", play_settings}, {0}},
};
