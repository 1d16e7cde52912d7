/* The one harness for ops. Each row of `cases` is run in both dtypes: its value is compared with a
 * formula for one element, and its first and second derivatives with finite differences in F64. */
#include "support/kernel_paths.h"

#include "base/files.h"
#include "base/text.h"
#include "tensor/catalog.h"
#include "tensor/op.h"

#include <float.h>

enum { MOST = 3 };

typedef struct trial trial;
/* The element of the result at `place`. */
typedef double formula(const trial *t, const int64_t *place);

typedef struct {
    const char *op;
    /* Shapes, such as "2x3 3"; "." has no axes. A prefix sets the values: + for positive ones, ?
     * for 0 or 1, and # for indices below 3. */
    const char *inputs;
    const char *numbers, *shape; /* what else the op takes; the result's */
    formula *value;
} op_case;

struct trial {
    const op_case *row;
    int count, number_count, rank; /* the rank is the result's */
    lathe_tensor *x[MOST];
    bool varies[MOST];
    double numbers[LATHE_MAX_RANK];
};

/* An element of input i. The place has `rank` axes, and is broadcast if the input has fewer. */
static double element(const trial *t, int i, int rank, const int64_t *place) {
    const lathe_tensor *x = t->x[i];
    int64_t flat = 0;
    for (int axis = 0; axis < x->rank; axis++)
        flat = flat * x->shape[axis] + (x->shape[axis] == 1 ? 0 : place[rank - x->rank + axis]);
    return lathe_tensor_at(x, flat);
}

static void unflatten(int64_t flat, const lathe_tensor *x, int64_t *place) {
    for (int axis = x->rank - 1; axis >= 0; flat /= x->shape[axis--])
        place[axis] = flat % x->shape[axis];
}

static int64_t flatten(const lathe_tensor *x, const int64_t *place) {
    int64_t flat = 0;
    for (int axis = 0; axis < x->rank; axis++)
        flat = flat * x->shape[axis] + place[axis];
    return flat;
}

static int axis_of(const trial *t) {
    return (int)t->numbers[0] + (t->numbers[0] < 0 ? t->x[0]->rank : 0);
}

/* An element of input i, at `place` but for its position along the op's axis. */
static double moved(const trial *t, int i, const int64_t *place, int64_t position) {
    int64_t other[LATHE_MAX_RANK];
    memcpy(other, place, sizeof other);
    other[axis_of(t)] = position;
    return element(t, i, t->x[i]->rank, other);
}

#define FORMULA(name, expression)                                                                  \
    static double name(const trial *t, const int64_t *place) {                                     \
        return expression;                                                                         \
    }
#define A element(t, 0, t->rank, place)
#define B element(t, 1, t->rank, place)
#define C element(t, 2, t->rank, place)
#define POSITION place[axis_of(t)]

FORMULA(same, A)
FORMULA(is_neg, -A)
FORMULA(is_abs, fabs(A))
FORMULA(is_sign, copysign(1, A))
FORMULA(is_square, pow(A, 2))
FORMULA(is_sqrt, sqrt(A))
FORMULA(is_exp, exp(A))
FORMULA(is_expm1, exp(A) - 1)
FORMULA(is_log, log(A))
FORMULA(is_log1p, log(1 + A))
FORMULA(is_sin, sin(A))
FORMULA(is_cos, cos(A))
FORMULA(is_erf, erf(A))
FORMULA(is_tanh, tanh(A))
FORMULA(is_sigmoid, 1 / (1 + exp(-A)))
FORMULA(is_relu, fmax(A, 0))
FORMULA(is_softplus, log(1 + exp(A)))
FORMULA(is_gelu, erfc(-A / sqrt(2)) * A / 2)
FORMULA(is_silu, A / (1 + exp(-A)))
FORMULA(is_scale, t->numbers[0] * A)
FORMULA(is_shift, t->numbers[0] + A)
FORMULA(is_power, pow(A, t->numbers[0]))
FORMULA(is_clamp, fmin(fmax(A, t->numbers[0]), t->numbers[1]))
FORMULA(is_trunc, trunc(A))
FORMULA(is_add, A + B)
FORMULA(is_sub, A - B)
FORMULA(is_mul, (A * B))
FORMULA(is_div, A / B)
FORMULA(is_pow, pow(A, B))
FORMULA(is_minimum, fmin(A, B))
FORMULA(is_maximum, fmax(A, B))
FORMULA(is_less, (A < B))
FORMULA(is_less_equal, A <= B)
FORMULA(is_greater, (A > B))
FORMULA(is_greater_equal, A >= B)
FORMULA(is_equal, A == B)
FORMULA(is_not_equal, A != B)
FORMULA(is_where, A ? B : C)
FORMULA(is_slice, moved(t, 0, place, POSITION + t->numbers[1]))
FORMULA(is_index_select, moved(t, 0, place, lathe_tensor_at(t->x[1], POSITION)))
FORMULA(is_gather, moved(t, 0, place, B))

static double is_reshape(const trial *t, const int64_t *place) {
    lathe_tensor shaped = {.rank = t->rank};
    for (int axis = 0; axis < t->rank; axis++)
        shaped.shape[axis] = t->numbers[axis] < 0 ? 4 : (int64_t)t->numbers[axis];
    return lathe_tensor_at(t->x[0], flatten(&shaped, place));
}

static double is_permute(const trial *t, const int64_t *place) {
    int64_t source[LATHE_MAX_RANK] = {0};
    for (int i = 0; i < t->rank; i++)
        source[((int)t->numbers[i] + t->rank) % t->rank] = place[i];
    return element(t, 0, t->rank, source);
}

static double is_transpose(const trial *t, const int64_t *place) {
    int64_t source[LATHE_MAX_RANK];
    memcpy(source, place, sizeof source);
    source[(int)t->numbers[1]] = POSITION;
    return moved(t, 0, source, place[(int)t->numbers[1]]);
}

static double is_pad(const trial *t, const int64_t *place) {
    int64_t position = POSITION - (int64_t)t->numbers[1];
    return position < 0 || position >= t->x[0]->shape[axis_of(t)] ? 0
                                                                  : moved(t, 0, place, position);
}

static double is_concat(const trial *t, const int64_t *place) {
    int64_t position = POSITION;
    int part = 0;
    while (position >= t->x[part]->shape[axis_of(t)])
        position -= t->x[part++]->shape[axis_of(t)];
    return moved(t, part, place, position);
}

static double is_added_back(const trial *t, const int64_t *place) {
    double total = 0;
    for (int64_t j = 0; j < t->x[0]->shape[axis_of(t)]; j++) {
        double index = t->x[1]->rank == 1 ? lathe_tensor_at(t->x[1], j) : moved(t, 1, place, j);
        total += index == (double)POSITION ? moved(t, 0, place, j) : 0;
    }
    return total;
}

static double is_matmul(const trial *t, const int64_t *place) {
    bool row = t->x[0]->rank == 1, column = t->x[1]->rank == 1;
    int batch = t->rank - !row - !column, flip_a = t->numbers[0] != 0, flip_b = t->numbers[1] != 0;
    int64_t a[LATHE_MAX_RANK], b[LATHE_MAX_RANK];
    memcpy(a, place, sizeof a);
    memcpy(b, place, sizeof b);
    double total = 0;
    for (int64_t k = 0; k < t->x[0]->shape[t->x[0]->rank - 1 - flip_a]; k++) {
        a[batch + flip_a] = place[batch];
        b[batch + !flip_b] = place[batch + !row];
        a[batch + !flip_a] = b[batch + flip_b] = k;
        total += element(t, 0, batch + 2, a) * element(t, 1, batch + 2 - column, b);
    }
    return total;
}

static double is_linear(const trial *t, const int64_t *place) {
    int64_t in[LATHE_MAX_RANK], last = t->rank - 1;
    memcpy(in, place, sizeof in);
    double total = t->count == 3 ? C : 0;
    for (in[last] = 0; in[last] < t->x[1]->shape[1]; in[last]++)
        total += element(t, 0, t->rank, in) * element(t, 1, 2, (int64_t[]){place[last], in[last]});
    return total;
}

static double is_dot(const trial *t, const int64_t *place) {
    (void)place;
    double total = 0;
    for (int64_t i = 0; i < t->x[0]->count; i++)
        total += lathe_tensor_at(t->x[0], i) * lathe_tensor_at(t->x[1], i);
    return total;
}

static double is_sum_to(const trial *t, const int64_t *place) {
    double total = 0;
    for (int64_t i = 0, source[LATHE_MAX_RANK] = {0}; i < t->x[0]->count; i++) {
        unflatten(i, t->x[0], source);
        bool belongs = true;
        for (int axis = 0; axis < t->rank; axis++)
            belongs &=
                t->numbers[axis] == 1 || source[t->x[0]->rank - t->rank + axis] == place[axis];
        total += belongs ? lathe_tensor_at(t->x[0], i) : 0;
    }
    return total;
}

typedef struct {
    double sum, mean, sum_exp, max, min, argmax, argmin;
} summary;

/* Of the elements that reduce to `place`. */
static summary summarise(const trial *t, const int64_t *place) {
    const lathe_tensor *x = t->x[0];
    int64_t full[LATHE_MAX_RANK] = {0}, length = t->number_count ? x->shape[axis_of(t)] : x->count;
    for (int axis = 0; axis < t->rank; axis++)
        full[axis + (t->rank < x->rank && axis >= axis_of(t))] = place[axis];
    summary s = {.max = -INFINITY, .min = INFINITY};
    for (int64_t j = 0; j < length; j++) {
        double value = t->number_count ? moved(t, 0, full, j) : lathe_tensor_at(x, j);
        s.sum += value;
        s.mean += value / (double)length;
        s.sum_exp += exp(value);
        s.argmax = value > s.max ? (double)j : s.argmax;
        s.argmin = value < s.min ? (double)j : s.argmin;
        s.max = fmax(s.max, value);
        s.min = fmin(s.min, value);
    }
    return s;
}

FORMULA(is_sum, summarise(t, place).sum)
FORMULA(is_mean, summarise(t, place).mean)
FORMULA(is_logsumexp, log(summarise(t, place).sum_exp))
FORMULA(is_max, summarise(t, place).max)
FORMULA(is_min, summarise(t, place).min)
FORMULA(is_argmax, summarise(t, place).argmax)
FORMULA(is_argmin, summarise(t, place).argmin)
FORMULA(is_softmax, exp(A) / summarise(t, place).sum_exp)
FORMULA(is_log_softmax, A - log(summarise(t, place).sum_exp))

/* Images. */

static double pixel(const trial *t, int i, int64_t image, int64_t channel, int64_t row,
                    int64_t column) {
    const int64_t *shape = t->x[i]->shape;
    bool inside = row >= 0 && row < shape[2] && column >= 0 && column < shape[3];
    return inside ? element(t, i, 4, (int64_t[]){image, channel, row, column}) : 0;
}

#define NUMBER(i) ((int64_t)t->numbers[i])
/* Loops over the elements of input i, with their places in `at`. */
#define EACH_PLACE(i)                                                                              \
    for (int64_t flat = 0, at[LATHE_MAX_RANK] = {0};                                               \
         flat < t->x[i]->count && (unflatten(flat, t->x[i], at), true); flat++)

static double is_conv(const trial *t, const int64_t *place) {
    double total = t->count == 3 ? lathe_tensor_at(t->x[2], place[1]) : 0;
    EACH_PLACE(1) {
        if (at[0] == place[1])
            total += lathe_tensor_at(t->x[1], flat) *
                     pixel(t, 0, place[0], at[1], place[2] * NUMBER(0) + at[2] - NUMBER(1),
                           place[3] * NUMBER(0) + at[3] - NUMBER(1));
    }
    return total;
}

static double is_conv_max_pool(const trial *t, const int64_t *place) {
    double best = -INFINITY;
    for (int64_t i = 0, k = NUMBER(2); i < k * k; i++)
        best = fmax(best, is_conv(t, (int64_t[]){place[0], place[1], place[2] * k + i / k,
                                                 place[3] * k + i % k}));
    return best;
}

static double is_conv_transposed(const trial *t, const int64_t *place) {
    double total = 0;
    EACH_PLACE(0) {
        if (at[0] == place[0])
            total += lathe_tensor_at(t->x[0], flat) *
                     pixel(t, 1, at[1], place[1], place[2] + NUMBER(1) - at[2] * NUMBER(0),
                           place[3] + NUMBER(1) - at[3] * NUMBER(0));
    }
    return total;
}

/* With a fifth axis, for one image; the stride and the padding then come one number later. */
static double is_conv_weights(const trial *t, const int64_t *place) {
    int each = t->rank == 5;
    const int64_t *tap = place + each, stride = NUMBER(each), pad = NUMBER(each + 1);
    double total = 0;
    EACH_PLACE(1) {
        if (at[1] == tap[0] && (!each || at[0] == place[0]))
            total += lathe_tensor_at(t->x[1], flat) * pixel(t, 0, at[0], tap[1],
                                                            at[2] * stride + tap[2] - pad,
                                                            at[3] * stride + tap[3] - pad);
    }
    return total;
}

static double is_unfold(const trial *t, const int64_t *place) {
    int64_t k = NUMBER(0), stride = NUMBER(1), pad = NUMBER(2);
    int64_t across = (t->x[0]->shape[3] + 2 * pad - k) / stride + 1;
    return pixel(t, 0, place[0], place[1] / (k * k),
                 place[2] / across * stride + place[1] / k % k - pad,
                 place[2] % across * stride + place[1] % k - pad);
}

static summary of_square(const trial *t, const int64_t *place) {
    summary s = {.max = -INFINITY};
    for (int64_t i = 0, k = NUMBER(0); i < k * k; i++) {
        double value = pixel(t, 0, place[0], place[1], place[2] * k + i / k, place[3] * k + i % k);
        s.max = fmax(s.max, value);
        s.mean += value / (double)(k * k);
    }
    return s;
}

FORMULA(is_max_pool, of_square(t, place).max)
FORMULA(is_avg_pool, of_square(t, place).mean)
FORMULA(is_upsample, pixel(t, 0, place[0], place[1], place[2] / NUMBER(0), place[3] / NUMBER(0)))

static double is_norm(const trial *t, const int64_t *place) {
    int64_t channels = t->number_count ? t->x[0]->shape[1] / NUMBER(0) : 1;
    double count = 0, sum = 0, squares = 0;
    EACH_PLACE(0) {
        if (at[1] / channels == place[1] / channels && (!t->number_count || at[0] == place[0])) {
            count++;
            sum += lathe_tensor_at(t->x[0], flat);
            squares += pow(lathe_tensor_at(t->x[0], flat), 2);
        }
    }
    double z = (A - sum / count) / sqrt(squares / count - pow(sum / count, 2) + 1e-5);
    return t->count == 1
               ? z
               : z * lathe_tensor_at(t->x[1], place[1]) + lathe_tensor_at(t->x[2], place[1]);
}

/* Rows with more than 65,536 elements are cut into ranges for the pool. */
static const op_case cases[] = {
    {"neg", "3x7", "", "3x7", is_neg},
    {"abs", "3x7", "", "3x7", is_abs},
    {"sign", "3x7", "", "3x7", is_sign},
    {"square", ".", "", ".", is_square},
    {"square", "3x7", "", "3x7", is_square},
    {"sqrt", "+3x7", "", "3x7", is_sqrt},
    {"exp", "3x7", "", "3x7", is_exp},
    {"exp", "0x7", "", "0x7", is_exp},
    {"expm1", "3x7", "", "3x7", is_expm1},
    {"log", "+3x7", "", "3x7", is_log},
    {"log1p", "+3x7", "", "3x7", is_log1p},
    {"sin", "3x7", "", "3x7", is_sin},
    {"cos", "3x7", "", "3x7", is_cos},
    {"erf", "3x7", "", "3x7", is_erf},
    {"tanh", "3x7", "", "3x7", is_tanh},
    {"tanh", "70001", "", "70001", is_tanh},
    {"sigmoid", "3x7", "", "3x7", is_sigmoid},
    {"relu", "3x7", "", "3x7", is_relu},
    {"softplus", "3x7", "", "3x7", is_softplus},
    {"gelu", "3x7", "", "3x7", is_gelu},
    {"silu", "3x7", "", "3x7", is_silu},
    {"scale", "3x7", "-1.5", "3x7", is_scale},
    {"shift", "3x7", "0.25", "3x7", is_shift},
    {"power", "+3x7", "-0.5", "3x7", is_power},
    {"power", "3x7", "2", "3x7", is_power},
    {"power", "3x7", "3", "3x7", is_power},
    {"clamp", "3x7", "-0.5 0.75", "3x7", is_clamp},
    {"clamp", "3x7", "-inf 0.75", "3x7", is_clamp},
    {"cast", "3x7", "1", "3x7", same},
    {"cast", "3x7", "3", "3x7", is_trunc},
    {"add", "3x7 3x7", "", "3x7", is_add},
    {"add", "2x1x5 3x1", "", "2x3x5", is_add},
    {"add", "0x3 3", "", "0x3", is_add},
    {"sub", ". 2x9", "", "2x9", is_sub},
    {"sub", "2x9 9", "", "2x9", is_sub},
    {"mul", "4x1 1x9", "", "4x9", is_mul},
    {"mul", "301x233 233", "", "301x233", is_mul},
    {"mul", ". 1x1", "", "1x1", is_mul},
    {"div", "2x3x4 2x1x4", "", "2x3x4", is_div},
    {"pow", "+3x1 3x5", "", "3x5", is_pow},
    {"minimum", "3x7 7", "", "3x7", is_minimum},
    {"maximum", "3x1 3x7", "", "3x7", is_maximum},
    {"less", "?3x7 ?7", "", "3x7", is_less},
    {"less_equal", "?3x7 ?7", "", "3x7", is_less_equal},
    {"greater", "?3x7 ?7", "", "3x7", is_greater},
    {"greater_equal", "?3x7 ?7", "", "3x7", is_greater_equal},
    {"equal", "?3x7 ?7", "", "3x7", is_equal},
    {"not_equal", "?3x7 ?7", "", "3x7", is_not_equal},
    {"where", "?3x7 3x7 .", "", "3x7", is_where},
    {"where", "#2x4x1 5 4x5", "", "2x4x5", is_where},
    {"matmul", "3x4 4x5", "", "3x5", is_matmul},
    {"matmul", "2x1x3x4 3x4x2", "", "2x3x3x2", is_matmul},
    {"matmul", "4 2x4x5", "", "2x5", is_matmul},
    {"matmul", "2x3x4 4", "", "2x3", is_matmul},
    {"matmul", "4 4", "", ".", is_matmul},
    {"matmul", "3x0 0x2", "", "3x2", is_matmul},
    {"matmul_transposed", "4x3 4x5", "1 0", "3x5", is_matmul},
    {"matmul_transposed", "2x3x4 5x4", "0 1", "2x3x5", is_matmul},
    {"matmul_transposed", "4x3 2x5x4", "1 1", "2x3x5", is_matmul},
    {"linear", "3x4 5x4 5", "", "3x5", is_linear},
    {"linear", "2x35x4 9x4 9", "", "2x35x9", is_linear},
    {"linear", "4 5x4", "", "5", is_linear},
    {"linear", "0x4 5x4 5", "", "0x5", is_linear},
    {"dot", "3x7 3x7", "", ".", is_dot},
    {"sum", "3x7", "", ".", is_sum},
    {"sum", "2x40x3", "1", "2x3", is_sum},
    {"sum", "3x7", "-1 1", "3x1", is_sum},
    {"sum", "0x3", "0", "3", is_sum},
    {"sum", "9000x8", "1", "9000", is_sum},
    {"mean", "3x7", "", ".", is_mean},
    {"mean", "3x7", "0 1", "1x7", is_mean},
    {"logsumexp", "3x7", "", ".", is_logsumexp},
    {"logsumexp", "3x2x9", "0", "2x9", is_logsumexp},
    {"max", "3x7", "", ".", is_max},
    {"max", "2x5x3", "1 1", "2x1x3", is_max},
    {"min", "3x7", "-1", "3", is_min},
    {"argmax", "?2x5x3", "1", "2x3", is_argmax},
    {"argmin", "3x7", "", ".", is_argmin},
    {"sum_to", "2x3x4", "3 1", "3x1", is_sum_to},
    {"softmax", "3x11", "-1", "3x11", is_softmax},
    {"softmax", "2x3x4", "1", "2x3x4", is_softmax},
    {"log_softmax", "3x11", "0", "3x11", is_log_softmax},
    {"log_softmax", "7000x5", "1", "7000x5", is_log_softmax},
    {"reshape", "2x6", "3 -1", "3x4", is_reshape},
    {"broadcast", "3x1", "2 3 4", "2x3x4", same},
    {"transpose", "2x3x4", "0 2", "4x3x2", is_transpose},
    {"transpose", "301x233", "0 1", "233x301", is_transpose},
    {"permute", "2x3x4x2", "1 -2 0 3", "3x4x2x2", is_permute},
    {"slice", "5x3", "0 1 4", "3x3", is_slice},
    {"slice", "2x5x3", "1 2 4", "2x2x3", is_slice},
    {"slice", "2x5", "1 5 5", "2x0", is_slice},
    {"pad", "2x3x2", "1 2 1", "2x6x2", is_pad},
    {"concat", "2x3 2x1 2x2", "-1", "2x6", is_concat},
    {"concat", "2x3 0x3 1x3", "0", "3x3", is_concat},
    {"index_select", "2x3x4 #5", "1", "2x5x4", is_index_select},
    {"index_add", "2x5x4 #5", "1 3", "2x3x4", is_added_back},
    {"gather", "2x3x4 #2x5x4", "1", "2x5x4", is_gather},
    {"scatter_add", "2x5x4 #2x5x4", "1 4", "2x4x4", is_added_back},
    {"conv", "3x2x3x4 2x2x2x3 2", "1 1", "3x2x4x4", is_conv},
    {"conv", "1x1x5x4 3x1x3x3", "2 1", "1x3x3x2", is_conv},
    {"conv", "0x1x3x3 2x1x2x2 2", "1 0", "0x2x2x2", is_conv},
    {"conv_max_pool", "2x1x4x4 2x1x2x3 2", "1 1 2", "2x2x2x2", is_conv_max_pool},
    {"conv_max_pool", "1x1x4x4 1x1x2x2", "1 0 3", "1x1x1x1", is_conv_max_pool},
    {"conv_transposed", "2x2x2x3 2x1x2x2", "2 0 5 6", "2x1x5x6", is_conv_transposed},
    {"conv_weights", "2x1x3x3 2x2x2x2", "2 1 3 2", "2x1x3x2", is_conv_weights},
    {"conv_weights_each", "2x2x3x3 2x2x2x2", "2 1 0", "2x2x2x2x2", is_conv_weights},
    {"unfold", "2x2x3x4", "2 2 1", "2x8x6", is_unfold},
    {"max_pool", "1x2x2x18", "2", "1x2x1x9", is_max_pool},
    {"max_pool", "2x1x5x3", "2", "2x1x2x1", is_max_pool},
    {"max_pool", "1x1x4x7", "3", "1x1x1x2", is_max_pool},
    {"avg_pool", "1x2x4x6", "2", "1x2x2x3", is_avg_pool},
    {"avg_pool", "1x1x4x7", "3", "1x1x1x2", is_avg_pool},
    {"upsample", "1x2x2x9", "2", "1x2x4x18", is_upsample},
    {"upsample", "2x1x1x2", "3", "2x1x3x6", is_upsample},
    {"group_norm", "2x4x3x3 4 4", "2", "2x4x3x3", is_norm},
    {"group_norm", "2x2x11", "2", "2x2x11", is_norm},
    {"batch_norm", "3x2x3x3 2 2", "", "3x2x3x3", is_norm},
    {"batch_norm", "9x3", "", "9x3", is_norm},
};

static int parse_shape(const char *text, int64_t *shape) {
    int rank = 0;
    for (char *end; *text && *text != '.'; text = end + (*end == 'x'))
        shape[rank++] = strtol(text, &end, 10);
    return rank;
}

/* Values are exact in F32, and stay away from 0, where several ops have a kink or a pole. */
static lathe_tensor *make_input(lathe_context *context, const char *text, lathe_dtype dtype,
                                lathe_rng *rng) {
    int64_t shape[LATHE_MAX_RANK];
    char kind = *text;
    int rank = parse_shape(text + (strchr("+?#", kind) != NULL), shape);
    lathe_tensor *x = lathe_tensor_empty(context, kind == '#' ? LATHE_I32 : dtype, rank, shape);
    for (int64_t i = 0; i < x->count; i++) {
        double value = (float)(0.3 + 1.5 * lathe_rng_uniform(rng));
        double choice = (double)lathe_rng_below(rng, kind == '#' ? 3 : 2);
        lathe_tensor_set(x, i,
                         kind == '#' || kind == '?' ? choice
                         : kind == '+' || choice    ? value
                                                    : -value);
    }
    return x;
}

static trial make_trial(lathe_context *context, const op_case *row, lathe_dtype dtype) {
    trial t = {.row = row};
    lathe_rng rng = lathe_rng_seeded(1, row->op);
    lathe_strings inputs = lathe_split(row->inputs, ' ');
    for (; t.count < (int)inputs.count; t.count++) {
        const char *text = inputs.items[t.count];
        lathe_tensor *x = make_input(context, text, dtype, &rng);
        t.varies[t.count] = !strchr("?#", *text);
        t.x[t.count] = t.varies[t.count] ? lathe_tensor_watch(context, x) : x;
    }
    lathe_strings_free(&inputs);
    for (char *text = (char *)row->numbers; *text;)
        t.numbers[t.number_count++] = strtod(text, &text);
    return t;
}

static lathe_tensor *run(lathe_context *context, const trial *t) {
    lathe_tensor *y = lathe_catalog_call(context, lathe_catalog_find(t->row->op), t->count, t->x,
                                         t->number_count, t->numbers);
    assert_ok(lathe_ok(context), &context->error);
    return y;
}

static void compare(const trial *t, const char *what, double got, double want, double tolerance) {
    if (!(fabs(got - want) <= tolerance * (1 + fabs(want))))
        fail_msg("%s(%s) in %s: the %s is %.12g, not %.12g", t->row->op, t->row->inputs,
                 lathe_dtype_name(t->x[0]->dtype), what, got, want);
}

static void check_value(lathe_context *context, trial *t, double tolerance) {
    lathe_tensor *y = run(context, t);
    int64_t shape[LATHE_MAX_RANK], place[LATHE_MAX_RANK] = {0};
    t->rank = parse_shape(t->row->shape, shape);
    if (!lathe_has_shape(y, t->rank, shape))
        fail_msg("%s(%s) gave %s", t->row->op, t->row->inputs, lathe_tensor_describe(y).text);
    for (int64_t i = 0; i < y->count; i++) {
        unflatten(i, y, place);
        compare(t, "value", lathe_tensor_at(y, i), t->row->value(t, place), tolerance);
    }
}

/* A random weighting of x's elements, the same in both dtypes. */
static lathe_tensor *weighted(lathe_context *context, lathe_tensor *x, uint64_t seed) {
    lathe_rng rng = lathe_rng_seeded(seed, "weights");
    return lathe_op_dot(context, x,
                        lathe_tensor_uniform(context, x->dtype, x->rank, x->shape, &rng, -1, 1));
}

/* Order 0 is a number made from the op's result, and order 1 a number made from that one's
 * gradients. The sine makes the gradient that reaches the op depend on the inputs, also for a
 * linear op. */
static lathe_tensor *objective(lathe_context *context, const trial *t, int order) {
    lathe_tensor *y = lathe_op_cast(context, run(context, t), t->x[t->count > 2]->dtype);
    lathe_tensor *loss = weighted(context, lathe_op_sin(context, y), 0),
                 *total = lathe_tensor_scalar(context, y->dtype, 0);
    for (int i = 0; order == 1 && i < t->count; i++)
        if (t->varies[i])
            total =
                lathe_op_add(context, total,
                             weighted(context, lathe_grad_of(context, loss, t->x[i], true), 1 + i));
    return order ? total : loss;
}

static double difference(lathe_context *context, const trial *exact, int order,
                         double *element_of_x) {
    const double step = 1e-5, middle = *element_of_x;
    double sides[2];
    for (int side = 0; side < 2; side++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        *element_of_x = middle + (side ? step : -step);
        sides[side] = lathe_tensor_item(context, objective(context, exact, order));
        lathe_scope_close(context, scope);
    }
    *element_of_x = middle;
    return (sides[1] - sides[0]) / (2 * step);
}

/* Rules may take another road when their result will be differentiated, so both are checked. */
static void check_derivative(lathe_context *context, const trial trials[2], int input, int order) {
    const trial *exact = &trials[LATHE_F64];
    lathe_tensor *gradients[2][2], *x = exact->x[input];
    EACH_FLOAT(dtype) {
        for (int graph = 0; graph < 2; graph++)
            gradients[dtype][graph] = lathe_grad_of(
                context, objective(context, &trials[dtype], order), trials[dtype].x[input], graph);
    }
    assert_ok(lathe_ok(context), &context->error);
    assert_true(lathe_has_shape(gradients[LATHE_F64][0], x->rank, x->shape));
    bool large = exact->x[0]->count > 1000;
    for (int64_t i = x->count - 1; i >= 0; i -= large ? x->count / 2 : 1) {
        double want = difference(context, exact, order, (double *)x->data + i);
        EACH_FLOAT(dtype) {
            for (int graph = 0; graph < 2; graph++)
                compare(&trials[dtype], order ? "second derivative" : "gradient",
                        lathe_tensor_at(gradients[dtype][graph], i), want,
                        dtype == LATHE_F32 ? 2e-4
                        : large            ? 1e-5
                                           : 3e-7);
        }
    }
}

TEST(every_row_has_the_right_value_and_two_derivatives) {
    for (const op_case *row = cases; row < cases + LATHE_COUNT(cases); row++) {
        lathe_context context = {0};
        trial trials[2];
        EACH_FLOAT(dtype) {
            trials[dtype] = make_trial(&context, row, dtype);
            check_value(&context, &trials[dtype],
                        30 * (dtype == LATHE_F32 ? FLT_EPSILON : DBL_EPSILON));
        }
        for (int input = 0; input < trials[0].count; input++)
            for (int order = 0; order < 2 && trials[0].varies[input]; order++)
                check_derivative(&context, trials, input, order);
        lathe_context_free(&context);
    }
}

/* Replaces one tensor or number, or changes how many numbers there are. */
static void spoil(lathe_context *context, trial *t, lathe_rng *rng) {
    static const char *const shapes[] = {".",     "0",           "3",  "3x3",  "3x0",    "2x3",
                                         "1x3x1", "2x1x1x1x1x3", "#3", "#3x3", "#2x5x4", "#."};
    static const double numbers[] = {0, 1, -1, 2, 3, -7, 0.5, 1e15, -1e18, 1e300, NAN};
    lathe_tensor **x = &t->x[lathe_rng_below(rng, t->count)];
    uint64_t choice = lathe_rng_below(rng, 20);
    if (choice < 2) {
        *x = choice ? NULL : lathe_poison();
    } else if (choice < 4) {
        t->number_count = (int)lathe_rng_below(rng, LATHE_MAX_RANK + 1);
    } else if (choice < 11 && t->number_count) {
        t->numbers[lathe_rng_below(rng, t->number_count)] =
            numbers[lathe_rng_below(rng, LATHE_COUNT(numbers))];
    } else {
        const char *shape = shapes[lathe_rng_below(rng, LATHE_COUNT(shapes))];
        *x = make_input(context, shape, choice == 19 ? LATHE_F32 : LATHE_F64, rng);
        *x = *shape == '#' ? *x : lathe_tensor_watch(context, *x);
    }
}

/* Under a sanitizer this also shows that every op stays in bounds. */
TEST(a_spoilt_row_gives_an_error_or_else_a_result_that_has_a_gradient) {
    lathe_rng rng = lathe_rng_seeded(3, "misuse");
    for (const op_case *row = cases; row < cases + LATHE_COUNT(cases); row++) {
        lathe_context context = {.arena.limit = 1 << 26};
        const lathe_op_entry *op = lathe_catalog_find(row->op);
        const trial good = make_trial(&context, row, LATHE_F64);
        int attempts = run(&context, &good)->count < 1000 ? 600 : 0;
        for (int attempt = 0; attempt < attempts; attempt++) {
            lathe_arena_mark scope = lathe_scope_open(&context);
            trial t = good;
            for (int changes = 0; changes <= attempt % 3; changes++)
                spoil(&context, &t, &rng);
            lathe_tensor *y = lathe_catalog_call(&context, op, t.count, t.x, t.number_count,
                                                 t.numbers),
                         *gradient;
            assert_int_equal(lathe_tensor_is_poison(y), context.error.code != LATHE_OK);
            for (int i = 0; i < t.count && y->tracked; i++)
                if (t.x[i] && t.x[i]->tracked &&
                    !lathe_grad(&context, 1, &y, 1, &t.x[i], &y, attempt % 2, &gradient))
                    fail_msg("%s: %s", op->name, context.error.message);
            context.error.code = LATHE_OK;
            lathe_scope_close(&context, scope);
        }
        lathe_context_free(&context);
    }
}

static size_t check_header(const char *file) {
    char *path = lathe_format("%s/src/tensor/%s", getenv("ROOT") ? getenv("ROOT") : ".", file);
    lathe_error error = {0};
    char *header = lathe_file_read(path, NULL, &error);
    assert_ok(header, &error);
    size_t declared = 0;
    for (const char *at = header; at && (at = strstr(at, "*lathe_op_")); declared++) {
        at += strlen("*lathe_op_");
        char *name = lathe_copy_bytes(at, strcspn(at, "("));
        bool has_row = false;
        for (size_t i = 0; i < LATHE_COUNT(cases); i++)
            has_row |= lathe_same(cases[i].op, name);
        if (!lathe_catalog_find(name) || !has_row)
            fail_msg("%s needs a row in catalog.c and in this test", name);
        free(name);
    }
    free(header);
    free(path);
    return declared;
}

TEST(every_op_in_the_header_is_in_the_catalog_and_has_a_row) {
    size_t declared = check_header("ops.h") + check_header("image.h");
    assert_non_null(lathe_catalog_at(declared - 1));
    assert_null(lathe_catalog_at(declared));
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_op_in_the_header_is_in_the_catalog_and_has_a_row),
        cmocka_unit_test(every_row_has_the_right_value_and_two_derivatives),
        cmocka_unit_test(a_spoilt_row_gives_an_error_or_else_a_result_that_has_a_gradient),
    };
    (void)count;
    return again_on_portable_kernels(cmocka_run_group_tests(tests, NULL, NULL), arguments);
}
