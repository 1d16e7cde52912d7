#include "methods/scale/question.h"

#include "methods/scale/tasks.h"

#include <math.h>

const char *const lathe_scale_target_keys[] = {
    "loss", "chinchilla_params", "chinchilla_tokens", "compute", "params", "budget"};

/* `keys` are those of the GPU, the number format, the price and the peak. */
static lathe_scale_machine machine_of(const lathe_config *config, const char *const keys[4]) {
    lathe_scale_machine machine = {.gpu = lathe_config_text(config, keys[0]),
                                   .dtype = lathe_config_text(config, keys[1])};
    bool h100 = lathe_same(machine.gpu, "h100");
    double price = h100 ? 2.00 : lathe_same(machine.gpu, "a100_80") ? 1.50 : 1.10;
    double peak = (h100 ? 9.89e14 : 3.12e14) * (lathe_listed("fp8,int8", machine.dtype) ? 2 : 1);
    if (!h100 && lathe_same(machine.dtype, "fp8"))
        peak = NAN;
    machine.price = lathe_json_get_number(config->values, keys[2], price);
    machine.peak = lathe_json_get_number(config->values, keys[3], peak);
    return machine;
}

static bool check_machine(const lathe_scale_machine *machine, const char *use, lathe_error *error) {
    return !isnan(machine->peak) ||
           lathe_refuse(error, "%s_dtype: the %s has no %s; choose int8 or bf16, or give %s_peak",
                        use, machine->gpu, machine->dtype, use);
}

static bool read_costs(lathe_scale_question *q, const lathe_config *config, lathe_error *error) {
    static const char *const train[] = {"train_gpu", "train_dtype", "train_price", "train_peak"};
    static const char *const infer[] = {"infer_gpu", "infer_dtype", "infer_price", "infer_peak"};
    q->train = machine_of(config, train);
    q->infer = machine_of(config, infer);
    double input = lathe_config_number(config, "input_tokens");
    double output = lathe_config_number(config, "output_tokens");
    q->request_tokens = input + output;
    if (q->request_tokens <= 0)
        return lathe_refuse(error, "output_tokens: a request needs some input or output tokens");
    double slowdown = (input / lathe_config_number(config, "prefill_mfu") +
                       output / lathe_config_number(config, "decode_mfu")) /
                      q->request_tokens;
    q->train_price =
        q->train.price / (3600 * q->train.peak * lathe_config_number(config, "train_mfu"));
    q->infer_price = q->infer.price / (3600 * q->infer.peak) * slowdown;
    q->in_dollars = lathe_config_is(config, "objective", "cost");
    q->served = q->in_dollars
                    ? lathe_config_number(config, "inference_requests") * q->request_tokens
                    : lathe_config_number(config, "inference_tokens");
    q->goal.demand = q->served * (q->in_dollars ? q->infer_price / q->train_price : 1);
    q->goal.flop_price = q->in_dollars ? q->train_price : 1;
    return !q->in_dollars ||
           (check_machine(&q->train, "train", error) && check_machine(&q->infer, "infer", error));
}

static void read_target(lathe_scale_goal *goal, const lathe_config *config) {
    for (int by = 0; by < LATHE_SCALE_TARGET_KINDS; by++)
        if (lathe_config_has(config, lathe_scale_target_keys[by])) {
            goal->by = (lathe_scale_target)by;
            goal->target = lathe_config_number(config, lathe_scale_target_keys[by]);
        }
    goal->target_tokens = lathe_config_number(config, "tokens");
    goal->max_tokens = lathe_json_get_number(config->values, "max_train_tokens", INFINITY);
}

/* Draws describe the fitted law, so they go as soon as a coefficient is changed. */
static void edit_law(lathe_scale_question *q, const lathe_config *config) {
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++)
        if (lathe_config_has(config, lathe_scale_coefficient_names[i])) {
            q->evidence.law.at[i] = lathe_config_number(config, lathe_scale_coefficient_names[i]);
            q->evidence.draw_count = 0;
            q->edited = true;
        }
}

static bool read_law(lathe_scale_question *q, const lathe_config *config, const char *dir,
                     const atomic_bool *cancel, lathe_error *error) {
    char *saved = dir ? lathe_path_join(dir, "artifacts/plan-law.json") : NULL;
    bool ok = saved && lathe_path_exists(saved)
                  ? lathe_scale_evidence_load(&q->evidence, saved, error)
                  : lathe_scale_evidence_of(&q->evidence, &q->notes, config, cancel, error);
    free(saved);
    if (!ok)
        return false;
    edit_law(q, config);
    const char *key = lathe_config_has(config, "data") ? "data" : "law";
    if (!q->evidence.identifiable)
        return lathe_refuse(error,
                            "%s: the law of %s is not identifiable, so a plan would be a guess; it "
                            "takes runs of three or more sizes, each at several ratios of tokens "
                            "to parameters",
                            key, q->evidence.name);
    if (lathe_scale_law_falls(&q->evidence.law))
        return true;
    char *law = lathe_scale_law_text(&q->evidence.law);
    lathe_refuse(error, "%s: cannot plan with %s: the loss must fall with both size and tokens",
                 key, law);
    free(law);
    return false;
}

bool lathe_scale_question_solve(lathe_scale_question *question, const lathe_config *config,
                                const char *dir, const atomic_bool *cancel, lathe_error *error) {
    read_target(&question->goal, config);
    return read_costs(question, config, error) && read_law(question, config, dir, cancel, error) &&
           (lathe_scale_solve(&question->evidence.law, &question->goal, &question->plan, error) ||
            lathe_error_at(error, "%s", lathe_scale_target_keys[question->goal.by]));
}

void lathe_scale_question_free(lathe_scale_question *question) {
    lathe_scale_evidence_free(&question->evidence);
    lathe_strings_free(&question->notes);
}

lathe_scale_bill lathe_scale_bill_for(const lathe_scale_question *question,
                                      lathe_scale_model model) {
    double train = 6 * model.params * model.tokens, infer = 2 * model.params * question->served;
    return (lathe_scale_bill){train, infer, train * question->train_price,
                              infer * question->infer_price};
}

char *lathe_scale_total_text(const lathe_scale_question *question, double total) {
    return question->in_dollars ? lathe_format("$%s", lathe_format_count(total).text)
                                : lathe_format("%s FLOPs", lathe_format_short(total, 3).text);
}

void lathe_scale_add_warnings(lathe_strings *warnings, const lathe_scale_question *question,
                              const lathe_scale_spread *spread) {
    const lathe_scale_plan *plan = &question->plan;
    size_t draws = question->evidence.draw_count;
    char *beyond = lathe_scale_beyond(&question->evidence, plan->best.params, plan->best.tokens);
    if (beyond)
        lathe_strings_take(warnings, lathe_format("extrapolated to %s", beyond));
    free(beyond);
    if (plan->base.tokens > question->goal.max_tokens)
        lathe_strings_take(warnings,
                           lathe_format("the baseline needs %s tokens, more than max_train_tokens",
                                        lathe_format_count(plan->base.tokens).text));
    if (spread->reached < draws)
        lathe_strings_take(warnings,
                           lathe_format("the target is unreachable under %zu of the law's %zu "
                                        "draws, which the interval leaves out",
                                        draws - spread->reached, draws));
    for (size_t i = 0; i < question->notes.count; i++)
        lathe_strings_add(warnings, question->notes.items[i]);
}
