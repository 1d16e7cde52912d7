/* Inside the picture reader: what stb_image leaves undone. */
#ifndef LATHE_IO_BITMAP_FORMATS_H
#define LATHE_IO_BITMAP_FORMATS_H

#include "io/bitmap.h"

typedef enum { LATHE_NO_PICTURE, LATHE_PNG, LATHE_JPEG, LATHE_BMP, LATHE_PNM } lathe_picture_format;

lathe_picture_format lathe_picture_format_of(const uint8_t *bytes, size_t size);
/* False for a PNG, JPEG or BMP that is cut short or fails a checksum, which stb_image would fill
 * up in silence. `orientation` gets EXIF's, from 1 to 8, if there is one. */
bool lathe_picture_is_whole(const uint8_t *bytes, size_t size, int *orientation);
/* By its header: stb_image will not even measure the very largest PNG files. */
bool lathe_png_check_size(const uint8_t *bytes, size_t size, lathe_error *error);
/* Refuses a whole PNG that unpacks to far more than its pixels: stb_image would hold it all. */
bool lathe_png_check_data(const uint8_t *bytes, size_t size, lathe_error *error);
/* All six Netpbm formats, scaled from their largest value. */
bool lathe_pnm_parse(lathe_bitmap *bitmap, const uint8_t *bytes, size_t size, lathe_error *error);
bool lathe_check_picture_size(int64_t width, int64_t height, lathe_error *error);

#endif
