/* From the value of a `model` key to a folder on this machine and its tokenizer.
 *
 *     lathe_lm_source source;
 *     if (lathe_lm_source_open(context, &source, &(lathe_lm_request){.model = value}))
 *         lm = lathe_lm_open(source.folder, &context->error);
 *     lathe_lm_source_close(&source);
 *
 * A task whose key is set passes what lathe_model_folder (run/download.h) makes of it, so that the
 * run shows the download and records the commit. */
#ifndef LATHE_NN_LM_SOURCE_H
#define LATHE_NN_LM_SOURCE_H

#include "nn/tokenizer.h"
#include "tensor/context.h"

/* The built-in model's name, for the `choices` of a `model` key. */
#define LATHE_LM_BUILTIN "tiny"

typedef struct {
    /* A folder, a hub name such as "openai-community/gpt2", or for the built-in tiny LLaMA
     * LATHE_LM_BUILTIN, "" or NULL. */
    const char *model;
    bool no_weights, no_tokenizer; /* what is not needed is neither fetched nor asked for */
    /* Told of a download as it goes, in bytes; may be NULL. */
    void (*progress)(void *user, const char *file, int64_t done, int64_t total);
    void *user;
} lathe_lm_request;

typedef struct {
    char *folder;
    lathe_tokenizer *tokenizer;
    bool builtin; /* results on it are labelled "generated" */
} lathe_lm_source;

/* Cancelling the context ends a download. `source` may be closed whether or not this succeeds. */
bool lathe_lm_source_open(lathe_context *context, lathe_lm_source *source,
                          const lathe_lm_request *request);
void lathe_lm_source_close(lathe_lm_source *source);

#endif
