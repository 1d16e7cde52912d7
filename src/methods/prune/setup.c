#include "methods/prune/setup.h"

#include "io/decode.h"
#include "io/prose.h"
#include "nn/grammar.h"

#include <math.h>

enum { BATCH_TOKENS = 1024, PAPER_LENGTH = 2048 };

/* A stretch of tokens, and the key that it came from. */
typedef struct {
    const int32_t *ids;
    int64_t count;
    const char *key, *part;
} passage;

static bool encode_file(lathe_context *context, const lathe_tokenizer *tokenizer,
                        const lathe_config *config, const char *key, lathe_tokens *tokens) {
    lathe_error *error = &context->error;
    char *text = lathe_read_prose(lathe_config_text(config, key), context->cancel, error);
    bool ok = text && lathe_tokenizer_encode(tokenizer, text, strlen(text), tokens, error);
    free(text);
    return ok || lathe_error_at(error, "%s", key);
}

static bool encode_generated(const lathe_tokenizer *tokenizer, const lathe_config *config,
                             int64_t length, lathe_tokens *tokens, lathe_error *error) {
    int64_t asked = lathe_config_int(config, "eval_windows");
    double windows = fmax(asked ? (double)asked : 64, (double)lathe_config_int(config, "samples"));
    /* Two halves, at up to six bytes a token. */
    size_t size = (size_t)fmin(12 * windows * (double)length, 16e6);
    lathe_rng rng = lathe_rng_seeded(0, "prune text"); /* fixed, as the windows are */
    char *text = lathe_grammar_text(&rng, size);
    bool ok = lathe_tokenizer_encode(tokenizer, text, strlen(text), tokens, error);
    free(text);
    return ok;
}

/* Window i starts at floor((first + i stride) span / parts). */
typedef struct {
    int64_t count, first, stride, span, parts;
} spacing;

static bool cut(lathe_windows *windows, passage text, int64_t length, spacing at,
                lathe_error *error) {
    if (!text.ids || text.count < length)
        return lathe_refuse(error,
                            "%s: %s has %lld tokens, fewer than one window of %lld; give more text "
                            "or shorter windows",
                            text.key, text.part, (long long)text.count, (long long)length);
    size_t bytes = (size_t)length * sizeof(int32_t);
    *windows = (lathe_windows){lathe_alloc_data((size_t)at.count, bytes, error), at.count, length};
    for (int64_t i = 0; windows->tokens && i < at.count; i++)
        memcpy(windows->tokens + i * length,
               text.ids + (at.first + i * at.stride) * at.span / at.parts, bytes);
    return windows->tokens != NULL;
}

static bool cut_all(lathe_prune_setup *setup, const lathe_config *config, passage data,
                    passage calib, int64_t length, lathe_error *error) {
    int64_t whole = data.count / length, asked = lathe_config_int(config, "eval_windows");
    int64_t samples = lathe_config_int(config, "samples"), span = calib.count - length;
    int64_t trials = lathe_config_int(config, "fitness_windows");
    setup->calibration_tokens = calib.count;
    return cut(&setup->evaluation, data, length,
               (spacing){asked && asked < whole ? asked : whole, 0, 1, length, 1}, error) &&
           cut(&setup->calibration, calib, length, (spacing){samples, 0, 1, span, samples},
               error) &&
           (!trials ||
            cut(&setup->fitness, calib, length, (spacing){trials, 1, 2, span, 2 * trials}, error));
}

static bool read_windows(lathe_context *context, lathe_prune_setup *setup,
                         const lathe_config *config, int64_t length) {
    const lathe_tokenizer *tokenizer = setup->source.tokenizer;
    lathe_tokens tokens = {0}, others = {0};
    bool split = !lathe_config_has(config, "calib");
    bool ok = (lathe_config_has(config, "data")
                   ? encode_file(context, tokenizer, config, "data", &tokens)
                   : encode_generated(tokenizer, config, length, &tokens, &context->error)) &&
              (split || encode_file(context, tokenizer, config, "calib", &others));
    int64_t all = setup->data_tokens = (int64_t)tokens.count, half = all / 2;
    passage data = {tokens.ids, all, "data", "the text"};
    passage calib = {others.ids, (int64_t)others.count, "calib", "the text"};
    if (split && all) {
        calib = (passage){tokens.ids, half, "data", "the first half, which calibrates,"};
        data =
            (passage){tokens.ids + half, all - half, "data", "the second half, which evaluates,"};
    }
    ok = ok && cut_all(setup, config, data, calib, length, &context->error);
    lathe_tokens_free(&tokens);
    lathe_tokens_free(&others);
    return ok;
}

bool lathe_prune_setup_open(lathe_context *context, lathe_prune_setup *setup,
                            const lathe_config *config) {
    lathe_lm_request request = {.model = lathe_config_text(config, "model")};
    if (!setup->source.folder && !lathe_lm_source_open(context, &setup->source, &request))
        return false;
    const lathe_lm *lm = setup->lm = lathe_lm_open(setup->source.folder, &context->error);
    if (!lm)
        return false;
    setup->matrices = lm->design.blocks * lm->matrices;
    setup->offsets = lathe_alloc((size_t)setup->matrices + 1, sizeof *setup->offsets);
    for (int i = 0; i < setup->matrices; i++) {
        const lathe_lm_weight *weight = lathe_prune_matrix(setup, i);
        setup->offsets[i + 1] = setup->offsets[i] + weight->out * weight->in;
    }
    int64_t longest = lm->design.context, length = lathe_config_int(config, "seq_len");
    if (length > longest)
        return lathe_refuse(&context->error, "seq_len: %lld is above the model's context of %lld",
                            (long long)length, (long long)longest);
    if (!length)
        length = longest < PAPER_LENGTH ? longest : PAPER_LENGTH;
    return read_windows(context, setup, config, length);
}

void lathe_prune_setup_close(lathe_prune_setup *setup) {
    free(setup->calibration.tokens);
    free(setup->evaluation.tokens);
    free(setup->fitness.tokens);
    free(setup->offsets);
    lathe_lm_free(setup->lm);
    lathe_lm_source_close(&setup->source);
}

lathe_lm_weight *lathe_prune_matrix(const lathe_prune_setup *setup, int index) {
    const lathe_lm *lm = setup->lm;
    return lm->layers[index / lm->matrices].matrices[index % lm->matrices];
}

bool lathe_prune_setup_fits(const lathe_prune_setup *setup, const lathe_prune_rule *rule,
                            lathe_error *error) {
    for (int i = 0; i < setup->matrices; i++) {
        const lathe_lm_weight *weight = lathe_prune_matrix(setup, i);
        if (!lathe_prune_rule_fits(rule, weight->name, weight->in, error))
            return false;
    }
    return true;
}

static int64_t batch_windows(const lathe_windows *windows) {
    return windows->length < BATCH_TOKENS ? BATCH_TOKENS / windows->length : 1;
}

int64_t lathe_windows_batches(const lathe_windows *windows) {
    return (windows->count + batch_windows(windows) - 1) / batch_windows(windows);
}

lathe_lm_batch lathe_windows_batch(const lathe_windows *windows, int64_t index) {
    int64_t size = batch_windows(windows), left = windows->count - index * size;
    return (lathe_lm_batch){.tokens = windows->tokens + index * size * windows->length,
                            .windows = left < size ? left : size,
                            .length = windows->length};
}

double lathe_windows_loss(lathe_context *context, const lathe_lm *lm, const lathe_windows *windows,
                          int64_t index) {
    lathe_lm_batch batch = lathe_windows_batch(windows, index);
    lathe_arena_mark scope = lathe_scope_open(context);
    double loss = lathe_tensor_item(context, lathe_lm_loss(context, lm, &batch));
    lathe_scope_close(context, scope);
    return loss;
}

double lathe_windows_perplexity(const lathe_windows *windows, double loss) {
    return exp(loss / (double)(windows->count * (windows->length - 1)));
}
