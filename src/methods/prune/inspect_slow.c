/* What the inspector cannot do between two keystrokes. One thread works at it, while requests that
 * are in a hurry read how far it has come, and call it off once they ask about other keys. */
#include "base/hash.h"
#include "methods/prune/census.h"
#include "methods/prune/inspect_scene.h"
#include "methods/prune/leaves.h"

#include <pthread.h>

enum { REMEMBERED = 64, FEW_WEIGHTS = 1 << 21 };

static struct {
    pthread_mutex_t worker; /* held for the whole of the work */
    pthread_mutex_t lock;   /* for the rest */
    lathe_json *known;      /* by the hash of a question: its answer */
    const char *stage;      /* NULL while nobody works */
    double share;
    lathe_digest masks; /* those that the work is about */
    atomic_bool called_off;
} desk = {PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

static lathe_digest question(const lathe_inspect_scene *scene, const char *what, bool both) {
    const char *g = scene->leaves[0], *x = scene->leaves[1];
    char *text = lathe_format("%s\n%s\n%s\n%s\n%s\n%s", what, scene->request->dir, scene->a.key,
                              both && scene->compares ? scene->b.key : "",
                              g && lathe_formula_uses(&scene->a.formula, LATHE_OP_G) ? g : "",
                              x && lathe_formula_uses(&scene->a.formula, LATHE_OP_X) ? x : "");
    lathe_digest digest = lathe_hash(text, strlen(text));
    free(text);
    return digest;
}

/* Merges the answer into `into`, if there is one. */
static bool recall(lathe_digest asked, lathe_json *into) {
    pthread_mutex_lock(&desk.lock);
    const lathe_json *answer = lathe_json_get(desk.known, asked.hex);
    lathe_json_merge(into, answer);
    pthread_mutex_unlock(&desk.lock);
    return answer;
}

/* Takes `value`. A formula's fault is an answer too, so that it is not sought again. */
static bool remember(lathe_digest asked, const char *key, lathe_json *value,
                     const lathe_error *fault, lathe_json *into, lathe_error *error) {
    if (fault->code)
        lathe_json_replace(&value, lathe_json_string(fault->message));
    if (fault->code && fault->code != LATHE_BAD_INPUT) {
        lathe_json_free(value);
        return lathe_fail_from(error, fault);
    }
    lathe_json *answer = lathe_json_object();
    lathe_json_set(answer, fault->code ? "problem" : key, value);
    lathe_json_merge(into, answer);
    pthread_mutex_lock(&desk.lock);
    desk.known = desk.known ? desk.known : lathe_json_object();
    if (desk.known->count >= REMEMBERED)
        lathe_json_free(lathe_json_take_at(desk.known, 0));
    lathe_json_set(desk.known, asked.hex, answer);
    pthread_mutex_unlock(&desk.lock);
    return true;
}

static void report(void *context, double share) {
    const lathe_inspection *request = context;
    pthread_mutex_lock(&desk.lock);
    desk.share = share;
    pthread_mutex_unlock(&desk.lock);
    if (request->cancel && atomic_load(request->cancel))
        atomic_store(&desk.called_off, true);
}

/* In a hurry, tells the view what it awaits. Else starts that work, and returns true. */
static bool begin(const lathe_inspect_scene *scene, const char *stage, lathe_view *view) {
    lathe_digest masks = question(scene, "masks", false);
    pthread_mutex_lock(&desk.lock);
    if (scene->request->hurried) {
        lathe_replace(&view->awaited, desk.stage ? desk.stage : stage);
        view->progress = desk.stage ? desk.share : 0;
    } else {
        desk.stage = stage;
        desk.share = 0;
        desk.masks = masks;
        atomic_store(&desk.called_off, false);
    }
    pthread_mutex_unlock(&desk.lock);
    return !scene->request->hurried;
}

static bool measure_leaves(lathe_inspect_scene *scene, const lathe_inspect_side *side,
                           lathe_view *view, lathe_error *error) {
    const lathe_inspection *request = scene->request;
    for (lathe_formula_op leaf; (leaf = lathe_inspect_lacks(scene, side)) != LATHE_OP_W;) {
        if (!begin(scene, leaf == LATHE_OP_G ? "measuring G" : "measuring X", view))
            return false;
        char *folder = lathe_path_join(request->dir, LATHE_PRUNE_INSPECTOR_FOLDER);
        lathe_prune_progress progress = {report, (void *)request, request->cancel};
        if (!lathe_prune_leaf_exists(folder, leaf) &&
            !lathe_prune_leaf_measure(request->config, leaf, folder, progress, error)) {
            free(folder);
            return false;
        }
        scene->leaves[leaf == LATHE_OP_X] = folder;
    }
    return true;
}

static lathe_json *shares_of(lathe_context *context, const lathe_inspect_scene *scene, int index) {
    const lathe_lm_weight *weight = lathe_prune_nth_matrix(scene->dense, index);
    lathe_prune_tally tally = {.weights = weight->out * weight->in};
    lathe_arena_mark scope = lathe_scope_open(context);
    float *w =
        lathe_arena_alloc(&context->arena, (size_t)tally.weights, sizeof *w, &context->error);
    uint8_t *a = lathe_arena_alloc(&context->arena, (size_t)tally.weights, 2, &context->error);
    uint8_t *b = a && scene->compares ? a + tally.weights : a;
    if (lathe_ok(context))
        lathe_lm_read_rows(weight, 0, weight->out, w);
    bool ok = lathe_ok(context) &&
              lathe_inspect_keep(context, scene, &scene->a, index, w, NULL, a) &&
              (a == b || lathe_inspect_keep(context, scene, &scene->b, index, w, NULL, b));
    for (int64_t i = 0; ok && i < tally.weights; i++) {
        double square = (double)w[i] * w[i];
        tally.zeros += !a[i];
        tally.disagreements += a[i] != b[i];
        tally.energy += square;
        tally.energy_removed += square * !a[i];
    }
    lathe_model_folder_release(scene->dense->folder, &weight->stored);
    lathe_scope_close(context, scope);
    return lathe_prune_shares(&tally, scene->compares);
}

static bool survey(const lathe_inspect_scene *scene, lathe_view *view, lathe_json *known,
                   lathe_error *error) {
    lathe_digest asked = question(scene, "shares", true);
    bool at_once = lathe_lm_size(scene->dense) < FEW_WEIGHTS;
    if (recall(asked, known))
        return true;
    if (!at_once && !begin(scene, "masking every matrix", view))
        return false;
    lathe_context context = {.cancel = at_once ? NULL : &desk.called_off};
    lathe_json *shares = lathe_json_array();
    for (int i = 0; i < scene->count && lathe_ok(&context); i++) {
        lathe_json_push(shares, shares_of(&context, scene, i));
        if (!at_once)
            report((void *)scene->request, (i + 1.0) / scene->count);
    }
    bool ok = remember(asked, "shares", shares, &context.error, known, error);
    lathe_context_free(&context);
    return ok;
}

static void evaluate(const lathe_inspect_scene *scene, lathe_view *view, lathe_json *known,
                     lathe_error *error) {
    lathe_digest asked = question(scene, "ppl", false);
    if (recall(asked, known) || !begin(scene, "perplexity", view))
        return;
    lathe_error fault = {0};
    double perplexity = 0;
    lathe_config *config = lathe_config_copy(scene->request->config);
    lathe_json_set_text(config->values, "group", scene->a.rule.whole_matrix ? "matrix" : "row");
    lathe_prune_preview(config, scene->a.metric, scene->leaves[0], scene->leaves[1],
                        (lathe_prune_progress){report, (void *)scene->request, &desk.called_off},
                        &perplexity, &fault);
    remember(asked, "ppl", lathe_json_number(perplexity), &fault, known, error);
    lathe_config_free(config);
}

static void pursue(lathe_inspect_scene *scene, unsigned needs, lathe_view *view, lathe_json *known,
                   lathe_error *error) {
    const lathe_inspect_side *a = &scene->a, *b = &scene->b;
    bool scores_a = needs & LATHE_INSPECT_SCORES || !a->folder;
    if (a->problem.code || (scores_a && !measure_leaves(scene, a, view, error)) ||
        b->problem.code ||
        (scene->compares && !b->folder && !measure_leaves(scene, b, view, error)))
        return;
    if (needs & LATHE_INSPECT_SHARES && !survey(scene, view, known, error))
        return;
    if (scene->tried && scene->has_text && !lathe_json_get(known, "problem"))
        evaluate(scene, view, known, error);
}

lathe_json *lathe_inspect_pursue(lathe_inspect_scene *scene, unsigned needs, lathe_view *view,
                                 lathe_error *error) {
    lathe_json *known = lathe_json_object();
    lathe_error fault = {0};
    if (scene->request->hurried) {
        lathe_digest masks = question(scene, "masks", false);
        pthread_mutex_lock(&desk.lock);
        if (desk.stage && !lathe_same(masks.hex, desk.masks.hex))
            atomic_store(&desk.called_off, true);
        pthread_mutex_unlock(&desk.lock);
        pursue(scene, needs, view, known, &fault);
    } else {
        pthread_mutex_lock(&desk.worker);
        pursue(scene, needs, view, known, &fault);
        pthread_mutex_lock(&desk.lock);
        desk.stage = NULL;
        pthread_mutex_unlock(&desk.lock);
        pthread_mutex_unlock(&desk.worker);
    }
    if (!fault.code)
        return known;
    lathe_json_free(known);
    lathe_fail_from(error, &fault);
    return NULL;
}
