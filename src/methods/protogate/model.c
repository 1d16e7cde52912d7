#include "methods/protogate/model.h"

#include "learn/encoding.h"
#include "learn/neighbours.h"
#include "numeric/special.h"

#include <math.h>

/* The encoding is fitted on the values as floats, presented as a data set of one array. */
static bool fit_scaling(lathe_protogate_model *model, lathe_error *error) {
    const lathe_protogate_samples *train = &model->train;
    float *rounded = lathe_alloc_data((size_t)(train->count * train->width), sizeof(float), error);
    if (!rounded)
        return false;
    for (int64_t i = 0; i < train->count * train->width; i++)
        rounded[i] = (float)train->values[i];
    lathe_dataset data = {.array = {LATHE_F32, 2, {train->count, train->width}, rounded},
                          .features = lathe_alloc((size_t)train->width, sizeof(lathe_feature)),
                          .feature_count = train->width};
    lathe_rows rows = lathe_rows_range(0, train->count);
    lathe_encoding encoding;
    bool ok = lathe_encoding_fit(&encoding, &data, rows, NULL, error);
    for (int64_t f = 0; ok && f < train->width; f++) {
        float deviation = (float)encoding.columns[f].deviation;
        model->mean[f] = (float)encoding.columns[f].mean;
        model->deviation[f] = deviation > 0 ? deviation : 1;
    }
    lathe_encoding_free(&encoding);
    free(rows.items);
    free(data.features);
    free(rounded);
    return ok;
}

bool lathe_protogate_model_make(lathe_protogate_model *model, int64_t hidden, lathe_error *error) {
    int64_t width = model->train.width;
    model->mean = lathe_protogate_zeros(&model->arena, width, sizeof(float), error);
    model->deviation = lathe_protogate_zeros(&model->arena, width, sizeof(float), error);
    return !error->code && fit_scaling(model, error) &&
           lathe_protogate_network_make(&model->network, width, hidden, &model->arena, error) &&
           lathe_protogate_standardise(model, &model->train, &model->prototypes, &model->arena,
                                       error);
}

void lathe_protogate_model_refresh(lathe_protogate_model *model) {
    lathe_protogate_mask(&model->network, &model->prototypes, 0);
}

void lathe_protogate_model_free(lathe_protogate_model *model) {
    lathe_protogate_samples_free(&model->train);
    lathe_parameters_free(&model->head.parameters);
    lathe_arena_free(&model->arena);
    *model = (lathe_protogate_model){0};
}

bool lathe_protogate_standardise(const lathe_protogate_model *model,
                                 const lathe_protogate_samples *samples, lathe_protogate_rows *rows,
                                 lathe_arena *arena, lathe_error *error) {
    const double farthest = 1e12; /* keeps any outlier's squared distances finite as floats */
    int64_t width = samples->width, size = samples->count * width;
    float *z = lathe_protogate_zeros(arena, 3 * size, sizeof(float), error);
    if (!z)
        return false;
    *rows = (lathe_protogate_rows){samples->count, z, z + size, z + 2 * size};
    for (int64_t at = 0; at < size; at += width)
        for (int64_t f = 0; f < width; f++) {
            double value = (float)samples->values[at + f];
            value = (value - model->mean[f]) / model->deviation[f];
            z[at + f] = fabs(value) <= farthest ? (float)value
                        : isnan(value)          ? 0
                                                : (float)copysign(farthest, value);
        }
    return true;
}

double lathe_protogate_mask(const lathe_protogate_network *network, lathe_protogate_rows *rows,
                            double sigma) {
    int64_t size = rows->count * network->width;
    double open = 0;
    lathe_protogate_network_apply(network, rows->count, rows->z, rows->gates);
    for (int64_t i = 0; sigma > 0 && i < size; i++)
        open += lathe_normal_cdf(rows->gates[i] / sigma);
    for (int64_t i = 0; i < size; i++) {
        rows->gates[i] = rows->gates[i] > 0 ? rows->gates[i] : 0;
        rows->masked[i] = rows->gates[i] * rows->z[i];
    }
    return open;
}

bool lathe_protogate_answers_make(lathe_protogate_answers *answers, int64_t count, int64_t width,
                                  lathe_arena *arena, lathe_error *error) {
    int64_t room = count * LATHE_PROTOGATE_MOST_K;
    *answers = (lathe_protogate_answers){
        .count = count,
        .predicted = lathe_protogate_zeros(arena, count, sizeof(int64_t), error),
        .share = lathe_protogate_zeros(arena, count, sizeof(double), error),
        .nearest = lathe_protogate_zeros(arena, room, sizeof(int64_t), error),
        .distances = lathe_protogate_zeros(arena, room, sizeof(double), error),
        .gates = lathe_protogate_zeros(arena, count * width, sizeof(float), error)};
    return !error->code;
}

void lathe_protogate_predict(lathe_context *context, const lathe_protogate_model *model,
                             lathe_protogate_rows *rows, lathe_protogate_answers *answers) {
    bool own = rows == &model->prototypes;
    int64_t width = model->train.width, voters = model->train.count - own;
    if (!own)
        lathe_protogate_mask(&model->network, rows, 0);
    memcpy(answers->gates, rows->gates, (size_t)(rows->count * width) * sizeof(float));
    answers->k = model->k < voters ? model->k : voters;
    /* What a larger k left behind must not reach a checkpoint. */
    memset(answers->nearest, 0, (size_t)rows->count * LATHE_PROTOGATE_MOST_K * sizeof(int64_t));
    memset(answers->distances, 0, (size_t)rows->count * LATHE_PROTOGATE_MOST_K * sizeof(double));
    lathe_neighbours_find(&(lathe_neighbour_search){width, model->prototypes.masked, rows->masked,
                                                    model->train.count, rows->count, answers->k,
                                                    own, context->cancel},
                          answers->nearest, answers->distances);
    for (int64_t i = 0; i < rows->count; i++)
        answers->predicted[i] =
            model->head.parameters.count
                ? lathe_protogate_classify(context, &model->head, rows->masked + i * width, width,
                                           &answers->share[i])
                : lathe_neighbours_vote(model->train.labels, answers->nearest + i * answers->k,
                                        answers->k, &answers->share[i]);
}
