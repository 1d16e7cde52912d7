/* Writes one file of the `leaves` artefact, from sums of squares that arrive in any order. The sums
 * stay in memory while they take under a quarter of its limit, and are otherwise kept in the file
 * itself. Both ways give the same bits. */
#ifndef LATHE_METHODS_PRUNE_LEAF_FILE_H
#define LATHE_METHODS_PRUNE_LEAF_FILE_H

#include "methods/prune/leaves.h"
#include "methods/prune/setup.h"

typedef struct lathe_leaf_file lathe_leaf_file;

lathe_leaf_file *lathe_leaf_file_open(const char *folder, lathe_formula_op leaf,
                                      const lathe_prune_setup *setup, lathe_error *error);
bool lathe_leaf_file_spills(const lathe_leaf_file *file);
/* Adds to all the sums of a matrix: [out, in] of them for G, and [in] for X. */
bool lathe_leaf_file_add(lathe_leaf_file *file, int matrix, const float *squares,
                         lathe_error *error);
/* Stores sqrt(factor * sum) and gives the file its name. Both of these free the writer. */
bool lathe_leaf_file_commit(lathe_leaf_file *file, double factor, lathe_error *error);
void lathe_leaf_file_discard(lathe_leaf_file *file); /* accepts NULL */

#endif
