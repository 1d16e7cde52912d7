/* How long a response is, in characters, words or tokens. */
#include "methods/longest/record.h"

static const char BLANKS[] = LATHE_LONGEST_BLANKS;

/* Every byte starts a character but those like 10xxxxxx, which are counted eight at a time. */
static int64_t count_characters(const char *text, size_t size) {
    const uint64_t ones = 0x0101010101010101u;
    size_t inner = 0, at = 0;
    for (uint64_t word; at + 8 <= size; at += 8) {
        memcpy(&word, text + at, 8);
        inner += (word >> 7 & ~(word >> 6) & ones) * ones >> 56;
    }
    for (; at < size; at++)
        inner += (text[at] & 0xc0) == 0x80;
    return (int64_t)(size - inner);
}

int64_t lathe_longest_text_length(const lathe_longest_ruler *ruler, const char *text) {
    size_t size = strlen(text);
    int64_t length = 0;
    if (ruler->unit == LATHE_LONGEST_TOKENS) {
        lathe_error error = {0}; /* a turn's text is UTF-8, and nothing else is refused */
        length = lathe_tokenizer_count(ruler->tokenizer, text, size, &error);
    } else if (ruler->unit == LATHE_LONGEST_CHARS) {
        length = count_characters(text, size);
    } else {
        for (; *(text += strspn(text, BLANKS)); text += strcspn(text, BLANKS))
            length++;
    }
    return length < 0 ? 0 : length;
}

int64_t lathe_longest_length(const lathe_longest_ruler *ruler, const lathe_longest_record *record) {
    int64_t length = 0;
    for (size_t i = 0; i < record->turn_count; i++) {
        if (!record->turns[i].answers)
            continue;
        length += lathe_longest_text_length(ruler, record->turns[i].text);
        if (ruler->first_turn_only)
            break;
    }
    return length;
}
