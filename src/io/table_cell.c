#include "io/table_cell.h"

#include "base/escape.h"
#include "base/number.h"
#include "io/table_scan.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <strings.h>

enum { LONGEST = 400 }; /* bytes of a number; DBL_MAX in full has 309 digits */

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* digits * 10^exponent, where one rounding of exact operands gives the right double (Clinger). With
 * a long double the second rounding can go wrong only from a point halfway between two doubles. */
static inline bool scale_exactly(uint64_t digits, ptrdiff_t count, int exponent, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int size = abs(exponent);
    if ((count <= 15 || (LDBL_MANT_DIG < 64 && digits <= 1ull << 53)) && size <= 22) {
        *value = exponent < 0 ? (double)digits / powers[size] : (double)digits * powers[size];
        return true;
    }
    if (LDBL_MANT_DIG < 64 || size > 27)
        return false;
    long double power = (long double)powers[size / 2] * powers[size - size / 2];
    long double wide = exponent < 0 ? digits / power : digits * power;
    *value = (double)wide;
    long double beyond = wide + (wide - *value);
    return beyond == wide || (double)beyond != beyond;
}

static const char *add_digits(const char *at, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    *digits = sum;
    return at;
}

/* Adds the digits that the eight bytes at `at` start with, without a branch, and counts them. */
static inline int add_word(const char *at, uint64_t *digits) {
    static const uint64_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t ones = 0x0101010101010101u;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word = le64toh(word) ^ '0' * ones;
    uint64_t others = ((word + (0x80 - 10) * ones) | word) & 0x80 * ones;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    /* Neighbours join into pairs, those into fours, and those into the whole. */
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFu;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFu;
    *digits = *digits * powers[count] + (uint32_t)(word * 10000 + (word >> 32));
    return count;
}

/* As add_digits, where `room` bytes may be read. */
static inline const char *add_many_digits(const char *at, ptrdiff_t room, uint64_t *digits) {
    if (room <= 24)
        return add_digits(at, digits);
    int count = add_word(at, digits);
    if (count < 8)
        return at + count;
    count += add_word(at + count, digits);
    count += add_word(at + count, digits);
    return count < 24 ? at + count : add_digits(at + count, digits);
}

__attribute__((cold, noinline)) static double convert_slowly(const char *start, const char *end) {
    char copy[LONGEST + 1] = "";
    for (int i = 0; i < end - start; i++)
        copy[i] = start[i] == ',' ? '.' : start[i];
    return lathe_strtod(copy, NULL);
}

/* The text goes on at least until `end`. */
__attribute__((always_inline)) static inline const char *read_plain(const char *at, const char *end,
                                                                    char decimal, double *value) {
    bool negative = *at == '-';
    const char *start = at + negative;
    uint64_t digits = 0;
    at = add_digits(start, &digits);
    ptrdiff_t count = at - start, places = 0;
    if (count == 0 || count > 15 || (count > 1 && *start == '0'))
        return NULL;
    if (decimal && *at == decimal) {
        const char *fraction = at + 1;
        at = add_many_digits(fraction, end - fraction, &digits);
        places = at - fraction;
        count += places;
        for (const char *zero = fraction; count > 19 && *start == '0' && zero[-1] <= '0'; zero++)
            count--; /* leading zeros take no room in `digits` */
    }
    uint64_t exponent = 0;
    bool shrinks = false;
    if ((*at | 32) == 'e') {
        shrinks = at[1] == '-';
        const char *first = at + 1 + (shrinks || at[1] == '+');
        at = add_digits(first, &exponent);
        if (at == first || at - first > 3)
            return NULL;
    }
    if (at - start > LONGEST)
        return NULL;
    int shift = (shrinks ? -(int)exponent : (int)exponent) - (int)places;
    double size;
    if (count > 19 || !scale_exactly(digits, count, shift, &size)) {
        size = convert_slowly(start, at);
        if (isinf(size))
            return NULL;
    }
    *value = size * (1 - 2 * negative); /* signs are random, and a branch would be mispredicted */
    return at;
}

const char *lathe_plain_number(const char *at, char decimal, double *value) {
    return read_plain(at, at, decimal, value);
}

int64_t lathe_plain_numbers(const lathe_number_run *run, const char **at, double *values,
                            int64_t count) {
    const lathe_number_run how = *run;
    const char *field = *at;
    int64_t done = 0;
    for (; done < count; done++) {
        const char *stop = read_plain(field, how.end, how.decimal, &values[done * how.stride]);
        bool last = done == count - 1;
        if (!stop || (last ? !lathe_ends_line(*stop) : *stop != how.delimiter || !*stop))
            break;
        field = stop + !last;
    }
    *at = field;
    return done;
}

static bool is_one_of(const char *text, size_t length, const char *const *words) {
    for (; *words; words++)
        if ((**words | 32) == (*text | 32) && strlen(*words) == length &&
            strncasecmp(text, *words, length) == 0)
            return true;
    return false;
}

bool lathe_spells_gap(const char *text, size_t length) {
    static const char *const gaps[] = {
        "NA",     "N/A",    "NaN",     "-NaN",    "null",    "?",       "<NA>",
        "NaT",    "\\N",    "n.a.",    "(null)",  "#N/A",    "#NA",     "#NV",
        "#NUM!",  "#REF!",  "#DIV/0!", "#VALUE!", "#NAME?",  "#NULL!",  "#SPILL!",
        "#CALC!", "#WERT!", "#ERROR!", "1.#IND",  "-1.#IND", "1.#QNAN", NULL};
    return length == 0 || (length < 8 && is_one_of(text, length, gaps));
}

static bool is_filler(const char *text) {
    static const char *const fillers[] = {"-",    "--",   "---", "–",       "—",         ".",
                                          "..",   "...",  "*",   "missing", "unknown",   "nil",
                                          "none", "n.d.", "n/d", "nd",      "undefined", NULL};
    return is_one_of(text, strlen(text), fillers);
}

/* The ASCII that a typographic or full-width character stands for in a number; 0 if none. */
static char plain_character(int32_t code) {
    if (code >= 0xFF01 && code <= 0xFF5E)
        return (char)(code - 0xFEE0);
    if (code == 0xA0 || code == 0x202F || code == 0x2009)
        return ' ';
    if (code == 0x2212 || code == 0x2013)
        return '-';
    if (code == 0x20AC || code == 0xA3 || code == 0xA5 || code == 0x20B9)
        return '$';
    return code == 0x2019 ? '\'' : code > 0 && code < 128 ? (char)code : '\0';
}

/* Copies the digits before the decimal mark, without thousands marks. NULL if those are misplaced:
 * groups have three digits, or two in the middle as in India's 12,34,567. */
static const char *copy_whole_part(const char *at, char decimal, char **out) {
    static const char digits[] = "0123456789";
    size_t run = strspn(at, digits);
    char mark = at[run];
    bool grouped = run && mark && mark != decimal && strchr(".,' ", mark) && is_digit(at[run + 1]);
    if (grouped && (run > 3 || *at == '0'))
        return NULL;
    for (;;) {
        *out = mempcpy(*out, at, run);
        at += run;
        if (!grouped || *at != mark || !is_digit(at[1]))
            return at;
        run = strspn(++at, digits);
        if (run != 3 && !(run == 2 && mark == ',' && at[run] == mark))
            return NULL;
    }
}

/* Reads ASCII such as "-$1,234.5" or "12,5 %"; NaN if it is no number with that decimal mark. */
static double read_dressed(const char *at, char decimal) {
    char bare[LONGEST + 8], *out = bare, *end;
    if (*at == '$')
        at += 1 + (at[1] == ' ');
    if (*at == '-' || *at == '+')
        *out++ = *at++;
    at += *at == '$';
    if (strcasecmp(at, "inf") == 0 || strcasecmp(at, "infinity") == 0)
        return out > bare && bare[0] == '-' ? -INFINITY : INFINITY;
    at = copy_whole_part(at, decimal, &out);
    if (!at || (*at == '.' && decimal != '.'))
        return NAN;
    for (; *at && (*at == decimal || strchr("0123456789eE+-", *at)); at++)
        *out++ = *at == decimal ? '.' : *at;
    at += *at == ' ';
    bool percent = *at == '%';
    *out = '\0';
    bool shifted = percent && !strpbrk(bare, "eE"); /* so that 12.3% is exactly 0.123 */
    if (shifted)
        memcpy(out, "e-2", 4);
    double value = lathe_strtod(bare, &end);
    if (end == bare || *end || at[percent || *at == '$'])
        return NAN;
    return percent && !shifted ? value / 100 : value;
}

/* Accounts write -38 as (38) or as 38-. */
static void move_minus_to_front(char *text) {
    size_t last = strlen(text) - 1;
    if (text[0] == '(' && text[last] == ')') {
        text[last] = '\0';
        text[0] = '-';
    } else if (text[last] == '-') {
        memmove(text + 1, text, last);
        text[0] = '-';
    }
}

lathe_table_cell lathe_cell_read(const char *text) {
    lathe_table_cell cell = {LATHE_CELL_GAP, NAN, NAN, false};
    if (lathe_spells_gap(text, strlen(text)))
        return cell;
    cell.kind = is_filler(text) ? LATHE_CELL_FILLER : LATHE_CELL_WORD;
    char ascii[LONGEST + 1] = "";
    for (size_t length = 0; *text; length++) {
        ascii[length] = plain_character(lathe_utf8_next(&text));
        if (length == LONGEST || !ascii[length] || !strchr("0123456789+-.,($iI", ascii[0]))
            return cell;
    }
    move_minus_to_front(ascii);
    double point = read_dressed(ascii, '.');
    double comma = strpbrk(ascii, ".,") ? read_dressed(ascii, ',') : point;
    if (isnan(point) && isnan(comma))
        return cell;
    cell.kind = isnan(comma)     ? LATHE_CELL_POINT
                : isnan(point)   ? LATHE_CELL_COMMA
                : point == comma ? LATHE_CELL_NUMBER
                                 : LATHE_CELL_AMBIGUOUS;
    cell.with_point = isnan(point) ? comma : point;
    cell.with_comma = isnan(comma) ? point : comma;
    cell.percent = lathe_ends_with(ascii, "%");
    return cell;
}
