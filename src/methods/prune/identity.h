/* Whether the folder that `model` names still holds the model that a run began with. Sizes cannot
 * tell, as pruning and tuning keep them, so a run notes a hash of a sample of the weights. */
#ifndef LATHE_METHODS_PRUNE_IDENTITY_H
#define LATHE_METHODS_PRUNE_IDENTITY_H

#include "nn/lm.h"

/* Refuses a model other than the one noted in the run's folder `dir`, if one is. */
bool lathe_prune_identity_check(const char *dir, const lathe_lm *lm, lathe_error *error);
/* Checks, and then notes this one. */
bool lathe_prune_identity_note(const char *dir, const lathe_lm *lm, lathe_error *error);

#endif
