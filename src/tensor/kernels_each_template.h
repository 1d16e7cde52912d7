/* The kernels of kernels.h that treat each lane alike, so that their bits do not depend on the
 * width of a vector. See kernels_lanes.h for the macros to define first. */
#ifndef LATHE_TENSOR_KERNELS_EACH_TEMPLATE_H
#define LATHE_TENSOR_KERNELS_EACH_TEMPLATE_H

#include "tensor/kernels.h"
#include "tensor/kernels_special.h"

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

INLINE lanes operand(const void *from, int step, int64_t at, int64_t left) {
    return step ? load(from, at, left) : all(*(const real *)from);
}

#define BINARY(name, formula)                                                                      \
    KERNEL void name(int64_t count, const void *as, int a_step, const void *bs, int b_step,        \
                     void *out) {                                                                  \
        EACH_VECTOR(count) {                                                                       \
            lanes a = operand(as, a_step, i, left), b = operand(bs, b_step, i, left);              \
            store(out, i, left, formula);                                                          \
        }                                                                                          \
    }

INLINE lanes truth(whole_lanes condition) {
    return pick(condition, all(1), all(0));
}

UNARY(expm1_kernel, expm1_lanes(x))
UNARY(log1p_kernel, log1p_lanes(x))
UNARY(erf_kernel, erf_lanes(x))
UNARY(softplus_kernel, pick(x > 0, x, all(0)) + log1p_lanes(exp_lanes(-abs_lanes(x))))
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

KERNEL void where(int64_t count, const void *condition, const void *a, int a_step, const void *b,
                  int b_step, void *out) {
    EACH_VECTOR(count) {
        store(out, i, left,
              pick(load(condition, i, left) != 0, operand(a, a_step, i, left),
                   operand(b, b_step, i, left)));
    }
}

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

static void set_elementwise_kernels(lathe_kernels *table) {
    table->fill = fill;
    table->scale = scale;
    table->axpy = axpy;
    table->tanh_backward = tanh_backward;
    table->sigmoid_backward = sigmoid_backward;
    table->relu_backward = relu_backward;
    table->where = where;
    table->add_to_rows = add_to_rows;
    table->column_sums = column_sums;
    table->adam = adam;
    table->exp = exp_kernel;
    table->expm1 = expm1_kernel;
    table->log = log_kernel;
    table->log1p = log1p_kernel;
    table->erf = erf_kernel;
    table->tanh = tanh_kernel;
    table->sigmoid = sigmoid_kernel;
    table->softplus = softplus_kernel;
    table->relu = relu_kernel;
    table->sqrt = sqrt_kernel;
    table->abs = abs_kernel;
    table->neg = neg_kernel;
    table->square = square_kernel;
    table->sign = sign_kernel;
    table->add = add_kernel;
    table->sub = sub_kernel;
    table->mul = mul_kernel;
    table->div = div_kernel;
    table->minimum = minimum_kernel;
    table->maximum = maximum_kernel;
    table->less = less_kernel;
    table->less_equal = less_equal_kernel;
    table->equal = equal_kernel;
    table->not_equal = not_equal_kernel;
}

#endif
