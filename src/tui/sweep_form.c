/* The form that sets up a sweep. Every key is text here, read as the command line reads it. */
#include "tui/sweep.h"

#include "base/escape.h"
#include "run/sweep.h"
#include "tui/panel.h"

typedef struct {
    lathe_screen screen;
    const lathe_task *task;
    lathe_param *rows; /* the task's keys, then the sweep's options, named as flags */
    lathe_strings flags;
    lathe_json *set;
    char *verdict; /* how many points there are, or why there are none */
    bool refused;
} sweep_form;

static const char HOW[] = "Alternatives: 1,2,3\nFor lists and text: 64 | 64,64\n"
                          "A range, with --random: 1e-3..1";

static bool is_option(const lathe_json *setting) {
    return lathe_starts_with(setting->key, "--");
}

/* {pairs: [key=value], options} */
static lathe_json *request_of(const sweep_form *self) {
    lathe_json *request = lathe_json_object();
    lathe_json *pairs = lathe_json_set(request, "pairs", lathe_json_array()),
               *options = lathe_json_set(request, "options", lathe_json_object());
    lathe_json_set_text(request, "runs", self->screen.ui->runs);
    LATHE_JSON_EACH (setting, self->set) {
        if (is_option(setting)) {
            long index = lathe_strings_find(&self->flags, setting->key);
            lathe_json_set(options, lathe_sweep_options[index].name, lathe_json_copy(setting));
            continue;
        }
        /* Only a bar with spaces around it divides, since a formula may hold |W|. */
        for (const char *text = lathe_json_to_text(setting, ""), *bar; text;
             text = bar ? bar + strlen(" | ") : NULL) {
            bar = strstr(text, " | ");
            char *pair = lathe_format("%s=%.*s", setting->key,
                                      (int)(bar ? (size_t)(bar - text) : strlen(text)), text);
            lathe_json_push(pairs, lathe_json_string(pair));
            free(pair);
        }
    }
    return request;
}

static char *command_of(const sweep_form *self) {
    char *run = lathe_command_line(self->task, NULL);
    lathe_buffer line = {0};
    lathe_buffer_format(&line, "lathe sweep%s", run + strlen("lathe run"));
    lathe_json *request = request_of(self);
    LATHE_JSON_EACH (pair, lathe_json_get(request, "pairs")) {
        lathe_buffer_char(&line, ' ');
        lathe_escape_shell(&line, pair->text);
    }
    LATHE_JSON_EACH (setting, self->set) {
        char *text = lathe_json_plain(setting, 0);
        if (is_option(setting) && setting->kind == LATHE_JSON_BOOL) {
            lathe_buffer_format(&line, " %s", setting->key);
        } else if (is_option(setting)) {
            lathe_buffer_format(&line, " %s ", setting->key);
            lathe_escape_shell(&line, text);
        }
        free(text);
    }
    lathe_json_free(request);
    free(run);
    return lathe_buffer_take(&line);
}

/* in: request_of, and {start}; out: {sweep, points, done} */
static void plan(lathe_ui_job *job) {
    lathe_strings pairs = {0};
    LATHE_JSON_EACH (pair, lathe_json_get(job->in, "pairs"))
        lathe_strings_add(&pairs, pair->text);
    lathe_sweep *sweep = lathe_sweep_plan(lathe_json_get_text(job->in, "runs", ""), job->task, NULL,
                                          &pairs, lathe_json_get(job->in, "options"), &job->error);
    if (sweep) {
        lathe_json_set_text(job->out, "sweep", sweep->id);
        lathe_json_set_number(job->out, "points", (double)sweep->count);
        lathe_json_set_number(job->out, "done", (double)sweep->tally[LATHE_DONE]);
    }
    if (sweep && lathe_json_get(job->in, "start"))
        lathe_sweep_send_off(sweep, &job->error);
    lathe_sweep_free(sweep);
    lathe_strings_free(&pairs);
}

static void planned(lathe_ui *ui, lathe_ui_job *job) {
    sweep_form *self = (sweep_form *)job->screen;
    double points = lathe_json_get_number(job->out, "points", 0);
    free(self->verdict);
    self->refused = job->error.code;
    self->verdict = self->refused ? lathe_copy(job->error.message)
                                  : lathe_format("%.0f point%s, %.0f done already", points,
                                                 points == 1 ? "" : "s",
                                                 lathe_json_get_number(job->out, "done", 0));
    if (!lathe_json_get(job->in, "start"))
        return;
    self->screen.launching = false;
    if (self->refused)
        lathe_ui_say(ui, LATHE_INK_BAD, "the sweep could not start");
    else if (ui->top == job->screen)
        lathe_open_sweep(ui, lathe_json_get_text(job->out, "sweep", ""));
}

static void ask_for_plan(sweep_form *self, bool start) {
    lathe_json *in = request_of(self);
    lathe_json_set(in, "start", start ? lathe_json_bool(true) : NULL);
    lathe_jobs_add(self->screen.ui->jobs, start ? LATHE_LANE_LAUNCH : LATHE_LANE_ANSWERS,
                   &(lathe_ui_job){.work = plan,
                                   .done = planned,
                                   .screen = &self->screen,
                                   .topic = "plan",
                                   .task = self->task,
                                   .in = in});
}

static void refresh(sweep_form *self) {
    lathe_panel *panel = self->screen.panel;
    lathe_json *chosen = lathe_json_object();
    LATHE_JSON_EACH (setting, self->set)
        lathe_json_set(chosen, setting->key, is_option(setting) ? NULL : lathe_json_copy(setting));
    lathe_json_replace(&panel->values, lathe_config_preview(self->task, chosen));
    lathe_json_merge(panel->values, self->set);
    lathe_json_replace(&panel->own, lathe_json_copy(self->set));
    lathe_json_free(chosen);
    if (!self->screen.launching)
        ask_for_plan(self, false);
}

static void change(lathe_screen *screen, const lathe_param *param, const lathe_json *value) {
    sweep_form *self = (sweep_form *)screen;
    bool unset = lathe_json_is(value, LATHE_JSON_NULL) ||
                 (lathe_json_is(value, LATHE_JSON_BOOL) && !value->truth);
    lathe_json_set(self->set, param->name, unset ? NULL : lathe_json_copy(value));
    refresh(self);
}

static void start(lathe_screen *screen, int unused) {
    (void)unused;
    screen->launching = true;
    lathe_ui_say(screen->ui, LATHE_INK_FAINT, "starting the sweep");
    ask_for_plan((sweep_form *)screen, true);
}

static const char *needs_calm(lathe_screen *screen) {
    return screen->launching ? "the sweep is starting" : NULL;
}

static void copy_command(lathe_screen *screen, int unused) {
    (void)unused;
    char *command = command_of((sweep_form *)screen);
    lathe_ui_copy(screen->ui, command);
    free(command);
}

static const lathe_handler handlers[] = {
    {"run", start, needs_calm, 0},
    {"copy", copy_command, NULL, 0},
    {0},
};

static void draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    const sweep_form *self = (sweep_form *)screen;
    char *command = command_of(self);
    int rows = lathe_clamp(lathe_paint_text_height(cells, command, body.width - 4), 1, 3);
    lathe_box upper = lathe_box_split_top(&body, body.height - rows - 1);
    lathe_box side = lathe_ui_side(screen, &upper, lathe_clamp(upper.width / 2, 34, 60));
    lathe_panel_draw(screen, cells, lathe_paint_frame(cells, side, "Sweep", true));
    lathe_box box = lathe_paint_frame(cells, upper, NULL, false);
    lathe_paint_text(cells, &box, LATHE_STRONG | (self->refused ? LATHE_INK_BAD : LATHE_INK_GOOD),
                     self->verdict ? self->verdict : "checking");
    lathe_box_cut_top(&box, 1);
    lathe_paint_text(cells, &box, LATHE_INK_FAINT, HOW);
    lathe_box_cut_top(&box, 1);
    const lathe_param *row = lathe_panel_row_at(screen->panel)->param;
    const lathe_param *own = row ? lathe_task_param(self->task, row->name, NULL) : NULL;
    char *accepts = row ? lathe_param_accepts(own ? own : row) : NULL;
    lathe_paint_text(cells, &box, LATHE_INK_PLAIN, row ? row->help : NULL);
    lathe_paint_text(cells, &box, LATHE_INK_FAINT, accepts);
    box = lathe_paint_frame(cells, body, "the same from a shell", false);
    lathe_paint_text(cells, &box, LATHE_INK_PLAIN, command);
    free(accepts);
    free(command);
}

static void footer(lathe_screen *screen, lathe_buffer *spec) {
    (void)screen;
    lathe_buffer_add(spec, "run=start,open=edit,default=default,copy=copy command");
}

static void free_form(lathe_screen *screen) {
    sweep_form *self = (sweep_form *)screen;
    lathe_json_free(self->set);
    lathe_strings_free(&self->flags);
    free(self->rows);
    free(self->verdict);
}

static const lathe_screen_kind kind = {
    .handlers = handlers, .draw = draw, .footer = footer, .free = free_form};

static size_t make_rows(sweep_form *self) {
    size_t count = 0;
    const lathe_param *param;
    for (size_t i = 0; (param = lathe_task_param_at(self->task, i)); i++)
        if (!(param->flags & (LATHE_COMMAND | LATHE_VIEW_ONLY)))
            *LATHE_PUSH(self->rows, count) =
                (lathe_param){param->name,
                              LATHE_TEXT,
                              NULL,
                              param->help,
                              .flags = param->flags & (LATHE_ESSENTIAL | LATHE_REQUIRED),
                              .automatic = param->automatic};
    for (param = lathe_sweep_options; param->name; param++) {
        char *flag = lathe_format("--%s", param->name);
        for (char *bar = flag; (bar = strchr(bar, '_'));)
            *bar = '-';
        lathe_strings_take(&self->flags, flag);
        lathe_param *row = LATHE_PUSH(self->rows, count);
        *row = *param;
        row->name = flag;
    }
    return count;
}

void lathe_open_sweep_form(lathe_ui *ui, const lathe_task *task, const lathe_json *settings) {
    sweep_form *self = lathe_ui_push(ui, &kind, sizeof *self, "sweep");
    lathe_panel *panel = self->screen.panel = lathe_panel_new(change);
    self->task = task;
    self->set = lathe_json_object();
    LATHE_JSON_EACH (setting, settings) {
        /* As a list of one, a column's name is quoted if it holds a comma. */
        const lathe_param *param = lathe_task_param(task, setting->key, NULL);
        lathe_json *list = lathe_json_array();
        lathe_json_push(list, lathe_json_copy(setting));
        char *text = lathe_json_plain(param && param->type == LATHE_COLUMN ? list : setting, 0);
        lathe_json_set_text(self->set, setting->key, text);
        lathe_json_free(list);
        free(text);
    }
    size_t count = make_rows(self);
    for (int folded = 0; folded <= 1; folded++) {
        for (const lathe_param *row = self->rows; row < self->rows + count; row++)
            if (folded != (row->flags || lathe_json_get(self->set, row->name)))
                lathe_panel_add(panel, folded ? LATHE_ROW_FOLDED : LATHE_ROW_KEY, row, NULL);
        if (!folded) {
            lathe_panel_add(panel, LATHE_ROW_BUTTON, NULL, "Start");
            lathe_panel_add(panel, LATHE_ROW_FOLD, NULL, NULL);
        }
    }
    lathe_panel_focus(panel, NULL);
    refresh(self);
}
