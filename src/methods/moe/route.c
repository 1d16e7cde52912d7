/* Who computes what: token choice with a capacity, and expert choice. */
#include "methods/moe/dispatch.h"

#include "tensor/op.h"

#include <math.h>
#include <string.h>

/* The indices of the `k` largest of `count` values that lie `stride` apart, the largest first. */
static void largest(const float *values, int64_t count, int64_t stride, int64_t k, int64_t *best) {
    for (int64_t i = 0; i < count; i++) {
        int64_t at = i < k ? i : k;
        for (; at > 0 && values[i * stride] > values[best[at - 1] * stride]; at--)
            if (at < k)
                best[at] = best[at - 1];
        if (at < k)
            best[at] = i;
    }
}

static bool experts_choose(lathe_context *context, const lathe_moe_routing *routing, const float *p,
                           int64_t count, int experts, lathe_moe_pairs *pairs) {
    int64_t n = routing->tokens, quota = (routing->top_k * n + experts - 1) / experts;
    quota = quota < n ? quota : n;
    int64_t *next = lathe_scratch(context, count / n * quota * experts, sizeof *next);
    if (!(pairs->tokens = next))
        return false;
    for (int expert = 0; expert < experts; expert++) {
        for (int64_t first = 0; first < count; first += n) {
            largest(p + first * experts + expert, n, experts, quota, next);
            for (int64_t i = 0; i < quota; i++)
                *next++ += first;
        }
        pairs->starts[expert + 1] = next - pairs->tokens;
    }
    return true;
}

static bool tokens_choose(lathe_context *context, const lathe_moe_routing *routing, const float *p,
                          int64_t count, int experts, lathe_moe_pairs *pairs) {
    int64_t k = routing->top_k < experts ? routing->top_k : experts;
    int64_t *choices = lathe_scratch(context, count * k, sizeof *choices);
    int64_t *filled = lathe_scratch(context, experts, sizeof *filled);
    pairs->last = lathe_scratch(context, count, sizeof *pairs->last);
    pairs->tokens = lathe_scratch(context, count * k, sizeof *pairs->tokens);
    if (!lathe_ok(context))
        return false;
    memset(filled, 0, (size_t)experts * sizeof *filled);
    for (int64_t token = 0; token < count; token++) {
        largest(p + token * experts, experts, 1, k, choices + token * k);
        pairs->last[token] = choices[token * k + k - 1];
        for (int64_t rank = 0; rank < k; rank++)
            filled[choices[token * k + rank]]++;
    }
    double room = routing->capacity > 0
                      ? ceil(routing->capacity * (double)(k * count) / experts - 1e-9)
                      : INFINITY;
    for (int expert = 0; expert < experts; expert++) {
        pairs->starts[expert + 1] =
            pairs->starts[expert] + (int64_t)fmin((double)filled[expert], room);
        filled[expert] = pairs->starts[expert];
    }
    for (int64_t rank = 0; rank < k; rank++) /* first choices first */
        for (int64_t token = 0; token < count; token++) {
            int64_t expert = choices[token * k + rank];
            if (filled[expert] < pairs->starts[expert + 1])
                pairs->tokens[filled[expert]++] = token;
        }
    return true;
}

bool lathe_moe_route(lathe_context *context, const lathe_moe_routing *routing, const float *p,
                     int64_t count, int experts, lathe_moe_pairs *pairs) {
    *pairs =
        (lathe_moe_pairs){.starts = lathe_scratch(context, experts + 1, sizeof *pairs->starts)};
    if (!pairs->starts)
        return false;
    pairs->starts[0] = 0;
    return (routing->by_expert ? experts_choose : tokens_choose)(context, routing, p, count,
                                                                 experts, pairs);
}
