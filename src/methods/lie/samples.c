#include "methods/lie/samples.h"

#include "methods/lie/group.h"
#include "numeric/vector.h"

#include <math.h>

static bool take_log(const lathe_lie_algebra *algebra, bool in_space, const double *g,
                     double *out) {
    if (!in_space || !lathe_lie_is_rotation(g, 1e-3))
        return lathe_lie_matrix_log(algebra->m, g, out, algebra->work);
    double w[3];
    lathe_lie_rotation_log(g, w);
    memcpy(out, (double[]){0, -w[2], w[1], w[2], 0, -w[0], -w[1], w[0], 0}, 9 * sizeof *out);
    return true;
}

static bool ends_in_matrices(const lathe_lie_algebra *algebra, const lathe_tensor *x) {
    return x->rank >= 3 && x->shape[x->rank - 1] == algebra->m &&
           x->shape[x->rank - 2] == algebra->m;
}

/* [..., m, m] as [..., k] */
static lathe_tensor *to_coordinates(lathe_context *context, const lathe_lie_algebra *algebra,
                                    const char *path, const char *name, bool group,
                                    lathe_tensor *matrices) {
    int64_t size = algebra->m * algebra->m, count = matrices->count / size;
    lathe_array form = lathe_tensor_array(matrices);
    form.shape[form.rank - 2] = algebra->k;
    lathe_tensor *x = lathe_tensor_empty(context, LATHE_F64, form.rank - 1, form.shape);
    double *logarithm = lathe_scratch(context, size, sizeof *logarithm);
    bool in_space = algebra->m == 3 && algebra->k == 3 && lathe_lie_holds_all_rotations(algebra);
    for (int64_t i = 0; i < count && lathe_ok(context); i++) {
        const double *matrix = (double *)matrices->data + i * size;
        long long row = i / (count / form.shape[0]);
        if (group && !take_log(algebra, in_space, matrix, logarithm))
            return lathe_misuse(context, path,
                                "a matrix in %s[%lld] has no real logarithm in the algebra's span: "
                                "it is singular, or has an eigenvalue on the negative axis",
                                name, row);
        matrix = group ? logarithm : matrix;
        double off = lathe_lie_vee(algebra, matrix, (double *)x->data + i * algebra->k);
        /* A group matrix is rounded at the size of the identity, however small its logarithm. */
        double whole = fmax(lathe_norm(size, matrix), group ? 1 : 1e-9);
        if (off > 1e-4 * whole)
            return lathe_misuse(
                context, path, "%s in %s[%lld] lies outside the algebra's span, by %.2g%%. %s",
                group ? "the logarithm of a matrix" : "a matrix", name, row, 100 * off / whole,
                group ? "Check algebra; homographies need determinant 1"
                      : "Check algebra; rotations and the like need input_form=group");
    }
    return x;
}

static lathe_tensor *shape_inputs(lathe_context *context, const lathe_lie_algebra *algebra,
                                  const lathe_lie_source *source, lathe_tensor *x) {
    lathe_shape_text given = lathe_shape_describe(x->rank, x->shape);
    int k = (int)algebra->k, m = (int)algebra->m;
    bool matrices = ends_in_matrices(algebra, x);
    if (!lathe_same(source->form, "coords")) {
        if (!matrices || x->rank > 5)
            return lathe_misuse(context, source->path,
                                "x is %s, but input_form=%s takes [n, C, %d, %d] or sets "
                                "[n, N, C, %d, %d] for this algebra",
                                given.text, source->form, m, m, m, m);
        x = to_coordinates(context, algebra, source->path, "x", lathe_same(source->form, "group"),
                           x);
    }
    if (x->rank < 2 || x->rank > 4 || x->shape[x->rank - 1] != k)
        return lathe_misuse(context, source->path,
                            "x is %s, but this algebra takes [n, C, %d] or sets [n, N, C, %d]; %s",
                            given.text, k, k,
                            matrices ? "for matrices, set input_form"
                                     : "check algebra: so3 has 3 coordinates, sl3 8 and sp4 10");
    return lathe_op_reshape(context, x,
                            LATHE_SHAPE(x->shape[0], x->rank == 4 ? x->shape[1] : 1, -1, k));
}

static lathe_tensor *shape_targets(lathe_context *context, const lathe_lie_algebra *algebra,
                                   lathe_lie_source *source, lathe_tensor *y, bool whole) {
    const char *path = source->labels ? source->labels : source->path;
    lathe_shape_text given = lathe_shape_describe(y->rank, y->shape);
    int64_t n = y->shape[0], k = algebra->k;
    if (!source->head_known)
        source->head = y->rank > 2              ? LATHE_LIE_EQUIVARIANT
                       : whole && y->count == n ? LATHE_LIE_CLASS
                                                : LATHE_LIE_INVARIANT;
    source->head_known = true;
    if (source->head == LATHE_LIE_INVARIANT)
        return lathe_op_reshape(context, y, LATHE_SHAPE(n, -1));
    if (source->head == LATHE_LIE_CLASS) {
        for (int64_t i = 0; i < y->count; i++)
            if (y->count != n || fmod(lathe_tensor_at(y, i), 1) != 0 ||
                fabs(lathe_tensor_at(y, i)) > 1e15)
                return lathe_misuse(context, path, "head=class takes one whole number a sample");
        return lathe_op_reshape(context, y, LATHE_SHAPE(n));
    }
    /* Where k = m, as in so3, [n, 3, 3] is read in the form of the inputs. */
    if (!lathe_same(source->form, "coords") && ends_in_matrices(algebra, y))
        y = to_coordinates(context, algebra, path, "y", lathe_same(source->form, "group"), y);
    if (y->rank < 2 || y->rank > 3 || y->shape[y->rank - 1] != k)
        return lathe_misuse(context, path, "y is %s, but an equivariant target is [n, C, %d]",
                            given.text, (int)k);
    return lathe_op_reshape(context, y, LATHE_SHAPE(n, -1, k));
}

bool lathe_lie_samples_read(lathe_context *context, const lathe_lie_algebra *algebra,
                            lathe_lie_source *source, lathe_lie_samples *samples) {
    bool whole = false;
    lathe_tensor *x = lathe_lie_read_array(context, source->path, "x", NULL);
    x = x ? x : lathe_lie_read_array(context, source->path, NULL, NULL);
    lathe_tensor *y = source->labels ? lathe_lie_read_array(context, source->labels, NULL, &whole)
                                     : lathe_lie_read_array(context, source->path, "y", &whole);
    if (!lathe_ok(context))
        return false;
    if (y && y->shape[0] != x->shape[0])
        return lathe_refuse(&context->error, "%s: x has %lld samples, but y has %lld", source->path,
                            (long long)x->shape[0], (long long)y->shape[0]);
    samples->x = shape_inputs(context, algebra, source, x);
    samples->y = y ? shape_targets(context, algebra, source, y, whole) : NULL;
    return lathe_ok(context);
}

lathe_lie_samples lathe_lie_samples_at(lathe_context *context, lathe_lie_samples all,
                                       lathe_tensor *rows) {
    return (lathe_lie_samples){lathe_op_index_select(context, all.x, rows, 0),
                               all.y ? lathe_op_index_select(context, all.y, rows, 0) : NULL};
}
