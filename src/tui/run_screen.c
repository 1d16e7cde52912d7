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

static void take_views(lathe_viewer *viewer, lathe_watch *watch, lathe_ui_job *job) {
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
    lathe_run_settings_follow(self);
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

static void run_read(lathe_ui *ui, lathe_ui_job *job) {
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
                   &(lathe_ui_job){.work = lathe_watch_read,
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
static void view_finished(lathe_ui *ui, lathe_ui_job *job) {
    lathe_run_screen *self = (lathe_run_screen *)job->screen;
    self->finishing = false;
    self->gave_up = job->error.code != LATHE_CANCELLED && lathe_ui_complain(ui, &job->error);
    self->compute_due = 0;
    lathe_viewer_outdate(self->screen.viewer, LATHE_PANE_COMPUTED);
}

static void view_computed(lathe_ui *ui, lathe_ui_job *job) {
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
        &(lathe_ui_job){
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
                   &(lathe_ui_job){.work = lathe_watch_compute,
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
        lathe_viewer_outdate(viewer, LATHE_PANE_STORED);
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
    {"undo", lathe_run_settings_undo, lathe_run_settings_needs_edit, 0},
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
    self->screen.panel = lathe_panel_new(lathe_run_settings_change);
    self->screen.viewer = lathe_viewer_new();
    self->screen.viewer->look = lathe_run_settings_look;
    self->dir = lathe_copy(dir);
    self->pending = lathe_json_object();
    self->view_keys = lathe_json_object();
    self->just_started = just_started;
    self->offered = self->scrubbed = -1;
}
