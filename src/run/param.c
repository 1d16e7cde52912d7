#include "run/param.h"

#include "base/number.h"

#include <math.h>
#include <strings.h>

typedef struct {
    double low, high;
    bool open_low, open_high;
} interval;

static interval range_of(const lathe_param *param) {
    const char *range = param->range, *comma = range ? strchr(range, ',') : NULL;
    if (!comma)
        return (interval){-INFINITY, INFINITY, true, true};
    return (interval){lathe_strtod(range + 1, NULL), lathe_strtod(comma + 1, NULL), range[0] == '(',
                      lathe_ends_with(range, ")")};
}

static bool holds(interval range, double value) {
    return (range.open_low ? value > range.low : value >= range.low) &&
           (range.open_high ? value < range.high : value <= range.high);
}

static bool is_whole(const lathe_param *param) {
    return param->type == LATHE_INTEGER || param->type == LATHE_INTEGERS;
}

bool lathe_param_is_list(const lathe_param *param) {
    return param->type == LATHE_NUMBERS || param->type == LATHE_INTEGERS ||
           param->type == LATHE_COLUMNS;
}

/* An empty Lua table is an empty list. */
static bool says_nothing(const char *text) {
    return !*text || lathe_same(text, "{}");
}

static bool has_empty_default(const lathe_param *param) {
    const char *defaults[] = {param->initial, param->smoke, param->demo, param->paper};
    for (size_t i = 0; i < LATHE_COUNT(defaults); i++)
        if (defaults[i] && says_nothing(defaults[i]))
            return true;
    return false;
}

bool lathe_param_needs_value(const lathe_param *param) {
    return (param->flags & LATHE_REQUIRED) ||
           (param->initial && !param->automatic && !param->yields_to && !has_empty_default(param));
}

bool lathe_param_may_be_new(const lathe_param *param) {
    return lathe_param_needs_value(param) && !(param->flags & LATHE_REQUIRED) &&
           param->type != LATHE_INPUT && param->type != LATHE_OUTPUT;
}

bool lathe_param_needs_fresh_run(const lathe_param *param) {
    return (param->flags & LATHE_FRESH) || param->type == LATHE_INPUT ||
           param->type == LATHE_COLUMN || param->type == LATHE_COLUMNS;
}

const char *lathe_param_type_name(lathe_param_type type) {
    static const char *const names[] = {"number",  "integer", "boolean",  "choice",
                                        "text",    "numbers", "integers", "column",
                                        "columns", "input",   "output"};
    _Static_assert(LATHE_COUNT(names) == LATHE_OUTPUT + 1, "a name for each type");
    return names[type];
}

static void add_range(lathe_buffer *words, interval range) {
    lathe_label low = lathe_format_short(range.low, 6), high = lathe_format_short(range.high, 6);
    bool has_low = isfinite(range.low), has_high = isfinite(range.high);
    if (has_low && has_high && !range.open_low && !range.open_high) {
        lathe_buffer_format(words, " from %s to %s", low.text, high.text);
        return;
    }
    if (has_low)
        lathe_buffer_format(words, " %s %s", range.open_low ? "above" : "of at least", low.text);
    if (has_high)
        lathe_buffer_format(words, "%s %s %s", has_low ? " and" : "",
                            range.open_high ? "below" : "at most", high.text);
}

char *lathe_param_accepts(const lathe_param *param) {
    static const char *const kinds[] = {
        [LATHE_NUMBER] = "a number",
        [LATHE_INTEGER] = "a whole number",
        [LATHE_BOOLEAN] = "true or false",
        [LATHE_CHOICE] = "one of ",
        [LATHE_TEXT] = "text",
        [LATHE_NUMBERS] = "a list of numbers",
        [LATHE_INTEGERS] = "a list of whole numbers",
        [LATHE_COLUMN] = "a column's name",
        [LATHE_COLUMNS] = "a list of column names",
        [LATHE_INPUT] = "a path",
        [LATHE_OUTPUT] = "a path to write",
    };
    lathe_buffer words = {0};
    lathe_buffer_add(&words, kinds[param->type]);
    add_range(&words, range_of(param));
    lathe_strings choices = lathe_split(param->choices, ',');
    for (size_t i = 0; i < choices.count; i++) {
        const char *lead = param->type == LATHE_CHOICE ? ""
                           : choices.count > 1         ? ", or one of "
                                                       : ", or ";
        lathe_buffer_format(&words, "%s%s", i ? ", " : lead, choices.items[i]);
    }
    lathe_strings_free(&choices);
    return lathe_buffer_take(&words);
}

static lathe_json *refuse_value(const lathe_param *param, const char *text, lathe_error *error) {
    char *accepts = lathe_param_accepts(param);
    const char *comma = lathe_param_is_list(param) ? NULL : strchr(text, ',');
    lathe_refuse(error, "needs %s, not '%.200s'%s", accepts, text,
                 comma && param->type <= LATHE_INTEGER ? " (write 0.5 and 60000, with no comma)"
                                                       : "");
    free(accepts);
    return NULL;
}

static lathe_json *read_number(const lathe_param *param, const char *text, lathe_error *error) {
    double number;
    if (lathe_listed(param->choices, text)) /* a word in place of a number, such as "all" */
        return lathe_json_string(text);
    if (!lathe_number_parse(text, &number) || !holds(range_of(param), number) ||
        (is_whole(param) && number != floor(number)))
        return refuse_value(param, text, error);
    if (is_whole(param) && fabs(number) >= 0x1p53) {
        lathe_refuse(error, "%.200s is too large; whole numbers must be below 2^53", text);
        return NULL;
    }
    return lathe_json_number(number == 0 ? 0 : number);
}

static lathe_json *read_truth(const char *text) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < LATHE_COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return lathe_json_bool(i % 2);
    return NULL;
}

static lathe_json *read_choice(const lathe_param *param, const char *text, lathe_error *error) {
    lathe_strings choices = lathe_split(param->choices, ',');
    lathe_json *value = NULL;
    for (size_t i = 0; i < choices.count && !value; i++)
        if (strcasecmp(text, choices.items[i]) == 0 &&
            !lathe_listed("true,false", choices.items[i]))
            value = lathe_json_string(choices.items[i]);
    if (!value && lathe_listed(param->choices, "true"))
        value = read_truth(text);
    if (!value)
        lathe_refuse_unknown(error, "choice", text, &choices);
    lathe_strings_free(&choices);
    return value;
}

static lathe_json *read_scalar(const lathe_param *param, const char *text, lathe_error *error) {
    switch (param->type) {
    case LATHE_NUMBER:
    case LATHE_INTEGER:
    case LATHE_NUMBERS:
    case LATHE_INTEGERS:
        return read_number(param, text, error);
    case LATHE_BOOLEAN: {
        lathe_json *truth = read_truth(text);
        return truth ? truth : refuse_value(param, text, error);
    }
    case LATHE_CHOICE:
        return read_choice(param, text, error);
    default:
        return lathe_json_string(text);
    }
}

/* A list's items. In typed text, a name that holds a comma goes in double quotes. */
static lathe_strings items_of(const lathe_json *value, const char *text) {
    lathe_strings items = {0};
    if (value->kind == LATHE_JSON_ARRAY) {
        LATHE_JSON_EACH (item, value)
            lathe_strings_take(&items, lathe_json_plain(item, 0));
        return items;
    }
    lathe_buffer item = {0};
    for (bool quoted = false;; text++) {
        bool blank = strspn(lathe_buffer_text(&item), " ") == item.length;
        if (!*text || (*text == ',' && !quoted)) {
            char *whole = lathe_buffer_take(&item);
            lathe_strings_add(&items, lathe_trim(whole));
            free(whole);
            if (!*text)
                return items;
        } else if (*text == '"' && (quoted ? text[1] != '"' : blank)) {
            quoted = !quoted;
        } else {
            lathe_buffer_char(&item, *text);
            text += quoted && *text == '"';
        }
    }
}

static lathe_json *read_list(const lathe_param *param, const lathe_json *value, const char *text,
                             lathe_error *error) {
    lathe_strings items = items_of(value, text);
    lathe_json *list = lathe_json_array();
    for (size_t i = 0; i < items.count && list; i++) {
        lathe_json *item = read_scalar(param, items.items[i], error);
        if (item)
            lathe_json_push(list, item);
        else
            lathe_json_replace(&list, NULL);
    }
    if (list && items.count == 1 && says_nothing(items.items[0]))
        lathe_json_replace(&list, lathe_json_null()); /* as it would be read again from run.json */
    lathe_strings_free(&items);
    return list;
}

lathe_json *lathe_param_read(const lathe_param *param, const lathe_json *value,
                             lathe_error *error) {
    char *text = lathe_json_plain(value, 0);
    lathe_error cause = {0};
    lathe_json *stored;
    bool numeric = param->type == LATHE_NUMBER || param->type == LATHE_INTEGER;
    bool left_to_task = numeric && param->automatic && !param->initial && lathe_same(text, "auto");
    if (says_nothing(text) || left_to_task)
        stored = lathe_json_null();
    else if (value->kind == LATHE_JSON_OBJECT)
        stored = refuse_value(param, text, &cause);
    else if (lathe_param_is_list(param))
        stored = read_list(param, value, text, &cause);
    else
        stored = read_scalar(param, text, &cause);
    free(text);
    if (!stored)
        lathe_refuse(error, "%s: %s", param->name, cause.message);
    return stored;
}

/* The next of 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, ... above or below a positive value. */
static double next_round_number(double value, int direction) {
    static const int ladder[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    const int rungs = (int)LATHE_COUNT(ladder), lowest = (int)floor(log10(value)) - 2;
    double below = value;
    for (int rung = 0; rung < 4 * rungs; rung++) {
        char text[32];
        snprintf(text, sizeof text, "%de%d", ladder[rung % rungs], lowest + rung / rungs);
        double candidate = lathe_strtod(text, NULL);
        if (direction > 0 && candidate > value * (1 + 1e-9))
            return candidate;
        if (candidate < value * (1 - 1e-9))
            below = candidate;
    }
    return below;
}

static double next_number(const lathe_param *param, interval range, double value, int direction) {
    if ((param->flags & LATHE_LOG) && value > 0) {
        double next = next_round_number(value, direction);
        return !is_whole(param) ? next : direction > 0 ? ceil(next) : floor(next);
    }
    if (is_whole(param))
        return round(value) + direction;
    /* A hundredth of a bounded range, else a tenth of the value's decade. */
    double span = range.high - range.low, unit = param->flags & LATHE_LOG ? 1e-4 : 0.1;
    if (isfinite(span) && !(param->flags & LATHE_LOG))
        unit = pow(10, ceil(log10(span)) - 2);
    else if (fabs(value) > 1)
        unit = pow(10, floor(log10(fabs(value) * (direction * value < 0 ? 0.999 : 1))) - 1);
    return lathe_strtod(lathe_format_short((round(value / unit) + direction) * unit, 12).text,
                        NULL);
}

static lathe_json *nudge_number(const lathe_param *param, double value, int clicks) {
    interval range = range_of(param);
    for (int click = 0; click < abs(clicks); click++) {
        double next = next_number(param, range, value, clicks > 0 ? 1 : -1);
        next = fmin(fmax(next, range.low), range.high);
        if (holds(range, next) && (!is_whole(param) || fabs(next) < 0x1p53))
            value = next;
    }
    return lathe_json_number(value);
}

static lathe_json *nudge_choice(const lathe_param *param, const lathe_json *value, int clicks) {
    lathe_strings choices =
        lathe_split(param->type == LATHE_BOOLEAN ? "false,true" : param->choices, ',');
    char *text = lathe_json_plain(value, 0);
    long count = (long)choices.count, index = lathe_strings_find(&choices, text);
    lathe_json *next = NULL;
    /* A path of the user's is not nudged away in favour of a built-in name. */
    if (count && (index >= 0 || !*text))
        next = read_scalar(param, choices.items[((index + clicks) % count + count) % count], NULL);
    free(text);
    lathe_strings_free(&choices);
    return next;
}

lathe_json *lathe_param_nudge(const lathe_param *param, const lathe_json *value, int clicks) {
    if (param->type != LATHE_NUMBER && param->type != LATHE_INTEGER)
        return nudge_choice(param, value, clicks);
    char *text = lathe_json_plain(value, 0);
    double number;
    bool known = lathe_number_parse(text, &number);
    free(text);
    if (known)
        return nudge_number(param, number, clicks);
    interval range = range_of(param);
    number = fmin(fmax(1, range.low), range.high);
    return nudge_number(param, number, holds(range, number) ? 0 : number == range.low ? 1 : -1);
}
