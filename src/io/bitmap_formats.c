#include "io/bitmap_formats.h"

#include "io/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <zlib.h>

static uint64_t number(const uint8_t *at, size_t size, bool big_endian) {
    return lathe_load_integer((const char *)at, size, big_endian);
}

lathe_picture_format lathe_picture_format_of(const uint8_t *bytes, size_t size) {
    if (size >= 8 && memcmp(bytes, "\x89PNG\r\n\x1a\n", 8) == 0)
        return LATHE_PNG;
    if (size >= 3 && memcmp(bytes, "\xff\xd8\xff", 3) == 0)
        return LATHE_JPEG;
    if (size >= 26 && memcmp(bytes, "BM", 2) == 0 && number(bytes + 14, 4, false) <= 124)
        return LATHE_BMP;
    bool netpbm = size >= 3 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6';
    return netpbm && (isspace(bytes[2]) || bytes[2] == '#') ? LATHE_PNM : LATHE_NO_PICTURE;
}

bool lathe_check_picture_size(int64_t width, int64_t height, lathe_error *error) {
    if (width < 1 || height < 1)
        return lathe_refuse(error, "it has no pixels");
    return (double)width * (double)height <= LATHE_MOST_PIXELS ||
           lathe_refuse(error, "it is too large, at %" PRId64 "x%" PRId64 " (the limit is %d %s",
                        width, height, LATHE_MOST_PIXELS / 1000000, "million pixels); shrink it");
}

/* EXIF is a TIFF header and a directory of 12-byte entries. */
static void read_exif(const uint8_t *tiff, size_t size, int *orientation) {
    enum { ENTRY = 12, ORIENTATION = 0x112 };
    if (size < 8)
        return;
    bool big = tiff[0] == 'M';
    uint64_t at = number(tiff + 4, 4, big), count = at + 2 <= size ? number(tiff + at, 2, big) : 0;
    for (at += 2; count-- && at + ENTRY <= size; at += ENTRY) {
        uint64_t value = number(tiff + at + 8, number(tiff + at + 2, 2, big) == 4 ? 4 : 2, big);
        if (number(tiff + at, 2, big) == ORIENTATION && value >= 1 && value <= 8)
            *orientation = (int)value;
    }
}

bool lathe_png_check_size(const uint8_t *bytes, size_t size, lathe_error *error) {
    return size < 24 || lathe_check_picture_size((int64_t)number(bytes + 16, 4, true),
                                                 (int64_t)number(bytes + 20, 4, true), error);
}

bool lathe_png_check_data(const uint8_t *bytes, size_t size, lathe_error *error) {
    enum { HARMLESS = 1 << 18, PIECE = 1 << 15 };
    z_stream stream = {0};
    if (size < HARMLESS || inflateInit(&stream) != Z_OK)
        return true;
    /* Eight bytes a pixel, and in each of seven passes a filter's byte a row. */
    double most =
        (8 * (double)number(bytes + 16, 4, true) + 7) * (double)number(bytes + 20, 4, true);
    for (size_t at = 8; at + 12 <= size; at += number(bytes + at, 4, true) + 12) {
        stream.next_in = (Bytef *)bytes + at + 8;
        stream.avail_in = (uInt)fmin((double)number(bytes + at, 4, true), (double)(size - at - 12));
        for (int status = memcmp(bytes + at + 4, "IDAT", 4) ? Z_STREAM_END : Z_OK;
             status == Z_OK && stream.avail_in && (double)stream.total_out <= most + HARMLESS;) {
            Bytef piece[PIECE];
            stream.next_out = piece;
            stream.avail_out = PIECE;
            status = inflate(&stream, Z_NO_FLUSH);
        }
    }
    bool ok = (double)stream.total_out <= most + HARMLESS;
    inflateEnd(&stream);
    return ok || lathe_refuse(error, "it unpacks to more than its header's pixels can hold");
}

static bool png_is_whole(const uint8_t *bytes, size_t size, int *orientation) {
    for (size_t at = 8; at + 12 <= size;) {
        uint64_t length = number(bytes + at, 4, true);
        const uint8_t *type = bytes + at + 4;
        if (length > size - at - 12)
            return false;
        if (isupper(*type) && crc32_z(0, type, length + 4) != number(type + 4 + length, 4, true))
            return false;
        if (memcmp(type, "eXIf", 4) == 0)
            read_exif(type + 4, length, orientation);
        if (memcmp(type, "IEND", 4) == 0)
            return true;
        at += length + 12;
    }
    return false;
}

/* Segments are stepped over, so that the end of a thumbnail is not taken for the file's. */
static bool jpeg_is_whole(const uint8_t *bytes, size_t size, int *orientation) {
    enum { RESTART = 0xd0, START = 0xd8, END = 0xd9, SCAN = 0xda, APP1 = 0xe1 };
    bool scanned = false;
    for (size_t at = 2; at + 2 <= size; at++) {
        int marker = bytes[at + 1];
        if (bytes[at] != 0xff || marker < 2 || marker == 0xff ||
            (marker >= RESTART && marker <= START))
            continue;
        if (marker == END)
            return scanned;
        uint64_t length = at + 4 <= size ? number(bytes + at + 2, 2, true) : 0;
        if (length < 2 || length > size - at - 2)
            return false;
        if (marker == APP1 && length >= 8 && memcmp(bytes + at + 4, "Exif\0", 6) == 0)
            read_exif(bytes + at + 10, length - 8, orientation);
        scanned |= marker == SCAN;
        at += length + 1;
    }
    return false;
}

static bool bmp_is_whole(const uint8_t *bytes, size_t size) {
    bool old = number(bytes + 14, 4, false) == 12;
    if (!old && size < 34)
        return false;
    if (!old && (bytes[30] == 1 || bytes[30] == 2)) /* run lengths, which the decoder refuses */
        return true;
    uint64_t width = number(bytes + 18, old ? 2 : 4, false);
    int64_t height = (int32_t)number(bytes + (old ? 20 : 22), old ? 2 : 4, false);
    uint64_t row = (width * number(bytes + (old ? 24 : 28), 2, false) + 31) / 32 * 4;
    return (double)number(bytes + 10, 4, false) + (double)row * (double)llabs(height) <=
           (double)size + 3;
}

bool lathe_picture_is_whole(const uint8_t *bytes, size_t size, int *orientation) {
    lathe_picture_format format = lathe_picture_format_of(bytes, size);
    return format == LATHE_PNG    ? png_is_whole(bytes, size, orientation)
           : format == LATHE_JPEG ? jpeg_is_whole(bytes, size, orientation)
                                  : bmp_is_whole(bytes, size);
}

typedef struct {
    const uint8_t *at, *end;
} reader;

/* The next whole number of at most `digits` digits, after spaces and comments; or -1. */
static int64_t next_number(reader *in, int digits) {
    for (bool comment = false; in->at < in->end; in->at++) {
        comment = *in->at == '#' || (comment && *in->at != '\n' && *in->at != '\r');
        if (!comment && !isspace(*in->at))
            break;
    }
    int64_t value = -1;
    for (; digits-- && in->at < in->end && isdigit(*in->at); in->at++)
        value = (value < 0 ? 0 : value * 10) + (*in->at - '0');
    return value;
}

bool lathe_pnm_parse(lathe_bitmap *bitmap, const uint8_t *bytes, size_t size, lathe_error *error) {
    reader in = {bytes + 2, bytes + size};
    int kind = bytes[1] - '1', channels = kind % 3 == 2 ? 3 : 1;
    bool bits = kind % 3 == 0, text = kind < 3;
    int64_t width = next_number(&in, 12), height = next_number(&in, 12);
    int64_t top = bits ? 1 : next_number(&in, 12), wide = top > 255 ? 2 : 1;
    if (width < 0 || height < 0 || top < 1 || top > 65535)
        return lathe_refuse(error, "its header is damaged");
    if (!lathe_check_picture_size(width, height, error))
        return false;
    int64_t count = width * height * channels, row = (width + 7) / 8;
    int64_t needed = text ? count : bits ? row * height : count * wide;
    if (in.end - in.at <= needed)
        return lathe_refuse(error, "it is cut short");
    in.at += in.end - in.at == needed + 2 && memcmp(in.at, "\r\n", 2) == 0 ? 2 : !text;
    if (!lathe_bitmap_new(bitmap, (int)width, (int)height, channels, error))
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t value = text   ? next_number(&in, bits ? 1 : 12)
                        : bits ? in.at[i / width * row + i % width / 8] >> (7 - i % width % 8) & 1
                               : (int64_t)number(in.at + i * wide, (size_t)wide, true);
        if (value < 0 || value > top)
            return lathe_refuse(error, "it is cut short or damaged");
        bitmap->pixels[i] = (uint8_t)(bits ? 255 * !value : (value * 255 + top / 2) / top);
    }
    return true;
}
