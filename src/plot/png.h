/* A view drawn as a picture for a slide or a paper: white, with title, axes, legend and caption. */
#ifndef LATHE_PLOT_PNG_H
#define LATHE_PLOT_PNG_H

#include "plot/options.h"

enum { LATHE_PNG_WIDTH = 1600, LATHE_PNG_HEIGHT = 1000 };

/* `options` may be NULL. Any thread may call it. */
bool lathe_plot_png(const lathe_view *view, const lathe_plot_options *options, int width,
                    int height, const char *path, lathe_error *error);

#endif
