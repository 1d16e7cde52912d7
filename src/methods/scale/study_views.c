#include "methods/scale/study.h"
#include "run/reporting.h"

#include <math.h>

enum { MOST_CURVES = 6, CURVE_POINTS = 40 };

static double ratio_of(const lathe_scale_run *run) {
    return run->tokens / run->params;
}

static void caption(lathe_view *view, const lathe_scale_study *study, const char *sentence) {
    view->caption = lathe_format("%s: %s%s", study->evidence.name, sentence,
                                 study->evidence.identifiable ? "" : " Not identifiable.");
}

static double predict(const lathe_scale_study *study, const lathe_scale_run *run) {
    return lathe_scale_loss(&study->fit.law, run->params, run->tokens);
}

/* Up to MOST_CURVES of the runs' sizes, in rising order: the smallest, the largest, and then each
 * time the one farthest from those chosen. */
static size_t choose_sizes(const lathe_scale_problem *problem, double *sizes) {
    size_t count = 0;
    for (; count < MOST_CURVES; count++) {
        double widest = count ? 0.01 : -INFINITY, chosen = 0;
        for (size_t i = 0; i < problem->fitted + problem->held; i++) {
            double size = problem->runs[i].params, gap = count ? INFINITY : size;
            for (size_t k = 0; k < count; k++)
                gap = fmin(gap, fabs(log(size / sizes[k])));
            chosen = gap > widest ? size : chosen;
            widest = fmax(widest, gap);
        }
        if (chosen == 0)
            break;
        size_t at = count;
        for (; at > 0 && sizes[at - 1] > chosen; at--)
            sizes[at] = sizes[at - 1];
        sizes[at] = chosen;
    }
    return count;
}

static size_t nearest_size(const double *sizes, size_t count, double size) {
    size_t nearest = 0;
    for (size_t k = 1; k < count; k++)
        nearest = fabs(log(size / sizes[k])) < fabs(log(size / sizes[nearest])) ? k : nearest;
    return nearest;
}

/* Adds the runs' losses, or the law's misses: grey if held out, and else in the colour of the
 * nearest curve. */
static void add_runs(lathe_view *view, const lathe_scale_study *study, bool misses) {
    const lathe_scale_problem *problem = &study->problem;
    double sizes[MOST_CURVES];
    size_t count = choose_sizes(problem, sizes);
    lathe_series *held = NULL, *fitted[MOST_CURVES] = {0};
    if (problem->held) {
        held = lathe_view_add_series(view, "held out", LATHE_STYLE_POINTS);
        held->colour = LATHE_GREY;
        lathe_view_mark(view, LATHE_MARK_X_RULE, problem->options.cutoff, 0, "cutoff");
    }
    for (size_t i = 0; i < problem->fitted + problem->held; i++) {
        const lathe_scale_run *run = &problem->runs[i];
        size_t k = nearest_size(sizes, count, run->params);
        if (i < problem->fitted && !fitted[k]) {
            fitted[k] = lathe_view_add_series(view, "fitted", LATHE_STYLE_POINTS);
            fitted[k]->colour = (int)k + 1;
        }
        lathe_series_add(i < problem->fitted ? fitted[k] : held, ratio_of(run),
                         misses ? predict(study, run) - run->loss : run->loss);
    }
    view->x.log = true;
}

static lathe_view *curves(const lathe_scale_study *study) {
    const lathe_scale_problem *problem = &study->problem;
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "loss by tokens a parameter");
    lathe_view_label(view, "tokens a parameter", "loss");
    caption(view, study,
            "each curve is the fitted law at one model size. Points are runs, in the colour of the "
            "nearest size.");
    size_t shown = problem->fitted + problem->held;
    double low = ratio_of(problem->runs) / 1.2, high = ratio_of(&problem->runs[shown - 1]) * 1.2;
    double sizes[MOST_CURVES], least = INFINITY, most = 0;
    for (size_t i = 0; i < shown; i++) {
        least = fmin(least, problem->runs[i].loss);
        most = fmax(most, problem->runs[i].loss);
    }
    size_t count = choose_sizes(problem, sizes);
    for (size_t k = 0; k < count; k++) {
        lathe_series *series =
            lathe_view_add_series(view, lathe_format_count(sizes[k]).text, LATHE_STYLE_LINE);
        for (int i = 0; i <= CURVE_POINTS; i++) {
            double ratio = low * pow(high / low, (double)i / CURVE_POINTS);
            double loss = lathe_scale_loss(&study->fit.law, sizes[k], ratio * sizes[k]);
            if (loss <= 1.1 * most && loss >= 0.8 * least) /* the runs set the scale */
                lathe_series_add(series, ratio, loss);
        }
    }
    add_runs(view, study, false);
    return view;
}

static lathe_view *residuals(const lathe_scale_study *study) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, "predicted - actual loss");
    lathe_view_label(view, "tokens a parameter", "nats");
    caption(view, study, "below zero, the law promises more than the run gave.");
    add_runs(view, study, true);
    lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, 0, NULL);
    return view;
}

static lathe_view *coefficients(const lathe_scale_study *study) {
    lathe_view *view =
        lathe_table_view("L = E + A/N^alpha + B/D^beta", "coefficient,fit,2.5%,97.5%");
    caption(view, study,
            "A and B trade off against the exponents, so judge a law by its predictions.");
    for (int i = 0; i < LATHE_SCALE_COEFFICIENTS; i++) {
        lathe_scale_span span = {NAN, NAN};
        if (study->evidence.draw_count)
            span = lathe_scale_coefficient_interval(&study->evidence, i);
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, lathe_json_string(lathe_scale_coefficient_names[i]));
        lathe_scale_cells(row, (double[]){study->fit.law.at[i], span.low, span.high}, 3);
    }
    return view;
}

static lathe_view *ablation(const lathe_scale_study *study) {
    lathe_view *view = lathe_table_view("fits up to a cutoff",
                                        "cutoff,runs,holdout_runs,holdout_bias,holdout_rmse,alpha,"
                                        "beta,coef_a,coef_b,coef_e,fit_objective,identifiable");
    caption(view, study, "a negative bias means that the fit overrates longer training.");
    for (size_t i = 0; i < study->variants; i++) {
        const lathe_scale_problem *problem = &study->ablation[i].problem;
        const lathe_scale_fit *fit = &study->ablation[i].fit;
        lathe_scale_misses misses =
            lathe_scale_score(&fit->law, problem->runs + problem->fitted, problem->held);
        double cutoff = problem->options.cutoff;
        double cells[] = {(double)problem->fitted,
                          (double)problem->held,
                          misses.bias,
                          misses.rmse,
                          fit->law.alpha,
                          fit->law.beta,
                          fit->law.a,
                          fit->law.b,
                          fit->law.e,
                          fit->objective};
        lathe_json *row = lathe_view_add_row(view);
        lathe_json_push(row, isinf(cutoff) ? lathe_json_string("all") : lathe_json_number(cutoff));
        lathe_scale_cells(row, cells, LATHE_COUNT(cells));
        lathe_json_push(row,
                        lathe_json_string(lathe_scale_unidentifiable(problem) ? "false" : "true"));
    }
    return view;
}

void lathe_scale_study_show(const lathe_scale_study *study, lathe_run *run) {
    lathe_show(run, "fit", curves(study));
    lathe_show(run, "residuals", residuals(study));
    lathe_show(run, "law", coefficients(study));
    lathe_show(run, "ablation", ablation(study));
}

lathe_view *lathe_scale_residual_table(const lathe_scale_study *study) {
    const lathe_scale_problem *problem = &study->problem;
    lathe_view *view = lathe_table_view(
        "runs", "line,params,tokens,tokens_per_param,loss,predicted,residual,use,data");
    for (size_t i = 0; i < problem->count; i++) {
        const lathe_scale_run *run = &problem->runs[i];
        double predicted = predict(study, run);
        double cells[] = {(double)run->line, run->params, run->tokens,          ratio_of(run),
                          run->loss,         predicted,   predicted - run->loss};
        lathe_json *row = lathe_view_add_row(view);
        lathe_scale_cells(row, cells, LATHE_COUNT(cells));
        lathe_json_push(row, lathe_json_string(i < problem->fitted                   ? "fitted"
                                               : i < problem->fitted + problem->held ? "held out"
                                                                                     : "dropped"));
        lathe_json_push(row, lathe_json_string(study->evidence.name));
    }
    return view;
}
