#include "methods/levels/editors.h"

#include "methods/levels/sheet.h"

typedef struct {
    const char *system, *task;
    lathe_levels_field field;
    const char *value;
} place;

static const char *cell_text(const lathe_json *cursor, size_t column) {
    return lathe_json_to_text(lathe_json_at(lathe_json_get(cursor, "cells"), column), "");
}

/* The table and the changed cells both start with the system and the task. */
static place place_of(const lathe_action_request *request) {
    const lathe_json *cursor = request->cursor;
    if (lathe_cursor_is(cursor, "bar"))
        return (place){lathe_json_get_text(request->values, "system", NULL),
                       lathe_json_get_text(cursor, "name", ""), LATHE_FIELD_PERCENTILE, ""};
    const char *column = lathe_json_get_text(cursor, "column_name", cell_text(cursor, 2));
    return (place){cell_text(cursor, 0), cell_text(cursor, 1), lathe_levels_field_named(column),
                   cell_text(cursor, (size_t)lathe_json_get_int(cursor, "column", 0))};
}

static bool can_edit(place at) {
    return at.system && at.field > LATHE_FIELD_TASK && at.field < LATHE_FIELD_COUNT;
}

static lathe_json *ask(const lathe_action_request *request) {
    place at = place_of(request);
    if (!can_edit(at))
        return NULL;
    bool shared = at.field <= LATHE_FIELD_HIGHER_IS_BETTER;
    char *text = lathe_format("%s on %s.%s Your file stays as it is.",
                              shared ? "Every system" : at.system, at.task,
                              at.field == LATHE_FIELD_PERCENTILE
                                  ? " A rank such as 88, 85-100 or below 5; nothing clears it."
                                  : "");
    char *title = lathe_format("What if: %s", lathe_levels_field_names[at.field]);
    lathe_json *question = lathe_json_object();
    lathe_json_set_text(question, "title", title);
    lathe_json_set_text(question, "text", text);
    lathe_json_set_text(question, "value", at.value);
    free(title);
    free(text);
    return question;
}

/* With no text, it takes the cell's edits back. */
static lathe_json *edit(const lathe_action_request *request, const char *typed) {
    place at = place_of(request);
    const char *before = lathe_json_get_text(request->values, "what_if", NULL);
    char *edits = can_edit(at)
                      ? lathe_levels_what_if_with(before, at.system, at.task, at.field, typed)
                      : NULL;
    if (!edits)
        return NULL;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "what_if", edits);
    free(edits);
    return settings;
}

static lathe_json *take_back(const lathe_action_request *request) {
    return edit(request, NULL);
}

const lathe_view_editor lathe_levels_cell_editor = {ask, edit, .name_columns = 2};
const lathe_view_editor lathe_levels_bar_editor = {.ask = ask, .settings = edit};
const lathe_view_action lathe_levels_change_actions[] = {
    {"take back", "Return this cell to what the file has", take_back}, {0}};
