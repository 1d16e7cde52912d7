/* metaformer.tune: meta-tunes an adapter on base classes, and tests it on novel ones. */
#include "methods/metaformer/tuning.h"

#include "base/number.h"
#include "methods/metaformer/views.h"
#include "run/download.h"
#include "run/need.h"
#include "run/out_folder.h"

#include <inttypes.h>
#include <math.h>

enum { LABEL_ROWS = 32 };

static const lathe_param data_params[] = {
    {"data", LATHE_INPUT, LATHE_METAFORMER_GLYPHS,
     "the base classes: class folders, an NPZ, or a built-in name", LATHE_ESSENTIAL,
     .choices = LATHE_METAFORMER_DATA},
    {"test", LATHE_INPUT, NULL, "the novel classes, which are never trained on", LATHE_ESSENTIAL,
     .choices = LATHE_METAFORMER_DATA, .automatic = "held out of data"},
    {0},
};

static const lathe_param params[] = {
    {"way", LATHE_INTEGER, "5", "classes in a test episode", LATHE_ESSENTIAL | LATHE_LIVE,
     .range = "[2,1000]"},
    {"shot", LATHE_INTEGER, "1", "examples of each class in a test episode",
     LATHE_ESSENTIAL | LATHE_LIVE, .range = "[1,1000]"},
    {"episodes", LATHE_INTEGER, "200", "episodes of meta-tuning; 0 only evaluates",
     LATHE_ESSENTIAL | LATHE_FRESH | LATHE_LOG, .range = "[0,1e9]", .smoke = "6", .paper = "20000"},
    {"lr", LATHE_NUMBER, "1e-3", "the adapter's learning rate, before its cosine decay",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[0,10]", .paper = "2e-4"},
    {"mode", LATHE_CHOICE, "inductive", "which mode the views show; both are tested",
     LATHE_VIEW_ONLY, .choices = "inductive,transductive"},
    {"queries", LATHE_INTEGER, "15", "queries of each class in a test episode", LATHE_FRESH,
     .range = "[1,1e4]", .smoke = "4"},
    {"test_episodes", LATHE_INTEGER, "100", "episodes of novel classes to test on",
     LATHE_FRESH | LATHE_LOG, .range = "[1,1e6]", .smoke = "3", .paper = "600"},
    {"test_fraction", LATHE_NUMBER, "0.2",
     "without test, the share of the classes that is held out", LATHE_FRESH, .range = "(0,1]"},
    {"split_seed", LATHE_INTEGER, "0", "picks the held-out classes", LATHE_FRESH,
     .range = "[0,9e15]"},
    {"init", LATHE_INPUT, .help = "a saved adapter to start from"},
    {"layers", LATHE_INTEGERS, NULL, "the blocks, from 0, that the adapter follows", LATHE_FRESH,
     .range = "[0,1e4]", .automatic = "5,7,9 of 12"},
    {"freeze", LATHE_INTEGER, NULL, "blocks below this one stay fixed", LATHE_FRESH,
     .range = "[0,1e4]", .automatic = "the first of layers"},
    {"train_way", LATHE_INTEGER, NULL, "classes in a training episode", LATHE_FRESH,
     .range = "[2,1000]", .automatic = "way"},
    {"train_shot", LATHE_INTEGER, NULL, "examples of each class in a training episode", LATHE_FRESH,
     .range = "[1,1000]", .automatic = "shot"},
    {"train_queries", LATHE_INTEGER, "5", "queries of each class in a training episode",
     LATHE_FRESH, .range = "[1,1e4]", .smoke = "2", .paper = "15"},
    {"optimizer", LATHE_CHOICE, "adamw", "sgd has momentum 0.9", LATHE_FRESH,
     .choices = "adamw,sgd", .paper = "sgd"},
    {"backbone_factor", LATHE_NUMBER, "0.2", "the backbone's learning rate, as a share of lr",
     LATHE_LIVE | LATHE_LOG, .range = "[0,100]", .paper = "1"},
    {"pool", LATHE_INTEGER, "50", "the most task vectors that a layer keeps", LATHE_FRESH,
     .range = "[0,1e4]"},
    {"shuffles", LATHE_INTEGER, "1", "transductive: orders of the queries to try", LATHE_FRESH,
     .range = "[0,1000]", .paper = "30"},
    {"pre_steps", LATHE_INTEGER, "900", "without model, batches of pre-training",
     LATHE_FRESH | LATHE_LOG, .range = "[1,1e9]", .smoke = "2"},
    {0},
};

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "init") && !lathe_config_has(config, "model"))
        return lathe_refuse(error, "model: is needed (the backbone that `init` was tuned on)");
    if (lathe_config_has(config, "init") && lathe_config_has(config, "layers"))
        return lathe_refuse(error, "layers: the adapter that `init` names has its own");
    return lathe_metaformer_check_out(config, error);
}

/* Flags the classes of the source's own test set, if it shares none with the rest. */
static bool own_novel_classes(const lathe_image_set *set, bool *novel) {
    for (int64_t row = set->train_count; row < set->count; row++)
        novel[set->labels[row]] = true;
    for (int64_t row = 0; row < set->train_count; row++)
        if (novel[set->labels[row]])
            return false;
    return set->train_count < set->count;
}

static void hold_out(lathe_metaformer_tuning *self) {
    const lathe_config *config = lathe_run_config(self->run);
    int64_t count = (int64_t)self->data.classes.count,
            *order = lathe_alloc((size_t)count, sizeof *order);
    bool *chosen = lathe_alloc((size_t)count, sizeof *chosen);
    if (!own_novel_classes(&self->data, chosen)) {
        lathe_rng rng =
            lathe_rng_seeded((uint64_t)lathe_config_int(config, "split_seed"), "classes");
        lathe_rng_permutation(&rng, order, count);
        for (int64_t i = 0; i < count; i++)
            chosen[order[i]] =
                i < llround(lathe_config_number(config, "test_fraction") * (double)count);
    }
    self->novel = lathe_metaformer_classes_of(&self->data, chosen);
    for (int64_t i = 0; i < count; i++)
        chosen[i] = !chosen[i];
    self->base = lathe_metaformer_classes_of(&self->data, chosen);
    free(chosen);
    free(order);
}

/* Two arrays may both number their classes from 0 without sharing any. */
static void warn_of_overlap(const lathe_metaformer_tuning *self) {
    const lathe_config *config = lathe_run_config(self->run);
    bool same = lathe_same(lathe_config_text(config, "data"), lathe_config_text(config, "test"));
    const char *example = NULL;
    size_t shared = 0;
    for (size_t i = 0; i < self->test.classes.count; i++) {
        const char *name = self->test.classes.items[i];
        if (lathe_strings_find(&self->data.classes, name) >= 0 &&
            (same || self->test.names.count || !lathe_number_parse(name, &(double){0})))
            example = shared++ ? example : name;
    }
    if (shared)
        lathe_warn(
            self->run,
            "data and test share %zu class name%s, such as '%s', so the accuracies say little of "
            "unseen "
            "classes; to recognise classes that you have examples of, use metaformer.classify",
            shared, shared == 1 ? "" : "s", example);
}

static bool read_data(lathe_metaformer_tuning *self, lathe_fit fit) {
    if (!lathe_metaformer_read(self->run, "data", LATHE_LABELS_NEEDED, &fit, &self->data))
        return false;
    if (!lathe_config_has(lathe_run_config(self->run), "test")) {
        hold_out(self);
        return true;
    }
    fit.channels = self->data.channels;
    if (!lathe_metaformer_read(self->run, "test", LATHE_LABELS_NEEDED, &fit, &self->test))
        return false;
    self->base = lathe_metaformer_classes_of(&self->data, NULL);
    self->novel = lathe_metaformer_classes_of(&self->test, NULL);
    warn_of_overlap(self);
    return true;
}

static bool check_classes(const lathe_metaformer_tuning *self, bool novel, int64_t way,
                          int64_t shot) {
    const lathe_metaformer_classes *classes = novel ? &self->novel : &self->base;
    int64_t usable = lathe_metaformer_usable(classes, shot);
    const char *kind = novel ? "novel" : "base", *prefix = novel ? "" : "train_";
    if (usable < way)
        return lathe_refuse(lathe_run_error(self->run),
                            "%sway=%" PRId64 " and %sshot=%" PRId64 " need %" PRId64
                            " %s classes of at least %" PRId64 " images, but there are %" PRId64
                            " (of %" PRId64 " in all); lower them%s. To label "
                            "images from a few examples, use metaformer.classify",
                            prefix, way, prefix, shot, way, kind, shot + 1, usable, classes->count,
                            self->test.count ? "" : ", change test_fraction or give test=");
    for (int64_t i = 0; i < classes->count; i++)
        if (classes->members[i].count <= shot) {
            lathe_warn(
                self->run,
                "episodes skip %" PRId64
                " of the %s classes, such as '%s', with no image to spare after %sshot=%" PRId64,
                classes->count - usable, kind, classes->set->classes.items[classes->ids[i]], prefix,
                shot);
            break;
        }
    return true;
}

static bool check_episodes(lathe_metaformer_tuning *self) {
    const lathe_config *config = lathe_run_config(self->run);
    int64_t way = lathe_config_int(config, "way"), shot = lathe_config_int(config, "shot");
    self->train_shot =
        lathe_config_has(config, "train_shot") ? lathe_config_int(config, "train_shot") : shot;
    int64_t usable = lathe_metaformer_usable(&self->base, self->train_shot);
    self->train_way = lathe_config_has(config, "train_way") ? lathe_config_int(config, "train_way")
                      : usable >= 2 && usable < way         ? usable
                                                            : way;
    lathe_settled(self->run, "train_way", (double)self->train_way);
    lathe_settled(self->run, "train_shot", (double)self->train_shot);
    lathe_result(self->run, "n_base_classes", (double)self->base.count);
    lathe_result(self->run, "n_novel_classes", (double)self->novel.count);
    bool trains = lathe_config_int(config, "episodes") || !lathe_config_has(config, "model");
    return check_classes(self, true, way, shot) &&
           (!trains || check_classes(self, false, self->train_way, self->train_shot));
}

static bool check_blocks(lathe_run *run, int64_t depth) {
    const lathe_config *config = lathe_run_config(run);
    LATHE_JSON_EACH (block, lathe_config_list(config, "layers"))
        if (block->number >= (double)depth)
            return lathe_refuse(lathe_run_error(run),
                                "layers: the model's blocks are 0 to %" PRId64, depth - 1);
    return lathe_config_int(config, "freeze") <= depth ||
           lathe_refuse(lathe_run_error(run), "freeze: the model has %" PRId64 " blocks", depth);
}

static bool follows(const lathe_config *config, int64_t block, int64_t depth) {
    const lathe_json *given = lathe_config_list(config, "layers");
    LATHE_JSON_EACH (item, given)
        if (item->number == (double)block)
            return true;
    if (lathe_json_count(given))
        return false;
    return depth < 6
               ? block == depth / 2
               : block + 1 == depth / 2 || block + 1 == 2 * depth / 3 || block + 1 == 5 * depth / 6;
}

static bool make_adapter(lathe_metaformer_tuning *self) {
    lathe_context *context = lathe_run_context(self->run);
    const lathe_config *config = lathe_run_config(self->run);
    const char *init = lathe_config_text(config, "init");
    int64_t pool = lathe_config_int(config, "pool"), way = lathe_config_int(config, "way");
    way = self->train_way > way ? self->train_way : way;
    if (init) {
        lathe_metaformer_adapter unused = {0}; /* the baseline starts from the same backbone */
        if (lathe_metaformer_adapter_load(context, &self->adapter, &self->vit, init, pool) &&
            lathe_metaformer_adapter_load(context, &unused, &self->tuned, init, 0) &&
            self->adapter.label_rows < way)
            lathe_refuse(&context->error,
                         "the adapter has %" PRId64 " label rows, too few for way=%" PRId64,
                         self->adapter.label_rows, way);
        lathe_metaformer_adapter_free(&unused);
        return lathe_ok(context) || lathe_error_at(&context->error, "init");
    }
    int64_t *blocks = NULL;
    size_t count = 0;
    for (int64_t block = 0; block < self->vit.design.depth; block++)
        if (follows(config, block, self->vit.design.depth))
            *LATHE_PUSH(blocks, count) = block;
    lathe_rng rng = lathe_random(self->run, "adapter");
    lathe_metaformer_adapter_new(context, &self->adapter, &self->vit, blocks, count,
                                 way > LABEL_ROWS ? way : LABEL_ROWS, pool, &rng);
    free(blocks);
    return lathe_ok(context);
}

/* The blocks from `freeze` on, and with them the final norm. */
static void unfreeze(lathe_vit *vit, int64_t freeze) {
    lathe_tensor **items = vit->parameters.items;
    for (size_t i = freeze < vit->design.depth ? vit->layers[freeze].first : vit->parameters.count;
         i < vit->parameters.count && items[i] != vit->head.weight; i++)
        items[i]->tracked = true;
}

/* Two backbones' trained blocks with Adam's moments, an episode's graph through those blocks, and
 * the adapter's moments.
 */
static double bytes_needed(const lathe_metaformer_tuning *self, int64_t trained_blocks) {
    const lathe_vit_design *d = &self->vit.design;
    const lathe_image_set *set = self->base.set;
    double tokens = (double)set->height * set->width / (double)(d->patch * d->patch) + 1;
    double each_class = fmin((double)self->train_shot +
                                 lathe_config_number(lathe_run_config(self->run), "train_queries"),
                             (double)set->count / (double)set->classes.count);
    double weights = (double)(d->width * (4 * d->width + 2 * d->hidden));
    double graph =
        (double)self->train_way * each_class * tokens * (double)(20 * d->width + 4 * d->hidden);
    return sizeof(float) * (double)trained_blocks * (7 * weights + graph) +
           3.0 * sizeof(float) * (double)lathe_parameters_size(&self->adapter.parameters);
}

static void freeze_and_cache(lathe_metaformer_tuning *self) {
    const lathe_config *config = lathe_run_config(self->run);
    int64_t first = self->adapter.layers[0].block, depth = self->vit.design.depth;
    int64_t freeze = lathe_config_has(config, "freeze") ? lathe_config_int(config, "freeze")
                     : lathe_config_is(config, "preset", "paper") ? depth / 4
                                                                  : first;
    lathe_settled(self->run, "freeze", (double)freeze);
    freeze = lathe_config_int(config, "episodes") ? freeze : depth;
    lathe_need(self->run, bytes_needed(self, depth - freeze),
               "image_size,train_way,train_shot,train_queries,freeze");
    unfreeze(&self->vit, freeze);
    unfreeze(&self->tuned, freeze);
    int64_t cut = freeze <= first ? freeze : first + 1;
    bool shared = lathe_metaformer_untouched_below(&self->adapter, &self->vit, cut);
    self->base_tokens = lathe_metaformer_cache(self->run, &self->vit, self->base.set, cut, NULL);
    self->novel_tokens = lathe_metaformer_cache(self->run, &self->vit, self->novel.set, cut, NULL);
    self->cls = lathe_metaformer_cache(self->run, &self->plain, self->novel.set, depth,
                                       shared ? &self->novel_tokens : NULL);
    self->cls.cls = true;
}

static void save(const lathe_metaformer_tuning *self) {
    const lathe_config *config = lathe_run_config(self->run);
    lathe_json *settings = lathe_json_object();
    if (self->data.width == self->data.height)
        lathe_json_set_text(settings, "image_size", lathe_format_exact(self->data.width).text);
    lathe_json_set_text(settings, "temperature",
                        lathe_format_exact(lathe_metaformer_temperature(config, &self->vit,
                                                                        self->saved_temperature))
                            .text);
    lathe_metaformer_adapter_save(&self->adapter, &self->vit, settings,
                                  lathe_artifact(self->run, "adapter", "adapter.safetensors"),
                                  lathe_run_error(self->run));
    lathe_json_free(settings);
    lathe_result(self->run, "pool_size", (double)lathe_metaformer_largest_pool(&self->adapter));
}

/* Everything that can be refused is refused before the first step. */
static bool open_models(lathe_metaformer_tuning *self) {
    lathe_run *run = self->run;
    const lathe_config *config = lathe_run_config(run);
    bool given = lathe_config_has(config, "model");
    char *init = lathe_copy(lathe_config_text(config, "init"));
    char *folder = given ? lathe_model_folder(run, "model", LATHE_HUB_MODEL) : NULL;
    bool ok =
        (!given || (folder && lathe_metaformer_open(run, &self->plain, folder, init))) &&
        check_blocks(run, given ? self->plain.design.depth : LATHE_METAFORMER_TINY_DEPTH) &&
        read_data(self, given ? self->plain.preprocess.fit : lathe_metaformer_tiny_fit(config)) &&
        check_episodes(self);
    int64_t pre_steps = given ? 0 : lathe_config_int(config, "pre_steps");
    lathe_expect_steps(run, lathe_metaformer_pretrain_steps(pre_steps) +
                                lathe_config_int(config, "episodes") +
                                lathe_config_int(config, "test_episodes"));
    if (ok && !given)
        ok = (folder = lathe_metaformer_pretrain(run, &self->base, pre_steps)) &&
             lathe_metaformer_open(run, &self->plain, folder, NULL);
    ok = ok && lathe_metaformer_open(run, &self->tuned, folder, init) &&
         lathe_metaformer_open(run, &self->vit, folder, init) && make_adapter(self);
    self->saved_temperature = lathe_metaformer_adapter_setting(init, "temperature");
    free(folder);
    free(init);
    return ok;
}

static void tune(lathe_run *run) {
    if (!lathe_out_spares(lathe_run_config(run), "adapter.safetensors", lathe_run_error(run)))
        return;
    lathe_metaformer_tuning self = {.run = run};
    if (open_models(&self)) {
        lathe_settled(
            run, "temperature",
            lathe_metaformer_temperature(lathe_run_config(run), &self.vit, self.saved_temperature));
        freeze_and_cache(&self);
        if (lathe_config_int(lathe_run_config(run), "episodes"))
            lathe_metaformer_train(&self);
        lathe_metaformer_tokens_free(&self.base_tokens);
        if (lathe_ok(lathe_run_context(run)))
            save(&self);
        lathe_metaformer_test(&self);
    }
    lathe_metaformer_tokens_free(&self.cls);
    lathe_metaformer_tokens_free(&self.novel_tokens);
    lathe_metaformer_adapter_free(&self.adapter);
    lathe_vit_free(&self.plain);
    lathe_vit_free(&self.tuned);
    lathe_vit_free(&self.vit);
    lathe_metaformer_classes_free(&self.base);
    lathe_metaformer_classes_free(&self.novel);
    lathe_image_set_free(&self.data);
    lathe_image_set_free(&self.test);
}

static lathe_json *classify_with(const lathe_config *config, const lathe_json *results,
                                 const lathe_json *artifacts) {
    (void)results;
    lathe_json *settings = lathe_metaformer_settings(config, "msa,pta");
    lathe_json_set_text(
        settings, "model",
        lathe_json_get_text(artifacts, "model", lathe_config_text(config, "model")));
    lathe_json_set_text(settings, "adapter", lathe_json_get_text(artifacts, "adapter", NULL));
    return settings;
}

static const lathe_view_spec views[] = {
    {"episode", "An episode", .overview = true, .compute = lathe_metaformer_stored_view,
     .variant = "mode"},
    {"novel", "Novel classes", "inductive,transductive,protonet", "accuracy",
     "Running means over small episodes of unseen classes.", .overview = true},
    {"loss", "Episode loss", "loss,loss_tuned,pre_loss", "loss", .overview = true},
    {"accuracy", "Test accuracy", .overview = true},
    {"attention", "Sample attention", .compute = lathe_metaformer_stored_view, .variant = "mode"},
    {"pool", "Task pool", "pool_size", .y_label = "entries"},
    {0},
};

const lathe_task lathe_metaformer_tune_task = {
    .name = "metaformer.tune",
    .summary = "meta-tune an adapter, and test it on unseen classes",
    .params = (const lathe_param *const[]){data_params, lathe_metaformer_model_params, params,
                                           lathe_metaformer_asking_params, NULL},
    .views = views,
    .headline = "acc_inductive",
    .higher_is_better = true,
    .prepare = prepare,
    .run = tune,
    .handoffs =
        (const lathe_handoff[]){{"metaformer.classify", "label your images with it", classify_with},
                                {0}},
};
