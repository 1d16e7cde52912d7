/* The built-in bases, and arrays from files. */
#include "methods/lie/algebra.h"

#include "io/arrays.h"

#include <math.h>

/* A matrix is a run of signed matrix units: "+32-23" is e32 - e23. */
static const struct {
    const char *name;
    int m;
    const char *matrices;
} spelled[] = {
    {"so3", 3, "+32-23,+13-31,+21-12"},
    {"sl3", 3, "+11-22,+12+21,+21-12,+11+22-33-33,+13,+23,+31,+32"},
    {"sp4", 4, "+11-33,+12-43,+21-34,+22-44,+31,+32+41,+42,+13,+14+23,+24"},
    {"se2", 3, "+21-12,+13,+23"},
    {"se3", 4, "+32-23,+13-31,+21-12,+14,+24,+34"},
};

static lathe_tensor *from_spelling(lathe_context *context, int64_t m, const char *matrices) {
    lathe_strings each = lathe_split(matrices, ',');
    lathe_tensor *basis =
        lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE((int64_t)each.count, m, m), 0);
    for (int64_t i = 0; i < (int64_t)each.count && lathe_ok(context); i++)
        for (const char *unit = each.items[i]; *unit; unit += 3)
            ((double *)basis->data)[(i * m + unit[1] - '1') * m + unit[2] - '1'] +=
                unit[0] == '+' ? 1 : -1;
    lathe_strings_free(&each);
    return basis;
}

/* Row by row over (i, j). so: e_ji - e_ij for i < j. gl: e_ij. sl: the same, with e_ii - e_mm on
 * the diagonal and without the last. */
static lathe_tensor *from_family(lathe_context *context, const char *name) {
    int64_t m = strtol(name + 2, NULL, 10);
    bool skew = lathe_starts_with(name, "so"), traceless = lathe_starts_with(name, "sl");
    int64_t k = skew ? m * (m - 1) / 2 : m * m - traceless;
    lathe_tensor *basis = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(k, m, m), 0);
    double *matrix = basis->data;
    for (int64_t at = 0; at < m * m - traceless && lathe_ok(context); at++) {
        int64_t i = at / m, j = at % m;
        if (skew && i >= j)
            continue;
        matrix[at] = skew ? -1 : 1;
        if (skew)
            matrix[j * m + i] = 1;
        else if (traceless && i == j)
            matrix[m * m - 1] = -1;
        matrix += m * m;
    }
    return basis;
}

lathe_tensor *lathe_lie_basis(lathe_context *context, const char *name) {
    for (size_t i = 0; i < LATHE_COUNT(spelled); i++)
        if (lathe_same(name, spelled[i].name))
            return from_spelling(context, spelled[i].m, spelled[i].matrices);
    return lathe_listed(LATHE_LIE_NAMES, name) ? from_family(context, name)
                                               : lathe_lie_read_array(context, name, NULL, NULL);
}

static lathe_tensor *finite_numbers(lathe_context *context, const char *path,
                                    const lathe_stored_array *stored) {
    const lathe_array *array = &stored->array;
    if (stored->texts.count || !array->rank || !lathe_array_count(array))
        return lathe_misuse(context, path, "%s holds %s, and should be an array of numbers",
                            stored->name,
                            stored->texts.count ? "text"
                            : array->rank       ? "nothing"
                                                : "one value");
    lathe_tensor *x = lathe_tensor_empty(context, LATHE_F64, array->rank, array->shape);
    if (!lathe_ok(context))
        return x;
    lathe_array_to_doubles(array, 0, x->count, x->data);
    for (int64_t at = 0; at < x->count; at++)
        if (!isfinite(((double *)x->data)[at]))
            return lathe_misuse(context, path, "%s[%lld] holds a number that is not finite",
                                stored->name, (long long)(at / (x->count / x->shape[0])));
    return x;
}

lathe_tensor *lathe_lie_read_array(lathe_context *context, const char *path, const char *name,
                                   bool *whole) {
    lathe_arrays arrays = {0};
    lathe_tensor *x = lathe_poison();
    if (lathe_ok(context) && lathe_arrays_read(&arrays, path, context->cancel, &context->error)) {
        const lathe_stored_array *stored = name                ? lathe_arrays_find(&arrays, name)
                                           : arrays.count == 1 ? arrays.items
                                                               : NULL;
        if (stored)
            x = finite_numbers(context, path, stored);
        else if (name)
            x = NULL;
        else
            lathe_misuse(context, path, "holds %zu arrays; give one, or name the inputs x",
                         arrays.count);
        if (stored && whole)
            *whole = !lathe_is_float(stored->array.dtype);
    }
    lathe_arrays_free(&arrays);
    return x;
}
