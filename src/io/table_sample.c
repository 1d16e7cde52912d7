#include "io/table_sample.h"

#include "io/limits.h"
#include "io/table_cell.h"

enum { SAMPLE_BYTES = 1 << 17, FEWEST_RECORDS = 12 };

typedef lathe_table_sample sample;
typedef lathe_sampled_record record;

void lathe_sample_take(sample *s, lathe_scanner scanner) {
    *s = (sample){.width = 1};
    const char *first = scanner.at;
    record next = {0};
    while (*scanner.at && s->count < LATHE_SAMPLE_RECORDS &&
           (s->count < FEWEST_RECORDS || scanner.at - first < SAMPLE_BYTES)) {
        lathe_line_kind kind = lathe_scan_peek(&scanner, scanner.delimiter ? 2 : 1);
        if (kind == LATHE_LINE_RECORD) {
            next.start = scanner;
            next.count = lathe_scan_count(&scanner);
            s->records[s->count++] = next;
            next.comment.at = NULL;
            continue;
        }
        if (kind == LATHE_LINE_COMMENT)
            next.comment = scanner;
        else
            next.block++;
        lathe_scan_line(&scanner);
    }
    s->saw_end = !*scanner.at;
    for (int i = 0; i < s->count; i++) {
        int matches = 0;
        for (int j = 0; j < s->count; j++)
            matches += s->records[j].count == s->records[i].count;
        if (s->records[i].count > 1 && matches >= s->matches) {
            s->matches = matches;
            s->width = s->records[i].count;
        }
    }
}

/* Aligned columns are believed only with numbers among them: "New York" is one cell. */
static bool splits_well(const sample *s, char delimiter) {
    if (!s->matches)
        return false;
    if (s->width > LATHE_MOST_COLUMNS)
        return true; /* to be refused as such */
    const record *last = &s->records[s->count - 1];
    if (delimiter != ' ')
        return 2 * s->matches >= s->count || s->records[0].count > 1 ||
               (s->matches > 1 && last->count == s->width);
    if (last->count > LATHE_MOST_COLUMNS)
        return false;
    lathe_scanner scanner = last->start;
    lathe_strings cells = lathe_scan_cells(&scanner);
    size_t numbers = 0;
    for (size_t i = 0; i < cells.count; i++)
        numbers += lathe_cell_is_number(cells.items[i]);
    lathe_strings_free(&cells);
    return 2 * s->matches >= s->count && numbers > (s->records[0].count == 1);
}

/* One name over lines such as 1,5 is one column with decimal commas. */
static bool is_one_comma_column(const sample *s) {
    bool numbers = s->count > 1 && s->records[0].count == 1 && s->width == 2;
    for (int i = 1; numbers && i < s->count; i++) {
        const char *at = s->records[i].start.at;
        char *line = lathe_copy_bytes(at, strcspn(at, "\r\n"));
        numbers = lathe_cell_read(lathe_trim(line)).kind != LATHE_CELL_WORD;
        free(line);
    }
    return numbers;
}

/* A wrong delimiter cuts through quoted cells, and so finds fewer of them. */
static int64_t count_quoted(const sample *s) {
    int64_t count = 0;
    for (int i = s->count > FEWEST_RECORDS ? s->count - FEWEST_RECORDS : 0; i < s->count; i++) {
        lathe_scanner scanner = s->records[i].start;
        lathe_table_field field;
        for (bool more = true; more; count += field.quoted)
            more = lathe_scan_field(&scanner, &field);
    }
    return count;
}

char lathe_sample_delimiter(sample *s, lathe_scanner scanner) {
    char chosen = 0;
    double best = 0;
    int64_t best_quoted = 0;
    /* Ties that quotes do not settle go to the earlier one: commas are also common inside cells. */
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        scanner.delimiter = *candidate;
        if (*candidate == ' ' && best > 0.5)
            break;
        lathe_sample_take(s, scanner);
        if (!splits_well(s, *candidate) || (*candidate == ',' && is_one_comma_column(s)))
            continue;
        double share = (double)s->matches / s->count;
        int64_t quoted = count_quoted(s);
        if (share > best || (share == best && quoted > best_quoted)) {
            best_quoted = quoted;
            best = share;
            chosen = *candidate;
        }
    }
    return chosen;
}
