#include "draw/font.h"

#include "base/assets.h"
#include "base/escape.h"
#include "base/marks.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stb_truetype.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utf8proc.h>

static const char *const system_files[] = {
    "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf",
    "/usr/share/fonts/dejavu-sans-fonts/DejaVuSans.ttf",
    "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc",
    "/usr/share/fonts/google-noto-sans-cjk-fonts/NotoSansCJK-Regular.ttc",
    "/usr/share/fonts/noto-cjk/NotoSansCJK-Regular.ttc",
    "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
    "/usr/share/fonts/truetype/wqy/wqy-zenhei.ttc",
    "/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf",
    "/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
};

/* Each list is filled once, and only read from then on. */
static stbtt_fontinfo built_in[2], system_faces[LATHE_COUNT(system_files)];
static size_t system_count;

static bool open_face(stbtt_fontinfo *face, const void *bytes) {
    int offset = stbtt_GetFontOffsetForIndex(bytes, 0);
    return offset >= 0 && stbtt_InitFont(face, bytes, offset);
}

static void open_built_in(void) {
    open_face(&built_in[0], lathe_asset_find("assets/fonts/DejaVuSans.ttf")->bytes);
    open_face(&built_in[1], lathe_asset_find("assets/fonts/DejaVuSans-Bold.ttf")->bytes);
}

/* Mapped, as a CJK font is tens of megabytes of which a picture needs a few pages. */
static void open_system_faces(void) {
    for (size_t i = 0; i < LATHE_COUNT(system_files); i++) {
        int file = open(system_files[i], O_RDONLY | O_CLOEXEC);
        if (file < 0)
            continue;
        off_t size = lseek(file, 0, SEEK_END);
        void *bytes =
            size > 4096 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
        close(file);
        if (bytes != MAP_FAILED && open_face(&system_faces[system_count], bytes))
            system_count++;
        else if (bytes != MAP_FAILED)
            munmap(bytes, (size_t)size);
    }
}

typedef struct {
    const stbtt_fontinfo *face;
    int index;         /* 0 if no face has it */
    double start, end; /* along the line, in ems */
} glyph;

typedef struct {
    glyph *glyphs;
    size_t count;
} line;

static glyph find_glyph(int32_t code, bool bold) {
    static pthread_once_t built_in_once = PTHREAD_ONCE_INIT, system_once = PTHREAD_ONCE_INIT;
    pthread_once(&built_in_once, open_built_in);
    glyph found = {&built_in[bold], .index = stbtt_FindGlyphIndex(&built_in[bold], code)};
    int direction = utf8proc_get_property(code)->bidi_class;
    if (found.index || direction == UTF8PROC_BIDI_CLASS_R || direction == UTF8PROC_BIDI_CLASS_AL)
        return found;
    pthread_once(&system_once, open_system_faces);
    for (size_t i = 0; i < system_count && !found.index; i++)
        found = (glyph){&system_faces[i], .index = stbtt_FindGlyphIndex(&system_faces[i], code)};
    return found;
}

static double ems(const stbtt_fontinfo *face, int units) {
    return units * (double)stbtt_ScaleForMappingEmToPixels(face, 1);
}

static void append(line *text, glyph next) {
    if (text->count) {
        const glyph *last = &text->glyphs[text->count - 1];
        next.start = last->end;
        if (last->face == next.face)
            next.start +=
                ems(next.face, stbtt_GetGlyphKernAdvance(next.face, last->index, next.index));
    }
    int advance, bearing;
    stbtt_GetGlyphHMetrics(next.face, next.index, &advance, &bearing);
    next.end = next.start + ems(next.face, advance);
    *LATHE_PUSH(text->glyphs, text->count) = next;
}

static double width_of(const line *text, const lathe_lettering *lettering) {
    return text->count ? text->glyphs[text->count - 1].end * lettering->size : 0;
}

static void cut_to_room(line *text, const lathe_lettering *lettering) {
    if (lettering->room == 0 || width_of(text, lettering) <= lettering->room + 0.01)
        return;
    while (text->count && width_of(text, lettering) + lettering->size > lettering->room)
        text->count--;
    append(text, find_glyph(0x2026, lettering->bold));
}

static line set_line(const char *text, const lathe_lettering *lettering) {
    line set = {0};
    char *printable = lathe_printable(text ? text : "");
    char *composed = lathe_marks_are_few(printable, strlen(printable))
                         ? (char *)utf8proc_NFC((const utf8proc_uint8_t *)printable)
                         : NULL;
    for (const char *at = composed ? composed : printable; *at;) {
        int32_t code = lathe_utf8_next(&at);
        glyph found = find_glyph(code, lettering->bold);
        if (found.index) {
            append(&set, found);
            continue;
        }
        char *escape = lathe_format(code > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)code);
        for (const char *c = escape; *c; c++)
            append(&set, find_glyph(*c, lettering->bold));
        free(escape);
    }
    free(composed);
    free(printable);
    cut_to_room(&set, lettering);
    return set;
}

/* A point of a quadratic or cubic piece of an outline, in the font's units. */
static lathe_point on_curve(const stbtt_vertex *from, const stbtt_vertex *to, double t) {
    double s = 1 - t;
    bool cubic = to->type == STBTT_vcubic;
    double w[] = {s * s, 2 * s * t, 0, t * t};
    if (cubic)
        memcpy(w, (double[]){s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t}, sizeof w);
    return (lathe_point){
        w[0] * from->x + w[1] * to->cx + (cubic ? w[2] * to->cx1 : 0) + w[3] * to->x,
        w[0] * from->y + w[1] * to->cy + (cubic ? w[2] * to->cy1 : 0) + w[3] * to->y};
}

/* Glyphs are filled as polygons, which can stand at any angle. `along` is one em of the line. */
static void draw_glyph(lathe_canvas *canvas, const glyph *g, lathe_point origin, lathe_point along,
                       lathe_colour colour) {
    enum { PIECES = 6 };
    stbtt_vertex *shape = NULL;
    int vertices = stbtt_GetGlyphShape(g->face, g->index, &shape);
    lathe_point *points = NULL;
    size_t count = 0;
    for (int i = 0; i < vertices; i++) {
        if (shape[i].type == STBTT_vmove)
            *LATHE_PUSH(points, count) = (lathe_point){NAN, NAN};
        for (int piece = 1; piece < PIECES && i && shape[i].type >= STBTT_vcurve; piece++)
            *LATHE_PUSH(points, count) = on_curve(&shape[i - 1], &shape[i], (double)piece / PIECES);
        *LATHE_PUSH(points, count) = (lathe_point){shape[i].x, shape[i].y};
    }
    double unit = ems(g->face, 1);
    for (size_t i = 0; i < count; i++) {
        double x = g->start + points[i].x * unit, y = points[i].y * unit;
        points[i] = (lathe_point){origin.x + x * along.x + y * along.y,
                                  origin.y + x * along.y - y * along.x};
    }
    lathe_draw_polygon(canvas, points, count, colour);
    free(points);
    stbtt_FreeShape(g->face, shape);
}

double lathe_draw_text(lathe_canvas *canvas, lathe_point at, const char *text,
                       lathe_lettering lettering) {
    line set = set_line(text, &lettering);
    double width = width_of(&set, &lettering), size = lettering.size;
    double cosine = cos(lettering.angle * M_PI / 180), sine = sin(lettering.angle * M_PI / 180);
    double back = lettering.anchor * width, down = 0.365 * size; /* half a digit's height */
    /* A baseline on the edge of a pixel keeps small text sharp. */
    lathe_point origin = {round(at.x - back * cosine + down * sine),
                          round(at.y + back * sine + down * cosine)};
    for (size_t i = 0; i < set.count; i++)
        draw_glyph(canvas, &set.glyphs[i], origin, (lathe_point){size * cosine, -size * sine},
                   lettering.colour);
    free(set.glyphs);
    return width;
}

double lathe_lettering_width(lathe_lettering lettering, const char *text) {
    line set = set_line(text, &lettering);
    double width = width_of(&set, &lettering);
    free(set.glyphs);
    return width;
}

double lathe_lettering_measure(const void *lettering, const char *text) {
    return lathe_lettering_width(*(const lathe_lettering *)lettering, text);
}

lathe_strings lathe_lettering_wrap(lathe_lettering lettering, const char *text, size_t most) {
    /* Characters are measured one by one, and kerning can widen a line by a little. */
    double room = lettering.room - lettering.size / 4;
    lettering.room = 0;
    lathe_strings lines = lathe_wrap(text, room, lathe_lettering_measure, &lettering);
    if (most && lines.count > most) {
        lathe_strings rest = {lines.items + most - 1, lines.count - most + 1};
        char *joined = lathe_strings_join(&rest, " ");
        while (lines.count >= most)
            free(lines.items[--lines.count]);
        lathe_strings_take(&lines, joined);
    }
    return lines;
}
