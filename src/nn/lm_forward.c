/* From tokens to logits and losses. */
#include "nn/fused.h"
#include "nn/lm_parts.h"
#include "tensor/op.h"

#include <inttypes.h>
#include <math.h>

/* Tokens evaluated at once, unless one window has more. */
enum { TOKENS_AT_ONCE = 512 };

static lathe_tensor *normed(lathe_context *context, const lathe_lm *lm,
                            const lathe_lm_weight *weight, lathe_tensor *x) {
    lathe_tensor *scale = lathe_lm_vector(context, weight);
    if (!weight->bias)
        return lathe_rms_norm(context, x, scale, lm->design.norm_epsilon);
    return lathe_layer_norm(context, x, scale, lathe_lm_vector(context, weight->bias),
                            lm->design.norm_epsilon);
}

static lathe_tensor *linear(lathe_context *context, const lathe_lm *lm,
                            const lathe_lm_weight *weight, lathe_tensor *x) {
    lathe_array held = lathe_lm_held(weight);
    lathe_tensor *y = weight->parameter
                          ? lathe_trained_linear(context, x, weight->parameter)
                          : lathe_stored_linear(context, x, &held, weight->transposed);
    if (weight->lora_a) {
        lathe_tensor *low = lathe_op_linear(context, x, weight->lora_a, NULL);
        low = lathe_op_scale(context, low, lm->lora_scale);
        y = lathe_op_add(context, y, lathe_op_linear(context, low, weight->lora_b, NULL));
    }
    return weight->bias ? lathe_op_add(context, y, lathe_lm_vector(context, weight->bias)) : y;
}

static lathe_tensor *apply(lathe_context *context, lathe_lm_pass *pass, int matrix,
                           lathe_tensor *x) {
    const lathe_lm_weight *weight = pass->lm->layers[pass->block].matrices[matrix];
    if (pass->tap) {
        lathe_tensor *rows =
            lathe_op_reshape(context, lathe_tensor_detach(context, x), LATHE_SHAPE(-1, weight->in));
        if (lathe_ok(context))
            pass->tap->see(context, pass->block, matrix, rows, pass->tap->user);
    }
    pass->inputs[matrix] = x;
    return pass->outputs[matrix] = linear(context, pass->lm, weight, x);
}

/* Appends `fresh` to a cache, and gives all that it then holds. */
static lathe_tensor *cached(lathe_context *context, const lathe_tensor *cache, int64_t position,
                            const lathe_tensor *fresh) {
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_array held = lathe_tensor_array(cache);
    memcpy((float *)held.data + position * held.shape[2], fresh->data,
           (size_t)fresh->count * sizeof(float));
    held.shape[1] = position + fresh->shape[1];
    return lathe_tensor_view(context, held);
}

static lathe_tensor *attend(lathe_context *context, const lathe_lm_pass *pass, lathe_tensor *q,
                            lathe_tensor *k, lathe_tensor *v) {
    if (pass->cache) {
        k = cached(context, pass->cache->keys, pass->position, k);
        v = cached(context, pass->cache->values, pass->position, v);
    }
    return lathe_attention(context, q, k, v, pass->lm->design.heads, true);
}

static lathe_tensor *llama_block(lathe_context *context, lathe_lm_pass *pass,
                                 lathe_tensor *hidden) {
    enum { Q, K, V, O, GATE, UP, DOWN };
    const lathe_lm *lm = pass->lm;
    lathe_tensor *rope =
        pass->rope ? pass->rope : lathe_lm_rope(context, lm, pass->position, hidden->shape[1]);
    lathe_tensor *x = normed(context, lm, lm->layers[pass->block].norms[0], hidden);
    lathe_tensor *q = lathe_rope(context, apply(context, pass, Q, x), rope);
    lathe_tensor *k = lathe_rope(context, apply(context, pass, K, x), rope);
    x = attend(context, pass, q, k, apply(context, pass, V, x));
    hidden = lathe_op_add(context, hidden, apply(context, pass, O, x));

    x = normed(context, lm, lm->layers[pass->block].norms[1], hidden);
    lathe_tensor *gate = apply(context, pass, GATE, x);
    x = lathe_swiglu(context, gate, apply(context, pass, UP, x));
    return lathe_op_add(context, hidden, apply(context, pass, DOWN, x));
}

static lathe_tensor *gpt2_block(lathe_context *context, lathe_lm_pass *pass, lathe_tensor *hidden) {
    enum { QKV, O, UP, DOWN };
    const lathe_lm *lm = pass->lm;
    lathe_tensor *x = normed(context, lm, lm->layers[pass->block].norms[0], hidden), *parts[3];
    x = apply(context, pass, QKV, x);
    for (int i = 0; i < 3; i++)
        parts[i] = lathe_op_slice(context, x, 2, i * lm->design.width, (i + 1) * lm->design.width);
    x = attend(context, pass, parts[0], parts[1], parts[2]);
    hidden = lathe_op_add(context, hidden, apply(context, pass, O, x));

    x = normed(context, lm, lm->layers[pass->block].norms[1], hidden);
    x = lathe_gelu(context, apply(context, pass, UP, x), lm->design.exact_gelu);
    return lathe_op_add(context, hidden, apply(context, pass, DOWN, x));
}

static bool check_length(lathe_context *context, const lathe_lm *lm, int64_t length) {
    return (length >= 1 && length <= lm->design.context) ||
           lathe_refuse(&context->error,
                        "seq_len: %" PRId64
                        " tokens do not fit the model's context of 1 to %" PRId64,
                        length, lm->design.context);
}

static bool check_hidden(lathe_context *context, const lathe_lm *lm, const lathe_tensor *hidden) {
    if (!lathe_check_f32(context, "hidden states", hidden, 3))
        return false;
    if (hidden->rank != 3 || hidden->shape[2] != lm->design.width)
        return lathe_refuse(&context->error, "hidden states %s do not fit a width of %" PRId64,
                            lathe_tensor_describe(hidden).text, lm->design.width);
    return check_length(context, lm, hidden->shape[1]);
}

lathe_tensor *lathe_lm_rope(lathe_context *context, const lathe_lm *lm, int64_t position,
                            int64_t length) {
    if (!lathe_ok(context) || lm->design.family == LATHE_LM_GPT2)
        return NULL;
    return lathe_rope_table(context, lm->frequencies, lm->design.head_size / 2, position, length);
}

lathe_tensor *lathe_lm_pass_run(lathe_context *context, lathe_lm_pass *pass, lathe_tensor *hidden) {
    if (!check_hidden(context, pass->lm, hidden))
        return lathe_poison();
    if (pass->block < 0 || pass->block >= pass->lm->design.blocks)
        return lathe_misuse(context, "block", "the model has no block %d", pass->block);
    hidden = (pass->lm->design.family == LATHE_LM_GPT2 ? gpt2_block : llama_block)(context, pass,
                                                                                   hidden);
    if (!pass->cache)
        lathe_lm_release(pass->lm, pass->block);
    return hidden;
}

void lathe_lm_pass_into(lathe_context *context, lathe_lm_pass *pass, lathe_tensor *hidden,
                        lathe_tensor *out) {
    bool before = lathe_no_grad(context, true);
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_tensor_assign(context, out, lathe_lm_pass_run(context, pass, hidden));
    lathe_scope_close(context, scope);
    lathe_no_grad(context, before);
}

lathe_tensor *lathe_lm_block(lathe_context *context, const lathe_lm *lm, int block,
                             lathe_tensor *hidden, const lathe_lm_tap *tap) {
    if (!check_hidden(context, lm, hidden))
        return lathe_poison();
    lathe_lm_pass pass = {lm, block, .tap = tap};
    if (!context->no_grad && (hidden->tracked || lm->parameters.count))
        return lathe_lm_pass_run(context, &pass, hidden);
    lathe_tensor *out = lathe_tensor_empty(context, LATHE_F32, 3, hidden->shape);
    lathe_lm_pass_into(context, &pass, hidden, out);
    return lathe_ok(context) ? out : lathe_poison();
}

/* Rows of a table, [rows->count, width]. */
static lathe_tensor *look_up(lathe_context *context, const lathe_lm_weight *table,
                             lathe_tensor *rows) {
    if (table->parameter)
        return lathe_op_index_select(context, table->parameter, rows, 0);
    lathe_tensor *out = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(rows->count, table->in));
    for (int64_t i = 0; i < rows->count && out->count; i++)
        lathe_lm_read_rows(table, ((int32_t *)rows->data)[i], 1,
                           (float *)out->data + i * table->in);
    return out;
}

lathe_tensor *lathe_lm_embed_at(lathe_context *context, const lathe_lm *lm,
                                const lathe_lm_batch *batch, int64_t position) {
    if (!lathe_ok(context) || !check_length(context, lm, position + batch->length))
        return lathe_poison();
    lathe_tensor *ids =
        lathe_tensor_empty(context, LATHE_I32, LATHE_SHAPE(batch->windows * batch->length));
    for (int64_t i = 0; i < ids->count; i++) {
        int32_t id = ((int32_t *)ids->data)[i] = batch->tokens[i];
        if (id < 0 || id >= lm->design.vocab)
            return lathe_misuse(context, "tokenizer",
                                "token %d is outside the model's vocab_size of %" PRId64, id,
                                lm->design.vocab);
    }
    lathe_tensor *hidden =
        lathe_op_reshape(context, look_up(context, lm->embedding, ids),
                         LATHE_SHAPE(batch->windows, batch->length, lm->design.width));
    if (batch->noise)
        hidden = lathe_op_add(context, hidden, batch->noise);
    if (!lm->positions)
        return hidden;
    lathe_tensor *places = lathe_tensor_empty(context, LATHE_I32, 1, &batch->length);
    for (int64_t i = 0; i < places->count; i++)
        ((int32_t *)places->data)[i] = (int32_t)(position + i);
    return lathe_op_add(context, hidden, look_up(context, lm->positions, places));
}

lathe_tensor *lathe_lm_embed(lathe_context *context, const lathe_lm *lm,
                             const lathe_lm_batch *batch) {
    return lathe_lm_embed_at(context, lm, batch, 0);
}

static bool is_predicted(const lathe_lm_batch *batch, int64_t at) {
    return at % batch->length && (!batch->supervised || batch->supervised[at]);
}

int64_t lathe_lm_predictions(const lathe_lm_batch *batch) {
    int64_t count = 0;
    for (int64_t at = 0; at < batch->windows * batch->length; at++)
        count += is_predicted(batch, at);
    return count;
}

lathe_tensor *lathe_lm_head_losses(lathe_context *context, const lathe_lm *lm, lathe_tensor *hidden,
                                   const lathe_lm_batch *batch, double *each) {
    if (!check_hidden(context, lm, hidden))
        return lathe_poison();
    int64_t all = batch->windows * batch->length, count = lathe_lm_predictions(batch);
    lathe_tensor *rows = lathe_tensor_empty(context, LATHE_I64, 1, &count);
    int32_t *targets = lathe_scratch(context, count, sizeof *targets);
    for (int64_t at = 0, i = 0; at < all && !context->error.code; at++)
        if (is_predicted(batch, at)) {
            ((int64_t *)rows->data)[i] = at - 1;
            targets[i++] = batch->tokens[at];
        }
    lathe_tensor *x = lathe_op_reshape(context, hidden, LATHE_SHAPE(all, lm->design.width));
    x = normed(context, lm, lm->norm, lathe_op_index_select(context, x, rows, 0));
    lathe_array head = lathe_lm_held(lm->head);
    lathe_tensor *loss =
        lathe_head_cross_entropy(context, x, lm->head->parameter, &head, targets, each);
    lathe_lm_release(lm, -1);
    return loss;
}

lathe_tensor *lathe_lm_head_loss(lathe_context *context, const lathe_lm *lm, lathe_tensor *hidden,
                                 const lathe_lm_batch *batch) {
    return lathe_lm_head_losses(context, lm, hidden, batch, NULL);
}

lathe_tensor *lathe_lm_logits(lathe_context *context, const lathe_lm *lm, lathe_tensor *hidden) {
    if (!check_hidden(context, lm, hidden))
        return lathe_poison();
    return linear(context, lm, lm->head, normed(context, lm, lm->norm, hidden));
}

lathe_tensor *lathe_lm_last_hidden(lathe_context *context, const lathe_lm *lm,
                                   const lathe_lm_batch *batch) {
    lathe_tensor *hidden = lathe_tensor_detach(context, lathe_lm_embed(context, lm, batch));
    lathe_lm_pass pass = {lm, .rope = lathe_lm_rope(context, lm, 0, batch->length)};
    for (; lathe_ok(context) && pass.block < lm->design.blocks; pass.block++)
        lathe_lm_pass_into(context, &pass, hidden, hidden);
    return hidden;
}

lathe_tensor *lathe_lm_loss(lathe_context *context, const lathe_lm *lm,
                            const lathe_lm_batch *batch) {
    if (!lathe_ok(context))
        return lathe_poison();
    if (context->no_grad || !(lm->parameters.count || (batch->noise && batch->noise->tracked)))
        return lathe_lm_head_loss(context, lm, lathe_lm_last_hidden(context, lm, batch), batch);
    lathe_tensor *hidden = lathe_lm_embed(context, lm, batch);
    lathe_lm_pass pass = {lm, .rope = lathe_lm_rope(context, lm, 0, batch->length)};
    for (; pass.block < lm->design.blocks; pass.block++)
        hidden = lathe_lm_pass_run(context, &pass, hidden);
    return lathe_lm_head_loss(context, lm, hidden, batch);
}

double lathe_lm_mean_loss(lathe_context *context, const lathe_lm *lm, const lathe_lm_batch *batch) {
    if (!lathe_ok(context) || !check_length(context, lm, batch->length))
        return NAN;
    int64_t at_once = batch->length < TOKENS_AT_ONCE ? TOKENS_AT_ONCE / batch->length : 1;
    bool before = lathe_no_grad(context, true);
    double sum = 0;
    for (int64_t first = 0; first < batch->windows && lathe_ok(context); first += at_once) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_lm_batch part = *batch;
        part.windows = batch->windows - first < at_once ? batch->windows - first : at_once;
        part.tokens += first * batch->length;
        if (part.supervised)
            part.supervised += first * batch->length;
        if (part.noise)
            part.noise = lathe_op_slice(context, part.noise, 0, first, first + part.windows);
        sum += lathe_tensor_item(context, lathe_lm_loss(context, lm, &part));
        lathe_scope_close(context, scope);
    }
    lathe_no_grad(context, before);
    return lathe_ok(context) ? sum / (double)lathe_lm_predictions(batch) : NAN;
}
