/* dp.ledger: what a ledger has spent, on what, and what is left. */
#include "base/number.h"
#include "io/dictionary.h"
#include "methods/dp/payer.h"
#include "methods/dp/tasks.h"
#include "run/reporting.h"

static const lathe_param params[] = {
    {"ledger", LATHE_INPUT, NULL, "the file that dp.train or dp.plan was given as its ledger",
     LATHE_ESSENTIAL, .automatic = "a generated one"},
    {0},
};

static const lathe_view_spec views[] = {
    {"spending", "share of the budget by run", .overview = true},
    {"runs", "runs that were charged", .overview = true},
    {0},
};

/* Three made-up trainings, in a file among the run's artefacts. */
static const char *generate(lathe_run *run) {
    static const lathe_dp_charge charges[] = {{"first", "dp.plan", true, {2, 0.01, 3000}, 0},
                                              {"second", "dp.train", true, {1.2, 0.01, 2000}, 0},
                                              {"third", "dp.train", true, {1.5, 0.02, 1000}, 0}};
    const char *path = lathe_artifact(run, "ledger", "generated.jsonl");
    lathe_stage_open(run, "generate");
    if (lathe_stage_enter(run)) {
        lathe_dp_ledger ledger;
        lathe_json *terms = lathe_dp_ledger_terms(5, 1e-5, charges[1].phase);
        lathe_json_set_text(terms, "data_name", "generated");
        if (lathe_dp_ledger_open(&ledger, path, terms, lathe_run_error(run)))
            for (size_t i = ledger.charges->count; i < LATHE_COUNT(charges); i++)
                lathe_dp_ledger_charge(&ledger, &charges[i], lathe_run_error(run));
        lathe_dp_ledger_close(&ledger);
        lathe_json_free(terms);
    }
    lathe_stage_close(run);
    lathe_warn(run, "generated: this ledger is a made-up example; ledger=FILE shows your own");
    return path;
}

typedef struct {
    const lathe_json *first;
    double steps, cost;
} account;

/* One for each run, in the order of their first charges. The caller frees them. */
static account *by_run(const lathe_dp_ledger *ledger, size_t *count) {
    account *accounts = lathe_alloc(ledger->charges->count + 1, sizeof *accounts);
    lathe_dictionary runs = {0};
    LATHE_JSON_EACH (charge, ledger->charges) {
        account *of =
            &accounts[lathe_dictionary_add(&runs, lathe_json_get_text(charge, "run", ""))];
        of->first = of->first ? of->first : charge;
        of->steps += lathe_json_get_number(charge, "steps", 0);
        of->cost += lathe_json_get_number(charge, "cost", 0);
    }
    *count = runs.words.count;
    lathe_dictionary_free(&runs);
    return accounts;
}

static void show_accounts(lathe_run *run, const lathe_dp_ledger *ledger) {
    size_t count, seeded = 0;
    account *accounts = by_run(ledger, &count);
    lathe_view *table =
        lathe_table_view(views[1].title, "run,task,noise,steps,share,epsilon so far");
    lathe_view *bars = lathe_view_new(LATHE_VIEW_BARS, views[0].title);
    lathe_view_label(bars, NULL, "share of the budget");
    lathe_replace(&bars->caption, "Shares add up, and epsilons do not. The guarantee to quote is "
                                  "the ledger's whole budget.");
    double spent = 0, capacity = lathe_dp_ledger_capacity(ledger);
    for (const account *of = accounts; of < accounts + count; of++) {
        const char *id = lathe_json_get_text(of->first, "run", "");
        const char *task = lathe_json_get_text(of->first, "task", "");
        bool secure = lathe_json_get_bool(of->first, "secure", false);
        seeded += !secure;
        spent += of->cost;
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, lathe_json_string(id));
        lathe_json_push(row, lathe_json_string(task));
        lathe_json_push(row, lathe_json_string(secure ? "secure" : "seeded"));
        lathe_json_push(row, lathe_json_number(of->steps));
        lathe_json_push(row, lathe_json_number(of->cost / capacity));
        lathe_label epsilon = lathe_format_up(lathe_dp_ledger_epsilon(ledger, spent), 4);
        lathe_json_push(row, lathe_json_string(epsilon.text));
        lathe_view_add_bar(bars, id, of->cost / capacity, task);
    }
    lathe_view_add_bar(bars, "left", 1 - spent / capacity, "");
    lathe_show(run, "spending", bars);
    lathe_show(run, "runs", table);
    lathe_artifact_view(run, "runs", "runs.csv", "runs");
    lathe_result(run, "runs", (double)count);
    if (seeded)
        lathe_warn(run, "%zu of the runs were seeded, and the budget does not cover what they made",
                   seeded);
    free(accounts);
}

static void show_balance(lathe_run *run) {
    const char *path = lathe_config_text(lathe_run_config(run), "ledger");
    lathe_result_bool(run, "generated", !path);
    path = path ? path : generate(run);
    if (lathe_stopping(run))
        return;
    lathe_dp_ledger ledger;
    if (lathe_dp_ledger_read(&ledger, path, lathe_run_error(run))) {
        lathe_dp_report_balance(run, &ledger, ledger.spent);
        lathe_result(run, "order", lathe_json_get_number(ledger.terms, "order", 0));
        lathe_result_text(run, "data", lathe_json_get_text(ledger.terms, "data_name", ""));
        lathe_result_text(run, "privacy_unit",
                          lathe_json_get_text(ledger.terms, "privacy_unit", "row"));
        show_accounts(run, &ledger);
    } else {
        lathe_error_at(lathe_run_error(run), "ledger");
    }
    lathe_dp_ledger_close(&ledger);
}

const lathe_task lathe_dp_ledger_task = {
    .name = "dp.ledger",
    .summary = "show what a privacy ledger has spent, and what is left",
    .params = (const lathe_param *const[]){params, lathe_dp_out_params, NULL},
    .views = views,
    .headline = "ledger_spent",
    .round_up = "ledger_spent,ledger_epsilon,ledger_delta",
    .run = show_balance,
};
