#include "nn/lm_parts.h"

#include "tensor/op.h"

#include <math.h>

static bool is_end(const lathe_lm *lm, const lathe_lm_generation *generation, int64_t token) {
    bool end = false;
    for (int i = 0; i < lm->design.end_count; i++)
        end |= lm->design.ends[i] == token;
    for (int i = 0; i < generation->end_count; i++)
        end |= generation->ends[i] == token;
    return end;
}

/* Adds `fresh` to the caches, and gives the logits of the token after it. */
static lathe_tensor *feed(lathe_context *context, const lathe_lm *lm, const lathe_lm_cache *caches,
                          const lathe_lm_batch *fresh, int64_t position) {
    lathe_tensor *hidden = lathe_lm_embed_at(context, lm, fresh, position);
    lathe_lm_pass pass = {lm, .rope = lathe_lm_rope(context, lm, position, fresh->length),
                          .position = position};
    for (; pass.block < lm->design.blocks; pass.block++) {
        pass.cache = &caches[pass.block];
        lathe_lm_pass_into(context, &pass, hidden, hidden);
    }
    return lathe_lm_logits(context, lm,
                           lathe_op_slice(context, hidden, 1, fresh->length - 1, fresh->length));
}

static lathe_lm_cache *make_caches(lathe_context *context, const lathe_lm_design *design,
                                   int64_t capacity) {
    int64_t shape[] = {1, capacity, (int64_t)design->kv_heads * design->head_size};
    lathe_lm_cache *caches = lathe_scratch(context, design->blocks, sizeof *caches);
    for (int block = 0; caches && block < design->blocks; block++) {
        caches[block].keys = lathe_tensor_empty(context, LATHE_F32, 3, shape);
        caches[block].values = lathe_tensor_empty(context, LATHE_F32, 3, shape);
    }
    return caches;
}

/* The first of the largest logits, or -1 if none is a number. */
static int32_t likeliest(const lathe_lm *lm, const lathe_lm_generation *generation,
                         const lathe_tensor *logits, bool may_end) {
    int32_t best = -1;
    float most = -INFINITY;
    for (int32_t token = 0; token < logits->count; token++) {
        float logit = ((const float *)logits->data)[token];
        if (logit > most && (may_end || !is_end(lm, generation, token))) {
            most = logit;
            best = token;
        }
    }
    return best;
}

int64_t lathe_lm_generate(lathe_context *context, const lathe_lm *lm, const int32_t *prompt,
                          int64_t length, const lathe_lm_generation *generation, int32_t *out) {
    if (length < 1)
        lathe_refuse(&context->error, "a prompt needs at least one token");
    if (!lathe_ok(context) || generation->max_new_tokens < 1)
        return 0;
    int64_t kept = length < lm->design.context ? length : (lm->design.context + 1) / 2;
    int64_t room = lm->design.context - kept, made = 0;
    room = generation->max_new_tokens < room ? generation->max_new_tokens : room;

    bool before = lathe_no_grad(context, true);
    lathe_arena_mark whole = lathe_scope_open(context);
    const lathe_lm_cache *caches = make_caches(context, &lm->design, kept + room);
    lathe_lm_batch fresh = {prompt + length - kept, .windows = 1, .length = kept};
    for (int64_t position = 0; made < room && lathe_ok(context);) {
        lathe_arena_mark scope = lathe_scope_open(context);
        int32_t token = likeliest(lm, generation, feed(context, lm, caches, &fresh, position),
                                  made >= generation->min_new_tokens);
        lathe_scope_close(context, scope);
        if (token < 0 || is_end(lm, generation, token))
            break;
        position += fresh.length;
        out[made] = token;
        fresh = (lathe_lm_batch){&out[made++], .windows = 1, .length = 1};
    }
    lathe_scope_close(context, whole);
    lathe_no_grad(context, before);
    return made;
}
