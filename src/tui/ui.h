/* The workbench's frame, and what a screen is.
 *
 * Screens stack. The top one draws into the cells between the top line and the footer, and gets
 * the keys as named actions (actions.h). It never waits: what computes or touches a disk is a job
 * (jobs.h). A screen is one file with one lathe_screen_kind; its own struct starts with a
 * lathe_screen. If it has a panel of settings or a viewer of plots, their keys, their mouse and
 * their help come with them. Everything here belongs to the workbench's thread. */
#ifndef LATHE_TUI_UI_H
#define LATHE_TUI_UI_H

#include "tui/actions.h"
#include "tui/field.h"
#include "tui/jobs.h"

typedef struct lathe_panel lathe_panel;
typedef struct lathe_viewer lathe_viewer;
typedef struct lathe_run_facts lathe_run_facts;
typedef struct lathe_popup lathe_popup;
typedef struct lathe_drawer lathe_drawer;
typedef struct lathe_lesson lathe_lesson;

typedef struct {
    const lathe_handler *handlers;
    bool steers_runs; /* has the actions on `run`: pause, fork and the rest */
    void (*draw)(lathe_screen *screen, lathe_cells *cells, lathe_box body);
    /* The footer's actions, most wanted first: "open=edit,left+right=adjust". */
    void (*footer)(lathe_screen *screen, lathe_buffer *spec);
    void (*free)(lathe_screen *screen); /* what the screen's own struct holds */

    /* The rest are optional. */
    void (*status)(lathe_screen *screen, lathe_pen *pen); /* the top line, after the path */
    /* Starts the jobs that are due while it is on top. Returns the seconds until more are. */
    double (*tick)(lathe_screen *screen);
    /* Sees each key before the actions do, and returns whether it took it. */
    bool (*key)(lathe_screen *screen, const lathe_press *key);
    /* For lessons (stage.h): adds its name as "screen", what it takes to open it again, and "busy"
     * while it is not up to date. `restore` takes what opening it does not. */
    void (*describe)(lathe_screen *screen, lathe_json *state);
    void (*restore)(lathe_screen *screen, const lathe_json *state);
} lathe_screen_kind;

struct lathe_screen {
    const lathe_screen_kind *kind;
    lathe_ui *ui;
    lathe_screen *below;
    char *title;                /* its part of the path */
    lathe_panel *panel;         /* owned; may be NULL */
    lathe_viewer *viewer;       /* owned; may be NULL */
    const lathe_run_facts *run; /* the run that is open or selected; may be NULL */
    bool in_viewer;             /* the focus is there, and not in the panel */
    bool zoomed;                /* the focused pane fills the body */
    bool launching;             /* a run that it asked for is starting */
    bool one_use;               /* it closes once that run has */
    bool typing;                /* its `key` takes text */
    int side, divider;          /* the left pane's width as dragged (0: never), and its edge */
};

typedef enum {
    LATHE_STAY,
    LATHE_LEAVE_STOPPED, /* checkpoint and stop the runs */
    LATHE_LEAVE_RUNNING, /* hand them to detached processes */
} lathe_leaving;

struct lathe_ui {
    const char *runs;
    lathe_json *next_labels; /* for the next run that starts; may be NULL */
    lathe_screen *top;
    lathe_popup *popup;
    lathe_drawer *drawer;
    lathe_lesson *lesson; /* NULL unless one is being taken */
    bool presenting;      /* for a projector: one pane, heavy ink, and keys echoed */
    lathe_label echo;     /* the last key, until `echo_end` */
    double echo_end;
    lathe_jobs *jobs;
    lathe_json *bindings; /* from Lua; key: {action} or {function, help} */
    lathe_json *trashed;  /* for undoing: an array of run folders each time */
    bool runs_changed;    /* by an order, so that they are worth reading again at once */
    struct {
        char *id;
        bool pause;
        double time;
    } ordered; /* the last order to pause or continue */
    lathe_glyphs glyphs;
    bool mouse, dragging_divider;
    char *notice;
    int notice_style;
    double notice_end;    /* on lathe_clock */
    int caret_x, caret_y; /* set while drawing a field; x is -1 for none */
    bool dirty;           /* redraw now */
    bool news;            /* redraw when live data is next due */
    lathe_leaving leaving;
};

/* Makes a zeroed screen of `size` bytes the top one. */
void *lathe_ui_push(lathe_ui *ui, const lathe_screen_kind *kind, size_t size, const char *title);
void lathe_ui_pop(lathe_ui *ui);
/* A message above the footer, until the next key. A faint one acknowledges a key, and also goes
 * by itself. */
void lathe_ui_say(lathe_ui *ui, int style, const char *format, ...) LATHE_PRINTF(3, 4);
/* Says what went wrong, if anything did, and returns whether it did. */
bool lathe_ui_complain(lathe_ui *ui, const lathe_error *error);
/* To the clipboard, and as a notice for terminals that have none. */
void lathe_ui_copy(lathe_ui *ui, const char *text);
/* Takes the left pane off `body`: `usual` cells wide, or as the user dragged it. */
lathe_box lathe_ui_side(lathe_screen *screen, lathe_box *body, int usual);
void lathe_ui_set_option(lathe_ui *ui, const char *name, const lathe_json *value);

void lathe_ui_key(lathe_ui *ui, const lathe_press *key);
void lathe_ui_draw(lathe_ui *ui, lathe_cells *cells);
/* The actions that every screen has. */
extern const lathe_handler lathe_frame_handlers[];

/* The screens. `settings` may be NULL. */
void lathe_open_home(lathe_ui *ui);
/* The task's calculator if it has one, else its form. */
void lathe_open_task(lathe_ui *ui, const lathe_task *task, const lathe_json *settings);
void lathe_open_form(lathe_ui *ui, const lathe_task *task, const lathe_json *settings);
/* A form for the changes of a fork at step `at` (negative: the latest). */
void lathe_open_fork(lathe_ui *ui, const lathe_run_facts *parent, int64_t at);
/* Shows why a run did not start on the form that is on top, or else on a new one. */
void lathe_form_refused(lathe_ui *ui, const lathe_task *task, const lathe_json *settings,
                        const char *message);
void lathe_open_calculator(lathe_ui *ui, const lathe_task *task, const lathe_json *settings);
/* A run that was `just_started` and fails on its input leads back to the form. */
void lathe_open_run(lathe_ui *ui, const char *dir, bool just_started);
/* `dirs` is a list of two or more runs' folders. */
void lathe_open_compare(lathe_ui *ui, const lathe_json *dirs);

#endif
