/* Did you mean: the known word that is nearest to a misspelt one. */
#include "base/text.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_WORD = 64 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Edits that turn a into b, ignoring case; swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best =
                    least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

const char *lathe_nearest(const char *word, const lathe_strings *candidates) {
    size_t length = strlen(word), best = 1 + (length + 1) / 3;
    const char *nearest = NULL, *by_prefix = NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        const char *candidate = candidates->items[i];
        size_t distance = edit_distance(word, candidate), shared = least(length, strlen(candidate));
        if (distance < best) {
            best = distance;
            nearest = candidate;
        }
        if (!by_prefix && shared >= 3 && strncasecmp(word, candidate, shared) == 0)
            by_prefix = candidate;
    }
    return nearest ? nearest : by_prefix;
}

bool lathe_refuse_unknown(lathe_error *error, const char *what, const char *word,
                          const lathe_strings *candidates) {
    const char *near = lathe_nearest(word, candidates);
    if (near)
        return lathe_refuse(error, "unknown %s '%.200s'; did you mean '%s'?", what, word, near);
    if (!candidates->count)
        return lathe_refuse(error, "unknown %s '%.200s'; there are none", what, word);
    lathe_buffer known = {0};
    for (size_t i = 0; i < candidates->count; i++) {
        bool full = known.length > 360;
        lathe_buffer_format(&known, "%s%s", i ? ", " : "", full ? "..." : candidates->items[i]);
        if (full)
            break;
    }
    lathe_refuse(error, "unknown %s '%.200s'; choose from %s", what, word, known.data);
    lathe_buffer_free(&known);
    return false;
}
