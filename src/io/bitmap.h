/* One picture in memory: reading PNG, JPEG, BMP and PBM/PGM/PPM, resizing, and writing PNG. */
#ifndef LATHE_IO_BITMAP_H
#define LATHE_IO_BITMAP_H

#include "base/text.h"

enum { LATHE_MOST_PIXELS = 1 << 27 }; /* a larger picture is refused before it is decoded */

/* Starts as {0}. Pixels go row by row from the top left, with their channels together. */
typedef struct {
    int width, height, channels; /* 1 is grey, 3 is RGB */
    uint8_t *pixels;
} lathe_bitmap;

typedef enum { LATHE_ALPHA_DROPPED, LATHE_ALPHA_OVER_WHITE } lathe_alpha;

/* The bytes decide the format. The result is upright by the file's EXIF orientation, has one
 * channel if the file is grey, and keeps the high 8 of 16 bits. Errors name the file. */
bool lathe_bitmap_read(lathe_bitmap *bitmap, const char *path, lathe_alpha alpha,
                       lathe_error *error);
bool lathe_bitmap_parse(lathe_bitmap *bitmap, const void *bytes, size_t size, const char *name,
                        lathe_alpha alpha, lathe_error *error);
bool lathe_holds_picture(const void *bytes, size_t size); /* by the first few bytes */
bool lathe_is_picture_name(const char *name);             /* by the ending */

bool lathe_bitmap_new(lathe_bitmap *bitmap, int width, int height, int channels,
                      lathe_error *error); /* black */
void lathe_bitmap_free(lathe_bitmap *bitmap);

bool lathe_bitmap_png(const lathe_bitmap *bitmap, lathe_buffer *out, lathe_error *error);
bool lathe_bitmap_save_png(const lathe_bitmap *bitmap, const char *path, lathe_error *error);

#endif
