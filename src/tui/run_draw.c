#include "tui/drawer.h"
#include "tui/handoff.h"
#include "tui/inspector.h"
#include "tui/panel.h"
#include "tui/run_screen.h"
#include "tui/steering.h"
#include "tui/viewer.h"

#include <ctype.h>
#include <math.h>

void lathe_run_screen_status(lathe_screen *screen, lathe_pen *pen) {
    const lathe_run_facts *run = screen->run;
    if (!run)
        return;
    const lathe_progress *progress = &run->progress;
    for (const char *at = run->damage ? "damaged" : lathe_status_name(run->status); *at; at++)
        lathe_pen_write(pen, lathe_facts_ink(run) | LATHE_STRONG, "%c", toupper(*at));
    if (run->attached)
        lathe_pen_write(pen, LATHE_INK_ACCENT, run->read_only ? " read-only" : " attached");
    if (progress->step || progress->steps)
        lathe_pen_write(pen, LATHE_INK_PLAIN, "  step %lld", (long long)progress->step);
    if (progress->steps)
        lathe_pen_write(pen, LATHE_INK_PLAIN, "/%lld", (long long)progress->steps);
    lathe_pen_write(pen, LATHE_INK_PLAIN, " ");

    if (run->status == LATHE_RUNNING && *progress->activity) {
        pen->x++;
        if (progress->activity_done >= 0)
            lathe_pen_bar(pen, pen->end - pen->x > 60 ? 20 : 10, progress->activity_done,
                          lathe_facts_ink(run));
        lathe_pen_write(pen, LATHE_INK_PLAIN, "%s%s", progress->activity_done >= 0 ? "  " : "",
                        progress->activity);
        return;
    }
    bool going = run->status == LATHE_RUNNING && progress->rate > 0;
    bool wide = pen->end - pen->x > 60;
    if (wide && lathe_status_is_live(run->status) && progress->memory > 0)
        lathe_pen_right(pen, LATHE_INK_FAINT, "  %s", lathe_format_bytes(progress->memory).text);
    if (going && progress->steps > progress->step)
        lathe_pen_right(
            pen, LATHE_INK_PLAIN, "  %s left",
            lathe_format_duration(ceil((progress->steps - progress->step) / progress->rate)).text);
    else if (!lathe_status_is_live(run->status) && !run->damage)
        lathe_pen_right(pen, LATHE_INK_PLAIN, "  ran for %s",
                        lathe_format_duration(progress->seconds).text);
    if (going && pen->end - pen->x > 28)
        lathe_pen_right(pen, LATHE_INK_PLAIN, "  %s steps/s%s",
                        lathe_format_short(progress->rate, 2).text,
                        progress->pace > 0 && wide ? ", paced" : "");
    int width = lathe_least(pen->end - pen->x - 1, wide ? 20 : 10);
    pen->x++;
    if (progress->steps > 0 && run->status != LATHE_DONE && width >= 5)
        lathe_pen_bar(pen, width, (double)progress->step / (double)progress->steps,
                      lathe_facts_ink(run));
    if (lathe_status_is_live(run->status) && wide)
        lathe_pen_write(pen, LATHE_INK_FAINT, "  %s", progress->stage);
}

/* The headline first; then the series' last values, or once there are results, those. */
static lathe_json *list_numbers(const lathe_run_facts *run, bool final) {
    lathe_json *listing = lathe_json_array(), *numbers = lathe_json_object();
    const char *headline = run->task ? run->task->headline : NULL;
    if (headline && (lathe_json_get(run->results, headline) || lathe_json_get(run->last, headline)))
        lathe_json_set_bool(numbers, headline, true);
    if (!final || !lathe_json_count(run->results))
        lathe_json_merge(numbers, run->last);
    else if (headline && lathe_json_get(run->last, headline))
        lathe_json_set(numbers, headline, lathe_json_copy(lathe_json_get(run->last, headline)));
    lathe_json_merge(numbers, run->results);
    LATHE_JSON_EACH (number, numbers) {
        char *text = lathe_task_format(run->task, number->key, number, 4);
        lathe_listing_line(listing, number->key,
                           lathe_same(number->key, headline) ? LATHE_STRONG : 0, "%s", text);
        free(text);
    }
    lathe_json_free(numbers);
    return listing;
}

/* Small charts have no room for a legend, so the values under the cursor are also listed. */
static lathe_json *list_at_cursor(const lathe_screen *screen, double step) {
    lathe_json *listing = lathe_json_array();
    for (size_t i = 0; i < screen->viewer->count; i++) {
        const lathe_pane *pane = screen->viewer->panes[i];
        if (pane->source != LATHE_PANE_SERIES || !pane->shown || !pane->view)
            continue;
        for (size_t s = 0; s < pane->view->series_count; s++) {
            const lathe_series *series = pane->view->series[s];
            size_t after = 0;
            while (after < series->count && series->x[after] <= step)
                after++;
            bool whole_parent = lathe_same(series->name, "parent");
            bool of_parent = whole_parent || lathe_starts_with(series->name, "parent's ");
            if (!after || (!of_parent && step > (double)screen->run->progress.step))
                continue;
            lathe_json value = {LATHE_JSON_NUMBER, .number = series->y[after - 1]};
            const char *name = whole_parent ? pane->name : series->name;
            char *label = lathe_format("%s%s", whole_parent ? "parent's " : "", name);
            char *text = lathe_task_format(screen->run->task, name, &value, 4);
            lathe_listing_line(listing, label, LATHE_INK_PLAIN, "%s", text);
            free(label);
            free(text);
        }
    }
    return listing;
}

static void draw_numbers(const lathe_json *listing, lathe_cells *cells, lathe_box box) {
    for (int row = 0; row < box.height && (size_t)row < lathe_json_count(listing); row++) {
        const lathe_json *item = lathe_json_at(listing, (size_t)row);
        lathe_pen pen = lathe_pen_at(cells, box, row);
        lathe_pen_right(&pen, (int)lathe_json_at(item, 2)->number, " %s",
                        lathe_json_at(item, 1)->text);
        lathe_pen_name(&pen, (int)lathe_json_at(item, 2)->number, lathe_json_at(item, 0)->text);
    }
}

static void draw_journal(const lathe_run_screen *self, lathe_cells *cells, lathe_box frame) {
    const lathe_pane *pane = lathe_viewer_pane(self->screen.viewer, ":journal");
    lathe_box box = lathe_paint_frame(cells, frame, "journal", false);
    if (self->facts->progress.checkpoint >= 0) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_bottom(&box, 1), 0);
        lathe_pen_write(&pen, LATHE_INK_FAINT, "last checkpoint @%lld",
                        (long long)self->facts->progress.checkpoint);
    }
    const lathe_json *listing = pane ? pane->listing : NULL;
    int lines = lathe_paint_listing(cells, (lathe_box){.width = box.width}, listing, 0);
    lathe_paint_listing(cells, box, listing, lathe_most(lines - box.height, 0));
}

/* A run that ended with nothing in its journal leaves those lines to its results. */
static int journal_height(const lathe_run_screen *self, int side) {
    const lathe_pane *pane = lathe_viewer_pane(self->screen.viewer, ":journal");
    bool idle =
        !lathe_status_is_live(self->facts->status) && !(pane && lathe_json_count(pane->listing));
    return side < 30 ? 0 : idle ? 2 : side / 5;
}

/* From the top: settings and their help, numbers, and the journal where there is room for it. */
static void draw_side(lathe_run_screen *self, lathe_cells *cells, lathe_box side) {
    lathe_screen *screen = &self->screen;
    bool final = !lathe_status_is_live(self->facts->status);
    lathe_json *numbers = list_numbers(self->facts, final);
    int count = (int)lathe_json_count(numbers);
    int64_t step = lathe_viewer_step(screen->viewer);
    if (step >= 0)
        lathe_json_replace(&numbers, list_at_cursor(screen, (double)step));
    count = lathe_most(count, (int)lathe_json_count(numbers));
    int journal = journal_height(self, side.height);
    int help = side.height >= 38 ? 6 : side.height >= 20 ? 2 : 0;
    int wanted = lathe_panel_height(screen->panel, cells, side.width - 4) + help + 2;
    int room = side.height - journal;
    int rows = lathe_least(count, lathe_most(room - wanted - 1, room / 5));
    lathe_box upper =
        lathe_box_split_top(&side, rows ? lathe_least(wanted, room - rows - 1) : room);
    lathe_box box = lathe_paint_frame(cells, upper, "Settings", !screen->in_viewer);
    lathe_box words = lathe_box_cut_bottom(&box, help);
    lathe_panel_draw(screen, cells, box);
    lathe_box_cut_top(&words, help > 3);
    if (help <= 3) {
        const lathe_panel_row *row = lathe_panel_row_at(screen->panel);
        lathe_paint_text(cells, &words, LATHE_INK_FAINT,
                         row && row->param ? row->param->help : NULL);
    } else {
        lathe_panel_draw_help(screen->panel, cells, &words);
    }
    if (rows) {
        lathe_box frame = lathe_box_split_top(&side, journal ? rows + 2 : side.height);
        char *title = step >= 0 ? lathe_format("at step %lld", (long long)step)
                                : lathe_copy(final ? "results" : "so far");
        draw_numbers(numbers, cells, lathe_paint_frame(cells, frame, title, false));
        free(title);
    }
    if (journal)
        draw_journal(self, cells, side);
    lathe_json_free(numbers);
}

/* What the user must know of the run's state, across the top. */
static void draw_banner(const lathe_run_screen *self, lathe_cells *cells, lathe_box *body) {
    const lathe_run_facts *run = self->facts;
    const char *text = lathe_json_get_text(self->details, "verdict", NULL);
    int ink =
        lathe_json_get_bool(self->details, "identical", false) ? LATHE_INK_GOOD : LATHE_INK_BAD;
    if (run->damage || run->message) {
        text = run->damage ? run->damage : run->message;
        ink = lathe_facts_ink(run);
    } else if (lathe_json_get_text(self->details, "ended", NULL)) {
        text = lathe_json_get_text(self->details, "ended", NULL);
        ink = LATHE_INK_WARNING;
    } else if (run->status == LATHE_CRASHED) {
        text = "Its process ended without a word. Space resumes it from its last checkpoint.";
    } else if (run->status == LATHE_QUEUED) {
        text = "Waiting for a free core. It starts when another run ends or pauses.";
        ink = LATHE_INK_PLAIN;
    }
    int rows = lathe_least(lathe_paint_text_height(cells, text, body->width - 2), 4);
    lathe_box box = lathe_box_cut_top(body, rows);
    box = (lathe_box){box.x + 1, box.y, box.width - 2, box.height};
    lathe_paint_text(cells, &box, ink | LATHE_STRONG, text);
}

void lathe_run_screen_draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    lathe_run_screen *self = (lathe_run_screen *)screen;
    if (!self->facts)
        return;
    draw_banner(self, cells, &body);
    if (self->facts->damage)
        return;
    lathe_viewer_draw_tabs(screen->viewer, lathe_pen_at(cells, lathe_box_cut_top(&body, 1), 0));
    if (!screen->zoomed)
        draw_side(self, cells,
                  lathe_ui_side(screen, &body, lathe_clamp(body.width * 2 / 7, 27, 44)));
    if (screen->zoomed && !screen->in_viewer)
        draw_side(self, cells, body);
    else
        lathe_viewer_draw(screen, cells, body);
    int64_t warnings = lathe_json_get_int(self->details, "warnings", 0);
    lathe_pen edge = lathe_pen_at(cells, body, body.height - 1);
    edge.end -= 2;
    if (warnings && !lathe_drawer_is_open(screen->ui))
        lathe_pen_right(&edge, LATHE_INK_WARNING, " %lld warning%s in the log ",
                        (long long)warnings, warnings == 1 ? "" : "s");
}

void lathe_run_screen_footer(lathe_screen *screen, lathe_buffer *spec) {
    const lathe_run_facts *run = screen->run;
    lathe_buffer_format(spec, "pause=%s,", lathe_pause_label(run));
    if (run && run->status == LATHE_PAUSED)
        lathe_buffer_add(spec, "step=step,");
    lathe_inspector_footer(screen, spec);
    if (run && run->task && lathe_handoff_label(run->task))
        lathe_buffer_format(spec, "run=%s,", lathe_handoff_label(run->task));
    if (screen->in_viewer)
        lathe_viewer_footer(screen->viewer, spec);
    else if (run && lathe_status_is_live(run->status))
        lathe_buffer_add(spec,
                         "left+right=adjust,open=type,export=export,next_pane=plots,undo=undo,");
    else
        lathe_buffer_add(spec, "export=export,next_pane=plots,");
    lathe_buffer_add(spec, "fork=fork,stop=stop,replay=replay,again=again,pace=pace,"
                           "checkpoint=checkpoint,copy=copy");
}
