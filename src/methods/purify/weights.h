/* Between a network's F32 tensors and a model folder. */
#ifndef LATHE_METHODS_PURIFY_WEIGHTS_H
#define LATHE_METHODS_PURIFY_WEIGHTS_H

#include "io/model_folder.h"
#include "nn/parameters.h"

/* Widens half precision, and refuses numbers that are not finite. */
bool lathe_purify_read_weights(lathe_context *context, const lathe_model_files *files,
                               lathe_parameters *parameters);
/* `buffers` may be NULL. */
void lathe_purify_write_weights(lathe_model_writer *writer, const lathe_parameters *parameters,
                                const lathe_parameters *buffers);

#endif
