#include "methods/protogate/step.h"

#include "base/pool.h"
#include "methods/protogate/soft_sort.h"
#include "tensor/kernels.h"

#include <math.h>
#include <string.h>

/* A chunk of features stays in the first cache from one kernel to the next. A part is worth a
 * thread from PART_WORK multiply-adds a product. */
enum { CHUNK = 48, MOST_PARTS = 8, PART_WORK = 1 << 20 };

typedef struct {
    int64_t first, end;    /* its features */
    float *hidden, *gram;  /* its share of [batch, hidden] and of [batch, batch] */
    float *scores, *noise; /* of one chunk */
    double open, weights, squares;
} part;

/* Matrices over features are [width, stride], as `masked` is. */
typedef struct lathe_protogate_work {
    const lathe_protogate_kernels *kernels;
    const lathe_kernels *f32;
    int64_t count, *labels, *order; /* of all rows; the batch is the start of `order` */
    float *columns;                 /* [width, count] all rows, if they are more than a batch */
    float *z, *mask_slope, *open_slope;
    float *hidden, *turned;  /* [batch, hidden], and its transpose */
    float *mixing;           /* [batch, stride] the gradient at `masked` is masked x mixing */
    float *closeness, *sort; /* one query's r, and the soft sort's work */
    part parts[MOST_PARTS];
    int64_t part_count;

    /* Of the step under way. */
    lathe_protogate_settings settings;
    const lathe_rng *rng;
    const float *at_masked;
    float rate, keep;
} work;

double lathe_protogate_total(lathe_protogate_terms terms,
                             const lathe_protogate_settings *settings) {
    return terms.prediction + settings->lambda_global * terms.weights +
           settings->lambda_local * terms.open;
}

static float *floats(lathe_arena *arena, int64_t count, lathe_error *error) {
    return lathe_protogate_zeros(arena, count, sizeof(float), error);
}

static void make_parts(lathe_protogate_stepper *self, lathe_arena *arena, lathe_error *error) {
    work *w = self->work;
    int64_t width = self->network->width, chunks = (width + CHUNK - 1) / CHUNK;
    double size = (double)width * (double)self->batch * (double)self->network->stride;
    w->part_count = 1;
    while (w->part_count < MOST_PARTS && 2 * w->part_count <= chunks &&
           size >= 2.0 * (double)w->part_count * PART_WORK)
        w->part_count *= 2;
    for (int64_t i = 0; i < w->part_count; i++) {
        int64_t end = chunks * (i + 1) / w->part_count * CHUNK;
        w->parts[i] = (part){.first = chunks * i / w->part_count * CHUNK,
                             .end = end < width ? end : width,
                             .hidden = floats(arena, self->batch * self->network->stride, error),
                             .gram = floats(arena, self->batch * self->stride, error),
                             .scores = floats(arena, CHUNK * self->stride, error),
                             .noise = floats(arena, CHUNK * self->batch + 16, error)};
    }
}

bool lathe_protogate_stepper_make(lathe_protogate_stepper *self, lathe_protogate_network *network,
                                  const float *z, const int64_t *labels, const int64_t *rows,
                                  int64_t count, int64_t batch, lathe_arena *arena,
                                  lathe_error *error) {
    batch = batch < count ? batch : count;
    int64_t stride = lathe_protogate_padded(batch), width = network->width;
    work *w = lathe_protogate_zeros(arena, 1, sizeof(work), error);
    *self = (lathe_protogate_stepper){
        .network = network,
        .batch = batch,
        .stride = stride,
        .labels = lathe_protogate_zeros(arena, batch, sizeof(int64_t), error),
        .masked = floats(arena, width * stride, error),
        .work = w};
    if (!w || !lathe_protogate_network_make(&self->gradient, width, network->hidden, arena, error))
        return false;
    *w = (work){.kernels = lathe_protogate_kernels_in_use(),
                .f32 = lathe_kernels_of(LATHE_F32),
                .count = count,
                .labels = lathe_protogate_zeros(arena, count, sizeof(int64_t), error),
                .order = lathe_protogate_zeros(arena, count, sizeof(int64_t), error),
                .columns = count > batch ? floats(arena, width * count, error) : NULL,
                .z = floats(arena, width * stride, error),
                .mask_slope = floats(arena, width * stride, error),
                .open_slope = floats(arena, width * stride, error),
                .hidden = floats(arena, batch * network->stride, error),
                .turned = floats(arena, network->stride * stride, error),
                .mixing = floats(arena, batch * stride, error),
                .closeness = floats(arena, batch, error),
                .sort = floats(arena, (LATHE_PROTOGATE_MOST_K + 2) * batch, error)};
    make_parts(self, arena, error);
    if (error->code)
        return false;
    for (int64_t i = 0; i < count; i++) {
        w->order[i] = i;
        w->labels[i] = labels[rows[i]];
        for (int64_t f = 0; f < width; f++)
            *(w->columns ? &w->columns[f * count + i] : &w->z[f * stride + i]) =
                z[rows[i] * width + f];
    }
    return true;
}

/* Steps `f` through a part's chunks, each of `features`. */
#define EACH_CHUNK(part)                                                                           \
    for (int64_t f = (part)->first, features;                                                      \
         (features = (part)->end - f < CHUNK ? (part)->end - f : CHUNK) > 0; f += CHUNK)

/* out[batch, n] (+)= left' right, summing over a chunk's features. */
static void sum_over_chunk(const lathe_protogate_stepper *self, int64_t features, const float *left,
                           const float *right, int64_t n, float *out, bool add) {
    self->work->kernels->product(&(lathe_protogate_product){self->batch, n, features, left, 1,
                                                            self->stride, right, out, add});
}

/* out[features, n] = left right, summing over the batch. */
static void sum_over_batch(const lathe_protogate_stepper *self, int64_t features, const float *left,
                           const float *right, int64_t n, float *out) {
    self->work->kernels->product(&(lathe_protogate_product){features, n, self->batch, left,
                                                            self->stride, 1, right, out, false});
}

static lathe_protogate_gating gating_of(const lathe_protogate_stepper *self, const part *own,
                                        int64_t f, int64_t features) {
    const work *w = self->work;
    int64_t at = f * self->stride;
    return (lathe_protogate_gating){
        .features = features,
        .batch = self->batch,
        .scores = own->scores,
        .bias = self->network->b2 + f,
        .noise = self->fixed_noise ? self->fixed_noise + f * self->batch : own->noise,
        .z = w->z + at,
        .sigma = (float)w->settings.sigma,
        .penalty = (float)(w->settings.lambda_local / (double)self->batch),
        .masked = self->masked + at,
        .mask_slope = w->mask_slope + at,
        .open_slope = w->open_slope + at};
}

/* Adds the other parts' shares of [batch, hidden] to the first's, and returns that. */
static float *gather_hidden(lathe_protogate_stepper *self) {
    work *w = self->work;
    for (int64_t i = 1; i < w->part_count; i++)
        w->f32->axpy(self->batch * self->network->stride, 1, w->parts[i].hidden,
                     w->parts[0].hidden);
    return w->parts[0].hidden;
}

static void first_layer(void *context, int64_t index) {
    lathe_protogate_stepper *self = context;
    work *w = self->work;
    part *own = &w->parts[index];
    int64_t hidden = self->network->stride;
    EACH_CHUNK(own) {
        for (int64_t j = f; w->columns && j < f + features; j++)
            for (int64_t i = 0; i < self->batch; i++)
                w->z[j * self->stride + i] = w->columns[j * w->count + w->order[i]];
        sum_over_chunk(self, features, w->z + f * self->stride, self->network->w1 + f * hidden,
                       hidden, own->hidden, f > own->first);
    }
}

static void second_layer(void *context, int64_t index) {
    lathe_protogate_stepper *self = context;
    const lathe_protogate_network *net = self->network;
    work *w = self->work;
    part *own = &w->parts[index];
    lathe_rng rng = lathe_rng_split(w->rng, (uint64_t)index);
    own->open = 0;
    EACH_CHUNK(own) {
        lathe_protogate_gating gating = gating_of(self, own, f, features);
        w->f32->normal(features * self->batch, &rng, w->settings.sigma, own->noise);
        w->kernels->product(&(lathe_protogate_product){features, self->stride, net->hidden,
                                                       net->w2 + f * net->stride, net->stride, 1,
                                                       w->turned, own->scores, false});
        own->open += w->kernels->gate(&gating);
        sum_over_chunk(self, features, gating.masked, gating.masked, self->stride, own->gram,
                       f > own->first);
    }
}

void lathe_protogate_forward(lathe_protogate_stepper *self,
                             const lathe_protogate_settings *settings, lathe_rng *rng) {
    const lathe_protogate_network *net = self->network;
    work *w = self->work;
    w->settings = *settings;
    w->rng = rng;
    if (w->columns)
        lathe_rng_permutation(rng, w->order, w->count);
    for (int64_t i = 0; i < self->batch; i++)
        self->labels[i] = w->labels[w->order[i]];

    lathe_parallel(w->part_count, first_layer, self);
    float *sums = gather_hidden(self);
    w->f32->add_to_rows(self->batch, net->stride, net->b1, sums);
    w->f32->tanh(self->batch * net->stride, sums, w->hidden);
    for (int64_t i = 0; i < self->batch; i++)
        for (int64_t h = 0; h < net->hidden; h++)
            w->turned[h * self->stride + i] = w->hidden[i * net->stride + h];

    lathe_parallel(w->part_count, second_layer, self);
    self->terms.open = 0;
    for (int64_t i = 0; i < w->part_count; i++)
        self->terms.open += w->parts[i].open / (double)self->batch;
}

/* With R[q][j] the gradient at r[q][j] = -|m[q] - m[j]|^2, the gradient at m[q] is the sum over j
 * of 2 (R[q][j] + R[j][q]) (m[j] - m[q]). That is m times a symmetric matrix whose rows sum to 0.
 */
static void slopes_to_mixing(int64_t batch, int64_t stride, float *matrix) {
    for (int64_t q = 0; q < batch; q++) {
        float *row = matrix + q * stride, sum = 0;
        for (int64_t j = q + 1; j < batch; j++)
            row[j] = matrix[j * stride + q] = (row[j] + matrix[j * stride + q]) * 2 / (float)batch;
        row[q] = 0;
        for (int64_t j = 0; j < batch; j++)
            sum += row[j];
        row[q] = -sum;
    }
}

void lathe_protogate_prototype_loss(lathe_protogate_stepper *self) {
    work *w = self->work;
    int64_t batch = self->batch, stride = self->stride;
    float *gram = w->parts[0].gram;
    for (int64_t i = 1; i < w->part_count; i++)
        w->f32->axpy(batch * stride, 1, w->parts[i].gram, gram);
    lathe_protogate_sort sort = {batch, w->settings.k, w->settings.tau, self->labels, w->sort};
    double loss = 0;
    for (int64_t q = 0; q < batch; q++) {
        for (int64_t j = 0; j < batch; j++)
            w->closeness[j] =
                2 * gram[q * stride + j] - gram[q * stride + q] - gram[j * stride + j];
        loss +=
            lathe_protogate_sort_loss(&sort, w->closeness, self->labels[q], w->mixing + q * stride);
    }
    self->terms.prediction = loss / (double)batch;
    slopes_to_mixing(batch, stride, w->mixing);
}

static void second_layer_backward(void *context, int64_t index) {
    lathe_protogate_stepper *self = context;
    work *w = self->work;
    part *own = &w->parts[index];
    int64_t hidden = self->network->stride, stride = self->stride;
    own->squares = 0;
    EACH_CHUNK(own) {
        lathe_protogate_gating gating = gating_of(self, own, f, features);
        float *slope = own->scores, *at_w2 = self->gradient.w2 + f * hidden;
        if (w->at_masked)
            memcpy(slope, w->at_masked + f * stride, (size_t)(features * stride) * sizeof(float));
        else
            sum_over_batch(self, features, gating.masked, w->mixing, stride, slope);
        w->kernels->gate_backward(&gating, slope, self->gradient.b2 + f);
        sum_over_batch(self, features, slope, w->hidden, hidden, at_w2);
        own->squares += w->f32->sum_squares(features * hidden, at_w2);
        sum_over_chunk(self, features, slope, self->network->w2 + f * hidden, hidden, own->hidden,
                       f > own->first);
    }
}

static void first_layer_backward(void *context, int64_t index) {
    lathe_protogate_stepper *self = context;
    work *w = self->work;
    part *own = &w->parts[index];
    int64_t hidden = self->network->stride;
    own->weights = 0;
    EACH_CHUNK(own) {
        float *at_w1 = self->gradient.w1 + f * hidden;
        sum_over_batch(self, features, w->z + f * self->stride, w->parts[0].hidden, hidden, at_w1);
        own->weights += w->kernels->shrink(features * hidden, (float)w->settings.lambda_global,
                                           self->network->w1 + f * hidden, at_w1);
        own->squares += w->f32->sum_squares(features * hidden, at_w1);
    }
}

static int64_t bias_count(const lathe_protogate_network *network) {
    return network->size - (network->b1 - network->w1);
}

double lathe_protogate_backward(lathe_protogate_stepper *self, const float *at_masked) {
    work *w = self->work;
    int64_t hidden = self->network->stride;
    w->at_masked = at_masked;
    lathe_parallel(w->part_count, second_layer_backward, self);
    float *slope = gather_hidden(self);
    w->f32->tanh_backward(self->batch * hidden, w->hidden, slope, slope);
    w->f32->column_sums(self->batch, hidden, slope, self->gradient.b1);
    lathe_parallel(w->part_count, first_layer_backward, self);

    double squares = w->f32->sum_squares(bias_count(self->network), self->gradient.b1);
    self->terms.weights = 0;
    for (int64_t i = 0; i < w->part_count; i++) {
        squares += w->parts[i].squares;
        self->terms.weights += w->parts[i].weights;
    }
    return squares;
}

static void descend(void *context, int64_t index) {
    lathe_protogate_stepper *self = context;
    const work *w = self->work;
    const part *own = &w->parts[index];
    int64_t at = own->first * self->network->stride, count = own->end * self->network->stride - at;
    w->kernels->descend(count, w->keep, w->rate, self->gradient.w2 + at, self->network->w2 + at);
    w->kernels->descend(count, w->keep, w->rate, self->gradient.w1 + at, self->network->w1 + at);
}

double lathe_protogate_update(lathe_protogate_stepper *self, double squares) {
    const double longest = 2.5;
    work *w = self->work;
    if (!isfinite(squares)) {
        self->terms.prediction = NAN;
        return 0;
    }
    w->rate = (float)(w->settings.lr * fmin(1, longest / (sqrt(squares) + 1e-6)));
    w->keep = (float)(1 - w->settings.lr * LATHE_PROTOGATE_DECAY);
    lathe_parallel(w->part_count, descend, self);
    w->kernels->descend(bias_count(self->network), w->keep, w->rate, self->gradient.b1,
                        self->network->b1);
    return w->rate;
}

void lathe_protogate_step(lathe_protogate_stepper *self, const lathe_protogate_settings *settings,
                          lathe_rng *rng) {
    lathe_protogate_forward(self, settings, rng);
    lathe_protogate_prototype_loss(self);
    lathe_protogate_update(self, lathe_protogate_backward(self, NULL));
}
