/* DP-SGD on a network from `arch`, against one backward pass for each record or person. */
#include "support/check.h"

#include "methods/dp/network.h"
#include "nn/loss.h"
#include "tensor/op.h"

enum { ROWS = 23, INPUTS = 2 * 6 * 6, PEOPLE = 5 };

static const char arch[] =
    "conv:3:3:1:1,tanh,conv:4:2:2,relu,maxpool:2,flatten,linear:5,gelu,linear:3";

typedef struct {
    lathe_context context;
    lathe_dp_model model;
    lathe_examples examples;
    int64_t labels[ROWS], rows[ROWS];
    lathe_tensor *x;
} fixture;

static void set_up(fixture *f, int freeze) {
    *f = (fixture){0};
    lathe_json *keys = lathe_json_object();
    lathe_json_set_text(keys, "arch", arch);
    lathe_json_set_number(keys, "freeze", freeze);
    assert_ok(lathe_dp_network_read(&f->model, &f->context, keys) &&
                  lathe_dp_network_build(&f->model, (lathe_extent){2, 6, 6}),
              &f->context.error);
    lathe_json_free(keys);
    f->model.chunk = 4; /* so that people reach over chunks */
    lathe_rng rng = lathe_rng_seeded(5, "records");
    f->x = lathe_tensor_normal(&f->context, LATHE_F32, LATHE_SHAPE(ROWS, INPUTS), &rng, 2);
    for (int64_t i = 0; i < ROWS; i++) {
        f->labels[i] = i % 3;
        f->rows[i] = i;
    }
    f->examples = (lathe_examples){ROWS, INPUTS, lathe_tensor_array(f->x), .labels = f->labels};
}

static void tear_down(fixture *f) {
    lathe_dp_model_free(&f->model);
    lathe_context_free(&f->context);
}

/* The sum over units of their clipped gradients. Unit u has the rows from first[u] to first[u + 1].
 */
static lathe_tensor *clipped_sum(fixture *f, const int64_t *first, int64_t units, double clip,
                                 int64_t *clipped) {
    lathe_context *context = &f->context;
    const lathe_parameters *parameters = &f->model.net->network.parameters;
    lathe_tensor *labels = lathe_tensor_view(context, lathe_vector(LATHE_I64, f->labels, ROWS));
    lathe_tensor *sum = lathe_tensor_full(context, LATHE_F32, 1, &f->model.count, 0);
    for (int64_t u = 0; u < units; u++) {
        lathe_tensor *logits =
            lathe_network_forward(context, &f->model.net->network,
                                  lathe_op_slice(context, f->x, 0, first[u], first[u + 1]), NULL);
        lathe_tensor *losses = lathe_loss_cross_entropy_each(
            context, logits, lathe_op_slice(context, labels, 0, first[u], first[u + 1]));
        lathe_tensor **parts = lathe_parameters_grad(
            context, parameters, lathe_op_sum(context, losses, 0, false), false);
        assert_ok(parts, &context->error);
        lathe_tensor *gradient = lathe_parameters_flatten(context, parameters, parts);
        double norm = sqrt(lathe_tensor_item(context, lathe_op_dot(context, gradient, gradient)));
        *clipped += !(norm <= clip);
        if (isfinite(norm))
            lathe_tensor_add_scaled(context, sum, fmin(1, clip / norm), gradient);
    }
    return sum;
}

static int64_t check_step(fixture *f, bool by_person, double clip) {
    static const int64_t people[PEOPLE + 1] = {0, 1, 3, 13, 16, ROWS};
    const int64_t *each_row = lathe_tensor_range(&f->context, LATHE_I64, ROWS + 1)->data;
    int64_t clipped = 0;
    lathe_tensor *want =
        clipped_sum(f, by_person ? people : each_row, by_person ? PEOPLE : ROWS, clip, &clipped);
    lathe_dp_setting setting = {.batch = 1, .clip = clip, .lr = 0};
    lathe_rng noise = lathe_rng_seeded(0, "noise");
    lathe_dp_batch batch =
        by_person ? lathe_dp_sgd_step_by_person(&f->model, &f->examples, people, f->rows, PEOPLE,
                                                setting, &noise)
                  : lathe_dp_sgd_step(&f->model, &f->examples, f->rows, ROWS, setting, &noise);
    assert_ok(lathe_ok(&f->context), &f->context.error);
    assert_int_equal(batch.clipped, clipped);
    for (int64_t i = 0; i < want->count; i++)
        assert_near(f->model.gradient[i], lathe_tensor_at(want, i),
                    5e-5 * (1 + fabs(lathe_tensor_at(want, i))));
    return clipped;
}

TEST(the_clipped_sum_is_that_of_each_record_or_person_alone) {
    static const int freezes[] = {0, 1, 6}, counts[] = {57 + 52 + 25 + 18, 52 + 25 + 18, 25 + 18};
    for (size_t i = 0; i < LATHE_COUNT(freezes); i++) {
        fixture f;
        set_up(&f, freezes[i]);
        assert_int_equal(f.model.count, counts[i]);
        bool mixed = false;
        for (int by_person = 0; by_person < 2; by_person++) {
            assert_int_equal(check_step(&f, by_person, 0.01), by_person ? PEOPLE : ROWS);
            assert_int_equal(check_step(&f, by_person, INFINITY), 0);
            for (int tenths = 7; tenths < 13; tenths++)
                mixed |= !by_person * (check_step(&f, by_person, tenths / 10.0) % ROWS) > 0;
        }
        assert_true(mixed);
        tear_down(&f);
    }
}

TEST(a_record_that_is_not_finite_is_left_out) {
    fixture f;
    set_up(&f, 0);
    for (int64_t i = 0; i < INPUTS; i++)
        lathe_tensor_set(f.x, (int64_t)5 * INPUTS + i, NAN);
    check_step(&f, false, 0.5);
    check_step(&f, true, 0.5);
    tear_down(&f);
}

TEST(every_trained_weight_gets_noise) {
    fixture f;
    set_up(&f, 0);
    lathe_rng noise = lathe_rng_seeded(0, "noise");
    lathe_dp_sgd_step(&f.model, &f.examples, f.rows, 0, (lathe_dp_setting){2, 1, 3, 0}, &noise);
    double squares = 0;
    for (int64_t i = 0; i < f.model.count; i++) {
        assert_true(f.model.gradient[i] != 0);
        squares += f.model.gradient[i] * f.model.gradient[i];
    }
    assert_near(sqrt(squares / (double)f.model.count), 6, 1);
    tear_down(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_clipped_sum_is_that_of_each_record_or_person_alone),
        cmocka_unit_test(a_record_that_is_not_finite_is_left_out),
        cmocka_unit_test(every_trained_weight_gets_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
