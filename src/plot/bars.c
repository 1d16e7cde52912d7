#include "plot/bars.h"

static void add_row(lathe_bars *bars, const lathe_view *view, size_t row) {
    size_t first = bars->count;
    /* NaN is no fault where a note says why there is no number, or one series of several has none.
     */
    bool explained = view->series_count > 1 || (row < view->notes.count && *view->notes.items[row]);
    for (size_t s = 0; s < view->series_count; s++) {
        const lathe_series *series = view->series[s];
        size_t i = lathe_series_find_row(series, row);
        if (i == series->count || (explained && isnan(series->y[i])))
            continue;
        *LATHE_PUSH(bars->bars, bars->count) =
            (lathe_bar){.row = row,
                        .series = (int)s,
                        .value = series->y[i],
                        .low = series->low ? series->low[i] : NAN,
                        .high = series->low ? series->high[i] : NAN,
                        .hollow = series->style == LATHE_STYLE_DASHED};
    }
    if (bars->count == first)
        *LATHE_PUSH(bars->bars, bars->count) = (lathe_bar){row, -1, NAN, NAN, NAN, false, false};
    bars->bars[first].leads = true;
}

double lathe_bars_rule(const lathe_mark *mark) {
    return mark->kind == LATHE_MARK_Y_RULE ? mark->y : NAN;
}

lathe_rule_rows lathe_bars_rule_rows(const lathe_view *view, const lathe_mark *mark) {
    lathe_rule_rows rows = {fmax(mark->x, 0), INFINITY};
    for (size_t i = 0; i < view->mark_count; i++)
        if (view->marks[i].kind == LATHE_MARK_Y_RULE && view->marks[i].x > rows.first)
            rows.end = fmin(rows.end, view->marks[i].x);
    return rows;
}

lathe_bars lathe_bars_fit(const lathe_view *view, const lathe_plot_options *options) {
    lathe_bars bars = {0};
    for (size_t row = 0; row < view->rows.count; row++)
        add_row(&bars, view, row);
    lathe_value_range extent = lathe_value_range_empty(view->y.log != options->flip_log);
    for (size_t i = 0; i < bars.count; i++) {
        lathe_value_range_add(&extent, bars.bars[i].value);
        lathe_value_range_add(&extent, bars.bars[i].low);
        lathe_value_range_add(&extent, bars.bars[i].high);
    }
    for (size_t i = 0; i < view->mark_count; i++)
        lathe_value_range_add(&extent, lathe_bars_rule(&view->marks[i]));
    /* On a log scale, a power of ten far enough down that the least bar has a length. */
    lathe_value_range_add(&extent, extent.log ? pow(10, floor(log10(extent.low / 1.5))) : 0);
    if (extent.low == 0 && extent.high == 0)
        extent.high = 1;
    bars.scale = lathe_scale_fit(extent, &view->y, 0);
    bars.base = lathe_bars_share(&bars, 0);
    for (size_t i = 0; i < bars.count; i++)
        if (bars.bars[i].series >= 0)
            lathe_omissions_count(&bars.omissions, &bars.scale, bars.bars[i].value);
    return bars;
}

double lathe_bars_share(const lathe_bars *bars, double value) {
    double share = lathe_scale_share(&bars->scale, value);
    return isnan(share) ? bars->base : fmin(fmax(share, 0), 1);
}

lathe_label lathe_bar_reading(const lathe_view *view, const lathe_bar *bar) {
    return bar->series < 0 ? (lathe_label){""} : lathe_format_reading(&view->y, bar->value, 4);
}

const char *lathe_bar_note(const lathe_view *view, const lathe_bar *bar) {
    return bar->leads && bar->row < view->notes.count ? view->notes.items[bar->row] : "";
}
