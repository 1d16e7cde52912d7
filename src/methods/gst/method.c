#include "methods/gst/tasks.h"

#include "base/number.h"
#include "run/download.h"
#include "run/reporting.h"

const lathe_param lathe_gst_file_params[] = {
    {"graph", LATHE_INPUT, NULL, "a table of undirected edges: u,v,weight",
     .flags = LATHE_ESSENTIAL},
    {"measures", LATHE_INPUT, NULL, "masses on its nodes: a table of id,node,mass",
     .flags = LATHE_ESSENTIAL},
    {0},
};

const lathe_param lathe_gst_label_params[] = {
    {"labels", LATHE_INPUT, .help = "the measures' classes: a table of id,label"},
    {0},
};

const lathe_param lathe_gst_data_params[] = {
    {"data", LATHE_INPUT, "digits",
     "id,label and then text, or coordinates, or birth,death (unlike GUDHI's distance, this "
     "never matches to the diagonal)",
     LATHE_ESSENTIAL, .choices = "digits", .yields_to = "graph,measures"},
    {"vectors", LATHE_INPUT, .help = "word vectors for documents, as GloVe or word2vec text"},
    {"model", LATHE_INPUT, NULL,
     "in place of vectors: a language model's folder or hub name, for its tokens and their "
     "embeddings",
     .flags = LATHE_OR_HUB},
    {"nodes", LATHE_INTEGER, "200", "the most clusters that points are gathered into",
     LATHE_FRESH | LATHE_LOG, .range = "[2,100000]", .paper = "10000"},
    {"graph_type", LATHE_CHOICE, "log",
     "edges: ln M or sqrt M random ones a node, or nearest neighbours", LATHE_FRESH,
     .choices = "log,sqrt,knn"},
    {"drop", LATHE_COLUMNS, .help = "columns of data that are not coordinates"},
    {0},
};

const lathe_param lathe_gst_metric_params[] = {
    {"phi", LATHE_CHOICE, "exp1", "the cost of a gap t: e^t-t-1, e^(t^2)-1, t^p, t, or phi_lua",
     LATHE_LIVE | LATHE_ESSENTIAL, .choices = LATHE_GST_PHI_NAMES},
    {"p", LATHE_NUMBER, "2", "the order of phi=power (above 1) and of Sobolev transport",
     LATHE_LIVE, .range = "[1,1000]"},
    {"phi_lua", LATHE_TEXT, NULL, "an expression in t, or a .lua file that returns a function",
     .flags = LATHE_LIVE},
    {"root", LATHE_TEXT, NULL, "the node from which shortest paths are taken",
     LATHE_LIVE | LATHE_ESSENTIAL, .automatic = "the first node"},
    {"roots", LATHE_INTEGER, "1", "average over so many roots: root, and random others", LATHE_LIVE,
     .range = "[1,10000]"},
    {"rescale", LATHE_BOOLEAN, "false", "measure length in units of the tree's mean edge",
     .flags = LATHE_LIVE},
    {0},
};

const lathe_param lathe_gst_baseline_params[] = {
    {"baselines", LATHE_CHOICE, "none",
     "also compute exact transport (ot), or that and Orlicz-Wasserstein (ow)",
     LATHE_FRESH | LATHE_ESSENTIAL, .choices = "none,ot,ow"},
    {"ow_eps", LATHE_NUMBER, "0", "Sinkhorn's regularisation inside Orlicz-Wasserstein; 0 is exact",
     LATHE_FRESH, .range = "[0,inf)"},
    {0},
};

const lathe_param lathe_gst_out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the tables"},
    {0},
};

static bool check_inputs(const lathe_config *config, lathe_error *error) {
    bool graph = lathe_config_has(config, "graph");
    if (graph != lathe_config_has(config, "measures"))
        return lathe_refuse(error, "%s: is needed with %s", graph ? "measures" : "graph",
                            graph ? "graph" : "measures");
    if (graph && lathe_config_has(config, "data"))
        return lathe_refuse(error,
                            "data: makes a graph of its own; give it, or graph and measures");
    bool own_data = !graph && !lathe_config_is(config, "data", "digits");
    if (!graph && !lathe_config_has(config, "data"))
        return lathe_refuse(error, "data: is needed, or else graph and measures");
    if (lathe_config_has(config, "vectors") && lathe_config_has(config, "model"))
        return lathe_refuse(error, "model: takes the place of vectors; give one of them");
    static const char *const of_data[] = {"vectors", "model", "drop"};
    for (size_t i = 0; i < LATHE_COUNT(of_data); i++)
        if (!own_data && lathe_config_has(config, of_data[i]))
            return lathe_refuse(error, "data: a file is needed with %s", of_data[i]);
    return own_data || !lathe_config_has(config, "group_column") ||
           lathe_config_has(config, "labels") ||
           lathe_refuse(error, "group_column: names a column of data or labels; give that file");
}

bool lathe_gst_prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "phi_lua") && !lathe_json_get(config->given, "phi"))
        lathe_json_set_text(config->values, "phi", "lua");
    lathe_function_anchor(config, "phi_lua");
    if (lathe_config_is(config, "phi", "lua") && !lathe_config_has(config, "phi_lua"))
        return lathe_refuse(error, "phi_lua: is needed with phi=lua, as in phi_lua=t^2");
    return check_inputs(config, error);
}

bool lathe_gst_allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                          lathe_error *error) {
    (void)config;
    return !lathe_same(key, "phi_lua") || lathe_function_allow_edit(key, value, error);
}

lathe_json *lathe_gst_carry_over(const lathe_config *config, const lathe_task *task) {
    const char *keys = "graph,measures,labels,data,vectors,model,nodes,graph_type,drop,seed,phi,p,"
                       "phi_lua,root,roots,"
                       "rescale";
    lathe_json *settings = lathe_json_object(), *usual = lathe_config_preview(task, NULL);
    LATHE_JSON_EACH (value, config->values)
        if (lathe_listed(keys, value->key) && lathe_task_param(task, value->key, NULL) &&
            (lathe_same(value->key, "phi") ||
             !lathe_json_equal(value, lathe_json_get(usual, value->key))))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    lathe_json_free(usual);
    return settings;
}

static bool still_wanted(void *context, const char *file, int64_t done, int64_t total) {
    (void)file, (void)done, (void)total;
    return lathe_ok(context);
}

static char *model_folder(lathe_context *context, const lathe_config *config, lathe_run *run) {
    /* The calculator comes here for each key press and each view. */
    lathe_hub_request request = {LATHE_HUB_MODEL, still_wanted, .context = context,
                                 .cache_first = true};
    char *folder =
        run ? lathe_model_folder(run, "model", LATHE_HUB_MODEL)
            : lathe_hub_folder(lathe_config_text(config, "model"), &request, &context->error);
    if (!folder && run)
        lathe_fail_from(&context->error, lathe_run_error(run));
    return folder;
}

bool lathe_gst_load(lathe_context *context, lathe_gst_corpus *corpus, const lathe_config *config,
                    lathe_run *run) {
    char *model = NULL;
    if (!check_inputs(config, &context->error) ||
        (lathe_config_has(config, "model") && !(model = model_folder(context, config, run))))
        return false;
    const lathe_json *dropped = lathe_config_list(config, "drop");
    char *drop = lathe_json_count(dropped) ? lathe_json_plain(dropped, 0) : NULL;
    lathe_gst_sources sources = {.graph = lathe_config_text(config, "graph"),
                                 .measures = lathe_config_text(config, "measures"),
                                 .labels = lathe_config_text(config, "labels"),
                                 .data = lathe_config_text(config, "data"),
                                 .vectors = lathe_config_text(config, "vectors"),
                                 .model = model,
                                 .drop = drop,
                                 .group_column = lathe_config_text(config, "group_column"),
                                 .graph_type = lathe_config_text(config, "graph_type"),
                                 .nodes = (int32_t)lathe_config_int(config, "nodes"),
                                 .seed = (uint64_t)lathe_config_int(config, "seed")};
    bool ok = lathe_gst_corpus_load(context, corpus, &sources);
    free(model);
    free(drop);
    return ok;
}

bool lathe_gst_load_for_run(lathe_run *run, lathe_gst_corpus *corpus) {
    if (!lathe_gst_load(lathe_run_context(run), corpus, lathe_run_config(run), run))
        return false;
    lathe_warn_each(run, &corpus->notes);
    const lathe_links *network = &corpus->network;
    int32_t *part = lathe_alloc((size_t)network->nodes, sizeof *part);
    lathe_result(run, "n_measures", (double)corpus->count);
    lathe_result(run, "n_nodes", network->nodes);
    lathe_result(run, "n_edges", (double)network->edges);
    lathe_result(run, "n_components", lathe_links_parts(network, part));
    free(part);
    if (corpus->positions) {
        lathe_result(run, "radius", corpus->radii ? corpus->radii[network->nodes - 1] : 0);
        lathe_result(run, "n_dropped", (double)corpus->dropped);
        lathe_result(run, "n_infinite", (double)corpus->infinite);
    }
    return true;
}

char *lathe_gst_phi_label(const lathe_json *settings) {
    if (lathe_json_get(settings, "p"))
        return lathe_format("GST, phi=power, p=%s",
                            lathe_format_short(lathe_json_get_number(settings, "p", 2), 4).text);
    const char *lua = lathe_json_get_text(settings, "phi_lua", NULL);
    return lathe_format("GST, phi=%s", lathe_function_is_file(lua) ? lathe_path_name(lua)
                                       : lua                       ? lua
                                             : lathe_json_get_text(settings, "phi", ""));
}

const lathe_method lathe_method_gst = {
    .name = "gst",
    .summary = "distances on graphs",
    .paper = "Generalized Sobolev Transport, ICML 2024",
    .bring = "a graph with masses on it, or documents, point clouds or persistence diagrams",
    .get = "distances far faster than optimal transport, nearest neighbours, and a classifier",
    .demo = "gst.pairwise",
    .tasks = (const lathe_task *const[]){&lathe_gst_distance_task, &lathe_gst_pairwise_task,
                                         &lathe_gst_graph_task, &lathe_gst_classify_task, NULL},
};
