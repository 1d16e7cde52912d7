/* A graph view: named nodes and weighted edges, perhaps beside a truth.
 *
 * The view holds the candidate edges, also those too weak to show, and a cut. Which edges are in
 * force, and how each compares with the truth, follows from the cut, so a front end can move it
 * without asking the task. Nodes keep their place between frames as long as a task adds the same
 * nodes in the same order. Cycles are allowed; an edge from a node to itself is left out. */
#ifndef LATHE_RUN_VIEW_GRAPH_H
#define LATHE_RUN_VIEW_GRAPH_H

#include "io/json.h"

typedef struct lathe_view lathe_view;

typedef enum {
    LATHE_EDGE_FOUND,    /* above the cut, with no truth to judge it by */
    LATHE_EDGE_RIGHT,    /* above the cut, and in the truth */
    LATHE_EDGE_REVERSED, /* above the cut, where the truth has it the other way */
    LATHE_EDGE_EXTRA,    /* above the cut, and not in the truth */
    LATHE_EDGE_MISSED,   /* in the truth, and found in neither direction */
    LATHE_EDGE_FORBIDDEN,
    LATHE_EDGE_VERDICTS,
} lathe_edge_verdict;

typedef struct {
    char *name;
    char *remark; /* "12% gaps"; may be NULL */
    size_t group; /* 0 for none, or 1 + an index into `groups` */
} lathe_view_node;

typedef struct {
    size_t from, to; /* indices of nodes */
    double weight;   /* signed; 0 for an edge that is only true or forbidden */
    bool in_truth, forbidden;
    lathe_edge_verdict verdict; /* set only in what lathe_view_edges returns */
} lathe_view_edge;

typedef struct {
    lathe_view_node *nodes;
    lathe_view_edge *edges;
    size_t node_count, edge_count;
    lathe_strings groups; /* names of the kinds of node, each with a colour */
    double cut;           /* an edge is in force while |weight| is above it */
    bool has_truth;
    bool undirected; /* no arrowheads; `from` is still laid out before `to`, as in a tree */
    bool forming;    /* more frames will follow, so holding still counts for more than neatness */
} lathe_view_graph;

/* Returns the node's index. `remark` may be NULL. */
size_t lathe_view_add_node(lathe_view *view, const char *name, const char *remark);
/* The edge is good until the next is added. Edges between the same ends merge. */
lathe_view_edge *lathe_view_add_edge(lathe_view *view, size_t from, size_t to, double weight);
/* Adds the edges of square matrices over the nodes so far, where [i * nodes + j] is i -> j.
 * `truth` and `forbidden` may be NULL. Set `cut` and `forming` first: of the edges below the cut,
 * only the strongest are kept, so that a large graph stays cheap to store. */
void lathe_view_add_edges(lathe_view *view, const double *weights, const bool *truth,
                          const bool *forbidden);

/* What a drawing shows: the edges above the cut, and the missed and forbidden ones, with verdicts,
 * sorted by their ends. The caller frees the array. */
lathe_view_edge *lathe_view_edges(const lathe_view *view, size_t *count);
const char *lathe_edge_verdict_name(lathe_edge_verdict verdict); /* "reversed" */
static inline bool lathe_edge_is_found(const lathe_view_edge *edge) {
    return edge->verdict < LATHE_EDGE_MISSED;
}

/* The graph's share of the functions of view.h. */
void lathe_view_graph_free(lathe_view_graph *graph);
void lathe_view_graph_copy(lathe_view *copy, const lathe_view *view);
void lathe_view_graph_write(lathe_json *json, const lathe_view_graph *graph);
bool lathe_view_graph_read(lathe_view *view, const lathe_json *json, lathe_error *error);
void lathe_view_graph_tabulate(lathe_view *table, const lathe_view *view);

#endif
