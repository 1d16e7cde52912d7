#include "io/resample.h"

#include <math.h>

enum { FRACTION = 22 }; /* bits of a fixed-point weight */

/* Places offset .. offset + out - 1 of `in` pixels resized to `resized`. */
typedef struct {
    int64_t in, resized, offset, out;
    lathe_filter filter;
} axis;

static axis axis_of(const lathe_fit *fit, const lathe_bitmap *in, bool vertical) {
    int64_t own = vertical ? in->height : in->width, other = vertical ? in->width : in->height;
    int64_t resized = vertical ? fit->height : fit->width;
    int64_t crop = vertical ? fit->crop_height : fit->crop_width;
    if (fit->shortest_edge)
        resized = own <= other ? fit->shortest_edge : fit->shortest_edge * own / other;
    resized = resized ? resized : own;
    int64_t out = crop ? crop : resized < INT32_MAX ? resized : INT32_MAX;
    return (axis){own, resized, (int64_t)floor((double)(resized - out) / 2), out,
                  resized == own ? LATHE_NEAREST : fit->filter};
}

static double sinc(double x) {
    return x == 0 ? 1 : sin(x * M_PI) / (x * M_PI);
}

static double filter_at(lathe_filter filter, double x) {
    double d = fabs(x);
    if (filter == LATHE_BILINEAR)
        return d < 1 ? 1 - d : 0;
    if (filter == LATHE_BICUBIC)
        return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.5 : 0;
    if (filter == LATHE_LANCZOS)
        return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
    return x > -0.5 && x <= 0.5;
}

static double reach(const axis *a) {
    static const double radius[] = {
        [LATHE_BILINEAR] = 1, [LATHE_BICUBIC] = 2, [LATHE_LANCZOS] = 3, [LATHE_BOX] = 0.5};
    double scale = (double)a->in / (double)a->resized;
    return a->filter == LATHE_NEAREST ? 0 : radius[a->filter] * fmax(scale, 1);
}

static size_t most_taps(const axis *a) {
    return 2 * (size_t)ceil(reach(a)) + 1;
}

/* The weights of output place `at` on pixels `*first` and after. Returns how many there are. */
static int64_t weigh(const axis *a, int64_t at, int64_t *first, double *weights) {
    int64_t place = at + a->offset;
    double scale = (double)a->in / (double)a->resized, centre = ((double)place + 0.5) * scale;
    *first = 0;
    if (place < 0 || place >= a->resized)
        return 0;
    if (a->filter == LATHE_NEAREST) {
        *first = (int64_t)centre;
        weights[0] = 1;
        return 1;
    }
    *first = (int64_t)fmax(centre - reach(a) + 0.5, 0);
    int64_t count = (int64_t)fmin(centre + reach(a) + 0.5, (double)a->in) - *first;
    double total = 0, narrow = 1 / fmax(scale, 1);
    for (int64_t i = 0; i < count; i++)
        total += weights[i] = filter_at(a->filter, ((double)(*first + i) - centre + 0.5) * narrow);
    for (int64_t i = 0; total != 0 && i < count; i++)
        weights[i] /= total;
    return count;
}

/* from [lines, a->in, inner] to [lines, a->out, inner] */
static void pass(const axis *a, int64_t lines, int64_t inner, const uint8_t *from, uint8_t *to) {
    double *weights = lathe_alloc(most_taps(a), sizeof *weights);
    int32_t *fixed = lathe_alloc(most_taps(a), sizeof *fixed);
    for (int64_t at = 0; at < a->out; at++) {
        int64_t first, count = weigh(a, at, &first, weights);
        for (int64_t i = 0; i < count; i++)
            fixed[i] = (int32_t)(weights[i] * (1 << FRACTION) + (weights[i] < 0 ? -0.5 : 0.5));
        for (int64_t line = 0; line < lines; line++)
            for (int64_t j = 0; j < inner; j++) {
                const uint8_t *pixel = from + (line * a->in + first) * inner + j;
                int32_t sum = 1 << (FRACTION - 1);
                for (int64_t i = 0; i < count; i++)
                    sum += pixel[i * inner] * fixed[i];
                sum = sum < 0 ? 0 : sum >> FRACTION;
                to[(line * a->out + at) * inner + j] = (uint8_t)(sum > 255 ? 255 : sum);
            }
    }
    free(weights);
    free(fixed);
}

lathe_bitmap lathe_fit_form(const lathe_fit *fit, const lathe_bitmap *in) {
    return (lathe_bitmap){(int)axis_of(fit, in, false).out, (int)axis_of(fit, in, true).out,
                          fit->channels ? fit->channels : in->channels, NULL};
}

static bool recolour(lathe_bitmap *out, const lathe_bitmap *in, int channels, lathe_error *error) {
    if (!lathe_bitmap_new(out, in->width, in->height, channels, error))
        return false;
    size_t count = (size_t)in->width * (size_t)in->height;
    if (channels == in->channels)
        memcpy(out->pixels, in->pixels, count * (size_t)channels);
    for (size_t i = 0; channels > in->channels && i < count; i++)
        memset(out->pixels + 3 * i, in->pixels[i], 3);
    for (size_t i = 0; channels < in->channels && i < count; i++) {
        const uint8_t *rgb = in->pixels + 3 * i;
        out->pixels[i] = (uint8_t)((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 32768) >> 16);
    }
    return true;
}

bool lathe_bitmap_fit(lathe_bitmap *out, const lathe_bitmap *in, const lathe_fit *fit,
                      lathe_error *error) {
    axis x = axis_of(fit, in, false), y = axis_of(fit, in, true);
    lathe_bitmap form = lathe_fit_form(fit, in), grey = {0}, narrow = {0}, sized = {0};
    *out = (lathe_bitmap){0};
    if (x.resized == x.in && x.out == x.in && y.resized == y.in && y.out == y.in)
        return recolour(out, in, form.channels, error);
    if (form.channels < in->channels && !recolour(&grey, in, 1, error))
        return false;
    in = grey.pixels ? &grey : in;
    bool ok = lathe_bitmap_new(&narrow, form.width, in->height, in->channels, error) &&
              lathe_bitmap_new(&sized, form.width, form.height, in->channels, error);
    if (ok) {
        pass(&x, in->height, in->channels, in->pixels, narrow.pixels);
        pass(&y, 1, x.out * in->channels, narrow.pixels, sized.pixels);
        ok = recolour(out, &sized, form.channels, error);
    }
    lathe_bitmap_free(&grey);
    lathe_bitmap_free(&narrow);
    lathe_bitmap_free(&sized);
    return ok;
}

void lathe_fit_matrix(const lathe_fit *fit, const lathe_bitmap *in, bool vertical, float *matrix) {
    axis a = axis_of(fit, in, vertical);
    double *weights = lathe_alloc(most_taps(&a), sizeof *weights);
    for (int64_t at = 0; at < a.out; at++) {
        int64_t first, count = weigh(&a, at, &first, weights);
        for (int64_t i = 0; i < count; i++)
            matrix[at * a.in + first + i] = (float)weights[i];
    }
    free(weights);
}
