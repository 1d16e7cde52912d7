/* The whole model at a glance: a cell for each matrix of each block. */
#include "base/number.h"
#include "methods/prune/census.h"
#include "methods/prune/inspect_scene.h"
#include "methods/prune/inspector.h"

#include <math.h>

static lathe_json *own_shares(const lathe_inspect_scene *scene) {
    char *path = lathe_path_join(scene->request->dir, LATHE_PRUNE_CENSUS_FILE);
    lathe_json *shares = lathe_json_load(path, NULL);
    free(path);
    return shares;
}

static void name_lines(lathe_view *view, const lathe_lm *lm) {
    for (int m = 0; m < lm->matrices; m++) {
        const char *role = lm->layers[0].matrices[m]->role;
        lathe_strings_add(&view->rows,
                          lm->design.family == LATHE_LM_LLAMA ? strrchr(role, '.') + 1 : role);
    }
    for (int block = 0; block < lm->design.blocks; block++)
        lathe_strings_take(&view->columns, lathe_format("%d", block));
    lathe_view_label(view, "block", NULL);
}

/* Returns whether any matrix has a value. */
static bool shade(lathe_view *view, const lathe_json *shares, const char *key) {
    double *values = lathe_view_grid(view);
    bool any = false;
    for (size_t i = 0; i < view->rows.count * view->columns.count; i++) {
        double share = lathe_json_get_number(lathe_json_at(shares, i), key, NAN);
        values[i % view->rows.count * view->columns.count + i / view->rows.count] = 100 * share;
        any |= !isnan(share);
    }
    lathe_replace(&view->value.label, lathe_same(key, "energy")     ? "% of squared weight removed"
                                      : lathe_same(key, "sparsity") ? "% of weights removed"
                                                                    : "% kept by only one");
    view->value.averaged = true;
    if (lathe_same(key, "sparsity"))
        view->value.min = 0, view->value.max = 100;
    return any;
}

/* Whether the run's census answers the request. */
static bool is_counted(const lathe_inspect_scene *scene) {
    const char *against = lathe_config_text(scene->request->config, "against");
    lathe_json *shares = own_shares(scene);
    bool counted = shares;
    lathe_json_free(shares);
    return counted && scene->a.folder && (!scene->compares || lathe_same(scene->b.key, against));
}

static void describe(lathe_view *view, const lathe_inspect_scene *scene, const lathe_json *known,
                     bool any) {
    const lathe_inspect_side *a = &scene->a, *b = &scene->b;
    bool fresh = lathe_json_get(known, "shares") || is_counted(scene);
    lathe_buffer title = {0};
    lathe_buffer_format(&title, "%s%s",
                        !fresh      ? ""
                        : a->folder ? "All matrices: "
                                    : "Preview: ",
                        fresh ? a->name
                        : any ? "The run's own masks"
                              : "The whole model");
    if (fresh && scene->compares)
        lathe_buffer_format(&title, " against %s", b->name);
    if (lathe_json_get(known, "ppl"))
        lathe_buffer_format(&title, ", ppl %s",
                            lathe_format_short(lathe_json_get_number(known, "ppl", NAN), 4).text);
    lathe_replace(&view->title, title.data);
    lathe_buffer_free(&title);
    const char *problem = a->problem.code   ? a->problem.message
                          : b->problem.code ? b->problem.message
                                            : lathe_json_get_text(known, "problem", NULL);
    if (problem) /* the label shows also in a pane that has no room for a caption */
        lathe_replace(&view->value.label, problem);
    else if (!any && !view->awaited)
        lathe_replace(&view->value.label,
                      fresh ? "the dense weights are not known" : "no masks yet");
}

lathe_view *lathe_prune_matrices_view(const lathe_inspection *request, lathe_error *error) {
    const char *key = lathe_config_text(request->config, "shade");
    lathe_inspect_scene scene;
    lathe_view *view = lathe_view_new(LATHE_VIEW_HEATMAP, NULL);
    lathe_json *known = NULL;
    if (lathe_inspect_open(&scene, request, lathe_same(key, "diff"), error)) {
        /* A run that is still measuring its own leaves is not raced to them. */
        bool early = !scene.tried && !scene.own && !lathe_inspect_is_ready(&scene, &scene.a);
        known = early || is_counted(&scene)
                    ? lathe_json_object()
                    : lathe_inspect_pursue(&scene, LATHE_INSPECT_SHARES, view, error);
    }
    if (known) {
        lathe_json *own = lathe_json_get(known, "shares") ? NULL : own_shares(&scene);
        name_lines(view, scene.dense);
        describe(view, &scene, known,
                 shade(view, own ? own : lathe_json_get(known, "shares"), key ? key : "sparsity"));
        const char *matrix = lathe_config_text(request->config, "matrix");
        int index = matrix ? lathe_inspect_find(scene.dense, matrix, NULL) : -1;
        int block = index / scene.dense->matrices;
        if (index >= 0)
            lathe_view_mark(view, LATHE_MARK_POINT, block, index % scene.dense->matrices, "matrix");
        lathe_json_free(own);
    } else {
        lathe_view_free(view);
        view = NULL;
    }
    lathe_json_free(known);
    lathe_inspect_close(&scene);
    return view;
}
