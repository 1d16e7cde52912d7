#include "methods/purify/classifier.h"

#include "methods/purify/plain_vit.h"
#include "methods/purify/weights.h"
#include "nn/loss.h"
#include "tensor/op.h"

#define WIDE_TYPE "lathe-wide-resnet"

static lathe_purify_wide_design wide_design(const lathe_json *config) {
    return (lathe_purify_wide_design){.depth = lathe_json_get_int(config, "depth", 0),
                                      .widen = lathe_json_get_int(config, "widen_factor", 0)};
}

lathe_json *lathe_purify_architecture(const char *arch, lathe_error *error) {
    static const char resnet[] =
        "{\"model_type\": \"resnet\", \"architectures\": [\"ResNetForImageClassification\"], "
        "\"layer_type\": \"basic\", \"hidden_act\": \"relu\", \"embedding_size\": 16, "
        "\"hidden_sizes\": [16, 32], \"depths\": [1, 1]}";
    if (lathe_same(arch, "resnet"))
        return lathe_json_parse(resnet, sizeof resnet - 1, error);
    char *end = NULL;
    long depth = arch && lathe_starts_with(arch, "wrn-") ? strtol(arch + 4, &end, 10) : 0;
    long widen = end && *end == '-' ? strtol(end + 1, &end, 10) : 0;
    if (!end || *end) {
        lathe_refuse(error, "needs resnet, or wrn-D-K such as wrn-28-10, not '%s'",
                     arch ? arch : "");
        return NULL;
    }
    if (!lathe_purify_wide_check((lathe_purify_wide_design){.depth = depth, .widen = widen}, error))
        return NULL;
    lathe_json *config = lathe_json_object();
    lathe_json_set_text(config, "model_type", WIDE_TYPE);
    lathe_json_set_number(config, "depth", (double)depth);
    lathe_json_set_number(config, "widen_factor", (double)widen);
    return config;
}

/* The layers that the config and the classes call for. */
static bool build(lathe_context *context, lathe_purify_classifier *self, lathe_rng *rng) {
    int64_t classes = (int64_t)self->classes.count;
    if (!lathe_same(lathe_json_get_text(self->config, "model_type", NULL), WIDE_TYPE))
        return lathe_resnet_make(context, &self->resnet, self->config, classes, &self->parameters,
                                 &self->buffers, LATHE_F32, rng);
    self->kind = LATHE_PURIFY_WIDE;
    lathe_purify_wide_design design = wide_design(self->config);
    design.channels = self->preprocess.fit.channels;
    design.classes = classes;
    if (lathe_json_get_int(self->config, "format", 0) != 1)
        return lathe_refuse(&context->error,
                            "it has a format that this version of Lathe does not read");
    return lathe_purify_wide_make(context, &self->wide, design, &self->parameters, &self->buffers,
                                  LATHE_F32, rng);
}

bool lathe_purify_classifier_make(lathe_context *context, lathe_purify_classifier *self,
                                  const char *arch, const lathe_strings *classes,
                                  const lathe_preprocess *preprocess, lathe_rng *rng) {
    *self = (lathe_purify_classifier){.config = lathe_purify_architecture(arch, &context->error),
                                      .preprocess = *preprocess};
    if (!self->config)
        return false;
    lathe_json_set_number(self->config, "format", 1);
    lathe_json_set_number(self->config, "num_channels", preprocess->fit.channels);
    lathe_json *names = lathe_json_set(self->config, "id2label", lathe_json_object());
    lathe_json *numbers = lathe_json_set(self->config, "label2id", lathe_json_object());
    for (size_t i = 0; i < classes->count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        lathe_strings_add(&self->classes, classes->items[i]);
        lathe_json_set_text(names, number, classes->items[i]);
        lathe_json_set_number(numbers, classes->items[i], (double)i);
    }
    return build(context, self, rng);
}

/* The head's size is the weights', as a config may leave its labels out. */
static bool read_classes(lathe_purify_classifier *self, const lathe_model_files *files,
                         const char *head, lathe_error *error) {
    const lathe_array *weight = lathe_state_find(&files->tensors, head);
    if (!weight || weight->rank != 2 || weight->shape[0] < 2 || weight->shape[1] < 1)
        return lathe_refuse(error, "it has no classification head (%s) of two classes or more",
                            head);
    const lathe_json *names = lathe_json_get(self->config, "id2label");
    for (size_t i = 0; i < (size_t)weight->shape[0]; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        lathe_strings_add(&self->classes, lathe_json_get_text(names, number, number));
    }
    return true;
}

/* A convolutional network takes any size. With no word on preprocessing, it gets the pixels as they
 * are. */
static bool read_preprocessing(lathe_purify_classifier *self, lathe_error *error) {
    lathe_preprocess *steps = &self->preprocess;
    if (!lathe_preprocess_read(steps, self->folder, 0, error))
        return false;
    char *path = lathe_path_join(self->folder, LATHE_PREPROCESSOR_FILE);
    self->raw_pixels = !lathe_path_exists(path);
    if (self->raw_pixels)
        *steps = (lathe_preprocess){.fit.channels = steps->fit.channels, .deviation = {1, 1, 1}};
    free(path);
    return true;
}

static bool load_vit(lathe_context *context, lathe_purify_classifier *self) {
    self->kind = LATHE_PURIFY_VIT;
    if (!lathe_vit_open(context, &self->vit, self->folder, 0))
        return false;
    self->preprocess = self->vit.preprocess;
    return true;
}

bool lathe_purify_classifier_load(lathe_context *context, lathe_purify_classifier *self,
                                  const char *folder) {
    lathe_error *error = &context->error;
    *self = (lathe_purify_classifier){.folder = lathe_copy(folder)};
    lathe_model_files *files = lathe_model_folder_open(folder, error);
    if (!files)
        return false;
    self->config = lathe_json_copy(files->config);
    const char *type = lathe_json_get_text(self->config, "model_type", "");
    lathe_rng rng = lathe_rng_seeded(0, "unused");
    bool ok;
    if (lathe_same(type, "vit"))
        ok = read_classes(self, files, "classifier.weight", error) && load_vit(context, self);
    else if (lathe_listed("resnet," WIDE_TYPE, type))
        ok =
            read_classes(self, files,
                         lathe_same(type, "resnet") ? "classifier.1.weight" : "fc.weight", error) &&
            read_preprocessing(self, error) && build(context, self, &rng) &&
            lathe_purify_read_weights(context, files, &self->parameters) &&
            lathe_purify_read_weights(context, files, &self->buffers);
    else
        ok = lathe_refuse(error,
                          "its model_type is '%s'; a classifier must be a resnet, a vit, or "
                          "one from purify.train",
                          type);
    lathe_model_folder_close(files);
    return ok;
}

lathe_parameters *lathe_purify_classifier_weights(lathe_purify_classifier *self) {
    return self->kind == LATHE_PURIFY_VIT ? &self->vit.parameters : &self->parameters;
}

bool lathe_purify_classifier_copy(lathe_context *context, lathe_purify_classifier *copy,
                                  const lathe_purify_classifier *classifier) {
    if (classifier->folder) {
        bool ok = lathe_purify_classifier_load(context, copy, classifier->folder);
        lathe_parameters *weights = lathe_purify_classifier_weights(copy);
        for (size_t i = 0; ok && i < weights->count; i++)
            weights->items[i]->tracked = true;
        return ok;
    }
    *copy = (lathe_purify_classifier){.config = lathe_json_copy(classifier->config),
                                      .preprocess = classifier->preprocess};
    for (size_t i = 0; i < classifier->classes.count; i++)
        lathe_strings_add(&copy->classes, classifier->classes.items[i]);
    lathe_rng rng = lathe_rng_seeded(0, "unused");
    return build(context, copy, &rng) &&
           lathe_parameters_load(context, &copy->parameters, &classifier->parameters.state) &&
           lathe_parameters_load(context, &copy->buffers, &classifier->buffers.state);
}

bool lathe_purify_classifier_save(const lathe_purify_classifier *self, const char *folder,
                                  lathe_error *error) {
    lathe_model_writer *writer = lathe_model_writer_open(folder, NULL);
    lathe_json *preprocess = lathe_preprocess_json(&self->preprocess);
    lathe_purify_write_weights(writer, &self->parameters, &self->buffers);
    lathe_model_writer_json(writer, "config.json", self->config);
    lathe_model_writer_json(writer, LATHE_PREPROCESSOR_FILE, preprocess);
    lathe_json_free(preprocess);
    return lathe_model_writer_commit(writer, error);
}

void lathe_purify_classifier_free(lathe_purify_classifier *self) {
    lathe_json_free(self->config);
    free(self->folder);
    lathe_strings_free(&self->classes);
    lathe_parameters_free(&self->parameters);
    lathe_parameters_free(&self->buffers);
    lathe_resnet_free(&self->resnet);
    free(self->wide.blocks);
    lathe_vit_free(&self->vit);
    *self = (lathe_purify_classifier){0};
}

lathe_tensor *lathe_purify_logits(lathe_context *context, const lathe_purify_classifier *self,
                                  lathe_tensor *x, lathe_purify_use use) {
    x = lathe_preprocess_apply(context, &self->preprocess, x);
    if (self->kind == LATHE_PURIFY_RESNET)
        return lathe_resnet_forward(context, &self->resnet, x, use == LATHE_PURIFY_TRAINING);
    if (self->kind == LATHE_PURIFY_WIDE)
        return lathe_purify_wide_forward(context, &self->wide, x, use == LATHE_PURIFY_TRAINING);
    if (use == LATHE_PURIFY_GUIDING)
        return lathe_purify_plain_vit(context, &self->vit, x);
    return lathe_vit_logits(context, &self->vit, lathe_vit_forward(context, &self->vit, x));
}

lathe_tensor *lathe_purify_loss_gradient(lathe_context *context,
                                         const lathe_purify_classifier *self, lathe_tensor *x,
                                         lathe_tensor *source, lathe_tensor *labels,
                                         lathe_tensor **logits) {
    if (!source)
        source = x = lathe_tensor_watch(context, x);
    *logits = lathe_purify_logits(context, self, x, LATHE_PURIFY_JUDGING);
    /* In F32 a sure classifier's 1 - p rounds to 0, which would blunt the attack. */
    lathe_tensor *losses =
        lathe_loss_cross_entropy_each(context, lathe_op_cast(context, *logits, LATHE_F64), labels);
    return lathe_grad_of(context, lathe_op_sum(context, losses, 0, false), source, false);
}

int64_t lathe_purify_pick(const lathe_tensor *logits, int64_t row) {
    int64_t classes = logits->shape[1], best = 0;
    for (int64_t c = 1; c < classes; c++)
        if (lathe_tensor_at(logits, row * classes + c) >
            lathe_tensor_at(logits, row * classes + best))
            best = c;
    return best;
}

int64_t lathe_purify_count_right(const lathe_tensor *logits, const lathe_tensor *labels) {
    int64_t right = 0;
    for (int64_t row = 0; row < labels->count && logits->count; row++)
        right += (double)lathe_purify_pick(logits, row) == lathe_tensor_at(labels, row);
    return right;
}
