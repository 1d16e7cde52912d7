#include "run/graph_export.h"

#include "base/escape.h"
#include "base/number.h"

#include <math.h>

static bool save(lathe_buffer *text, const char *path, lathe_error *error) {
    bool ok = lathe_file_write(path, text->data, text->length, LATHE_WRITE_DURABLE, error);
    lathe_buffer_free(text);
    return ok;
}

/* Adds text with each character of `special` replaced. Controls and bytes that are not UTF-8, which
 * neither format can hold, come out as escapes such as \x1b. */
static void add_escaped(lathe_buffer *out, const char *text, const char *special,
                        const char *const *replacements) {
    for (const char *at = text; *at;) {
        const char *start = at;
        int32_t code = lathe_utf8_next(&at);
        const char *found = code > 0 && code < 128 ? strchr(special, code) : NULL;
        if (found)
            lathe_buffer_add(out, replacements[found - special]);
        else if (code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0xfffe || code == 0xffff)
            lathe_buffer_format(out, "\\x%02x", (unsigned)abs(code));
        else if (lathe_moves_text(code))
            lathe_buffer_format(out, "\\u%04x", (unsigned)code);
        else
            lathe_buffer_bytes(out, start, (size_t)(at - start));
    }
}

static lathe_strings node_ids(const lathe_view_graph *graph) {
    lathe_strings ids = {0};
    for (size_t i = 0; i < graph->node_count; i++) {
        char *id = lathe_copy(graph->nodes[i].name);
        for (size_t number = i + 1; lathe_strings_find(&ids, id) >= 0; number++) {
            free(id);
            id = lathe_format("%s #%zu", graph->nodes[i].name, number);
        }
        lathe_strings_take(&ids, id);
    }
    return ids;
}

static const char *id_of(const lathe_strings *ids, size_t node) {
    return node < ids->count ? ids->items[node] : "";
}

static void add_dot_name(lathe_buffer *out, const char *before, const char *name) {
    lathe_buffer_format(out, "%s\"", before);
    add_escaped(out, name, "\"\\\n", (const char *const[]){"\\\"", "\\\\", "\\n"});
    lathe_buffer_char(out, '"');
}

/* Graphviz draws a node's id as its label, but reads what looks like &lt; in it as an entity. */
static void add_dot_node(lathe_buffer *out, const char *id, const char *name) {
    add_dot_name(out, "  ", id);
    if (strchr(name, '&') || !lathe_same(id, name)) {
        lathe_buffer_add(out, " [label=\"");
        add_escaped(out, name, "\"\\\n&", (const char *const[]){"\\\"", "\\\\", "\\n", "&amp;"});
        lathe_buffer_add(out, "\"]");
    }
    lathe_buffer_add(out, ";\n");
}

static void add_dot_style(lathe_buffer *out, const lathe_view_edge *edge, bool verdicts,
                          double strongest) {
    static const char *const looks[LATHE_EDGE_VERDICTS] = {
        [LATHE_EDGE_FOUND] = "color=\"#0072b2\"",
        [LATHE_EDGE_RIGHT] = "color=\"#009e73\"",
        [LATHE_EDGE_REVERSED] = "color=\"#e69f00\", label=\"reversed\"",
        [LATHE_EDGE_EXTRA] = "color=\"#d55e00\", label=\"extra\", style=dashed",
        [LATHE_EDGE_MISSED] = "color=\"#888888\", label=\"missed\", style=dotted"};
    if (verdicts) {
        lathe_buffer_format(out, " [verdict=\"%s\", %s];\n", lathe_edge_verdict_name(edge->verdict),
                            looks[edge->verdict]);
        return;
    }
    lathe_buffer_format(out, " [value=\"%s\", label=\"%s\", penwidth=%s, color=\"%s\"];\n",
                        lathe_format_exact(edge->weight).text,
                        lathe_format_short(edge->weight, 2).text,
                        lathe_format_short(1 + 2 * fabs(edge->weight) / strongest, 2).text,
                        edge->weight < 0 ? "#d55e00" : "#0072b2");
}

bool lathe_graph_save_dot(const lathe_view *view, bool verdicts, const char *path,
                          lathe_error *error) {
    const lathe_view_graph *graph = &view->graph;
    lathe_buffer out = {0};
    size_t count;
    lathe_view_edge *edges = lathe_view_edges(view, &count);
    double strongest = 0;
    for (size_t i = 0; i < count; i++)
        strongest = fmax(strongest, fabs(edges[i].weight));
    lathe_buffer_format(&out, "%s {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n",
                        graph->undirected ? "graph" : "digraph");
    lathe_strings ids = node_ids(graph);
    for (size_t i = 0; i < graph->node_count; i++)
        add_dot_node(&out, ids.items[i], graph->nodes[i].name);
    for (const lathe_view_edge *edge = edges; edge < edges + count; edge++) {
        if (!lathe_edge_is_found(edge) && !(verdicts && edge->verdict == LATHE_EDGE_MISSED))
            continue;
        add_dot_name(&out, "  ", id_of(&ids, edge->from));
        add_dot_name(&out, graph->undirected ? " -- " : " -> ", id_of(&ids, edge->to));
        add_dot_style(&out, edge, verdicts, strongest);
    }
    lathe_buffer_add(&out, "}\n");
    lathe_strings_free(&ids);
    free(edges);
    return save(&out, path, error);
}

static void add_xml(lathe_buffer *out, const char *before, const char *text) {
    static const char *const entities[] = {"&amp;", "&lt;",  "&gt;", "&quot;",
                                           "&#10;", "&#13;", "&#9;"};
    lathe_buffer_add(out, before);
    add_escaped(out, text, "&<>\"\n\r\t", entities);
}

bool lathe_graph_save_graphml(const lathe_view *view, const char *path, lathe_error *error) {
    const lathe_view_graph *graph = &view->graph;
    lathe_buffer out = {0};
    lathe_buffer_format(
        &out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n"
        "  <key id=\"name\" for=\"node\" attr.name=\"name\" attr.type=\"string\"/>\n"
        "  <key id=\"weight\" for=\"edge\" attr.name=\"weight\" attr.type=\"double\"/>\n"
        "  <graph edgedefault=\"%s\">\n",
        graph->undirected ? "undirected" : "directed");
    lathe_strings ids = node_ids(graph);
    for (size_t i = 0; i < graph->node_count; i++) {
        add_xml(&out, "    <node id=\"", ids.items[i]);
        add_xml(&out, "\"><data key=\"name\">", graph->nodes[i].name);
        lathe_buffer_add(&out, "</data></node>\n");
    }
    size_t count;
    lathe_view_edge *edges = lathe_view_edges(view, &count);
    for (const lathe_view_edge *edge = edges; edge < edges + count; edge++) {
        if (!lathe_edge_is_found(edge))
            continue;
        add_xml(&out, "    <edge source=\"", id_of(&ids, edge->from));
        add_xml(&out, "\" target=\"", id_of(&ids, edge->to));
        lathe_buffer_format(&out, "\"><data key=\"weight\">%s</data></edge>\n",
                            lathe_format_exact(edge->weight).text);
    }
    lathe_buffer_add(&out, "  </graph>\n</graphml>\n");
    lathe_strings_free(&ids);
    free(edges);
    return save(&out, path, error);
}

bool lathe_graph_save(const lathe_view *view, const char *path, lathe_error *error) {
    if (view->kind != LATHE_VIEW_GRAPH)
        return lathe_refuse(error, "%s: only a graph view can be written as DOT or GraphML", path);
    return lathe_ends_with(path, ".graphml") ? lathe_graph_save_graphml(view, path, error)
                                             : lathe_graph_save_dot(view, false, path, error);
}
