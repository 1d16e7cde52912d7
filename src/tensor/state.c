#include "tensor/state.h"

#include "base/text.h"

void lathe_state_add(lathe_state *state, const char *name, lathe_array array) {
    *LATHE_PUSH(state->items, state->count) = (lathe_named_array){lathe_copy(name), array};
}

const lathe_array *lathe_state_find(const lathe_state *state, const char *name) {
    for (size_t i = 0; i < state->count; i++)
        if (lathe_same(state->items[i].name, name))
            return &state->items[i].array;
    return NULL;
}

void lathe_state_free(lathe_state *state) {
    for (size_t i = 0; i < state->count; i++)
        free(state->items[i].name);
    free(state->items);
    *state = (lathe_state){0};
}
