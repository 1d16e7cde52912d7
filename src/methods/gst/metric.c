#include "methods/gst/metric.h"

#include "base/clock.h"
#include "base/pool.h"
#include "base/random.h"
#include "base/room.h"

lathe_json *lathe_gst_settings(const lathe_config *config) {
    lathe_json *settings = lathe_json_object();
    const char *keys[] = {"phi",
                          "root",
                          "roots",
                          "rescale",
                          "seed",
                          lathe_config_is(config, "phi", "lua") ? "phi_lua" : "phi",
                          lathe_config_is(config, "phi", "power") ? "p" : "phi"};
    for (size_t i = 0; i < LATHE_COUNT(keys); i++)
        lathe_json_set(settings, keys[i], lathe_json_copy(lathe_json_get(config->values, keys[i])));
    return settings;
}

static bool open_phi(lathe_context *context, lathe_gst_phi *phi, lathe_gst_metric_options options) {
    lathe_strings names = lathe_split(LATHE_GST_PHI_NAMES, ',');
    long kind = lathe_strings_find(&names, lathe_json_get_text(options.settings, "phi", "exp1"));
    lathe_strings_free(&names);
    *phi = (lathe_gst_phi){kind < 0 ? LATHE_GST_EXP1 : (lathe_gst_phi_kind)kind,
                           lathe_json_get_number(options.settings, "p", 2), NULL, &context->error};
    if (phi->kind == LATHE_GST_POWER && !(phi->p > 1))
        return lathe_refuse(phi->error, "p: must be above 1 for phi=power; order 1 is phi=linear");
    if (phi->kind != LATHE_GST_LUA)
        return true;
    const char *text = lathe_json_get_text(options.settings, "phi_lua", NULL);
    if (!text)
        return lathe_refuse(phi->error, "phi_lua: is needed with phi=lua, as in phi_lua=t^2");
    phi->function = lathe_function_open(
        options.run, (lathe_function_source){"phi_lua", text, "t", context->cancel, NULL},
        phi->error);
    return phi->function && lathe_gst_phi_check(phi);
}

static bool reaches_all_mass(const lathe_gst_corpus *corpus, const lathe_gst_tree *tree,
                             lathe_error *error) {
    char *const *nodes = corpus->nodes.words.items;
    for (size_t i = 0; i < corpus->atom_count; i++) {
        lathe_gst_atom atom = corpus->atoms[i];
        if (atom.place != tree->root && tree->parent[atom.place] < 0)
            return lathe_refuse(error,
                                "the measure '%.100s' has mass on the node '%.100s', which is not "
                                "connected to the root '%.100s'",
                                corpus->ids.words.items[atom.item], nodes[atom.place],
                                nodes[tree->root]);
    }
    return true;
}

/* The other roots are drawn from the nodes that `root` reaches. */
static bool grow_trees(lathe_context *context, lathe_gst_metric *metric,
                       lathe_gst_metric_options options) {
    const lathe_gst_corpus *corpus = metric->corpus;
    const char *name = lathe_json_get_text(options.settings, "root", NULL);
    int32_t root = name ? lathe_gst_find(&corpus->nodes, "node", name, &context->error) : 0;
    if (root < 0)
        return lathe_error_at(&context->error, "root");
    bool rescale = lathe_json_get_bool(options.settings, "rescale", false);
    lathe_gst_tree first = lathe_gst_tree_grow(&corpus->network, root, rescale);
    int64_t roots = lathe_json_get_int(options.settings, "roots", 1);
    if (reaches_all_mass(corpus, &first, &context->error) && (roots < 1 || roots > first.reached))
        lathe_refuse(&context->error, "roots: must be from 1 to the %d nodes that the root reaches",
                     first.reached);
    lathe_room_claim((double)roots * corpus->network.nodes * (2 * sizeof(int32_t) + sizeof(double)),
                     &context->error);
    lathe_key key = lathe_key_from_seed((uint64_t)lathe_json_get_int(options.settings, "seed", 0));
    lathe_rng rng = lathe_rng_keyed(&key, "roots", (uint64_t)options.trial);
    for (int64_t i = 0; i < roots && lathe_ok(context); i++) {
        uint64_t left = (uint64_t)(first.reached - i);
        int64_t drawn = i || options.trial ? i + (int64_t)lathe_rng_below(&rng, left) : 0;
        *LATHE_PUSH(metric->trees, metric->roots) =
            lathe_gst_tree_grow(&corpus->network, first.order[drawn], rescale);
        first.order[drawn] = first.order[i];
    }
    lathe_gst_tree_free(&first);
    return lathe_ok(context);
}

static void embed_measures(lathe_context *context, lathe_gst_metric *metric, const int32_t *pair) {
    const lathe_gst_corpus *corpus = metric->corpus;
    int64_t all = metric->roots * corpus->count;
    metric->embeddings = lathe_alloc_data((size_t)all, sizeof *metric->embeddings, &context->error);
    for (int64_t i = 0; i < all && lathe_ok(context); i++) {
        int64_t item = i % corpus->count;
        if (pair && item != pair[0] && item != pair[1])
            continue;
        metric->embeddings[i] =
            lathe_gst_embed(&metric->trees[i / corpus->count], corpus->measures[item], metric->gaps,
                            &context->error);
    }
}

bool lathe_gst_metric_open(lathe_context *context, lathe_gst_metric *metric,
                           const lathe_gst_corpus *corpus, lathe_gst_metric_options options) {
    *metric = (lathe_gst_metric){.corpus = corpus};
    if (!lathe_ok(context) || !open_phi(context, &metric->phi, options))
        return false;
    metric->lanes = metric->phi.function || options.pair ? 1 : lathe_thread_count();
    metric->gaps = lathe_alloc((size_t)metric->lanes, sizeof *metric->gaps);
    for (int lane = 0; lane < metric->lanes; lane++)
        metric->gaps[lane] = lathe_gst_gaps_new(corpus->network.nodes);
    double start = lathe_clock();
    if (grow_trees(context, metric, options))
        embed_measures(context, metric, options.pair);
    metric->seconds = lathe_clock() - start;
    return lathe_ok(context);
}

void lathe_gst_metric_free(lathe_gst_metric *metric) {
    for (int64_t i = 0; metric->embeddings && i < metric->roots * metric->corpus->count; i++)
        free(metric->embeddings[i].mass);
    for (int64_t i = 0; i < metric->roots; i++)
        lathe_gst_tree_free(&metric->trees[i]);
    for (int lane = 0; lane < metric->lanes; lane++)
        lathe_gst_gaps_free(&metric->gaps[lane]);
    lathe_function_close(metric->phi.function);
    free(metric->embeddings);
    free(metric->trees);
    free(metric->gaps);
    *metric = (lathe_gst_metric){0};
}

/* The order of the two decides that of the sums, so it is fixed: symmetry holds to the bit. */
const lathe_gst_gaps *lathe_gst_gaps_between(const lathe_gst_metric *metric, int lane, int64_t root,
                                             int64_t a, int64_t b) {
    const lathe_gst_embedding *embeddings = metric->embeddings + root * metric->corpus->count;
    lathe_gst_compare(&metric->trees[root], &embeddings[a < b ? a : b], &embeddings[a < b ? b : a],
                      &metric->gaps[lane]);
    return &metric->gaps[lane];
}

double lathe_gst_distance(const lathe_gst_metric *metric, int lane, int64_t a, int64_t b) {
    double sum = 0;
    for (int64_t root = 0; root < metric->roots; root++)
        sum += lathe_gst_solve(&metric->phi, lathe_gst_gaps_between(metric, lane, root, a, b))
                   .distance;
    return sum / (double)metric->roots;
}
