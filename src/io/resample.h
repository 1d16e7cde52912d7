/* Resizing and cropping, to the last bit as Pillow does it: the filter widens when shrinking, rows
 * are done before columns, and each pass rounds to 8 bits. */
#ifndef LATHE_IO_RESAMPLE_H
#define LATHE_IO_RESAMPLE_H

#include "io/bitmap.h"

typedef enum {
    LATHE_BILINEAR,
    LATHE_BICUBIC,
    LATHE_LANCZOS,
    LATHE_BOX,
    LATHE_NEAREST
} lathe_filter;

/* How pictures of any size are brought to one. {0} leaves them as they are. */
typedef struct {
    int width, height;           /* resize to this, */
    int shortest_edge;           /* or keep the proportions, with the long side rounded down */
    int crop_width, crop_height; /* then cut this from the centre, padding with black */
    int channels;                /* 1 or 3: grey is repeated, and colour becomes its luma */
    lathe_filter filter;
} lathe_fit;

/* `out` is a new bitmap. */
bool lathe_bitmap_fit(lathe_bitmap *out, const lathe_bitmap *in, const lathe_fit *fit,
                      lathe_error *error);
/* The size and channels that `in` would get, with no pixels. */
lathe_bitmap lathe_fit_form(const lathe_fit *fit, const lathe_bitmap *in);

/* The same resizing and cropping of one axis as a matrix, for pixels that are not to be rounded:
 * [that axis of the result, that axis of `in`], zeroed by the caller. */
void lathe_fit_matrix(const lathe_fit *fit, const lathe_bitmap *in, bool vertical, float *matrix);

#endif
