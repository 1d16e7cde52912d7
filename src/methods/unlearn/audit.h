/* How much a model still knows of the deleted rows. */
#ifndef LATHE_UNLEARN_AUDIT_H
#define LATHE_UNLEARN_AUDIT_H

#include "methods/unlearn/objective.h"

typedef enum {
    LATHE_UNLEARN_FORGET,
    LATHE_UNLEARN_RETAIN,
    LATHE_UNLEARN_TEST,
    LATHE_UNLEARN_SETS,
} lathe_unlearn_set;

typedef enum { /* the accuracies are in the order of the sets */
               LATHE_UNLEARN_MIA_AUC = LATHE_UNLEARN_SETS,
               LATHE_UNLEARN_MIA_PAIR_AUC,
               LATHE_UNLEARN_LOSS_FORGET,
               LATHE_UNLEARN_RELEARN_STEPS,
               LATHE_UNLEARN_SECONDS,
               LATHE_UNLEARN_MEASURES,
} lathe_unlearn_measure;

extern const char *const lathe_unlearn_measure_names[LATHE_UNLEARN_MEASURES];

/* A model's log probabilities [rows, classes] on a set of rows. */
typedef struct {
    const double *log_p;
    const int64_t *labels;
    int64_t count, classes;
} lathe_unlearn_answers;

/* A temporary; it has no rows after a failure. */
lathe_unlearn_answers lathe_unlearn_ask(const lathe_unlearn_objective *f, lathe_unlearn_rows rows);
double lathe_unlearn_row_loss(const lathe_unlearn_answers *answers, int64_t row);
bool lathe_unlearn_row_is_right(const lathe_unlearn_answers *answers, int64_t row);
double lathe_unlearn_accuracy(const lathe_unlearn_answers *answers); /* NaN without rows */
/* The losses, in rising order, of the rows whose label occurs in `like`: a temporary. */
double *lathe_unlearn_sorted_losses(lathe_context *context, const lathe_unlearn_answers *answers,
                                    const lathe_unlearn_answers *like, int64_t *count);

/* Fills all measures but the seconds; NaN where rows are lacking, and for the steps of relearning
 * unless none is needed. `original` is the same model's answers before unlearning, on each set. */
void lathe_unlearn_audit(const lathe_unlearn_objective *f, const lathe_unlearn_rows *sets,
                         const lathe_unlearn_answers *original, lathe_rng rng, double *measures);

#endif
