#include "learn/metrics.h"

#include "base/text.h"
#include "numeric/order.h"

#include <math.h>

double lathe_accuracy(const int64_t *truth, const int64_t *predicted, int64_t count) {
    int64_t known = 0, right = 0;
    for (int64_t i = 0; i < count; i++) {
        known += truth[i] >= 0;
        right += truth[i] >= 0 && truth[i] == predicted[i];
    }
    return known ? (double)right / (double)known : NAN;
}

double lathe_balanced_accuracy(const int64_t *truth, const int64_t *predicted, int64_t count,
                               int64_t classes) {
    struct {
        double rows, right;
    } *of = lathe_alloc((size_t)classes, sizeof *of);
    for (int64_t i = 0; i < count; i++) {
        if (truth[i] < 0)
            continue;
        of[truth[i]].rows++;
        of[truth[i]].right += truth[i] == predicted[i];
    }
    double sum = 0, present = 0;
    for (int64_t c = 0; c < classes; c++) {
        present += of[c].rows > 0;
        sum += of[c].rows > 0 ? of[c].right / of[c].rows : 0;
    }
    free(of);
    return present > 0 ? sum / present : NAN;
}

double lathe_auc(double *low, int64_t low_count, double *high, int64_t high_count) {
    if (!low_count || !high_count)
        return NAN;
    lathe_sort(low, (size_t)low_count);
    lathe_sort(high, (size_t)high_count);
    double wins = 0;
    for (int64_t i = 0, under = 0, up_to = 0; i < high_count; i++) {
        while (under < low_count && low[under] < high[i])
            under++;
        while (up_to < low_count && low[up_to] <= high[i])
            up_to++;
        wins += (double)(under + up_to) / 2;
    }
    return wins / ((double)low_count * (double)high_count);
}
