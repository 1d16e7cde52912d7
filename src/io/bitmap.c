#include "io/bitmap_formats.h"

#include "base/files.h"
#include "io/decode.h"

#include <limits.h>
#include <stb_image.h>
#include <stb_image_write.h>
#include <strings.h>

bool lathe_holds_picture(const void *bytes, size_t size) {
    return lathe_picture_format_of(bytes, size) != LATHE_NO_PICTURE;
}

bool lathe_is_picture_name(const char *name) {
    static const char *const endings[] = {".png", ".jpg", ".jpeg", ".jpe", ".jfif",
                                          ".bmp", ".pbm", ".pgm",  ".ppm", ".pnm"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < LATHE_COUNT(endings); i++)
        if (strcasecmp(dot, endings[i]) == 0)
            return true;
    return false;
}

bool lathe_bitmap_new(lathe_bitmap *bitmap, int width, int height, int channels,
                      lathe_error *error) {
    *bitmap = (lathe_bitmap){width, height, channels, NULL};
    bitmap->pixels = lathe_alloc_data((size_t)width * (size_t)height, (size_t)channels, error);
    return bitmap->pixels;
}

void lathe_bitmap_free(lathe_bitmap *bitmap) {
    free(bitmap->pixels);
    *bitmap = (lathe_bitmap){0};
}

/* `stored` may have a last channel of alpha. Orientations 5 to 8 swap the axes. */
static bool set_upright(lathe_bitmap *out, const lathe_bitmap *stored, int orientation,
                        lathe_alpha alpha, lathe_error *error) {
    bool swap = orientation >= 5;
    bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    bool from_below = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    int channels = stored->channels < 3 ? 1 : 3;
    bool blend = alpha == LATHE_ALPHA_OVER_WHITE && stored->channels > channels;
    if (!lathe_bitmap_new(out, swap ? stored->height : stored->width,
                          swap ? stored->width : stored->height, channels, error))
        return false;
    ptrdiff_t right = stored->channels, down = right * stored->width;
    ptrdiff_t start = from_right * (down - right) + from_below * down * (stored->height - 1);
    right = from_right ? -right : right;
    down = from_below ? -down : down;
    uint8_t *to = out->pixels;
    for (int y = 0; y < out->height; y++)
        for (int x = 0; x < out->width; x++) {
            const uint8_t *from =
                stored->pixels + (start + (swap ? y * right + x * down : x * right + y * down));
            int cover = blend ? from[channels] : 255;
            for (int c = 0; c < channels; c++)
                *to++ = blend ? (uint8_t)(255 - ((255 - from[c]) * cover + 127) / 255) : from[c];
        }
    return true;
}

static bool refuse_format(const uint8_t *bytes, size_t size, lathe_error *error) {
    static const struct {
        size_t at;
        const char *magic, *name;
    } known[] = {{8, "WEBP", "WebP"}, {4, "ftyp", "HEIC or AVIF"}, {0, "GIF8", "GIF"},
                 {0, "II*", "TIFF"},  {0, "MM", "TIFF"},           {0, "%PDF", "PDF"}};
    for (size_t i = 0; size >= 12 && i < LATHE_COUNT(known); i++)
        if (memcmp(bytes + known[i].at, known[i].magic, strlen(known[i].magic)) == 0)
            return lathe_refuse(error, "it is %s; convert it to PNG or JPEG", known[i].name);
    return lathe_refuse(error, size ? "it is no PNG, JPEG, BMP or PPM file" : "the file is empty");
}

static bool decode(lathe_bitmap *bitmap, const uint8_t *bytes, size_t size, lathe_alpha alpha,
                   lathe_error *error) {
    lathe_picture_format format = lathe_picture_format_of(bytes, size);
    if (format == LATHE_NO_PICTURE)
        return refuse_format(bytes, size, error);
    if (format == LATHE_PNM)
        return lathe_pnm_parse(bitmap, bytes, size, error);
    if (size > INT_MAX)
        return lathe_refuse(error, "the file is too large");
    if (format == LATHE_PNG && !lathe_png_check_size(bytes, size, error))
        return false;
    lathe_bitmap stored = {0};
    int orientation = 1;
    bool known =
        stbi_info_from_memory(bytes, (int)size, &stored.width, &stored.height, &stored.channels);
    int64_t height = llabs(stored.height); /* negative in a BMP that starts at the top */
    if (known &&
        !(lathe_check_picture_size(stored.width, height, error) &&
          lathe_memory_fits(8.0 * stored.width * (double)height, lathe_memory_limit(), error)))
        return false;
    /* At best a byte holds 1032 x 8 pixels of a PNG, and a bit holds a JPEG's block of 32 x 32. */
    if (!lathe_picture_is_whole(bytes, size, &orientation) ||
        (known && stored.width * (double)height > 1032.0 * 8 * (double)size))
        return lathe_refuse(error, "it is cut short or damaged");
    if (known && format == LATHE_PNG && !lathe_png_check_data(bytes, size, error))
        return false;
    if (known)
        stored.pixels = stbi_load_from_memory(bytes, (int)size, &stored.width, &stored.height,
                                              &stored.channels, 0);
    bool ok = stored.pixels
                  ? set_upright(bitmap, &stored, orientation, alpha, error)
                  : lathe_refuse(error, "it is damaged, or of a rare kind; save it again");
    stbi_image_free(stored.pixels);
    return ok;
}

bool lathe_bitmap_parse(lathe_bitmap *bitmap, const void *bytes, size_t size, const char *name,
                        lathe_alpha alpha, lathe_error *error) {
    *bitmap = (lathe_bitmap){0};
    if (decode(bitmap, bytes, size, alpha, error))
        return true;
    lathe_bitmap_free(bitmap);
    return lathe_error_at(error, "%s cannot be read as a picture", name);
}

bool lathe_bitmap_read(lathe_bitmap *bitmap, const char *path, lathe_alpha alpha,
                       lathe_error *error) {
    *bitmap = (lathe_bitmap){0};
    lathe_contents contents;
    bool ok = lathe_read_bytes(&contents, path, NULL, error) &&
              lathe_bitmap_parse(bitmap, contents.bytes, contents.size, path, alpha, error);
    lathe_contents_free(&contents);
    return ok;
}

static void append(void *buffer, void *bytes, int size) {
    lathe_buffer_bytes(buffer, bytes, (size_t)size);
}

bool lathe_bitmap_png(const lathe_bitmap *bitmap, lathe_buffer *out, lathe_error *error) {
    return stbi_write_png_to_func(append, out, bitmap->width, bitmap->height, bitmap->channels,
                                  bitmap->pixels, bitmap->width * bitmap->channels) ||
           lathe_fail(error, LATHE_FAILED, "out of memory for compressing a picture");
}

bool lathe_bitmap_save_png(const lathe_bitmap *bitmap, const char *path, lathe_error *error) {
    lathe_buffer png = {0};
    bool ok = lathe_bitmap_png(bitmap, &png, error) &&
              lathe_file_write(path, png.data, png.length, LATHE_WRITE_QUICK, error);
    lathe_buffer_free(&png);
    return ok;
}
