/* What is selected in a view, and what can be done with it. No front end knows a method by name:
 * it turns a selection into a cursor, and a task's view spec (task.h) says which view is computed
 * from that cursor, and which actions take it.
 *
 * A cursor is a JSON object with `kind`, and indices from 0:
 *   node  {node, name}
 *   edge  {from, to, from_name, to_name, weight, verdict}   verdict "absent": no edge is drawn
 *   cell  {row, column, row_name, column_name, value}       of a heatmap
 *   row   {row, name, cells}                                of a table; `name` is its first cell.
 *                                                           A selected cell adds {column,
 * column_name} bar   {row, name} Indices are those of the frame that was on the screen, so check
 * them before use. */
#ifndef LATHE_RUN_SELECTION_H
#define LATHE_RUN_SELECTION_H

#include "run/view.h"

/* The cursor for a place in a view, or NULL if the view has nothing there. In a graph, `row` is a
 * node and `column` is -1, or they are the two ends of an edge. */
lathe_json *lathe_view_cursor(const lathe_view *view, int row, int column);
/* Whether a cursor, which may be NULL, is of a kind such as "edge". */
bool lathe_cursor_is(const lathe_json *cursor, const char *kind);

typedef struct {
    const lathe_json *cursor; /* never NULL */
    const lathe_json *values; /* the run's keys as they are now */
    bool ended;               /* the run takes no more edits */
} lathe_action_request;

/* Something to do with a selection. A list of them ends with {0}. */
typedef struct {
    const char *label; /* "forbid", for the footer */
    const char *help;  /* "Hold this edge at zero" */
    /* A new object of settings, or NULL if the action does not apply to this selection. A live run
     * gets them as edits and commands. Once it has `ended`, view-only keys still apply at once, and
     * others are offered as a new run. Called at every frame: it must be quick and read no file. */
    lathe_json *(*settings)(const lathe_action_request *request);
} lathe_view_action;

/* Lets the user type over what is selected. The request's values include what unset keys came to.
 */
typedef struct {
    /* A new object {title, text, value} for the prompt, or NULL if this cannot be edited. */
    lathe_json *(*ask)(const lathe_action_request *request);
    /* As an action's, for what was typed. */
    lathe_json *(*settings)(const lathe_action_request *request, const char *typed);
    /* Of a table: if above 0, its cells are selected one by one, but for so many first columns,
     * which name the row and stay in sight. */
    int name_columns;
} lathe_view_editor;

#endif
