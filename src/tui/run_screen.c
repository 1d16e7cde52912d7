#include "tui/run_screen.h"

#include "base/clock.h"
#include "tui/explorer.h"
#include "tui/handoff.h"
#include "tui/inspector.h"
#include "tui/panel.h"
#include "tui/popup.h"
#include "tui/steering.h"
#include "tui/viewer.h"

#include <math.h>

/* The settings. */

static bool is_steerable(const lathe_param *param) {
    return param->flags & (LATHE_LIVE | LATHE_VIEW_ONLY | LATHE_COMMAND);
}

static bool is_previewed(const lathe_task *task, const lathe_param *param) {
    return !is_steerable(param) && lathe_task_views_take(task, param);
}

static void add_previewed(lathe_panel *panel, const lathe_task *task) {
    const lathe_param *param;
    size_t before = panel->count;
    for (size_t i = 0; (param = lathe_task_param_at(task, i)); i++) {
        if (is_previewed(task, param) && panel->count == before)
            lathe_panel_add(panel, LATHE_ROW_HEADING, NULL, "to preview");
        if (is_previewed(task, param))
            lathe_panel_add(panel, LATHE_ROW_KEY, param, NULL);
    }
}

static void lay_out(lathe_panel *panel, const lathe_run_facts *run) {
    const lathe_param *param;
    bool steered = false; /* if the task has live keys of its own, they come first */
    for (size_t i = 0; (param = lathe_task_param_at(run->task, i)); i++)
        steered |= (param->flags & (LATHE_LIVE | LATHE_ENGINE)) == LATHE_LIVE;
    if (!steered)
        add_previewed(panel, run->task);
    lathe_panel_add(panel, LATHE_ROW_HEADING, NULL, "live");
    for (size_t i = 0; (param = lathe_task_param_at(run->task, i)); i++)
        if (is_steerable(param))
            lathe_panel_add(panel, LATHE_ROW_KEY, param, NULL);
    if (steered)
        add_previewed(panel, run->task);
    lathe_panel_add(panel, LATHE_ROW_HEADING, NULL, "fixed (editing forks)");
    for (size_t i = 0; (param = lathe_task_param_at(run->task, i)); i++)
        if (!is_steerable(param) && !is_previewed(run->task, param) &&
            (lathe_json_get(run->given, param->name) ||
             ((param->flags & LATHE_ESSENTIAL) && lathe_json_get(run->config, param->name))))
            lathe_panel_add(panel, LATHE_ROW_KEY, param, NULL);
    lathe_panel_add_rest(panel, run->task, 0);
    lathe_panel_focus(panel, NULL);
}

static bool has_value(const lathe_json *config, const lathe_json *setting) {
    const lathe_json *value = lathe_json_get(config, setting->key);
    return value ? lathe_json_equal(value, setting) : setting->kind == LATHE_JSON_NULL;
}

static void show_settings(lathe_run_screen *self) {
    lathe_panel *panel = self->screen.panel;
    const lathe_run_facts *run = self->facts;
    lathe_json_replace(&panel->values, lathe_json_copy(run->config));
    lathe_json_merge(panel->values, self->pending);
    lathe_json_merge(panel->values, self->redo);
    lathe_json_merge(panel->values, self->view_keys);
    lathe_json_replace(&panel->settled, lathe_json_object());
    LATHE_JSON_EACH (value, lathe_json_get(self->details, "settled")) {
        char *text = lathe_task_format(run->task, value->key, value, 4);
        lathe_json_set_number(panel->settled, value->key, lathe_strtod(text, NULL));
        free(text);
    }
    if (run->progress.pace > 0 && lathe_status_is_live(run->status))
        lathe_json_set_number(panel->settled, "pace", ceil(run->progress.pace));
    lathe_json_replace(&panel->own, lathe_json_object());
    lathe_json_replace(&panel->remarks, lathe_json_object());
    LATHE_JSON_EACH (value, run->config)
        if (!has_value(run->start, value)) {
            lathe_json_set_bool(panel->own, value->key, true);
            lathe_json_set_text(panel->remarks, value->key, "*");
        }
    LATHE_JSON_EACH (value, self->view_keys)
        if (!has_value(run->config, value) &&
            !(lathe_task_param(run->task, value->key, NULL)->flags & LATHE_VIEW_ONLY))
            lathe_json_set_text(panel->remarks, value->key, "view");
    LATHE_JSON_EACH (value, self->view_keys)
        if (!has_value(run->start, value)) /* so that Esc, while typing, returns to it */
            lathe_json_set(panel->own, value->key, lathe_json_copy(value));
    LATHE_JSON_EACH (value, self->pending)
        lathe_json_set_text(panel->remarks, value->key, "pending");
}

static void edit_sent(lathe_ui *ui, lathe_job *job) {
    ui->runs_changed = true;
    if (!lathe_ui_complain(ui, &job->error))
        return;
    for (lathe_screen *screen = ui->top; screen; screen = screen->below) {
        lathe_run_screen *self = (lathe_run_screen *)screen;
        if (screen->kind->draw != lathe_run_screen_draw || !self->facts)
            continue;
        LATHE_JSON_EACH (setting, lathe_json_get(job->in, "settings"))
            lathe_json_set(self->pending, setting->key, NULL);
        show_settings(self);
    }
}

static void send_edit(lathe_run_screen *self, lathe_json *settings, bool undoing) {
    self->undoing = undoing;
    self->edit_step = self->facts->progress.step;
    self->edit_time = lathe_clock();
    lathe_send_edit(&self->screen, settings, undoing ? "undo" : "keyboard", edit_sent);
}

static void other_run_chosen(lathe_screen *screen, const char *answer, const lathe_json *change) {
    const lathe_run_facts *run = screen->run;
    if (lathe_same(answer, "fork")) {
        int64_t at = lathe_viewer_step(screen->viewer);
        lathe_launch_fork(screen, run->dir, at >= 0 ? at : run->progress.last_good,
                          lathe_json_copy(change));
    } else if (lathe_same(answer, "fresh") && run->task) {
        lathe_json *settings = lathe_facts_fresh_settings(run);
        lathe_json_merge(settings, change);
        lathe_launch_task(screen, run->task, settings);
    }
}

static void offer_other_run(lathe_screen *screen, const lathe_param *param, const lathe_json *value,
                            const char *reason) {
    lathe_json *change = lathe_json_object();
    lathe_json_set(change, param->name, lathe_json_copy(value));
    char *plain = value->kind == LATHE_JSON_NULL ? lathe_copy("") : lathe_json_plain(value, 6);
    char *title = lathe_format("%s=%s", param->name, plain);
    int64_t at = lathe_viewer_step(screen->viewer);
    char *where = at >= 0 ? lathe_format("from step %lld, overlaid on this run", (long long)at)
                          : lathe_copy("from the latest checkpoint, overlaid on this run");
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_MENU, title, reason, other_run_chosen, change);
    if (!lathe_param_needs_fresh_run(param) && screen->run->progress.step > 0)
        lathe_popup_add(popup, (lathe_choice){"fork", "f", NULL, where, false});
    lathe_popup_add(popup, (lathe_choice){"fresh", "n", "fresh run", "from the start", false});
    lathe_popup_add(popup, (lathe_choice){.value = "cancel", .key = "Esc"});
    free(where);
    free(title);
    free(plain);
}

static void edit_live(lathe_run_screen *self, const lathe_param *param, const lathe_json *value) {
    const lathe_run_facts *run = self->facts;
    lathe_error error = {0};
    lathe_config *config = lathe_config_restore(run->task, run->config, run->given);
    bool path = param->type == LATHE_INPUT || param->type == LATHE_OUTPUT;
    lathe_json *stored =
        path ? lathe_json_copy(value) : lathe_config_check_edit(config, param->name, value, &error);
    lathe_config_free(config);
    if (!stored) {
        offer_other_run(&self->screen, param, value, error.message);
        return;
    }
    if (!(param->flags & LATHE_COMMAND) && !path)
        lathe_json_set(self->pending, param->name, lathe_json_copy(stored));
    lathe_json *settings = lathe_json_object();
    lathe_json_set(settings, param->name, stored);

    lathe_ui_say(self->screen.ui, LATHE_INK_FAINT,
                 param->flags & LATHE_COMMAND ? "%s takes effect at the next step"
                                              : "%s changes at the next step; u undoes it",
                 param->name);
    send_edit(self, settings, false);
}

static void stale_all(lathe_viewer *viewer, lathe_pane_source source) {
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->stale |= viewer->panes[i]->source == source;
}

static void set_view_key(lathe_run_screen *self, const lathe_param *param,
                         const lathe_json *value) {
    lathe_viewer *viewer = self->screen.viewer;
    lathe_json_set(self->view_keys, param->name, lathe_json_copy(value));
    stale_all(viewer, LATHE_PANE_COMPUTED);
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->loading = false;
    self->compute_due = 0;
    self->gave_up = false;
}

/* The default of a run's key is the value that it started with. */
static void change(lathe_screen *screen, const lathe_param *param, const lathe_json *value) {
    static const lathe_json unset = {LATHE_JSON_NULL};
    lathe_run_screen *self = (lathe_run_screen *)screen;
    if (lathe_needs_known_task(screen))
        return;
    value = value ? value : lathe_json_get(self->facts->start, param->name);
    value = value ? value : &unset;
    if ((param->flags & LATHE_VIEW_ONLY) || lathe_explorer_previews(screen->viewer, param)) {
        set_view_key(self, param, value);
    } else if (self->facts->task->brief && (param->flags & LATHE_LIVE) &&
               !(param->flags & LATHE_ENGINE) &&
               (self->facts->status == LATHE_DONE || self->redo)) {
        self->redo = self->redo ? self->redo : lathe_json_object();
        lathe_json_set(self->redo, param->name, lathe_json_copy(value));
        self->edit_time = lathe_clock();
    } else if (!lathe_status_is_live(self->facts->status)) {
        offer_other_run(screen, param, value, "This run has ended, so a change makes another.");
    } else if (!is_steerable(param)) {
        offer_other_run(screen, param, value, "This key is fixed, so a change makes another run.");
    } else {
        edit_live(self, param, value);
    }
    show_settings(self);
}

/* A key that a view nudges still moves the views once the run has ended. */
static void look(lathe_screen *screen, const lathe_param *param, const lathe_json *value) {
    lathe_run_screen *self = (lathe_run_screen *)screen;
    if (lathe_status_is_live(self->facts->status) || (param->flags & LATHE_VIEW_ONLY) ||
        is_previewed(self->facts->task, param)) {
        change(screen, param, value);
        return;
    }
    char *kept = lathe_json_plain(lathe_json_get(self->facts->config, param->name), 6);
    set_view_key(self, param, value);
    show_settings(self);
    lathe_ui_say(screen->ui, LATHE_INK_FAINT,
                 "the views and e follow; the run's results and files keep %s=%s", param->name,
                 kept);
    free(kept);
}

/* Following the run. */

static void good_step_chosen(lathe_screen *screen, const char *answer, const lathe_json *context) {
    if (lathe_same(answer, "fork") && screen->run->task)
        lathe_open_fork(screen->ui, screen->run, (int64_t)context->number);
}

static void offer_good_step(lathe_run_screen *self) {
    const lathe_run_facts *run = self->facts;
    lathe_ui *ui = self->screen.ui;
    if (run->status != LATHE_PAUSED || run->progress.last_good < 0 || ui->top != &self->screen ||
        run->progress.last_good == self->offered || ui->popup || self->screen.panel->typing)
        return;
    self->offered = run->progress.last_good;
    char *where = lathe_format("from step %lld, with other settings", (long long)self->offered);
    lathe_popup *popup =
        lathe_popup_open(ui, LATHE_POPUP_MENU, "Paused", run->message, good_step_chosen,
                         lathe_json_number((double)self->offered));
    lathe_popup_add(popup, (lathe_choice){"fork", "f", NULL, where, false});
    lathe_popup_add(popup, (lathe_choice){"stay", "Esc", NULL, "look at the run", false});
    free(where);
}

static void take_views(lathe_viewer *viewer, lathe_watch *watch, lathe_job *job) {
    lathe_json *list = lathe_json_take(job->out, "views");
    if (!list)
        return;
    static const char *const own[] = {":results", ":log", ":journal"};
    bool first = !viewer->count;
    for (size_t i = 0; i < LATHE_COUNT(own); i++)
        lathe_viewer_list(list, own[i], own[i] + 1, "own", false);
    lathe_viewer_arrange(viewer, list);
    lathe_json_free(list);
    for (size_t i = 0; i < LATHE_COUNT(own); i++) {
        lathe_pane *pane = lathe_viewer_pane(viewer, own[i]);
        lathe_pane_list(pane, lathe_json_take(job->out, own[i] + 1));
        pane->follows |= first && i > 0;
    }
    for (size_t i = 0; lathe_json_get_bool(job->out, "changed", false) && i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        pane->stale |= pane->source == LATHE_PANE_COMPUTED ||
                       (pane->source != LATHE_PANE_OWN && !pane->loading);
    }
    for (size_t i = 0; i < watch->view_count; i++) {
        const char *name = lathe_json_at(lathe_json_get(job->in, "views"), i)->text;
        lathe_pane_fill(lathe_viewer_pane(viewer, name), watch->views[i],
                        lathe_json_get_text(lathe_json_get(job->out, "problems"), name, NULL));
        watch->views[i] = NULL;
    }
    lathe_strings_free(&viewer->axes);
    LATHE_JSON_EACH (name, lathe_json_get(job->out, "series"))
        lathe_strings_add(&viewer->axes, name->text);
}

static void take_facts(lathe_run_screen *self, lathe_run_facts *run) {
    lathe_screen *screen = &self->screen;
    lathe_facts_free(self->facts);
    screen->run = self->facts = run;
    const lathe_screen *below = screen->below;
    bool task_in_path =
        lathe_same(below->title, run->task_name) ||
        (below->viewer && below->run && lathe_same(below->run->task_name, run->task_name));
    free(screen->title);
    screen->title =
        lathe_format("%s%s%s", task_in_path ? "" : run->task_name,
                     task_in_path || run->damage ? "" : " ", run->name ? run->name : run->id);
    free(screen->viewer->stem);
    screen->viewer->stem = lathe_format("%s-%s", run->task_name, run->name ? run->name : run->id);
    screen->viewer->task = run->task;
    for (size_t i = lathe_json_count(self->view_keys);
         lathe_status_is_live(run->status) && i-- > 0;)
        if ((lathe_task_param(run->task, lathe_json_at(self->view_keys, i)->key, NULL)->flags &
             (LATHE_LIVE | LATHE_VIEW_ONLY)) == LATHE_LIVE)
            lathe_json_free(lathe_json_take_at(self->view_keys, i)); /* it was resumed */
    if (run->task && !screen->panel->count)
        lay_out(screen->panel, run);
    /* A run that has long moved on without the value refused it, or took a later one from Lua. */
    bool passed = run->progress.step > self->edit_step + 1 && lathe_clock() > self->edit_time + 3;
    for (size_t i = screen->launching ? 0 : lathe_json_count(self->pending); i-- > 0;)
        if (has_value(run->config, lathe_json_at(self->pending, i)) || passed ||
            !lathe_status_is_live(run->status))
            lathe_json_free(lathe_json_take_at(self->pending, i));
    show_settings(self);
    offer_good_step(self);
}

/* A run that never took a step has nothing to show but what is wrong with its input. */
static void return_to_form(lathe_run_screen *self) {
    lathe_ui *ui = self->screen.ui;
    lathe_run_facts *run = self->facts;
    if (!run || !self->just_started || run->status != LATHE_RUN_FAILED || run->progress.step > 0 ||
        !run->task || !run->message || ui->top != &self->screen)
        return;
    self->facts = NULL;
    lathe_ui_pop(ui);
    lathe_form_refused(ui, run->task, run->given, run->message);
    lathe_facts_free(run);
}

/* A fork that is about to end shows only then, since its views come and go with its stages. */
static bool is_catching_up(const lathe_run_screen *self, const lathe_run_facts *run) {
    return self->switched > 0 && lathe_clock() < self->switched + 5 &&
           lathe_status_is_live(run->status);
}

static void run_read(lathe_ui *ui, lathe_job *job) {
    lathe_run_screen *self = (lathe_run_screen *)job->screen;
    lathe_watch *watch = self->watch = job->data;
    lathe_run_facts *run = watch->facts;
    lathe_viewer *viewer = self->screen.viewer;
    job->data = NULL;
    watch->facts = NULL;
    self->reading = false;
    if (run && is_catching_up(self, run)) {
        lathe_facts_free(run);
        lathe_watch_free(watch); /* so that the next reading is whole */
        self->watch = NULL;
        self->due = lathe_clock() + 0.05;
        return;
    }
    if (run) {
        bool awaited = !self->facts || lathe_json_get_bool(job->in, "stale", false);
        *(awaited ? &ui->dirty : &ui->news) = true;
        take_views(viewer, watch, job);
        lathe_json_replace(&self->details, job->out);
        job->out = NULL;
        take_facts(self, run);
    }
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->loading &= viewer->panes[i]->source == LATHE_PANE_COMPUTED;
    bool live = self->facts && lathe_status_is_live(self->facts->status);
    self->due = lathe_clock() + fmax(live ? 0.1 : 0.5, fmin(4 * job->seconds, 1));
    return_to_form(self);
}

static bool is_read(const lathe_pane *pane) {
    return pane->shown && (pane->source == LATHE_PANE_SERIES || pane->source == LATHE_PANE_STORED);
}

static void read_run(lathe_run_screen *self, bool stale) {
    lathe_viewer *viewer = self->screen.viewer;
    lathe_json *in = lathe_json_object(), *names = lathe_json_set(in, "views", lathe_json_array());
    lathe_json_set_text(in, "dir", self->dir);
    lathe_json_set_text(in, "x", viewer->x_axis);
    lathe_json_set_number(in, "step", (double)self->scrubbed);
    lathe_json_set_bool(in, "stale", stale);
    for (size_t i = 0; i < viewer->count; i++)
        if (is_read(viewer->panes[i])) {
            viewer->panes[i]->behind = viewer->panes[i]->stale;
            viewer->panes[i]->stale = false;
            viewer->panes[i]->loading = true;
            lathe_json_push(names, lathe_json_string(viewer->panes[i]->name));
        }
    lathe_jobs_add(self->screen.ui->jobs, LATHE_LANE_WATCH,
                   &(lathe_job){.work = lathe_watch_read,
                                .done = run_read,
                                .screen = &self->screen,
                                .quiet = true,
                                .in = in,
                                .data = self->watch ? self->watch : LATHE_NEW(lathe_watch),
                                .free_data = lathe_watch_free});
    self->watch = NULL;
    self->reading = true;
}

/* Its view is dropped, as the keys or the cursor may have moved on: the next one is quick. */
static void view_finished(lathe_ui *ui, lathe_job *job) {
    lathe_run_screen *self = (lathe_run_screen *)job->screen;
    self->finishing = false;
    self->gave_up = job->error.code != LATHE_CANCELLED && lathe_ui_complain(ui, &job->error);
    self->compute_due = 0;
    stale_all(self->screen.viewer, LATHE_PANE_COMPUTED);
}

static void view_computed(lathe_ui *ui, lathe_job *job) {
    lathe_run_screen *self = (lathe_run_screen *)job->screen;
    lathe_pane *pane = lathe_viewer_pane(self->screen.viewer, job->topic);
    if (job->view && self->gave_up)
        lathe_replace(&job->view->awaited, NULL);
    bool lacking = pane && job->view && job->view->awaited;
    lathe_pane_fill(pane, job->view, job->error.message);
    job->view = NULL;
    if (pane && pane->stale && self->compute_due == 0) /* it was out of date as it came */
        return;
    self->compute_due =
        lathe_clock() + fmax(lacking ? 0.2 : fmin(1, 20 * job->seconds), 4 * job->seconds);
    if (lacking)
        pane->stale = true;
    if (!lacking || self->finishing)
        return;
    self->finishing = true;
    lathe_json *in = lathe_json_copy(job->in);
    lathe_json_set(in, "hurried", NULL);
    lathe_jobs_add(
        ui->jobs, LATHE_LANE_SLOW,
        &(lathe_job){
            .work = lathe_watch_compute, .done = view_finished, .screen = job->screen, .in = in});
}

/* A computed view follows its keys and its selection at once, and the run at leisure: once a
 * second, unless it is cheap. */
static void compute_view(lathe_run_screen *self, lathe_pane *pane) {
    bool moved = lathe_pane_follow(self->screen.viewer, pane);
    bool due = lathe_clock() >= self->compute_due || (!pane->view && !pane->problem);
    if (!moved && !(pane->stale && !pane->loading && due))
        return;
    lathe_json *in = lathe_json_object();
    lathe_json_set_text(in, "dir", self->dir);
    lathe_json_set_text(in, "view", pane->name);
    lathe_json_set(in, "keys", lathe_json_copy(self->view_keys));
    lathe_json_set(in, "cursor", lathe_json_copy(pane->cursor));
    lathe_json_set_bool(in, "hurried", true);
    lathe_json_replace(&pane->request, lathe_json_copy(in));
    pane->stale = false;
    pane->loading = true;
    lathe_jobs_add(self->screen.ui->jobs, LATHE_LANE_VIEWS,
                   &(lathe_job){.work = lathe_watch_compute,
                                .done = view_computed,
                                .screen = &self->screen,
                                .topic = pane->name,
                                .in = in});
}

/* Edits to a brief task's finished run make one fork, once the keys have come to rest. Returns the
 * seconds until then. */
static double redo_when_due(lathe_run_screen *self) {
    if (!self->redo || self->screen.launching || !lathe_same(self->dir, self->facts->dir) ||
        lathe_status_is_live(self->facts->status))
        return INFINITY;
    double left = self->edit_time + 0.3 - lathe_clock();
    if (left > 0)
        return left;
    lathe_json_merge(self->pending, self->redo);
    lathe_launch_redo(&self->screen, self->redo);
    self->redo = NULL;
    return INFINITY;
}

void lathe_run_screen_switch(lathe_screen *screen, const char *dir) {
    lathe_run_screen *self = (lathe_run_screen *)screen;
    lathe_jobs_cancel(screen->ui->jobs, screen, NULL);
    if (self->watch)
        lathe_watch_free(self->watch);
    self->watch = NULL;
    self->reading = self->finishing = self->just_started = false;
    lathe_replace(&self->dir, dir);
    self->switched = lathe_clock();
    for (size_t i = 0; i < screen->viewer->count; i++) {
        lathe_pane *pane = screen->viewer->panes[i];
        pane->stale = pane->source != LATHE_PANE_OWN;
        pane->loading = false;
    }
}

static double tick(lathe_screen *screen) {
    lathe_run_screen *self = (lathe_run_screen *)screen;
    lathe_viewer *viewer = screen->viewer;
    double rest = redo_when_due(self);
    lathe_explorer_tick(screen);
    if (lathe_viewer_step(viewer) != self->scrubbed) {
        self->scrubbed = lathe_viewer_step(viewer);
        stale_all(viewer, LATHE_PANE_STORED);
    }
    bool stale = false;
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        stale |= is_read(pane) && pane->stale;
        if (pane->shown && pane->source == LATHE_PANE_COMPUTED)
            compute_view(self, pane);
        if (pane->shown && pane->stale && pane->view && pane->view->awaited && !pane->loading)
            rest = fmin(rest, self->compute_due - lathe_clock());
    }
    if (!self->reading && (stale || screen->ui->runs_changed || lathe_clock() >= self->due)) {
        screen->ui->runs_changed = false;
        read_run(self, stale);
    }
    return fmin(rest, self->reading ? INFINITY : self->due - lathe_clock());
}

/* Actions. */

static void undo(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_run_screen *self = (lathe_run_screen *)screen;
    lathe_json *settings = lathe_json_object();
    LATHE_JSON_EACH (edit, self->pending) {
        const lathe_json *old = lathe_json_get(self->facts->config, edit->key);
        lathe_json_set(settings, edit->key, old ? lathe_json_copy(old) : lathe_json_null());
    }
    if (!lathe_json_count(settings))
        lathe_json_merge(settings, lathe_json_get(self->details, "undo"));
    lathe_json_merge(self->pending, settings);
    send_edit(self, settings, true);
    show_settings(self);
}

static const char *needs_edit(lathe_screen *screen) {
    const lathe_run_screen *self = (lathe_run_screen *)screen;
    if (lathe_needs_live_run(screen))
        return lathe_needs_live_run(screen);
    if (lathe_json_count(self->pending))
        return self->undoing ? "the last undo is still pending" : NULL;
    return lathe_json_get(self->details, "undo") ? NULL : "there is no edit to undo";
}

static void hand_off(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_run_screen *self = (lathe_run_screen *)screen;
    const lathe_run_facts *run = self->facts;
    lathe_config *config = lathe_config_restore(run->task, run->config, run->given);
    lathe_hand_off(screen, config, run->results, lathe_json_get(self->details, "artifacts"));
    lathe_config_free(config);
}

static const char *needs_handoff(lathe_screen *screen) {
    if (lathe_needs_known_task(screen))
        return lathe_needs_known_task(screen);
    return !lathe_handoff_label(screen->run->task) ? "no task follows this one"
           : screen->run->status != LATHE_DONE     ? "the run is not done"
                                                   : NULL;
}

static const lathe_handler handlers[] = {
    {"undo", undo, needs_edit, 0},
    {"run", hand_off, needs_handoff, 0},
    {0},
};

static void describe(lathe_screen *screen, lathe_json *state) {
    const lathe_run_screen *self = (lathe_run_screen *)screen;
    const lathe_run_facts *run = self->facts;
    lathe_json_set_text(state, "screen", "run");
    lathe_json_set_text(state, "dir", self->dir);
    lathe_json_set(state, "view_keys", lathe_json_copy(self->view_keys));
    lathe_json_set_bool(state, "busy", !run || self->redo || !lathe_same(run->dir, self->dir));
    if (!run)
        return;
    lathe_json_set_text(state, "task", run->task_name);
    lathe_json_set_text(state, "status", lathe_status_name(run->status));
    lathe_json_set_number(state, "step", (double)run->progress.step);
}

static void restore(lathe_screen *screen, const lathe_json *state) {
    lathe_json_merge(((lathe_run_screen *)screen)->view_keys, lathe_json_get(state, "view_keys"));
}

static void free_screen(lathe_screen *screen) {
    lathe_run_screen *self = (lathe_run_screen *)screen;
    if (self->watch)
        lathe_watch_free(self->watch);
    lathe_facts_free(self->facts);
    lathe_json_free(self->details);
    lathe_json_free(self->pending);
    lathe_json_free(self->redo);
    lathe_json_free(self->view_keys);
    free(self->dir);
}

static const lathe_screen_kind kind = {.handlers = handlers,
                                       .steers_runs = true,
                                       .draw = lathe_run_screen_draw,
                                       .footer = lathe_run_screen_footer,
                                       .free = free_screen,
                                       .status = lathe_run_screen_status,
                                       .tick = tick,
                                       .describe = describe,
                                       .restore = restore};

void lathe_open_run(lathe_ui *ui, const char *dir, bool just_started) {
    lathe_run_screen *self = lathe_ui_push(ui, &kind, sizeof *self, lathe_path_name(dir));
    self->screen.panel = lathe_panel_new(change);
    self->screen.viewer = lathe_viewer_new();
    self->screen.viewer->look = look;
    self->dir = lathe_copy(dir);
    self->pending = lathe_json_object();
    self->view_keys = lathe_json_object();
    self->just_started = just_started;
    self->offered = self->scrubbed = -1;
}
