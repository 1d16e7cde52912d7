/* A corpus from the files of a graph, its measures and their labels. */
#include "methods/gst/points.h"

#include "learn/categories.h"

/* Sums of lengths along a path must stay numbers, and so must their reciprocals. */
static const double least_weight = 1e-100, most_weight = 1e100;

static void read_graph(lathe_gst_sheet *sheet) {
    const char *layout = "u,v,weight";
    const lathe_column *weights = lathe_gst_take(sheet, "weight,w,length,distance,cost");
    const lathe_column *v = lathe_gst_take(sheet, "v,target,to,node2");
    const lathe_column *u = lathe_gst_need(sheet, "u,source,from,node1", layout);
    v = v ? v : lathe_gst_need(sheet, "v", layout);
    if (!weights && sheet->table->width == 3 && !sheet->taken[2] &&
        sheet->table->columns[2].kind == LATHE_COLUMN_NUMBER)
        weights = lathe_gst_need(sheet, "weight", layout);
    if (!weights)
        lathe_gst_note_unused(sheet);
    for (int64_t row = 0; row < sheet->table->rows && lathe_ok(sheet->context); row++) {
        const char *from = lathe_gst_name_at(sheet, u, row), *to = lathe_gst_name_at(sheet, v, row);
        double weight =
            weights && !lathe_same(from, to) ? lathe_gst_number_at(sheet, weights, row) : 1;
        if (weights && !(weight >= least_weight && weight <= most_weight))
            lathe_table_refuse(sheet->table, weights, row, sheet->error,
                               "the weight of '%.100s' to '%.100s' must be %s, not %.60s", from, to,
                               weight > 0 ? "between 1e-100 and 1e100" : "above 0",
                               weights->cells[row]);
        lathe_gst_add_edge(sheet->corpus, from, to, weight);
    }
    if (!sheet->error->code && u->kind == LATHE_COLUMN_TEXT)
        lathe_note_lookalikes(&sheet->corpus->nodes.words, u->name, &sheet->corpus->notes);
}

static int32_t find_at(const lathe_gst_sheet *sheet, const lathe_column *column, int64_t row,
                       const lathe_dictionary *names, const char *what) {
    lathe_error cause = {0};
    int32_t found = lathe_gst_find(names, what, lathe_gst_name_at(sheet, column, row), &cause);
    if (found < 0)
        lathe_table_refuse(sheet->table, column, row, sheet->error, "%s", cause.message);
    return found;
}

static void read_measures(lathe_gst_sheet *sheet) {
    const char *layout = "id,node,mass";
    lathe_gst_corpus *corpus = sheet->corpus;
    const lathe_column *masses = lathe_gst_take(sheet, LATHE_GST_MASS_NAMES);
    const lathe_column *nodes = lathe_gst_take(sheet, "node,vertex");
    const lathe_column *ids = lathe_gst_need(sheet, LATHE_GST_ID_NAMES, layout);
    nodes = nodes ? nodes : lathe_gst_need(sheet, "node", layout);
    masses = masses ? masses : lathe_gst_need(sheet, "mass", layout);
    for (int64_t row = 0; row < sheet->table->rows && lathe_ok(sheet->context); row++) {
        const char *id = lathe_gst_name_at(sheet, ids, row);
        int32_t node = find_at(sheet, nodes, row, &corpus->nodes, "node");
        lathe_gst_add_atom(corpus, lathe_gst_add_item(corpus, id), node,
                           lathe_gst_mass_at(sheet, masses, row, id));
    }
    if (!sheet->error->code && !lathe_gst_corpus_finish(corpus, sheet->error))
        lathe_error_at(sheet->error, "%s", sheet->table->path);
}

static void read_labels(lathe_gst_sheet *sheet, const char *group_column) {
    lathe_gst_corpus *corpus = sheet->corpus;
    const lathe_column *groups = lathe_gst_take_named(sheet, "group_column", group_column);
    const lathe_column *labels = lathe_gst_take(sheet, LATHE_GST_LABEL_NAMES);
    const lathe_column *ids = lathe_gst_need(sheet, LATHE_GST_ID_NAMES, "id,label");
    labels = labels ? labels : lathe_gst_need(sheet, "label", "id,label");
    for (int64_t row = 0; row < sheet->table->rows && lathe_ok(sheet->context); row++) {
        int32_t item = find_at(sheet, ids, row, &corpus->ids, "id");
        if (item < 0)
            return;
        lathe_gst_tag(sheet, labels, row, &corpus->labels, item);
        lathe_gst_tag(sheet, groups, row, &corpus->groups, item);
    }
}

static void read_file(lathe_context *context, lathe_gst_corpus *corpus, const char *path,
                      void (*read)(lathe_gst_sheet *)) {
    lathe_gst_sheet sheet = {0};
    if (lathe_ok(context) && lathe_gst_sheet_open(&sheet, context, corpus, path))
        read(&sheet);
    lathe_table_free(sheet.table);
}

bool lathe_gst_corpus_load(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_gst_sources *sources) {
    if (sources->graph) {
        read_file(context, corpus, sources->graph, read_graph);
        read_file(context, corpus, sources->measures, read_measures);
    } else if (lathe_same(sources->data, "digits")) {
        lathe_gst_load_digits(context, corpus);
    } else {
        lathe_gst_load_points(context, corpus, sources);
    }
    lathe_gst_sheet sheet = {0};
    if (sources->labels && lathe_ok(context) &&
        lathe_gst_sheet_open(&sheet, context, corpus, sources->labels))
        read_labels(&sheet, sources->group_column);
    lathe_table_free(sheet.table);
    int64_t *codes = lathe_alloc(corpus->labels.count, sizeof *codes);
    lathe_strings classes = lathe_gst_classes(&corpus->labels, codes);
    lathe_note_lookalikes(&classes, "label", &corpus->notes);
    lathe_strings_free(&classes);
    free(codes);
    return lathe_ok(context);
}
