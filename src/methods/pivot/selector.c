#include "methods/pivot/selector.h"

#include "io/prose.h"
#include "methods/pivot/lines.h"
#include "methods/pivot/words.h"

#include <inttypes.h>
#include <math.h>

static bool take_reply(void *script, const lathe_json *line, lathe_error *error) {
    lathe_reply reply;
    bool ok = lathe_reply_read(line, &reply, error);
    lathe_reply_free(&reply);
    lathe_json_push(script, lathe_json_copy(line));
    return ok;
}

static bool read_pattern(lathe_pivot_selector *selector, const char *path, lathe_error *error) {
    selector->pattern = lathe_read_prose(path, NULL, error);
    if (!selector->pattern)
        return lathe_error_at(error, "prompt");
    if (!strstr(selector->pattern, "points"))
        lathe_warn(selector->run, "the prompt does not ask for {\"points\": [...]}, which is the "
                                  "only form of answer that is read");
    return strstr(selector->pattern, "{instruction}") ||
           lathe_refuse(error, "prompt: %s has no {instruction}, so the model would not be told it",
                        lathe_path_name(path));
}

bool lathe_pivot_selector_open(lathe_pivot_selector *selector, lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    lathe_error *error = lathe_run_error(run);
    *selector = (lathe_pivot_selector){
        .run = run,
        .kind = lathe_config_is(config, "selector", "vlm")      ? LATHE_PIVOT_VLM
                : lathe_config_is(config, "selector", "human")  ? LATHE_PIVOT_HUMAN
                : lathe_config_is(config, "selector", "replay") ? LATHE_PIVOT_REPLAY
                                                                : LATHE_PIVOT_STAND_IN,
        .script = lathe_json_array(),
        .record = lathe_json_array()};
    lathe_result_text(run, "selector", lathe_config_text(config, "selector"));
    lathe_result_bool(run, "simulated", selector->kind == LATHE_PIVOT_STAND_IN);
    if (selector->kind == LATHE_PIVOT_STAND_IN)
        lathe_warn(run, LATHE_PIVOT_SIMULATED ": it is told the answer and ignores the picture, so "
                                              "these figures test the search alone");
    if (selector->kind == LATHE_PIVOT_VLM)
        selector->endpoint = lathe_endpoint_open(run);
    if (selector->kind == LATHE_PIVOT_REPLAY &&
        !lathe_pivot_read_lines(lathe_config_text(config, "replies"), take_reply, selector->script,
                                error))
        return lathe_error_at(error, "replies");
    const char *prompt = lathe_config_text(config, "prompt");
    return !error->code && (!prompt || read_pattern(selector, prompt, error));
}

void lathe_pivot_selector_keep(lathe_pivot_selector *selector) {
    lathe_keep_json(selector->run, "record", &selector->record);
    lathe_keep(selector->run, "tally",
               lathe_vector(LATHE_I64, &selector->tally, sizeof selector->tally / sizeof(int64_t)));
}

int lathe_pivot_simulate(const lathe_pivot_round *round, const lathe_pivot_scene *scene,
                         double noise, double blunder, const lathe_rng *rng, int *labels) {
    lathe_rng own = lathe_pivot_round_rng(rng, round);
    bool blind = lathe_rng_uniform(&own) < blunder;
    double scores[LATHE_PIVOT_MOST_MARKERS] = {0};
    for (int i = 0; i < round->count; i++)
        scores[i] =
            blind ? lathe_rng_uniform(&own)
                  : lathe_pivot_miss(&scene->space, lathe_pivot_action(round, &scene->space, i),
                                     scene->truth) +
                        noise * lathe_rng_normal(&own);
    for (int n = 0; n < round->wanted; n++) {
        int best = 0;
        for (int i = 1; i < round->count; i++)
            best = scores[i] < scores[best] ? i : best;
        labels[n] = round->labels[best];
        scores[best] = INFINITY;
    }
    return round->wanted;
}

static void ask_stand_in(const lathe_pivot_selector *selector, const lathe_pivot_asking *asking,
                         const lathe_pivot_round *round, lathe_reply *reply) {
    const lathe_config *config = lathe_run_config(selector->run);
    int labels[LATHE_PIVOT_MOST_MARKERS];
    int count = lathe_pivot_simulate(round, asking->scene, lathe_config_number(config, "noise"),
                                     lathe_config_number(config, "blunder"), &asking->rng, labels);
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "(" LATHE_PIVOT_SIMULATED ") {\"points\": [");
    for (int n = 0; n < count; n++)
        lathe_buffer_format(&text, "%s%d", n ? ", " : "", labels[n]);
    lathe_buffer_add(&text, "]}");
    *reply = (lathe_reply){LATHE_REPLY_WHOLE, .text = lathe_buffer_take(&text)};
}

static bool ask_script(lathe_pivot_selector *selector, lathe_reply *reply) {
    lathe_error *error = lathe_run_error(selector->run);
    const lathe_json *line = lathe_json_at(selector->script, (size_t)selector->tally.replayed);
    if (!line)
        return lathe_refuse(error,
                            "replies: the file ran out after %zu replies, of which %" PRId64
                            " were not usable; are the keys those of the run that made it?",
                            selector->script->count, selector->tally.bad_replies);
    selector->tally.replayed++;
    return lathe_reply_read(line, reply, error);
}

static int64_t order_of(int64_t search, int64_t instance) {
    return search * (LATHE_PIVOT_MOST_INSTANCES + 1) + instance;
}

static bool ask_model(const lathe_pivot_selector *selector, const lathe_pivot_asking *asking,
                      lathe_pivot_round *const *rounds, size_t count, lathe_reply *replies) {
    lathe_error *error = lathe_run_error(selector->run);
    lathe_pivot_scene *scene = asking->scene;
    lathe_question questions[LATHE_PIVOT_MOST_INSTANCES];
    lathe_buffer pictures[LATHE_PIVOT_MOST_INSTANCES] = {0};
    lathe_strings prompts = {0};
    for (size_t i = 0; i < count && !error->code; i++) {
        lathe_bitmap drawn = {0};
        if (lathe_pivot_scene_draw(scene, LATHE_PIVOT_AS_SENT,
                                   (lathe_pivot_overlay){rounds[i], .digits = true}, &drawn, error))
            lathe_bitmap_png(&drawn, &pictures[i], error);
        lathe_bitmap_free(&drawn);
        lathe_strings_take(&prompts, lathe_pivot_prompt(selector->pattern, &scene->space, rounds[i],
                                                        scene->instruction));
        questions[i] = (lathe_question){.text = prompts.items[i],
                                        .image = pictures[i].data,
                                        .image_size = pictures[i].length,
                                        .cut_offs = rounds[i]->cut_offs,
                                        .order = order_of(asking->search, rounds[i]->instance)};
    }
    bool all = !error->code && lathe_endpoint_ask(selector->endpoint, questions, count, replies);
    for (size_t i = 0; i < count; i++)
        lathe_buffer_free(&pictures[i]);
    lathe_strings_free(&prompts);
    return all;
}

bool lathe_pivot_selector_ask(lathe_pivot_selector *selector, const lathe_pivot_asking *asking,
                              lathe_pivot_round *const *rounds, size_t count,
                              lathe_reply *replies) {
    if (selector->kind == LATHE_PIVOT_VLM)
        return ask_model(selector, asking, rounds, count, replies);
    for (size_t i = 0; i < count; i++)
        if (selector->kind == LATHE_PIVOT_STAND_IN)
            ask_stand_in(selector, asking, rounds[i], &replies[i]);
        else if (!ask_script(selector, &replies[i]))
            return false;
    return true;
}

void lathe_pivot_selector_apply(lathe_pivot_selector *selector, const lathe_pivot_asking *asking,
                                lathe_pivot_round *round, const lathe_reply *reply) {
    int labels[LATHE_PIVOT_MOST_MARKERS], count = lathe_pivot_parse(reply->text, round, labels);
    selector->tally.calls++;
    selector->tally.bad_replies += !count;
    round->cut_offs += reply->kind == LATHE_REPLY_CUT_OFF;
    lathe_json *entry = lathe_json_push(
        selector->record,
        lathe_json_numbers((double[]){(double)asking->search, round->instance, round->turn}, 3));
    /* The endpoint keeps whole responses itself, and they would make checkpoints large. */
    bool whole = reply->body && !selector->endpoint;
    lathe_json_push(entry, whole ? lathe_json_copy(reply->body) : lathe_json_string(reply->text));
    selector->tally.amended |= !reply->body;
    lathe_pivot_answer(round, asking->rules, labels, count);
}

static int64_t field(const lathe_json *entry, size_t place) {
    return (int64_t)lathe_json_to_number(lathe_json_at(entry, place), -1);
}

void lathe_pivot_selector_forget(lathe_pivot_selector *selector, int64_t search,
                                 const lathe_pivot_round *round) {
    for (size_t i = selector->record->count; i-- > 0;) {
        const lathe_json *entry = selector->record->items[i];
        if (field(entry, 0) == search &&
            (!round || (field(entry, 1) == round->instance && field(entry, 2) >= round->turn) ||
             field(entry, 1) == LATHE_PIVOT_MOST_INSTANCES)) {
            lathe_json_free(lathe_json_take_at(selector->record, i));
            selector->tally.amended = true;
        }
    }
}

/* Search by search, and in each by instance: the order in which a replay asks. */
static void write_transcript(const lathe_pivot_selector *selector) {
    const lathe_json *record = selector->record;
    lathe_buffer text = {0};
    for (size_t first = 0, end = 0; first < record->count; first = end) {
        while (end < record->count &&
               field(record->items[end], 0) == field(record->items[first], 0))
            end++;
        for (int instance = 0; instance <= LATHE_PIVOT_MOST_INSTANCES; instance++)
            for (size_t i = first; i < end; i++)
                if (field(record->items[i], 1) == instance) {
                    lathe_json_write(&text, lathe_json_at(record->items[i], 3), false);
                    lathe_buffer_char(&text, '\n');
                }
    }
    lathe_file_write(lathe_artifact(selector->run, "transcript", "transcript.jsonl"),
                     lathe_buffer_text(&text), text.length, LATHE_WRITE_QUICK,
                     lathe_run_error(selector->run));
    lathe_buffer_free(&text);
}

void lathe_pivot_selector_close(lathe_pivot_selector *selector) {
    if (selector->endpoint)
        lathe_endpoint_report(selector->endpoint);
    lathe_endpoint_close(selector->endpoint);
    lathe_result(selector->run, "calls", (double)selector->tally.calls);
    lathe_result(selector->run, "bad_replies", (double)selector->tally.bad_replies);
    if (selector->tally.calls && (!selector->endpoint || selector->tally.amended))
        write_transcript(selector);
    if (selector->tally.replayed < (int64_t)selector->script->count &&
        !lathe_run_error(selector->run)->code && !lathe_stopping(selector->run))
        lathe_warn(selector->run, "only %" PRId64 " of the %zu replies were needed",
                   selector->tally.replayed, selector->script->count);
    free(selector->pattern);
    lathe_json_free(selector->script);
    lathe_json_free(selector->record);
}
