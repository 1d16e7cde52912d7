#include "learn/metrics.h"

#include "base/text.h"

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

void lathe_confusion_matrix(const int64_t *truth, const int64_t *predicted, int64_t count,
                            int64_t classes, double *matrix) {
    memset(matrix, 0, (size_t)(classes * classes) * sizeof *matrix);
    for (int64_t i = 0; i < count; i++)
        if (truth[i] >= 0 && predicted[i] >= 0)
            matrix[truth[i] * classes + predicted[i]]++;
}
