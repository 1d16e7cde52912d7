/* The two functions that OTM trains together, and their gradients, written out by hand.
 *
 * The imputer g completes a table, X = X0 + M * g(X0), where X0 has 0 in the gaps and M has 1. The
 * causal model f predicts each column from the others, Y = f(X). Their parameters are one vector:
 *
 *     [ edges: d x d x group | the rest of f | g ]
 *
 * The edge i -> j owns `group` numbers, whose sum of squares is its strength: one weight in the
 * linear model, and the weights from input i into column j's hidden units in the MLP. So a learner
 * (learner.h) needs to know nothing else about either. With no gaps there is no g, and no D.
 *
 * A model lives in its context's arena, and points at the table that it was made for. */
#ifndef LATHE_METHODS_OTM_MODEL_H
#define LATHE_METHODS_OTM_MODEL_H

#include "methods/otm/discrepancy.h"
#include "methods/otm/scratch.h"
#include "tensor/kernels.h"

typedef struct {
    int64_t rows, width;
    const double *x; /* rows x width, roughly centred, with NaN in the gaps */
    /* For a linear model, the width x width covariance to use in place of `x`; or NULL. */
    const double *moment;
} lathe_otm_sample;

typedef struct {
    int64_t hidden; /* units for each column; 0 for the linear model */
    lathe_otm_discrepancy discrepancy;
} lathe_otm_shape;

/* What an evaluation is for. With the imputer held, its gradient is left at zero, and the linear
 * model reuses the table that it completed last. */
typedef enum { LATHE_OTM_JOINT, LATHE_OTM_IMPUTER_HELD } lathe_otm_scope;

typedef struct lathe_otm_model lathe_otm_model;

typedef struct {
    /* Sets the sizes, and allocates `scratch`. */
    void (*lay_out)(lathe_otm_model *model, lathe_context *context);
    void (*start)(lathe_otm_model *model,
                  lathe_rng *rng); /* first values that are not 0; or NULL */
    /* g of the first `count` rows of `known`, without its noise. */
    const double *(*impute)(lathe_otm_model *model, int64_t count);
    double (*evaluate)(lathe_otm_model *model, double eta, lathe_otm_scope scope);
} lathe_otm_family;

extern const lathe_otm_family lathe_otm_linear, lathe_otm_mlp;

struct lathe_otm_model {
    const lathe_otm_family *family;
    const lathe_kernels *f64;
    lathe_otm_sample sample;
    lathe_otm_shape shape;
    bool has_gaps;
    double *deviation; /* [d] of each column's observed values; 1 for a constant */
    double bandwidth;

    int64_t group, edge_size, causal_size, size; /* each size includes the one before */
    double *parameters, *gradient;               /* [size] */

    int64_t batch;                /* rows a step */
    bool loaded;                  /* whether the batch holds the sample's own rows, in order */
    double *known, *gaps;         /* batch x d: X0 and M */
    double *noise;                /* batch x d standard normals, where g draws any */
    int64_t pair_count, *pairs;   /* the rows of the batch that D compares */
    double *points, *point_slope; /* 2 pair_count x d: those rows of X, then of Y; eta dD/d them */
    double *pair_work;
    void *scratch; /* the family's */

    double fit, discrepancy; /* of the last evaluation */
};

/* NULL after a failure. */
lathe_otm_model *lathe_otm_model_new(lathe_context *context, lathe_otm_sample sample,
                                     lathe_otm_shape shape, lathe_rng *rng);
/* Draws the rows and the noise that evaluations use until the next call. */
void lathe_otm_model_draw(lathe_otm_model *model, lathe_rng *rng);
/* fit + eta D (+ the MLP's weight decay), with its gradient in `gradient`. */
double lathe_otm_model_evaluate(lathe_otm_model *model, double eta, lathe_otm_scope scope);

void lathe_otm_model_strengths(const lathe_otm_model *model, double *strengths); /* d x d */
/* d x d: signed in the linear model, and the root of the strength in the MLP. */
void lathe_otm_model_weights(const lathe_otm_model *model, double *weights);
/* Completes any rows of the model's width. Draw again before the next evaluation. */
void lathe_otm_model_fill(lathe_otm_model *model, int64_t rows, const double *x, double *filled);

/* For the families. */

/* Copies the rows that D compares from a batch x d matrix to `out`. */
void lathe_otm_gather_pairs(const lathe_otm_model *model, const double *batch, double *out);
/* Adds `rows` to the same rows of such a matrix. */
void lathe_otm_scatter_pairs(const lathe_otm_model *model, const double *rows, double *batch);
/* Sets `discrepancy` and `point_slope` from `points`. */
void lathe_otm_compare_pairs(lathe_otm_model *model, double eta);

#endif
