#include "plot/kinds.h"

const lathe_plot_kind lathe_plot_kinds[] = {
    [LATHE_VIEW_LINES] = {lathe_chart_cells, lathe_chart_pixels},
    [LATHE_VIEW_SCATTER] = {lathe_chart_cells, lathe_chart_pixels},
    [LATHE_VIEW_BARS] = {lathe_bars_cells, lathe_bars_pixels},
    [LATHE_VIEW_HEATMAP] = {lathe_heatmap_cells, lathe_heatmap_pixels},
    [LATHE_VIEW_GRAPH] = {lathe_graph_cells, lathe_graph_pixels},
    [LATHE_VIEW_LADDER] = {lathe_ladder_cells, lathe_ladder_pixels},
    [LATHE_VIEW_MASK] = {lathe_mask_cells, lathe_mask_pixels},
    [LATHE_VIEW_IMAGES] = {lathe_images_cells, lathe_images_pixels},
    [LATHE_VIEW_SCENE] = {lathe_scene_cells, lathe_scene_pixels},
    [LATHE_VIEW_TABLE] = {lathe_table_cells, lathe_table_pixels},
    [LATHE_VIEW_TEXT] = {lathe_text_cells, lathe_text_pixels},
};
