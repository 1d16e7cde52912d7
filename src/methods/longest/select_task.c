/* longest.select. The selection is a function of the keys and of how many records have been read,
 * so an edit and a resume both read again up to that place, and little needs keeping. */
#include "methods/longest/asking.h"
#include "methods/longest/generated.h"
#include "methods/longest/listing.h"
#include "methods/longest/select_views.h"
#include "methods/longest/tasks.h"
#include "run/endpoint.h"
#include "run/throttle.h"

#include <inttypes.h>

enum { STRIDE = 1024, DEMO_STRIDE = 20 }; /* records a step */

static const lathe_param params[] = {
    {"data", LATHE_INPUT, NULL, "instructions as JSON or JSON Lines, perhaps gzipped",
     LATHE_ESSENTIAL, .automatic = "generated"},
    {"k", LATHE_INTEGER, "1000", "how many records to choose",
     LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LOG, .range = "[1,1e8]", .smoke = "10", .demo = "100"},
    {"by", LATHE_CHOICE, "longest", "which to choose; the others are the paper's baselines",
     LATHE_ESSENTIAL | LATHE_LIVE, .choices = LATHE_LONGEST_ORDERS},
    {"model", LATHE_INPUT, NULL, "a model folder or hub name, whose tokenizer counts the lengths",
     .flags = LATHE_ESSENTIAL | LATHE_OR_HUB, .choices = LATHE_LM_BUILTIN},
    {"exclude", LATHE_INTEGERS, NULL, "records that are struck out, by their index from 0",
     LATHE_LIVE, .range = "[0,9e15]"},
    {0},
};

typedef struct {
    lathe_run *run;
    const char *path;
    lathe_lm_source model;
    lathe_longest_grader grader;
    lathe_longest_selection *selection;
    lathe_json *made_for; /* the live keys' values */
} selecting;

static lathe_json *live_values(const lathe_config *config) {
    lathe_json *values = lathe_json_object();
    for (const lathe_param *param = params; param->name; param++)
        if (param->flags & LATHE_LIVE)
            lathe_json_set(values, param->name,
                           lathe_json_copy(lathe_json_get(config->values, param->name)));
    return values;
}

static void start_over(selecting *self) {
    const lathe_config *config = lathe_run_config(self->run);
    lathe_longest_criteria criteria = lathe_longest_criteria_of(
        self->run, self->path, lathe_config_text(config, "by"), self->model.tokenizer);
    int64_t *excluded = NULL;
    LATHE_JSON_EACH (index, lathe_config_list(config, "exclude"))
        *LATHE_PUSH(excluded, criteria.excluded_count) = (int64_t)index->number;
    criteria.excluded = excluded;
    lathe_longest_grader_attach(&self->grader, &criteria);
    lathe_longest_selection_free(self->selection);
    self->selection = lathe_longest_selection_open(&criteria, lathe_run_error(self->run));
    free(excluded);
}

static bool read_up_to(selecting *self, int64_t records) {
    lathe_error *error = lathe_run_error(self->run);
    lathe_json *values = live_values(lathe_run_config(self->run));
    if (!error->code &&
        (!self->selection || (!lathe_json_equal(values, self->made_for) &&
                              lathe_longest_check_rereadable(self->path, "an edit", error))))
        start_over(self);
    lathe_json_replace(&self->made_for, values);
    return !error->code && lathe_longest_advance(self->selection, records, error);
}

static double mean_of_all(const lathe_longest_tally *tally) {
    return tally->total_length / (double)(tally->census.records - tally->census.skipped);
}

static void report(selecting *self) {
    lathe_run *run = self->run;
    const lathe_longest_tally *tally = lathe_longest_tally_of(self->selection);
    size_t count;
    lathe_longest_pick *picks = lathe_longest_chosen(self->selection, false, &count);
    double total = 0, least = NAN, most = NAN, index_sum = 0;
    for (size_t i = 0; i < count; i++) {
        total += (double)picks[i].length;
        least = fmin(least, (double)picks[i].length);
        most = fmax(most, (double)picks[i].length);
        index_sum += (double)picks[i].index;
    }
    lathe_result(run, "records", (double)tally->census.records);
    lathe_result(run, "skipped", (double)tally->census.skipped);
    lathe_result(run, "selected", (double)count);
    lathe_result(run, "mean_len", total / (double)count);
    lathe_result(run, "min_len", least);
    lathe_result(run, "max_len", most);
    lathe_result(run, "mean_len_all", mean_of_all(tally));
    lathe_result(run, "index_sum", index_sum);
    lathe_result_text(run, "unit", lathe_longest_unit_name(lathe_run_config(run)));
    lathe_longest_show_selection(run, tally, picks, count);
    free(picks);
}

static int64_t stride(const lathe_config *config) {
    if (lathe_config_is(config, "by", "score") && lathe_config_has(config, "endpoint"))
        return lathe_config_int(config, "concurrency");
    return lathe_config_has(config, "data") ? STRIDE : DEMO_STRIDE;
}

/* The file's length in steps is not known before its end. */
static int64_t guess_steps(const lathe_longest_tally *tally, int64_t done) {
    if (tally->ended)
        return done;
    return tally->progress > 0 ? (int64_t)fmax((double)done / tally->progress, (double)done + 1)
                               : INT64_MAX;
}

/* Returns how many records were read. */
static int64_t scan(selecting *self) {
    lathe_run *run = self->run;
    int64_t records = 0, steps = INT64_MAX;
    lathe_stage_open(run, "read");
    lathe_keep_json(run, "grades", &self->grader.grades);
    if (lathe_stage_enter(run)) {
        lathe_keep(run, "records", lathe_vector(LATHE_I64, &records, 1));
        lathe_keep(run, "steps", lathe_vector(LATHE_I64, &steps, 1));
        lathe_throttle throttle = {0};
        for (int64_t step; lathe_step(run, steps, &step) &&
                           read_up_to(self, records += stride(lathe_run_config(run)));) {
            steps = guess_steps(lathe_longest_tally_of(self->selection), step + 1);
            if (steps > step + 1 && lathe_throttle_due(run, &throttle)) {
                report(self);
                lathe_throttle_wait(&throttle, 0.1, INFINITY);
            }
        }
    }
    lathe_stage_close(run);
    return records;
}

static void write_files(selecting *self) {
    lathe_run *run = self->run;
    const lathe_longest_tally *tally = lathe_longest_tally_of(self->selection);
    size_t count;
    lathe_longest_pick *picks = lathe_longest_chosen(self->selection, true, &count);
    bool array = tally->census.array;
    lathe_json_sink sink;
    if (lathe_json_sink_open(&sink,
                             lathe_artifact(run, "subset", array ? "subset.json" : "subset.jsonl"),
                             array, lathe_run_error(run))) {
        for (size_t i = 0; i < count; i++)
            lathe_json_sink_add(&sink, picks[i].text);
        lathe_json_sink_commit(&sink, lathe_run_error(run));
    }
    lathe_longest_write_histogram(run, tally, picks, count);
    int64_t k = lathe_config_int(lathe_run_config(run), "k");
    if (!tally->ended)
        lathe_warn(run, "stopped early: the choice is among the first %" PRId64 " records only",
                   tally->census.records);
    else if ((int64_t)count < k)
        lathe_warn(run, "k is %" PRId64 ", but there are only %zu records to choose from", k,
                   count);
    lathe_longest_warn_of(run, "data", &tally->census);
    lathe_longest_warn_unscored(run, tally->unscored);
    free(picks);
}

static void run_select(lathe_run *run) {
    const lathe_config *config = lathe_run_config(run);
    selecting self = {run, lathe_config_text(config, "data"), lathe_longest_open_tokenizer(run),
                      .grader = lathe_longest_grader_open(run)};
    if (!self.path)
        self.path = lathe_longest_generate_instructions(
            run, lathe_config_is(config, "preset", "smoke") ? 200 : 2000, 24);
    int64_t records = scan(&self);
    if (records || !lathe_stopping(run)) {
        if (read_up_to(&self, lathe_stopping(run) ? records : INT64_MAX)) {
            report(&self);
            write_files(&self);
        }
    }
    lathe_longest_grader_close(&self.grader);
    lathe_longest_selection_free(self.selection);
    lathe_lm_source_close(&self.model);
    lathe_json_free(self.made_for);
}

static bool allow_edit(const lathe_config *config, const char *key, const lathe_json *value,
                       lathe_error *error) {
    return !lathe_same(key, "by") || !lathe_same(value->text, "score") ||
           lathe_config_has(config, "endpoint") || lathe_config_has(config, "data") ||
           lathe_refuse(error, "by: generated records have no scores, and no endpoint is set");
}

static lathe_json *to_refine(const lathe_config *config, const lathe_json *results,
                             const lathe_json *artifacts) {
    (void)results;
    return lathe_longest_pass_on(config, artifacts, "subset");
}

static lathe_json *to_finetune(const lathe_config *config, const lathe_json *results,
                               const lathe_json *artifacts) {
    lathe_json *settings = lathe_longest_pass_on(config, artifacts, "subset");
    lathe_json_set(settings, "k", lathe_json_copy(lathe_json_get(results, "selected")));
    lathe_json_set_text(settings, "model", lathe_config_text(config, "model"));
    return settings;
}

const lathe_task lathe_longest_select_task = {
    .name = "longest.select",
    .summary = "choose the records with the longest responses, from a file of any size",
    .params =
        (const lathe_param *const[]){params, lathe_longest_record_params,
                                     lathe_longest_selection_params, lathe_endpoint_params, NULL},
    .views = lathe_longest_select_views,
    .headline = "mean_len",
    .higher_is_better = true,
    .brief = true,
    .prepare = lathe_longest_check_unit,
    .allow_edit = allow_edit,
    .run = run_select,
    .handoffs = (const lathe_handoff[]){{"longest.finetune", "fine-tune on these", to_finetune},
                                        {"longest.refine", "refine these", to_refine},
                                        {0}},
};
