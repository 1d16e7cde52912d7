/* A list of parameters that others own, for an optimiser that is to move only some of them. */
#ifndef LATHE_METAFORMER_BORROW_H
#define LATHE_METAFORMER_BORROW_H

#include "base/text.h"
#include "nn/parameters.h"

/* Adds the tracked ones, with `prefix` before their names. */
static inline void lathe_metaformer_borrow(lathe_parameters *list, const lathe_parameters *from,
                                           const char *prefix) {
    for (size_t i = 0; i < from->count; i++) {
        if (!from->items[i]->tracked)
            continue;
        char *name = lathe_format("%s%s", prefix, from->state.items[i].name);
        *LATHE_PUSH(list->items, list->count) = from->items[i];
        lathe_state_add(&list->state, name, from->state.items[i].array);
        free(name);
    }
}

static inline void lathe_metaformer_give_back(lathe_parameters *list) {
    list->count = 0;
    lathe_parameters_free(list);
}

#endif
