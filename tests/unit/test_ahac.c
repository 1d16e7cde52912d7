#include "support/check.h"
#include "support/property.h"

#include "base/assets.h"
#include "methods/ahac/algebra.h"
#include "methods/ahac/ball.h"
#include "methods/ahac/learner.h"

static lathe_error error;

static lathe_ahac_simulator robot_of(const char *text, lathe_ahac_reward reward,
                                     double min_height) {
    lathe_ahac_simulator s = {
        .physics = {2e4, 2e3, 1e3, 0.9, 16, true}, .reward = reward, .min_height = min_height};
    const lathe_asset *asset = lathe_asset_find(text);
    assert_ok(lathe_ahac_robot_read(&s.robot, asset ? asset->bytes : text, "test.xml", &error),
              &error);
    assert_ok(lathe_ahac_simulator_build(&s, &error), &error);
    return s;
}

static lathe_ahac_simulator hopper(double min_height) {
    return robot_of("assets/robots/hopper.xml", AHAC_HOPPER, min_height);
}

static lathe_ahac_recipe recipe_of(lathe_ahac_algorithm algorithm) {
    return (lathe_ahac_recipe){algorithm,        {3, .widths = {0, 7, 5}},
                               .envs = 5,        .critic_passes = 2,
                               .h_min = 12,      .h_max = 14,
                               .horizon = 12,    .steps = 600,
                               .actor_lr = 1e-3, .critic_lr = 1e-3,
                               .gamma = 0.95,    .lambda = 0.9,
                               .threshold = 0.5, .dual_lr = 4,
                               .cut = 0.1,       .penalty = true};
}

static void open_learner(lathe_ahac_learner *l, const lathe_ahac_simulator *s,
                         lathe_ahac_recipe recipe) {
    lathe_rng rng = lathe_rng_seeded(1, "start");
    assert_ok(lathe_ahac_learner_open(l, s, &recipe, &rng, &error), &error);
}

static void equations(const void *context, const term *in, term *out) {
    (void)context;
    term sine = lathe_ahac_apply(AHAC_SINE, times(3, in[0])),
         cosine = lathe_ahac_apply(AHAC_COSINE, in[0]);
    out[0] = add(mul(sine, inverse(root(shift(square(in[1]), 1)))), ramp(sub(cosine, in[1])));
}

TEST(a_program_computes_what_was_traced_and_its_gradient) {
    lathe_ahac_function f = lathe_ahac_function_new(equations, NULL, 2, 1);
    lathe_ahac_lanes *registers = lathe_ahac_registers_new(
                         f.forward.registers + f.backward.registers, &error),
                     *in = lathe_ahac_inputs(registers);
    for (int i = 0; i < AHAC_LANES; i++) {
        in[0].lane[i] = 17.3 * (i - 8);
        in[1].lane[i] = 0.1 * i - 0.75;
        in[2].lane[i] = 2;
    }
    lathe_ahac_lanes value = *lathe_ahac_execute(&f.forward, registers);
    const lathe_ahac_lanes *gradient = lathe_ahac_execute(&f.backward, registers);
    for (int i = 0; i < AHAC_LANES; i++) {
        double x = in[0].lane[i], y = in[1].lane[i], r = hypot(y, 1), on = cos(x) > y;
        assert_near(value.lane[i], sin(3 * x) / r + on * (cos(x) - y), 1e-14);
        assert_near(gradient[0].lane[i], 2 * (3 * cos(3 * x) / r - on * sin(x)), 1e-13);
        assert_near(gradient[1].lane[i], 2 * (-sin(3 * x) * y / (r * r * r) - on), 1e-13);
    }
    free(registers);
    lathe_ahac_function_free(&f);
}

TEST(a_pendulum_follows_its_textbook_equation) {
    lathe_ahac_simulator s = robot_of(
        "<mujoco><default><default class='a'><joint axis='0 2 0' damping='0.3' "
        "ref='30'/></default></default>"
        "<worldbody><body childclass='a' pos='0 0 3'><joint name='j' armature='0.1' stiffness='2'/>"
        "<geom size='0.1' mass='2' pos='0 0 -1'/></body></worldbody>"
        "<actuator><motor joint='j' gear='5' ctrlrange='-1 1'/></actuator></mujoco>",
        AHAC_NO_REWARD, NAN);
    double qacc;
    lathe_ahac_accelerations(&s.robot, &s.physics, (double[]){0.9, 1.5, 7, 0, 0}, &qacc);
    assert_near(qacc,
                (5 - 0.3 * 1.5 - 2 * 0.9 - 2 * 9.81 * sin(0.9 - M_PI / 6)) /
                    (2 + 0.4 * 2 * 0.01 + 0.1),
                1e-12);
    lathe_ahac_simulator_free(&s);
}

TEST(a_box_carries_its_weight_and_is_never_pulled_down) {
    lathe_ahac_simulator s =
        robot_of("<mujoco><worldbody><body pos='0 0 0.15'><freejoint/><geom type='box' size='0.2 "
                 "0.15 0.1' mass='12'/></body></worldbody></mujoco>",
                 AHAC_NO_REWARD, NAN);
    s.physics = (lathe_ahac_physics){2e4, 2e5, 1e3, 0.9, 20, true};
    assert_ok(lathe_ahac_simulator_build(&s, &error), &error);
    lathe_ahac_batch batch;
    assert_ok(lathe_ahac_batch_open(&batch, &s, 1, &error) &&
                  lathe_ahac_batch_reserve(&batch, 1, &error),
              &error);
    for (int t = 0; t < 300; t++) {
        lathe_ahac_batch_step(&batch, NULL, 0);
        assert_true(
            *lathe_ahac_state(&batch, 0, lathe_ahac_tallies_at(&s.robot) + AHAC_LAST_FORCE) >= 0);
    }
    assert_near(lathe_ahac_outcome(&batch, 0, AHAC_CONTACT), 1, 1e-4);
    assert_near(*lathe_ahac_state(&batch, 0, 2), 0.1 - 12 * 9.81 / 8e4, 1e-6);
    *lathe_ahac_adjoint(&batch, 0, 0) = 1;
    lathe_ahac_batch_step_back(&batch, 0); /* at no sliding speed */
    assert_near(*lathe_ahac_adjoint(&batch, 0, 0), 1, 1e-12);
    for (int i = 0; i < s.size; i++)
        assert_true(isfinite(*lathe_ahac_adjoint(&batch, 0, i)));
    lathe_ahac_batch_free(&batch);
    lathe_ahac_simulator_free(&s);
}

static double loss_from_the_start(lathe_ahac_learner *l) {
    lathe_rng rng = lathe_rng_seeded(2, "window");
    for (int env = 0; env < l->batch.count; env++)
        lathe_ahac_batch_reset(&l->batch, env, &rng);
    l->batch.age[1] = AHAC_EPISODE - 9;
    lathe_ahac_roll_out(l, &rng);
    return lathe_ahac_actor_loss(l);
}

static void check_actor_gradient(const lathe_ahac_simulator *s, lathe_ahac_algorithm algorithm,
                                 bool falls) {
    lathe_ahac_learner l;
    open_learner(&l, s, recipe_of(algorithm));
    assert_ok(lathe_ahac_batch_reserve(&l.batch, l.h = 12, &error), &error);
    for (int t = 0; t < l.h; t++)
        l.duals[t] = 0.1 * t;
    loss_from_the_start(&l);
    assert_non_null(memchr(l.endings, falls ? AHAC_FELL : AHAC_TIMED_OUT, 60));
    assert_true(l.contact[l.h - 1] + l.contact[l.h - 3] > 0.01);
    lathe_ahac_net *actor = &l.policy.actor;
    double *gradient = lathe_duplicate(actor->gradient, (size_t)actor->size, sizeof(double));
    for (int64_t i = actor->size - 1; i >= 0; i -= actor->size / 7) {
        const double step = 1e-7;
        actor->weights[i] += step;
        double up = loss_from_the_start(&l);
        actor->weights[i] -= 2 * step;
        double down = loss_from_the_start(&l);
        actor->weights[i] += step;
        assert_near(gradient[i], (up - down) / (2 * step), 1e-6 + 1e-4 * fabs(gradient[i]));
    }
    free(gradient);
    lathe_ahac_learner_free(&l);
}

TEST(the_actor_loss_has_the_gradient_of_its_differences) {
    lathe_ahac_simulator planar = hopper(0.8), falling = hopper(1.19);
    lathe_ahac_simulator free_one =
        robot_of("<mujoco><worldbody><body pos='0 0 0.3' euler='10 5 20'><freejoint/><geom "
                 "size='0.2'/><body pos='0.2 0 0'>"
                 "<joint name='j' axis='0 1 1' range='-5 5'/><geom type='capsule' fromto='0 0 0 "
                 "0.3 0.1 -0.2' size='0.1'/></body></body></worldbody>"
                 "<actuator><motor joint='j' gear='40' ctrlrange='-1 3'/></actuator></mujoco>",
                 AHAC_ANT, 0);
    check_actor_gradient(&planar, AHAC_ADAPTIVE, false);
    check_actor_gradient(&falling, AHAC_SHAC, true);
    check_actor_gradient(&free_one, AHAC_ADAPTIVE, false);
    lathe_ahac_simulator_free(&planar);
    lathe_ahac_simulator_free(&falling);
    lathe_ahac_simulator_free(&free_one);
}

static void iterate(lathe_ahac_learner *l, int count) {
    lathe_rng rng = lathe_rng_seeded(3, "window");
    for (int i = 0; i < count; i++) {
        assert_ok(lathe_ahac_learner_iterate(l, &rng, &error), &error);
        assert_in_range(l->h, l->recipe.h_min, l->capacity);
        for (int t = 0; t < l->capacity; t++)
            assert_true(l->duals[t] >= 0);
    }
}

TEST(violations_lengthen_the_horizon_and_only_ahac1_cuts) {
    lathe_ahac_simulator s = hopper(0.8);
    for (int i = 0; i < 3; i++) {
        lathe_ahac_recipe recipe = recipe_of(i < 2 ? AHAC_ADAPTIVE : AHAC_CUTTING);
        recipe.threshold = i ? 1e6 : 0.5;
        lathe_ahac_learner l;
        open_learner(&l, &s, recipe);
        iterate(&l, 6);
        assert_near(l.progress.horizon, i ? 12 : 14, 0);
        assert_int_equal(l.progress.cuts > 0, i == 2);
        assert_null(memchr(l.endings, AHAC_CUT, 35)); /* in the first 7 steps */
        lathe_ahac_learner_free(&l);
    }
    lathe_ahac_simulator_free(&s);
}

TEST(an_environment_that_diverges_resets_alone) {
    lathe_ahac_simulator s = hopper(0.1);
    lathe_ahac_learner sound, hit;
    open_learner(&sound, &s, recipe_of(AHAC_ADAPTIVE));
    open_learner(&hit, &s, recipe_of(AHAC_ADAPTIVE));
    *lathe_ahac_state(&hit.batch, 2, s.robot.nq + 2) = 1e200;
    iterate(&sound, 1);
    iterate(&hit, 1);
    assert_near(hit.progress.diverged, 1, 0);
    assert_near(hit.progress.skipped, 0, 0);
    for (int env = 0; env < 5; env++) {
        assert_int_equal(hit.batch.age[env], env == 2 ? 11 : 12);
        assert_near(hit.rewards[env], env == 2 ? 0 : sound.rewards[env], 0);
    }
    lathe_ahac_learner_free(&sound);
    lathe_ahac_learner_free(&hit);
    lathe_ahac_simulator_free(&s);
}

TEST(a_gradient_that_is_not_finite_is_skipped_until_it_persists) {
    lathe_ahac_simulator s = hopper(0.8);
    lathe_ahac_learner l;
    open_learner(&l, &s, recipe_of(AHAC_SHAC));
    l.critics[1].weights[0] = NAN;
    double before = l.policy.actor.weights[0];
    iterate(&l, 11);
    assert_near(l.progress.skipped, 11, 0);
    assert_near(l.policy.actor.weights[0], before, 0);
    lathe_error cause = {0};
    lathe_rng rng = lathe_rng_seeded(0, "last");
    assert_false(lathe_ahac_learner_iterate(&l, &rng, &cause));
    assert_contains(cause.message, "more substeps");
    lathe_ahac_learner_free(&l);
    lathe_ahac_simulator_free(&s);
}

TEST(duals_and_horizon_keep_their_bounds_on_any_recipe) {
    lathe_ahac_simulator s = hopper(0.8);
    FOR_EACH_SEED (rng, 12) {
        lathe_ahac_recipe recipe = recipe_of(AHAC_ADAPTIVE);
        bool reachable = some_integer(&rng, 0, 3);
        recipe.h_min = (int)some_integer(&rng, 1, 12);
        recipe.h_max = recipe.h_min + (int)some_integer(&rng, 0, 6);
        recipe.envs = (int)some_integer(&rng, 1, 6);
        recipe.threshold = reachable ? some_scale(&rng, 0.01, 3) : 1e9;
        recipe.dual_lr = some_scale(&rng, 0.1, 1e4);
        lathe_ahac_learner l;
        open_learner(&l, &s, recipe);
        iterate(&l, 5);
        assert_true(l.progress.horizon >= recipe.h_min &&
                    l.progress.horizon <= (reachable ? recipe.h_max : recipe.h_min));
        lathe_ahac_learner_free(&l);
    }
    lathe_ahac_simulator_free(&s);
}

TEST(the_ball_carries_the_gradient_of_its_differences) {
    lathe_ahac_program program = lathe_ahac_ball_program(1e4, 100, 1.3);
    lathe_ahac_lanes *registers = lathe_ahac_registers_new(program.registers, &error),
                     balls[AHAC_BALL_SIZE];
    for (int i = 0; i < AHAC_LANES; i++)
        lathe_ahac_ball_launch(balls, i, (double[]){5 + 1e-7 * (i == 1), -5 + 1e-7 * (i == 2)});
    for (int t = 0; t < 40; t++)
        lathe_ahac_ball_step(&program, registers, balls);
    double gradient[2], unused[2], loss = lathe_ahac_ball_loss(balls, 0, gradient);
    for (int i = 0; i < 2; i++)
        assert_near(gradient[i], (lathe_ahac_ball_loss(balls, 1 + i, unused) - loss) / 1e-7, 1e-4);
    free(registers);
    lathe_ahac_program_free(&program);
}

TEST(what_is_outside_the_subset_is_refused_by_name_and_line) {
    static const char *const cases[][3] = {
        /* in the body, after the world, and what the message names */
        {"\n<joint type='ball'/>", "", "ball"},
        {"\n<geom type='cylinder' size='1 1'/>", "", "cylinder that collides"},
        {"\n<geom type='mesh' contype='0' conaffinity='0'/>", "", "mesh that gives mass"},
        {"\n<include file='x.xml'/>", "", "include"},
        {"\n<frame/>", "", "frame"},
        {"\n<body gravcomp='1'/>", "", "gravcomp"},
        {"\n<body name='arm'><joint/></body>", "", "arm"},
        {"\n<geom size='1' class='absent'/>", "", "absent"},
        {"\n<geom size='1' pos='0 0 x'/>", "", "pos"},
        {"\n<geom size='1' quat='0 0 0 0'/>", "", "quat"},
        {"\n<freejoint/>", "", "free joint"},
        {"\n<geom>", "", "XML"},
        {"", "\n<equality><weld/></equality>", "equality"},
        {"", "\n<actuator><position joint='j'/></actuator>", "position"},
        {"", "\n<actuator><motor joint='k'/></actuator>", "'k'"},
        {"", "\n<tendon><fixed stiffness='1'/></tendon>", "tendon"},
        {"", "\n<option viscosity='0.1'/>", "fluid"},
        {"", "\n<keyframe><key qpos='1 2'/></keyframe>", "qpos"},
    };
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        char *text = lathe_format("<mujoco><worldbody><body><joint name='j'/><geom "
                                  "size='1'/>%s</body></worldbody>%s</mujoco>",
                                  cases[i][0], cases[i][1]);
        lathe_error cause = {0};
        lathe_ahac_robot robot;
        assert_false(lathe_ahac_robot_read(&robot, text, "test.xml", &cause));
        assert_contains(cause.message, "test.xml, line 2");
        assert_contains(cause.message, cases[i][2]);
        lathe_ahac_robot_free(&robot);
        free(text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_computes_what_was_traced_and_its_gradient),
        cmocka_unit_test(a_pendulum_follows_its_textbook_equation),
        cmocka_unit_test(a_box_carries_its_weight_and_is_never_pulled_down),
        cmocka_unit_test(the_actor_loss_has_the_gradient_of_its_differences),
        cmocka_unit_test(violations_lengthen_the_horizon_and_only_ahac1_cuts),
        cmocka_unit_test(an_environment_that_diverges_resets_alone),
        cmocka_unit_test(a_gradient_that_is_not_finite_is_skipped_until_it_persists),
        cmocka_unit_test(duals_and_horizon_keep_their_bounds_on_any_recipe),
        cmocka_unit_test(the_ball_carries_the_gradient_of_its_differences),
        cmocka_unit_test(what_is_outside_the_subset_is_refused_by_name_and_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
