/* A sweep is kept in the run's folder, so that its frame can be turned after the run has ended. */
#include "methods/lie/training.h"

#include "base/number.h"

#include <math.h>

static const char *const sweep_file = "frames.json";

lathe_lie_sweep lathe_lie_sweep_new(const char *x_label, const char *y_label, const char *lesson) {
    lathe_view *errors = lathe_view_new(LATHE_VIEW_LINES, "Error against frame angle");
    lathe_view_label(errors, x_label, y_label);
    lathe_replace(&errors->caption, lesson);
    errors->x.min = 0;
    errors->x.max = 360;
    return (lathe_lie_sweep){errors, lathe_json_array()};
}

void lathe_lie_sweep_error(lathe_lie_sweep *sweep, int model, const char *label, int degrees,
                           double error) {
    if ((size_t)model == sweep->errors->series_count)
        lathe_view_add_series(sweep->errors, label,
                              model < 2 ? LATHE_STYLE_LINE : LATHE_STYLE_DASHED);
    lathe_series_add(sweep->errors->series[model], degrees, error);
}

/* Scenes are only looked at, and short numbers are much quicker to write and to read. */
static void shorten(double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (isnormal(values[i]) && fabs(log10(fabs(values[i]))) < 15) {
            double unit = pow(10, fmax(0, 4 - floor(log10(fabs(values[i])))));
            values[i] = round(values[i] * unit) / unit;
        }
}

void lathe_lie_sweep_scene(lathe_lie_sweep *sweep, lathe_view *scene) {
    for (size_t i = 0; i < scene->series_count; i++) {
        shorten(scene->series[i]->x, scene->series[i]->count);
        shorten(scene->series[i]->y, scene->series[i]->count);
    }
    lathe_json_push(sweep->scenes, lathe_view_to_json(scene));
    lathe_view_free(scene);
}

void lathe_lie_sweep_show(lathe_run *run, lathe_lie_sweep *sweep) {
    /* A little room under zero keeps a flat line clear of the axis. */
    double top = 0;
    for (size_t i = 0; i < sweep->errors->series_count; i++)
        for (size_t at = 0; at < sweep->errors->series[i]->count; at++)
            if (isfinite(sweep->errors->series[i]->y[at]))
                top = fmax(top, sweep->errors->series[i]->y[at]);
    sweep->errors->y.min = -0.04 * top;
    lathe_json *whole = lathe_json_object();
    lathe_json_set(whole, "errors", lathe_view_to_json(sweep->errors));
    lathe_json_set(whole, "scenes", sweep->scenes);
    char *path = lathe_path_join(lathe_run_dir(run), sweep_file);
    char *text = lathe_json_text(whole, false);
    if (lathe_ok(lathe_run_context(run)))
        lathe_file_write(path, text, strlen(text), LATHE_WRITE_QUICK, lathe_run_error(run));
    free(text);
    free(path);
    lathe_json_free(whole);
    lathe_view_free(sweep->errors);
}

static size_t chosen_place(const lathe_inspection *request) {
    const char *chosen = lathe_config_text(request->config, "frame_angle");
    double degrees = chosen ? lathe_strtod(chosen, NULL) : 0;
    return degrees > 0 && degrees <= 360 ? (size_t)lround(degrees / LATHE_LIE_SWEEP_STEP) : 0;
}

static lathe_view *load(const lathe_inspection *request, bool scene, lathe_error *error) {
    char *path = lathe_path_join(request->dir, sweep_file);
    lathe_json *whole = lathe_path_exists(path) ? lathe_json_load(path, error) : NULL;
    const lathe_json *stored =
        scene ? lathe_json_at(lathe_json_get(whole, "scenes"), chosen_place(request))
              : lathe_json_get(whole, "errors");
    lathe_view *view = stored ? lathe_view_from_json(stored, error) : NULL;
    if (!view)
        lathe_refuse(error, "it appears once training has begun");
    lathe_json_free(whole);
    free(path);
    return view;
}

lathe_view *lathe_lie_scene_view(const lathe_inspection *request, lathe_error *error) {
    return load(request, true, error);
}

lathe_view *lathe_lie_frames_view(const lathe_inspection *request, lathe_error *error) {
    lathe_view *view = load(request, false, error);
    size_t place = chosen_place(request);
    for (size_t i = 0; view && i < view->series_count && i < 2; i++) {
        const lathe_series *series = view->series[i];
        if (place >= series->count)
            continue;
        char *label = lathe_format("%s %s", series->name ? series->name : "",
                                   lathe_format_short(series->y[place], 3).text);
        if (i == 0)
            lathe_view_mark(view, LATHE_MARK_X_RULE, series->x[place], NAN, NULL);
        lathe_view_mark(view, LATHE_MARK_POINT, series->x[place], series->y[place], label);
        free(label);
    }
    return view;
}
