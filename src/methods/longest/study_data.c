/* The records of a fine-tuning run. */
#include "methods/longest/study.h"

#include "methods/longest/asking.h"
#include "methods/longest/generated.h"
#include "methods/longest/tasks.h"
#include "run/activity.h"

#include <inttypes.h>

typedef struct {
    lathe_longest_study *study;
    const char *path;
    lathe_longest_grader grader;
    int64_t *held_out;
    size_t held_out_count;
} gathering;

/* NULL after a failure. */
static lathe_longest_selection *read_whole(lathe_run *run, const lathe_longest_criteria *criteria) {
    lathe_error *error = lathe_run_error(run);
    lathe_longest_selection *selection =
        error->code ? NULL : lathe_longest_selection_open(criteria, error);
    if (selection && lathe_longest_advance(selection, INT64_MAX, error))
        return selection;
    lathe_longest_selection_free(selection);
    return NULL;
}

/* Any `k` records of a file, whatever their lengths. */
static lathe_longest_criteria any(const lathe_longest_study *study, const char *path, int64_t k) {
    lathe_longest_criteria criteria = lathe_longest_criteria_of(study->run, path, "random", NULL);
    criteria.ruler.unit = LATHE_LONGEST_CHARS;
    criteria.k = k;
    criteria.dedupe = false;
    criteria.stratify = NULL;
    return criteria;
}

/* Tokenises the selection's records, and frees it. `key` names the file if it is yet to be warned
 * of. The first record that is ever kept is the one to sample. */
static void take(lathe_longest_study *study, lathe_longest_selection *selection, const char *key,
                 lathe_longest_examples *examples) {
    if (!selection)
        return;
    lathe_context *context = lathe_run_context(study->run);
    lathe_longest_fields fields = lathe_longest_fields_of(lathe_run_config(study->run));
    size_t count;
    lathe_longest_pick *picks = lathe_longest_chosen(selection, true, &count);
    for (size_t i = 0; i < count && lathe_ok(context); i++) {
        lathe_longest_record record = {.text = lathe_copy(picks[i].text)};
        lathe_longest_parse(&record, &fields);
        lathe_longest_add_example(examples, &study->format, &record, study->seq_len,
                                  &context->error);
        if (examples->count && !study->sampled.text)
            study->sampled = record;
        else
            lathe_longest_record_free(&record);
    }
    if (key)
        lathe_longest_warn_of(study->run, key, &lathe_longest_tally_of(selection)->census);
    lathe_longest_warn_unscored(study->run, lathe_longest_tally_of(selection)->unscored);
    lathe_longest_selection_free(selection);
    free(picks);
}

static void take_file(lathe_longest_study *study, const char *key,
                      lathe_longest_examples *examples) {
    lathe_longest_criteria criteria =
        any(study, lathe_config_text(lathe_run_config(study->run), key), INT64_MAX);
    take(study, read_whole(study->run, &criteria), key, examples);
}

static void hold_out(gathering *self) {
    lathe_run *run = self->study->run;
    const lathe_config *config = lathe_run_config(run);
    lathe_longest_criteria criteria = any(self->study, self->path, 1);
    lathe_longest_check_rereadable(self->path, "test_fraction", lathe_run_error(run));
    lathe_longest_selection *selection = read_whole(run, &criteria);
    if (!selection)
        return;
    const lathe_longest_census *census = &lathe_longest_tally_of(selection)->census;
    double usable = (double)(census->records - census->skipped);
    double wanted = fmax(round(usable * lathe_config_number(config, "test_fraction")), 1);
    criteria.k = (int64_t)fmin(fmin(wanted, usable - 1), lathe_config_number(config, "max_test"));
    criteria.rng = lathe_rng_seeded((uint64_t)lathe_config_int(config, "split_seed"), "test");
    lathe_longest_selection_free(selection);
    if (!(selection = read_whole(run, &criteria)))
        return;
    size_t count;
    lathe_longest_pick *picks = lathe_longest_chosen(selection, true, &count);
    for (size_t i = 0; i < count; i++)
        *LATHE_PUSH(self->held_out, self->held_out_count) = picks[i].index;
    free(picks);
    take(self->study, selection, NULL, &self->study->test);
}

static void choose(gathering *self, lathe_longest_arm *arm, const char *key) {
    lathe_longest_study *study = self->study;
    lathe_longest_criteria criteria =
        lathe_same(arm->name, "all")
            ? any(study, self->path, INT64_MAX)
            : lathe_longest_criteria_of(study->run, self->path, arm->name, study->source.tokenizer);
    criteria.excluded = self->held_out;
    criteria.excluded_count = self->held_out_count;
    lathe_longest_grader_attach(&self->grader, &criteria);
    take(study, read_whole(study->run, &criteria), key, &arm->examples);
}

static void gather(gathering *self) {
    lathe_longest_study *study = self->study;
    const lathe_config *config = lathe_run_config(study->run);
    if (lathe_config_has(config, "test"))
        take_file(study, "test", &study->test);
    else if (lathe_config_number(config, "test_fraction") > 0)
        hold_out(self);
    choose(self, &study->arms[0], "data");
    if (study->arm_count < 2)
        return;
    if (!lathe_listed(LATHE_LONGEST_ORDERS ",all", lathe_config_text(config, "baselines")))
        take_file(study, "baselines", &study->arms[1].examples);
    else if (lathe_longest_check_rereadable(self->path, "baselines", lathe_run_error(study->run)))
        choose(self, &study->arms[1], NULL);
}

static bool check(const lathe_longest_study *study, const char *name,
                  const lathe_longest_examples *examples, bool trained) {
    lathe_run *run = study->run;
    if (!examples->count && examples->dropped)
        return lathe_refuse(lathe_run_error(run),
                            "seq_len: in every record of '%s' the prompt alone fills %" PRId64
                            " tokens, so nothing is left to %s",
                            name, study->seq_len, trained ? "learn" : "score");
    if (examples->dropped)
        lathe_warn(run,
                   "%s: dropped %" PRId64 " of %" PRId64 " records, whose prompts fill seq_len",
                   name, examples->dropped, examples->dropped + (int64_t)examples->count);
    if (trained && examples->cut)
        lathe_warn(run,
                   "%s: %" PRId64
                   " of %zu records (%.0f%%) lost their end token to seq_len=%" PRId64
                   ", and do not teach the model to stop",
                   name, examples->cut, examples->count,
                   100.0 * (double)examples->cut / (double)examples->count, study->seq_len);
    return true;
}

static bool check_all(const lathe_longest_study *study) {
    const lathe_longest_examples *chosen = &study->arms[0].examples;
    int64_t k = lathe_config_int(lathe_run_config(study->run), "k");
    int64_t found = (int64_t)chosen->count + chosen->dropped;
    if (found < k)
        lathe_warn(study->run,
                   "k is %" PRId64 ", but there are only %" PRId64 " records to choose from", k,
                   found);
    for (int i = 0; i < study->arm_count; i++)
        if (!check(study, study->arms[i].name, &study->arms[i].examples, true))
            return false;
    if (!study->test.count && !study->test.dropped)
        lathe_warn(study->run, "no record is held out, so no loss is reported");
    return check(study, "test", &study->test, false);
}

bool lathe_longest_gather(lathe_longest_study *study) {
    lathe_run *run = study->run;
    const lathe_config *config = lathe_run_config(run);
    gathering self = {study, lathe_config_text(config, "data"),
                      .grader = lathe_longest_grader_open(run)};
    if (!self.path)
        self.path = lathe_longest_generate_instructions(
            run, lathe_config_is(config, "preset", "smoke") ? 40 : 400, 6);
    /* The records are read again on a resume. Only their grades, which were paid for, are kept. */
    lathe_stage_open(run, "select");
    lathe_keep_json(run, "grades", &self.grader.grades);
    lathe_stage_enter(run);
    lathe_activity(run, "selecting the records", -1);
    gather(&self);
    lathe_activity(run, "", -1);
    lathe_stage_close(run);
    lathe_longest_grader_close(&self.grader);
    free(self.held_out);
    return lathe_ok(lathe_run_context(run)) && check_all(study);
}
