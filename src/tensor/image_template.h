/* The kernels of pooling and normalisation, and the table KERNEL_TABLE. See kernels_lanes.h. */
#ifndef LATHE_TENSOR_IMAGE_TEMPLATE_H
#define LATHE_TENSOR_IMAGE_TEMPLATE_H

#include "tensor/kernels_lanes.h"

#include "tensor/conv_template.h"

/* Pooling. Squares of 2 x 2, the usual ones, go a vector at a time. */

#if defined KERNEL_AVX2 && KERNEL_BITS == 32
#define EVENS 0, 2, 4, 6, 8, 10, 12, 14
#define ODDS 1, 3, 5, 7, 9, 11, 13, 15
#define FIRST_PAIRS 0, 8, 1, 9, 2, 10, 3, 11
#define LAST_PAIRS 4, 12, 5, 13, 6, 14, 7, 15
#elif defined KERNEL_AVX2 || KERNEL_BITS == 32
#define EVENS 0, 2, 4, 6
#define ODDS 1, 3, 5, 7
#define FIRST_PAIRS 0, 4, 1, 5
#define LAST_PAIRS 2, 6, 3, 7
#else
#define EVENS 0, 2
#define ODDS 1, 3
#define FIRST_PAIRS 0, 2
#define LAST_PAIRS 1, 3
#endif

/* The places of a square in the two arrays. */
typedef struct {
    int64_t large, small;
} places;

typedef enum { MEAN, CHOOSE, CHOSEN } pooling;

/* The numbers from a place to the end. `roomy` promises that two vectors of them are there. */
INLINE int64_t room(int64_t place, int64_t end, bool roomy) {
    return roomy ? 2 * (int64_t)WIDTH : end - place;
}

/* The next two take a whole vector of squares, and so run on past the end of a row, as far as the
 * ends allow: what they write there is written again, rightly, later. */
INLINE void shrink_pairs(const lathe_pool_job *job, pooling how, places at, places end,
                         bool roomy) {
    lanes values[4];
    UNROLLED for (int64_t row = 0; row < 2; row++) {
        int64_t place = at.large + row * job->pitch, left = room(place, end.large, roomy);
        lanes a = load(job->large, place, left);
        lanes b = left > WIDTH ? load(job->large, place + WIDTH, left - WIDTH) : all(0);
        values[2 * row] = __builtin_shufflevector(a, b, EVENS);
        values[2 * row + 1] = __builtin_shufflevector(a, b, ODDS);
    }
    int64_t left = room(at.small, end.small, roomy);
    lanes result = values[0], choice = all(0);
    if (how == MEAN) {
        result = (values[0] + values[1] + values[2] + values[3]) * (real)job->factor;
    } else if (how == CHOOSE) {
        UNROLLED for (int i = 1; i < 4; i++) {
            whole_lanes better = (values[i] > result) | is_nan(values[i]);
            result = pick(better, values[i], result);
            choice = pick(better, all(i), choice);
        }
        store(job->choices, at.small, left, choice);
    } else {
        choice = load(job->choices, at.small, left);
        UNROLLED for (int i = 1; i < 4; i++) result = pick(choice == all(i), values[i], result);
    }
    store(job->small, at.small, left, result);
}

/* Fills the upper or the lower half of the squares, of which those past `count` get zeros. */
INLINE void grow_pairs(const lathe_pool_job *job, pooling how, places at, places end, bool roomy,
                       int64_t count, int half) {
    lanes a = load(job->small, at.small, room(at.small, end.small, roomy)), b;
    a = (lanes)(first_lanes(count) & (whole_lanes)a);
    if (how == MEAN) {
        a = b = a * (real)job->factor;
    } else {
        lanes choice = load(job->choices, at.small, room(at.small, end.small, roomy));
        b = (lanes)((choice == all(2 * half + 1)) & (whole_lanes)a);
        a = (lanes)((choice == all(2 * half)) & (whole_lanes)a);
    }
    int64_t place = at.large + half * job->pitch, left = room(place, end.large, roomy);
    store(job->large, place, left, __builtin_shufflevector(a, b, FIRST_PAIRS));
    if (left > WIDTH)
        store(job->large, place + WIDTH, left - WIDTH, __builtin_shufflevector(a, b, LAST_PAIRS));
}

INLINE void shrink_square(const lathe_pool_job *job, places at) {
    const real *square = (const real *)job->large + at.large;
    real *choices = job->choices, best = *square;
    double sum = 0;
    int64_t side = job->kernel, choice = 0;
    for (int64_t i = 0; i < side; i++)
        for (int64_t j = 0; j < side; j++) {
            real value = square[i * job->width + j];
            bool better = value > best || isnan(value);
            choice = better ? i * side + j : choice;
            best = better ? value : best;
            sum += value;
        }
    if (job->choose) {
        choices[at.small] = (real)choice;
    } else if (choices) {
        choice = (int64_t)choices[at.small];
        best = square[choice / side * job->width + choice % side];
    }
    ((real *)job->small)[at.small] = choices ? best : (real)(sum * job->factor);
}

INLINE void grow_square(const lathe_pool_job *job, places at) {
    real *square = (real *)job->large + at.large, value = ((const real *)job->small)[at.small];
    int64_t side = job->kernel;
    if (job->choices) {
        int64_t choice = (int64_t)((const real *)job->choices)[at.small];
        square[choice / side * job->width + choice % side] = value;
        return;
    }
    for (int64_t i = 0; i < side; i++)
        for (int64_t j = 0; j < side; j++)
            square[i * job->width + j] = value * (real)job->factor;
}

INLINE places row_of_squares(const lathe_pool_job *job, int64_t plane, int64_t row, int64_t rows,
                             int64_t columns) {
    return (places){plane * job->area + row * job->kernel * job->pitch,
                    (plane * rows + row) * columns};
}

/* Planes [first, stop) of squares of 2 x 2. */
INLINE void pair_planes(const lathe_pool_job *job, bool growing, pooling how, int64_t first,
                        int64_t stop, places end, bool roomy) {
    int64_t rows = job->height / 2, columns = job->width / 2;
    for (int64_t plane = first; plane < stop; plane++) {
        places at = row_of_squares(job, plane, 0, rows, columns);
        for (int64_t row = 0; row < rows; row++, at.large += 2 * job->pitch, at.small += columns) {
            for (int64_t i = 0; !growing && i < columns; i += WIDTH)
                shrink_pairs(job, how, (places){at.large + 2 * i, at.small + i}, end, roomy);
            UNROLLED for (int half = 0; half < 2; half++) {
                for (int64_t i = 0; growing && i < columns; i += WIDTH)
                    grow_pairs(job, how, (places){at.large + 2 * i, at.small + i}, end, roomy,
                               columns - i, half);
            }
        }
    }
}

/* Only the last planes of a range need to mind its end. */
INLINE void pair_range(lathe_pool_job job, bool growing, int64_t first, int64_t count) {
    int64_t rows = job.height / 2, columns = job.width / 2, stop = first + count;
    int64_t last = 1 + WIDTH / (rows * columns), near = count > last ? stop - last : first;
    places end = row_of_squares(&job, stop, 0, rows, columns);
    pooling how = !job.choices ? MEAN : job.choose ? CHOOSE : CHOSEN;
    if (how == MEAN)
        pair_planes(&job, growing, MEAN, first, near, end, true);
    else if (how == CHOOSE && !growing)
        pair_planes(&job, growing, CHOOSE, first, near, end, true);
    else
        pair_planes(&job, growing, CHOSEN, first, near, end, true);
    pair_planes(&job, growing, how, near, stop, end, false);
}

INLINE void square_range(lathe_pool_job job, bool growing, int64_t first, int64_t count) {
    int64_t rows = job.height / job.kernel, columns = job.width / job.kernel;
    for (int64_t plane = first; plane < first + count; plane++)
        for (int64_t row = 0; row < rows; row++) {
            places at = row_of_squares(&job, plane, row, rows, columns);
            for (int64_t i = 0; i < columns; i++, at.large += job.kernel, at.small++)
                if (growing)
                    grow_square(&job, at);
                else
                    shrink_square(&job, at);
        }
}

KERNEL void shrink(void *given, int64_t first, int64_t count) {
    const lathe_pool_job *job = given;
    if (job->kernel == 2)
        pair_range(*job, false, first, count);
    else
        square_range(*job, false, first, count);
}

KERNEL void grow(void *given, int64_t first, int64_t count) {
    const lathe_pool_job *job = given;
    if (job->kernel == 2 && (job->gaps || (job->height % 2 == 0 && job->width % 2 == 0))) {
        pair_range(*job, true, first, count);
        return;
    }
    int64_t area = job->height * job->width;
    memset((real *)job->large + first * area, 0, (size_t)(count * area) * sizeof(real));
    square_range(*job, true, first, count);
}

/* Normalisation. A row is one channel of one image. */

typedef struct {
    int64_t first, stop, step;
    double size; /* numbers in all */
} row_set;

INLINE row_set rows_of_set(const lathe_norm_job *job, int64_t set) {
    int64_t rows = job->groups ? job->channels / job->groups : job->images;
    double size = (double)rows * (double)job->inner;
    return job->groups ? (row_set){set * rows, (set + 1) * rows, 1, size}
                       : (row_set){set, rows * job->channels, job->channels, size};
}

/* Adds the sum of a - a_shift to sums[0], and that of (a - a_shift) (b - b_shift) to sums[1]. */
INLINE void add_row(const real *a, real a_shift, const real *b, real b_shift, int64_t count,
                    double sums[2]) {
    enum { RUN = 32 * WIDTH };
    for (int64_t start = 0; start < count; start += RUN) {
        lanes plain = all(0), products = all(0);
        for (int64_t at = start; at < count && at < start + RUN; at += WIDTH) {
            lanes u = load(a, at, count - at) - a_shift, v = load(b, at, count - at) - b_shift;
            if (count - at < WIDTH)
                u = pick(first_lanes(count - at), u, all(0));
            plain += u;
            products = multiply_add(u, v, products);
        }
        sums[0] += total_of(plain);
        sums[1] += total_of(products);
    }
}

INLINE double of_channel(const lathe_norm_job *job, const void *values, int64_t row, double usual) {
    return values ? ((const real *)values)[row % job->channels] : usual;
}

KERNEL void normalize(void *given, int64_t first, int64_t count) {
    const lathe_norm_job *job = given;
    const real *x = job->x;
    int64_t inner = job->inner;
    for (int64_t set = first; set < first + count; set++) {
        row_set rows = rows_of_set(job, set);
        real mean = 0;
        double variance = 0;
        for (int pass = 0; pass < 2; pass++) { /* the second is about the mean of the first */
            double sums[2] = {0};
            for (int64_t row = rows.first; row < rows.stop; row += rows.step)
                add_row(x + row * inner, mean, x + row * inner, mean, inner, sums);
            double miss = sums[0] / rows.size;
            mean = (real)(mean + miss);
            variance = sums[1] / rows.size - miss * miss;
        }
        job->moments[2 * set] = mean;
        job->moments[2 * set + 1] = variance = variance < 0 ? 0 : variance;
        double scale = 1 / sqrt(variance + job->epsilon);
        for (int64_t row = rows.first; row < rows.stop; row += rows.step) {
            lanes factor = all((real)(scale * of_channel(job, job->weight, row, 1)));
            lanes bias = all((real)of_channel(job, job->bias, row, 0));
            real *out = job->out;
            for (int64_t at = row * inner, left = inner; left > 0; at += WIDTH, left -= WIDTH)
                store(out, at, left, multiply_add(load(x, at, left) - mean, factor, bias));
        }
    }
}

/* With z the standardised x and h = weight g: dx = (h - mean(h) - z mean(h z)) / deviation. */
KERNEL void normalize_backward(void *given, int64_t first, int64_t count) {
    const lathe_norm_job *job = given;
    const real *x = job->x, *g = job->gradient;
    real *row_sums = job->sums, *out = job->out;
    int64_t inner = job->inner;
    for (int64_t set = first; set < first + count; set++) {
        row_set rows = rows_of_set(job, set);
        real mean = (real)job->moments[2 * set];
        double scale = 1 / sqrt(job->moments[2 * set + 1] + job->epsilon), h = 0, hz = 0;
        for (int64_t row = rows.first; row < rows.stop; row += rows.step) {
            double sums[2] = {0}, weight = of_channel(job, job->weight, row, 1);
            add_row(g + row * inner, 0, x + row * inner, mean, inner, sums);
            row_sums[row] = (real)(sums[1] * scale);
            row_sums[job->images * job->channels + row] = (real)sums[0];
            h += weight * sums[0];
            hz += weight * sums[1] * scale;
        }
        lanes offset = all((real)(-scale * h / rows.size));
        lanes slope = all((real)(-scale * scale * hz / rows.size));
        for (int64_t row = rows.first; out && row < rows.stop; row += rows.step) {
            lanes factor = all((real)(scale * of_channel(job, job->weight, row, 1)));
            for (int64_t at = row * inner, left = inner; left > 0; at += WIDTH, left -= WIDTH)
                store(out, at, left,
                      multiply_add(load(g, at, left), factor,
                                   multiply_add(load(x, at, left) - mean, slope, offset)));
        }
    }
}

const lathe_image_kernels KERNEL_TABLE = {
    {pack, sweep, match, copy}, shrink, grow, normalize, normalize_backward};

#endif
