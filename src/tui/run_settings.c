/* A run's settings: what they show, and what an edit to one leads to. */
#include "base/clock.h"
#include "tui/explorer.h"
#include "tui/panel.h"
#include "tui/popup.h"
#include "tui/run_screen.h"
#include "tui/steering.h"
#include "tui/viewer.h"

#include <math.h>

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

/* None once the run's folder has gone, or Lua has defined its task anew without the key. */
static unsigned flags_of(const lathe_run_facts *run, const char *key) {
    const lathe_param *param = run->task ? lathe_task_param(run->task, key, NULL) : NULL;
    return param ? param->flags : 0;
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
        if (!has_value(run->config, value) && !(flags_of(run, value->key) & LATHE_VIEW_ONLY))
            lathe_json_set_text(panel->remarks, value->key, "view");
    LATHE_JSON_EACH (value, self->view_keys)
        if (!has_value(run->start, value)) /* so that Esc, while typing, returns to it */
            lathe_json_set(panel->own, value->key, lathe_json_copy(value));
    LATHE_JSON_EACH (value, self->pending)
        lathe_json_set_text(panel->remarks, value->key, "pending");
}

static void edit_sent(lathe_ui *ui, lathe_ui_job *job) {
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
    bool path = lathe_panel_is_path(param);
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

static void set_view_key(lathe_run_screen *self, const lathe_param *param,
                         const lathe_json *value) {
    lathe_viewer *viewer = self->screen.viewer;
    lathe_json_set(self->view_keys, param->name, lathe_json_copy(value));
    lathe_viewer_outdate(viewer, LATHE_PANE_COMPUTED);
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->loading = false;
    self->compute_due = 0;
    self->gave_up = false;
}

/* The default of a run's key is the value that it started with. */
void lathe_run_settings_change(lathe_screen *screen, const lathe_param *param,
                               const lathe_json *value) {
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
void lathe_run_settings_look(lathe_screen *screen, const lathe_param *param,
                             const lathe_json *value) {
    lathe_run_screen *self = (lathe_run_screen *)screen;
    if (lathe_status_is_live(self->facts->status) || (param->flags & LATHE_VIEW_ONLY) ||
        is_previewed(self->facts->task, param)) {
        lathe_run_settings_change(screen, param, value);
        return;
    }
    char *kept = lathe_json_plain(lathe_json_get(self->facts->config, param->name), 6);
    set_view_key(self, param, value);
    show_settings(self);
    lathe_ui_say(screen->ui, LATHE_INK_FAINT,
                 "the views and e follow; the run's results and files stay at %s=%s", param->name,
                 *kept ? kept : "unset");
    free(kept);
}

void lathe_run_settings_follow(lathe_run_screen *self) {
    lathe_screen *screen = &self->screen;
    const lathe_run_facts *run = self->facts;
    for (size_t i = lathe_json_count(self->view_keys);
         lathe_status_is_live(run->status) && i-- > 0;)
        if ((flags_of(run, lathe_json_at(self->view_keys, i)->key) &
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
}

void lathe_run_settings_undo(lathe_screen *screen, int unused) {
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

const char *lathe_run_settings_needs_edit(lathe_screen *screen) {
    const lathe_run_screen *self = (lathe_run_screen *)screen;
    if (lathe_needs_live_run(screen))
        return lathe_needs_live_run(screen);
    if (lathe_json_count(self->pending))
        return self->undoing ? "the last undo is still pending" : NULL;
    return lathe_json_get(self->details, "undo") ? NULL : "there is no edit to undo";
}
