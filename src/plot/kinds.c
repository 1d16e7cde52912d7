#include "plot/kinds.h"

const lathe_plot_kind lathe_plot_kinds[] = {
    [LATHE_VIEW_LINES] = {.cells = lathe_chart_cells},
    [LATHE_VIEW_SCATTER] = {.cells = lathe_chart_cells},
    [LATHE_VIEW_BARS] = {.cells = lathe_bars_cells},
    [LATHE_VIEW_HEATMAP] = {.cells = lathe_heatmap_cells},
    [LATHE_VIEW_TABLE] = {.cells = lathe_table_cells},
    [LATHE_VIEW_TEXT] = {.cells = lathe_text_cells},
};
