#include "methods/moe/proof.h"

#include "tensor/op.h"

#include <math.h>

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* `sorted` has room for the dim - 2 other entries. */
static void shape_router(float *router, int dim, int favourite, float *sorted, lathe_rng *rng) {
    size_t others = (size_t)dim - 2;
    memcpy(sorted, router + 2, others * sizeof *sorted);
    qsort(sorted, others, sizeof *sorted, ascending);
    router[0] = router[1] = sorted[0] - 0.1F;
    if (favourite >= 0) {
        double at = 0.9 * (double)(others - 1), below = sorted[(size_t)at];
        router[favourite] = (float)(below + (at - floor(at)) * (sorted[(size_t)ceil(at)] - below));
    }
    double scale = (0.5 + lathe_rng_uniform(rng)) / sqrt(lathe_moe_squares(router, NULL, dim));
    for (int i = 0; i < dim; i++)
        router[i] *= (float)scale;
}

static lathe_tensor *copy_of(lathe_context *context, lathe_tensor *x) {
    lathe_tensor *copy = lathe_tensor_empty(context, x->dtype, x->rank, x->shape);
    lathe_tensor_assign(context, copy, x);
    return copy;
}

bool lathe_moe_proof_make(lathe_context *context, lathe_moe_proof *model,
                          lathe_moe_proof_design design, lathe_rng rng) {
    int half = design.experts / 2, dim = design.dim;
    *model =
        (lathe_moe_proof){design, .useful = lathe_scratch(context, design.experts, sizeof(bool))};
    model->routers =
        lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(design.experts, dim), &rng, 1);
    model->weights = lathe_tensor_normal(
        context, LATHE_F32, LATHE_SHAPE(design.experts, dim, design.neurons), &rng, 0.01);
    int64_t *order = lathe_scratch(context, half, sizeof *order);
    float *sorted = lathe_scratch(context, dim, sizeof *sorted);
    for (int64_t expert = 0; expert < design.experts && lathe_ok(context); expert++) {
        if (expert % half == 0)
            lathe_rng_permutation(&rng, order, half);
        model->useful[expert] = order[expert % half] < design.useful;
        shape_router((float *)model->routers->data + expert * dim, dim,
                     model->useful[expert] ? (int)(expert / half) : -1, sorted, &rng);
    }
    model->first_routers = copy_of(context, model->routers);
    model->first_weights = copy_of(context, model->weights);
    return lathe_ok(context);
}

lathe_tensor *lathe_moe_proof_inputs(lathe_context *context, const lathe_moe_proof *model,
                                     int64_t count, lathe_rng rng) {
    int tokens = model->design.tokens;
    lathe_tensor *inputs = lathe_tensor_empty(context, LATHE_I32, LATHE_SHAPE(count, tokens));
    for (int64_t i = 0; i < inputs->count; i++)
        ((int32_t *)inputs->data)[i] =
            (int32_t)(i % tokens ? 2 + lathe_rng_below(&rng, (uint64_t)model->design.dim - 2)
                                 : lathe_rng_below(&rng, 2));
    return inputs;
}

/* A token that an expert took. As it is a unit vector, r.x and w.x are entries of r and w. */
typedef struct {
    int64_t place; /* in [experts, dim] */
    double gate, response;
} pick;

/* Fills `picks` [top_l], and returns the sum of gate times response. */
static double consult(const lathe_moe_proof *model, int64_t expert, const int32_t *input,
                      pick *picks) {
    const lathe_moe_proof_design *design = &model->design;
    const float *routers = model->routers->data;
    int top = design->top_l;
    for (int token = 0; token < design->tokens; token++) {
        int64_t place = expert * design->dim + input[token];
        int at = token < top ? token : top;
        for (; at > 0 && routers[place] > routers[picks[at - 1].place]; at--)
            if (at < top)
                picks[at] = picks[at - 1];
        if (at < top)
            picks[at] = (pick){.place = place};
    }
    double total = 0, output = 0;
    for (int i = 0; i < top; i++)
        total += picks[i].gate = exp((double)routers[picks[i].place] - routers[picks[0].place]);
    for (int i = 0; i < top; i++) {
        const float *weights = (float *)model->weights->data + picks[i].place * design->neurons;
        for (int neuron = 0; neuron < design->neurons; neuron++)
            picks[i].response += weights[neuron] > 0 ? weights[neuron] : 0;
        picks[i].gate /= total;
        output += picks[i].gate * picks[i].response;
    }
    return output;
}

/* The label times the expert's fixed sign. */
static int agreement(const lathe_moe_proof *model, int64_t expert, const int32_t *input) {
    return (expert >= model->design.experts / 2) == *input ? 1 : -1;
}

lathe_tensor *lathe_moe_proof_votes(lathe_context *context, const lathe_moe_proof *model,
                                    const lathe_tensor *inputs) {
    int experts = model->design.experts;
    pick *picks = lathe_scratch(context, model->design.top_l, sizeof *picks);
    lathe_tensor *votes =
        lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(inputs->shape[0], experts));
    for (int64_t i = 0; i < votes->count; i++) {
        const int32_t *input = (int32_t *)inputs->data + i / experts * model->design.tokens;
        ((float *)votes->data)[i] = (float)(agreement(model, i % experts, input) *
                                            consult(model, i % experts, input, picks));
    }
    return votes;
}

static double margin_of(const lathe_tensor *votes, int64_t row, const bool *kept) {
    const float *vote = (float *)votes->data + row * votes->shape[1];
    double margin = 0;
    for (int64_t expert = 0; expert < votes->shape[1]; expert++)
        margin += !kept || kept[expert] ? vote[expert] : 0;
    return margin;
}

double lathe_moe_proof_accuracy(const lathe_tensor *votes, const bool *kept) {
    int64_t right = 0;
    for (int64_t row = 0; votes->count && row < votes->shape[0]; row++)
        right += margin_of(votes, row, kept) > 0;
    return votes->count ? (double)right / (double)votes->shape[0] : NAN;
}

double lathe_moe_proof_step(lathe_context *context, lathe_moe_proof *model,
                            const lathe_tensor *inputs, double lr_expert, double lr_router) {
    const lathe_moe_proof_design *design = &model->design;
    lathe_tensor *votes = lathe_moe_proof_votes(context, model, inputs);
    lathe_tensor *to_routers = lathe_tensor_full(context, LATHE_F32, 2, model->routers->shape, 0);
    lathe_tensor *to_weights = lathe_tensor_full(context, LATHE_F32, 3, model->weights->shape, 0);
    pick *picks = lathe_scratch(context, design->top_l, sizeof *picks);
    double loss = 0, count = (double)inputs->shape[0];
    for (int64_t row = 0; row < inputs->shape[0] && lathe_ok(context); row++) {
        const int32_t *input = (int32_t *)inputs->data + row * design->tokens;
        double margin = margin_of(votes, row, NULL);
        loss += margin >= 1 ? 0 : 1 - margin;
        for (int expert = 0; margin < 1 && expert < design->experts; expert++) {
            double output = consult(model, expert, input, picks);
            for (const pick *at = picks; at < picks + design->top_l; at++) {
                /* The margin's slope: in a logit, gate (response - output); in a live w, gate. */
                double push = agreement(model, expert, input) * at->gate;
                ((float *)to_routers->data)[at->place] += (float)(push * (at->response - output));
                for (int64_t i = at->place * design->neurons; i < (at->place + 1) * design->neurons;
                     i++)
                    ((float *)to_weights->data)[i] +=
                        ((float *)model->weights->data)[i] > 0 ? (float)push : 0;
            }
        }
    }
    lathe_tensor_add_scaled(context, model->routers, lr_router / count, to_routers);
    lathe_tensor_add_scaled(context, model->weights, lr_expert / count, to_weights);
    return loss / count;
}

void lathe_moe_proof_score(const lathe_moe_proof *model, lathe_moe_scores *scores) {
    int64_t dim = model->design.dim, size = dim * model->design.neurons;
    for (int64_t e = 0; e < model->design.experts; e++) {
        lathe_moe_score_router(scores, (size_t)e, (float *)model->first_routers->data + e * dim,
                               (float *)model->routers->data + e * dim, dim);
        lathe_moe_scores_of(scores, LATHE_MOE_WEIGHT_CHANGE)[e] =
            sqrt(lathe_moe_squares((float *)model->weights->data + e * size,
                                   (float *)model->first_weights->data + e * size, size));
    }
}
