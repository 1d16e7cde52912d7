/* A run's dealings with the ledger that its key `ledger` names. Without one, all of this succeeds
 * and does nothing.
 *
 * A replay never opens the ledger: it gets each outcome from the journal. A seeded run that resumes
 * repeats its noise, so it does not pay again for a block that it paid for. Every other step is
 * paid for, those of a fork and of a resumed secure run included. */
#ifndef LATHE_METHODS_DP_PAYER_H
#define LATHE_METHODS_DP_PAYER_H

#include "learn/dataset.h"
#include "methods/dp/ledger.h"
#include "run/run.h"

/* Starts as {0}. End with lathe_dp_ledger_close on `ledger`, also after a failure. */
typedef struct {
    lathe_run *run; /* NULL without a ledger */
    lathe_dp_ledger ledger;
    bool refundable; /* this attempt paid for the latest steps itself */
} lathe_dp_payer;

/* For a task's `prepare`: checks the ledger's keys, and anchors its path. */
bool lathe_dp_payer_prepare(lathe_config *config, lathe_error *error);
/* `delta` and `typical` serve a new ledger. Failures go into the run's error, here and below. */
bool lathe_dp_payer_open(lathe_dp_payer *payer, lathe_run *run, const lathe_dataset *data,
                         double delta, lathe_dp_phase typical);
/* Pays for `now`, and has the ledger hold what `ahead` will cost. False if the ledger refuses. */
bool lathe_dp_pay(lathe_dp_payer *payer, lathe_dp_phase now, const lathe_dp_course *ahead);
/* Gives back steps of the latest payment that will never be taken. */
void lathe_dp_refund(lathe_dp_payer *payer, lathe_dp_phase unused);
/* The results ledger_epsilon, ledger_delta, ledger_spent and ledger_share_left. */
void lathe_dp_payer_report(lathe_dp_payer *payer);
/* The same for a ledger whose costs add up to `spent`. */
void lathe_dp_report_balance(lathe_run *run, const lathe_dp_ledger *ledger, double spent);

#endif
