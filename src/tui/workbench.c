/* The loop: take keys, collect finished work, draw if anything changed, start what is due, sleep.
 */
#include "tui/workbench.h"

#include "base/clock.h"
#include "script/script.h"
#include "tui/drawer.h"
#include "tui/lesson.h"
#include "tui/quit.h"
#include "tui/sweep.h"
#include "tui/terminal.h"
#include "tui/viewer.h"

#include <math.h>

static const double news_seconds = 0.1; /* live data is drawn at most this often */

static void draw(lathe_ui *ui) {
    bool unseen = lathe_lesson_is_unseen(ui);
    lathe_cells cells = unseen ? lathe_lesson_cells(ui) : lathe_terminal_cells(ui->glyphs);
    ui->dirty = ui->news = false;
    lathe_ui_draw(ui, &cells);
    if (!unseen)
        lathe_terminal_show(&cells, ui->caret_x, ui->caret_y);
    lathe_cells_free(&cells);
}

/* Keys that come together share a frame, unless one shows other panes, which the next may act on.
 */
static void take_keys(lathe_ui *ui) {
    for (lathe_press key; !ui->leaving && lathe_terminal_key(&key); free(key.text)) {
        lathe_ui_key(ui, &key);
        const lathe_viewer *viewer = ui->top->viewer;
        if (viewer && viewer->count && !(viewer->focus && viewer->focus->shown))
            draw(ui);
    }
}

/* Returns what ended it, which is nothing if the user quit. */
static lathe_terminal_news serve(lathe_ui *ui) {
    double drawn = 0;
    while (!ui->leaving) {
        if (ui->notice && lathe_clock() >= ui->notice_end) {
            lathe_replace(&ui->notice, NULL);
            ui->dirty = true;
        }
        if (ui->dirty || (ui->news && lathe_clock() >= drawn + news_seconds)) {
            drawn = lathe_clock();
            draw(ui);
        }
        double sleep = ui->top->kind->tick ? ui->top->kind->tick(ui->top) : INFINITY;
        lathe_viewer_follow_export(ui->top);
        sleep = fmin(sleep, lathe_lesson_tick(ui));
        if (ui->notice)
            sleep = fmin(sleep, ui->notice_end - lathe_clock());
        if (ui->news)
            sleep = fmin(sleep, drawn + news_seconds - lathe_clock());
        lathe_terminal_news news = lathe_terminal_wait(ui->dirty || ui->leaving ? 0 : sleep);
        if (news.hung_up || news.terminated)
            return news;
        ui->dirty |= news.resized;
        take_keys(ui);
        if (lathe_jobs_collect(ui->jobs, ui))
            ui->dirty = true;
        lathe_viewer_follow_export(ui->top);
        lathe_drawer_poll(ui);
    }
    return (lathe_terminal_news){0};
}

static void open_screens(lathe_ui *ui, const lathe_workbench_options *options) {
    lathe_json *glyphs = lathe_json_string(options->glyphs       ? options->glyphs
                                           : options->presenting ? "block"
                                                                 : "braille");
    lathe_ui_set_option(ui, "glyphs", glyphs);
    lathe_json_free(glyphs);
    lathe_open_home(ui);
    if (options->task)
        lathe_open_task(ui, options->task, options->settings);
    if (options->run_dir)
        lathe_open_run(ui, options->run_dir, false);
    if (options->sweep)
        lathe_open_sweep(ui, options->sweep);
    if (options->lesson)
        lathe_lesson_start(ui, options->lesson, options->unseen);
}

bool lathe_workbench_check_lesson(const lathe_json *lesson, lathe_error *error) {
    lathe_json *request = lathe_json_copy(lesson);
    lathe_json_set(request, "actions", lathe_action_names());
    return lathe_script_check_lesson(request, error);
}

int lathe_workbench(const lathe_workbench_options *options, lathe_error *error) {
    bool unicode = options->glyphs && !lathe_same(options->glyphs, "ascii");
    if (!(options->unseen ? lathe_terminal_open_unseen(error)
                          : lathe_terminal_open(unicode, error)))
        return 1;
    lathe_ui ui = {.runs = options->runs,
                   .presenting = options->presenting,
                   .next_labels = lathe_json_copy(options->labels),
                   .jobs = lathe_jobs_new(lathe_terminal_wake),
                   .bindings = lathe_json_object(),
                   .trashed = lathe_json_array()};
    open_screens(&ui, options);
    lathe_drawer_start(&ui);
    lathe_terminal_news end = serve(&ui);

    if (end.hung_up)
        lathe_terminal_abandon();
    lathe_terminal_close();
    lathe_lesson_end(&ui);
    while (ui.top)
        lathe_ui_pop(&ui);
    lathe_jobs_free(ui.jobs);
    if (end.hung_up && !end.terminated)
        end.terminated = !lathe_finish_runs();
    lathe_drawer_end(&ui);
    lathe_leave_runs(ui.leaving == LATHE_LEAVE_RUNNING, ui.runs);
    lathe_json_free(ui.bindings);
    lathe_json_free(ui.trashed);
    free(ui.ordered.id);
    lathe_json_free(ui.next_labels);
    free(ui.notice);
    return end.terminated ? 130 : 0;
}
