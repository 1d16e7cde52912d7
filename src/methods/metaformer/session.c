#include "methods/metaformer/session.h"

#include "nn/fused.h"
#include "tensor/op.h"

#include <math.h>

static const double EPSILON = 1e-5, RETRIEVAL_SHARPNESS = 10;

lathe_tensor *lathe_metaformer_unit(lathe_context *context, lathe_tensor *x) {
    lathe_tensor *squares = lathe_op_sum(context, lathe_op_square(context, x), -1, true);
    return lathe_op_div(context, x,
                        lathe_op_sqrt(context, lathe_op_shift(context, squares, 1e-24)));
}

static lathe_tensor *cosines(lathe_context *context, lathe_tensor *a, lathe_tensor *b) {
    return lathe_op_linear(context, lathe_metaformer_unit(context, a),
                           lathe_metaformer_unit(context, b), NULL);
}

lathe_tensor *lathe_metaformer_class_means(lathe_context *context, lathe_tensor *rows,
                                           const lathe_metaformer_support *support) {
    lathe_tensor *labels =
        lathe_tensor_view(context, lathe_vector(LATHE_I64, support->labels, support->count));
    lathe_tensor *ones = lathe_tensor_full(context, LATHE_F32, LATHE_SHAPE(support->count, 1), 1);
    rows = lathe_op_reshape(context, rows, LATHE_SHAPE(support->count, -1));
    return lathe_op_div(context, lathe_op_index_add(context, rows, labels, 0, support->classes),
                        lathe_op_index_add(context, ones, labels, 0, support->classes));
}

lathe_tensor *lathe_metaformer_nearest_mean(lathe_context *context, lathe_tensor *means,
                                            lathe_tensor *rows, double temperature) {
    rows = lathe_op_reshape(context, rows, LATHE_SHAPE(rows->shape[0], -1));
    return lathe_op_log_softmax(
        context, lathe_op_scale(context, cosines(context, rows, means), 1 / temperature), 1);
}

/* Replaces what a slot holds. */
static void keep(lathe_context *context, lathe_tensor **slot, lathe_tensor *x) {
    x = x && context->no_grad ? lathe_tensor_own(context, x) : x;
    lathe_tensor_free(*slot);
    *slot = x;
}

static void extend(lathe_context *context, lathe_metaformer_memory *memory, lathe_tensor *keys,
                   lathe_tensor *values) {
    keep(context, &memory->keys,
         memory->keys ? lathe_op_concat(context, LATHE_TENSORS(memory->keys, keys), 2) : keys);
    keep(context, &memory->values,
         memory->values ? lathe_op_concat(context, LATHE_TENSORS(memory->values, values), 2)
                        : values);
}

static void release(lathe_metaformer_memory *memory) {
    lathe_tensor_free(memory->keys);
    lathe_tensor_free(memory->values);
    *memory = (lathe_metaformer_memory){0};
}

/* A linear map of [images, L, d], as [L, heads, images, d / heads]. */
static lathe_tensor *across(lathe_context *context, const lathe_metaformer_session *session,
                            const lathe_affine *map, lathe_tensor *x) {
    lathe_tensor *y = lathe_op_reshape(
        context, lathe_affine_apply(context, map, x),
        LATHE_SHAPE(x->shape[0], x->shape[1], session->model.vit->design.heads, -1));
    return lathe_op_permute(context, y, LATHE_SHAPE(1, 2, 0, 3));
}

static lathe_tensor *scores(lathe_context *context, lathe_tensor *q, lathe_tensor *keys) {
    return lathe_op_scale(context, lathe_op_matmul_transposed(context, q, keys, false, true),
                          1 / sqrt((double)q->shape[3]));
}

static lathe_tensor *mean_of_heads(lathe_context *context, lathe_tensor *weights) {
    return lathe_op_mean(context, lathe_op_mean(context, weights, 0, false), 0, false);
}

static bool traces_attention(const lathe_metaformer_session *session) {
    return session->trace && session->trace->attention && session->images < session->trace->side;
}

/* `weights` is [L, heads, images, seen], and for queries has a last column for the image itself. */
static void trace_attention(lathe_context *context, lathe_metaformer_session *session,
                            lathe_tensor *weights) {
    lathe_tensor *mean = mean_of_heads(context, weights);
    int64_t side = session->trace->side, columns = mean->shape[1];
    for (int64_t i = 0; i < mean->count && session->images + i / columns < side; i++) {
        int64_t row = session->images + i / columns, column = i % columns;
        column = session->images && column == columns - 1 ? row : column;
        session->trace->attention[row * side + column] +=
            lathe_tensor_at(mean, i) / (double)session->model.adapter->count;
    }
}

static lathe_tensor *add_heads(lathe_context *context, const lathe_affine *o, lathe_tensor *x,
                               lathe_tensor *heads) {
    heads = lathe_op_reshape(context, lathe_op_permute(context, heads, LATHE_SHAPE(2, 0, 1, 3)),
                             x->rank, x->shape);
    return lathe_op_add(context, x, lathe_affine_apply(context, o, heads));
}

/* MSA among the support images, which carry their labels. */
static lathe_tensor *support_attention(lathe_context *context, lathe_metaformer_session *session,
                                       size_t index, lathe_tensor *x, lathe_tensor *label_rows) {
    const lathe_metaformer_layer *layer = &session->model.adapter->layers[index];
    lathe_tensor *labels = lathe_op_index_select(context, layer->label, label_rows, 0);
    lathe_tensor *u =
        lathe_layer_norm(context, x, layer->msa_norm.weight, layer->msa_norm.bias, EPSILON);
    u = lathe_op_add(context, u,
                     lathe_op_reshape(context, labels, LATHE_SHAPE(x->shape[0], 1, -1)));
    lathe_tensor *q = across(context, session, &layer->msa.q, u);
    lathe_tensor *k = across(context, session, &layer->msa.k, u);
    lathe_tensor *v = across(context, session, &layer->msa.v, u);
    extend(context, &session->layers[index].seen, k, v);
    if (traces_attention(session))
        trace_attention(context, session, lathe_op_softmax(context, scores(context, q, k), 3));
    const int64_t flat[] = {-1, q->shape[2], q->shape[3]};
    lathe_tensor *heads = lathe_attention(context, lathe_op_reshape(context, q, 3, flat),
                                          lathe_op_reshape(context, k, 3, flat),
                                          lathe_op_reshape(context, v, 3, flat), 1, false);
    return add_heads(context, &layer->msa.o, x, lathe_op_reshape(context, heads, 4, q->shape));
}

/* MSA of queries. What the mask would hide is not in the softmax at all. */
static lathe_tensor *query_attention(lathe_context *context, lathe_metaformer_session *session,
                                     size_t index, lathe_tensor *x, bool remember) {
    const lathe_metaformer_layer *layer = &session->model.adapter->layers[index];
    lathe_metaformer_kept *kept = &session->layers[index];
    if (!lathe_ok(context))
        return lathe_poison();
    lathe_tensor *u =
        lathe_layer_norm(context, x, layer->msa_norm.weight, layer->msa_norm.bias, EPSILON);
    lathe_tensor *q = across(context, session, &layer->msa.q, u);
    lathe_tensor *k = across(context, session, &layer->msa.k, u);
    lathe_tensor *v = across(context, session, &layer->msa.v, u);
    lathe_tensor *own =
        lathe_op_scale(context, lathe_op_sum(context, lathe_op_mul(context, q, k), 3, true),
                       1 / sqrt((double)q->shape[3]));
    lathe_tensor *weights = lathe_op_softmax(
        context,
        lathe_op_concat(context, LATHE_TENSORS(scores(context, q, kept->seen.keys), own), 3), 3);
    int64_t seen = kept->seen.keys->shape[2];
    lathe_tensor *heads = lathe_op_add(
        context,
        lathe_op_matmul(context, lathe_op_slice(context, weights, 3, 0, seen), kept->seen.values),
        lathe_op_mul(context, lathe_op_slice(context, weights, 3, seen, seen + 1), v));
    if (traces_attention(session))
        trace_attention(context, session, weights);
    if (remember)
        extend(context, &kept->waiting, k, v);
    return add_heads(context, &layer->msa.o, x, heads);
}

/* Att(a, b), for [1, count, d]. */
static lathe_tensor *attend(lathe_context *context, const lathe_metaformer_session *session,
                            const lathe_metaformer_maps *maps, lathe_tensor *a, lathe_tensor *b) {
    lathe_tensor *q = lathe_affine_apply(context, &maps->q, a),
                 *k = lathe_affine_apply(context, &maps->k, b);
    lathe_tensor *heads = lathe_attention(context, q, k, lathe_affine_apply(context, &maps->v, b),
                                          (int)session->model.vit->design.heads, false);
    return lathe_affine_apply(context, &maps->o, heads);
}

static void trace_probe(lathe_context *context, lathe_metaformer_session *session,
                        const lathe_metaformer_layer *layer, lathe_tensor *probe, lathe_tensor *v) {
    lathe_tensor *q = across(context, session, &layer->gather.q, probe);
    lathe_tensor *keys =
        across(context, session, &layer->gather.k, lathe_op_transpose(context, v, 0, 1));
    lathe_tensor *mean =
        mean_of_heads(context, lathe_op_softmax(context, scores(context, q, keys), 3));
    for (int64_t i = 0; i < mean->count; i++)
        session->trace->probe[i] +=
            lathe_tensor_at(mean, i) / (double)session->model.adapter->count;
}

static lathe_tensor *retrieve(lathe_context *context, const lathe_metaformer_layer *layer,
                              lathe_tensor *task) {
    int64_t entries = lathe_metaformer_pool_entries(layer);
    if (!entries)
        return lathe_tensor_full(context, LATHE_F32, task->rank, task->shape, 0);
    lathe_tensor *pool = lathe_op_slice(context, layer->pool, 0, 0, entries);
    lathe_tensor *near = lathe_op_scale(context, cosines(context, task, pool), RETRIEVAL_SHARPNESS);
    return lathe_op_matmul(context, lathe_op_softmax(context, near, -1), pool);
}

static lathe_tensor *task_attention(lathe_context *context, lathe_metaformer_session *session,
                                    size_t index, lathe_tensor *x) {
    const lathe_metaformer_layer *layer = &session->model.adapter->layers[index];
    lathe_tensor *v =
        lathe_layer_norm(context, x, layer->pta_norm.weight, layer->pta_norm.bias, EPSILON);
    v = lathe_op_reshape(context, v, LATHE_SHAPE(1, -1, x->shape[2]));
    lathe_tensor *probe = lathe_op_reshape(context, layer->probe, LATHE_SHAPE(1, 1, -1));
    lathe_tensor *task =
        lathe_op_add(context, probe, attend(context, session, &layer->gather, probe, v));
    keep(context, &session->layers[index].task, task);
    if (session->trace)
        trace_probe(context, session, layer, probe, v);
    lathe_tensor *both =
        lathe_op_concat(context, LATHE_TENSORS(task, retrieve(context, layer, task)), 1);
    return lathe_op_add(context, x,
                        lathe_op_reshape(context, attend(context, session, &layer->fuse, v, both),
                                         x->rank, x->shape));
}

/* The patch tokens after the final norm, [images, patches, d]. Only the support has `label_rows`.
 */
static lathe_tensor *encode(lathe_context *context, lathe_metaformer_session *session,
                            lathe_tensor *x, lathe_tensor *label_rows, bool remember) {
    const lathe_metaformer_model *model = &session->model;
    int64_t block = model->cut;
    for (size_t i = 0; i < model->adapter->count; i++) {
        lathe_tensor *out =
            context->no_grad ? lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape) : NULL;
        lathe_arena_mark scope = lathe_scope_open(context);
        x = lathe_vit_blocks(context, model->vit, x, block, model->adapter->layers[i].block + 1);
        block = model->adapter->layers[i].block + 1;
        if (model->msa)
            x = label_rows ? support_attention(context, session, i, x, label_rows)
                           : query_attention(context, session, i, x, remember);
        if (model->pta && label_rows)
            x = task_attention(context, session, i, x);
        if (out) {
            lathe_tensor_assign(context, out, x);
            lathe_scope_close(context, scope);
            x = out;
        }
    }
    x = lathe_vit_blocks(context, model->vit, x, block, model->vit->design.depth);
    session->images += x->shape[0];
    return lathe_op_slice(context, lathe_vit_norm(context, model->vit, x), 1, 1, x->shape[1]);
}

static void set_prototypes(lathe_context *context, lathe_metaformer_session *session,
                           lathe_tensor *means) {
    means = lathe_op_reshape(context, means, LATHE_SHAPE(-1, session->model.vit->design.width));
    keep(context, &session->prototypes, lathe_metaformer_unit(context, means));
}

void lathe_metaformer_session_open(lathe_context *context, lathe_metaformer_session *session,
                                   const lathe_metaformer_model *model, lathe_tensor *tokens,
                                   const lathe_metaformer_support *support,
                                   lathe_metaformer_trace *trace) {
    *session = (lathe_metaformer_session){*model, trace, .support = support->count};
    session->layers = lathe_alloc(model->adapter->count + 1, sizeof *session->layers);
    lathe_tensor *rows = lathe_tensor_empty(context, LATHE_I64, 1, &support->count);
    for (int64_t i = 0; i < rows->count; i++)
        ((int64_t *)rows->data)[i] =
            support->label_rows ? support->label_rows[support->labels[i]] : support->labels[i];
    keep(context, &session->means,
         lathe_metaformer_class_means(context, encode(context, session, tokens, rows, false),
                                      support));
    set_prototypes(context, session, session->means);
}

static void accumulate(lathe_context *context, lathe_tensor **slot, lathe_tensor *x) {
    keep(context, slot, *slot ? lathe_op_add(context, *slot, x) : x);
}

lathe_tensor *lathe_metaformer_ask(lathe_context *context, lathe_metaformer_session *session,
                                   lathe_tensor *tokens, bool remember) {
    lathe_tensor *patches = encode(context, session, tokens, NULL, remember);
    int64_t count = patches->shape[0], places = patches->shape[1];
    lathe_tensor *sharp = lathe_op_scale(context, lathe_metaformer_unit(context, patches),
                                         1 / session->model.temperature);
    lathe_tensor *pairs =
        lathe_op_reshape(context, lathe_trained_linear(context, sharp, session->prototypes),
                         LATHE_SHAPE(count, places, -1, places));
    lathe_tensor *logits =
        lathe_op_logsumexp(context, lathe_op_logsumexp(context, pairs, 3, false), 1, false);
    lathe_tensor *answer = lathe_op_log_softmax(context, logits, 1);
    if (remember) {
        lathe_tensor *shares = lathe_op_transpose(context, lathe_op_exp(context, answer), 0, 1);
        accumulate(context, &session->sum,
                   lathe_op_matmul(context, shares,
                                   lathe_op_reshape(context, patches, LATHE_SHAPE(count, -1))));
        accumulate(context, &session->mass, lathe_op_sum(context, shares, 1, true));
    }
    return answer;
}

void lathe_metaformer_end_chunk(lathe_context *context, lathe_metaformer_session *session) {
    lathe_arena_mark scope = lathe_scope_open(context);
    for (size_t i = 0; i < session->model.adapter->count; i++) {
        lathe_metaformer_kept *kept = &session->layers[i];
        if (kept->waiting.keys)
            extend(context, &kept->seen, kept->waiting.keys, kept->waiting.values);
        release(&kept->waiting);
        lathe_scope_close(context, scope);
    }
    /* Halving (P + Q) would change no cosine. */
    if (session->sum) {
        lathe_tensor *mass = lathe_op_clamp(context, session->mass, 1e-30, INFINITY);
        set_prototypes(
            context, session,
            lathe_op_add(context, session->means, lathe_op_div(context, session->sum, mass)));
    }
    lathe_scope_close(context, scope);
}

void lathe_metaformer_forget(lathe_context *context, lathe_metaformer_session *session) {
    lathe_arena_mark scope = lathe_scope_open(context);
    for (size_t i = 0; i < session->model.adapter->count; i++) {
        lathe_metaformer_memory all = session->layers[i].seen, *seen = &session->layers[i].seen;
        *seen = (lathe_metaformer_memory){0};
        if (all.keys)
            extend(context, seen, lathe_op_slice(context, all.keys, 2, 0, session->support),
                   lathe_op_slice(context, all.values, 2, 0, session->support));
        release(&all);
        release(&session->layers[i].waiting);
    }
    keep(context, &session->sum, NULL);
    keep(context, &session->mass, NULL);
    set_prototypes(context, session, session->means);
    session->trace = NULL;
    lathe_scope_close(context, scope);
}

void lathe_metaformer_session_close(lathe_metaformer_session *session) {
    for (size_t i = 0; session->layers && i < session->model.adapter->count; i++) {
        release(&session->layers[i].seen);
        release(&session->layers[i].waiting);
        lathe_tensor_free(session->layers[i].task);
    }
    lathe_tensor *rest[] = {session->means, session->prototypes, session->sum, session->mass};
    for (size_t i = 0; i < LATHE_COUNT(rest); i++)
        lathe_tensor_free(rest[i]);
    free(session->layers);
    *session = (lathe_metaformer_session){0};
}
