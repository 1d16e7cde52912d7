#include "plot/scene.h"

#include <math.h>

static double radius_at(const lathe_series *series, size_t index) {
    double radius = series->low ? (series->high[index] - series->low[index]) / 2 : 0;
    return radius > 0 && isfinite(radius) ? radius : 0;
}

static bool placed(const lathe_series *series, size_t index) {
    return isfinite(series->x[index]) && isfinite(series->y[index]);
}

static double either(double limit, double fallback) {
    return isfinite(limit) ? limit : fallback;
}

lathe_scene lathe_scene_fit(const lathe_view *view, double width, double height) {
    double left = INFINITY, right = -INFINITY, bottom = INFINITY, top = -INFINITY;
    for (size_t s = 0; s < view->series_count; s++) {
        const lathe_series *series = view->series[s];
        for (size_t i = 0; i < series->count; i++) {
            if (!placed(series, i))
                continue;
            double radius = radius_at(series, i);
            left = fmin(left, series->x[i] - radius);
            right = fmax(right, series->x[i] + radius);
            bottom = fmin(bottom, series->y[i] - radius);
            top = fmax(top, series->y[i] + radius);
        }
    }
    left = either(view->x.min, left);
    right = either(view->x.max, right);
    bottom = either(view->y.min, bottom);
    top = either(view->y.max, top);
    double zoom = fmin(width / (right - left), height / (top - bottom));
    lathe_axis axis = {.min = (left + right - width / zoom) / 2};
    axis.max = axis.min + width / zoom;
    if (!(zoom > 0 && axis.min < axis.max && isfinite(axis.max - axis.min + bottom)))
        return (lathe_scene){0};
    return (lathe_scene){axis.min, bottom, zoom,
                         lathe_scale_fit(lathe_value_range_empty(false), &axis, 0)};
}

bool lathe_scene_stroke_at(const lathe_scene *scene, const lathe_series *series, size_t index,
                           lathe_scene_stroke *stroke) {
    size_t from = index && placed(series, index - 1) ? index - 1 : index;
    *stroke = (lathe_scene_stroke){(series->x[from] - scene->left) * scene->zoom,
                                   (series->y[from] - scene->bottom) * scene->zoom,
                                   (series->x[index] - scene->left) * scene->zoom,
                                   (series->y[index] - scene->bottom) * scene->zoom,
                                   radius_at(series, index) * scene->zoom};
    const double FAR = 1e7; /* and NaN fails too */
    return fabs(stroke->x0) + fabs(stroke->y0) + fabs(stroke->x1) + fabs(stroke->y1) +
               stroke->radius <
           FAR;
}
