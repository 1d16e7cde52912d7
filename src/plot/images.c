#include "plot/images.h"

#include <ctype.h>

static bool is_verdict(const lathe_picture *picture) {
    return picture->frame == LATHE_FRAME_GOOD || picture->frame == LATHE_FRAME_BAD;
}

lathe_gallery lathe_gallery_of(const lathe_view *view) {
    lathe_gallery gallery = {0};
    lathe_view_images_size(view, &gallery.rows, &gallery.columns);
    for (size_t i = 0; view->images && i < view->images->count; i++) {
        const lathe_picture *picture = view->images->pictures[i];
        gallery.width = picture->width > gallery.width ? picture->width : gallery.width;
        gallery.height = picture->height > gallery.height ? picture->height : gallery.height;
        gallery.captions |= picture->caption || is_verdict(picture);
    }
    return gallery;
}

/* The pixels under place `at` of `count`: one at least. */
static void span(int at, int count, int pixels, int *first, int *end) {
    *first = count > pixels ? (2 * at + 1) * pixels / (2 * count) : at * pixels / count;
    *end = count > pixels ? *first + 1 : (at + 1) * pixels / count;
}

uint32_t lathe_picture_sample(const lathe_picture *picture, int x, int y, int width, int height) {
    int left, right, top, bottom;
    span(x, width, picture->width, &left, &right);
    span(y, height, picture->height, &top, &bottom);
    uint64_t sums[3] = {0}, count = (uint64_t)(right - left) * (uint64_t)(bottom - top);
    int next = picture->channels == 3;
    for (int down = top; down < bottom; down++)
        for (int across = left; across < right; across++)
            for (int c = 0; c < 3; c++)
                sums[c] +=
                    picture
                        ->pixels[(down * picture->width + across) * picture->channels + c * next];
    return (uint32_t)(sums[0] / count << 16 | sums[1] / count << 8 | sums[2] / count);
}

bool lathe_picture_holds(const lathe_picture *picture, const lathe_picture_label *label) {
    return label->x >= 0 && label->x <= picture->width && label->y >= 0 &&
           label->y <= picture->height;
}

char *lathe_picture_caption(const lathe_picture *picture, const char *tick, const char *cross) {
    const char *text = picture->caption ? picture->caption : "";
    if (!is_verdict(picture))
        return lathe_copy(text);
    return lathe_format("%s%s%s", picture->frame == LATHE_FRAME_GOOD ? tick : cross,
                        *text ? " " : "", text);
}

char *lathe_picture_name(const char *name, double room, const char *ellipsis,
                         lathe_measure *measure, const void *context) {
    if (!name || measure(context, name) <= room)
        return lathe_copy(name);
    size_t number = strlen(name);
    while (number && isdigit((unsigned char)name[number - 1]))
        number--;
    bool numbered = number && name[number] && !strchr(".,-+ ", name[number - 1]);
    /* Beyond a few dozen bytes nothing would be gained, and each try measures them all. */
    for (size_t kept = !numbered ? 0 : number < 64 ? number - 1 : 64; kept; kept--) {
        if ((name[kept] & 0xc0) == 0x80) /* inside a character */
            continue;
        char *shorter = lathe_format("%.*s%s%s", (int)kept, name, ellipsis, name + number);
        if (measure(context, shorter) <= room)
            return shorter;
        free(shorter);
    }
    return lathe_copy(name);
}
