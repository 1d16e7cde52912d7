/* A sweep's live leaderboard, with a chart for each key that varies. */
#include "tui/sweep.h"

#include "base/clock.h"
#include "base/escape.h"
#include "run/sweep.h"
#include "tui/popup.h"
#include "tui/viewer.h"

#include <math.h>

enum { WIDEST_COLUMN = 24, DETAIL_ROWS = 2 };

typedef struct {
    lathe_screen screen;
    char *id, *problem;
    lathe_json *report; /* NULL until it has been read */
    lathe_view *table;  /* its leaderboard, as text */
    lathe_sweep *idle;  /* NULL while a job has it */
    bool busy, moved;
    double due;
    int at, top;
} sweep_screen;

static const lathe_json *rows_of(const sweep_screen *self) {
    return lathe_json_get(self->report, "leaderboard");
}

static const lathe_json *selected(const sweep_screen *self) {
    return lathe_json_at(rows_of(self), (size_t)self->at);
}

/* Reading. */

static lathe_json *address_of(const sweep_screen *self) {
    lathe_json *in = lathe_json_object();
    lathe_json_set_text(in, "runs", self->screen.ui->runs);
    lathe_json_set_text(in, "sweep", self->id);
    return in;
}

static lathe_sweep *open_addressed(lathe_ui_job *job) {
    return lathe_sweep_open(lathe_json_get_text(job->in, "runs", ""),
                            lathe_json_get_text(job->in, "sweep", ""), &job->error);
}

static void free_sweep(void *sweep) {
    lathe_sweep_free(sweep);
}

static void read_sweep(lathe_ui_job *job) {
    if (job->data)
        lathe_sweep_refresh(job->data);
    else
        job->data = open_addressed(job);
    if (job->data)
        lathe_json_replace(&job->out, lathe_sweep_report(job->data));
}

/* Takes the report. Once moved, the selection stays on its settings while the ranks change. */
static void take_report(sweep_screen *self, lathe_json *report) {
    const lathe_json *settings = self->moved ? lathe_json_get(selected(self), "settings") : NULL,
                     *rows = lathe_json_get(report, "leaderboard");
    for (size_t i = 0; settings && i < rows->count; i++)
        if (lathe_json_equal(settings, lathe_json_get(rows->items[i], "settings")))
            self->at = (int)i;
    lathe_json_replace(&self->report, report);
    lathe_view_free(self->table);
    self->table = lathe_sweep_table(report, 4);
    lathe_json *views = lathe_sweep_views(report), *list = lathe_json_array();
    LATHE_JSON_EACH (view, views) {
        const char *name = lathe_json_get_text(view, "name", "");
        lathe_viewer_list(list, name, name, "own", view != views->items[0]);
    }
    lathe_viewer *viewer = self->screen.viewer;
    bool first = !viewer->count;
    lathe_viewer_arrange(viewer, list);
    for (size_t i = 0; i < viewer->count; i++)
        lathe_pane_fill(viewer->panes[i], lathe_sweep_view(report, viewer->panes[i]->name, NULL),
                        NULL);
    if (first)
        viewer->tab = viewer->focus = viewer->panes[0];
    lathe_json_free(list);
    lathe_json_free(views);
}

static void sweep_read(lathe_ui *ui, lathe_ui_job *job) {
    sweep_screen *self = (sweep_screen *)job->screen;
    self->idle = job->data;
    job->data = NULL;
    self->busy = false;
    self->due = lathe_clock() + fmax(0.25, fmin(10 * job->seconds, 5));
    ui->dirty |= !self->report && !self->problem;
    lathe_replace(&self->problem, job->error.code ? job->error.message : NULL);
    if (job->error.code || (self->report && lathe_json_equal(self->report, job->out)))
        return;
    take_report(self, job->out);
    job->out = NULL;
    ui->news = true;
}

static double tick(lathe_screen *screen) {
    sweep_screen *self = (sweep_screen *)screen;
    if (self->busy || lathe_clock() < self->due)
        return self->busy ? INFINITY : self->due - lathe_clock();
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_WATCH,
                   &(lathe_ui_job){.work = read_sweep,
                                   .done = sweep_read,
                                   .screen = screen,
                                   .quiet = true,
                                   .in = address_of(self),
                                   .data = self->idle,
                                   .free_data = free_sweep});
    self->idle = NULL;
    self->busy = true;
    return INFINITY;
}

/* Actions. */

static void move(lathe_screen *screen, int rows) {
    sweep_screen *self = (sweep_screen *)screen;
    self->at = lathe_clamp(self->at + rows, 0, (int)lathe_json_count(rows_of(self)) - 1);
    self->moved = true;
}

static void open_run(lathe_screen *screen, const char *id, const lathe_json *context) {
    (void)context;
    char *dir = lathe_path_join(screen->ui->runs, id);
    lathe_open_run(screen->ui, dir, false);
    free(dir);
}

static void open_row(lathe_screen *screen, int unused) {
    (void)unused;
    const sweep_screen *self = (sweep_screen *)screen;
    const lathe_json *runs = lathe_json_get(selected(self), "runs");
    if (runs->count == 1) {
        open_run(screen, runs->items[0]->text, NULL);
        return;
    }
    lathe_popup *popup =
        lathe_popup_open(screen->ui, LATHE_POPUP_MENU, "Seeds", NULL, open_run, NULL);
    LATHE_JSON_EACH (run, runs)
        LATHE_JSON_EACH (point, lathe_json_get(self->report, "points")) {
            if (!lathe_same(run->text, lathe_json_get_text(point, "run", NULL)))
                continue;
            char *detail =
                lathe_format("seed %.0f, %s",
                             lathe_json_get_number(lathe_json_get(point, "settings"), "seed", 0),
                             lathe_json_get_text(point, "status", ""));
            lathe_popup_add(popup, (lathe_choice){.value = run->text, .detail = detail});
            free(detail);
        }
}

/* The runs of the best rows, as many as a chart can tell apart. */
static lathe_json *leading_runs(const sweep_screen *self) {
    enum { MOST_ROWS = 6 };
    lathe_json *dirs = lathe_json_array();
    for (size_t i = 0; i < MOST_ROWS; i++)
        LATHE_JSON_EACH (run, lathe_json_get(lathe_json_at(rows_of(self), i), "runs")) {
            char *dir = lathe_path_join(self->screen.ui->runs, run->text);
            lathe_json_push(dirs, lathe_json_string(dir));
            free(dir);
        }
    return dirs;
}

static void compare(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_json *dirs = leading_runs((sweep_screen *)screen);
    if (dirs->count > 1)
        lathe_open_compare(screen->ui, dirs);
    else
        lathe_ui_say(screen->ui, LATHE_INK_WARNING, "compare: it has fewer than two runs so far");
    lathe_json_free(dirs);
}

static void obey(lathe_ui_job *job) {
    lathe_sweep *sweep = open_addressed(job);
    if (sweep && lathe_json_get_bool(job->in, "stop", false))
        lathe_sweep_stop(sweep, 0, &job->error);
    else if (sweep)
        lathe_sweep_send_off(sweep, &job->error);
    lathe_sweep_free(sweep);
}

static void obeyed(lathe_ui *ui, lathe_ui_job *job) {
    lathe_ui_complain(ui, &job->error);
}

static void order(lathe_screen *screen, int stop) {
    lathe_json *in = address_of((sweep_screen *)screen);
    lathe_json_set_bool(in, "stop", stop);
    lathe_ui_say(screen->ui, LATHE_INK_FAINT, "%s the sweep", stop ? "stopping" : "resuming");
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ORDERS,
                   &(lathe_ui_job){.work = obey, .done = obeyed, .in = in});
}

static void copy_command(lathe_screen *screen, int unused) {
    (void)unused;
    char *command = lathe_format("lathe show %s", ((sweep_screen *)screen)->id);
    lathe_ui_copy(screen->ui, command);
    free(command);
}

static const char *status_of(const lathe_screen *screen) {
    return lathe_json_get_text(((const sweep_screen *)screen)->report, "status", "");
}

static const char *needs_run(lathe_screen *screen) {
    return lathe_json_count(lathe_json_get(selected((sweep_screen *)screen), "runs"))
               ? NULL
               : "this point has not started";
}

static const char *needs_live(lathe_screen *screen) {
    return lathe_listed("queued,running,paused", status_of(screen)) ? NULL
                                                                    : "the sweep is not live";
}

static const char *needs_stopped(lathe_screen *screen) {
    const lathe_json *counts = lathe_json_get(((sweep_screen *)screen)->report, "counts");
    bool retry = lathe_same(status_of(screen), "done") && lathe_json_get(counts, "failed");
    return retry || lathe_listed("stopped,crashed,failed", status_of(screen))
               ? NULL
               : "the sweep is not stopped";
}

static const lathe_handler handlers[] = {
    LATHE_MOVES(move),
    {"open", open_row, needs_run, 0},
    {"compare", compare, NULL, 0},
    {"stop", order, needs_live, true},
    {"pause", order, needs_stopped, false},
    {"copy", copy_command, NULL, 0},
    {0},
};

/* Drawing. */

static int ink_of(const char *status) {
    return strstr(status, "failed") || strstr(status, "crashed") ? LATHE_INK_BAD
           : strstr(status, "running")                           ? LATHE_INK_GOOD
           : strstr(status, "queued")                            ? LATHE_INK_FAINT
                                                                 : LATHE_INK_PLAIN;
}

static char *cell_text(const lathe_view *table, int row, size_t column) {
    return row < 0 ? lathe_copy(table->columns.items[column])
                   : lathe_json_plain(table->cells->items[row]->items[column], 6);
}

/* Where the columns do not fit, the keys give way, so that the metric and status stay in sight.
 * The last column, of runs, takes what is left. */
static int *fit_columns(const sweep_screen *self, lathe_box box) {
    const lathe_view *table = self->table;
    int *widths = lathe_alloc(table->columns.count, sizeof *widths), total = 0;
    for (size_t column = 0; column < table->columns.count; column++) {
        for (int row = -1; row < (int)table->cells->count; row++) {
            char *text = cell_text(table, row, column), *shown = lathe_printable(text);
            widths[column] =
                lathe_most(widths[column], lathe_least(lathe_text_width(shown), WIDEST_COLUMN) + 2);
            free(shown);
            free(text);
        }
        total += column + 1 < table->columns.count ? widths[column] : 0;
    }
    size_t keys = lathe_json_count(lathe_json_get(selected(self), "settings"));
    for (; keys && total > box.width; total--) {
        size_t widest = 1;
        for (size_t column = 2; column <= keys; column++)
            widest = widths[column] > widths[widest] ? column : widest;
        widths[widest] = lathe_most(widths[widest] - 1, 0);
    }
    return widths;
}

static void draw_rows(sweep_screen *self, lathe_cells *cells, lathe_box box) {
    const lathe_view *table = self->table;
    lathe_box heading = lathe_box_cut_top(&box, 1);
    int count = (int)table->cells->count, *widths = fit_columns(self, box);
    lathe_paint_scroll(cells, box, self->at, count, &self->top);
    for (int line = -1; line < box.height && self->top + line < count; line++) {
        int row = line < 0 ? -1 : self->top + line;
        lathe_pen pen = line < 0 ? lathe_pen_at(cells, heading, 0) : lathe_pen_at(cells, box, line);
        for (size_t column = 0; column < table->columns.count; column++) {
            char *text = cell_text(table, row, column);
            int ink = row < 0                              ? LATHE_INK_FAINT
                      : column + 2 == table->columns.count ? ink_of(text)
                                                           : LATHE_INK_PLAIN;
            lathe_pen_column(&pen, lathe_least(widths[column], pen.end - pen.x), ink, text);
            free(text);
        }
    }
    lathe_paint_select(cells, box, self->at - self->top);
    free(widths);
}

static void draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    sweep_screen *self = (sweep_screen *)screen;
    lathe_viewer *viewer = screen->viewer;
    if (!self->report) {
        lathe_box box = lathe_paint_frame(cells, body, NULL, false);
        lathe_paint_text(cells, &box, self->problem ? LATHE_INK_BAD : LATHE_INK_FAINT,
                         self->problem ? self->problem : "reading the sweep");
        return;
    }
    lathe_viewer_draw_tabs(viewer, lathe_pen_at(cells, lathe_box_cut_top(&body, 1), 0));
    lathe_viewer_draw(screen, cells, body);
    if (!viewer->panes[0]->shown)
        return;
    /* The viewer's table has no selection, so it is there only to be exported. */
    lathe_paint_clear(cells, body);
    lathe_box box = lathe_paint_frame(cells, body, self->table->title, true);
    const char *error = lathe_json_get_text(selected(self), "error", NULL),
               *warning = lathe_json_to_text(
                   lathe_json_at(lathe_json_get(self->report, "warnings"), 0), NULL);
    lathe_box detail = lathe_box_cut_bottom(&box, error || warning ? DETAIL_ROWS : 0);
    lathe_paint_text(cells, &detail, error ? LATHE_INK_BAD : LATHE_INK_WARNING,
                     error ? error : warning);
    draw_rows(self, cells, box);
}

static void status(lathe_screen *screen, lathe_pen *pen) {
    const lathe_json *report = ((sweep_screen *)screen)->report;
    char *tally = lathe_sweep_tally(lathe_json_get(report, "counts"));
    bool slurm = lathe_same(lathe_json_get_text(report, "backend", NULL), "slurm");
    lathe_pen_right(pen, ink_of(status_of(screen)), " %s%s", slurm ? "Slurm: " : "", tally);
    lathe_pen_write(pen, LATHE_STRONG, "%s", lathe_json_get_text(report, "name", ""));
    free(tally);
}

static void footer(lathe_screen *screen, lathe_buffer *spec) {
    (void)screen;
    lathe_buffer_add(spec, "open=open run,stop=stop,pause=resume,compare=compare,"
                           "next_view=charts,export=export");
}

static void free_screen(lathe_screen *screen) {
    sweep_screen *self = (sweep_screen *)screen;
    lathe_sweep_free(self->idle);
    lathe_view_free(self->table);
    lathe_json_free(self->report);
    free(self->problem);
    free(self->id);
}

static const lathe_screen_kind kind = {.handlers = handlers,
                                       .draw = draw,
                                       .footer = footer,
                                       .free = free_screen,
                                       .status = status,
                                       .tick = tick};

void lathe_open_sweep(lathe_ui *ui, const char *id) {
    sweep_screen *self = lathe_ui_push(ui, &kind, sizeof *self, id);
    self->screen.viewer = lathe_viewer_new();
    self->screen.viewer->stem = lathe_copy(id);
    self->screen.in_viewer = true;
    self->id = lathe_copy(id);
}

/* The stored sweeps. */

static void list_sweeps(lathe_ui_job *job) {
    lathe_json_set(job->out, "reports", lathe_sweep_reports(job->in->text));
}

static void sweep_chosen(lathe_screen *screen, const char *id, const lathe_json *context) {
    (void)context;
    lathe_open_sweep(screen->ui, id);
}

static void sweeps_listed(lathe_ui *ui, lathe_ui_job *job) {
    const lathe_json *reports = lathe_json_get(job->out, "reports");
    if (!reports->count)
        lathe_ui_say(ui, LATHE_INK_WARNING,
                     "There are no sweeps yet. S on a task's form sets one up.");
    if (!reports->count || ui->top != job->screen || ui->popup)
        return;
    lathe_popup *popup =
        lathe_popup_open(ui, LATHE_POPUP_SEARCH, "Sweeps", NULL, sweep_chosen, NULL);
    LATHE_JSON_EACH (report, reports) {
        const char *id = lathe_json_get_text(report, "sweep", "");
        char *summary = lathe_sweep_summary(report);
        char *detail = lathe_format("%s  %s", lathe_json_get_text(report, "task", ""), summary);
        lathe_popup_add(popup, (lathe_choice){.value = id,
                                              .label = lathe_json_get_text(report, "name", id),
                                              .detail = detail});
        free(detail);
        free(summary);
    }
}

void lathe_choose_sweep(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_ANSWERS,
                   &(lathe_ui_job){.work = list_sweeps,
                                   .done = sweeps_listed,
                                   .screen = screen,
                                   .topic = "sweeps",
                                   .in = lathe_json_string(screen->ui->runs)});
}
