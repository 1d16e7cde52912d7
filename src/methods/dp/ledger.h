/* A ledger: all the privacy that is spent on one data set, under one Renyi filter.
 *
 * The first line of the file fixes the data, the unit of privacy, the budget and the filter's
 * order. Each further line is a charge, with its Renyi divergence at that order. Divergences add,
 * and a charge that would take their sum past the budget is refused, so the budget holds however
 * each training was chosen (Feldman and Zrnic 2021).
 *
 * Nothing is forgotten. A charge is on disk before its steps are taken. Each line ends in a hash of
 * itself and of all before it, and FILE.head counts the lines; a ledger that disagrees with either
 * is refused. A torn line past that count was never acted on, and is dropped.
 *
 * A charge also says how much its run still plans to spend. That is held for it while it keeps a
 * lock on one byte, so that runs which start together do not each get half way; a crash frees it.
 */
#ifndef LATHE_METHODS_DP_LEDGER_H
#define LATHE_METHODS_DP_LEDGER_H

#include "base/hash.h"
#include "io/json.h"
#include "methods/dp/accountant.h"

/* Starts as {0}. End with lathe_dp_ledger_close, also after a failure. */
typedef struct {
    char *path;
    int descriptor;
    lathe_json *terms;   /* {format, id, data, privacy_unit, epsilon, delta, order} */
    lathe_json *charges; /* [{run, task, secure, time, sigma, q, steps, cost, hold, ahead}] */
    lathe_json *holds;   /* the number of a hold: what its latest charge had ahead */
    double spent;        /* the sum of the costs */
    int64_t size;        /* of the lines that have been read */
    int64_t hold;        /* this opening's number, or 0 before its first charge */
    lathe_digest check;  /* of the last line */
} lathe_dp_ledger;

/* Terms without the data and the unit. The order is the best one for a ledger that is used up by
 * trainings like `typical`. */
lathe_json *lathe_dp_ledger_terms(double epsilon, double delta, lathe_dp_phase typical);

bool lathe_dp_ledger_read(lathe_dp_ledger *ledger, const char *path, lathe_error *error);
/* For charging. If there is no ledger yet it makes one on `terms`, or refuses if they are NULL. */
bool lathe_dp_ledger_open(lathe_dp_ledger *ledger, const char *path, const lathe_json *terms,
                          lathe_error *error);
void lathe_dp_ledger_close(lathe_dp_ledger *ledger);

double lathe_dp_ledger_cost(const lathe_dp_ledger *ledger, lathe_dp_phase phase);
/* The most that the costs may add up to, and the epsilon that a sum of them comes to. */
double lathe_dp_ledger_capacity(const lathe_dp_ledger *ledger);
double lathe_dp_ledger_epsilon(const lathe_dp_ledger *ledger, double spent);

typedef struct {
    const char *run, *task;
    bool secure;
    lathe_dp_phase phase; /* negative steps give back ones that were charged and never taken */
    double ahead;         /* the cost of what is planned after it */
} lathe_dp_charge;

/* False if it does not fit, or after a failure. An opening's first charge must fit with all that is
 * ahead, or else it is an error; a later one that does not fit is none. */
bool lathe_dp_ledger_charge(lathe_dp_ledger *ledger, const lathe_dp_charge *charge,
                            lathe_error *error);

#endif
