/* A release's certificate, results and warnings. */
#include "methods/unlearn/study.h"

#include "tensor/ops.h"

#include <math.h>

/* One linear module and nothing else that bends: F is then strongly convex. */
static bool is_convex(const lathe_network *network) {
    int linears = 0;
    for (const lathe_module *m = network->modules; m < network->modules + network->count; m++) {
        linears += m->kind == LATHE_MODULE_LINEAR;
        if (m->kind == LATHE_MODULE_CONV || m->kind == LATHE_MODULE_ACTIVATION ||
            m->kind == LATHE_MODULE_MAXPOOL)
            return false;
    }
    return linears == 1;
}

static bool has_kinks(const lathe_network *network) {
    for (const lathe_module *m = network->modules; m < network->modules + network->count; m++)
        if (m->kind == LATHE_MODULE_MAXPOOL || m->activation == lathe_op_relu)
            return true;
    return false;
}

static bool has_statistics(const lathe_network *network) {
    for (int i = 0; i < network->count; i++)
        if (network->modules[i].kind == LATHE_MODULE_BATCHNORM)
            return true;
    return network->scaling.x_mean;
}

static bool all_noise_is_secret(const lathe_unlearn_study *study) {
    LATHE_JSON_EACH (entry, lathe_json_get(study->past, "runs"))
        if (!lathe_json_get_bool(entry, "secure", false))
            return false;
    return lathe_run_is_secure(study->run);
}

/* The verdict also counts the preconditions that failed. */
static void admit_failures(lathe_json *certificate) {
    int failed = 0;
    LATHE_JSON_EACH (item, lathe_json_get(certificate, "preconditions"))
        failed += !lathe_json_get_bool(item, "held", true);
    if (!failed)
        return;
    const char *so_far = lathe_json_get_text(certificate, "verdict", ".");
    char *verdict = lathe_format("%.*s, and %d of its preconditions FAILED.",
                                 (int)strlen(so_far) - 1, so_far, failed);
    lathe_json_set_text(certificate, "verdict", verdict);
    free(verdict);
}

lathe_json *lathe_unlearn_certify(lathe_unlearn_study *study, size_t count, double sigma,
                                  double precision) {
    const lathe_network *network = &study->blank;
    const lathe_unlearn_figures *last = &study->requests[count - 1].figures;
    lathe_json *json = lathe_unlearn_certificate(
        study->config, &last->constants, lathe_unlearn_worst_bound(study, count), sigma, precision);
    double decay = lathe_config_number(study->config, "weight_decay");
    if (is_convex(network) && decay > 0)
        lathe_json_set_number(json, "bound_residual", last->grad_norm_after / decay);
    lathe_unlearn_precondition(json, "lip_hess_exists", !has_kinks(network),
                               "the Hessian is Lipschitz, which ReLU and max pooling rule out");
    lathe_unlearn_precondition(json, "only_weights_know_the_rows", !has_statistics(network),
                               "the model has no standardising or batchnorm statistics, which "
                               "are released unchanged and without noise");
    lathe_unlearn_precondition(json, "noise_is_secret", all_noise_is_secret(study),
                               "the noise came from the system, and no seed can repeat it");
    if (lathe_config_is(study->config, "gradient", "forget"))
        lathe_unlearn_precondition(json, "at_an_optimum", last->constants.grad_bound < 1e-6,
                                   "the original gradient is zero, as gradient=forget needs");
    if (lathe_config_is(study->config, "solver", "cg"))
        lathe_unlearn_precondition(json, "solved_exactly", last->solver_residual < 1e-8,
                                   "conjugate gradients converged");
    admit_failures(json);
    return json;
}

double lathe_unlearn_gap(lathe_unlearn_study *study, lathe_unlearn_role role, const double *w) {
    lathe_arena_mark scope = lathe_scope_open(study->context);
    double *theirs = lathe_unlearn_vector(study->context, study->size), gap = NAN;
    if (theirs) {
        lathe_unlearn_get(&study->models[role].network, theirs);
        gap = lathe_unlearn_distance(study->size, w, theirs);
    }
    lathe_scope_close(study->context, scope);
    return gap;
}

static void add_audits(const lathe_unlearn_study *study, lathe_json *results) {
    for (int m = 0; m < LATHE_UNLEARN_MEASURES; m++)
        for (int role = 0; role < LATHE_UNLEARN_MODELS; role++) {
            const lathe_unlearn_model *model = &study->models[role];
            const char *measure = lathe_unlearn_measure_names[m];
            char *name = lathe_format("%s_%s", measure, lathe_unlearn_role_names[role]);
            if (model->audited && !isnan(model->measures[m]))
                lathe_json_set_number(results, role == LATHE_UNLEARN_RELEASED ? measure : name,
                                      model->measures[m]);
            free(name);
        }
}

/* Of the finally retained rows, at the original weights. */
static double first_gradient_norm(lathe_unlearn_study *study) {
    lathe_unlearn_objective f = lathe_unlearn_objective_of(study, LATHE_UNLEARN_ORIGINAL);
    double *gradient = lathe_unlearn_vector(study->context, study->size);
    lathe_unlearn_gradient(&f, study->sets[LATHE_UNLEARN_RETAIN], gradient);
    return gradient ? lathe_unlearn_norm(study->size, gradient) : NAN;
}

lathe_json *lathe_unlearn_results(lathe_unlearn_study *study, const lathe_json *certificate) {
    const lathe_unlearn_request *last = &study->requests[study->request_count - 1];
    lathe_json *results = lathe_json_object();
    LATHE_JSON_EACH (item, certificate)
        if (lathe_listed("vacuous,bound,bound_residual,sigma,epsilon,epsilon_total,n_requests,"
                         "n_forget",
                         item->key))
            lathe_json_set(results, item->key, lathe_json_copy(item));
    lathe_json_set_number(results, "n_retain", (double)study->sets[LATHE_UNLEARN_RETAIN].count);
    lathe_json_set_number(results, "n_params", (double)study->size);
    lathe_json_set_bool(results, "secure", lathe_run_is_secure(study->run));
    lathe_json_set_number(results, "step_norm",
                          lathe_unlearn_distance(study->size, study->original, last->estimate));
    lathe_json_set_number(results, "grad_norm_before", first_gradient_norm(study));
    lathe_json_set_number(results, "grad_norm_after", last->figures.grad_norm_after);
    lathe_json_set_number(results, "solver_residual", last->figures.solver_residual);
    lathe_json_set_number(results, "lambda_min", last->figures.constants.lambda_min);
    lathe_json_set_number(results, "lambda_max", last->figures.constants.lambda_max);
    if (study->models[LATHE_UNLEARN_RETRAIN].present) {
        lathe_json_set_number(results, "dist_retrain",
                              lathe_unlearn_gap(study, LATHE_UNLEARN_RETRAIN, last->estimate));
        lathe_json_set_number(results, "dist_retrain_original",
                              lathe_unlearn_gap(study, LATHE_UNLEARN_RETRAIN, study->original));
    }
    add_audits(study, results);
    return results;
}

static const char *vanished_class(const lathe_unlearn_study *study) {
    const lathe_strings *classes = &study->data.classes;
    const int64_t *labels = study->all.y->data;
    unsigned *seen = lathe_alloc(classes->count, sizeof *seen);
    const char *name = NULL;
    for (int64_t i = 0; i < study->all.count; i++)
        seen[labels[i]] |= study->deleted_by[i] ? 1U : 2U;
    for (size_t c = 0; !name && c < classes->count; c++)
        name = seen[c] == 1 ? classes->items[c] : NULL;
    free(seen);
    return name;
}

#define WARN(...) lathe_strings_take(&lines, lathe_format(__VA_ARGS__))
#define SHORT(value) lathe_format_short(value, 3).text

lathe_json *lathe_unlearn_warnings(const lathe_unlearn_study *study,
                                   const lathe_json *certificate) {
    const lathe_unlearn_figures *last = &study->requests[study->request_count - 1].figures;
    const char *gone = vanished_class(study);
    double share = (double)study->sets[LATHE_UNLEARN_FORGET].count / (double)study->all.count;
    lathe_strings lines = {0};
    WARN("%s", lathe_json_get_text(certificate, "verdict", ""));
    if (last->constants.lambda_max > last->constants.lip_grad)
        WARN("the measured lambda_max, %s, exceeds the assumed lip_grad, %s: that assumption is "
             "false",
             SHORT(last->constants.lambda_max), SHORT(last->constants.lip_grad));
    if (gone)
        WARN("the class '%.60s' disappears, and one Newton step forgets little of a class; compare "
             "with baselines=retrain",
             gone);
    else if (share > 0.05)
        WARN("%s%% of the rows are deleted, and one Newton step forgets little of so many; compare "
             "with baselines=retrain",
             SHORT(100 * share));
    if (last->solver_residual > 0.5)
        WARN("the solver left a relative residual of %s, so this is far from the Newton step; "
             "raise lissa_steps or lissa_batch, or use solver=cg",
             SHORT(last->solver_residual));
    if (has_statistics(&study->blank))
        WARN("the standardising or batchnorm statistics still reflect the deleted rows, and are "
             "released without noise");
    if (!lathe_run_is_secure(study->run) && lathe_json_get_number(certificate, "sigma", 0) > 0)
        WARN("this run is seeded: its folder holds the noise-free weights, and the seed repeats "
             "the noise; secure=true stores neither");
    if (!study->sets[LATHE_UNLEARN_TEST].count)
        WARN("there are no test rows, so no acc_test or mia_auc; give test=FILE");
    lathe_json *warnings = lathe_json_strings(&lines);
    lathe_strings_free(&lines);
    return warnings;
}
