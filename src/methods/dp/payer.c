#include "methods/dp/payer.h"

#include "base/number.h"
#include "methods/dp/tasks.h"
#include "run/spending.h"

#include <math.h>

/* The path is text, and no input or output: it changes between runs, and a fork must keep it. */
const lathe_param lathe_dp_ledger_params[] = {
    {"ledger", LATHE_TEXT, NULL, "a file that adds up all spending on this data, and caps it",
     .flags = LATHE_FRESH},
    {"ledger_epsilon", LATHE_NUMBER, NULL, "the whole budget of a new ledger",
     LATHE_LOG | LATHE_FRESH, .range = "(0,inf)"},
    {"ledger_delta", LATHE_NUMBER, NULL, "the delta of a new ledger", LATHE_LOG | LATHE_FRESH,
     .range = "(0,1)", .automatic = "delta"},
    {0},
};

bool lathe_dp_payer_prepare(lathe_config *config, lathe_error *error) {
    if (!lathe_config_has(config, "ledger"))
        return (!lathe_config_has(config, "ledger_epsilon") &&
                !lathe_config_has(config, "ledger_delta")) ||
               lathe_refuse(error, "ledger: name the file that the ledger's budget is for");
    char *path = lathe_path_absolute(lathe_config_text(config, "ledger"));
    lathe_json_set_text(config->values, "ledger", path);
    lathe_json_set_text(config->given, "ledger", path);
    free(path);
    return true;
}

/* Opening. */

typedef struct {
    lathe_dp_payer *payer;
    const lathe_dataset *data;
    double delta;
    lathe_dp_phase typical;
    bool may_make;
} opening;

/* A built-in name, or the hashes of the files. NULL after a failure. */
static char *identify(const lathe_dataset *data, lathe_error *error) {
    if (data->builtin)
        return lathe_copy(data->name);
    lathe_strings hashes = {0};
    lathe_digest digest;
    for (size_t i = 0; i < data->files.count; i++)
        if (lathe_hash_file(data->files.items[i], &digest, error))
            lathe_strings_add(&hashes, digest.hex);
    if (!data->files.count)
        lathe_refuse(error, "a ledger cannot recognise data from a pipe; give a file");
    char *identity = error->code ? NULL : lathe_strings_join(&hashes, "+");
    lathe_strings_free(&hashes);
    return identity;
}

static bool check_terms(const lathe_dp_payer *payer, const char *identity, const char *unit,
                        lathe_error *error) {
    static const char *const keys[] = {"ledger_epsilon", "ledger_delta"};
    const lathe_json *terms = payer->ledger.terms;
    const char *path = payer->ledger.path, *kept = lathe_json_get_text(terms, "privacy_unit", NULL);
    if (!lathe_same(lathe_json_get_text(terms, "data", NULL), identity))
        return lathe_refuse(error, "%s is for other data: '%s', as it was when the ledger began",
                            path, lathe_json_get_text(terms, "data_name", ""));
    if (!lathe_same(kept, unit))
        return lathe_refuse(error, "%s counts privacy by %s%s, and this run's privacy_unit differs",
                            path, kept ? "privacy_unit=" : "row", kept ? kept : "");
    for (size_t i = 0; i < LATHE_COUNT(keys); i++) {
        double asked = lathe_config_number(lathe_run_config(payer->run), keys[i]);
        double fixed = lathe_json_get_number(terms, keys[i] + strlen("ledger_"), NAN);
        if (!isnan(asked) && asked != fixed)
            return lathe_refuse(error,
                                "%s began with %s=%s, which cannot change; leave the key out", path,
                                keys[i], lathe_format_exact(fixed).text);
    }
    return true;
}

static lathe_json *open_ledger(void *context, lathe_error *error) {
    const opening *asked = context;
    const lathe_config *config = lathe_run_config(asked->payer->run);
    const char *unit = asked->data->privacy_unit;
    char *identity = identify(asked->data, error);
    lathe_json *terms = NULL;
    if (asked->may_make && lathe_config_has(config, "ledger_epsilon")) {
        terms = lathe_dp_ledger_terms(
            lathe_config_number(config, "ledger_epsilon"),
            lathe_json_get_number(config->values, "ledger_delta", asked->delta), asked->typical);
        lathe_json_set_text(terms, "data", identity);
        lathe_json_set_text(terms, "data_name", lathe_path_name(asked->data->name));
        lathe_json_set_text(terms, "privacy_unit", unit);
        if (!(lathe_dp_ledger_capacity(&(lathe_dp_ledger){.terms = terms}) > 0))
            lathe_refuse(error, "ledger_epsilon is too small for one step of this run");
    }
    lathe_dp_ledger *ledger = &asked->payer->ledger;
    bool ok = !error->code &&
              lathe_dp_ledger_open(ledger, lathe_config_text(config, "ledger"), terms, error) &&
              check_terms(asked->payer, identity, unit, error);
    lathe_json_free(terms);
    free(identity);
    return ok ? lathe_json_copy(ledger->terms) : NULL;
}

bool lathe_dp_payer_open(lathe_dp_payer *payer, lathe_run *run, const lathe_dataset *data,
                         double delta, lathe_dp_phase typical) {
    lathe_error *error = lathe_run_error(run);
    if (error->code || !lathe_config_has(lathe_run_config(run), "ledger"))
        return !error->code;
    payer->run = run;
    /* A fork or a resume that started a ledger afresh would wipe out what its family spent. */
    opening asked = {payer, data, delta, typical, !lathe_run_parent(run)};
    const lathe_json *terms = lathe_effect(run, "ledger", open_ledger, &asked);
    if (terms && lathe_run_is_replay(run)) {
        payer->ledger.terms = lathe_json_copy(terms);
    } else if (terms && !payer->ledger.terms) {
        asked.may_make = false;
        lathe_json *present = open_ledger(&asked, error);
        if (present && !lathe_json_equal(present, terms))
            lathe_refuse(error, "%s is not the ledger that the run began with", payer->ledger.path);
        lathe_json_free(present);
    }
    if (error->code)
        return lathe_error_at(error, "ledger");
    if (!lathe_run_is_secure(run))
        lathe_warn(run, "the ledger is charged, but it cannot cover a seeded run: keep all that "
                        "this run makes as secret as the data");
    return true;
}

/* Paying. */

typedef struct {
    lathe_dp_payer *payer;
    lathe_dp_phase phase;
    double ahead;
    bool tried;
} payment;

static bool pay(payment *due, lathe_error *error) {
    lathe_run *run = due->payer->run;
    lathe_dp_charge charge = {lathe_run_id(run), lathe_run_config(run)->task->name,
                              lathe_run_is_secure(run), due->phase, due->ahead};
    if (error->code)
        return false;
    due->tried = true;
    due->payer->refundable = lathe_dp_ledger_charge(&due->payer->ledger, &charge, error);
    return error->code ? lathe_error_at(error, "ledger") : due->payer->refundable;
}

/* The outcome is the id of the run that paid, or null if the ledger had too little. */
static lathe_json *pay_once(void *context, lathe_error *error) {
    payment *due = context;
    bool paid = pay(due, error);
    return error->code ? NULL : lathe_json_string(paid ? lathe_run_id(due->payer->run) : NULL);
}

bool lathe_dp_pay(lathe_dp_payer *payer, lathe_dp_phase now, const lathe_dp_course *ahead) {
    lathe_run *run = payer->run;
    if (!run)
        return true;
    payment due = {payer, now, 0, false};
    for (size_t i = 0; i < ahead->count; i++)
        due.ahead += lathe_dp_ledger_cost(&payer->ledger, ahead->phases[i]);
    payer->refundable = false;
    if (lathe_run_is_secure(run))
        return pay(&due, lathe_run_error(run));
    char *name = lathe_format("pay %.0f steps at sigma %s, q %s", now.steps,
                              lathe_format_exact(now.sigma).text, lathe_format_exact(now.q).text);
    const char *paid_by = lathe_json_to_text(lathe_effect(run, name, pay_once, &due), NULL);
    free(name);
    if (due.tried || lathe_run_is_replay(run) || lathe_same(paid_by, lathe_run_id(run)))
        return paid_by;
    return pay(&due, lathe_run_error(run)); /* that outcome came with the parent's journal */
}

void lathe_dp_refund(lathe_dp_payer *payer, lathe_dp_phase unused) {
    unused.steps = -unused.steps;
    if (payer->refundable && unused.steps < 0)
        pay(&(payment){.payer = payer, .phase = unused}, lathe_run_error(payer->run));
    payer->refundable = false;
}

/* The balance. */

void lathe_dp_report_balance(lathe_run *run, const lathe_dp_ledger *ledger, double spent) {
    lathe_result(run, "ledger_epsilon", lathe_json_get_number(ledger->terms, "epsilon", NAN));
    lathe_result(run, "ledger_delta", lathe_json_get_number(ledger->terms, "delta", NAN));
    lathe_result(run, "ledger_spent", lathe_dp_ledger_epsilon(ledger, spent));
    lathe_result(run, "ledger_share_left", fmax(1 - spent / lathe_dp_ledger_capacity(ledger), 0));
}

static lathe_json *balance(void *ledger, lathe_error *error) {
    (void)error;
    return lathe_json_number(((const lathe_dp_ledger *)ledger)->spent);
}

void lathe_dp_payer_report(lathe_dp_payer *payer) {
    lathe_run *run = payer->run;
    if (!run || lathe_stopping(run))
        return;
    /* Journalled for a replay's sake. A fork may have inherited an older one. */
    const lathe_json *recorded = lathe_effect(run, "balance", balance, &payer->ledger);
    if (recorded)
        lathe_dp_report_balance(run, &payer->ledger,
                                lathe_run_is_replay(run) ? recorded->number : payer->ledger.spent);
}
