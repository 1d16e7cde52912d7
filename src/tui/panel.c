#include "tui/panel.h"

#include "tui/popup.h"

lathe_panel *lathe_panel_new(lathe_change *change) {
    lathe_panel *panel = LATHE_NEW(lathe_panel);
    *panel = (lathe_panel){.change = change,
                           .values = lathe_json_object(),
                           .own = lathe_json_object(),
                           .settled = lathe_json_object(),
                           .remarks = lathe_json_object(),
                           .offers = lathe_json_object(),
                           .errors = lathe_json_object()};
    return panel;
}

void lathe_panel_free(lathe_panel *panel) {
    if (!panel)
        return;
    lathe_json *objects[] = {panel->values, panel->own,    panel->settled, panel->remarks,
                             panel->errors, panel->before, panel->offers};
    for (size_t i = 0; i < LATHE_COUNT(objects); i++)
        lathe_json_free(objects[i]);
    lathe_strings_free(&panel->columns);
    lathe_field_free(&panel->field);
    free(panel->rows);
    free(panel->reply);
    free(panel);
}

void lathe_panel_add(lathe_panel *panel, lathe_row_kind kind, const lathe_param *param,
                     const char *text) {
    *LATHE_PUSH(panel->rows, panel->count) = (lathe_panel_row){kind, param, text, -1};
}

static int row_of(const lathe_panel *panel, const char *key) {
    for (size_t i = 0; i < panel->count; i++)
        if (panel->rows[i].param && lathe_same(panel->rows[i].param->name, key))
            return (int)i;
    return -1;
}

void lathe_panel_add_rest(lathe_panel *panel, const lathe_task *task, unsigned without) {
    size_t before = panel->count;
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++) {
        if (row_of(panel, param->name) >= 0 || (param->flags & (LATHE_COMMAND | without)))
            continue;
        if (panel->count == before)
            lathe_panel_add(panel, LATHE_ROW_FOLD, NULL, NULL);
        lathe_panel_add(panel, LATHE_ROW_FOLDED, param, NULL);
    }
}

const lathe_panel_row *lathe_panel_row_at(const lathe_panel *panel) {
    return (size_t)panel->at < panel->count ? &panel->rows[panel->at] : NULL;
}

static const lathe_param *focused(const lathe_panel *panel) {
    const lathe_panel_row *row = lathe_panel_row_at(panel);
    return row ? row->param : NULL;
}

/* The fold never hides a key that the user set, that is wrong, or that has the focus. */
bool lathe_panel_row_shows(const lathe_panel *panel, const lathe_panel_row *row) {
    return row->kind != LATHE_ROW_FOLDED || panel->unfolded || row == lathe_panel_row_at(panel) ||
           lathe_json_get(panel->own, row->param->name) ||
           lathe_json_get(panel->errors, row->param->name);
}

static bool can_focus(const lathe_panel *panel, int index) {
    const lathe_panel_row *row = &panel->rows[index];
    return row->kind != LATHE_ROW_HEADING && lathe_panel_row_shows(panel, row) &&
           !(row->param && lathe_same(row->param->name, panel->unknown));
}

static void move(lathe_screen *screen, int rows) {
    lathe_panel *panel = screen->panel;
    int step = rows < 0 ? -1 : 1;
    for (int i = panel->at + step; rows && i >= 0 && (size_t)i < panel->count; i += step)
        if (can_focus(panel, i)) {
            panel->at = i;
            panel->typing = false; /* Lua can move the focus while a value is typed */
            rows -= step;
        }
}

void lathe_panel_focus(lathe_panel *panel, const char *key) {
    int row = lathe_same(key, panel->unknown) ? -1 : row_of(panel, key);
    for (int i = 0; row < 0 && (size_t)i < panel->count; i++)
        if (can_focus(panel, i))
            row = i;
    panel->at = lathe_most(row, 0);
    panel->typing = false;
}

const char *lathe_panel_blame(lathe_panel *panel, const char *message) {
    size_t length = strspn(message, "abcdefghijklmnopqrstuvwxyz0123456789_");
    char *word = lathe_copy_bytes(message, length);
    int row = message[length] && strchr(": =", message[length]) ? row_of(panel, word) : -1;
    if (row >= 0)
        lathe_json_set_text(panel->errors, word,
                            message + (lathe_starts_with(message + length, ": ") ? length + 2 : 0));
    free(word);
    return row >= 0 ? panel->rows[row].param->name : NULL;
}

/* Changing a value. */

bool lathe_panel_is_path(const lathe_param *param) {
    return param->type == LATHE_INPUT || param->type == LATHE_OUTPUT;
}

lathe_json *lathe_panel_read(const lathe_param *param, const lathe_json *typed,
                             lathe_error *error) {
    return lathe_panel_is_path(param) ? lathe_json_copy(typed)
                                      : lathe_param_read(param, typed, error);
}

lathe_json *lathe_panel_settings(lathe_ui *ui, const lathe_task *task, const lathe_json *typed) {
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (setting, typed) {
        lathe_error error = {0};
        const lathe_param *param = lathe_task_param(task, setting->key, &error);
        if (lathe_ui_complain(ui, &error))
            continue;
        lathe_json *stored = lathe_panel_read(param, setting, &error);
        lathe_json_set(settings, param->name, stored ? stored : lathe_json_copy(setting));
    }
    return settings;
}

static bool submit(lathe_screen *screen, const lathe_param *param, const char *text,
                   lathe_error *error) {
    lathe_json *value = lathe_json_string(*text ? text : NULL);
    lathe_json_replace(&value, lathe_panel_read(param, value, error));
    if (value)
        screen->panel->change(screen, param, value);
    lathe_json_free(value);
    return error->code == LATHE_OK;
}

static const lathe_json *present_value(const lathe_panel *panel, const lathe_param *param) {
    const lathe_json *value = lathe_json_get(panel->values, param->name);
    return value && value->kind != LATHE_JSON_NULL ? value
                                                   : lathe_json_get(panel->settled, param->name);
}

static lathe_json *next_name(const lathe_strings *names, const lathe_json *value, int clicks) {
    long count = (long)names->count, at = lathe_strings_find(names, lathe_json_to_text(value, ""));
    if (!count)
        return NULL;
    return lathe_json_string(
        names->items[at < 0 && clicks < 0 ? count - 1 : (at + clicks + count) % count]);
}

static lathe_strings offered_names(const lathe_panel *panel, const lathe_param *param) {
    lathe_strings names = {0};
    LATHE_JSON_EACH (name, lathe_json_get(panel->offers, param->name))
        lathe_strings_add(&names, lathe_json_to_text(name, ""));
    return names;
}

static bool has_offered_names(const lathe_panel *panel, const lathe_param *param) {
    return lathe_json_count(lathe_json_get(panel->offers, param->name)) > 0;
}

static lathe_json *nudged(const lathe_panel *panel, const lathe_param *param, int clicks) {
    const lathe_json *value = present_value(panel, param);
    const lathe_json *start = lathe_json_get(panel->offers, param->name);
    bool offered = has_offered_names(panel, param);
    if (param->type == LATHE_COLUMN)
        return next_name(&panel->columns, value, clicks);
    if (param->type != LATHE_INPUT && !offered)
        return lathe_param_nudge(param, value ? value : start, clicks);
    lathe_strings names = offered ? offered_names(panel, param) : lathe_split(param->choices, ',');
    bool own_file =
        !offered && value && !lathe_listed(param->choices, lathe_json_to_text(value, ""));
    lathe_json *next = own_file ? NULL : next_name(&names, value, clicks);
    lathe_strings_free(&names);
    return next;
}

static void nudge(lathe_screen *screen, int clicks) {
    lathe_panel *panel = screen->panel;
    const lathe_param *param = focused(panel);
    if (!param) {
        if (panel->count && lathe_panel_row_at(panel)->kind == LATHE_ROW_FOLD)
            panel->unfolded = clicks > 0;
        return;
    }
    lathe_json *next = nudged(panel, param, clicks);
    if (!next)
        lathe_ui_say(screen->ui, LATHE_INK_PLAIN, "press Enter to type %s", param->name);
    else if (!lathe_json_equal(next, present_value(panel, param)))
        panel->change(screen, param, next);
    lathe_json_free(next);
}

static bool is_chosen(const lathe_json *value, const char *name) {
    LATHE_JSON_EACH (item, value)
        if (lathe_same(item->text, name))
            return true;
    char *text = lathe_json_plain(value, 0);
    bool same = lathe_same(text, name);
    free(text);
    return same;
}

/* In a list of columns, choosing one adds it or takes it out. */
static char *toggled(const lathe_json *list, const char *name) {
    lathe_json *names = lathe_json_array();
    LATHE_JSON_EACH (item, list)
        if (!lathe_same(item->text, name))
            lathe_json_push(names, lathe_json_copy(item));
    if (names->count == lathe_json_count(list))
        lathe_json_push(names, lathe_json_string(name));
    char *text = lathe_json_plain(names, 0);
    lathe_json_free(names);
    return text;
}

static void chosen(lathe_screen *screen, const char *answer, const lathe_json *context) {
    lathe_panel *panel = screen->panel;
    int row = row_of(panel, lathe_json_to_text(context, NULL));
    if (row < 0)
        return;
    const lathe_param *param = panel->rows[row].param;
    char *text = param->type == LATHE_COLUMNS ? toggled(present_value(panel, param), answer)
                                              : lathe_copy(answer);
    lathe_error error = {0};
    submit(screen, param, text, &error);
    lathe_ui_complain(screen->ui, &error);
    free(text);
}

static void offer(lathe_screen *screen, const lathe_param *param, const lathe_strings *names) {
    lathe_popup *popup = lathe_popup_open(
        screen->ui, param->type == LATHE_CHOICE ? LATHE_POPUP_MENU : LATHE_POPUP_SEARCH,
        param->name, param->help, chosen, lathe_json_string(param->name));
    const lathe_json *value = present_value(screen->panel, param);
    char *present = value ? lathe_json_plain(value, 0) : NULL;
    for (size_t i = 0; i < names->count; i++)
        lathe_popup_add(
            popup, (lathe_choice){.value = names->items[i],
                                  .detail = is_chosen(value, names->items[i]) ? "chosen" : ""});
    lathe_popup_suggest(popup, present);
    free(present);
}

void lathe_panel_start_typing(lathe_panel *panel) {
    const lathe_param *param = focused(panel);
    const lathe_json *value = lathe_json_get(panel->values, param->name);
    char *text = value && value->kind != LATHE_JSON_NULL ? lathe_json_plain(value, 0) : NULL;
    if (text && value->kind == LATHE_JSON_NUMBER)
        text = lathe_panel_spell(text);
    lathe_field_set(&panel->field, text);
    panel->field.selected = text != NULL;
    lathe_json_replace(&panel->before, lathe_json_copy(lathe_json_get(panel->own, param->name)));
    lathe_replace(&panel->reply, NULL);
    panel->typing = true;
    free(text);
}

static void open_row(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_panel *panel = screen->panel;
    const lathe_panel_row *row = lathe_panel_row_at(panel);
    const lathe_param *param = row->param;
    if (row->kind == LATHE_ROW_BUTTON) {
        lathe_action_do(screen->ui, "run");
    } else if (!param) {
        panel->unfolded = !panel->unfolded;
    } else if (param->type == LATHE_BOOLEAN) {
        const lathe_json *value = present_value(panel, param);
        submit(screen, param, value && value->truth ? "false" : "true", &(lathe_error){0});
    } else if (param->type == LATHE_CHOICE) {
        lathe_strings choices = lathe_split(param->choices, ',');
        offer(screen, param, &choices);
        lathe_strings_free(&choices);
    } else if ((param->type == LATHE_COLUMN || param->type == LATHE_COLUMNS) &&
               panel->columns.count) {
        offer(screen, param, &panel->columns);
    } else if (has_offered_names(panel, param)) {
        lathe_strings names = offered_names(panel, param);
        offer(screen, param, &names);
        lathe_strings_free(&names);
    } else {
        lathe_panel_start_typing(panel);
    }
}

static void reset(lathe_screen *screen, int unused) {
    (void)unused;
    screen->panel->change(screen, focused(screen->panel), NULL);
}

static const char *needs_row(lathe_screen *screen) {
    return screen->panel->count ? NULL : "there are no settings";
}

static const char *needs_key(lathe_screen *screen) {
    return focused(screen->panel) ? NULL : "no setting is selected";
}

const lathe_handler lathe_panel_handlers[] = {
    LATHE_MOVES(move),
    {"left", nudge, NULL, -1},
    {"right", nudge, NULL, 1},
    {"open", open_row, needs_row, 0},
    {"default", reset, needs_key, 0},
    {0},
};

/* Typing. */

static void find_completions(lathe_ui_job *job) {
    const char *typed = lathe_json_get_text(job->in, "typed", ""), *slash = strrchr(typed, '/');
    const char *stem = slash ? slash + 1 : typed;
    char *prefix = lathe_copy_bytes(typed, (size_t)(stem - typed));
    char *folder = lathe_path_absolute(*prefix ? prefix : ".");
    lathe_strings names = lathe_folder_list(folder, *stem == '.');
    lathe_json *items = lathe_json_set(job->out, "items", lathe_json_array());
    for (size_t i = 0; i < names.count; i++) {
        if (!lathe_starts_with(names.items[i], stem))
            continue;
        char *path = lathe_path_join(folder, names.items[i]);
        char *item = lathe_format("%s%s", names.items[i], lathe_is_folder(path) ? "/" : "");
        lathe_json_push(items, lathe_json_string(item));
        free(item);
        free(path);
    }
    lathe_strings_free(&names);
    names = lathe_split(slash ? NULL : lathe_json_get_text(job->in, "built_in", NULL), ',');
    for (size_t i = 0; i < names.count; i++)
        if (lathe_starts_with(names.items[i], stem))
            lathe_json_push(items, lathe_json_string(names.items[i]));
    lathe_json_set_text(job->out, "prefix", prefix);
    lathe_strings_free(&names);
    free(folder);
    free(prefix);
}

static void completed(lathe_ui *ui, lathe_ui_job *job) {
    (void)ui;
    lathe_panel *panel = job->screen->panel;
    const lathe_json *items = lathe_json_get(job->out, "items");
    if (!panel->typing ||
        !lathe_same(lathe_field_value(&panel->field), lathe_json_get_text(job->in, "typed", "")))
        return;
    size_t count = lathe_json_count(items);
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "%s%.*s", lathe_json_get_text(job->out, "prefix", ""),
                        (int)lathe_common_prefix(items),
                        lathe_json_to_text(lathe_json_at(items, 0), ""));
    if (count)
        lathe_field_set(&panel->field, text.data);
    lathe_buffer_truncate(&text, 0);
    for (size_t i = 0; i < count && i < 12; i++)
        lathe_buffer_format(&text, "%s  ", lathe_json_at(items, i)->text);
    if (count > 12)
        lathe_buffer_format(&text, "and %zu more", count - 12);
    lathe_replace(&panel->reply, count == 1 ? NULL : count ? text.data : "nothing starts so");
    panel->refused = false;
    lathe_buffer_free(&text);
}

static void complete(lathe_screen *screen, const lathe_param *param) {
    lathe_json *in = lathe_json_object();
    const lathe_field *field = &screen->panel->field;
    if (field->selected && lathe_listed(param->choices, lathe_field_value(field)))
        lathe_field_set(&screen->panel->field, "");
    lathe_json_set_text(in, "typed", lathe_field_value(field));
    lathe_json_set_text(in, "built_in", param->choices);
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ANSWERS,
                   &(lathe_ui_job){.work = find_completions,
                                   .done = completed,
                                   .screen = screen,
                                   .topic = "complete",
                                   .in = in});
}

static void accept(lathe_screen *screen, const lathe_param *param, int then_move) {
    lathe_panel *panel = screen->panel;
    lathe_error error = {0};
    panel->typing = false;
    if (panel->field.selected || submit(screen, param, lathe_field_value(&panel->field), &error)) {
        move(screen, then_move);
        return;
    }
    panel->typing = panel->refused = true;
    lathe_replace(&panel->reply, error.message);
}

bool lathe_panel_key(lathe_screen *screen, const lathe_press *key) {
    lathe_panel *panel = screen->panel;
    if (!panel->typing)
        return false;
    const lathe_param *param = focused(panel);
    int32_t code = key->code;
    lathe_replace(&panel->reply, NULL);
    if (code == LATHE_KEY_ESCAPE || code == LATHE_CONTROL('c')) {
        panel->typing = false;
        if (panel->eager)
            panel->change(screen, param, panel->before);
    } else if (code == LATHE_KEY_TAB && lathe_panel_is_path(param)) {
        complete(screen, param);
    } else if (code == LATHE_KEY_ENTER || code == LATHE_KEY_UP || code == LATHE_KEY_DOWN ||
               code == LATHE_KEY_TAB) {
        accept(screen, param, code == LATHE_KEY_ENTER ? 0 : code == LATHE_KEY_UP ? -1 : 1);
    } else if (lathe_field_key(&panel->field, key) && panel->eager && !lathe_panel_is_path(param) &&
               panel->field.text.length) {
        submit(screen, param, lathe_field_value(&panel->field), &(lathe_error){0});
    }
    return true;
}

const char *lathe_panel_hint(const lathe_panel *panel) {
    if (!panel->typing)
        return NULL;
    return lathe_panel_is_path(focused(panel)) ? "Tab=complete,Enter=accept,Esc=cancel,Ctrl-U=clear"
                                               : "Enter=accept,Esc=cancel,Ctrl-U=clear";
}

bool lathe_panel_mouse(lathe_screen *screen, const lathe_press *key) {
    lathe_panel *panel = screen->panel;
    if ((screen->zoomed && screen->in_viewer) || key->code == LATHE_KEY_DRAG ||
        !lathe_box_holds(panel->box, key->x, key->y))
        return false;
    if (key->code != LATHE_KEY_CLICK)
        move(screen, key->code == LATHE_KEY_WHEEL_UP ? -1 : 1);
    for (int i = 0; key->code == LATHE_KEY_CLICK && (size_t)i < panel->count; i++)
        if (panel->rows[i].line == key->y - panel->box.y + panel->top && can_focus(panel, i)) {
            bool again = panel->at == i && !screen->in_viewer;
            panel->at = i;
            if (again)
                open_row(screen, 0);
            break;
        }
    return true;
}
