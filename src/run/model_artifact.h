/* For a task whose product is a Hugging Face model. */
#ifndef LATHE_RUN_MODEL_ARTIFACT_H
#define LATHE_RUN_MODEL_ARTIFACT_H

#include "run/run.h"

/* lathe_artifact for the folder `model`. The folder that `out` names then becomes that model, so
 * that other programs load it by that name, and the other artefacts lie among its files. */
const char *lathe_model_artifact(lathe_run *run);

#endif
