/* Documents as points by a language model: its tokens, at their input embeddings. No layer runs, so
 * the architecture does not matter, and only the rows of tokens that occur are read. */
#include "methods/gst/points.h"

#include "tensor/half.h"

#include <inttypes.h>
#include <math.h>

static const lathe_array *find_embeddings(const lathe_state *tensors) {
    static const char *const names[] = {"embed_tokens.weight", "wte.weight", "embed_in.weight",
                                        "word_embeddings.weight", "shared.weight"};
    for (size_t k = 0; k < LATHE_COUNT(names); k++)
        for (size_t i = 0; i < tensors->count; i++) {
            const char *name = tensors->items[i].name;
            size_t prefix = strlen(name) - strlen(names[k]);
            if (lathe_ends_with(name, names[k]) && (!prefix || name[prefix - 1] == '.'))
                return &tensors->items[i].array;
        }
    return NULL;
}

bool lathe_gst_model_open(lathe_gst_model *model, const char *folder, lathe_error *error) {
    if (!(model->tokenizer = lathe_tokenizer_load(folder, error)) ||
        !(model->files = lathe_model_folder_open(folder, error)))
        return false;
    const lathe_array *table = model->embeddings = find_embeddings(&model->files->tensors);
    if (!table || table->rank != 2 || !table->shape[1] || !lathe_stores_floats(table->dtype))
        return lathe_refuse(error,
                            "%s has no input embeddings: a matrix of floats named as "
                            "embed_tokens.weight or wte.weight are",
                            folder);
    model->point_of = lathe_alloc_data((size_t)lathe_tokenizer_size(model->tokenizer),
                                       sizeof *model->point_of, error);
    return model->point_of;
}

void lathe_gst_model_close(lathe_gst_model *model) {
    lathe_tokenizer_free(model->tokenizer);
    lathe_model_folder_close(model->files);
    lathe_tokens_free(&model->tokens);
    free(model->point_of);
}

bool lathe_gst_add_tokens(lathe_gst_corpus *corpus, lathe_gst_model *model, int32_t item,
                          const char *text, lathe_error *error) {
    lathe_tokens tokens = {0};
    bool ok = lathe_tokenizer_encode(model->tokenizer, text, strlen(text), &tokens, error);
    for (size_t i = 0; i < tokens.count; i++) {
        int32_t *point = &model->point_of[tokens.ids[i]];
        if (!*point) {
            lathe_tokens_add(&model->tokens, tokens.ids[i]);
            *point = (int32_t)model->tokens.count;
        }
        lathe_gst_add_atom(corpus, item, *point - 1, 1);
    }
    lathe_tokens_free(&tokens);
    return ok;
}

/* `row` is scratch. */
static bool read_point(const lathe_gst_model *model, int32_t id, float *row, double *point,
                       lathe_error *error) {
    const lathe_array *table = model->embeddings;
    const char *token = lathe_tokenizer_token(model->tokenizer, id);
    int64_t width = table->shape[1];
    if (id >= table->shape[0])
        return lathe_refuse(error,
                            "model: its tokenizer gives '%.80s' the id %d, and it has only %" PRId64
                            " embeddings",
                            token, id, table->shape[0]);
    lathe_floats_load(
        table->dtype, width,
        (const char *)table->data + (size_t)(id * width) * lathe_dtype_size(table->dtype), row);
    for (int64_t axis = 0; axis < width; axis++) {
        point[axis] = row[axis];
        if (!isfinite(point[axis]))
            return lathe_refuse(error, "model: the embedding of '%.80s' is not finite", token);
    }
    return true;
}

bool lathe_gst_embed_tokens(lathe_gst_corpus *corpus, const lathe_gst_model *model,
                            lathe_gst_points *points, lathe_error *error) {
    size_t width = (size_t)model->embeddings->shape[1];
    float *row = lathe_alloc_data(width, sizeof *row, error);
    points->coordinates = lathe_alloc_data(model->tokens.count * width, sizeof(double), error);
    points->count = (int64_t)model->tokens.count;
    bool ok = row && points->coordinates;
    for (size_t i = 0; ok && i < model->tokens.count; i++)
        ok = read_point(model, model->tokens.ids[i], row, points->coordinates + i * width, error);
    for (size_t axis = 0; ok && axis < width; axis++)
        lathe_strings_take(&corpus->axes, lathe_format("x%zu", axis + 1));
    free(row);
    return ok;
}
