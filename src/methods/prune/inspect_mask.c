/* One matrix's mask. Its arrays are kept from one request to the next, so that moving the cursor
 * reads nothing, and another sparsity scores nothing again. */
#include "base/number.h"
#include "methods/prune/census.h"
#include "methods/prune/inspect_scene.h"
#include "methods/prune/inspector.h"
#include "methods/prune/leaves.h"
#include "run/view_mask.h"

#include <math.h>
#include <pthread.h>

typedef enum { WEIGHTS, SIZES, GRADIENTS, INPUTS, SCORES, KEPT, OTHER, SHEETS } sheet;

static struct {
    pthread_mutex_t lock;
    char *matrix; /* the run and the matrix that all of it belongs to */
    struct {
        char *key; /* NULL unless `data` is good */
        void *data;
    } sheets[SHEETS];
    char *tiled; /* what `tiles` show */
    lathe_view_mask *tiles;
    int64_t zeros, disagreements;
} held = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct {
    lathe_inspect_scene scene;
    lathe_context
        context; /* never cancelled, or a key held down would starve the matrix of its turn */
    const lathe_lm_weight *weight;
    int index;
    int64_t count;
    const float *w, *g, *scores; /* the last two may be NULL */
    lathe_mask_source source;
    bool stands_in; /* the mask is not the one that was asked for */
    lathe_error problem;
    const char *blamed; /* the formula that the problem is in */
} look;

static void turn_to(const look *l) {
    char *matrix =
        lathe_format("%s\n%s\n%lld", l->scene.request->dir, l->weight->name, (long long)l->count);
    for (int i = 0; i < SHEETS && !lathe_same(matrix, held.matrix); i++) {
        lathe_replace(&held.sheets[i].key, NULL);
        free(held.sheets[i].data);
        held.sheets[i].data = NULL;
        lathe_replace(&held.tiled, NULL);
    }
    free(held.matrix);
    held.matrix = matrix;
}

static void fill(look *l, sheet which, void *data) {
    const lathe_inspect_scene *scene = &l->scene;
    lathe_formula_op leaf = which == GRADIENTS ? LATHE_OP_G : LATHE_OP_X;
    if (which == WEIGHTS)
        lathe_lm_read_rows(l->weight, 0, l->weight->out, data);
    else if (which == GRADIENTS || which == INPUTS)
        lathe_prune_leaf_read(lathe_inspect_leaf(scene, leaf), leaf, l->weight->name,
                              which == INPUTS ? l->weight->in : l->count, data, &l->context.error);
    else if (which == SCORES)
        lathe_inspect_score(&l->context, scene, &scene->a, l->index, l->w, l->g, data);
    else if (which == KEPT)
        lathe_inspect_keep(&l->context, scene, &scene->a, l->index, l->w, l->scores, data);
    else if (which == OTHER)
        lathe_inspect_keep(&l->context, scene, &scene->b, l->index, l->w, NULL, data);
    for (int64_t i = 0; which == SIZES && i < l->count; i++)
        ((float *)data)[i] = fabsf(l->w[i]);
}

/* The array as it is under `key`; NULL for no key, and after a failure. */
static const void *get(look *l, sheet which, const char *key) {
    if (!key || !lathe_ok(&l->context))
        return NULL;
    if (lathe_same(held.sheets[which].key, key))
        return held.sheets[which].data;
    if (!held.sheets[which].data)
        held.sheets[which].data =
            lathe_alloc_data((size_t)(which == INPUTS ? l->weight->in : l->count),
                             which >= KEPT ? 1 : sizeof(float), &l->context.error);
    if (held.sheets[which].data)
        fill(l, which, held.sheets[which].data);
    lathe_replace(&held.sheets[which].key, lathe_ok(&l->context) ? key : NULL);
    if (which == SCORES && lathe_ok(&l->context)) /* a leaf may have been measured anew */
        lathe_replace(&held.sheets[KEPT].key, NULL);
    if (which >= SCORES)
        lathe_replace(&held.tiled, NULL);
    return lathe_ok(&l->context) ? held.sheets[which].data : NULL;
}

/* A formula's fault is shown beside it, and ends nothing. */
static void blame(look *l, const lathe_inspect_side *side) {
    const lathe_error *fault = side->problem.code ? &side->problem : &l->context.error;
    if (fault->code && !l->problem.code) {
        l->problem = *fault;
        l->blamed = side->name;
    }
    if (l->context.error.code == LATHE_BAD_INPUT)
        l->context.error = (lathe_error){0};
}

/* While a formula is half typed or a leaf is on its way, the last mask stays. */
static const uint8_t *stand_in(look *l) {
    l->stands_in = true;
    if (held.sheets[KEPT].key)
        return held.sheets[KEPT].data;
    lathe_inspect_side *a = &l->scene.a;
    lathe_lm *before = a->folder;
    lathe_lm *own = l->scene.own ? lathe_prune_open_like(l->scene.own, l->scene.dense, NULL) : NULL;
    a->folder = own ? own : l->scene.dense;
    const uint8_t *kept = get(l, KEPT, a->folder->folder->path);
    a->folder = before;
    lathe_lm_free(own);
    return kept;
}

static void gather(look *l) {
    const lathe_inspect_scene *scene = &l->scene;
    const lathe_inspect_side *a = &scene->a, *b = &scene->b;
    l->w = get(l, WEIGHTS, "");
    if (a->metric && !a->problem.code && lathe_inspect_lacks(scene, a) == LATHE_OP_W) {
        char *text = lathe_formula_text(&a->formula);
        char *key = lathe_format("%s\n%s", text, scene->leaves[1] ? scene->leaves[1] : "");
        if (lathe_formula_uses(&a->formula, LATHE_OP_G))
            l->g = get(l, GRADIENTS, scene->leaves[0]);
        l->scores = get(l, SCORES, key);
        free(key);
        free(text);
    }
    blame(l, a);
    l->source = (lathe_mask_source){.rows = l->weight->out, .columns = l->weight->in};
    l->source.kept = a->folder || l->scores ? get(l, KEPT, a->key) : stand_in(l);
    if (scene->compares && lathe_inspect_is_ready(scene, b))
        l->source.other = get(l, OTHER, b->key);
    blame(l, b);
}

static void tile(look *l, lathe_view *view) {
    const lathe_config *config = l->scene.request->config;
    lathe_mask_window w =
        lathe_mask_window_of(l->scene.request->cursor, l->weight->out, l->weight->in);
    if (lathe_config_is(config, "show", "weight")) {
        l->source.values = get(l, SIZES, "");
        view->value.label = lathe_copy("|w|");
    } else if (lathe_config_is(config, "show", "score") && l->scores) {
        l->source.values = l->scores;
        view->value.label = lathe_copy("score");
    } else if (w.row_step == 1 && w.column_step == 1) {
        l->source.values = l->w;
    }
    char *key = lathe_format("%lld %lld %lld %lld %d %d %p %d", (long long)w.top, (long long)w.left,
                             (long long)w.row_step, (long long)w.column_step, w.rows, w.columns,
                             (const void *)l->source.values, l->source.other != NULL);
    if (!lathe_same(key, held.tiled)) {
        lathe_view_mask_free(held.tiles);
        held.tiles = lathe_view_mask_copy(lathe_view_pool_mask(view, &l->source, w));
        const uint8_t *a = l->source.kept, *b = l->source.other ? l->source.other : a;
        int64_t kept = 0, differing = 0;
        for (int64_t i = 0; i < l->count; i++) {
            kept += a[i];
            differing += a[i] ^ b[i];
        }
        held.zeros = l->count - kept;
        held.disagreements = differing;
    } else {
        view->mask = lathe_view_mask_copy(held.tiles);
    }
    free(held.tiled);
    held.tiled = key;
    /* Scores span many powers of ten, unless they have signs. */
    view->value.log = l->source.values && l->source.values == l->scores;
    for (int i = 0; view->value.log && i < w.rows * w.columns; i++)
        view->value.log = view->mask->tiles[i].value >= 0;
}

/* Among the weights that it competes with; 1 is the last to go. */
static char *rank_of(const look *l, int64_t at) {
    const lathe_prune_rule *rule = &l->scene.a.rule;
    int64_t size = rule->of ? rule->of : rule->whole_matrix ? l->count : l->weight->in;
    int64_t first = at - at % size, rank = 1;
    for (int64_t i = first; i < first + size && i < l->count; i++)
        rank += l->scores[i] > l->scores[at] || (l->scores[i] == l->scores[at] && i > at);
    return lathe_format("%lld/%lld", (long long)rank, (long long)size);
}

static void read_entry(look *l, lathe_view_mask *mask) {
    const lathe_json *entry = lathe_json_get(l->scene.request->cursor, "entry");
    if (!entry)
        return;
    mask->row =
        (int64_t)fmin(fmax(lathe_json_get_number(entry, "row", 0), 0), (double)mask->rows - 1);
    mask->column = (int64_t)fmin(fmax(lathe_json_get_number(entry, "column", 0), 0),
                                 (double)mask->columns - 1);
    int64_t at = mask->row * mask->columns + mask->column;
    lathe_json *readings = mask->readings = lathe_json_object();
    const float *g = get(l, GRADIENTS, l->scene.leaves[0]), *x = get(l, INPUTS, l->scene.leaves[1]);
    lathe_json_set_number(readings, l->source.kept[at] ? "kept, W" : "removed, W", fabsf(l->w[at]));
    if (x)
        lathe_json_set_number(readings, "X", x[mask->column]);
    if (g)
        lathe_json_set_number(readings, "G", g[at]);
    if (!l->scores)
        return;
    char *rank = rank_of(l, at);
    lathe_json_set_number(readings, "score", l->scores[at]);
    lathe_json_set_text(readings, "rank", rank);
    free(rank);
}

static char *summary_of(const look *l, const lathe_json *known) {
    const lathe_inspect_side *a = &l->scene.a;
    lathe_buffer text = {0};
    if (l->stands_in && !l->problem.code)
        return lathe_format("the last mask, until %s is measured",
                            lathe_formula_op_name(lathe_inspect_lacks(&l->scene, a)));
    lathe_buffer_format(&text, "%s%% removed",
                        lathe_format_short(100.0 * (double)held.zeros / (double)l->count, 3).text);
    if (a->rule.of)
        lathe_buffer_format(&text, ", %d:%d", a->rule.keep, a->rule.of);
    if (l->source.other)
        lathe_buffer_format(
            &text, ", %s%% differ",
            lathe_format_short(100.0 * (double)held.disagreements / (double)l->count, 3).text);
    double own = lathe_json_get_number(l->scene.request->results, "ppl", NAN);
    double ppl = lathe_json_get_number(known, "ppl", a->folder ? own : NAN);
    if (!isnan(ppl))
        lathe_buffer_format(&text, ", ppl %s", lathe_format_short(ppl, 4).text);
    if (!isnan(ppl) && !isnan(own) && !a->folder && !l->source.other)
        lathe_buffer_format(&text, " (run: %s)", lathe_format_short(own, 4).text);
    if (lathe_config_is(l->scene.request->config, "show", "score") && !a->metric)
        lathe_buffer_add(&text, "; no formula, so no score");
    return lathe_buffer_take(&text);
}

static void describe(const look *l, lathe_view *view, const lathe_json *known) {
    const lathe_inspect_side *a = &l->scene.a;
    lathe_view_mask *mask = view->mask;
    view->title =
        lathe_format("%s%d.%s, %lld x %lld", a->folder ? "" : "Preview: ", l->weight->block,
                     l->weight->role, (long long)l->weight->out, (long long)l->weight->in);
    lathe_view_label(view, "input", "output");
    mask->group = a->rule.of;
    mask->name = lathe_copy(l->problem.code ? l->blamed : a->name);
    mask->other = lathe_copy(l->source.other ? l->scene.b.name : NULL);
    mask->summary = summary_of(l, known);
    mask->problem = lathe_copy(l->problem.code ? l->problem.message
                                               : lathe_json_get_text(known, "problem", NULL));
    if (mask->problem && lathe_starts_with(mask->problem, "column "))
        mask->problem_column = (int)strtol(mask->problem + strlen("column "), NULL, 10);
}

static int chosen_matrix(const lathe_inspect_scene *scene, lathe_error *error) {
    const lathe_json *cursor = scene->request->cursor;
    int64_t role = lathe_json_get_int(cursor, "row", -1),
            block = lathe_json_get_int(cursor, "column", -1);
    if (role >= 0 && role < scene->dense->matrices && block >= 0 &&
        block < scene->dense->design.blocks)
        return (int)(block * scene->dense->matrices + role);
    return lathe_inspect_find(scene->dense, lathe_config_text(scene->request->config, "matrix"),
                              error);
}

static bool draw(look *l, lathe_view *view, const lathe_json *known, lathe_error *error) {
    l->weight = lathe_prune_nth_matrix(l->scene.dense, l->index);
    l->count = l->weight->out * l->weight->in;
    pthread_mutex_lock(&held.lock);
    turn_to(l);
    gather(l);
    if (lathe_ok(&l->context) && l->source.kept) {
        tile(l, view);
        read_entry(l, view->mask);
        describe(l, view, known);
    }
    pthread_mutex_unlock(&held.lock);
    if (!view->mask && !l->context.error.code)
        return lathe_fail_from(error, &l->problem);
    /* Whoever is not typing is better served by a refusal than by another formula's picture. */
    if (l->problem.code && !l->scene.request->hurried)
        return lathe_fail_from(error, &l->problem) || lathe_error_at(error, "%s", l->blamed);
    return lathe_ok(&l->context) || lathe_fail_from(error, &l->context.error);
}

lathe_view *lathe_prune_mask_view(const lathe_inspection *request, lathe_error *error) {
    look l = {0};
    lathe_view *view = lathe_view_new(LATHE_VIEW_MASK, NULL);
    lathe_json *known = NULL;
    unsigned needs = lathe_config_is(request->config, "show", "score") ? LATHE_INSPECT_SCORES : 0;
    bool ok = lathe_inspect_open(&l.scene, request,
                                 lathe_config_is(request->config, "show", "diff"), error) &&
              (l.index = chosen_matrix(&l.scene, error)) >= 0 &&
              (known = lathe_inspect_pursue(&l.scene, needs, view, error)) &&
              draw(&l, view, known, error);
    lathe_json_free(known);
    lathe_context_free(&l.context);
    lathe_inspect_close(&l.scene);
    if (ok)
        return view;
    lathe_view_free(view);
    return NULL;
}
