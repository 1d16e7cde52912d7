#include "methods/dp/model.h"

#include "tensor/blas.h"
#include "tensor/kernels.h"

#include <math.h>

/* Records go through the layers this many at a time, so memory does not grow with the batch. */
enum { CHUNK = 512 };

/* Norms are summed in floats; clipping a little short keeps their round-off on the safe side. */
static const double clip_margin = 1 + 1e-5;

static const lathe_kernels *f32(void) {
    return lathe_kernels_of(LATHE_F32);
}

static float *floats(lathe_dp_model *model, int64_t count, lathe_error *error) {
    return lathe_arena_alloc(&model->arena, (size_t)count, sizeof(float), error);
}

bool lathe_dp_model_make(lathe_dp_model *model, const int64_t *widths, int64_t depth,
                         lathe_error *error) {
    *model = (lathe_dp_model){.layers = lathe_alloc((size_t)depth, sizeof(lathe_dp_layer)),
                              .depth = depth};
    for (int64_t i = 0; i < depth; i++) {
        lathe_dp_layer *layer = &model->layers[i];
        *layer = (lathe_dp_layer){widths[i],
                                  widths[i + 1],
                                  model->count,
                                  floats(model, CHUNK * widths[i + 1], error),
                                  floats(model, CHUNK * widths[i + 1], error),
                                  floats(model, widths[i + 1], error)};
        if (!layer->output || !layer->delta || !layer->sums)
            return false;
        model->count += layer->outputs * (layer->inputs + 1);
    }
    return (model->input = floats(model, CHUNK * widths[0], error)) &&
           (model->weights = floats(model, model->count, error)) &&
           (model->person = floats(model, model->count, error)) &&
           (model->gradient = floats(model, model->count, error));
}

void lathe_dp_model_free(lathe_dp_model *model) {
    free(model->layers);
    lathe_arena_free(&model->arena);
}

static int64_t bias_offset(const lathe_dp_layer *layer) {
    return layer->offset + layer->outputs * layer->inputs;
}

void lathe_dp_model_reset(lathe_dp_model *model, lathe_rng *rng) {
    for (const lathe_dp_layer *layer = model->layers; layer < model->layers + model->depth;
         layer++) {
        double bound = 1 / sqrt((double)layer->inputs);
        for (int64_t i = layer->offset; i < bias_offset(layer) + layer->outputs; i++)
            model->weights[i] =
                model->depth > 1 ? (float)(bound * (2 * lathe_rng_uniform(rng) - 1)) : 0;
    }
}

lathe_state lathe_dp_model_state(const lathe_dp_model *model) {
    lathe_state state = {0};
    for (int i = 0; i < model->depth; i++) {
        const lathe_dp_layer *layer = &model->layers[i];
        char *weight = lathe_format("layers.%d.weight", i),
             *bias = lathe_format("layers.%d.bias", i);
        lathe_state_add(
            &state, weight,
            (lathe_array){
                LATHE_F32, 2, {layer->outputs, layer->inputs}, model->weights + layer->offset});
        lathe_state_add(
            &state, bias,
            lathe_vector(LATHE_F32, model->weights + bias_offset(layer), layer->outputs));
        free(weight);
        free(bias);
    }
    return state;
}

/* Returns the last layer, whose output then holds the logits. */
static const lathe_dp_layer *forward(lathe_dp_model *model, const float *input, int64_t rows) {
    for (const lathe_dp_layer *layer = model->layers;; input = layer++->output) {
        lathe_sgemm(false, true, rows, layer->outputs, layer->inputs, 1, input, layer->inputs,
                    model->weights + layer->offset, layer->inputs, 0, layer->output,
                    layer->outputs);
        f32()->add_to_rows(rows, layer->outputs, model->weights + bias_offset(layer),
                           layer->output);
        if (layer == &model->layers[model->depth - 1])
            return layer;
        f32()->tanh(rows * layer->outputs, layer->output, layer->output);
    }
}

void lathe_dp_predict(lathe_dp_model *model, const lathe_examples *examples, int64_t *predicted,
                      float *confidence) {
    for (int64_t first = 0; first < examples->count; first += CHUNK) {
        int64_t rows = examples->count - first < CHUNK ? examples->count - first : CHUNK;
        const lathe_dp_layer *last =
            forward(model, (const float *)examples->x.data + first * examples->width, rows);
        if (confidence)
            f32()->softmax(rows, last->outputs, last->output, last->delta, NULL);
        for (int64_t row = 0; row < rows; row++) {
            const float *logits = last->output + row * last->outputs;
            int64_t best = 0;
            for (int64_t i = 1; i < last->outputs; i++)
                best = logits[i] > logits[best] ? i : best;
            predicted[first + row] = best;
            if (confidence)
                confidence[first + row] = last->delta[row * last->outputs + best];
        }
    }
}

double lathe_dp_accuracy(const lathe_examples *examples, const int64_t *predicted) {
    int64_t right = 0, labelled = 0;
    for (int64_t i = 0; examples->labels && i < examples->count; i++) {
        labelled += examples->labels[i] >= 0;
        right += examples->labels[i] == predicted[i];
    }
    return labelled ? (double)right / (double)labelled : NAN;
}

/* The gaps between the records that are taken are geometric, so only those cost anything. */
int64_t lathe_dp_sample(lathe_rng *rng, int64_t n, double q, int64_t *rows) {
    double log_miss = log1p(-q);
    int64_t count = 0;
    for (int64_t next = 0;; rows[count++] = next++) {
        double gap = floor(log(lathe_rng_uniform(rng)) / log_miss);
        if (gap >= (double)(n - next))
            return count;
        next += (int64_t)gap;
    }
}

static float *input_of(const lathe_dp_model *model, const lathe_dp_layer *layer) {
    return layer == model->layers ? model->input : layer[-1].output;
}

/* Fills every layer's delta with each record's gradient of its own loss. Returns the summed loss.
 */
static double backward(lathe_dp_model *model, const int64_t *labels, int64_t rows) {
    const lathe_dp_layer *layer = &model->layers[model->depth - 1];
    double log_sums[CHUNK], loss = 0;
    f32()->softmax(rows, layer->outputs, layer->output, layer->delta, log_sums);
    for (int64_t row = 0; row < rows; row++) {
        if (labels[row] < 0) {
            f32()->fill(layer->outputs, 0, layer->delta + row * layer->outputs);
            continue;
        }
        loss += log_sums[row] - layer->output[row * layer->outputs + labels[row]];
        layer->delta[row * layer->outputs + labels[row]] -= 1;
    }
    for (; layer > model->layers; layer--) {
        float *below = layer[-1].delta;
        lathe_sgemm(false, false, rows, layer->inputs, layer->outputs, 1, layer->delta,
                    layer->outputs, model->weights + layer->offset, layer->inputs, 0, below,
                    layer->inputs);
        f32()->tanh_backward(rows * layer->inputs, layer[-1].output, below, below);
    }
    return loss;
}

/* Scales one record's deltas so that its whole gradient is within `clip`. True if it was not. */
static bool clip_record(lathe_dp_model *model, int64_t row, double clip) {
    const lathe_dp_layer *end = model->layers + model->depth;
    double squared = 0;
    for (const lathe_dp_layer *layer = model->layers; layer < end; layer++)
        squared +=
            f32()->sum_squares(layer->outputs, layer->delta + row * layer->outputs) *
            (f32()->sum_squares(layer->inputs, input_of(model, layer) + row * layer->inputs) + 1);
    double norm = sqrt(squared) * clip_margin;
    if (norm <= clip)
        return false;
    for (const lathe_dp_layer *layer = model->layers; layer < end; layer++) {
        float *delta = layer->delta + row * layer->outputs;
        if (isfinite(norm)) {
            f32()->scale(layer->outputs, clip / norm, delta, delta);
        } else { /* leave it out: a NaN in the weights would tell that this record was drawn */
            f32()->fill(layer->outputs, 0, delta);
            f32()->fill(layer->inputs, 0, input_of(model, layer) + row * layer->inputs);
        }
    }
    return true;
}

/* Adds the gradients of `rows` rows of the chunk, from row `from` on, to `sum`. */
static void add_gradients(lathe_dp_model *model, int64_t from, int64_t rows, float *sum) {
    for (const lathe_dp_layer *layer = model->layers; layer < model->layers + model->depth;
         layer++) {
        const float *delta = layer->delta + from * layer->outputs;
        lathe_sgemm(true, false, layer->outputs, layer->inputs, rows, 1, delta, layer->outputs,
                    input_of(model, layer) + from * layer->inputs, layer->inputs, 1,
                    sum + layer->offset, layer->inputs);
        f32()->column_sums(rows, layer->outputs, delta, layer->sums);
        f32()->axpy(layer->outputs, 1, layer->sums, sum + bias_offset(layer));
    }
}

static void start_with_noise(lathe_dp_model *model, lathe_dp_setting setting, lathe_rng *noise) {
    if (setting.sigma > 0)
        lathe_fill_normal(noise, LATHE_F32, model->count, setting.sigma * setting.clip,
                          model->gradient);
    else
        f32()->fill(model->count, 0, model->gradient);
}

/* Takes up to CHUNK rows forwards and backwards. */
static void differentiate(lathe_dp_model *model, const lathe_examples *examples,
                          const int64_t *rows, int64_t size, lathe_dp_batch *batch) {
    const float *x = examples->x.data;
    int64_t labels[CHUNK], width = examples->width;
    for (int64_t i = 0; i < size; i++) {
        memcpy(model->input + i * width, x + rows[i] * width, (size_t)width * sizeof *x);
        labels[i] = examples->labels[rows[i]];
        batch->rows += labels[i] >= 0;
    }
    forward(model, model->input, size);
    batch->loss += backward(model, labels, size);
}

lathe_dp_batch lathe_dp_sgd_step(lathe_dp_model *model, const lathe_examples *examples,
                                 const int64_t *rows, int64_t count, lathe_dp_setting setting,
                                 lathe_rng *noise) {
    start_with_noise(model, setting, noise);
    lathe_dp_batch batch = {.size = count};
    for (int64_t first = 0; first < count; first += CHUNK) {
        int64_t size = count - first < CHUNK ? count - first : CHUNK;
        differentiate(model, examples, rows + first, size, &batch);
        for (int64_t i = 0; i < size && isfinite(setting.clip); i++)
            batch.clipped += clip_record(model, i, setting.clip);
        add_gradients(model, 0, size, model->gradient);
    }
    f32()->axpy(model->count, -setting.lr / setting.batch, model->gradient, model->weights);
    return batch;
}

/* Moves one person's sum into the step's, within `clip`. True if it was not. */
static bool add_person(lathe_dp_model *model, double clip) {
    double squared = 0;
    for (int64_t at = 0; at < model->count; at += CHUNK) /* short sums keep round-off small */
        squared += f32()->sum_squares(model->count - at < CHUNK ? model->count - at : CHUNK,
                                      model->person + at);
    double norm = sqrt(squared) * clip_margin;
    if (isfinite(norm))
        f32()->axpy(model->count, fmin(clip / norm, 1), model->person, model->gradient);
    f32()->fill(model->count, 0, model->person);
    return !(norm <= clip);
}

lathe_dp_batch lathe_dp_sgd_step_by_person(lathe_dp_model *model, const lathe_examples *examples,
                                           const int64_t *first, const int64_t *people,
                                           int64_t count, lathe_dp_setting setting,
                                           lathe_rng *noise) {
    start_with_noise(model, setting, noise);
    f32()->fill(model->count, 0, model->person);
    lathe_dp_batch batch = {.size = count};
    /* A chunk holds many people, and one person may reach over many chunks. */
    for (int64_t person = 0, taken = 0; person < count;) {
        int64_t rows[CHUNK], size = 0;
        bool is_last[CHUNK];
        for (; size < CHUNK && person < count; size++) {
            rows[size] = first[people[person]] + taken;
            is_last[size] = rows[size] + 1 == first[people[person] + 1];
            taken = is_last[size] ? 0 : taken + 1;
            person += is_last[size];
        }
        differentiate(model, examples, rows, size, &batch);
        for (int64_t from = 0, i = 0; i < size; i++) {
            if (!is_last[i] && i + 1 < size)
                continue;
            add_gradients(model, from, i + 1 - from, model->person);
            batch.clipped += is_last[i] && add_person(model, setting.clip);
            from = i + 1;
        }
    }
    f32()->axpy(model->count, -setting.lr / setting.batch, model->gradient, model->weights);
    return batch;
}
