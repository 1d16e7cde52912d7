/* Scoring formulas: trees over the leaves W, G and X. A formula is a plain value; copy it freely.
 */
#ifndef LATHE_METHODS_PRUNE_FORMULA_H
#define LATHE_METHODS_PRUNE_FORMULA_H

#include "io/json.h"
#include "tensor/context.h"

typedef enum {
    LATHE_OP_W,
    LATHE_OP_G,
    LATHE_OP_X,
    LATHE_OP_NUMBER,
    LATHE_OP_ADD,
    LATHE_OP_SUB,
    LATHE_OP_MUL,
    LATHE_OP_DIV,
    LATHE_OP_SQR,
    LATHE_OP_NEG,
    LATHE_OP_ABS,
    LATHE_OP_TANH,
    LATHE_OP_SQRT,
    LATHE_OP_LOG,
    LATHE_OP_EXP,
    LATHE_OP_MMS,
    LATHE_OP_ZSN,
    LATHE_OP_NORM1,
    LATHE_OP_NORM2,
    LATHE_OP_ROWSUM,
    LATHE_OP_COLSUM,
    LATHE_OP_COUNT,
} lathe_formula_op;

enum { LATHE_FORMULA_MOST_NODES = 256 };

typedef struct {
    lathe_formula_op op;
    double number; /* of LATHE_OP_NUMBER; else 0 */
} lathe_formula_node;

/* In prefix order, so a subtree is a run of nodes that starts with its root. */
typedef struct {
    int count;
    lathe_formula_node nodes[LATHE_FORMULA_MOST_NODES];
} lathe_formula;

const char *lathe_formula_op_name(lathe_formula_op op); /* "W", "+", "mms" */
int lathe_formula_arity(lathe_formula_op op);
/* The index just past the subtree that starts at `at`. */
int lathe_formula_end(const lathe_formula *formula, int at);
int lathe_formula_depth(const lathe_formula *formula); /* in edges */
bool lathe_formula_uses(const lathe_formula *formula, lathe_formula_op op);
/* These two are false, and change nothing, if the nodes would not fit. */
bool lathe_formula_add(lathe_formula *formula, lathe_formula_op op, double number);
/* Replaces the subtree at `at` with the donor's subtree at `from`. The donor may be `formula`. */
bool lathe_formula_graft(lathe_formula *formula, int at, const lathe_formula *donor, int from);

/* Infix text, in which magnitude, wanda and pruner_zero stand for their formulas. Errors give the
 * column. */
bool lathe_formula_parse(lathe_formula *formula, const char *text, lathe_error *error);
/* A tree in the authors' layout. Their X is our sqr(X), and their div(a, b) our a/norm2(b). */
bool lathe_formula_import(lathe_formula *formula, const lathe_json *tree, lathe_error *error);
/* What a user gave as a metric: infix text, or the path of a .json tree or a .txt formula. */
bool lathe_formula_read(lathe_formula *formula, const char *metric, lathe_error *error);
bool lathe_formula_is_file(const char *metric);
/* Text that parses back to the same tree. The caller frees it. */
char *lathe_formula_text(const lathe_formula *formula);

/* Cancels opposing operations. Some rules hold only for positive values. */
void lathe_formula_simplify(lathe_formula *formula);

/* One matrix as [rows = outputs, columns = inputs]. */
typedef struct {
    int64_t rows, columns;
    const float *w; /* the weights with their signs; the leaf W is their size */
    const float *g; /* [rows, columns]; may be NULL unless the formula uses G */
    const float *x; /* [columns]; may be NULL unless the formula uses X */
} lathe_prune_leaves;

/* Fills scores[rows, columns], which may come out NaN or infinite. Any thread may call it with a
 * context of its own, whose cancel flag it polls and whose arena it leaves as it was. */
bool lathe_formula_score(lathe_context *context, const lathe_formula *formula,
                         const lathe_prune_leaves *leaves, float *scores);

#endif
