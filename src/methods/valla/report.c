/* Results, warnings and the file of predictions. */
#include "methods/valla/study.h"

#include "run/reporting.h"

#include <math.h>

#define METRIC(name)                                                                               \
    { #name, offsetof(lathe_valla_scores, name) }
const lathe_valla_metric lathe_valla_metrics[] = {
    METRIC(nll), METRIC(f_var), METRIC(rmse),    METRIC(crps),       METRIC(cqm), METRIC(acc),
    METRIC(ece), METRIC(brier), METRIC(ood_auc), METRIC(mean_shift), {0}};

double lathe_valla_metric_of(const lathe_valla_scores *scores, const lathe_valla_metric *metric) {
    return *(const double *)((const char *)scores + metric->offset);
}

lathe_tensor *lathe_valla_link_noise(lathe_valla_study *study, int64_t draws) {
    if (!lathe_config_is(study->config, "link", "mc"))
        return NULL;
    lathe_rng rng = lathe_random_of(study->run, "", "link", 0);
    return lathe_tensor_normal(study->context, LATHE_F64,
                               LATHE_SHAPE(draws, study->network.outputs), &rng, 1);
}

lathe_valla_scores lathe_valla_assess(lathe_valla_study *study, const lathe_valla_belief *belief,
                                      lathe_valla_prediction *prediction) {
    lathe_context *context = study->context;
    lathe_tensor *draws = lathe_valla_link_noise(study, 2048);
    if (!lathe_valla_predict(context, belief, study->scored->x, draws, prediction))
        return (lathe_valla_scores){0};
    lathe_valla_scores scores =
        lathe_valla_score(prediction, study->scored->y, study->network.scaling.y_std);
    lathe_valla_prediction strange;
    if (study->ood.count && lathe_valla_predict(context, belief, study->ood.x, draws, &strange))
        scores.ood_auc = lathe_valla_auc(context, prediction, &strange);
    return scores;
}

void lathe_valla_report_scores(lathe_run *run, const lathe_valla_scores *scores,
                               const char *method) {
    for (const lathe_valla_metric *metric = lathe_valla_metrics; metric->name; metric++) {
        char *name = lathe_format("%s%s%s", metric->name, method ? "_" : "", method ? method : "");
        if (!isnan(lathe_valla_metric_of(scores, metric)))
            lathe_result(run, name, lathe_valla_metric_of(scores, metric));
        free(name);
    }
}

static void name_column(lathe_csv *csv, const char *what, const char *of) {
    char *name = lathe_format("%s%s%s", what, of ? "_" : "", of ? of : "");
    lathe_csv_text(csv, name);
    free(name);
}

static void write_header(lathe_csv *csv, const lathe_valla_study *study) {
    const lathe_network_data *data = &study->data;
    int64_t outputs = study->network.outputs;
    lathe_csv_text(csv, "row");
    for (int64_t c = 0; !data->classifies && c < outputs; c++) {
        lathe_label number = lathe_format_exact((double)c);
        const char *of = outputs == 1                             ? NULL
                         : data->targets.count == (size_t)outputs ? data->targets.items[c]
                                                                  : number.text;
        static const char *const names[] = {"target", "mean", "f_var", "variance", "low", "high"};
        for (size_t i = !study->scored->y; i < LATHE_COUNT(names); i++)
            name_column(csv, names[i], of);
    }
    if (data->classifies) {
        if (study->scored->y)
            lathe_csv_text(csv, "label");
        lathe_csv_text(csv, "predicted");
        lathe_csv_text(csv, "entropy");
        lathe_csv_text(csv, "f_var");
    }
    for (size_t c = 0; data->classifies && c < data->classes.count; c++)
        name_column(csv, "p", data->classes.items[c]);
    lathe_csv_end_row(csv);
}

static void write_numbers(lathe_csv *csv, const lathe_valla_study *study,
                          const lathe_valla_prediction *all, int64_t row) {
    const double central_95 = 1.959963984540054;
    const lathe_scaling *s = &study->network.scaling;
    for (int64_t c = 0, i = row * all->outputs; c < all->outputs; c++, i++) {
        double unit = s->y_std ? s->y_std[c] : 1, centre = s->y_mean ? s->y_mean[c] : 0;
        double mean = centre + unit * all->mean[i];
        double variance = unit * unit * (all->variance[i] + all->noise_var);
        if (study->scored->y) /* rounded, to undo the standardising's last bits */
            lathe_csv_number(
                csv, lathe_strtod(lathe_format_short(
                                      centre + unit * lathe_tensor_at(study->scored->y, i), 13)
                                      .text,
                                  NULL));
        lathe_csv_number(csv, mean);
        lathe_csv_number(csv, unit * unit * all->variance[i]);
        lathe_csv_number(csv, variance);
        lathe_csv_number(csv, mean - central_95 * sqrt(variance));
        lathe_csv_number(csv, mean + central_95 * sqrt(variance));
    }
}

static void write_classes(lathe_csv *csv, const lathe_valla_study *study,
                          const lathe_valla_prediction *all, int64_t row) {
    char *const *names = study->data.classes.items;
    double variance = 0;
    for (int64_t c = 0; c < all->outputs; c++)
        variance += all->variance[row * all->outputs + c] / (double)all->outputs;
    if (study->scored->y)
        lathe_csv_text(csv, names[(int64_t)lathe_tensor_at(study->scored->y, row)]);
    lathe_csv_text(csv, names[lathe_valla_likeliest(all, row)]);
    lathe_csv_number(csv, all->doubt[row]);
    lathe_csv_number(csv, variance);
    for (int64_t c = 0; c < all->classes; c++)
        lathe_csv_number(csv, exp(all->log_p[row * all->classes + c]));
}

static void write_predictions(const lathe_valla_study *study, const lathe_valla_prediction *all) {
    lathe_csv csv;
    if (!lathe_report_open(study->run, &csv, "predictions", NULL))
        return;
    write_header(&csv, study);
    for (int64_t row = 0; row < all->rows; row++) {
        lathe_csv_number(&csv, (double)study->scored->rows[row]);
        (all->classes ? write_classes : write_numbers)(&csv, study, all, row);
        lathe_csv_end_row(&csv);
    }
    lathe_report_close(study->run, &csv);
}

lathe_valla_scores lathe_valla_report_posterior(lathe_valla_study *study) {
    lathe_run *run = study->run;
    double kl;
    lathe_valla_belief belief =
        lathe_valla_believe(study->context, &study->problem.model, &study->posterior, &kl);
    lathe_valla_prediction prediction;
    lathe_valla_scores scores = lathe_valla_assess(study, &belief, &prediction);
    if (!lathe_ok(study->context))
        return scores;
    lathe_result(run, "n_inducing", (double)study->posterior.z->shape[0]);
    lathe_valla_report_scores(run, &scores, NULL);
    lathe_result(run, "kl", kl);
    lathe_result(run, "prior_std", belief.prior_std);
    if (!prediction.classes)
        lathe_result(run, "noise_var", belief.noise_var);
    write_predictions(study, &prediction);
    lathe_valla_draw(study, "valla", lathe_valla_probe(study, &belief), true, study->posterior.z);
    return scores;
}

void lathe_valla_warn_of_fit(const lathe_valla_study *study, double nll, double nll_map,
                             double noise_var) {
    if (nll > nll_map)
        lathe_warn(study->run,
                   "VaLLA's NLL, %s, is worse than the plain network's, %s: on these rows the "
                   "error bars do not help%s",
                   lathe_format_short(nll, 4).text, lathe_format_short(nll_map, 4).text,
                   lathe_config_bool(study->config, "tune") ? "" : "; tune=true fits the prior");
    if (!study->data.classifies && lathe_config_bool(study->config, "tune") &&
        lathe_config_number(study->config, "alpha") > 0 && noise_var < study->problem.mse / 2)
        lathe_warn(study->run,
                   "noise_var fell to %s against a training error of %s, so f_var stands in for "
                   "noise and is not model uncertainty; use the total variance, or alpha=0",
                   lathe_format_short(noise_var, 3).text,
                   lathe_format_short(study->problem.mse, 3).text);
}
