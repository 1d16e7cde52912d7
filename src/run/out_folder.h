/* What a run may replace in the folder that `out` names.
 *
 * An input is never replaced. A model is replaced only if the same task put it there. Any other
 * file is replaced if Lathe put it there and nobody has changed it, and else kept under another
 * name. The folder's hidden file .lathe-out lists what Lathe put there. */
#ifndef LATHE_RUN_OUT_FOLDER_H
#define LATHE_RUN_OUT_FOLDER_H

#include "run/run.h"

/* Refuses before the long work what the copy would refuse after it. `names` lists the files and
 * folders among the task's artefacts that hold models: "model,adapter.safetensors". */
bool lathe_out_spares(const lathe_config *config, const char *names, lathe_error *error);

/* The engine's part: copies all of `artifacts` but caches, or after a refusal nothing. With
 * `as_model`, the files of its folder `model` go into `out` itself (run/model_artifact.h). */
void lathe_out_deliver(lathe_run *run, const char *artifacts, bool as_model,
                       const lathe_json *inputs);

#endif
