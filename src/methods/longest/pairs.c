#include "methods/longest/pairs.h"

#include "methods/longest/tasks.h"
#include "methods/longest/template.h"

#include <inttypes.h>

static const char *const ANSWERS[] = {"a", "b"}, *const MODELS[] = {"model_a", "model_b"},
                         *const REVIEWS[] = {"review_ab", "review_ba"};

static char *review_of(const lathe_longest_record *record, size_t order) {
    const lathe_json *review = lathe_json_get(record->json, REVIEWS[order]);
    if (lathe_json_is(review, LATHE_JSON_STRING))
        return lathe_copy(review->text);
    return lathe_json_is(review, LATHE_JSON_NULL) ? NULL
                                                  : lathe_longest_member(record, REVIEWS[order]);
}

/* Returns what is wrong with the row, or NULL. */
static const char *read_pair(lathe_longest_pairs *self, size_t index) {
    const lathe_config *config = lathe_run_config(self->run);
    const lathe_longest_record *record = &self->records.items[index];
    lathe_longest_pair *pair = &self->items[index];
    size_t opening = lathe_longest_opening(record);
    pair->record = record;
    pair->prompt = opening ? lathe_longest_transcript(record, opening) : NULL;
    if (!record->json)
        return record->problem;
    bool needs_prompt = false;
    for (size_t side = 0; side < 2; side++) {
        bool generated = lathe_config_has(config, MODELS[side]);
        if (!(pair->answers[side] = lathe_longest_member(record, ANSWERS[side])) && !generated)
            return side ? "there is no answer `b`" : "there is no answer `a`";
        if (side < self->orders)
            self->reviews[index * self->orders + side] = review_of(record, side);
        needs_prompt = needs_prompt || generated ||
                       (side < self->orders && !self->reviews[index * self->orders + side]);
    }
    return needs_prompt && !opening ? "there is no `prompt`" : NULL;
}

bool lathe_longest_pairs_read(lathe_longest_pairs *self, const char *path) {
    lathe_context *context = lathe_run_context(self->run);
    const lathe_config *config = lathe_run_config(self->run);
    lathe_longest_fields fields = {.prompt = lathe_config_text(config, "prompt_field")};
    lathe_longest_census census = {0};
    if (lathe_ok(context) &&
        lathe_longest_load(&self->records, &census, path, &fields, context->cancel,
                           &context->error) &&
        (!census.records || census.cut))
        lathe_refuse(&context->error, "%s: %s; the format is JSON Lines of prompt, a and b", path,
                     census.cut ? "it ends before its array does" : "the file is empty");
    lathe_longest_census_free(&census);
    if (!lathe_ok(context))
        return false;
    self->count = self->records.count;
    self->orders = lathe_config_bool(config, "swap") ? 2 : 1;
    self->items = lathe_alloc(self->count, sizeof *self->items);
    self->reviews = lathe_alloc(self->count * self->orders, sizeof *self->reviews);
    self->outcomes = lathe_alloc(self->count, sizeof *self->outcomes);
    self->decided = lathe_alloc(self->count, sizeof *self->decided);
    for (size_t i = 0; i < self->count; i++) {
        const char *problem = read_pair(self, i);
        if (problem)
            return lathe_refuse(&context->error,
                                "%s, line %" PRId64 ": %s; the format is a row of prompt, a and b, "
                                "or of a prompt alone with model_a and model_b",
                                path, self->records.items[i].line, problem);
    }
    return true;
}

typedef struct {
    lathe_lm *lm;
    lathe_lm_source source;
    lathe_longest_template format;
} answerer;

static void open_answerer(lathe_run *run, const char *key, answerer *self) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    if (error->code || !lathe_config_has(config, key))
        return;
    if (lathe_longest_open_model(run, key, false, &self->source) &&
        (self->lm = lathe_lm_open(self->source.folder, error)))
        lathe_longest_template_make(&self->format, lathe_config_text(config, "template"),
                                    lathe_config_bool(config, "bos"), self->source.tokenizer,
                                    &self->lm->design, error);
}

static void generate(lathe_longest_pairs *self, const answerer *model, lathe_json *answers,
                     lathe_longest_cuts *cuts) {
    const lathe_config *config = lathe_run_config(self->run);
    lathe_lm_generation generation = {.max_new_tokens = lathe_config_int(config, "max_new_tokens"),
                                      .min_new_tokens = lathe_config_int(config, "min_new_tokens")};
    for (int64_t i; lathe_step(self->run, (int64_t)self->count, &i);) {
        char *answer = lathe_longest_answer(
            lathe_run_context(self->run), model->lm, &model->format, self->items[i].record,
            lathe_config_text(config, "prompt_suffix"), generation, cuts);
        lathe_json_push(answers, lathe_json_string(answer));
        free(answer);
    }
}

static void warn_of_cuts(const lathe_longest_pairs *self, const char *key, const lathe_lm *lm,
                         lathe_longest_cuts cuts) {
    if (cuts.prompts)
        lathe_warn(self->run,
                   "%s: %" PRId64 " of %zu prompts do not fit its context of %" PRId64
                   " tokens, so it saw only their ends",
                   key, cuts.prompts, self->count, (int64_t)lm->design.context);
    if (cuts.answers)
        lathe_warn(self->run,
                   "%s: %" PRId64 " of %zu answers were cut off by max_new_tokens or its context, "
                   "and are judged as they are",
                   key, cuts.answers, self->count);
}

/* Saved reviews stand only for the very answers that they saw. */
static void take_answer(lathe_longest_pairs *self, size_t index, size_t side, const char *answer) {
    lathe_longest_pair *pair = &self->items[index];
    if (lathe_same(pair->answers[side], answer))
        return;
    lathe_replace(&pair->answers[side], answer);
    pair->regenerated = true;
    for (size_t order = 0; order < self->orders; order++)
        lathe_replace(&self->reviews[index * self->orders + order], NULL);
}

bool lathe_longest_pairs_answer(lathe_longest_pairs *self) {
    lathe_run *run = self->run;
    answerer models[2] = {0};
    for (size_t side = 0; side < 2; side++)
        open_answerer(run, MODELS[side], &models[side]);
    lathe_expect_steps(run,
                       (int64_t)(self->count * (self->orders + !!models[0].lm + !!models[1].lm)));
    for (size_t side = 0; side < 2; side++) {
        if (models[side].lm) {
            lathe_json *answers = lathe_json_array();
            lathe_stage_open(run, "%s", MODELS[side]);
            lathe_keep_json(run, "answers", &answers);
            lathe_longest_cuts cuts = {0};
            lathe_keep(run, "cuts", lathe_vector(LATHE_I64, &cuts, sizeof cuts / sizeof(int64_t)));
            if (lathe_stage_enter(run))
                generate(self, &models[side], answers, &cuts);
            lathe_stage_close(run);
            warn_of_cuts(self, MODELS[side], models[side].lm, cuts);
            for (size_t i = 0; i < self->count && i < lathe_json_count(answers); i++)
                take_answer(self, i, side, lathe_json_to_text(answers->items[i], ""));
            lathe_json_free(answers);
        }
        lathe_lm_free(models[side].lm);
        lathe_lm_source_close(&models[side].source);
    }
    return lathe_ok(lathe_run_context(run)) && !lathe_stopping(run);
}

size_t lathe_longest_pairs_missing(const lathe_longest_pairs *self) {
    size_t missing = 0;
    for (size_t i = 0; i < self->count * self->orders; i++)
        missing += !self->reviews[i];
    return missing;
}

const char *lathe_longest_outcome_name(const lathe_longest_outcome *outcome) {
    return !outcome->parsed    ? "unparsed"
           : outcome->sign > 0 ? "win"
           : outcome->sign     ? "loss"
                               : "tie";
}

/* What a row gains. */
static lathe_json *new_members(const lathe_longest_pairs *self, size_t index,
                               const lathe_longest_outcome *outcome) {
    const lathe_longest_pair *pair = &self->items[index];
    lathe_json *members = lathe_json_object();
    if (!lathe_json_get(pair->record->json, "prompt"))
        lathe_json_set_text(members, "prompt", pair->prompt);
    for (size_t side = 0; pair->regenerated && side < 2; side++)
        lathe_json_set_text(members, ANSWERS[side], pair->answers[side]);
    for (size_t order = 0; order < 2; order++) {
        const char *review =
            order < self->orders ? self->reviews[index * self->orders + order] : NULL;
        if (review || pair->regenerated)
            lathe_json_set(members, REVIEWS[order], lathe_json_string(review));
    }
    lathe_json_set(members, "judge_verdict",
                   lathe_json_string(outcome ? lathe_longest_outcome_name(outcome) : NULL));
    return members;
}

const char *lathe_longest_pairs_write(const lathe_longest_pairs *self) {
    const char *path = lathe_artifact(self->run, "judged", "judged.jsonl");
    lathe_json_sink sink;
    if (!lathe_json_sink_open(&sink, path, false, lathe_run_error(self->run)))
        return path;
    for (size_t i = 0, next = 0; i < self->count; i++) {
        bool decided = next < self->decided_count && self->decided[next] == i;
        lathe_json *members = new_members(self, i, decided ? &self->outcomes[next++] : NULL);
        char *text = lathe_longest_extended(self->items[i].record, members);
        lathe_json_sink_add(&sink, text);
        free(text);
        lathe_json_free(members);
    }
    lathe_json_sink_commit(&sink, lathe_run_error(self->run));
    return path;
}

void lathe_longest_pairs_free(lathe_longest_pairs *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i].prompt);
        free(self->items[i].answers[0]);
        free(self->items[i].answers[1]);
    }
    for (size_t i = 0; i < self->count * self->orders; i++)
        free(self->reviews[i]);
    free(self->items);
    free(self->reviews);
    free(self->outcomes);
    free(self->decided);
    lathe_longest_records_free(&self->records);
}
