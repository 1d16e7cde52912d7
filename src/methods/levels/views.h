/* What a study looks like. The reports are made of these same tables, set as Markdown. */
#ifndef LATHE_METHODS_LEVELS_VIEWS_H
#define LATHE_METHODS_LEVELS_VIEWS_H

#include "methods/levels/study.h"
#include "run/view.h"

/* NULL after a failure. */
typedef lathe_view *lathe_levels_maker(const lathe_levels_study *study, lathe_error *error);

/* Of all systems. */
lathe_levels_maker lathe_levels_matrix, lathe_levels_systems_table, lathe_levels_tasks_table;
/* Of the chosen one. */
lathe_levels_maker lathe_levels_bars, lathe_levels_gaps_text, lathe_levels_autonomy_table;
/* Of the benchmark: its audit, what the what-if changed, and its cells with those changes. */
lathe_levels_maker lathe_levels_audit_table, lathe_levels_changes_table, lathe_levels_sheet_table;
/* Markdown. */
lathe_levels_maker lathe_levels_report, lathe_levels_audit_report, lathe_levels_risk_register;

/* A view whose title is "TITLE: SUBJECT (made-up)"; `subject` may be NULL. */
lathe_view *lathe_levels_view(const lathe_levels_study *study, lathe_view_kind kind,
                              const char *title, const char *subject);
/* Adds a row of text to a table: as many cells as the table has columns. */
void lathe_levels_add_texts(lathe_view *table, const char *const *texts);
/* lathe_escape_markdown, except that an underscore inside a word, which CommonMark never takes for
 * emphasis, stays bare: the workbench shows this text as it is, and such names are common. */
void lathe_levels_markdown(lathe_buffer *out, const char *text);
/* "Competent", or with its span "Competent (1 to 3)". `zero` stands for level 0 unless NULL. */
lathe_label lathe_levels_span(const int level[LATHE_LEVELS_BOUNDS], const char *zero);
/* The same for the general level, where 0 is "not shown" unless the system was put to the test. */
lathe_label lathe_levels_general_span(const lathe_levels_study *study,
                                      const lathe_levels_standing *standing);
lathe_label lathe_levels_standing_label(const lathe_levels_standing *standing);

/* The paper's examples of 2023, by level and then narrow or general; NULL where it has none. */
extern const char *const lathe_levels_landmarks[LATHE_LEVELS_COUNT][2];

#endif
