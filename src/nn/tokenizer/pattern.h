/* What a tokenizer looks for in text: a literal, or a regular expression run by PCRE2. */
#ifndef LATHE_NN_TOKENIZER_PATTERN_H
#define LATHE_NN_TOKENIZER_PATTERN_H

#include "base/text.h"

/* GPT-2's words: contractions, letters, digits or signs after one optional space, and blanks. */
#define LATHE_GPT2_WORDS                                                                           \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

typedef struct {
    const char *bytes;
    size_t size;
} lathe_span;

typedef struct lathe_pattern lathe_pattern;
typedef struct lathe_matcher lathe_matcher; /* one thread's scratch, for any pattern */

/* Both refuse a pattern that matches empty text. `expression` is in Oniguruma's dialect, as in a
 * tokenizer.json; what PCRE2 would read differently is translated or refused. */
lathe_pattern *lathe_pattern_literal(const char *text, lathe_error *error);
lathe_pattern *lathe_pattern_regex(const char *expression, lathe_error *error);
void lathe_pattern_free(lathe_pattern *pattern);

lathe_matcher *lathe_matcher_new(void);
void lathe_matcher_free(lathe_matcher *matcher);

/* The first match at or after `from` in valid UTF-8, as [match[0], match[1]). With none, both are
 * the text's size. */
bool lathe_pattern_find(const lathe_pattern *pattern, lathe_matcher *matcher, lathe_span text,
                        size_t from, size_t match[2], lathe_error *error);

#endif
