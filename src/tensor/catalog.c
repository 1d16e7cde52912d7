#include "tensor/catalog.h"

#include "base/text.h"
#include "tensor/image.h"
#include "tensor/op.h"

#include <limits.h>
#include <math.h>

typedef struct {
    int tensor_count, number_count;
    lathe_tensor *const *x;
    const double *numbers;
    int64_t whole[LATHE_MAX_RANK]; /* the numbers again, for ops that take whole ones */
} arguments;

/* An axis or a dtype. One too large for an int stays too large to be valid. */
static int small(const arguments *given, int which, int fallback) {
    if (which >= given->number_count)
        return fallback;
    return (int)fmax(INT_MIN, fmin(INT_MAX, (double)given->whole[which]));
}

static lathe_tensor *call_clamp(lathe_context *context, const arguments *given) {
    return lathe_op_clamp(context, given->x[0], given->numbers[0], given->numbers[1]);
}

static lathe_tensor *call_cast(lathe_context *context, const arguments *given) {
    return lathe_op_cast(context, given->x[0], (lathe_dtype)small(given, 0, 0));
}

static lathe_tensor *call_where(lathe_context *context, const arguments *given) {
    return lathe_op_where(context, given->x[0], given->x[1], given->x[2]);
}

static lathe_tensor *call_matmul_transposed(lathe_context *context, const arguments *given) {
    return lathe_op_matmul_transposed(context, given->x[0], given->x[1], given->whole[0],
                                      given->whole[1]);
}

static lathe_tensor *call_linear(lathe_context *context, const arguments *given) {
    return lathe_op_linear(context, given->x[0], given->x[1],
                           given->tensor_count == 3 ? given->x[2] : NULL);
}

static lathe_tensor *call_softmax(lathe_context *context, const arguments *given) {
    return lathe_op_softmax(context, given->x[0], small(given, 0, -1));
}

static lathe_tensor *call_log_softmax(lathe_context *context, const arguments *given) {
    return lathe_op_log_softmax(context, given->x[0], small(given, 0, -1));
}

static lathe_tensor *call_transpose(lathe_context *context, const arguments *given) {
    return lathe_op_transpose(context, given->x[0], small(given, 0, -2), small(given, 1, -1));
}

static lathe_tensor *call_slice(lathe_context *context, const arguments *given) {
    return lathe_op_slice(context, given->x[0], small(given, 0, 0), given->whole[1],
                          given->whole[2]);
}

static lathe_tensor *call_pad(lathe_context *context, const arguments *given) {
    return lathe_op_pad(context, given->x[0], small(given, 0, 0), given->whole[1], given->whole[2]);
}

static lathe_tensor *call_concat(lathe_context *context, const arguments *given) {
    return lathe_op_concat(context, given->tensor_count, given->x, small(given, 0, 0));
}

static lathe_tensor *call_index_select(lathe_context *context, const arguments *given) {
    return lathe_op_index_select(context, given->x[0], given->x[1], small(given, 0, 0));
}

static lathe_tensor *call_gather(lathe_context *context, const arguments *given) {
    return lathe_op_gather(context, given->x[0], given->x[1], small(given, 0, 0));
}

static lathe_tensor *call_index_add(lathe_context *context, const arguments *given) {
    return lathe_op_index_add(context, given->x[0], given->x[1], small(given, 0, 0),
                              given->whole[1]);
}

static lathe_tensor *call_scatter_add(lathe_context *context, const arguments *given) {
    return lathe_op_scatter_add(context, given->x[0], given->x[1], small(given, 0, 0),
                                given->whole[1]);
}

static lathe_tensor *tensor_or_null(const arguments *given, int which) {
    return which < given->tensor_count ? given->x[which] : NULL;
}

static lathe_tensor *call_conv(lathe_context *context, const arguments *given) {
    return lathe_op_conv(context, given->x[0], given->x[1], tensor_or_null(given, 2),
                         small(given, 0, 1), given->whole[1]);
}

static lathe_tensor *call_conv_max_pool(lathe_context *context, const arguments *given) {
    return lathe_op_conv_max_pool(context, given->x[0], given->x[1], tensor_or_null(given, 2),
                                  small(given, 0, 1), given->whole[1], small(given, 2, 2));
}

static lathe_tensor *call_conv_transposed(lathe_context *context, const arguments *given) {
    const int64_t *n = given->whole;
    return lathe_op_conv_transposed(context, given->x[0], given->x[1], n[0], n[1], n[2], n[3]);
}

static lathe_tensor *call_conv_weights(lathe_context *context, const arguments *given) {
    const int64_t *n = given->whole;
    return lathe_op_conv_weights(context, given->x[0], given->x[1], n[0], n[1], n[2], n[3]);
}

static lathe_tensor *call_conv_weights_each(lathe_context *context, const arguments *given) {
    return lathe_op_conv_weights_each(context, given->x[0], given->x[1], given->whole[0],
                                      small(given, 1, 1), given->whole[2]);
}

static lathe_tensor *call_unfold(lathe_context *context, const arguments *given) {
    return lathe_op_unfold(context, given->x[0], given->whole[0], small(given, 1, 1),
                           given->whole[2]);
}

static lathe_tensor *call_max_pool(lathe_context *context, const arguments *given) {
    return lathe_op_max_pool(context, given->x[0], given->whole[0]);
}

static lathe_tensor *call_avg_pool(lathe_context *context, const arguments *given) {
    return lathe_op_avg_pool(context, given->x[0], given->whole[0]);
}

static lathe_tensor *call_upsample(lathe_context *context, const arguments *given) {
    return lathe_op_upsample(context, given->x[0], given->whole[0]);
}

static lathe_tensor *call_group_norm(lathe_context *context, const arguments *given) {
    return lathe_op_group_norm(context, given->x[0], tensor_or_null(given, 1),
                               tensor_or_null(given, 2), given->whole[0], LATHE_NORM_EPSILON);
}

static lathe_tensor *call_batch_norm(lathe_context *context, const arguments *given) {
    return lathe_op_batch_norm(context, given->x[0], tensor_or_null(given, 1),
                               tensor_or_null(given, 2), LATHE_NORM_EPSILON, NULL);
}

/* One of the functions is set. */
typedef struct {
    lathe_op_entry entry;
    lathe_tensor *(*unary)(lathe_context *, lathe_tensor *);
    lathe_tensor *(*binary)(lathe_context *, lathe_tensor *, lathe_tensor *);
    lathe_tensor *(*with_number)(lathe_context *, lathe_tensor *, double);
    lathe_tensor *(*reduction)(lathe_context *, lathe_tensor *, int, bool);
    lathe_tensor *(*with_list)(lathe_context *, lathe_tensor *, int, const int64_t *);
    lathe_tensor *(*other)(lathe_context *, const arguments *);
} row;

static const row rows[] = {
    {{"neg", "x", 1, 1, 0, 0}, .unary = lathe_op_neg},
    {{"abs", "x", 1, 1, 0, 0}, .unary = lathe_op_abs},
    {{"sign", "x", 1, 1, 0, 0}, .unary = lathe_op_sign},
    {{"square", "x", 1, 1, 0, 0}, .unary = lathe_op_square},
    {{"sqrt", "x", 1, 1, 0, 0}, .unary = lathe_op_sqrt},
    {{"exp", "x", 1, 1, 0, 0}, .unary = lathe_op_exp},
    {{"expm1", "x", 1, 1, 0, 0}, .unary = lathe_op_expm1},
    {{"log", "x", 1, 1, 0, 0}, .unary = lathe_op_log},
    {{"log1p", "x", 1, 1, 0, 0}, .unary = lathe_op_log1p},
    {{"sin", "x", 1, 1, 0, 0}, .unary = lathe_op_sin},
    {{"cos", "x", 1, 1, 0, 0}, .unary = lathe_op_cos},
    {{"erf", "x", 1, 1, 0, 0}, .unary = lathe_op_erf},
    {{"tanh", "x", 1, 1, 0, 0}, .unary = lathe_op_tanh},
    {{"sigmoid", "x", 1, 1, 0, 0}, .unary = lathe_op_sigmoid},
    {{"relu", "x", 1, 1, 0, 0}, .unary = lathe_op_relu},
    {{"softplus", "x", 1, 1, 0, 0}, .unary = lathe_op_softplus},
    {{"gelu", "x", 1, 1, 0, 0}, .unary = lathe_op_gelu},
    {{"silu", "x", 1, 1, 0, 0}, .unary = lathe_op_silu},
    {{"add", "a, b", 2, 2, 0, 0}, .binary = lathe_op_add},
    {{"sub", "a, b", 2, 2, 0, 0}, .binary = lathe_op_sub},
    {{"mul", "a, b", 2, 2, 0, 0}, .binary = lathe_op_mul},
    {{"div", "a, b", 2, 2, 0, 0}, .binary = lathe_op_div},
    {{"pow", "a, b", 2, 2, 0, 0}, .binary = lathe_op_pow},
    {{"minimum", "a, b", 2, 2, 0, 0}, .binary = lathe_op_minimum},
    {{"maximum", "a, b", 2, 2, 0, 0}, .binary = lathe_op_maximum},
    {{"less", "a, b", 2, 2, 0, 0}, .binary = lathe_op_less},
    {{"less_equal", "a, b", 2, 2, 0, 0}, .binary = lathe_op_less_equal},
    {{"greater", "a, b", 2, 2, 0, 0}, .binary = lathe_op_greater},
    {{"greater_equal", "a, b", 2, 2, 0, 0}, .binary = lathe_op_greater_equal},
    {{"equal", "a, b", 2, 2, 0, 0}, .binary = lathe_op_equal},
    {{"not_equal", "a, b", 2, 2, 0, 0}, .binary = lathe_op_not_equal},
    {{"matmul", "a, b", 2, 2, 0, 0}, .binary = lathe_op_matmul},
    {{"dot", "a, b", 2, 2, 0, 0}, .binary = lathe_op_dot},
    {{"scale", "x, factor", 1, 1, 1, 1}, .with_number = lathe_op_scale},
    {{"shift", "x, offset", 1, 1, 1, 1}, .with_number = lathe_op_shift},
    {{"power", "x, exponent", 1, 1, 1, 1}, .with_number = lathe_op_power},
    {{"sum", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_sum},
    {{"mean", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_mean},
    {{"logsumexp", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_logsumexp},
    {{"max", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_max},
    {{"min", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_min},
    {{"argmax", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_argmax},
    {{"argmin", "x, axis?, keep?", 1, 1, 0, 2}, .reduction = lathe_op_argmin},
    {{"reshape", "x, lengths...", 1, 1, 0, LATHE_MAX_RANK}, .with_list = lathe_op_reshape},
    {{"broadcast", "x, lengths...", 1, 1, 0, LATHE_MAX_RANK}, .with_list = lathe_op_broadcast},
    {{"sum_to", "x, lengths...", 1, 1, 0, LATHE_MAX_RANK}, .with_list = lathe_op_sum_to},
    {{"permute", "x, axes...", 1, 1, 0, LATHE_MAX_RANK}, .with_list = lathe_op_permute},
    {{"clamp", "x, low, high", 1, 1, 2, 2}, .other = call_clamp},
    {{"cast", "x, dtype", 1, 1, 1, 1}, .other = call_cast},
    {{"where", "condition, a, b", 3, 3, 0, 0}, .other = call_where},
    {{"matmul_transposed", "a, b, transpose_a, transpose_b", 2, 2, 2, 2},
     .other = call_matmul_transposed},
    {{"linear", "x, weight, bias?", 2, 3, 0, 0}, .other = call_linear},
    {{"softmax", "x, axis?", 1, 1, 0, 1}, .other = call_softmax},
    {{"log_softmax", "x, axis?", 1, 1, 0, 1}, .other = call_log_softmax},
    {{"transpose", "x, axis?, other_axis?", 1, 1, 0, 2}, .other = call_transpose},
    {{"slice", "x, axis, start, stop", 1, 1, 3, 3}, .other = call_slice},
    {{"pad", "x, axis, before, after", 1, 1, 3, 3}, .other = call_pad},
    {{"concat", "parts..., axis?", 1, INT_MAX, 0, 1}, .other = call_concat},
    {{"index_select", "x, indices, axis?", 2, 2, 0, 1}, .other = call_index_select},
    {{"gather", "x, indices, axis", 2, 2, 1, 1}, .other = call_gather},
    {{"index_add", "x, indices, axis, length", 2, 2, 2, 2}, .other = call_index_add},
    {{"scatter_add", "x, indices, axis, length", 2, 2, 2, 2}, .other = call_scatter_add},
    {{"conv", "x, weight, bias?, stride?, pad?", 2, 3, 0, 2}, .other = call_conv},
    {{"conv_max_pool", "x, weight, bias?, stride?, pad?, kernel?", 2, 3, 0, 3},
     .other = call_conv_max_pool},
    {{"conv_transposed", "y, weight, stride, pad, height, width", 2, 2, 4, 4},
     .other = call_conv_transposed},
    {{"conv_weights", "x, y, stride, pad, height, width", 2, 2, 4, 4}, .other = call_conv_weights},
    {{"conv_weights_each", "x, y, kernel, stride?, pad?", 2, 2, 1, 3},
     .other = call_conv_weights_each},
    {{"unfold", "x, kernel, stride?, pad?", 1, 1, 1, 3}, .other = call_unfold},
    {{"max_pool", "x, kernel", 1, 1, 1, 1}, .other = call_max_pool},
    {{"avg_pool", "x, kernel", 1, 1, 1, 1}, .other = call_avg_pool},
    {{"upsample", "x, factor", 1, 1, 1, 1}, .other = call_upsample},
    {{"group_norm", "x, weight?, bias?, groups", 1, 3, 1, 1}, .other = call_group_norm},
    {{"batch_norm", "x, weight?, bias?", 1, 3, 0, 0}, .other = call_batch_norm},
};

const lathe_op_entry *lathe_catalog_at(size_t index) {
    return index < LATHE_COUNT(rows) ? &rows[index].entry : NULL;
}

const lathe_op_entry *lathe_catalog_find(const char *name) {
    for (size_t i = 0; i < LATHE_COUNT(rows); i++)
        if (lathe_same(rows[i].entry.name, name))
            return &rows[i].entry;
    return NULL;
}

lathe_tensor *lathe_catalog_call(lathe_context *context, const lathe_op_entry *entry,
                                 int tensor_count, lathe_tensor *const *tensors, int number_count,
                                 const double *numbers) {
    const row *op = (const row *)entry;
    if (tensor_count < entry->least_tensors || tensor_count > entry->most_tensors ||
        number_count < entry->least_numbers || number_count > entry->most_numbers)
        return lathe_misuse(context, entry->name, "takes (%s), but got %d tensor%s and %d number%s",
                            entry->usage, tensor_count, tensor_count == 1 ? "" : "s", number_count,
                            number_count == 1 ? "" : "s");
    if (op->unary)
        return op->unary(context, tensors[0]);
    if (op->binary)
        return op->binary(context, tensors[0], tensors[1]);
    if (op->with_number)
        return op->with_number(context, tensors[0], numbers[0]);
    arguments given = {.tensor_count = tensor_count,
                       .number_count = number_count,
                       .x = tensors,
                       .numbers = numbers};
    for (int i = 0; i < number_count && op->other != call_clamp; i++) {
        if (!(fabs(numbers[i]) < 0x1p62) || numbers[i] != trunc(numbers[i]))
            return lathe_misuse(context, entry->name, "takes whole numbers in (%s), not %g",
                                entry->usage, numbers[i]);
        given.whole[i] = (int64_t)numbers[i];
    }
    if (op->reduction)
        return op->reduction(context, tensors[0], small(&given, 0, LATHE_ALL_AXES), given.whole[1]);
    if (op->with_list)
        return op->with_list(context, tensors[0], number_count, given.whole);
    return op->other(context, &given);
}
