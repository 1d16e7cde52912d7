/* scale.plan: the calculator. */
#include "methods/scale/question.h"
#include "methods/scale/tasks.h"

#include <math.h>

enum { FIELD = LATHE_ESSENTIAL | LATHE_LOG };
#define POSITIVE .range = "(0,inf)"
#define GPUS .choices = "h100,a100_80,a100_40"
#define DTYPES .choices = "bf16,fp16,fp8,int8"

/* Each target yields to the others, so that the calculator keeps the one that was set last. */
static const lathe_param params[] = {
    {"chinchilla_params", LATHE_NUMBER, "30e9",
     "target: as good as the compute-optimal model of this size", FIELD, POSITIVE,
     .yields_to = "loss,budget,chinchilla_tokens,compute,params,tokens"},
    {"loss", LATHE_NUMBER, NULL, "target: this loss", LATHE_ESSENTIAL, POSITIVE, .unit = "nats",
     .yields_to = "budget,chinchilla_tokens,compute,params,tokens"},
    {"budget", LATHE_NUMBER, NULL, "target: the best model for these lifetime FLOPs or dollars",
     FIELD, POSITIVE, .yields_to = "chinchilla_tokens,compute,params,tokens"},
    {"chinchilla_tokens", LATHE_NUMBER, NULL,
     "target: as good as the compute-optimal model on so many tokens", LATHE_LOG, POSITIVE,
     .yields_to = "compute,params,tokens"},
    {"compute", LATHE_NUMBER, NULL, "target: as good as the best model for these training FLOPs",
     LATHE_LOG, POSITIVE, .yields_to = "params,tokens"},
    {"params", LATHE_NUMBER, NULL, "target: as good as a model of this size trained on `tokens`",
     LATHE_LOG, POSITIVE},
    {"tokens", LATHE_NUMBER, NULL, "the training tokens of the model that `params` names",
     LATHE_LOG, POSITIVE},
    {"objective", LATHE_CHOICE, "flops", "minimise lifetime FLOPs, or their cost in dollars",
     LATHE_ESSENTIAL, .choices = "flops,cost"},
    {"inference_tokens", LATHE_NUMBER, "2e12", "tokens served in its life, for objective=flops",
     FIELD, .range = "[0,1e30]"},
    {"inference_requests", LATHE_NUMBER, "1e10", "requests served in its life, for objective=cost",
     FIELD, .range = "[0,1e30]"},
    {"input_tokens", LATHE_NUMBER, "70", "the prompt of a request", LATHE_LOG, .range = "[0,1e12]"},
    {"output_tokens", LATHE_NUMBER, "215", "the reply to a request", LATHE_LOG,
     .range = "[0,1e12]"},
    {"max_train_tokens", LATHE_NUMBER, NULL, "the training data that you have", LATHE_LOG, POSITIVE,
     .automatic = "no limit"},
    {"train_gpu", LATHE_CHOICE, "h100", "sets the price and peak speed of training", GPUS},
    {"train_dtype", LATHE_CHOICE, "bf16", "the number format of training", DTYPES},
    {"train_price", LATHE_NUMBER, NULL, "of one training GPU", LATHE_LOG, POSITIVE, .unit = "$/h",
     .automatic = "the GPU's"},
    {"train_peak", LATHE_NUMBER, NULL, "of one training GPU", LATHE_LOG, POSITIVE, .unit = "FLOP/s",
     .automatic = "the GPU's"},
    {"train_mfu", LATHE_NUMBER, "0.5", "the share of its peak that training reaches",
     .range = "(0,1]"},
    {"infer_gpu", LATHE_CHOICE, "h100", "sets the price and peak speed of inference", GPUS},
    {"infer_dtype", LATHE_CHOICE, "fp8", "the number format of inference", DTYPES},
    {"infer_price", LATHE_NUMBER, NULL, "of one inference GPU", LATHE_LOG, POSITIVE, .unit = "$/h",
     .automatic = "the GPU's"},
    {"infer_peak", LATHE_NUMBER, NULL, "of one inference GPU", LATHE_LOG, POSITIVE,
     .unit = "FLOP/s", .automatic = "the GPU's"},
    {"prefill_mfu", LATHE_NUMBER, "0.5", "the share of its peak that reading a prompt reaches",
     .range = "(0,1]"},
    {"decode_mfu", LATHE_NUMBER, "0.01", "the share of its peak that writing a reply reaches",
     LATHE_LOG, .range = "(0,1]"},
    {"law", LATHE_INPUT, "chinchilla", "a named law, or the law.json of a fit", LATHE_ESSENTIAL,
     .choices = LATHE_SCALE_LAW_NAMES, .yields_to = "data"},
    {"coef_a", LATHE_NUMBER, NULL, "A in L = E + A/N^alpha + B/D^beta", LATHE_LOG, POSITIVE,
     .automatic = "the law's"},
    {"coef_b", LATHE_NUMBER, NULL, "B in the law", LATHE_LOG, POSITIVE, .automatic = "the law's"},
    {"coef_e", LATHE_NUMBER, NULL, "E, the loss that no model goes below", .range = "[0,inf)",
     .automatic = "the law's"},
    {"alpha", LATHE_NUMBER, NULL, "the exponent of size", .range = "(0,10]",
     .automatic = "the law's"},
    {"beta", LATHE_NUMBER, NULL, "the exponent of tokens", .range = "(0,10]",
     .automatic = "the law's"},
    {"data", LATHE_INPUT, NULL, "a table of training runs, to fit the law first",
     .choices = "synthetic"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    const char *target = NULL;
    bool sized = lathe_config_has(config, "params"), trained = lathe_config_has(config, "tokens");
    for (int by = 0; by < LATHE_SCALE_TARGET_KINDS; by++) {
        const char *key =
            by == LATHE_SCALE_BY_MODEL && !sized ? "tokens" : lathe_scale_target_keys[by];
        if (!lathe_config_has(config, key))
            continue;
        if (target)
            return lathe_refuse(error, "%s: give one target, not two: either %s or %s", key, target,
                                key);
        target = key;
    }
    if (!target)
        return lathe_refuse(error, "chinchilla_params: give one target, such as this or loss");
    if (sized != trained)
        return lathe_refuse(error, "%s: is needed with %s; or give chinchilla_%s alone",
                            sized ? "tokens" : "params", target, target);
    if (lathe_config_has(config, "law") && lathe_config_has(config, "data"))
        return lathe_refuse(error, "law: give either law or data to fit one, not both");
    return true;
}

static void add_results(lathe_json *results, const lathe_scale_question *q) {
    const lathe_scale_plan *plan = &q->plan;
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {"loss", plan->loss},
        {"opt_params", plan->best.params},
        {"opt_tokens", plan->best.tokens},
        {"opt_total", plan->best_total},
        {"base_params", plan->base.params},
        {"base_tokens", plan->base.tokens},
        {"base_total", plan->base_total},
        {"total_ratio", plan->ratio},
        {"tokens_per_param", plan->best.tokens / plan->best.params},
        {"breakeven_tokens", plan->breakeven},
        /* What unset keys come to. The calculator shows these, and adjusts a key from there. */
        {"chinchilla_params", plan->base.params},
        {"chinchilla_tokens", plan->base.tokens},
        {"compute", 6 * plan->base.params * plan->base.tokens},
        {"budget", plan->best_total},
        {"train_price", q->train.price},
        {"train_peak", q->train.peak},
        {"infer_price", q->infer.price},
        {"infer_peak", q->infer.peak},
    };
    for (size_t i = 0; i < LATHE_COUNT(numbers); i++)
        if (!isnan(numbers[i].value))
            lathe_json_set_number(results, numbers[i].name, numbers[i].value);
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
        lathe_json_set_number(results, lathe_scale_coefficient_names[i], q->evidence.law.at[i]);
}

static void add_doubts(lathe_answer *answer, const lathe_scale_question *q) {
    lathe_scale_spread spread = lathe_scale_solve_draws(&q->evidence, &q->goal);
    char *beyond = lathe_scale_beyond(&q->evidence, q->plan.best.params, q->plan.best.tokens);
    lathe_json_set_bool(answer->results, "data_limited", q->plan.data_limited);
    lathe_json_set_bool(answer->results, "extrapolated", beyond);
    free(beyond);
    lathe_scale_add_warnings(&answer->warnings, q, &spread);
    if (!spread.reached)
        return;
    lathe_json_set_number(answer->results, "opt_params_low", spread.params.low);
    lathe_json_set_number(answer->results, "opt_params_high", spread.params.high);
    lathe_json_set_number(answer->results, "opt_tokens_low", spread.tokens.low);
    lathe_json_set_number(answer->results, "opt_tokens_high", spread.tokens.high);
    lathe_strings_take(&answer->notes, lathe_format("95%%: %s to %s parameters",
                                                    lathe_format_count(spread.params.low).text,
                                                    lathe_format_count(spread.params.high).text));
}

static void add_notes(lathe_strings *notes, const lathe_scale_question *q) {
    const lathe_scale_plan *plan = &q->plan;
    char *total = lathe_scale_total_text(q, plan->best_total);
    if (plan->ratio == 1)
        lathe_strings_take(notes, lathe_format("%s; it is also the cheapest to train", total));
    else
        lathe_strings_take(notes, lathe_format("%s, %.1f%% %s than %s on %s", total,
                                               100 * fabs(1 - plan->ratio),
                                               plan->ratio > 1 ? "more" : "less",
                                               lathe_format_count(plan->base.params).text,
                                               lathe_format_count(plan->base.tokens).text));
    free(total);
    if (plan->data_limited)
        lathe_strings_add(notes, "held back by max_train_tokens");
    lathe_strings_take(
        notes,
        lathe_format("loss %s, %s tokens a parameter", lathe_format_short(plan->loss, 4).text,
                     lathe_format_count(plan->best.tokens / plan->best.params).text));
    if (plan->breakeven > 0)
        lathe_strings_take(notes, lathe_format("pays off after %.0f%% of the demand",
                                               100 * plan->breakeven / q->goal.demand));
    lathe_strings_take(notes,
                       lathe_format("law: %s%s", q->evidence.name, q->edited ? ", edited" : ""));
}

static void add_hints(lathe_answer *answer, const lathe_scale_question *q,
                      const lathe_config *config) {
    lathe_json_set_number(answer->offers, "params", q->plan.base.params);
    lathe_json_set_number(answer->offers, "tokens", q->plan.base.tokens);
    lathe_json_set_number(answer->offers, "max_train_tokens", q->plan.best.tokens);
    const char *used = q->in_dollars ? "inference_requests" : "inference_tokens";
    const char *unused = q->in_dollars ? "inference_tokens" : "inference_requests";
    lathe_json_set_text(answer->hints, unused, "unused");
    lathe_json_set_text(answer->hints, "budget", q->in_dollars ? "dollars" : "FLOPs");
    if (lathe_json_get(config->given, unused) && !lathe_json_get(config->given, used))
        lathe_strings_take(&answer->warnings,
                           lathe_format("objective=%s reads %s, not %s",
                                        lathe_config_text(config, "objective"), used, unused));
}

static bool solve(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error) {
    lathe_scale_question q = {0};
    bool ok = lathe_scale_question_solve(&q, config, NULL, cancel, error);
    if (ok) {
        answer->headline =
            lathe_format("TRAIN %s on %s tokens", lathe_format_count(q.plan.best.params).text,
                         lathe_format_count(q.plan.best.tokens).text);
        add_results(answer->results, &q);
        add_doubts(answer, &q);
        add_notes(&answer->notes, &q);
        add_hints(answer, &q, config);
    }
    lathe_scale_question_free(&q);
    return ok;
}

/* The run keeps its law, so that its views outlive the files that it was given. */
static void run_plan(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    lathe_scale_question q = {0};
    if (lathe_run_calculator(run) &&
        lathe_scale_question_solve(&q, config, NULL, lathe_run_context(run)->cancel, error)) {
        char *report = lathe_scale_report(&q, config);
        lathe_artifact_text(run, "report", "report.md", report);
        free(report);
        lathe_artifact_view(run, "sweep", "sweep.csv", "sweep");
        lathe_artifact_view(run, "plot", "cost.png", "cost");
        lathe_scale_evidence_save(&q.evidence, lathe_artifact(run, "law", "plan-law.json"), error);
    }
    lathe_scale_question_free(&q);
}

const lathe_task lathe_scale_plan_task = {
    .name = "scale.plan",
    .summary = "the model size and token count that cost least over training and inference",
    .params = (const lathe_param *const[]){params, lathe_scale_column_params,
                                           lathe_scale_fit_params, lathe_scale_out_params, NULL},
    .views = lathe_scale_plan_views,
    .headline = "opt_params",
    .prepare = prepare,
    .run = run_plan,
    .calculator =
        &(const lathe_calculator){
            .solve = solve,
            .opening = "",
            .fields =
                "chinchilla_params,loss,budget,inference_tokens,inference_requests,objective,law",
            .focus = "inference_tokens",
            .report = "report",
        },
};
