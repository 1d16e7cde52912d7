/* The fused ops against the same maths in plain ops: values and gradients. */
#include "support/kernel_paths.h"

#include "nn/fused.h"
#include "nn/layers.h"
#include "nn/loss.h"
#include "tensor/half.h"
#include "tensor/op.h"

static lathe_context context_, *const context = &context_;
static lathe_rng rng;

static lathe_tensor *drawn(int rank, const int64_t *shape) {
    return lathe_tensor_watch(context,
                              lathe_tensor_normal(context, LATHE_F32, rank, shape, &rng, 1));
}

static void assert_close(lathe_tensor *got, lathe_tensor *want) {
    assert_ok(lathe_check_alike(context, "test", got, want), &context->error);
    double largest = 1;
    for (int64_t i = 0; i < want->count; i++)
        largest = fmax(largest, fabs(lathe_tensor_at(want, i)));
    for (int64_t i = 0; i < want->count; i++)
        assert_near(lathe_tensor_at(got, i), lathe_tensor_at(want, i), 2e-5 * largest);
}

static void assert_same_op(lathe_tensor *fused, lathe_tensor *plain, int count,
                           lathe_tensor *const *inputs) {
    assert_close(fused, plain);
    lathe_tensor *seed = drawn(plain->rank, plain->shape), *got[3], *want[3];
    lathe_grad(context, 1, &fused, count, inputs, &seed, false, got);
    lathe_grad(context, 1, &plain, count, inputs, &seed, false, want);
    for (int i = 0; i < count; i++)
        assert_close(got[i], want[i]);
}

TEST(every_half_survives_widening_and_rounding) {
    static uint16_t all[1 << 16], again[1 << 16];
    static float wide[1 << 16];
    for (int i = 0; i < 1 << 16; i++)
        all[i] = (uint16_t)i;
    for (lathe_dtype dtype = LATHE_F16; dtype <= LATHE_BF16; dtype++) {
        lathe_floats_load(dtype, 1 << 16, all, wide);
        lathe_floats_store(dtype, 1 << 16, wide, again);
        int changed = 0;
        for (int i = 0; i < 1 << 16; i++)
            changed += !isnan(wide[i]) && again[i] != all[i];
        assert_int_equal(changed, 0);
    }
    const float values[] = {1 + 0x1p-11f, 1 + 0x3p-11f, 65520, 0x1p-24f, 0x1p-25f, -2, NAN};
    const uint16_t wanted[] = {0x3c00, 0x3c02, 0x7c00, 1, 0, 0xc000, 0x7e00};
    lathe_floats_store(LATHE_F16, 7, values, again);
    assert_memory_equal(again, wanted, sizeof wanted);
    lathe_floats_store(LATHE_BF16, 2, (float[]){1 + 0x1p-8f, 1 + 0x3p-8f}, again);
    assert_memory_equal(again, ((uint16_t[]){0x3f80, 0x3f82}), 4);
}

TEST(stored_matrices_multiply_in_every_dtype_and_layout) {
    static const int64_t sizes[][3] = {{1, 5, 2051}, {2, 70, 9},   {11, 197, 195},
                                       {521, 3, 6},  {2, 3, 2080}, {333, 139, 112}};
    static const lathe_dtype dtypes[] = {LATHE_F32, LATHE_F16, LATHE_BF16};
    for (size_t i = 0; i < LATHE_COUNT(sizes) * 6; i++) {
        int64_t rows = sizes[i / 6][0], out = sizes[i / 6][1], in = sizes[i / 6][2];
        bool transposed = i % 2;
        lathe_tensor *x = drawn(LATHE_SHAPE(rows, in));
        lathe_tensor *w = drawn(LATHE_SHAPE(transposed ? in : out, transposed ? out : in));
        lathe_array stored = lathe_tensor_array(w);
        stored.dtype = dtypes[i % 3];
        stored.data = (char *)lathe_scratch(context, w->count + 1, 4) + 1; /* unaligned */
        lathe_floats_store(stored.dtype, w->count, w->data, stored.data);
        lathe_floats_load(stored.dtype, w->count, stored.data, w->data);
        lathe_tensor *plain = lathe_op_matmul_transposed(context, x, w, false, !transposed);
        assert_same_op(lathe_stored_linear(context, x, &stored, transposed), plain, 1, &x);
        if (!transposed)
            assert_same_op(lathe_trained_linear(context, x, w), plain, LATHE_TENSORS(x, w));
    }
}

TEST(norms_match_plain_ops) {
    lathe_tensor *x = drawn(LATHE_SHAPE(2, 3, 13));
    lathe_layer layer = {drawn(LATHE_SHAPE(13)), drawn(LATHE_SHAPE(13))};
    assert_same_op(lathe_layer_norm(context, x, layer.weight, layer.bias, 1e-5),
                   lathe_layer_norm_forward(context, &layer, x),
                   LATHE_TENSORS(x, layer.weight, layer.bias));
    lathe_tensor *power = lathe_op_mean(context, lathe_op_square(context, x), -1, true);
    lathe_tensor *unit =
        lathe_op_div(context, x, lathe_op_sqrt(context, lathe_op_shift(context, power, 0.1)));
    assert_same_op(lathe_rms_norm(context, x, layer.weight, 0.1),
                   lathe_op_mul(context, unit, layer.weight), LATHE_TENSORS(x, layer.weight));
}

TEST(gates_match_plain_ops) {
    lathe_tensor *x = lathe_op_scale(context, drawn(LATHE_SHAPE(1100)), 3);
    lathe_tensor *up = drawn(LATHE_SHAPE(1100));
    assert_same_op(lathe_swiglu(context, x, up),
                   lathe_op_mul(context, lathe_op_silu(context, x), up), LATHE_TENSORS(x, up));
    assert_same_op(lathe_gelu(context, x, true), lathe_op_gelu(context, x), 1, &x);
    lathe_tensor *cube = lathe_op_mul(context, x, lathe_op_square(context, x));
    lathe_tensor *u = lathe_op_add(context, x, lathe_op_scale(context, cube, 0.044715));
    u = lathe_op_shift(context, lathe_op_tanh(context, lathe_op_scale(context, u, sqrt(2 / M_PI))),
                       1);
    assert_same_op(lathe_gelu(context, x, false),
                   lathe_op_scale(context, lathe_op_mul(context, x, u), 0.5), 1, &x);
}

TEST(rope_turns_the_halves_of_each_head) {
    const float frequencies[] = {1, 0.5f, 0.25f, 0.1f, 0.01f};
    lathe_tensor *x = drawn(LATHE_SHAPE(2, 3, 20));
    lathe_tensor *table = lathe_rope_table(context, frequencies, 5, 7, 3);
    assert_near(lathe_tensor_at(table, 10 + 5 + 1), sin(8 * 0.5), 1e-6);
    lathe_tensor *heads = lathe_op_reshape(context, x, LATHE_SHAPE(2, 3, 2, 10));
    lathe_tensor *a = lathe_op_slice(context, heads, 3, 0, 5),
                 *b = lathe_op_slice(context, heads, 3, 5, 10);
    lathe_tensor *c = lathe_op_slice(context, table, 1, 0, 1),
                 *s = lathe_op_slice(context, table, 1, 1, 2);
    lathe_tensor *halves[] = {
        lathe_op_sub(context, lathe_op_mul(context, a, c), lathe_op_mul(context, b, s)),
        lathe_op_add(context, lathe_op_mul(context, b, c), lathe_op_mul(context, a, s))};
    assert_same_op(lathe_rope(context, x, table),
                   lathe_op_reshape(context, lathe_op_concat(context, 2, halves, 3), 3, x->shape),
                   1, &x);
}

/* [batch, KV head, head within it, position, 6] */
static lathe_tensor *by_head(lathe_tensor *x) {
    x = lathe_op_reshape(context, x, LATHE_SHAPE(2, x->shape[1], 2, -1, 6));
    return lathe_op_permute(context, x, LATHE_SHAPE(0, 2, 3, 1, 4));
}

TEST(attention_matches_plain_ops) {
    static const int64_t cases[][3] = {{100, 100, true}, {1, 9, true}, {4, 9, true}, {9, 5, false}};
    for (size_t i = 0; i < LATHE_COUNT(cases); i++) {
        int64_t queries = cases[i][0], keys = cases[i][1];
        lathe_tensor *q = drawn(LATHE_SHAPE(2, queries, 24));
        lathe_tensor *k = drawn(LATHE_SHAPE(2, keys, 12)), *v = drawn(LATHE_SHAPE(2, keys, 12));
        lathe_tensor *mask = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(queries, keys), 0);
        for (int64_t at = 0; cases[i][2] && at < mask->count; at++)
            lathe_tensor_set(mask, at, at % keys > keys - queries + at / keys ? -1e4 : 0);
        lathe_tensor *p = lathe_op_matmul_transposed(context, by_head(q), by_head(k), false, true);
        p = lathe_op_add(context, lathe_op_scale(context, p, 1 / sqrt(6)), mask);
        p = lathe_op_matmul(context, lathe_op_softmax(context, p, -1), by_head(v));
        p = lathe_op_permute(context, p, LATHE_SHAPE(0, 3, 1, 2, 4));
        assert_same_op(lathe_attention(context, q, k, v, 4, cases[i][2]),
                       lathe_op_reshape(context, p, 3, q->shape), LATHE_TENSORS(q, k, v));
    }
}

TEST(the_tiled_cross_entropy_matches_the_whole) {
    static const int64_t sizes[][2] = {{5, 3100}, {515, 7}};
    for (size_t i = 0; i < LATHE_COUNT(sizes); i++) {
        int64_t rows = sizes[i][0], vocab = sizes[i][1];
        lathe_tensor *x = drawn(LATHE_SHAPE(rows, 6)), *head = drawn(LATHE_SHAPE(vocab, 6));
        lathe_tensor *targets = lathe_tensor_empty(context, LATHE_I32, 1, &rows);
        for (int64_t row = 0; row < rows; row++)
            lathe_tensor_set(targets, row, (double)(row * 768 % vocab));
        lathe_tensor *each = lathe_loss_cross_entropy_each(
            context, lathe_op_linear(context, x, head, NULL), targets);
        assert_same_op(lathe_head_cross_entropy(context, x, head, NULL, targets->data, NULL),
                       lathe_op_sum(context, each, LATHE_ALL_AXES, false), LATHE_TENSORS(x, head));
    }
}

TEST(misuse_is_named) {
    lathe_tensor *x = drawn(LATHE_SHAPE(1, 2, 6));
    lathe_attention(context, x, x, x, 4, true);
    assert_contains(context->error.message, "do not fit 4 heads");
    context->error = (lathe_error){0};
    lathe_tensor *y = lathe_attention(context, x, x, x, 2, true);
    lathe_tensor *slope = lathe_grad_of(context, lathe_op_dot(context, y, y), x, true);
    lathe_grad_of(context, lathe_op_dot(context, slope, slope), x, false);
    assert_contains(context->error.message, "attention: this op has no second derivative");
}

int main(int count, char **arguments) {
    (void)count;
    rng = lathe_rng_seeded(0, "fused");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_survives_widening_and_rounding),
        cmocka_unit_test(stored_matrices_multiply_in_every_dtype_and_layout),
        cmocka_unit_test(norms_match_plain_ops),
        cmocka_unit_test(gates_match_plain_ops),
        cmocka_unit_test(rope_turns_the_halves_of_each_head),
        cmocka_unit_test(attention_matches_plain_ops),
        cmocka_unit_test(the_tiled_cross_entropy_matches_the_whole),
        cmocka_unit_test(misuse_is_named),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    lathe_context_free(context);
    return again_on_portable_kernels(failures, arguments);
}
