/* The terms of a training: its settings from keys and a plan, its length, and the noise that its
 * budget needs. */
#include "methods/dp/training.h"

#include "base/number.h"
#include "io/json_reader.h"
#include "methods/dp/tasks.h"
#include "run/spending.h"

#include <math.h>

bool lathe_dp_is_filtered(const lathe_config *config) {
    return lathe_config_bool(config, "adaptive") || lathe_config_has(config, "ledger");
}

/* Settings. Each is the key's value, else the plan's. */

const lathe_json *lathe_dp_chosen(const lathe_run *run, const lathe_json *plan, const char *key) {
    const lathe_config *config = lathe_run_config(run);
    return lathe_json_get(lathe_config_has(config, key) ? config->values : plan, key);
}

static double number(const lathe_dp_training *training, const char *key, double fallback) {
    return lathe_json_to_number(lathe_dp_chosen(training->trainer.run, training->plan, key),
                                fallback);
}

lathe_json *lathe_dp_read_plan(const char *path, lathe_error *error) {
    static const char *const keys[] = {"epsilon", "sigma", "delta", "batch",  "epochs",
                                       "steps",   "clip",  "lr",    "hidden", "feature_range"};
    lathe_json *file = lathe_json_load_users(path, error), *plan = lathe_json_object();
    if (file && lathe_json_get_number(file, "format", 1) != 1)
        lathe_refuse(error, "%s has a format that this version cannot read", path);
    for (size_t i = 0; i < LATHE_COUNT(keys) && !error->code; i++) {
        const lathe_json *value = lathe_json_get(file, keys[i]);
        const lathe_param *param = lathe_task_param(&lathe_dp_train_task, keys[i], error);
        if (value && !lathe_json_is(value, LATHE_JSON_NULL))
            lathe_json_set(plan, keys[i], lathe_param_read(param, value, error));
    }
    if (lathe_json_get(plan, "epsilon"))
        lathe_json_set(plan, "sigma", NULL);
    else if (!lathe_json_get(plan, "sigma"))
        lathe_refuse(error, "%s gives neither epsilon nor sigma; make one with dp.plan", path);
    if (lathe_json_get(plan, "epochs"))
        lathe_json_set(plan, "steps", NULL);
    if (error->code)
        lathe_error_at(error, "plan");
    lathe_json_free(file);
    return plan;
}

lathe_dp_setting lathe_dp_present_setting(const lathe_dp_training *training) {
    double n = training->trainer.n;
    return (lathe_dp_setting){.sigma = number(training, "sigma", training->tally.sigma),
                              .batch = fmin(number(training, "batch", fmin(256, ceil(n / 4))), n),
                              .clip = number(training, "clip", 1),
                              .lr = number(training, "lr", 1)};
}

/* The length that is asked for: epochs, or minus the steps. */
static double asked_length(const lathe_dp_training *training) {
    const lathe_config *config = lathe_run_config(training->trainer.run);
    double steps = number(training, "steps", NAN);
    bool by_epochs =
        isnan(steps) || (lathe_config_has(config, "epochs") && !lathe_config_has(config, "steps"));
    return by_epochs ? number(training, "epochs", 10) : -steps;
}

int64_t lathe_dp_total_steps(const lathe_dp_training *training) {
    double length = asked_length(training), batch = lathe_dp_present_setting(training).batch;
    if (length < 0)
        return (int64_t)-length;
    double records = lathe_dp_whole(length * training->trainer.n) - training->tally.records;
    return (int64_t)fmin(training->tally.steps + fmax(ceil(records / batch), 0), 1e15);
}

/* The budget. */

/* The sigma at which the steps that remain use up the target; NaN if there is none. */
static double calibrate(const lathe_dp_training *training, const lathe_dp_course *spent) {
    double steps = (double)lathe_dp_total_steps(training) - training->tally.steps;
    return lathe_dp_calibrate(&training->budget.meter, spent,
                              lathe_dp_present_setting(training).batch / training->trainer.n, steps,
                              training->budget.target);
}

/* A filter's order is the best one for the run as it is first planned. With no target, its budget
 * is what that plan spends. */
static void fix_filter(lathe_dp_training *training) {
    lathe_dp_budget *budget = &training->budget;
    lathe_dp_phase planned = {training->tally.sigma,
                              lathe_dp_present_setting(training).batch / budget->n,
                              (double)lathe_dp_total_steps(training)};
    lathe_dp_renyi best = lathe_dp_rdp(&(lathe_dp_course){&planned, 1}, budget->meter.delta);
    const lathe_json *earlier = lathe_json_at(lathe_spent(budget->run), 0);
    budget->meter.order = lathe_json_get_number(earlier, "filter_order", best.order);
    budget->target = lathe_json_get_number(earlier, "filter_epsilon",
                                           isnan(budget->target) ? best.epsilon : budget->target);
}

bool lathe_dp_set_budget(lathe_dp_training *training, lathe_error *error) {
    lathe_run *run = training->trainer.run;
    const lathe_config *config = lathe_run_config(run);
    double n = training->trainer.n, delta = number(training, "delta", NAN);
    if (lathe_config_number(config, "batch") > n)
        return lathe_refuse(error, "batch: %.0f is more than the %.0f training %s",
                            lathe_config_number(config, "batch"), n,
                            lathe_dp_trainer_units(&training->trainer));
    if ((double)lathe_dp_total_steps(training) > LATHE_DP_MAX_STEPS)
        return lathe_refuse(error, "epochs: more than 1e12 steps cannot be accounted");
    if (!lathe_config_has(config, "delta")) /* a plan's may be for fewer rows */
        delta = fmin(delta, 1 / n);
    lathe_dp_budget *budget = &training->budget;
    *budget =
        (lathe_dp_budget){.run = run,
                          .history = &training->history,
                          .n = n,
                          .target = number(training, "epsilon", NAN),
                          .meter = {.delta = lathe_dp_trainer_delta(&training->trainer, delta),
                                    .renyi = lathe_dp_is_filtered(config),
                                    .effort.cancel = lathe_run_context(run)->cancel,
                                    .error = error}};
    training->tally.sigma = number(training, "sigma", NAN);
    if (isnan(budget->target) && isnan(training->tally.sigma))
        return lathe_refuse(error, "epsilon: give a target epsilon, or a sigma");
    if (!isnan(budget->target) && (isnan(training->tally.sigma) || budget->meter.renyi))
        training->tally.sigma = calibrate(training, &(lathe_dp_course){0});
    if (isnan(training->tally.sigma))
        return lathe_refuse(error, "epsilon: no sigma meets this target; raise epsilon or delta");
    if (budget->meter.renyi)
        fix_filter(training);
    training->tally.target = fmax(budget->target, 0);
    training->tally.order = budget->meter.order;
    training->tally.length = asked_length(training);
    lathe_dp_setting setting = lathe_dp_present_setting(training);
    return lathe_dp_payer_open(&budget->payer, run, &training->trainer.data, budget->meter.delta,
                               (lathe_dp_phase){setting.sigma, setting.batch / n, 1});
}

bool lathe_dp_is_revised(const lathe_dp_training *training) {
    return fmax(training->budget.target, 0) != training->tally.target ||
           asked_length(training) != training->tally.length;
}

void lathe_dp_follow_revision(lathe_dp_training *training) {
    lathe_dp_budget *budget = &training->budget;
    lathe_dp_tally *tally = &training->tally;
    tally->target = fmax(budget->target, 0);
    tally->length = asked_length(training);
    tally->revised = 1;
    if (isnan(budget->target) || !isnan(number(training, "sigma", NAN)) ||
        (lathe_run_is_secure(budget->run) && !budget->meter.renyi))
        return;
    lathe_dp_course spent = lathe_dp_budget_spent(budget);
    double sigma = calibrate(training, &spent);
    if (sigma <= 4 * tally->sigma) {
        tally->sigma = sigma;
        lathe_settled(budget->run, "sigma", sigma);
        lathe_log(budget->run, "sigma is now %s, to meet the target over the steps that remain",
                  lathe_format_up(sigma, 6).text);
    }
    free(spent.phases);
}
