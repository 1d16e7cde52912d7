/* The kernels of kernels.h, written once. A file defines KERNEL_TABLE as the name of the function
 * that fills a table, and the macros that kernels_lanes.h asks for, then includes this. */
#ifndef LATHE_TENSOR_KERNELS_TEMPLATE_H
#define LATHE_TENSOR_KERNELS_TEMPLATE_H

#include "tensor/kernels_each_template.h"

/* Sums. */

enum { SHORT_RUN = 64 * WIDTH };

INLINE lanes add_term(lanes sum, const void *a, const void *b, int64_t at, int64_t left) {
    return b ? multiply_add(load(a, at, left), load(b, at, left), sum) : sum + load(a, at, left);
}

/* Of a b, or of a if b is NULL. Four running sums hide the latency of an addition. */
INLINE double add_up(int64_t count, const void *a, const void *b) {
    double total = 0;
    for (int64_t i = 0; i < count;) {
        int64_t end = count - i < SHORT_RUN ? count : i + SHORT_RUN;
        lanes first = {0}, second = {0}, third = {0}, fourth = {0};
        for (; i + 4 * WIDTH <= end; i += 4 * WIDTH) {
            first = add_term(first, a, b, i, WIDTH);
            second = add_term(second, a, b, i + WIDTH, WIDTH);
            third = add_term(third, a, b, i + 2 * WIDTH, WIDTH);
            fourth = add_term(fourth, a, b, i + 3 * WIDTH, WIDTH);
        }
        for (; i < end; i += WIDTH)
            first = add_term(first, a, b, i, end - i);
        total += total_of((first + second) + (third + fourth));
    }
    return total;
}

KERNEL double sum(int64_t count, const void *x) {
    return add_up(count, x, NULL);
}

KERNEL double dot(int64_t count, const void *a, const void *b) {
    return b ? add_up(count, a, b) : 0;
}

KERNEL double sum_squares(int64_t count, const void *x) {
    return dot(count, x, x);
}

/* What to take from a row so that exp cannot overflow: its largest number, if that is finite. */
INLINE real safe_shift(int64_t count, const real *x) {
    lanes best = all(-INFINITY);
    EACH_VECTOR(count) {
        lanes next = load(x, i, left);
        best = pick((next > best) & first_lanes(left), next, best);
    }
    real largest = best[0];
#pragma GCC unroll 8
    for (int i = 1; i < WIDTH; i++)
        largest = best[i] > largest ? best[i] : largest;
    return isfinite(largest) ? largest : 0;
}

/* exp runs over all rows at once, because rows are often shorter than two vectors. */
KERNEL void softmax(int64_t rows, int64_t columns, const void *x, void *out, double *log_sums) {
    for (int64_t row = 0; row < rows; row++) {
        const real *from = (const real *)x + row * columns;
        real shift = safe_shift(columns, from);
        sub_kernel(columns, from, 1, &shift, 0, (real *)out + row * columns);
        if (log_sums)
            log_sums[row] = shift;
    }
    exp_kernel(rows * columns, out, out);
    for (int64_t row = 0; row < rows; row++) {
        real *to = (real *)out + row * columns;
        double total = sum(columns, to);
        scale(columns, 1 / total, to, to);
        if (log_sums)
            log_sums[row] += log(total);
    }
}

/* Normal draws by Box and Muller's method: radius sqrt(-2 log u) and a uniform angle. */

enum { COARSE_BITS = 10, MOST_ZOOMS = 6 };

/* One word gives a small u too few digits, and would end the tails near 6.6 deviations. So a u
 * that fell below 2^-10 is drawn again, uniformly in that interval, and so on down to 2^-113. */
static real small_uniform(lathe_rng *rng) {
    const double zoom = 1.0 / (1 << COARSE_BITS);
    double width = zoom, u = lathe_rng_uniform(rng);
    for (int zooms = 1; u < zoom && zooms < MOST_ZOOMS; zooms++) {
        width *= zoom;
        u = lathe_rng_uniform(rng);
    }
    return (real)(width * u);
}

/* In (0, 1], from all but the two lowest bits of each word. */
INLINE lanes uniform_lanes(word_lanes bits) {
    lanes top = __builtin_convertvector((whole_lanes)(bits >> 1 | 1), lanes);
    return top * (real)(1 / (double)((word)1 << (KERNEL_BITS - 1)));
}

INLINE lanes radius_lanes(word_lanes bits, lathe_rng *rng) {
    lanes u = uniform_lanes(bits);
    union {
        whole_lanes mask;
        uint64_t parts[VECTOR_BYTES / 8];
    } small = {.mask = bits >> (KERNEL_BITS - COARSE_BITS) == 0};
    uint64_t any = 0;
#pragma GCC unroll 4
    for (int i = 0; i < VECTOR_BYTES / 8; i++)
        any |= small.parts[i];
    for (int i = 0; __builtin_expect(any != 0, 0) && i < WIDTH; i++)
        if (small.mask[i])
            u[i] = small_uniform(rng);
    return sqrt_lanes(log_of_normal(u, all(0)) * -2);
}

/* The angle lies within 45 degrees of an axis, and the two lowest bits pick the axis. */
INLINE void direction_lanes(word_lanes bits, lanes *x, lanes *y) {
    lanes angle = (uniform_lanes(bits) - (real)0.5) * (real)M_PI_2, square = -angle * angle;
    lanes sine = angle * factorial_series(square, 1, 2, SINE_TERMS);
    lanes cosine = factorial_series(square, 0, 2, SINE_TERMS);
    cosine = pick((bits & 1) == 0, cosine, -cosine);
    whole_lanes upright = (bits & 2) == 0;
    *x = pick(upright, cosine, sine);
    *y = pick(upright, sine, cosine);
}

KERNEL void normal(int64_t count, lathe_rng *rng, double deviation, void *out) {
    enum { MOST_PAIRS = 64, PAIR = 2 * WIDTH };
    word_lanes bits[2 * MOST_PAIRS];
    for (int64_t at = 0; at < count;) {
        int64_t pairs = (count - at + PAIR - 1) / PAIR;
        pairs = pairs < MOST_PAIRS ? pairs : MOST_PAIRS;
        lathe_rng_bytes(rng, bits, (size_t)pairs * 2 * sizeof *bits);
        for (int64_t pair = 0; pair < pairs; pair++, at += PAIR) {
            lanes x, y, radius = radius_lanes(bits[2 * pair], rng) * (real)deviation;
            direction_lanes(bits[2 * pair + 1], &x, &y);
            store(out, at, count - at, radius * x);
            if (at + WIDTH < count)
                store(out, at + WIDTH, count - at - WIDTH, radius * y);
        }
    }
    lathe_wipe(bits, sizeof bits);
}

void KERNEL_TABLE(lathe_kernels *table) {
    set_elementwise_kernels(table);
    table->sum = sum;
    table->sum_squares = sum_squares;
    table->dot = dot;
    table->softmax = softmax;
    table->normal = normal;
}

#endif
