/* Views of trials, as far as they have got. */
#ifndef LATHE_METHODS_PURIFY_VIEWS_H
#define LATHE_METHODS_PURIFY_VIEWS_H

#include "methods/purify/trials.h"

/* Whether the `defences` key lists it. */
bool lathe_purify_is_reported(const lathe_config *config, lathe_purify_defence defence);

lathe_view *lathe_purify_accuracy_view(const lathe_purify_trials *trials);
lathe_view *lathe_purify_attack_view(const lathe_purify_trials *trials);
lathe_view *lathe_purify_sweep_view(const lathe_purify_trials *trials); /* NULL without a sweep */
/* The strip of the shown defence, under the worst attack on it so far. */
void lathe_purify_show_worst(const lathe_purify_trials *trials);

#endif
