#include "methods/levels/answers.h"

#include "methods/levels/audit.h"
#include "methods/levels/views.h"

#include <math.h>

enum { LOW = LATHE_LEVELS_LOW, POINT = LATHE_LEVELS_POINT, HIGH = LATHE_LEVELS_HIGH };

LATHE_PRINTF(3, 4)
static void hint(lathe_answer *answer, const char *key, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    lathe_json_set_text(answer->hints, key, text);
    free(text);
}

static void set_bounds(lathe_json *results, const char *name, double low, double point,
                       double high) {
    char *low_name = lathe_format("%s_low", name), *high_name = lathe_format("%s_high", name);
    lathe_json_set_number(results, name, point);
    lathe_json_set_number(results, low_name, low);
    lathe_json_set_number(results, high_name, high);
    free(low_name);
    free(high_name);
}

static void set_levels(lathe_json *results, const char *name, const int *level) {
    set_bounds(results, name, level[LOW], level[POINT], level[HIGH]);
}

/* What every answer about a table says. */
static void describe_table(const lathe_levels_study *study, lathe_answer *answer) {
    const lathe_levels_benchmark *b = study->benchmark;
    for (size_t i = 0; i < b->notes.count; i++)
        lathe_strings_add(&answer->warnings, b->notes.items[i]);
    lathe_json *systems = lathe_json_set(answer->offers, "system", lathe_json_array());
    lathe_json *tasks = lathe_json_set(answer->offers, "focus", lathe_json_array());
    for (size_t i = 0; i < b->systems.words.count; i++)
        lathe_json_push(systems, lathe_json_string(b->systems.words.items[i]));
    for (size_t i = 0; i < b->scored_count; i++)
        lathe_json_push(tasks, lathe_json_string(b->tasks[b->scored[i]].name));
    hint(answer, "data", "%zu task%s", b->scored_count, b->scored_count == 1 ? "" : "s");
    if (study->original)
        hint(answer, "what_if", "%zu cell%s", b->sheet->change_count,
             b->sheet->change_count == 1 ? "" : "s");
    if (*lathe_levels_caveat(study)) {
        char *plain = answer->headline;
        answer->headline = lathe_format("%s (%s)", plain, lathe_levels_caveat(study));
        lathe_json_set_text(answer->results, "caveat", lathe_levels_caveat(study));
        free(plain);
    }
}

static void describe_system(const lathe_levels_study *study, lathe_answer *answer) {
    lathe_json_set_text(answer->results, "system", lathe_levels_system_name(study, study->system));
    lathe_json_set_text(answer->results, "label",
                        lathe_levels_standing_label(&study->standing).text);
    hint(answer, "system", "%zu/%zu", study->system + 1, study->benchmark->systems.words.count);
    hint(answer, "min_domains", "has %zu", study->standing.domains);
    char *warning = lathe_levels_population_warning(study->benchmark);
    if (warning)
        lathe_strings_take(&answer->warnings, warning);
    if (study->standing.unmeasured == study->benchmark->scored_count)
        lathe_strings_add(&answer->warnings,
                          "No task of this system is measured, so its label says nothing. Give a "
                          "percentile, or a score with humans, human_mean or unskilled.");
    if (study->original && study->system < study->original->systems.words.count) {
        lathe_levels_standing before =
            lathe_levels_standing_of(study->original, study->system, study->criteria);
        lathe_label label = lathe_levels_standing_label(&before);
        lathe_json_set_text(answer->results, "label_before", label.text);
        lathe_strings_take(&answer->notes, lathe_format("without the what-if: %s", label.text));
    }
}

static void set_autonomy(const lathe_levels_study *study, lathe_answer *answer) {
    const lathe_levels_autonomy *intended = &lathe_levels_autonomies[study->autonomy];
    lathe_levels_capability capability = study->capability;
    const char *status =
        lathe_levels_status_names[lathe_levels_status_of(study->autonomy, capability)];
    lathe_json *results = answer->results;
    lathe_json_set_number(results, "max_likely",
                          lathe_levels_most_autonomy(LATHE_AUTONOMY_LIKELY, capability));
    lathe_json_set_number(results, "max_possible",
                          lathe_levels_most_autonomy(LATHE_AUTONOMY_POSSIBLE, capability));
    lathe_json_set_number(results, "autonomy", study->autonomy);
    lathe_json_set_text(results, "autonomy_name", intended->name);
    lathe_json_set_text(results, "status", status);
    lathe_json_set_text(results, "risks", intended->risks);
    hint(answer, "autonomy", "%s", intended->name);
}

static bool set_focus(const lathe_levels_study *study, lathe_answer *answer, lathe_error *error) {
    const lathe_levels_benchmark *b = study->benchmark;
    const char *focus = lathe_config_text(study->config, "focus");
    if (!focus)
        return true;
    long task = lathe_levels_find(&b->task_names.words, focus, "task", error);
    if (task < 0)
        return lathe_error_at(error, "focus");
    if (!lathe_levels_is_scored(&b->tasks[task]))
        return lathe_refuse(error, "focus: '%.100s' is a %s task, which is never scored", focus,
                            lathe_levels_kind_names[b->tasks[task].kind]);
    lathe_levels_grade grade = lathe_levels_grade_at(b, study->system, (size_t)task);
    const double *p = grade.percentile;
    set_levels(answer->results, "task_level", grade.level);
    if (!isnan(p[POINT]))
        set_bounds(answer->results, "task_percentile", p[LOW], p[POINT], p[HIGH]);
    lathe_label level =
        lathe_levels_span(grade.level, lathe_levels_is_measured(&grade) ? NULL : "unmeasured");
    lathe_strings_take(&answer->notes, lathe_format("%s: %s; %s%s%s", b->tasks[task].name,
                                                    level.text, lathe_levels_rule_names[grade.rule],
                                                    isnan(p[POINT]) ? "" : ": ",
                                                    lathe_levels_format(p[POINT]).text));
    return true;
}

static void set_standing(const lathe_levels_study *study, double p_breadth, lathe_json *results) {
    static const char *const shares[] = {"share_emerging", "share_competent", "share_expert",
                                         "share_virtuoso", "share_superhuman"};
    const lathe_levels_standing *s = &study->standing;
    set_levels(results, "narrow_level", s->narrow);
    set_levels(results, "breadth_level", s->breadth);
    set_levels(results, "general_level", s->general);
    lathe_json_set_number(results, "meta_level", s->meta[POINT]);
    for (int level = 1; level < LATHE_LEVELS_COUNT; level++)
        lathe_json_set_number(results, shares[level - 1], s->shares.at_least[level]);
    lathe_json_set_number(results, "p_breadth", p_breadth);
    lathe_json_set_number(results, "systems", (double)study->benchmark->systems.words.count);
    lathe_json_set_number(results, "tasks", (double)study->benchmark->scored_count);
    lathe_json_set_number(results, "unmeasured", (double)s->unmeasured);
    lathe_json_set_number(results, "domains", (double)s->domains);
}

static void note_standing(const lathe_levels_study *study, double p_breadth, lathe_strings *notes) {
    const lathe_levels_standing *s = &study->standing;
    lathe_strings_take(notes,
                       lathe_format("general: %s", lathe_levels_general_span(study, s).text));
    lathe_strings_take(notes,
                       lathe_format("best task: %s", lathe_levels_span(s->narrow, NULL).text));
    lathe_strings_take(notes,
                       lathe_format("breadth: %s", lathe_levels_span(s->breadth, NULL).text));
    if (s->breadth[POINT])
        lathe_strings_take(notes, lathe_format("  in %s%% of resamples",
                                               lathe_levels_format(100 * p_breadth).text));
    lathe_levels_status status = lathe_levels_status_of(study->autonomy, study->capability);
    lathe_strings_take(notes, lathe_format("autonomy: %s is %s",
                                           lathe_levels_autonomies[study->autonomy].name,
                                           lathe_levels_status_names[status]));
    lathe_strings gaps = lathe_levels_gaps(study->benchmark, study->system, study->criteria);
    if (gaps.count && s->general[POINT] < LATHE_LEVELS_TOP)
        lathe_strings_add(notes, gaps.items[0]);
    lathe_strings_free(&gaps);
}

static bool classify(const lathe_levels_study *study, lathe_answer *answer, lathe_error *error) {
    double p_breadth =
        lathe_levels_p_breadth(study, study->system, study->standing.breadth[POINT], error);
    if (isnan(p_breadth))
        return false;
    answer->headline = lathe_format("%s: %s", lathe_levels_system_name(study, study->system),
                                    lathe_levels_standing_label(&study->standing).text);
    describe_system(study, answer);
    set_standing(study, p_breadth, answer->results);
    set_autonomy(study, answer);
    if (!set_focus(study, answer, error))
        return false;
    note_standing(study, p_breadth, &answer->notes);
    return true;
}

static bool audit(const lathe_levels_study *study, lathe_answer *answer, lathe_error *error) {
    (void)error;
    lathe_levels_audit found = lathe_levels_audit_of(study->benchmark, study->criteria.min_domains);
    for (int i = 0; i < LATHE_LEVELS_PRINCIPLES; i++) {
        const lathe_levels_finding *finding = &found.findings[i];
        const char *verdict = lathe_levels_verdict_names[finding->verdict];
        lathe_json_set_text(answer->results, finding->name, verdict);
        if (finding->verdict != LATHE_VERDICT_PASS)
            lathe_strings_take(&answer->notes,
                               lathe_format("%s: %s; %s", finding->name, verdict, finding->found));
    }
    lathe_json_set_number(answer->results, "passed", found.passed);
    lathe_json_set_number(answer->results, "failed", found.failed);
    answer->headline = lathe_format("%d pass, %d fail, %d unknown", found.passed, found.failed,
                                    LATHE_LEVELS_PRINCIPLES - found.passed - found.failed);
    lathe_levels_audit_free(&found);
    return true;
}

static bool autonomy(const lathe_levels_study *study, lathe_answer *answer, lathe_error *error) {
    lathe_levels_capability capability = study->capability;
    lathe_label label = lathe_levels_label(capability.narrow, capability.general);
    set_autonomy(study, answer);
    lathe_json_set_text(answer->results, "label", label.text);
    lathe_json_set_number(answer->results, "narrow_level", capability.narrow);
    lathe_json_set_number(answer->results, "general_level", capability.general);
    hint(answer, "narrow_level", "%s", lathe_levels_names[capability.narrow]);
    hint(answer, "general_level", "%s", capability.general ? label.text : "not shown");
    answer->headline = lathe_format("%s is %s", lathe_levels_autonomies[study->autonomy].name,
                                    lathe_json_get_text(answer->results, "status", ""));
    const char *system = study->benchmark ? lathe_levels_system_name(study, study->system) : NULL;
    lathe_strings_take(&answer->notes, lathe_format("for %s%s%s", system ? system : "",
                                                    system ? ": " : "", label.text));
    for (lathe_levels_status status = LATHE_AUTONOMY_LIKELY; status > LATHE_AUTONOMY_LOCKED;
         status--)
        lathe_strings_take(
            &answer->notes,
            lathe_format(
                "highest %s: %s", lathe_levels_status_names[status],
                lathe_levels_autonomies[lathe_levels_most_autonomy(status, capability)].name));
    lathe_strings_take(
        &answer->notes,
        lathe_format("risks it adds: %s", lathe_levels_autonomies[study->autonomy].risks));
    if (study->benchmark)
        describe_system(study, answer);
    return !study->benchmark || set_focus(study, answer, error);
}

static bool solve(bool (*ask)(const lathe_levels_study *, lathe_answer *, lathe_error *),
                  const lathe_config *config, const atomic_bool *cancel, lathe_answer *answer,
                  lathe_error *error) {
    lathe_levels_study study;
    bool ok = lathe_levels_study_open(&study, config, cancel, error) && ask(&study, answer, error);
    if (ok && study.benchmark)
        describe_table(&study, answer);
    lathe_levels_study_close(&study);
    return ok;
}

bool lathe_levels_solve_classify(const lathe_config *config, const atomic_bool *cancel,
                                 lathe_answer *answer, lathe_error *error) {
    return solve(classify, config, cancel, answer, error);
}

bool lathe_levels_solve_audit(const lathe_config *config, const atomic_bool *cancel,
                              lathe_answer *answer, lathe_error *error) {
    return solve(audit, config, cancel, answer, error);
}

bool lathe_levels_solve_autonomy(const lathe_config *config, const atomic_bool *cancel,
                                 lathe_answer *answer, lathe_error *error) {
    return solve(autonomy, config, cancel, answer, error);
}
