/* Standard normal data in which the features that matter are known. */
#include "methods/protogate/samples.h"

#include "base/random.h"

#include <math.h>

/* In a formula, x[1] is the first feature, and `uses` has bit n set if x[n] is part of it. */
typedef struct {
    double value;
    unsigned uses;
} formula;

static unsigned features_from(int first, int last) {
    return (2U << last) - (1U << first);
}

static formula squares(const double *x, int first, int last) {
    double sum = -4;
    for (int i = first; i <= last; i++)
        sum += x[i] * x[i];
    return (formula){sum, features_from(first, last)};
}

static formula formula_of(char set, const double *x) {
    if (x[11] >= 0 && set == '1')
        return squares(x, 3, 6);
    if (x[11] >= 0)
        return (formula){-10 * sin(0.2 * x[7]) + fabs(x[8]) + x[9] * x[9] + exp(-x[10]) - 2.4,
                         features_from(7, 10)};
    if (set == '1')
        return (formula){x[1] * x[2] - x[3], features_from(1, 3)};
    if (set == '2')
        return squares(x, 3, 7);
    return (formula){x[1] * x[2] + fabs(x[9]), features_from(1, 2) | features_from(9, 9)};
}

/* The sign of x11 picks the formula, and is negative in a quarter of the rows. */
static const char *label_by_formula(char set, int64_t row, double *values, bool *informative) {
    double x[12] = {0};
    values[10] = copysign(values[10], row % 4 ? 1 : -1);
    memcpy(x + 1, values, 11 * sizeof(double));
    formula used = formula_of(set, x);
    for (int n = 1; n <= 11; n++)
        informative[n - 1] = n == 11 || (used.uses >> n & 1);
    return used.value < 0 ? "1" : "0";
}

/* All eight features tell the two classes apart, so all are informative for every row. */
static const char *plant(int64_t row, double *values, bool *informative) {
    for (int f = 0; f < 8; f++) {
        values[f] += f / 4 == row % 2 ? 1.5 : 0;
        informative[f] = true;
    }
    return row % 2 ? "B" : "A";
}

bool lathe_protogate_generate(lathe_protogate_samples *samples, const char *name,
                              lathe_error *error) {
    bool planted = lathe_same(name, "planted");
    int rows = planted ? 120 : 200, width = planted ? 300 : 100;
    for (int i = 1; i <= rows; i++)
        lathe_strings_take(&samples->ids, lathe_format("s%d", i));
    for (int f = 1; f <= width; f++)
        lathe_strings_take(&samples->features, lathe_format("x%d", f));
    if (!lathe_protogate_samples_allocate(samples, error))
        return false;
    samples->target = lathe_copy("label");
    samples->informative = lathe_alloc((size_t)rows, (size_t)width);
    lathe_protogate_class_of(samples, planted ? "A" : "0");
    lathe_rng rng = lathe_rng_seeded(0, name);
    for (int64_t i = 0; i < rows; i++) {
        double *values = samples->values + i * width;
        bool *informative = samples->informative + i * width;
        for (int f = 0; f < width; f++)
            values[f] = lathe_rng_normal(&rng);
        samples->labels[i] = lathe_protogate_class_of(
            samples, planted ? plant(i, values, informative)
                             : label_by_formula(name[3], i, values, informative));
    }
    return true;
}
