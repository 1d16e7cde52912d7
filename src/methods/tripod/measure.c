/* Running a model over a study's images, with nothing recorded for gradients. */
#include "methods/tripod/study.h"

#include "base/least.h"
#include "tensor/op.h"

#include <math.h>

enum { CHUNK_NUMBERS = 1 << 17, KLM_BATCH = 64, HESSIAN_IMAGES = 256, HESSIAN_DIRECTIONS = 8 };

/* Images at a time. It depends on the model alone, so that the same images give the same bits. */
static int64_t chunk_of(const lathe_tripod_design *d) {
    return 1 + CHUNK_NUMBERS / ((int64_t)d->height * d->width * (d->conv ? d->hidden : 3));
}

static lathe_tensor *images_at(lathe_tripod_study *study, lathe_rows rows, int64_t first,
                               int64_t most) {
    return lathe_image_set_batch(study->context, &study->images, rows.items + first, 0,
                                 lathe_least(most, rows.count - first));
}

double lathe_tripod_psnr(double mean_squared_error) {
    return -10 * log10(mean_squared_error);
}

static double sum_of_squares(lathe_context *context, lathe_tensor *x) {
    return lathe_tensor_item(context, lathe_op_dot(context, x, x));
}

static double pixel_count(const lathe_image_set *images, int64_t count) {
    return (double)count * images->channels * images->height * images->width;
}

lathe_tripod_codes lathe_tripod_codes_of(lathe_tripod_study *study, int64_t most, bool psnr) {
    lathe_context *context = study->context;
    const lathe_tripod_model *model = &study->model;
    lathe_tripod_codes codes = {.rows = lathe_tripod_some_rows(context, study->images.count, most)};
    const int64_t shape[] = {codes.rows.count, model->design.latents};
    codes.c = lathe_tensor_empty(context, LATHE_F32, 2, shape);
    codes.z = lathe_tensor_empty(context, LATHE_F32, 2, shape);
    bool before = lathe_no_grad(context, true);
    double squares = psnr ? 0 : NAN;
    for (int64_t first = 0, end; first < shape[0] && lathe_ok(context); first = end) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *images = images_at(study, codes.rows, first, chunk_of(&model->design));
        lathe_tensor *c = lathe_tripod_encode(context, model, images);
        lathe_tensor *z = lathe_tripod_code(context, model, c, NULL);
        end = first + images->shape[0];
        lathe_tensor_assign(context, lathe_op_slice(context, codes.c, 0, first, end), c);
        lathe_tensor_assign(context, lathe_op_slice(context, codes.z, 0, first, end), z);
        if (psnr)
            squares += sum_of_squares(
                context, lathe_op_sub(context, lathe_tripod_draw(context, model, z), images));
        lathe_scope_close(context, scope);
    }
    lathe_no_grad(context, before);
    if (lathe_ok(context) && isnan(sum_of_squares(context, codes.c)))
        lathe_fail(&context->error, LATHE_FAILED, "the latents are not finite; lower lr");
    codes.psnr = lathe_tripod_psnr(squares / pixel_count(&study->images, shape[0]));
    return codes;
}

lathe_tripod_sample lathe_tripod_score_codes(lathe_tripod_study *study,
                                             const lathe_tripod_codes *codes, int64_t most,
                                             lathe_tripod_scores *scores) {
    lathe_context *context = study->context;
    lathe_rows rows = lathe_tripod_some_rows(context, codes->rows.count, most);
    lathe_tensor *z = lathe_tripod_take_rows(context, codes->z, rows);
    for (int64_t i = 0; i < rows.count; i++)
        rows.items[i] = codes->rows.items[rows.items[i]];
    lathe_tripod_sample sample =
        lathe_tripod_sample_of(context, z, study->model.quantised, &study->sources, rows);
    lathe_tripod_score(context, &sample, scores);
    return sample;
}

double lathe_tripod_mean_image_psnr(lathe_tripod_study *study) {
    lathe_context *context = study->context;
    const lathe_image_set *set = &study->images;
    lathe_arena_mark outer = lathe_scope_open(context);
    lathe_rows rows = lathe_tripod_some_rows(context, set->count, 10000);
    lathe_tensor *sum = lathe_tensor_full(context, LATHE_F64,
                                          LATHE_SHAPE(set->channels, set->height, set->width), 0);
    double squares = 0;
    for (int64_t first = 0; first < rows.count && lathe_ok(context);) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tensor *images = lathe_op_cast(
            context, images_at(study, rows, first, 1 + CHUNK_NUMBERS / sum->count), LATHE_F64);
        lathe_tensor_add_scaled(context, sum, 1, lathe_op_sum(context, images, 0, false));
        squares += sum_of_squares(context, images);
        first += images->shape[0];
        lathe_scope_close(context, scope);
    }
    squares -= sum_of_squares(context, sum) / (double)rows.count;
    lathe_scope_close(context, outer);
    return lathe_tripod_psnr(fmax(squares, 0) / pixel_count(set, rows.count));
}

/* The estimate's bias depends on the batch's size, so that is fixed, and a short one is left out.
 */
static double mean_klm(lathe_context *context, const lathe_tripod_codes *codes, lathe_rows order) {
    int64_t batch = lathe_least(KLM_BATCH, order.count), batches = order.count / batch;
    double total = 0;
    for (int64_t i = 0; i < batches; i++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_rows rows = {order.items + i * batch, batch};
        lathe_tensor *s =
            lathe_tripod_deviations(context, lathe_tripod_take_rows(context, codes->c, rows));
        total += lathe_tensor_item(
            context, lathe_tripod_klm(context, lathe_tripod_take_rows(context, codes->z, rows), s));
        lathe_scope_close(context, scope);
    }
    return total / (double)batches;
}

static double mixed_share(lathe_tripod_study *study, const lathe_tripod_codes *codes,
                          lathe_rows order, lathe_rng *rng) {
    lathe_context *context = study->context;
    lathe_tripod_probe probe = lathe_tripod_probe_of(&study->model, HESSIAN_DIRECTIONS, rng);
    lathe_tensor *s = lathe_tripod_deviations(context, codes->c);
    double mass[LATHE_TRIPOD_MOST_LAYERS][2] = {0}, share = 0;
    int64_t chunk = 1 + chunk_of(&study->model.design) / 16;
    lathe_tripod_layers layers = {0};
    for (int64_t first = 0; first < order.count && lathe_ok(context); first += chunk) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_rows rows = {order.items + first, lathe_least(chunk, order.count - first)};
        layers = lathe_tripod_curvature(context, &probe,
                                        lathe_tripod_take_rows(context, codes->z, rows), s);
        for (int i = 0; i < layers.count; i++)
            for (int64_t at = 0; at < 2 * rows.count; at++)
                mass[i][at / rows.count] += lathe_tensor_at(layers.items[i], at);
        lathe_scope_close(context, scope);
    }
    for (int i = 0; i < layers.count; i++)
        share += mass[i][0] / (mass[i][1] + 1e-10) / layers.count;
    return share;
}

lathe_tripod_penalties lathe_tripod_measure(lathe_tripod_study *study,
                                            const lathe_tripod_codes *codes, int64_t most) {
    lathe_context *context = study->context;
    lathe_arena_mark scope = lathe_scope_open(context);
    bool before = lathe_no_grad(context, true);
    lathe_rng rng = lathe_rng_seeded(0, "penalties");
    lathe_tripod_penalties found = {NAN, NAN};
    lathe_rows order = {lathe_scratch(context, codes->rows.count, sizeof(int64_t)),
                        lathe_least(most, codes->rows.count)};
    if (order.items) {
        lathe_rng_permutation(&rng, order.items, codes->rows.count);
        found.klm = mean_klm(context, codes, order);
        order.count = lathe_least(order.count, HESSIAN_IMAGES);
        found.hessian = mixed_share(study, codes, order, &rng);
    }
    lathe_no_grad(context, before);
    lathe_scope_close(context, scope);
    return found;
}
