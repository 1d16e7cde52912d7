#include "nn/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct lathe_pattern {
    char *literal;
    pcre2_code *code;
    bool compiled; /* to machine code */
};

struct lathe_matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
};

/* Unicode's White_Space. PCRE2's own \s also takes U+180E. */
#define BLANKS "\\t-\\r\\x{85}\\p{Z}"

/* The length of a construct at `at` that the two dialects read differently, or 0. */
static int foreign_length(const char *start, const char *at, bool in_class) {
    if (at[0] == '\\')
        return at[1] && strchr("wWbBhHvVQK", at[1]) ? 2 : 0;
    if (in_class)
        return at[0] == '[' ? 1 : lathe_starts_with(at, "&&") ? 2 : 0;
    if (lathe_starts_with(at, "(?") && memchr(at, 'm', 2 + strspn(at + 2, "imx-")))
        return 2 + (int)strspn(at + 2, "imx-");
    if (at[0] != '{' || (at - start >= 2 && at[-2] == '\\' && strchr("pPx", at[-1])))
        return 0;
    int length = 1 + (int)strspn(at + 1, "0123456789,");
    if (at[length] != '}')
        return 0;
    return at[length + 1] == '+' ? length + 2 : at[1] == ',' ? length + 1 : 0;
}

static bool translate(const char *expression, lathe_buffer *out, lathe_error *error) {
    bool in_class = false;
    for (const char *at = expression; *at; at++) {
        int foreign = foreign_length(expression, at, in_class);
        if (foreign)
            return lathe_refuse(error, "'%.*s' in a regular expression is not implemented", foreign,
                                at);
        if (at[0] != '\\' || !at[1]) {
            in_class = *at == '[' || (in_class && *at != ']');
            lathe_buffer_char(out, *at);
        } else if (*++at == 's') {
            lathe_buffer_add(out, in_class ? BLANKS : "[" BLANKS "]");
        } else if (*at == 'S' && !in_class) {
            lathe_buffer_add(out, "[^" BLANKS "]");
        } else {
            lathe_buffer_bytes(out, at - 1, 2);
        }
    }
    return true;
}

static pcre2_code *compile(const char *expression, lathe_error *error) {
    int status;
    size_t offset;
    pcre2_code *code = pcre2_compile(
        (PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED,
        PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &status, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(status, reason, sizeof reason);
        lathe_refuse(error, "its regular expression cannot be read: %s", (const char *)reason);
        return NULL;
    }
    uint32_t matches_empty = 0;
    pcre2_pattern_info(code, PCRE2_INFO_MATCHEMPTY, &matches_empty);
    if (!matches_empty)
        return code;
    pcre2_code_free(code);
    lathe_refuse(error, "a regular expression that matches empty text is not implemented");
    return NULL;
}

lathe_pattern *lathe_pattern_regex(const char *expression, lathe_error *error) {
    lathe_buffer translated = {0};
    pcre2_code *code = translate(expression, &translated, error)
                           ? compile(lathe_buffer_text(&translated), error)
                           : NULL;
    lathe_buffer_free(&translated);
    if (!code)
        return NULL;
    lathe_pattern *pattern = LATHE_NEW(lathe_pattern);
    pattern->code = code;
    pattern->compiled = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0;
    return pattern;
}

lathe_pattern *lathe_pattern_literal(const char *text, lathe_error *error) {
    if (!*text) {
        lathe_refuse(error, "an empty pattern is not implemented");
        return NULL;
    }
    lathe_pattern *pattern = LATHE_NEW(lathe_pattern);
    pattern->literal = lathe_copy(text);
    return pattern;
}

void lathe_pattern_free(lathe_pattern *pattern) {
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    free(pattern->literal);
    free(pattern);
}

lathe_matcher *lathe_matcher_new(void) {
    lathe_matcher *matcher = LATHE_NEW(lathe_matcher);
    matcher->data = pcre2_match_data_create(1, NULL);
    matcher->context = pcre2_match_context_create(NULL);
    matcher->stack = pcre2_jit_stack_create(32 << 10, 64 << 20, NULL);
    if (matcher->context) {
        pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
        pcre2_set_match_limit(matcher->context, 500000000); /* a run of blanks backtracks once */
        pcre2_set_heap_limit(matcher->context, 64 << 10);   /* in kB: as the stack, without JIT */
    }
    return matcher;
}

void lathe_matcher_free(lathe_matcher *matcher) {
    if (!matcher)
        return;
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
    free(matcher);
}

bool lathe_pattern_find(const lathe_pattern *pattern, lathe_matcher *matcher, lathe_span text,
                        size_t from, size_t match[2], lathe_error *error) {
    match[0] = match[1] = text.size;
    if (pattern->literal) {
        size_t length = strlen(pattern->literal);
        const char *found = memmem(text.bytes + from, text.size - from, pattern->literal, length);
        if (found) {
            match[0] = (size_t)(found - text.bytes);
            match[1] = match[0] + length;
        }
        return true;
    }
    int status = !matcher->data ? PCRE2_ERROR_NOMEMORY
                                : (pattern->compiled ? pcre2_jit_match : pcre2_match)(
                                      pattern->code, (PCRE2_SPTR)text.bytes, text.size, from,
                                      PCRE2_NO_UTF_CHECK, matcher->data, matcher->context);
    if (status == PCRE2_ERROR_NOMATCH)
        return true;
    if (status < 0) {
        PCRE2_UCHAR reason[160];
        pcre2_get_error_message(status, reason, sizeof reason);
        return lathe_refuse(error, "the tokenizer's regular expression gave up on this text: %s",
                            (const char *)reason);
    }
    memcpy(match, pcre2_get_ovector_pointer(matcher->data), 2 * sizeof *match);
    return match[1] > from || lathe_refuse(error, "the tokenizer's regular expression is stuck");
}
