#include "base/marks.h"

#include <utf8proc.h>

/* The two half-width sound marks count as letters, and decompose into marks. */
static bool is_mark(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) ||
           code == 0xff9e || code == 0xff9f;
}

bool lathe_marks_are_few(const char *text, size_t size) {
    size_t run = 0;
    for (size_t at = 0; size > LATHE_MOST_MARKS && at < size && run <= LATHE_MOST_MARKS;) {
        int32_t code = 0;
        ssize_t length =
            (unsigned char)text[at] < 0x80
                ? 1
                : utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(size - at), &code);
        run = length > 1 && is_mark(code) ? run + 1 : 0;
        at += length > 1 ? (size_t)length : 1;
    }
    return run <= LATHE_MOST_MARKS;
}
