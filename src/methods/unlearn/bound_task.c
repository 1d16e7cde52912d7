/* unlearn.bound: what a certificate would say, before any model exists. */
#include "methods/unlearn/study.h"
#include "methods/unlearn/tasks.h"

#include <math.h>

static const lathe_param own_params[] = {
    {"lambda_min", LATHE_NUMBER, "0", "the Hessian's least eigenvalue", .range = "[-1e12,1e12]"},
    {"grad_bound", LATHE_NUMBER, "0", "G: the gradient that training leaves over", LATHE_LOG,
     .range = "[0,1e12]"},
    {"n_params", LATHE_INTEGER, "3466", "weights in the network", LATHE_ESSENTIAL | LATHE_LOG,
     .range = "[1,9e15]"},
    {"releases", LATHE_INTEGER, "1", "copies that are published, each with fresh noise",
     LATHE_ESSENTIAL, .range = "[1,1e9]"},
    {0},
};

static lathe_json *certify(const lathe_config *config, lathe_error *error) {
    lathe_unlearn_constants c = lathe_unlearn_constants_of(config);
    if (!(c.damping + c.lambda_min > 0)) {
        lathe_unlearn_refuse_damping(error, c.damping, c.lambda_min);
        return NULL;
    }
    double bound = lathe_unlearn_bound_of(&c, lathe_config_is(config, "solver", "lissa")).total;
    double sigma = lathe_unlearn_sigma(config, bound);
    return lathe_unlearn_certificate(config, &c, bound, sigma,
                                     lathe_config_number(config, "releases") / (sigma * sigma));
}

static bool solve(const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error) {
    (void)cancel;
    lathe_json *certificate = certify(config, error);
    if (!certificate)
        return false;
    LATHE_JSON_EACH (item, certificate)
        if (lathe_listed("bound_newton,bound_lissa,bound,vacuous,sigma,sigma_classical,epsilon,"
                         "epsilon_total",
                         item->key))
            lathe_json_set(answer->results, item->key, lathe_json_copy(item));
    bool wants_sigma = lathe_config_has(config, "epsilon");
    double value = lathe_json_get_number(certificate, wants_sigma ? "sigma" : "epsilon", NAN);
    answer->headline =
        lathe_format("%s %s", wants_sigma ? "SIGMA" : "EPSILON", lathe_format_up(value, 4).text);
    lathe_strings_add(&answer->warnings, lathe_json_get_text(certificate, "verdict", ""));
    lathe_json_set_number(answer->offers, "epsilon", 1);
    lathe_json_free(certificate);
    return true;
}

static lathe_view *bound_by_damping(const lathe_inspection *request, lathe_error *error) {
    (void)error;
    lathe_unlearn_constants c = lathe_unlearn_constants_of(request->config);
    bool lissa = lathe_config_is(request->config, "solver", "lissa");
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "The bound as damping grows");
    lathe_view_label(view, "damping", "distance");
    lathe_replace(&view->caption, "Unless lambda_min > 0, no damping brings the bound under the "
                                  "ball's diameter.");
    view->x.log = view->y.log = true;
    double here = lathe_unlearn_bound_of(&c, lissa).total, middle = c.damping > 0 ? c.damping : 1;
    if (c.damping > 0 && isfinite(here))
        lathe_view_mark(view, LATHE_MARK_POINT, c.damping, here, NULL);
    lathe_series *bound = lathe_view_add_series(view, "bound", LATHE_STYLE_LINE);
    lathe_series *ball = lathe_view_add_series(view, "diameter 2C", LATHE_STYLE_DASHED);
    for (int i = -20; i <= 40; i++) {
        c.damping = middle * pow(10, i / 10.0);
        if (c.damping + c.lambda_min > 0)
            lathe_series_add(bound, c.damping, lathe_unlearn_bound_of(&c, lissa).total);
        lathe_series_add(ball, c.damping, 2 * c.max_norm);
    }
    return view;
}

static lathe_view *certificate_view(const lathe_inspection *request, lathe_error *error) {
    lathe_json *certificate = certify(request->config, error);
    lathe_view *view = certificate ? lathe_unlearn_certificate_view(certificate) : NULL;
    lathe_json_free(certificate);
    return view;
}

static void run_bound(lathe_run *run) {
    if (!lathe_run_calculator(run))
        return;
    lathe_json *certificate = certify(lathe_run_config(run), lathe_run_error(run));
    if (certificate)
        lathe_json_save(certificate, lathe_artifact(run, "certificate", "certificate.json"),
                        LATHE_WRITE_DURABLE, lathe_run_error(run));
    lathe_json_free(certificate);
}

const lathe_task lathe_unlearn_bound_task = {
    .name = "unlearn.bound",
    .summary = "the bound, and the noise that a guarantee needs, from the constants alone",
    .params = (const lathe_param *const[]){lathe_unlearn_bound_params, own_params,
                                           lathe_unlearn_ball_params, NULL},
    .views = (const lathe_view_spec[]){{"bound", "The bound as damping grows", .overview = true,
                                        .compute = bound_by_damping},
                                       {"certificate", "Certificate", .compute = certificate_view},
                                       {0}},
    .headline = "epsilon",
    .round_up = "bound_newton,bound_lissa,bound,sigma,sigma_classical,epsilon,epsilon_total",
    .prepare = lathe_unlearn_prepare_noise,
    .run = run_bound,
    .calculator =
        &(const lathe_calculator){.solve = solve,
                                  .fields =
                                      "max_norm,damping,lambda_min,epsilon,sigma,solver,releases",
                                  .focus = "damping",
                                  .report = "certificate"},
};
