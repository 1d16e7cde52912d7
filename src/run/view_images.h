/* An images view: a grid of small pictures. The view's `rows` and `columns` name its lines, and
 * may be left empty. A place may be without a picture.
 *
 *     lathe_view *view = lathe_view_new(LATHE_VIEW_IMAGES, "Purified");
 *     lathe_picture *picture = lathe_view_add_planes(view, row, column, image, 1, 28, 28, -1, 1);
 *     lathe_replace(&picture->caption, "sandal");
 *     picture->frame = right ? LATHE_FRAME_GOOD : LATHE_FRAME_BAD; */
#ifndef LATHE_RUN_VIEW_IMAGES_H
#define LATHE_RUN_VIEW_IMAGES_H

#include "run/view.h"

enum { LATHE_PICTURE_MOST_SIDE = 4096, LATHE_PICTURE_MOST_LINES = 4096 };

/* Good and bad also put a tick or a cross before the caption, so that they read without colour. */
typedef enum {
    LATHE_FRAME_NONE,
    LATHE_FRAME_GOOD,
    LATHE_FRAME_BAD,
    LATHE_FRAME_ACCENT,
    LATHE_FRAME_FAINT,
} lathe_frame;

/* Text over a picture. In a terminal it is set in real letters, as drawn ones cannot be read. */
typedef struct {
    double x, y; /* its middle, in the picture's pixels */
    char *text;
    bool strong; /* it stands out, as a pick does */
} lathe_picture_label;

typedef struct {
    int row, column;
    int width, height, channels; /* 1 for grey, or 3 */
    uint8_t *pixels;             /* [height, width, channels] */
    char *caption;               /* may be NULL */
    lathe_frame frame;
    lathe_picture_label *labels;
    size_t label_count;
} lathe_picture;

struct lathe_view_images {
    lathe_picture **pictures;
    size_t count;
    bool keep_last; /* the last column is the outcome, and shows also where others do not fit */
};

/* Both copy the pixels, and the picture stays where it is for the life of the view. A later one at
 * the same place hides the earlier. Sides are from 1 to LATHE_PICTURE_MOST_SIDE. NULL `pixels`
 * give a black picture. */
lathe_picture *lathe_view_add_picture(lathe_view *view, int row, int column, const uint8_t *pixels,
                                      int channels, int height, int width);
/* From a tensor's layout, [channels, height, width], with `black` and `white` as the ends of the
 * range. Of any number of channels but 3, the first is shown. */
lathe_picture *lathe_view_add_planes(lathe_view *view, int row, int column, const float *planes,
                                     int channels, int height, int width, double black,
                                     double white);
void lathe_picture_add_label(lathe_picture *picture, double x, double y, const char *text,
                             bool strong);
/* Lays a colour, 0xRRGGBB, over a rectangle, which is clipped. A grey picture becomes RGB. */
void lathe_picture_tint(lathe_picture *picture, int x, int y, int width, int height,
                        uint32_t colour, double opacity);
/* To tint by class or by expert, from 0: a chart's first seven colours, then nine more and no grey,
 * which would look like no tint. A series with no points adds its name to the legend in it. */
uint32_t lathe_picture_hue(size_t series);

/* The grid's size: enough for its names and its pictures. */
void lathe_view_images_size(const lathe_view *view, int *rows, int *columns);
const lathe_picture *lathe_view_picture_at(const lathe_view *view, int row,
                                           int column); /* or NULL */

/* The images' share of the functions of view.h. They accept a view without any. */
void lathe_view_images_free(lathe_view_images *images);
void lathe_view_images_copy(lathe_view *copy, const lathe_view *view);
void lathe_view_images_write(lathe_json *json, const lathe_view_images *images);
bool lathe_view_images_read(lathe_view *view, const lathe_json *json, lathe_error *error);
void lathe_view_images_tabulate(lathe_view *table, const lathe_view *view);

#endif
