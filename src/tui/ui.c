#include "tui/ui.h"

#include "base/clock.h"
#include "tui/drawer.h"
#include "tui/lesson.h"
#include "tui/panel.h"
#include "tui/popup.h"
#include "tui/quit.h"
#include "tui/terminal.h"
#include "tui/viewer.h"

#include <math.h>

enum { LEAST_WIDTH = 60, LEAST_HEIGHT = 16 };

void *lathe_ui_push(lathe_ui *ui, const lathe_screen_kind *kind, size_t size, const char *title) {
    lathe_popup_close(ui);
    lathe_screen *screen = lathe_alloc(1, size);
    *screen = (lathe_screen){.kind = kind, .ui = ui, .below = ui->top, .title = lathe_copy(title)};
    ui->top = screen;
    ui->dirty = true;
    return screen;
}

void lathe_ui_pop(lathe_ui *ui) {
    lathe_screen *screen = ui->top;
    lathe_popup_close(ui);
    lathe_jobs_cancel(ui->jobs, screen, NULL);
    ui->top = screen->below;
    ui->dirty = ui->runs_changed = true;
    if (screen->viewer && screen->viewer->exporting)
        lathe_ui_say(ui, LATHE_INK_WARNING, "export: nothing was saved, as the view was not ready");
    screen->kind->free(screen);
    lathe_panel_free(screen->panel);
    lathe_viewer_free(screen->viewer);
    free(screen->title);
    free(screen);
}

void lathe_ui_say(lathe_ui *ui, int style, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = lathe_vformat(format, args);
    va_end(args);
    free(ui->notice);
    ui->notice = text;
    ui->notice_style = style;
    ui->notice_end = style == LATHE_INK_FAINT ? lathe_clock() + 1.5 : INFINITY;
    ui->news = true;
}

bool lathe_ui_complain(lathe_ui *ui, const lathe_error *error) {
    if (error->code)
        lathe_ui_say(ui, LATHE_INK_BAD, "%s", error->message);
    return error->code != LATHE_OK;
}

void lathe_ui_copy(lathe_ui *ui, const char *text) {
    lathe_terminal_copy(text);
    lathe_ui_say(ui, LATHE_INK_GOOD, "copied: %s", text);
}

lathe_box lathe_ui_side(lathe_screen *screen, lathe_box *body, int usual) {
    int width = lathe_clamp(screen->side ? screen->side : usual, 20, body->width - 24);
    screen->divider = body->x + width - 1;
    return lathe_box_split_left(body, width);
}

void lathe_ui_set_option(lathe_ui *ui, const char *name, const lathe_json *value) {
    static const char *const glyphs[] = {"braille", "block", "ascii"};
    const char *text = lathe_json_to_text(value, "");
    ui->dirty = true;
    if (lathe_same(name, "mouse")) {
        ui->mouse =
            (lathe_json_is(value, LATHE_JSON_BOOL) && value->truth) || lathe_same(text, "on");
        lathe_terminal_mouse(ui->mouse);
        return;
    }
    for (size_t i = 0; lathe_same(name, "glyphs") && i < LATHE_COUNT(glyphs); i++)
        if (lathe_same(text, glyphs[i])) {
            ui->glyphs = lathe_terminal_has_unicode() ? (lathe_glyphs)i : LATHE_GLYPHS_ASCII;
            return;
        }
    lathe_ui_say(ui, LATHE_INK_BAD, "the options are mouse (true, false) and glyphs (%s, %s, %s)",
                 glyphs[0], glyphs[1], glyphs[2]);
}

void lathe_open_task(lathe_ui *ui, const lathe_task *task, const lathe_json *settings) {
    (task->calculator ? lathe_open_calculator : lathe_open_form)(ui, task, settings);
}

/* The frame's own actions. */

enum { ONE_LEVEL, ONE_SCREEN };

static void go_back(lathe_screen *screen, int reach) {
    if (reach == ONE_LEVEL && screen->zoomed && !screen->ui->presenting)
        screen->zoomed = false;
    else if (reach == ONE_LEVEL && screen->viewer && lathe_viewer_drop_cursor(screen->viewer))
        return;
    else if (screen->below)
        lathe_ui_pop(screen->ui);
    else if (reach == ONE_SCREEN)
        lathe_ask_to_quit(screen->ui);
}

enum { QUIT, HELP, CONSOLE, ZOOM, MOUSE, REPAINT, SUSPEND };

static void act(lathe_screen *screen, int which) {
    lathe_ui *ui = screen->ui;
    if (which == QUIT)
        lathe_ask_to_quit(ui);
    else if (which == HELP)
        lathe_action_list(ui);
    else if (which == CONSOLE)
        lathe_drawer_show(ui);
    else if (which == ZOOM)
        screen->zoomed = !screen->zoomed;
    else if (which == REPAINT)
        lathe_terminal_repaint();
    else if (which == SUSPEND)
        lathe_terminal_suspend();
    else if (which == MOUSE) {
        ui->mouse = !ui->mouse;
        lathe_terminal_mouse(ui->mouse);
        lathe_ui_say(ui, LATHE_INK_PLAIN, "the mouse is %s", ui->mouse ? "on" : "off");
    }
}

const lathe_handler lathe_frame_handlers[] = {
    {"back", go_back, NULL, ONE_LEVEL}, {"close", go_back, NULL, ONE_SCREEN},
    {"quit", act, NULL, QUIT},          {"help", act, NULL, HELP},
    {"console", act, NULL, CONSOLE},    {"zoom_pane", act, NULL, ZOOM},
    {"mouse", act, NULL, MOUSE},        {"repaint", act, NULL, REPAINT},
    {"suspend", act, NULL, SUSPEND},    {0},
};

/* Keys. */

static void use_mouse(lathe_screen *screen, const lathe_press *key) {
    lathe_ui *ui = screen->ui;
    if (key->code == LATHE_KEY_CLICK)
        ui->dragging_divider = !screen->zoomed && key->x == screen->divider;
    if (key->code == LATHE_KEY_DRAG && ui->dragging_divider)
        screen->side = key->x + 1;
    else if (screen->panel && lathe_panel_mouse(screen, key))
        screen->in_viewer = false;
    else if (screen->viewer)
        lathe_viewer_mouse(screen, key);
}

/* Offers a key to whatever takes keys raw, from the front to the back. */
static bool intercept(lathe_ui *ui, const lathe_press *key) {
    lathe_screen *screen = ui->top;
    if (key->code == LATHE_CONTROL('l') || key->code == LATHE_CONTROL('z'))
        return false;
    if (ui->popup || lathe_drawer_is_open(ui)) {
        (ui->popup ? lathe_popup_key : lathe_drawer_key)(ui, key);
        return true;
    }
    return (screen->panel && lathe_panel_key(screen, key)) || lathe_lesson_key(ui, key) ||
           (screen->kind->key && screen->kind->key(screen, key)) ||
           (key->code == LATHE_CONTROL('c') && lathe_drawer_interrupt(ui));
}

void lathe_ui_key(lathe_ui *ui, const lathe_press *key) {
    if (key->code == LATHE_KEY_UNKNOWN)
        return;
    ui->dirty = true;
    lathe_replace(&ui->notice, NULL);
    if (ui->presenting && key->code < LATHE_KEY_PASTE) {
        ui->echo = lathe_key_name(key->code);
        ui->echo_end = lathe_clock() + 2;
    }
    if (intercept(ui, key))
        return;
    if (key->code >= LATHE_KEY_CLICK)
        use_mouse(ui->top, key);
    else if (key->code != LATHE_KEY_PASTE)
        lathe_action_press(ui, lathe_key_name(key->code).text);
}

/* Drawing. */

/* Only the `depth` nearest screens are spelled out, so that a long path leaves room for status. */
static void draw_path(const lathe_screen *screen, lathe_pen *pen, int depth) {
    bool skipped = screen->below && depth <= 0;
    if (screen->below)
        draw_path(screen->below, pen, depth - 1);
    if (skipped)
        return;
    if (screen->below)
        lathe_pen_write(pen, LATHE_INK_FAINT, " %s ", lathe_paint_glyph(pen->cells, "›", ">"));
    int width = lathe_least(lathe_cells_measure(pen->cells, screen->title), pen->end / 4);
    lathe_pen_column(pen, width,
                     !screen->below              ? LATHE_INK_ACCENT | LATHE_STRONG
                     : screen == screen->ui->top ? LATHE_STRONG
                                                 : LATHE_INK_PLAIN,
                     screen->title);
}

static void draw_top_line(lathe_screen *screen, lathe_pen pen) {
    draw_path(screen, &pen, pen.end < 110 ? 2 : 4);
    pen.x += 2;
    if (screen->kind->status)
        screen->kind->status(screen, &pen);
}

/* The keys of a field or a pop-up, which are not actions: "Enter=accept,Esc=cancel". */
static void draw_hint(lathe_pen pen, const char *hint) {
    lathe_strings items = lathe_split(hint, ',');
    for (size_t i = 0; i < items.count; i++) {
        int keys = (int)strcspn(items.items[i], "=");
        lathe_pen_write(&pen, LATHE_INK_ACCENT | LATHE_STRONG, "%.*s", keys, items.items[i]);
        lathe_pen_write(&pen, LATHE_INK_PLAIN, " %s  ", items.items[i] + keys + 1);
    }
    lathe_strings_free(&items);
}

static void draw_footer(lathe_ui *ui, lathe_pen pen) {
    lathe_screen *screen = ui->top;
    const char *hint = ui->popup                  ? lathe_popup_hint(ui->popup)
                       : lathe_drawer_is_open(ui) ? lathe_drawer_hint(ui)
                       : screen->typing           ? "Enter=accept,Esc=cancel"
                       : screen->panel            ? lathe_panel_hint(screen->panel)
                                                  : NULL;
    if (hint) {
        draw_hint(pen, hint);
        return;
    }
    lathe_buffer spec = {0};
    screen->kind->footer(screen, &spec);
    lathe_buffer_format(&spec, ",console=Lua,%s,help=help",
                        lathe_lesson_leads(ui) ? "quit=quit"
                        : screen->below        ? "back=back"
                                               : "close=quit");
    lathe_action_footer(ui, pen, spec.data);
    lathe_buffer_free(&spec);
}

/* It lies over the bottom of the body, so that nothing moves when it comes and goes. */
static void draw_notice(const lathe_ui *ui, lathe_cells *cells, lathe_box body) {
    int rows = lathe_paint_text_height(cells, ui->notice, body.width - 2);
    lathe_box box = lathe_box_cut_bottom(&body, lathe_least(rows, body.height / 2));
    lathe_paint_clear(cells, box);
    box = (lathe_box){box.x + 1, box.y, box.width - 2, box.height};
    lathe_paint_text(cells, &box, ui->notice_style | LATHE_STRONG, ui->notice);
}

static void draw_too_small(lathe_ui *ui, lathe_cells *cells, lathe_box box) {
    char *size = lathe_format("%dx%d is too small: Lathe needs %dx%d. Keys and runs go on.",
                              cells->width, cells->height, LEAST_WIDTH, LEAST_HEIGHT);
    lathe_pen pen = lathe_pen_at(cells, lathe_box_cut_top(&box, 1), 0);
    if (ui->top->kind->status)
        ui->top->kind->status(ui->top, &pen);
    lathe_paint_text(cells, &box, LATHE_INK_WARNING, size);
    lathe_paint_text(cells, &box, ui->notice_style, ui->notice);
    if (ui->popup)
        lathe_popup_draw(ui, cells, box);
    free(size);
}

void lathe_ui_draw(lathe_ui *ui, lathe_cells *cells) {
    lathe_box body = {0, 0, cells->width, cells->height}, margins = body;
    ui->caret_x = -1;
    if (cells->width < LEAST_WIDTH || cells->height < LEAST_HEIGHT) {
        draw_too_small(ui, cells, body);
        return;
    }
    margins.x++;
    margins.width -= 2;
    lathe_box_cut_top(&body, 1);
    lathe_box_cut_bottom(&body, 1);
    lathe_box strip = lathe_lesson_place(ui, cells, &body), whole = body, drawer = {0};
    whole.height -= strip.height > 1; /* the line that the two frames share */
    ui->top->zoomed |= ui->presenting && ui->top->viewer;
    if (lathe_drawer_is_open(ui)) {
        drawer = body;
        body = lathe_box_split_top(&drawer, body.height - lathe_most(body.height / 3, 6));
    }
    draw_top_line(ui->top, lathe_pen_at(cells, margins, 0));
    lathe_paint_frame(cells, strip, NULL, false); /* first, as the screen may write on its edge */
    ui->top->kind->draw(ui->top, cells, body);
    if (drawer.height)
        lathe_drawer_draw(ui, cells, drawer);
    lathe_lesson_draw(ui, cells, strip);
    if (ui->popup)
        lathe_popup_draw(ui, cells, whole);
    draw_notice(ui, cells, whole);
    margins.width -= ui->presenting ? LATHE_ECHO_WIDTH : 0;
    draw_footer(ui, lathe_pen_at(cells, margins, cells->height - 1));
    if (ui->presenting)
        lathe_lesson_present(ui, cells);
}
