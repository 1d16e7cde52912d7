#include "tui/actions.h"

#include "tui/drawer.h"
#include "tui/explorer.h"
#include "tui/inspector.h"
#include "tui/lesson.h"
#include "tui/panel.h"
#include "tui/popup.h"
#include "tui/steering.h"
#include "tui/viewer.h"

/* Lua scripts use these names, so they stay. The `?` list keeps this order. */
static const lathe_action actions[] = {
    {"open", "Enter", "open what is selected, or type its value"},
    {"left", "h Left", "lower the value, or move the cursor left"},
    {"right", "l Right", "raise the value, or move the cursor right"},
    {"default", "d Delete", "return the value to its default"},
    {"run", "r", "run: the demo, this form, or the task that comes next"},
    {"pause", "Space", "pause, continue, or resume from the last checkpoint"},
    {"step", ".", "take one step, then pause"},
    {"pace", "p", "slow the run for watching, or let it go at full speed"},
    {"stop", "X", "stop the run and keep its results"},
    {"checkpoint", "C", "write a checkpoint that is kept"},
    {"undo", "u", "undo the last edit, or the last move to the trash"},
    {"fork", "f", "fork at the cursor with other settings, or extend a finished run"},
    {"replay", "R", "repeat the run from its journal, and compare"},
    {"again", "n", "set up a new run with these settings"},
    {"sweep", "S", "set up a sweep from this form, or open a stored one"},
    {"export", "e", "save the view as a PNG, with its numbers as CSV"},
    {"copy", "y", "copy the equivalent command"},
    {"mark", "m", "mark the run, or pin the answer"},
    {"compare", "c", "compare the marked runs, or the pinned answers"},
    {"fold_seeds", "b", "fold runs that differ only in their seed into a band, or stop"},
    {"filter", "/", "find a node or a row, or filter the runs: method=dp loss<0.5"},
    {"name", "N", "name the run"},
    {"tag", "#", "tag the run, or the marked runs"},
    {"note", "A", "write a note on the run"},
    {"trash", "D", "move the run, or the marked runs, to the trash"},
    {"next_pane", "Tab", "focus the next pane"},
    {"previous_pane", "Shift-Tab", "focus the previous pane"},
    {"zoom_pane", "z", "let the focused pane fill the screen, or stop"},
    {"next_view", "]", "show the next tab; 1 to 9 choose one"},
    {"previous_view", "[", "show the previous tab"},
    {"zoom_in", "+ =", "zoom in around the cursor"},
    {"zoom_out", "-", "zoom out"},
    {"zoom_reset", "0", "show everything, and drop the cursor"},
    {"log_scale", "L", "switch between a linear and a log scale"},
    {"smooth", "s", "smooth the lines more, then not at all"},
    {"x_axis", "a", "plot against steps, time or any series"},
    {"act", "x", "act on what is selected in the view"},
    {"nudge_down", "(", "lower the view's own key, such as a graph's threshold"},
    {"nudge_up", ")", "raise the view's own key"},
    {"variant", "v", "show the view another way: a graph as a matrix, a mask by score"},
    {"try", "i", "type another value, such as a formula, and see the view follow"},
    {"run_preview", "P", "start a run with the values that are being previewed"},
    {"tidy", "o", "lay the graph out afresh"},
    {"table", "t", "show the view's numbers as a table"},
    {"up", "k Up", "move up"},
    {"down", "j Down", "move down"},
    {"page_up", "PgUp", "move up a page"},
    {"page_down", "PgDn", "move down a page"},
    {"first", "g Home", "go to the start"},
    {"last", "G End", "go to the end"},
    {"lesson", "T", "take the selected method's lesson, choose one, or return to yours"},
    {"lessons", "Ctrl-T", "list the lessons, and the tour of the workbench"},
    {"next_step", ">", "go on with the lesson, or let it do what it asks of you"},
    {"previous_step", "<", "go back a step in the lesson"},
    {"draft_lesson", "W", "save this run and its edits as a lesson to work on"},
    {"console", ":", "open the Lua console"},
    {"mouse", "M", "switch the mouse on or off"},
    {"help", "?", "list what can be done here"},
    {"back", "Esc", "go back"},
    {"close", "q", "go back, then quit"},
    {"quit", "Ctrl-C", "quit"},
    {"repaint", "Ctrl-L", "repaint the screen"},
    {"suspend", "Ctrl-Z", "suspend to the shell; runs wait until fg"},
    {"view_1", "1", NULL},
    {"view_2", "2", NULL},
    {"view_3", "3", NULL},
    {"view_4", "4", NULL},
    {"view_5", "5", NULL},
    {"view_6", "6", NULL},
    {"view_7", "7", NULL},
    {"view_8", "8", NULL},
    {"view_9", "9", NULL},
};

const lathe_action *lathe_action_find(const char *name, lathe_error *error) {
    for (size_t i = 0; i < LATHE_COUNT(actions); i++)
        if (lathe_same(actions[i].name, name))
            return &actions[i];
    lathe_strings names = {0};
    for (size_t i = 0; i < LATHE_COUNT(actions); i++)
        lathe_strings_add(&names, actions[i].name);
    lathe_refuse_unknown(error, "action", name, &names);
    lathe_strings_free(&names);
    return NULL;
}

/* The screen's own handlers come first, then the focused part's, then the frame's. */
static const lathe_handler *handler_of(const lathe_screen *screen, const char *action) {
    const lathe_handler *tables[] = {
        screen->kind->handlers,
        screen->kind->steers_runs ? lathe_steering_handlers : NULL,
        screen->panel && !screen->in_viewer ? lathe_panel_handlers : NULL,
        screen->viewer ? lathe_viewer_handlers : NULL,
        screen->viewer ? lathe_inspector_handlers : NULL,
        screen->viewer ? lathe_explorer_handlers : NULL,
        lathe_lesson_handlers,
        lathe_frame_handlers,
    };
    for (size_t i = 0; i < LATHE_COUNT(tables); i++)
        for (const lathe_handler *handler = tables[i]; handler && handler->action; handler++)
            if (lathe_same(handler->action, action))
                return handler;
    return NULL;
}

static const char *why_not(lathe_screen *screen, const lathe_handler *handler) {
    return !handler ? "not on this screen"
           : !lathe_lesson_allows(screen->ui, handler->action)
               ? "not in this step; Esc lets you explore"
           : handler->why_not ? handler->why_not(screen)
                              : NULL;
}

lathe_json *lathe_action_names(void) {
    lathe_json *names = lathe_json_array();
    for (size_t i = 0; i < LATHE_COUNT(actions); i++)
        lathe_json_push(names, lathe_json_string(actions[i].name));
    return names;
}

/* A refusal names the action only to those who asked for it by name. */
static void try_action(lathe_ui *ui, const char *name, bool by_name) {
    lathe_error error = {0};
    const lathe_action *action = lathe_action_find(name, &error);
    if (lathe_ui_complain(ui, &error))
        return;
    const lathe_handler *handler = handler_of(ui->top, action->name);
    const char *reason = why_not(ui->top, handler);
    if (reason)
        lathe_ui_say(ui, LATHE_INK_WARNING, "%s%s%s", by_name ? name : "", by_name ? ": " : "",
                     reason);
    else
        handler->act(ui->top, handler->amount);
    ui->dirty = true;
}

void lathe_action_do(lathe_ui *ui, const char *name) {
    try_action(ui, name, true);
}

/* Those from Lua, then the table's that Lua has not taken. */
static lathe_strings keys_of(const lathe_ui *ui, const lathe_action *action) {
    lathe_strings keys = {0}, usual = lathe_split(action->keys, ' ');
    LATHE_JSON_EACH (binding, ui->bindings)
        if (lathe_same(lathe_json_get_text(binding, "action", NULL), action->name))
            lathe_strings_add(&keys, binding->key);
    for (size_t i = 0; i < usual.count; i++)
        if (!lathe_json_get(ui->bindings, usual.items[i]))
            lathe_strings_add(&keys, usual.items[i]);
    lathe_strings_free(&usual);
    return keys;
}

void lathe_action_press(lathe_ui *ui, const char *key) {
    const lathe_json *binding = lathe_json_get(ui->bindings, key);
    if (lathe_json_get(binding, "function")) {
        lathe_drawer_call(ui, (int)lathe_json_get_int(binding, "function", 0));
        return;
    }
    const char *name = lathe_json_get_text(binding, "action", NULL);
    for (size_t i = 0; !name && i < LATHE_COUNT(actions); i++) {
        lathe_strings keys = lathe_split(actions[i].keys, ' ');
        if (lathe_strings_find(&keys, key) >= 0 && handler_of(ui->top, actions[i].name))
            name = actions[i].name;
        lathe_strings_free(&keys);
    }
    if (name)
        try_action(ui, name, false);
}

void lathe_action_bind(lathe_ui *ui, const lathe_json *event) {
    lathe_error error = {0};
    int32_t code = lathe_key_named(lathe_json_get_text(event, "key", ""), &error);
    const char *action = lathe_json_get_text(event, "action", NULL);
    if (action)
        lathe_action_find(action, &error);
    if (!lathe_ui_complain(ui, &error))
        lathe_json_set(ui->bindings, lathe_key_name(code).text, lathe_json_copy(event));
}

/* "left+right" gives "h/l". NULL if the action is not available or has lost its keys. */
static char *footer_keys(lathe_ui *ui, const char *names) {
    lathe_strings parts = lathe_split(names, '+'), shown = {0};
    for (size_t i = 0; i < parts.count; i++) {
        const lathe_action *action = lathe_action_find(parts.items[i], NULL);
        if (!action || why_not(ui->top, handler_of(ui->top, action->name)))
            continue;
        lathe_strings keys = keys_of(ui, action);
        if (keys.count)
            lathe_strings_add(&shown, keys.items[0]);
        lathe_strings_free(&keys);
    }
    char *text = shown.count ? lathe_strings_join(&shown, "/") : NULL;
    lathe_strings_free(&parts);
    lathe_strings_free(&shown);
    return text;
}

void lathe_action_footer(lathe_ui *ui, lathe_pen pen, const char *spec) {
    lathe_strings items = lathe_split(spec, ','), listed = {0};
    for (size_t turn = 0; turn < items.count; turn++) {
        bool kept = turn < 2;
        char *item = items.items[kept ? items.count - 1 - turn : turn - 2];
        char *label = strchr(item, '=');
        if (!label)
            continue;
        *label++ = '\0';
        char *keys = lathe_strings_find(&listed, item) < 0 ? footer_keys(ui, item) : NULL;
        lathe_strings_add(&listed, item); /* the first mention of an action is the one shown */
        if (keys && kept) {
            lathe_pen_right(&pen, LATHE_INK_PLAIN, " %s%s", label, turn ? "  " : "");
            lathe_pen_right(&pen, LATHE_INK_ACCENT | LATHE_STRONG, "%s", keys);
        } else if (keys && pen.x + (int)(strlen(keys) + strlen(label)) + 3 <= pen.end) {
            lathe_pen_write(&pen, LATHE_INK_ACCENT | LATHE_STRONG, "%s", keys);
            lathe_pen_write(&pen, LATHE_INK_PLAIN, " %s  ", label);
        }
        free(keys);
    }
    lathe_strings_free(&listed);
    lathe_strings_free(&items);
}

static void do_listed(lathe_screen *screen, const char *answer, const lathe_json *context) {
    (void)context;
    if (answer[0] == '=')
        lathe_action_press(screen->ui, answer + 1);
    else
        lathe_action_do(screen->ui, answer);
}

static void list_action(lathe_ui *ui, lathe_popup *popup, const lathe_action *action,
                        const char *reason) {
    lathe_strings keys = keys_of(ui, action);
    char *joined = lathe_strings_join(&keys, " ");
    const char *own = lathe_same(action->name, "act") ? lathe_inspector_help(ui->top) : NULL;
    char *detail = reason ? lathe_format("(%s) %s", reason, action->help) : lathe_copy(own);
    lathe_popup_add(popup, (lathe_choice){.value = action->name,
                                          .key = joined,
                                          .detail = detail ? detail : action->help,
                                          .faint = reason});
    free(detail);
    free(joined);
    lathe_strings_free(&keys);
}

void lathe_action_list(lathe_ui *ui) {
    lathe_popup *popup = lathe_popup_open(ui, LATHE_POPUP_SEARCH, "Actions", NULL, do_listed, NULL);
    LATHE_JSON_EACH (binding, ui->bindings)
        if (lathe_json_get(binding, "function")) {
            char *value = lathe_format("=%s", binding->key);
            lathe_popup_add(popup, (lathe_choice){value, binding->key, "lua",
                                                  lathe_json_get_text(binding, "help", ""), false});
            free(value);
        }
    for (int available = 1; available >= 0; available--)
        for (size_t i = 0; i < LATHE_COUNT(actions); i++) {
            const char *reason = why_not(ui->top, handler_of(ui->top, actions[i].name));
            if (actions[i].help && (reason == NULL) == available)
                list_action(ui, popup, &actions[i], reason);
        }
}
