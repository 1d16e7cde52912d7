/* The form that sets up a run, or the changes of a fork, made from the task's parameter table. */
#include "base/escape.h"
#include "tui/panel.h"
#include "tui/preview.h"
#include "tui/steering.h"
#include "tui/sweep.h"

typedef struct {
    lathe_screen screen;
    const lathe_task *task;
    lathe_json *set;      /* the keys that the user set; nothing else is passed on */
    lathe_param task_row; /* the method's tasks, as one more choice */
    char *task_names;
    char *refusal; /* why it would not start, if no one key is to blame */
    char *data;    /* what the preview is of */
    lathe_json *preview;
    lathe_view *rows;
    char *preview_problem;

    /* For a fork. */
    char *parent_dir, *parent_id;
    lathe_json *parent_config, *parent_settings;
    int64_t at;
} form;

static const lathe_param at_row = {"at",
                                   LATHE_INTEGER,
                                   NULL,
                                   "the step where the fork leaves its parent",
                                   .range = "[0,inf)",
                                   .unit = "steps",
                                   .automatic = "the latest"};

static bool needs_fresh_run(const form *self) {
    LATHE_JSON_EACH (setting, self->set) {
        const lathe_param *param = lathe_task_param(self->task, setting->key, NULL);
        if (param && lathe_param_needs_fresh_run(param))
            return true;
    }
    return false;
}

static bool is_fork(const form *self) {
    return self->parent_dir && !needs_fresh_run(self);
}

static lathe_json *settings_of(const form *self) {
    bool inherits = self->parent_dir && !is_fork(self);
    lathe_json *settings = inherits ? lathe_json_copy(self->parent_settings) : lathe_json_object();
    lathe_json_merge(settings, self->set);
    return settings;
}

static char *command_of(const form *self) {
    if (!is_fork(self)) {
        lathe_json *settings = settings_of(self);
        char *command = lathe_command_line(self->task, settings);
        lathe_json_free(settings);
        return command;
    }
    lathe_buffer text = {0};
    lathe_buffer_add(&text, "lathe fork ");
    lathe_escape_shell(&text, self->parent_id);
    if (self->at >= 0)
        lathe_buffer_format(&text, " --at %lld", (long long)self->at);
    LATHE_JSON_EACH (setting, self->set) {
        char *value =
            setting->kind == LATHE_JSON_NULL ? lathe_copy("") : lathe_json_plain(setting, 0);
        char *pair = lathe_format("%s=%s", setting->key, value);
        lathe_buffer_char(&text, ' ');
        lathe_escape_shell(&text, pair);
        free(pair);
        free(value);
    }
    return lathe_buffer_take(&text);
}

/* Checks and the preview, which may touch the disk. */

static void check(lathe_ui_job *job) {
    LATHE_JSON_EACH (setting, lathe_json_get(job->in, "settings")) {
        lathe_error error = {0};
        const lathe_param *param = lathe_task_param(job->task, setting->key, &error);
        if (param)
            lathe_json_free(lathe_param_read(param, setting, &error));
        if (error.code)
            lathe_json_set_text(job->out, setting->key, error.message);
    }
    if (lathe_json_count(job->out) || lathe_json_get_bool(job->in, "fork", false))
        return;
    lathe_config_free(
        lathe_config_make(job->task, lathe_json_get(job->in, "settings"), &job->error));
    if (job->error.code)
        lathe_json_set_text(job->out, "", job->error.message);
}

static void checked(lathe_ui *ui, lathe_ui_job *job) {
    (void)ui;
    form *self = (form *)job->screen;
    lathe_json_replace(&self->screen.panel->errors, lathe_json_object());
    lathe_replace(&self->refusal, NULL);
    LATHE_JSON_EACH (message, job->out)
        if (!lathe_panel_blame(self->screen.panel, message->text))
            lathe_replace(&self->refusal, message->text);
}

static lathe_json *column_roles(const form *self) {
    lathe_json *roles = lathe_json_object();
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(self->task, i)); i++) {
        const lathe_json *value = lathe_json_get(self->screen.panel->values, param->name);
        if (param->type != LATHE_COLUMN && param->type != LATHE_COLUMNS)
            continue;
        if (lathe_json_is(value, LATHE_JSON_STRING))
            lathe_json_set_text(roles, value->text, param->name);
        LATHE_JSON_EACH (item, value)
            lathe_json_set_text(roles, lathe_json_to_text(item, ""), param->name);
    }
    return roles;
}

/* Names the column that an unset `target` will come to. A schema may name another, and a column
 * that has some other role is passed over, so the run's log has the last word. */
static void show_guess(form *self) {
    lathe_panel *panel = self->screen.panel;
    const lathe_param *target = lathe_task_param(self->task, "target", NULL);
    const char *guess = lathe_json_get_text(self->preview, "guess", NULL);
    lathe_json *roles = column_roles(self);
    bool holds =
        guess && target && target->automatic && lathe_ends_with(target->automatic, "guessed") &&
        !lathe_json_get_text(panel->values, "target", NULL) &&
        !lathe_json_get_text(panel->values, "schema", NULL) && !lathe_json_get(roles, guess);
    lathe_json_set_text(panel->settled, "target", holds ? guess : NULL);
    lathe_json_set_text(panel->remarks, "target", holds ? "guess" : NULL);
    lathe_json_free(roles);
}

static void previewed(lathe_ui *ui, lathe_ui_job *job) {
    (void)ui;
    form *self = (form *)job->screen;
    self->preview = job->out;
    self->rows = job->view;
    job->out = NULL;
    job->view = NULL;
    lathe_replace(&self->preview_problem, job->error.code ? job->error.message : NULL);
    LATHE_JSON_EACH (column, lathe_json_get(self->preview, "columns"))
        lathe_strings_add(&self->screen.panel->columns, lathe_json_get_text(column, "name", ""));
    show_guess(self);
}

/* `data`, or else the first file that is given in its place. */
static const char *previewed_path(const form *self) {
    const lathe_json *values = self->screen.panel->values;
    const lathe_param *data = lathe_task_param(self->task, "data", NULL);
    const char *path = lathe_json_get_text(values, "data", NULL);
    lathe_strings others = lathe_split(data ? data->yields_to : NULL, ',');
    for (size_t i = 0; !path && i < others.count; i++) {
        const lathe_param *other = lathe_task_param(self->task, others.items[i], NULL);
        if (other && other->type == LATHE_INPUT)
            path = lathe_json_get_text(values, other->name, NULL);
    }
    lathe_strings_free(&others);
    return path;
}

static void follow_data(form *self) {
    lathe_panel *panel = self->screen.panel;
    const char *data = previewed_path(self);
    if (lathe_same(data, self->data))
        return;
    lathe_replace(&self->data, data);
    lathe_replace(&self->preview_problem, NULL);
    lathe_json_replace(&self->preview, NULL);
    lathe_view_free(self->rows);
    self->rows = NULL;
    lathe_strings_free(&panel->columns);
    lathe_jobs_cancel(self->screen.ui->jobs, &self->screen, "preview");
    if (data)
        lathe_jobs_add(self->screen.ui->jobs, LATHE_LANE_VIEWS,
                       &(lathe_ui_job){.work = lathe_preview_read,
                                       .done = previewed,
                                       .screen = &self->screen,
                                       .topic = "preview",
                                       .task = self->task,
                                       .in = lathe_json_string(data)});
}

/* Paths stay as typed, and a value that is not valid stays in sight beside its error. */
static lathe_json *shown_values(const form *self) {
    lathe_json *values = self->parent_dir ? lathe_json_copy(self->parent_config)
                                          : lathe_config_preview(self->task, self->set);
    lathe_json_merge(values, self->set);
    lathe_json_set_text(values, "task", self->task->name);
    if (self->parent_dir && self->at >= 0)
        lathe_json_set_number(values, at_row.name, (double)self->at);
    return values;
}

static void refresh(form *self) {
    lathe_panel *panel = self->screen.panel;
    lathe_json_replace(&panel->values, shown_values(self));
    lathe_json_replace(&panel->own, lathe_json_copy(self->set));
    for (size_t i = 0; i < panel->count; i++)
        if (panel->rows[i].kind == LATHE_ROW_BUTTON)
            panel->rows[i].text = !self->parent_dir ? "Start"
                                  : is_fork(self)   ? "Fork"
                                                    : "Start afresh";
    lathe_json *in = lathe_json_object();
    lathe_json_set(in, "settings", settings_of(self));
    lathe_json_set_bool(in, "fork", is_fork(self));
    lathe_jobs_add(self->screen.ui->jobs, LATHE_LANE_ANSWERS,
                   &(lathe_ui_job){.work = check,
                                   .done = checked,
                                   .screen = &self->screen,
                                   .topic = "check",
                                   .task = self->task,
                                   .in = in});
    follow_data(self);
    show_guess(self);
}

/* Rows. */

static bool is_on_top(const form *self, const lathe_param *param) {
    if (param->flags & LATHE_COMMAND)
        return false;
    if (self->parent_dir)
        return !lathe_param_needs_fresh_run(param) && !(param->flags & LATHE_ENGINE) &&
               (param->flags & (LATHE_ESSENTIAL | LATHE_LIVE | LATHE_LENGTH)) &&
               !lathe_same(param->name, "preset");
    return (param->flags & (LATHE_ESSENTIAL | LATHE_REQUIRED)) &&
           !lathe_same(param->name, "preset");
}

static void add_task_row(form *self) {
    const lathe_method *method = lathe_method_of(self->task);
    lathe_strings names = {0};
    for (int i = 0; method && method->tasks[i]; i++)
        if (!method->tasks[i]->calculator || method->tasks[i] == self->task)
            lathe_strings_add(&names, method->tasks[i]->name);
    free(self->task_names);
    self->task_names = lathe_strings_join(&names, ",");
    self->task_row =
        (lathe_param){"task", LATHE_CHOICE, NULL, self->task->summary, .choices = self->task_names};
    if (names.count > 1)
        lathe_panel_add(self->screen.panel, LATHE_ROW_KEY, &self->task_row, NULL);
    lathe_strings_free(&names);
}

/* Returns the first of the task's own keys. */
static const char *lay_out(form *self) {
    lathe_panel *panel = self->screen.panel;
    const lathe_param *param, *preset = lathe_task_param(self->task, "preset", NULL);
    const char *first = NULL;
    panel->count = 0;
    if (self->parent_dir)
        lathe_panel_add(panel, LATHE_ROW_KEY, &at_row, NULL);
    else
        add_task_row(self);
    if (preset && !self->parent_dir)
        lathe_panel_add(panel, LATHE_ROW_KEY, preset, NULL);
    for (size_t i = 0; (param = lathe_task_param_at(self->task, i)); i++)
        if (is_on_top(self, param)) {
            lathe_panel_add(panel, LATHE_ROW_KEY, param, NULL);
            first = first ? first : param->name;
        }
    lathe_panel_add(panel, LATHE_ROW_BUTTON, NULL, "");
    lathe_panel_add_rest(panel, self->task, 0);
    return first;
}

/* The keys that both tasks have keep their values. */
static void switch_task(form *self, const lathe_task *task) {
    if (!task)
        return;
    self->task = task;
    for (size_t i = lathe_json_count(self->set); i-- > 0;)
        if (!lathe_task_param(task, lathe_json_at(self->set, i)->key, NULL))
            lathe_json_free(lathe_json_take_at(self->set, i));
    lathe_replace(&self->screen.title, task->name);
    lay_out(self);
    lathe_panel_focus(self->screen.panel, "task");
}

static void change(lathe_screen *screen, const lathe_param *param, const lathe_json *value) {
    form *self = (form *)screen;
    bool as_before =
        self->parent_dir
            ? lathe_param_needs_fresh_run(param) &&
                  lathe_json_equal(value, lathe_json_get(self->parent_config, param->name))
            : lathe_json_is(value, LATHE_JSON_NULL) && !param->initial;
    if (param == &self->task_row)
        switch_task(self, lathe_task_find(lathe_json_to_text(value, self->task->name), NULL));
    else if (param == &at_row)
        self->at = (int64_t)lathe_json_to_number(value, -1);
    else
        lathe_json_set(self->set, param->name, as_before ? NULL : lathe_json_copy(value));
    refresh(self);
}

/* Actions. */

static void start(lathe_screen *screen, int unused) {
    (void)unused;
    form *self = (form *)screen;
    if (is_fork(self))
        lathe_launch_fork(screen, self->parent_dir, self->at, settings_of(self));
    else
        lathe_launch_task(screen, self->task, settings_of(self));
}

static void copy_command(lathe_screen *screen, int unused) {
    (void)unused;
    char *command = command_of((form *)screen);
    lathe_ui_copy(screen->ui, command);
    free(command);
}

static void sweep(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_open_sweep_form(screen->ui, ((form *)screen)->task, ((form *)screen)->set);
}

static const char *needs_new_run(lathe_screen *screen) {
    return ((form *)screen)->parent_dir ? "a sweep starts from a new run's form" : NULL;
}

static void next_row(lathe_screen *screen, int step) {
    lathe_action_do(screen->ui, step > 0 ? "down" : "up");
}

static const lathe_handler handlers[] = {
    {"run", start, NULL, 0},
    {"sweep", sweep, needs_new_run, 0},
    {"copy", copy_command, NULL, 0},
    {"next_pane", next_row, NULL, 1},
    {"previous_pane", next_row, NULL, -1},
    {0},
};

/* A key that can only be the start of a number or a path starts typing, as does a paste. */
static bool take_key(lathe_screen *screen, const lathe_press *key) {
    const lathe_param *param = lathe_panel_row_at(screen->panel)->param;
    bool starts = key->code == LATHE_KEY_PASTE ||
                  (key->code > 0 && key->code < 0x80 && strchr("0123456789./~", key->code));
    if (!starts || !param || param->type == LATHE_CHOICE || param->type == LATHE_BOOLEAN)
        return false;
    lathe_panel_start_typing(screen->panel);
    return lathe_panel_key(screen, key);
}

/* Drawing. */

static bool is_built_in(const form *self) {
    const lathe_param *data = lathe_task_param(self->task, "data", NULL);
    return self->preview && data && data->choices && lathe_listed(data->choices, self->data);
}

static void draw_data(const form *self, lathe_cells *cells, lathe_box frame) {
    lathe_box box =
        lathe_paint_frame(cells, frame, self->data ? lathe_path_name(self->data) : NULL, false);
    if (lathe_json_count(self->preview)) {
        lathe_json *roles = column_roles(self);
        const char *guess = lathe_json_get_text(self->screen.panel->settled, "target", NULL);
        if (guess)
            lathe_json_set_text(roles, guess, "target");
        lathe_preview_draw(cells, box, self->preview, self->rows, roles);
        lathe_json_free(roles);
    } else if (self->preview_problem) {
        lathe_paint_text(cells, &box, LATHE_INK_BAD, self->preview_problem);
    } else if (is_built_in(self)) {
        lathe_paint_text(cells, &box, LATHE_STRONG, "built in; the task makes it when it starts");
        lathe_paint_text(cells, &box, LATHE_INK_FAINT, "Set data to use a file of your own.");
    } else {
        lathe_paint_text(cells, &box, LATHE_INK_FAINT,
                         !self->data     ? self->task->summary
                         : self->preview ? "no table to show"
                                         : "reading");
    }
}

static void draw_help(const form *self, lathe_cells *cells, lathe_box box) {
    const lathe_panel_row *row = lathe_panel_row_at(self->screen.panel);
    lathe_paint_text(cells, &box, LATHE_INK_BAD | LATHE_STRONG, self->refusal);
    if (self->parent_dir && !is_fork(self))
        lathe_paint_text(cells, &box, LATHE_INK_WARNING,
                         "A fork cannot change data or shapes, so this starts a fresh run.");
    if (row->param)
        lathe_panel_draw_help(self->screen.panel, cells, &box);
    else
        lathe_paint_text(
            cells, &box, LATHE_INK_PLAIN,
            is_fork(self)
                ? "The fork is its parent up to that step, or up to the checkpoint before it if a "
                  "key that is not live changes. More steps extend a finished run."
                : self->task->summary);
}

static void draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    const form *self = (form *)screen;
    char *command = command_of(self);
    int command_rows = lathe_clamp(lathe_paint_text_height(cells, command, body.width - 4), 1, 3);
    int help_rows = lathe_most(lathe_paint_text_height(cells, self->refusal, body.width - 4),
                               body.width < 120 && body.height > 18 ? 3 : 2);
    lathe_box upper = lathe_box_split_top(&body, body.height - command_rows - help_rows - 2);
    lathe_box side = screen->zoomed
                         ? upper
                         : lathe_ui_side(screen, &upper, lathe_clamp(upper.width * 9 / 20, 34, 60));
    lathe_panel_draw(screen, cells, lathe_paint_frame(cells, side, "Settings", true));
    if (!screen->zoomed)
        draw_data(self, cells, upper);
    lathe_box help = lathe_box_split_top(&body, help_rows + 2);
    draw_help(self, cells, lathe_paint_frame(cells, help, NULL, false));
    lathe_box line = lathe_paint_frame(cells, body, "the same from a shell", false);
    lathe_paint_text(cells, &line, LATHE_INK_PLAIN, command);
    free(command);
}

static void footer(lathe_screen *screen, lathe_buffer *spec) {
    lathe_buffer_format(
        spec, "run=%s,open=edit,left+right=adjust,default=default,copy=copy command,sweep=sweep",
        is_fork((form *)screen) ? "fork" : "start");
}

static void describe(lathe_screen *screen, lathe_json *state) {
    const form *self = (form *)screen;
    lathe_json_set_text(state, "screen", "form");
    lathe_json_set_text(state, "task", self->task->name);
    lathe_json_set(state, "settings", settings_of(self));
    lathe_json_set_text(state, "refusal", self->refusal);
}

static void free_form(lathe_screen *screen) {
    form *self = (form *)screen;
    lathe_json_free(self->set);
    lathe_json_free(self->preview);
    lathe_json_free(self->parent_config);
    lathe_json_free(self->parent_settings);
    lathe_view_free(self->rows);
    free(self->task_names);
    free(self->refusal);
    free(self->data);
    free(self->preview_problem);
    free(self->parent_dir);
    free(self->parent_id);
}

static const lathe_screen_kind kind = {.handlers = handlers,
                                       .draw = draw,
                                       .footer = footer,
                                       .free = free_form,
                                       .key = take_key,
                                       .describe = describe};

static form *push_form(lathe_ui *ui, const lathe_task *task, const char *title) {
    form *self = lathe_ui_push(ui, &kind, sizeof *self, title);
    self->screen.panel = lathe_panel_new(change);
    self->task = task;
    return self;
}

void lathe_open_form(lathe_ui *ui, const lathe_task *task, const lathe_json *settings) {
    form *self = push_form(ui, task, task->name);
    self->set = lathe_panel_settings(ui, task, settings);
    lathe_panel_focus(self->screen.panel, lay_out(self));
    refresh(self);
}

void lathe_open_fork(lathe_ui *ui, const lathe_run_facts *parent, int64_t at) {
    form *self = push_form(ui, parent->task, "fork");
    self->screen.one_use = true;
    self->set = lathe_json_object();
    self->parent_dir = lathe_copy(parent->dir);
    self->parent_id = lathe_copy(parent->id);
    self->parent_config = lathe_json_copy(parent->config);
    self->parent_settings = lathe_facts_settings(parent);
    self->at = at;
    lathe_panel_focus(self->screen.panel, lay_out(self));
    refresh(self);
}

void lathe_form_refused(lathe_ui *ui, const lathe_task *task, const lathe_json *settings,
                        const char *message) {
    if (ui->top->kind != &kind || ((form *)ui->top)->task != task)
        lathe_open_form(ui, task, settings);
    form *self = (form *)ui->top;
    lathe_jobs_cancel(ui->jobs, &self->screen, "check");
    const char *key = lathe_panel_blame(self->screen.panel, message);
    lathe_replace(&self->refusal, key ? NULL : message);
    if (key)
        lathe_panel_focus(self->screen.panel, key);
    lathe_ui_say(ui, LATHE_INK_BAD, "the run could not start");
}
