/* Levels of AGI (Morris et al., ICML 2024): three calculators over a table of results. */
#include "methods/levels/answers.h"
#include "methods/levels/editors.h"
#include "methods/levels/views.h"
#include "run/run.h"

enum { FIELD = LATHE_ESSENTIAL | LATHE_LIVE };

static const char data_help[] = "a CSV, TSV or JSONL table with a row for each system and task";

static const lathe_param data_params[] = {
    {"data", LATHE_INPUT, LATHE_LEVELS_BUILT_IN, data_help, LATHE_ESSENTIAL,
     .choices = LATHE_LEVELS_BUILT_IN},
    {0},
};

static const lathe_param capability_params[] = {
    {"narrow_level", LATHE_INTEGER, "0", "the level on the system's best task", LATHE_ESSENTIAL,
     .range = "[0,5]", .yields_to = "data"},
    {"general_level", LATHE_INTEGER, "0", "the level on most tasks, metacognitive ones included",
     LATHE_ESSENTIAL, .range = "[0,5]", .yields_to = "data"},
    {"data", LATHE_INPUT, NULL, "a table to take both levels from, as levels.classify would",
     .choices = LATHE_LEVELS_BUILT_IN},
    {0},
};

static const lathe_param table_params[] = {
    {"humans", LATHE_INPUT, .help = "a table of task and score, with a row for each person"},
    {"what_if", LATHE_TEXT, NULL, "cells to change: TASK=95; SYSTEM:TASK.COLUMN=VALUE",
     .flags = FIELD},
    {"min_domains", LATHE_INTEGER, "5", "the cognitive domains that generality needs", FIELD,
     .range = "[0,1e9]"},
    {0},
};

static const lathe_param system_params[] = {
    {"system", LATHE_TEXT, NULL, "the system to rate or to edit, by name", FIELD,
     .automatic = "the first"},
    {0},
};

static const lathe_param rating_params[] = {
    {"most", LATHE_NUMBER, "0.5", "a level needs more than this share of the tasks", FIELD,
     .range = "[0,1]"},
    {"autonomy", LATHE_INTEGER, NULL, "the intended autonomy: 0 No AI to 5 Agent", FIELD,
     .range = "[0,5]", .automatic = "max_likely"},
    {"focus", LATHE_TEXT, NULL, "a task whose level and percentile to give", .flags = LATHE_LIVE},
    {"bootstrap", LATHE_INTEGER, "2000", "resamples of the domains, for p_breadth", LATHE_LOG,
     .range = "[1,1e6]"},
    {0},
};

static const lathe_param out_params[] = {
    {"out", LATHE_OUTPUT, .help = "a folder that gets a copy of the run's files"},
    {0},
};

static bool is_given(const lathe_config *config, const char *key) {
    return lathe_config_has(config, key) && lathe_json_get(config->given, key);
}

static bool prepare(lathe_config *config, lathe_error *error) {
    static const char *const levels[] = {"narrow_level", "general_level"};
    static const char *const of_tables[] = {"humans", "system", "what_if", "focus"};
    for (size_t i = 0; i < LATHE_COUNT(levels); i++)
        if (is_given(config, levels[i]) && is_given(config, "data"))
            return lathe_refuse(error, "%s: give either %s or data, not both", levels[i],
                                levels[i]);
    for (size_t i = 0; i < LATHE_COUNT(of_tables); i++)
        if (is_given(config, of_tables[i]) &&
            !(i ? lathe_config_has(config, "data") : is_given(config, "data")))
            return lathe_refuse(error, "data: is needed with %s", of_tables[i]);
    return true;
}

/* Views. */

static const struct {
    const char *name;
    lathe_levels_maker *make;
} makers[] = {
    {"matrix", lathe_levels_matrix},         {"tasks", lathe_levels_bars},
    {"gaps", lathe_levels_gaps_text},        {"systems", lathe_levels_systems_table},
    {"evidence", lathe_levels_tasks_table},  {"autonomy", lathe_levels_autonomy_table},
    {"audit", lathe_levels_audit_table},     {"changes", lathe_levels_changes_table},
    {"table", lathe_levels_sheet_table},     {"report", lathe_levels_report},
    {"remedies", lathe_levels_audit_report}, {"register", lathe_levels_risk_register},
};

static lathe_view *make_view(const lathe_levels_study *study, const char *name,
                             lathe_error *error) {
    for (size_t i = 0; i < LATHE_COUNT(makers); i++)
        if (lathe_same(makers[i].name, name))
            return makers[i].make(study, error);
    lathe_fail(error, LATHE_FAILED, "there is no view '%s'", name);
    return NULL;
}

/* A run keeps its views, so that they still agree with its results once the table has changed. */
static char *kept_path(const char *dir, const char *view) {
    return lathe_format("%s/kept/%s.json", dir, view);
}

static lathe_view *compute(const lathe_inspection *request, lathe_error *error) {
    lathe_view *view = NULL;
    if (request->dir) {
        char *path = kept_path(request->dir, request->view);
        lathe_json *kept = lathe_json_load(path, error);
        view = kept ? lathe_view_from_json(kept, error) : NULL;
        lathe_json_free(kept);
        free(path);
        return view;
    }
    lathe_levels_study study;
    if (lathe_levels_study_open(&study, request->config, request->cancel, error))
        view = make_view(&study, request->view, error);
    lathe_levels_study_close(&study);
    return view;
}

static bool keep_view(lathe_run *run, const lathe_levels_study *study, const char *name) {
    lathe_error *error = lathe_run_error(run);
    lathe_view *view = make_view(study, name, error);
    lathe_json *json = view ? lathe_view_to_json(view) : NULL;
    char *path = kept_path(lathe_run_dir(run), name), *folder = lathe_path_parent(path);
    bool ok = json && lathe_folder_make(folder, error) &&
              lathe_json_save(json, path, LATHE_WRITE_QUICK, error);
    free(folder);
    free(path);
    lathe_json_free(json);
    lathe_view_free(view);
    return ok;
}

static bool answer_and_keep(lathe_run *run) {
    if (!lathe_run_calculator(run))
        return false;
    const lathe_config *config = lathe_run_config(run);
    lathe_levels_study study;
    bool ok = lathe_levels_study_open(&study, config, lathe_run_context(run)->cancel,
                                      lathe_run_error(run));
    for (const lathe_view_spec *spec = config->task->views; ok && spec->name; spec++)
        ok = keep_view(run, &study, spec->name);
    lathe_levels_study_close(&study);
    return ok;
}

/* Tasks. */

static void run_classify(lathe_run *run) {
    if (!answer_and_keep(run))
        return;
    lathe_artifact_view(run, "report", "report.md", "report");
    lathe_artifact_view(run, "matrix", "matrix.png", "matrix");
    lathe_artifact_view(run, "tasks", "tasks.csv", "evidence");
    lathe_artifact_view(run, "systems", "systems.csv", "systems");
    if (lathe_config_has(lathe_run_config(run), "what_if"))
        lathe_artifact_view(run, "table", "what-if.csv", "table");
}

static void run_audit(lathe_run *run) {
    if (!answer_and_keep(run))
        return;
    lathe_buffer header = {0};
    for (int field = 0; field < LATHE_FIELD_COUNT; field++)
        lathe_buffer_format(&header, "%s%c", lathe_levels_field_names[field],
                            field + 1 < LATHE_FIELD_COUNT ? ',' : '\n');
    lathe_artifact_view(run, "report", "audit.md", "remedies");
    lathe_artifact_text(run, "template", "template.csv", header.data);
    lathe_buffer_free(&header);
}

static void run_autonomy(lathe_run *run) {
    if (answer_and_keep(run))
        lathe_artifact_view(run, "report", "risks.md", "register");
}

static lathe_json *settings_among(const lathe_config *config, const char *keys) {
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (value, config->values)
        if (lathe_listed(keys, value->key) &&
            (is_given(config, value->key) || lathe_same(value->key, "data")))
            lathe_json_set(settings, value->key, lathe_json_copy(value));
    return settings;
}

static lathe_json *table_settings(const lathe_config *config, const lathe_json *results,
                                  const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    return settings_among(config, "data,humans,what_if,min_domains,system");
}

static lathe_json *rating_settings(const lathe_config *config, const lathe_json *results,
                                   const lathe_json *artifacts) {
    (void)results, (void)artifacts;
    return settings_among(config, "data,humans,what_if,min_domains,system,most,autonomy");
}

static const lathe_task classify_task = {
    .name = "levels.classify",
    .summary = "place systems in the matrix of performance and generality, from a table of results",
    .params = (const lathe_param *const[]){data_params, system_params, table_params, rating_params,
                                           out_params, NULL},
    .views =
        (const lathe_view_spec[]){
            {"matrix", "matrix", .overview = true, .compute = compute},
            {"tasks", "tasks", .overview = true, .compute = compute,
             .editor = &lathe_levels_bar_editor},
            {"gaps", "gaps", .compute = compute},
            {"audit", "audit", .compute = compute},
            {"autonomy", "autonomy", .compute = compute},
            {"changes", "changes", .compute = compute, .actions = lathe_levels_change_actions},
            {"table", "table, with any what-if", .compute = compute,
             .editor = &lathe_levels_cell_editor},
            {"report", "report", .compute = compute},
            {"systems", "systems", .compute = compute},
            {"evidence", "evidence", .compute = compute},
            {0},
        },
    .headline = "general_level",
    .higher_is_better = true,
    .prepare = prepare,
    .run = run_classify,
    .calculator =
        &(const lathe_calculator){
            .solve = lathe_levels_solve_classify,
            .fields = "data,system,most,min_domains,autonomy,what_if",
            .focus = "system",
            .report = "report",
            .exports = "table,systems,evidence",
        },
    .handoffs = (const lathe_handoff[]){{"levels.audit", "audit the benchmark", table_settings},
                                        {"levels.autonomy", "list the risks", rating_settings},
                                        {0}},
};

static const lathe_task audit_task = {
    .name = "levels.audit",
    .summary = "check a benchmark against the six principles, with a remedy for each fault",
    .params =
        (const lathe_param *const[]){data_params, table_params, system_params, out_params, NULL},
    .views = (const lathe_view_spec[]){{"audit", "audit", .overview = true, .compute = compute},
                                       {"remedies", "remedies", .compute = compute},
                                       {"table", "table, with any what-if", .compute = compute,
                                        .editor = &lathe_levels_cell_editor},
                                       {0}},
    .headline = "passed",
    .higher_is_better = true,
    .prepare = prepare,
    .run = run_audit,
    .calculator =
        &(const lathe_calculator){
            .solve = lathe_levels_solve_audit,
            .fields = "data,humans,min_domains,what_if",
            .focus = "data",
            .report = "remedies",
            .exports = "table",
        },
    .handoffs =
        (const lathe_handoff[]){{"levels.classify", "rate the systems", table_settings}, {0}},
};

static const lathe_task autonomy_task = {
    .name = "levels.autonomy",
    .summary = "the levels of autonomy that a system's capability unlocks, and their risks",
    .params = (const lathe_param *const[]){capability_params, system_params, table_params,
                                           rating_params, out_params, NULL},
    .views =
        (const lathe_view_spec[]){{"autonomy", "autonomy", .overview = true, .compute = compute},
                                  {"register", "register", .overview = true, .compute = compute},
                                  {0}},
    .headline = "max_likely",
    .higher_is_better = true,
    .prepare = prepare,
    .run = run_autonomy,
    .calculator =
        &(const lathe_calculator){
            .solve = lathe_levels_solve_autonomy,
            .fields = "narrow_level,general_level,autonomy,data,system",
            .focus = "narrow_level",
            .report = "register",
        },
};

const lathe_method lathe_method_levels = {
    .name = "levels",
    .summary = "rate an AI system",
    .paper = "Levels of AGI, ICML 2024",
    .bring = "a table of how systems did on tasks, with any human reference",
    .get = "each system's level and its uncertainty, an audit, the autonomy in reach, and a report",
    .demo = "levels.classify",
    .tasks = (const lathe_task *const[]){&classify_task, &audit_task, &autonomy_task, NULL},
};
