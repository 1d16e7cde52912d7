#include "methods/pivot/rates.h"

#include "methods/pivot/views.h"

#include <math.h>

void lathe_pivot_rate_interval(const lathe_pivot_rate *rate, double *low, double *high) {
    double z = 1.96, n = rate->trials, centre = (rate->successes + z * z / 2) / (n + z * z);
    double half = z / (n + z * z) * sqrt(rate->successes * (n - rate->successes) / n + z * z / 4);
    *low = fmax(0, centre - half);
    *high = fmin(1, centre + half);
}

lathe_view *lathe_pivot_rate_bars(const lathe_pivot_session *session, const lathe_pivot_rate *rates,
                                  const char *title, const char *measure) {
    lathe_view *view = lathe_pivot_view_new(session, LATHE_VIEW_BARS, title);
    lathe_view_label(view, NULL, measure);
    lathe_replace(&view->caption, "With 95% intervals, which take the trials as independent.");
    view->y.min = 0;
    view->y.max = 1;
    lathe_series *series = lathe_view_add_series(view, measure, LATHE_STYLE_USUAL);
    for (lathe_pivot_variant variant = 0; variant < LATHE_PIVOT_VARIANTS; variant++) {
        const lathe_pivot_rate *rate = &rates[variant];
        if (rate->trials <= 0)
            continue;
        double low, high;
        lathe_pivot_rate_interval(rate, &low, &high);
        lathe_series_add_band(series, (double)view->rows.count, rate->successes / rate->trials, low,
                              high);
        lathe_strings_add(&view->rows, lathe_pivot_variant_name(variant));
        lathe_strings_take(&view->notes, lathe_format("%.1f calls", rate->calls / rate->trials));
    }
    return view;
}
