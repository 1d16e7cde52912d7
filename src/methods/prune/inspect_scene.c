#include "methods/prune/inspect_scene.h"

#include "methods/prune/census.h"
#include "methods/prune/identity.h"
#include "methods/prune/leaves.h"
#include "nn/lm_source.h"
#include "run/function.h"

#include <pthread.h>

/* A hub name means the commit that the run recorded. */
static char *pinned(const char *dir, const char *model) {
    char *path = lathe_path_join(dir, "run.json");
    lathe_json *run = lathe_json_load(path, NULL);
    const char *commit = lathe_json_get_text(lathe_json_get(run, "models"), model, NULL);
    char *name = commit ? lathe_format("%.*s@%s", (int)strcspn(model, "@"), model, commit)
                        : lathe_copy(model);
    lathe_json_free(run);
    free(path);
    return name;
}

/* Remembers the last answer, since finding a model may mean asking the hub. */
static lathe_lm *open_dense(const lathe_inspection *request, lathe_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char *last_dir, *last_folder;
    const char *model = lathe_config_text(request->config, "model");
    lathe_context context = {.cancel = request->cancel};
    pthread_mutex_lock(&lock);
    if (!lathe_same(last_dir, request->dir) || !last_folder) {
        char *name = model ? pinned(request->dir, model) : NULL;
        lathe_lm_source source;
        lathe_lm_source_open(&context, &source, &(lathe_lm_request){name, .no_tokenizer = true});
        lathe_replace(&last_dir, request->dir);
        lathe_replace(&last_folder, source.folder);
        lathe_lm_source_close(&source);
        free(name);
    }
    lathe_lm *lm = last_folder ? lathe_lm_open(last_folder, &context.error) : NULL;
    pthread_mutex_unlock(&lock);
    if (!lm) {
        lathe_fail_from(error, &context.error);
        lathe_error_at(error, "model");
    }
    lathe_context_free(&context);
    return lm;
}

static bool differs(const lathe_inspection *request, const char *key) {
    const lathe_json *now = lathe_json_get(request->config->values, key),
                     *own = lathe_json_get(request->own, key);
    now = lathe_json_is(now, LATHE_JSON_NULL) ? NULL : now;
    return request->own && (now && own ? !lathe_json_equal(now, own) : now != own);
}

static bool is_tried(const lathe_inspect_scene *scene) {
    const lathe_inspection *request = scene->request;
    const lathe_param *metric = lathe_task_param(request->config->task, "metric", NULL);
    return ((metric->flags & LATHE_VIEW_ONLY) ? lathe_config_text(request->config, "metric") != NULL
                                              : differs(request, "metric")) ||
           differs(request, "sparsity") || differs(request, "group") ||
           (scene->has_text && differs(request, "pattern"));
}

static bool read_formula(const lathe_inspect_scene *scene, lathe_inspect_side *side,
                         lathe_error *error) {
    if (lathe_same(side->metric, "sparsegpt") || lathe_function_is_file(side->metric))
        return lathe_refuse(error, "only formulas have a preview: run this one");
    if (!lathe_formula_read(&side->formula, side->metric, error))
        return false;
    return scene->has_text ||
           !(lathe_formula_uses(&side->formula, LATHE_OP_G) ||
             lathe_formula_uses(&side->formula, LATHE_OP_X)) ||
           lathe_refuse(error, "G and X need text, which prune.apply takes");
}

static void by_formula(const lathe_inspect_scene *scene, lathe_inspect_side *side, const char *name,
                       const char *metric) {
    side->name = lathe_copy(name);
    side->metric = lathe_copy(metric);
    bool ok = lathe_prune_rule_read(&side->rule, scene->request->config, name, &side->problem) &&
              read_formula(scene, side, &side->problem);
    for (int i = 0; ok && i < scene->count; i++) {
        const lathe_lm_weight *weight = lathe_prune_nth_matrix(scene->dense, i);
        ok = lathe_prune_rule_fits(&side->rule, weight->name, weight->in, &side->problem);
    }
    char *text = ok ? lathe_formula_text(&side->formula) : lathe_copy("");
    side->key = lathe_format("%s|%a|%d|%d:%d", text, side->rule.sparsity, side->rule.whole_matrix,
                             side->rule.keep, side->rule.of);
    free(text);
}

static void by_folder(const lathe_inspect_scene *scene, lathe_inspect_side *side, const char *name,
                      const char *folder) {
    side->name = lathe_copy(name);
    side->key = lathe_copy(folder);
    side->folder = lathe_prune_open_like(folder, scene->dense, &side->problem);
    lathe_prune_rule_read(&side->rule, scene->request->config, name, &side->problem);
}

static void cast_first(lathe_inspect_scene *scene) {
    const lathe_inspection *request = scene->request;
    const char *typed = lathe_config_text(request->config, "metric");
    const char *found = lathe_json_get_text(request->results, "formula", NULL);
    const char *usual = scene->has_text ? "pruner_zero" : "magnitude";
    const char *name = typed ? typed : found ? found : usual;
    bool simplified =
        found && lathe_config_bool(request->config, "simplify") && !differs(request, "metric") &&
        !(lathe_task_param(request->config->task, "metric", NULL)->flags & LATHE_VIEW_ONLY);
    const char *metric = simplified ? found : name;
    lathe_inspect_side *a = &scene->a;
    if (scene->tried || !scene->own) {
        by_formula(scene, a, name, metric);
        return;
    }
    bool given = !scene->has_text && lathe_config_has(request->config, "model");
    by_folder(scene, a, given ? lathe_path_name(lathe_config_text(request->config, "model")) : name,
              scene->own);
    a->metric = lathe_copy(given ? NULL : metric);
    if (a->metric && !read_formula(scene, a, NULL))
        lathe_replace(&a->metric, NULL);
}

static void cast_second(lathe_inspect_scene *scene) {
    const char *versus = lathe_config_text(scene->request->config, "versus");
    const char *against = lathe_config_text(scene->request->config, "against");
    char *path = versus ? lathe_path_absolute(versus) : lathe_copy(against);
    const char *usual =
        lathe_same(scene->a.name, "magnitude") && scene->has_text ? "wanda" : "magnitude";
    char *config = path ? lathe_path_join(path, "config.json") : NULL;
    if (path && (!versus || lathe_path_exists(config)))
        by_folder(scene, &scene->b, lathe_path_name(path), path);
    else if (!versus && scene->tried && scene->own)
        by_folder(scene, &scene->b, "the run's own", scene->own);
    else
        by_formula(scene, &scene->b, versus ? versus : usual, versus ? versus : usual);
    free(config);
    free(path);
}

static char *find_leaf(const char *dir, lathe_formula_op leaf) {
    static const char *const places[] = {LATHE_PRUNE_LEAVES_FOLDER, LATHE_PRUNE_INSPECTOR_FOLDER};
    for (size_t i = 0; i < LATHE_COUNT(places); i++) {
        char *folder = lathe_path_join(dir, places[i]);
        if (lathe_prune_leaf_exists(folder, leaf))
            return folder;
        free(folder);
    }
    return NULL;
}

static char *find_own(const lathe_inspect_scene *scene) {
    const lathe_config *config = scene->request->config;
    if (!scene->has_text && lathe_config_has(config, "model"))
        return lathe_copy(scene->dense->folder->path);
    char *folder = lathe_path_join(scene->request->dir, LATHE_PRUNE_MODEL_FOLDER);
    if (lathe_is_folder(folder))
        return folder;
    free(folder);
    return NULL;
}

bool lathe_inspect_open(lathe_inspect_scene *scene, const lathe_inspection *request, bool compares,
                        lathe_error *error) {
    *scene = (lathe_inspect_scene){request, open_dense(request, error), .compares = compares};
    if (!scene->dense || !lathe_prune_identity_check(request->dir, scene->dense, error))
        return false;
    scene->count = scene->dense->design.blocks * scene->dense->matrices;
    scene->has_text = lathe_task_param(request->config->task, "calib", NULL);
    scene->own = find_own(scene);
    scene->tried = is_tried(scene);
    scene->leaves[0] = find_leaf(request->dir, LATHE_OP_G);
    scene->leaves[1] = find_leaf(request->dir, LATHE_OP_X);
    cast_first(scene);
    if (compares)
        cast_second(scene);
    return true;
}

void lathe_inspect_close(lathe_inspect_scene *scene) {
    for (int i = 0; i < 2; i++) {
        lathe_inspect_side *side = i ? &scene->b : &scene->a;
        free(side->name);
        free(side->metric);
        free(side->key);
        lathe_lm_free(side->folder);
        free(scene->leaves[i]);
    }
    free(scene->own);
    lathe_lm_free(scene->dense);
}

int lathe_inspect_find(const lathe_lm *lm, const char *name, lathe_error *error) {
    if (!name)
        return 0;
    const lathe_lm_weight *named = lathe_lm_find(lm, name);
    lathe_strings known = {0};
    int found = -1;
    for (int i = 0; found < 0 && i < lm->design.blocks * lm->matrices; i++) {
        const lathe_lm_weight *weight = lathe_prune_nth_matrix(lm, i);
        char *brief = lathe_format("%d%s", weight->block, strrchr(weight->role, '.'));
        lathe_strings_take(&known, lathe_format("%d.%s", weight->block, weight->role));
        if (weight == named || lathe_same(name, brief) || lathe_same(name, known.items[i]))
            found = i;
        free(brief);
    }
    if (found < 0)
        lathe_refuse_unknown(error, "matrix", name, &known);
    lathe_strings_free(&known);
    return found;
}

lathe_formula_op lathe_inspect_lacks(const lathe_inspect_scene *scene,
                                     const lathe_inspect_side *side) {
    for (int i = 0; i < 2 && side->metric && !side->problem.code; i++) {
        lathe_formula_op leaf = i ? LATHE_OP_G : LATHE_OP_X;
        if (lathe_formula_uses(&side->formula, leaf) && !lathe_inspect_leaf(scene, leaf))
            return leaf;
    }
    return LATHE_OP_W;
}

bool lathe_inspect_is_ready(const lathe_inspect_scene *scene, const lathe_inspect_side *side) {
    return !side->problem.code && (side->folder || lathe_inspect_lacks(scene, side) == LATHE_OP_W);
}

static float *take_floats(lathe_context *context, int64_t count) {
    return lathe_arena_alloc(&context->arena, (size_t)count, sizeof(float), &context->error);
}

static const float *read_leaf(lathe_context *context, const lathe_inspect_scene *scene,
                              const lathe_inspect_side *side, lathe_formula_op leaf,
                              const lathe_lm_weight *weight) {
    int64_t count = leaf == LATHE_OP_G ? weight->out * weight->in : weight->in;
    float *values = lathe_formula_uses(&side->formula, leaf) ? take_floats(context, count) : NULL;
    if (values)
        lathe_prune_leaf_read(lathe_inspect_leaf(scene, leaf), leaf, weight->name, count, values,
                              &context->error);
    return values;
}

bool lathe_inspect_score(lathe_context *context, const lathe_inspect_scene *scene,
                         const lathe_inspect_side *side, int index, const float *w, const float *g,
                         float *scores) {
    const lathe_lm_weight *weight = lathe_prune_nth_matrix(scene->dense, index);
    lathe_arena_mark scope = lathe_scope_open(context);
    lathe_prune_leaves leaves = {weight->out, weight->in, w,
                                 g ? g : read_leaf(context, scene, side, LATHE_OP_G, weight),
                                 read_leaf(context, scene, side, LATHE_OP_X, weight)};
    if (lathe_ok(context) && lathe_formula_score(context, &side->formula, &leaves, scores) &&
        !lathe_prune_all_finite(scores, weight->out * weight->in))
        lathe_refuse(&context->error, "a score is not finite in %d.%s", weight->block,
                     weight->role);
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}

bool lathe_inspect_keep(lathe_context *context, const lathe_inspect_scene *scene,
                        const lathe_inspect_side *side, int index, const float *w,
                        const float *scores, uint8_t *kept) {
    const lathe_lm_weight *weight = lathe_prune_nth_matrix(scene->dense, index);
    int64_t count = weight->out * weight->in;
    lathe_arena_mark scope = lathe_scope_open(context);
    float *values = side->folder || !scores ? take_floats(context, count) : NULL;
    if (side->folder && values) {
        lathe_lm_read_rows(lathe_prune_nth_matrix(side->folder, index), 0, weight->out, values);
        for (int64_t i = 0; i < count; i++)
            kept[i] = values[i] != 0;
    } else if (lathe_ok(context) &&
               (scores || lathe_inspect_score(context, scene, side, index, w, NULL, values))) {
        lathe_prune_choose(&side->rule, scores ? scores : values, weight->out, weight->in, kept);
        for (int64_t i = 0; i < count; i++) /* what is zero already stays removed */
            kept[i] = !kept[i] & (w[i] != 0);
    }
    lathe_scope_close(context, scope);
    return lathe_ok(context);
}
