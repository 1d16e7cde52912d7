/* A trained model as a file: safetensors whose metadata also holds the encoding, the guarantee and
 * a statement that is fit to publish. dp.train writes it, and dp.predict and dp.release read it. */
#ifndef LATHE_METHODS_DP_CLASSIFIER_H
#define LATHE_METHODS_DP_CLASSIFIER_H

#include "methods/dp/model.h"
#include "run/run.h"

/* All that the file says beside the weights and the encoding. */
typedef struct {
    double epsilon, delta;
    bool secure;
    bool generated;         /* an example, trained on made-up points */
    bool classes_from_rows; /* and not from a schema */
    bool rare_class;        /* among those: its name would point to a few records */
    char *statement;        /* Markdown; NULL if the file has none */
} lathe_dp_promise;

/* Starts as {0}. End with lathe_dp_classifier_free, also after a failure. */
typedef struct {
    lathe_dp_model model;
    lathe_encoding encoding;
    lathe_dp_promise promise;
} lathe_dp_classifier;

/* Why a model may not be released, and what to do about it; NULL if it may. The caller frees it. */
char *lathe_dp_release_obstacle(const lathe_encoding *encoding, const lathe_dp_promise *promise);

/* `path` is the file, or the folder of a run or a release. The context must outlive it. */
bool lathe_dp_classifier_load(lathe_dp_classifier *classifier, const char *path,
                              lathe_context *context);
/* Trains an example on the built-in moons, in a stage of its own. `data` gets those, for the caller
 * to free. False if the run fails or is stopped. */
bool lathe_dp_classifier_generate(lathe_dp_classifier *classifier, lathe_run *run,
                                  lathe_dataset *data);
void lathe_dp_classifier_free(lathe_dp_classifier *classifier);

/* Writes the run's artefacts `model` and `encoding`. */
void lathe_dp_classifier_save(lathe_run *run, const lathe_dp_model *model,
                              const lathe_encoding *encoding, const lathe_dp_promise *promise);

#endif
