#include "methods/scale/decoder.h"

#include "io/safetensors.h"
#include "nn/fused.h"
#include "tensor/ops.h"

#include <inttypes.h>

enum { VALIDATION_WINDOWS = 1024, VALIDATION_BATCH = 32 };

/* The order of the parameters: these, then each block's. A norm is its weight and then its bias. */
enum { TOKENS, POSITIONS, NORM, HEAD = NORM + 2, FIRST_BLOCK };
enum { NORM1, QUERY = NORM1 + 2, KEY, VALUE, OUTPUT, NORM2, UP = NORM2 + 2, DOWN, IN_A_BLOCK };

double lathe_scale_design_size(lathe_scale_design design) {
    double width = (double)design.width;
    return width * (double)(2 * design.vocab + design.length + 2) +
           (double)design.depth * (12 * width * width + 4 * width);
}

typedef struct {
    lathe_context *context;
    lathe_scale_decoder *decoder;
    lathe_rng *rng;
    char prefix[32];
} builder;

static void add(builder *b, const char *module, const char *name, lathe_tensor *initial) {
    char *path = lathe_format("%s%s", b->prefix, module);
    lathe_parameters_add(b->context, &b->decoder->parameters, path, name, initial);
    free(path);
}

static void add_matrix(builder *b, const char *module, int64_t rows, int64_t columns) {
    add(b, module, "weight",
        lathe_tensor_normal(b->context, LATHE_F32, LATHE_SHAPE(rows, columns), b->rng, 0.02));
}

static void add_norm(builder *b, const char *module) {
    int64_t width = b->decoder->design.width;
    add(b, module, "weight", lathe_tensor_full(b->context, LATHE_F32, LATHE_SHAPE(width), 1));
    add(b, module, "bias", lathe_tensor_full(b->context, LATHE_F32, LATHE_SHAPE(width), 0));
}

lathe_scale_decoder lathe_scale_decoder_new(lathe_context *context, lathe_scale_design design,
                                            lathe_rng *rng) {
    static const char *const squares[] = {"query", "key", "value", "output"};
    lathe_scale_decoder decoder = {.design = design};
    builder b = {context, &decoder, rng, ""};
    lathe_arena_mark scope = lathe_scope_open(context);
    add_matrix(&b, "tokens", design.vocab, design.width);
    add_matrix(&b, "positions", design.length, design.width);
    add_norm(&b, "norm");
    add_matrix(&b, "head", design.vocab, design.width);
    for (int64_t block = 0; block < design.depth; block++) {
        snprintf(b.prefix, sizeof b.prefix, "blocks.%" PRId64 ".", block);
        add_norm(&b, "norm1");
        for (size_t i = 0; i < LATHE_COUNT(squares); i++)
            add_matrix(&b, squares[i], design.width, design.width);
        add_norm(&b, "norm2");
        add_matrix(&b, "up", 4 * design.width, design.width);
        add_matrix(&b, "down", design.width, 4 * design.width);
    }
    lathe_scope_close(context, scope);
    return decoder;
}

static lathe_tensor *normed(lathe_context *context, lathe_tensor *x, lathe_tensor *const *norm) {
    return lathe_layer_norm(context, x, norm[0], norm[1], 1e-5);
}

/* x is [windows, length, width]. */
static lathe_tensor *block(lathe_context *context, lathe_tensor *x, lathe_tensor *const *weights,
                           int heads) {
    lathe_tensor *input = normed(context, x, weights + NORM1);
    lathe_tensor *q = lathe_op_linear(context, input, weights[QUERY], NULL);
    lathe_tensor *k = lathe_op_linear(context, input, weights[KEY], NULL);
    lathe_tensor *v = lathe_op_linear(context, input, weights[VALUE], NULL);
    lathe_tensor *mixed = lathe_attention(context, q, k, v, heads, true);
    x = lathe_op_add(context, x, lathe_op_linear(context, mixed, weights[OUTPUT], NULL));
    lathe_tensor *wide =
        lathe_op_linear(context, normed(context, x, weights + NORM2), weights[UP], NULL);
    return lathe_op_add(
        context, x, lathe_op_linear(context, lathe_gelu(context, wide, true), weights[DOWN], NULL));
}

lathe_tensor *lathe_scale_decoder_loss(lathe_context *context, const lathe_scale_decoder *decoder,
                                       const uint8_t *tokens, const int64_t *windows,
                                       int64_t count) {
    int64_t length = decoder->design.length, width = decoder->design.width, rows = count * length;
    lathe_tensor *inputs = lathe_tensor_empty(context, LATHE_I32, LATHE_SHAPE(rows));
    lathe_tensor *targets = lathe_tensor_empty(context, LATHE_I32, LATHE_SHAPE(rows));
    if (!lathe_ok(context))
        return targets;
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *token = tokens + windows[row / length] * length + row % length;
        ((int32_t *)inputs->data)[row] = token[0];
        ((int32_t *)targets->data)[row] = token[1];
    }
    lathe_tensor *const *weights = decoder->parameters.items;
    lathe_tensor *x = lathe_op_index_select(context, weights[TOKENS], inputs, 0);
    x = lathe_op_add(context, lathe_op_reshape(context, x, LATHE_SHAPE(count, length, width)),
                     weights[POSITIONS]);
    for (int64_t i = 0; i < decoder->design.depth; i++)
        x = block(context, x, weights + FIRST_BLOCK + i * IN_A_BLOCK,
                  (int)(width / LATHE_SCALE_HEAD_SIZE));
    x = lathe_op_reshape(context, normed(context, x, weights + NORM), LATHE_SHAPE(rows, width));
    lathe_tensor *sum =
        lathe_head_cross_entropy(context, x, weights[HEAD], NULL, targets->data, NULL);
    return lathe_op_scale(context, sum, 1 / (double)rows);
}

double lathe_scale_decoder_validate(lathe_context *context, const lathe_scale_decoder *decoder,
                                    const lathe_scale_text *text) {
    int64_t total = (text->count - text->training - 1) / decoder->design.length;
    total = total < VALIDATION_WINDOWS ? total : VALIDATION_WINDOWS;
    bool was_off = context->no_grad;
    context->no_grad = true;
    double sum = 0;
    for (int64_t done = 0; done < total && lathe_ok(context);) {
        int64_t windows[VALIDATION_BATCH], count = 0;
        while (count < VALIDATION_BATCH && done < total)
            windows[count++] = done++;
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *loss = lathe_scale_decoder_loss(
            context, decoder, text->tokens + text->training, windows, count);
        sum += (double)count * lathe_tensor_item(context, loss);
        lathe_scope_close(context, scope);
    }
    context->no_grad = was_off;
    return sum / (double)total;
}

bool lathe_scale_decoder_save(const lathe_scale_decoder *decoder, const lathe_scale_text *text,
                              const char *path, lathe_error *error) {
    lathe_buffer bytes = {0};
    for (int token = 0; token < text->vocab; token++)
        lathe_buffer_format(&bytes, "%s%d", token ? "," : "", text->bytes[token]);
    lathe_json *metadata = lathe_json_object();
    lathe_json_set_text(metadata, "format", "1");
    lathe_json_set_text(metadata, "task", "scale.ladder");
    lathe_json_set_text(metadata, "data", text->name);
    lathe_json_set_text(metadata, "bytes", bytes.data);
    bool ok = lathe_safetensors_save(path, &decoder->parameters.state, metadata, error);
    lathe_json_free(metadata);
    lathe_buffer_free(&bytes);
    return ok;
}
