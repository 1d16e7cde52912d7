/* Batch and group normalisation: fused kernels, and the same gradient in ops for higher orders. */
#include "tensor/image.h"
#include "tensor/image_kernels.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

static int64_t set_count(const lathe_norm_job *job) {
    return job->groups ? job->images * job->groups : job->channels;
}

static void over_sets(lathe_context *context, lathe_range_kernel *kernel, lathe_norm_job *job) {
    if (job->images)
        lathe_in_ranges(context, set_count(job),
                        job->images * job->channels * job->inner / set_count(job), kernel, job);
}

/* Below, tensors are [images, groups, channels in a group, inner]. */
static lathe_tensor *set_mean(lathe_context *context, const lathe_norm_job *job, lathe_tensor *x) {
    return lathe_op_mean(context, lathe_op_mean(context, x, 3, true), job->groups ? 2 : 0, true);
}

static lathe_tensor *by_channel(lathe_context *context, const lathe_norm_job *job,
                                lathe_tensor *x) {
    return lathe_op_reshape(context, lathe_op_sum(context, x, 3, false),
                            LATHE_SHAPE(job->images, job->channels));
}

static void backward_by_ops(lathe_context *context, const lathe_backward *at) {
    const lathe_norm_job *job = at->saved;
    int64_t groups = job->groups ? job->groups : job->channels;
    const int64_t shape[] = {job->images, groups, job->channels / groups, job->inner};
    lathe_tensor *x = lathe_op_reshape(context, at->inputs[0], 4, shape);
    lathe_tensor *h = lathe_op_reshape(context, at->gradient, 4, shape);
    lathe_tensor *centred = lathe_op_sub(context, x, set_mean(context, job, x));
    lathe_tensor *variance = set_mean(context, job, lathe_op_square(context, centred));
    lathe_tensor *deviation =
        lathe_op_sqrt(context, lathe_op_shift(context, variance, job->epsilon));
    lathe_tensor *z = lathe_op_div(context, centred, deviation);
    if (at->count == 3) {
        at->gradients[1] = by_channel(context, job, lathe_op_mul(context, h, z));
        at->gradients[2] = by_channel(context, job, h);
        h = lathe_op_mul(
            context, h, lathe_op_reshape(context, at->inputs[1], LATHE_SHAPE(groups, shape[2], 1)));
    }
    lathe_tensor *along =
        lathe_op_mul(context, z, set_mean(context, job, lathe_op_mul(context, h, z)));
    lathe_tensor *rest =
        lathe_op_sub(context, lathe_op_sub(context, h, set_mean(context, job, h)), along);
    at->gradients[0] = lathe_op_reshape(context, lathe_op_div(context, rest, deviation),
                                        at->result->rank, at->result->shape);
}

static void backward(lathe_context *context, const lathe_backward *at) {
    if (!context->no_grad) {
        backward_by_ops(context, at);
        return;
    }
    lathe_norm_job job = *(const lathe_norm_job *)at->saved;
    const lathe_tensor *x = at->inputs[0];
    lathe_tensor *sums =
        lathe_tensor_empty(context, x->dtype, LATHE_SHAPE(2 * job.images, job.channels));
    if (at->wanted[0])
        at->gradients[0] = lathe_tensor_empty(context, x->dtype, x->rank, x->shape);
    job.out = at->wanted[0] ? at->gradients[0]->data : NULL;
    job.gradient = at->gradient->data;
    job.sums = sums->data;
    over_sets(context, lathe_image_kernels_of(x->dtype)->normalize_backward, &job);
    for (int i = 1; i < at->count; i++)
        at->gradients[i] = lathe_op_slice(context, sums, 0, (i - 1) * job.images, i * job.images);
}

static bool check(lathe_context *context, const char *name, const lathe_tensor *x,
                  const lathe_tensor *weight, const lathe_tensor *bias, double epsilon) {
    if (!lathe_check_floats(context, name, x, weight) ||
        !lathe_check_floats(context, name, x, bias))
        return false;
    if (x->rank < 2 || !x->count)
        lathe_misuse(context, name, "needs [count, channels, ...] with numbers in it, not %s",
                     lathe_tensor_describe(x).text);
    else if (!weight != !bias || (weight && !(lathe_has_shape(weight, 1, &x->shape[1]) &&
                                              lathe_has_shape(bias, 1, &x->shape[1]))))
        lathe_misuse(context, name, "%s needs a weight and a bias for each channel, or neither",
                     lathe_tensor_describe(x).text);
    else if (!(epsilon >= 0 && isfinite(epsilon)))
        lathe_misuse(context, name, "epsilon cannot be %g", epsilon);
    return !context->error.code;
}

static lathe_tensor *normalize(lathe_context *context, lathe_tensor *const inputs[3],
                               int64_t groups, double epsilon, lathe_tensor **moments) {
    static const lathe_op op = {.name = "norm", .backward = backward};
    const lathe_tensor *x = inputs[0];
    lathe_tensor *y = lathe_tensor_empty(context, x->dtype, x->rank, x->shape);
    lathe_norm_job job = {.images = x->shape[0],
                          .channels = x->shape[1],
                          .inner = x->count / x->shape[0] / x->shape[1],
                          .groups = groups,
                          .epsilon = epsilon,
                          .x = x->data,
                          .weight = inputs[1] ? inputs[1]->data : NULL,
                          .bias = inputs[2] ? inputs[2]->data : NULL,
                          .out = y->data};
    lathe_tensor *found = lathe_tensor_empty(context, LATHE_F64, LATHE_SHAPE(set_count(&job), 2));
    job.moments = found->data;
    over_sets(context, lathe_image_kernels_of(x->dtype)->normalize, &job);
    if (moments)
        *moments = found;
    return lathe_record_op(context, &op, y, inputs[1] ? 3 : 1, inputs, &job, sizeof job);
}

lathe_tensor *lathe_op_group_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                                  lathe_tensor *bias, int64_t groups, double epsilon) {
    if (!check(context, "group_norm", x, weight, bias, epsilon))
        return lathe_poison();
    if (groups < 1 || x->shape[1] % groups)
        return lathe_misuse(context, "group_norm",
                            "the channels of %s do not divide into %" PRId64 " groups",
                            lathe_tensor_describe(x).text, groups);
    return normalize(context, (lathe_tensor *[]){x, weight, bias}, groups, epsilon, NULL);
}

lathe_tensor *lathe_op_batch_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                                  lathe_tensor *bias, double epsilon, lathe_tensor **moments) {
    if (moments)
        *moments = lathe_poison();
    if (!check(context, "batch_norm", x, weight, bias, epsilon))
        return lathe_poison();
    return normalize(context, (lathe_tensor *[]){x, weight, bias}, 0, epsilon, moments);
}
