/* What the three tasks share. */
#ifndef LATHE_METAFORMER_TASKS_H
#define LATHE_METAFORMER_TASKS_H

#include "methods/metaformer/labelling.h"
#include "run/run.h"

#define LATHE_METAFORMER_GLYPHS "glyphs"
#define LATHE_METAFORMER_DATA LATHE_METAFORMER_GLYPHS "," LATHE_BUILTIN_IMAGES

enum {
    LATHE_METAFORMER_GLYPH_CLASSES = 150,
    LATHE_METAFORMER_DRAWINGS = 20,
    LATHE_METAFORMER_TINY_DEPTH = 3
};

extern const lathe_task lathe_metaformer_tune_task, lathe_metaformer_classify_task,
    lathe_metaformer_embed_task;
extern const lathe_param lathe_metaformer_model_params[], lathe_metaformer_asking_params[];

/* Without `model` the run saves one, which must not replace a model of the user's in `out`. */
bool lathe_metaformer_check_out(const lathe_config *config, lathe_error *error);
/* The images that a key names, with their notes as warnings. */
bool lathe_metaformer_read(lathe_run *run, const char *key, lathe_labelling labels,
                           const lathe_fit *fit, lathe_image_set *set);
/* At the size that `image_size` gives, or else the one at which the adapter, if any, was tuned. */
bool lathe_metaformer_open(lathe_run *run, lathe_vit *vit, const char *folder, const char *adapter);
/* The `temperature` key, or else `saved` unless that is NaN, or else 1 / sqrt(d). */
double lathe_metaformer_temperature(const lathe_config *config, const lathe_vit *vit, double saved);
/* Tokens that are kept in the run's share of memory, and then in its folder. */
lathe_metaformer_tokens lathe_metaformer_cache(lathe_run *run, const lathe_vit *vit,
                                               const lathe_image_set *set, int64_t stop,
                                               lathe_metaformer_tokens *below);
/* The present values of some keys. Work that they bear on starts again once they differ. */
lathe_json *lathe_metaformer_settings(const lathe_config *config, const char *keys);
bool lathe_metaformer_settings_hold(const lathe_config *config, const lathe_json *settings);

/* The fit of the tiny ViT, which takes the data's own channels. */
lathe_fit lathe_metaformer_tiny_fit(const lathe_config *config);
/* Trains a tiny ViT on the classes in the stage `pretrain`, and saves it as the artefact `model`.
 * Returns that folder, or NULL if the run has failed or is stopping. */
char *lathe_metaformer_pretrain(lathe_run *run, const lathe_metaformer_classes *classes,
                                int64_t steps);
int64_t lathe_metaformer_pretrain_steps(int64_t batches); /* as the run counts them */
/* The folder that `model` names. Without that key, one that is trained on the first glyphs, and the
 * run is labelled "generated". */
char *lathe_metaformer_model_or_generated(lathe_run *run);

#endif
