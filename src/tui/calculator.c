/* A task's calculator: its fields, the answer and its views, solved again on every key. */
#include "base/clock.h"
#include "tui/answer.h"
#include "tui/handoff.h"
#include "tui/inspector.h"
#include "tui/panel.h"
#include "tui/pins.h"
#include "tui/viewer.h"

#include <math.h>
#include <strings.h>

static const double patience = 0.15; /* seconds before an old answer is marked as old */

typedef struct {
    lathe_config *config;
    lathe_answer answer;
} solution;

typedef struct {
    lathe_screen screen;
    const lathe_task *task;
    lathe_json *set;
    char *unknown;      /* the field that is solved for, or NULL */
    bool edited;        /* since it became so */
    solution *solved;   /* the last answer; NULL if there is none */
    char *refusal;      /* why the present settings have none; the last then shows faint */
    bool solving, slow; /* a newer one is on its way; and has been for long */
    double asked;
    const char *waiting; /* an action that needs that answer */
    lathe_json *pins;    /* see pins.h */
} calculator;

static void free_solution(void *data) {
    solution *self = data;
    if (!self)
        return;
    lathe_config_free(self->config);
    lathe_answer_free(&self->answer);
    free(self);
}

static lathe_json *settings_of(const calculator *self) {
    lathe_json *settings = lathe_json_copy(self->set);
    if (self->unknown)
        lathe_json_set(settings, self->unknown, NULL);
    return settings;
}

/* Solving. */

static void solve(lathe_ui_job *job) {
    solution *made = job->data;
    made->config = lathe_config_make(job->task, job->in, &job->error);
    if (made->config)
        lathe_calculate(made->config, &job->cancel, &made->answer, &job->error);
}

/* As shown: rounded to the safe side, by the headline if that names it. NULL if the answer has no
 * such result. */
static lathe_json *shown_result(const calculator *self, const char *name) {
    const lathe_json *result =
        self->solved ? lathe_json_get(self->solved->answer.results, name) : NULL;
    if (!result || result->kind == LATHE_JSON_STRING) /* a name, even if it reads "7B" */
        return lathe_json_copy(result);
    const char *headline = self->solved->answer.headline;
    size_t length = strlen(name);
    double number;
    if (headline && strncasecmp(headline, name, length) == 0 && headline[length] == ' ' &&
        lathe_number_parse(headline + length + 1, &number))
        return lathe_json_number(number);
    char *text = lathe_task_format(self->task, name, result, 4);
    lathe_json *shown =
        lathe_number_parse(text, &number) ? lathe_json_number(number) : lathe_json_copy(result);
    free(text);
    return shown;
}

static void show_answer(calculator *self) {
    lathe_panel *panel = self->screen.panel;
    const lathe_answer *answer = &self->solved->answer;
    lathe_json *listing = lathe_json_array();
    lathe_json_replace(&panel->remarks, lathe_json_object());
    lathe_json_replace(&panel->settled, lathe_json_object());
    lathe_json_replace(&panel->offers, lathe_json_copy(answer->offers));
    lathe_json_merge(panel->remarks, answer->hints);
    LATHE_JSON_EACH (result, answer->results) {
        char *text = lathe_task_format(self->task, result->key, result, 6);
        lathe_listing_line(listing, result->key, LATHE_INK_PLAIN, "%s", text);
        lathe_json_set(panel->settled, result->key, shown_result(self, result->key));
        free(text);
    }
    for (size_t i = 0; i < answer->warnings.count; i++)
        lathe_listing_line(listing, "warning", LATHE_INK_WARNING, "%s", answer->warnings.items[i]);
    lathe_viewer *viewer = self->screen.viewer;
    lathe_pane_list(lathe_viewer_pane(viewer, ":results"), listing);
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->stale = viewer->panes[i]->source == LATHE_PANE_COMPUTED;
}

/* The last answer stays, since most refusals are of a value that is half typed. */
static void show_refusal(calculator *self, const char *message) {
    lathe_panel *panel = self->screen.panel;
    lathe_viewer *viewer = self->screen.viewer;
    const char *key = lathe_panel_blame(panel, message);
    if (key && lathe_json_is(lathe_json_get(panel->offers, key), LATHE_JSON_ARRAY))
        lathe_json_set(panel->offers, key, NULL); /* they may be another table's names */
    lathe_replace(&viewer->exporting, NULL);
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        if (pane->source != LATHE_PANE_COMPUTED)
            continue;
        if (!self->solved)
            lathe_pane_fill(pane, NULL, "no answer to draw");
        pane->stale = self->solved != NULL; /* its job may have been dropped */
        pane->loading = false;
    }
}

static void solved(lathe_ui *ui, lathe_ui_job *job) {
    calculator *self = (calculator *)job->screen;
    lathe_panel *panel = self->screen.panel;
    self->solving = self->slow = false;
    lathe_json_replace(&panel->errors, lathe_json_object());
    lathe_replace(&self->refusal, job->error.code ? job->error.message : NULL);
    if (self->refusal) {
        show_refusal(self, self->refusal);
    } else {
        free_solution(self->solved);
        self->solved = job->data;
        job->data = NULL;
        show_answer(self);
    }
    const char *action = self->waiting;
    self->waiting = NULL;
    if (action && ui->top == &self->screen)
        lathe_action_do(ui, action);
}

static void ask(calculator *self) {
    lathe_screen *screen = &self->screen;
    lathe_panel *panel = screen->panel;
    const char *chooser = self->task->calculator->unknown;
    lathe_json_replace(&panel->values, lathe_config_preview(self->task, self->set));
    lathe_json_merge(panel->values, self->set);
    lathe_json_replace(&panel->own, lathe_json_copy(self->set));
    lathe_replace(&self->unknown,
                  chooser ? lathe_json_get_text(panel->values, chooser, NULL) : NULL);
    panel->unknown = self->unknown;
    for (size_t i = 0; i < screen->viewer->count; i++) {
        lathe_pane *pane = screen->viewer->panes[i];
        lathe_jobs_cancel(screen->ui->jobs, screen, pane->name);
        pane->loading = pane->source == LATHE_PANE_COMPUTED;
    }
    self->asked = self->solving ? self->asked : lathe_clock();
    self->solving = true;
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ANSWERS,
                   &(lathe_ui_job){.work = solve,
                                   .done = solved,
                                   .screen = screen,
                                   .topic = ":solve",
                                   .task = self->task,
                                   .in = settings_of(self),
                                   .data = LATHE_NEW(solution),
                                   .free_data = free_solution});
}

/* Of two keys that say the same thing, such as epochs and steps, the one set last holds. */
static void drop_rivals(calculator *self, const lathe_param *param) {
    const lathe_param *other;
    for (size_t i = 0; (other = lathe_task_param_at(self->task, i)); i++)
        if (lathe_listed(other->yields_to, param->name) ||
            lathe_listed(param->yields_to, other->name))
            lathe_json_set(self->set, other->name, NULL);
}

/* The field that stops being the unknown takes its answer, so that the setting stays the same. If
 * nothing else changed meanwhile, its earlier value is that answer without the rounding. */
static void keep_answer(calculator *self) {
    const lathe_param *param =
        self->unknown ? lathe_task_param(self->task, self->unknown, NULL) : NULL;
    bool current = param && self->solved && !self->solving && !self->refusal;
    if (current && (self->edited || !lathe_json_get(self->set, param->name))) {
        lathe_json *shown = shown_result(self, param->name);
        lathe_json *value = shown ? lathe_param_read(param, shown, NULL) : NULL;
        if (value) {
            drop_rivals(self, param);
            lathe_json_set(self->set, param->name, value);
        }
        lathe_json_free(shown);
    }
    self->edited = false;
}

static void change(lathe_screen *screen, const lathe_param *param, const lathe_json *value) {
    calculator *self = (calculator *)screen;
    if (lathe_same(param->name, self->task->calculator->unknown))
        keep_answer(self);
    else
        self->edited = true;
    self->waiting = NULL;
    bool unset = !value || value->kind == LATHE_JSON_NULL;
    if (!unset)
        drop_rivals(self, param);
    lathe_json_set(self->set, param->name, unset ? NULL : lathe_json_copy(value));
    ask(self);
}

/* Views. */

static void compute(lathe_ui_job *job) {
    lathe_inspection request = {.view = job->topic,
                                .config = job->data,
                                .results = lathe_json_get(job->in, "results"),
                                .cursor = lathe_json_get(job->in, "cursor"),
                                .cancel = &job->cancel};
    job->view = lathe_task_view(job->task, job->topic)->compute(&request, &job->error);
}

static void computed(lathe_ui *ui, lathe_ui_job *job) {
    (void)ui;
    lathe_pane_fill(lathe_viewer_pane(job->screen->viewer, job->topic), job->view,
                    job->error.message);
    job->view = NULL;
}

static void free_config(void *config) {
    lathe_config_free(config);
}

static double tick(lathe_screen *screen) {
    calculator *self = (calculator *)screen;
    if (self->solving) {
        double left = self->asked + patience - lathe_clock();
        screen->ui->dirty |= left <= 0 && !self->slow;
        self->slow = left <= 0;
        return self->slow ? INFINITY : left;
    }
    for (size_t i = 0; i < screen->viewer->count; i++) {
        lathe_pane *pane = screen->viewer->panes[i];
        pane->stale |= pane->source == LATHE_PANE_COMPUTED &&
                       lathe_pane_follow(screen->viewer, pane) && self->solved && pane->view;
        if (!pane->stale || !self->solved ||
            !(pane->shown || lathe_same(pane->name, screen->viewer->exporting)))
            continue;
        pane->stale = false;
        pane->loading = true;
        lathe_json *in = lathe_json_object();
        lathe_json_set(in, "results", lathe_json_copy(self->solved->answer.results));
        lathe_json_set(in, "cursor", lathe_json_copy(pane->cursor));
        lathe_jobs_add(screen->ui->jobs, LATHE_LANE_VIEWS,
                       &(lathe_ui_job){.work = compute,
                                       .done = computed,
                                       .screen = screen,
                                       .topic = pane->name,
                                       .task = self->task,
                                       .in = in,
                                       .data = lathe_config_copy(self->solved->config),
                                       .free_data = free_config});
    }
    return INFINITY;
}

/* Pins. */

static void show_pins(calculator *self) {
    lathe_view *view = lathe_json_count(self->pins) ? lathe_pins_compare(self->pins) : NULL;
    lathe_pane_fill(lathe_viewer_pane(self->screen.viewer, ":pins"), view,
                    view ? NULL : "m pins an answer");
}

static void pin(lathe_screen *screen, int unused) {
    (void)unused;
    calculator *self = (calculator *)screen;
    lathe_pins_add(self->pins, self->solved->config, &self->solved->answer);
    show_pins(self);
}

static void unpin(lathe_screen *screen, int unused) {
    (void)unused;
    calculator *self = (calculator *)screen;
    lathe_json_free(lathe_json_take_at(self->pins, lathe_json_count(self->pins) - 1));
    show_pins(self);
}

static void compare(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_viewer *viewer = screen->viewer;
    lathe_pane *pins = lathe_viewer_pane(viewer, ":pins");
    viewer->tab = viewer->focus = viewer->tab == pins ? NULL : pins;
}

/* Other actions. */

static void hand_off(lathe_screen *screen, int unused) {
    (void)unused;
    const solution *last = ((calculator *)screen)->solved;
    lathe_hand_off(screen, last->config, last->answer.results, NULL);
}

static void copy_command(lathe_screen *screen, int unused) {
    (void)unused;
    const calculator *self = (calculator *)screen;
    lathe_json *settings = settings_of(self);
    char *command = lathe_command_line(self->task, settings);
    lathe_ui_copy(screen->ui, command);
    free(command);
    lathe_json_free(settings);
}

/* The footer does not flicker with each key: a brief wait counts as having the answer, and the
 * actions that use it wait their turn (see use_answer). */
static const char *needs_answer(lathe_screen *screen) {
    const calculator *self = (calculator *)screen;
    return self->slow                                           ? "the answer is on its way"
           : !self->solving && (!self->solved || self->refusal) ? "there is no answer"
                                                                : NULL;
}

static const char *needs_view(lathe_screen *screen) {
    const lathe_viewer *viewer = screen->viewer;
    return !viewer->focus                                          ? "there is no view yet"
           : viewer->tab && lathe_same(viewer->tab->name, ":pins") ? NULL
                                                                   : needs_answer(screen);
}

static const char *needs_handoff(lathe_screen *screen) {
    return lathe_handoff_label(((calculator *)screen)->task) ? needs_answer(screen)
                                                             : "no task follows this one";
}

static const char *needs_pins(lathe_screen *screen) {
    return lathe_json_count(((calculator *)screen)->pins) ? NULL
                                                          : "no answer is pinned; m pins one";
}

enum { PIN, HAND_OFF };

static void use_answer(lathe_screen *screen, int use) {
    calculator *self = (calculator *)screen;
    if (self->solving)
        self->waiting = use == PIN ? "mark" : "run";
    else
        (use == PIN ? pin : hand_off)(screen, 0);
}

static const lathe_handler handlers[] = {
    {"mark", use_answer, needs_answer, PIN},
    {"undo", unpin, needs_pins, 0},
    {"compare", compare, needs_pins, 0},
    {"run", use_answer, needs_handoff, HAND_OFF},
    {"copy", copy_command, NULL, 0},
    {"export", lathe_viewer_export, needs_view, 0},
    {0},
};

/* Drawing. */

static void draw_answer(const calculator *self, lathe_cells *cells, lathe_box frame) {
    lathe_box box = lathe_paint_frame(cells, frame, "Answer", false);
    size_t pins = lathe_json_count(self->pins);
    for (size_t i = pins; i > 0 && pins - i < (size_t)box.height / 4; i--) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_bottom(&box, 1), 0);
        lathe_pen_write(&pen, LATHE_INK_FAINT, "pin %zu  ", i);
        lathe_pen_write(&pen, LATHE_INK_PLAIN, "%s",
                        lathe_json_get_text(lathe_json_at(self->pins, i - 1), "headline", ""));
    }
    if (!self->solved && !self->refusal)
        lathe_paint_text(cells, &box, LATHE_INK_FAINT, "solving");
    lathe_answer_draw(cells, box, frame, self->solved ? &self->solved->answer : NULL, self->refusal,
                      self->slow || self->refusal, !self->screen.zoomed);
}

/* In two rows: the key's remark, if its own row has no room for that, and its help. */
static void draw_short_help(const lathe_panel *panel, lathe_cells *cells, lathe_box box) {
    const lathe_panel_row *row = lathe_panel_row_at(panel);
    if (!row || !row->param)
        return;
    const char *remark =
        panel->remark_hidden ? lathe_json_get_text(panel->remarks, row->param->name, NULL) : NULL;
    char *text = lathe_format("%s%s%s", remark ? remark : "", remark ? "; " : "",
                              row->param->help ? row->param->help : "");
    lathe_paint_text(cells, &box, LATHE_INK_FAINT, text);
    free(text);
}

static void draw_side(calculator *self, lathe_cells *cells, lathe_box side) {
    lathe_screen *screen = &self->screen;
    int help = side.height >= 30 ? 4 : side.height >= 20 ? 2 : 0;
    help = screen->zoomed ? lathe_least(help, 1) : help; /* which is done to read the answer */
    int wanted = lathe_panel_height(screen->panel, cells, side.width - 4) + help + 2;
    lathe_box upper = lathe_box_split_top(&side, lathe_least(wanted, side.height * 2 / 3));
    lathe_box box = lathe_paint_frame(cells, upper, "Settings", !screen->in_viewer);
    lathe_box words = lathe_box_cut_bottom(&box, help);
    lathe_panel_draw(screen, cells, box);
    lathe_box_cut_top(&words, help > 2);
    if (help > 2 && !screen->panel->remark_hidden)
        lathe_panel_draw_help(screen->panel, cells, &words);
    else
        draw_short_help(screen->panel, cells, words);
    draw_answer(self, cells, side);
}

static void fade_views(const lathe_viewer *viewer, lathe_cells *cells) {
    for (size_t i = 0; i < viewer->count; i++) {
        const lathe_pane *pane = viewer->panes[i];
        if (pane->shown && (pane->view || pane->listing) && !lathe_same(pane->name, ":pins"))
            lathe_answer_fade(cells, pane->box);
    }
}

static void draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    calculator *self = (calculator *)screen;
    lathe_viewer_draw_tabs(screen->viewer, lathe_pen_at(cells, lathe_box_cut_top(&body, 1), 0));
    if (!screen->zoomed)
        draw_side(self, cells, lathe_ui_side(screen, &body, lathe_clamp(body.width / 3, 36, 54)));
    if (screen->zoomed && !screen->in_viewer) {
        draw_side(self, cells, body);
        return;
    }
    lathe_viewer_draw(screen, cells, body);
    if (self->refusal)
        fade_views(screen->viewer, cells);
}

static void status(lathe_screen *screen, lathe_pen *pen) {
    const calculator *self = (calculator *)screen;
    bool old = self->refusal && self->solved;
    lathe_pen_right(pen, self->slow || old ? LATHE_INK_WARNING : LATHE_INK_FAINT,
                    self->slow ? "solving"
                    : old      ? "showing the last answer"
                               : "solved again on every key");
}

static void footer(lathe_screen *screen, lathe_buffer *spec) {
    const char *next = lathe_handoff_label(((calculator *)screen)->task);
    lathe_inspector_footer(screen, spec);
    if (screen->in_viewer)
        lathe_viewer_footer(screen->viewer, spec);
    else
        lathe_buffer_add(spec, "left+right=adjust,open=type,");
    lathe_buffer_format(spec, "mark=pin,compare=compare,run=%s,%scopy=copy command,undo=unpin",
                        next ? next : "",
                        screen->in_viewer ? "" : "export=export,next_pane=plots,");
}

static void describe(lathe_screen *screen, lathe_json *state) {
    const calculator *self = (calculator *)screen;
    lathe_json_set_text(state, "screen", "calculator");
    lathe_json_set_text(state, "task", self->task->name);
    lathe_json_set(state, "settings", lathe_json_copy(self->set));
    lathe_json_set(state, "pins", lathe_json_copy(self->pins));
    lathe_json_set_text(state, "refusal", self->refusal);
    lathe_json_set_bool(state, "busy", self->solving);
    if (self->solved)
        lathe_json_set(state, "results", lathe_json_copy(self->solved->answer.results));
}

static void restore(lathe_screen *screen, const lathe_json *state) {
    calculator *self = (calculator *)screen;
    if (!lathe_json_get(state, "pins"))
        return;
    lathe_json_replace(&self->set, lathe_json_object()); /* without the opening settings */
    lathe_json_merge(self->set, lathe_json_get(state, "settings"));
    lathe_json_replace(&self->pins, lathe_json_copy(lathe_json_get(state, "pins")));
    show_pins(self);
    ask(self);
}

static void free_calculator(lathe_screen *screen) {
    calculator *self = (calculator *)screen;
    free_solution(self->solved);
    lathe_json_free(self->set);
    lathe_json_free(self->pins);
    free(self->unknown);
    free(self->refusal);
}

static const lathe_screen_kind kind = {.handlers = handlers,
                                       .draw = draw,
                                       .footer = footer,
                                       .free = free_calculator,
                                       .status = status,
                                       .tick = tick,
                                       .describe = describe,
                                       .restore = restore};

/* Opening. */

/* The user's settings lie over the opening ones, unless they give what those would solve for. */
static lathe_json *first_settings(lathe_ui *ui, const lathe_task *task, const lathe_json *given) {
    const lathe_calculator *spec = task->calculator;
    lathe_json *typed = lathe_json_object();
    lathe_strings pairs = lathe_split(spec->opening, ' ');
    for (size_t i = 0; i < pairs.count; i++)
        lathe_settings_add(typed, pairs.items[i], NULL);
    lathe_strings_free(&pairs);
    const char *unknown = spec->unknown ? lathe_json_get_text(typed, spec->unknown, NULL) : NULL;
    if (unknown && lathe_json_get(given, unknown))
        lathe_json_replace(&typed, lathe_json_object());
    lathe_json_merge(typed, given);
    lathe_json *settings = lathe_panel_settings(ui, task, typed);
    lathe_json_free(typed);
    return settings;
}

static lathe_viewer *make_viewer(const lathe_task *task) {
    lathe_viewer *viewer = lathe_viewer_new();
    lathe_json *list = lathe_json_array();
    for (const lathe_view_spec *spec = task->views; spec && spec->name; spec++)
        if (spec->compute)
            lathe_viewer_list(list, spec->name, spec->title, "computed", spec->overview);
    lathe_viewer_list(list, ":results", "results", "own", false);
    lathe_viewer_list(list, ":pins", "pinned answers", "own", false);
    lathe_viewer_arrange(viewer, list);
    viewer->stem = lathe_copy(task->name);
    viewer->task = task;
    lathe_json_free(list);
    return viewer;
}

void lathe_open_calculator(lathe_ui *ui, const lathe_task *task, const lathe_json *settings) {
    calculator *self = lathe_ui_push(ui, &kind, sizeof *self, task->name);
    lathe_panel *panel = self->screen.panel = lathe_panel_new(change);
    self->screen.viewer = make_viewer(task);
    self->task = task;
    self->set = first_settings(ui, task, settings);
    self->pins = lathe_json_array();
    show_pins(self);
    panel->eager = panel->terse = true;
    const lathe_calculator *spec = task->calculator;
    lathe_strings fields = lathe_split(spec->fields, ',');
    if (spec->unknown && !lathe_listed(spec->fields, spec->unknown))
        lathe_panel_add(panel, LATHE_ROW_KEY, lathe_task_param(task, spec->unknown, NULL), NULL);
    for (size_t i = 0; i < fields.count; i++) {
        const lathe_param *param = lathe_task_param(task, fields.items[i], NULL);
        if (param)
            lathe_panel_add(panel, LATHE_ROW_KEY, param, NULL);
    }
    lathe_strings_free(&fields);
    lathe_panel_add_rest(panel, task, LATHE_ENGINE);
    ask(self);
    lathe_panel_focus(panel, spec->focus);
}
