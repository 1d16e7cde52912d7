#include "methods/protogate/validation.h"

#include "learn/metrics.h"
#include "learn/neighbours.h"
#include "methods/protogate/soft_sort.h"
#include "tensor/kernels.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_COMPARED = 1024 };

lathe_protogate_settings lathe_protogate_settings_of(const lathe_protogate_fitting *fitting) {
    const lathe_config *config = fitting->config;
    const double *tuned = fitting->tuned;
    return (lathe_protogate_settings){
        .lr = lathe_config_number(config, "lr"),
        .tau = lathe_config_number(config, "tau"),
        .sigma = lathe_config_number(config, "sigma"),
        .lambda_global = tuned[0] > 0 ? tuned[0] : lathe_config_number(config, "lambda_global"),
        .lambda_local = lathe_config_number(config, "lambda_local"),
        .k = tuned[1] > 0 ? (int64_t)tuned[1] : lathe_config_int(config, "k")};
}

bool lathe_protogate_hold_out(lathe_protogate_fitting *fitting, lathe_split_rows *split,
                              double fraction) {
    const lathe_protogate_samples *train = &fitting->model.train;
    lathe_error *error = lathe_run_error(fitting->run);
    uint64_t seed = (uint64_t)lathe_config_int(fitting->config, "split_seed");
    lathe_rows all = lathe_rows_range(0, train->count);
    if (train->groups)
        lathe_split_holdout(split, all, train->groups, fraction, seed, error);
    else
        lathe_split_by_class(split, all, train->labels, fraction,
                             lathe_rng_seeded(seed, "validation"));
    free(all.items);
    if (fraction > 0 && !split->test.count)
        lathe_refuse(error,
                     "val_fraction: %g of %" PRId64 " training rows leaves none to validate on",
                     fraction, train->count);
    return !error->code;
}

/* Copies of some of the model's rows, masked by its present network, in the context's arena. `open`
 * may be NULL; else it gets their mean expected number of open gates. */
static lathe_protogate_rows gather(lathe_protogate_fitting *fitting, lathe_rows rows,
                                   int64_t **labels, double *open) {
    lathe_context *context = lathe_run_context(fitting->run);
    const lathe_protogate_model *model = &fitting->model;
    int64_t width = model->train.width, size = rows.count * width;
    float *z = lathe_protogate_zeros(&context->arena, 3 * size, sizeof(float), &context->error);
    *labels = lathe_protogate_zeros(&context->arena, rows.count, sizeof(int64_t), &context->error);
    if (!z || !*labels)
        return (lathe_protogate_rows){0};
    lathe_protogate_rows part = {rows.count, z, z + size, z + 2 * size};
    for (int64_t i = 0; i < rows.count; i++) {
        memcpy(z + i * width, model->prototypes.z + rows.items[i] * width,
               (size_t)width * sizeof(float));
        (*labels)[i] = model->train.labels[rows.items[i]];
    }
    double sum = lathe_protogate_mask(&model->network, &part,
                                      open ? lathe_protogate_settings_of(fitting).sigma : 0);
    if (open)
        *open = sum / (double)rows.count;
    return part;
}

/* Not all, because the soft sort's cost grows with the square of its prototypes. */
static lathe_rows thinned(lathe_rows rows) {
    lathe_rows some = lathe_rows_range(0, rows.count < MOST_COMPARED ? rows.count : MOST_COMPARED);
    for (int64_t i = 0; i < some.count; i++)
        some.items[i] = rows.items[lathe_spread_row(i, rows.count, MOST_COMPARED)];
    return some;
}

static double prototype_loss(lathe_protogate_fitting *fitting, lathe_protogate_rows queries,
                             const int64_t *labels, lathe_rows prototypes) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    lathe_protogate_settings settings = lathe_protogate_settings_of(fitting);
    int64_t width = fitting->model.train.width, *known_labels;
    lathe_protogate_rows known = gather(fitting, prototypes, &known_labels, NULL);
    float *gap = lathe_alloc((size_t)(width + (settings.k + 3) * known.count), sizeof(float));
    float *r = gap + width;
    lathe_protogate_sort sort = {known.count, settings.k, settings.tau, known_labels,
                                 r + known.count};
    double sum = 0;
    for (int64_t q = 0; q < queries.count && lathe_ok(lathe_run_context(fitting->run)); q++) {
        for (int64_t j = 0; j < known.count; j++) {
            f32->sub(width, queries.masked + q * width, 1, known.masked + j * width, 1, gap);
            r[j] = -(float)f32->sum_squares(width, gap);
        }
        sum += lathe_protogate_sort_loss(&sort, r, labels[q], NULL);
    }
    free(gap);
    return sum / (double)queries.count;
}

lathe_protogate_terms lathe_protogate_measure(lathe_protogate_fitting *fitting,
                                              lathe_split_rows rows) {
    lathe_context *context = lathe_run_context(fitting->run);
    const lathe_protogate_model *model = &fitting->model;
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_split_rows some = {thinned(rows.train), thinned(rows.test)};
    lathe_protogate_terms terms = {0};
    int64_t *labels;
    lathe_protogate_rows queries = gather(fitting, some.test, &labels, &terms.open);
    if (queries.count && model->head.parameters.count) {
        lathe_tensor *x =
            lathe_protogate_matrix(context, queries.masked, queries.count, model->train.width);
        terms.prediction = lathe_tensor_item(
            context, lathe_protogate_cross_entropy(context, &model->head, x, labels));
    } else if (queries.count) {
        terms.prediction = prototype_loss(fitting, queries, labels, some.train);
    }
    for (const float *w = model->network.w1; w < model->network.w2; w++)
        terms.weights += fabsf(*w);
    lathe_split_free(&some);
    lathe_scope_close(context, scope);
    return terms;
}

double lathe_protogate_final_loss(lathe_protogate_fitting *fitting) {
    lathe_rows all = lathe_rows_range(0, fitting->model.train.count);
    lathe_protogate_settings settings = lathe_protogate_settings_of(fitting);
    lathe_protogate_terms terms = lathe_protogate_measure(fitting, (lathe_split_rows){all, all});
    free(all.items);
    return lathe_config_is(fitting->config, "gates", "off")
               ? terms.prediction
               : lathe_protogate_total(terms, &settings);
}

double lathe_protogate_validation_score(lathe_protogate_fitting *fitting, lathe_split_rows rows) {
    lathe_context *context = lathe_run_context(fitting->run);
    const lathe_protogate_model *model = &fitting->model;
    lathe_arena_mark scope = lathe_scope_open(context);
    int64_t *labels, *truth, width = model->train.width, k = lathe_protogate_settings_of(fitting).k;
    lathe_protogate_rows known = gather(fitting, rows.train, &labels, NULL);
    lathe_protogate_rows asked = gather(fitting, rows.test, &truth, NULL);
    k = k < known.count ? k : known.count;
    lathe_protogate_answers found;
    if (lathe_protogate_answers_make(&found, asked.count, 1, &context->arena, &context->error))
        lathe_neighbours_find(&(lathe_neighbour_search){width, known.masked, asked.masked,
                                                        known.count, asked.count, k, false,
                                                        context->cancel},
                              found.nearest, found.distances);
    for (int64_t i = 0; i < asked.count && lathe_ok(context); i++)
        found.predicted[i] = model->head.parameters.count
                                 ? lathe_protogate_classify(context, &model->head,
                                                            asked.masked + i * width, width, NULL)
                                 : lathe_neighbours_vote(labels, found.nearest + i * k, k, NULL);
    double score = lathe_ok(context) ? lathe_balanced_accuracy(truth, found.predicted, asked.count,
                                                               (int64_t)model->train.classes.count)
                                     : 0;
    lathe_scope_close(context, scope);
    return score;
}
