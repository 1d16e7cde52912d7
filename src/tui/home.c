/* Home: the methods, the runs, and a card for whichever is selected. */
#include "script/script.h"
#include "tui/popup.h"
#include "tui/run_list.h"
#include "tui/shelf.h"
#include "tui/steering.h"
#include "tui/sweep.h"

#include <math.h>
#include <time.h>

enum { CARD_ROWS = 9 };

typedef struct {
    lathe_screen screen;
    char *folder; /* the working directory, for showing */
    bool in_runs;
    int method, method_top;
    lathe_run_feed feed;
    const lathe_run_facts **rows; /* the feed's runs that pass the filter */
    int count, at, top;
    lathe_field filter;
    lathe_json *marks; /* folder: true */
    lathe_box methods_box, runs_box;
} home;

static const lathe_method *selected_method(const home *self) {
    return (size_t)self->method < lathe_method_count() ? lathe_method_at((size_t)self->method)
                                                       : NULL;
}

static void select_run(home *self, int at) {
    self->at = lathe_clamp(at, 0, self->count - 1);
    self->screen.run = self->in_runs && self->count ? self->rows[self->at] : NULL;
}

/* The selection stays on its run while rows come and go. */
static void refilter(lathe_screen *screen) {
    home *self = (home *)screen;
    const char *selected = self->count && self->in_runs ? self->rows[self->at]->dir : NULL;
    int at = self->in_runs ? self->at : 0;
    self->rows = lathe_realloc(self->rows, self->feed.count, sizeof *self->rows);
    self->count = 0;
    for (size_t i = 0; i < self->feed.count; i++) {
        const lathe_run_facts *run = self->feed.runs[i];
        if (!lathe_facts_match(run, lathe_field_value(&self->filter)))
            continue;
        at = lathe_same(run->dir, selected) ? self->count : at;
        self->rows[self->count++] = run;
    }
    select_run(self, at);
}

static double tick(lathe_screen *screen) {
    return lathe_run_feed_tick(&((home *)screen)->feed);
}

/* Actions. */

static void move(lathe_screen *screen, int rows) {
    home *self = (home *)screen;
    if (self->in_runs)
        select_run(self, self->at + rows);
    else
        self->method = lathe_clamp(self->method + rows, 0, (int)lathe_method_count() - 1);
}

/* To the left, to the right, or with 0 to the other side. */
static void change_pane(lathe_screen *screen, int side) {
    home *self = (home *)screen;
    self->in_runs = side ? side > 0 : !self->in_runs;
    select_run(self, self->at);
}

static void task_chosen(lathe_screen *screen, const char *answer, const lathe_json *context) {
    (void)context;
    lathe_error error = {0};
    const lathe_task *task = lathe_task_find(answer, &error);
    if (!lathe_ui_complain(screen->ui, &error))
        lathe_open_task(screen->ui, task, NULL);
}

static void open_selected(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_method *method = selected_method((home *)screen);
    if (screen->run) {
        lathe_open_run(screen->ui, screen->run->dir, false);
    } else if (!method->tasks[1]) {
        lathe_open_task(screen->ui, method->tasks[0], NULL);
    } else {
        lathe_popup *popup =
            lathe_popup_open(screen->ui, LATHE_POPUP_MENU, method->name, NULL, task_chosen, NULL);
        for (int i = 0; method->tasks[i]; i++)
            lathe_popup_add(popup, (lathe_choice){.value = method->tasks[i]->name,
                                                  .key = lathe_format_exact(i + 1).text,
                                                  .detail = method->tasks[i]->summary});
        lathe_popup_suggest(popup, method->demo);
    }
}

static void run_demo(lathe_screen *screen, int unused) {
    (void)unused;
    const lathe_method *method = selected_method((home *)screen);
    lathe_error error = {0};
    const lathe_task *task = lathe_task_find(method->demo ? method->demo : method->name, &error);
    if (!lathe_ui_complain(screen->ui, &error))
        lathe_launch_task(screen, task, lathe_json_object());
}

static void start_filter(lathe_screen *screen, int unused) {
    (void)unused;
    change_pane(screen, 1);
    screen->typing = true;
}

static void go_back(lathe_screen *screen, int unused) {
    (void)unused;
    home *self = (home *)screen;
    if (screen->zoomed)
        screen->zoomed = false;
    else if (self->filter.text.length)
        lathe_field_set(&self->filter, "");
    else if (lathe_json_count(self->marks))
        lathe_json_replace(&self->marks, lathe_json_object());
    else
        self->in_runs = false;
    refilter(screen);
}

static void mark(lathe_screen *screen, int unused) {
    (void)unused;
    home *self = (home *)screen;
    bool marked = lathe_json_get(self->marks, screen->run->dir);
    lathe_json_set(self->marks, screen->run->dir, marked ? NULL : lathe_json_bool(true));
    move(screen, 1);
}

/* The marked runs, or else the selected one. */
static lathe_json *chosen_runs(const home *self) {
    lathe_json *dirs = lathe_json_array();
    LATHE_JSON_EACH (marked, self->marks)
        lathe_json_push(dirs, lathe_json_string(marked->key));
    if (!lathe_json_count(dirs))
        lathe_json_push(dirs, lathe_json_string(self->screen.run->dir));
    return dirs;
}

static void trash(lathe_screen *screen, int unused) {
    (void)unused;
    home *self = (home *)screen;
    lathe_trash_runs(screen, chosen_runs(self));
    lathe_json_replace(&self->marks, lathe_json_object());
}

static void tag(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_tag_runs(screen, chosen_runs((home *)screen));
}

/* With one run marked, the selected run is the other. */
static lathe_json *runs_to_compare(const home *self) {
    lathe_json *dirs = lathe_json_count(self->marks) ? chosen_runs(self) : lathe_json_array();
    const lathe_run_facts *selected = self->screen.run;
    if (dirs->count == 1 && selected && !lathe_json_get(self->marks, selected->dir))
        lathe_json_push(dirs, lathe_json_string(selected->dir));
    return dirs;
}

static void compare(lathe_screen *screen, int unused) {
    (void)unused;
    lathe_json *dirs = runs_to_compare((home *)screen);
    lathe_open_compare(screen->ui, dirs);
    lathe_json_free(dirs);
}

static const char *needs_two_runs(lathe_screen *screen) {
    lathe_json *dirs = runs_to_compare((home *)screen);
    bool enough = dirs->count >= 2;
    lathe_json_free(dirs);
    return enough ? NULL : "mark two or more runs with m first";
}

static const char *needs_method(lathe_screen *screen) {
    return selected_method((home *)screen) ? NULL : "there are no methods";
}

static const char *needs_selection(lathe_screen *screen) {
    return ((home *)screen)->in_runs ? lathe_needs_run(screen) : needs_method(screen);
}

static const char *needs_row(lathe_screen *screen) {
    return screen->run ? NULL : "no run is selected";
}

static const char *needs_trash(lathe_screen *screen) {
    return lathe_json_count(screen->ui->trashed) ? NULL : "nothing was moved to the trash";
}

static const lathe_handler handlers[] = {
    LATHE_MOVES(move),
    {"left", change_pane, NULL, -1},
    {"right", change_pane, NULL, 1},
    {"next_pane", change_pane, NULL, 0},
    {"previous_pane", change_pane, NULL, 0},
    {"open", open_selected, needs_selection, 0},
    {"run", run_demo, needs_method, 0},
    {"filter", start_filter, NULL, 0},
    {"back", go_back, NULL, 0},
    {"mark", mark, needs_row, 0},
    {"compare", compare, needs_two_runs, 0},
    {"sweep", lathe_choose_sweep, NULL, 0},
    {"tag", tag, lathe_needs_run, 0},
    {"trash", trash, needs_row, 0},
    {"undo", lathe_untrash_runs, needs_trash, 0},
    {0},
};

static bool use_mouse(home *self, const lathe_press *key) {
    bool runs = lathe_box_holds(self->runs_box, key->x, key->y);
    if (key->code == LATHE_KEY_DRAG ||
        (!runs && !lathe_box_holds(self->methods_box, key->x, key->y)))
        return false;
    int rows = key->code == LATHE_KEY_WHEEL_UP     ? -1
               : key->code == LATHE_KEY_WHEEL_DOWN ? 1
               : runs ? key->y - self->runs_box.y + self->top - self->at
                      : key->y - self->methods_box.y + self->method_top - self->method;
    bool again = !rows && runs == self->in_runs;
    self->screen.ui->dragging_divider = false;
    change_pane(&self->screen, runs ? 1 : -1);
    move(&self->screen, rows);
    if (again)
        lathe_action_do(self->screen.ui, "open");
    return true;
}

static bool take_key(lathe_screen *screen, const lathe_press *key) {
    home *self = (home *)screen;
    if (key->code >= LATHE_KEY_CLICK)
        return use_mouse(self, key);
    if (!screen->typing || key->code == LATHE_KEY_UP || key->code == LATHE_KEY_DOWN)
        return false;
    bool cancelled = key->code == LATHE_KEY_ESCAPE || key->code == LATHE_CONTROL('c');
    if (cancelled)
        lathe_field_set(&self->filter, "");
    screen->typing = !cancelled && key->code != LATHE_KEY_ENTER;
    lathe_field_key(&self->filter, key);
    refilter(screen);
    return true;
}

/* Drawing. */

static void draw_methods(home *self, lathe_cells *cells, lathe_box frame) {
    lathe_box box = self->methods_box = lathe_paint_frame(cells, frame, "Methods", !self->in_runs);
    int count = (int)lathe_method_count(), names = 0;
    for (int i = 0; i < count; i++)
        names = lathe_most(names, (int)strlen(lathe_method_at((size_t)i)->name) + 3);
    lathe_paint_scroll(cells, box, self->method, count, &self->method_top);
    for (int i = self->method_top; i < count; i++) {
        const lathe_method *method = lathe_method_at((size_t)i);
        lathe_pen pen = lathe_pen_at(cells, box, i - self->method_top);
        lathe_pen_column(&pen, 1, LATHE_STRONG, i == self->method && !self->in_runs ? ">" : "");
        lathe_pen_column(&pen, names - 1, LATHE_STRONG, method->name);
        if (pen.end - pen.x >= 12 && method->summary)
            lathe_pen_write(&pen, LATHE_INK_PLAIN, "%s", method->summary);
    }
    if (!self->in_runs && count)
        lathe_paint_select(cells, box, self->method - self->method_top);
}

static void draw_no_runs(const home *self, lathe_cells *cells, lathe_box box) {
    const lathe_method *method = selected_method(self);
    char *text = !self->feed.read   ? lathe_copy("reading the runs")
                 : self->feed.count ? lathe_copy("No run passes the filter. Esc clears it.")
                 : method ? lathe_format("No runs yet. Press r to watch the %s demo, or Enter to "
                                         "use your own data.",
                                         method->name)
                          : lathe_copy("No runs yet.");
    lathe_paint_text(cells, &box, self->feed.read ? LATHE_INK_PLAIN : LATHE_INK_FAINT, text);
    free(text);
}

static void draw_runs(home *self, lathe_cells *cells, lathe_box frame) {
    lathe_buffer title = {0};
    lathe_buffer_add(&title, "Runs");
    if (self->filter.text.length)
        lathe_buffer_format(&title, ": %d of %zu", self->count, self->feed.count);
    else if (self->count)
        lathe_buffer_format(&title, ": %d", self->count);
    if (lathe_json_count(self->marks))
        lathe_buffer_format(&title, ", %zu marked", lathe_json_count(self->marks));
    lathe_box box = lathe_paint_frame(cells, frame, title.data, self->in_runs);
    lathe_buffer_free(&title);
    if (self->screen.typing || self->filter.text.length) {
        lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(&box, 1), 0);
        lathe_pen_write(&pen, LATHE_INK_ACCENT | LATHE_STRONG, "/ ");
        int caret = lathe_field_draw(&self->filter, pen);
        self->screen.ui->caret_x = self->screen.typing ? caret : -1;
        self->screen.ui->caret_y = pen.y;
    }
    if (!self->count) {
        draw_no_runs(self, cells, box);
        return;
    }
    lathe_run_columns columns = lathe_run_columns_for(self->rows, self->count, cells, box.width);
    lathe_run_draw_heading(lathe_pen_at(cells, lathe_box_cut_top(&box, 1), 0), columns);
    self->runs_box = box;
    lathe_paint_scroll(cells, box, self->at, self->count, &self->top);
    for (int i = self->top; i < self->count && i - self->top < box.height; i++) {
        lathe_pen pen = lathe_pen_at(cells, box, i - self->top);
        lathe_pen_column(&pen, 1, LATHE_INK_ACCENT | LATHE_STRONG,
                         lathe_json_get(self->marks, self->rows[i]->dir) ? "*"
                         : self->rows[i] == self->screen.run             ? ">"
                                                                         : "");
        lathe_run_draw_row(pen, columns, self->rows[i]);
    }
    if (self->in_runs)
        lathe_paint_select(cells, box, self->at - self->top);
}

static char *describe_method(const lathe_method *method, lathe_json *card) {
    lathe_strings names = {0};
    for (int i = 0; method->tasks[i]; i++)
        lathe_strings_add(&names, method->tasks[i]->name);
    char *tasks = lathe_strings_join(&names, ", ");
    if (method->bring)
        lathe_listing_line(card, "Bring", LATHE_INK_PLAIN, "%s", method->bring);
    if (method->get)
        lathe_listing_line(card, "Get", LATHE_INK_PLAIN, "%s", method->get);
    lathe_listing_line(card, "Enter", LATHE_INK_ACCENT, "set up %s", tasks);
    lathe_listing_line(card, "r", LATHE_INK_ACCENT, "watch the demo now");
    if (lathe_script_has_lesson(method->name))
        lathe_listing_line(card, "T", LATHE_INK_ACCENT, "take the lesson; Ctrl-T lists all");
    lathe_strings_free(&names);
    free(tasks);
    return lathe_format("%s%s%s", method->name, method->paper ? ": " : "",
                        method->paper ? method->paper : "");
}

static char *describe_run(const lathe_run_facts *run, lathe_json *card) {
    if (run->damage || run->message)
        lathe_listing_line(card, lathe_facts_state(run), lathe_facts_ink(run), "%s",
                           run->damage ? run->damage : run->message);
    if (run->damage)
        return lathe_copy(run->id);
    char started[40] = "", *command = run->task ? lathe_command_line(run->task, run->given) : NULL;
    time_t created = (time_t)fmax(0, fmin(run->created, 1e11));
    struct tm local;
    if (localtime_r(&created, &local))
        strftime(started, sizeof started, "%Y-%m-%d %H:%M", &local);
    if (run->headline)
        lathe_listing_line(card, "result", LATHE_STRONG, "%s", run->headline);
    if (run->note)
        lathe_listing_line(card, "note", LATHE_INK_PLAIN, "%s", run->note);
    if (*run->tags)
        lathe_listing_line(card, "tags", LATHE_INK_PLAIN, "%s", run->tags);
    lathe_listing_line(card, "started", LATHE_INK_PLAIN, "%s%s%s, ran for %s", started,
                       run->elsewhere && run->host ? " on " : "",
                       run->elsewhere && run->host ? run->host : "",
                       lathe_format_duration(run->progress.seconds).text);
    lathe_listing_line(card, "command", LATHE_INK_PLAIN, "%s", command ? command : run->task_name);
    free(command);
    return lathe_format("%s%s%s", run->id, run->name ? ": " : "", run->name ? run->name : "");
}

static void draw(lathe_screen *screen, lathe_cells *cells, lathe_box body) {
    home *self = (home *)screen;
    self->methods_box = self->runs_box = (lathe_box){0};
    if (screen->zoomed) {
        (self->in_runs ? draw_runs : draw_methods)(self, cells, body);
        return;
    }
    /* On a narrow screen the methods give way to the runs when those have the focus. */
    int side = self->in_runs && body.width < 120 ? 16 : lathe_least(body.width * 9 / 20, 48);
    draw_methods(self, cells, lathe_ui_side(screen, &body, side));

    lathe_json *card = lathe_json_array();
    const lathe_method *method = selected_method(self);
    char *title = screen->run ? describe_run(screen->run, card)
                  : method    ? describe_method(method, card)
                              : NULL;
    int lines = lathe_paint_listing(cells, (lathe_box){.width = body.width - 4}, card, 0);
    int rows = lathe_least(screen->run ? CARD_ROWS - 2 : lathe_most(lines + 2, CARD_ROWS),
                           body.height * 3 / 5);
    draw_runs(self, cells, lathe_box_split_top(&body, body.height - rows + 1));
    lathe_paint_listing(cells, lathe_paint_frame(cells, body, title, false), card, 0);
    lathe_json_free(card);
    free(title);
}

static void status(lathe_screen *screen, lathe_pen *pen) {
    const home *self = (home *)screen;
    static const char *const states[] = {"attached", "queued", "paused", "running"};
    for (size_t s = 0; s < LATHE_COUNT(states); s++) {
        int count = 0, ink = 0;
        for (size_t i = 0; i < self->feed.count; i++)
            if (lathe_same(lathe_facts_state(self->feed.runs[i]), states[s])) {
                count++;
                ink = lathe_facts_ink(self->feed.runs[i]);
            }
        if (count)
            lathe_pen_right(pen, ink, "  %d %s", count, states[s]);
    }
    lathe_pen_write(pen, LATHE_INK_FAINT, "%s", self->folder);
}

static void footer(lathe_screen *screen, lathe_buffer *spec) {
    if (((home *)screen)->in_runs)
        lathe_buffer_format(
            spec,
            "open=open,compare=compare,pause=%s,undo=undo,filter=filter,fork=fork,trash=trash,"
            "mark=mark,name=name,again=again,replay=replay,stop=stop,"
            "next_pane=methods",
            lathe_pause_label(screen->run));
    else
        lathe_buffer_add(
            spec, "open=set "
                  "up,run=demo,lesson=lesson,next_pane=runs,undo=undo,filter=filter,sweep=sweeps");
}

static void describe(lathe_screen *screen, lathe_json *state) {
    const home *self = (home *)screen;
    const lathe_method *method = selected_method(self);
    lathe_json_set_text(state, "screen", "home");
    lathe_json_set_text(state, "method", method ? method->name : NULL);
    lathe_json_set_bool(state, "in_runs", self->in_runs);
    lathe_json_set_bool(state, "busy", !self->feed.read);
}

static void restore(lathe_screen *screen, const lathe_json *state) {
    home *self = (home *)screen;
    for (size_t i = 0; i < lathe_method_count(); i++)
        if (lathe_same(lathe_method_at(i)->name, lathe_json_get_text(state, "method", NULL)))
            self->method = (int)i;
    screen->typing = screen->zoomed = false;
    lathe_field_set(&self->filter, "");
    self->in_runs = lathe_json_get_bool(state, "in_runs", false);
    refilter(screen);
}

static void free_home(lathe_screen *screen) {
    home *self = (home *)screen;
    lathe_run_feed_free(&self->feed);
    lathe_field_free(&self->filter);
    lathe_json_free(self->marks);
    free(self->rows);
    free(self->folder);
}

static const lathe_screen_kind kind = {.handlers = handlers,
                                       .steers_runs = true,
                                       .draw = draw,
                                       .footer = footer,
                                       .free = free_home,
                                       .status = status,
                                       .tick = tick,
                                       .key = take_key,
                                       .describe = describe,
                                       .restore = restore};

void lathe_open_home(lathe_ui *ui) {
    home *self = lathe_ui_push(ui, &kind, sizeof *self, "Lathe");
    char *folder = lathe_path_absolute(".");
    const char *user = getenv("HOME");
    size_t length = user && strlen(user) > 1 && lathe_starts_with(folder, user) ? strlen(user) : 0;
    bool inside = length && (folder[length] == '/' || !folder[length]);
    self->folder = lathe_format("%s%s", inside ? "~" : "", folder + (inside ? length : 0));
    self->marks = lathe_json_object();
    self->feed = (lathe_run_feed){.screen = &self->screen, .changed = refilter};
    free(folder);
}
