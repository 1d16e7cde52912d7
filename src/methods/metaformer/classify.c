/* metaformer.classify: labels images from a few examples of each class. */
#include "methods/metaformer/tasks.h"

#include "methods/metaformer/views.h"
#include "numeric/order.h"
#include "run/reporting.h"
#include "tensor/grad.h"

#include <inttypes.h>
#include <math.h>

enum { SUPPORT, QUERY };

static const lathe_param data_params[] = {
    {"support", LATHE_INPUT, NULL, "the examples: a folder for each class, or an NPZ",
     LATHE_ESSENTIAL, .automatic = "generated"},
    {"query", LATHE_INPUT, NULL,
     "what to label: a folder or an image; class folders are also scored", LATHE_ESSENTIAL,
     .automatic = "generated"},
    {0},
};

static const lathe_param params[] = {
    {"adapter", LATHE_INPUT, NULL, "adapter.safetensors from metaformer.tune", LATHE_ESSENTIAL,
     .automatic = "the classifier alone"},
    {"mode", LATHE_CHOICE, "inductive", "transductive lets queries learn from earlier ones",
     LATHE_ESSENTIAL | LATHE_LIVE, .choices = "inductive,transductive"},
    {"shuffles", LATHE_INTEGER, "5",
     "transductive: orders of the queries to try; 0 is the files' order", LATHE_LIVE,
     .range = "[0,1000]", .paper = "30"},
    {0},
};

typedef struct {
    lathe_run *run;
    lathe_image_set sets[2];
    lathe_metaformer_episode episode;
    lathe_vit vit, plain; /* the latter only if the adapter changes the backbone */
    lathe_metaformer_adapter adapter;
    double saved_temperature;
    lathe_metaformer_tokens tokens[2];
    lathe_metaformer_labelling labelling;
    int64_t known;   /* queries with a true class */
    float *protonet; /* its log probabilities, if there are any such */
} job;

static bool prepare(lathe_config *config, lathe_error *error) {
    static const char *const needed[][2] = {
        {"model", "a Hugging Face vit or dinov2, such as facebook/dinov2-small"},
        {"support", "a folder with a folder of examples for each class"},
        {"query", "the folder or image to label"}};
    bool any = lathe_config_has(config, "adapter");
    for (size_t i = 0; i < LATHE_COUNT(needed); i++)
        any |= lathe_config_has(config, needed[i][0]);
    for (size_t i = 0; any && i < LATHE_COUNT(needed); i++)
        if (!lathe_config_has(config, needed[i][0]))
            return lathe_refuse(error, "%s: is needed (%s)", needed[i][0], needed[i][1]);
    return lathe_metaformer_check_out(config, error);
}

static bool read_images(job *self) {
    lathe_run *run = self->run;
    lathe_error *error = lathe_run_error(run);
    const lathe_fit *fit = &self->vit.preprocess.fit;
    const char *support = lathe_config_text(lathe_run_config(run), "support");
    const int64_t unseen = LATHE_METAFORMER_GLYPH_CLASSES - 5;
    if (!(support ? lathe_metaformer_read(run, "support", LATHE_LABELS_NEEDED, fit,
                                          &self->sets[SUPPORT]) &&
                        lathe_metaformer_read(run, "query", LATHE_LABELS_OPTIONAL, fit,
                                              &self->sets[QUERY])
                  : lathe_metaformer_glyphs(&self->sets[SUPPORT],
                                            (lathe_metaformer_glyph_range){unseen, 5, 0, 3}, fit,
                                            error) &&
                        lathe_metaformer_glyphs(&self->sets[QUERY],
                                                (lathe_metaformer_glyph_range){unseen, 5, 3, 15},
                                                fit, error)))
        return false;
    self->episode = lathe_metaformer_episode_of(&self->sets[SUPPORT], &self->sets[QUERY]);
    int64_t classes = self->episode.support.classes, queries = self->episode.queries;
    if (classes < 2)
        return lathe_refuse(error,
                            "support: %s has only the class '%s', and at least two are needed, "
                            "each in a folder of its own",
                            support ? support : "it",
                            self->sets[SUPPORT].classes.items[self->episode.classes[0]]);
    if (self->adapter.count && self->adapter.label_rows < classes)
        return lathe_refuse(error,
                            "adapter: it has %" PRId64 " label rows, fewer than the %" PRId64
                            " classes of support",
                            self->adapter.label_rows, classes);
    for (int64_t i = 0; i < queries; i++)
        self->known += self->episode.truth[i] >= 0;
    if (self->known < queries && self->sets[QUERY].labels)
        lathe_warn(run,
                   "query: %" PRId64 " of %" PRId64
                   " images are in no class that support has, so they are labelled but not scored",
                   queries - self->known, queries);
    lathe_result(run, "n_classes", (double)classes);
    lathe_result(run, "n_support", (double)self->episode.support.count);
    lathe_result(run, "n_query", (double)queries);
    return true;
}

static bool open_all(job *self) {
    lathe_run *run = self->run;
    lathe_context *context = lathe_run_context(run);
    char *folder = lathe_metaformer_model_or_generated(run);
    const char *adapter = lathe_config_text(lathe_run_config(run), "adapter");
    bool ok = folder && lathe_metaformer_open(run, &self->vit, folder, adapter) &&
              (!adapter ||
               lathe_metaformer_adapter_load(context, &self->adapter, &self->vit, adapter, 0) ||
               lathe_error_at(&context->error, "adapter")) &&
              read_images(self);
    if (ok && self->known &&
        !lathe_metaformer_untouched_below(&self->adapter, &self->vit, self->vit.design.depth))
        ok = lathe_metaformer_open(run, &self->plain, folder, adapter);
    if (ok && self->known)
        ok = (self->protonet = lathe_alloc_data(
                  (size_t)self->episode.queries,
                  (size_t)self->episode.support.classes * sizeof(float), &context->error));
    self->saved_temperature = lathe_metaformer_adapter_setting(adapter, "temperature");
    int64_t cut = self->adapter.count ? self->adapter.layers[0].block + 1 : self->vit.design.depth;
    for (int i = 0; i < 2; i++)
        self->tokens[i] = lathe_metaformer_cache(run, &self->vit, &self->sets[i], cut, NULL);
    free(folder);
    return ok;
}

/* ProtoNet's answers for one batch of queries. `*means` is made when it is first needed. */
static void ask_protonet(job *self, lathe_tensor **means, int64_t step) {
    lathe_context *context = lathe_run_context(self->run);
    const lathe_metaformer_episode *episode = &self->episode;
    int64_t batch = self->labelling.batch, first = step * batch;
    if (!self->protonet || first >= episode->queries)
        return;
    lathe_metaformer_tokens cls[2];
    bool shared =
        lathe_metaformer_untouched_below(&self->adapter, &self->vit, self->tokens[QUERY].stop);
    for (int i = 0; i < 2; i++)
        cls[i] = (lathe_metaformer_tokens){self->plain.layers ? &self->plain : &self->vit,
                                           &self->sets[i], self->vit.design.depth,
                                           shared ? &self->tokens[i] : NULL, .cls = true};
    lathe_arena_mark scope = lathe_scope_open(context);
    if (!*means) {
        lathe_tensor *support = lathe_metaformer_tokens_get(
            context, &cls[SUPPORT], episode->support_rows, episode->support.count);
        *means = lathe_tensor_own(
            context, lathe_metaformer_class_means(context, support, &episode->support));
    }
    lathe_tensor *queries = lathe_metaformer_tokens_get(
        context, &cls[QUERY], episode->query_rows + first,
        first + batch < episode->queries ? batch : episode->queries - first);
    lathe_tensor *answers =
        lathe_metaformer_nearest_mean(context, *means, queries, self->labelling.model.temperature);
    if (lathe_ok(context))
        memcpy(self->protonet + first * episode->support.classes, answers->data,
               (size_t)answers->count * sizeof(float));
    lathe_scope_close(context, scope);
    for (int i = 0; i < 2; i++)
        lathe_metaformer_tokens_free(&cls[i]);
}

static bool plan(job *self) {
    const lathe_config *config = lathe_run_config(self->run);
    lathe_metaformer_labelling_free(&self->labelling);
    self->labelling = (lathe_metaformer_labelling){
        {&self->vit, &self->adapter, self->tokens[QUERY].stop, lathe_config_bool(config, "msa"),
         lathe_config_bool(config, "pta"),
         lathe_metaformer_temperature(config, &self->vit, self->saved_temperature)},
        &self->episode,
        &self->tokens[SUPPORT],
        &self->tokens[QUERY],
        {lathe_config_is(config, "mode", "transductive"), lathe_config_int(config, "chunk"),
         lathe_config_int(config, "shuffles"), lathe_random_of(self->run, "label", "order", 0)},
        .traced = true};
    lathe_settled(self->run, "temperature", self->labelling.model.temperature);
    /* What is read only once is not worth the disk. */
    self->tokens[QUERY].spill = self->labelling.mode.transductive ? lathe_run_dir(self->run) : NULL;
    for (int64_t i = 0; self->protonet && i < self->episode.queries * self->episode.support.classes;
         i++)
        self->protonet[i] = NAN;
    return lathe_metaformer_labelling_plan(lathe_run_context(self->run), &self->labelling);
}

/* False if a live key changed, so that the labelling must start again. */
static bool label_once(job *self, int round) {
    lathe_run *run = self->run;
    lathe_metaformer_labelling *labelling = &self->labelling;
    const lathe_config *config = lathe_run_config(run);
    lathe_json *settings =
        lathe_metaformer_settings(config, "mode,chunk,shuffles,temperature,msa,pta");
    int64_t size = self->episode.queries * self->episode.support.classes;
    lathe_tensor *means = NULL;
    plan(self);
    lathe_stage_open(run, round > 1 ? "label%d" : "label", round);
    lathe_keep(run, "answers", lathe_vector(LATHE_F32, labelling->answers, size));
    lathe_keep(run, "protonet", lathe_vector(LATHE_F32, self->protonet, self->protonet ? size : 0));
    lathe_keep_json(run, "settings", &settings);
    if (lathe_stage_enter(run))
        for (int64_t step; lathe_step(run, labelling->steps, &step) &&
                           lathe_metaformer_settings_hold(config, settings);) {
            lathe_metaformer_label(lathe_run_context(run), labelling, step);
            ask_protonet(self, &means, step);
            if (lathe_ok(lathe_run_context(run)) && lathe_show_due(run))
                lathe_show(run, "episode", lathe_metaformer_grid(labelling));
        }
    lathe_stage_close(run);
    bool held = lathe_metaformer_settings_hold(config, settings);
    if (held && !labelling->next &&
        !lathe_stopping(run)) /* finished by an earlier attempt: for the views */
        lathe_metaformer_label(lathe_run_context(run), labelling, labelling->steps - 1);
    lathe_json_free(settings);
    lathe_tensor_free(means);
    return held;
}

static const char *class_name(const job *self, int64_t label) {
    return label < 0 ? NULL : self->sets[SUPPORT].classes.items[self->episode.classes[label]];
}

static void write_predictions(const job *self) {
    int64_t classes = self->episode.support.classes;
    lathe_csv csv;
    if (!lathe_report_open(self->run, &csv, "predictions", NULL))
        return;
    static const char *const first[] = {"file", "label", "confidence"};
    for (size_t i = 0; i < LATHE_COUNT(first); i++)
        lathe_csv_text(&csv, first[i]);
    for (int64_t k = 0; k < classes; k++) {
        char *name = lathe_format("p_%s", class_name(self, k));
        lathe_csv_text(&csv, name);
        free(name);
    }
    if (self->known)
        lathe_csv_text(&csv, "truth");
    lathe_csv_end_row(&csv);
    for (int64_t i = 0; i < self->episode.queries; i++) {
        const float *answer = self->labelling.answers + i * classes;
        int64_t pick = lathe_metaformer_pick(answer, classes);
        char *name = lathe_image_set_name(&self->sets[QUERY], i);
        lathe_csv_text(&csv, name);
        lathe_csv_text(&csv, class_name(self, isnan(*answer) ? -1 : pick));
        for (int64_t k = -1; k < classes; k++)
            lathe_csv_number(&csv, round(1e7 * exp((double)answer[k < 0 ? pick : k])) / 1e7);
        if (self->known)
            lathe_csv_text(&csv, class_name(self, self->episode.truth[i]));
        lathe_csv_end_row(&csv);
        free(name);
    }
    lathe_report_close(self->run, &csv);
}

/* A doubt is -log of an answer's probability. */
static void report_confidence(const job *self, const lathe_ranked *doubts, size_t count) {
    double confidence = 0;
    for (size_t i = 0; i < count; i++)
        confidence += exp(-doubts[i].value) / (double)count;
    lathe_result(self->run, "mean_confidence", confidence);
    if (confidence * (double)self->episode.support.classes < 1.02 &&
        !lathe_config_has(lathe_run_config(self->run), "temperature"))
        lathe_warn(self->run,
                   "the labels are hardly surer than guesses: to this model the images all look "
                   "alike, so try one that was trained on images of their kind");
}

static void show_labels(const job *self) {
    enum { MOST_ROWS = 500 };
    int64_t classes = self->episode.support.classes;
    lathe_ranked *doubts = NULL;
    size_t count = 0;
    for (int64_t i = 0; i < self->episode.queries; i++) {
        const float *answer = self->labelling.answers + i * classes;
        if (!isnan(*answer))
            *LATHE_PUSH(doubts, count) =
                (lathe_ranked){-answer[lathe_metaformer_pick(answer, classes)], i};
    }
    lathe_rank_falling(doubts, count);
    lathe_view *view = lathe_view_new(LATHE_VIEW_TABLE, "Labels, least confident first");
    lathe_replace(&view->caption, "An image of none of the classes still gets a label.");
    view->columns =
        lathe_split(self->known ? "file,label,confidence,truth" : "file,label,confidence", ',');
    for (size_t i = 0; i < count && i < MOST_ROWS; i++) {
        int64_t query = doubts[i].index,
                pick = lathe_metaformer_pick(self->labelling.answers + query * classes, classes);
        char *name = lathe_image_set_name(&self->sets[QUERY], query);
        lathe_json *row = lathe_view_add_row(view);
        /* A class folder is in the last column. */
        lathe_json_push(
            row, lathe_json_string(self->episode.truth[query] < 0 ? name : lathe_path_name(name)));
        lathe_json_push(row, lathe_json_string(class_name(self, pick)));
        lathe_json_push(row, lathe_json_number(exp(-doubts[i].value)));
        if (self->known)
            lathe_json_push(row, lathe_json_string(class_name(self, self->episode.truth[query])));
        if (self->episode.queries == 1) {
            lathe_result_text(self->run, "label", class_name(self, pick));
            lathe_result(self->run, "confidence", exp(-doubts[i].value));
        }
        free(name);
    }
    if (count > 1)
        report_confidence(self, doubts, count);
    lathe_show(self->run, "labels", view);
    free(doubts);
}

static void report_scores(const job *self) {
    lathe_metaformer_score scores[] = {
        lathe_metaformer_score_of(&self->episode, self->labelling.answers),
        lathe_metaformer_score_of(&self->episode, self->protonet)};
    if (!scores[0].scored || !scores[1].scored)
        return;
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Accuracy");
    lathe_replace(&view->caption, "Wilson's 95% intervals over the queries.");
    lathe_series *bars = lathe_view_add_series(view, "accuracy", LATHE_STYLE_USUAL);
    for (int i = 0; i < 2; i++) {
        double p = scores[i].accuracy, z = 1.96 * 1.96 / (double)scores[i].scored;
        double centre = (p + z / 2) / (1 + z), reach = sqrt(z * p * (1 - p) + z * z / 4) / (1 + z);
        lathe_result(self->run, i ? "accuracy_protonet" : "accuracy", p);
        lathe_result(self->run, i ? "nll_protonet" : "nll", scores[i].nll);
        lathe_strings_add(&view->rows, i                     ? "protonet"
                                       : self->adapter.count ? "metaformer"
                                                             : "patch classifier");
        lathe_series_add_band(bars, i, p, centre - reach, centre + reach);
    }
    lathe_show(self->run, "accuracy", view);
}

static void classify(lathe_run *run) {
    lathe_context *context = lathe_run_context(run);
    job self = {.run = run};
    bool ready = open_all(&self), held = false;
    lathe_no_grad(context, true);
    for (int round = 1; ready && !held && lathe_ok(context) && !lathe_stopping(run); round++)
        held = label_once(&self, round);
    if (held && lathe_ok(context)) {
        report_scores(&self);
        write_predictions(&self);
        show_labels(&self);
        lathe_show(run, "episode", lathe_metaformer_grid(&self.labelling));
        lathe_show(run, "attention", lathe_metaformer_heatmap(&self.labelling));
    }
    lathe_metaformer_labelling_free(&self.labelling);
    lathe_metaformer_episode_free(&self.episode);
    for (int i = 0; i < 2; i++) {
        lathe_metaformer_tokens_free(&self.tokens[i]);
        lathe_image_set_free(&self.sets[i]);
    }
    lathe_metaformer_adapter_free(&self.adapter);
    lathe_vit_free(&self.vit);
    lathe_vit_free(&self.plain);
    free(self.protonet);
}

static const lathe_view_spec views[] = {
    {"episode", "Classes and their images", .overview = true},
    {"labels", "Labels", .overview = true},
    {"attention", .title = "Sample attention"},
    {"accuracy", .title = "Accuracy"},
    {0},
};

const lathe_task lathe_metaformer_classify_task = {
    .name = "metaformer.classify",
    .summary = "label images from a few examples of each class",
    .params = (const lathe_param *const[]){data_params, lathe_metaformer_model_params, params,
                                           lathe_metaformer_asking_params, NULL},
    .views = views,
    .headline = "accuracy",
    .higher_is_better = true,
    .prepare = prepare,
    .run = classify,
};
