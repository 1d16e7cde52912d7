/* Image kernels at sizes that reach every tile, against plain ops. test_ops.c has the derivatives.
 */
#include "support/kernel_paths.h"

#include "base/text.h"
#include "tensor/image.h"
#include "tensor/op.h"

static void assert_close(lathe_context *context, lathe_tensor *got, lathe_tensor *want) {
    lathe_tensor *miss =
        lathe_op_sub(context, got, lathe_op_reshape(context, want, got->rank, got->shape));
    double worst = lathe_tensor_item(
        context, lathe_op_max(context, lathe_op_abs(context, miss), LATHE_ALL_AXES, false));
    assert_ok(lathe_ok(context), &context->error);
    assert_near(worst, 0, got->dtype == LATHE_F32 ? 1e-3 : 1e-11);
}

static lathe_tensor *draw(lathe_context *context, lathe_dtype dtype, int rank, const int64_t *shape,
                          lathe_rng *rng) {
    return lathe_tensor_watch(context,
                              lathe_tensor_uniform(context, dtype, rank, shape, rng, -1, 1));
}

/* Both must have the same value and the same gradients. */
static void assert_alike(lathe_context *context, lathe_tensor *got, lathe_tensor *want, int count,
                         lathe_tensor *const *inputs, lathe_tensor *seed) {
    lathe_tensor *gradients[2][3];
    want = lathe_op_reshape(context, want, got->rank, got->shape);
    assert_close(context, got, want);
    lathe_grad(context, 1, &got, count, inputs, &seed, false, gradients[0]);
    lathe_grad(context, 1, &want, count, inputs, &seed, false, gradients[1]);
    for (int i = 0; i < count; i++)
        assert_close(context, gradients[0][i], gradients[1][i]);
}

typedef struct {
    int64_t images, in, out, height, width, kernel, stride, pad;
} design;

/* To the second order too. */
static void check_pooled(lathe_context *context, design d, lathe_tensor *const *inputs,
                         lathe_tensor *y, lathe_rng *rng) {
    lathe_tensor *both[] = {
        lathe_op_conv_max_pool(context, inputs[0], inputs[1], inputs[2], d.stride, d.pad, 2),
        lathe_op_max_pool(context, y, 2)};
    lathe_tensor *seed = draw(context, y->dtype, 4, both[1]->shape, rng), *slopes[2];
    assert_alike(context, both[0], both[1], 3, inputs, seed);
    for (int i = 0; i < 2; i++)
        lathe_grad(context, 1, &both[i], 1, inputs, &seed, true, &slopes[i]);
    assert_alike(context, slopes[0], slopes[1], LATHE_TENSORS(inputs[1], seed), inputs[0]);
}

static void check_conv(design d, lathe_dtype dtype, lathe_rng *rng) {
    lathe_context own = {0}, *context = &own;
    lathe_tensor *x = draw(context, dtype, LATHE_SHAPE(d.images, d.in, d.height, d.width), rng);
    lathe_tensor *w = draw(context, dtype, LATHE_SHAPE(d.out, d.in, d.kernel, d.kernel), rng);
    lathe_tensor *b = draw(context, dtype, 1, &d.out, rng);
    lathe_tensor *y = lathe_op_conv(context, x, w, b, d.stride, d.pad);
    lathe_tensor *plain =
        lathe_op_matmul(context, lathe_op_reshape(context, w, LATHE_SHAPE(d.out, -1)),
                        lathe_op_unfold(context, x, d.kernel, d.stride, d.pad));
    plain = lathe_op_add(context, plain, lathe_op_reshape(context, b, LATHE_SHAPE(d.out, 1)));
    lathe_tensor *seed = draw(context, dtype, y->rank, y->shape, rng);
    assert_alike(context, y, plain, LATHE_TENSORS(x, w, b), seed);
    if (y->shape[2] > 1 && y->shape[3] > 1)
        check_pooled(context, d, (lathe_tensor *[]){x, w, b}, y, rng);
    lathe_tensor *each = lathe_op_conv_weights_each(context, x, seed, d.kernel, d.stride, d.pad);
    lathe_no_grad(context, true);
    assert_close(context, lathe_op_conv_weights_each(context, x, seed, d.kernel, d.stride, d.pad),
                 each);
    lathe_context_free(context);
}

static int64_t up_to(lathe_rng *rng, uint64_t most) {
    return 1 + (int64_t)lathe_rng_below(rng, most);
}

TEST(convolution_equals_a_product_of_patches) {
    static const design large[] = {{7, 3, 15, 19, 21, 3, 1, 1}, {2, 1, 70, 9, 9, 3, 1, 0},
                                   {1, 2, 3, 50, 47, 3, 1, 1},  {2, 3, 70, 12, 35, 3, 1, 1},
                                   {37, 2, 2, 20, 20, 1, 2, 0}, {1, 67, 75, 11, 9, 3, 2, 1}};
    lathe_rng rng = lathe_rng_seeded(1, "conv");
    EACH_FLOAT(dtype) {
        for (size_t i = 0; i < LATHE_COUNT(large); i++)
            check_conv(large[i], dtype, &rng);
        for (int i = 0; i < 120; i++) {
            int64_t n[8];
            for (int j = 0; j < 8; j++)
                n[j] = up_to(&rng, (uint64_t[]){5, 9, 9, 9, 9, 5, 4, 5}[j]);
            design d = {n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7] - 1};
            if (d.kernel <= d.height + 2 * d.pad && d.kernel <= d.width + 2 * d.pad)
                check_conv(d, dtype, &rng);
        }
    }
}

/* These go by Winograd's way: odd sizes, every padding, ragged panels, blocks and shares. */
TEST(wide_convolution_equals_a_product_of_patches) {
    static const design wide[] = {{3, 51, 67, 7, 9, 3, 1, 1},   {1, 131, 133, 14, 13, 3, 1, 0},
                                  {2, 48, 48, 5, 6, 3, 1, 2},   {33, 49, 50, 1, 1, 3, 1, 1},
                                  {1, 24, 64, 17, 99, 3, 1, 1}, {9, 48, 49, 1, 2, 3, 1, 2}};
    lathe_rng rng = lathe_rng_seeded(5, "wide");
    for (size_t i = 0; i < LATHE_COUNT(wide); i++)
        check_conv(wide[i], LATHE_F32, &rng);
}

TEST(pooling_equals_reductions_also_when_cut_into_ranges) {
    lathe_rng rng = lathe_rng_seeded(2, "pool");
    EACH_FLOAT(dtype) {
        for (int64_t across = 1; across < 20; across += 3) {
            lathe_context own = {0}, *context = &own;
            int64_t planes = across == 7 ? 1300 : 3;
            lathe_tensor *x = draw(context, dtype, LATHE_SHAPE(1, planes, 4, 2 * across), &rng);
            lathe_tensor *squares = lathe_op_reshape(context, x, LATHE_SHAPE(-1, 2, across, 2));
            lathe_tensor *seed = draw(context, dtype, LATHE_SHAPE(1, planes, 2, across), &rng);
            assert_alike(context, lathe_op_max_pool(context, x, 2),
                         lathe_op_max(context, lathe_op_max(context, squares, 3, false), 1, false),
                         1, &x, seed);
            assert_alike(
                context, lathe_op_avg_pool(context, x, 2),
                lathe_op_mean(context, lathe_op_mean(context, squares, 3, false), 1, false), 1, &x,
                seed);
            lathe_context_free(context);
        }
    }
}

static void check_spoiling(int64_t channels, int64_t outputs, int64_t side) {
    lathe_context own = {0}, *context = &own;
    lathe_rng rng = lathe_rng_seeded(3, "nan");
    lathe_tensor *x = draw(context, LATHE_F32, LATHE_SHAPE(6, channels, side, side), &rng);
    lathe_tensor *w = draw(context, LATHE_F32, LATHE_SHAPE(outputs, channels, 3, 3), &rng);
    for (int64_t i = x->count / 6; i < x->count / 3; i++)
        lathe_tensor_set(x, i, NAN);
    lathe_tensor *y = lathe_op_conv(context, x, w, NULL, 1, 1),
                 *pooled = lathe_op_max_pool(context, y, 2);
    lathe_no_grad(context, true);
    lathe_tensor *results[] = {y, pooled, lathe_op_conv_transposed(context, y, w, 1, 1, side, side),
                               lathe_op_conv_weights_each(context, x, y, 3, 1, 1)};
    assert_ok(lathe_ok(context), &context->error);
    for (size_t r = 0; r < LATHE_COUNT(results); r++)
        for (int64_t i = 0; i < results[r]->count; i++)
            assert_int_equal(!!isnan(lathe_tensor_at(results[r], i)),
                             i * 6 / results[r]->count == 1);
    lathe_context_free(context);
}

/* Private training counts on this when it leaves a record out. */
TEST(an_image_that_is_not_finite_spoils_no_other) {
    check_spoiling(2, 3, 4);
    check_spoiling(49, 50, 5); /* by Winograd's way, with several images in a chunk */
}

TEST(a_norm_keeps_its_precision_far_from_zero) {
    lathe_context own = {0}, *context = &own;
    lathe_rng rng = lathe_rng_seeded(4, "norm");
    lathe_tensor *x =
        lathe_op_shift(context, draw(context, LATHE_F32, LATHE_SHAPE(5, 2, 301), &rng), 1000);
    lathe_tensor *wide = lathe_op_cast(context, x, LATHE_F64);
    assert_close(
        context, lathe_op_batch_norm(context, x, NULL, NULL, 0, NULL),
        lathe_op_cast(context, lathe_op_batch_norm(context, wide, NULL, NULL, 0, NULL), LATHE_F32));
    lathe_context_free(context);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolution_equals_a_product_of_patches),
        cmocka_unit_test(wide_convolution_equals_a_product_of_patches),
        cmocka_unit_test(pooling_equals_reductions_also_when_cut_into_ranges),
        cmocka_unit_test(an_image_that_is_not_finite_spoils_no_other),
        cmocka_unit_test(a_norm_keeps_its_precision_far_from_zero),
    };
    (void)count;
    setenv("LATHE_THREADS", "3", 1);
    return again_on_portable_kernels(cmocka_run_group_tests(tests, NULL, NULL), arguments);
}
