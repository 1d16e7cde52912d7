/* Named state: the arrays that make up a model, an optimiser or a checkpoint. */
#ifndef LATHE_TENSOR_STATE_H
#define LATHE_TENSOR_STATE_H

#include "tensor/array.h"

typedef struct {
    char *name;
    lathe_array array;
} lathe_named_array;

/* Starts as {0}. It owns the names, and only points at the data. */
typedef struct {
    lathe_named_array *items;
    size_t count;
} lathe_state;

void lathe_state_add(lathe_state *state, const char *name, lathe_array array);
const lathe_array *lathe_state_find(const lathe_state *state, const char *name); /* or NULL */
void lathe_state_free(lathe_state *state);

#endif
