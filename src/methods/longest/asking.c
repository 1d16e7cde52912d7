#include "methods/longest/asking.h"

#include "methods/longest/prompts.h"
#include "run/endpoint.h"

#include <inttypes.h>

bool lathe_longest_check_endpoint(lathe_run *run, size_t missing, const char *what,
                                  const char *otherwise) {
    return !missing || lathe_config_has(lathe_run_config(run), "endpoint") ||
           lathe_refuse(lathe_run_error(run),
                        "endpoint: is needed to ask for %zu of the %s (the URL of an "
                        "OpenAI-compatible server)%s",
                        missing, what, otherwise);
}

/* Takes the prompts and puts the replies in their places, with NULL for those that did not come. */
static bool ask(lathe_endpoint *endpoint, char **texts, const int64_t *orders, size_t count) {
    lathe_question *questions = lathe_alloc(count, sizeof *questions);
    lathe_reply *replies = lathe_alloc(count, sizeof *replies);
    for (size_t i = 0; i < count; i++)
        questions[i] = (lathe_question){.text = texts[i], .order = orders[i]};
    bool all = lathe_endpoint_ask(endpoint, questions, count, replies);
    for (size_t i = 0; i < count; i++) {
        lathe_replace(&texts[i], replies[i].kind == LATHE_REPLY_NONE ? NULL : replies[i].text);
        lathe_reply_free(&replies[i]);
    }
    free(replies);
    free(questions);
    return all;
}

static lathe_json *pair_of(int64_t index, lathe_json *value) {
    lathe_json *pair = lathe_json_array();
    lathe_json_push(pair, lathe_json_number((double)index));
    lathe_json_push(pair, value);
    return pair;
}

static double pair_index(const lathe_json *pair) {
    return lathe_json_to_number(lathe_json_at(pair, 0), -1);
}

static void take_reply(const lathe_longest_agenda *agenda, const lathe_json *pair) {
    double item = pair_index(pair);
    if (!(item >= 0 && item < (double)agenda->count))
        return;
    lathe_replace(&agenda->replies[(size_t)item], lathe_json_to_text(lathe_json_at(pair, 1), ""));
    if (agenda->arrived)
        agenda->arrived(agenda->user, (size_t)item);
}

/* Asks for this item's reply, and for as many of the next as can be asked for at once. */
static void ask_from(lathe_run *run, lathe_endpoint *endpoint, const lathe_longest_agenda *agenda,
                     size_t item, lathe_json *answered) {
    size_t most = (size_t)lathe_config_int(lathe_run_config(run), "concurrency"), count = 0;
    char **texts = lathe_alloc(most, sizeof *texts);
    int64_t *items = lathe_alloc(most, sizeof *items);
    for (; item < agenda->count && count < most; item++) {
        if (agenda->replies[item])
            continue;
        texts[count] = agenda->prompt(agenda->user, item);
        items[count++] = (int64_t)item;
    }
    ask(endpoint, texts, items, count);
    for (size_t i = 0; i < count; i++) {
        if (texts[i])
            take_reply(agenda,
                       lathe_json_push(answered, pair_of(items[i], lathe_json_string(texts[i]))));
        free(texts[i]);
    }
    free(items);
    free(texts);
}

void lathe_longest_ask_all(lathe_run *run, const char *stage, const lathe_longest_agenda *agenda) {
    lathe_endpoint *endpoint = lathe_endpoint_open(run);
    lathe_json *answered = lathe_json_array();
    lathe_stage_open(run, "%s", stage);
    lathe_keep_json(run, "answered", &answered);
    LATHE_JSON_EACH (pair, answered)
        take_reply(agenda, pair);
    if (lathe_stage_enter(run)) {
        for (int64_t item; lathe_step(run, (int64_t)agenda->count, &item);) {
            if (!agenda->replies[item])
                ask_from(run, endpoint, agenda, (size_t)item, answered);
            if (!agenda->replies[item])
                break;
            agenda->reached(agenda->user, (size_t)item);
        }
    }
    lathe_stage_close(run);
    lathe_json_free(answered);
    lathe_endpoint_report(endpoint);
    lathe_endpoint_close(endpoint);
}

void lathe_longest_point_to(lathe_run *run, const char *key, const char *path) {
    lathe_error *error = lathe_run_error(run), cause = *error;
    if (!cause.code || cause.code == LATHE_CANCELLED)
        return;
    *error = (lathe_error){0};
    lathe_fail(error, cause.code, "%.480s; the replies so far are kept: go on with %s=%s",
               cause.message, key, path);
}

/* Where the record's grade is, or would go. */
static size_t place_of(const lathe_json *grades, int64_t index) {
    size_t low = 0, high = lathe_json_count(grades);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pair_index(grades->items[middle]) < (double)index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const lathe_json *known_grade(const lathe_json *grades, int64_t index) {
    const lathe_json *pair = lathe_json_at(grades, place_of(grades, index));
    return pair_index(pair) == (double)index ? lathe_json_at(pair, 1) : NULL;
}

static void remember(lathe_json *grades, int64_t index, double grade) {
    size_t place = place_of(grades, index);
    lathe_json *pair = lathe_json_push(
        grades, pair_of(index, isnan(grade) ? lathe_json_null() : lathe_json_number(grade)));
    memmove(grades->items + place + 1, grades->items + place,
            (grades->count - 1 - place) * sizeof *grades->items);
    grades->items[place] = pair;
}

static char *grade_prompt(const lathe_longest_record *record) {
    char *instruction = lathe_longest_joined(record, false);
    char *answer = lathe_longest_joined(record, true);
    char *prompt = lathe_longest_grade_prompt(instruction, answer);
    free(answer);
    free(instruction);
    return prompt;
}

static void grade(void *grader, const lathe_longest_record *const *records, size_t count,
                  double *scores) {
    lathe_longest_grader *self = grader;
    const lathe_config *config = lathe_run_config(self->run);
    char **texts = lathe_alloc(count, sizeof *texts);
    int64_t *indices = lathe_alloc(count, sizeof *indices);
    size_t unknown = 0;
    bool asking = !lathe_stopping(self->run) && !lathe_endpoint_exhausted(self->endpoint);
    for (size_t i = 0; asking && i < count; i++) {
        if (known_grade(self->grades, records[i]->index))
            continue;
        if (!lathe_config_has(config, "endpoint"))
            lathe_refuse(lathe_run_error(self->run),
                         "endpoint: is needed to grade the record on line %" PRId64
                         ", which has no number in '%s' (score_field names that field)",
                         records[i]->line, lathe_config_text(config, "score_field"));
        texts[unknown] = grade_prompt(records[i]);
        indices[unknown++] = records[i]->index;
    }
    bool asked = unknown && lathe_ok(lathe_run_context(self->run));
    if (asked)
        ask(self->endpoint, texts, indices, unknown);
    for (size_t i = 0; i < unknown; i++) {
        if (asked && texts[i])
            remember(self->grades, indices[i], lathe_longest_grade(texts[i]));
        free(texts[i]);
    }
    for (size_t i = 0; i < count; i++)
        scores[i] = lathe_json_to_number(known_grade(self->grades, records[i]->index), NAN);
    free(indices);
    free(texts);
}

lathe_longest_grader lathe_longest_grader_open(lathe_run *run) {
    return (lathe_longest_grader){run, lathe_endpoint_open(run), lathe_json_array()};
}

void lathe_longest_grader_attach(lathe_longest_grader *grader, lathe_longest_criteria *criteria) {
    criteria->grade = grade;
    criteria->user = grader;
}

void lathe_longest_grader_close(lathe_longest_grader *self) {
    lathe_json_sink sink;
    if (lathe_json_count(self->grades) &&
        lathe_json_sink_open(&sink, lathe_artifact(self->run, "grades", "grades.jsonl"), false,
                             lathe_run_error(self->run))) {
        lathe_json *row = lathe_json_object();
        LATHE_JSON_EACH (pair, self->grades) {
            lathe_json_set_number(row, "index", pair_index(pair));
            lathe_json_set(row, "score", lathe_json_copy(lathe_json_at(pair, 1)));
            lathe_json_sink_add_value(&sink, row);
        }
        lathe_json_free(row);
        lathe_json_sink_commit(&sink, lathe_run_error(self->run));
        lathe_endpoint_report(self->endpoint);
    }
    lathe_endpoint_close(self->endpoint);
    lathe_json_free(self->grades);
}
