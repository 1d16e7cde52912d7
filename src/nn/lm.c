/* Which weights a model has, and where they come from. */
#include "nn/lm_parts.h"

#include "tensor/op.h"

static lathe_lm_weight *add(lathe_lm *lm, char *name, int block, int64_t out, int64_t in) {
    lathe_lm_weight *weight = LATHE_NEW(lathe_lm_weight);
    *weight = (lathe_lm_weight){name, .block = block, .out = out, .in = in};
    weight->stored = (lathe_array){LATHE_F32, in ? 2 : 1, {out, in}, NULL};
    return *LATHE_PUSH(lm->weights, lm->weight_count) = weight;
}

static lathe_lm_weight *add_module(lathe_lm *lm, const char *prefix, const char *module, int block,
                                   int64_t out, int64_t in, bool bias) {
    lathe_lm_weight *weight = add(lm, lathe_format("%s%s.weight", prefix, module), block, out, in);
    if (bias)
        weight->bias = add(lm, lathe_format("%s%s.bias", prefix, module), block, out, 0);
    return weight;
}

static void add_block(lathe_lm *lm, const char *base, int block) {
    const lathe_lm_design *d = &lm->design;
    bool gpt2 = d->family == LATHE_LM_GPT2;
    int64_t width = d->width, hidden = d->hidden;
    int64_t all = (int64_t)d->heads * d->head_size, shared = (int64_t)d->kv_heads * d->head_size;
    const struct {
        const char *role;
        int64_t out, in;
        int input;
    } forms[][LATHE_LM_MOST_MATRICES] = {
        [LATHE_LM_LLAMA] = {{"self_attn.q_proj", all, width, 0},
                            {"self_attn.k_proj", shared, width, 0},
                            {"self_attn.v_proj", shared, width, 0},
                            {"self_attn.o_proj", width, all, 3},
                            {"mlp.gate_proj", hidden, width, 4},
                            {"mlp.up_proj", hidden, width, 4},
                            {"mlp.down_proj", width, hidden, 6}},
        [LATHE_LM_GPT2] = {{"attn.c_attn", 3 * width, width, 0},
                           {"attn.c_proj", width, width, 1},
                           {"mlp.c_fc", hidden, width, 2},
                           {"mlp.c_proj", width, hidden, 3}},
    };
    char *prefix = lathe_format("%s%s.%d.", base, gpt2 ? "h" : "layers", block);
    lathe_lm_layer *layer = &lm->layers[block];
    layer->norms[0] =
        add_module(lm, prefix, gpt2 ? "ln_1" : "input_layernorm", block, width, 0, gpt2);
    layer->norms[1] =
        add_module(lm, prefix, gpt2 ? "ln_2" : "post_attention_layernorm", block, width, 0, gpt2);
    for (int i = 0; i < lm->matrices; i++) {
        const char *role = forms[d->family][i].role;
        int64_t out = forms[d->family][i].out, in = forms[d->family][i].in;
        bool bias = lathe_starts_with(role, "mlp.") ? d->mlp_bias : d->attention_bias;
        lathe_lm_weight *matrix = add_module(lm, prefix, role, block, out, in, bias);
        matrix->role = role;
        matrix->input = forms[d->family][i].input;
        matrix->transposed = gpt2;
        if (gpt2)
            matrix->stored = (lathe_array){LATHE_F32, 2, {in, out}, NULL};
        layer->matrices[i] = matrix;
    }
    free(prefix);
}

/* `base` goes before every name but the head's. */
static void add_weights(lathe_lm *lm, const char *base) {
    const lathe_lm_design *d = &lm->design;
    bool gpt2 = d->family == LATHE_LM_GPT2;
    lm->matrices = gpt2 ? 4 : 7;
    lm->layers = lathe_alloc((size_t)d->blocks, sizeof *lm->layers);
    lm->embedding =
        add_module(lm, base, gpt2 ? "wte" : "embed_tokens", -1, d->vocab, d->width, false);
    if (gpt2)
        lm->positions = add_module(lm, base, "wpe", -1, d->context, d->width, false);
    for (int block = 0; block < d->blocks; block++)
        add_block(lm, base, block);
    lm->norm = add_module(lm, base, gpt2 ? "ln_f" : "norm", -1, d->width, 0, gpt2);
    lm->head =
        d->tied ? lm->embedding : add_module(lm, "", "lm_head", -1, d->vocab, d->width, false);
}

static const char *usual_base(const lathe_lm_design *design) {
    return design->family == LATHE_LM_GPT2 ? "transformer." : "model.";
}

static const char *base_in(const lathe_lm *lm) {
    const char *bare = lm->design.family == LATHE_LM_GPT2 ? "wte.weight" : "embed_tokens.weight";
    return lathe_state_find(&lm->folder->tensors, bare) ? "" : usual_base(&lm->design);
}

/* A tied checkpoint may hold its one matrix under either name or both. If the two differ, each is
 * used as it is. Returns whether only the head's name is there. */
static bool settle_tie(lathe_lm *lm, const char *base) {
    bool gpt2 = lm->design.family == LATHE_LM_GPT2;
    char *name = lathe_format("%s%s.weight", base, gpt2 ? "wte" : "embed_tokens");
    const lathe_array *embedding = lathe_state_find(&lm->folder->tensors, name);
    const lathe_array *head = lathe_state_find(&lm->folder->tensors, "lm_head.weight");
    free(name);
    if (lm->design.tied && head && embedding) {
        size_t size = lathe_array_bytes(head);
        lm->design.tied = head->dtype == embedding->dtype && size == lathe_array_bytes(embedding) &&
                          memcmp(head->data, embedding->data, size) == 0;
        lathe_model_folder_release(lm->folder, head);
        lathe_model_folder_release(lm->folder, embedding);
    }
    return lm->design.tied && head && !embedding;
}

/* A weight of the first block that would go unused means another architecture than config.json's.
 */
static bool check_nothing_unused(const lathe_lm *lm, const char *base, lathe_error *error) {
    char *prefix =
        lathe_format("%s%s.0.", base, lm->design.family == LATHE_LM_GPT2 ? "h" : "layers");
    const lathe_state *tensors = &lm->folder->tensors;
    bool ok = true;
    for (size_t i = 0; ok && i < tensors->count; i++) {
        const char *name = tensors->items[i].name;
        if (lathe_starts_with(name, prefix) && !lathe_lm_find(lm, name) &&
            !lathe_listed("attn.bias,attn.masked_bias,self_attn.rotary_emb.inv_freq",
                          name + strlen(prefix)))
            ok = lathe_refuse(error, "%s: tensor '%s' has no place in the model of config.json",
                              lm->folder->path, name);
    }
    free(prefix);
    return ok;
}

static bool find_weights(lathe_lm *lm, lathe_error *error) {
    const char *base = base_in(lm);
    bool under_head = settle_tie(lm, base);
    add_weights(lm, base);
    if (under_head)
        lathe_replace(&lm->embedding->name, "lm_head.weight");
    for (size_t i = 0; i < lm->weight_count; i++) {
        lathe_lm_weight *weight = lm->weights[i];
        const lathe_array *stored = lathe_model_folder_need(
            lm->folder, weight->name, weight->stored.rank, weight->stored.shape, error);
        if (!stored)
            return false;
        weight->stored = *stored;
    }
    lm->frequencies = lathe_lm_frequencies(&lm->design);
    return check_nothing_unused(lm, base, error);
}

lathe_lm *lathe_lm_open(const char *folder, lathe_error *error) {
    lathe_lm *lm = LATHE_NEW(lathe_lm);
    /* The config is judged first: a quantised model is better refused for that than for a dtype. */
    lathe_json *config = lathe_model_config(folder, error);
    bool ok = config && lathe_lm_design_read(folder, config, &lm->design, error);
    lathe_json_free(config);
    lm->folder = ok ? lathe_model_folder_open(folder, error) : NULL;
    if (lm->folder && find_weights(lm, error))
        return lm;
    lathe_lm_free(lm);
    return NULL;
}

lathe_lm *lathe_lm_new(lathe_context *context, const lathe_lm_design *design, double deviation,
                       lathe_rng *rng) {
    lathe_lm_design settled = *design;
    if (!lathe_ok(context) || !lathe_lm_design_settle(&settled, &context->error))
        return NULL;
    lathe_lm *lm = LATHE_NEW(lathe_lm);
    lm->design = settled;
    add_weights(lm, usual_base(design));
    for (size_t i = 0; i < lm->weight_count; i++) {
        lathe_lm_weight *weight = lm->weights[i];
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *first =
            weight->in ? lathe_tensor_normal(context, LATHE_F32,
                                             LATHE_SHAPE(weight->out, weight->in), rng, deviation)
                       : lathe_tensor_full(context, LATHE_F32, 1, &weight->out,
                                           lathe_ends_with(weight->name, ".weight"));
        weight->parameter =
            lathe_parameters_add(context, &lm->parameters, NULL, weight->name, first);
        lathe_scope_close(context, scope);
    }
    if (!lathe_ok(context)) {
        lathe_lm_free(lm);
        return NULL;
    }
    lm->frequencies = lathe_lm_frequencies(&lm->design);
    return lm;
}

void lathe_lm_free(lathe_lm *lm) {
    if (!lm)
        return;
    for (size_t i = 0; i < lm->weight_count; i++) {
        free(lm->weights[i]->name);
        free(lm->weights[i]->replacement);
        free(lm->weights[i]);
    }
    free(lm->weights);
    free(lm->layers);
    free(lm->frequencies);
    lathe_parameters_free(&lm->parameters);
    lathe_model_folder_close(lm->folder);
    free(lm);
}

int64_t lathe_lm_size(const lathe_lm *lm) {
    int64_t size = 0;
    for (size_t i = 0; lm && i < lm->weight_count; i++)
        size += lathe_array_count(&lm->weights[i]->stored);
    return size;
}

lathe_lm_weight *lathe_lm_find(const lathe_lm *lm, const char *name) {
    for (size_t i = 0; lm && i < lm->weight_count; i++) {
        const char *full = lm->weights[i]->name;
        if (lathe_starts_with(full, name) &&
            (!full[strlen(name)] || lathe_same(full + strlen(name), ".weight")))
            return lm->weights[i];
    }
    return NULL;
}
