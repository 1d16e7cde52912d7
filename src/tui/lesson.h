/* Lesson mode. The lesson itself plays in Lua, on a console of its own (lua/lathe/lesson_*.lua),
 * and works the screens through stage.h. lesson.c passes the messages and takes the keys, and
 * lesson_draw.c draws the strip. */
#ifndef LATHE_TUI_LESSON_H
#define LATHE_TUI_LESSON_H

#include "script/console.h"
#include "tui/ui.h"

struct lathe_lesson {
    lathe_console *console;
    /* {title, step, steps, text, choices, picked, right, allow, hint, next, failed} */
    lathe_json *strip;
    bool exploring;      /* the learner has stepped out, and the lesson waits */
    bool driving, free;  /* a command is being carried out; and `allow` does not bind it */
    lathe_error *unseen; /* see lathe_lesson_start */
    char *out;           /* the folder for the screens of an unattended play; NULL: print them */
};

/* `request` is a lathe.LessonRequest (lua/lathe/lesson_file.lua). With `unseen`, there is no
 * terminal: the workbench ends with the lesson, and a failure goes there. */
void lathe_lesson_start(lathe_ui *ui, const lathe_json *request, lathe_error *unseen);
/* These all accept a workbench with no lesson. */
void lathe_lesson_end(lathe_ui *ui);
/* Serves the lesson's messages, after the screen's tick. Returns the seconds until it is due. */
double lathe_lesson_tick(lathe_ui *ui);
bool lathe_lesson_key(lathe_ui *ui, const lathe_press *key); /* whether it took it */
bool lathe_lesson_leads(const lathe_ui *ui);                 /* its strip is open */
bool lathe_lesson_allows(const lathe_ui *ui, const char *action);
bool lathe_lesson_is_unseen(const lathe_ui *ui);
extern const lathe_handler lathe_lesson_handlers[];

lathe_cells lathe_lesson_cells(const lathe_ui *ui); /* a blank grid for an unattended play */
/* Takes the strip's rows off the bottom of `body`. An open strip shares a line with it. */
lathe_box lathe_lesson_place(const lathe_ui *ui, const lathe_cells *cells, lathe_box *body);
/* Into a frame that is already there. */
void lathe_lesson_draw(lathe_ui *ui, lathe_cells *cells, lathe_box strip);
enum { LATHE_ECHO_WIDTH = 16 }; /* at the footer's end, for the last key */
/* Makes a finished frame fit for a projector. */
void lathe_lesson_present(const lathe_ui *ui, lathe_cells *cells);

#endif
