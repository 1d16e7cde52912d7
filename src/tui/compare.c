/* Marked runs side by side: their curves overlaid, what differs, and their results. */
#include "run/compare.h"

#include "base/clock.h"
#include "base/escape.h"
#include "tui/viewer.h"

#include <math.h>

/* Travels with the job, so only one thread has the records. */
typedef struct {
    lathe_record **records;
    size_t count;
    lathe_view **views; /* one for each name that was asked for; NULL where it failed */
    size_t view_count;
} reading;

typedef struct {
    lathe_screen screen;
    lathe_json *dirs, *warnings;
    reading *idle; /* NULL while a job has it */
    bool busy, apart;
    int64_t groups;
    double due;
} compare_screen;

static void drop_views(reading *read) {
    for (size_t i = 0; i < read->view_count; i++)
        lathe_view_free(read->views[i]);
    free(read->views);
    read->views = NULL;
    read->view_count = 0;
}

static void free_reading(void *data) {
    reading *read = data;
    drop_views(read);
    for (size_t i = 0; i < read->count; i++)
        lathe_record_free(read->records[i]);
    free(read->records);
    free(read);
}

/* in:  {dirs, views: [name], x, apart, stale}
 * out: {views, problems, warnings, groups}, or nothing if nothing is new */
static void read_runs(lathe_ui_job *job) {
    reading *read = job->data;
    bool changed = !read->count || lathe_json_get_bool(job->in, "stale", false);
    for (size_t i = 0; i < read->count; i++)
        changed = lathe_record_refresh(read->records[i], LATHE_READ_LOGS) || changed;
    LATHE_JSON_EACH (dir, read->count ? NULL : lathe_json_get(job->in, "dirs"))
        *LATHE_PUSH(read->records, read->count) = lathe_record_open(dir->text, LATHE_READ_LOGS);
    if (!changed)
        return;
    lathe_comparison *comparison =
        lathe_compare(read->records, read->count, !lathe_json_get_bool(job->in, "apart", false));
    lathe_json_set(job->out, "views", lathe_comparison_views(comparison));
    lathe_json_set(job->out, "warnings", lathe_json_strings(&comparison->warnings));
    lathe_json_set_number(job->out, "groups", (double)comparison->group_count);
    lathe_json *problems = lathe_json_set(job->out, "problems", lathe_json_object());
    LATHE_JSON_EACH (name, lathe_json_get(job->in, "views")) {
        lathe_error error = {0};
        lathe_view *view = lathe_comparison_view(comparison, name->text,
                                                 lathe_json_get_text(job->in, "x", NULL), &error);
        *LATHE_PUSH(read->views, read->view_count) = view;
        lathe_json_set_text(problems, name->text, view ? NULL : error.message);
    }
    lathe_comparison_free(comparison);
}

static void take_views(lathe_viewer *viewer, reading *read, const lathe_ui_job *job) {
    const lathe_json *list = lathe_json_get(job->out, "views");
    lathe_viewer_arrange(viewer, list);
    lathe_strings_free(&viewer->axes);
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        pane->stale |= !pane->loading;
        if (pane->source == LATHE_PANE_SERIES)
            lathe_strings_add(&viewer->axes, pane->name);
    }
    for (size_t i = 0; i < read->view_count; i++) {
        const char *name = lathe_json_at(lathe_json_get(job->in, "views"), i)->text;
        lathe_pane_fill(lathe_viewer_pane(viewer, name), read->views[i],
                        lathe_json_get_text(lathe_json_get(job->out, "problems"), name, NULL));
        read->views[i] = NULL;
    }
    drop_views(read);
}

static void runs_read(lathe_ui *ui, lathe_ui_job *job) {
    compare_screen *self = (compare_screen *)job->screen;
    lathe_viewer *viewer = self->screen.viewer;
    self->idle = job->data;
    job->data = NULL;
    self->busy = false;
    if (lathe_json_get(job->out, "views")) {
        *(lathe_json_get_bool(job->in, "stale", false) || !viewer->count ? &ui->dirty : &ui->news) =
            true;
        take_views(viewer, self->idle, job);
        lathe_json_replace(&self->warnings, lathe_json_take(job->out, "warnings"));
        self->groups = lathe_json_get_int(job->out, "groups", 0);
    }
    for (size_t i = 0; i < viewer->count; i++)
        viewer->panes[i]->loading = false;
    self->due = lathe_clock() + fmax(0.2, fmin(4 * job->seconds, 2));
}

static double tick(lathe_screen *screen) {
    compare_screen *self = (compare_screen *)screen;
    lathe_viewer *viewer = screen->viewer;
    bool stale = false;
    for (size_t i = 0; i < viewer->count; i++)
        stale |= viewer->panes[i]->shown && viewer->panes[i]->stale;
    if (self->busy || (!stale && lathe_clock() < self->due))
        return self->busy ? INFINITY : self->due - lathe_clock();
    lathe_json *in = lathe_json_object(), *names = lathe_json_set(in, "views", lathe_json_array());
    lathe_json_set(in, "dirs", lathe_json_copy(self->dirs));
    lathe_json_set_text(in, "x", viewer->x_axis);
    lathe_json_set_bool(in, "apart", self->apart);
    lathe_json_set_bool(in, "stale", stale);
    for (size_t i = 0; i < viewer->count; i++) {
        lathe_pane *pane = viewer->panes[i];
        if ((pane->loading = pane->shown)) {
            pane->behind = pane->stale;
            pane->stale = false;
            lathe_json_push(names, lathe_json_string(pane->name));
        }
    }
    lathe_jobs_add(screen->ui->jobs, LATHE_LANE_WATCH,
                   &(lathe_ui_job){.work = read_runs,
                                   .done = runs_read,
                                   .screen = screen,
                                   .quiet = true,
                                   .in = in,
                                   .data = self->idle ? self->idle : LATHE_NEW(reading),
                                   .free_data = free_reading});
    self->idle = NULL;
    self->busy = true;
    return INFINITY;
}

static void fold_seeds(lathe_screen *screen, int unused) {
    (void)unused;
    compare_screen *self = (compare_screen *)screen;
    self->apart = !self->apart;
    for (size_t i = 0; i < screen->viewer->count; i++)
        screen->viewer->panes[i]->stale = true;
}

static const char *needs_seeds(lathe_screen *screen) {
    const compare_screen *self = (compare_screen *)screen;
    return self->apart || self->groups < (int64_t)self->dirs->count
               ? NULL
               : "no two of these runs differ only in their seed";
}

static void copy_command(lathe_screen *screen, int unused) {
    (void)unused;
    const compare_screen *self = (compare_screen *)screen;
    lathe_buffer line = {0};
    lathe_buffer_add(&line, self->apart ? "lathe compare --apart" : "lathe compare");
    LATHE_JSON_EACH (dir, self->dirs) {
        lathe_buffer_char(&line, ' ');
        lathe_escape_shell(&line, lathe_path_name(dir->text));
    }
    lathe_ui_copy(screen->ui, line.data);
    lathe_buffer_free(&line);
}

static const lathe_handler handlers[] = {
    {"fold_seeds", fold_seeds, needs_seeds, 0},
    {"copy", copy_command, NULL, 0},
    {0},
};

static void draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    const compare_screen *self = (compare_screen *)screen;
    size_t count = lathe_json_count(self->warnings), room = (size_t)lathe_most(body.height / 10, 1);
    lathe_viewer_draw_tabs(screen->viewer, lathe_pen_at(cells, lathe_box_cut_top(&body, 1), 0));
    for (size_t i = 0; i < count && i < room; i++) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(&body, 1), 0);
        if (i + 1 == room && count > room)
            lathe_pen_right(&pen, LATHE_INK_WARNING, " (+%zu more) ", count - room);
        lathe_pen_write(&pen, LATHE_INK_WARNING, " ! %s", self->warnings->items[i]->text);
    }
    lathe_viewer_draw(screen, cells, body);
}

static void footer(lathe_screen *screen, lathe_buffer *spec) {
    lathe_buffer_format(spec, "fold_seeds=%s,",
                        ((compare_screen *)screen)->apart ? "fold seeds" : "each seed");
    lathe_viewer_footer(screen->viewer, spec);
}

static void describe(lathe_screen *screen, lathe_json *state) {
    lathe_json_set_text(state, "screen", "compare");
    lathe_json_set(state, "dirs", lathe_json_copy(((compare_screen *)screen)->dirs));
    lathe_json_set_bool(state, "busy", !screen->viewer->count);
}

static void free_screen(lathe_screen *screen) {
    compare_screen *self = (compare_screen *)screen;
    if (self->idle)
        free_reading(self->idle);
    lathe_json_free(self->dirs);
    lathe_json_free(self->warnings);
}

static const lathe_screen_kind kind = {.handlers = handlers,
                                       .draw = draw,
                                       .footer = footer,
                                       .free = free_screen,
                                       .tick = tick,
                                       .describe = describe};

void lathe_open_compare(lathe_ui *ui, const lathe_json *dirs) {
    char *title = lathe_format("compare %zu runs", lathe_json_count(dirs));
    compare_screen *self = lathe_ui_push(ui, &kind, sizeof *self, title);
    self->screen.viewer = lathe_viewer_new();
    self->screen.viewer->stem = lathe_format("compare-%s", lathe_path_name(dirs->items[0]->text));
    self->screen.in_viewer = true;
    self->dirs = lathe_json_copy(dirs);
    free(title);
}
