/* For a task whose product is a Hugging Face model. */
#ifndef LATHE_RUN_MODEL_ARTIFACT_H
#define LATHE_RUN_MODEL_ARTIFACT_H

#include "run/run.h"

/* lathe_artifact for the folder `model`. The folder that `out` names then becomes that model, so
 * that other programs load it by that name, and the other artefacts lie among its files. The model
 * must hold a record of its making, lathe-NAME.json, by which a later run knows it. */
const char *lathe_model_artifact(lathe_run *run);

/* Refuses an `out` where a model with the files of the folder `like` would cost the user a file:
 * only a model that holds the same `record` is ever replaced. Call it before the long work. */
bool lathe_model_out_check(const char *out, const char *like, const char *record,
                           lathe_error *error);

/* The engine's part: checks again, and puts the files of the folder `model` in `out`. */
bool lathe_model_out_copy(const char *model, const char *out, const lathe_json *inputs,
                          lathe_error *error);

#endif
