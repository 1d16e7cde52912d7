#include "methods/lie/algebra.h"

#include "base/files.h"
#include "numeric/linalg.h"
#include "numeric/vector.h"

#include <math.h>

void lathe_lie_multiply(int64_t n, const double *a, const double *b, double *out) {
    memset(out, 0, (size_t)(n * n) * sizeof *out);
    for (int64_t i = 0; i < n; i++)
        for (int64_t l = 0; l < n; l++)
            for (int64_t j = 0; j < n && a[i * n + l] != 0; j++)
                out[i * n + j] += a[i * n + l] * b[l * n + j];
}

double lathe_lie_determinant(int64_t n, double *a) {
    double product = 1;
    for (int64_t j = 0; j < n && product != 0; j++) {
        int64_t pivot = j;
        for (int64_t i = j + 1; i < n; i++)
            pivot = fabs(a[i * n + j]) > fabs(a[pivot * n + j]) ? i : pivot;
        for (int64_t l = j; l < n; l++) {
            double kept = a[j * n + l];
            a[j * n + l] = a[pivot * n + l];
            a[pivot * n + l] = kept;
        }
        product *= pivot == j ? a[j * n + j] : -a[j * n + j];
        for (int64_t i = j + 1; i < n && product != 0; i++)
            for (int64_t l = j + 1; l < n; l++)
                a[i * n + l] -= a[i * n + j] / a[j * n + j] * a[j * n + l];
    }
    return product;
}

void lathe_lie_hat(const lathe_lie_algebra *algebra, const double *x, double *matrix) {
    int64_t size = algebra->m * algebra->m;
    const double *basis = algebra->basis->data;
    memset(matrix, 0, (size_t)size * sizeof *matrix);
    for (int64_t i = 0; i < algebra->k; i++)
        for (int64_t at = 0; at < size; at++)
            matrix[at] += x[i] * basis[i * size + at];
}

double lathe_lie_vee(const lathe_lie_algebra *algebra, const double *matrix, double *x) {
    int64_t size = algebra->m * algebra->m;
    const double *basis = algebra->basis->data;
    for (int64_t i = 0; i < algebra->k; i++)
        x[i] = lathe_dot(size, algebra->dual + i * size, matrix);
    double squares = 0;
    for (int64_t at = 0; at < size; at++) {
        double left = matrix[at];
        for (int64_t i = 0; i < algebra->k; i++)
            left -= x[i] * basis[i * size + at];
        squares += left * left;
    }
    return sqrt(squares);
}

void lathe_lie_bracket(const lathe_lie_algebra *algebra, const double *x, const double *y,
                       double *out) {
    memset(out, 0, (size_t)algebra->k * sizeof *out);
    for (int64_t t = 0; t < algebra->bracket.count; t++) {
        const lathe_lie_term *term = &algebra->bracket.terms[t];
        out[term->at[2]] += term->value * x[term->at[0]] * y[term->at[1]];
    }
}

static void transpose(int64_t rows, int64_t columns, const double *from, double *to) {
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            to[j * rows + i] = from[i * columns + j];
}

/* Finds the dual basis, and leaves the Cholesky factor of the Gram matrix in `root`. */
static bool check_independent(lathe_context *context, lathe_lie_algebra *algebra, double *root) {
    int64_t k = algebra->k, size = algebra->m * algebra->m;
    const double *basis = algebra->basis->data;
    double *columns = lathe_scratch(context, size * k, sizeof *columns);
    if (!columns)
        return false;
    /* Each pivot is the squared distance of a matrix from the span of those before it. */
    memset(root, 0, (size_t)(k * k) * sizeof *root);
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j <= i; j++) {
            double whole = lathe_dot(size, basis + i * size, basis + j * size);
            double left = whole - lathe_dot(j, root + i * k, root + j * k);
            if (i == j && !(left > 1e-11 * whole))
                return lathe_refuse(&context->error,
                                    "the basis is not independent: matrix %d (counting from 1) is "
                                    "%s, so leave it out",
                                    (int)i + 1,
                                    whole > 0 ? "a combination of those before it" : "zero");
            root[i * k + j] = i == j ? sqrt(left) : left / root[j * k + j];
        }
    transpose(k, size, basis, columns);
    lathe_cholesky_solve(k, root, size, columns);
    transpose(size, k, columns, algebra->dual);
    return true;
}

static bool check_closed(lathe_context *context, lathe_lie_algebra *algebra) {
    int64_t k = algebra->k, m = algebra->m, size = m * m;
    const double *basis = algebra->basis->data;
    double *c = algebra->structure->data, *ab = algebra->work, *ba = ab + size;
    for (int64_t i = 0; i < k && lathe_ok(context); i++)
        for (int64_t j = i + 1; j < k; j++) {
            const double *a = basis + i * size, *b = basis + j * size;
            double *x = c + (i * k + j) * k, scale = lathe_norm(size, a) * lathe_norm(size, b);
            lathe_lie_multiply(m, a, b, ab);
            lathe_lie_multiply(m, b, a, ba);
            for (int64_t at = 0; at < size; at++)
                ab[at] -= ba[at];
            if (lathe_lie_vee(algebra, ab, x) > 1e-5 * scale)
                return lathe_refuse(&context->error,
                                    "the basis is not closed under the bracket: AB - BA of "
                                    "matrices %d and %d (counting from 1) lies outside its span",
                                    (int)i + 1, (int)j + 1);
            /* Rounding dust would make the constants dense, and hide that they are halves. */
            for (int64_t l = 0; l < k; l++) {
                double dust = 1e-14 * scale / lathe_norm(size, basis + l * size);
                double half = round(2 * x[l]) / 2;
                x[l] = (fabs(x[l] - half) < dust ? half : x[l]) + 0.0;
                c[(j * k + i) * k + l] = 0.0 - x[l];
            }
        }
    return lathe_ok(context);
}

/* K's signature is read in an orthonormal basis, where it does not depend on the user's scales. */
static bool check_semisimple(lathe_context *context, lathe_lie_algebra *algebra,
                             const double *root) {
    int64_t k = algebra->k, null = 0;
    const double *c = algebra->structure->data;
    double *killing = algebra->killing->data, *half = algebra->work, *white = half + k * k;
    for (int64_t t = 0; t < algebra->bracket.count; t++) {
        const lathe_lie_term *term = &algebra->bracket.terms[t];
        for (int64_t j = 0; j < k; j++)
            killing[term->at[0] * k + j] +=
                term->value * c[(j * k + term->at[2]) * k + term->at[1]];
    }
    memcpy(half, killing, (size_t)(k * k) * sizeof *half);
    lathe_triangular_solve(k, root, k, half);
    transpose(k, k, half, white);
    lathe_triangular_solve(k, root, k, white);
    if (!lathe_symmetric_eigen(k, white, half))
        return lathe_refuse(&context->error, "the basis's numbers are too large to work with");
    double zero = 1e-7 * fmax(1, fmax(-half[0], half[k - 1]));
    for (int64_t i = 0; i < k; i++) {
        null += !(fabs(half[i]) > zero);
        algebra->positive += half[i] > zero;
    }
    return !null ||
           lathe_refuse(&context->error,
                        "it is not semisimple: its Killing form, by which the layers measure, is "
                        "zero along %d of its %d directions. Translations, as in se(3), and "
                        "multiples of the identity, as in gl(n), are such directions; keep the "
                        "rest, which for those is so3 or slN",
                        (int)null, (int)k);
}

/* The entries of a dense [a, b, out] that are not zero. */
static lathe_lie_map sparse(lathe_context *context, const double *dense, int64_t a, int64_t b,
                            int64_t out) {
    lathe_lie_map map = {{a, b, out}, 0, NULL};
    int64_t count = 0;
    for (int64_t at = 0; at < a * b * out; at++)
        count += dense[at] != 0;
    map.terms = lathe_scratch(context, count + 1, sizeof *map.terms);
    for (int64_t at = 0; map.terms && at < a * b * out; at++)
        if (dense[at] != 0)
            map.terms[map.count++] = (lathe_lie_term){
                {(int)(at / out / b), (int)(at / out % b), (int)(at % out)}, dense[at]};
    return map;
}

bool lathe_lie_algebra_make(lathe_context *context, lathe_lie_algebra *algebra,
                            lathe_tensor *basis) {
    if (!lathe_ok(context))
        return false;
    int64_t k = basis->shape[0], m = basis->shape[1], most = k > m ? k : m;
    if (basis->rank != 3 || basis->shape[2] != m || !basis->count)
        return lathe_refuse(&context->error, "a basis is k square matrices, [k, m, m], not %s",
                            lathe_shape_describe(basis->rank, basis->shape).text);
    if (k > LATHE_LIE_MOST_DIMENSIONS || m > LATHE_LIE_LARGEST_MATRIX)
        return lathe_refuse(&context->error, "a basis has at most %d matrices of at most %d rows",
                            LATHE_LIE_MOST_DIMENSIONS, LATHE_LIE_LARGEST_MATRIX);
    *algebra = (lathe_lie_algebra){
        .k = k,
        .m = m,
        .basis = basis,
        .structure = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(k, k, k), 0),
        .killing = lathe_tensor_full(context, LATHE_F64, LATHE_SHAPE(k, k), 0),
        .dual = lathe_scratch(context, k * m * m, sizeof(double)),
        .work = lathe_scratch(context, 8 * most * most, sizeof(double)),
    };
    double *root = lathe_scratch(context, k * k, sizeof *root);
    if (!lathe_ok(context) || !check_independent(context, algebra, root) ||
        !check_closed(context, algebra))
        return false;
    algebra->bracket = sparse(context, algebra->structure->data, k, k, k);
    if (!lathe_ok(context) || !check_semisimple(context, algebra, root))
        return false;
    algebra->form = sparse(context, algebra->killing->data, k, k, 1);
    lathe_set_identity(k, root);
    algebra->scaling = sparse(context, root, 1, k, k);
    return lathe_ok(context);
}

bool lathe_lie_algebra_open(lathe_context *context, lathe_lie_algebra *algebra, const char *name) {
    if (!lathe_ok(context))
        return false;
    lathe_tensor *basis = lathe_lie_basis(context, name);
    if (!lathe_ok(context))
        return lathe_error_at(&context->error, "algebra");
    return lathe_lie_algebra_make(context, algebra, basis) ||
           lathe_error_at(&context->error, "algebra: %s", lathe_path_name(name));
}
