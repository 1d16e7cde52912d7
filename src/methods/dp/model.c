#include "methods/dp/model.h"

#include "learn/metrics.h"
#include "methods/dp/network.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

enum { CHUNK = LATHE_DP_CHUNK };

/* Norms are summed in floats; clipping a little short keeps their round-off on the safe side. */
static const double clip_margin = 1 + 1e-5;

static const lathe_kernels *f32(void) {
    return lathe_kernels_of(LATHE_F32);
}

static float *floats(lathe_dp_model *model, int64_t count, lathe_error *error) {
    return lathe_arena_alloc(&model->arena, (size_t)count, sizeof(float), error);
}

bool lathe_dp_model_allocate(lathe_dp_model *model, lathe_error *error) {
    int64_t widest = 0;
    for (int64_t i = 0; i < model->depth; i++)
        widest = model->layers[i].outputs > widest ? model->layers[i].outputs : widest;
    return (model->input = floats(model, model->chunk * model->inputs, error)) &&
           (model->slopes = floats(model, model->chunk * model->classes, error)) &&
           (model->sums = floats(model, widest, error)) &&
           (model->weights = floats(model, model->count, error)) &&
           (model->person = floats(model, model->count, error)) &&
           (model->gradient = floats(model, model->count, error));
}

bool lathe_dp_model_make(lathe_dp_model *model, const int64_t *widths, int64_t depth,
                         lathe_error *error) {
    *model = (lathe_dp_model){.layers = lathe_alloc((size_t)depth, sizeof(lathe_dp_layer)),
                              .depth = depth,
                              .inputs = widths[0],
                              .classes = widths[depth],
                              .chunk = CHUNK};
    for (int64_t i = 0; i < depth; i++) {
        lathe_dp_layer *layer = &model->layers[i];
        *layer = (lathe_dp_layer){widths[i],
                                  widths[i + 1],
                                  model->count,
                                  .biased = true,
                                  .input = i ? layer[-1].output : NULL,
                                  .output = floats(model, CHUNK * widths[i + 1], error)};
        if (!layer->output ||
            (i + 1 < depth && !(layer->delta = floats(model, CHUNK * widths[i + 1], error))))
            return false;
        model->count += layer->outputs * (layer->inputs + 1);
    }
    model->work = (double)model->count;
    if (!lathe_dp_model_allocate(model, error))
        return false;
    model->layers[0].input = model->input;
    model->layers[depth - 1].delta = model->slopes;
    return true;
}

void lathe_dp_model_free(lathe_dp_model *model) {
    free(model->layers);
    lathe_dp_network_free(model->net);
    lathe_arena_free(&model->arena);
}

static int64_t bias_offset(const lathe_dp_layer *layer) {
    return layer->offset + layer->outputs * layer->inputs;
}

void lathe_dp_model_reset(lathe_dp_model *model, lathe_rng *rng) {
    if (model->net) {
        lathe_dp_network_reset(model, rng);
        return;
    }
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

/* What the pieces of a step that go row by row need; each uses a part of it. */
typedef struct {
    lathe_dp_model *model;
    const lathe_dp_layer *layer;
    const lathe_examples *examples;
    const int64_t *rows;
    double factor;
    atomic_int_fast64_t clipped;
} piece;

/* Shares `count` items of `cost` numbers each over the pool. A step never stops half way. */
static void share(int64_t count, int64_t cost, void (*work)(void *, int64_t, int64_t), piece *job) {
    lathe_in_ranges(&(lathe_context){0}, count, 2 * cost, work, job);
}

static void activate_rows(void *context, int64_t first, int64_t count) {
    const piece *job = context;
    const lathe_dp_layer *layer = job->layer;
    float *output = layer->output + first * layer->outputs;
    f32()->add_to_rows(count, layer->outputs, job->model->weights + bias_offset(layer), output);
    if (layer != &job->model->layers[job->model->depth - 1])
        f32()->tanh(count * layer->outputs, output, output);
}

/* Returns the logits; NULL if a network's context has failed. `dropout` is NULL to evaluate. */
static const float *forward(lathe_dp_model *model, const float *input, int64_t rows,
                            lathe_rng *dropout) {
    if (model->net)
        return lathe_dp_network_forward(model, input, rows, dropout);
    for (const lathe_dp_layer *layer = model->layers;; input = layer++->output) {
        lathe_sgemm(false, true, rows, layer->outputs, layer->inputs, 1, input, layer->inputs,
                    model->weights + layer->offset, layer->inputs, 0, layer->output,
                    layer->outputs);
        share(rows, layer->outputs, activate_rows, &(piece){model, .layer = layer});
        if (layer == &model->layers[model->depth - 1])
            return layer->output;
    }
}

void lathe_dp_predict(lathe_dp_model *model, const lathe_examples *examples, int64_t *predicted,
                      float *confidence) {
    int64_t chunk = model->chunk, classes = model->classes;
    for (int64_t first = 0; first < examples->count; first += chunk) {
        int64_t rows = examples->count - first < chunk ? examples->count - first : chunk;
        const float *logits =
            forward(model, (const float *)examples->x.data + first * examples->width, rows, NULL);
        if (logits && confidence)
            f32()->softmax(rows, classes, logits, model->slopes, NULL);
        for (int64_t row = 0; logits && row < rows; row++, logits += classes) {
            int64_t best = 0;
            for (int64_t i = 1; i < classes; i++)
                best = logits[i] > logits[best] ? i : best;
            predicted[first + row] = best;
            if (confidence)
                confidence[first + row] = model->slopes[row * classes + best];
        }
        lathe_dp_network_release(model);
    }
}

double lathe_dp_accuracy(const lathe_examples *examples, const int64_t *predicted) {
    return examples->labels ? lathe_accuracy(examples->labels, predicted, examples->count) : NAN;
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

/* Fills the slopes with each record's gradient of its own loss. Returns the summed loss. */
static double score(lathe_dp_model *model, const float *logits, const int64_t *labels,
                    int64_t rows) {
    int64_t classes = model->classes;
    double log_sums[CHUNK], loss = 0;
    f32()->softmax(rows, classes, logits, model->slopes, log_sums);
    for (int64_t row = 0; row < rows; row++) {
        if (labels[row] < 0) {
            f32()->fill(classes, 0, model->slopes + row * classes);
            continue;
        }
        loss += log_sums[row] - logits[row * classes + labels[row]];
        model->slopes[row * classes + labels[row]] -= 1;
    }
    return loss;
}

/* Carries the slopes back into every layer's delta. */
static bool backward(lathe_dp_model *model, int64_t rows) {
    if (model->net)
        return lathe_dp_network_backward(model);
    for (const lathe_dp_layer *layer = &model->layers[model->depth - 1]; layer > model->layers;
         layer--) {
        float *below = layer[-1].delta;
        lathe_sgemm(false, false, rows, layer->inputs, layer->outputs, 1, layer->delta,
                    layer->outputs, model->weights + layer->offset, layer->inputs, 0, below,
                    layer->inputs);
        f32()->tanh_backward(rows * layer->inputs, layer[-1].output, below, below);
    }
    return true;
}

/* Scales one record's deltas so that its whole gradient is within `clip`. True if it was not. */
static bool clip_record(lathe_dp_model *model, int64_t row, double clip) {
    const lathe_dp_layer *end = model->layers + model->depth;
    double squared = 0;
    for (const lathe_dp_layer *layer = model->layers; layer < end; layer++)
        squared +=
            f32()->sum_squares(layer->outputs, layer->delta + row * layer->outputs) *
            (f32()->sum_squares(layer->inputs, layer->input + row * layer->inputs) + layer->biased);
    double norm = sqrt(squared) * clip_margin;
    if (norm <= clip)
        return false;
    for (const lathe_dp_layer *layer = model->layers; layer < end; layer++) {
        float *delta = layer->delta + row * layer->outputs;
        if (isfinite(norm)) {
            f32()->scale(layer->outputs, clip / norm, delta, delta);
        } else { /* leave it out: a NaN in the weights would tell that this record was drawn */
            f32()->fill(layer->outputs, 0, delta);
            f32()->fill(layer->inputs, 0, layer->input + row * layer->inputs);
        }
    }
    return true;
}

static void clip_rows(void *context, int64_t first, int64_t count) {
    piece *job = context;
    int64_t clipped = 0;
    for (int64_t row = first; row < first + count; row++)
        clipped += clip_record(job->model, row, job->factor);
    job->clipped += clipped;
}

/* Adds the gradients of `rows` rows of the chunk, from row `from` on, to `sum`. */
static void add_gradients(lathe_dp_model *model, int64_t from, int64_t rows, float *sum) {
    for (const lathe_dp_layer *layer = model->layers; layer < model->layers + model->depth;
         layer++) {
        const float *delta = layer->delta + from * layer->outputs;
        lathe_sgemm(true, false, layer->outputs, layer->inputs, rows, 1, delta, layer->outputs,
                    layer->input + from * layer->inputs, layer->inputs, 1, sum + layer->offset,
                    layer->inputs);
        if (!layer->biased)
            continue;
        f32()->column_sums(rows, layer->outputs, delta, model->sums);
        f32()->axpy(layer->outputs, 1, model->sums, sum + bias_offset(layer));
    }
}

/* Returns the step's stream for dropout, which is the same with noise and without. */
static lathe_rng start_with_noise(lathe_dp_model *model, lathe_dp_setting setting,
                                  lathe_rng *noise) {
    lathe_rng dropout = model->net && noise ? lathe_rng_split(noise, UINT64_MAX) : (lathe_rng){0};
    if (setting.sigma > 0)
        lathe_fill_normal(noise, LATHE_F32, model->count, setting.sigma * setting.clip,
                          model->gradient);
    else
        f32()->fill(model->count, 0, model->gradient);
    return dropout;
}

static void fetch_rows(void *context, int64_t first, int64_t count) {
    const piece *job = context;
    const float *x = job->examples->x.data;
    int64_t width = job->examples->width;
    for (int64_t i = first; i < first + count; i++)
        memcpy(job->model->input + i * width, x + job->rows[i] * width, (size_t)width * sizeof *x);
}

static void move_weights(void *context, int64_t first, int64_t count) {
    const piece *job = context;
    f32()->axpy(count, job->factor, job->model->gradient + first, job->model->weights + first);
}

/* Takes up to a chunk of rows forwards and backwards. */
static bool differentiate(lathe_dp_model *model, const lathe_examples *examples,
                          const int64_t *rows, int64_t size, lathe_rng *dropout,
                          lathe_dp_batch *batch) {
    int64_t labels[CHUNK];
    share(size, examples->width, fetch_rows, &(piece){model, .examples = examples, .rows = rows});
    for (int64_t i = 0; i < size; i++) {
        labels[i] = examples->labels[rows[i]];
        batch->rows += labels[i] >= 0;
    }
    const float *logits = forward(model, model->input, size, dropout);
    if (logits)
        batch->loss += score(model, logits, labels, size);
    return logits && backward(model, size);
}

lathe_dp_batch lathe_dp_sgd_step(lathe_dp_model *model, const lathe_examples *examples,
                                 const int64_t *rows, int64_t count, lathe_dp_setting setting,
                                 lathe_rng *noise) {
    lathe_rng dropout = start_with_noise(model, setting, noise);
    lathe_dp_batch batch = {.size = count};
    for (int64_t first = 0; first < count; first += model->chunk) {
        int64_t size = count - first < model->chunk ? count - first : model->chunk;
        if (!differentiate(model, examples, rows + first, size, &dropout, &batch))
            return batch;
        piece clipping = {model, .factor = setting.clip};
        if (isfinite(setting.clip))
            share(size, model->inputs, clip_rows, &clipping);
        batch.clipped += clipping.clipped;
        add_gradients(model, 0, size, model->gradient);
        lathe_dp_network_release(model);
    }
    share(model->count, 1, move_weights, &(piece){model, .factor = -setting.lr / setting.batch});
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
    lathe_rng dropout = start_with_noise(model, setting, noise);
    f32()->fill(model->count, 0, model->person);
    lathe_dp_batch batch = {.size = count};
    /* A chunk holds many people, and one person may reach over many chunks. */
    for (int64_t person = 0, taken = 0; person < count;) {
        int64_t rows[CHUNK], size = 0;
        bool is_last[CHUNK];
        for (; size < model->chunk && person < count; size++) {
            rows[size] = first[people[person]] + taken;
            is_last[size] = rows[size] + 1 == first[people[person] + 1];
            taken = is_last[size] ? 0 : taken + 1;
            person += is_last[size];
        }
        if (!differentiate(model, examples, rows, size, &dropout, &batch))
            return batch;
        for (int64_t from = 0, i = 0; i < size; i++) {
            if (!is_last[i] && i + 1 < size)
                continue;
            add_gradients(model, from, i + 1 - from, model->person);
            batch.clipped += is_last[i] && add_person(model, setting.clip);
            from = i + 1;
        }
        lathe_dp_network_release(model);
    }
    share(model->count, 1, move_weights, &(piece){model, .factor = -setting.lr / setting.batch});
    return batch;
}
