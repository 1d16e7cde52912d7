/* Inputs that become points, and the graph that is built on them. Failures go into the context. */
#ifndef LATHE_METHODS_GST_POINTS_H
#define LATHE_METHODS_GST_POINTS_H

#include "io/model_folder.h"
#include "methods/gst/sheet.h"
#include "nn/tokenizer.h"

/* The pool of all items' points, in the order of the file. Their width is the corpus's number of
 * axes, and its atoms refer to them. A word is one point, however often it occurs. */
typedef struct {
    double *coordinates;
    int64_t count;
} lathe_gst_points;

/* The first 300 of the built-in images, as masses on the 8 x 8 unit grid. */
void lathe_gst_load_digits(lathe_context *context, lathe_gst_corpus *corpus);
/* Reads `data` as documents, diagrams or points, by its header, and builds the graph. */
void lathe_gst_load_points(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_gst_sources *sources);

/* Adds an atom for each word of a text, whose place is the word's number in `words`. */
void lathe_gst_add_words(lathe_gst_corpus *corpus, lathe_dictionary *words, int32_t item,
                         const char *text);
/* Looks the words up in a GloVe or word2vec text file. Atoms then refer to points, and those of
 * unknown words are gone. */
void lathe_gst_embed_words(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_dictionary *words, const char *path,
                           lathe_gst_points *points);

/* The same by a checkpoint, of which only the tokenizer and the input embeddings are read. A token
 * is one point. Starts as {0}; close it also after a failure. */
typedef struct {
    lathe_tokenizer *tokenizer;
    lathe_model_files *files;
    const lathe_array *embeddings; /* [tokens, width] */
    int32_t *point_of;             /* by token: its point plus one, or 0 */
    lathe_tokens tokens;           /* by point */
} lathe_gst_model;

bool lathe_gst_model_open(lathe_gst_model *model, const char *folder, lathe_error *error);
void lathe_gst_model_close(lathe_gst_model *model);
bool lathe_gst_add_tokens(lathe_gst_corpus *corpus, lathe_gst_model *model, int32_t item,
                          const char *text, lathe_error *error);
bool lathe_gst_embed_tokens(lathe_gst_corpus *corpus, const lathe_gst_model *model,
                            lathe_gst_points *points, lathe_error *error);

/* Clusters the points into nodes, joins those, moves the atoms onto them, and finishes. */
void lathe_gst_build_graph(lathe_context *context, lathe_gst_corpus *corpus,
                           const lathe_gst_points *points, const lathe_gst_sources *sources);

#endif
