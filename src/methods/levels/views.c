#include "methods/levels/views.h"

#include "methods/levels/audit.h"

#include <math.h>

enum { LOW = LATHE_LEVELS_LOW, POINT = LATHE_LEVELS_POINT, HIGH = LATHE_LEVELS_HIGH };
enum { COLOURED_DOMAINS = 8 }; /* with more, colours would repeat */

const char *const lathe_levels_landmarks[LATHE_LEVELS_COUNT][2] = {
    [1] = {"SHRDLU", "ChatGPT, Bard, Llama 2, Gemini"},
    [2] = {"Siri, Watson"},
    [3] = {"Grammarly, DALL-E 2"},
    [4] = {"Deep Blue, AlphaGo"},
    [5] = {"AlphaFold, AlphaZero, Stockfish"},
};

lathe_view *lathe_levels_view(const lathe_levels_study *study, lathe_view_kind kind,
                              const char *title, const char *subject) {
    lathe_buffer text = {0};
    lathe_buffer_add(&text, title);
    if (subject)
        lathe_buffer_format(&text, ": %s", subject);
    if (*lathe_levels_caveat(study))
        lathe_buffer_format(&text, " (%s)", lathe_levels_caveat(study));
    lathe_view *view = lathe_view_new(kind, text.data);
    lathe_buffer_free(&text);
    return view;
}

static lathe_view *new_table(const lathe_levels_study *study, const char *title,
                             const char *subject, const char *columns) {
    lathe_view *table = lathe_levels_view(study, LATHE_VIEW_TABLE, title, subject);
    table->columns = lathe_split(columns, ',');
    return table;
}

static void push_text(lathe_json *row, const char *text) {
    lathe_json_push(row, lathe_json_string(text));
}

static void push_number(lathe_json *row, double number) {
    lathe_json_push(row, isnan(number) ? lathe_json_null() : lathe_json_number(number));
}

static void push_levels(lathe_json *row, const int *level) {
    push_number(row, level[POINT]);
    push_number(row, level[LOW]);
    push_number(row, level[HIGH]);
}

void lathe_levels_add_texts(lathe_view *table, const char *const *texts) {
    lathe_json *row = lathe_view_add_row(table);
    for (size_t i = 0; i < table->columns.count; i++)
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): there is a text for each column
        push_text(row, texts[i]);
}

lathe_label lathe_levels_span(const int level[LATHE_LEVELS_BOUNDS], const char *zero) {
    lathe_label label;
    const char *name = zero && !level[POINT] ? zero : lathe_levels_names[level[POINT]];
    if (level[LOW] == level[HIGH])
        snprintf(label.text, sizeof label.text, "%s", name);
    else
        snprintf(label.text, sizeof label.text, "%s (%d to %d)", name, level[LOW], level[HIGH]);
    return label;
}

lathe_label lathe_levels_general_span(const lathe_levels_study *study,
                                      const lathe_levels_standing *standing) {
    bool tested = standing->domains >= study->criteria.min_domains && standing->meta_measured &&
                  !standing->general[HIGH];
    return lathe_levels_span(standing->general, tested ? NULL : "not shown");
}

lathe_label lathe_levels_standing_label(const lathe_levels_standing *standing) {
    return lathe_levels_label(standing->narrow[POINT], standing->general[POINT]);
}

lathe_view *lathe_levels_matrix(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_view *view = lathe_levels_view(study, LATHE_VIEW_LADDER, "Levels of AGI", NULL);
    lathe_view_label(view, "generality", "level");
    lathe_replace(&view->caption,
                  "Narrow is a system's best task; General is most tasks, metacognitive ones "
                  "included. Bands span what the evidence allows. Faint names are the paper's "
                  "examples of 2023 (Morris et al.); the rules that place systems are Lathe's.");
    view->columns = lathe_split("Narrow,General", ',');
    view->rows =
        lathe_split("0 Not shown,1 Emerging,2 Competent,3 Expert,4 Virtuoso,5 Superhuman", ',');
    view->notes = lathe_split("or below,unskilled,50th pct.,90th pct.,99th pct.,every human", ',');
    for (size_t system = 0; system < study->benchmark->systems.words.count; system++) {
        lathe_levels_standing s =
            lathe_levels_standing_of(study->benchmark, system, study->criteria);
        lathe_series *series =
            lathe_view_add_series(view, lathe_levels_system_name(study, system),
                                  system == study->system ? LATHE_STYLE_LINE : LATHE_STYLE_USUAL);
        lathe_series_add_band(series, 0, s.narrow[POINT], s.narrow[LOW], s.narrow[HIGH]);
        lathe_series_add_band(series, 1, s.general[POINT], s.general[LOW], s.general[HIGH]);
    }
    for (int level = 0; level < LATHE_LEVELS_COUNT; level++)
        for (int column = 0; column < 2; column++)
            if (lathe_levels_landmarks[level][column])
                lathe_view_mark(view, LATHE_MARK_POINT, column, level,
                                lathe_levels_landmarks[level][column]);
    return view;
}

static void add_bar(lathe_view *view, lathe_series *series, const lathe_levels_task *task,
                    const lathe_levels_grade *grade, bool name_domain) {
    const double *percentile = grade->percentile;
    const char *level = lathe_levels_is_measured(grade) ? lathe_levels_names[grade->level[POINT]]
                                                        : lathe_levels_rule_names[grade->rule];
    lathe_series_add_band(series, (double)view->rows.count, lathe_levels_round(percentile[POINT]),
                          lathe_levels_round(percentile[LOW]),
                          lathe_levels_round(percentile[HIGH]));
    lathe_strings_add(&view->rows, task->name);
    lathe_strings_take(&view->notes, name_domain && !lathe_same(task->domain, task->name)
                                         ? lathe_format("%s, %s", level, task->domain)
                                         : lathe_copy(level));
}

lathe_view *lathe_levels_bars(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    const lathe_levels_benchmark *b = study->benchmark;
    lathe_view *view = lathe_levels_view(study, LATHE_VIEW_BARS, "Tasks",
                                         lathe_levels_system_name(study, study->system));
    lathe_view_label(view, "task", "percentile");
    lathe_replace(&view->caption, "Grouped by domain. Whiskers span what the evidence allows; a "
                                  "task without a bar has no percentile.");
    view->y.min = 0;
    view->y.max = 100;
    bool coloured = b->domain_count > 1 && b->domain_count <= COLOURED_DOMAINS &&
                    lathe_levels_has(b->sheet, LATHE_FIELD_DOMAIN);
    lathe_series *series = coloured ? NULL : lathe_view_add_series(view, "", LATHE_STYLE_USUAL);
    for (size_t domain = 0; domain < b->domain_count; domain++) {
        if (coloured)
            series = lathe_view_add_series(view, b->tasks[b->scored[b->starts[domain]]].domain,
                                           LATHE_STYLE_USUAL);
        for (size_t i = b->starts[domain]; i < b->starts[domain + 1]; i++) {
            lathe_levels_grade grade = lathe_levels_grade_at(b, study->system, b->scored[i]);
            add_bar(view, series, &b->tasks[b->scored[i]], &grade, !coloured);
        }
    }
    for (int level = 0; level < LATHE_LEVELS_COUNT; level++)
        if (!isnan(lathe_levels_thresholds[level]))
            lathe_view_mark(view, LATHE_MARK_Y_RULE, NAN, lathe_levels_thresholds[level],
                            lathe_levels_names[level]);
    return view;
}

lathe_view *lathe_levels_gaps_text(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_view *view = lathe_levels_view(study, LATHE_VIEW_TEXT, "What blocks the next level",
                                         lathe_levels_system_name(study, study->system));
    lathe_strings gaps = lathe_levels_gaps(study->benchmark, study->system, study->criteria);
    lathe_buffer text = {0};
    /* A text view is exported as Markdown. */
    for (size_t i = 0; i < gaps.count; i++) {
        lathe_levels_markdown(&text, gaps.items[i]);
        lathe_buffer_add(&text, "\n\n");
    }
    lathe_buffer_add(&text, gaps.count ? "" : "Nothing: there is no higher level.\n");
    view->text = lathe_buffer_take(&text);
    lathe_strings_free(&gaps);
    return view;
}

lathe_view *lathe_levels_systems_table(const lathe_levels_study *study, lathe_error *error) {
    lathe_view *table = new_table(
        study, "Systems", NULL,
        "system,label,narrow_level,narrow_level_low,narrow_level_high,breadth_level,"
        "breadth_level_low,breadth_level_high,general_level,general_level_low,general_level_high,"
        "meta_level,share_emerging,share_competent,share_expert,share_virtuoso,share_superhuman,"
        "p_breadth,unmeasured,domains,max_likely,max_possible,caveat");
    for (size_t system = 0; system < study->benchmark->systems.words.count; system++) {
        lathe_levels_standing s =
            lathe_levels_standing_of(study->benchmark, system, study->criteria);
        lathe_levels_capability capability = {s.narrow[POINT], s.general[POINT]};
        double p_breadth = lathe_levels_p_breadth(study, system, s.breadth[POINT], error);
        if (isnan(p_breadth)) {
            lathe_view_free(table);
            return NULL;
        }
        lathe_json *row = lathe_view_add_row(table);
        push_text(row, lathe_levels_system_name(study, system));
        push_text(row, lathe_levels_standing_label(&s).text);
        push_levels(row, s.narrow);
        push_levels(row, s.breadth);
        push_levels(row, s.general);
        push_number(row, s.meta[POINT]);
        for (int level = 1; level < LATHE_LEVELS_COUNT; level++)
            push_number(row, s.shares.at_least[level]);
        push_number(row, p_breadth);
        push_number(row, (double)s.unmeasured);
        push_number(row, (double)s.domains);
        push_number(row, lathe_levels_most_autonomy(LATHE_AUTONOMY_LIKELY, capability));
        push_number(row, lathe_levels_most_autonomy(LATHE_AUTONOMY_POSSIBLE, capability));
        push_text(row, lathe_levels_caveat(study));
    }
    return table;
}

static void add_task_row(lathe_view *table, const lathe_levels_study *study, size_t system,
                         size_t index) {
    const lathe_levels_task *task = &study->benchmark->tasks[index];
    lathe_levels_grade grade = lathe_levels_grade_at(study->benchmark, system, index);
    bool scored = lathe_levels_is_scored(task);
    if (!scored && grade.rule == LATHE_LEVELS_ABSENT)
        return;
    lathe_json *row = lathe_view_add_row(table);
    push_text(row, lathe_levels_system_name(study, system));
    push_text(row, task->name);
    push_text(row, task->domain);
    push_text(row, lathe_levels_kind_names[task->kind]);
    push_text(row, scored ? lathe_levels_rule_names[grade.rule] : "not scored");
    const int order[] = {POINT, LOW, HIGH};
    for (int i = 0; i < LATHE_LEVELS_BOUNDS; i++)
        push_number(row, scored ? grade.percentile[order[i]] : NAN);
    for (int i = 0; i < LATHE_LEVELS_BOUNDS; i++)
        push_number(row, scored ? (double)grade.level[order[i]] : NAN);
    push_text(row, task->skilled ? "skilled" : task->population);
    push_text(row, lathe_levels_caveat(study));
}

lathe_view *lathe_levels_tasks_table(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_view *table = new_table(study, "Evidence", NULL,
                                  "system,task,domain,kind,evidence,percentile,percentile_low,"
                                  "percentile_high,level,level_low,level_high,population,caveat");
    for (size_t system = 0; system < study->benchmark->systems.words.count; system++)
        for (size_t task = 0; task < study->benchmark->task_names.words.count; task++)
            add_task_row(table, study, system, task);
    return table;
}

lathe_view *lathe_levels_autonomy_table(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_label label = lathe_levels_label(study->capability.narrow, study->capability.general);
    lathe_view *table =
        new_table(study, "Autonomy",
                  study->benchmark ? lathe_levels_system_name(study, study->system) : label.text,
                  "autonomy,status,who leads,risks it adds");
    lathe_replace(&table->caption, "Capability unlocks a level of autonomy, and does not dictate "
                                   "it. A level also carries the risks of those before it.");
    for (int level = 0; level < LATHE_LEVELS_COUNT; level++) {
        const lathe_levels_autonomy *row = &lathe_levels_autonomies[level];
        char *name =
            lathe_format("%d %s%s", level, row->name, level == study->autonomy ? " (aim)" : "");
        const char *status =
            lathe_levels_status_names[lathe_levels_status_of(level, study->capability)];
        lathe_levels_add_texts(table, (const char *[]){name, status, row->leader, row->risks});
        free(name);
    }
    return table;
}

lathe_view *lathe_levels_audit_table(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    lathe_view *table = new_table(study, "Audit", NULL, "principle,verdict,found");
    lathe_replace(&table->caption, "The principles are the paper's, and the tests are Lathe's.");
    lathe_levels_audit audit = lathe_levels_audit_of(study->benchmark, study->criteria.min_domains);
    for (int i = 0; i < LATHE_LEVELS_PRINCIPLES; i++) {
        const lathe_levels_finding *f = &audit.findings[i];
        lathe_levels_add_texts(
            table, (const char *[]){f->name, lathe_levels_verdict_names[f->verdict], f->found});
    }
    lathe_levels_audit_free(&audit);
    return table;
}

static lathe_label level_in_row(const lathe_levels_benchmark *b, size_t row) {
    if (row >= b->sheet->rows)
        return (lathe_label){"absent"};
    if (!lathe_levels_is_scored(&b->tasks[b->rows[row].task]))
        return (lathe_label){"not scored"};
    const lathe_levels_grade *grade = &b->rows[row].grade;
    return lathe_levels_is_measured(grade) ? lathe_levels_span(grade->level, NULL)
                                           : (lathe_label){"unmeasured"};
}

lathe_view *lathe_levels_changes_table(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    const lathe_levels_sheet *sheet = study->benchmark->sheet;
    lathe_view *table =
        new_table(study, "Changed cells", NULL, "system,task,column,was,now,level was,level now");
    lathe_replace(&table->caption,
                  "Edit a bar of the tasks or a cell of the table, or set what_if to "
                  "TASK=PERCENTILE or SYSTEM:TASK.COLUMN=VALUE, "
                  "with ; between edits and + before a new name.");
    for (size_t i = 0; study->original && i < sheet->change_count; i++) {
        const lathe_levels_change *change = &sheet->changes[i];
        lathe_label was = level_in_row(study->original, change->row);
        lathe_label now = level_in_row(study->benchmark, change->row);
        lathe_levels_add_texts(
            table, (const char *[]){lathe_levels_cell(sheet, change->row, LATHE_FIELD_SYSTEM),
                                    lathe_levels_cell(sheet, change->row, LATHE_FIELD_TASK),
                                    lathe_levels_field_names[change->field], change->before,
                                    lathe_levels_cell(sheet, change->row, change->field), was.text,
                                    now.text});
    }
    return table;
}

lathe_view *lathe_levels_sheet_table(const lathe_levels_study *study, lathe_error *error) {
    (void)error;
    const lathe_levels_sheet *sheet = study->benchmark->sheet;
    lathe_view *table = new_table(study, "Table", NULL, NULL);
    lathe_replace(&table->caption, "Its CSV, with any what-if in it, can be read again as data.");
    /* The columns that name a row come first. */
    size_t *order = lathe_alloc(sheet->names.count, sizeof *order), count = 2;
    order[0] = (size_t)sheet->column_of[LATHE_FIELD_SYSTEM];
    order[1] = (size_t)sheet->column_of[LATHE_FIELD_TASK];
    for (size_t column = 0; column < sheet->names.count; column++)
        if (column != order[0] && column != order[1])
            order[count++] = column;
    for (size_t column = 0; column < count; column++)
        lathe_strings_add(&table->columns, sheet->names.items[order[column]]);
    for (size_t i = 0; i < sheet->rows; i++) {
        lathe_json *row = lathe_view_add_row(table);
        for (size_t column = 0; column < count; column++)
            push_text(row, sheet->columns[order[column]].items[i]);
    }
    free(order);
    return table;
}
