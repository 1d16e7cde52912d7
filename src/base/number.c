#include "base/number.h"

#include "base/error.h"

#include <ctype.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t lathe_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

double lathe_strtod(const char *text, char **end) {
    return strtod_l(text, end, lathe_c_locale());
}

LATHE_PRINTF(1, 2) static lathe_label label(const char *format, ...) {
    lathe_label result;
    locale_t callers = uselocale(lathe_c_locale());
    va_list args;
    va_start(args, format);
    vsnprintf(result.text, sizeof result.text, format, args);
    va_end(args);
    uselocale(callers);
    return result;
}

static int suffix_exponent(char suffix) {
    static const char suffixes[] = "%kKMBGT";
    static const int exponents[] = {-2, 3, 3, 6, 9, 9, 12};
    const char *found = suffix ? strchr(suffixes, suffix) : NULL;
    return found ? exponents[found - suffixes] : 0;
}

/* Reads one side of a fraction. The suffix moves the decimal exponent, so 1.1k is exactly 1100. */
static bool parse_term(const char **cursor, double *value) {
    const char *at = *cursor + strspn(*cursor, " \t");
    char digits[96];
    size_t length = 0;
    for (; *at && length < 64; at++) {
        bool grouping =
            *at == '_' && length && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]);
        if (isdigit((unsigned char)*at) || *at == '.' || (!length && strchr("+-", *at)))
            digits[length++] = *at;
        else if (!grouping)
            break;
    }
    long exponent = 0;
    if ((*at == 'e' || *at == 'E') &&
        isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')])) {
        char *after;
        exponent = strtol(at + 1, &after, 10);
        at = after;
    }
    if (exponent > 9999 || exponent < -9999)
        return false;
    at += strspn(at, " \t");
    int shift = suffix_exponent(*at);
    at += shift != 0;
    snprintf(digits + length, sizeof digits - length, "e%ld", exponent + shift);
    char *end;
    *value = lathe_strtod(digits, &end);
    *cursor = at + strspn(at, " \t");
    return *end == '\0';
}

bool lathe_number_parse(const char *text, double *value) {
    double top, bottom = 1;
    if (!parse_term(&text, &top))
        return false;
    if (*text == '/') {
        text++;
        if (!parse_term(&text, &bottom))
            return false;
    }
    if (*text || bottom == 0 || !isfinite(bottom) || !isfinite(top / bottom))
        return false;
    *value = top / bottom;
    return true;
}

/* 1e-05 becomes 1e-5, and 2e+12 becomes 2e12. */
static lathe_label with_digits(double value, int digits) {
    if (!isfinite(value))
        return label("%s", isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
    lathe_label result = label("%.*g", digits, value);
    char *exponent = strchr(result.text, 'e');
    if (exponent) {
        char *to = exponent + 1 + (exponent[1] == '-');
        const char *from = to + strspn(to, "+0");
        memmove(to, from, strlen(from) + 1);
    }
    return result;
}

lathe_label lathe_format_exact(double value) {
    for (int digits = 15;; digits++) {
        lathe_label result = with_digits(value, digits);
        if (digits == 17 || !isfinite(value) || lathe_strtod(result.text, NULL) == value)
            return result;
    }
}

lathe_label lathe_format_short(double value, int digits) {
    if (fabs(value) < 1e9 && fabs(value) >= pow(10, digits) - 0.5)
        return label("%.0f", value);
    return with_digits(value == 0 ? 0 : value, digits);
}

lathe_label lathe_format_up(double value, int digits) {
    lathe_label nearest = lathe_format_short(value, digits);
    double shown = lathe_strtod(nearest.text, NULL);
    if (!(shown < value))
        return nearest;
    double unit = pow(10, floor(log10(fabs(value))) - digits + 1);
    return lathe_format_short(shown + (fabs(value) < 1e9 ? fmin(unit, 1) : unit), digits);
}

static lathe_label with_unit(double value, const char *const units[5]) {
    int unit = 0;
    double scaled = value;
    for (; fabs(scaled) >= 999.5 && unit < 4; unit++)
        scaled /= 1000;
    if (fabs(scaled) >= 999.5)
        return label("%s%s", with_digits(value, 3).text, units[0]);
    return label("%s%s", with_digits(scaled, 3).text, units[unit]);
}

lathe_label lathe_format_count(double value) {
    return with_unit(value, (const char *const[]){"", "k", "M", "B", "T"});
}

lathe_label lathe_format_bytes(double bytes) {
    return with_unit(bytes, (const char *const[]){" B", " kB", " MB", " GB", " TB"});
}

lathe_label lathe_format_duration(double seconds) {
    if (!(seconds >= 0 && seconds < 1e12))
        return label("?");
    if (seconds < 9.95)
        return label("%.1fs", seconds);
    long long whole = llround(seconds);
    if (whole < 60)
        return label("%llds", whole);
    if (whole < 3600)
        return label("%lldm%02llds", whole / 60, whole % 60);
    if (whole < 86400)
        return label("%lldh%02lldm", whole / 3600, whole / 60 % 60);
    return label("%lldd%02lldh", whole / 86400, whole / 3600 % 24);
}
