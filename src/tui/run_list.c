#include "tui/run_list.h"

#include "base/clock.h"
#include "run/store.h"

#include <math.h>

enum { FIRST_RUNS = 60 }; /* a screenful, which shows while the rest are read */

/* What goes to the job and back. Replaced facts go too, so that freeing them is the job's work. */
typedef struct lathe_run_reading {
    lathe_run_feed *feed; /* not for the job to touch */
    lathe_run_list list;
    lathe_run_facts **runs;
    size_t count;
    bool first, partial, changed;
} reading;

static void free_runs(lathe_run_facts **runs, size_t count) {
    for (size_t i = 0; i < count; i++)
        lathe_facts_free(runs[i]);
    free(runs);
}

static void free_reading(void *data) {
    reading *self = data;
    lathe_run_list_free(&self->list);
    free_runs(self->runs, self->count);
    free(self);
}

/* Each run's oldest child, and its next younger sibling; `count` stands for none. */
typedef struct {
    size_t child, sibling;
    bool has_parent, placed;
} kin;

static void place(reading *self, kin *family, size_t index, int depth) {
    if (family[index].placed)
        return;
    family[index].placed = true;
    lathe_run_facts *run = self->runs[self->count++] = lathe_facts_of(self->list.records[index]);
    run->depth = depth;
    for (size_t child = family[index].child; child < self->list.count;
         child = family[child].sibling)
        place(self, family, child, depth + 1);
}

static void nest(reading *self) {
    size_t count = self->list.count;
    lathe_record **records = self->list.records;
    kin *family = lathe_alloc(count, sizeof *family);
    for (size_t i = 0; i < count; i++)
        family[i].child = family[i].sibling = count;
    for (size_t i = 0; i < count; i++)
        for (size_t p = 0; records[i]->parent && !family[i].has_parent && p < count; p++)
            if (lathe_same(records[p]->id, records[i]->parent)) {
                family[i].has_parent = true;
                family[i].sibling = family[p].child;
                family[p].child = i;
            }
    self->runs = lathe_alloc(count, sizeof *self->runs);
    for (size_t i = 0; i < count; i++)
        if (!family[i].has_parent)
            place(self, family, i, 0);
    for (size_t i = 0; i < count; i++) /* edited files can make a run its own ancestor */
        place(self, family, i, 0);
    free(family);
}

static void read_runs(lathe_ui_job *job) {
    reading *self = job->data;
    free_runs(self->runs, self->count);
    self->runs = NULL;
    self->count = 0;
    self->partial = self->first && lathe_run_list_begin(&self->list, job->in->text, FIRST_RUNS);
    self->changed =
        self->partial || lathe_run_list_refresh(&self->list, job->in->text) || self->first;
    if (self->changed)
        nest(self);
}

static void runs_read(lathe_ui *ui, lathe_ui_job *job) {
    reading *self = job->data;
    lathe_run_feed *feed = self->feed;
    job->data = NULL;
    if (self->changed) {
        lathe_run_facts **earlier = feed->runs;
        size_t count = feed->count;
        feed->runs = self->runs;
        feed->count = self->count;
        self->runs = earlier;
        self->count = count;
        *(feed->read ? &ui->news : &ui->dirty) = true;
        feed->read = true;
        feed->changed(feed->screen);
    }
    bool live = false;
    for (size_t i = 0; i < feed->count; i++)
        live |= lathe_status_is_live(feed->runs[i]->status);
    feed->reading = self;
    feed->busy = false;
    feed->due =
        self->partial ? 0 : lathe_clock() + fmax(live ? 0.2 : 1, fmin(10 * job->seconds, 1.5));
}

double lathe_run_feed_tick(lathe_run_feed *feed) {
    lathe_ui *ui = feed->screen->ui;
    if (feed->busy)
        return INFINITY;
    if (lathe_clock() < feed->due && !ui->runs_changed)
        return feed->due - lathe_clock();
    reading *self = feed->reading ? feed->reading : LATHE_NEW(reading);
    self->feed = feed;
    self->first = !feed->read;
    feed->reading = NULL;
    feed->busy = true;
    ui->runs_changed = false;
    lathe_jobs_add(ui->jobs, LATHE_LANE_LIST,
                   &(lathe_ui_job){.work = read_runs,
                                   .done = runs_read,
                                   .screen = feed->screen,
                                   .quiet = true,
                                   .in = lathe_json_string(ui->runs),
                                   .data = self,
                                   .free_data = free_reading});
    return INFINITY;
}

void lathe_run_feed_free(lathe_run_feed *feed) {
    if (feed->reading)
        free_reading(feed->reading);
    free_runs(feed->runs, feed->count);
}

/* Rows. */

static const char *name_of(const lathe_run_facts *run) {
    return run->name ? run->name : run->id;
}

static int indent_of(const lathe_run_facts *run) {
    return run->depth ? lathe_least(run->depth, 4) + 1 : 0;
}

lathe_run_columns lathe_run_columns_for(const lathe_run_facts **runs, int count,
                                        const lathe_cells *cells, int width) {
    lathe_run_columns columns = {.run = 4, .task = 5, .state = 9};
    for (int i = 0; i < count; i++) {
        int name = indent_of(runs[i]) + lathe_cells_measure(cells, name_of(runs[i]));
        int task = runs[i]->depth ? 10 : (int)strlen(runs[i]->task_name);
        columns.run = lathe_most(columns.run, name + 2);
        columns.task = lathe_most(columns.task, task + 2);
    }
    columns.run = lathe_least(columns.run, lathe_most(width / 4, 11));
    columns.task = lathe_least(columns.task, lathe_most(width / 4, 12));
    int spare = width - 1 - columns.run - columns.task - columns.state;
    columns.step = spare >= 22 || spare < 14 ? 7 : 0;
    spare -= columns.step;
    columns.trend = lathe_clamp(spare - 20, 0, LATHE_TREND_POINTS);
    columns.trend = spare >= 22 ? lathe_most(columns.trend, 6) : 0;
    columns.headline = lathe_least(spare - columns.trend, 26);
    columns.headline = columns.headline >= 6 ? columns.headline : 0;
    return columns;
}

void lathe_run_draw_heading(lathe_pen pen, lathe_run_columns columns) {
    pen.x++;
    lathe_pen_column(&pen, columns.run, LATHE_INK_FAINT, "run");
    lathe_pen_column(&pen, columns.task, LATHE_INK_FAINT, "task");
    lathe_pen_column(&pen, columns.state, LATHE_INK_FAINT, "state");
    lathe_pen_column(&pen, columns.step, LATHE_INK_FAINT, "done");
    lathe_pen_column(&pen, columns.headline, LATHE_INK_FAINT, "result");
    lathe_pen_column(&pen, columns.trend, LATHE_INK_FAINT, "trend");
}

static void draw_column(lathe_pen *pen, int width, int style, char *text) {
    lathe_pen_column(pen, width - 1, style, text);
    pen->x += width > 0;
    free(text);
}

static char *progress_of(const lathe_run_facts *run) {
    const lathe_progress *progress = &run->progress;
    if (run->status == LATHE_DONE)
        return lathe_copy(lathe_format_duration(progress->seconds).text);
    if (progress->steps > 0)
        return lathe_format("%.0f%%", floor(100.0 * progress->step / progress->steps));
    return lathe_copy(progress->step ? lathe_format_count((double)progress->step).text : "");
}

/* The name gives way before the number does. */
static char *fitted_headline(const lathe_run_facts *run, int width) {
    const char *number = run->headline ? strrchr(run->headline, ' ') : NULL;
    if (!number)
        return NULL;
    int name = lathe_least((int)(number - run->headline), width - 1 - (int)strlen(number));
    return name >= 3 ? lathe_format("%.*s%s", name, run->headline, number) : lathe_copy(number + 1);
}

void lathe_run_draw_row(lathe_pen pen, lathe_run_columns columns, const lathe_run_facts *run) {
    int indent = indent_of(run);
    pen.x += lathe_most(indent - 2, 0);
    lathe_pen_column(&pen, indent ? 2 : 0, LATHE_INK_FAINT, lathe_paint_glyph(pen.cells, "└", "`"));
    draw_column(&pen, columns.run - indent, LATHE_STRONG, lathe_copy(name_of(run)));
    draw_column(&pen, columns.task, LATHE_INK_PLAIN,
                !run->depth      ? lathe_copy(run->task_name)
                : run->is_replay ? lathe_copy("replay")
                                 : lathe_format("fork @%lld", (long long)run->forked_at));
    draw_column(&pen, columns.state, lathe_facts_ink(run), lathe_copy(lathe_facts_state(run)));
    if (run->damage || (run->status == LATHE_RUN_FAILED && run->message)) {
        const char *text = run->damage ? run->damage : run->message;
        bool in_folder = lathe_starts_with(text, run->dir) && text[strlen(run->dir)] == '/';
        lathe_pen_write(&pen, LATHE_INK_BAD, "%s", text + (in_folder ? strlen(run->dir) + 1 : 0));
        return;
    }
    draw_column(&pen, columns.step, LATHE_INK_PLAIN, progress_of(run));
    if (run->status == LATHE_CRASHED) {
        lathe_pen_write(&pen, LATHE_INK_WARNING, "Space resumes @%lld",
                        (long long)(run->progress.checkpoint > 0 ? run->progress.checkpoint : 0));
        return;
    }
    draw_column(&pen, columns.headline, LATHE_INK_PLAIN, fitted_headline(run, columns.headline));
    if (run->trend_count > 1 && columns.trend && pen.x + columns.trend <= pen.end)
        lathe_cells_sparkline(pen.cells, pen.x, pen.y, columns.trend, run->trend, run->trend_count,
                              LATHE_INK_SERIES);
}
