#include "plot/heatmap.h"

bool lathe_heatmap_is_empty(const lathe_view *view) {
    return !view->values || !view->rows.count || !view->columns.count;
}

lathe_heatmap lathe_heatmap_fit(const lathe_view *view, const lathe_plot_options *options) {
    lathe_heatmap map = {view, .rows = (int)view->rows.count, .columns = (int)view->columns.count};
    size_t count = view->rows.count * view->columns.count, finite = 0;
    lathe_value_range extent = lathe_value_range_empty(view->value.log != options->flip_log);
    for (size_t i = 0; i < count; i++)
        lathe_value_range_add(&extent, view->values[i]);
    map.diverging = view->value.diverging && !extent.log;
    if (map.diverging) { /* zero goes in the middle */
        lathe_value_range_add(&extent, -extent.low);
        lathe_value_range_add(&extent, -extent.high);
    }
    map.scale = lathe_scale_fit(extent, &view->value, 0);
    for (size_t i = 0; i < count; i++) {
        double value = view->values[i];
        if (!isnan(value))
            lathe_omissions_count(&map.omissions, &map.scale, value);
        if (isfinite(value) && !map.diverging)
            map.mean += (value - map.mean) / (double)++finite;
    }
    return map;
}

double lathe_heatmap_lean(const lathe_heatmap *map, double share) {
    double zero = fmin(fmax(lathe_scale_share(&map->scale, 0), 0), 1);
    return fmin(fmax((share - zero) / fmax(zero, 1 - zero), -1), 1);
}

bool lathe_heatmap_pool(lathe_heatmap *map, int rows, int columns) {
    bool pooled = rows < map->rows || columns < map->columns;
    if (rows < map->rows)
        map->rows = rows > 1 ? rows : 1;
    if (columns < map->columns)
        map->columns = columns > 1 ? columns : 1;
    return pooled;
}

size_t lathe_heatmap_first(int tile, int tiles, size_t count) {
    return ((size_t)tile * count + (size_t)tiles - 1) / (size_t)tiles;
}

double lathe_heatmap_tile(const lathe_heatmap *map, int row, int column) {
    size_t rows = map->view->rows.count, columns = map->view->columns.count;
    size_t bottom = lathe_heatmap_first(row + 1, map->rows, rows);
    size_t left = lathe_heatmap_first(column, map->columns, columns);
    size_t right = lathe_heatmap_first(column + 1, map->columns, columns);
    double extreme = NAN, sum = 0, count = 0;
    for (size_t r = lathe_heatmap_first(row, map->rows, rows); r < bottom; r++)
        for (size_t c = left; c < right; c++) {
            double value = map->view->values[r * columns + c];
            if (isnan(extreme) || fabs(value - map->mean) > fabs(extreme - map->mean))
                extreme = value;
            sum += isnan(value) ? 0 : value;
            count += !isnan(value);
        }
    return map->view->value.averaged && count > 0 ? sum / count : extreme;
}

bool lathe_heatmap_locate(const lathe_heatmap *map, const lathe_mark *mark, int *row, int *column) {
    size_t rows = map->view->rows.count, columns = map->view->columns.count;
    double x = round(mark->x), y = round(mark->y);
    if (mark->kind != LATHE_MARK_POINT ||
        !(x >= 0 && x < (double)columns && y >= 0 && y < (double)rows))
        return false;
    *row = (int)((size_t)y * (size_t)map->rows / rows);
    *column = (int)((size_t)x * (size_t)map->columns / columns);
    return true;
}
