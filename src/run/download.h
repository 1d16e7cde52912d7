/* A task's model, from a folder or by its name on the hub. */
#ifndef LATHE_RUN_DOWNLOAD_H
#define LATHE_RUN_DOWNLOAD_H

#include "io/hub.h"
#include "run/run.h"

/* lathe_hub_folder with the run's progress bar, warnings and stop. `key` is a LATHE_INPUT with
 * LATHE_OR_HUB. The run records which commit a name meant, and resume, fork and replay use that
 * one. The caller frees the path. NULL once the run has failed or is interrupted. */
char *lathe_model_folder(lathe_run *run, const char *key, lathe_hub_part part);

#endif
