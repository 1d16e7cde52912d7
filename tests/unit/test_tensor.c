#include "support/kernel_paths.h"

#include "tensor/op.h"

#define CONTEXT_TEST(name)                                                                         \
    static void name##_body(lathe_context *context);                                               \
    TEST(name) {                                                                                   \
        lathe_context context = {0};                                                               \
        name##_body(&context);                                                                     \
        assert_ok(!context.error.code, &context.error);                                            \
        lathe_context_free(&context);                                                              \
    }                                                                                              \
    static void name##_body(lathe_context *context)

static lathe_tensor *variable(lathe_context *context, double value) {
    return lathe_tensor_watch(context, lathe_tensor_scalar(context, LATHE_F64, value));
}

static lathe_tensor *ones(lathe_context *context, int rank, const int64_t *shape) {
    return lathe_tensor_full(context, LATHE_F32, rank, shape, 1);
}

static double slope(lathe_context *context, lathe_tensor *y, lathe_tensor *x) {
    return lathe_tensor_item(context, lathe_grad_of(context, y, x, false));
}

/* Also clears the error. */
static void expect_failure(lathe_context *context, const lathe_tensor *result,
                           const char *message) {
    assert_true(lathe_tensor_is_poison(result));
    assert_contains(context->error.message, message);
    context->error = (lathe_error){0};
}

CONTEXT_TEST(misuse_names_the_op_and_the_shapes) {
    lathe_tensor *a = ones(context, LATHE_SHAPE(2, 3)), *b = ones(context, LATHE_SHAPE(4, 5));
    lathe_tensor *indices = lathe_tensor_range(context, LATHE_I64, 3);
    expect_failure(context, lathe_op_add(context, a, b),
                   "add: F32[2, 3] and F32[4, 5] do not broadcast");
    expect_failure(context, lathe_op_matmul(context, a, b),
                   "matmul: cannot multiply F32[2, 3] by F32[4, 5]");
    expect_failure(context, lathe_op_mul(context, a, variable(context, 1)),
                   "mul: F32[2, 3] and F64[] differ in dtype");
    expect_failure(context, lathe_op_exp(context, indices), "exp: needs F32 or F64, not I64[3]");
    expect_failure(context, lathe_op_sum(context, a, 2, false), "sum: F32[2, 3] has no axis 2");
    expect_failure(context, lathe_op_max(context, ones(context, LATHE_SHAPE(0)), 0, false),
                   "max: F32[0] has nothing");
    expect_failure(context, lathe_op_reshape(context, a, LATHE_SHAPE(4, -1)),
                   "reshape: F32[2, 3] cannot become [4, -1]");
    expect_failure(context, lathe_op_index_select(context, a, indices, 0),
                   "index 2 is outside an axis of length 2");
    expect_failure(context, lathe_op_index_select(context, a, a, 0), "indices must be integers");
    expect_failure(context, lathe_op_cast(context, lathe_op_scale(context, a, 256), LATHE_U8),
                   "cast: 256 does not fit U8");
    expect_failure(context, ones(context, LATHE_SHAPE(2, -3)), "negative length");
    expect_failure(context, ones(context, LATHE_SHAPE(INT64_MAX, 0, 9)), "too large");
    expect_failure(context, lathe_grad_of(context, lathe_op_dot(context, a, a), a, false),
                   "is not tracked");
    a = lathe_tensor_watch(context, a);
    expect_failure(context, lathe_grad_of(context, a, a, false), "needs a seed");
}

CONTEXT_TEST(the_first_error_sticks_and_poison_outlasts_it) {
    lathe_tensor *a = ones(context, LATHE_SHAPE(2, 3)), *bad = lathe_op_matmul(context, a, a);
    assert_true(isnan(lathe_tensor_item(context, lathe_op_sum(context, bad, 7, false))));
    expect_failure(context, lathe_op_tanh(context, a), "matmul");
    expect_failure(context, lathe_op_tanh(context, bad),
                   "tanh: a tensor came from an op that failed");
    lathe_tensor_free(bad);
}

CONTEXT_TEST(the_memory_limit_and_cancelling_are_errors) {
    context->arena.limit = 4 << 20;
    expect_failure(context, ones(context, LATHE_SHAPE(2000, 2000)), "F32[2000, 2000]");
    lathe_tensor *a = ones(context, LATHE_SHAPE(10, 10));
    atomic_bool cancel = true;
    context->cancel = &cancel;
    lathe_tensor *product = lathe_op_matmul(context, a, a);
    assert_int_equal(context->error.code, LATHE_CANCELLED);
    expect_failure(context, product, "cancelled");
}

/* The arena's first block is filled further each time, so that each allocation fails in its turn.
 */
TEST(running_out_of_memory_anywhere_in_a_gradient_is_an_error) {
    bool fitted = false;
    for (int room = 0; !fitted; room += 64) {
        lathe_context *context = &(lathe_context){.arena.limit = 1 << 20};
        assert_non_null(lathe_scratch(context, (1 << 20) - 128 - room, 1));
        lathe_tensor *x = lathe_tensor_watch(context, ones(context, LATHE_SHAPE(2, 2)));
        lathe_tensor *hidden = lathe_op_concat(
            context,
            LATHE_TENSORS(lathe_op_linear(context, x, x, NULL), lathe_op_matmul(context, x, x)), 1);
        lathe_tensor *y = lathe_op_max(
            context, lathe_op_log_softmax(context, lathe_op_relu(context, hidden), 0), 1, false);
        y = lathe_jacobian_product(
            context, lathe_op_logsumexp(context, lathe_op_slice(context, y, 0, 0, 2), 0, false), x,
            x, false);
        fitted = lathe_ok(context);
        assert_int_equal(lathe_tensor_is_poison(y), !fitted);
        assert_true(fitted || strstr(context->error.message, "memory"));
        lathe_context_free(context);
    }
}

static void raise_flag(void *job, int64_t first, int64_t count) {
    (void)first, (void)count;
    atomic_bool **flag = job;
    **flag = true;
}

CONTEXT_TEST(work_that_is_cancelled_midway_fails) {
    atomic_bool cancel = false, *flag = &cancel;
    context->cancel = flag;
    lathe_in_ranges(context, 1 << 24, 1, raise_flag, &flag);
    assert_int_equal(context->error.code, LATHE_CANCELLED);
    context->error.code = LATHE_OK;
}

CONTEXT_TEST(a_view_of_misaligned_memory_is_usable) {
    _Alignas(double) char bytes[1 + sizeof(double)] = {0};
    memcpy(bytes + 1, &(double){2.5}, sizeof(double));
    lathe_tensor *x = lathe_tensor_view(context, lathe_vector(LATHE_F64, bytes + 1, 1));
    assert_int_equal((uintptr_t)x->data % sizeof(double), 0);
    assert_near(lathe_tensor_item(context, x), 2.5, 0);
}

CONTEXT_TEST(scoped_steps_reuse_their_memory) {
    lathe_tensor *w = lathe_tensor_parameter(context, ones(context, LATHE_SHAPE(300, 300)));
    size_t reserved = 0;
    for (int step = 0; step < 30; step++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *loss =
            lathe_op_sum(context, lathe_op_square(context, lathe_op_shift(context, w, -3)),
                         LATHE_ALL_AXES, false);
        lathe_tensor_add_scaled(context, w, -0.25, lathe_grad_of(context, loss, w, false));
        lathe_scope_close(context, scope);
        reserved = step ? reserved : context->arena.reserved;
        assert_int_equal(context->arena.reserved, reserved);
    }
    assert_near(lathe_tensor_at(w, 12345), 3, 1e-6);
    lathe_tensor_free(w);
}

CONTEXT_TEST(detach_and_no_grad_make_constants) {
    lathe_tensor *x = variable(context, 3);
    assert_near(slope(context, lathe_op_mul(context, x, lathe_tensor_detach(context, x)), x), 3, 0);
    bool before = lathe_no_grad(context, true);
    lathe_tensor *square = lathe_op_square(context, x),
                 *same = lathe_op_reshape(context, x, 0, NULL);
    lathe_no_grad(context, before);
    assert_false(square->tracked || same->tracked);
    assert_near(slope(context, square, x), 0, 0);
    assert_near(slope(context, lathe_op_mul(context, square, x), x), 9, 0);
    assert_false(lathe_grad_of(context, lathe_op_square(context, x), x, false)->tracked);
}

CONTEXT_TEST(grad_takes_several_outputs_seeds_and_intermediate_inputs) {
    lathe_tensor *x = variable(context, 3), *unused = variable(context, 1),
                 *square = lathe_op_square(context, x);
    lathe_tensor *cube = lathe_op_mul(context, square, x),
                 *ten = lathe_tensor_scalar(context, LATHE_F64, 10), *gradients[4];
    lathe_grad(context, LATHE_TENSORS(cube, square), LATHE_TENSORS(x, square, unused, x),
               (lathe_tensor *[]){NULL, ten}, false, gradients);
    const double want[] = {27 + 10 * 6, 3 + 10, 0, 27 + 10 * 6};
    for (int i = 0; i < 4; i++)
        assert_near(lathe_tensor_item(context, gradients[i]), want[i], 0);
}

CONTEXT_TEST(derivatives_go_to_any_order_and_through_long_chains) {
    lathe_tensor *x = variable(context, 1.5), *y = lathe_op_power(context, x, 4);
    const double want[] = {4 * 1.5 * 1.5 * 1.5, 12 * 1.5 * 1.5, 24 * 1.5, 24, 0, 0};
    for (int order = 0; order < 6; order++) {
        y = lathe_grad_of(context, y, x, true);
        assert_near(lathe_tensor_item(context, y), want[order], 1e-13);
    }
    y = x;
    for (int i = 0; i < 50000; i++)
        y = lathe_op_add(context, y, x);
    assert_near(slope(context, y, x), 50001, 0);
}

CONTEXT_TEST(kinks_and_ties_have_the_documented_slopes) {
    lathe_tensor *zero = variable(context, 0), *other = variable(context, 0),
                 *two = variable(context, 2);
    assert_near(slope(context, lathe_op_relu(context, zero), zero), 0, 0);
    assert_near(slope(context, lathe_op_abs(context, zero), zero), 0, 0);
    assert_near(slope(context, lathe_op_clamp(context, zero, 0, 1), zero), 1, 0);
    assert_near(slope(context, lathe_op_maximum(context, zero, other), zero), 0.5, 0);
    assert_near(slope(context, lathe_op_power(context, zero, 0), zero), 0, 0);
    assert_near(slope(context, lathe_op_pow(context, zero, two), two), 0, 0);
    assert_near(
        slope(context, lathe_op_softplus(context, lathe_op_shift(context, zero, 1000)), zero), 1,
        0);
    lathe_tensor *nan = variable(context, NAN);
    assert_true(isnan(lathe_tensor_item(context, lathe_op_relu(context, nan))));
    assert_true(isnan(lathe_tensor_item(context, lathe_op_clamp(context, nan, 0, 1))));
}

/* y = tanh(A x) has J = diag(1 - y^2) A, and sum(y) has H = A^T diag(-2 y (1 - y^2)) A. */
CONTEXT_TEST(jacobian_and_hessian_products_are_exact) {
    lathe_rng rng = lathe_rng_seeded(1, "products");
    lathe_tensor *a = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(4, 3), &rng, 1);
    lathe_tensor *v = lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(3), &rng, 1);
    lathe_tensor *x = lathe_tensor_watch(
        context, lathe_tensor_normal(context, LATHE_F64, LATHE_SHAPE(3), &rng, 1));
    lathe_tensor *y = lathe_op_tanh(context, lathe_op_matmul(context, a, x)),
                 *av = lathe_op_matmul(context, a, v);
    lathe_tensor *jv = lathe_jacobian_product(context, y, x, v, false);
    lathe_tensor *gradient = lathe_grad_of(context, lathe_op_sum(context, y, 0, false), x, true);
    lathe_tensor *hv = lathe_grad_of(context, lathe_op_dot(context, gradient, v), x, false);
    double want[3] = {0};
    for (int i = 0; i < 4; i++) {
        double height = lathe_tensor_at(y, i),
               change = (1 - height * height) * lathe_tensor_at(av, i);
        assert_near(lathe_tensor_at(jv, i), change, 1e-14);
        for (int j = 0; j < 3; j++)
            want[j] -= 2 * height * change * lathe_tensor_at(a, 3 * i + j);
    }
    for (int j = 0; j < 3; j++)
        assert_near(lathe_tensor_at(hv, j), want[j], 1e-14);
}

static lathe_tensor *cube(lathe_context *context, lathe_tensor *x) {
    return lathe_op_mul(context, lathe_op_square(context, x), x);
}

static void recompute_cube(lathe_context *context, const lathe_backward *at) {
    bool before = lathe_no_grad(context, false);
    lathe_tensor *x = lathe_tensor_watch(context, at->inputs[0]);
    lathe_grad(context, LATHE_TENSORS(cube(context, x)), 1, &x, &at->gradient, false,
               at->gradients);
    lathe_no_grad(context, before);
}

CONTEXT_TEST(a_first_order_op_recomputes_and_refuses_only_its_own_second_derivative) {
    static const lathe_op op = {"stored_cube", recompute_cube, .first_order = true};
    lathe_tensor *x = variable(context, 2), *z = variable(context, 5), *gradients[2];
    lathe_tensor *y = lathe_record_op(context, &op, cube(context, lathe_tensor_detach(context, x)),
                                      1, &x, NULL, 0);
    lathe_tensor *total = lathe_op_add(context, y, lathe_op_square(context, z));
    assert_near(slope(context, total, x), 12, 0);
    lathe_grad(context, 1, &total, LATHE_TENSORS(x, z), NULL, true, gradients);
    lathe_tensor *both = lathe_op_add(context, gradients[0], gradients[1]);
    assert_near(lathe_tensor_item(context, both), 22, 0);
    assert_near(slope(context, both, z), 2, 0);
    expect_failure(context, lathe_grad_of(context, both, x, false),
                   "stored_cube: this op has no second derivative");
}

static void misshapen_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = ones(context, LATHE_SHAPE(5));
}

CONTEXT_TEST(a_custom_gradient_of_the_wrong_shape_is_an_error) {
    static const lathe_op op = {.name = "mine", .backward = misshapen_backward};
    lathe_tensor *x = lathe_tensor_watch(context, ones(context, LATHE_SHAPE(3)));
    lathe_tensor *y = lathe_record_op(context, &op, ones(context, 0, NULL), 1, &x, NULL, 0);
    expect_failure(context, lathe_grad_of(context, y, x, false), "the gradient of mine");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misuse_names_the_op_and_the_shapes),
        cmocka_unit_test(the_first_error_sticks_and_poison_outlasts_it),
        cmocka_unit_test(the_memory_limit_and_cancelling_are_errors),
        cmocka_unit_test(running_out_of_memory_anywhere_in_a_gradient_is_an_error),
        cmocka_unit_test(work_that_is_cancelled_midway_fails),
        cmocka_unit_test(a_view_of_misaligned_memory_is_usable),
        cmocka_unit_test(scoped_steps_reuse_their_memory),
        cmocka_unit_test(detach_and_no_grad_make_constants),
        cmocka_unit_test(grad_takes_several_outputs_seeds_and_intermediate_inputs),
        cmocka_unit_test(derivatives_go_to_any_order_and_through_long_chains),
        cmocka_unit_test(kinks_and_ties_have_the_documented_slopes),
        cmocka_unit_test(jacobian_and_hessian_products_are_exact),
        cmocka_unit_test(a_first_order_op_recomputes_and_refuses_only_its_own_second_derivative),
        cmocka_unit_test(a_custom_gradient_of_the_wrong_shape_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
