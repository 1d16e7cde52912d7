#include "nn/tokenizer/steps.h"

#include <math.h>
#include <utf8proc.h>

#define WORD "\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\x{200c}\\x{200d}"

static bool add(lathe_text_steps *steps, lathe_text_action action, int option) {
    *LATHE_PUSH(steps->items, steps->count) = (lathe_text_step){.action = action, .option = option};
    return true;
}

static lathe_text_step *last(lathe_text_steps *steps) {
    return &steps->items[steps->count - 1];
}

static bool add_prepend(lathe_text_steps *steps, lathe_prepend_rule rule, const char *text) {
    add(steps, LATHE_TEXT_PREPEND, (int)rule);
    last(steps)->text = lathe_copy(text);
    return true;
}

/* These two own `pattern`, which is NULL after a failure. */
static bool add_replace(lathe_text_steps *steps, lathe_pattern *pattern, const char *text) {
    add(steps, LATHE_TEXT_REPLACE, 0);
    last(steps)->text = lathe_copy(text);
    return (last(steps)->pattern = pattern);
}

static bool add_split(lathe_text_steps *steps, lathe_pattern *pattern, int behaviour, bool invert) {
    add(steps, LATHE_TEXT_SPLIT, behaviour);
    last(steps)->invert = invert;
    return (last(steps)->pattern = pattern) && behaviour >= 0;
}

static lathe_pattern *read_pattern(const lathe_json *part, lathe_error *error) {
    const lathe_json *pattern = lathe_json_get(part, "pattern");
    const char *expression = lathe_json_get_text(pattern, "Regex", NULL);
    return expression ? lathe_pattern_regex(expression, error)
                      : lathe_pattern_literal(lathe_json_get_text(pattern, "String", ""), error);
}

static int read_behaviour(const lathe_json *part, lathe_error *error) {
    static const char *const names[] = {"Removed", "Isolated", "MergedWithPrevious",
                                        "MergedWithNext", "Contiguous"};
    const char *name = lathe_json_get_text(part, "behavior", "Isolated");
    for (size_t i = 0; i < LATHE_COUNT(names); i++)
        if (lathe_same(name, names[i]))
            return (int)i;
    lathe_refuse(error, "the split behavior '%.80s' is not implemented", name);
    return -1;
}

static bool read_normalizer(lathe_text_steps *steps, const lathe_json *part, const char *type,
                            lathe_error *error) {
    if (lathe_listed("NFC,NFD,NFKC,NFKD", type))
        return add(steps, LATHE_TEXT_UNICODE,
                   UTF8PROC_STABLE | (strchr(type, 'K') ? UTF8PROC_COMPAT : 0) |
                       (strchr(type, 'C') ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE));
    if (lathe_same(type, "Lowercase"))
        return add(steps, LATHE_TEXT_LOWERCASE, 0);
    if (lathe_same(type, "StripAccents"))
        return add(steps, LATHE_TEXT_STRIP_ACCENTS, 0);
    if (lathe_same(type, "Strip"))
        return add(steps, LATHE_TEXT_STRIP,
                   lathe_json_get_bool(part, "strip_left", true) +
                       2 * lathe_json_get_bool(part, "strip_right", true));
    if (lathe_same(type, "Prepend"))
        return add_prepend(steps, LATHE_PREPEND_ALWAYS, lathe_json_get_text(part, "prepend", ""));
    if (lathe_same(type, "Replace"))
        return add_replace(steps, read_pattern(part, error),
                           lathe_json_get_text(part, "content", ""));
    return lathe_refuse(error, "the normalizer '%.80s' is not implemented", type);
}

bool lathe_metaspace_prepends(const lathe_json *metaspace) {
    return lathe_json_get_bool(metaspace, "add_prefix_space", true) &&
           !lathe_same(lathe_json_get_text(metaspace, "prepend_scheme", NULL), "never");
}

static bool read_metaspace(lathe_text_steps *steps, const lathe_json *part, lathe_error *error) {
    const char *mark = lathe_json_get_text(part, "replacement", "\u2581");
    const char *scheme = lathe_json_get_text(part, "prepend_scheme", "always");
    if (!lathe_listed("always,first,never", scheme))
        return lathe_refuse(error, "the prepend_scheme '%.80s' is not implemented", scheme);
    add_replace(steps, lathe_pattern_literal(" ", error), mark);
    if (lathe_metaspace_prepends(part))
        add_prepend(steps,
                    lathe_same(scheme, "first") ? LATHE_PREPEND_IF_ABSENT_AT_START
                                                : LATHE_PREPEND_IF_ABSENT,
                    mark);
    return !lathe_json_get_bool(part, "split", true) ||
           add_split(steps, lathe_pattern_literal(mark, error), LATHE_MATCH_WITH_NEXT, false);
}

static bool split_at(lathe_text_steps *steps, const char *expression, int behaviour,
                     lathe_error *error) {
    return add_split(steps, lathe_pattern_regex(expression, error), behaviour, false);
}

static bool read_pre_tokenizer(lathe_text_steps *steps, const lathe_json *part, const char *type,
                               lathe_error *error) {
    if (lathe_same(type, "ByteLevel")) {
        if (lathe_json_get_bool(part, "add_prefix_space", true))
            add_prepend(steps, LATHE_PREPEND_IF_ABSENT, " ");
        return (!lathe_json_get_bool(part, "use_regex", true) ||
                split_at(steps, LATHE_GPT2_WORDS, LATHE_MATCH_ISOLATED, error)) &&
               add(steps, LATHE_TEXT_SPELL_BYTES, 0);
    }
    if (lathe_same(type, "Metaspace"))
        return read_metaspace(steps, part, error);
    if (lathe_same(type, "Split"))
        return add_split(steps, read_pattern(part, error), read_behaviour(part, error),
                         lathe_json_get_bool(part, "invert", false));
    if (lathe_same(type, "Digits"))
        return split_at(
            steps, lathe_json_get_bool(part, "individual_digits", false) ? "\\p{N}" : "\\p{N}+",
            LATHE_MATCH_ISOLATED, error);
    if (lathe_same(type, "Punctuation"))
        return split_at(steps, "[\\p{P}$+<=>^`|~]", read_behaviour(part, error), error);
    if (lathe_same(type, "WhitespaceSplit"))
        return split_at(steps, "\\s+", LATHE_MATCH_REMOVED, error);
    if (lathe_same(type, "Whitespace"))
        return add_split(steps, lathe_pattern_regex("[" WORD "]+|[^" WORD "\\s]+", error),
                         LATHE_MATCH_REMOVED, true);
    return lathe_refuse(error, "the pre_tokenizer '%.80s' is not implemented", type);
}

/* Patterns rely on every step leaving valid UTF-8. */
static bool check_strings(const lathe_json *value, lathe_error *error) {
    const char *text = lathe_json_to_text(value, "");
    if (!lathe_characters_check((lathe_span){text, strlen(text)}, NULL))
        return lathe_refuse(
            error,
            "a normalizer or pre_tokenizer whose text has NUL or is not UTF-8 is not implemented");
    LATHE_JSON_EACH (item, value)
        if (!check_strings(item, error))
            return false;
    return true;
}

static bool read_part(lathe_text_steps *steps, const lathe_json *part, bool normalizer,
                      lathe_error *error) {
    if (!part || lathe_json_is(part, LATHE_JSON_NULL))
        return true;
    const char *type = lathe_json_get_text(part, "type", "(no type)");
    if (!lathe_same(type, "Sequence"))
        return check_strings(part, error) &&
               (normalizer ? read_normalizer : read_pre_tokenizer)(steps, part, type, error) &&
               (steps->count < LATHE_MOST_TEXT_STEPS ||
                lathe_refuse(error, "it treats text in more than the limit of %d steps",
                             LATHE_MOST_TEXT_STEPS - 1));
    const char *key = normalizer ? "normalizers" : "pretokenizers";
    if (!lathe_json_is(lathe_json_get(part, key), LATHE_JSON_ARRAY))
        return lathe_refuse(error, "a Sequence lacks its list of %s", key);
    LATHE_JSON_EACH (item, lathe_json_get(part, key))
        if (!read_part(steps, item, normalizer, error))
            return false;
    return true;
}

/* The most by which a step multiplies the bytes of a text. Unicode states the factors of its forms.
 */
static double growth_of(const lathe_text_step *step) {
    switch (step->action) {
    case LATHE_TEXT_REPLACE:
        return fmax(1, (double)strlen(step->text));
    case LATHE_TEXT_PREPEND:
        return 1 + (double)strlen(step->text);
    case LATHE_TEXT_UNICODE:
        return step->option & UTF8PROC_COMPAT ? 11 : 3;
    case LATHE_TEXT_LOWERCASE:
    case LATHE_TEXT_SPELL_BYTES:
        return 2;
    default:
        return 1;
    }
}

/* Sixty steps that each double a text would fill any memory from one letter. */
static bool check_growth(const lathe_text_steps *steps, lathe_error *error) {
    enum { MOST_GROWTH = 100000 };
    double growth = 1;
    for (size_t i = 0; i < steps->count; i++)
        growth *= growth_of(&steps->items[i]);
    return growth <= MOST_GROWTH ||
           lathe_refuse(error,
                        "its steps could make a text %.3g times as long, and the limit is %d",
                        growth, MOST_GROWTH);
}

bool lathe_text_steps_read(lathe_text_steps *steps, const lathe_json *file, lathe_error *error) {
    add(steps, LATHE_TEXT_ADDED, false);
    if (!read_part(steps, lathe_json_get(file, "normalizer"), true, error))
        return false;
    steps->normalizers = steps->count - 1;
    add(steps, LATHE_TEXT_ADDED, true);
    return read_part(steps, lathe_json_get(file, "pre_tokenizer"), false, error) &&
           check_growth(steps, error);
}

void lathe_text_steps_free(lathe_text_steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        lathe_pattern_free(steps->items[i].pattern);
        free(steps->items[i].text);
    }
    free(steps->items);
}
