/* Text on a canvas. The letters come from a built-in subset of DejaVu Sans, then from well-known
 * font files of the system. A character that none has, or that would need right-to-left layout,
 * is written as an escape such as \u05d0, and so are control bytes. Any thread may call these. */
#ifndef LATHE_DRAW_FONT_H
#define LATHE_DRAW_FONT_H

#include "draw/canvas.h"
#include "draw/wrap.h"

typedef struct {
    double size; /* pixels to the em */
    lathe_colour colour;
    bool bold;
    double anchor; /* the share of the text that lies before its position: 0.5 centres it */
    double angle;  /* degrees anticlockwise about its position */
    double room;   /* a text wider than this ends in an ellipsis; 0 for no limit */
} lathe_lettering;

/* `at` is halfway up the digits. Returns the width drawn. NULL draws nothing. */
double lathe_draw_text(lathe_canvas *canvas, lathe_point at, const char *text,
                       lathe_lettering lettering);
/* The width that the same call would return. */
double lathe_lettering_width(lathe_lettering lettering, const char *text);
/* The same as a lathe_measure, whose context is a lathe_lettering. */
double lathe_lettering_measure(const void *lettering, const char *text);
/* Lines of at most `lettering.room`. If there are more than `most`, the last holds all the rest,
 * and so is drawn with an ellipsis. */
lathe_strings lathe_lettering_wrap(lathe_lettering lettering, const char *text, size_t most);

#endif
