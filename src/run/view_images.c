#include "run/view_images.h"

#include <math.h>
#include <sodium.h>
#include <zlib.h>

static const char *const frames[] = {"none", "good", "bad", "accent", "faint"};

static size_t size_of(const lathe_picture *picture) {
    return (size_t)picture->width * (size_t)picture->height * (size_t)picture->channels;
}

static size_t count_of(const lathe_view *view) {
    return view->images ? view->images->count : 0;
}

static uint8_t level_of(double share) {
    return (uint8_t)lround(255 * fmin(fmax(share, 0), 1)); /* NaN is black */
}

lathe_picture *lathe_view_add_picture(lathe_view *view, int row, int column, const uint8_t *pixels,
                                      int channels, int height, int width) {
    lathe_picture *picture = LATHE_NEW(lathe_picture);
    *picture = (lathe_picture){row, column, width, height, .channels = channels};
    picture->pixels =
        pixels ? lathe_duplicate(pixels, size_of(picture), 1) : lathe_alloc(size_of(picture), 1);
    view->images = view->images ? view->images : LATHE_NEW(lathe_view_images);
    *LATHE_PUSH(view->images->pictures, view->images->count) = picture;
    return picture;
}

lathe_picture *lathe_view_add_planes(lathe_view *view, int row, int column, const float *planes,
                                     int channels, int height, int width, double black,
                                     double white) {
    size_t shown = channels == 3 ? 3 : 1, area = (size_t)height * (size_t)width;
    lathe_picture *picture =
        lathe_view_add_picture(view, row, column, NULL, (int)shown, height, width);
    for (size_t i = 0; i < area; i++)
        for (size_t c = 0; c < shown; c++)
            picture->pixels[i * shown + c] =
                level_of((planes[c * area + i] - black) / (white - black));
    return picture;
}

void lathe_picture_add_label(lathe_picture *picture, double x, double y, const char *text,
                             bool strong) {
    *LATHE_PUSH(picture->labels, picture->label_count) =
        (lathe_picture_label){x, y, lathe_copy(text), strong};
}

void lathe_picture_tint(lathe_picture *picture, int x, int y, int width, int height,
                        uint32_t colour, double opacity) {
    if (picture->channels == 1) {
        picture->channels = 3;
        picture->pixels = lathe_realloc(picture->pixels, size_of(picture), 1);
        for (size_t i = size_of(picture); i-- > 0;)
            picture->pixels[i] = picture->pixels[i / 3];
    }
    for (int down = y > 0 ? y : 0; down - y < height && down < picture->height; down++)
        for (int across = x > 0 ? x : 0; across - x < width && across < picture->width; across++)
            for (int c = 0; c < 3; c++) {
                uint8_t *level = &picture->pixels[(down * picture->width + across) * 3 + c];
                double over = colour >> (16 - 8 * c) & 255;
                *level = level_of((*level + (over - *level) * opacity) / 255);
            }
}

uint32_t lathe_picture_hue(size_t series) {
    static const uint32_t hues[] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x6a51a3,
                                    0x56b4e9, 0xf0f921, 0xff1744, 0x76ff03, 0xff00ff, 0x00ffe0,
                                    0x2020ff, 0x7a3b00, 0x6b7a00, 0xffc4b0};
    return hues[series % LATHE_COUNT(hues)];
}

void lathe_view_images_size(const lathe_view *view, int *rows, int *columns) {
    *rows = (int)view->rows.count;
    *columns = (int)view->columns.count;
    for (size_t i = 0; i < count_of(view); i++) {
        const lathe_picture *picture = view->images->pictures[i];
        *rows = picture->row < *rows ? *rows : picture->row + 1;
        *columns = picture->column < *columns ? *columns : picture->column + 1;
    }
}

const lathe_picture *lathe_view_picture_at(const lathe_view *view, int row, int column) {
    for (size_t i = count_of(view); i-- > 0;)
        if (view->images->pictures[i]->row == row && view->images->pictures[i]->column == column)
            return view->images->pictures[i];
    return NULL;
}

void lathe_view_images_free(lathe_view_images *images) {
    for (size_t i = 0; images && i < images->count; i++) {
        lathe_picture *picture = images->pictures[i];
        for (size_t k = 0; k < picture->label_count; k++)
            free(picture->labels[k].text);
        free(picture->labels);
        free(picture->caption);
        free(picture->pixels);
        free(picture);
    }
    free(images ? images->pictures : NULL);
    free(images);
}

void lathe_view_images_copy(lathe_view *copy, const lathe_view *view) {
    for (size_t i = 0; i < count_of(view); i++) {
        const lathe_picture *from = view->images->pictures[i];
        lathe_picture *to = lathe_view_add_picture(copy, from->row, from->column, from->pixels,
                                                   from->channels, from->height, from->width);
        to->caption = lathe_copy(from->caption);
        to->frame = from->frame;
        for (size_t k = 0; k < from->label_count; k++) {
            const lathe_picture_label *label = &from->labels[k];
            lathe_picture_add_label(to, label->x, label->y, label->text, label->strong);
        }
        copy->images->keep_last = view->images->keep_last;
    }
}

/* The stored form: pixels are deflated, and then in base 64. */

static char *packed(const lathe_picture *picture) {
    uLongf size = compressBound(size_of(picture));
    uint8_t *bytes = lathe_alloc(size, 1);
    if (compress2(bytes, &size, picture->pixels, size_of(picture), Z_BEST_SPEED) != Z_OK)
        size = 0;
    size_t length = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    char *text = lathe_alloc(length, 1);
    sodium_bin2base64(text, length, bytes, size, sodium_base64_VARIANT_ORIGINAL);
    free(bytes);
    return text;
}

static bool unpack(lathe_picture *picture, const char *text) {
    size_t length = strlen(text), size = 0;
    uint8_t *bytes = lathe_alloc(length, 1);
    uLongf filled = size_of(picture);
    bool ok = sodium_base642bin(bytes, length, text, length, NULL, &size, NULL,
                                sodium_base64_VARIANT_ORIGINAL) == 0 &&
              uncompress(picture->pixels, &filled, bytes, size) == Z_OK &&
              filled == size_of(picture);
    free(bytes);
    return ok;
}

static void write_picture(lathe_json *json, const lathe_picture *picture) {
    lathe_json_set_number(json, "row", picture->row);
    lathe_json_set_number(json, "column", picture->column);
    lathe_json_set_number(json, "width", picture->width);
    lathe_json_set_number(json, "height", picture->height);
    lathe_json_set_number(json, "channels", picture->channels);
    lathe_json_set_text(json, "caption", picture->caption);
    lathe_json_set_text(json, "frame", picture->frame ? frames[picture->frame] : NULL);
    char *text = packed(picture);
    lathe_json_set_text(json, "pixels", text);
    free(text);
    lathe_json *labels =
        picture->label_count ? lathe_json_set(json, "labels", lathe_json_array()) : NULL;
    for (size_t i = 0; i < picture->label_count; i++) {
        lathe_json *label = lathe_json_push(labels, lathe_json_object());
        lathe_json_set_number(label, "x", picture->labels[i].x);
        lathe_json_set_number(label, "y", picture->labels[i].y);
        lathe_json_set_text(label, "text", picture->labels[i].text);
        lathe_json_set_bool(label, "strong", picture->labels[i].strong);
    }
}

void lathe_view_images_write(lathe_json *json, const lathe_view_images *images) {
    lathe_json *list = images ? lathe_json_set(json, "pictures", lathe_json_array()) : NULL;
    for (size_t i = 0; images && i < images->count; i++)
        write_picture(lathe_json_push(list, lathe_json_object()), images->pictures[i]);
    if (images && images->keep_last)
        lathe_json_set_bool(json, "keep_last", true);
}

static bool read_whole(const lathe_json *json, const char *key, int fallback, int least, int most,
                       int *value, lathe_error *error) {
    double number = lathe_json_get(json, key) ? lathe_json_get_number(json, key, NAN) : fallback;
    if (!(number >= least && number <= most && number == floor(number)))
        return lathe_refuse(error, "'%s' must be a whole number from %d to %d", key, least, most);
    *value = (int)number;
    return true;
}

static bool read_trimmings(lathe_picture *picture, const lathe_json *json, lathe_error *error) {
    const char *frame = lathe_json_get_text(json, "frame", frames[0]);
    size_t index = 0;
    while (index < LATHE_COUNT(frames) && !lathe_same(frame, frames[index]))
        index++;
    if (index == LATHE_COUNT(frames))
        return lathe_refuse(error, "'frame' must be none, good, bad, accent or faint");
    picture->frame = (lathe_frame)index;
    picture->caption = lathe_copy(lathe_json_get_text(json, "caption", NULL));
    LATHE_JSON_EACH (label, lathe_json_get(json, "labels"))
        lathe_picture_add_label(
            picture, lathe_json_get_number(label, "x", NAN), lathe_json_get_number(label, "y", NAN),
            lathe_json_get_text(label, "text", ""), lathe_json_get_bool(label, "strong", false));
    return true;
}

static bool read_picture(lathe_view *view, const lathe_json *json, lathe_error *error) {
    enum { MOST_INFLATION = 1032 }; /* deflate's own limit */
    lathe_picture p = {0};
    if (!read_whole(json, "row", 0, 0, LATHE_PICTURE_MOST_LINES - 1, &p.row, error) ||
        !read_whole(json, "column", 0, 0, LATHE_PICTURE_MOST_LINES - 1, &p.column, error) ||
        !read_whole(json, "width", 0, 1, LATHE_PICTURE_MOST_SIDE, &p.width, error) ||
        !read_whole(json, "height", 0, 1, LATHE_PICTURE_MOST_SIDE, &p.height, error) ||
        !read_whole(json, "channels", 1, 1, 3, &p.channels, error))
        return false;
    if (p.channels == 2)
        return lathe_refuse(error, "'channels' must be 1 or 3");
    const lathe_json *pixels = lathe_json_get(json, "pixels");
    const char *text = lathe_json_to_text(pixels, NULL);
    bool enough = text ? size_of(&p) / MOST_INFLATION <= strlen(text)
                       : lathe_json_count(pixels) == size_of(&p);
    lathe_picture *picture =
        enough ? lathe_view_add_picture(view, p.row, p.column, NULL, p.channels, p.height, p.width)
               : NULL;
    if (!picture || (text && !unpack(picture, text)))
        return lathe_refuse(error, "'pixels' must hold %zu values", size_of(&p));
    for (size_t i = 0; !text && i < size_of(&p); i++)
        picture->pixels[i] = level_of(lathe_json_to_number(lathe_json_at(pixels, i), 0));
    return read_trimmings(picture, json, error);
}

bool lathe_view_images_read(lathe_view *view, const lathe_json *json, lathe_error *error) {
    bool ok = lathe_view_read_each(view, json, "pictures", read_picture, error);
    if (view->images)
        view->images->keep_last = lathe_json_get_bool(json, "keep_last", false);
    return ok;
}

static lathe_json *line_name(const lathe_strings *names, int index) {
    return (size_t)index < names->count ? lathe_json_string(names->items[index])
                                        : lathe_json_number(index);
}

void lathe_view_images_tabulate(lathe_view *table, const lathe_view *view) {
    table->columns = lathe_split("row,column,caption,frame,width,height", ',');
    for (size_t i = 0; i < count_of(view); i++) {
        const lathe_picture *picture = view->images->pictures[i];
        lathe_json *row = lathe_view_add_row(table);
        lathe_json_push(row, line_name(&view->rows, picture->row));
        lathe_json_push(row, line_name(&view->columns, picture->column));
        lathe_json_push(row, lathe_json_string(picture->caption));
        lathe_json_push(row, lathe_json_string(picture->frame ? frames[picture->frame] : NULL));
        lathe_json_push(row, lathe_json_number(picture->width));
        lathe_json_push(row, lathe_json_number(picture->height));
    }
}
