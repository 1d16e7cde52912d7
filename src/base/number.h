/* Numbers as people type and read them, with a dot in every locale. */
#ifndef LATHE_BASE_NUMBER_H
#define LATHE_BASE_NUMBER_H

#include <locale.h>
#include <stdbool.h>

/* A finite number such as 1e-5, 60_000, 60k, 7B (or 7G), 1.4T, 50% or 1/60000. */
bool lathe_number_parse(const char *text, double *value);
/* strtod, whatever the locale. */
double lathe_strtod(const char *text, char **end);
locale_t lathe_c_locale(void);

/* Returned by value: `lathe_format_exact(x).text` is good until the end of its statement. */
typedef struct {
    char text[40];
} lathe_label;

/* Short text that reads back to the same bits; "nan", "inf" and "-inf" otherwise. */
lathe_label lathe_format_exact(double value);
/* At most `digits` significant digits (whole numbers under 1e9 in full): 0.0125, 60000, 1.7e-5. */
lathe_label lathe_format_short(double value, int digits);
/* The same, never below `value`: for noise and epsilon. */
lathe_label lathe_format_up(double value, int digits);
lathe_label lathe_format_count(double value);      /* 950, 60k, 7B, 1.4T */
lathe_label lathe_format_bytes(double bytes);      /* 38 MB */
lathe_label lathe_format_duration(double seconds); /* 0.4s, 9s, 3m12s, 2h05m, 3d04h */

#endif
