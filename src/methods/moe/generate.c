/* The pair of checkpoints that moe.checkpoint prunes when it is given none. */
#include "methods/moe/layout.h"

#include "tensor/tensor.h"

enum { WIDTH = 16, HIDDEN = 8, WORDS = 32, LAYERS = 2, EXPERTS = 8 };

static const char config_text[] =
    "{\"architectures\": [\"MixtralForCausalLM\"], \"model_type\": \"mixtral\", \"vocab_size\": 32,"
    " \"hidden_size\": 16, \"intermediate_size\": 8, \"num_hidden_layers\": 2,"
    " \"num_attention_heads\": 2, \"num_key_value_heads\": 2, \"num_local_experts\": 8,"
    " \"num_experts_per_tok\": 2, \"tie_word_embeddings\": true}";

/* Takes `name`. With no rows it is a norm's weight. */
static void add(lathe_context *context, lathe_state *state, lathe_rng *rng, char *name,
                int64_t rows, int64_t columns) {
    lathe_tensor *values =
        rows ? lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(rows, columns), rng, 0.2)
             : lathe_tensor_full(context, LATHE_F32, 1, &columns, 1);
    lathe_state_add(state, name, lathe_tensor_array(values));
    free(name);
}

static void add_layer(lathe_context *context, lathe_state *state, lathe_rng *rng, int layer) {
    char *p = lathe_format("model.layers.%d", layer);
    add(context, state, rng, lathe_format("%s.input_layernorm.weight", p), 0, WIDTH);
    add(context, state, rng, lathe_format("%s.post_attention_layernorm.weight", p), 0, WIDTH);
    for (const char *which = "qkvo"; *which; which++)
        add(context, state, rng, lathe_format("%s.self_attn.%c_proj.weight", p, *which), WIDTH,
            WIDTH);
    add(context, state, rng, lathe_format("%s.block_sparse_moe.gate.weight", p), EXPERTS, WIDTH);
    for (int expert = 0; expert < EXPERTS; expert++)
        for (int w = 1; w <= 3; w++)
            add(context, state, rng,
                lathe_format("%s.block_sparse_moe.experts.%d.w%d.weight", p, expert, w),
                w == 2 ? WIDTH : HIDDEN, w == 2 ? HIDDEN : WIDTH);
    free(p);
}

static bool save(const lathe_state *state, const char *path, lathe_error *error) {
    lathe_model_writer *writer = lathe_model_writer_open(path, NULL);
    lathe_model_writer_file(writer, "config.json", config_text, strlen(config_text));
    lathe_model_writer_state(writer, LATHE_MODEL_WEIGHTS, state);
    return lathe_model_writer_commit(writer, error);
}

bool lathe_moe_generate(const char *base, const char *tuned, lathe_rng rng, lathe_error *error) {
    lathe_context context = {0};
    lathe_state state = {0};
    add(&context, &state, &rng, lathe_copy("model.embed_tokens.weight"), WORDS, WIDTH);
    add(&context, &state, &rng, lathe_copy("model.norm.weight"), 0, WIDTH);
    for (int layer = 0; layer < LAYERS; layer++)
        add_layer(&context, &state, &rng, layer);
    bool ok =
        (lathe_ok(&context) || lathe_fail_from(error, &context.error)) && save(&state, base, error);
    for (size_t i = 0; ok && i < state.count; i++)
        for (int64_t at = 0; at < lathe_array_count(&state.items[i].array); at++)
            ((float *)state.items[i].array.data)[at] += (float)(0.02 * lathe_rng_normal(&rng));
    ok = ok && save(&state, tuned, error);
    lathe_state_free(&state);
    lathe_context_free(&context);
    return ok;
}
