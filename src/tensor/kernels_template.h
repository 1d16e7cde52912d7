/* The kernels of kernels.h, written once. A file defines KERNEL_TABLE as the name of the table to
 * make, and the macros that kernels_lanes.h asks for, then includes this. */
#ifndef LATHE_TENSOR_KERNELS_TEMPLATE_H
#define LATHE_TENSOR_KERNELS_TEMPLATE_H

#include "tensor/kernels.h"
#include "tensor/kernels_lanes.h"

/* Steps `i` through `count` numbers a vector at a time; `left` of them remain. */
#define EACH_VECTOR(count) for (int64_t i = 0, left = (count); left > 0; i += WIDTH, left -= WIDTH)

KERNEL void fill(int64_t count, double value, void *out) {
    EACH_VECTOR(count) {
        store(out, i, left, all(value));
    }
}

KERNEL void scale(int64_t count, double factor, const void *x, void *out) {
    EACH_VECTOR(count) {
        store(out, i, left, load(x, i, left) * (real)factor);
    }
}

KERNEL void axpy(int64_t count, double a, const void *x, void *y) {
    EACH_VECTOR(count) {
        store(y, i, left, multiply_add(all(a), load(x, i, left), load(y, i, left)));
    }
}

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

/* Elementwise kernels, each from a formula. */

#define UNARY(name, formula)                                                                       \
    KERNEL void name(int64_t count, const void *in, void *out) {                                   \
        EACH_VECTOR(count) {                                                                       \
            lanes x = load(in, i, left);                                                           \
            store(out, i, left, formula);                                                          \
        }                                                                                          \
    }

#define BACKWARD(name, formula)                                                                    \
    KERNEL void name(int64_t count, const void *outputs, const void *gradients, void *out) {       \
        EACH_VECTOR(count) {                                                                       \
            lanes y = load(outputs, i, left), gradient = load(gradients, i, left);                 \
            store(out, i, left, formula);                                                          \
        }                                                                                          \
    }

#define BINARY(name, formula)                                                                      \
    KERNEL void name(int64_t count, const void *as, int a_step, const void *bs, int b_step,        \
                     void *out) {                                                                  \
        EACH_VECTOR(count) {                                                                       \
            lanes a = a_step ? load(as, i, left) : all(*(const real *)as);                         \
            lanes b = b_step ? load(bs, i, left) : all(*(const real *)bs);                         \
            store(out, i, left, formula);                                                          \
        }                                                                                          \
    }

INLINE lanes truth(whole_lanes condition) {
    return pick(condition, all(1), all(0));
}

UNARY(exp_kernel, exp_lanes(x))
UNARY(log_kernel, log_lanes(x))
UNARY(tanh_kernel, tanh_lanes(x))
UNARY(sigmoid_kernel, 1 / (1 + exp_lanes(-x)))
UNARY(relu_kernel, pick(x <= 0, all(0), x))
UNARY(sqrt_kernel, sqrt_lanes(x))
UNARY(abs_kernel, abs_lanes(x))
UNARY(neg_kernel, -x)
UNARY(square_kernel, (x * x))
UNARY(sign_kernel, pick(is_nan(x), x, truth(x > 0) - truth(x < 0)))

BACKWARD(tanh_backward, (gradient * multiply_add(-y, y, all(1))))
BACKWARD(sigmoid_backward, (gradient * y * (1 - y)))
BACKWARD(relu_backward, pick(y <= 0, all(0), gradient))

BINARY(add_kernel, a + b)
BINARY(sub_kernel, a - b)
BINARY(mul_kernel, (a * b))
BINARY(div_kernel, a / b)
BINARY(minimum_kernel, pick((a < b) | is_nan(a), a, b))
BINARY(maximum_kernel, pick((a > b) | is_nan(a), a, b))
BINARY(less_kernel, truth(a < b))
BINARY(less_equal_kernel, truth(a <= b))
BINARY(equal_kernel, truth(a == b))
BINARY(not_equal_kernel, truth(a != b))

/* Matrices. */

KERNEL void add_to_rows(int64_t rows, int64_t columns, const void *row, void *matrix) {
    for (real *to = matrix; rows-- > 0; to += columns)
        EACH_VECTOR(columns) {
            store(to, i, left, load(to, i, left) + load(row, i, left));
        }
}

/* Bands of rows are summed apart: the sum stays in a register, and rounding grows slowly. */
KERNEL void column_sums(int64_t rows, int64_t columns, const void *matrix, void *out) {
    enum { BAND = 32 };
    fill(columns, 0, out);
    for (int64_t top = 0; top < rows; top += BAND) {
        int64_t end = rows - top < BAND ? rows : top + BAND;
        EACH_VECTOR(columns) {
            lanes band = {0};
            for (int64_t row = top; row < end; row++)
                band += load(matrix, row * columns + i, left);
            store(out, i, left, load(out, i, left) + band);
        }
    }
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

/* The moments of a dead unit decay into subnormal numbers, which many processors crawl through. */
INLINE lanes flushed(lanes x) {
    return pick(abs_lanes(x) < 4 * SMALLEST_NORMAL, all(0), x);
}

KERNEL void adam(int64_t count, const lathe_adam_update *update, const void *gradient, void *m,
                 void *v, void *weights) {
    const real gradient_scale = update->gradient_scale, decay = update->coupled_decay;
    const real beta1 = update->beta1, rest1 = 1 - update->beta1;
    const real beta2 = update->beta2, rest2 = 1 - update->beta2;
    const real shrink = update->shrink, rate = update->rate;
    const real root_scale = update->root_scale, epsilon = update->epsilon;
    EACH_VECTOR(count) {
        lanes w = load(weights, i, left);
        lanes g = multiply_add(all(decay), w, load(gradient, i, left) * gradient_scale);
        lanes mean = flushed(multiply_add(all(beta1), load(m, i, left), g * rest1));
        lanes square = flushed(multiply_add(all(beta2), load(v, i, left), g * g * rest2));
        lanes move = mean / multiply_add(all(root_scale), sqrt_lanes(square), all(epsilon));
        store(m, i, left, mean);
        store(v, i, left, square);
        store(weights, i, left, multiply_add(all(-rate), move, w * shrink));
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

const lathe_kernels KERNEL_TABLE = {
    .fill = fill,
    .scale = scale,
    .axpy = axpy,
    .sum = sum,
    .sum_squares = sum_squares,
    .dot = dot,
    .exp = exp_kernel,
    .log = log_kernel,
    .tanh = tanh_kernel,
    .sigmoid = sigmoid_kernel,
    .relu = relu_kernel,
    .sqrt = sqrt_kernel,
    .abs = abs_kernel,
    .neg = neg_kernel,
    .square = square_kernel,
    .sign = sign_kernel,
    .tanh_backward = tanh_backward,
    .sigmoid_backward = sigmoid_backward,
    .relu_backward = relu_backward,
    .add = add_kernel,
    .sub = sub_kernel,
    .mul = mul_kernel,
    .div = div_kernel,
    .minimum = minimum_kernel,
    .maximum = maximum_kernel,
    .less = less_kernel,
    .less_equal = less_equal_kernel,
    .equal = equal_kernel,
    .not_equal = not_equal_kernel,
    .add_to_rows = add_to_rows,
    .column_sums = column_sums,
    .softmax = softmax,
    .adam = adam,
    .normal = normal,
};

#endif
