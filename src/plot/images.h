/* Grids of pictures, worked out up to the point where cells and pixels differ. */
#ifndef LATHE_PLOT_IMAGES_H
#define LATHE_PLOT_IMAGES_H

#include "draw/wrap.h"
#include "plot/options.h"
#include "run/view_images.h"

typedef struct {
    int rows, columns;
    int width, height; /* the largest picture's; 0 if there is none */
    bool captions;     /* some picture has a caption or a verdict */
} lathe_gallery;

lathe_gallery lathe_gallery_of(const lathe_view *view);
/* The colour, 0xRRGGBB, at (x, y) when the picture is drawn `width` by `height`: the mean of the
 * pixels there, so a small picture is enlarged in sharp squares. */
uint32_t lathe_picture_sample(const lathe_picture *picture, int x, int y, int width, int height);
bool lathe_picture_holds(const lathe_picture *picture, const lathe_picture_label *label);
/* With a tick or a cross before it, where the frame is a verdict. The caller frees it. */
char *lathe_picture_caption(const lathe_picture *picture, const char *tick, const char *cross);
/* A copy of a name. One that is wider than `room` and is numbered, as class_07 is, keeps its number
 * and loses the letters before it. NULL gives NULL. */
char *lathe_picture_name(const char *name, double room, const char *ellipsis,
                         lathe_measure *measure, const void *context);

#endif
