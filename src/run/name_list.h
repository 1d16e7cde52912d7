/* A text key that lists names from a fixed set, such as baselines=knn,lasso. */
#ifndef LATHE_RUN_NAME_LIST_H
#define LATHE_RUN_NAME_LIST_H

#include "run/config.h"

/* Refuses the first name that the comma-separated `known` lacks: "KEY: unknown WHAT 'name'". */
bool lathe_name_list_check(const lathe_config *config, const char *key, const char *what,
                           const char *known, lathe_error *error);
/* Stores the list without spaces, so that lathe_listed can read it. Returns its length. */
size_t lathe_name_list_tidy(lathe_config *config, const char *key);
bool lathe_name_list_has(const lathe_config *config, const char *key, const char *name);

#endif
