#include "methods/purify/pgd.h"

#include "tensor/op.h"

#include <math.h>

const char *const lathe_purify_attack_names[] = {"clean", "transfer", "bpda", "full"};

/* From `origin`, or from zero if that is NULL. */
static double distance(bool l2, const float *x, const float *origin, int64_t size) {
    double total = 0;
    for (int64_t i = 0; i < size; i++) {
        double gap = fabs((double)x[i] - (origin ? origin[i] : 0));
        total = l2 ? total + gap * gap : gap > total ? gap : total;
    }
    return l2 ? sqrt(total) : total;
}

static double within(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

static void project(lathe_purify_ball ball, const float *clean, float *x, int64_t size) {
    double length = ball.l2 ? distance(true, x, clean, size) : 0;
    double shrink = length > ball.eps ? ball.eps / length : 1;
    for (int64_t i = 0; i < size; i++) {
        double change = within(((double)x[i] - clean[i]) * shrink, -ball.eps, ball.eps);
        x[i] = (float)within(clean[i] + change, 0, 1);
    }
}

void lathe_purify_pgd_start(lathe_context *context, lathe_purify_ball ball, lathe_tensor *clean,
                            lathe_tensor *x, lathe_rng *rng) {
    lathe_tensor_assign(context, x, clean);
    if (!rng || !lathe_ok(context))
        return;
    int64_t size = x->count / x->shape[0];
    for (int64_t start = 0; start < x->count; start += size) {
        float *image = (float *)x->data + start;
        const float *origin = (const float *)clean->data + start;
        for (int64_t i = 0; i < size; i++)
            image[i] = (float)(ball.l2 ? lathe_rng_normal(rng) : 2 * lathe_rng_uniform(rng) - 1);
        double radius = ball.eps;
        if (ball.l2)
            radius *=
                pow(lathe_rng_uniform(rng), 1 / (double)size) / distance(true, image, NULL, size);
        for (int64_t i = 0; i < size; i++)
            image[i] = (float)(origin[i] + radius * image[i]);
        project(ball, origin, image, size);
    }
}

void lathe_purify_pgd_step(lathe_context *context, lathe_purify_ball ball, lathe_tensor *clean,
                           lathe_tensor *x, lathe_tensor *gradient) {
    if (!lathe_check_alike(context, "pgd", x, gradient) ||
        !lathe_check_alike(context, "pgd", x, clean))
        return;
    int64_t size = x->count / x->shape[0];
    for (int64_t start = 0; start < x->count; start += size) {
        float *image = (float *)x->data + start;
        const float *slope = (const float *)gradient->data + start;
        double length = distance(true, slope, NULL, size);
        if (!isfinite(length)) {
            lathe_fail(&context->error, LATHE_FAILED,
                       "the attack's gradient is not finite; lower guidance, or raise temperature");
            return;
        }
        for (int64_t i = 0; i < size && length > 0; i++) {
            double direction = ball.l2 ? slope[i] / length : (slope[i] > 0) - (slope[i] < 0);
            image[i] = (float)(image[i] + ball.step_size * direction);
        }
        project(ball, (const float *)clean->data + start, image, size);
    }
}

double lathe_purify_farthest(lathe_purify_ball ball, const lathe_tensor *clean,
                             const lathe_tensor *x) {
    double farthest = 0;
    for (int64_t start = 0; start < x->count; start += x->count / x->shape[0])
        farthest =
            fmax(farthest, distance(ball.l2, (const float *)x->data + start,
                                    (const float *)clean->data + start, x->count / x->shape[0]));
    return farthest;
}

lathe_tensor *lathe_purify_attack_gradient(lathe_context *context, lathe_purify_attack attack,
                                           const lathe_purifier *purifier, lathe_tensor *x,
                                           lathe_tensor *labels, const lathe_rng *rng,
                                           lathe_tensor **logits) {
    if (attack == LATHE_PURIFY_FULL)
        return lathe_purify_gradient(context, purifier, x, labels, rng, logits);
    if (attack == LATHE_PURIFY_BPDA)
        x = lathe_purify(context, purifier, x, rng, NULL);
    return lathe_purify_loss_gradient(context, purifier->classifier, x, NULL, labels, logits);
}

lathe_tensor *lathe_purify_pgd(lathe_context *context, const lathe_purify_classifier *classifier,
                               lathe_purify_ball ball, int64_t steps, lathe_tensor *clean,
                               lathe_tensor *labels, lathe_rng *rng) {
    lathe_tensor *x = lathe_tensor_empty(context, clean->dtype, clean->rank, clean->shape), *logits;
    lathe_purify_pgd_start(context, ball, clean, x, rng);
    for (int64_t step = 0; step < steps && lathe_ok(context); step++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_purify_pgd_step(
            context, ball, clean, x,
            lathe_purify_loss_gradient(context, classifier, x, NULL, labels, &logits));
        lathe_scope_close(context, scope);
    }
    return x;
}
