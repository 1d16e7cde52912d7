#include "draw/wrap.h"

#include "base/escape.h"

/* Where the line that begins at `start` ends. */
static const char *line_end(const char *start, double width, lathe_measure *measure,
                            const void *context) {
    const char *at = start, *after_word = NULL;
    while (*at && *at != '\n' && !lathe_starts_with(at, "\r\n")) {
        const char *next = at;
        lathe_utf8_next(&next);
        char character[5] = {0};
        memcpy(character, at, (size_t)(next - at));
        if (*at == ' ' && at > start && at[-1] != ' ')
            after_word = at;
        width -= measure(context, character);
        if (width < 0 && at > start)
            return after_word ? after_word : at;
        at = next;
    }
    return at;
}

lathe_strings lathe_wrap(const char *text, double width, lathe_measure *measure,
                         const void *context) {
    lathe_strings lines = {0};
    while (text && *text) {
        const char *end = line_end(text, width, measure, context);
        lathe_strings_take(&lines, lathe_copy_bytes(text, (size_t)(end - text)));
        text = end + strspn(end, " ");
        text += lathe_starts_with(text, "\r\n") ? 2 : *text == '\n';
    }
    return lines;
}
