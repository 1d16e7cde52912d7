/* Graphs as CSV files: a list of edges under the header `from,to`, or a square matrix with names,
 * in which row i and column j hold the edge i -> j. */
#ifndef LATHE_METHODS_OTM_GRAPH_FILE_H
#define LATHE_METHODS_OTM_GRAPH_FILE_H

#include "io/dictionary.h"

typedef struct {
    int64_t from, to, line;
    double weight; /* 1 where the file gives none */
} lathe_otm_listed_edge;

typedef struct {
    char *path; /* as messages name it */
    lathe_dictionary nodes;
    lathe_otm_listed_edge *edges;
    size_t edge_count;
} lathe_otm_graph_file;

/* Free the file whatever the outcome. */
bool lathe_otm_graph_read(lathe_otm_graph_file *file, const char *path, lathe_error *error);
void lathe_otm_graph_file_free(lathe_otm_graph_file *file);

/* Weights are d x d, and 0 for no edge. The list has the strongest first, with a further column if
 * there are d x d `frequencies`. */
bool lathe_otm_write_edges(const lathe_strings *names, const double *weights,
                           const double *frequencies, const char *path, lathe_error *error);
bool lathe_otm_write_matrix(const lathe_strings *names, const double *weights, const char *path,
                            lathe_error *error);
/* A list without weights. */
bool lathe_otm_write_pairs(const lathe_strings *names, const bool *edges, const char *path,
                           lathe_error *error);

#endif
