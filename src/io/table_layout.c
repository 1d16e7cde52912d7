/* The columns that hold numbers in the later records of the sample tell the head of the file
 * (titles, header, units) from its data. */
#include "io/table_layout.h"

#include "io/dictionary.h"
#include "io/limits.h"
#include "io/table_cell.h"
#include "io/table_sample.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

typedef lathe_table_sample sample;
typedef lathe_sampled_record record;

static const char *cell_at(const record *r, int64_t column) {
    return r->cells.items && column < (int64_t)r->cells.count ? r->cells.items[column] : "";
}

/* Fields up to the last that is not empty. */
static int64_t used_cells(const lathe_strings *cells) {
    size_t used = cells->count;
    while (used && !*cells->items[used - 1])
        used--;
    return (int64_t)used;
}

static int64_t distinct_cells(const record *r) {
    lathe_dictionary seen = lathe_dictionary_of(&r->cells);
    int64_t count = (int64_t)seen.words.count - (lathe_dictionary_find(&seen, "") >= 0);
    lathe_dictionary_free(&seen);
    return count;
}

/* Marks the columns of numbers, and returns the decimal mark that their cells prove, if one. */
static char find_numbers(sample *s) {
    s->numeric = lathe_alloc((size_t)s->width, sizeof(bool));
    int64_t points = 0, commas = 0;
    for (int64_t column = 0; column < s->width; column++) {
        int kinds[LATHE_CELL_KINDS] = {0}, numbers = 0, words = 0;
        for (int i = 0; i < s->count; i++) {
            if (s->records[i].count < s->width)
                continue;
            lathe_cell_kind kind = lathe_cell_read(cell_at(&s->records[i], column)).kind;
            kinds[kind]++;
            numbers += i >= s->count / 2 && kind >= LATHE_CELL_NUMBER;
            words += i >= s->count / 2 && kind == LATHE_CELL_WORD;
        }
        s->numeric[column] = numbers > 0 && numbers >= words;
        points += s->numeric[column] ? kinds[LATHE_CELL_POINT] : 0;
        commas += s->numeric[column] ? kinds[LATHE_CELL_COMMA] : 0;
    }
    return commas > 10 * points ? ',' : points ? '.' : '\0';
}

typedef struct {
    int64_t columns, numbers, words;
} tally;

/* What a record has in the columns of numbers. */
static tally tally_record(const sample *s, const record *r) {
    tally found = {0};
    for (int64_t column = 0; column < s->width; column++) {
        if (!s->numeric[column])
            continue;
        lathe_cell_kind kind = lathe_cell_read(cell_at(r, column)).kind;
        found.columns++;
        found.numbers += kind >= LATHE_CELL_NUMBER;
        found.words += kind == LATHE_CELL_WORD;
    }
    return found;
}

static bool is_title(const sample *s, const record *r) {
    int64_t filled = 0;
    for (int64_t column = 0; column < r->count; column++)
        filled += *cell_at(r, column) != '\0';
    if (filled != 1)
        return filled == 2 && lathe_ends_with(cell_at(r, 0), ":");
    if (r->count < s->width || s->width > 2)
        return true;
    /* One word over two columns may be their header, unless a better one follows. */
    const record *next = r + 1 < s->records + s->count ? r + 1 : r;
    return s->width == 2 && *cell_at(r, 0) && *cell_at(next, 0) && *cell_at(next, 1) &&
           !tally_record(s, next).numbers;
}

/* The first record that is surely data. Among words alone, that is the one after the header. */
static int find_data(const sample *s) {
    for (int i = 0; i < s->count; i++) {
        const record *r = &s->records[i];
        tally found = tally_record(s, r);
        bool short_and_above =
            2 * used_cells(&r->cells) <= s->width && i + 1 < s->count && s->width > 3;
        if (!found.columns && r->count >= s->width && !is_title(s, r))
            return i + 1;
        if (found.numbers && found.numbers >= found.words && r->count >= s->width &&
            !short_and_above && !lathe_ends_with(cell_at(r, 0), ":"))
            return i;
    }
    return 1;
}

/* The record of the head with the most different names; of equals, the first after a blank line. */
static int choose_header(const sample *s, int data) {
    int chosen = -1;
    int64_t best = 0;
    for (int i = 0; i < data; i++) {
        const record *r = &s->records[i];
        tally found = tally_record(s, r);
        bool only_gaps = found.columns && !found.words && !found.numbers;
        if (is_title(s, r) || (only_gaps && chosen >= 0))
            continue;
        bool fits = r->count >= s->width && used_cells(&r->cells) <= s->width;
        int64_t score = distinct_cells(r) + !*cell_at(r, 0) + (fits ? s->width : 0);
        if (score > best || (score == best && chosen >= 0 && r->block > s->records[chosen].block)) {
            best = score;
            chosen = i;
        }
    }
    return chosen;
}

/* Whether the numbers count up evenly, as names do: pandas' 0,1,2, years or wavelengths. */
static bool counts_up(const sample *s, const record *r) {
    double first = 0, step = 0;
    int64_t count = 0;
    for (int64_t column = 0; column < s->width; column++) {
        if (!s->numeric[column] || (column == 0 && !*cell_at(r, 0)))
            continue;
        double value = lathe_cell_read(cell_at(r, column)).with_point;
        first = count == 0 ? value : first;
        step = count == 1 ? value - first : step;
        if (value != first + step * (double)count++)
            return false;
    }
    bool unnamed_first = !*cell_at(r, 0), years = first >= 1800 && first <= 2200;
    return (step > 0 && count > 4 && first != 1) || (step == 1 && years) ||
           (first == 0 && (unnamed_first ? step <= 1 : step == 1 && count > 2));
}

/* A first record that passed for data, yet names columns. */
static bool has_numbers_for_names(const sample *s, int index) {
    const record *r = &s->records[index];
    return tally_record(s, r).words > 0 ||
           (counts_up(s, r) && index + 1 < s->count && !counts_up(s, r + 1));
}

/* What the later records say of a first record of words. Each counts columns. */
typedef struct {
    int64_t categories; /* whose values repeat */
    int64_t repeated;   /* where its cell comes back more than once */
    int64_t recurring;  /* where it comes back at all */
    int64_t familiar;   /* where it is a usual name for a column */
} evidence;

static evidence weigh_words(const sample *s, int index) {
    evidence found = {0};
    for (int64_t column = 0; column < s->width; column++) {
        const char *cell = cell_at(&s->records[index], column);
        lathe_dictionary values = {0};
        int times = 0, rows = s->count - index - 1;
        for (int i = index + 1; i < s->count; i++) {
            const char *below = cell_at(&s->records[i], column);
            lathe_dictionary_add(&values, below);
            times += *cell && lathe_same(cell, below);
        }
        char *key = lathe_name_key(cell);
        found.categories += rows > 3 && 2 * (int)values.words.count <= rows;
        found.repeated += times > 1;
        found.recurring += times > 0;
        found.familiar += lathe_listed("id,name,label,class,target,category,type,text,value,from,"
                                       "to,source,parent,child,cause,effect,node,feature,u,v",
                                       key);
        free(key);
        lathe_dictionary_free(&values);
    }
    return found;
}

/* Where no column has numbers, a header shows only in this: names do not come back as values, and
 * categories do. What that leaves open is read as a header, with a note. */
static bool words_are_data(const sample *s, int index, lathe_strings *notes) {
    evidence found = weigh_words(s, index);
    if (s->width > 2 ? 2 * found.repeated > s->width
                     : !found.familiar && found.repeated && found.repeated >= found.categories)
        return true;
    const record *r = &s->records[index];
    if (!found.familiar && (found.recurring || !found.categories))
        lathe_strings_take(notes, lathe_format("line %" PRId64 " ('%.40s') was read as the header; "
                                               "if it is data, put a line of names above it",
                                               r->start.line, cell_at(r, 0)));
    return false;
}

/* A row without numbers. A single word in it could be a slip in a row of data, so that counts only
 * if it is bracketed or the row has no other text. */
static bool holds_units(const sample *s, const record *r) {
    tally found = tally_record(s, r);
    if (found.numbers || !found.columns)
        return false;
    bool bracketed = false, beside_text = false, dashed = false;
    for (int64_t column = 0; column < s->width; column++) {
        const char *cell = cell_at(r, column);
        bracketed |= s->numeric[column] && (*cell == '(' || *cell == '[');
        dashed |= lathe_same(cell, "-");
        beside_text |= !s->numeric[column] && lathe_cell_read(cell).kind == LATHE_CELL_WORD;
    }
    return bracketed || found.words > 1 ||
           ((found.words || dashed) && !beside_text && s->width > 1);
}

/* R's write.table has no name over its row names, which it quotes, or else counts from 1. */
static bool lacks_index_name(const sample *s, const lathe_layout *layout, int data) {
    if (data >= s->count || (int64_t)layout->names.count != s->width - 1)
        return false;
    bool counted = s->count - data > 2, named = !s->numeric[0], quoted = true, filled = false;
    lathe_dictionary seen = {0};
    for (int i = data; i < s->count; i++) {
        const record *r = &s->records[i];
        counted &= lathe_cell_read(cell_at(r, 0)).with_point == i - data + 1;
        named &= lathe_dictionary_add(&seen, cell_at(r, 0)) == i - data;
        quoted &= *r->start.at == '"' && r->start.at[strcspn(r->start.at, "\r\n") - 1] != '"';
        filled |= *cell_at(r, s->width - 1) != '\0';
        if (r->count != s->width)
            counted = named = quoted = false;
    }
    lathe_dictionary_free(&seen);
    return filled && (counted || quoted || (named && s->count - data > 2));
}

/* NumPy's savetxt writes the header as a comment. */
static void take_commented_header(lathe_layout *layout, const sample *s, const record *first) {
    lathe_scanner scanner = first->comment;
    if (!scanner.at)
        return;
    scanner.at += strspn(scanner.at, "# \t");
    lathe_scanner ahead = scanner;
    if (lathe_scan_count(&ahead) != s->width)
        return;
    lathe_strings names = lathe_scan_cells(&scanner);
    if (s->width > 1 && !lathe_cell_is_number(names.items[0])) {
        layout->names = names;
        layout->header = first->comment;
    } else {
        lathe_strings_free(&names);
    }
}

/* Fills in the header and the units, and returns the first record of data. */
static int read_head(lathe_layout *layout, sample *s, lathe_strings *notes) {
    int data = find_data(s), header = choose_header(s, data);
    if (header >= 0 && !tally_record(s, &s->records[header]).columns &&
        words_are_data(s, header, notes)) {
        data = header;
        header = -1;
    } else if (data < s->count && has_numbers_for_names(s, data) &&
               (header < 0 || s->records[header].count < s->width - 1)) {
        header = data;
        lathe_strings_take(notes, lathe_format("line %" PRId64
                                               " was read as the header, though it has numbers",
                                               s->records[header].start.line));
    }
    if (header < 0) { /* a first row of gaps is data, and no title */
        while (data > 0 && s->records[data - 1].count == s->width &&
               lathe_cell_is_number(cell_at(&s->records[data - 1], 0)))
            data--;
    }
    int skipped = header < 0 ? data : header;
    if (skipped)
        lathe_strings_take(notes,
                           lathe_format("skipped %d line%s above the table, from '%.40s'", skipped,
                                        skipped == 1 ? "" : "s", cell_at(&s->records[0], 0)));
    if (header < 0) {
        if (data < s->count)
            take_commented_header(layout, s, &s->records[data]);
        return data;
    }
    lathe_scanner scanner = layout->header = s->records[header].start;
    layout->names = lathe_scan_cells(&scanner);
    layout->body = scanner;
    if (header + 2 < s->count && holds_units(s, &s->records[header + 1])) {
        layout->body = s->records[++header].start;
        lathe_strings_take(notes, lathe_format("line %" PRId64 " was read as units, not as data",
                                               layout->body.line));
        layout->units = lathe_scan_cells(&layout->body);
    }
    return header + 1;
}

static void prepend_empty(lathe_strings *list) {
    lathe_strings_add(list, "");
    char *empty = list->items[list->count - 1];
    memmove(list->items + 1, list->items, (list->count - 1) * sizeof(char *));
    list->items[0] = empty;
}

static void measure(lathe_layout *layout, const sample *s, int data) {
    if (layout->header.line) {
        if (lacks_index_name(s, layout, data))
            prepend_empty(&layout->names);
        layout->width = (int64_t)layout->names.count;
        layout->needed = used_cells(&layout->names);
        return;
    }
    layout->width = s->width;
    for (int i = data; i < s->count; i++) {
        int64_t used = used_cells(&s->records[i].cells);
        if (used > layout->needed && used <= s->width)
            layout->needed = used;
    }
}

static bool is_markup(const char *text, const char **kind) {
    text += strspn(text, " \t\r\n");
    const char *inside = text + strspn(text, "[{ \t\r\n");
    *kind = strncasecmp(text, "<!doctype", 9) == 0 || strncasecmp(text, "<html", 5) == 0
                ? "a web page"
            : lathe_starts_with(text, "<?xml")                                   ? "XML"
            : inside > text && (*inside == '"' || lathe_starts_with(text, "[[")) ? "JSON"
                                                                                 : NULL;
    return *kind;
}

bool lathe_layout_find(lathe_layout *layout, const char *text, const char *path,
                       lathe_strings *notes, lathe_error *error) {
    *layout = (lathe_layout){0};
    const char *kind;
    if (is_markup(text, &kind))
        return lathe_refuse(error, "%s: this is %s, not a table; save the table as CSV", path,
                            kind);
    sample *s = LATHE_NEW(sample);
    lathe_scanner scanner = {.at = text, .line = 1};
    const char *hint = text + (*text == '"');
    if (strncasecmp(hint, "sep=", 4) == 0 && hint[4] && strchr(",;|\t :^~", hint[4])) {
        scanner.delimiter = hint[4];
        lathe_scan_line(&scanner);
    } else {
        scanner.delimiter = lathe_sample_delimiter(s, scanner);
    }
    lathe_sample_take(s, scanner);
    layout->saw_end = s->saw_end;
    bool ok = s->count || lathe_refuse(error, "the file is empty");
    for (int i = 0; i < s->count; i++)
        ok = ok && lathe_check_columns(s->records[i].count, error);
    if (!ok) {
        free(s);
        return lathe_error_at(error, "%s", path);
    }
    for (int i = 0; i < s->count; i++) {
        lathe_scanner start = s->records[i].start;
        s->records[i].cells = lathe_scan_cells(&start);
    }
    layout->decimal = find_numbers(s);
    int data = read_head(layout, s, notes);
    if (!layout->body.at)
        layout->body = s->records[data < s->count ? data : 0].start;
    layout->body.unclosed = layout->body.unclosed == layout->header.line ? layout->header.line : 0;
    measure(layout, s, data);
    if (!layout->header.line)
        lathe_strings_add(notes, "no header was found, so the columns are named column1, "
                                 "column2 and so on");
    for (int i = 0; i < s->count; i++)
        lathe_strings_free(&s->records[i].cells);
    free(s->numeric);
    free(s);
    return true;
}
