/* The steps that change text without splitting it. */
#include "nn/tokenizer/steps.h"

#include "base/escape.h"
#include "base/marks.h"

#include <utf8proc.h>

static bool replace(const lathe_text_step *step, lathe_matcher *matcher, lathe_span text,
                    lathe_buffer *out, lathe_error *error) {
    size_t limit = SIZE_MAX;
    for (size_t at = 0, match[2]; at < text.size; at = match[1]) {
        if (!lathe_pattern_find(step->pattern, matcher, text, at, match, error))
            return false;
        lathe_buffer_bytes(out, text.bytes + at, match[0] - at);
        if (match[0] < text.size)
            lathe_buffer_add(out, step->text);
        if (limit == SIZE_MAX && out->length > 1 << 20)
            limit = lathe_memory_limit();
        if (out->length > limit / 4)
            return lathe_memory_fits(4.0 * (double)out->length, limit, error);
    }
    return true;
}

static bool wants_prefix(const lathe_text_step *step, lathe_span text, bool at_start) {
    size_t length = strlen(step->text);
    bool present = text.size >= length && !memcmp(text.bytes, step->text, length);
    return step->option == LATHE_PREPEND_ALWAYS ||
           (!present && (at_start || step->option == LATHE_PREPEND_IF_ABSENT));
}

static bool is_ascii(lathe_span text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] & 0x80)
            return false;
    return true;
}

static bool normalise(lathe_span text, int flags, lathe_buffer *out, lathe_error *error) {
    if (!lathe_marks_are_few(text.bytes, text.size))
        return lathe_refuse(error,
                            "a letter of the text has more than the limit of %d combining marks",
                            LATHE_MOST_MARKS);
    uint8_t *mapped;
    ssize_t size = utf8proc_map((const uint8_t *)text.bytes, (ssize_t)text.size, &mapped,
                                (utf8proc_option_t)flags);
    if (size < 0)
        return lathe_refuse(error, "the text cannot be normalised: %s", utf8proc_errmsg(size));
    lathe_buffer_bytes(out, mapped, (size_t)size);
    free(mapped);
    return true;
}

static void lower(lathe_span text, lathe_buffer *out) {
    for (size_t at = 0; at < text.size;) {
        int32_t c = lathe_character_next(text, &at);
        if (c == 0x130) /* the one capital that becomes two characters */
            lathe_buffer_add(out, "i\u0307");
        else if (c <= 0)
            lathe_buffer_char(out, (char)-c);
        else
            lathe_utf8_add(out, utf8proc_tolower(c));
    }
}

static void strip_accents(lathe_span text, bool *at_start, lathe_buffer *out) {
    for (size_t at = 0, start = 0; at < text.size; start = at)
        if (!lathe_character_is_mark(lathe_character_next(text, &at)))
            lathe_buffer_bytes(out, text.bytes + start, at - start);
        else if (!start)
            *at_start = false;
}

static void strip(lathe_span *text, int sides, bool *at_start) {
    if (sides & 2)
        text->size = lathe_blanks_before(*text, text->size);
    size_t start = sides & 1 ? lathe_blanks_after(*text, 0) : 0;
    *text = (lathe_span){text->bytes + start, text->size - start};
    *at_start = *at_start && !start;
}

bool lathe_text_rewrite(const lathe_text_step *step, lathe_matcher *matcher, lathe_span *text,
                        bool *at_start, lathe_buffer *scratch, lathe_error *error) {
    bool ok = true;
    lathe_buffer_truncate(scratch, 0);
    switch (step->action) {
    case LATHE_TEXT_ADDED:
    case LATHE_TEXT_SPLIT:
        return true;
    case LATHE_TEXT_STRIP:
        strip(text, step->option, at_start);
        return true;
    case LATHE_TEXT_REPLACE:
        ok = replace(step, matcher, *text, scratch, error);
        break;
    case LATHE_TEXT_PREPEND:
        if (!text->size || !wants_prefix(step, *text, *at_start))
            return true;
        lathe_buffer_add(scratch, step->text);
        lathe_buffer_bytes(scratch, text->bytes, text->size);
        break;
    case LATHE_TEXT_UNICODE:
        if (is_ascii(*text))
            return true;
        ok = normalise(*text, step->option, scratch, error);
        break;
    case LATHE_TEXT_LOWERCASE:
        lower(*text, scratch);
        break;
    case LATHE_TEXT_STRIP_ACCENTS:
        strip_accents(*text, at_start, scratch);
        break;
    case LATHE_TEXT_SPELL_BYTES:
        lathe_spell_bytes(*text, scratch);
        break;
    }
    *text = (lathe_span){lathe_buffer_text(scratch), scratch->length};
    return ok;
}
