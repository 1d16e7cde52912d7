#include "methods/unlearn/solve.h"

#include "base/number.h"
#include "learn/conjugate.h"
#include "numeric/linalg.h"
#include "tensor/kernels.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH_LANCZOS_STEPS = 12 };

static lathe_unlearn_spectrum extremes(lathe_context *context, int64_t n, const double *diagonal,
                                       const double *beside) {
    double *matrix = lathe_unlearn_vector(context, n * n);
    double *values = lathe_unlearn_vector(context, n);
    for (int64_t i = 0; values && i < n; i++) {
        matrix[i * n + i] = diagonal[i];
        if (i)
            matrix[i * n + i - 1] = matrix[(i - 1) * n + i] = beside[i - 1];
    }
    if (values && lathe_symmetric_eigen(n, matrix, values) && isfinite(values[0]))
        return (lathe_unlearn_spectrum){values[0], values[n - 1]};
    lathe_fail(&context->error, LATHE_FAILED, "the Hessian at these weights is not finite");
    return (lathe_unlearn_spectrum){NAN, NAN};
}

lathe_unlearn_lanczos lathe_unlearn_lanczos_new(const lathe_unlearn_objective *f, int64_t steps,
                                                lathe_rng *rng) {
    lathe_unlearn_lanczos l = {.steps = steps < f->size ? steps : f->size};
    l.diagonal = lathe_unlearn_vector(f->context, l.steps);
    l.beside = lathe_unlearn_vector(f->context, l.steps);
    l.basis = lathe_unlearn_vector(f->context, (l.steps + 1) * f->size);
    if (l.basis) {
        lathe_fill_normal(rng, LATHE_F64, f->size, 1, l.basis);
        l.length = lathe_unlearn_norm(f->size, l.basis);
    }
    return l;
}

bool lathe_unlearn_lanczos_step(lathe_unlearn_lanczos *l, const lathe_unlearn_hessian *h) {
    if (l->done == l->steps || !(l->length > 1e-12))
        return false;
    int64_t size = h->f->size;
    double *q = l->basis + l->done * size, *next = q + size;
    lathe_kernels_of(LATHE_F64)->scale(size, 1 / l->length, q, q);
    if (!lathe_unlearn_product(h, 0, q, next))
        return false;
    l->diagonal[l->done] = lathe_unlearn_dot(size, q, next);
    for (int pass = 0; pass < 2; pass++) /* once leaves rounding errors that grow */
        for (const double *old = l->basis; old < next; old += size)
            lathe_unlearn_add(size, -lathe_unlearn_dot(size, old, next), old, next);
    l->length = l->beside[l->done++] = lathe_unlearn_norm(size, next);
    return true;
}

lathe_unlearn_spectrum lathe_unlearn_lanczos_finish(lathe_unlearn_lanczos *l,
                                                    const lathe_unlearn_hessian *h) {
    while (lathe_unlearn_lanczos_step(l, h))
        continue;
    return extremes(h->f->context, l->done, l->diagonal, l->beside);
}

double lathe_unlearn_batch_top(const lathe_unlearn_objective *f, lathe_unlearn_rows rows,
                               int64_t batch, lathe_rng *rng) {
    lathe_arena_mark scope = lathe_scope_open(f->context);
    lathe_unlearn_hessian h =
        lathe_unlearn_hessian_at(f, lathe_unlearn_draw(f->context, rows, batch, rng));
    lathe_unlearn_lanczos lanczos = lathe_unlearn_lanczos_new(f, BATCH_LANCZOS_STEPS, rng);
    double top = lathe_unlearn_lanczos_finish(&lanczos, &h).greatest;
    lathe_scope_close(f->context, scope);
    return top;
}

bool lathe_unlearn_lissa_step(const lathe_unlearn_hessian *h, double damping, double scale,
                              int64_t j, const double *g, double *p) {
    lathe_context *context = h->f->context;
    int64_t size = h->f->size;
    lathe_arena_mark scope = lathe_scope_open(context);
    double *product = lathe_unlearn_vector(context, size);
    if (lathe_unlearn_product(h, damping, p, product)) {
        lathe_unlearn_add(size, -1 / scale, product, p);
        lathe_unlearn_add(size, 1, g, p);
        if (!(lathe_unlearn_norm(size, p) <= 100 * (double)(j + 1) * lathe_unlearn_norm(size, g)))
            lathe_refuse(&context->error,
                         "scale: at %s, LiSSA's series exploded in step %" PRId64
                         "; it must exceed damping plus every batch's top eigenvalue. Raise it, "
                         "leave it unset, or use solver=cg",
                         lathe_format_short(scale, 4).text, j);
    }
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

double lathe_unlearn_cg_step(const lathe_unlearn_hessian *h, double damping, double *x,
                             double *residual, double *direction) {
    lathe_context *context = h->f->context;
    int64_t size = h->f->size;
    if (lathe_unlearn_norm(size, residual) == 0)
        return 0;
    lathe_arena_mark scope = lathe_scope_open(context);
    double *product = lathe_unlearn_vector(context, size), left = NAN;
    if (lathe_unlearn_product(h, damping, direction, product))
        left = lathe_conjugate_step(size, product, x, residual, direction);
    if (lathe_ok(context) && isnan(left))
        lathe_refuse(&context->error,
                     "damping: %s leaves a direction of negative curvature; raise it",
                     lathe_format_short(damping, 4).text);
    lathe_scope_close(context, scope);
    return lathe_ok(context) ? left : NAN;
}
