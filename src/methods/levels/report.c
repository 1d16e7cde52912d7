/* The three Markdown reports. A user's text reaches them only through lathe_levels_markdown. */
#include "base/escape.h"
#include "methods/levels/audit.h"
#include "methods/levels/views.h"
#include "run/reporting.h"

#include <ctype.h>
#include <math.h>

enum { LOW = LATHE_LEVELS_LOW, POINT = LATHE_LEVELS_POINT, HIGH = LATHE_LEVELS_HIGH };

static const char source[] =
    "The levels, the six principles and the autonomy table are from Morris et al., \"Levels of AGI "
    "for Operationalizing Progress on the Path to AGI\", ICML 2024. That paper gives no procedure. "
    "Every rule that turns a table into a level or a verdict is Lathe's own.\n";

static const char rules[] =
    "- Levels are against adults who have the skill: 1 Emerging (an unskilled person or a little "
    "better), 2 Competent (50th percentile), 3 Expert (90th), 4 Virtuoso (99th; later called "
    "Exceptional), 5 Superhuman (better than every human).\n"
    "- A task's level comes from the first of these that it has: a score beyond the best human's, "
    "which alone gives level 5; a stated percentile; a sample of people, with an exact 95% "
    "interval; their mean and standard deviation, taken as normal; their mean alone, which shows "
    "Competent at most; an unskilled person's score.\n"
    "- Under the 50th percentile, a task is Emerging if its score reaches an unskilled person's. "
    "Without that reference it is taken as Emerging, with a low bound of 0.\n"
    "- A task that is absent, contaminated or without evidence counts as level 0, with a high "
    "bound of 5. Physical and process rows are never scored.\n"
    "- Domains weigh equally, and tasks equally within a domain.\n"
    "- Figures in brackets are the lowest and highest that the evidence allows. Generality that "
    "was not tested is \"not shown\", which does not mean that it is absent.\n";

void lathe_levels_markdown(lathe_buffer *out, const char *text) {
    lathe_buffer escaped = {0};
    lathe_escape_markdown(&escaped, text);
    for (size_t i = 0; i < escaped.length; i++) {
        const char *at = escaped.data + i;
        bool inside_word = i && lathe_starts_with(at, "\\_") && isalnum((unsigned char)at[-1]) &&
                           isalnum((unsigned char)at[2]);
        if (!inside_word)
            lathe_buffer_char(out, *at);
    }
    lathe_buffer_free(&escaped);
}

/* `before` and `after` are Markdown. */
static void add_text(lathe_buffer *out, const char *before, const char *text, const char *after) {
    lathe_buffer_add(out, before);
    lathe_levels_markdown(out, text);
    lathe_buffer_add(out, after);
}

static void add_bullets(lathe_buffer *out, const lathe_strings *items) {
    for (size_t i = 0; i < items->count; i++)
        add_text(out, i ? "- " : "\n- ", items->items[i], "\n");
}

/* Frees `table`. */
static void add_table(lathe_buffer *out, lathe_view *table) {
    size_t width = table->columns.count;
    for (size_t column = 0; column < width; column++)
        add_text(out, column ? " " : "\n| ", table->columns.items[column], " |");
    for (size_t column = 0; column < width; column++)
        lathe_buffer_add(out, column ? "---|" : "\n|---|");
    LATHE_JSON_EACH (row, table->cells)
        for (size_t column = 0; column < width; column++)
            add_text(out, column ? " " : "\n| ", lathe_json_to_text(lathe_json_at(row, column), ""),
                     " |");
    lathe_buffer_char(out, '\n');
    lathe_view_free(table);
}

static lathe_view *begin(lathe_buffer *out, const lathe_levels_study *study, const char *title) {
    lathe_view *view = lathe_levels_view(study, LATHE_VIEW_TEXT, title, NULL);
    const lathe_levels_benchmark *b = study->benchmark;
    const char *humans = lathe_config_text(study->config, "humans");
    add_text(out, "# ", view->title, "\n");
    if (!b)
        return view;
    if (study->made_up)
        lathe_buffer_add(out, "\n**The systems and all their figures are made-up.**");
    else
        add_text(out, "\nFrom ", lathe_path_name(b->sheet->path), ".");
    if (humans)
        add_text(out, " People's scores are from ", lathe_path_name(humans), ".");
    lathe_buffer_format(out, " Systems: %zu. Scored tasks: %zu. Domains: %zu.\n",
                        b->systems.words.count, b->scored_count, b->domain_count);
    add_bullets(out, &b->notes);
    if (study->original) {
        lathe_buffer_add(out, "\n**This is a what-if.** These cells were changed, not measured:\n");
        add_table(out, lathe_levels_changes_table(study, NULL));
    }
    return view;
}

static void add_matrix(lathe_buffer *out, const lathe_levels_study *study,
                       const lathe_levels_standing *standings) {
    lathe_view *table = lathe_table_view(NULL, "level,Narrow,General,the paper's examples (2023)");
    for (int level = LATHE_LEVELS_TOP; level >= 0; level--) {
        lathe_strings names[2] = {{0}, {0}};
        for (size_t system = 0; system < study->benchmark->systems.words.count; system++) {
            if (standings[system].narrow[POINT] == level)
                lathe_strings_add(&names[0], lathe_levels_system_name(study, system));
            if (standings[system].general[POINT] == level)
                lathe_strings_add(&names[1], lathe_levels_system_name(study, system));
        }
        const char *const *examples = lathe_levels_landmarks[level];
        char *cells[] = {lathe_format("%d %s%s", level, lathe_levels_names[level],
                                      level ? "" : ", or not shown"),
                         lathe_strings_join(&names[0], ", "), lathe_strings_join(&names[1], ", "),
                         lathe_format("%s%s%s", examples[0] ? examples[0] : "",
                                      examples[1] ? "; general: " : "",
                                      examples[1] ? examples[1] : "")};
        lathe_levels_add_texts(table, (const char *const *)cells);
        for (size_t i = 0; i < LATHE_COUNT(cells); i++)
            free(cells[i]);
        lathe_strings_free(&names[0]);
        lathe_strings_free(&names[1]);
    }
    add_table(out, table);
}

static bool add_summary(lathe_buffer *out, const lathe_levels_study *study,
                        const lathe_levels_standing *standings, lathe_error *error) {
    lathe_view *table = lathe_table_view(
        NULL, "system,label,best task,breadth,resamples reaching it,metacognition,general");
    double p_breadth = 0;
    for (size_t system = 0; system < study->benchmark->systems.words.count && !isnan(p_breadth);
         system++) {
        const lathe_levels_standing *s = &standings[system];
        p_breadth = lathe_levels_p_breadth(study, system, s->breadth[POINT], error);
        char *percent = lathe_format("%s%%", lathe_levels_format(100 * p_breadth).text);
        lathe_levels_add_texts(
            table, (const char *[]){
                       lathe_levels_system_name(study, system), lathe_levels_standing_label(s).text,
                       lathe_levels_span(s->narrow, NULL).text,
                       lathe_levels_span(s->breadth, NULL).text, s->breadth[POINT] ? percent : "",
                       lathe_levels_span(s->meta, s->meta_measured ? NULL : "not shown").text,
                       lathe_levels_general_span(study, s).text});
        free(percent);
    }
    add_table(out, table);
    return !isnan(p_breadth);
}

static void add_evidence_row(lathe_view *table, const lathe_levels_task *task,
                             const lathe_levels_grade *grade) {
    const double *p = grade->percentile;
    bool scored = lathe_levels_is_scored(task);
    lathe_buffer percentile = {0};
    lathe_buffer_add(&percentile, scored ? lathe_levels_format(p[POINT]).text : "");
    if (scored && p[LOW] < p[HIGH])
        lathe_buffer_format(&percentile, " (%s to %s)", lathe_levels_format(p[LOW]).text,
                            lathe_levels_format(p[HIGH]).text);
    lathe_label level =
        lathe_levels_span(grade->level, lathe_levels_is_measured(grade) ? NULL : "unmeasured");
    lathe_levels_add_texts(
        table, (const char *[]){task->domain, task->name, lathe_levels_kind_names[task->kind],
                                lathe_buffer_text(&percentile), scored ? level.text : "not scored",
                                scored ? lathe_levels_rule_names[grade->rule] : "",
                                task->skilled ? "skilled" : task->population});
    lathe_buffer_free(&percentile);
}

static void add_evidence(lathe_buffer *out, const lathe_levels_benchmark *b, size_t system) {
    lathe_view *table =
        lathe_table_view(NULL, "domain,task,kind,percentile,level,evidence,population");
    for (size_t i = 0; i < b->scored_count; i++) {
        lathe_levels_grade grade = lathe_levels_grade_at(b, system, b->scored[i]);
        add_evidence_row(table, &b->tasks[b->scored[i]], &grade);
    }
    for (size_t task = 0; task < b->task_names.words.count; task++) {
        lathe_levels_grade grade = lathe_levels_grade_at(b, system, task);
        if (!lathe_levels_is_scored(&b->tasks[task]) && grade.rule != LATHE_LEVELS_ABSENT)
            add_evidence_row(table, &b->tasks[task], &grade);
    }
    add_table(out, table);
}

static void add_reach(lathe_buffer *out, lathe_levels_capability capability) {
    int likely = lathe_levels_most_autonomy(LATHE_AUTONOMY_LIKELY, capability);
    int possible = lathe_levels_most_autonomy(LATHE_AUTONOMY_POSSIBLE, capability);
    lathe_buffer_format(out,
                        "\nThe highest likely autonomy is %d (%s), and the highest possible is %d "
                        "(%s).\n",
                        likely, lathe_levels_autonomies[likely].name, possible,
                        lathe_levels_autonomies[possible].name);
}

static void add_system(lathe_buffer *out, const lathe_levels_study *study, size_t system,
                       const lathe_levels_standing *s) {
    add_text(out, "\n## ", lathe_levels_system_name(study, system), ": ");
    lathe_buffer_format(out, "%s\n\nShare of the tasks, weighted by domain, at each level or above",
                        lathe_levels_standing_label(s).text);
    for (int level = 1; level < LATHE_LEVELS_COUNT; level++)
        lathe_buffer_format(out, "%s %s %s%%", level > 1 ? "," : ":", lathe_levels_names[level],
                            lathe_format_short(100 * s->shares.at_least[level], 3).text);
    lathe_buffer_add(out, ".\n");
    add_reach(out, (lathe_levels_capability){s->narrow[POINT], s->general[POINT]});
    lathe_strings gaps = lathe_levels_gaps(study->benchmark, system, study->criteria);
    lathe_buffer_add(out, gaps.count ? "\n### What blocks the next level\n" : "");
    add_bullets(out, &gaps);
    lathe_strings_free(&gaps);
    lathe_buffer_add(out, "\n### Evidence\n");
    add_evidence(out, study->benchmark, system);
}

static void add_offenders(lathe_buffer *out, const lathe_levels_sheet *sheet,
                          const lathe_levels_finding *finding) {
    lathe_view *table = lathe_table_view(NULL, "line,system,task,kind,population");
    for (size_t i = 0; i < finding->offender_count; i++) {
        size_t row = finding->offenders[i];
        lathe_label line = lathe_format_exact((double)sheet->lines[row]);
        lathe_levels_add_texts(
            table, (const char *[]){sheet->lines[row] ? line.text : "what-if",
                                    lathe_levels_cell(sheet, row, LATHE_FIELD_SYSTEM),
                                    lathe_levels_cell(sheet, row, LATHE_FIELD_TASK),
                                    lathe_levels_cell(sheet, row, LATHE_FIELD_KIND),
                                    lathe_levels_cell(sheet, row, LATHE_FIELD_POPULATION)});
    }
    add_table(out, table);
}

static void add_audit(lathe_buffer *out, const lathe_levels_study *study, bool with_rows) {
    add_table(out, lathe_levels_audit_table(study, NULL));
    lathe_levels_audit audit = lathe_levels_audit_of(study->benchmark, study->criteria.min_domains);
    for (int i = 0; i < LATHE_LEVELS_PRINCIPLES; i++) {
        const lathe_levels_finding *finding = &audit.findings[i];
        bool passes = finding->verdict == LATHE_VERDICT_PASS;
        if (passes && !with_rows)
            continue;
        add_text(out, with_rows ? "\n## " : "\n### ", finding->name, ": ");
        lathe_buffer_add(out, lathe_levels_verdict_names[finding->verdict]);
        add_text(out, "\n\n", finding->principle, "\n");
        if (passes)
            continue;
        add_text(out, "\nRemedy: ", finding->remedy, "\n");
        if (with_rows && finding->offender_count)
            add_offenders(out, study->benchmark->sheet, finding);
    }
    lathe_levels_audit_free(&audit);
}

static void add_assumptions(lathe_buffer *out, const lathe_levels_study *study) {
    lathe_buffer_format(out, "\n## Assumptions\n\n%s", source);
    if (!study->benchmark)
        return;
    lathe_buffer_format(
        out,
        "\n%s- Breadth is the highest level reached on over %s%% of the weight, or on all of it. "
        "Metacognition is the same for the tasks of learning, help seeking and theory of mind.\n"
        "- The general level is the lower of those two, given measured cognitive tasks in at least "
        "%zu domains.\n- Resamples draw the domains again with replacement, %lld times.\n",
        rules, lathe_format_short(100 * study->criteria.most, 6).text, study->criteria.min_domains,
        (long long)lathe_config_int(study->config, "bootstrap"));
}

lathe_view *lathe_levels_report(const lathe_levels_study *study, lathe_error *error) {
    size_t systems = study->benchmark->systems.words.count;
    lathe_levels_standing *standings = lathe_alloc(systems, sizeof *standings);
    for (size_t system = 0; system < systems; system++)
        standings[system] = lathe_levels_standing_of(study->benchmark, system, study->criteria);
    lathe_buffer out = {0};
    lathe_view *view = begin(&out, study, "Levels of AGI");
    lathe_buffer_add(&out, "\n## Matrix\n");
    add_matrix(&out, study, standings);
    bool ok = add_summary(&out, study, standings, error);
    for (size_t system = 0; ok && system < systems; system++) {
        add_system(&out, study, system, &standings[system]);
        ok = lathe_still_wanted(study->cancel, error);
    }
    lathe_buffer_add(&out, "\n## Audit of the benchmark\n");
    add_audit(&out, study, false);
    add_text(&out, "\n## Autonomy for ", lathe_levels_system_name(study, study->system), "\n");
    add_table(&out, lathe_levels_autonomy_table(study, NULL));
    add_assumptions(&out, study);
    view->text = lathe_buffer_take(&out);
    free(standings);
    if (!ok)
        lathe_view_free(view);
    return ok ? view : NULL;
}

lathe_view *lathe_levels_audit_report(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_buffer out = {0};
    lathe_view *view = begin(&out, study, "Audit of a benchmark");
    add_audit(&out, study, true);
    lathe_buffer_format(&out, "\n## Assumptions\n\n%s", source);
    view->text = lathe_buffer_take(&out);
    return view;
}

static void add_risks(lathe_buffer *out, int intended) {
    lathe_view *table = lathe_table_view(NULL, "risk,from level,owner,mitigation");
    for (int level = intended; level > 0; level--) {
        lathe_strings risks = lathe_split(lathe_levels_autonomies[level].risks, ';');
        char *from = lathe_format("%d %s", level, lathe_levels_autonomies[level].name);
        for (size_t i = 0; i < risks.count; i++)
            lathe_levels_add_texts(table, (const char *[]){risks.items[i], from, "", ""});
        free(from);
        lathe_strings_free(&risks);
    }
    lathe_buffer_add(out, intended ? "\nThe risks of that level and of those below it:\n"
                                   : "\nThat level adds no risk.\n");
    add_table(out, table);
}

lathe_view *lathe_levels_risk_register(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_levels_capability capability = study->capability;
    lathe_buffer out = {0};
    lathe_view *view = begin(&out, study, "Risk register");
    add_text(&out, "\nRated: ",
             study->benchmark ? lathe_levels_system_name(study, study->system) : "a system", ", ");
    lathe_buffer_format(
        &out,
        "as %s (narrow level %d, general level %d). The intended autonomy is %d (%s), which is "
        "**%s**.\n",
        lathe_levels_label(capability.narrow, capability.general).text, capability.narrow,
        capability.general, study->autonomy, lathe_levels_autonomies[study->autonomy].name,
        lathe_levels_status_names[lathe_levels_status_of(study->autonomy, capability)]);
    add_risks(&out, study->autonomy);
    lathe_buffer_add(&out, "\n## Levels of autonomy\n");
    add_reach(&out, capability);
    add_table(&out, lathe_levels_autonomy_table(study, NULL));
    add_assumptions(&out, study);
    view->text = lathe_buffer_take(&out);
    return view;
}
