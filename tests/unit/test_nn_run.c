/* The shared trainer under the real run engine. */
#include "support/check.h"

#include "nn/loss.h"
#include "nn/trainer.h"
#include "run/control.h"
#include "run/run.h"
#include "tensor/ops.h"

enum { ROWS = 50, NEVER = 1000 };

static void fit(lathe_run *run) {
    lathe_context *context = lathe_run_context(run);
    lathe_rng rng = lathe_random(run, "start");
    lathe_parameters parameters = {0};
    lathe_mlp_design design = {LATHE_F32, LATHE_SHAPE(3, 8, 3), .dropout = 0.2};
    lathe_mlp mlp = lathe_mlp_new(context, &parameters, NULL, &design, &rng);
    lathe_tensor *x = lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(ROWS, 3), &rng, 1);
    lathe_supervised task = {&mlp, x, lathe_op_argmax(context, x, 1, false),
                             lathe_loss_cross_entropy};
    lathe_optimizer *adam =
        lathe_optimizer_new(context, &parameters, lathe_optimizer_defaults(LATHE_ADAM, 0));
    lathe_training training = {.optimizer = adam,
                               .rows = ROWS,
                               .batch = 16,
                               .length_key = "epochs",
                               .loss = lathe_supervised_loss,
                               .user = &task};

    lathe_stage_open(run, "mlp");
    lathe_keep_state(run, &parameters.state);
    if (lathe_stage_enter(run)) {
        lathe_loop loop = lathe_run_loop(run);
        lathe_train(context, &loop, &training);
    }
    lathe_stage_close(run);

    lathe_tensor *weights = lathe_parameters_flatten(context, &parameters, parameters.items);
    lathe_result(run, "size", lathe_tensor_item(context, lathe_op_dot(context, weights, weights)));
    lathe_optimizer_free(adam);
    lathe_parameters_free(&parameters);
}

static const lathe_param keys[] = {
    {.name = "lr",
     .type = LATHE_NUMBER,
     .initial = "0.05",
     .help = "learning rate",
     .flags = LATHE_LIVE},
    {.name = "epochs",
     .type = LATHE_NUMBER,
     .initial = "5",
     .help = "passes",
     .flags = LATHE_LENGTH},
    {0},
};
static const lathe_task task = {.name = "fit.mlp",
                                .summary = "fit",
                                .params = (const lathe_param *const[]){keys, NULL},
                                .run = fit};
static const lathe_method method = {.name = "fit",
                                    .tasks = (const lathe_task *const[]){&task, NULL}};

static void order_at(lathe_run *run, int64_t step, lathe_order order) {
    lathe_error error = {0};
    lathe_run_hold_at(run, step);
    for (uint64_t seen = 0; lathe_run_held(run) != step; seen = lathe_await_runs(seen, 1))
        assert_false(lathe_run_wait(run, 0));
    assert_ok(lathe_run_order(run, order, &error), &error);
}

static double final_size(bool edit, int64_t interrupt_at) {
    lathe_error error = {0};
    lathe_json *settings = lathe_json_object(), *change = lathe_json_object();
    lathe_json_set_number(settings, "seed", 1);
    lathe_json_set_number(change, "lr", 0.01);
    lathe_config *config = lathe_config_make(&task, settings, &error);
    lathe_run *run = lathe_start(config, &(lathe_launch){.runs = "runs", .held = true}, &error);
    assert_ok(run, &error);
    if (edit)
        order_at(run, 3, (lathe_order){LATHE_DO_SET, change, "test"});
    if (interrupt_at != NEVER)
        order_at(run, interrupt_at, (lathe_order){.kind = LATHE_DO_INTERRUPT});
    lathe_run_hold_at(run, INT64_MAX);
    lathe_run_wait(run, INFINITY);
    if (interrupt_at != NEVER) {
        assert_int_equal(lathe_run_status(run), LATHE_STOPPED);
        lathe_run *resumed = lathe_resume(lathe_run_dir(run), &(lathe_launch){0}, &error);
        assert_ok(resumed, &error);
        lathe_run_release(run);
        lathe_run_wait(run = resumed, INFINITY);
    }
    error = lathe_run_failure(run);
    assert_ok(lathe_run_status(run) == LATHE_DONE, &error);
    lathe_json *report = lathe_run_report(run);
    double size = lathe_json_get_number(lathe_json_get(report, "results"), "size", NAN);
    lathe_json_free(report);
    lathe_run_release(run);
    lathe_config_free(config);
    lathe_json_free(settings);
    lathe_json_free(change);
    return size;
}

TEST(an_edit_changes_training_and_an_interruption_does_not) {
    lathe_method_add(&method);
    double plain = final_size(false, NEVER), edited = final_size(true, NEVER);
    assert_true(fabs(edited - plain) > 0.1);
    assert_near(final_size(false, 6), plain, 0);
    assert_near(final_size(true, 9), edited, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_changes_training_and_an_interruption_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
