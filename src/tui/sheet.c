#include "tui/sheet.h"

#include "tui/popup.h"

lathe_sheet *lathe_sheet_new(lathe_change *change) {
    lathe_sheet *sheet = LATHE_NEW(lathe_sheet);
    *sheet = (lathe_sheet){.change = change,
                           .values = lathe_json_object(),
                           .own = lathe_json_object(),
                           .settled = lathe_json_object(),
                           .remarks = lathe_json_object(),
                           .errors = lathe_json_object()};
    return sheet;
}

void lathe_sheet_free(lathe_sheet *sheet) {
    if (!sheet)
        return;
    lathe_json *objects[] = {sheet->values,  sheet->own,    sheet->settled,
                             sheet->remarks, sheet->errors, sheet->before};
    for (size_t i = 0; i < LATHE_COUNT(objects); i++)
        lathe_json_free(objects[i]);
    lathe_strings_free(&sheet->columns);
    lathe_field_free(&sheet->field);
    free(sheet->rows);
    free(sheet->reply);
    free(sheet);
}

void lathe_sheet_add(lathe_sheet *sheet, lathe_row_kind kind, const lathe_param *param,
                     const char *text) {
    *LATHE_PUSH(sheet->rows, sheet->count) = (lathe_sheet_row){kind, param, text, -1};
}

static int row_of(const lathe_sheet *sheet, const char *key) {
    for (size_t i = 0; i < sheet->count; i++)
        if (sheet->rows[i].param && lathe_same(sheet->rows[i].param->name, key))
            return (int)i;
    return -1;
}

void lathe_sheet_add_rest(lathe_sheet *sheet, const lathe_task *task, unsigned without) {
    size_t before = sheet->count;
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++) {
        if (row_of(sheet, param->name) >= 0 || (param->flags & (LATHE_COMMAND | without)))
            continue;
        if (sheet->count == before)
            lathe_sheet_add(sheet, LATHE_ROW_FOLD, NULL, NULL);
        lathe_sheet_add(sheet, LATHE_ROW_FOLDED, param, NULL);
    }
}

const lathe_sheet_row *lathe_sheet_row_at(const lathe_sheet *sheet) {
    return (size_t)sheet->at < sheet->count ? &sheet->rows[sheet->at] : NULL;
}

static const lathe_param *focused(const lathe_sheet *sheet) {
    const lathe_sheet_row *row = lathe_sheet_row_at(sheet);
    return row ? row->param : NULL;
}

/* The fold never hides a key that the user set, that is wrong, or that has the focus. */
bool lathe_sheet_row_shows(const lathe_sheet *sheet, const lathe_sheet_row *row) {
    return row->kind != LATHE_ROW_FOLDED || sheet->unfolded || row == lathe_sheet_row_at(sheet) ||
           lathe_json_get(sheet->own, row->param->name) ||
           lathe_json_get(sheet->errors, row->param->name);
}

static bool can_focus(const lathe_sheet *sheet, int index) {
    const lathe_sheet_row *row = &sheet->rows[index];
    return row->kind != LATHE_ROW_HEADING && lathe_sheet_row_shows(sheet, row) &&
           !(row->param && lathe_same(row->param->name, sheet->unknown));
}

static void move(lathe_screen *screen, int rows) {
    lathe_sheet *sheet = screen->sheet;
    int step = rows < 0 ? -1 : 1;
    for (int i = sheet->at + step; rows && i >= 0 && (size_t)i < sheet->count; i += step)
        if (can_focus(sheet, i)) {
            sheet->at = i;
            rows -= step;
        }
}

void lathe_sheet_focus(lathe_sheet *sheet, const char *key) {
    int row = lathe_same(key, sheet->unknown) ? -1 : row_of(sheet, key);
    for (int i = 0; row < 0 && (size_t)i < sheet->count; i++)
        if (can_focus(sheet, i))
            row = i;
    sheet->at = lathe_most(row, 0);
    sheet->typing = false;
}

const char *lathe_sheet_blame(lathe_sheet *sheet, const char *message) {
    size_t length = strspn(message, "abcdefghijklmnopqrstuvwxyz0123456789_");
    char *word = lathe_copy_bytes(message, length);
    int row = message[length] && strchr(": =", message[length]) ? row_of(sheet, word) : -1;
    if (row >= 0)
        lathe_json_set_text(sheet->errors, word,
                            message + (lathe_starts_with(message + length, ": ") ? length + 2 : 0));
    free(word);
    return row >= 0 ? sheet->rows[row].param->name : NULL;
}

/* Changing a value. */

static bool is_path(const lathe_param *param) {
    return param->type == LATHE_INPUT || param->type == LATHE_OUTPUT;
}

lathe_json *lathe_sheet_settings(lathe_ui *ui, const lathe_task *task, const lathe_json *typed) {
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (setting, typed) {
        lathe_error error = {0};
        const lathe_param *param = lathe_task_param(task, setting->key, &error);
        if (lathe_ui_complain(ui, &error))
            continue;
        lathe_json *stored = is_path(param) ? NULL : lathe_param_read(param, setting, &error);
        lathe_json_set(settings, param->name, stored ? stored : lathe_json_copy(setting));
    }
    return settings;
}

/* Checking a path touches the disk, so that is left to the screen's jobs. */
static bool submit(lathe_screen *screen, const lathe_param *param, const char *text,
                   lathe_error *error) {
    lathe_json *value = lathe_json_string(*text ? text : NULL);
    if (!is_path(param))
        lathe_json_replace(&value, lathe_param_read(param, value, error));
    if (value)
        screen->sheet->change(screen, param, value);
    lathe_json_free(value);
    return error->code == LATHE_OK;
}

static const lathe_json *present_value(const lathe_sheet *sheet, const lathe_param *param) {
    const lathe_json *value = lathe_json_get(sheet->values, param->name);
    return value && value->kind != LATHE_JSON_NULL ? value
                                                   : lathe_json_get(sheet->settled, param->name);
}

static lathe_json *next_name(const lathe_strings *names, const lathe_json *value, int clicks) {
    long count = (long)names->count, at = lathe_strings_find(names, lathe_json_to_text(value, ""));
    if (!count)
        return NULL;
    return lathe_json_string(
        names->items[at < 0 && clicks < 0 ? count - 1 : (at + clicks + count) % count]);
}

static lathe_json *nudged(const lathe_sheet *sheet, const lathe_param *param, int clicks) {
    const lathe_json *value = present_value(sheet, param);
    if (param->type == LATHE_COLUMN)
        return next_name(&sheet->columns, value, clicks);
    if (param->type != LATHE_INPUT)
        return lathe_param_nudge(param, value, clicks);
    lathe_strings names = lathe_split(param->choices, ',');
    bool own_file = value && !lathe_listed(param->choices, lathe_json_to_text(value, ""));
    lathe_json *next = own_file ? NULL : next_name(&names, value, clicks);
    lathe_strings_free(&names);
    return next;
}

static void nudge(lathe_screen *screen, int clicks) {
    lathe_sheet *sheet = screen->sheet;
    const lathe_param *param = focused(sheet);
    if (!param) {
        if (sheet->count && lathe_sheet_row_at(sheet)->kind == LATHE_ROW_FOLD)
            sheet->unfolded = clicks > 0;
        return;
    }
    lathe_json *next = nudged(sheet, param, clicks);
    if (!next)
        lathe_ui_say(screen->ui, LATHE_INK_PLAIN, "press Enter to type %s", param->name);
    else if (!lathe_json_equal(next, present_value(sheet, param)))
        sheet->change(screen, param, next);
    lathe_json_free(next);
}

/* In a list of columns, choosing one adds it or takes it out. */
static char *toggled(const lathe_json *list, const char *name) {
    lathe_strings names = {0};
    bool had = false;
    LATHE_JSON_EACH (item, list)
        if (lathe_same(item->text, name))
            had = true;
        else
            lathe_strings_add(&names, lathe_json_to_text(item, ""));
    if (!had)
        lathe_strings_add(&names, name);
    char *text = lathe_strings_join(&names, ",");
    lathe_strings_free(&names);
    return text;
}

static void chosen(lathe_screen *screen, const char *answer, const lathe_json *context) {
    lathe_sheet *sheet = screen->sheet;
    int row = row_of(sheet, lathe_json_to_text(context, NULL));
    if (row < 0)
        return;
    const lathe_param *param = sheet->rows[row].param;
    char *text = param->type == LATHE_COLUMNS ? toggled(present_value(sheet, param), answer)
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
    const lathe_json *value = present_value(screen->sheet, param);
    char *present = value ? lathe_json_plain(value, 0) : NULL;
    for (size_t i = 0; i < names->count; i++)
        lathe_popup_add(
            popup,
            (lathe_choice){.value = names->items[i],
                           .detail = lathe_listed(present, names->items[i]) ? "chosen" : ""});
    lathe_popup_suggest(popup, present);
    free(present);
}

void lathe_sheet_start_typing(lathe_sheet *sheet) {
    const lathe_param *param = focused(sheet);
    const lathe_json *value = lathe_json_get(sheet->values, param->name);
    char *text = value && value->kind != LATHE_JSON_NULL ? lathe_json_plain(value, 0) : NULL;
    lathe_field_set(&sheet->field, text);
    sheet->field.selected = text != NULL;
    lathe_json_replace(&sheet->before, lathe_json_copy(lathe_json_get(sheet->own, param->name)));
    lathe_replace(&sheet->reply, NULL);
    sheet->typing = true;
    free(text);
}

static void open_row(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_sheet *sheet = screen->sheet;
    const lathe_sheet_row *row = lathe_sheet_row_at(sheet);
    const lathe_param *param = row->param;
    if (row->kind == LATHE_ROW_BUTTON) {
        lathe_action_do(screen->ui, "run");
    } else if (!param) {
        sheet->unfolded = !sheet->unfolded;
    } else if (param->type == LATHE_BOOLEAN) {
        const lathe_json *value = present_value(sheet, param);
        submit(screen, param, value && value->truth ? "false" : "true", &(lathe_error){0});
    } else if (param->type == LATHE_CHOICE) {
        lathe_strings choices = lathe_split(param->choices, ',');
        offer(screen, param, &choices);
        lathe_strings_free(&choices);
    } else if ((param->type == LATHE_COLUMN || param->type == LATHE_COLUMNS) &&
               sheet->columns.count) {
        offer(screen, param, &sheet->columns);
    } else {
        lathe_sheet_start_typing(sheet);
    }
}

static void reset(lathe_screen *screen, int unused) {
    (void)unused;
    screen->sheet->change(screen, focused(screen->sheet), NULL);
}

static const char *needs_row(lathe_screen *screen) {
    return screen->sheet->count ? NULL : "there are no settings";
}

static const char *needs_key(lathe_screen *screen) {
    return focused(screen->sheet) ? NULL : "no setting is selected";
}

const lathe_handler lathe_sheet_handlers[] = {
    LATHE_MOVES(move),
    {"left", nudge, NULL, -1},
    {"right", nudge, NULL, 1},
    {"open", open_row, needs_row, 0},
    {"default", reset, needs_key, 0},
    {0},
};

/* Typing. */

static void find_completions(lathe_job *job) {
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

static void completed(lathe_ui *ui, lathe_job *job) {
    (void)ui;
    lathe_sheet *sheet = job->screen->sheet;
    const lathe_json *items = lathe_json_get(job->out, "items");
    if (!sheet->typing ||
        !lathe_same(lathe_field_text(&sheet->field), lathe_json_get_text(job->in, "typed", "")))
        return;
    size_t count = lathe_json_count(items);
    lathe_buffer text = {0};
    lathe_buffer_format(&text, "%s%.*s", lathe_json_get_text(job->out, "prefix", ""),
                        (int)lathe_common_prefix(items),
                        lathe_json_to_text(lathe_json_at(items, 0), ""));
    if (count)
        lathe_field_set(&sheet->field, text.data);
    lathe_buffer_truncate(&text, 0);
    for (size_t i = 0; i < count && i < 12; i++)
        lathe_buffer_format(&text, "%s  ", lathe_json_at(items, i)->text);
    if (count > 12)
        lathe_buffer_format(&text, "and %zu more", count - 12);
    lathe_replace(&sheet->reply, count == 1 ? NULL : count ? text.data : "nothing starts so");
    sheet->refused = false;
    lathe_buffer_free(&text);
}

static void complete(lathe_screen *screen, const lathe_param *param) {
    lathe_json *in = lathe_json_object();
    const lathe_field *field = &screen->sheet->field;
    if (field->selected && lathe_listed(param->choices, lathe_field_text(field)))
        lathe_field_set(&screen->sheet->field, "");
    lathe_json_set_text(in, "typed", lathe_field_text(field));
    lathe_json_set_text(in, "built_in", param->choices);
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ANSWERS,
                   &(lathe_job){.work = find_completions,
                                .done = completed,
                                .screen = screen,
                                .topic = "complete",
                                .in = in});
}

static void accept(lathe_screen *screen, const lathe_param *param, int then_move) {
    lathe_sheet *sheet = screen->sheet;
    lathe_error error = {0};
    sheet->typing = false;
    if (sheet->field.selected || submit(screen, param, lathe_field_text(&sheet->field), &error)) {
        move(screen, then_move);
        return;
    }
    sheet->typing = sheet->refused = true;
    lathe_replace(&sheet->reply, error.message);
}

bool lathe_sheet_key(lathe_screen *screen, const lathe_key *key) {
    lathe_sheet *sheet = screen->sheet;
    if (!sheet->typing)
        return false;
    const lathe_param *param = focused(sheet);
    int32_t code = key->code;
    lathe_replace(&sheet->reply, NULL);
    if (code == LATHE_KEY_ESCAPE || code == LATHE_CONTROL('c')) {
        sheet->typing = false;
        if (sheet->eager)
            sheet->change(screen, param, sheet->before);
    } else if (code == LATHE_KEY_TAB && is_path(param)) {
        complete(screen, param);
    } else if (code == LATHE_KEY_ENTER || code == LATHE_KEY_UP || code == LATHE_KEY_DOWN ||
               code == LATHE_KEY_TAB) {
        accept(screen, param, code == LATHE_KEY_ENTER ? 0 : code == LATHE_KEY_UP ? -1 : 1);
    } else if (lathe_field_key(&sheet->field, key) && sheet->eager && !is_path(param) &&
               sheet->field.text.length) {
        submit(screen, param, lathe_field_text(&sheet->field), &(lathe_error){0});
    }
    return true;
}

const char *lathe_sheet_hint(const lathe_sheet *sheet) {
    if (!sheet->typing)
        return NULL;
    return is_path(focused(sheet)) ? "Tab=complete,Enter=accept,Esc=cancel,Ctrl-U=clear"
                                   : "Enter=accept,Esc=cancel,Ctrl-U=clear";
}

bool lathe_sheet_mouse(lathe_screen *screen, const lathe_key *key) {
    lathe_sheet *sheet = screen->sheet;
    if ((screen->zoomed && screen->in_viewer) || key->code == LATHE_KEY_DRAG ||
        !lathe_box_holds(sheet->box, key->x, key->y))
        return false;
    if (key->code != LATHE_KEY_CLICK)
        move(screen, key->code == LATHE_KEY_WHEEL_UP ? -1 : 1);
    for (int i = 0; key->code == LATHE_KEY_CLICK && (size_t)i < sheet->count; i++)
        if (sheet->rows[i].line == key->y - sheet->box.y + sheet->top && can_focus(sheet, i)) {
            bool again = sheet->at == i && !screen->in_viewer;
            sheet->at = i;
            if (again)
                open_row(screen, 0);
            break;
        }
    return true;
}
