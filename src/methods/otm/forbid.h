/* The live keys `forbid_edges` and `allow_edges`, and the actions that edit them.
 *
 * Each is a list such as `Ozone->Wind, *->Month, "a, b"->c`, where * stands for every column. As
 * they are settings and not commands, a journal, a fork and a command line all carry them. */
#ifndef LATHE_METHODS_OTM_FORBID_H
#define LATHE_METHODS_OTM_FORBID_H

#include "methods/otm/data.h"

/* Checks a list's form. NULL is an empty list. */
bool lathe_otm_edges_check(const char *key, const char *list, lathe_error *error);
/* Sets the listed edges of a d x d mask to `value`. False if a name is unknown; the others still
 * apply. */
bool lathe_otm_edges_apply(const char *key, const char *list, const lathe_otm_data *data,
                           bool value, bool *mask, lathe_error *error);

/* For an edge of the graph or a cell of the matrix. */
extern const lathe_view_action lathe_otm_edge_actions[];

#endif
