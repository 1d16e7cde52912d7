/* Evaluates a formula on one matrix. A value keeps only the axes along which it varies, so a
 * subtree of X alone costs one row. Every value owns its numbers, and operators work in place. */
#include "methods/prune/formula.h"

#include "tensor/kernels.h"

#include <math.h>

typedef struct {
    int64_t rows, columns; /* each the matrix's, or 1 */
    float *data;
} value;

typedef struct {
    lathe_context *context;
    const lathe_formula *formula;
    const lathe_prune_leaves *leaves;
    const lathe_kernels *f32;
    int at;
    float *spare[LATHE_FORMULA_MOST_NODES + 1]; /* whole matrices that are free again */
    int spare_count;
} evaluator;

enum { BAND_NUMBERS = 1 << 14 };
enum { LANES = 8 }; /* loops of this fixed length become vector code at -O2 */

#define MAP_IN_PLACE(data, count, expression)                                                      \
    do {                                                                                           \
        int64_t at = 0;                                                                            \
        for (; at + LANES <= (count); at += LANES)                                                 \
            for (int lane = 0; lane < LANES; lane++) {                                             \
                float x = (data)[at + lane];                                                       \
                (data)[at + lane] = (expression);                                                  \
            }                                                                                      \
        for (; at < (count); at++) {                                                               \
            float x = (data)[at];                                                                  \
            (data)[at] = (expression);                                                             \
        }                                                                                          \
    } while (0)

static bool is_whole(const evaluator *e, value v) {
    return v.rows == e->leaves->rows && v.columns == e->leaves->columns;
}

static value make(evaluator *e, int64_t rows, int64_t columns) {
    value v = {rows, columns, NULL};
    v.data = is_whole(e, v) && e->spare_count
                 ? e->spare[--e->spare_count]
                 : lathe_arena_alloc(&e->context->arena, (size_t)(rows * columns), sizeof(float),
                                     &e->context->error);
    return v;
}

static void drop(evaluator *e, value v) {
    if (is_whole(e, v))
        e->spare[e->spare_count++] = v.data;
}

static value leaf(evaluator *e, lathe_formula_node node) {
    const lathe_prune_leaves *leaves = e->leaves;
    float number = (float)node.number;
    const float *sources[] = {leaves->w, leaves->g, leaves->x, &number};
    if (!sources[node.op]) {
        lathe_fail(&e->context->error, LATHE_FAILED, "the leaf %s has not been measured",
                   lathe_formula_op_name(node.op));
        return (value){0};
    }
    value v = make(e, node.op <= LATHE_OP_G ? leaves->rows : 1,
                   node.op <= LATHE_OP_X ? leaves->columns : 1);
    if (v.data) /* the other leaves are never negative */
        e->f32->abs(v.rows * v.columns, sources[node.op], v.data);
    return v;
}

static value combine(evaluator *e, lathe_formula_op op, value a, value b) {
    lathe_binary_kernel *kernels[] = {e->f32->add, e->f32->sub, e->f32->mul, e->f32->div};
    if (op == LATHE_OP_DIV)
        MAP_IN_PLACE(b.data, b.rows * b.columns, fabsf(x) < 1e-12f ? 1e-12f : x);
    int64_t rows = a.rows > b.rows ? a.rows : b.rows;
    int64_t columns = a.columns > b.columns ? a.columns : b.columns;
    value out = a.rows == rows && a.columns == columns   ? a
                : b.rows == rows && b.columns == columns ? b
                                                         : make(e, rows, columns);
    for (int64_t i = 0; out.data && i < rows; i++)
        kernels[op - LATHE_OP_ADD](columns, a.data + (a.rows > 1 ? i * a.columns : 0),
                                   a.columns == columns, b.data + (b.rows > 1 ? i * b.columns : 0),
                                   b.columns == columns, out.data + i * columns);
    if (out.data != a.data)
        drop(e, a);
    if (out.data != b.data)
        drop(e, b);
    return out;
}

/* The least and the greatest. Both are NaN if a number is not finite. */
static void find_range(const evaluator *e, const float *data, int64_t count, float range[2]) {
    enum { WIDTH = 256 };
    float least[WIDTH], most[WIDTH];
    int64_t width = count < WIDTH ? count : WIDTH;
    e->f32->fill(width, data[0], least);
    e->f32->fill(width, data[0], most);
    for (int64_t at = 0; at < count; at += width) {
        int64_t part = count - at < width ? count - at : width;
        e->f32->minimum(part, least, 1, data + at, 1, least);
        e->f32->maximum(part, most, 1, data + at, 1, most);
    }
    range[0] = range[1] = data[0];
    for (int64_t i = 0; i < width; i++) {
        if (!isfinite(least[i]) || !isfinite(most[i])) {
            range[0] = range[1] = NAN;
            return;
        }
        range[0] = fminf(range[0], least[i]);
        range[1] = fmaxf(range[1], most[i]);
    }
}

/* In double, as the squares of large scores overflow a float. */
static double sum_squares(const float *data, int64_t count, double centre) {
    double lanes[LANES] = {0}, total = 0;
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += (data[at + lane] - centre) * (data[at + lane] - centre);
    for (; at < count; at++)
        total += (data[at] - centre) * (data[at] - centre);
    for (int lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    return total;
}

/* mms and zsn. */
static void standardise(evaluator *e, lathe_formula_op op, value v) {
    int64_t count = v.rows * v.columns;
    float range[2];
    find_range(e, v.data, count, range);
    if (range[0] == range[1]) {
        e->f32->fill(count, 0, v.data);
        return;
    }
    float centre = range[0], spread = range[1] - range[0];
    if (op == LATHE_OP_ZSN) {
        double all = (double)(e->leaves->rows * e->leaves->columns);
        double mean = e->f32->sum(count, v.data) / (double)count;
        centre = (float)mean;
        spread = (float)sqrt(sum_squares(v.data, count, mean) / (double)count * all / (all - 1));
    }
    e->f32->sub(count, v.data, 1, &centre, 0, v.data);
    e->f32->div(count, v.data, 1, &spread, 0, v.data);
}

/* Sums count each number as often as broadcasting would repeat it. */
static value reduce(evaluator *e, lathe_formula_op op, value v) {
    int64_t count = v.rows * v.columns;
    double down = (double)e->leaves->rows / (double)v.rows;
    double across = (double)e->leaves->columns / (double)v.columns;
    value out = make(e, op == LATHE_OP_ROWSUM ? v.rows : 1, op == LATHE_OP_COLSUM ? v.columns : 1);
    if (!out.data)
        return out;
    if (op == LATHE_OP_NORM1) {
        e->f32->abs(count, v.data, v.data);
        out.data[0] = (float)(down * across * e->f32->sum(count, v.data));
    } else if (op == LATHE_OP_NORM2) {
        out.data[0] = (float)sqrt(down * across * sum_squares(v.data, count, 0));
    } else if (op == LATHE_OP_ROWSUM) {
        for (int64_t i = 0; i < v.rows; i++)
            out.data[i] = (float)(across * e->f32->sum(v.columns, v.data + i * v.columns));
    } else {
        e->f32->column_sums(v.rows, v.columns, v.data, out.data);
        e->f32->scale(v.columns, down, out.data, out.data);
    }
    drop(e, v);
    return out;
}

static value apply(evaluator *e, lathe_formula_op op, value v) {
    const lathe_kernels *f32 = e->f32;
    int64_t count = v.rows * v.columns;
    if (op >= LATHE_OP_NORM1)
        return reduce(e, op, v);
    if (op >= LATHE_OP_MMS) {
        standardise(e, op, v);
        return v;
    }
    if (op == LATHE_OP_SQRT || op == LATHE_OP_LOG)
        f32->abs(count, v.data, v.data);
    if (op == LATHE_OP_LOG)
        f32->add(count, v.data, 1, &(float){0.001f}, 0, v.data);
    if (op == LATHE_OP_EXP)
        f32->minimum(count, v.data, 1, &(float){80}, 0, v.data);
    lathe_unary_kernel *kernels[] = {f32->square, f32->neg, f32->abs, f32->tanh,
                                     f32->sqrt,   f32->log, f32->exp};
    kernels[op - LATHE_OP_SQR](count, v.data, v.data);
    return v;
}

static value evaluate(evaluator *e);

/* The node after the subtree at `at`. `*local` is cleared if one of its numbers depends on more
 * than its own entry of the leaves. */
static int skip(const lathe_formula *formula, int at, bool *local) {
    for (int wanted = 1; wanted > 0; at++) {
        wanted += lathe_formula_arity(formula->nodes[at].op) - 1;
        if (lathe_formula_arity(formula->nodes[at].op) == 1 &&
            formula->nodes[at].op >= LATHE_OP_MMS)
            *local = false;
    }
    return at;
}

/* Combines a whole matrix, in place, with the local subtree at `at`, which is evaluated a few rows
 * at a time. Fresh memory for a second whole matrix would cost more than all the arithmetic. */
static value combine_in_bands(evaluator *e, lathe_formula_op op, value whole, int at,
                              bool whole_is_left) {
    const lathe_prune_leaves *all = e->leaves;
    int64_t height = BAND_NUMBERS / all->columns + 1;
    for (int64_t top = 0; top < all->rows && lathe_ok(e->context); top += height) {
        int64_t first = top * all->columns;
        lathe_prune_leaves leaves = {all->rows - top < height ? all->rows - top : height,
                                     all->columns, all->w ? all->w + first : NULL,
                                     all->g ? all->g + first : NULL, all->x};
        lathe_arena_mark mark = lathe_arena_here(&e->context->arena);
        evaluator band = {e->context, e->formula, &leaves, e->f32, .at = at};
        value own = {leaves.rows, leaves.columns, whole.data + first}, out = evaluate(&band);
        if (out.data)
            out = whole_is_left ? combine(&band, op, own, out) : combine(&band, op, out, own);
        if (out.data && out.data != own.data)
            memcpy(own.data, out.data, (size_t)(own.rows * own.columns) * sizeof(float));
        lathe_arena_release(&e->context->arena, mark);
    }
    return lathe_ok(e->context) ? whole : (value){0};
}

/* An operand that is local goes second, so that it can go in bands. */
static value evaluate_both(evaluator *e, lathe_formula_op op) {
    bool local[] = {true, true};
    int starts[] = {e->at, skip(e->formula, e->at, &local[0])};
    int end = skip(e->formula, starts[1], &local[1]), lead = local[0] && !local[1];
    e->at = starts[lead];
    value first = evaluate(e), out = first;
    e->at = starts[!lead];
    if (first.data && local[!lead] && is_whole(e, first) &&
        (first.rows - 1) * first.columns > 2 * (int64_t)BAND_NUMBERS)
        out = combine_in_bands(e, op, first, e->at, !lead);
    else if (first.data && (out = evaluate(e)).data)
        out = lead ? combine(e, op, out, first) : combine(e, op, first, out);
    e->at = end;
    return out;
}

/* No data after a failure. */
static value evaluate(evaluator *e) {
    lathe_formula_node node = e->formula->nodes[e->at++];
    if (!lathe_ok(e->context))
        return (value){0};
    if (lathe_formula_arity(node.op) == 0)
        return leaf(e, node);
    if (lathe_formula_arity(node.op) == 2)
        return evaluate_both(e, node.op);
    value a = evaluate(e);
    return a.data ? apply(e, node.op, a) : a;
}

bool lathe_formula_score(lathe_context *context, const lathe_formula *formula,
                         const lathe_prune_leaves *leaves, float *scores) {
    lathe_arena_mark mark = lathe_arena_here(&context->arena);
    evaluator e = {context, formula, leaves, lathe_kernels_of(LATHE_F32), 0, {scores}, 1};
    value v = evaluate(&e);
    int64_t columns = leaves->columns;
    for (int64_t i = 0; v.data && v.data != scores && i < leaves->rows; i++) {
        const float *row = v.data + (v.rows > 1 ? i * v.columns : 0);
        if (v.columns == columns)
            memcpy(scores + i * columns, row, (size_t)columns * sizeof *row);
        else
            e.f32->fill(columns, *row, scores + i * columns);
    }
    lathe_arena_release(&context->arena, mark);
    return v.data != NULL;
}
