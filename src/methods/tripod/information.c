/* Mutual information between sources and latents, and InfoM and InfoC from it. */
#include "methods/tripod/scores.h"

#include "tensor/op.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DISCRETE_VALUES = 64, NEIGHBOURS = 10 };

double *lathe_tripod_zeros(lathe_context *context, int64_t count) {
    lathe_tensor *zeros = lathe_tensor_full(context, LATHE_F64, 1, &count, 0);
    return lathe_ok(context) ? zeros->data : NULL;
}

lathe_ranked *lathe_tripod_sort(lathe_context *context, const double *values, int64_t count) {
    lathe_ranked *sorted = lathe_scratch(context, count, sizeof *sorted);
    if (!sorted)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        sorted[i] = (lathe_ranked){values[i], i};
    lathe_rank_rising(sorted, (size_t)count);
    return sorted;
}

int64_t *lathe_tripod_number_values(lathe_context *context, const double *values, int64_t count,
                                    int64_t *distinct) {
    const lathe_ranked *sorted = lathe_tripod_sort(context, values, count);
    int64_t *numbers = lathe_scratch(context, count, sizeof *numbers);
    *distinct = 0;
    for (int64_t i = 0; numbers && i < count; i++) {
        *distinct += !i || sorted[i].value != sorted[i - 1].value;
        numbers[sorted[i].index] = *distinct - 1;
    }
    return numbers;
}

double *lathe_tripod_class_sizes(lathe_context *context, const int64_t *classes, int64_t rows,
                                 int64_t *count) {
    *count = 0;
    for (int64_t i = 0; i < rows; i++)
        *count = classes[i] < *count ? *count : classes[i] + 1;
    double *sizes = lathe_tripod_zeros(context, *count);
    for (int64_t i = 0; sizes && i < rows; i++)
        sizes[classes[i]]++;
    return sizes;
}

bool lathe_tripod_looks_discrete(lathe_context *context, const lathe_tripod_sample *sample) {
    int64_t distinct = 0;
    for (int64_t j = 0; j < sample->latents && distinct <= MOST_DISCRETE_VALUES; j++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        lathe_tripod_number_values(context, sample->z + j * sample->rows, sample->rows, &distinct);
        lathe_scope_close(context, scope);
    }
    return distinct <= MOST_DISCRETE_VALUES;
}

/* One latent, in rising order, against one source. */
typedef struct {
    int64_t rows, class_count;
    const lathe_ranked *sorted;
    const int64_t *classes;
    const double *sizes;
} pairing;

static double counted_information(lathe_context *context, const pairing *p) {
    double *together = lathe_tripod_zeros(context, p->class_count), total = 0;
    for (int64_t start = 0, end = 0; together && start < p->rows; start = end) {
        do
            together[p->classes[p->sorted[end++].index]]++;
        while (end < p->rows && p->sorted[end].value == p->sorted[start].value);
        for (int64_t i = start; i < end; i++) {
            int64_t class = p->classes[p->sorted[i].index];
            double count = together[class], alone = p->sizes[class] * (double)(end - start);
            total += count > 0 ? count * log(count * (double)p->rows / alone) : 0;
            together[class] = 0;
        }
    }
    return total / (double)p->rows;
}

/* How many of the rising values lie nearer to x than `radius`, or at x if that is 0. */
static int64_t count_near(const double *values, int64_t count, double x, double radius) {
    int64_t ends[2];
    for (int side = 0; side < 2; side++) {
        int64_t low = 0, high = count;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            bool near = values[middle] == x || fabs(values[middle] - x) < radius;
            if (near ? side : values[middle] < x)
                low = middle + 1;
            else
                high = middle;
        }
        ends[side] = low;
    }
    return ends[1] - ends[0];
}

static double neighbour_distance(const double *values, int64_t count, int64_t at, int64_t k) {
    double distance = 0;
    for (int64_t left = at - 1, right = at + 1; k > 0; k--) {
        double below = left >= 0 ? values[at] - values[left] : INFINITY;
        double above = right < count ? values[right] - values[at] : INFINITY;
        distance = fmin(below, above);
        left -= below <= above;
        right += below > above;
    }
    return distance;
}

/* Ross's (2014) estimate, without rows that are alone in their class. Where the k-th neighbour is
 * at no distance, as when tanh saturates, the ties are counted instead (Gao et al., 2017). */
static double neighbour_information(lathe_context *context, const pairing *p) {
    double *all = lathe_tripod_zeros(context, p->rows), *own = lathe_tripod_zeros(context, p->rows);
    double *psi = lathe_tripod_zeros(context, p->rows + 1), total = 0;
    if (!psi)
        return 0;
    for (int64_t i = 2; i <= p->rows; i++) /* less Euler's constant, which cancels */
        psi[i] = psi[i - 1] + 1 / (double)(i - 1);
    int64_t count = 0;
    for (int64_t i = 0; i < p->rows; i++)
        if (p->sizes[p->classes[p->sorted[i].index]] > 1)
            all[count++] = p->sorted[i].value;
    for (int64_t class = 0; class < p->class_count; class ++) {
        int64_t size = 0;
        for (int64_t i = 0; i < p->rows; i++)
            if (p->classes[p->sorted[i].index] == class)
                own[size++] = p->sorted[i].value;
        for (int64_t i = 0; size > 1 && i < size; i++) {
            int64_t k = size > NEIGHBOURS ? NEIGHBOURS : size - 1;
            double radius = neighbour_distance(own, size, i, k);
            k = radius > 0 ? k : count_near(own, size, own[i], 0);
            total += psi[count] + psi[k] - psi[size] - psi[count_near(all, count, own[i], radius)];
        }
    }
    return count ? total / (double)count : 0;
}

static double normalised_information(lathe_context *context, const lathe_tripod_sample *sample,
                                     const lathe_ranked *sorted, int64_t source) {
    pairing p = {sample->rows, .sorted = sorted,
                 .classes = sample->classes + source * sample->rows};
    if (!(p.sizes = lathe_tripod_class_sizes(context, p.classes, p.rows, &p.class_count)))
        return 0;
    double entropy = 0, rows = (double)p.rows;
    for (int64_t k = 0; k < p.class_count; k++)
        entropy += p.sizes[k] > 0 ? p.sizes[k] / rows * log(rows / p.sizes[k]) : 0;
    double shared =
        sample->discrete ? counted_information(context, &p) : neighbour_information(context, &p);
    return shared > 1e-12 && entropy > 0 ? shared / entropy : 0;
}

static double quantile(const lathe_ranked *sorted, int64_t count, double share) {
    double place = share * (double)(count - 1), below = sorted[(int64_t)place].value;
    return below + (place - floor(place)) * (sorted[(int64_t)ceil(place)].value - below);
}

/* 0 if `count` numbers are equal or all zero, and 1 if one holds their whole sum. */
static double concentration(double largest, double sum, int64_t count) {
    if (count == 1)
        return 1;
    return sum > 0 ? (largest / sum * (double)count - 1) / (double)(count - 1) : 0;
}

static void summarise(const lathe_tripod_sample *sample, lathe_tripod_scores *scores) {
    int64_t m = sample->sources, n = sample->latents, active = scores->active_count;
    scores->infom = scores->infoc = 0;
    for (int64_t j = 0; j < n; j++) {
        double largest = 0, sum = 0;
        for (int64_t i = 0; i < m; i++) {
            largest = fmax(largest, scores->nmi[i * n + j]);
            sum += scores->nmi[i * n + j];
        }
        scores->infom += scores->active[j] ? concentration(largest, sum, m) / (double)active : 0;
    }
    for (int64_t i = 0; active && i < m; i++) {
        double largest = 0, sum = 0;
        for (int64_t j = 0; j < n; j++) {
            largest = fmax(largest, scores->active[j] * scores->nmi[i * n + j]);
            sum += scores->active[j] * scores->nmi[i * n + j];
        }
        scores->infoc += concentration(largest, sum, active) / (double)m;
    }
}

bool lathe_tripod_score(lathe_context *context, const lathe_tripod_sample *sample,
                        lathe_tripod_scores *scores) {
    int64_t n = sample->latents, rows = sample->rows;
    *scores = (lathe_tripod_scores){
        .infom = NAN, .infoc = NAN, .infoe = NAN, .dci_d = NAN, .dci_c = NAN, .dci_i = NAN};
    scores->range = lathe_tripod_zeros(context, n);
    scores->active = lathe_scratch(context, n, sizeof(bool));
    scores->nmi = sample->sources ? lathe_tripod_zeros(context, sample->sources * n) : NULL;
    double widest = 0;
    for (int64_t j = 0; j < n && lathe_ok(context); j++) {
        lathe_arena_mark scope = lathe_scope_open(context);
        const lathe_ranked *sorted = lathe_tripod_sort(context, sample->z + j * rows, rows);
        if (sorted)
            scores->range[j] = quantile(sorted, rows, 0.75) - quantile(sorted, rows, 0.25);
        widest = fmax(widest, scores->range[j]);
        for (int64_t i = 0; sorted && i < sample->sources; i++)
            scores->nmi[i * n + j] = normalised_information(context, sample, sorted, i);
        lathe_scope_close(context, scope);
    }
    if (!lathe_ok(context))
        return false;
    for (int64_t j = 0; j < n; j++) {
        scores->active[j] = scores->range[j] > (sample->discrete ? 0.1 : widest / 10);
        scores->active_count += scores->active[j];
    }
    if (sample->sources)
        summarise(sample, scores);
    return true;
}
