#include "tui/editor.h"

#include "tui/facts.h"
#include "tui/inspector.h"
#include "tui/popup.h"

const lathe_view_editor *lathe_editor_of(const lathe_viewer *viewer, const lathe_pane *pane) {
    bool editable = lathe_pane_shows(pane, LATHE_VIEW_TABLE) ||
                    lathe_pane_shows(pane, LATHE_VIEW_BARS) ||
                    lathe_pane_shows(pane, LATHE_VIEW_IMAGES);
    const lathe_view_spec *spec = editable ? lathe_task_view(viewer->task, pane->name) : NULL;
    return spec ? spec->editor : NULL;
}

void lathe_editor_prepare(const lathe_viewer *viewer, lathe_pane *pane) {
    const lathe_view_editor *editor = lathe_editor_of(viewer, pane);
    lathe_plot_options *options = &pane->options;
    bool table = pane->view->kind == LATHE_VIEW_TABLE;
    int rows = (int)(table ? lathe_json_count(pane->view->cells) : pane->view->rows.count);
    options->has_row &= rows > 0;
    options->selected_row = lathe_clamp(options->selected_row, 0, rows - 1);
    options->name_columns = editor && table ? editor->name_columns : 0;
    options->selected_column = lathe_clamp(options->selected_column, options->name_columns,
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
    if (!spec || !spec->editor || (*before && lathe_same(text, before)))
        return;
    lathe_json *values = values_of(screen);
    lathe_json *settings = spec->editor->settings(
        &(lathe_action_request){lathe_json_get(question, "cursor"), values, has_ended(screen)},
        text);
    lathe_json_free(values);
    if (settings)
        lathe_inspector_apply(screen, lathe_json_get_text(question, "title", ""), settings);
}

/* With the view's name and the cursor. NULL if the pane's selection cannot be edited. */
static lathe_json *question_of(const lathe_screen *screen, const lathe_pane *pane) {
    const lathe_view_editor *editor = screen->panel ? lathe_editor_of(screen->viewer, pane) : NULL;
    lathe_json *cursor = editor ? lathe_pane_selection(pane) : NULL;
    if (editor && !cursor && pane->view->kind == LATHE_VIEW_IMAGES)
        cursor = lathe_view_cursor(pane->view, 0, 0);
    lathe_json *values = cursor ? values_of(screen) : NULL;
    lathe_json *question =
        cursor ? editor->ask(&(lathe_action_request){cursor, values, has_ended(screen)}) : NULL;
    lathe_json_free(values);
    if (!question) {
        lathe_json_free(cursor);
        return NULL;
    }
    lathe_json_set_text(question, "view", pane->name);
    lathe_json_set(question, "cursor", cursor);
    return question;
}

/* Labels step aside for each other, so this reads the one that was drawn there. */
static char *label_at(lathe_screen *screen, lathe_pane *pane, int x, int y) {
    lathe_box frame = pane->frame;
    lathe_cells cells =
        lathe_cells_new(frame.x + frame.width, frame.y + frame.height, screen->ui->glyphs, true);
    lathe_viewer_draw_pane(screen, pane, &cells, frame, pane->alone);
    const lathe_cell *row = cells.cells + (ptrdiff_t)y * cells.width;
    while (x > 0 && (row[x].attributes & row[x - 1].attributes & LATHE_REVERSE))
        x--;
    lathe_buffer label = {0};
    for (; x < cells.width && (row[x].attributes & LATHE_REVERSE); x++)
        if (row[x].glyph >= '0' && row[x].glyph <= '9')
            lathe_buffer_char(&label, (char)row[x].glyph);
    lathe_cells_free(&cells);
    return label.data;
}

bool lathe_editor_click(lathe_screen *screen, lathe_pane *pane, int x, int y) {
    lathe_json *question = question_of(screen, pane);
    char *label = lathe_json_get(question, "labels") ? label_at(screen, pane, x, y) : NULL;
    lathe_json_free(question);
    if (!label)
        return false;
    lathe_strings before = pane->clicked;
    pane->clicked = (lathe_strings){0};
    for (size_t i = 0; i < before.count; i++)
        if (!lathe_same(before.items[i], label))
            lathe_strings_add(&pane->clicked, before.items[i]);
    if (pane->clicked.count == before.count)
        lathe_strings_add(&pane->clicked, label);
    char *all = lathe_strings_join(&pane->clicked, " ");
    if (*all)
        lathe_ui_say(screen->ui, LATHE_INK_PLAIN, "clicked %s: Enter answers with that", all);
    free(all);
    free(label);
    lathe_strings_free(&before);
    return true;
}

void lathe_editor_open(lathe_screen *screen) {
    lathe_pane *pane = screen->viewer->focus;
    lathe_json *question = question_of(screen, pane);
    if (!question) {
        lathe_ui_say(screen->ui, LATHE_INK_WARNING, "this cannot be edited");
        return;
    }
    char *clicked = lathe_strings_join(&pane->clicked, " ");
    lathe_strings_free(&pane->clicked);
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_PROMPT, lathe_json_get_text(question, "title", ""),
                         lathe_json_get_text(question, "text", NULL), typed, question);
    lathe_popup_suggest(popup, lathe_json_get(question, "labels")
                                   ? clicked
                                   : lathe_json_get_text(question, "value", NULL));
    free(clicked);
    lathe_popup_select_text(popup);
}
