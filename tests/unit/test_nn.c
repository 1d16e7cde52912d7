#include "support/kernel_paths.h"

#include "base/text.h"
#include "nn/loss.h"
#include "nn/trainer.h"
#include "tensor/op.h"

enum { ROWS = 50, BATCH = 16 };

/* Points labelled by their quadrant's sign, which no linear model fits. */
typedef struct {
    lathe_context context;
    lathe_parameters parameters;
    lathe_mlp mlp;
    lathe_supervised task;
    lathe_training training;
} fixture;

static lathe_context *set_up(fixture *f, lathe_dtype dtype, double dropout) {
    *f = (fixture){0};
    lathe_context *context = &f->context;
    lathe_rng rng = lathe_rng_seeded(4, "fixture");
    lathe_mlp_design design = {dtype, LATHE_SHAPE(2, 16, 2), "tanh", .layer_norm = true,
                               .dropout = dropout};
    f->mlp = lathe_mlp_new(context, &f->parameters, NULL, &design, &rng);
    lathe_tensor *x = lathe_tensor_normal(context, dtype, LATHE_SHAPE(ROWS, 2), &rng, 1);
    lathe_tensor *labels = lathe_tensor_empty(context, LATHE_I32, LATHE_SHAPE(ROWS));
    for (int i = 0; i < ROWS; i++)
        lathe_tensor_set(labels, i, lathe_tensor_at(x, 2 * i) * lathe_tensor_at(x, 2 * i + 1) > 0);
    f->task = (lathe_supervised){&f->mlp, x, labels, lathe_loss_cross_entropy};
    f->training = (lathe_training){
        .rows = ROWS, .batch = BATCH, .loss = lathe_supervised_loss, .user = &f->task};
    f->training.optimizer =
        lathe_optimizer_new(context, &f->parameters, lathe_optimizer_defaults(LATHE_ADAM, 0.02));
    return context;
}

static void tear_down(fixture *f) {
    assert_ok(lathe_ok(&f->context), &f->context.error);
    lathe_optimizer_free(f->training.optimizer);
    lathe_parameters_free(&f->parameters);
    lathe_context_free(&f->context);
}

static void expect_error(lathe_context *context, const char *message) {
    assert_contains(context->error.message, message);
    context->error = (lathe_error){0};
}

static lathe_tensor *whole_loss(fixture *f) {
    lathe_tensor *logits = lathe_mlp_forward(&f->context, &f->mlp, f->task.inputs, NULL);
    return lathe_loss_cross_entropy(&f->context, logits, f->task.targets);
}

static lathe_tensor *weights(fixture *f) {
    return lathe_parameters_flatten(&f->context, &f->parameters, f->parameters.items);
}

static lathe_tensor *flat_gradient(fixture *f, lathe_tensor *of, bool create_graph) {
    return lathe_parameters_flatten(
        &f->context, &f->parameters,
        lathe_parameters_grad(&f->context, &f->parameters, of, create_graph));
}

static bool same_weights(fixture *a, fixture *b) {
    lathe_array first = lathe_tensor_array(weights(a));
    return memcmp(first.data, weights(b)->data, lathe_array_bytes(&first)) == 0;
}

TEST(state_has_the_names_and_layout_of_a_sequential) {
    fixture f;
    set_up(&f, LATHE_F32, 0.1);
    const char *names[] = {"0.weight", "0.bias", "1.weight", "1.bias", "4.weight", "4.bias"};
    assert_int_equal(f.parameters.count, LATHE_COUNT(names));
    for (size_t i = 0; i < LATHE_COUNT(names); i++)
        assert_string_equal(f.parameters.state.items[i].name, names[i]);
    assert_string_equal(lathe_tensor_describe(f.parameters.items[0]).text, "F32[16, 2]");
    assert_non_null(lathe_state_find(&f.training.optimizer->state, "optimizer.4.bias.exp_avg_sq"));
    tear_down(&f);
}

TEST(loading_converts_and_changes_nothing_on_a_mismatch) {
    fixture narrow, wide;
    lathe_context *context = set_up(&narrow, LATHE_F32, 0);
    set_up(&wide, LATHE_F64, 0);
    double before = lathe_tensor_at(narrow.parameters.items[0], 0);
    lathe_tensor_set(wide.parameters.items[0], 0, 7);
    wide.parameters.state.items[5].array.shape[0] = 1;
    assert_false(lathe_parameters_load(context, &narrow.parameters, &wide.parameters.state));
    expect_error(context, "3.bias: the weights hold F64[1], but the model needs F32[2]");
    assert_near(lathe_tensor_at(narrow.parameters.items[0], 0), before, 0);
    wide.parameters.state.items[5].array.shape[0] = 2;
    assert_true(lathe_parameters_load(context, &narrow.parameters, &wide.parameters.state));
    assert_near(lathe_tensor_at(narrow.parameters.items[0], 0), 7, 0);
    tear_down(&narrow);
    tear_down(&wide);
}

TEST(losses_match_their_formulas_also_at_extreme_logits) {
    EACH_FLOAT(dtype) {
        lathe_context *context = &(lathe_context){0};
        lathe_tensor *logits =
            lathe_tensor_from(context, dtype, LATHE_SHAPE(2, 2), (double[]){0, 1, 500, -500});
        lathe_tensor *one_hot =
            lathe_tensor_from(context, dtype, LATHE_SHAPE(2, 2), (double[]){1, 0, 0, 1});
        lathe_tensor *labels = lathe_tensor_range(context, LATHE_I64, 2);
        double want = (log(1 + M_E) + 1000) / 2;
        assert_near(lathe_tensor_item(context, lathe_loss_cross_entropy(context, logits, labels)),
                    want, 1e-4);
        assert_near(lathe_tensor_item(context, lathe_loss_cross_entropy(context, logits, one_hot)),
                    want, 1e-4);
        assert_near(
            lathe_tensor_item(context, lathe_loss_binary_cross_entropy(context, logits, one_hot)),
            (log(2) + 2 * want) / 4, 1e-4);
        assert_near(lathe_tensor_item(context, lathe_loss_mse(context, logits, one_hot)),
                    (2 + 500 * 500 + 501 * 501) / 4.0, 0);
        lathe_loss_cross_entropy(context, logits,
                                 lathe_tensor_full(context, LATHE_I64, LATHE_SHAPE(2), 2));
        expect_error(context, "cross_entropy: index 2 is outside");
        lathe_loss_mse(context, logits, lathe_op_cast(context, labels, dtype));
        expect_error(context, "must have the same dtype and shape");
        lathe_loss_binary_cross_entropy(context, logits, logits);
        expect_error(context, "500 does not");
        lathe_context_free(context);
    }
}

TEST(a_models_gradient_and_hessian_product_match_finite_differences) {
    fixture f;
    lathe_context *context = set_up(&f, LATHE_F64, 0);
    lathe_rng rng = lathe_rng_seeded(5, "direction");
    lathe_tensor *start = weights(&f),
                 *v = lathe_tensor_normal(context, LATHE_F64, 1, start->shape, &rng, 1);
    lathe_tensor *slope = lathe_op_dot(context, flat_gradient(&f, whole_loss(&f), true), v);
    lathe_tensor *product = flat_gradient(&f, slope, false), *gradients[2];
    double losses[2], step = 1e-6;
    for (int side = 0; side < 2; side++) {
        lathe_parameters_assign(
            context, &f.parameters,
            lathe_op_add(context, start, lathe_op_scale(context, v, side ? step : -step)));
        losses[side] = lathe_tensor_item(context, whole_loss(&f));
        gradients[side] = flat_gradient(&f, whole_loss(&f), false);
    }
    assert_near(lathe_tensor_item(context, slope), (losses[1] - losses[0]) / (2 * step), 1e-8);
    lathe_tensor *change = lathe_op_sub(context, gradients[1], gradients[0]);
    for (int64_t i = 0; i < start->count; i++)
        assert_near(lathe_tensor_at(product, i), lathe_tensor_at(change, i) / (2 * step), 1e-7);
    tear_down(&f);
}

TEST(dropout_keeps_the_mean_and_rests_in_evaluation) {
    lathe_context *context = &(lathe_context){0};
    lathe_rng rng = lathe_rng_seeded(6, "dropout");
    lathe_tensor *x = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(20000), 3);
    lathe_tensor *y = lathe_dropout(context, x, 0.25, &rng);
    assert_near(lathe_tensor_item(context, lathe_op_mean(context, y, 0, false)), 3, 0.05);
    assert_near(lathe_tensor_item(context, lathe_op_max(context, y, 0, false)), 4, 1e-6);
    assert_ptr_equal(lathe_dropout(context, x, 0.25, NULL), x);
    lathe_context_free(context);
}

/* Eleven equal weights under the loss |w|^2, one number at a time. */
static double plain_descent(const lathe_optimizer_settings *s, int steps) {
    double w = 2, m = 0, v = 0;
    for (int t = 1; t <= steps; t++) {
        double g = 2 * w * fmin(1, s->clip_norm / fabs(2 * w * sqrt(11)));
        if (s->kind == LATHE_ADAMW)
            w *= 1 - s->lr * s->weight_decay;
        else
            g += s->weight_decay * w;
        m = s->kind == LATHE_SGD ? s->momentum * m + g : 0.9 * m + 0.1 * g;
        v = 0.999 * v + 0.001 * g * g;
        w -= s->lr * (s->kind == LATHE_SGD
                          ? m
                          : m / (1 - pow(0.9, t)) / (sqrt(v / (1 - pow(0.999, t))) + 1e-8));
    }
    return w;
}

static void check_optimizer(lathe_dtype dtype, lathe_optimizer_kind kind) {
    lathe_context *context = &(lathe_context){0};
    lathe_parameters parameters = {0};
    lathe_tensor *w = lathe_parameters_add(context, &parameters, NULL, "w",
                                           lathe_tensor_full(context, dtype, LATHE_SHAPE(11), 2));
    lathe_optimizer_settings settings = lathe_optimizer_defaults(kind, 0.1);
    settings.momentum = 0.8, settings.weight_decay = 0.3, settings.clip_norm = 10;
    lathe_optimizer *optimizer = lathe_optimizer_new(context, &parameters, settings);
    for (int t = 0; t < 12; t++)
        lathe_optimizer_minimize(context, optimizer, lathe_op_dot(context, w, w));
    assert_true(isnan(lathe_optimizer_minimize(
        context, optimizer, lathe_op_scale(context, lathe_op_dot(context, w, w), NAN))));
    assert_int_equal(optimizer->steps, 12);
    assert_near(lathe_tensor_at(w, 10), plain_descent(&settings, 12),
                dtype == LATHE_F32 ? 1e-5 : 1e-13);
    optimizer->settings.lr = -1;
    assert_false(lathe_optimizer_step(context, optimizer, &w));
    expect_error(context, "lr must be at least 0");
    lathe_optimizer_free(optimizer);
    lathe_parameters_free(&parameters);
    lathe_context_free(context);
}

TEST(optimizers_follow_their_update_rules) {
    EACH_FLOAT(dtype) {
        for (lathe_optimizer_kind kind = LATHE_SGD; kind <= LATHE_ADAMW; kind++)
            check_optimizer(dtype, kind);
    }
}

/* A plain loop that also restores kept arrays, and has two keys. */
typedef struct {
    lathe_plain_loop plain;
    const lathe_state *checkpoint;
    int64_t freeze_at; /* from this step on lr is 0, unless this is 0 */
    double epochs;
} steering;

static void restore(void *owner, const char *name, lathe_array array) {
    const steering *self = owner;
    if (self->checkpoint)
        memcpy(array.data, lathe_state_find(self->checkpoint, name)->data,
               lathe_array_bytes(&array));
}

static double read_key(void *owner, const char *key, double fallback) {
    const steering *self = owner;
    if (lathe_same(key, "epochs"))
        return self->epochs;
    return lathe_same(key, "lr") && self->freeze_at && self->plain.next_step > self->freeze_at
               ? 0
               : fallback;
}

static bool train(fixture *f, int64_t steps, steering steer) {
    lathe_loop loop = lathe_loop_plain(&steer.plain);
    loop.keep = restore;
    loop.number = read_key;
    f->training.steps = steps;
    return lathe_train(&f->context, &loop, &f->training);
}

TEST(training_fits_the_data_in_flat_memory) {
    fixture f;
    lathe_context *context = set_up(&f, LATHE_F32, 0);
    size_t reserved = context->arena.reserved;
    assert_true(train(&f, 600, (steering){0}));
    assert_int_equal(context->arena.reserved, reserved);
    assert_true(lathe_tensor_item(context, whole_loss(&f)) < 0.1);
    tear_down(&f);
}

TEST(a_resumed_or_frozen_training_has_the_expected_bits) {
    fixture unbroken, first, resumed, frozen, *all[] = {&unbroken, &first, &resumed, &frozen};
    for (int i = 0; i < 4; i++)
        set_up(all[i], LATHE_F32, 0.2);
    train(&unbroken, 15, (steering){0});
    train(&first, 6, (steering){0});
    lathe_parameters_load(&resumed.context, &resumed.parameters, &first.parameters.state);
    train(&resumed, 15,
          (steering){.plain.next_step = 6, .checkpoint = &first.training.optimizer->state});
    train(&frozen, 15, (steering){.freeze_at = 6});
    assert_true(same_weights(&unbroken, &resumed));
    assert_true(same_weights(&first, &frozen));
    assert_false(same_weights(&first, &unbroken));
    for (int i = 0; i < 4; i++)
        tear_down(all[i]);
}

typedef struct {
    lathe_supervised task;
    int visits[ROWS], epochs_ended, stop_after;
    double first_rows[3];
} census;

static bool count_rows(lathe_context *context, const lathe_batch *batch, void *user) {
    (void)context;
    census *seen = user;
    for (int64_t i = 0; i < batch->rows->count; i++)
        assert_int_equal(seen->visits[(int)lathe_tensor_at(batch->rows, i)]++, batch->epoch);
    seen->first_rows[batch->epoch] = lathe_tensor_at(batch->rows, 0);
    seen->epochs_ended += batch->ends_epoch;
    return seen->epochs_ended != seen->stop_after;
}

static double no_learning(const lathe_batch *batch, void *user) {
    (void)user;
    assert_int_equal(batch->steps, 12);
    return 0;
}

TEST(each_epoch_visits_every_row_once_in_a_new_order) {
    for (int stop_after = 2; stop_after <= 4; stop_after += 2) {
        fixture f, untouched;
        set_up(&f, LATHE_F32, 0);
        set_up(&untouched, LATHE_F32, 0);
        census seen = {.task = f.task, .stop_after = stop_after};
        f.training.user = &seen;
        f.training.after_step = count_rows;
        f.training.schedule = no_learning;
        f.training.length_key = "epochs";
        assert_true(train(&f, 0, (steering){.epochs = 3}));
        for (int row = 0; row < ROWS; row++)
            assert_int_equal(seen.visits[row], stop_after == 2 ? 2 : 3);
        assert_true(seen.first_rows[0] != seen.first_rows[1]);
        assert_true(same_weights(&f, &untouched));
        tear_down(&f);
        tear_down(&untouched);
    }
}

TEST(bad_designs_and_data_are_errors) {
    fixture f;
    lathe_context *context = set_up(&f, LATHE_F32, 0);
    lathe_rng rng = lathe_rng_seeded(0, "unused");
    lathe_mlp_design design = {LATHE_F32, LATHE_SHAPE(2, 0, 2), .activation = "rleu"};
    lathe_mlp_new(context, &f.parameters, "other", &design, &rng);
    expect_error(context, "unknown activation 'rleu'");
    design.activation = NULL;
    lathe_mlp_new(context, &f.parameters, "other", &design, &rng);
    expect_error(context, "must be at least 1");
    lathe_linear_new(context, &f.parameters, "0", LATHE_F32, 2, 2, &rng);
    expect_error(context, "two parameters are named '0.weight'");
    f.training.rows = ROWS + 1;
    assert_false(train(&f, 8, (steering){0}));
    expect_error(context, "index 50 is outside");
    tear_down(&f);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(state_has_the_names_and_layout_of_a_sequential),
        cmocka_unit_test(loading_converts_and_changes_nothing_on_a_mismatch),
        cmocka_unit_test(losses_match_their_formulas_also_at_extreme_logits),
        cmocka_unit_test(a_models_gradient_and_hessian_product_match_finite_differences),
        cmocka_unit_test(dropout_keeps_the_mean_and_rests_in_evaluation),
        cmocka_unit_test(optimizers_follow_their_update_rules),
        cmocka_unit_test(training_fits_the_data_in_flat_memory),
        cmocka_unit_test(a_resumed_or_frozen_training_has_the_expected_bits),
        cmocka_unit_test(each_epoch_visits_every_row_once_in_a_new_order),
        cmocka_unit_test(bad_designs_and_data_are_errors),
    };
    (void)count;
    return again_on_portable_kernels(cmocka_run_group_tests(tests, NULL, NULL), arguments);
}
