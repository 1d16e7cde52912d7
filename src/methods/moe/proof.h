/* The model of the paper's proof. Patterns are the unit vectors; pattern 0 means the label +1, and
 * pattern 1 means -1. An input has one of those two among tokens of other patterns. Each expert
 * takes the tokens that its router rates highest; the first half vote for +1, the rest for -1. */
#ifndef LATHE_METHODS_MOE_PROOF_H
#define LATHE_METHODS_MOE_PROOF_H

#include "methods/moe/rule.h"
#include "tensor/tensor.h"

typedef struct {
    int dim, tokens, experts, useful, neurons, top_l;
} lathe_moe_proof_design;

/* All of it lasts as long as the scope. */
typedef struct {
    lathe_moe_proof_design design;
    lathe_tensor *routers, *first_routers; /* F32 [experts, dim], now and before fine-tuning */
    lathe_tensor *weights, *first_weights; /* F32 [experts, dim, neurons] */
    bool *useful;                          /* [experts]: it rates its half's pattern highly */
} lathe_moe_proof;

/* With routers that stand in for pre-trained ones. */
bool lathe_moe_proof_make(lathe_context *context, lathe_moe_proof *model,
                          lathe_moe_proof_design design, lathe_rng rng);
/* I32 [count, tokens] of patterns; the first token is the deciding one. */
lathe_tensor *lathe_moe_proof_inputs(lathe_context *context, const lathe_moe_proof *model,
                                     int64_t count, lathe_rng rng);
/* F32 [count, experts]: each expert's output, times the label. */
lathe_tensor *lathe_moe_proof_votes(lathe_context *context, const lathe_moe_proof *model,
                                    const lathe_tensor *inputs);
/* The share of inputs whose kept experts' votes sum to more than 0. NULL keeps all. */
double lathe_moe_proof_accuracy(const lathe_tensor *votes, const bool *kept);
/* One step of SGD on the mean hinge loss, which it returns. */
double lathe_moe_proof_step(lathe_context *context, lathe_moe_proof *model,
                            const lathe_tensor *inputs, double lr_expert, double lr_router);
void lathe_moe_proof_score(const lathe_moe_proof *model, lathe_moe_scores *scores);

#endif
