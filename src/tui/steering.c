#include "tui/steering.h"

#include "base/clock.h"
#include "run/control.h"
#include "tui/popup.h"
#include "tui/run_screen.h"
#include "tui/shelf.h"
#include "tui/viewer.h"

static const double demo_seconds = 20; /* a demo is paced to leave time for steering it */

static lathe_json *about(const char *dir) {
    lathe_json *in = lathe_json_object();
    lathe_json_set_text(in, "dir", dir);
    return in;
}

/* Launching. */

static bool is_demo(const lathe_json *values) {
    return lathe_same(lathe_json_get_text(values, "preset", NULL), "demo");
}

static lathe_run *start_new(lathe_ui_job *job, lathe_launch *launch) {
    lathe_config *config =
        lathe_config_make(job->task, lathe_json_get(job->in, "settings"), &job->error);
    if (!config)
        return NULL;
    bool wanted_now = job->task->brief && lathe_config_has_own_input(config);
    launch->least_seconds = is_demo(config->values) && !wanted_now ? demo_seconds : 0;
    lathe_run *run = lathe_start(config, launch, &job->error);
    lathe_config_free(config);
    return run;
}

static lathe_run *start_from(lathe_ui_job *job, const char *dir, lathe_launch *launch) {
    const char *how = lathe_json_get_text(job->in, "how", "");
    if (lathe_same(how, "replay"))
        return lathe_replay(dir, launch, &job->error);
    lathe_record *record = lathe_record_open(dir, 0);
    launch->least_seconds =
        is_demo(record->config) && !(record->task && record->task->brief) ? demo_seconds : 0;
    lathe_record_free(record);
    if (lathe_same(how, "resume"))
        return lathe_resume(dir, launch, &job->error);
    return lathe_fork(dir, lathe_json_get_int(job->in, "at", -1),
                      lathe_json_get(job->in, "settings"), launch, &job->error);
}

static void start_run(lathe_ui_job *job) {
    const char *dir = lathe_json_get_text(job->in, "dir", NULL);
    lathe_launch launch = {.runs = lathe_json_get_text(job->in, "runs", NULL),
                           .labels = lathe_json_get(job->in, "labels"),
                           .watched = true};
    lathe_run *run = dir ? start_from(job, dir, &launch) : start_new(job, &launch);
    if (run) {
        lathe_json_set_text(job->out, "dir", lathe_run_dir(run));
        lathe_run_release(run);
    }
}

static void launched(lathe_ui *ui, lathe_ui_job *job) {
    lathe_screen *screen = job->screen;
    const char *dir = lathe_json_get_text(job->out, "dir", NULL);
    screen->launching = false;
    ui->runs_changed = true;
    lathe_replace(&ui->notice, NULL);
    if (!dir && job->task) {
        lathe_form_refused(ui, job->task, lathe_json_get(job->in, "settings"), job->error.message);
        return;
    }
    if (lathe_ui_complain(ui, &job->error))
        return;
    if (job->task)
        lathe_json_replace(&ui->next_labels, NULL);
    if (lathe_same(lathe_json_get_text(job->in, "how", ""), "redo")) {
        lathe_run_screen_switch(screen, dir);
        return;
    }
    if (screen == ui->top && screen->one_use)
        lathe_ui_pop(ui);
    bool resumed = lathe_same(lathe_json_get_text(job->in, "how", ""), "resume");
    if (!resumed || !ui->top->viewer)
        lathe_open_run(ui, dir, job->task != NULL);
}

static void launch(lathe_screen *screen, const lathe_task *task, const char *how, lathe_json *in) {
    if (screen->launching) {
        lathe_json_free(in);
        return;
    }
    screen->launching = true;
    lathe_json_set_text(in, "how", how);
    lathe_json_set_text(in, "runs", screen->ui->runs);
    lathe_ui_say(screen->ui, LATHE_INK_FAINT, "starting");
    lathe_jobs_add(
        screen->ui->jobs, LATHE_LANE_LAUNCH,
        &(lathe_ui_job){
            .work = start_run, .done = launched, .screen = screen, .task = task, .in = in});
}

void lathe_launch_task(lathe_screen *screen, const lathe_task *task, lathe_json *settings) {
    lathe_json *in = lathe_json_object();
    lathe_json_set(in, "settings", settings);
    lathe_json_set(in, "labels", lathe_json_copy(screen->ui->next_labels));
    launch(screen, task, "start", in);
}

void lathe_launch_fork(lathe_screen *screen, const char *dir, int64_t at, lathe_json *changes) {
    lathe_json *in = about(dir);
    lathe_json_set(in, "settings", changes);
    lathe_json_set_number(in, "at", (double)at);
    launch(screen, NULL, "fork", in);
}

void lathe_launch_redo(lathe_screen *screen, lathe_json *changes) {
    lathe_json *in = about(screen->run->dir);
    lathe_json_set(in, "settings", changes);
    launch(screen, NULL, "redo", in);
}

/* Orders. */

static void send_order(lathe_ui_job *job) {
    lathe_order order = {.kind = (lathe_order_kind)lathe_json_get_int(job->in, "kind", 0),
                         .settings = lathe_json_get(job->in, "settings"),
                         .origin = lathe_json_get_text(job->in, "origin", "keyboard")};
    lathe_send(lathe_json_get_text(job->in, "dir", ""), order, 0, NULL, &job->error);
}

static void report(lathe_ui *ui, lathe_ui_job *job) {
    lathe_ui_complain(ui, &job->error);
    ui->runs_changed = true;
}

void lathe_queue_order(lathe_screen *screen, void (*work)(lathe_ui_job *job), lathe_json *in) {
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ORDERS,
                   &(lathe_ui_job){.work = work, .done = report, .in = in});
}

void lathe_send_edit(lathe_screen *screen, lathe_json *settings, const char *origin,
                     void (*done)(lathe_ui *ui, lathe_ui_job *job)) {
    lathe_json *in = about(screen->run->dir);
    lathe_json_set_number(in, "kind", LATHE_DO_SET);
    lathe_json_set(in, "settings", settings);
    lathe_json_set_text(in, "origin", origin);
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ORDERS,
                   &(lathe_ui_job){.work = send_order, .done = done ? done : report, .in = in});
}

static void order(lathe_screen *screen, int kind) {
    static const char *const words[] = {[LATHE_DO_PAUSE] = "pausing",
                                        [LATHE_DO_CONTINUE] = "continuing",
                                        [LATHE_DO_STEP] = "one step",
                                        [LATHE_DO_CHECKPOINT] = "writing a checkpoint",
                                        [LATHE_DO_STOP] = "stopping"};
    lathe_ui *ui = screen->ui;
    lathe_json *in = about(screen->run->dir);
    lathe_json_set_number(in, "kind", kind);
    lathe_queue_order(screen, send_order, in);
    lathe_ui_say(ui, LATHE_INK_FAINT, "%s", words[kind]);
    if (kind != LATHE_DO_CHECKPOINT) {
        lathe_replace(&ui->ordered.id, screen->run->id);
        ui->ordered.pause = kind != LATHE_DO_CONTINUE;
        ui->ordered.time = lathe_clock();
    }
}

/* Two quick presses undo each other, though the first has not shown in the status yet. */
static void pause_or_go(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_run_facts *run = screen->run;
    const lathe_ui *ui = screen->ui;
    bool recent = lathe_same(ui->ordered.id, run->id) && lathe_clock() < ui->ordered.time + 1;
    bool paused = recent ? ui->ordered.pause : run->status == LATHE_PAUSED;
    if (lathe_status_is_live(run->status))
        order(screen, paused ? LATHE_DO_CONTINUE : LATHE_DO_PAUSE);
    else
        launch(screen, NULL, "resume", about(run->dir));
}

const char *lathe_pause_label(const lathe_run_facts *run) {
    return !run || !lathe_status_is_live(run->status) ? "resume"
           : run->status == LATHE_PAUSED              ? "continue"
                                                      : "pause";
}

static void pace_chosen(lathe_screen *screen, const char *answer, const lathe_json *context) {
    if (!screen->run || !lathe_same(screen->run->dir, context->text))
        return;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "pace", answer);
    lathe_send_edit(screen, settings, "keyboard", NULL);
}

static void choose_pace(lathe_screen *screen, int unused) {
    (void)unused;
    static const lathe_choice paces[] = {{"0", "f", "full speed", NULL, false},
                                         {"100", "4", "100 steps a second", NULL, false},
                                         {"20", "3", "20 steps a second", NULL, false},
                                         {"5", "2", "5 steps a second", NULL, false},
                                         {"1", "1", "1 step a second", NULL, false}};
    lathe_popup *popup = lathe_popup_open(screen->ui, LATHE_POPUP_MENU, "Pace",
                                          "The pace never changes the results.", pace_chosen,
                                          lathe_json_string(screen->run->dir));
    for (size_t i = 0; i < LATHE_COUNT(paces); i++)
        lathe_popup_add(popup, paces[i]);
}

/* New runs from this one. */

static void fork_run(lathe_screen *screen, int unused) {
    (void)unused;
    int64_t at = screen->viewer ? lathe_viewer_step(screen->viewer) : -1;
    lathe_open_fork(screen->ui, screen->run, at >= 0 ? at : screen->run->progress.last_good);
}

static void replay(lathe_screen *screen, int unused) {
    (void)unused;
    launch(screen, NULL, "replay", about(screen->run->dir));
}

static void again(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_json *settings = lathe_facts_settings(screen->run);
    lathe_open_task(screen->ui, screen->run->task, settings);
    lathe_json_free(settings);
}

static void copy_command(lathe_screen *screen, int unused) {
    (void)unused;
    char *command = lathe_command_line(screen->run->task, screen->run->given);
    lathe_ui_copy(screen->ui, command);
    free(command);
}

/* When they are available. */

const char *lathe_needs_run(lathe_screen *screen) {
    return !screen->run ? "no run is selected" : screen->run->damage ? "the run is damaged" : NULL;
}

const char *lathe_needs_known_task(lathe_screen *screen) {
    const char *reason = lathe_needs_run(screen);
    return reason || screen->run->task ? reason : "this Lathe does not know the run's task";
}

const char *lathe_needs_live_run(lathe_screen *screen) {
    const char *reason = lathe_needs_run(screen);
    return reason                                       ? reason
           : !lathe_status_is_live(screen->run->status) ? "the run has ended"
           : screen->run->read_only                     ? "you may not write to the run's folder"
                                                        : NULL;
}

static const char *needs_ended_run(lathe_screen *screen) {
    return !screen->run                                ? "no run is selected"
           : lathe_status_is_live(screen->run->status) ? "the run is live; X stops it"
                                                       : NULL;
}

static const char *needs_unfinished_run(lathe_screen *screen) {
    const char *reason = lathe_needs_run(screen);
    if (!reason && lathe_status_is_live(screen->run->status))
        return lathe_needs_live_run(screen);
    return reason || screen->run->status != LATHE_DONE ? reason : "the run is done; f extends it";
}

static const char *needs_steps(lathe_screen *screen) {
    const char *reason = lathe_needs_known_task(screen);
    return reason || screen->run->progress.step > 0 ? reason : "the run has taken no steps";
}

static const char *needs_journal(lathe_screen *screen) {
    const char *reason = lathe_needs_run(screen);
    return reason ? reason : needs_ended_run(screen);
}

const lathe_handler lathe_steering_handlers[] = {
    {"pause", pause_or_go, needs_unfinished_run, 0},
    {"step", order, lathe_needs_live_run, LATHE_DO_STEP},
    {"stop", order, lathe_needs_live_run, LATHE_DO_STOP},
    {"checkpoint", order, lathe_needs_live_run, LATHE_DO_CHECKPOINT},
    {"pace", choose_pace, lathe_needs_live_run, 0},
    {"fork", fork_run, needs_steps, 0},
    {"replay", replay, needs_journal, 0},
    {"again", again, lathe_needs_known_task, 0},
    {"copy", copy_command, lathe_needs_known_task, 0},
    {"name", lathe_label_this_run, lathe_needs_run, LATHE_LABEL_NAME},
    {"tag", lathe_label_this_run, lathe_needs_run, LATHE_LABEL_TAGS},
    {"note", lathe_label_this_run, lathe_needs_run, LATHE_LABEL_NOTE},
    {"trash", lathe_trash_this_run, needs_ended_run, 0},
    {0},
};
