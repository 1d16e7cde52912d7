/* The different values of a column, as classes, categories or groups. */
#ifndef LATHE_LEARN_CATEGORIES_H
#define LATHE_LEARN_CATEGORIES_H

#include "io/table.h"
#include "learn/split.h"

/* The labels that occur in `rows`, without gaps: numbers by value, text by bytes. It stops looking
 * once it has more than `most`. */
lathe_strings lathe_categories(const lathe_column *column, lathe_rows rows, size_t most);
/* Sets codes[i] to the position in `categories` of the label of rows.items[i], or to -1. A gap has
 * the label "". */
void lathe_category_codes(const lathe_column *column, lathe_rows rows,
                          const lathe_strings *categories, int64_t *codes);
/* A row's group, or "" for a gap. Identifiers may mix numbers with words. */
const char *lathe_group_name(const lathe_column *column, int64_t row, lathe_label *scratch);
/* The groups that occur in `rows`, and in `codes` that of each row of the table, or -1. */
lathe_strings lathe_groups(const lathe_table *table, const lathe_column *column, lathe_rows rows,
                           int64_t *codes);
/* Adds a note if two of them differ only in letter case, spaces or punctuation. */
void lathe_note_lookalikes(const lathe_strings *categories, const char *column,
                           lathe_strings *notes);

#endif
