/* A Hugging Face model folder: config.json, and model.safetensors or shards with an index.
 *
 * The weights are mapped and never read whole. Nothing here knows an architecture. An open folder
 * is only read, so threads may share it. */
#ifndef LATHE_IO_MODEL_FOLDER_H
#define LATHE_IO_MODEL_FOLDER_H

#include "io/safetensors.h"

#define LATHE_MODEL_WEIGHTS "model.safetensors"
#define LATHE_MODEL_INDEX "model.safetensors.index.json"

typedef struct {
    char *name; /* of the file, without its folder */
    lathe_safetensors file;
} lathe_shard;

typedef struct {
    char *path;
    lathe_json *config;
    lathe_state tensors; /* of all shards; the data is mapped, and perhaps unaligned */
    lathe_shard *shards;
    size_t shard_count;
} lathe_model_files;

bool lathe_model_has_file(const char *folder, const char *name);      /* a link must lead to one */
lathe_json *lathe_model_config(const char *path, lathe_error *error); /* its config.json alone */
lathe_model_files *lathe_model_folder_open(const char *path, lathe_error *error);
void lathe_model_folder_close(lathe_model_files *folder); /* accepts NULL */

/* The tensor of that name, once it is known to hold floats and to have this shape. */
const lathe_array *lathe_model_folder_need(const lathe_model_files *folder, const char *name,
                                           int rank, const int64_t *shape, lathe_error *error);
/* Lets the system take back the memory that reading `array` took; it stays readable. Does nothing
 * for an array that is not the folder's. */
void lathe_model_folder_release(const lathe_model_files *folder, const lathe_array *array);

/* Writing. Tensors are declared first, because a file's header precedes its data, and are then
 * written one at a time in any order. All goes to a hidden folder beside `path`, which takes that
 * name only on commit. The first failure sticks, and commit reports it.
 *
 *     lathe_model_writer *writer = lathe_model_writer_open(out, source);
 *     lathe_model_writer_floats(writer, "model.norm.weight", values);
 *     lathe_model_writer_json(writer, "lathe-prune.json", settings);
 *     bool ok = lathe_model_writer_commit(writer, error); */
typedef struct lathe_model_writer lathe_model_writer;

/* Never NULL. With a `source`, which must outlive the writer, the new folder starts as its copy:
 * the same tensors, dtypes, shards and side files, but no weights in other formats. Without one it
 * starts empty, and tensors go to model.safetensors. */
lathe_model_writer *lathe_model_writer_open(const char *path, const lathe_model_files *source);
/* Adds a tensor, or gives one of the source's another dtype or shape; `form.data` is not read. */
void lathe_model_writer_declare(lathe_model_writer *writer, const char *name, lathe_array form);
void lathe_model_writer_drop(lathe_model_writer *writer, const char *name);

/* All of a tensor's elements in their stored order: rounded to its dtype, or already in it.
 * NULL `bytes` are zeros. */
bool lathe_model_writer_floats(lathe_model_writer *writer, const char *name, const float *values);
bool lathe_model_writer_bytes(lathe_model_writer *writer, const char *name, const void *bytes);
/* The same from one block for each place on its first axis. */
bool lathe_model_writer_rows(lathe_model_writer *writer, const char *name, const void *const *rows);
/* A side file, in place of the source's if it has one. */
bool lathe_model_writer_file(lathe_model_writer *writer, const char *name, const void *bytes,
                             size_t size);
bool lathe_model_writer_json(lathe_model_writer *writer, const char *name, const lathe_json *value);
bool lathe_model_writer_state(lathe_model_writer *writer, const char *name,
                              const lathe_state *state);

/* Copies from the source whatever was not written, and renames. It replaces an earlier model folder
 * or an empty one at `path`, but never the source or anything else. Both free the writer. */
bool lathe_model_writer_commit(lathe_model_writer *writer, lathe_error *error);
void lathe_model_writer_discard(lathe_model_writer *writer); /* accepts NULL */

#endif
