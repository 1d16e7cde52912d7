#include "tui/editor.h"

#include "tui/facts.h"
#include "tui/inspector.h"
#include "tui/popup.h"

const lathe_view_editor *lathe_editor_of(const lathe_viewer *viewer, const lathe_pane *pane) {
    bool editable = pane && pane->view && !pane->table &&
                    (pane->view->kind == LATHE_VIEW_TABLE || pane->view->kind == LATHE_VIEW_BARS ||
                     pane->view->kind == LATHE_VIEW_IMAGES);
    const lathe_view_spec *spec = editable ? lathe_task_view(viewer->task, pane->name) : NULL;
    return spec ? spec->editor : NULL;
}

void lathe_editor_prepare(const lathe_viewer *viewer, lathe_pane *pane) {
    const lathe_view_editor *editor = lathe_editor_of(viewer, pane);
    lathe_plot_options *options = &pane->options;
    bool table = pane->view->kind == LATHE_VIEW_TABLE;
    int rows = (int)(table ? lathe_json_count(pane->view->cells) : pane->view->rows.count);
    options->has_row &= rows > 0;
    options->selected_row = lathe_between(options->selected_row, 0, rows - 1);
    options->name_columns = editor && table ? editor->name_columns : 0;
    options->selected_column = lathe_between(options->selected_column, options->name_columns,
                                             (int)pane->view->columns.count - 1);
}

bool lathe_editor_move(const lathe_viewer *viewer, lathe_pane *pane, int right) {
    if (!right || !lathe_editor_of(viewer, pane) || !pane->options.name_columns)
        return false;
    lathe_plot_options *options = &pane->options;
    options->selected_column += options->has_row ? right : 0;
    options->selected_row = options->has_row ? options->selected_row : options->row;
    options->has_row = true;
    lathe_editor_prepare(viewer, pane);
    return true;
}

/* The screen's keys, over what the unset ones came to. */
static lathe_json *values_of(const lathe_screen *screen) {
    lathe_json *values = lathe_json_copy(screen->panel->settled);
    if (screen->run)
        lathe_json_merge(values, screen->run->results);
    lathe_json_merge(values, screen->panel->values);
    return values;
}

static bool has_ended(const lathe_screen *screen) {
    return screen->run && !lathe_status_is_live(screen->run->status);
}

/* `question` has the view's name and the cursor as they were when it was asked. */
static void typed(lathe_screen *screen, const char *text, const lathe_json *question) {
    const lathe_view_spec *spec =
        lathe_task_view(screen->viewer->task, lathe_json_get_text(question, "view", ""));
    const char *before = lathe_json_get_text(question, "value", "");
    if (*before && lathe_same(text, before))
        return;
    lathe_json *values = values_of(screen);
    lathe_json *settings = spec->editor->settings(
        &(lathe_action_request){lathe_json_get(question, "cursor"), values, has_ended(screen)},
        text);
    lathe_json_free(values);
    if (settings)
        lathe_inspector_apply(screen, lathe_json_get_text(question, "title", ""), settings);
}

void lathe_editor_open(lathe_screen *screen) {
    const lathe_pane *pane = screen->viewer->focus;
    const lathe_view_editor *editor = screen->panel ? lathe_editor_of(screen->viewer, pane) : NULL;
    lathe_json *cursor = editor ? lathe_pane_selection(pane) : NULL;
    if (editor && !cursor && pane->view->kind == LATHE_VIEW_IMAGES)
        cursor = lathe_view_cursor(pane->view, 0, 0);
    lathe_json *values = cursor ? values_of(screen) : NULL;
    lathe_json *question =
        cursor ? editor->ask(&(lathe_action_request){cursor, values, has_ended(screen)}) : NULL;
    lathe_json_free(values);
    if (!question) {
        lathe_ui_say(screen->ui, LATHE_INK_WARNING, "this cannot be edited");
        lathe_json_free(cursor);
        return;
    }
    lathe_json_set_text(question, "view", pane->name);
    lathe_json_set(question, "cursor", cursor);
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_PROMPT, lathe_json_get_text(question, "title", ""),
                         lathe_json_get_text(question, "text", NULL), typed, question);
    lathe_popup_suggest(popup, lathe_json_get_text(question, "value", NULL));
    lathe_popup_select_text(popup);
}
