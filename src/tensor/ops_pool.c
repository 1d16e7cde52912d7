/* Pooling and upsampling. Once a maximum has chosen its places, all of them are one of two linear
 * maps, each the other's adjoint: shrinking squares to pixels, and growing pixels to squares. */
#include "tensor/conv.h"
#include "tensor/image.h"
#include "tensor/image_kernels.h"
#include "tensor/op.h"

#include <inttypes.h>

enum { LARGEST_SQUARE = 4096 }; /* a float can number its places */

static lathe_tensor *resize(lathe_context *context, lathe_tensor *x, lathe_pool_job job,
                            bool growing);

static void shrink_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = resize(context, at->gradient, *(const lathe_pool_job *)at->saved, true);
}

static void grow_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = resize(context, at->gradient, *(const lathe_pool_job *)at->saved, false);
}

static lathe_tensor *resize(lathe_context *context, lathe_tensor *x, lathe_pool_job job,
                            bool growing) {
    static const lathe_op shrink = {.name = "pool", .backward = shrink_backward};
    static const lathe_op grow = {.name = "upsample", .backward = grow_backward};
    int64_t divisor = growing ? 1 : job.kernel;
    int64_t shape[] = {x->shape[0], x->shape[1], job.height / divisor, job.width / divisor};
    lathe_tensor *y = lathe_tensor_empty(context, x->dtype, 4, shape);
    if (job.choose)
        job.choices = lathe_tensor_empty(context, x->dtype, 4, shape)->data;
    job.pitch = job.width;
    job.area = job.height * job.width;
    job.large = growing ? y->data : x->data;
    job.small = growing ? x->data : y->data;
    const lathe_image_kernels *kernels = lathe_image_kernels_of(x->dtype);
    if (y->count)
        lathe_in_ranges(context, shape[0] * shape[1], job.height * job.width,
                        growing ? kernels->grow : kernels->shrink, &job);
    job.choose = false;
    return lathe_record_op(context, growing ? &grow : &shrink, y, 1, &x, &job, sizeof job);
}

static bool check(lathe_context *context, const char *name, const lathe_tensor *x, int64_t side,
                  bool must_fit) {
    if (!lathe_check_floats(context, name, x, NULL))
        return false;
    if (x->rank != 4 || x->shape[2] > INT32_MAX || x->shape[3] > INT32_MAX)
        lathe_misuse(context, name, "needs [count, channels, height, width], not %s",
                     lathe_tensor_describe(x).text);
    else if (side < 1 || side > LARGEST_SQUARE ||
             (must_fit && (side > x->shape[2] || side > x->shape[3])))
        lathe_misuse(context, name, "squares of side %" PRId64 " do not suit %s", side,
                     lathe_tensor_describe(x).text);
    return !context->error.code;
}

lathe_tensor *lathe_op_max_pool(lathe_context *context, lathe_tensor *x, int64_t kernel) {
    if (!check(context, "max_pool", x, kernel, true))
        return lathe_poison();
    return resize(context, x, (lathe_pool_job){x->shape[2], x->shape[3], kernel, .choose = true},
                  false);
}

lathe_tensor *lathe_conv_unpool(lathe_context *context, const lathe_conv *conv, lathe_tensor *y) {
    return resize(context, y,
                  (lathe_pool_job){conv->rows.out, conv->columns.out, 2, .choices = conv->choices},
                  true);
}

lathe_tensor *lathe_op_avg_pool(lathe_context *context, lathe_tensor *x, int64_t kernel) {
    if (!check(context, "avg_pool", x, kernel, true))
        return lathe_poison();
    lathe_pool_job job = {x->shape[2], x->shape[3], kernel,
                          .factor = 1 / (double)(kernel * kernel)};
    return resize(context, x, job, false);
}

lathe_tensor *lathe_op_upsample(lathe_context *context, lathe_tensor *x, int64_t factor) {
    if (!check(context, "upsample", x, factor, false))
        return lathe_poison();
    lathe_pool_job job = {x->shape[2] * factor, x->shape[3] * factor, factor, .factor = 1};
    return resize(context, x, job, true);
}
