#include "methods/metaformer/tokens.h"

#include "tensor/op.h"

#include <unistd.h>

int64_t lathe_metaformer_token_count(const lathe_vit *vit, const lathe_image_set *set) {
    return 1 + (set->height / vit->design.patch) * (set->width / vit->design.patch);
}

int64_t lathe_metaformer_batch_size(const lathe_vit *vit, const lathe_image_set *set) {
    enum { TOKENS = 1032 };
    int64_t each = lathe_metaformer_token_count(vit, set);
    return each < TOKENS ? TOKENS / each : 1;
}

static lathe_tensor *from_pixels(lathe_context *context, const lathe_metaformer_tokens *tokens,
                                 const int64_t *rows, int64_t count) {
    lathe_tensor *images = lathe_image_set_batch(context, tokens->set, rows, 0, count);
    return lathe_vit_embed(context, tokens->vit,
                           lathe_preprocess_apply(context, &tokens->vit->preprocess, images));
}

static lathe_tensor *compute(lathe_context *context, const lathe_metaformer_tokens *tokens,
                             const int64_t *rows, int64_t count) {
    bool before = lathe_no_grad(context, true);
    lathe_tensor *x = tokens->below
                          ? lathe_metaformer_tokens_get(context, tokens->below, rows, count)
                          : from_pixels(context, tokens, rows, count);
    x = lathe_vit_blocks(context, tokens->vit, x, tokens->below ? tokens->below->stop : 0,
                         tokens->stop);
    if (tokens->cls)
        x = lathe_vit_norm(context, tokens->vit, lathe_op_slice(context, x, 1, 0, 1));
    lathe_no_grad(context, before);
    return x;
}

/* The file has no name, so nothing is left behind. */
static bool open_spill(lathe_metaformer_tokens *tokens) {
    char *path = lathe_path_join(tokens->spill, ".tokens-XXXXXX");
    tokens->file = mkstemp(path);
    if (tokens->file >= 0) {
        unlink(path);
        tokens->places = lathe_alloc((size_t)tokens->set->count, sizeof *tokens->places);
    }
    free(path);
    return tokens->file >= 0;
}

/* With a full disk it stops keeping them, which costs only time. */
static void store(lathe_metaformer_tokens *tokens, int64_t row, const float *values, size_t bytes) {
    if (tokens->rows[row])
        return;
    if ((double)(tokens->in_memory + 1) * (double)bytes <= tokens->most_bytes &&
        (tokens->rows[row] = lathe_alloc_data(bytes, 1, NULL))) {
        memcpy(tokens->rows[row], values, bytes);
        tokens->in_memory++;
    } else if (tokens->spill && (tokens->places || open_spill(tokens)) &&
               pwrite(tokens->file, values, bytes, tokens->on_disk * (off_t)bytes) ==
                   (ssize_t)bytes) {
        tokens->places[row] = ++tokens->on_disk;
    } else {
        tokens->spill = NULL;
    }
}

static bool recall(const lathe_metaformer_tokens *tokens, int64_t row, float *values,
                   size_t bytes) {
    if (tokens->rows[row])
        return memcpy(values, tokens->rows[row], bytes);
    return tokens->places && tokens->places[row] &&
           pread(tokens->file, values, bytes, (tokens->places[row] - 1) * (off_t)bytes) ==
               (ssize_t)bytes;
}

lathe_tensor *lathe_metaformer_tokens_get(lathe_context *context, lathe_metaformer_tokens *tokens,
                                          const int64_t *rows, int64_t count) {
    int64_t length = tokens->cls ? 1 : lathe_metaformer_token_count(tokens->vit, tokens->set);
    int64_t size = length * tokens->vit->design.width, missing = 0;
    int64_t batch = lathe_metaformer_batch_size(tokens->vit, tokens->set);
    size_t bytes = (size_t)size * sizeof(float);
    lathe_tensor *out = lathe_tensor_empty(context, LATHE_F32,
                                           LATHE_SHAPE(count, length, tokens->vit->design.width));
    int64_t *wanted = lathe_scratch(context, batch, sizeof *wanted);
    int64_t *places = lathe_scratch(context, batch, sizeof *places);
    if (!tokens->rows)
        tokens->rows = lathe_alloc((size_t)tokens->set->count, sizeof *tokens->rows);
    for (int64_t i = 0; i < count && lathe_ok(context); i++) {
        if (!recall(tokens, rows[i], (float *)out->data + i * size, bytes)) {
            wanted[missing] = rows[i];
            places[missing++] = i;
        }
        if (!missing || (missing < batch && i + 1 < count))
            continue;
        lathe_arena_mark scope = lathe_scope_open(context);
        const float *made = compute(context, tokens, wanted, missing)->data;
        for (int64_t j = 0; j < missing && lathe_ok(context); j++) {
            memcpy((float *)out->data + places[j] * size, made + j * size, bytes);
            store(tokens, wanted[j], made + j * size, bytes);
        }
        lathe_scope_close(context, scope);
        missing = 0;
    }
    return lathe_ok(context) ? out : lathe_poison();
}

void lathe_metaformer_tokens_free(lathe_metaformer_tokens *tokens) {
    for (int64_t i = 0; tokens->rows && i < tokens->set->count; i++)
        free(tokens->rows[i]);
    if (tokens->places)
        close(tokens->file);
    free(tokens->rows);
    free(tokens->places);
    *tokens = (lathe_metaformer_tokens){0};
}
