/* A scaling law, and what it rests on.
 *
 *     L(N, D) = E + A / N^alpha + B / D^beta
 *
 * N is parameters, D is training tokens and L is the loss in nats a token. */
#ifndef LATHE_METHODS_SCALE_LAW_H
#define LATHE_METHODS_SCALE_LAW_H

#include "io/json.h"

enum { LATHE_SCALE_COEFFICIENTS = 5 };

typedef union {
    struct {
        double a, b, e, alpha, beta;
    };
    double at[LATHE_SCALE_COEFFICIENTS];
} lathe_scale_law;

/* As keys, results and members of a law's file, in the order of `at`. */
extern const char *const lathe_scale_coefficient_names[LATHE_SCALE_COEFFICIENTS];

double lathe_scale_loss(const lathe_scale_law *law, double params, double tokens);
/* Whether the loss falls with both size and data, as planning needs. */
bool lathe_scale_law_falls(const lathe_scale_law *law);
char *lathe_scale_law_text(const lathe_scale_law *law); /* "L = 1.69 + 406.4/N^0.336 + ..." */

typedef struct {
    double low, high;
} lathe_scale_span;

enum { LATHE_SCALE_PARAMS, LATHE_SCALE_TOKENS, LATHE_SCALE_RATIO, LATHE_SCALE_AXES };

/* A law with its uncertainty and its reach. Starts as {0}; end with lathe_scale_evidence_free. */
typedef struct {
    lathe_scale_law law;
    char *name; /* "chinchilla", "runs.csv"; may be a user's text */
    lathe_scale_law *draws;
    size_t draw_count;
    lathe_scale_span fitted[LATHE_SCALE_AXES]; /* of N, D and D/N; 0 to infinity where unknown */
    bool identifiable;
} lathe_scale_evidence;

#define LATHE_SCALE_LAW_NAMES "chinchilla,epoch,sardana"
/* False if it is none of those names. */
bool lathe_scale_evidence_named(lathe_scale_evidence *evidence, const char *name);
bool lathe_scale_evidence_load(lathe_scale_evidence *evidence, const char *path,
                               lathe_error *error);
bool lathe_scale_evidence_save(const lathe_scale_evidence *evidence, const char *path,
                               lathe_error *error);
lathe_scale_evidence lathe_scale_evidence_copy(const lathe_scale_evidence *evidence);
void lathe_scale_evidence_free(lathe_scale_evidence *evidence);
/* NULL if a model lies among the fitted runs, or else words for how it leaves them. */
char *lathe_scale_beyond(const lathe_scale_evidence *evidence, double params, double tokens);

/* The 2.5 and 97.5 percentiles of at least one value. Sorts them. */
lathe_scale_span lathe_scale_interval(double *values, size_t count);
/* The same of one coefficient, over at least one draw. */
lathe_scale_span lathe_scale_coefficient_interval(const lathe_scale_evidence *evidence, int which);

#endif
