/* The fused ops that work along a row: norms and RoPE. */
#include "nn/fused.h"

#include "tensor/kernels.h"
#include "tensor/op.h"

#include <math.h>

typedef struct {
    int64_t width;
    double epsilon;
    const float *x, *weight, *bias; /* with a bias, rows are centred */
    float *y;
    const float *in_y;
    float *in_x, *in_weight_parts; /* the latter is in_y times the standardised x */
} norm;

/* Writes (x - mean) / deviation, and returns 1 / deviation. */
static double standardise(const norm *job, const float *x, float *out) {
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    if (job->bias) {
        float mean = (float)(f32->sum(job->width, x) / (double)job->width);
        f32->sub(job->width, x, 1, &mean, 0, out);
        x = out;
    }
    double scale = 1 / sqrt(f32->sum_squares(job->width, x) / (double)job->width + job->epsilon);
    f32->scale(job->width, scale, x, out);
    return scale;
}

static void norm_rows(void *given, int64_t first, int64_t count) {
    const norm *job = given;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    for (int64_t at = first * job->width; count--; at += job->width) {
        float *y = job->y + at;
        standardise(job, job->x + at, y);
        f32->mul(job->width, y, 1, job->weight, 1, y);
        if (job->bias)
            f32->add(job->width, y, 1, job->bias, 1, y);
    }
}

/* With s the standardised row and g = in_y weight: in_x = (g - mean(g) - s mean(g s)) / deviation,
 * where mean(g) is there only if rows are centred. */
static void norm_rows_back(void *given, int64_t first, int64_t count) {
    const norm *job = given;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int64_t width = job->width;
    for (int64_t at = first * width; count--; at += width) {
        float *s = job->in_weight_parts + at, *g = job->in_x + at;
        double scale = standardise(job, job->x + at, s);
        f32->mul(width, job->in_y + at, 1, job->weight, 1, g);
        double along = f32->dot(width, g, s) / (double)width;
        if (job->bias)
            f32->sub(width, g, 1, &(float){(float)(f32->sum(width, g) / (double)width)}, 0, g);
        f32->axpy(width, -along, s, g);
        f32->scale(width, scale, g, g);
        f32->mul(width, s, 1, job->in_y + at, 1, s);
    }
}

static void norm_backward(lathe_context *context, const lathe_backward *at) {
    norm job = *(const norm *)at->saved;
    const lathe_tensor *x = at->inputs[0];
    for (int i = 0; i < 2; i++)
        at->gradients[i] = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    if (job.bias)
        at->gradients[2] = at->gradient;
    job.in_y = at->gradient->data;
    job.in_x = at->gradients[0]->data;
    job.in_weight_parts = at->gradients[1]->data;
    lathe_in_ranges(context, x->count / job.width, job.width, norm_rows_back, &job);
}

static lathe_tensor *normed(lathe_context *context, const lathe_op *op, lathe_tensor *x,
                            lathe_tensor *weight, lathe_tensor *bias, double epsilon) {
    if (!lathe_check_f32(context, op->name, x, 1) ||
        !lathe_check_f32(context, op->name, weight, 1) ||
        (bias && !lathe_check_alike(context, op->name, weight, bias)))
        return lathe_poison();
    if (!weight->count || !lathe_has_shape(weight, 1, &x->shape[x->rank - 1]))
        return lathe_misuse(context, op->name, "the input %s does not fit the weight %s",
                            lathe_tensor_describe(x).text, lathe_tensor_describe(weight).text);
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, x->rank, x->shape);
    norm job = {weight->count, epsilon, x->data, weight->data, bias ? bias->data : NULL,
                .y = y->data};
    lathe_in_ranges(context, x->count / job.width, job.width, norm_rows, &job);
    return lathe_record_op(context, op, y, bias ? 3 : 2, (lathe_tensor *[]){x, weight, bias}, &job,
                           sizeof job);
}

lathe_tensor *lathe_rms_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                             double epsilon) {
    static const lathe_op op = {"rms_norm", norm_backward, .first_order = true};
    return normed(context, &op, x, weight, NULL, epsilon);
}

lathe_tensor *lathe_layer_norm(lathe_context *context, lathe_tensor *x, lathe_tensor *weight,
                               lathe_tensor *bias, double epsilon) {
    static const lathe_op op = {"layer_norm", norm_backward, .first_order = true};
    if (!lathe_check_tensor(context, op.name, bias))
        return lathe_poison();
    return normed(context, &op, x, weight, bias, epsilon);
}

lathe_tensor *lathe_rope_table(lathe_context *context, const float *frequencies, int64_t pairs,
                               int64_t first, int64_t length) {
    lathe_tensor *table = lathe_tensor_empty(context, LATHE_F32, LATHE_SHAPE(length, 2, pairs));
    float *row = table->data;
    for (int64_t t = 0; t < length && table->count; t++, row += 2 * pairs)
        for (int64_t i = 0; i < pairs; i++)
            sincosf((float)(first + t) * frequencies[i], &row[pairs + i], &row[i]);
    return table;
}

typedef struct {
    const lathe_tensor *x, *table;
    float *y, sign;
} turning;

typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

static void turn_rows(void *given, int64_t first, int64_t count) {
    const turning *job = given;
    int64_t width = job->x->shape[2], pairs = job->table->shape[2];
    float sign = job->sign;
    for (int64_t row = first; row < first + count; row++) {
        const float *cosines = (float *)job->table->data + row % job->x->shape[1] * 2 * pairs;
        const float *sines = cosines + pairs;
        for (int64_t at = row * width; at < (row + 1) * width; at += 2 * pairs) {
            const float *x = (float *)job->x->data + at;
            float *y = job->y + at;
            int64_t i = 0;
            for (; i + 4 <= pairs; i += 4) {
                four a = *(const four *)(x + i), b = *(const four *)(x + pairs + i);
                four cosine = *(const four *)(cosines + i),
                     sine = sign * *(const four *)(sines + i);
                *(four *)(y + i) = a * cosine - b * sine;
                *(four *)(y + pairs + i) = b * cosine + a * sine;
            }
            for (; i < pairs; i++) {
                y[i] = x[i] * cosines[i] - x[pairs + i] * sign * sines[i];
                y[pairs + i] = x[pairs + i] * cosines[i] + x[i] * sign * sines[i];
            }
        }
    }
}

static lathe_tensor *turned(lathe_context *context, const lathe_tensor *x,
                            const lathe_tensor *table, float sign) {
    lathe_tensor *y = lathe_tensor_empty(context, LATHE_F32, 3, x->shape);
    lathe_in_ranges(context, x->shape[0] * x->shape[1], x->shape[2], turn_rows,
                    &(turning){x, table, y->data, sign});
    return y;
}

static void rope_backward(lathe_context *context, const lathe_backward *at) {
    at->gradients[0] = turned(context, at->gradient, at->inputs[1], -1);
}

lathe_tensor *lathe_rope(lathe_context *context, lathe_tensor *x, lathe_tensor *table) {
    static const lathe_op op = {"rope", rope_backward, .first_order = true};
    if (!lathe_check_f32(context, op.name, x, 3) || !lathe_check_f32(context, op.name, table, 3))
        return lathe_poison();
    if (x->rank != 3 || !table->count || x->shape[2] % (2 * table->shape[2]) ||
        !lathe_has_shape(table, LATHE_SHAPE(x->shape[1], 2, table->shape[2])))
        return lathe_misuse(context, op.name, "the input %s does not fit the table %s",
                            lathe_tensor_describe(x).text, lathe_tensor_describe(table).text);
    return lathe_record_op(context, &op, turned(context, x, table, 1), LATHE_TENSORS(x, table),
                           NULL, 0);
}
