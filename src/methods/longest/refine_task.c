/* longest.refine: a served model criticises each response, and writes it again. */
#include "io/json_lines.h"
#include "methods/longest/asking.h"
#include "methods/longest/generated.h"
#include "methods/longest/listing.h"
#include "methods/longest/prompts.h"
#include "methods/longest/tasks.h"
#include "run/endpoint.h"
#include "run/throttle.h"

#include <inttypes.h>

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "the records to refine, such as the subset of longest.select",
     LATHE_ESSENTIAL, .automatic = "generated"},
    {"replies", LATHE_INPUT, NULL, "an earlier run's replies, which are not asked for again",
     .flags = LATHE_ESSENTIAL},
    {"model", LATHE_INPUT, NULL, "a model folder or hub name, whose tokenizer counts the lengths",
     .flags = LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN},
    LATHE_MAX_TOKENS_PARAM("2048"),
    {0},
};

typedef struct {
    const lathe_longest_record *record;
    size_t place; /* among the record's turns */
    int64_t turn; /* among the assistant's */
    char *better; /* or NULL */
    int64_t before, after;
} response;

typedef struct {
    lathe_run *run;
    lathe_longest_ruler ruler;
    lathe_longest_records records;
    lathe_longest_census census;
    response *responses; /* in file order */
    char **replies;
    size_t count, tallied;
    double refined, before, after, records_tallied;
    lathe_lines log;
    lathe_throttle throttle;
} refining;

static void list_responses(refining *self) {
    for (size_t r = 0; r < self->records.count; r++) {
        const lathe_longest_record *record = &self->records.items[r];
        int64_t turn = 0;
        for (size_t i = 0; !record->problem && i < record->turn_count; i++) {
            if (record->turns[i].answers && *record->turns[i].text)
                *LATHE_PUSH(self->responses, self->count) = (response){record, i, .turn = turn};
            turn += record->turns[i].answers;
        }
    }
    self->replies = lathe_alloc(self->count + 1, sizeof *self->replies);
}

static int compare_places(const void *key, const void *item) {
    const int64_t *wanted = key;
    const response *at = item;
    int64_t gap =
        wanted[0] != at->record->index ? wanted[0] - at->record->index : wanted[1] - at->turn;
    return (gap > 0) - (gap < 0);
}

/* Takes the saved replies, and copies their lines to `copy`. */
static bool read_replies(refining *self, const char *path, lathe_buffer *copy) {
    lathe_context *context = lathe_run_context(self->run);
    lathe_json_stream *stream = lathe_json_stream_open(path, context->cancel, &context->error);
    size_t strays = 0;
    for (lathe_json_record raw;
         !context->error.code && lathe_json_stream_next(stream, &raw, &context->error);) {
        lathe_json *row = lathe_json_parse(raw.text, raw.size, NULL);
        const int64_t place[] = {lathe_json_get_int(row, "index", -1),
                                 lathe_json_get_int(row, "turn", 0)};
        const char *reply = lathe_json_get_text(row, "reply", NULL);
        if (!row &&
            lathe_starts_with(raw.text, "{\"index\":")) { /* torn by a crash or a full disk */
            lathe_warn(self->run, "replies: line %" PRId64 " is not whole, and is left out",
                       raw.line);
        } else if (place[0] < 0 || place[1] < 0 || !lathe_json_get(row, "reply")) {
            lathe_refuse(&context->error,
                         "replies: %s, line %" PRId64
                         ": the format is {\"index\": 0, \"reply\": \"...\"}",
                         path, raw.line);
        } else {
            const response *found =
                bsearch(place, self->responses, self->count, sizeof *found, compare_places);
            if (found && reply)
                lathe_replace(&self->replies[found - self->responses], reply);
            strays += !found;
            lathe_json_write(copy, row, false);
            lathe_buffer_char(copy, '\n');
        }
        lathe_json_free(row);
    }
    lathe_json_stream_close(stream);
    if (strays && !context->error.code)
        lathe_warn(self->run, "%zu of the saved replies match no response; are they for this data?",
                   strays);
    return !context->error.code;
}

static const char *original(const response *item) {
    return item->record->turns[item->place].text;
}

static char *prompt(void *user, size_t index) {
    const response *item = &((refining *)user)->responses[index];
    char *instruction = lathe_longest_transcript(item->record, item->place);
    char *text = lathe_longest_refine_prompt(instruction, original(item));
    free(instruction);
    return text;
}

static void log_reply(void *user, size_t index) {
    refining *self = user;
    const response *item = &self->responses[index];
    lathe_json *row = lathe_json_object();
    lathe_json_set_number(row, "index", (double)item->record->index);
    if (item->turn)
        lathe_json_set_number(row, "turn", (double)item->turn);
    lathe_json_set_text(row, "reply", self->replies[index]);
    lathe_lines_append(&self->log, row, lathe_run_error(self->run));
    lathe_json_free(row);
}

static void tally_up_to(refining *self, size_t count) {
    for (; self->tallied < count; self->tallied++) {
        response *item = &self->responses[self->tallied];
        const char *reply = self->replies[self->tallied];
        item->better = reply ? lathe_longest_better_answer(reply) : NULL;
        item->before = lathe_longest_text_length(&self->ruler, original(item));
        item->after =
            item->better ? lathe_longest_text_length(&self->ruler, item->better) : item->before;
        self->refined += item->better != NULL;
        self->before += (double)item->before;
        self->after += (double)item->after;
        self->records_tallied += !self->tallied || item[-1].record != item->record;
    }
}

static void list_response(lathe_longest_listing *listing, const response *item, const char *reply) {
    char *name = lathe_format(item->turn ? "%" PRId64 "/%" PRId64 : "%" PRId64, item->record->index,
                              item->turn);
    char *instruction = lathe_longest_transcript(item->record, item->place);
    lathe_json *row = lathe_longest_listing_row(listing, lathe_json_string(name));
    lathe_json_push(row, lathe_json_number((double)(item->after - item->before)));
    lathe_longest_listing_text(listing, "INSTRUCTION", instruction, false);
    lathe_longest_listing_text(listing, "BEFORE", original(item), true);
    lathe_longest_listing_text(listing, "AFTER",
                               item->better ? item->better : "(the original is kept)", true);
    if (reply)
        lathe_longest_listing_text(listing, "THE WHOLE REPLY", reply, false);
    free(instruction);
    free(name);
}

static void report(refining *self) {
    lathe_run *run = self->run;
    const char *unit = lathe_longest_unit_name(lathe_run_config(run));
    lathe_result(run, "refined", self->refined);
    lathe_result(run, "kept_original", (double)self->tallied - self->refined);
    lathe_result(run, "mean_len_before", self->before / self->records_tallied);
    lathe_result(run, "mean_len_after", self->after / self->records_tallied);
    lathe_result_text(run, "unit", unit);
    lathe_longest_listing listing =
        lathe_longest_listing_new("Before and after", "index,gain,before,after");
    for (size_t i = 0; i < self->tallied && i < LATHE_LONGEST_MOST_ROWS; i++)
        list_response(&listing, &self->responses[i], self->replies[i]);
    lathe_longest_listing_show(run, "responses", &listing, self->tallied);
}

static void reached(void *user, size_t index) {
    refining *self = user;
    tally_up_to(self, index + 1);
    lathe_log_series(self->run, "mean_len_before", self->before / self->records_tallied);
    lathe_log_series(self->run, "mean_len_after", self->after / self->records_tallied);
    if (lathe_throttle_due(self->run, &self->throttle)) {
        report(self);
        lathe_throttle_wait(&self->throttle, 0.1, INFINITY);
    }
}

/* Unusable records are copied too, so that every index stays what it was. */
static void write_refined(refining *self) {
    bool array = self->census.array;
    lathe_json_sink sink;
    if (!lathe_json_sink_open(
            &sink, lathe_artifact(self->run, "refined", array ? "refined.json" : "refined.jsonl"),
            array, lathe_run_error(self->run)))
        return;
    const response *item = self->responses, *end = item + self->count;
    for (size_t r = 0; r < self->records.count; r++) {
        const lathe_longest_record *record = &self->records.items[r];
        char **texts = lathe_alloc(record->turn_count + 1, sizeof *texts);
        for (; item < end && item->record == record; item++)
            texts[item->place] = item->better;
        char *text = lathe_longest_rewritten(record, texts);
        lathe_json_sink_add(&sink, text);
        free(text);
        free(texts);
    }
    lathe_json_sink_commit(&sink, lathe_run_error(self->run));
}

static size_t count_missing(const refining *self) {
    size_t missing = 0;
    for (size_t i = 0; i < self->count; i++)
        missing += !self->replies[i];
    return missing;
}

static bool read_inputs(refining *self, lathe_buffer *saved) {
    lathe_run *run = self->run;
    lathe_context *context = lathe_run_context(run);
    const lathe_config *config = lathe_run_config(run);
    const char *data = lathe_config_text(config, "data"),
               *replies = lathe_config_text(config, "replies");
    bool scripted = !data && !lathe_config_has(config, "endpoint");
    if (!data)
        data = lathe_longest_generate_instructions(
            run, lathe_config_is(config, "preset", "smoke") ? 8 : 40, 6);
    lathe_longest_fields fields = lathe_longest_fields_of(config);
    if (!lathe_ok(context) ||
        !lathe_longest_load(&self->records, &self->census, data, &fields, context->cancel,
                            &context->error) ||
        !lathe_longest_check_census(&self->census, data, &context->error))
        return false;
    lathe_longest_warn_of(run, "data", &self->census);
    list_responses(self);
    if (scripted)
        replies = lathe_longest_generate_replies(run, &self->records);
    return (!replies || read_replies(self, replies, saved)) &&
           lathe_longest_check_endpoint(run, count_missing(self), "replies", "");
}

static void refine(refining *self, const lathe_buffer *saved) {
    lathe_run *run = self->run;
    lathe_error *error = lathe_run_error(run);
    const char *path = lathe_artifact(run, "replies", "replies.jsonl");
    if (!lathe_lines_open(&self->log, path, 0, error) ||
        !lathe_lines_write(&self->log, saved, error))
        return;
    size_t missing_before = count_missing(self);
    lathe_longest_ask_all(
        run, "refine",
        &(lathe_longest_agenda){self->count, self->replies, prompt, log_reply, reached, self});
    size_t missing = count_missing(self);
    if (missing < missing_before && lathe_config_has(lathe_run_config(run), "data"))
        lathe_longest_point_to(run, "replies", path);
    if (error->code || !lathe_lines_sync(&self->log, error))
        return;
    tally_up_to(self, self->count);
    report(self);
    write_refined(self);
    size_t unusable = self->count - (size_t)self->refined - missing;
    if (unusable)
        lathe_warn(run, "%zu of %zu replies held no complete answer, so those originals are kept",
                   unusable, self->count - missing);
    if (missing)
        lathe_warn(run, "%zu of the responses have no reply yet; go on with replies=%s", missing,
                   path);
}

static void run_refine(lathe_run *run) {
    lathe_lm_source model = lathe_longest_open_tokenizer(run);
    refining self = {run, .ruler = lathe_longest_ruler_of(lathe_run_config(run), model.tokenizer)};
    lathe_buffer saved = {0};
    if (read_inputs(&self, &saved))
        refine(&self, &saved);
    for (size_t i = 0; i < self.count; i++) {
        free(self.responses[i].better);
        free(self.replies[i]);
    }
    free(self.responses);
    free(self.replies);
    lathe_buffer_free(&saved);
    lathe_lines_close(&self.log);
    lathe_longest_census_free(&self.census);
    lathe_longest_records_free(&self.records);
    lathe_lm_source_close(&model);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    if (lathe_config_has(config, "replies") && !lathe_config_has(config, "data"))
        return lathe_refuse(error, "data: is needed (the records that the replies are for)");
    return lathe_longest_check_unit(config, error);
}

static lathe_json *to_finetune(const lathe_config *config, const lathe_json *results,
                               const lathe_json *artifacts) {
    lathe_json *settings = lathe_longest_pass_on(config, artifacts, "refined");
    lathe_json_set_number(settings, "k",
                          lathe_json_get_number(results, "refined", 1) +
                              lathe_json_get_number(results, "kept_original", 0));
    return settings;
}

static const lathe_view_spec views[] = {
    {"responses", "Before and after", .overview = true, .detail = "record"},
    {"lengths", "Mean length so far", "mean_len_before,mean_len_after", .overview = true},
    {"record", "The selected response", .compute = lathe_longest_page},
    {0},
};

const lathe_task lathe_longest_refine_task = {
    .name = "longest.refine",
    .summary = "have a served model criticise and rewrite each response",
    .params = (const lathe_param *const[]){params, lathe_endpoint_params,
                                           lathe_longest_record_params, NULL},
    .views = views,
    .headline = "mean_len_after",
    .higher_is_better = true,
    .prepare = prepare,
    .run = run_refine,
    .handoffs =
        (const lathe_handoff[]){{"longest.finetune", "fine-tune on these", to_finetune}, {0}},
};
