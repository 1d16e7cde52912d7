#include "methods/unlearn/bound.h"

#include "base/number.h"
#include "numeric/gaussian.h"

#include <math.h>

lathe_unlearn_constants lathe_unlearn_constants_of(const lathe_config *config) {
    const lathe_json *keys = config->values;
    return (lathe_unlearn_constants){.max_norm = lathe_config_number(config, "max_norm"),
                                     .damping = lathe_config_number(config, "damping"),
                                     .lambda_min = lathe_json_get_number(keys, "lambda_min", NAN),
                                     .lambda_max = NAN,
                                     .lip_grad = lathe_config_number(config, "lip_grad"),
                                     .lip_hess = lathe_config_number(config, "lip_hess"),
                                     .grad_bound = lathe_config_number(config, "grad_bound"),
                                     .rho = lathe_config_number(config, "rho"),
                                     .n_params = lathe_json_get_number(keys, "n_params", NAN),
                                     .lissa_steps = NAN};
}

lathe_unlearn_bound lathe_unlearn_bound_of(const lathe_unlearn_constants *c, bool lissa) {
    double k = c->damping + c->lambda_min, diameter = 2 * c->max_norm;
    if (!(k > 0))
        return (lathe_unlearn_bound){INFINITY, lissa ? INFINITY : 0, INFINITY, INFINITY, true};
    double q = (c->damping + c->lip_grad) / k;
    lathe_unlearn_bound bound = {
        .newton = (diameter * (c->lip_hess * c->max_norm + c->damping) + c->grad_bound) / k,
        .steps_needed = fmax(2 * q * log(q), 0)};
    if (lissa)
        bound.lissa = (16 * sqrt(log(c->n_params / c->rho)) * q + 1.0 / 16) *
                      (c->lip_grad * diameter + c->grad_bound);
    bound.total = bound.newton + bound.lissa;
    bound.vacuous = bound.total >= diameter;
    return bound;
}

double lathe_unlearn_epsilon(double bound, double sigma, double delta) {
    return sigma > 0 ? lathe_gaussian_epsilon(bound / sigma, delta) : INFINITY;
}

double lathe_unlearn_sigma(const lathe_config *config, double bound) {
    if (!lathe_config_has(config, "epsilon"))
        return lathe_config_number(config, "sigma");
    return bound / lathe_gaussian_mu(lathe_config_number(config, "epsilon"),
                                     lathe_config_number(config, "delta"));
}

double lathe_unlearn_sigma_classical(double bound, double epsilon, double delta) {
    return bound * sqrt(2 * log(1.25 / delta)) / epsilon;
}

bool lathe_unlearn_refuse_damping(lathe_error *error, double damping, double lambda_min) {
    return lathe_refuse(error,
                        "damping: %s does not outweigh the Hessian's least eigenvalue, %s, so the "
                        "Newton step has no bound; raise it above %s",
                        lathe_format_short(damping, 4).text, lathe_format_short(lambda_min, 4).text,
                        lathe_format_up(fabs(lambda_min), 3).text);
}
