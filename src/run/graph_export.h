/* A graph view in the formats of other programs: DOT for Graphviz, and GraphML for Cytoscape,
 * Gephi, igraph and NetworkX. A file has every node under its own name, and the edges above the
 * view's cut with their exact weights. It is replaced whole. Both formats need distinct ids, so a
 * repeated name gets a number in its id, and stays as it is in its label. */
#ifndef LATHE_RUN_GRAPH_EXPORT_H
#define LATHE_RUN_GRAPH_EXPORT_H

#include "run/view.h"

/* With `verdicts`, edges are styled by how they compare with the truth, and missed ones are added.
 * A weight is the attribute `value`, as Graphviz takes `weight` for a whole number of its own. */
bool lathe_graph_save_dot(const lathe_view *view, bool verdicts, const char *path,
                          lathe_error *error);
bool lathe_graph_save_graphml(const lathe_view *view, const char *path, lathe_error *error);
/* GraphML if `path` ends in .graphml, else DOT. Refuses a view of another kind. */
bool lathe_graph_save(const lathe_view *view, const char *path, lathe_error *error);

#endif
