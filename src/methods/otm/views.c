/* The views of otm.learn and otm.compare. All but the graph and the curves are computed from the
 * run's snapshot when someone looks. */
#include "methods/otm/tasks.h"

#include "methods/otm/forbid.h"
#include "methods/otm/snapshot.h"

#include <inttypes.h>
#include <math.h>

typedef lathe_view *view_maker(const lathe_otm_snapshot *snapshot, const lathe_inspection *request);

static lathe_view *from_snapshot(view_maker *make, const lathe_inspection *request,
                                 lathe_error *error) {
    lathe_otm_snapshot snapshot;
    lathe_view *view =
        lathe_otm_snapshot_load(&snapshot, request->dir, error) ? make(&snapshot, request) : NULL;
    lathe_otm_snapshot_free(&snapshot);
    return view;
}

static lathe_view *make_weights(const lathe_otm_snapshot *snapshot,
                                const lathe_inspection *request) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "Weights");
    for (int64_t j = 0; j < snapshot->d; j++) {
        lathe_strings_add(&view->rows, snapshot->names.items[j]);
        lathe_strings_add(&view->columns, snapshot->names.items[j]);
    }
    double *grid = lathe_view_grid(view);
    for (int64_t i = 0; i < snapshot->d * snapshot->d; i++) /* Adam's jitter would bury the zeros */
        grid[i] = round(100 * snapshot->weights[i]) / 100 + 0.0;
    lathe_view_label(view, "to", "from");
    view->value.diverging = lathe_config_is(request->config, "model_type", "linear");
    lathe_replace(&view->value.label, view->value.diverging ? "weight" : "strength");
    lathe_replace(&view->caption,
                  "Before the threshold, to two decimals. An empty tile is forbidden.");
    return view;
}

static lathe_view *make_gaps(const lathe_otm_snapshot *snapshot,
                             const lathe_inspection *request __attribute__((unused))) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, "Gaps");
    for (int64_t j = 0; j < snapshot->d; j++)
        lathe_strings_take(&view->rows,
                           lathe_format("%s %d%%", snapshot->names.items[j],
                                        (int)lround(100 * fmin(fabs(snapshot->gap_shares[j]), 1))));
    /* Rows are pooled here, because a tile that shows its most extreme value would always be a gap.
     */
    int64_t pool = (snapshot->rows + 99) / 100;
    for (int64_t first = 0; first < snapshot->rows; first += pool)
        lathe_strings_take(&view->columns, lathe_format("%" PRId64, first * snapshot->stride + 1));
    double *share = lathe_view_grid(view);
    for (int64_t j = 0; j < snapshot->d; j++)
        for (int64_t first = 0; first < snapshot->rows; first += pool, share++) {
            int64_t count = snapshot->rows - first < pool ? snapshot->rows - first : pool;
            *share = 0;
            for (int64_t i = first; i < first + count; i++)
                *share += snapshot->gaps[i * snapshot->d + j] / (double)count;
        }
    lathe_view_label(view, "table row", NULL);
    lathe_replace(&view->value.label, "share missing");
    view->value.min = 0;
    view->value.max = 1;
    return view;
}

static lathe_view *scatter_of_edge(const lathe_otm_snapshot *snapshot, int64_t from, int64_t to) {
    char **names = snapshot->names.items;
    const char *transform = snapshot->logged ? "ln " : "";
    lathe_view *view = lathe_view_new(LATHE_VIEW_SCATTER, NULL);
    free(view->title);
    view->title = lathe_format("%s -> %s", names[from], names[to]);
    view->x.label = lathe_format("%s%s", transform, names[from]);
    view->y.label = lathe_format("%s%s", transform, names[to]);
    for (int imputed = 0; imputed < 2; imputed++) {
        lathe_series *points = NULL;
        for (int64_t row = 0; row < snapshot->rows * snapshot->d; row += snapshot->d) {
            if ((snapshot->gaps[row + from] + snapshot->gaps[row + to] > 0) != imputed)
                continue;
            if (!points)
                points = lathe_view_add_series(view, imputed ? "imputed" : "observed",
                                               LATHE_STYLE_POINTS);
            lathe_series_add(points, snapshot->table[row + from], snapshot->table[row + to]);
        }
    }
    return view;
}

/* A cursor's index, or -1 if it has none that fits. */
static int64_t index_in(const lathe_otm_snapshot *snapshot, const lathe_json *cursor,
                        const char *key) {
    int64_t index = lathe_json_get_int(cursor, key, -1);
    return index >= 0 && index < snapshot->d ? index : -1;
}

/* The selected edge, else the strongest at the selected node, else the strongest of all. */
static lathe_view *make_selection(const lathe_otm_snapshot *snapshot,
                                  const lathe_inspection *request) {
    int64_t d = snapshot->d, node = index_in(snapshot, request->cursor, "node");
    int64_t from = index_in(snapshot, request->cursor, "from");
    int64_t to = index_in(snapshot, request->cursor, "to");
    if (from >= 0 && to >= 0)
        return scatter_of_edge(snapshot, from, to);
    double strongest = -1;
    for (int64_t i = 0; i < d; i++)
        for (int64_t j = 0; j < d; j++) {
            double size = fmax(fabs(snapshot->weights[i * d + j]), 0); /* 0 if it is forbidden */
            if (i != j && (node < 0 || node == i || node == j) && size > strongest) {
                strongest = size;
                from = i;
                to = j;
            }
        }
    return scatter_of_edge(snapshot, from, to);
}

static lathe_view *weights(const lathe_inspection *request, lathe_error *error) {
    return from_snapshot(make_weights, request, error);
}

static lathe_view *gaps(const lathe_inspection *request, lathe_error *error) {
    return from_snapshot(make_gaps, request, error);
}

static lathe_view *selection(const lathe_inspection *request, lathe_error *error) {
    return from_snapshot(make_selection, request, error);
}

/* clang-format off */
#define GRAPH_VIEW                                                                                 \
    {"graph", "Causal graph", .overview = true, .detail = "selection",                             \
     .actions = lathe_otm_edge_actions, .nudge = "threshold"}
#define OTHER_VIEWS                                                                                \
    {"weights", "Weights", .compute = weights, .detail = "gaps",                                   \
     .actions = lathe_otm_edge_actions},                                                           \
    {"fit", "Fit", "fit,loss", .overview = true,                                                   \
     .caption = "How far rows are from their reconstructions; the loss adds the penalties."},      \
    {"edges", "Edges", "n_edges,shd", "count",                                                     \
     .caption = "Edges above the threshold, and with a truth the pairs that are wrong (shd)."},    \
    {"cycles", "Cycles", "h", "h", "h is 0 once the weights hold no cycle.", .log_y = true},       \
    {"imputation", "Imputation error", "rmse", "rmse, in standard deviations",                     \
     .caption = "Filling with the mean scores about 1."},                                          \
    {"discrepancy", "Discrepancy", "D", "D",                                                       \
     .caption = "Between 64 completed rows and their reconstructions."},                           \
    {"selection", "The selected edge", .compute = selection},                                      \
    {"gaps", "Gaps", .compute = gaps}
/* clang-format on */

const lathe_view_spec lathe_otm_learn_views[] = {GRAPH_VIEW, OTHER_VIEWS, {0}};
const lathe_view_spec lathe_otm_compare_views[] = {GRAPH_VIEW,
                                                   {"scores", .title = "Scores"},
                                                   {"comparison", .title = "Comparison"},
                                                   OTHER_VIEWS,
                                                   {0}};
