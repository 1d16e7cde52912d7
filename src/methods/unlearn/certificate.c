/* What a release guarantees, under which assumptions: as JSON, and in words. */
#include "methods/unlearn/bound.h"

#include "base/number.h"

#include <math.h>

#define UP(value) lathe_format_up(value, 4).text
#define SHORT(value) lathe_format_short(value, 4).text

static void constant(lathe_json *constants, const char *name, double value, const char *source) {
    if (isnan(value))
        return;
    lathe_json *entry = lathe_json_set(constants, name, lathe_json_object());
    lathe_json_set_number(entry, "value", value);
    lathe_json_set_text(entry, "source", source);
}

static lathe_json *constants_of(const lathe_config *config, const lathe_unlearn_constants *c) {
    lathe_json *all = lathe_json_object();
    const char *found = isnan(c->lambda_max) ? "assumed" : "measured";
    constant(all, "lip_grad", c->lip_grad, "assumed");
    constant(all, "lip_hess", c->lip_hess, "assumed");
    constant(all, "grad_bound", c->grad_bound,
             lathe_config_has(config, "grad_bound") ? "assumed" : found);
    constant(all, "lambda_min", c->lambda_min, found);
    constant(all, "lambda_max", c->lambda_max, found);
    constant(all, "max_norm", c->max_norm,
             c->max_norm > lathe_config_number(config, "max_norm") ? "measured" : "chosen");
    constant(all, "damping", c->damping, "chosen");
    constant(all, "weight_decay", lathe_json_get_number(config->values, "weight_decay", NAN),
             "chosen");
    constant(all, "n_params", c->n_params, "chosen");
    constant(all, "rho", c->rho, "chosen");
    constant(all, "lissa_steps", c->lissa_steps, "chosen");
    return all;
}

void lathe_unlearn_precondition(lathe_json *certificate, const char *name, double held,
                                const char *meaning) {
    lathe_json *entry =
        lathe_json_set(lathe_json_get(certificate, "preconditions"), name, lathe_json_object());
    lathe_json_set(entry, "held", isnan(held) ? lathe_json_null() : lathe_json_bool(held != 0));
    lathe_json_set_text(entry, "meaning", meaning);
}

static double below(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : (double)(a < b);
}

static void check(lathe_json *certificate, const lathe_unlearn_constants *c, bool lissa) {
    double norm = isnan(c->lambda_max) ? NAN : fmax(c->lambda_max, -c->lambda_min);
    lathe_json_set(certificate, "preconditions", lathe_json_object());
    lathe_unlearn_precondition(certificate, "positive_definite", below(-c->lambda_min, c->damping),
                               "damping + lambda_min > 0");
    lathe_unlearn_precondition(certificate, "damping_exceeds_hessian", below(norm, c->damping),
                               "damping > |H|, as the theorem asks");
    lathe_unlearn_precondition(certificate, "lip_grad_not_refuted", 1 - below(c->lip_grad, norm),
                               "the measured |H| is within the assumed lip_grad");
    lathe_unlearn_precondition(certificate, "lip_hess_exists", NAN,
                               "the Hessian is Lipschitz, which ReLU and max pooling rule out");
    if (lissa)
        lathe_unlearn_precondition(
            certificate, "enough_lissa_steps",
            1 - below(c->lissa_steps, lathe_unlearn_bound_of(c, true).steps_needed),
            "LiSSA took 2 q ln q steps, q = (damping + lip_grad) / (damping + lambda_min)");
}

static char *verdict(const lathe_unlearn_constants *c, double bound, double epsilon, double delta) {
    if (isinf(bound))
        return lathe_copy("Nothing is certified: damping does not outweigh the Hessian's negative "
                          "curvature, so there is no bound.");
    lathe_buffer text = {0};
    if (bound >= 2 * c->max_norm)
        lathe_buffer_format(&text,
                            "The bound is VACUOUS: %s is no less than the %s that can separate any "
                            "two models in the ball",
                            UP(bound), SHORT(2 * c->max_norm));
    else
        lathe_buffer_format(&text, "The weights before noise are within %s of retraining's",
                            UP(bound));
    if (isinf(epsilon))
        lathe_buffer_add(&text, ", and without noise nothing is certified");
    else
        lathe_buffer_format(&text, ", and the noise gives epsilon = %s at delta = %s%s",
                            UP(epsilon), SHORT(delta),
                            epsilon > 10 ? ", which protects nobody" : "");
    lathe_buffer_format(&text, "; it all rests on the ASSUMED lip_grad = %s and lip_hess = %s.",
                        SHORT(c->lip_grad), SHORT(c->lip_hess));
    return lathe_buffer_take(&text);
}

lathe_json *lathe_unlearn_certificate(const lathe_config *config, const lathe_unlearn_constants *c,
                                      double bound, double sigma, double precision) {
    bool lissa = lathe_config_is(config, "solver", "lissa");
    lathe_unlearn_bound own = lathe_unlearn_bound_of(c, lissa);
    double delta = lathe_config_number(config, "delta");
    double epsilon = lathe_unlearn_epsilon(bound, sigma, delta);
    char *sentence = verdict(c, bound, epsilon, delta);
    lathe_json *json = lathe_json_object();
    lathe_json_set_number(json, "format", 1);
    lathe_json_set_text(json, "verdict", sentence);
    lathe_json_set_bool(json, "vacuous", own.vacuous || bound >= 2 * c->max_norm);
    lathe_json_set_number(json, "bound", bound);
    lathe_json_set_number(json, "bound_newton", own.newton);
    lathe_json_set_number(json, "bound_lissa", own.lissa);
    lathe_json_set_number(json, "sigma", sigma);
    lathe_json_set_number(json, "sigma_classical",
                          lathe_unlearn_sigma_classical(bound, epsilon, delta));
    lathe_json_set_number(json, "epsilon", epsilon);
    lathe_json_set_number(json, "epsilon_total",
                          lathe_unlearn_epsilon(bound, 1 / sqrt(precision), delta));
    lathe_json_set_number(json, "delta", delta);
    lathe_json_set_text(json, "solver", lathe_config_text(config, "solver"));
    lathe_json_set(json, "constants", constants_of(config, c));
    check(json, c, lissa);
    lathe_json_set_text(
        json, "limits",
        "lip_grad and lip_hess cannot be computed for a network. What is measured is measured at "
        "the weights before the step, not at the retrained ones, and lambda_min is a Lanczos "
        "estimate from above. With LiSSA the bound fails with probability rho. sigma_classical is "
        "valid only for epsilon <= 1, and is never used. Only the released weights are covered: "
        "not the audit, the run's other figures, or copies of the original model.");
    free(sentence);
    return json;
}

char *lathe_unlearn_certificate_text(const lathe_json *certificate) {
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "%s\n\n", lathe_json_get_text(certificate, "verdict", ""));
    LATHE_JSON_EACH (item, certificate)
        if (lathe_listed("bound,bound_residual,sigma,epsilon,epsilon_total", item->key))
            lathe_buffer_format(&text, "%s = %s\n", item->key, UP(lathe_json_to_number(item, NAN)));
    lathe_buffer_add(&text, "\nConstants\n");
    LATHE_JSON_EACH (item, lathe_json_get(certificate, "constants")) {
        const char *source = lathe_json_get_text(item, "source", "");
        lathe_buffer_format(&text, "- %s: %s = %s\n",
                            lathe_same(source, "assumed") ? "ASSUMED" : source, item->key,
                            SHORT(lathe_json_get_number(item, "value", NAN)));
    }
    lathe_buffer_add(&text, "\nPreconditions\n");
    LATHE_JSON_EACH (item, lathe_json_get(certificate, "preconditions")) {
        const lathe_json *held = lathe_json_get(item, "held");
        const char *word = lathe_json_get_bool(item, "held", false) ? "held" : "FAILED";
        lathe_buffer_format(&text, "- %s: %s\n",
                            lathe_json_is(held, LATHE_JSON_BOOL) ? word : "unchecked",
                            lathe_json_get_text(item, "meaning", ""));
    }
    lathe_buffer_format(&text, "\n%s\n", lathe_json_get_text(certificate, "limits", ""));
    return lathe_buffer_take(&text);
}
