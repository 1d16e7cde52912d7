#include "plot/scale.h"

#include <float.h>

typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));

static inline pair lesser(pair a, pair b) {
#ifdef __SSE2__
    return __builtin_ia32_minpd(a, b);
#else
    return (pair){a[0] < b[0] ? a[0] : b[0], a[1] < b[1] ? a[1] : b[1]};
#endif
}

bool lathe_value_range_of(const double *values, size_t count, lathe_value_range *range) {
    enum { PAIRS = 4, TOGETHER = 2 * PAIRS };
    pair low[PAIRS], minus_high[PAIRS], sum[PAIRS] = {0};
    for (int i = 0; i < PAIRS; i++)
        low[i] = minus_high[i] = (pair){INFINITY, INFINITY};
    for (size_t at = 0; at + TOGETHER <= count; at += TOGETHER)
#pragma GCC unroll 4
        for (int i = 0; i < PAIRS; i++) {
            pair value = ((const pair *)(values + at))[i];
            low[i] = lesser(low[i], value);
            minus_high[i] = lesser(minus_high[i], -value);
            sum[i] += value;
        }
    for (int i = 1; i < PAIRS; i++) {
        low[0] = lesser(low[0], low[i]);
        minus_high[0] = lesser(minus_high[0], minus_high[i]);
        sum[0] += sum[i];
    }
    range->low = low[0][0] < low[0][1] ? low[0][0] : low[0][1];
    range->high = minus_high[0][0] < minus_high[0][1] ? -minus_high[0][0] : -minus_high[0][1];
    return count % TOGETHER == 0 && isfinite(sum[0][0] + sum[0][1]);
}

static double unstretched(double position, bool log) {
    return fmin(log ? fmax(exp2(position), DBL_TRUE_MIN) : fmax(position * 2, -DBL_MAX), DBL_MAX);
}

static bool too_narrow(double low, double high) {
    return !(high - low > fmax(1e-13 * fmax(fabs(low), fabs(high)), 1e-300));
}

/* The room to leave on each side of a constant. */
static double room_around(double position, bool log) {
    if (log)
        return 1.5;
    return fabs(position) > 1e-290 ? fabs(position) / 10 : 0.5;
}

lathe_scale lathe_scale_fit(lathe_value_range extent, const lathe_axis *axis, double margin) {
    bool log = extent.log;
    bool min_fixed = lathe_showable(axis->min, log), max_fixed = lathe_showable(axis->max, log);
    if (min_fixed && max_fixed &&
        too_narrow(lathe_stretched(axis->min, log), lathe_stretched(axis->max, log)))
        min_fixed = max_fixed = false;
    if (extent.low > extent.high)
        extent = (lathe_value_range){log ? 1 : 0, log ? 10 : 1, log};
    lathe_scale scale = {min_fixed ? axis->min : extent.low, max_fixed ? axis->max : extent.high,
                         log};
    double low = lathe_stretched(scale.min, log), high = lathe_stretched(scale.max, log);
    double room = margin * (high - low);
    if (too_narrow(low, high)) {
        low = high = max_fixed ? high : low;
        room = room_around(low, log);
    } else if (margin == 0) {
        return scale;
    }
    if (!min_fixed)
        scale.min = unstretched(low - room, log);
    if (!max_fixed)
        scale.max = unstretched(high + room, log);
    return scale.min < scale.max ? scale : (lathe_scale){1, 10, log};
}

lathe_ruler lathe_scale_ruler(const lathe_scale *scale) {
    double start = lathe_stretched(scale->min, scale->log);
    return (lathe_ruler){start, lathe_stretched(scale->max, scale->log) - start, scale->log};
}

double lathe_scale_share(const lathe_scale *scale, double value) {
    double share = lathe_ruler_share(lathe_scale_ruler(scale), value);
    return share > 1e9 ? 1e9 : share < -1e9 ? -1e9 : share;
}

double lathe_scale_value(const lathe_scale *scale, double share) {
    lathe_ruler ruler = lathe_scale_ruler(scale);
    return unstretched(ruler.start + share * ruler.length, scale->log);
}

static int decade_of(double value) {
    return value == 0 ? 0 : (int)floor(log10(fabs(value)) + 1e-12);
}

static lathe_label with_suffix(lathe_label label, const char *suffix) {
    size_t length = strlen(label.text);
    snprintf(label.text + length, sizeof label.text - length, "%s", suffix);
    return label;
}

/* The letter for a decade of 0, 3, 6, 9 or 12. */
static const char *letter_of(int decade) {
    return (const char *const[]){"", "k", "M", "B", "T"}[decade / 3];
}

/* value / 10^decade, with the letter of that decade or else its exponent. */
static lathe_label in_units(double value, int decade, int digits, bool letter) {
    lathe_label number = lathe_format_short(value / pow(10, decade), digits);
    char exponent[16];
    snprintf(exponent, sizeof exponent, "e%d", decade);
    return with_suffix(number, letter ? letter_of(decade) : exponent);
}

lathe_label lathe_format_reading(const lathe_axis *axis, double value, int digits) {
    int decade = fabs(value) >= 1e6 && fabs(value) < 9e14 ? decade_of(value) / 3 * 3 : 0;
    value /= pow(10, decade);
    return with_suffix((axis->round_up ? lathe_format_up : lathe_format_short)(value, digits),
                       letter_of(decade));
}

/* Trailing zeros, so that the labels of one axis line up. */
static lathe_label with_decimals(lathe_label label, int decimals) {
    if (decimals <= 0 || strchr(label.text, 'e'))
        return label;
    if (!strchr(label.text, '.'))
        label = with_suffix(label, ".");
    for (int has = (int)strlen(strchr(label.text, '.') + 1); has < decimals; has++)
        label = with_suffix(label, "0");
    return label;
}

/* `precision` is the decade of the last digit that tells ticks apart, and `largest` that of the
 * largest tick. */
static lathe_label tick_label(double value, int precision, int largest) {
    int decade = decade_of(value);
    int digits = decade - precision + 1 < 3 ? 3 : decade - precision + 1;
    if (value == 0)
        return (lathe_label){"0"};
    if (decade < -300)
        return lathe_format_short(value, digits);
    if (largest >= 15 || decade >= 15 || largest < -3)
        return in_units(value, decade, digits, false);
    if (decade >= 3 && precision >= (largest == 3 ? 3 : largest / 3 * 3 - (largest < 6 ? 1 : 3)))
        return in_units(value, decade / 3 * 3, digits, true);
    return with_decimals(lathe_format_short(value, digits), -precision);
}

static void add_tick(lathe_ticks *ticks, const lathe_scale *scale, double value, int precision,
                     int largest) {
    ticks->shares[ticks->count] = fmin(fmax(lathe_scale_share(scale, value), 0), 1);
    ticks->labels[ticks->count++] = tick_label(value, precision, largest);
}

/* Tries steps of 5, 2 and 1 times a power of ten, from coarse to fine. */
static lathe_ticks linear_ticks(const lathe_scale *scale, int most) {
    lathe_ticks ticks = {0};
    int top = decade_of(scale->max / 2 - scale->min / 2) + 1;
    for (int attempt = 0; attempt < 12; attempt++) {
        int precision = top - attempt / 3;
        double step = (const double[]){5, 2, 1}[attempt % 3] * pow(10, precision);
        double first = ceil(scale->min / step - 1e-9), last = floor(scale->max / step + 1e-9);
        if (!isfinite(step) || !(last - first >= 1))
            continue;
        bool crowded = last - first >= most;
        if (crowded && ticks.count)
            break;
        int largest = decade_of(fmax(fabs(first), fabs(last)) * step);
        int count = crowded ? 2 : (int)(last - first) + 1;
        ticks.count = 0;
        for (int i = 0; i < count; i++)
            add_tick(&ticks, scale, (crowded && i ? last : first + i) * step, precision, largest);
    }
    return ticks;
}

/* Ticks at each of `leads` times every `stride`th power of ten; false if there are too many. */
static bool try_log_ticks(lathe_ticks *ticks, const lathe_scale *scale, const char *leads,
                          int stride, int most) {
    ticks->count = 0;
    for (int decade = decade_of(scale->min); decade <= decade_of(scale->max); decade++)
        for (const char *lead = leads; *lead && decade % stride == 0; lead++) {
            double value = (*lead - '0') * pow(10, decade);
            if (!lathe_share_inside(lathe_scale_share(scale, value)))
                continue;
            if (ticks->count == most)
                return false;
            /* One notation for the whole axis. */
            int largest = scale->max >= 1e15 ? 15 : decade;
            add_tick(ticks, scale, value, decade, decade >= 0 && decade < 3 ? decade : largest);
        }
    return true;
}

lathe_ticks lathe_scale_ticks(const lathe_scale *scale, int most) {
    most = most < 2 ? 2 : most > LATHE_MOST_TICKS ? LATHE_MOST_TICKS : most;
    if (!scale->log || scale->max / scale->min < 6)
        return linear_ticks(scale, most);
    lathe_ticks ticks;
    if (!try_log_ticks(&ticks, scale, "125", 1, most) &&
        !try_log_ticks(&ticks, scale, "13", 1, most))
        for (int stride = 1; !try_log_ticks(&ticks, scale, "1", stride, most);)
            stride++;
    if (ticks.count >= 2)
        return ticks;
    /* Too few powers of ten: the outermost round values, then. */
    ticks.count = 0;
    int low = decade_of(scale->min), high = decade_of(scale->max);
    double first = ceil(scale->min / pow(10, low) - 1e-9) * pow(10, low);
    add_tick(&ticks, scale, first, decade_of(first), decade_of(first));
    add_tick(&ticks, scale, floor(scale->max / pow(10, high) + 1e-9) * pow(10, high), high, high);
    return ticks;
}

lathe_ticks lathe_scale_ticks_across(const lathe_scale *scale, double digits, int most) {
    for (;; most--) {
        lathe_ticks ticks = lathe_scale_ticks(scale, most);
        bool roomy = true;
        for (int i = 1; i < ticks.count; i++)
            roomy &= (ticks.shares[i] - ticks.shares[i - 1]) * digits >=
                     (double)strlen(ticks.labels[i].text) + 2;
        if (roomy || most <= 2)
            return ticks;
    }
}

void lathe_omissions_count(lathe_omissions *omissions, const lathe_scale *scale, double value) {
    if (!isfinite(value))
        omissions->not_finite++;
    else if (!lathe_showable(value, scale->log))
        omissions->not_positive++;
    else if (value < scale->min || value > scale->max)
        omissions->clipped++;
}

char *lathe_omissions_text(const lathe_omissions *omissions, bool brief) {
    const size_t counts[] = {omissions->not_finite, omissions->not_positive, omissions->clipped};
    static const char *const words[][2] = {
        {"NaN or infinite", "NaN/inf"},
        {"at or below zero, which a log scale cannot show", "<=0"},
        {"clipped by the axis limits", "clipped"},
    };
    lathe_buffer text = {0};
    for (size_t i = 0; i < LATHE_COUNT(counts); i++)
        if (counts[i])
            lathe_buffer_format(&text, "%s%zu %s%s",
                                !text.length ? ""
                                : brief      ? ", "
                                             : "; ",
                                counts[i],
                                brief            ? ""
                                : counts[i] == 1 ? "value "
                                                 : "values ",
                                words[i][brief]);
    return lathe_buffer_take(&text);
}
