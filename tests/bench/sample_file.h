/* What a benchmark hands its peer, so that both do the same work and can compare results. */
#ifndef LATHE_BENCH_SAMPLE_FILE_H
#define LATHE_BENCH_SAMPLE_FILE_H

#include "io/safetensors.h"
#include "tensor/tensor.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    const lathe_tensor *tensor;
} sample_item;

/* Saves the weights and `items`, which end with {0}, as safetensors. */
static inline void save_sample(lathe_context *context, const char *path, const lathe_state *weights,
                               const sample_item *items) {
    lathe_state all = {0};
    for (size_t i = 0; i < weights->count; i++)
        lathe_state_add(&all, weights->items[i].name, weights->items[i].array);
    for (; items->name; items++)
        lathe_state_add(&all, items->name, lathe_tensor_array(items->tensor));
    if (lathe_ok(context))
        lathe_safetensors_save(path, &all, NULL, &context->error);
    lathe_state_free(&all);
}

/* Prints the report or the error, frees both, and returns the exit status. */
static int finish(lathe_context *context, lathe_json *report) {
    bool ok = lathe_ok(context);
    char *text = ok ? lathe_json_text(report, false) : lathe_copy(context->error.message);
    fputs(text, ok ? stdout : stderr);
    free(text);
    lathe_json_free(report);
    lathe_context_free(context);
    return !ok;
}

#endif
