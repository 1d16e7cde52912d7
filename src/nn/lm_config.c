/* Between config.json and a design. Absent keys have the defaults of `transformers`. */
#include "nn/lm_parts.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const lathe_json *config;
    lathe_error error;
} reader;

static const lathe_json *given(const lathe_json *object, const char *key) {
    const lathe_json *value = lathe_json_get(object, key);
    return lathe_json_is(value, LATHE_JSON_NULL) ? NULL : value;
}

static double positive_in(reader *in, const lathe_json *object, const char *key, double fallback) {
    double value = given(object, key) ? lathe_json_get_number(object, key, NAN) : fallback;
    if (value > 0 && isfinite(value))
        return value;
    lathe_refuse(&in->error, "%s must be a number above 0", key);
    return 1;
}

static int size_of(reader *in, const char *key, int64_t fallback) {
    double value = positive_in(in, in->config, key, (double)fallback);
    if (value == floor(value) && value <= 1 << 28)
        return (int)value;
    lathe_refuse(&in->error, "%s must be a whole number of at most %d", key, 1 << 28);
    return 1;
}

static void refuse_unless(reader *in, const char *key, bool implemented) {
    if (lathe_json_get_bool(in->config, key, implemented) != implemented)
        lathe_refuse(&in->error, "%s = %s is not supported", key, implemented ? "false" : "true");
}

static const char *one_of(reader *in, const char *key, const char *fallback, const char *list) {
    const char *value =
        given(in->config, key) ? lathe_json_get_text(in->config, key, "") : fallback;
    if (!lathe_listed(list, value))
        lathe_refuse(&in->error, "%s '%s' is not supported (only %s)", key, value, list);
    return value;
}

static void read_rope(reader *in, lathe_lm_design *design) {
    const char *key =
        lathe_json_count(given(in->config, "rope_scaling")) ? "rope_scaling" : "rope_parameters";
    const lathe_json *rope = given(in->config, key);
    double theta = positive_in(in, in->config, "rope_theta", 10000);
    theta = positive_in(in, given(in->config, "rope_parameters"), "rope_theta", theta);
    design->rope_theta = positive_in(in, rope, "rope_theta", theta);
    if (positive_in(in, rope, "partial_rotary_factor", 1) != 1 ||
        positive_in(in, in->config, "partial_rotary_factor", 1) != 1)
        lathe_refuse(&in->error, "partial_rotary_factor is not supported");
    refuse_unless(in, "rope_interleaved", false);
    const char *type = lathe_json_get_text(rope, "type", given(rope, "factor") ? "" : "default");
    type = lathe_json_get_text(rope, "rope_type", type);
    if (lathe_same(type, "llama3")) {
        design->rope_scaling.factor = positive_in(in, rope, "factor", 0);
        design->rope_scaling.low = positive_in(in, rope, "low_freq_factor", 0);
        design->rope_scaling.high = positive_in(in, rope, "high_freq_factor", 0);
        design->rope_scaling.context = positive_in(in, rope, "original_max_position_embeddings", 0);
    } else if (!lathe_same(type, "default")) {
        lathe_refuse(&in->error, "%s of type '%s' is not supported (only llama3)", key, type);
    }
}

static void read_llama(reader *in, bool mistral, lathe_lm_design *design) {
    design->family = LATHE_LM_LLAMA;
    design->vocab = size_of(in, "vocab_size", 32000);
    design->width = size_of(in, "hidden_size", 4096);
    design->hidden = size_of(in, "intermediate_size", mistral ? 14336 : 11008);
    design->context = size_of(in, "max_position_embeddings", mistral ? 131072 : 2048);
    design->blocks = size_of(in, "num_hidden_layers", 32);
    design->heads = size_of(in, "num_attention_heads", 32);
    design->kv_heads = size_of(in, "num_key_value_heads", mistral ? 8 : design->heads);
    design->head_size = given(in->config, "head_dim") ? size_of(in, "head_dim", 0) : 0;
    design->tied = lathe_json_get_bool(in->config, "tie_word_embeddings", false);
    design->attention_bias = !mistral && lathe_json_get_bool(in->config, "attention_bias", false);
    design->mlp_bias = !mistral && lathe_json_get_bool(in->config, "mlp_bias", false);
    design->norm_epsilon = positive_in(in, in->config, "rms_norm_eps", 1e-6);
    if (mistral && !lathe_json_is(lathe_json_get(in->config, "sliding_window"), LATHE_JSON_NULL)) {
        int64_t window = size_of(in, "sliding_window", 4096);
        design->context = window < design->context ? window : design->context;
    }
    one_of(in, "hidden_act", "silu", "silu,swish");
    read_rope(in, design);
}

static void read_gpt2(reader *in, lathe_lm_design *design) {
    design->family = LATHE_LM_GPT2;
    design->vocab = size_of(in, "vocab_size", 50257);
    design->width = size_of(in, "n_embd", 768);
    design->hidden = size_of(in, "n_inner", 4 * design->width);
    design->context = size_of(in, "n_positions", 1024);
    design->blocks = size_of(in, "n_layer", 12);
    design->heads = size_of(in, "n_head", 12);
    design->tied = lathe_json_get_bool(in->config, "tie_word_embeddings", true);
    design->attention_bias = design->mlp_bias = true;
    design->norm_epsilon = positive_in(in, in->config, "layer_norm_epsilon", 1e-5);
    const char *activations = "gelu_new,gelu_pytorch_tanh,gelu_fast,gelu";
    design->exact_gelu =
        lathe_same(one_of(in, "activation_function", "gelu_new", activations), "gelu");
    refuse_unless(in, "scale_attn_weights", true);
    refuse_unless(in, "scale_attn_by_inverse_layer_idx", false);
    refuse_unless(in, "add_cross_attention", false);
}

static int32_t token_of(const lathe_json *value, const lathe_lm_design *design) {
    double id = lathe_json_to_number(value, -1);
    return id >= 0 && id < (double)design->vocab ? (int32_t)id : -1;
}

static void add_ends(lathe_lm_design *design, const lathe_json *config) {
    const lathe_json *ends = lathe_json_get(config, "eos_token_id");
    bool several = lathe_json_is(ends, LATHE_JSON_ARRAY);
    for (size_t i = 0; i < (several ? ends->count : 1); i++) {
        int32_t id = token_of(several ? ends->items[i] : ends, design);
        bool skip = id < 0 || design->end_count == LATHE_LM_MOST_ENDS;
        for (int j = 0; j < design->end_count; j++)
            skip |= design->ends[j] == id;
        if (!skip)
            design->ends[design->end_count++] = id;
    }
}

bool lathe_lm_design_read(const char *folder, const lathe_json *config, lathe_lm_design *design,
                          lathe_error *error) {
    reader in = {.config = config};
    *design = (lathe_lm_design){0};
    const char *type = one_of(&in, "model_type", "", "llama,mistral,gpt2");
    const char *class = lathe_json_to_text(lathe_json_at(given(in.config, "architectures"), 0), "");
    if (strstr(class, "For") && !lathe_ends_with(class, "ForCausalLM"))
        lathe_refuse(&in.error, "the architecture %s is not a causal language model", class);
    if (given(in.config, "quantization_config"))
        lathe_refuse(&in.error,
                     "quantization_config is not supported; use F32, F16 or BF16 weights");
    if (lathe_same(type, "gpt2"))
        read_gpt2(&in, design);
    else
        read_llama(&in, lathe_same(type, "mistral"), design);

    design->bos = token_of(lathe_json_get(in.config, "bos_token_id"), design);
    add_ends(design, in.config);
    char *path = lathe_path_join(folder, "generation_config.json");
    lathe_json *generation = lathe_json_load(path, &(lathe_error){0});
    add_ends(design, generation);
    lathe_json_free(generation);
    free(path);
    if (!in.error.code && lathe_lm_design_settle(design, &in.error))
        return true;
    return lathe_refuse(error, "%s/config.json: %s", folder, in.error.message);
}

bool lathe_lm_design_settle(lathe_lm_design *d, lathe_error *error) {
    if (d->vocab < 1 || d->width < 1 || d->hidden < 1 || d->context < 1 || d->blocks < 1 ||
        d->heads < 1 || d->blocks > 4096)
        return lathe_refuse(error,
                            "a model's sizes must be at least 1, and its blocks at most 4096");
    if (d->family == LATHE_LM_GPT2)
        d->kv_heads = d->head_size = 0;
    if (!d->head_size && d->width % d->heads)
        return lathe_refuse(error, "the width %" PRId64 " is not divisible by %d heads", d->width,
                            d->heads);
    d->head_size = d->head_size ? d->head_size : (int)(d->width / d->heads);
    d->kv_heads = d->kv_heads ? d->kv_heads : d->heads;
    d->norm_epsilon = d->norm_epsilon > 0 ? d->norm_epsilon : 1e-5;
    d->rope_theta = d->rope_theta > 0 ? d->rope_theta : 10000;
    if (d->heads % d->kv_heads)
        return lathe_refuse(error, "%d heads are not divisible by num_key_value_heads = %d",
                            d->heads, d->kv_heads);
    if (d->family == LATHE_LM_LLAMA && d->head_size % 2)
        return lathe_refuse(error, "RoPE needs an even head_dim, not %d", d->head_size);
    if (d->rope_scaling.factor > 0 && d->rope_scaling.high <= d->rope_scaling.low)
        return lathe_refuse(error, "high_freq_factor must be above low_freq_factor");
    return true;
}

/* Llama 3 slows the frequencies that turn fewer than `low` times in the original context by its
 * factor, keeps those that turn more than `high` times, and blends in between. */
float *lathe_lm_frequencies(const lathe_lm_design *d) {
    float *frequencies = lathe_alloc((size_t)d->head_size / 2 + 1, sizeof(float));
    for (int i = 0; i < d->head_size / 2; i++) {
        double frequency = 1 / powf((float)d->rope_theta, (float)(2 * i) / (float)d->head_size);
        if (d->rope_scaling.factor > 0) {
            double turns = d->rope_scaling.context * frequency / (2 * M_PI);
            double kept =
                (turns - d->rope_scaling.low) / (d->rope_scaling.high - d->rope_scaling.low);
            kept = fmin(1, fmax(0, kept));
            frequency *= kept + (1 - kept) / d->rope_scaling.factor;
        }
        frequencies[i] = (float)frequency;
    }
    return frequencies;
}

static void write_llama(const lathe_lm_design *d, lathe_json *config) {
    lathe_json_set_number(config, "hidden_size", (double)d->width);
    lathe_json_set_number(config, "intermediate_size", (double)d->hidden);
    lathe_json_set_number(config, "max_position_embeddings", (double)d->context);
    lathe_json_set_number(config, "num_hidden_layers", d->blocks);
    lathe_json_set_number(config, "num_attention_heads", d->heads);
    lathe_json_set_number(config, "num_key_value_heads", d->kv_heads);
    lathe_json_set_number(config, "head_dim", d->head_size);
    lathe_json_set_text(config, "hidden_act", "silu");
    lathe_json_set_bool(config, "attention_bias", d->attention_bias);
    lathe_json_set_bool(config, "mlp_bias", d->mlp_bias);
    lathe_json_set_number(config, "rms_norm_eps", d->norm_epsilon);
    lathe_json_set_number(config, "rope_theta", d->rope_theta);
    if (d->rope_scaling.factor > 0) {
        lathe_json *rope = lathe_json_set(config, "rope_scaling", lathe_json_object());
        lathe_json_set_text(rope, "rope_type", "llama3");
        lathe_json_set_number(rope, "factor", d->rope_scaling.factor);
        lathe_json_set_number(rope, "low_freq_factor", d->rope_scaling.low);
        lathe_json_set_number(rope, "high_freq_factor", d->rope_scaling.high);
        lathe_json_set_number(rope, "original_max_position_embeddings", d->rope_scaling.context);
    }
}

static void write_gpt2(const lathe_lm_design *d, lathe_json *config) {
    lathe_json_set_number(config, "n_embd", (double)d->width);
    lathe_json_set_number(config, "n_inner", (double)d->hidden);
    lathe_json_set_number(config, "n_positions", (double)d->context);
    lathe_json_set_number(config, "n_layer", d->blocks);
    lathe_json_set_number(config, "n_head", d->heads);
    lathe_json_set_text(config, "activation_function", d->exact_gelu ? "gelu" : "gelu_new");
    lathe_json_set_number(config, "layer_norm_epsilon", d->norm_epsilon);
}

lathe_json *lathe_lm_design_config(const lathe_lm_design *d) {
    bool gpt2 = d->family == LATHE_LM_GPT2;
    lathe_json *config = lathe_json_object();
    lathe_json_push(lathe_json_set(config, "architectures", lathe_json_array()),
                    lathe_json_string(gpt2 ? "GPT2LMHeadModel" : "LlamaForCausalLM"));
    lathe_json_set_text(config, "model_type", gpt2 ? "gpt2" : "llama");
    lathe_json_set_number(config, "vocab_size", (double)d->vocab);
    (gpt2 ? write_gpt2 : write_llama)(d, config);
    lathe_json_set_bool(config, "tie_word_embeddings", d->tied);
    lathe_json_set(config, "bos_token_id",
                   d->bos >= 0 ? lathe_json_number(d->bos) : lathe_json_null());
    lathe_json_set(config, "eos_token_id",
                   d->end_count ? lathe_json_number(d->ends[0]) : lathe_json_null());
    return config;
}
