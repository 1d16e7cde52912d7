#include "methods/ahac/setup.h"

#include "base/number.h"
#include "io/decode.h"

#include <math.h>

enum { LEAST_SUBSTEPS = 16, MOST_SUBSTEPS = 20000 };

#define OWN "the robot's"

#define ROBOT_KEY(usual)                                                                           \
    {                                                                                              \
        "robot", LATHE_INPUT, NULL, "a MuJoCo XML file, or a built-in robot", LATHE_ESSENTIAL,     \
            .choices = AHAC_ROBOTS, .automatic = (usual)                                           \
    }

const lathe_param lathe_ahac_robot_params[] = {ROBOT_KEY("hopper"), {0}};
const lathe_param lathe_ahac_saved_robot_params[] = {ROBOT_KEY("the policy's"), {0}};

/* clang-format off */
#define GROUND_KEYS(steered, rest)                                                                 \
    {"ke", LATHE_NUMBER, NULL, "the ground's stiffness", (steered) | LATHE_LOG, "(0,1e12]",        \
     .unit = "N/m", .automatic = OWN},                                                             \
    {"kd", LATHE_NUMBER, NULL, "the ground's damping, for each metre of depth", (rest),            \
     "[0,1e12]", .automatic = OWN},                                                                \
    {"kf", LATHE_NUMBER, NULL, "the damping of slow sliding", (rest), "[0,1e12]",                  \
     .unit = "N s/m", .automatic = OWN},                                                           \
    {"mu", LATHE_NUMBER, NULL, "the ground's friction", (steered), "[0,100]", .automatic = OWN},   \
    {"substeps", LATHE_INTEGER, NULL, "integration steps in a control step of 1/60 s, or auto",    \
     (rest), "[1,20000]", .automatic = OWN}
/* clang-format on */

const lathe_param lathe_ahac_ground_params[] = {GROUND_KEYS(LATHE_LIVE, LATHE_LOG), {0}};
/* For a gradient, the ground must be the same throughout. */
const lathe_param lathe_ahac_fixed_ground_params[] = {
    GROUND_KEYS(LATHE_FRESH, LATHE_FRESH | LATHE_LOG), {0}};

const lathe_param lathe_ahac_goal_params[] = {
    {"reward", LATHE_CHOICE, NULL, "speed alone, or upright as a planar hopper or a free ant",
     LATHE_ESSENTIAL, .choices = "run,hopper,ant", .automatic = OWN},
    {"min_height", LATHE_NUMBER, NULL, "an episode ends when the first body is lower than this",
     LATHE_ESSENTIAL, "[-1e4,1e4]", .unit = "m", .automatic = OWN},
    {"shove", LATHE_NUMBER, NULL, "add this speed to the torso now; negative is backwards",
     LATHE_LIVE | LATHE_COMMAND, "[-20,20]", .unit = "m/s"},
    {0},
};

const lathe_param lathe_ahac_out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

static const struct {
    const char *name, *reward;
    double min_height, ke, kd, kf, mu;
    int substeps;
} robots[] = {
    {"hopper", "hopper", 0.8, 2e4, 2e3, 1e3, 0.9, 16},
    {"cheetah", "run", NAN, 2e4, 2e3, 1e3, 1, 16},
    {"ant", "ant", 0.27, 4e4, 1e4, 3e3, 0.75, 16},
    {"humanoid", "ant", 0.81, 4e4, 1e4, 3e3, 0.75, 0}, /* its torso stands at 1.35 m */
    {NULL, "run", NAN, 2e4, 2e3, 1e3, 0.9, 0},         /* a file */
};

static lathe_json *own_settings(const char *robot) {
    size_t i = 0;
    while (robots[i].name && !lathe_same(robots[i].name, robot))
        i++;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "reward", robots[i].reward);
    lathe_json_set_number(settings, "ke", robots[i].ke);
    lathe_json_set_number(settings, "kd", robots[i].kd);
    lathe_json_set_number(settings, "kf", robots[i].kf);
    lathe_json_set_number(settings, "mu", robots[i].mu);
    if (!isnan(robots[i].min_height))
        lathe_json_set_number(settings, "min_height", robots[i].min_height);
    if (robots[i].substeps)
        lathe_json_set_number(settings, "substeps", robots[i].substeps);
    return settings;
}

static bool add_file(lathe_json *settings, const char *robot, lathe_error *error) {
    char *path = lathe_listed(AHAC_ROBOTS, robot)
                     ? lathe_format("builtin:assets/robots/%s.xml", robot)
                     : lathe_copy(robot);
    lathe_contents contents = {0};
    bool ok = lathe_read_text(&contents, path, NULL, error);
    lathe_json_set_text(settings, "robot", lathe_path_name(robot));
    lathe_json_set_text(settings, "mjcf", ok ? contents.bytes : NULL);
    lathe_contents_free(&contents);
    free(path);
    return ok;
}

/* Lays the keys over the settings, and checks what came from a file as if it had been typed. */
static bool add_keys(lathe_json *settings, const lathe_config *config, lathe_error *error) {
    static const char *const keys[] = {"ke", "kd", "kf", "mu", "substeps", "reward", "min_height"};
    for (size_t i = 0; i < LATHE_COUNT(keys); i++) {
        const lathe_param *param = lathe_task_param(config->task, keys[i], NULL);
        const lathe_json *value =
            lathe_json_get(lathe_config_has(config, keys[i]) ? config->values : settings, keys[i]);
        if (param && value)
            lathe_json_set(settings, keys[i], lathe_param_read(param, value, error));
    }
    if (lathe_json_is(lathe_json_get(config->given, "substeps"), LATHE_JSON_NULL)) /* auto */
        lathe_json_set(settings, "substeps", NULL);
    return !error->code;
}

static bool build(lathe_ahac_setup *setup, lathe_run *run) {
    lathe_ahac_simulator *s = &setup->simulator;
    const lathe_json *set = setup->settings;
    bool contact = lathe_json_get_bool(lathe_run_config(run)->values, "contact", true);
    s->physics = (lathe_ahac_physics){
        lathe_json_get_number(set, "ke", 2e4),       lathe_json_get_number(set, "kd", 2e3),
        lathe_json_get_number(set, "kf", 1e3),       lathe_json_get_number(set, "mu", 0.9),
        (int)lathe_json_get_int(set, "substeps", 0), contact};
    lathe_ahac_stiffness rates = lathe_ahac_stiffness_of(&s->robot, &s->physics);
    if (isnan(rates.joints))
        return lathe_refuse(lathe_run_error(run),
                            "robot: some motion of it has no inertia; two joints may share an "
                            "axis, or a body needs an inertia or an armature");
    double needed =
        ceil(fmax(LEAST_SUBSTEPS, fmax(rates.sliding, fmax(rates.bouncing, rates.joints))));
    if (!s->physics.substeps && needed > MOST_SUBSTEPS)
        return lathe_refuse(lathe_run_error(run),
                            "substeps: this robot would need %.3g; its links are too light for the "
                            "ground, so lower kf and ke, or add armature",
                            needed);
    if (!s->physics.substeps)
        s->physics.substeps = (int)needed;
    /* Too fast a sliding rate only chatters, as friction is bounded. These two blow up. */
    if (fmax(contact ? rates.bouncing : 0, rates.joints / 2) > s->physics.substeps)
        lathe_warn(run, "%d substeps may be too few at ke = %s; substeps=auto takes %s",
                   s->physics.substeps, lathe_format_short(s->physics.ke, 4).text,
                   lathe_format_short(needed, 4).text);
    LATHE_JSON_EACH (setting, set)
        if (setting->kind == LATHE_JSON_NUMBER &&
            lathe_task_param(lathe_run_config(run)->task, setting->key, NULL))
            lathe_settled(run, setting->key, setting->number);
    lathe_settled(run, "substeps", s->physics.substeps);
    return lathe_ahac_simulator_build(s, lathe_run_error(run));
}

bool lathe_ahac_setup_open(lathe_ahac_setup *setup, lathe_run *run, const lathe_json *saved,
                           bool with_goal) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    lathe_ahac_simulator *s = &setup->simulator;
    const char *robot = lathe_json_get_text(config->values, "robot", saved ? NULL : "hopper");
    lathe_json *settings = setup->settings = saved ? lathe_json_copy(saved) : own_settings(robot);
    setup->first_ke = lathe_json_get_number(settings, "ke", 2e4);
    setup->first_mu = lathe_json_get_number(settings, "mu", 0.9);
    if ((robot && !add_file(settings, robot, error)) || !add_keys(settings, config, error) ||
        !lathe_ahac_robot_read(&s->robot, lathe_json_get_text(settings, "mjcf", ""),
                               lathe_json_get_text(settings, "robot", "the saved robot"), error))
        return false;
    if (s->robot.ignored.count && robot && !lathe_listed(AHAC_ROBOTS, robot)) {
        char *list = lathe_strings_join(&s->robot.ignored, ", ");
        lathe_warn(run, "ignored in %s: %s", lathe_path_name(robot), list);
        free(list);
    }
    const char *reward = lathe_json_get_text(settings, "reward", "run");
    s->reward = !with_goal                     ? AHAC_NO_REWARD
                : lathe_same(reward, "hopper") ? AHAC_HOPPER
                : lathe_same(reward, "ant")    ? AHAC_ANT
                                               : AHAC_RUN;
    s->min_height = with_goal ? lathe_json_get_number(settings, "min_height", NAN) : NAN;
    return build(setup, run);
}

bool lathe_ahac_setup_follow(lathe_ahac_setup *setup, lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    const lathe_ahac_physics *physics = &setup->simulator.physics;
    double ke = lathe_json_get_number(config->values, "ke", setup->first_ke);
    double mu = lathe_json_get_number(config->values, "mu", setup->first_mu);
    if (ke == physics->ke && mu == physics->mu)
        return true;
    lathe_json_set_number(setup->settings, "ke", ke);
    lathe_json_set_number(setup->settings, "mu", mu);
    return build(setup, run);
}

void lathe_ahac_setup_free(lathe_ahac_setup *setup) {
    lathe_ahac_simulator_free(&setup->simulator);
    lathe_json_free(setup->settings);
}
