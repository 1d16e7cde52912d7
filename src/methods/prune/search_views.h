/* What a search shows, from its history alone. */
#ifndef LATHE_METHODS_PRUNE_SEARCH_VIEWS_H
#define LATHE_METHODS_PRUNE_SEARCH_VIEWS_H

#include "methods/prune/evolve.h"
#include "run/task.h"

lathe_view *lathe_prune_fitness_view(const lathe_evolution *evolution, double wanda);
/* NULL if `formula` does not parse. */
lathe_view *lathe_prune_tree_view(const char *title, const char *formula, lathe_error *error);
lathe_view *lathe_prune_population_view(const lathe_evolution *evolution);
/* The mean fitness of the candidates that use each operator or leaf, where it is finite. */
lathe_view *lathe_prune_operators_view(const lathe_evolution *evolution);
lathe_view *lathe_prune_history_view(const lathe_evolution *evolution);

extern const lathe_view_spec lathe_prune_search_views[];

#endif
