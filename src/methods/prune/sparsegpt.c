#include "methods/prune/sparsegpt.h"

#include "base/pool.h"
#include "numeric/linalg.h"
#include "tensor/blas.h"
#include "tensor/kernels.h"

enum { PANEL = 128, ROWS_PER_PART = 64 };

bool lathe_hessian_add(lathe_hessian *hessian, const float *x, int64_t tokens, int64_t size,
                       double factor, lathe_error *error) {
    enum { BAND = 256 };
    hessian->size = size;
    if (!hessian->values &&
        !(hessian->values = lathe_alloc_data((size_t)(size * size), sizeof(float), error)))
        return false;
    for (int64_t first = 0; first < size; first += BAND) {
        int64_t end = first + BAND < size ? first + BAND : size;
        lathe_sgemm(true, false, end - first, end, tokens, (float)factor, x + first, size, x, size,
                    1, hessian->values + first * size, size);
    }
    return true;
}

/* Leaves U^T in `work`. */
static bool try_damping(const lathe_hessian *hessian, double *work) {
    int64_t n = hessian->size;
    double trace = 0;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++)
            work[i * n + j] = hessian->values[i * n + j];
        trace += work[i * n + i] += hessian->dead[i];
    }
    for (int64_t i = 0; i < n; i++)
        work[i * n + i] += hessian->damp * trace / (double)n;
    if (!lathe_cholesky(n, work))
        return false;
    lathe_cholesky_invert(n, work);
    return lathe_cholesky(n, work);
}

bool lathe_hessian_factorise(lathe_hessian *hessian, double damp, lathe_error *error) {
    int64_t n = hessian->size;
    double *work = lathe_alloc_data((size_t)(n * n), sizeof *work, error);
    if (!work)
        return false;
    hessian->dead = lathe_alloc((size_t)n, sizeof(bool));
    for (int64_t i = 0; i < n; i++)
        hessian->dead[i] = hessian->values[i * n + i] == 0;
    hessian->damp = damp;
    bool ok;
    while (!(ok = try_damping(hessian, work)) && hessian->damp < 10)
        hessian->damp = hessian->damp > 0 ? 10 * hessian->damp : 1e-6;
    for (int64_t i = 0; ok && i < n; i++)
        for (int64_t j = 0; j < n; j++)
            hessian->values[i * n + j] = j < i ? 0 : (float)work[j * n + i];
    free(work);
    return ok || lathe_fail(error, LATHE_FAILED,
                            "no damping makes H positive definite: its inputs are not finite");
}

void lathe_hessian_free(lathe_hessian *hessian) {
    free(hessian->values);
    free(hessian->dead);
    *hessian = (lathe_hessian){0};
}

/* Some columns of w. Within them the rows are independent; the columns to their right get all
 * their updates at once, as one product. */
typedef struct {
    const lathe_prune_rule *rule;
    float *w;       /* at the panel's first column */
    const float *u; /* at its first diagonal element */
    int64_t rows, width, stride;
    float *scores, *errors; /* [rows, width] */
    uint8_t *marked;
} panel;

static void score(const panel *p, int64_t row, int64_t first, int64_t end) {
    for (int64_t j = first; j < end; j++) {
        float ratio = p->w[row * p->stride + j] / p->u[j * p->stride + j];
        p->scores[row * p->width + j] = ratio * ratio;
    }
}

static void sweep_rows(void *context, int64_t part) {
    const panel *p = context;
    const lathe_kernels *f32 = lathe_kernels_of(LATHE_F32);
    int group = p->rule->of;
    for (int64_t i = part * ROWS_PER_PART; i < (part + 1) * ROWS_PER_PART && i < p->rows; i++)
        for (int64_t j = 0, at = i * p->width; j < p->width; j++, at++) {
            if (group && j % group == 0) {
                score(p, i, j, j + group);
                lathe_prune_lowest(p->scores + at, group, group - p->rule->keep, p->marked + at);
            }
            float *w = p->w + i * p->stride + j;
            const float *u = p->u + j * p->stride + j;
            p->errors[at] = p->marked[at] ? *w / *u : 0;
            if (p->marked[at]) {
                f32->axpy(p->width - j, -p->errors[at], u, w);
                *w = 0;
            }
        }
}

bool lathe_sparsegpt(lathe_context *context, const lathe_hessian *hessian,
                     const lathe_prune_rule *rule, float *w, int64_t rows) {
    if (rule->of ? rule->keep == rule->of : rule->sparsity == 0)
        return true;
    int64_t n = hessian->size;
    int64_t width = rule->of ? (PANEL + rule->of - 1) / rule->of * rule->of : PANEL;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; hessian->dead[j] && i < rows; i++)
            w[i * n + j] = 0;
    lathe_arena *arena = &context->arena;
    lathe_arena_mark mark = lathe_arena_here(arena);
    size_t room = (size_t)(rows * width);
    panel p = {rule,
               .rows = rows,
               .stride = n,
               .scores = lathe_arena_alloc(arena, room, sizeof(float), &context->error),
               .errors = lathe_arena_alloc(arena, room, sizeof(float), &context->error),
               .marked = lathe_arena_alloc(arena, room, 1, &context->error)};
    for (int64_t first = 0; first < n && lathe_ok(context); first += width) {
        p.w = w + first;
        p.u = hessian->values + first * n + first;
        p.width = first + width < n ? width : n - first;
        if (!rule->of) {
            for (int64_t i = 0; i < rows; i++)
                score(&p, i, 0, p.width);
            int64_t count = rows * p.width;
            lathe_prune_lowest(p.scores, count, lathe_prune_share(count, rule->sparsity), p.marked);
        }
        lathe_parallel((rows + ROWS_PER_PART - 1) / ROWS_PER_PART, sweep_rows, &p);
        if (first + p.width < n)
            lathe_sgemm(false, false, rows, n - first - p.width, p.width, -1, p.errors, p.width,
                        p.u + p.width, n, 1, p.w + p.width, n);
    }
    lathe_arena_release(arena, mark);
    return lathe_ok(context);
}
