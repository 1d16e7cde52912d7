/* What every task starts from: one graph, and measures on its nodes. They come from a file each,
 * or are built from points, documents or persistence diagrams (points.h). */
#ifndef LATHE_METHODS_GST_CORPUS_H
#define LATHE_METHODS_GST_CORPUS_H

#include "io/dictionary.h"
#include "numeric/paths.h"
#include "tensor/context.h"

/* Some of an item's mass. `place` is a node, or a point until the graph is built. */
typedef struct {
    int32_t item, place;
    double mass;
} lathe_gst_atom;

/* The atoms of one measure, by rising node. Their masses are positive and sum to 1. */
typedef struct {
    const lathe_gst_atom *atoms;
    int64_t count;
} lathe_gst_measure;

/* Starts as {0}. End with lathe_gst_corpus_free, also after a failure. */
typedef struct {
    lathe_dictionary nodes;     /* numbered by first appearance in the list of edges */
    lathe_weighted_link *links; /* that list */
    size_t link_count;
    lathe_links network;

    lathe_dictionary ids;
    lathe_strings labels, groups; /* for each id; "" where it has none */
    lathe_gst_atom *atoms;
    size_t atom_count;
    lathe_gst_measure *measures;
    int64_t count; /* of measures */

    /* Of a graph that was built. */
    double *positions; /* [nodes, axes]; NULL for a graph that was read */
    lathe_strings axes;
    double *radii; /* [nodes] the clustering's radius with 1, 2, ... centres */
    int64_t dropped, infinite;

    lathe_strings notes; /* warnings for the user */
} lathe_gst_corpus;

/* The fields are the keys of the same names; NULL where one is not given. */
typedef struct {
    const char *graph, *measures, *labels, *data, *vectors;
    const char *model; /* its folder */
    const char *drop, *group_column, *graph_type;
    int32_t nodes;
    uint64_t seed;
} lathe_gst_sources;

/* Reads `graph` and `measures` if they are given, and otherwise builds both from `data`. */
bool lathe_gst_corpus_load(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_gst_sources *sources);
void lathe_gst_corpus_free(lathe_gst_corpus *corpus);

/* To make one: add edges, items and atoms, then finish it, which merges and scales the atoms. */
void lathe_gst_add_edge(lathe_gst_corpus *corpus, const char *u, const char *v, double weight);
int32_t lathe_gst_add_item(lathe_gst_corpus *corpus, const char *id);
void lathe_gst_add_atom(lathe_gst_corpus *corpus, int32_t item, int32_t place, double mass);
/* Refuses a measure without mass. */
bool lathe_gst_corpus_finish(lathe_gst_corpus *corpus, lathe_error *error);

/* The number of a name, or -1 with an error that suggests the near match. */
int32_t lathe_gst_find(const lathe_dictionary *names, const char *what, const char *name,
                       lathe_error *error);
/* The labels in sorted order, and in `codes` [count] each item's position among them, or -1. */
lathe_strings lathe_gst_classes(const lathe_strings *labels, int64_t *codes);

#endif
