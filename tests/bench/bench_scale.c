/* Usage: bench_scale plan | fit RUNS.csv. Prints seconds, and a fit's optimum, as JSON. */
#include "base/clock.h"
#include "methods/scale/tasks.h"
#include "plot/cells.h"

#include <math.h>

/* What a key press costs: the settings, the answer and, with `drawn`, the overview's plots. */
static void press(lathe_json *settings, double demand, bool drawn, lathe_error *error) {
    const lathe_task *task = &lathe_scale_plan_task;
    lathe_json_set_number(settings, "inference_tokens", demand);
    lathe_config *config = lathe_config_make(task, settings, error);
    lathe_answer answer = {0};
    bool ok = config && lathe_calculate(config, NULL, &answer, error);
    for (const lathe_view_spec *spec = task->views; ok && drawn && spec->overview; spec++) {
        lathe_view *view = spec->compute(
            &(lathe_inspection){spec->name, config, .results = answer.results}, error);
        lathe_cells cells = lathe_cells_new(106, 24, LATHE_GLYPHS_BRAILLE, true);
        lathe_plot_cells(&cells, (lathe_box){0, 0, 106, 24}, view, &(lathe_plot_options){0});
        lathe_cells_free(&cells);
        lathe_view_free(view);
    }
    lathe_answer_free(&answer);
    lathe_config_free(config);
}

static double mean_press(const char *data, int count, bool drawn, lathe_error *error) {
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "data", data);
    press(settings, 1e12, drawn, error);
    double start = lathe_clock();
    for (int i = 0; i < count; i++)
        press(settings, 1e9 * pow(1e6, (double)i / count), drawn, error);
    lathe_json_free(settings);
    return (lathe_clock() - start) / count;
}

static void time_fit(const char *path, lathe_error *error) {
    lathe_scale_runs runs = {0};
    lathe_scale_problem problem = {0};
    lathe_scale_evidence evidence = {0};
    lathe_scale_fit fit;
    lathe_scale_fit_options options = {0, INFINITY, 1e-3, .starts = 200, .bootstrap = 500};
    double start = lathe_clock();
    if (lathe_scale_runs_read(&runs, path, (lathe_scale_columns){0}, error) &&
        lathe_scale_problem_make(&problem, &runs, options, error) &&
        lathe_scale_fit_all(&problem, runs.name, &fit, &evidence, error)) {
        lathe_scale_span alpha = lathe_scale_coefficient_interval(&evidence, 3);
        printf("{\"seconds\": %g, \"objective\": %.17g, \"alpha\": %.17g, \"beta\": %.17g, "
               "\"alpha_interval\": [%g, %g]}\n",
               lathe_clock() - start, fit.objective, fit.law.alpha, fit.law.beta, alpha.low,
               alpha.high);
    }
    lathe_scale_evidence_free(&evidence);
    lathe_scale_problem_free(&problem);
    lathe_scale_runs_free(&runs);
}

int main(int count, char **words) {
    lathe_error error = {0};
    if (count == 3 && lathe_same(words[1], "fit")) {
        time_fit(words[2], &error);
    } else {
        double named = mean_press(NULL, 100, true, &error);
        double fitted = mean_press("synthetic", 100, true, &error);
        printf("{\"named\": %g, \"fitted\": %g, \"bare\": %g}\n", named, fitted,
               mean_press(NULL, 10000, false, &error));
    }
    fputs(error.message, stderr);
    return error.code != LATHE_OK;
}
